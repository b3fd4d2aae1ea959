"""Backpropagation with a mistake made on purpose.

To learn why someone's gradient is wrong, we make each usual mistake ourselves, and see which one
gives their numbers. `nn.check_backprop` and `testing.grade` both work in this way.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from autograd_lite.core.floats import Array, filled
from autograd_lite.engine import Backward, Node, Operand
from autograd_lite.transforms.gradients import chain_rule, differentiable

Rule = Callable[[Array], Sequence[Array]]  # from a node's gradient to its operands' contributions


@dataclass
class Replay:
    """The backward pass from `root`. Each other field changes one thing in it."""

    root: Node
    seed: float = 1.0  # This is the root's own gradient.
    order: Sequence[Node] | None = None  # These nodes run their rules, one after another.
    rules: Mapping[Node, Rule] = field(default_factory=dict)  # These replace the ops' own rules.
    seen: Mapping[Node, Sequence[Operand]] = field(default_factory=dict)  # The rules read these.
    factors: Mapping[Node, Operand] = field(default_factory=dict)  # These multiply gradients.
    jumps: Mapping[Node, Node] = field(default_factory=dict)  # A gradient goes there unchanged.
    cuts: Collection[tuple[Node, Node]] = frozenset()  # The node gives this operand nothing.
    add: Callable[[Array, Array], Array] = np.add  # This joins two contributions.
    decimals: int | None = None  # Each number is rounded so, as it is written down.

    @np.errstate(all="ignore")
    def gradients(self) -> dict[Node, Array]:
        """The gradient of each node that one reaches, and zero for the other leaves."""
        nodes = differentiable(self.root)
        found = {self.root: filled(self.root, self.seed)}
        for node in self.order or nodes[::-1]:
            if node.op is None or node not in found:
                continue
            for operand, contribution in self._contributions(node, found[node]):
                if operand in found:
                    contribution = self.add(found[operand], contribution)
                found[operand] = contribution
        return {x: filled(x, 0.0) for x in nodes if x.op is None} | found

    def _contributions(self, node: Node, gradient: Array) -> Iterator[tuple[Node, Array]]:
        if node in self.jumps:
            yield self.jumps[node], gradient
            return
        if node in self.factors:
            gradient = gradient * self.factors[node]
        if node in self.rules:
            made = self.rules[node](gradient)
        else:
            seen = map(self._written, self.seen.get(node, node.seen), (node, *node.operands))
            made = contributions(node, gradient, list(seen))
        for at, contribution in zip(_receivers(node), made):
            operand = node.operands[at]
            if (node, operand) not in self.cuts:
                yield operand, self._written(contribution, operand)

    def _written(self, value: Operand, source: Operand) -> Operand:
        if self.decimals is None or not isinstance(source, Node):
            return value
        return filled(value, np.round(value, self.decimals))


def _receivers(node: Node) -> list[int]:
    """The positions of the operands that get a gradient."""
    return [
        at
        for at, x in enumerate(node.operands)
        if isinstance(x, Node) and x.requires_grad and node.op.has_rule(at)
    ]


def contributions(
    node: Node, gradient: Array, seen: Sequence[Operand] = (), summed: bool = True
) -> list[Array]:
    """What the node's own rule gives its operands. Unless `summed`, broadcasting is not undone."""
    seen, positions = seen or node.seen, _receivers(node)
    made = chain_rule(node, gradient, seen, positions)
    if not summed:
        return list(made)
    return [Backward.unbroadcast(x, node.seen[1 + at]) for at, x in zip(positions, made)]
