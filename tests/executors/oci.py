"""The `executor-oci` module, for the conformance suite."""

import shutil

from conformance import Executor
from harness import require


def under(runtime):
    def options(scene):
        require(shutil.which(runtime, path="/usr/local/bin:/usr/bin:/usr/sbin"), runtime)
        return {"runtime": runtime}
    return options


EXECUTORS = [
    Executor("runc", "executor-oci", under("runc")),
    Executor("runsc", "executor-oci", under("runsc"), overhead_mib=64, overhead_seconds=1,
             sanitized=False),
]
