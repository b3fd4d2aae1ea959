"""Data sets, under Keras's names."""

from nn.datasets import mnist

__all__ = ["mnist"]
