"""The catalogue of ops, by family. `record.py` says what an entry holds."""

from autograd_lite.ops import (  # noqa: F401  (each adds its ops)
    activations,
    contractions,
    convolution,
    linalg,
    lookup,
    matrices,
    normalization,
    ordering,
    padding,
    pooling,
    probabilities,
    tiles,
)
from autograd_lite.ops.record import FUNCTIONS

__all__ = ["FUNCTIONS"]
