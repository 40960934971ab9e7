"""Random words for every listed program: each gets a verdict, and none hides a denied command."""

import random
import shlex

import yaml
from harness import SOURCE, codes

TABLE = SOURCE / "policies/programs"
ODD_WORDS = ["''", "-", "--", "=", "a", "a/", ".", "{}", "+", "\\;", "@", "a=@", "a:b", "'[::1'",
             "'[::1]:'", "://", "file:/", "ssh://", "https://a.test/", "a::b", "'s/['", "$X",
             '"$X"', '-"$X"', '--a="$X"', 'a"$X"', "<(date)"]
WRAPPERS = ["env A=1", "env -u B --", "timeout -k 1 5", "nice -n 1", "nice -5", "nohup", "setsid",
            "stdbuf -oL", "sudo -u a", "xargs -n 1", "flock a", "/usr/bin/time -f x", "uv run"]


def options_of(entry):
    """Every spelling and subcommand in an entry."""
    for options in entry.get("options", {}).values():
        yield from (name.rstrip("=") for option in options for name in option.split())
    for key, command in entry.get("commands", {}).items():
        yield from key.replace(",", " ").split()
        yield from options_of(command)


def test_any_words_get_a_verdict(scene):
    chance = random.Random(1)
    calls = []
    for path in sorted(TABLE.glob("*.yaml")):
        if path.stem in ("index", "variables", "builtins"):
            continue
        for key, entry in yaml.load(path.read_text(), yaml.BaseLoader).items():
            own = [shlex.quote(word) for word in options_of(entry)] or ODD_WORDS
            for _ in range(20 + len(own)):
                words = [chance.choice(chance.choice([own, ODD_WORDS]))
                         for _ in range(chance.randrange(7))]
                # The backslash keeps `time` from being the shell's keyword.
                calls.append("\\" + " ".join([key.split(",")[0], *words]))
    scene.policy("stack: [{module: command, with: {allow: ['*'], deny: ['* a -x b', '* -rf=a']}}]")
    for call, verdict in zip(calls, scene.submit_all("check", calls)):
        programs = [action["argv"][0] for action in verdict["actions"] if "argv" in action]
        assert call.split()[0][1:] in programs, (call, verdict)


def test_no_nesting_hides_a_denied_command(scene):
    chance = random.Random(2)

    def nest(command):
        for _ in range(chance.randrange(1, 6)):
            command = chance.choice([
                f"{chance.choice(WRAPPERS)} {command}", f"bash -ec {shlex.quote(command)}",
                f"find . -exec sh -c {shlex.quote(command)} \\;"])
        return command

    calls = [nest(command) for command in ["wipe", "echo wipe"] for _ in range(200)]
    scene.policy("stack: [{module: command, with: {allow: ['*'], deny: [wipe]}}]")
    for call, verdict in zip(calls, scene.submit_all("check", calls)):
        assert ("denied-command" in codes(verdict)) == ("echo" not in call), call
