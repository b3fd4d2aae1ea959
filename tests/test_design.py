"""What the design promises: a small engine, optional shortcuts, and readers that are only told."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import autograd_lite as ag
from autograd_lite.engine import OPS, Op

ROOT = Path(__file__).parents[1]


def test_a_scalar_example_enters_few_files():
    a, b, entered = ag.Value(0.5), ag.Value(-2.0), set()
    sys.setprofile(lambda frame, *_: entered.add(Path(frame.f_code.co_filename)))
    try:
        ((a * b + a).tanh() ** 2).backward()
    finally:
        sys.setprofile(None)
    ours = {x.name for x in entered if "autograd_lite" in x.parts and x.parent.name != "ops"}
    assert {"engine.py"} <= ours
    assert ours <= {
        "engine.py",
        "shortcuts.py",
        "methods.py",
        "guards.py",
        "mode.py",
        "floats.py",
    } | {"cuts.py"}


def test_the_gradient_properties_hold_with_the_shortcuts_deleted(tmp_path):
    left_out = shutil.ignore_patterns("shortcuts.py", "__pycache__")
    for folder in "autograd_lite", "nn", "tests":
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=left_out)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    tests = [
        "tests/testing/test_properties.py",
        "tests/test_engine.py",
        "tests/ops/test_hard_cases.py",
    ]
    check = "import sys, pytest; code = pytest.main(); "
    check += "sys.exit(code or 'autograd_lite.shortcuts' in sys.modules)"
    command = [sys.executable, "-c", check, "-q", *tests, "-k", "not million and not batched"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_no_reader_asks_which_op_it_has():
    readers = ["graph", "formulas", "compiler", "viz", "testing"]
    folders = [*(ROOT / "autograd_lite" / x for x in readers), ROOT / "nn"]
    modules = [x for name, x in sys.modules.items() if name.startswith("autograd_lite.ops.")]
    ops = {name for x in modules for name, op in vars(x).items() if isinstance(op, Op)}
    asked = [
        f"{path.name}: {ast.unparse(test)}"
        for folder in folders
        for path in folder.rglob("*.py")
        for test in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(test, ast.Compare) and re.search(r"\bop(\.name)?$", ast.unparse(test.left))
        for x in ast.walk(test.comparators[0])
        if getattr(x, "id", None) in ops or getattr(x, "value", None) in OPS
    ]
    assert asked == []
