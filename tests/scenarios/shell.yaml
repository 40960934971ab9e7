name: a deny rule holds wherever the command stands
policy:
  stack:
    - {module: command, with: {allow: [echo, cat, git], deny: [rm, git push], opaque: ask}}
    - {module: filesystem, with: {write: [.]}}
cases:
  - {call: "echo 'rm x; $(rm y)' # rm z", expect: allow}
  - {call: 'echo "$(rm x)"', expect: deny, code: denied-command}
  - {call: 'r\m x', expect: deny, code: denied-command}
  - {call: "$'\\x72m' x", expect: deny, code: denied-command}
  - {call: "{rm,x}", expect: deny, code: denied-command}
  - {call: "for verb in log status; do git $verb; done", expect: allow}
  - {call: "for verb in log push; do git $verb; done", expect: deny, code: denied-command}
  - {call: 'g() { git "$@"; }; g log', expect: allow}
  - {call: 'g() { git "$@"; }; g push', expect: deny, code: denied-command}
  - {call: "echo() { rm x; }; echo", expect: deny, code: denied-command}
  - {call: "exec git log", expect: allow}
  - {call: "exec git push", expect: deny, code: denied-command}
  - {call: "trap 'rm x' EXIT", expect: deny, code: denied-command}
  - {call: "cat <<'E'\n$(rm x)\nE", expect: allow}
  - {call: "cat <<E\n$(rm x)\nE", expect: deny, code: denied-command}
  - {call: "$TOOL x", expect: ask, code: opaque-command, message: $TOOL}
  - {call: "echo 'x", expect: ask, code: opaque-command, message: is not closed}
  - {call: "rm x\necho 'x", expect: deny, code: denied-command}
---
name: a deny rule on exec holds
policy:
  stack: [{module: command, with: {allow: [git], deny: [exec]}}]
cases:
  - {call: "git --version", expect: allow}
  - {call: "exec git --version", expect: deny, code: denied-command}
---
name: a path rule follows folders, variables and globs
files: {.env: KEY=1, sub/a.txt: a, out/keep: ""}
policy:
  stack:
    - {module: command, with: {allow: ["*"]}}
    - {module: filesystem, with: {read: [.], write: [out], deny: ["**/.env"]}}
cases:
  - {call: "cd out; echo x >a", expect: allow}
  - {call: "cd out/new; echo x >a", expect: deny, code: not-listed}
  - {call: "mkdir out/new && cd out/new && echo x >a", expect: allow}
  - {call: "(cd out); echo x >a", expect: deny, code: not-listed}
  - {call: "f=sub/a.txt; cat $f", expect: allow}
  - {call: "f=.env; cat $f", expect: deny, code: denied-path}
  - {call: "cat $F", expect: deny, code: unknown-path}
  - {call: "cat sub/*", expect: allow}
  - {call: "cat .en?", expect: deny, code: denied-path}
  - {call: "cat .{x,env}", expect: deny, code: denied-path}
  - {call: "echo $(<.env)", expect: deny, code: denied-path}
  - {call: "while read l; do echo $l; done <.env", expect: deny, code: denied-path}
---
name: a host rule holds for bash's sockets
policy:
  stack:
    - {module: command, with: {allow: ["*"]}}
    - {module: network, with: {allow: [docs.test]}}
cases:
  - {call: "exec 3<>/dev/tcp/docs.test/443", expect: allow}
  - {call: "exec 3<>/dev/tcp/other.test/443", expect: deny}
  - {call: "echo x >/dev/udp/docs.test/53", expect: deny}
  - {call: "echo x >/dev/tcp/$H/443", expect: deny}
