"""Convolutional, recurrent and attention nets, each made for so many steps or positions."""

import numpy as np

import autograd_lite as ag
import nn

WIDE = {"dtype": "float64"}


class GRU(nn.Module):
    """As a user would write it. From `one_row` of zeros, its first step is unlike the others."""

    def __init__(self, units, one_row=False):
        super().__init__()
        self.units, self.one_row = units, one_row

    def build(self, input_shape):
        def weight(rows, label):
            return ag.Tensor(np.random.normal(0, 0.5, (*rows, self.units)), label)

        self.W = [weight(input_shape[-1:], f"W_{gate}") for gate in "urc"]
        self.U = [weight([self.units], f"U_{gate}") for gate in "urc"]
        self.b = [weight([], f"b_{gate}") for gate in "urc"]

    def call(self, x):
        W, U, b, h = self.W, self.U, self.b, np.zeros((len(x), self.units))
        h = h[0] if self.one_row else h
        for t in range(x.shape[1]):
            u = ag.sigmoid(x[:, t] @ W[0] + h @ U[0] + b[0])
            r = ag.sigmoid(x[:, t] @ W[1] + h @ U[1] + b[1])
            c = ag.tanh(x[:, t] @ W[2] + (r * h) @ U[2] + b[2])
            h = u * h + (1 - u) * c
            u.label, r.label, c.label, h.label = "u", "r", "c", "h"
        return h


class Loop(nn.Module):
    """`step(self, xₜ, h)` gives the next state, from the first one that `start(x)` gives."""

    def __init__(self, step, start=lambda x: np.zeros((len(x), 3)), order=list):
        super().__init__()
        self.step, self.start, self.order = step, start, order
        self.W, self.U = nn.Dense(3, **WIDE), nn.Dense(3, use_bias=False, **WIDE)

    def call(self, x):
        h = self.start(x)
        for t in self.order(range(x.shape[1])):
            h = self.step(self, x[:, t], h)
            h.label = "h"
        return h


def plain(self, x, h):
    return ag.tanh(self.W(x) if h is None else self.W(x) + self.U(h))


def leaky(self, x, h):
    return 0.9 * h + 0.1 * plain(self, x, h)


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.attention = nn.MultiHeadAttention(2, 3, **WIDE)
        self.first, self.second = nn.LayerNormalization(**WIDE), nn.LayerNormalization(**WIDE)
        self.up, self.down = nn.Dense(5, "gelu", **WIDE), nn.Dense(width, **WIDE)

    def call(self, x):
        x = self.first(x + self.attention(x, x, use_causal_mask=True))
        return self.second(x + self.down(self.up(x)))


def net(shape, *layers):
    return nn.Sequential([nn.Input(shape), *layers, nn.Dense(2, **WIDE)])


NETS = {
    "convolutional": lambda n: net(
        (n + 4, n + 4, 1),
        nn.Conv2D(2, 3, activation="relu", **WIDE),
        nn.Conv2D(3, 3, activation="tanh", **WIDE),
        nn.MaxPooling2D(),
        nn.Flatten(),
    ),
    "strided": lambda n: net(
        (n + 4, 2),
        nn.Conv1D(2, 3, padding="causal", dilation_rate=2, activation="tanh", **WIDE),
        nn.BatchNormalization(**WIDE),
        nn.Conv1D(3, 3, strides=2, activation="tanh", **WIDE),
        nn.AveragePooling1D(),
        nn.GlobalAveragePooling1D(),
    ),
    "recurrent": lambda n: net((n, 2), nn.SimpleRNN(3, **WIDE)),
    "lstm": lambda n: net((n, 2), nn.LSTM(3, **WIDE)),
    "gru": lambda n: net((n, 2), GRU(3)),
    "gru from one row": lambda n: net((n, 2), GRU(3, one_row=True)),
    "from none": lambda n: net((n, 2), Loop(plain, start=lambda x: None)),
    "leaky": lambda n: net((n, 2), Loop(leaky)),
    "backwards": lambda n: net((n, 2), Loop(plain, order=reversed)),
    "stacked": lambda n: net(
        (n,),
        nn.Embedding(5, 2, **WIDE),
        nn.SimpleRNN(3, return_sequences=True, **WIDE),
        nn.LSTM(2, return_sequences=True, **WIDE),
    ),
    "transformer": lambda n: net((n,), nn.Embedding(5, 4, **WIDE), Block(4)),
}
