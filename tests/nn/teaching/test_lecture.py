"""The engine against backpropagation as derived by hand."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import nn
from autograd_lite.testing import arrays


def sigmoid(a):
    return 1 / (1 + np.exp(-a))


def sigmoid_net(inputs, widths, weights):
    layers = [nn.Dense(width, "sigmoid", dtype="float64") for width in widths]
    model = nn.Sequential([nn.Input(inputs), *layers])
    model.set_weights(weights)
    return model


def recurrence(x, y, weights, slope=lambda z: z * (1 - z)):
    """∂L/∂w for sigmoid layers and ½ Σ (y − ŷ)²."""
    zs = [x]
    for kernel, bias in zip(weights[::2], weights[1::2]):
        zs.append(sigmoid(zs[-1] @ kernel + bias))
    error, gradients = y - zs[-1], []
    for kernel in weights[-2::-2]:
        signal = error * slope(zs.pop())
        gradients[:0] = [-zs[-1].T @ signal, -signal.sum(0)]
        error = signal @ kernel.T
    return gradients


@given(arrays(3), arrays(2), st.integers(1, 5).flatmap(lambda n: arrays((n, 3))))
def test_the_lectures_delta_and_s(w1, w2, examples):
    x, y = examples[:, :2], examples[:, 2]
    augmented = np.column_stack([np.ones(len(x)), x])
    z = sigmoid(augmented @ w1)
    y_hat = sigmoid(w2[0] + w2[1] * z)
    delta = (y - y_hat) * y_hat * (1 - y_hat)
    s = delta * w2[1] * z * (1 - z)

    model = sigmoid_net(2, [1, 1], [w1[1:, None], w1[:1], w2[1:, None], w2[:1]])
    kernel1, bias1, kernel2, bias2 = model.gradients(x, y)
    np.testing.assert_allclose([*bias1, *kernel1[:, 0]], -s @ augmented, atol=1e-12)
    np.testing.assert_allclose([*bias2, *kernel2[0]], [-delta.sum(), -delta @ z], atol=1e-12)


@given(st.lists(st.integers(1, 4), min_size=2, max_size=7), st.integers(1, 4), st.data())
def test_the_recurrence_for_any_depth(sizes, rows, data):
    shapes = [shape for pair in itertools.pairwise(sizes) for shape in (pair, pair[1:])]
    weights = [data.draw(arrays(shape)) for shape in shapes]
    x, y = data.draw(arrays((rows, sizes[0]))), data.draw(arrays((rows, sizes[-1])))
    found = sigmoid_net(sizes[0], sizes[1:], weights).gradients(x, y)
    for ours, expected in zip(found, recurrence(x, y, weights), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-12)
