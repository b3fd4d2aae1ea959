"""A model → its picture, and the page that steps through one example."""

from nn.teaching.pictures.commands import animate, draw

__all__ = ["draw", "animate"]
