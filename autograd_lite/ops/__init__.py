"""The catalogue of ops, by family. `record.py` says what an entry holds."""

from autograd_lite.ops import (
    activations,
    convolution,
    linalg,
    lookup,
    normalization,
    pooling,
    probabilities,
    tiles,
)
from autograd_lite.ops.record import FUNCTIONS

__all__ = [
    "FUNCTIONS",
    "activations",
    "convolution",
    "linalg",
    "lookup",
    "normalization",
    "pooling",
    "probabilities",
    "tiles",
]
