"""The soak and the check of growth: whole under ./dev stress, and otherwise a short soak."""

import os
import subprocess
import sys

import pytest
from harness import IS_FULL, SOURCE, require


def drive(script, *flags):
    """In a process of its own, since the soak counts and adopts all that descends from it."""
    path = os.pathsep.join([str(SOURCE / "tests/support"), *sys.path])
    done = subprocess.run([sys.executable, SOURCE / "tests/stress" / script, *flags], check=False,
                          env={**os.environ, "PYTHONPATH": path})
    assert done.returncode == 0


def test_a_server_answers_rightly_and_stays_the_same_size():
    short = ["--decisions", "1500", "--runs", "48", "--rounds", "10"]
    drive("soak.py", *([] if IS_FULL else short))


@pytest.mark.plain_only
def test_each_gauge_shows_its_own_leak(scene):
    require(scene.host("unshare", "-Urm", "true").returncode == 0, "user namespaces")
    drive("soak_leaks.py", scene.root)


@pytest.mark.skipif(not IS_FULL, reason="runs under ./dev stress")
def test_cost_grows_in_step_with_the_input():
    drive("linear.py")
