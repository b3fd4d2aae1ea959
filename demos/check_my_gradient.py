"""The lecture misprints its hidden rule, with w⁽²⁾ⱼ for w⁽²⁾₁. The checker finds the slip."""

import sys

import numpy as np

import autograd_lite as ag
import nn

sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream may lack the symbols

x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 1])
w1, w2 = np.array([0.1, 0.4, -0.6]), np.array([-0.2, 0.7])  # each with its bias first
model = nn.Sequential([nn.Input(2), nn.Dense(1, "sigmoid"), nn.Dense(1, "sigmoid")])


def as_layers(first, second):
    return [first[1:, None], first[:1], second[1:, None], second[:1]]


def by_hand(output_weight):
    """`output_weight(j)` is the weight that the hidden rule uses for input j."""
    inputs = np.column_stack([np.ones(len(x)), x])
    z = ag.sigmoid(inputs @ w1)
    y_hat = ag.sigmoid(w2[0] + w2[1] * z)
    delta = (y - y_hat) * y_hat * (1 - y_hat)
    first = [-np.sum(delta * output_weight(j) * z * (1 - z) * inputs[:, j]) for j in range(3)]
    return as_layers(np.array(first), -np.array([np.sum(delta), np.sum(delta * z)]))


model.set_weights(as_layers(w1, w2))
try:  # as printed, j = 2 names a weight that does not exist, so we take it as 0
    nn.check_backprop(model, x, y, by_hand(lambda j: [*w2, 0][j]))
except nn.GradientError as error:
    print(f"As printed:\n{error}\n")
print(f"Corrected:\n{nn.check_backprop(model, x, y, by_hand(lambda j: w2[1]))}")
