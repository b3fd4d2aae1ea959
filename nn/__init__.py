"""Keras's networks, on an engine that shows its work: `import nn as keras`."""

from typing import TYPE_CHECKING

from nn import layers, migration, utils
from nn.layers import (
    Activation,
    Dense,
    Dropout,
    Flatten,
    Input,
    ReLU,
    Reshape,
    Residual,
    activations,
    initializers,
    regularizers,
)  # fmt: skip
from nn.layers.module import Module
from nn.lookup import import_on_first_use, lacking
from nn.training import callbacks, losses, metrics, models, optimizers
from nn.training.models import Model, Sequential, load_model

# Training a net of dense layers needs none of these.
_ON_FIRST_USE = {
    **layers.ON_FIRST_USE,
    "autograd_lite": "GradientError",
    "autograd_lite.formulas.notation": "Notation",
    "nn.datasets": "datasets",
    "nn.export": "to_c",
    "nn.teaching.checking": "check_backprop",
    "nn.teaching.derivation": "derive",
    "nn.teaching.diagnosis": "diagnose",
    "nn.teaching.explanation": "explain",
    "nn.teaching.perceptron": "Perceptron",
    "nn.teaching.pictures": "animate draw",
    "nn.teaching.plot": "plot",
}
import_on_first_use(globals(), _ON_FIRST_USE)

if TYPE_CHECKING:
    from autograd_lite import GradientError
    from autograd_lite.formulas.notation import Notation
    from nn import datasets
    from nn.export import to_c
    from nn.layers import (
        LSTM,
        AveragePooling1D,
        AveragePooling2D,
        BatchNormalization,
        Conv1D,
        Conv2D,
        Embedding,
        GlobalAveragePooling1D,
        GlobalAveragePooling2D,
        GlobalMaxPooling1D,
        GlobalMaxPooling2D,
        LayerNormalization,
        MaxPooling1D,
        MaxPooling2D,
        MultiHeadAttention,
        SimpleRNN,
    )  # fmt: skip
    from nn.teaching import plot
    from nn.teaching.checking import check_backprop
    from nn.teaching.derivation import derive
    from nn.teaching.diagnosis import diagnose
    from nn.teaching.explanation import explain
    from nn.teaching.perceptron import Perceptron
    from nn.teaching.pictures import animate, draw

migration.add_other_names()
for _module in (
    activations, callbacks, initializers, losses, metrics, models, optimizers, optimizers.schedules,
    regularizers, utils,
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
