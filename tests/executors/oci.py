"""The `executor-oci` module, for the conformance suite."""

import shutil

from conformance import Executor
from harness import require
from images import IMAGE, import_image, podman_environment


def under(runtime):
    def options(scene):
        require(shutil.which(runtime, path="/usr/local/bin:/usr/bin:/usr/sbin"), runtime)
        return {"runtime": runtime}
    return options


def podman(scene):
    """The probe is static, so the image needs nothing in it."""
    scene.env.update(podman_environment(scene.root / "podman"))
    import_image(scene, scene.write(scene.root / "rootfs/mark").parent)
    return {"runtime": "podman", "image": IMAGE}


EXECUTORS = [
    Executor("runc", "executor-oci", under("runc")),
    Executor("crun", "executor-oci", under("crun")),
    Executor("runsc", "executor-oci", under("runsc"), overhead_mib=64, overhead_seconds=1,
             sanitized=False),
    Executor("podman", "executor-oci", podman),
]
