"""Normalisation, x̂ = (x − μ) / σ, where μ and σ are taken along some axes of x itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from autograd_lite.core.floats import Shape, as_operand, shape_of
from autograd_lite.engine import Op, Operand
from autograd_lite.ops.arithmetic import chain, square
from autograd_lite.ops.elementary import sqrt
from autograd_lite.ops.record import defined, unlisted
from autograd_lite.ops.reductions import entries, mean, reduced_axes
from autograd_lite.ops.shapes import axes_of, broadcast

if TYPE_CHECKING:
    from autograd_lite.formulas.entries import Entries, Indexed
    from autograd_lite.formulas.expressions import Term
    from autograd_lite.formulas.indices import Places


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


# Books name the mean and the variance. These ops appear only in formulas, where each of the two
# gets a line, and so a path of its own from x to x̂.


def _kept_axes(result: Shape, shapes: list[Shape], axis: Shape, **_: object) -> list[list[int]]:
    return reduced_axes(result, shapes, axis, True) + [[*range(len(result))]] * (len(shapes) - 1)


def _mean_entry(write: Entries, at: Places, x: Indexed, axis: Shape, keepdims: bool) -> Term:
    over = dict(zip(axis, write.new(tuple(x.shape[along] for along in axis))))
    total = write.sum([*over.values()], x(*(over.get(a, place) for a, place in enumerate(at))))
    return total / write.count(x, axis)


mean_op = unlisted("mean", np.mean, axes=_kept_axes, layout="statistic", entry=_mean_entry)
_average = unlisted(
    "average",
    lambda x, axis: np.mean(x, axis, keepdims=True),
    lambda g, y, x, axis: broadcast(g / entries(x, axis), x),
    axes=_kept_axes,
    algebra=lambda x, axis: x.mean(axis),
    letter="μ",
)
# The variance is least about the mean, so it has no slope for the mean.
_variance = unlisted(
    "variance",
    lambda x, average, axis: np.var(x, axis, keepdims=True),
    lambda g, y, x, average, axis: 2.0 * chain(g, x - average) / entries(x, axis),
    None,
    axes=_kept_axes,
    algebra=lambda x, average, axis: ((x - average) ** 2).mean(axis),
    letter="var",
)


def _textbook_deviation(x: Operand, axis: Shape, epsilon: float) -> Operand:
    return sqrt(_variance(x, _average(x, axis=axis), axis=axis) + epsilon)


def _textbook_standardize(x: Operand, axis: Shape, epsilon: float) -> Operand:
    return (x - _average(x, axis=axis)) / _textbook_deviation(x, axis, epsilon)


# σ = √(variance + epsilon), with the axes kept.
deviation: Op = defined(
    "deviation",
    lambda x, axis, epsilon: sqrt(mean(square(_centred(x, axis)), axis, keepdims=True) + epsilon),
    _pull_deviation,
    axes=_kept_axes,
    textbook=_textbook_deviation,
)
standardize_op = defined(
    "standardize", _standardize, _pull_standardize, textbook=_textbook_standardize
)


def standardize(x: Operand, axis: int | Shape, epsilon: float) -> Operand:
    """`x` with mean 0 and, but for `epsilon`, variance 1 along `axis`."""
    x = as_operand(x)
    axes = tuple(sorted(axes_of("standardize", shape_of(x), axis)))
    return standardize_op(x, axis=axes, epsilon=float(epsilon))
