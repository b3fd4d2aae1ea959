"""Graph → picture, and the page that steps through it."""

from autograd_lite.viz.graph_steps import animate
from autograd_lite.viz.picture import draw

__all__ = ["draw", "animate"]
