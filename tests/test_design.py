"""What the design promises: an engine that stands alone, rings, and readers that are only told."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import autograd_lite as ag
from autograd_lite import engine
from autograd_lite.engine import OPS, Op

ROOT = Path(__file__).parents[1]
XOR = """
import numpy as np
from engine import Tensor, Value

random = np.random.default_rng(0)
x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0], [1], [1], [0]])


def trained(weights, loss):
    for _ in range(300):
        total = loss()
        total.zero_grad()
        total.backward()
        for w in weights:
            w.data -= 0.3 * w.grad
    return total.data


def with_values():
    total = 0
    for (a, b), (target,) in zip(x.tolist(), y.tolist()):
        hidden = [(a * w[0] + w[1] * b + w[2]).tanh() * w[3] for w in units]
        total += (target - sum(hidden)) ** 2 / 4
    return total


units = [[Value(w) for w in row] for row in random.normal(size=(4, 4))]
assert trained(sum(units, []), with_values) < 1e-3
w1, b1, w2 = weights = [Tensor(random.normal(size=shape)) for shape in [(2, 4), 4, (4, 1)]]
assert trained(weights, lambda: (((x @ w1 + b1).tanh() @ w2 - y) ** 2).sum(0).sum() / 4) < 1e-3
"""
UNCHANGED = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("autograd_lite.engine", "autograd_lite/engine.py")
sys.modules[spec.name] = engine = importlib.util.module_from_spec(spec)
spec.loader.exec_module(engine)
classes = [engine.Node, engine.Value, engine.Tensor, engine.Op, engine.Backward]
before = [dict(vars(x)) for x in [engine, *classes]]
from autograd_lite import *
from nn import *
assert (Value, Tensor) == (engine.Value, engine.Tensor)
for old, new in zip(before, map(vars, [engine, *classes])):
    assert old.keys() == new.keys() and all(old[name] is new[name] for name in old)
"""


def test_copied_alone_the_engine_trains_xor_with_values_and_with_tensors(tmp_path):
    shutil.copy(engine.__file__, tmp_path)
    script = XOR + "import sys; assert 'autograd_lite' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_importing_the_packages_changes_nothing_in_the_engine_but_its_tables():
    subprocess.run([sys.executable, "-c", UNCHANGED], cwd=ROOT, check=True)


def functions_entered(step, repeats):
    entered = []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
    try:
        y, b = ag.Value(0.5), ag.Value(-0.2)
        for _ in range(repeats):
            y = step(y, b)
        y.backward()
    finally:
        sys.setprofile(None)
    return [code for code in entered if "autograd_lite" in Path(code.co_filename).parts]


def test_small_and_large_graphs_run_the_same_functions_all_in_the_engine():
    small, large = (functions_entered(lambda a, b: (a * b + a).tanh(), n) for n in (3, 3333))
    assert set(small) == set(large)
    assert {code.co_filename for code in large} == {engine.__file__}
    assert sum(code.co_name in ("on_scalars", "record") for code in large) == 3 * 3333


@pytest.mark.parametrize("method", ["exp", "relu", "sigmoid", "sin"])
def test_a_scalar_pass_enters_few_lines(method):
    entered = functions_entered(lambda a, b: getattr(a / b - 1, method)().relu() ** 2, 2)
    files = {Path(code.co_filename) for code in entered}
    assert sum(len(path.read_text("utf-8").splitlines()) for path in files) < 700


def test_a_gradient_loads_no_outer_ring():
    script = "import sys, autograd_lite as ag; ag.grad(ag.tanh)(1.0); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    parts = {name.split(".")[1] for name in loaded if name.startswith("autograd_lite.")}
    assert parts == {"engine", "core", "ops", "nodes", "transforms"} and "nn" not in loaded


def test_no_reader_asks_which_op_it_has():
    readers = ["graph", "formulas", "compiler", "viz", "testing"]
    folders = [*(ROOT / "autograd_lite" / x for x in readers), ROOT / "nn"]
    modules = [x for name, x in sys.modules.items() if name.startswith("autograd_lite.ops.")]
    ops = {name for x in modules for name, op in vars(x).items() if isinstance(op, Op)}
    asked = [
        f"{path.name}: {ast.unparse(test)}"
        for folder in folders
        for path in folder.rglob("*.py")
        if "grading" not in path.parts  # It names the ops of other people's engines.
        for test in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(test, ast.Compare) and re.search(r"\bop(\.name)?$", ast.unparse(test.left))
        for x in ast.walk(test.comparators[0])
        if getattr(x, "id", None) in ops or getattr(x, "value", None) in OPS
    ]
    assert asked == []
