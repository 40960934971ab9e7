#!/usr/bin/env python3
"""Measures what the sandbox adds to Callward's own `configure && make`, under `coding-agent`."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def copy_source(folder):
    """A tree as a release has it: with its `configure`, and nothing built."""
    left_out = shutil.ignore_patterns("build", ".git", "autom4te.cache", "node_modules")
    shutil.copytree(SOURCE, folder, symlinks=True, ignore=left_out)
    (folder / "m4").mkdir(exist_ok=True)
    subprocess.run(["autoreconf", "--install"], cwd=folder, capture_output=True, check=True)


def build(root, wrapper):
    """The seconds that a fresh copy takes to build, with no compiler cache on the path."""
    workspace = root / "workspace"
    shutil.copytree(root / "source", workspace, symlinks=True)
    env = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8", "HOME": str(root / "home")}
    script = f"./configure -q && make -s -j{len(os.sched_getaffinity(0))}"
    started = time.perf_counter()
    done = subprocess.run([*wrapper, "sh", "-c", script], cwd=workspace, env=env, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, check=False)
    seconds = time.perf_counter() - started
    if done.returncode != 0 or not (workspace / "tools/callward/callward").exists():
        sys.exit(f"the build failed {'in' if wrapper else 'outside'} the sandbox:\n{done.stderr}")
    shutil.rmtree(workspace)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("callward", nargs="?", type=Path, default=SOURCE / "build/callward")
    parser.add_argument("--rounds", type=int, default=3, help="builds of each kind (default: 3)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    wrapper = [options.callward.resolve(strict=True), "run", "-p", "coding-agent", "--"]
    inside, outside = [], []
    with tempfile.TemporaryDirectory(prefix="callward-bench-") as name:
        root = Path(name)
        (root / "home").mkdir()
        copy_source(root / "source")
        for _ in range(options.rounds):
            inside.append(build(root, wrapper))
            print(f"in the sandbox: {inside[-1]:.1f} s", flush=True)
            outside.append(build(root, []))
            print(f"outside it:     {outside[-1]:.1f} s", flush=True)
    print(f"ratio of the medians: {statistics.median(inside) / statistics.median(outside):.3f}")


if __name__ == "__main__":
    main()
