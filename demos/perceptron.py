"""The step perceptron and the sigmoid one, each with its separating line x₂ = m x₁ + b."""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import nn

sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream may lack the symbols

y = np.repeat([0, 1], 30)
x = np.random.default_rng(0).normal(0.3 + 1.3 * y[:, None], 0.35, (60, 2))

figure, axes = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for activation, ax in zip(["step", "sigmoid"], axes):
    perceptron = nn.Perceptron(activation, learning_rate=0.1).fit(x, y, epochs=500)
    m, b = perceptron.boundary()
    print(f"{activation}: converged {perceptron.converged}, x₂ = {m:.3f} x₁ + {b:.3f}")
    nn.plot.decision_boundary(perceptron, x, y, ax=ax).set_title(activation)

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/perceptron.png")
