"""Where compiled code may differ from the function that it was traced from.

One trace serves for all numbers, with two exceptions. It holds integers as floats, which do not
wrap around. And it cannot refuse numbers, such as those of a kink. So a program also counts how
often it has met either case, and a run whose count is above zero is not trusted.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from autograd_lite.core.floats import nodes_among
from autograd_lite.core.mode import switch
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node, Operand
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops import reductions
from autograd_lite.ops.arithmetic import identity
from autograd_lite.ops.comparisons import greater, less, numpy_type
from autograd_lite.ops.facts import Curve, Meaning
from autograd_lite.transforms.gradients import Differentiable, pull_back
from autograd_lite.transforms.kinks import any_moves, count, count_bends


def doubts(trace: Trace, outputs: Sequence[Operand]) -> list[Node]:
    """The count, as one more output of the trace. The list is empty if it would always be zero."""
    with switch(tracing=True, recording=True, origins=None):
        order = order_since(outputs, trace.start)
        found = nodes_among([*_out_of_range(order), _at_kinks(trace.passes), *trace.refusals])
        return [count(found)] if found else []


def _out_of_range(order: Sequence[Node]) -> Iterator[Operand]:
    """Whether NumPy would wrap each computed integer around, or a float would round it."""
    for node in order:
        meaning = Meaning.of(node.op)
        if not (meaning.keeps_whole or (meaning.whole and meaning.converts)) or not node.size:
            continue
        kind, source = numpy_type(node), node.operands[0] if meaning.converts else node
        if kind is not None and source.op is not None and not Meaning.of(source.op).moves:
            exact = 2 ** (np.finfo(node.raw.dtype if node.shape else float).nmant + 1) - 1
            limits = np.iinfo(kind)
            yield less(reductions.min(node), float(max(limits.min, -exact)))
            yield greater(reductions.max(node), float(min(limits.max, exact)))


def _at_kinks(passes: Sequence[Differentiable]) -> Operand:
    """Count the points at which an eager second derivative would be refused."""
    results_with: dict[Node, list[Node]] = {}  # Each gradient g lists the results y that have it.
    pairs: list[tuple[Node, Node]] = []  # A later pass has differentiated these g along their y.
    for backward in passes:
        for g in filter(results_with.__contains__, backward.gradients):
            pairs += [(y, g) for y in results_with[g] if y in backward.wanted]
        for y in backward.order:
            if Curve.of(y.op).pointed and isinstance(backward.gradients.get(y), Node):
                results_with.setdefault(backward.gradients[y], []).append(y)
    if not pairs:
        return 0.0
    pairs = list(dict.fromkeys(pairs))
    kinks = {y: identity(Curve.of(y.op).pointed(y, *y.operands)) for y, _ in pairs}  # type: ignore[misc]
    inputs = list(dict.fromkeys(x for backward in passes for x in backward.inputs))
    on_nodes = functools.partial(pull_back, symbolic=True)
    return count_bends(pairs, kinks, any_moves(kinks, inputs, on_nodes), identity, on_nodes)
