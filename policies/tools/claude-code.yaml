# The tools of Claude Code. `callward hook claude-code` reads this file by itself.
#
# Not listed, so that each needs a permit from a `tool` entry: MCP tools; WebSearch, which sends
# words out to no host that a rule could name; and tools that work on other machines or outside
# the session, or make worktrees.
version: 1
stack:
  - module: glob
tools:
  Bash: {shell: command}
  Monitor:
    shell: {arg: command, default: null}
    url: {arg: ws.url, default: null}
  # Reading it as bash finds only some of what it does, so it also needs the permit of an
  # interpreter. `command` is a string, so no call can give another `command.program`.
  PowerShell:
    shell: command
    argv: {arg: command.program, default: [pwsh]}

  Read: {read: file_path}
  Write: {write: file_path}
  Edit: {write: file_path}
  MultiEdit: {write: file_path}
  NotebookEdit: {write: notebook_path}
  LSP: {read: filePath}
  Glob: {cwd: {arg: path, default: null}, glob: pattern}
  Grep: {read: {arg: path, default: ., recursive: true}}
  WebFetch: {url: url, method: {arg: url.method, default: GET}}

  # These keep to the conversation. A subagent's own calls come through the hook.
  Agent: {}
  AskUserQuestion: {}
  BashOutput: {}
  EnterPlanMode: {}
  ExitPlanMode: {}
  KillShell: {}
  Skill: {}
  Task: {}
  TaskCreate: {}
  TaskGet: {}
  TaskList: {}
  TaskOutput: {}
  TaskStop: {}
  TaskUpdate: {}
  TodoWrite: {}
  ToolSearch: {}
