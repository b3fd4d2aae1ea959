"""Graph → equations → text, LaTeX and Python."""

from autograd_lite.formulas.derivation import derive

__all__ = ["derive"]
