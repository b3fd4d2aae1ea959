"""The backward loop as transforms and readers run it: between chosen nodes, and on nodes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from autograd_lite.core import anomaly
from autograd_lite.core.floats import filled, is_same, nodes_among
from autograd_lite.core.mode import mode, switch
from autograd_lite.core.order import order_since
from autograd_lite.engine import Backward, Contributions, Node, Operand, raw, topological_order
from autograd_lite.ops.arithmetic import identity
from autograd_lite.ops.facts import Curve, Meaning
from autograd_lite.ops.indexing import single_index
from autograd_lite.ops.record import unlisted
from autograd_lite.ops.shapes import stack
from autograd_lite.transforms.kinks import any_moves, count_bends

_LONG_LOOP = 32


class Symbolic(Backward):
    """Gives the rules nodes, so the gradients are nodes too."""

    def values(self, node: Node) -> Sequence[Operand]:
        values = [node, *node.operands]
        for at, (value, seen) in enumerate(zip(values, node.seen)):
            if isinstance(value, Node) and not is_same(value.raw, seen):
                values[at] = stand_in = identity(value)  # Its `.data` has changed since.
                stand_in.raw, stand_in.seen_tuple, stand_in.requires_grad = seen, (seen, seen), True
        return values

    def run(self, seeds: dict[Node, Operand]) -> dict[Node, Operand]:
        with switch(replaying=True):
            return super().run(seeds)


class _Stacking(Symbolic):
    """Stacks the gradients of x[0], x[1], x[2] and so on, where a loop reads many such slices.

    The rule of indexing would put each into an array of zeros as large as x. A gradient's graph
    keeps all of those arrays, and so would take quadratic memory.
    """

    def run(self, seeds: dict[Node, Operand]) -> dict[Node, Operand]:
        groups: dict[tuple[Node, int], list[tuple[int, Node]]] = {}
        for node in self.order:
            if Meaning.of(node.op).picks and node.operands[0] in self.wanted:
                x, key = node.operands[0], node.settings["key"]
                if place := single_index(key, np.shape(node.seen[1])):
                    groups.setdefault((x, place[0]), []).append((place[1], node))
        loops = {place: slices for place, slices in groups.items() if len(slices) >= _LONG_LOOP}
        self.waiting = {node for slices in loops.values() for _, node in slices}
        # The first slice has the last turn. A seed of zero makes sure that its turn comes.
        self.last = {slices[0][1]: (axis, slices) for (_, axis), slices in loops.items()}
        return super().run({node: filled(node, 0.0) for node in self.last} | seeds)

    def contributions(self, node: Node, g: Operand) -> Contributions:
        if node not in self.waiting:
            return super().contributions(node, g)
        if node not in self.last:
            return []
        axis, slices = self.last[node]
        totals: dict[int, Operand] = {}
        for index, one in slices:
            if (gradient := self.gradients.get(one)) is not None:
                totals[index] = totals[index] + gradient if index in totals else gradient
        zeros, length = filled(node, 0.0), node.seen[1].shape[axis]
        return [(node.operands[0], stack([totals.get(at, zeros) for at in range(length)], axis))]


class Differentiable(_Stacking):
    """Builds a gradient that may be differentiated again, except at the points of `kinks.py`."""

    def __init__(self, order: Sequence[Node], inputs: Sequence[Node]) -> None:
        super().__init__(order)
        self.inputs = inputs
        if mode.passes is not None:  # Compiled code must look for such points each time it runs.
            mode.passes.append(self)
        self.kinks: dict[Node, Operand] = {}
        for node in () if mode.tracing else order:
            if (find := Curve.of(node.op).pointed) and (where := find(*node.seen)).any():
                self.kinks[node] = filled(node, where)

    def contributions(self, node: Node, g: Operand) -> Contributions:
        found = super().contributions(node, g)
        if node in self.kinks and isinstance(g, Node):
            on_numbers = functools.partial(pull_back, symbolic=False)
            moves = any_moves({node: self.kinks[node]}, self.inputs, on_numbers)
            if count_bends([(node, g)], self.kinks, moves, raw, on_numbers):
                return [(x, _no_further(part, node)) for x, part in found]
        return found


def _refuse_second_derivative(g: Operand, y: Operand, x: Operand, kink: Operand) -> NoReturn:
    raise ArithmeticError(
        "The second derivative cannot be found at this point, where a root, a norm or an absolute "
        "value gives 0 and has no derivative. Write the square without the root: ag.sum(x**2) for "
        "norm(x)**2, and x**2 for abs(x)**2. For a logistic loss, write ag.softplus."
    )


# It hands on its first operand, and refuses any derivative along its second.
_no_further = unlisted(
    "identity", lambda x, kink: x, lambda g, y, x, kink: g, _refuse_second_derivative, idle=True
)


class _OneStep(Backward):
    """The chain rule at one node, on chosen numbers, with broadcasting left as it is."""

    def __init__(self, node: Node, numbers: Sequence[Operand]) -> None:
        super().__init__(nodes_among(node.operands))
        self.numbers = numbers

    def values(self, node: Node) -> Sequence[Operand]:
        return self.numbers

    @staticmethod
    def unbroadcast(contribution: Operand, like: Operand) -> Operand:
        return contribution


def chain_rule(
    node: Node, gradient: Operand, values: Sequence[Operand], positions: Sequence[int]
) -> list[Operand]:
    """What the node's rule gives the operands at these positions, before any is summed to shape."""
    operands = enumerate(node.operands)
    receivers = [at for at, x in operands if isinstance(x, Node) and node.op.has_rule(at)]
    found = dict(zip(receivers, _OneStep(node, values).contributions(node, gradient)))
    return [found[at][1] for at in positions]


def between(inputs: Sequence[Node], outputs: Sequence[Operand]) -> list[Node]:
    """The nodes under `outputs` that depend on `inputs`, in topological order."""
    reached, order = set(inputs), []
    for node in order_since(outputs, min((x.serial for x in inputs), default=0)):
        if node in reached:
            order.append(node)
        elif node.requires_grad:
            for operand in node.operands:
                if isinstance(operand, Node) and operand in reached:
                    reached.add(node)
                    order.append(node)
                    break
    return order


def differentiable(root: Node) -> list[Node]:
    """The nodes under `root` that take a gradient, in topological order."""
    return [node for node in topological_order([root]) if node.requires_grad]


def pull_back(
    inputs: Sequence[Node], outputs: Sequence[Operand], seeds: Sequence[Operand], symbolic: bool
) -> list[Operand]:
    """The gradient of Σ seed · output for each input; a seed of None counts as zero."""
    with switch(recording=True, replaying=True):
        start: dict[Node, Operand] = {}
        for output, seed in zip(outputs, seeds):
            if seed is not None and isinstance(output, Node):
                start[output] = start[output] + seed if output in start else seed
        order = between(inputs, list(start))
        if mode.origins is not None:
            anomaly.Watched(order).run({node: raw(seed) for node, seed in start.items()})
        gradients = (Differentiable(order, inputs) if symbolic else Backward(order)).run(start)
    return [gradients[x] if x in gradients else filled(x, 0.0) for x in inputs]
