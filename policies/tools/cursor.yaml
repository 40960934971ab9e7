# The tools of Cursor. `callward hook cursor` reads this file by itself.
#
# MCP tools, named MCP:TOOL, are not listed, so each needs a permit from a `tool` entry.
version: 1
tools:
  Shell: {cwd: {arg: working_directory, default: null}, shell: command}

  Read: {read: file_path}
  Write: {write: file_path}
  Delete: {delete: file_path}
  Grep:
    read:
      - {arg: file_path, default: ., recursive: true}
      - {arg: path, default: null, recursive: true}

  # This keeps to the conversation.
  Task: {}
