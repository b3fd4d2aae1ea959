"""Normalisation, x̂ = (x − μ) / σ, where μ and σ are taken along some axes of x itself."""

from __future__ import annotations

from autograd_lite.core.floats import Shape, as_operand, shape_of
from autograd_lite.engine import Op, Operand
from autograd_lite.ops.arithmetic import chain, square
from autograd_lite.ops.elementary import sqrt
from autograd_lite.ops.record import defined
from autograd_lite.ops.reductions import entries, mean, reduced_axes
from autograd_lite.ops.shapes import axes_of


def _centred(x: Operand, axis: Shape) -> Operand:
    return x - mean(x, axis, keepdims=True)


def _standardize(x: Operand, axis: Shape, epsilon: float) -> Operand:
    return _centred(x, axis) / deviation(x, axis=axis, epsilon=epsilon)


def _pull_standardize(g: Operand, y: Operand, x: Operand, axis: Shape, epsilon: float) -> Operand:
    # Shifting or stretching x leaves x̂ as it is, so those two parts of g are taken out.
    rest = _centred(g, axis) - chain(y, mean(chain(g, y), axis, keepdims=True))
    return rest / deviation(x, axis=axis, epsilon=epsilon)


def _pull_deviation(g: Operand, y: Operand, x: Operand, axis: Shape, epsilon: float) -> Operand:
    return chain(g, standardize_op(x, axis=axis, epsilon=epsilon)) / entries(x, axis)


# σ = √(variance + epsilon), with the axes kept.
deviation: Op = defined(
    "deviation",
    lambda x, axis, epsilon: sqrt(mean(square(_centred(x, axis)), axis, keepdims=True) + epsilon),
    _pull_deviation,
    axes=lambda result, shapes, axis, epsilon: reduced_axes(result, shapes, axis, True),
    layout="statistic",
    symbol="std",
    legend=lambda std, axis, epsilon: f"{std}(z) = √(mean((z − mean(z))²) + {epsilon:g})",
)
standardize_op = defined("standardize", _standardize, _pull_standardize, textbook=_standardize)


def standardize(x: Operand, axis: int | Shape, epsilon: float) -> Operand:
    """`x` with mean 0 and, but for `epsilon`, variance 1 along `axis`."""
    x = as_operand(x)
    axes = tuple(sorted(axes_of("standardize", shape_of(x), axis)))
    return standardize_op(x, axis=axes, epsilon=float(epsilon))
