"""Keras's networks, on an engine that shows its work: `import nn as keras`."""

from importlib import import_module
from typing import TYPE_CHECKING

from nn import datasets, layers, migration, utils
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
from nn.training import callbacks, losses, metrics, models, optimizers
from nn.training.models import Model, Sequential, load_model

# Training needs none of these, so each is imported from its module when it is first used.
_ON_FIRST_USE = {
    "GradientError": "autograd_lite",
    "Notation": "autograd_lite.formulas.notation",
    "Perceptron": "nn.teaching.perceptron",
    "animate": "nn.teaching.pictures",
    "check_backprop": "nn.teaching.checking",
    "derive": "nn.teaching.derivation",
    "diagnose": "nn.teaching.diagnosis",
    "draw": "nn.teaching.pictures",
    "explain": "nn.teaching.explanation",
    "to_c": "nn.export",
}

if TYPE_CHECKING:
    from autograd_lite import GradientError
    from autograd_lite.formulas.notation import Notation
    from nn.export import to_c
    from nn.teaching import plot
    from nn.teaching.checking import check_backprop
    from nn.teaching.derivation import derive
    from nn.teaching.diagnosis import diagnose
    from nn.teaching.explanation import explain
    from nn.teaching.perceptron import Perceptron
    from nn.teaching.pictures import animate, draw
else:

    def __getattr__(name: str) -> object:
        if name == "plot":
            return import_module("nn.plot")
        if name not in _ON_FIRST_USE:
            return lacking("nn")(name)
        globals()[name] = getattr(import_module(_ON_FIRST_USE[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


migration.add_other_names()
for _module in (
    activations, callbacks, datasets, initializers, layers, losses, metrics, models, optimizers,
    optimizers.schedules, regularizers, utils,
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
