-- Rules that lists cannot state. Each returns a vote and a message, or nothing to abstain.

local GENERATED = { "**/*.lock", "**/package-lock.json", "**/go.sum" }
local REFUND_CENTS_UNASKED = 5000
local REFUND_CENTS_A_DAY = 50000

local rules = {}

-- The amounts add up across calls.
function rules.tool(call)
  if call.tool ~= "refund" then return end
  local cents = call.args.cents
  if math.type(cents) ~= "integer" or cents <= 0 then
    return "deny", "give cents as a whole number above zero", "bad-amount"
  end
  callward.spend("refunds", cents, { per = "1d", by = "agent", max = REFUND_CENTS_A_DAY })
  if cents > REFUND_CENTS_UNASKED then
    return "ask", ("a refund of %d cents needs approval"):format(cents), "large-refund"
  end
end

-- A path that is known only at run time is nil; the filesystem entry has a vote for that.
function rules.write(_, action)
  if not action.path then return end
  if callward.path_matches(action.path, GENERATED) then
    return "deny", action.given .. " is generated: change its manifest instead", "generated-file"
  end
  if callward.path_matches(action.path, "migrations") then
    callward.label("changed-migrations")
  end
end

-- What the session did before decides what it may do now.
function rules.exec(call, action)
  local program = action.argv[1]
  if program ~= callward.null and not callward.glob_matches("/" .. program, "*/git") then return end
  for _, word in ipairs(action.argv) do
    if (word == "commit" or word == callward.null) and call.labels["changed-migrations"] then
      return "ask", "a commit after a change to migrations needs review", "needs-review"
    end
  end
end

function decide(call, action)
  local rule = rules[action.kind]
  if rule then return rule(call, action) end
end
