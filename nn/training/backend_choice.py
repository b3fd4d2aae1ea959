"""Whether `backend="auto"` runs a model of our own parts in NumPy or in C."""

from __future__ import annotations

from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import Shape
from nn.layers.module import Module


def choose_backend(
    model: Module, program: Program, data_shape: Shape, batch_shape: Shape
) -> tuple[str, str]:
    """The back end for one lowered step, and the reason, which `summary` prints after "because".

    The answer may depend only on these arguments, so that resumed training stays exact.
    """
    return "numpy", "the model is made only of nn's own parts"
