"""One set of rules, written for Callward and for OPA, and calls with the answers they must get."""

import json
import random
from pathlib import Path

REGO = Path(__file__).with_name("rules.rego")
TOOLS = [f"lookup_{number}" for number in range(20)]
DOMAINS = [f"service{number}.example.com" for number in range(1000)]
READ = [f"/srv/data/set{number}" for number in range(10)]
WRITE = [f"/srv/work/job{number}" for number in range(10)]
DENY = [f"{folder}/private" for folder in READ + WRITE]

STACK = [
    {"module": "tool", "with": {"allow": [*TOOLS, "http_request", "read_file", "write_file"]}},
    {"module": "network", "with": {"allow": DOMAINS}},
    {"module": "filesystem", "with": {"read": READ, "write": WRITE, "deny": DENY}},
]

# A call of each of these is as likely: (whether it is allowed, the tool, its arguments).
SHAPES = [
    lambda pick, word: (True, pick(TOOLS), {"query": f"orders of {word}", "page": 2}),
    lambda pick, word: (False, f"drop_{word}", {"query": f"orders of {word}", "page": 2}),
    lambda pick, word: (True, "http_request", {"url": f"https://{pick(DOMAINS)}/v1/{word}"}),
    lambda pick, word: (True, "http_request", {
        "url": f"https://api.{pick(DOMAINS)}/v2/items?name={word}", "method": "POST",
        "headers": {"Accept": "application/json"}, "body": json.dumps({"name": word})}),
    lambda pick, word: (False, "http_request", {"url": f"https://{word}.example.net/upload"}),
    lambda pick, word: (True, "read_file", {"path": f"{pick(READ)}/2026/{word}.csv"}),
    lambda pick, word: (True, "write_file", {"path": f"{pick(WRITE)}/out/{word}.md",
                                             "content": f"# {word}\n\nAll is well.\n" * 4}),
    lambda pick, word: (False, "read_file", {"path": f"{pick(DENY)}/{word}.key"}),
]


def calls(count=1000):
    """Pairs of a call and whether it is allowed, going round the shapes. No two are alike."""
    dice = random.Random(1)
    made = []
    for number in range(count):
        word = "".join(dice.choices("abcdefghijklmnopqrstuvwxyz", k=dice.randint(5, 12)))
        allowed, tool, args = SHAPES[number % len(SHAPES)](dice.choice, word)
        made.append(({"tool": tool, "args": args, "agent": "coder", "id": f"call-{number}",
                      "session": f"session-{number % 50}"}, allowed))
    return made


def policy(rig, *more):
    return rig.policy([*STACK, *more], paths="lexical")


def opa_files(rig):
    def prefixes(folders):
        return [f"{folder}/" for folder in folders]

    return [REGO, rig.write(".json", [{
        "tools": dict.fromkeys(TOOLS, True), "domains": dict.fromkeys(DOMAINS, True),
        "read": prefixes(READ + WRITE), "write": prefixes(WRITE), "deny": prefixes(DENY)}])]
