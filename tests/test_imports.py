import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A part may import from itself, and from those before it.
ORDER = """
    autograd_lite.engine
    autograd_lite.core
    autograd_lite.ops
    autograd_lite.nodes autograd_lite.transforms
    autograd_lite.numpy_functions
    nn.lookup nn.randomness nn.migration
    nn.layers
    nn.training
    nn.utils nn.datasets
    autograd_lite.graph
    autograd_lite.formulas autograd_lite.compiler autograd_lite.testing
    autograd_lite.viz autograd_lite.__main__
    nn.training.compiled nn.training.backend_choice nn.training.repeatable nn.saving nn.export
    nn.teaching
"""
LEVEL = {part: at for at, line in enumerate(ORDER.splitlines()) for part in line.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("autograd_lite", "nn")
    for path in ROOT.glob(f"{package}/**/*.py")
}


def imports_of(module):
    """What importing it imports. Those within a function wait until it is called."""
    for node in ast.parse(MODULES[module].read_text("utf-8")).body:
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            yield from (name if name in MODULES else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def level(module):
    return LEVEL.get(module) or level(module.rpartition(".")[0] or pytest.fail(module))


@pytest.mark.parametrize("module", sorted(set(MODULES) - {"autograd_lite", "nn"}))
def test_imports_point_one_way(module):
    for other in set(imports_of(module)) & set(MODULES):
        if other != "autograd_lite":
            assert level(other) <= level(module), other


def test_imports_make_no_circle():
    graph = {module: set(imports_of(module)) & set(MODULES) for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_engine_imports_only_numpy():
    packages = {module.partition(".")[0] for module in imports_of("autograd_lite.engine")}
    assert packages - sys.stdlib_module_names == {"numpy"}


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
