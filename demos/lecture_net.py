"""The lecture's 2-1-1 net in labelled scalars gives the same δ and s as its worked example."""

import sys
from pathlib import Path

import autograd_lite as ag
import nn

sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream may lack the symbols


def labelled(label, node):
    node.label = label
    return node


x1, x2, y = ag.Value(1.0, "x1"), ag.Value(0.5, "x2"), ag.Value(1.0, "y")
x1.requires_grad = x2.requires_grad = y.requires_grad = False  # data, not weights
w0, w1, w2 = ag.Value(0.1, "w0"), ag.Value(0.4, "w1"), ag.Value(-0.6, "w2")
v0, v1 = ag.Value(-0.2, "v0"), ag.Value(0.7, "v1")

a1 = labelled("a1", w0 + w1 * x1 + w2 * x2)
z = labelled("z", ag.sigmoid(a1))
a2 = labelled("a2", v0 + v1 * z)
y_hat = labelled("ŷ", ag.sigmoid(a2))
loss = labelled("L", 0.5 * (y - y_hat) ** 2)
loss.backward()
print(ag.derive(loss), "\n")

model = nn.Sequential([nn.Input(2), nn.Dense(1, "sigmoid"), nn.Dense(1, "sigmoid")])
model.set_weights([[[w1.data], [w2.data]], [w0.data], [[v1.data]], [v0.data]])
worked = nn.explain(model, [x1.data, x2.data], y.data, learning_rate=0.5)
print(worked, "\n")

# The lecture's signals have the opposite sign to .grad.
print(f"δ is {-a2.grad:.6f} from the scalars, {worked.values['delta'].item():.6f} from explain")
print(f"s is {-a1.grad:.6f} from the scalars, {worked.values['s1'].item():.6f} from explain")

Path("figures").mkdir(exist_ok=True)
ag.draw(loss).save("figures/lecture_net.svg")
