"""The `executor` module, for the conformance suite."""

from conformance import Executor

EXECUTORS = [Executor("native", "executor")]
