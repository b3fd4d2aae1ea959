"""`nn` trains without its outer ring, whose names it still offers."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
OUTER = [f"autograd_lite.{x}" for x in ("formulas", "viz", "compiler", "graph", "testing")]
OUTER += ["nn.teaching", "nn.saving", "nn.export"]
XOR = """
import nn
nn.utils.set_random_seed(0)
x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
model = nn.Sequential([nn.Dense(8, "tanh"), nn.Dropout(0.01), nn.Dense(1, "sigmoid")])
model.compile(nn.optimizers.Adam(0.1), "binary_crossentropy", {})
model.fit(x, y, epochs=60, verbose=0)
assert model.predict(x).round().ravel().tolist() == y
"""


def run(program, folder=ROOT):
    return subprocess.check_output([sys.executable, "-E", "-c", program], cwd=folder, text=True)


def test_an_eager_fit_loads_no_outer_ring():
    loaded = run(XOR.format("backend='eager'") + "import sys; print(*sys.modules)").split()
    assert "nn.training.loop" in loaded and "nn.layers.convolutional" not in loaded
    assert [name for name in loaded if name.startswith(tuple(OUTER))] == []


def test_a_default_fit_trains_with_the_outer_ring_deleted(tmp_path):
    outer = [name.partition(".")[2] for name in OUTER]
    left_out = shutil.ignore_patterns("__pycache__", "export.py", *outer)
    for package in "autograd_lite", "nn":
        shutil.copytree(ROOT / package, tmp_path / package, ignore=left_out)
    assert "Back end: eager" in run(XOR.format("") + "model.summary()", tmp_path)


def test_the_outer_names_work_in_every_form_of_import():
    program = """
import nn.losses, nn.optimizers.schedules
from nn.plot import activations as curves
from nn import plot
from nn import *
from nn.layers import *
assert MaxPool2D is nn.MaxPooling2D and datasets.mnist
assert plot is nn.plot is nn.teaching.plot and plot.activations is curves
assert nn.losses is nn.training.losses and set(nn.__all__) <= set(dir(nn))
print(derive.__module__, Perceptron.__module__)
"""
    assert run(program).split() == ["nn.teaching.derivation", "nn.teaching.perceptron"]
