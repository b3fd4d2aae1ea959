"""The lecture's diagram of units, and its animation of one step."""

from nn.viz.diagram import draw
from nn.viz.lesson import animate

__all__ = ["draw", "animate"]
