"""The common activations, each with the derivative that the engine finds for it."""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import autograd_lite as ag
import nn

sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream may lack the symbols

names = ["step", "sigmoid", "tanh", "relu", "leaky_relu", "elu", "softplus", "silu"]
figure, axes = plt.subplots(2, 4, figsize=(12, 5.5), sharex=True, layout="constrained")
a = np.linspace(-3, 3, 601)
for name, ax in zip(names, axes.flat):
    nn.plot.activations(name, ax=ax)
    _, slopes = ag.jvp(nn.activations.get(name), a, np.ones_like(a))
    print(f"{name:10}  steepest slope {slopes.max():.2f}, slope at −3 {slopes[0]:.3f}")

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/activations.png")
