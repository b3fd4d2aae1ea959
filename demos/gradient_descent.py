"""x ← x − α ∇f(x): what the learning rate does, local minima, and a net's loss landscape."""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import autograd_lite as ag
import nn

sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream may lack the symbols


def descend(f, x, rate, steps):
    path = [x]
    for _ in range(steps):
        path.append(path[-1] - rate * ag.grad(f)(path[-1]))
    return np.array(path)


def two_valleys(x):
    return x**4 - 3 * x**2 + x


figure, (rates, valleys, landscape) = plt.subplots(1, 3, figsize=(15, 4.5), layout="constrained")
for rate in 0.05, 0.3, 0.9, 1.02:
    path = descend(ag.square, 1.0, rate, 20)
    print(f"f = x², α = {rate}: after 20 steps, x = {path[-1]:.3g}")
    rates.plot(path, ".-", label=f"α = {rate}")
rates.set(xlabel="step", ylabel="x", title="Learning rates on x²", xticks=range(0, 21, 5))
rates.legend()

grid = np.linspace(-2, 2, 200)
valleys.plot(grid, two_valleys(grid), color="gray")
for start in -1.9, 1.9:
    path = descend(two_valleys, start, 0.01, 100)
    print(f"From {start}, descent ends at x = {path[-1]:.3f}, f = {two_valleys(path[-1]):.3f}")
    valleys.plot(path, two_valleys(path), "o", label=f"from {start}")
valleys.set(xlabel="x", ylabel="f", title="The start decides the minimum")
valleys.legend()

nn.utils.set_random_seed(0)
x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
model = nn.Sequential([nn.Input(2), nn.Dense(4, "tanh"), nn.Dense(1, "sigmoid")])
model.compile(nn.optimizers.SGD(0.5), "half_squared_error")
path = [model.get_weights()]
for _ in range(40):
    model.fit(x, y, epochs=10, verbose=0)
    path.append(model.get_weights())
nn.plot.loss_landscape(model, x, y, path, ax=landscape).set_title("A net learns XOR")

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/gradient_descent.png")
