"""The WebAssembly runtime that the tests use: conda-forge's wasmer, installed on first use."""

import fcntl
import shutil
import subprocess

from harness import BUILD, require


def wasmer_options():
    """The `with` of an executor-wasi entry."""
    folder = BUILD.parent.resolve() / "conda/wasmer"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "wasmer.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "bin/wasmer").exists():
            require(shutil.which("micromamba"), "micromamba, to install wasmer")
            done = subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge",
                                   "wasmer=7"], check=False)
            require(done.returncode == 0, "wasmer from conda-forge")
    return {"program": str(folder / "bin/wasmer"), "libraries": [str(folder / "lib")]}
