import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A part may import from itself, and from those before it.
LEVELS = [
    {"core"},
    {"ops"},
    {"simplify", "identifiers"},
    {"formulas", "compiler", "testing"},
    {"viz"},
]
LEVEL = {part: at for at, parts in enumerate(LEVELS) for part in parts}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("part", sorted(LEVEL))
def test_imports_point_one_way(part):
    paths = [*ROOT.glob(f"autograd_lite/{part}/*.py"), *ROOT.glob(f"autograd_lite/{part}.py")]
    assert paths
    for path in paths:
        for module in imports_of(path):
            package, other, *_ = (module + ".").split(".")
            if package == "autograd_lite":
                assert other == part or LEVEL.get(other, 99) < LEVEL[part], (path, module)
            elif part in ("core", "ops"):
                assert package == "numpy" or package in sys.stdlib_module_names, (path, module)
            assert package != "nn", path


def test_importing_nn_loads_no_heavy_package():
    command = [sys.executable, "-c", "import sys, nn; print(*sys.modules)"]
    loaded = set(subprocess.check_output(command, cwd=ROOT, text=True).split())
    assert "autograd_lite" in loaded
    assert not loaded & {
        "matplotlib",
        "pygraphviz",
        "graphviz",
        "hypothesis",
        "scipy",
        "keras",
        "tqdm",
    }
