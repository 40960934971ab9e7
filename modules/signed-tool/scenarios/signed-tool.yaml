name: a run tool needs a signature that fits its bytes and its name
policy:
  tools:
    greet: {run: [./greet]}
    renamed: {run: [./greet]}
    altered: {run: [./altered]}
    plain: {run: [./plain]}
    get_time: {}
  stack:
    - module: signed-tool
      with: {keys: [RWTO0U05IX3Z54jb2FGqLW6hYHTWqRfVfkShYPLP6w5fchSksfThO44g]}
files:
  "@CONF@/greet": "#!/bin/sh\necho hello\n"
  "@CONF@/altered": "#!/bin/sh\necho hullo\n"
  "@CONF@/plain": "#!/bin/sh\necho hello\n"
  "@CONF@/greet.minisig": &signature |
    untrusted comment: signature from minisign secret key
    RUTO0U05IX3Z58VXyoZyECHRmkjpaaTjigqDfnp6vir/MCeJPvfqpKpeqjZWTBAGOE0x7GOqe+779KcMjwgRi4lnvDC97L3hAA0=
    trusted comment: tool:greet
    VSQ8wWyDeopMm7mpGrwFyo+dRyO4Itjgi+1tg6I8B3u+HveCXipOPt1Ql1hF93OKadPZooXYi4iUyNsiR0GhAw==
  "@CONF@/altered.minisig": *signature
cases:
  - {call: {tool: greet}, expect: allow}
  - {call: {tool: get_time}, expect: allow}
  - {call: {tool: renamed}, expect: deny, code: wrong-tool}
  - {call: {tool: altered}, expect: deny, code: bad-signature}
  - {call: {tool: plain}, expect: deny, code: unsigned, message: callward sign}
---
name: a bare name is the program on the system's path
policy:
  stack:
    - {module: command, with: {allow: ["*"], opaque: allow}}
    - module: signed-tool
      with:
        keys: [RWTO0U05IX3Z54jb2FGqLW6hYHTWqRfVfkShYPLP6w5fchSksfThO44g]
        require: ["**/date"]
        unknown: ask
cases:
  - {call: [id], expect: allow}
  - {call: [date], expect: deny, code: unsigned}
  - {call: "id; nice date", expect: deny, code: unsigned}
  - {call: "$(id -un)", expect: ask, code: unknown-program}
---
name: a signature cannot be checked on another machine
policy:
  paths: lexical
  stack:
    - {module: command, with: {allow: ["*"]}}
    - module: signed-tool
      with:
        keys: [RWTO0U05IX3Z54jb2FGqLW6hYHTWqRfVfkShYPLP6w5fchSksfThO44g]
        require: [/usr/local/bin/deploy]
cases:
  - {call: [id], expect: allow}
  - {call: [deploy], expect: deny, code: unreadable-program}
