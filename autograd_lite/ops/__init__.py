"""The catalogue of ops, by family. `record.py` adds an entry, and `facts.py` says what it holds."""

from autograd_lite.ops import activations, linalg, logic, probabilities, reductions  # noqa: F401  (Each adds its ops.)
from autograd_lite.ops.record import FUNCTIONS

__all__ = ["FUNCTIONS"]
