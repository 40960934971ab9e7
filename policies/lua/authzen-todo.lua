-- Over AuthZEN, the tool is the action's name and the arguments are the whole request.

-- The scenario's users. A request carries only the id, in which they differ by one letter.
local function id(letter)
  return "CiRmZD" .. letter .. "2MTRkMy1jMzlhLTQ3ODEtYjdiZC04Yjk2ZjVhNTEwMGQSBWxvY2Fs"
end

local USERS = {
  [id "A"] = { email = "rick@the-citadel.com", admin = true, evil_genius = true },
  [id "E"] = { email = "morty@the-citadel.com", editor = true },
  [id "I"] = { email = "summer@the-smiths.com", editor = true },
  [id "M"] = { email = "beth@the-smiths.com" },
  [id "Q"] = { email = "jerry@the-smiths.com" },
}

local function reads()
  return true
end

local function edits(user)
  return user.admin or user.evil_genius or user.editor
end

local function owns(user, todo)
  return edits(user) and todo.properties and todo.properties.ownerID == user.email
end

local RULES = {
  can_read_user = reads,
  can_read_todos = reads,
  can_create_todo = edits,
  can_update_todo = function(user, todo) return user.evil_genius or owns(user, todo) end,
  can_delete_todo = function(user, todo) return user.admin or owns(user, todo) end,
  -- A gateway asks about a method and a route.
  GET = reads,
  POST = edits,
  PUT = edits,
  DELETE = edits,
}

function decide(call, action)
  local rule, request = RULES[call.tool], call.args
  if action.kind ~= "tool" or not rule then return end
  local user = request.subject and USERS[request.subject.id]
  if not user then return "deny", "the subject is not a known user", "unknown-subject" end
  if rule(user, request.resource) then return "allow" end
  return "deny", ("the subject's roles do not grant %s here"):format(call.tool), "role-missing"
end
