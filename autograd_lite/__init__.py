"""A small reverse-mode autodiff engine that shows its work: `import autograd_lite as ag`."""

from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from autograd_lite import engine, testing
from autograd_lite.compiler.export import to_c
from autograd_lite.compiler.jit import jit
from autograd_lite.core import pickling  # noqa: F401
from autograd_lite.core.mode import TraceError, detect_anomaly, no_grad
from autograd_lite.formulas import derive
from autograd_lite.nodes import guards, methods, protocols  # noqa: F401  (each attaches)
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
from autograd_lite.testing.checker import gradcheck
from autograd_lite.testing.comparison import GradientError
from autograd_lite.transforms.derivatives import grad, hessian, jacobian, jvp, value_and_grad, vjp
from autograd_lite.viz import animate, draw

with suppress(ModuleNotFoundError):  # it is only for speed, and may be deleted
    import_module("autograd_lite.shortcuts")

if TYPE_CHECKING:  # the engine's two classes, with what has been attached to them

    class Value(guards.NewValue, guards.Guarded, engine.Value): ...

    class Tensor(guards.NewTensor, methods.Rows, guards.Guarded, engine.Tensor): ...

else:
    Value, Tensor = engine.Value, engine.Tensor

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
