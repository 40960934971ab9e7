# Each refusal has a near miss beside it, and names its code, so that a wrong cause fails.
cases:
  - {call: "echo x > deps.lock", expect: deny, code: guarded-file}
  - {call: "echo x > deps.lock.txt", expect: allow}
  - {call: "rm deps.lock", expect: deny, code: guarded-file}
  - {call: "cat deps.lock", expect: allow}
  - {call: "rm -r vendor", expect: deny, code: unknown-files}
  - {call: 'rm "$(cat list)"', expect: deny, code: unknown-files}
  - call: {tool: write_file, args: {path: deps.lock, content: x}}
    expect: deny
    code: guarded-file
