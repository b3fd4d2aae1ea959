"""A small reverse-mode autodiff engine that shows its work: `import autograd_lite as ag`.

The folders are rings, and each ring works with all those outside it deleted:

0. `engine.py` is reverse mode itself.
1. `core/`, `ops/`, `nodes/` and `transforms/` add the other ops, NumPy's functions and `grad`.
2. The package `nn` adds layers and training.
3. `formulas/`, `viz/`, `compiler/` and `testing/` read graphs, with the help of `graph/`. Each is
   imported when one of its names is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from autograd_lite import nodes  # noqa: F401  (It fills the engine's tables.)
from autograd_lite.core.hints import missing
from autograd_lite.core.mode import TraceError, detect_anomaly, no_grad
from autograd_lite.engine import Tensor, Value
from autograd_lite.ops.activations import elu, leaky_relu, relu, sigmoid, softplus, step
from autograd_lite.ops.arithmetic import square
from autograd_lite.ops.custom import define_array_op, define_op
from autograd_lite.ops.elementary import (
    arccos,
    arcsin,
    arctan,
    arctan2,
    cos,
    cosh,
    exp,
    expm1,
    log,
    log1p,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)
from autograd_lite.ops.linalg import dot, matmul, outer
from autograd_lite.ops.piecewise import abs, clip, maximum, minimum, where
from autograd_lite.ops.probabilities import log_softmax, logsumexp, softmax
from autograd_lite.ops.reductions import max, mean, min, norm, prod, std, sum, var
from autograd_lite.ops.shapes import concatenate, reshape, stack, transpose
from autograd_lite.transforms.derivatives import grad, hessian, jacobian, jvp, value_and_grad, vjp

_OUTER = {
    "derive": "formulas", "draw": "viz", "animate": "viz", "jit": "compiler.jit",
    "to_c": "compiler.export", "gradcheck": "testing.checker",
    "GradientError": "testing.comparison",
}  # fmt: skip

if TYPE_CHECKING:
    from autograd_lite import testing
    from autograd_lite.compiler.export import to_c
    from autograd_lite.compiler.jit import jit
    from autograd_lite.formulas import derive
    from autograd_lite.testing.checker import gradcheck
    from autograd_lite.testing.comparison import GradientError
    from autograd_lite.viz import animate, draw
else:

    def __getattr__(name: str) -> object:
        if name in ("testing", "viz"):
            return import_module(f"autograd_lite.{name}")
        if name not in _OUTER:
            raise missing("autograd_lite", name)
        globals()[name] = getattr(import_module(f"autograd_lite.{_OUTER[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Value", "Tensor", "no_grad", "detect_anomaly", "define_op", "define_array_op",
    "grad", "value_and_grad", "jacobian", "hessian", "vjp", "jvp",
    "derive", "draw", "animate", "gradcheck", "GradientError", "testing",
    "jit", "to_c", "TraceError",
    "exp", "log", "log1p", "expm1", "sqrt", "square", "abs",
    "sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh",
    "sigmoid", "softplus", "relu", "leaky_relu", "elu", "step",
    "maximum", "minimum", "clip", "where",
    "sum", "mean", "prod", "max", "min", "var", "std", "norm",
    "logsumexp", "softmax", "log_softmax",
    "matmul", "dot", "outer", "reshape", "transpose", "stack", "concatenate",
]  # fmt: skip
