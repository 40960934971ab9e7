"""Builds tests/modules/puppet.c against the installed headers, as a plugin author would."""

import subprocess

from harness import SOURCE

ERROR, ABSTAIN, NO_MATCH, DENY, ASK, ALLOW = range(6)


def build_puppet(scene, name="puppet", *flags):
    path = scene.conf / f"{name}.so"
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{scene.prefix}/include", *flags, "-o", path,
                    SOURCE / "tests/modules/puppet.c"], check=True)
    return path
