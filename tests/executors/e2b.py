"""The `executor-e2b` module on a stand-in, for the conformance suite."""

import shutil
import weakref
from pathlib import Path

from conformance import Executor
from e2b_server import KEY, WAIVERS, Service

MACHINE = """version: 1
stack:
  - {module: command, with: {allow: ["*"], opaque: allow}}
  - {module: filesystem, with: {write: [.], unknown: allow}}
  - {module: resource, with: {output: 16MiB}}
"""


def options(scene):
    """The native sandbox plays the remote machine, and its template has the probe."""
    binary, probe = scene.binary, str(scene.workspace / "probe")

    def enter(sandbox, argv):
        folder = Path(sandbox.folder)
        (folder / "w").mkdir()
        (folder / "policy.yaml").write_text(MACHINE)
        return [binary, "run", "-p", "policy.yaml", "-w", "w", "--",
                *(shutil.copy(probe, folder / "w") if word == probe else word for word in argv)]

    service = Service(enter)
    weakref.finalize(scene, service.stop)
    scene.env["E2B_API_KEY"] = KEY
    return service.options()


EXECUTORS = [Executor("e2b", "executor-e2b", options=options, has_files=False, overhead_seconds=2,
                      refuses=dict.fromkeys(WAIVERS, "cannot-limit"))]
