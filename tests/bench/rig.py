"""What the benchmarks share: a scratch folder, interleaved measuring, and rows of results."""

import contextlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = SOURCE / "build"
CALLWARD = BUILD / "callward"
# A sandbox is torn down after its command has exited, which must not slow the next one measured.
PAUSE = 0.03


@dataclass
class Row:
    """A figure beside the one that it is judged by. `target` is a test of ours / theirs."""
    work: str
    ours: float
    theirs: float
    against: str
    unit: str = "s"
    at_most: float = None
    at_least: float = None

    def met(self):
        ratio = self.ours / self.theirs
        return (self.at_least or 0) <= ratio <= (self.at_most or ratio)


def insist(truth, what):
    """A figure for work that was not done is worse than none."""
    if not truth:
        sys.exit(f"bench: {what}")


def interleave(rounds, **trials):
    """Runs the trials in turn, each round from another start. Returns the median of each.

    A trial gives a number, or a dictionary of them.
    """
    names = list(trials)
    results = {name: [] for name in names}
    for number in range(rounds):
        start = number % len(names)
        for name in names[start:] + names[:start]:
            results[name].append(trials[name]())
    return {name: median(values) for name, values in results.items()}


def median(values):
    if isinstance(values[0], dict):
        return {key: median([value[key] for value in values]) for key in values[0]}
    return statistics.median(values)


def timed(action, pause=PAUSE):
    """A trial that gives the seconds that `action` takes."""
    def trial():
        time.sleep(pause)
        started = time.perf_counter()
        action()
        return time.perf_counter() - started
    return trial


def conda_program(name, version):
    """A program from the path, or else conda-forge's, which is installed on first use."""
    folder = BUILD / "conda" / name
    found = shutil.which(name, path=f"{folder}/bin:{os.environ['PATH']}")
    if not found:
        insist(shutil.which("micromamba"), f"put {name} on the path, or micromamba to install it")
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge",
                        f"{name}={version}"], check=True)
    return Path(found or folder / "bin" / name)


class Rig:
    def __init__(self, root, effort):
        self.root, self.effort = root, effort
        self.workspace = root / "workspace"
        self.workspace.mkdir()
        (root / "home").mkdir()
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(root / "home")}
        self.numbers = itertools.count()

    def rounds(self, usual):
        return max(1, round(usual * self.effort))

    def path(self, suffix):
        return self.root / f"{next(self.numbers)}{suffix}"

    def write(self, suffix, values):
        """A new file, with a line of JSON for each value."""
        path = self.path(suffix)
        path.write_text("".join(json.dumps(value) + "\n" for value in values))
        return path

    def policy(self, stack, **keys):
        return self.write(".yaml", [{"version": 1, **keys, "stack": stack}])

    def output(self, *argv):
        done = subprocess.run(argv, cwd=self.workspace, env=self.env, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, check=False)
        insist(done.returncode == 0, f"{argv[0]} failed: {done.stderr or done.stdout}")
        return done.stdout

    def command(self, *argv, pause=PAUSE):
        """A trial that gives the seconds from starting a command to its exit, which must be 0."""
        argv = [str(word) for word in argv]
        quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1)]

        def run():
            pid = os.posix_spawn(argv[0], argv, self.env, file_actions=quiet)
            insist(os.waitpid(pid, 0)[1] == 0, f"this failed: {' '.join(argv)}")
        return timed(run, pause)

    @contextlib.contextmanager
    def process(self, *argv, **streams):
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **streams}
        with subprocess.Popen(argv, cwd=self.workspace, env=self.env, **streams) as process:
            try:
                yield process
            finally:
                process.terminate()
