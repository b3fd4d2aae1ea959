"""Keras's networks, on an engine that shows its work: `import nn as keras`."""

import sys

from autograd_lite import GradientError
from autograd_lite.formulas.notation import Notation
from nn import datasets, layers, utils
from nn.export import to_c
from nn.layers import (
    LSTM,
    Activation,
    AveragePooling1D,
    AveragePooling2D,
    BatchNormalization,
    Conv1D,
    Conv2D,
    Dense,
    Dropout,
    Embedding,
    Flatten,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    Input,
    LayerNormalization,
    MaxPooling1D,
    MaxPooling2D,
    MultiHeadAttention,
    ReLU,
    Reshape,
    Residual,
    SimpleRNN,
    activations,
    initializers,
    regularizers,
)
from nn.layers.module import Module
from nn.lookup import lacking
from nn.teaching import plot
from nn.teaching.checking import check_backprop
from nn.teaching.derivation import derive
from nn.teaching.diagnosis import diagnose
from nn.teaching.explanation import explain
from nn.teaching.pictures import animate, draw
from nn.training import callbacks, losses, metrics, models, optimizers
from nn.training.models import Model, Sequential, load_model
from nn.training.perceptron import Perceptron

# Keras's paths, such as `nn.losses`, and those that the pickles of earlier releases name.
_ALSO_AT_THE_TOP = {
    "layers": "activations initializers regularizers module",
    "training": "callbacks losses metrics models optimizers optimizers.schedules perceptron",
    "teaching": "plot diagnosis",
}
for _folder, _modules in _ALSO_AT_THE_TOP.items():
    sys.modules.update({f"nn.{x}": sys.modules[f"nn.{_folder}.{x}"] for x in _modules.split()})

for _module in (
    sys.modules[__name__], activations, callbacks, datasets, initializers, layers, losses, metrics,
    models, optimizers, optimizers.schedules, regularizers, utils,
):  # fmt: skip
    vars(_module)["__getattr__"] = lacking(_module.__name__.replace(".training.", "."))

__all__ = [
    "Module", "Model", "Sequential", "Perceptron", "load_model",
    "Input", "Dense", "Activation", "ReLU", "Dropout", "Flatten", "Reshape", "Residual",
    "Conv1D", "Conv2D", "MaxPooling1D", "MaxPooling2D", "AveragePooling1D", "AveragePooling2D",
    "GlobalAveragePooling1D", "GlobalAveragePooling2D", "GlobalMaxPooling1D", "GlobalMaxPooling2D",
    "SimpleRNN", "LSTM", "Embedding", "LayerNormalization", "BatchNormalization",
    "MultiHeadAttention",
    "activations", "callbacks", "datasets", "initializers", "layers", "losses", "metrics", "models",
    "optimizers", "regularizers", "utils",
    "Notation", "derive", "explain", "draw", "animate", "plot", "check_backprop",
    "GradientError", "diagnose", "to_c",
]  # fmt: skip
