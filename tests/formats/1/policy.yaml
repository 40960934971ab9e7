version: 1
paths: lexical
approvals: {expire: 1h}
tools:
  ping: {}
  browse: {}
  send: {}
  deploy: {}
  pay: {}
stack:
  - {module: command, with: {allow: [sleep]}}
  - {module: tool, control: optional, with: {ask: [deploy]}}
  - module: rate-limit
    name: pings
    when: {tools: [ping]}
    with: {limits: [{max: 3, per: 1h, by: session}]}
  - module: rate-limit
    name: runs
    when: {tools: [exec]}
    with: {concurrent: {max: 1, by: global}}
  - module: flow
    with:
      labels: {untrusted: {tools: [browse]}}
      deny: [{after: [untrusted], tools: [send]}]
  - module: lua
    name: payments
    when: {tools: [pay]}
    with:
      source: |
        function decide(call)
          callward.spend("cents", call.args.cents, { per = "1d", by = "agent", max = 100 })
        end
