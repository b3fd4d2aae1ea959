"""`Module`, and the layers that are built on it."""

from nn.layers.attention import MultiHeadAttention
from nn.layers.basic import Activation, Dropout, Flatten, ReLU, Reshape, Residual
from nn.layers.convolutional import (
    AveragePooling1D,
    AveragePooling2D,
    Conv1D,
    Conv2D,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    MaxPooling1D,
    MaxPooling2D,
)
from nn.layers.dense import Dense
from nn.layers.embedding import Embedding
from nn.layers.inputs import Input
from nn.layers.module import Module
from nn.layers.normalization import BatchNormalization, LayerNormalization
from nn.layers.recurrent import LSTM, SimpleRNN

Layer = Module
MaxPool1D, MaxPool2D = MaxPooling1D, MaxPooling2D

__all__ = [
    "Layer", "MaxPool1D", "MaxPool2D",
    "Input", "Dense", "Activation", "ReLU", "Dropout", "Flatten", "Reshape", "Residual",
    "Conv1D", "Conv2D", "MaxPooling1D", "MaxPooling2D", "AveragePooling1D", "AveragePooling2D",
    "GlobalAveragePooling1D", "GlobalAveragePooling2D", "GlobalMaxPooling1D", "GlobalMaxPooling2D",
    "SimpleRNN", "LSTM", "Embedding", "LayerNormalization", "BatchNormalization",
    "MultiHeadAttention",
]  # fmt: skip
