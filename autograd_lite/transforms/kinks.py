"""Find the points at which the chain rule would give a wrong second derivative.

At x = 0, |x|² has a second derivative, but the chain rule cannot find it, since |x| has no first.
We know such a point by a result y, like |x|, that is 0 and whose gradient g changes along with it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from autograd_lite.core.floats import filled, nodes_among
from autograd_lite.engine import Node, Operand, with_axes_kept
from autograd_lite.ops.arithmetic import chain, identity
from autograd_lite.ops.comparisons import equal, not_equal
from autograd_lite.ops.piecewise import maximum
from autograd_lite.ops.shapes import unbroadcast

# It takes (inputs, outputs, seeds). It works on numbers in eager code, and on nodes in a trace.
PullBack = Callable[[Sequence[Node], Sequence[Operand], Sequence[Operand]], list[Operand]]
Kinks = Mapping[Node, Operand]  # Each result has a mask of its entries that are at a kink.


def any_moves(kinks: Kinks, inputs: Sequence[Node], pull_back: PullBack) -> Operand:
    """1 if a change of the inputs would move an operand off its kink, and otherwise 0.

    The diagonal of a table of distances is always 0, for example, and so does no harm.
    """
    operands: list[Node] = []
    seeds: list[Operand] = []
    for y, mask in kinks.items():
        for x in nodes_among(y.operands):
            # The entries get unequal weights, so that their moves do not cancel.
            weights = filled(x, 2 + np.cos(np.arange(x.size) + len(seeds)).reshape(x.shape))
            over = y.settings  # A norm has one entry for many of its operand's.
            spread = with_axes_kept(mask, x, over["axis"], over["keepdims"]) if over else mask
            operands.append(x)
            seeds.append(unbroadcast(chain(weights, spread), x.raw))
    return not_equal(count(pull_back(inputs, operands, seeds)), 0.0)


def count_bends(
    gradients: Sequence[tuple[Node, Node]],
    kinks: Kinks,
    moves: Operand,
    read: Callable[[Node], Operand],
    pull_back: PullBack,
) -> Operand:
    """For these pairs (y, g), count the kinks along which some g changes.

    Where g is 0, the operand may move only in second order, as x² does in √(x²), so it counts too.
    """
    seeds = [
        chain(filled(g, 1.0), chain(kinks[y], maximum(moves, equal(read(g), 0.0))))
        for y, g in gradients
    ]
    slopes = pull_back(list(kinks), [g for _, g in gradients], seeds)
    return count([chain(slope, mask) for slope, mask in zip(slopes, kinks.values())])


def count(arrays: Sequence[Operand]) -> Operand:
    """How many of their entries are not 0."""
    return sum((np.sum(identity(not_equal(x, 0.0))) for x in arrays), 0.0)
