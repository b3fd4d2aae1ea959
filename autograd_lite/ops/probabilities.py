"""Softmax and the cross-entropies. They work on logits, so no probability rounds to 0 or 1."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from autograd_lite.core.floats import AxisArgument, Shape, as_operand, shape_of
from autograd_lite.engine import Op, Operand
from autograd_lite.ops.activations import sigmoid, softplus
from autograd_lite.ops.arithmetic import chain
from autograd_lite.ops.comparisons import less
from autograd_lite.ops.elementary import exp, log
from autograd_lite.ops.piecewise import abs, where
from autograd_lite.ops.record import defined, elementwise, register
from autograd_lite.ops.reductions import max, reduce, reduced_axes, sum, with_axes_kept
from autograd_lite.ops.shapes import axes_of

if TYPE_CHECKING:
    from autograd_lite.formulas.entries import Entries, Indexed
    from autograd_lite.formulas.expressions import Term
    from autograd_lite.formulas.indices import Places


def _peak(x: Operand, axis: Shape) -> Operand:
    """The largest logit. Taking it from all of them changes no probability, and tames exp."""
    return max(x, axis, keepdims=True) if 0 not in shape_of(x) else 0.0


def _softmax(x: Operand, axis: Shape) -> Operand:
    weights = exp(x - _peak(x, axis))
    return weights / sum(weights, axis, keepdims=True)


def _log_softmax(x: Operand, axis: Shape) -> Operand:
    shifted = x - _peak(x, axis)
    return shifted - log(sum(exp(shifted), axis, keepdims=True))


def _logsumexp(x: Operand, axis: Shape, keepdims: bool) -> Operand:
    peak = _peak(x, axis)
    peak = where(less(abs(peak), math.inf), peak, 0.0)
    total = peak + log(sum(exp(x - peak), axis, keepdims=True))
    return total if keepdims else sum(total, axis)


def _softmax_entry(write: Entries, at: Places, x: Indexed, axis: Shape) -> Term:
    over = dict(zip(axis, write.new(tuple(x.shape[along] for along in axis))))
    other = x(*(over.get(along, place) for along, place in enumerate(at)))
    return write.apply(exp, x(*at)) / write.sum([*over.values()], write.apply(exp, other))


softmax_op = defined(
    "softmax",
    _softmax,
    lambda g, y, x, axis: chain(y, g - sum(chain(g, y), axis, keepdims=True)),
    activation=True,
    probabilities="row",
    entry=_softmax_entry,
)
log_softmax_op = defined(
    "log_softmax",
    _log_softmax,
    lambda g, y, x, axis: g - chain(softmax(x, axis), sum(g, axis, keepdims=True)),
    textbook=lambda x, axis: log(softmax(x, axis)),
)
logsumexp_op = defined(
    "logsumexp",
    _logsumexp,
    lambda g, y, x, **over: chain(with_axes_kept(g, x, **over), softmax(x, over["axis"])),
    axes=reduced_axes,
)

# One loss for each row, with the class axis kept. The sum is 1 for one-hot targets, but the rule
# holds for any.
softmax_cross_entropy = defined(
    "softmax_cross_entropy",
    lambda logits, target: -sum(chain(target, log_softmax(logits)), -1, keepdims=True),
    lambda g, y, logits, target: chain(
        g, softmax(logits) * sum(target, -1, keepdims=True) - target
    ),
    lambda g, y, logits, target: chain(g, -log_softmax(logits)),
    layout="inline",
)


def _sigmoid_cross_entropy(logit: Operand, target: Operand) -> Operand:
    return chain(target, softplus(-logit)) + chain(1.0 - target, softplus(logit))


sigmoid_cross_entropy = elementwise(
    "sigmoid_cross_entropy",
    None,
    _sigmoid_cross_entropy,
    lambda y, logit, target: sigmoid(logit) - target,
    lambda y, logit, target: -logit,
    definition=_sigmoid_cross_entropy,
    layout="inline",
    textbook=lambda logit, target: (
        -(target * log(sigmoid(logit)) + (1.0 - target) * log(1.0 - sigmoid(logit)))
    ),
)


def _along(op: Op, x: Operand, axis: AxisArgument) -> Operand:
    x = as_operand(x)
    return op(x, axis=axes_of(op.name, shape_of(x), axis if shape_of(x) else None))


@register
def softmax(x: Operand, axis: AxisArgument = -1) -> Operand:
    """Probabilities in proportion to `exp(x)`.

    >>> ag.softmax(np.log([1.0, 3.0]))
    array([0.25, 0.75])
    """
    return _along(softmax_op, x, axis)


@register
def log_softmax(x: Operand, axis: AxisArgument = -1) -> Operand:
    """`log(softmax(x))`, finite even where the probability rounds to 0."""
    return _along(log_softmax_op, x, axis)


@register
def logsumexp(x: Operand, axis: AxisArgument = None, keepdims: bool = False) -> Operand:
    """`log(sum(exp(x)))`, without overflow."""
    return reduce(logsumexp_op, x, axis, keepdims)
