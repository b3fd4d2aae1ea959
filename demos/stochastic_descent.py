"""Full-batch, stochastic and online descent, each given the same number of examples."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import nn

ROWS, EPOCHS = 100, 20
random = np.random.default_rng(0)


def examples(count):
    x = random.uniform(-1, 1, (count, 2))
    return x, np.sin(2 * x[:, 0]) * x[:, 1] + random.normal(0, 0.05, count)


def online(model):
    for _ in range(ROWS):  # each example is new, and is used once
        model.train_on_batch(*examples(1))


training, test = examples(ROWS), examples(500)
ways = {
    "full batch": lambda model: model.fit(*training, batch_size=ROWS, verbose=0),
    "stochastic": lambda model: model.fit(*training, batch_size=1, verbose=0),
    "online": online,
}
figure, ax = plt.subplots(layout="constrained")
for name, train in ways.items():
    nn.utils.set_random_seed(0)
    model = nn.Sequential([nn.Dense(8, "tanh"), nn.Dense(1)])
    model.compile(nn.optimizers.SGD(0.1), "mse")
    losses = [model.evaluate(*test)]
    for _ in range(EPOCHS):
        train(model)
        losses.append(model.evaluate(*test))
    print(f"{name}: {model.optimizer.iterations} steps, test loss {losses[-1]:.4f}")
    ax.semilogy(ROWS * np.arange(EPOCHS + 1), losses, ".-", label=name)
ax.set(xlabel="examples seen", ylabel="test loss")
ax.legend()

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/stochastic_descent.png")
