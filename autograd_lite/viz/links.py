"""The formulas of one op on its own: its result, and what its rule sends back to an operand."""

from __future__ import annotations

from collections.abc import Mapping

from autograd_lite.core.floats import nodes_among
from autograd_lite.engine import Node
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.expressions import Term
from autograd_lite.formulas.names import Name, Names
from autograd_lite.formulas.rules import with_gradients
from autograd_lite.graph.axes import early_leaf
from autograd_lite.graph.tracing import record


class Links:
    """Writes each op in the `names` of its operands. Arrays that have none go into `constants`."""

    def __init__(self, names: Mapping[Node, Name], namer: Names) -> None:
        self.names, self.namer = names, namer
        nothing = early_leaf(0.0)
        self._outer = Equations(Source({nothing: [Name("")]}, nothing), namer, textbook=False)
        self.constants = self._outer.constants

    def forward(self, node: Node) -> Term:
        return Equations(self._alone(node)[0], self.namer, False, self._outer).forward[-1].right

    def backward(self, node: Node, operand: Node, gradient: Term) -> Term | None:
        """All that the operand gets, however often it is used; or None if the rule is opaque."""
        source, leaves = self._alone(node)
        try:
            source = with_gradients(source, {leaves[operand]: Name("")}, gradient)
        except TypeError:  # The rule calls a function that takes only numbers.
            return None
        lines = Equations(source, self.namer, False, self._outer).backward
        return lines[-1].right if lines else None

    def _alone(self, node: Node) -> tuple[Source, dict[Node, Node]]:
        seen = list(zip(node.operands, node.seen[1:]))
        leaves = {x: early_leaf(value) for x, value in seen if nodes_among([x])}
        operands = tuple(leaves[x] if isinstance(x, Node) else x for x in node.operands)
        result = record(node.op, operands, node.settings, node.seen[0])
        result.requires_grad = True
        names = {leaf: [self.names[x]] for x, leaf in leaves.items()}
        return Source(names | {result: [self.names[node]]}, result), leaves
