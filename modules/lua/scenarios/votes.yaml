name: every vote
policy:
  stack:
    - module: lua
      with:
        source: |
          function decide(call) return call.args.vote, call.args.message, call.args.code end
cases:
  - {call: {tool: t, args: {vote: allow}}, expect: allow}
  - {call: {tool: t, args: {vote: ask}}, expect: ask, code: needs-approval}
  - {call: {tool: t, args: {vote: deny, message: 100%s no}}, expect: deny, code: denied, message: 100%s no}
  - {call: {tool: t, args: {vote: deny, code: over-cap}}, expect: deny, code: over-cap}
  - {call: {tool: t, args: {vote: no-match}}, expect: deny, code: not-listed}
  - {name: abstaining covers nothing, call: {tool: t}, expect: deny}
  - {call: {tool: t, args: {vote: allowed}}, expect: deny, code: invalid-vote}
  - {call: {tool: t, args: {vote: true}}, expect: deny, code: invalid-vote}
  - {call: {tool: t, args: {vote: false}}, expect: deny, code: invalid-vote}
  - {call: {tool: t, args: {vote: allow, message: []}}, expect: deny, code: script-error}
  - {call: {tool: t, args: {vote: deny, code: Not A Code}}, expect: deny, code: script-error}
---
name: sufficient does not skip an objection
policy:
  stack:
    - {module: tool, control: sufficient, with: {allow: ["*"]}}
    - module: lua
      with:
        source: function decide(call) if call.tool == "b" then return "deny" end end
cases:
  - {call: {tool: a}, expect: allow}
  - {call: {tool: b}, expect: deny, code: denied}
---
name: unknown words and paths
policy:
  stack:
    - module: lua
      with:
        source: |
          function decide(call, action)
            if action.kind == "exec" and action.argv[2] == callward.null then
              return "ask", #action.argv .. " words, the last " .. action.argv[#action.argv]
            end
            if action.kind == "write" and not action.path then return "deny", "where to?" end
            return "allow"
          end
cases:
  - {call: echo a b > out, expect: allow}
  - {call: 'echo "$A" b', expect: ask, message: "3 words, the last b"}
  - {call: 'echo a > "$OUT"', expect: deny, message: "where to?"}
---
name: paths and hosts are read as the stack reads them
files: {docs/a.md: "", "@OUT@/b.md": ""}
links: {docs/out: "@OUT@"}
policy:
  stack:
    - module: lua
      with:
        source: |
          function decide(call, action)
            if action.kind == "read" then
              return callward.path_within(action.path, call.workspace .. "/docs")
                and not callward.path_matches(action.path, { "**/*.key", "!**/public.key" })
                and "allow" or "deny"
            elseif action.kind == "net" then
              local rules = { "a.test:443", { host = "b.test", methods = { "GET" } } }
              return callward.host_matches(action, rules) and "allow" or "deny"
            end
          end
cases:
  - {call: {tool: read_file, args: {path: docs/a.md}}, expect: allow}
  - {call: {tool: read_file, args: {path: docs/public.key}}, expect: allow}
  - {call: {tool: read_file, args: {path: docs/x/a.key}}, expect: deny, code: denied}
  - {call: {tool: read_file, args: {path: docs2/a.md}}, expect: deny, code: denied}
  - {call: {tool: read_file, args: {path: docs/out/b.md}}, expect: deny, code: denied}
  - {call: {tool: http_request, args: {url: "https://WWW.a.test/"}}, expect: allow}
  - {call: {tool: http_request, args: {url: "http://a.test/"}}, expect: deny, code: denied}
  - {call: {tool: http_request, args: {url: "https://nota.test/"}}, expect: deny, code: denied}
  - {call: {tool: http_request, args: {url: "https://b.test/"}}, expect: allow}
  - {call: {tool: http_request, args: {url: "https://b.test/", method: PUT}}, expect: deny, code: denied}
---
name: labels and counters change only when a call is allowed
policy:
  tools: {pay: {}, mark: {}, look: {}}
  stack:
    - module: lua
      with:
        source: |
          function decide(call)
            if call.tool == "pay" then
              callward.spend("paid", call.args.n, { per = "1h", max = 10, message = "over ten" })
            elseif call.tool == "mark" then
              callward.label("marked")
            else
              return "deny", ("%d paid, %s"):format(callward.spent("paid", { per = "1h" }),
                call.labels.marked and "marked" or "clean")
            end
            if call.args.refuse then return "deny" end
          end
cases:
  - {call: {tool: pay, args: {n: -1}}, expect: deny, code: script-error}
  - {call: {tool: pay, args: {n: "1"}}, expect: deny, code: script-error}
  - name: counters
    steps:
      - {call: {tool: pay, args: {n: 6}}, expect: allow}
      - {call: {tool: pay, args: {n: 1, refuse: true}}, expect: deny, code: denied}
      - {call: {tool: pay, args: {n: 5}}, expect: deny, code: counter-limit, message: over ten}
      - {call: {tool: pay, args: {n: 4}}, expect: allow}
      - {call: {tool: look}, expect: deny, message: 10 paid}
      - {call: {tool: pay, args: {n: 10}, session: other}, expect: allow}
  - name: labels
    steps:
      - {call: {tool: mark, args: {refuse: true}}, expect: deny}
      - {call: {tool: look}, expect: deny, message: clean}
      - {call: {tool: mark}, expect: allow}
      - {call: {tool: look}, expect: deny, message: marked}
      - {call: {tool: look, session: other}, expect: deny, message: clean}
---
name: a short window takes nothing from a long one of the same name
policy:
  tools: {pay: {}}
  stack:
    - module: lua
      with:
        source: |
          function decide(call)
            callward.spend("paid", 1, { per = "1d", by = "global", max = 2, message = "a day" })
            callward.spend("paid", 1, { per = "1m", by = "global", max = 1, message = "a minute" })
          end
cases:
  - steps:
      - {call: {tool: pay}, expect: allow}
      - {call: {tool: pay}, expect: deny, message: a minute}
      - {wait: 2m, call: {tool: pay}, expect: allow}
      - {wait: 2m, call: {tool: pay}, expect: deny, message: a day}
