"""Keras's dense networks, on an engine that shows its work: `import nn as keras`."""

from autograd_lite import GradientError
from nn import (
    activations,
    callbacks,
    datasets,
    initializers,
    layers,
    losses,
    metrics,
    models,
    optimizers,
    plot,
    regularizers,
    utils,
)
from nn.checking import check_backprop
from nn.diagnosis import diagnose
from nn.export import to_c
from nn.formulas import derive, explain
from nn.layers import Activation, Dense, Dropout, Flatten, Input, Residual
from nn.models import Model, Sequential, load_model
from nn.module import Module
from nn.perceptron import Perceptron
from nn.viz import animate, draw

__all__ = [
    "Module", "Model", "Sequential", "Perceptron", "load_model",
    "Input", "Dense", "Activation", "Dropout", "Flatten", "Residual",
    "activations", "callbacks", "datasets", "initializers", "layers", "losses", "metrics", "models",
    "optimizers", "regularizers", "utils",
    "derive", "explain", "draw", "animate", "plot", "check_backprop", "GradientError", "diagnose",
    "to_c",
]  # fmt: skip
