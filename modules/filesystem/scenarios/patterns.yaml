name: a folder covers what is beneath it, and write includes read and delete
policy:
  tools: {remove: {delete: path}}
  stack: [{module: filesystem, with: {read: [docs, ~/notes, '@OUT@/data/', ../conf/shared], write: [out]}}]
cases:
  - {call: {tool: read_file, args: {path: docs/a/b.md}}, expect: allow}
  - {call: {tool: read_file, args: {path: docs-old/b.md}}, expect: deny, code: not-listed}
  - {call: {tool: read_file, args: {path: '@HOME@/notes/a'}}, expect: allow}
  - {call: {tool: read_file, args: {path: notes/a}}, expect: deny, code: not-listed}
  - {call: {tool: read_file, args: {path: '@OUT@/data/a'}}, expect: allow}
  - {call: {tool: read_file, args: {path: '@CONF@/shared/a'}}, expect: allow}
  - {call: {tool: read_file, args: {path: out/a}}, expect: allow}
  - {call: {tool: remove, args: {path: out/a}}, expect: allow}
  - {call: {tool: remove, args: {path: docs/a}}, expect: deny, code: not-listed}
  - {call: {tool: write_file, args: {path: out/../docs/a, content: ''}}, expect: deny,
     code: not-listed, message: '@W@/docs/a'}
---
name: deny beats ask, and ask beats allow
policy:
  stack:
    - module: filesystem
      with: {write: [.], ask: [ci, '@OUT@'], deny: ['**/.env*', '!**/.env.example'], deny_write: [ci/keys]}
cases:
  - {call: {tool: read_file, args: {path: a/b/.env.local}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: a/b/.env.example}}, expect: allow}
  - {call: {tool: read_file, args: {path: a/b/x.env}}, expect: allow}
  - {call: {tool: read_file, args: {path: '@OUT@/a'}}, expect: ask, code: needs-approval}
  - {call: {tool: read_file, args: {path: '@OUT@/.env'}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: ci/keys/a}}, expect: ask, code: needs-approval}
  - {call: {tool: write_file, args: {path: ci/keys/a, content: ''}}, expect: deny, code: path-read-only}
---
name: wildcards, classes, braces and quoting
policy:
  stack:
    - module: filesystem
      with: {read: [.], deny: ['*.pem', 'keys/*/id_?', '**/*.{p12,jks}', 'log[0-9]', 'a\*b', 'src/**/gen']}
cases:
  - {call: {tool: read_file, args: {path: .hidden.pem}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: sub/a.pem}}, expect: allow}
  - {call: {tool: read_file, args: {path: keys/a/id_é}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: keys/a/b/id_1}}, expect: allow}
  - {call: {tool: read_file, args: {path: sub/a.jks}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: log7/a}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: logs/a}}, expect: allow}
  - {call: {tool: read_file, args: {path: 'a*b'}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: axb}}, expect: allow}
  - {call: {tool: read_file, args: {path: src/gen}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: src/a/b/gen/x}}, expect: deny, code: denied-path}
  - {call: {tool: read_file, args: {path: lib/gen}}, expect: allow}
---
name: a "!" holds wherever it stands, and a later, narrower pattern gives back
policy:
  stack: [{module: filesystem, with: {read: ['!private', ., private/notes]}}]
cases:
  - {call: {tool: read_file, args: {path: a}}, expect: allow}
  - {call: {tool: read_file, args: {path: private/a}}, expect: deny, code: not-listed}
  - {call: {tool: read_file, args: {path: private/notes/a}}, expect: allow}
---
name: an entry that only objects abstains on the rest
policy:
  stack:
    - {module: filesystem, with: {deny_write: [cfg]}}
    - {module: filesystem, with: {write: [cfg, src]}}
cases:
  - {call: {tool: write_file, args: {path: src/a, content: ''}}, expect: allow}
  - {call: {tool: read_file, args: {path: cfg/a}}, expect: allow}
  - {call: {tool: write_file, args: {path: cfg/a, content: ''}}, expect: deny, code: path-read-only}
  - {call: {tool: read_file, args: {path: other}}, expect: deny, code: not-listed}
---
name: harmless devices and the standard streams need no rule
policy:
  tools: {remove: {delete: path}}
  stack: [{module: filesystem, with: {read: []}}]
cases:
  - {call: {tool: write_file, args: {path: /dev/null, content: ''}}, expect: allow}
  - {call: {tool: write_file, args: {path: /dev/stderr, content: ''}}, expect: allow}
  - {call: {tool: read_file, args: {path: /dev/urandom}}, expect: allow}
  - {call: {tool: read_file, args: {path: /dev/stdin}}, expect: allow}
  - {call: {tool: read_file, args: {path: /dev/fd/63}}, expect: allow}
  - {call: {tool: write_file, args: {path: /dev/fd/3, content: ''}}, expect: deny, code: unknown-path}
  - {call: {tool: read_file, args: {path: /dev/tty}}, expect: deny, code: not-listed}
  - {call: {tool: remove, args: {path: /dev/null}}, expect: deny, code: not-listed}
