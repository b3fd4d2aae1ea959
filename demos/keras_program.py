"""The lecture's Keras program, with only its imports changed, and why it fails on XOR."""

import sys
from pathlib import Path

import numpy as np

import nn
from nn.layers import Dense
from nn.models import Sequential

sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream may lack the symbols

nn.utils.set_random_seed(0)
x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), nn.utils.to_categorical([0, 1, 1, 0])
M1 = 4


def score(model):
    return f"{np.sum(model.predict(x).argmax(1) == y.argmax(1))} of 4 right"


model = Sequential([Dense(M1, activation="sigmoid"), Dense(2, activation="relu")])
model.compile(loss="mean_squared_error", optimizer="SGD")
history = model.fit(x, y, epochs=100)
print("The lecture's program:", score(model))
print(nn.diagnose(model, x, y))

mended = Sequential()
mended.add(Dense(M1, activation="sigmoid"))
mended.add(Dense(2, activation="sigmoid"))
mended.compile(loss="mean_squared_error", optimizer=nn.optimizers.Adam(0.1))
mended.fit(x, y, epochs=300)
print("With sigmoid outputs and Adam:", score(mended))
print(nn.diagnose(mended, x, y))

Path("figures").mkdir(exist_ok=True)
ax = nn.plot.history(
    {"the lecture's": history.history["loss"], "mended": mended.history.history["loss"]}
)
ax.set_ylabel("loss")
ax.figure.savefig("figures/keras_program.png")
