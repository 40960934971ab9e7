# The tools of Codex CLI. `callward hook codex` reads this file by itself.
#
# Not listed, so that each needs a permit from a `tool` entry: MCP tools, web search, and
# write_stdin, which types into a program that is already running.
version: 1
stack:
  - module: patch
tools:
  Bash: {shell: command}
  apply_patch: {patch: command}
  view_image: {read: path}

  # These keep to the conversation.
  close_agent: {}
  request_user_input: {}
  send_input: {}
  spawn_agent: {}
  update_plan: {}
  wait_agent: {}
