"""What there is to show of a graph: one backward pass, watched, that leaves `.grad` alone."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite.core.floats import filled
from autograd_lite.core.mode import refuse_while_tracing
from autograd_lite.engine import Backward, Node, Operand, raw, topological_order
from autograd_lite.formulas.rules import pullback
from autograd_lite.formulas.text import Text
from autograd_lite.viz.drawing import peak, shortened, summary
from autograd_lite.viz.folding import fold


@dataclass(eq=False)
class Edge:
    id: str
    source: Operand  # a shown node, or a constant
    target: Node
    position: int | None  # among the target's operands; None if it stands for folded paths
    partial: Any = None  # the local derivative, where that is a number for each entry
    share: Any = None  # what flows back along it


class Scene(Backward):
    def __init__(self, root: Node, scrolls: bool = False) -> None:
        if not isinstance(root, Node):
            raise TypeError(
                f"This takes a Value or a Tensor, not a {type(root).__name__}. For a model, use "
                "nn.draw or nn.animate."
            )
        refuse_while_tracing("Drawing")
        order = topological_order([root])
        self.root, self.size = root, len(order)
        first_bad = next((node for node in order if not _is_finite(value_of(node))), None)
        self.folding = fold(order, [] if first_bad is None else [first_bad], scrolls)
        self.shown = self.folding.shown
        self.ids = {node: f"n{at}" for at, node in enumerate(self.shown)}
        self.names = _names(self.shown)

        self.edges: list[Edge] = []
        for node in self.shown:
            incoming: Any = enumerate(node.operands)
            if node not in self.folding.direct:
                incoming = [(None, x) for x in self.folding.sources[node]]
            for position, source in incoming:
                self.edges.append(Edge(f"e{len(self.edges)}", source, node, position))

        # An array has no gradient of its own, so go on from the one that it was last given.
        self.is_seeded = root.size != 1 and root.op is not None and bool(np.any(root.raw_grad))
        seeds = {root: filled(root, root.raw_grad if self.is_seeded else 1.0)}
        super().__init__([node for node in order if node.requires_grad])
        self.gradients = self.run(seeds if self.order else {})

    def shares(self, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
        found = list(super().shares(node, gradient))
        if node in self.folding.direct:
            used = {operand for operand, _ in found}
            edges = [x for x in self.edges if x.target is node and node.op.has_rule(x.position)]
            edges = [x for x in edges if isinstance(x.source, Node) and x.source in used]
            for edge, (_, share) in zip(edges, found):
                edge.share = share
                if node.op.elementwise:
                    (edge.partial,) = node.op.shares(1.0, node.seen, {}, [edge.position])
        return found

    def notes(self) -> list[str]:
        notes = []
        if hidden := self.size - len(self.shown):
            notes.append(
                f"Folded: {hidden:,} of {self.size:,} nodes are left out. "
                "A dashed edge stands for paths through them."
            )
        if self.root.size != 1 and not self.is_seeded:
            notes.append(f"Gradients are of the sum of the entries of {self.names[self.root]}.")
        return notes

    def formula(self, node: Node, texts: list[str] | None = None) -> str:
        """How an inner node is made: from its operands' names, or from other `texts` for them."""
        if node not in self.folding.direct:
            return f"{shortened(node.op.name)}(…)"
        texts = texts or [self.name(x) for x in node.operands]
        if len(texts) > 4:
            texts = [*texts[:2], "…", texts[-1]]
        symbol = node.op.symbol
        if symbol and not symbol.isalpha():
            return f" {symbol} ".join(texts) if len(texts) == 2 else symbol + texts[0]
        return f"{shortened(node.op.name)}({', '.join(texts)})"

    def name(self, x: Operand) -> str:
        if isinstance(x, Node):
            return shortened(self.names[x], 20)
        return "constant" if np.shape(x) else summary(x)

    def pullback(self, edge: Edge, gradient: str) -> str | None:
        """A structural op's rule along this edge, as a formula of its result's `gradient`."""
        if edge.position is None or edge.share is None or len(edge.target.operands) > 4:
            return None
        names = [gradient, *map(self.name, [edge.target, *edge.target.operands])]
        rule = pullback(edge.target, edge.position, names)
        return None if rule is None else Text()(rule)


def value_of(x: Operand) -> Any:
    """An inner node's value as forward computed it."""
    return x.seen[0] if isinstance(x, Node) and x.op is not None else raw(x)


def _is_finite(value: Any) -> bool:
    return math.isfinite(value if type(value) is float else peak(value))


def _names(shown: list[Node]) -> dict[Node, str]:
    labels = {node: shortened(node.label) for node in shown if node.label not in (None, "")}
    taken = set(labels.values())
    spare = (name for at in range(1, 2 * len(shown) + 1) if (name := f"t{at}") not in taken)
    return {node: labels.get(node) or next(spare) for node in shown}
