"""`Module`, and the layers that are built on it."""

from nn.layers.basic import Activation, Dropout, Flatten, Input, Residual
from nn.layers.dense import Dense
from nn.layers.module import Module

Layer = Module

__all__ = ["Layer", "Input", "Dense", "Activation", "Dropout", "Flatten", "Residual"]
