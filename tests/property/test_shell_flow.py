"""Generated control flow: whatever real bash does with folders and variables, we foresaw.

The scripts only change folder, set variables and append to files, all in the scene's workspace.
"""

import os
import random
import shlex

import pytest

FOLDERS = ["a", "b", "a/a", "a/b", "b/a"]


class Generator:
    def __init__(self, seed, workspace):
        self.random = random.Random(seed)
        self.workspace = workspace
        self.marks = 0

    def mark(self):
        """Leaves a file in the current folder, which holds the value of x."""
        self.marks += 1
        return f'echo mark{self.marks} "$x" >>mark{self.marks}'

    def leaf(self):
        pick = self.random.choice
        folder = pick(["a", "b", "a/b", "missing", "link", "a/../b", "missing/../a", "link/..",
                       f"{self.workspace}/b", str(self.workspace)])
        value = pick("123pq")
        return pick([
            self.mark(), self.mark(), self.mark(), f"cd {folder}", f"cd {folder}",
            f"builtin cd -P {folder}", f"pushd {folder} >/dev/null", "popd", "cd -",
            f"cd {folder} <missing", f"x={value}", f"x={value}", f"x+={value}", f"x={value} :",
            f"export x={value}", f"local x={value}", f"declare x={value}", "unset x",
            f"readonly x={value}", f": ${{x:={value}}}", "((x = 7))", ": $((1 / 0))",
            f"read x <<<{value}", "true", "false", "break", "continue", "break 2", "return",
            "return 1", "exit", "set -e", "set +e", "f", f"x={value} f",
        ])

    def command(self, depth):
        if depth == 0 or self.random.random() < 0.25:
            return self.leaf()
        a, b, c = (self.command(depth - 1) for _ in range(3))
        return self.random.choice([
            f"{{ {a}; {b}; {c}; }}", f"{{ {a} && {b}; }}", f"{{ {a} || {b}; }}",
            f"{{ {a} && {b} || {c}; }}", f"{{ ! {a}; }}", f"( {a}; {b} )", f"{{ {a} | {b}; }}",
            f"if {a}; then {b}; else {c}; fi", f"if {a}; then {b}; fi",
            f"for x in 1 q; do {a}; {b}; done", f"for i in $(echo 1 2 3); do {a}; {b}; done",
            f"while read -r -u 3 i; do {a}; {b}; done 3<<<$'1\\n2'",
            f"case $x in 1) {a};& 2) {b};; *) {c};; esac", f"eval {shlex.quote(a)}",
            f": $( {a}; {b} )",
        ])

    def script(self):
        body = "f"
        while "f" in body.replace(";", " ").replace("'", " ").split():
            body = self.command(1)
        lines = [f"{self.command(2)}; {self.mark()}" for _ in range(2)]
        return "\n".join([f"f() {{ {body}; }}; x=0", *lines, self.mark()])


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHELL_SEEDS", "2"))))
def test_every_folder_and_value_was_foreseen(scene, seed):
    generator = Generator(seed, scene.workspace)
    scripts = [generator.script() for _ in range(200)]
    for folder in FOLDERS:
        (scene.workspace / folder).mkdir()
    (scene.workspace / "link").symlink_to("a/b")
    scene.policy("stack: [{module: command, with: {allow: ['*']}}]")
    verdicts = scene.submit_all("check", scripts)

    for number, script in enumerate(scripts):
        (scene.outside / f"{number}.sh").write_text(script)
    scene.host("bash", "-c", 'for s in "$0"/*.sh; do bash -c "$(<"$s")"; done', scene.outside,
               timeout=600)
    marks = {}
    for path in scene.workspace.rglob("mark*"):
        marks.setdefault(path.name, []).append(path)

    certain = 0
    for script, verdict in zip(scripts, verdicts):
        actions = verdict["actions"]
        if any(action["kind"] == "opaque" for action in actions):
            continue
        paths = {(action["given"], action["path"]) for action in actions
                 if action["kind"] == "write"}
        words = [action["argv"] for action in actions if action["kind"] == "exec"]
        for name in marks.keys() & script.split():
            for path in marks[name]:
                assert paths & {(name, str(path)), (name, None)}, f"{script}\n{path}"
                certain += (name, None) not in paths
                for line in path.read_text().splitlines():
                    assert (["echo", *line.split(" ")] in words
                            or ["echo", name, None] in words), f"{script}\n{line}"
    assert certain > len(scripts), "too many folders were given up as unknown"
