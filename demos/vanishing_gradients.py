"""Recall the first number of a long sequence: gradients vanish in a SimpleRNN, and last in an LSTM.

At each step back, a SimpleRNN multiplies the signal by Uᵀ and by tanh′, which shrinks it. An LSTM
multiplies its cell's signal only by the forget gate, which can stay near 1. Here that gate starts
further open than Keras's does, to suit so long a sequence.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import autograd_lite as ag
import nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=15)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

STEPS, UNITS = 60, 16
x = np.random.default_rng(options.seed).normal(size=(3000, STEPS, 1)).astype("float32")
x[:, 0] = np.sign(x[:, 0])  # the answer comes first, and all the rest is noise
y = (x[:, 0] > 0).astype("float32")
(x_train, x_test), (y_train, y_test) = np.split(x, [2000]), np.split(y, [2000])


def gradient_sizes(model):
    """How much the loss depends on each step's input, beside how much on the last step's."""
    gradient = ag.grad(lambda x: ag.sum((y_test - model(x)) ** 2))(x_test)
    sizes = np.median(np.abs(gradient), axis=(0, 2))
    return sizes / sizes[-1]


curves = {}
for kind in nn.SimpleRNN, nn.LSTM:
    nn.utils.set_random_seed(options.seed)
    model = nn.Sequential([nn.Input((STEPS, 1)), layer := kind(UNITS), nn.Dense(1, "sigmoid")])
    if kind is nn.LSTM:
        # Keras's bias of 1 makes the forget gate 0.73. For so many steps, open it to 0.98.
        kernel, recurrent_kernel, bias = layer.get_weights()
        bias[UNITS : 2 * UNITS] = 4
        layer.set_weights([kernel, recurrent_kernel, bias])
    curves[kind.__name__] = sizes = gradient_sizes(model)
    optimizer = nn.optimizers.Adam(0.005, clipnorm=1)
    model.compile(optimizer, "binary_crossentropy", metrics=["accuracy"])
    model.fit(x_train, y_train, batch_size=50, epochs=options.epochs, verbose=0)
    _, accuracy = model.evaluate(x_test, y_test, batch_size=50, verbose=0)
    print(
        f"{kind.__name__}: before training, the gradient at step 1 is {sizes[0]:.1e} times that at "
        f"step {STEPS}. After {options.epochs} epochs, test accuracy {accuracy:.0%}."
    )

for name, sizes in curves.items():
    plt.semilogy(range(1, STEPS + 1), sizes, label=name)
plt.title("The gradient on its way back through time, before training")
plt.xlabel("step t")
plt.ylabel("median |∂L/∂x| at step t, relative to the last step")
plt.legend()
Path("figures").mkdir(exist_ok=True)
plt.savefig("figures/vanishing_gradients.png")
