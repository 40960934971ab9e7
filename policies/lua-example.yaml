# The default policy, with a few rules that need code. docs/lua.md is the guide.
version: 1
include: [default]
tools:
  refund: {}
stack:
  - module: lua
    with: {script: lua/example.lua}
