name: the files of a patch
policy:
  include: [tools/codex]
  stack:
    - {module: filesystem, with: {write: [.], deny: ['**/.env'], deny_write: [locked]}}
links: {link: "@OUT@/a"}
cases:
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: a\n+*** Add File: .env\n*** End Patch"}},
     expect: allow}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: a\n+x\n*** Add File: .env\n+x\n*** End Patch"}},
     expect: deny, code: denied-path}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Update File: locked\n@@\n-a\n+b\n*** End Patch"}},
     expect: deny, code: path-read-only}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Delete File: ../out/a\n*** End Patch"}},
     expect: deny, code: not-listed}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch"}},
     expect: allow}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Update File: a\n*** Move to: .env\n*** End Patch"}},
     expect: deny, code: denied-path}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Update File: a\n*** Move to: .env\u00a0\n*** End Patch"}},
     expect: deny, code: bad-argument}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Move to: b\n*** End Patch"}},
     expect: deny, code: bad-argument}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: a\n\u2003 *** Add File: .env\u3000\r\n*** End Patch"}},
     expect: deny, code: denied-path}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: ~/a\n*** End Patch"}},
     expect: deny, code: not-listed}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Delete File: link\n*** End Patch"}},
     expect: allow}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Update File: link\n*** End Patch"}},
     expect: deny, code: not-listed}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: a\n*** Copy to: .env\n*** End Patch"}},
     expect: deny, code: bad-argument}
  - {call: {tool: apply_patch, args: {command: "*** Begin Patch\n\n*** End Patch"}},
     expect: deny, code: bad-argument}
  - {call: {tool: apply_patch, args: {command: ["a"]}}, expect: deny, code: bad-argument}
