"""Generated quoting and nesting: our argv against what real bash hands to a recording program.

The generator's only commands are the recorder and harmless builtins, and its only paths are in
the scene's workspace.
"""

import os
import random
import shlex

import pytest

POLICY = "stack: [{module: command, with: {allow: ['*']}}]"
FILES = ["a.c", "b.c", "ab", "a b", ".hidden", "-x", "sub/a.c", "sub/c.h", "sub/deep/a.c", "[a]"]
ALPHABET = "abc01 \t\n'\"\\$`*?[]{},.~#;&|<>()!=:/-%é"
SETUP = "x='a b'; e=; g='*.c'; s=' a  b '; f=sub/deep/a.tar.gz; "
BARE = ["a", "b", "0", "1", ".", ",", "=", ":", "-", "%", "+", "@", "]", "a#", "sub/", ".c", "é"]
PATTERNS = ["*", "?", "[ab]", "[!a]", "*.c", "*/", "[", "sub/*"]
BRACES = ["{", "}", "{}", "{a}", "{1..3}", "{03..1}", "{a..c}", "{-1..4..2}", "{1..a}", "{a,}"]
PARAMETERS = ["${x}", "${e}", "${g}", "${s}", "${HOME}", "${PWD}", "${x:-d}", "${f%.*}", "${f%%.*}",
              "${f#*/}", "${f##*/}", "${f%'.gz'}", "$x/", "$g."]
ESCAPES = ["\\n", "\\t", "\\\\", "\\'", '\\"', "\\x41", "\\101", "\\u0041", "\\e", "\\cB", "\\q",
           "\\x", "a", " ", '"', "$x", "\\0b"]
UNKNOWN = ['"$(: a)"', '"$((1 + 2))"', '"${#x}"', '"`: a`"', '"${x/a/b}"']

# Appends its arguments to the log, each ended by a NUL, after their number.
RECORDER = "#!/bin/sh\nprintf '%s\\0' $# \"$@\" >>\"$RECORD\"\n"


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def some(self, make, least=1, most=3):
        return [make() for _ in range(self.random.randint(least, most))]

    def text(self):
        return "".join(self.some(lambda: self.random.choice(ALPHABET), 0, 4))

    def double_quoted(self):
        def piece():
            c = self.random.choice(ALPHABET)
            return self.random.choice(["\\" + c, "\\" + c if c in '"\\$`' else c,
                                       self.random.choice(PARAMETERS)])
        return '"' + "".join(self.some(piece, 0)) + '"'

    def piece(self, depth):
        pick = self.random.choice
        return pick([
            lambda: pick(BARE), lambda: pick(BARE), lambda: pick(PATTERNS), lambda: pick(BRACES),
            lambda: pick(PARAMETERS), self.double_quoted,
            lambda: "\\" + pick(ALPHABET),
            lambda: "'" + self.text().replace("'", "") + "'",
            lambda: "$'" + "".join(self.some(lambda: pick(ESCAPES), 0)) + "'",
            lambda: "{" + ",".join(self.some(lambda: self.pieces(depth - 1), 2)) + "}"
            if depth else "a",
        ])()

    def pieces(self, depth):
        return "".join(self.some(lambda: self.piece(depth), 1, 2 + depth))

    def word(self):
        if self.random.random() < 0.04:
            return self.random.choice(UNKNOWN)
        # It starts in the workspace or the home, so no pattern looks at other folders.
        start = self.random.choice(["a", "''", "./", "sub/", "~/", "k=~/", "k=a:~/", "\\~"])
        rest = self.pieces(1)
        return start + rest if start != "''" else self.random.choice(
            [self.double_quoted(), self.random.choice(PARAMETERS + PATTERNS + ["~", "''"])])

    def command(self, depth):
        """A text that runs each `record` in it exactly once, in the order written."""
        if depth == 0:
            name = self.random.choice(["record", "'record'", 're"co"rd', "\\record", "rec\\\nord"])
            return " ".join([name, *self.some(self.word)])
        inner = self.command(depth - 1)
        backquoted = inner.replace("\\", "\\\\").replace("`", "\\`").replace("$", "\\$")
        return self.random.choice([
            f"( {inner}\n)", f"{{ {inner}\n}}", f"if :; then {inner}\nfi", f": $( {inner}\n)",
            f': "$( {inner}\n)"', f": `{backquoted}`", f"eval {shlex.quote(inner)}",
            f"bash -c {shlex.quote(SETUP + inner)}", f"case a in (a|b) {inner}\n;; esac",
            f"for i in 1; do {inner}\ndone", f"f{depth}() {{ {inner}\n}}; f{depth}",
            f"{inner} # it's $(record no)\n:", f"( cd @W@/sub && {{ {inner}\n}} )",
            f": <<'E{depth}'\n$(record no)\nE{depth}\n{inner}",
            f"bash <<'E{depth}'\n{SETUP}{inner}\nE{depth}\n:",
            f': "${{unset:-$( {inner}\n)}}"',
            f'a=({self.word()} {self.word()}); record "${{a[@]}}" "x${{a[@]}}y"',
            f'f{depth}() {{ record "$@" "$2"; }}; f{depth} {self.word()} {self.word()}',
        ])


def run_in_bash(scene, scripts):
    """The recorder's arguments, for each script; None if it did not run."""
    scene.write(scene.outside / "record", RECORDER)
    scene.env["PATH"] += f":{scene.outside}"
    for number, script in enumerate(scripts):
        scene.write(scene.outside / f"{number}.sh", script)
    scene.host("bash", "-c", 'for s in "$0"/*.sh; do RECORD=$s.log bash -c "$(<"$s")"; done',
               scene.outside, timeout=600)
    for number in range(len(scripts)):
        log = scene.outside / f"{number}.sh.log"
        if not log.exists():
            yield None
            continue
        count, *words = log.read_bytes().decode().split("\0")[:-1]
        assert int(count) == len(words), scripts[number]
        yield words


def fits(ours, theirs):
    """A null stands for any number of words, and may follow what a pattern matches now."""
    if None not in ours:
        return ours == theirs
    first, last = ours.index(None), ours[::-1].index(None)
    rest = iter(theirs)
    return (all(word in rest for word in ours if word is not None)
            and ours[len(ours) - last:] == theirs[len(theirs) - last:] and first <= len(theirs))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHELL_SEEDS", "2"))))
def test_argv_is_what_bash_hands_over(scene, seed):
    generator = Generator(seed)
    scripts = [SETUP + generator.command(number % 4) + "\n:" for number in range(300)]
    for name in FILES:
        scene.write(name)
    scene.policy(POLICY)

    exact = 0
    verdicts = scene.submit_all("check", scripts)
    for script, verdict, theirs in zip(scripts, verdicts, run_in_bash(scene, scripts)):
        actions = verdict["actions"]
        if any(action["kind"] == "opaque" for action in actions):
            continue
        assert theirs is not None, script
        seen = [action["argv"][1:] for action in actions
                if action["kind"] == "exec" and action["argv"][0] == "record"]
        assert any(fits(ours, theirs) for ours in seen), f"{script}\n{seen}\n{theirs}"
        exact += seen == [theirs]
    assert exact >= 0.75 * len(scripts), "too many words were given up as unknown"
