"""What there is to show of a graph: one backward pass, watched, that leaves `.grad` alone."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from autograd_lite.core.floats import Array, as_operand, filled, holds_nodes
from autograd_lite.core.labels import recounted
from autograd_lite.core.mode import refuse_while_tracing
from autograd_lite.engine import Backward, Node, Operand, topological_order
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.as_computed import AsComputed, may_have_changed
from autograd_lite.formulas.names import Name, Names
from autograd_lite.formulas.text import Text
from autograd_lite.ops.facts import Meaning, Printing
from autograd_lite.transforms.gradients import chain_rule
from autograd_lite.viz.drawing import shortened, summary
from autograd_lite.viz.folding import fold
from autograd_lite.viz.links import Links
from autograd_lite.viz.palette import peak


@dataclass(eq=False)
class Edge:
    """One edge stands for all the uses that an op makes of a node, as in h × h."""

    source: Operand  # This is a shown node, or a constant.
    target: Node
    is_direct: bool  # An edge that is not direct stands for folded paths.
    partial: Operand = None  # This is the local derivative, if it is a number for each entry.
    contribution: Operand = None  # This flows back along it.


class Scene(Backward):
    """The nodes and edges to show. A picture that `pans` across the screen may be wide."""

    def __init__(self, root: Node, pans: bool = False, gradients: bool = True) -> None:
        root = as_operand(root) if holds_nodes(root) else root
        if not isinstance(root, Node):
            raise TypeError(
                f"This takes a Value or a Tensor, not a {type(root).__name__}. For a model, use "
                "nn.draw or nn.animate."
            )
        refuse_while_tracing("Drawing")
        order, self.has_changed = topological_order([root]), False
        if may_have_changed(order):
            computed = AsComputed(root)
            root, self.has_changed = computed.root, computed.has_changed
            order = topological_order([root])
        self.root, self.size = root, len(order)
        first_bad = next((node for node in order if not _is_finite(node.raw)), None)
        self.folding = fold(order, [] if first_bad is None else [first_bad], pans)
        self.shown = self.folding.shown
        namer = Names()
        self.names = _names(self.shown, namer)
        self.links = Links(self.names, namer)
        # The gradients are those of this name.
        self.top = self.names[root] if root.size == 1 else namer.new("L")

        self.edges: list[Edge] = []
        for node in self.shown:
            is_direct = node in self.folding.direct
            sources = node.operands if is_direct else self.folding.sources[node]
            distinct = {id(x) if isinstance(x, Node) else ~at: x for at, x in enumerate(sources)}
            self.edges += [Edge(x, node, is_direct) for x in distinct.values()]

        # An array has no gradient of its own, so go on from the one that it was last given.
        self.is_seeded = root.size != 1 and root.op is not None and bool(np.any(root.raw_grad))
        seeds = {root: filled(root, root.raw_grad if self.is_seeded else 1.0)}
        super().__init__([node for node in order if node.requires_grad and gradients])
        with np.errstate(all="ignore"):
            self.gradients = self.run(seeds if self.order else {})

    def contributions(self, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
        found = list(super().contributions(node, gradient))
        if node in self.folding.direct:
            for edge in (x for x in self.edges if x.target is node):
                if not (parts := [part for x, part in found if x is edge.source]):
                    continue
                edge.contribution = sum(parts)
                if node.op.elementwise:
                    uses = [at for at, x in enumerate(node.operands) if x is edge.source]
                    uses = list(filter(node.op.has_rule, uses))
                    edge.partial = sum(chain_rule(node, 1.0, node.seen, uses))
        return found

    def has_detour(self, node: Node, user: Node) -> bool:
        """Whether `user` depends on `node` through other nodes as well."""
        reached = {node}
        for x in self.shown:
            if any(source in reached for source in self.folding.sources[x]):
                reached.add(x)
        return any(x in reached and x is not node for x in self.folding.sources[user])

    def formula(self, node: Node) -> str:
        """How an inner node is made from its operands, much as it was typed."""
        if node not in self.folding.direct:
            return f"{shortened(node.op.name)}(…)"
        if Meaning.of(node.op).picks:
            return shortened(Text()(self.links.forward(node)))
        texts = [shortened(self.name(x), 20) for x in node.operands]
        if len(texts) > 4:
            texts = [*texts[:2], "…", texts[-1]]
        symbol = Printing.of(node.op).symbol
        if symbol and not symbol.isalpha() and len(texts) <= 2:
            return f" {symbol} ".join(texts) if len(texts) == 2 else symbol + texts[0]
        for key, value in node.settings.items() if node.shape else ():
            if key in ("axis", "axes", "shape"):
                texts.append(
                    f"{key}={value[0] if key == 'axis' and np.shape(value) == (1,) else value}"
                )
        return f"{shortened(node.op.name)}({', '.join(texts)})"

    def name(self, x: Operand) -> str:
        if isinstance(x, Node):
            return self.names[x].stem + str(self.names[x].number or "")
        return "constant" if np.shape(x) else summary(x)

    def pullback(self, edge: Edge) -> str:
        """A structural op's rule along this edge, as a formula of its result's gradient g."""
        assert isinstance(edge.source, Node)
        gradient = e.symbol(Name("g"), edge.target.shape)
        rule = self.links.backward(edge.target, edge.source, gradient)
        return "" if rule is None else Text()(rule)


def _is_finite(value: Array | float) -> bool:
    return math.isfinite(value if type(value) is float else peak(value))


def _names(shown: list[Node], namer: Names) -> dict[Node, Name]:
    """The names are all different, though users' labels need not be."""
    given = {node: node.label for node in shown if node.label is not None and node.label != ""}
    texts = recounted(given.values())
    labels = {node: namer.new(shortened(text)) for node, text in zip(given, texts)}
    if shown[-1] not in labels and shown[-1].op and not shown[-1].shape:
        labels[shown[-1]] = namer.new("L")
    return {node: labels.get(node) or namer.numbered("t") for node in shown}
