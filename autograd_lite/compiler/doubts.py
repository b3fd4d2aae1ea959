"""Where compiled code may differ from the function that it was traced from.

One trace serves for all numbers, with two exceptions. It holds integers as floats, which do not
wrap around. And it cannot refuse numbers, such as those of a kink. So a program also counts how
often it has met either case, and a run whose count is above zero is not trusted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from autograd_lite.core.floats import filled
from autograd_lite.core.mode import switch
from autograd_lite.core.order import order_since
from autograd_lite.engine import Backward, Node, Operand
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops.arithmetic import chain, identity
from autograd_lite.ops.comparisons import greater, less, not_equal, numpy_type
from autograd_lite.ops.facts import Curve, Meaning
from autograd_lite.transforms.gradients import pull_back


def doubts(trace: Trace, outputs: Sequence[Operand]) -> list[Node]:
    """The count, as one more output of the trace. The list is empty if it would always be zero."""
    with switch(tracing=True, recording=True, origins=None):
        masks = [*_out_of_range(order_since(outputs, trace.start)), *_at_kinks(trace.passes)]
        masks += trace.refusals
        counts = [identity(mask).sum() for mask in masks if isinstance(mask, Node)]
        return [sum(counts[1:], counts[0])] if counts else []


def _out_of_range(order: Sequence[Node]) -> Iterator[Operand]:
    """Masks of the computed integers that NumPy would wrap around, or that a float would round."""
    for node in order:
        meaning = Meaning.of(node.op)
        if not (meaning.keeps_whole or (meaning.whole and meaning.converts)):
            continue
        kind, source = numpy_type(node), node.operands[0] if meaning.converts else node
        if kind is not None and source.op is not None and not Meaning.of(source.op).moves:
            exact = 2 ** (np.finfo(node.raw.dtype if node.shape else float).nmant + 1) - 1
            limits = np.iinfo(kind)
            yield less(node, float(max(limits.min, -exact)))
            yield greater(node, float(min(limits.max, exact)))


def _at_kinks(passes: Sequence[Backward]) -> Iterator[Operand]:
    """Masks of the points at which an eager second derivative is refused.

    There a result such as |x| is 0, and its gradient would change along with it.
    """
    points: dict[Node, Operand] = {}
    waiting: dict[Node, list[Node]] = {}  # These are gradients, and the results that have them.
    again: dict[tuple[Node, Node], None] = {}
    for one in passes:
        for g in filter(waiting.__contains__, one.gradients):
            again.update({(y, g): None for y in waiting[g] if y in one.wanted})
        for y in one.order:
            if Curve.of(y.op).pointed and isinstance(one.gradients.get(y), Node):
                waiting.setdefault(one.gradients[y], []).append(y)
    if not again:
        return
    for y, _ in again:
        points[y] = Curve.of(y.op).pointed(y, *y.operands)  # type: ignore[misc]
    seeds = [chain(filled(g, 1.0), points[y]) for y, g in again]
    slopes = pull_back(list(points), [g for _, g in again], seeds, symbolic=True)
    for slope, where in zip(slopes, points.values()):
        yield not_equal(chain(slope, where), 0.0)
