"""Three ReLU units make a bent line, and more units make a closer fit.

The ten panels and their parameters follow figure 3.3 of Prince's Understanding Deep Learning.
"""

from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import nn

Path("figures").mkdir(exist_ok=True)
x = np.linspace(0, 2, 200)[:, None]

scales = np.array([-1.3, 1.3, 0.66])
model = nn.Sequential([nn.Input(1), nn.Dense(3), nn.Activation("relu"), nn.Dense(1)])
model.set_weights([[[0.4, 0.9, -0.7]], [-0.2, -0.9, 1.1], scales[:, None], [-0.23]])
lines = model.layers[0](x).data
clipped = model.layers[1](lines).data
curves = [*lines.T, *clipped.T, *(scales * clipped).T, model.predict(x)]
stages = ["line"] * 3 + ["clipped"] * 3 + ["scaled"] * 3 + ["summed"]
figure, axes = plt.subplot_mosaic("abc;def;ghi;.j.", figsize=(9, 9), layout="constrained")
for letter, curve, stage in zip("abcdefghij", curves, stages):
    axes[letter].plot(x, curve)
    axes[letter].set(title=f"{letter}) {stage}", ylim=(-1.2, 1.2))
    axes[letter].grid(alpha=0.3)
figure.savefig("figures/ten_panels.png")

x = x - 1
y = np.sin(4 * x)
figure, axes = plt.subplots(1, 3, figsize=(12, 4), sharey=True, layout="constrained")
for width, ax in zip([3, 10, 40], axes):
    nn.utils.set_random_seed(0)
    # Biases that are spread out put the units' bends in different places.
    hidden = nn.Dense(width, "relu", bias_initializer=nn.initializers.GlorotUniform())
    model = nn.Sequential([hidden, nn.Dense(1)])
    model.compile(nn.optimizers.Adam(nn.optimizers.schedules.CosineDecay(0.05, 3000)), "mse")
    model.fit(x, y, batch_size=len(x), epochs=3000, verbose=0)
    finding = f"{width} units: mean squared error {model.evaluate(x, y):.4f}"
    print(finding)
    ax.plot(x, y, "--", label="sin 4x")
    ax.plot(x, model.predict(x), label="net")
    ax.set_title(finding)
axes[0].legend()
figure.savefig("figures/growing_widths.png")
