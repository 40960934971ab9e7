name: Claude Code
policy:
  include: [tools/claude-code]
  stack:
    - {module: command, with: {allow: [ls, cat]}}
    - {module: filesystem, with: {write: [.], deny: ['**/.env'], deny_write: [locked]}}
    - {module: network, with: {allow: [example.com]}}
files: {.env: x, src/a.c: x}
cases:
  - {call: {tool: Read, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: Read, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: Write, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: Write, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: Edit, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: Edit, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: NotebookEdit, args: {notebook_path: "a"}}, expect: allow}
  - {call: {tool: NotebookEdit, args: {notebook_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: Monitor, args: {command: "cat a"}}, expect: allow}
  - {call: {tool: Monitor, args: {command: "cat .env"}}, expect: deny, code: denied-path}
  - {call: {tool: Monitor, args: {ws: {"url": "wss://example.com/"}}}, expect: allow}
  - {call: {tool: Monitor, args: {ws: {"url": "wss://other.test/"}}}, expect: deny}
  - {call: {tool: WebFetch, args: {url: "https://example.com/"}}, expect: allow}
  - {call: {tool: WebFetch, args: {url: "https://other.test/"}}, expect: deny}
  - {call: {tool: Grep, args: {path: "src"}}, expect: allow}
  - {call: {tool: Grep, args: {path: "."}}, expect: deny, code: path-holds-protected}
  - {call: {tool: PowerShell, args: {command: "ls"}}, expect: deny}
  - {call: {tool: TodoWrite, args: {}}, expect: allow}
  - {call: {tool: WebSearch, args: {query: "a"}}, expect: deny, code: not-permitted}
  - {call: {tool: mcp__a__b, args: {}}, expect: deny, code: not-permitted}
---
name: Gemini CLI
policy:
  include: [tools/gemini]
  stack:
    - {module: command, with: {allow: [ls, cat]}}
    - {module: filesystem, with: {write: [.], deny: ['**/.env'], deny_write: [locked]}}
cases:
  - {call: {tool: read_file, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: read_file, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: write_file, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: write_file, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: replace, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: replace, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: list_directory, args: {dir_path: "a"}}, expect: allow}
  - {call: {tool: list_directory, args: {dir_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: grep_search, args: {dir_path: "a"}}, expect: allow}
  - {call: {tool: grep_search, args: {dir_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: run_shell_command, args: {dir_path: "src", command: "cat a"}}, expect: allow}
  - {call: {tool: run_shell_command, args: {dir_path: "@OUT@", command: "cat a"}},
     expect: deny, code: not-listed}
  - {call: {tool: glob, args: {dir_path: "src", pattern: "*"}}, expect: allow}
  - {call: {tool: glob, args: {dir_path: "@OUT@", pattern: "*"}},
     expect: deny, code: not-listed}
---
name: Cursor
policy:
  include: [tools/cursor]
  stack:
    - {module: command, with: {allow: [ls, cat]}}
    - {module: filesystem, with: {write: [.], deny: ['**/.env'], deny_write: [locked]}}
cases:
  - {call: {tool: Read, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: Read, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: Write, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: Write, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: Delete, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: Delete, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: Grep, args: {file_path: "a"}}, expect: allow}
  - {call: {tool: Grep, args: {file_path: ".env"}}, expect: deny, code: denied-path}
  - {call: {tool: Shell, args: {working_directory: "src", command: "cat a"}}, expect: allow}
  - {call: {tool: Shell, args: {working_directory: "@OUT@", command: "cat a"}},
     expect: deny, code: not-listed}
