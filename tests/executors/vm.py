"""The `executor-vm` module on QEMU, under software emulation, for the conformance suite."""

from conformance import Executor
from guests import qemu_options

EXECUTORS = [Executor("qemu", "executor-vm", options=qemu_options, overhead_seconds=1,
                      silent=("open_files",), has_cgroups=False)]
