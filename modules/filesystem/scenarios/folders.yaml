name: a folder stands for what is beneath it
policy:
  tools: {remove: {delete: path}}
  stack:
    - {module: command, with: {allow: ['*']}}
    - module: filesystem
      with:
        write: [., '!lib/pinned']
        ask: [ci/deploy]
        deny: ['**/.env']
        deny_write: [cfg/keep.txt, .agent/settings.json]
        unknown: ask
files: {app/deep/.env: '', src/a.c: '', cfg/keep.txt: '', lib/pinned: '', ci/deploy: ''}
links: {shortcut: app}
cases:
  - {call: grep -r KEY src cfg, expect: allow}
  - {call: ls -R ., expect: allow}
  - {call: grep -r KEY app, expect: ask, code: path-holds-protected, message: '@W@/app/deep/.env'}
  - {call: grep -r KEY lib, expect: ask, code: path-holds-protected}
  - {call: rm -r src, expect: allow}
  - {call: rm shortcut, expect: allow}
  - {call: rm -r app, expect: deny, code: path-holds-protected}
  - {call: rm -r lib, expect: deny, code: path-holds-protected}
  - {call: rm -r ci, expect: ask, code: path-holds-protected}
  - {call: mv cfg old, expect: deny, code: path-holds-protected, message: '@W@/cfg/keep.txt'}
  - {call: {tool: remove, args: {path: cfg}}, expect: deny, code: path-holds-protected}
  - {call: mv src lib2, expect: allow}
  - {call: mv src .agent, expect: ask, code: path-holds-protected, message: settings.json}
  - {call: cat "$FILE", expect: ask, code: unknown-path}
---
name: unknown paths get the policy's unmatched, even from an entry that only denies
policy:
  stack:
    - {module: command, with: {allow: ['*']}}
    - {module: filesystem, with: {deny_write: [cfg]}}
    - {module: filesystem, with: {write: [.], unknown: allow}}
cases:
  - {call: cat "$FILE", expect: allow}
  - {call: rm "$FILE", expect: deny, code: unknown-path}
---
name: allowing the unknown permits no folder that is not listed
policy:
  stack:
    - {module: command, with: {allow: ['*']}}
    - {module: filesystem, with: {read: [app], deny: ['**/.env'], unknown: allow}}
files: {app/.env: '', other/.env: ''}
cases:
  - {call: grep -r KEY app, expect: allow}
  - {call: grep -r KEY other, expect: deny, code: not-listed}
---
name: with lexical paths a folder cannot be searched
policy:
  paths: lexical
  stack:
    - {module: command, with: {allow: ['*']}}
    - {module: filesystem, with: {write: [.], deny: [app/.env]}}
cases:
  - {call: grep -r KEY src, expect: allow}
  - {call: grep -r KEY app, expect: deny, code: unknown-path}
