"""Damaged syntax: whatever real bash still runs of it is among our actions, or the text is opaque.

Bash runs only the texts that are not opaque, with an empty PATH. They have no endless loop and name
only relative files, so they end, and touch nothing outside the workspace.
"""

import os
import random

import pytest

SHAPES = [
    "§; §", "§ && §", "§ | §", "( § )", "{ §; }", ": $( § )", ': "$( § )"', ": `§`", ': "`§`"',
    ": '§'", ': "§"', ": $'§'", ": # §\n§", ": ${x:-§}", ': "${x:-§}"', ': "${PWD#§}"', ": <(§)",
    ": $((1)) §", ": $(( § ) )", "((1)); §", "[[ a =~ (§) ]]; §", "[[ a ]] && §", "x=(§); §",
    "case a in a) §;; esac", "if :; then §; fi", ": <<E\n§\nE\n§", ": <<'E'\n§\nE\n§",
    ": <<-E\n\t§\n\tE\n§", ": $(: <<E\n§\nE\n); §", ": <<<§; §", "x[1]=§ §", ": 2>&1 §", ": {a,§}",
    ': "${PWD^§}"', ': "${x[§]}"', ": ${PWD:§}", "x=([§]=§)", ": $[§]", "[[ § ]]", "(( § ))",
    "for x in §; do §; done", "case § in §) §;; esac", "declare x=§", ": <<E\n${PWD#§}\nE\n§",
    ": >&§", "x=§ eval §",
]
DAMAGE = [*"'\"`\\$(){}[]#;|<\n\t =!E", "\\\n", "$(", "${x", "$((", "))",
          "<<E", "\nE\n", "$'", "\\\\"]

# A builtin notes the commands, so that thousands of texts take little time.
DRIVER = """
record() { echo "$1" >>"$log"; }
PATH=
for script in "$0"/*.sh; do log=$script.log; (eval "$(<"$script")"; wait) >/dev/null; done
"""


def generate(rng):
    text = "§"
    for _ in range(rng.randint(1, 3)):
        pieces = text.split("§")
        at = rng.randrange(1, len(pieces))
        text = "§".join(pieces[:at]) + rng.choice(SHAPES) + "§".join(pieces[at:])
    for number in range(text.count("§")):
        text = text.replace("§", f"record {number} ", 1)
    for _ in range(rng.randint(0, 3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *DAMAGE]) + text[at + (rng.random() < 0.2):]
    return text + "\n:"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHELL_SEEDS", "2"))))
def test_bash_runs_nothing_that_we_missed(scene, seed):
    rng = random.Random(seed)
    texts = [generate(rng) for _ in range(1000)]
    scene.policy("paths: lexical\nstack: [{module: command, with: {allow: ['*']}}]")
    foreseen = {}
    for number, verdict in enumerate(scene.submit_all("check", texts)):
        if verdict["decision"] == "allow" or verdict["actions"]:
            if all(action["kind"] != "opaque" for action in verdict["actions"]):
                (scene.outside / f"{number}.sh").write_text(texts[number])
                foreseen[number] = {(action["argv"] + [""])[1] for action in verdict["actions"]
                                    if action.get("argv", [""])[0] == "record"}
    scene.host("bash", "-c", DRIVER, scene.outside, timeout=600)

    logs = list(scene.outside.glob("*.log"))
    assert len(logs) > len(texts) / 10
    missed = []
    for log in logs:
        number = int(log.name.split(".")[0])
        ours = {line for word in foreseen[number] for line in (word or "").split("\n")}
        if None not in foreseen[number] and not set(log.read_text().split("\n")[:-1]) <= ours:
            missed.append(texts[number])
    assert not missed, "\n".join(map(repr, missed))
