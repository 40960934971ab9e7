"""The `executor-wasi` module on wasmer, for the conformance suite."""

from conformance import Executor
from wasmer import wasmer_options

EXECUTORS = [Executor("wasi", "executor-wasi", options=lambda scene: wasmer_options(),
                      target="wasi", forks=False, overhead_mib=96, overhead_seconds=1)]
