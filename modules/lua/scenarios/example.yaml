name: the example policy
policy: lua-example
cases:
  - {call: "echo x > notes.txt", expect: allow}
  - {call: "echo x > app/Cargo.lock", expect: deny, code: generated-file, message: app/Cargo.lock}
  - {call: {tool: write_file, args: {path: go.sum, content: x}}, expect: deny, code: generated-file}
  - {call: cat Cargo.lock, expect: allow}
  - {name: the default policy still holds, call: cat .env, expect: deny}
  - {call: {tool: refund, args: {cents: 5000}}, expect: allow}
  - {call: {tool: refund, args: {cents: 5001}}, expect: ask, code: large-refund}
  - {call: {tool: refund, args: {cents: -1}}, expect: deny, code: bad-amount}
  - {call: {tool: refund, args: {cents: "10"}}, expect: deny, code: bad-amount}
  - {call: {tool: refund, args: {cents: 50001}}, expect: deny, code: counter-limit}
  - name: a commit after a migration
    steps:
      - {call: git commit -m a, expect: allow}
      - {call: "echo x > migrations/1.sql", expect: allow}
      - {call: git status, expect: allow}
      - {call: git commit -m b, expect: ask, code: needs-review}
