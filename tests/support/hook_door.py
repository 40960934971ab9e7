"""Speaks to `callward hook` in the documented messages of the four agents."""

import json
import re

from harness import SOURCE

AGENTS = ["claude-code", "codex", "gemini", "cursor"]
SHELL_TOOLS = {"claude-code": "Bash", "codex": "Bash", "gemini": "run_shell_command",
               "cursor": "Shell"}
EVENTS = {"claude-code": ("PreToolUse", "PostToolUse"), "codex": ("PreToolUse", "PostToolUse"),
          "gemini": ("BeforeTool", "AfterTool"), "cursor": ("preToolUse", "postToolUse")}
NO_OBJECTION = {"claude-code": "", "codex": "", "gemini": "{}\n",
                "cursor": '{"permission":"allow"}\n'}


def recipes(page, language="sh"):
    """The fenced blocks of a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", (SOURCE / "docs" / page).read_text(),
                      re.M | re.S)


def message(agent, tool, args, session="s1", **more):
    own = {
        "claude-code": {"session_id": session, "permission_mode": "default", "tool_use_id": "t1"},
        "codex": {"session_id": session, "turn_id": "1", "model": "m", "tool_use_id": "t1",
                  "permission_mode": "default"},
        "gemini": {"session_id": session, "timestamp": "2026-01-01T00:00:00Z"},
        "cursor": {"conversation_id": session, "generation_id": "g1", "workspace_roots": ["@W@"],
                   "tool_use_id": "t1", "cwd": ""},
    }
    return {"hook_event_name": EVENTS[agent]["tool_response" in more], "transcript_path": None,
            "cwd": "@W@", "tool_name": tool, "tool_input": args, **own[agent], **more}


def shell(agent, command, **more):
    return message(agent, SHELL_TOOLS[agent], {"command": command}, **more)


def send(scene, agent, sent, *flags, **options):
    text = sent if isinstance(sent, str) else scene.fill(json.dumps(sent))
    return scene.callward("hook", agent, "-p", scene.policy_file, *flags, stdin=text, **options)


def read_answer(agent, done):
    """("allow", None), ("deny" or "ask", reason) or ("rewrite", input), from exact forms only."""
    assert (done.returncode, done.stderr) == (0, ""), done
    if done.stdout == NO_OBJECTION[agent]:
        return "allow", None
    answer = json.loads(done.stdout)
    if "hookSpecificOutput" in answer:
        (answer,) = answer.values()
        assert answer.pop("hookEventName") == EVENTS[agent][0]
    prompted = {"permissionDecision": "deny", "permissionDecisionReason": ...}
    forms = {
        "claude-code": {"deny": prompted, "ask": {**prompted, "permissionDecision": "ask"},
                        "rewrite": {"updatedInput": ...}},
        "codex": {"deny": prompted,
                  "rewrite": {"permissionDecision": "allow", "updatedInput": ...}},
        "gemini": {"deny": {"decision": "deny", "reason": ...}, "rewrite": {"tool_input": ...}},
        "cursor": {"deny": {"permission": "deny", "user_message": ..., "agent_message": ...},
                   "rewrite": {"permission": "allow", "updated_input": ...}},
    }
    value = list(answer.values())[-1]
    for kind, form in forms[agent].items():
        if value and answer == {key: value if fixed is ... else fixed
                                for key, fixed in form.items()}:
            return kind, value
    raise AssertionError(f"{agent} would run the tool after {done.stdout}")


def decide(scene, agent, sent, *flags, **options):
    return read_answer(agent, send(scene, agent, sent, *flags, **options))
