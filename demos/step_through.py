"""Two pages that step through backpropagation: on a graph, and on the lecture's diagram."""

from pathlib import Path

import autograd_lite as ag
import nn

Path("figures").mkdir(exist_ok=True)

w, b = ag.Value(-0.5, "w"), ag.Value(0.3, "b")
loss = (ag.tanh(w * 2 + b) - 1) ** 2 + 0.1 * w**2  # two paths lead from w to the loss
loss.label = "L"
ag.animate(loss).save("figures/step_through_graph.html")

nn.utils.set_random_seed(0)
model = nn.Sequential([nn.Dense(2, "sigmoid"), nn.Dense(1, "sigmoid")])
model.compile(nn.optimizers.SGD(0.5), "half_squared_error")
nn.animate(model, [[1.0, 0.5]], [1], decimals=4).save("figures/step_through_net.html")
print("Open figures/step_through_graph.html and figures/step_through_net.html in a browser.")
