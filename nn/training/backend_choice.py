"""Whether `backend="auto"` runs a model of our own parts in NumPy or in C.

The choice depends only on the traced step and on how often an epoch runs it. It never reads a clock
or the number of epochs, so training that is saved and resumed takes the same steps to the last bit.
"""

from __future__ import annotations

import sys

from autograd_lite.compiler.program import Program

# These are rough times in seconds. C saves NumPy's calls and its passes over memory. It saves
# little within a matrix product, so products count only for their entries.
_SAVED_FOR_A_CALL = 1e-6
_SAVED_FOR_AN_ENTRY = 4e-10
_TO_START_A_BUILD = 0.6
_TO_BUILD_A_CALL = 3e-4
_EPOCHS_TO_REPAY = 10


def choose_backend(program: Program, runs: int) -> tuple[str, str]:
    """The back end for a step that an epoch runs so many times, and the reason for `summary`."""
    calls, entries = len(program.steps), sum(step.size for step in program.steps)
    saving = runs * (calls * _SAVED_FOR_A_CALL + entries * _SAVED_FOR_AN_ENTRY)
    if _EPOCHS_TO_REPAY * saving < _TO_START_A_BUILD + calls * _TO_BUILD_A_CALL:
        return "numpy", "an epoch is too light to repay building C"
    if sys.platform != "linux":
        return "numpy", "C is known to be quicker only on Linux"
    return "c", "an epoch is heavy enough to repay building C"
