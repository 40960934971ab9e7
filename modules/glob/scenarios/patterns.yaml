name: names
policy:
  include: [tools/claude-code]
  stack:
    - {module: filesystem, with: {write: [.], deny: ['**/.env'], deny_write: [locked]}}
files: {.env: x, src/a.c: x}
cases:
  - {call: {tool: Glob, args: {pattern: "**/*.{c,h}"}}, expect: allow}
  - {call: {tool: Glob, args: {pattern: "app/[id]/[...rest]/*"}}, expect: allow}
  - {call: {tool: Glob, args: {pattern: "*", path: "@OUT@"}}, expect: deny, code: not-listed}
  - {call: {tool: Glob, args: {pattern: "../*", path: "src"}}, expect: allow}
  - {call: {tool: Glob, args: {pattern: "../*"}}, expect: deny, code: not-listed}
  - {call: {tool: Glob, args: {pattern: "@OUT@/*"}}, expect: deny, code: not-listed}
  - {call: {tool: Glob, args: {pattern: "{src,{a,@OUT@}}/*"}}, expect: deny, code: not-listed}
  - {call: {tool: Glob, args: {pattern: "~/*"}}, expect: deny, code: not-listed}
  - {call: {tool: Glob, args: {pattern: "*/../../*"}}, expect: deny, code: bad-argument}
  - {call: {tool: Glob, args: {pattern: "*/.{.,a}/*"}}, expect: deny, code: bad-argument}
  - {call: {tool: Glob, args: {pattern: "[.][.]/*"}}, expect: deny, code: bad-argument}
  - {call: {tool: Glob, args: {pattern: "{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}"}},
     expect: deny, code: bad-argument}
---
name: contents
policy:
  include: [tools/gemini]
  stack:
    - {module: filesystem, with: {write: [.], deny: ['**/.env'], deny_write: [locked]}}
files: {.env: x, src/a.c: x}
cases:
  - {call: {tool: read_many_files, args: {include: ["src/**", "a.md"]}}, expect: allow}
  - {call: {tool: read_many_files, args: {include: ["src/**", ".env"]}},
     expect: deny, code: denied-path}
  - {call: {tool: read_many_files, args: {include: ["**/.en?"]}},
     expect: deny, code: path-holds-protected}
  - {call: {tool: read_many_files, args: {include: [1]}}, expect: deny, code: bad-argument}
