"""The catalogue of ops, by family. `record.py` says what an entry holds."""

from autograd_lite.ops import (  # noqa: F401  (each adds its ops)
    activations,
    contractions,
    linalg,
    lookup,
    matrices,
    normalization,
    ordering,
    padding,
    probabilities,
)
from autograd_lite.ops.record import FUNCTIONS

__all__ = ["FUNCTIONS"]
