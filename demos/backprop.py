"""Train a net with two hidden layers on XOR, then derive, check and draw its backpropagation."""

import sys
from pathlib import Path

import numpy as np

import autograd_lite as ag
import nn

sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream may lack the symbols

nn.utils.set_random_seed(0)
x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
model = nn.Sequential([nn.Dense(3, "tanh"), nn.Dense(2, "tanh"), nn.Dense(1, "sigmoid")])
model.compile(nn.optimizers.SGD(0.5), "half_squared_error")
model.fit(x, y, epochs=1000, verbose=0)
print("Predictions for XOR:", *(f"{p:.3f}" for p in model.predict(x).ravel()), "\n")

rules = nn.derive(model)
print(rules, "\n")

# The rules as a NumPy module, which knows nothing of the engine.
derived: dict = {}
exec(rules.python(), derived)
_, gradients = derived["backprop"](x, y, model.get_weights())
print("The rules, checked:", nn.check_backprop(model, x, y, gradients))

Path("figures").mkdir(exist_ok=True)
loss = model.loss(y, model(ag.Tensor(x, "x", requires_grad=False, dtype="float32")))
loss.label = "L"
ag.draw(loss).save("figures/backprop.svg")
nn.draw(model).save("figures/backprop_units.svg")
print("Wrote figures/backprop.svg and figures/backprop_units.svg")
