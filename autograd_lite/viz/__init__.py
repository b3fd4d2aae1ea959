"""Graph → picture, and the page that steps through it."""

from autograd_lite.viz.graph_steps import animate
from autograd_lite.viz.picture import draw
from autograd_lite.viz.rendering import set_renderer

__all__ = ["draw", "animate", "set_renderer"]
