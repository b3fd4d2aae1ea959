"""A whole process that imports the library and trains a 2-8-1 net on XOR for 500 epochs."""

import importlib.util
import subprocess
import sys

from benchmarks.race import Runner, race

PROGRAM = """
import numpy as np
import {library} as keras
x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], "float32"), np.array([0, 1, 1, 0], "float32")
model = keras.Sequential([keras.Input((2,)), *(keras.layers.Dense(n, "sigmoid") for n in (8, 1))])
model.set_weights([np.random.RandomState(0).normal(0, 2, w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.SGD(5.0), "mse")
model.fit(x, y, epochs=500, verbose=0)
print(*model.predict(x, verbose=0).ravel())
"""


def process(library: str) -> Runner:
    if importlib.util.find_spec(library) is None:
        raise ImportError(library)
    command = [sys.executable, "-c", PROGRAM.format(library=library)]
    return lambda: [float(x) for x in subprocess.check_output(command).split()]


def main() -> None:
    race(__doc__, {"fit": lambda: process("nn"), "Keras": lambda: process("keras")}, rounds=5)
