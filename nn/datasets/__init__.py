"""Data sets, under Keras's names."""

from nn.datasets import mnist
from nn.lookup import lacking

__all__ = ["mnist"]

__getattr__ = lacking(__name__)
