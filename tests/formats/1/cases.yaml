version: 1
name: sample
policy: policy.yaml
files: {a.txt: text}
links: {b.txt: a.txt}
cases:
  - {call: sleep 1, expect: allow}
  - {call: [cat, "@W@/b.txt"], expect: deny, code: not-listed, message: cat}
  - {call: {tool: deploy}, expect: ask, code: needs-approval}
  - name: a budget a day
    steps:
      - {call: {tool: pay, args: {cents: 100}}, expect: allow}
      - {wait: 23h, call: {tool: pay, args: {cents: 1}}, expect: deny, code: counter-limit}
      - {wait: 2h, call: {tool: pay, args: {cents: 1}}, expect: allow}
