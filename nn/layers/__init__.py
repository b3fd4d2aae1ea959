"""`Module`, and the layers that are built on it."""

from typing import TYPE_CHECKING

from nn.layers.basic import Activation, Dropout, Flatten, ReLU, Reshape, Residual
from nn.layers.dense import Dense
from nn.layers.inputs import Input
from nn.layers.module import Module
from nn.lookup import import_on_first_use

Layer = Module

# A net of dense layers needs none of these.
ON_FIRST_USE = {
    "nn.layers.attention": "MultiHeadAttention",
    "nn.layers.convolutional": """Conv1D Conv2D MaxPool1D MaxPool2D MaxPooling1D MaxPooling2D
        AveragePooling1D AveragePooling2D GlobalAveragePooling1D GlobalAveragePooling2D
        GlobalMaxPooling1D GlobalMaxPooling2D""",
    "nn.layers.embedding": "Embedding",
    "nn.layers.normalization": "BatchNormalization LayerNormalization",
    "nn.layers.recurrent": "LSTM SimpleRNN",
}
import_on_first_use(globals(), ON_FIRST_USE)

if TYPE_CHECKING:
    from nn.layers.attention import MultiHeadAttention
    from nn.layers.convolutional import (
        AveragePooling1D,
        AveragePooling2D,
        Conv1D,
        Conv2D,
        GlobalAveragePooling1D,
        GlobalAveragePooling2D,
        GlobalMaxPooling1D,
        GlobalMaxPooling2D,
        MaxPool1D,
        MaxPool2D,
        MaxPooling1D,
        MaxPooling2D,
    )  # fmt: skip
    from nn.layers.embedding import Embedding
    from nn.layers.normalization import BatchNormalization, LayerNormalization
    from nn.layers.recurrent import LSTM, SimpleRNN

__all__ = [
    "Layer", "MaxPool1D", "MaxPool2D",
    "Input", "Dense", "Activation", "ReLU", "Dropout", "Flatten", "Reshape", "Residual",
    "Conv1D", "Conv2D", "MaxPooling1D", "MaxPooling2D", "AveragePooling1D", "AveragePooling2D",
    "GlobalAveragePooling1D", "GlobalAveragePooling2D", "GlobalMaxPooling1D", "GlobalMaxPooling2D",
    "SimpleRNN", "LSTM", "Embedding", "LayerNormalization", "BatchNormalization",
    "MultiHeadAttention",
]  # fmt: skip
