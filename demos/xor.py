"""No line separates XOR, so a perceptron fails on it. One hidden layer solves it."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import nn

nn.utils.set_random_seed(0)
x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always", UserWarning)
    perceptron = nn.Perceptron().fit(x, y, epochs=100)
print("Warning:", caught[0].message)
net = nn.Sequential([nn.Dense(4, "tanh"), nn.Dense(1, "sigmoid")])
net.compile(nn.optimizers.SGD(0.5), "half_squared_error")
net.fit(x, y, epochs=1000, verbose=0)

figure, axes = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for name, model, ax in zip(["perceptron", "hidden layer"], [perceptron, net], axes):
    finding = f"{name}: {np.sum(model.predict(x).ravel().round() == y)} of 4 right"
    print(finding)
    nn.plot.decision_boundary(model, x, y, ax=ax).set_title(finding)

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/xor.png")
