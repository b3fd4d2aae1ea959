"""The lecture's closing question: what are δ and s for more layers, or another architecture?"""

import sys
from pathlib import Path

import nn

sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream may lack the symbols

nn.utils.set_random_seed(0)
Dense, twice = nn.Dense, nn.Dense(3, "tanh")
nets = {
    "The lecture's net": [Dense(1, "sigmoid"), Dense(1, "sigmoid")],
    "Three hidden layers": [*(Dense(3, "relu") for _ in range(3)), Dense(2, "sigmoid")],
    "One layer used twice": [Dense(3, "tanh"), twice, twice, Dense(1)],
    "A residual block": [Dense(3, "tanh"), nn.Residual(Dense(4, "relu"), Dense(3)), Dense(1)],
}
for title, layers in nets.items():
    model = nn.Sequential([nn.Input(2), *layers])
    form = "index" if len(layers) == 2 else "matrix"
    print(f"== {title} ==\n{nn.derive(model, form=form)}\n")

Path("figures").mkdir(exist_ok=True)
nn.draw(model).save("figures/residual_net.svg")
