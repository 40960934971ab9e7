#!/usr/bin/env python3
"""Measures what a pattern at any depth adds to `callward run -- true`, on trees of two sizes.

usage: tests/bench/hidden_files.py [CALLWARD]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (10_000, 100_000)
FILES_IN_A_FOLDER = 10
HIDDEN = 10
ROUNDS = 15
POLICIES = {
    "No pattern at any depth": "{write: [.], deny_write: [.git/hooks]}",
    "Three such patterns": "{write: [.], deny: ['**/.env*', '**/*.pem'], "
                           "deny_write: [.git/hooks, '**/.mcp.json']}",
}


def plant(workspace, size):
    folders = size // FILES_IN_A_FOLDER
    for number in range(folders):
        folder = workspace / f"pkg{number // 400}/lib{number // 20 % 20}/part{number % 20}"
        folder.mkdir(parents=True)
        for index in range(FILES_IN_A_FOLDER):
            (folder / f"source{index}.js").touch()
        if number % (folders // HIDDEN) == 0:
            (folder / ".env").touch()
    (workspace / ".git/hooks").mkdir(parents=True)


def measure(callward, root, size):
    """The median milliseconds under each policy, with the runs interleaved."""
    workspace = root / f"tree{size}"
    plant(workspace, size)
    time.sleep(3)  # a folder that changed just before a run is listed again after it
    env = {**os.environ, "XDG_STATE_HOME": str(root / "state")}
    times = {name: [] for name in POLICIES}
    for _ in range(ROUNDS):
        for name, rules in POLICIES.items():
            policy = root / "policy.yaml"
            policy.write_text("version: 1\nstack:\n  - {module: command, with: {allow: ['true']}}\n"
                              f"  - {{module: filesystem, with: {rules}}}\n")
            started = time.perf_counter()
            subprocess.run([callward, "run", "-p", policy, "-w", workspace, "--", "true"], env=env,
                           cwd=workspace, stdin=subprocess.DEVNULL, check=True)
            times[name].append(1000 * (time.perf_counter() - started))
    return [statistics.median(times[name]) for name in POLICIES]


def main():
    callward = Path(sys.argv[1] if len(sys.argv) > 1 else "build/callward").resolve()
    print("| Files | " + " | ".join(POLICIES) + " |\n|---|" + "---|" * len(POLICIES))
    with tempfile.TemporaryDirectory(prefix="callward-bench-") as root:
        for size in SIZES:
            medians = measure(callward, Path(root), size)
            print(f"| {size:,} | " + " | ".join(f"{ms:.0f} ms" for ms in medians) + " |")


if __name__ == "__main__":
    main()
