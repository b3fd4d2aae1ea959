"""A Hypothesis strategy for models, with a loss and data to match."""

import numpy as np
from hypothesis import strategies as st

import autograd_lite as ag
import nn

cube = ag.define_op("cube", lambda x: x**3, lambda out, x: 3 * x**2)
ACTIVATIONS = [None, "sigmoid", "tanh", "relu", "leaky_relu", "elu", "softplus", "silu", cube]
ACTIVATIONS += [lambda a: a * ag.sigmoid(a), lambda a: ag.sin(a) / (2 + ag.cos(a))]


def dense(units, activation=None, **options):
    return nn.Dense(units, activation, dtype="float64", **options)


class Gate(nn.Module):
    def __init__(self, a, b):
        self.a, self.b = a, b

    def call(self, x):
        return self.a(x) * self.b(x)


class Branches(Gate):
    def call(self, x):
        return ag.concatenate([self.a(x), x, self.b(x)], axis=1)


class Skip(Gate):
    def call(self, x):
        return self.b(x - self.a(x)) / 2 + x


@st.composite
def problems(draw, entrywise=False):
    """`(model, loss, x, y)`. If `entrywise`, every op has an index form."""

    def layer(units):
        options = {
            "use_bias": draw(st.integers(0, 3)) < 3,
            "kernel_regularizer": draw(st.sampled_from([None, None, None, "l1", "l2"])),
        }
        softmax = ["softmax"] * (units > 1 and not entrywise)
        return dense(units, draw(st.sampled_from(ACTIVATIONS + softmax)), **options)

    widths = st.integers(1, 3)
    inputs = width = draw(widths)
    layers = []
    kinds = ["dense", "residual", "twice", "gate", "skip"] + ["branches"] * (not entrywise)
    for kind in draw(st.lists(st.sampled_from(kinds), max_size=3)):
        if kind == "dense":
            layers.append(layer(width := draw(widths)))
        elif kind == "residual":
            layers.append(nn.Residual(layer(draw(widths)), layer(width)))
        elif kind == "twice":
            layers += [layer(width)] * 2
        elif kind == "branches":
            layers.append(Branches(layer(1), layer(2)))
            width += 3
        else:
            layers.append({"gate": Gate, "skip": Skip}[kind](layer(width), layer(width)))

    losses = ["half_squared_error", "mse", "mae", "huber", "bce"]
    classes = ["categorical_crossentropy", "sparse_categorical_crossentropy"]
    loss = draw(st.sampled_from(losses + classes * (not entrywise)))
    outputs = draw(widths) + (loss in classes)
    last = {"bce": "sigmoid", **dict.fromkeys(classes, "softmax")}.get(loss)
    layers.append(dense(outputs, last) if last else layer(outputs))
    model = nn.Sequential([nn.Input((inputs,)), *layers])
    model.compile("sgd", loss)

    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    model.set_weights([random.uniform(-0.6, 0.6, w.shape) for w in model.get_weights()])
    rows = draw(st.sampled_from([3, 1, 2, 5]))
    y = random.integers(outputs, size=rows) if loss in classes else random.random((rows, outputs))
    y = np.eye(outputs)[y] if loss == classes[0] else y
    return model, loss, random.uniform(-1, 1, (rows, inputs)), y
