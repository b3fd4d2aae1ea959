"""The lecture's δ/s rules, read off a model's gradient graph."""

from nn.formulas.derivation import derive
from nn.formulas.explanation import explain

__all__ = ["derive", "explain"]
