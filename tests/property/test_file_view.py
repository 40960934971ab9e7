"""On random policies and trees, the sandbox reaches no path that `check` refuses."""

import json
import os
import random

import pytest

NAMES = ["a", "b", "c", ".env", "x.key"]
PARTS = NAMES + ["*", "**", "*.key", "[ab]"]

# Reads each file, writes it, and then tries to carry off every file and folder.
PROBE = """
import json, os, sys
paths, folders = json.loads(sys.argv[1])
def works(act, path):
    try:
        return bool(act(path))
    except OSError:
        return False
print(json.dumps([path for path in paths if works(lambda p: open(p).read(), path)]))
for path in paths:
    works(lambda p: os.write(os.open(p, os.O_WRONLY | os.O_APPEND), b'!'), path)
for path in sorted(folders + paths, key=len):
    works(lambda p: os.rename(p, p + '-moved'), path)
"""


def grow(rng, folder, depth, found):
    for name in rng.sample(NAMES, rng.randint(2, 4)):
        path, kind = folder / name, rng.random()
        if kind < 0.45 and depth < 3:
            path.mkdir()
            found["folders"].append(path)
            grow(rng, path, depth + 1, found)
        elif kind < 0.55 and found["files"]:
            path.symlink_to(rng.choice(found["files"] + found["folders"]))
            found["links"].append(path)
        else:
            path.write_text("text")
            found["files"].append(path)


def patterns(rng, most):
    return [("!" if rng.random() < 0.15 else "") + rng.choice(["./", "./", "**/", "@OUT@/"])
            + "/".join(rng.choices(PARTS, k=rng.randint(1, 2)))
            for _ in range(rng.randint(0, most))]


def entry(rng, control):
    """Permits start at the workspace: at any depth anywhere they would share the whole host."""
    rules = {name: patterns(rng, 2) for name in ("ask", "deny", "deny_write") if rng.random() < 0.6}
    for name in ("read", "write"):
        if rng.random() < 0.7:
            rules[name] = rng.choice([[], ["."], [".", "@OUT@"]]) + [
                pattern.replace("**/", "./**/", 1) for pattern in patterns(rng, 2)]
    return {"module": "filesystem", "control": control, "with": rules}


@pytest.mark.parametrize("seed", range(int(os.environ.get("CALLWARD_SEEDS", 12))))
def test_the_sandbox_agrees_with_check(any_user, seed):
    scene, rng = any_user, random.Random(f"{seed} {bool(any_user.account)}")
    found = {"files": [], "folders": [], "links": []}
    grow(rng, scene.workspace, 0, found)
    grow(rng, scene.outside, 1, found)
    controls = rng.choices(["required", "requisite", "optional", "sufficient", "monitor"],
                           k=rng.randint(0, 2))
    stack = [entry(rng, control) for control in controls + [rng.choice(["required", "optional"])]]
    mode = rng.choice(["direct", "direct", "staged"])
    scene.write(scene.policy_file, json.dumps({"version": 1, "stack": [
        {"module": "command", "with": {"allow": ["*"]}}, *stack,
        {"module": "executor", "with": {"workspace": mode}}]}))

    files = [str(path) for path in found["files"]]
    allowed = {}
    for tool, more in (("read_file", {}), ("write_file", {"content": ""})):
        verdicts = scene.submit_all("check", [{"tool": tool, "args": {"path": path, **more}}
                                              for path in files])
        allowed[tool] = {path for path, verdict in zip(files, verdicts)
                         if verdict["decision"] == "allow"}
    real = {str(path): str(path.resolve()) for path in found["files"] + found["links"]}

    result = scene.result(["python3", "-ISc", PROBE,
                           json.dumps([list(real), [str(path) for path in found["folders"]]])])
    assert result["exit_code"] == 0, result
    read = {real[path] for path in json.loads(result["stdout"])}
    changed = {str(path) for path in found["files"]
               if not path.exists() or path.read_text() != "text"}
    assert read <= allowed["read_file"], stack
    assert changed <= allowed["write_file"], stack
    # The other direction shows that the probe reaches anything at all. A file that a protected link
    # leads to is held back with it.
    assert allowed["read_file"] - {real[str(link)] for link in found["links"]} <= read, stack
