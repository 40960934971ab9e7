name: counters are apart by what `by` names
policy:
  tools: {s: {}, a: {}, t1: {}, t2: {}, g: {}, p1: {}, p2: {}}
  stack:
    - {module: rate-limit, when: {tools: [s]}, with: {limits: [{max: 1, per: 1h, by: session}]}}
    - {module: rate-limit, when: {tools: [a]}, with: {limits: [{max: 1, per: 1h, by: agent}]}}
    - {module: rate-limit, when: {tools: [t1, t2]}, with: {limits: [{max: 1, per: 1h, by: tool}]}}
    - {module: rate-limit, when: {tools: [g]}, with: {limits: [{max: 1, per: 1h}]}}
    - module: rate-limit
      when: {tools: [p1, p2]}
      with: {limits: [{max: 1, per: 1h, by: [session, tool]}]}
cases:
  - name: session
    steps:
      - {call: {tool: s, session: x}, expect: allow}
      - {call: {tool: s, session: x}, expect: deny, code: rate-limited,
         message: 1 call in 1h for each session}
      - {call: {tool: s, session: z}, expect: allow}
      - {call: {tool: s, session: x, agent: other}, expect: allow}
      - {call: {tool: s}, expect: allow}
      - {call: {tool: s}, expect: deny, code: rate-limited}
      - {call: {tool: s, agent: a/b, session: c}, expect: allow}
      - {call: {tool: s, agent: a, session: b/c}, expect: allow}
  - name: the others
    steps:
      - {call: {tool: a, agent: x, session: one}, expect: allow}
      - {call: {tool: a, agent: x, session: two}, expect: deny, code: rate-limited}
      - {call: {tool: a, agent: z}, expect: allow}
      - {call: {tool: t1, agent: x}, expect: allow}
      - {call: {tool: t1, agent: z}, expect: deny, code: rate-limited}
      - {call: {tool: t2}, expect: allow}
      - {call: {tool: g, agent: x}, expect: allow}
      - {call: {tool: g, agent: z}, expect: deny, code: rate-limited}
      - {call: {tool: p1, session: x}, expect: allow}
      - {call: {tool: p2, session: x}, expect: allow}
      - {call: {tool: p1, session: z}, expect: allow}
      - {call: {tool: p1, session: x}, expect: deny, code: rate-limited}
---
name: a refused call spends nothing of any limit
policy:
  tools: {ping: {}}
  stack:
    - module: rate-limit
      with: {limits: [{max: 2, per: 1h}, {max: 1, per: 1h, by: session}, {max: 9, per: 1h}]}
cases:
  - {call: {tool: ping}, expect: allow}
  - {call: {tool: ping}, expect: allow}
  - name: authorize
    steps:
      - {call: {tool: unlisted, session: a}, expect: deny}
      - {call: {tool: ping, session: a}, expect: allow}
      - {call: {tool: ping, session: a}, expect: deny, code: rate-limited}
      - {call: {tool: ping, session: b}, expect: allow}
      - {call: {tool: ping, session: c}, expect: deny, code: rate-limited, message: 2 calls in 1h}
---
name: a limit of none, and one that is only watched
policy:
  tools: {never: {}, watched: {}}
  stack:
    - {module: rate-limit, when: {tools: [never]}, with: {limits: [{max: 0, per: 1h}]}}
    - {module: rate-limit, control: monitor, with: {limits: [{max: 1, per: 1h}]}}
cases:
  - {call: {tool: never}, expect: deny, code: rate-limited, message: do without}
  - name: monitor
    steps:
      - {call: {tool: watched}, expect: allow}
      - {call: {tool: watched}, expect: allow, code: rate-limited}
---
name: budgets
policy:
  tools: {pay: {}, copy: {}}
  stack:
    - module: rate-limit
      when: {tools: [pay]}
      with: {limits: [{max: 0.3, per: 1d, cost: amount}]}
    - module: rate-limit
      when: {tools: [copy]}
      with: {limits: [{max: 10000000000, per: 1d, cost: file.bytes}]}
cases:
  - {call: {tool: pay, args: {amount: 0.3}}, expect: allow}
  - {call: {tool: pay, args: {amount: 0.3000001}}, expect: deny, code: cost-too-high}
  - {call: {tool: pay, args: {amount: 1.0e+300}}, expect: deny, code: cost-too-high}
  - {call: {tool: pay, args: {amount: 9223372036854775807}}, expect: deny, code: cost-too-high}
  - {call: {tool: pay}, expect: deny, code: cost-missing}
  - {call: {tool: pay, args: {amount: -0.01}}, expect: deny, code: cost-invalid}
  - {call: {tool: pay, args: {amount: "0.1"}}, expect: deny, code: cost-invalid}
  - {call: {tool: pay, args: {amount: true}}, expect: deny, code: cost-invalid}
  - {call: {tool: pay, args: {amount: [0.1]}}, expect: deny, code: cost-invalid}
  - {call: {tool: pay, args: {amount: null}}, expect: deny}
  - name: decimals add up exactly, and a crumb is not free
    steps:
      - {call: {tool: pay, args: {amount: 0.1}}, expect: allow}
      - {call: {tool: pay, args: {amount: 0.200001}}, expect: deny, code: over-budget}
      - {call: {tool: pay, args: {amount: 0.2}}, expect: allow}
      - {call: {tool: pay, args: {amount: 1.0e-300}}, expect: deny, code: over-budget}
      - {call: {tool: pay, args: {amount: 0}}, expect: allow}
  - name: a large budget rounds up to whole numbers
    steps:
      - {call: {tool: copy, args: {file: {bytes: 9999999998.5}}}, expect: allow}
      - {call: {tool: copy, args: {file: {bytes: 1.5}}}, expect: deny, code: over-budget}
      - {call: {tool: copy, args: {file: {bytes: 1}}}, expect: allow}
---
name: a breaker stops a session after denials by any module
policy:
  tools: {ping: {}, pay: {}}
  stack:
    - {module: rate-limit, with: {breaker: {denials: 2, per: 1h}}}
    - module: rate-limit
      when: {tools: [pay]}
      with: {limits: [{max: 1, per: 1h, cost: amount}]}
cases:
  - name: by votes
    steps:
      - {call: {tool: unlisted, session: a}, expect: deny}
      - {call: {tool: ping, session: a}, expect: allow}
      - {call: {tool: ping, session: a}, expect: allow}
      - {call: {tool: pay, session: a}, expect: deny, code: cost-missing}
      - {call: {tool: ping, session: a}, expect: deny, code: breaker-open}
      - {call: {tool: ping, session: b}, expect: allow}
  - name: by the store
    steps:
      - {call: {tool: pay, args: {amount: 1}}, expect: allow}
      - {call: {tool: pay, args: {amount: 1}}, expect: deny, code: over-budget}
      - {call: {tool: pay, args: {amount: 1}}, expect: deny, code: over-budget}
      - {call: {tool: ping}, expect: deny, code: breaker-open}
---
name: a breaker counts the denials of its own entry
policy:
  tools: {pay: {}}
  stack:
    - module: rate-limit
      with: {limits: [{max: 9, per: 1h, cost: amount}], breaker: {denials: 1, per: 1h}}
cases:
  - name: steps
    steps:
      - {call: {tool: pay, args: {amount: -1}}, expect: deny, code: cost-invalid}
      - {call: {tool: pay, args: {amount: 1}}, expect: deny, code: breaker-open}
