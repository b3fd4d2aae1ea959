"""Graph → equations → text, LaTeX, MathML and Python."""

from autograd_lite.formulas.graphs import derive

__all__ = ["derive"]
