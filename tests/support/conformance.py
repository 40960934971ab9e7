"""How a file in tests/executors describes an executor to the conformance suite."""

import runpy
from dataclasses import dataclass, field
from typing import Callable

from harness import SOURCE

FOLDER = SOURCE / "tests/executors"


@dataclass
class Executor:
    name: str
    module: str
    # Given the scene: require()s the runtime, and returns the entry's `with`.
    options: Callable = lambda scene: {}
    # What the probe is built for: "host", as a static program, or "wasi".
    target: str = "host"
    # The reason code of the refusal, for each thing that it cannot hold: "hidden" (a hidden file in
    # a granted folder), "read-only" (a read-only one in a writable folder), or a limit's name.
    refuses: dict = field(default_factory=dict)
    # Limits that every run needs, where the defaults will not do; as in a policy.
    limits: dict = field(default_factory=dict)
    # What the runtime itself needs of the memory limit, and of the cpu and wall limits.
    overhead_mib: int = 0
    overhead_seconds: int = 0
    # Limits that it holds by failing the program's request, with no `limit` in the result.
    silent: tuple = ("open_files", "processes")
    # Whether the program can start others, and can reach the host's files at all.
    forks: bool = True
    has_files: bool = True
    # Whether its processes on the host get cgroups of their own, where those can be made.
    has_cgroups: bool = True
    # Whether the first case runs under the sanitizers too.
    sanitized: bool = True


def described():
    """Each file there sets EXECUTORS, a list of the above."""
    return [executor for path in sorted(FOLDER.glob("*.py"))
            for executor in runpy.run_path(str(path))["EXECUTORS"]]
