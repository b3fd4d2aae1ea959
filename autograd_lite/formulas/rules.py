"""Run the backward loop on a graph's nodes, and keep what a reader wants to see by name."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from autograd_lite.core.floats import filled, nodes_among
from autograd_lite.core.mode import switch
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node, Op, Operand, new_node, raw, serials
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Source, in_terms_of_rows
from autograd_lite.formulas.expressions import Term
from autograd_lite.formulas.names import Name, derivative
from autograd_lite.graph.axes import Axes, changes_with_rows
from autograd_lite.graph.loops import Moment
from autograd_lite.graph.rows import AnyRows
from autograd_lite.graph.tracing import Trace, record
from autograd_lite.ops.arithmetic import chain, identity
from autograd_lite.ops.facts import Meaning, Printing, Rewriting
from autograd_lite.ops.record import is_built_in, unlisted
from autograd_lite.ops.shapes import unbroadcast
from autograd_lite.transforms.gradients import Symbolic, between


def with_gradients(source: Source, signals: Mapping[Node, Name], seed: Term) -> Source:
    """Add the gradient graph. `signals` names some nodes' gradients; the root's is `seed`."""
    root, axes = source.root, Axes(source.axes)
    start = new_node(filled(root, 1.0))
    backward = Naming(between(list(signals), [root]), signals, axes)
    with switch(tracing=True, recording=True, origins=None):
        gradients = backward.run({root: start})
    for leaf in reversed(backward.order):
        if leaf.op is None and leaf in signals and leaf in gradients:
            backward.alias(leaf, gradients[leaf])
    aliases = [(node, alias) for alias, node in backward.subjects.items()]
    # A gradient has the axes of what it is the gradient of.
    for node, gradient in [*gradients.items(), *backward.given, *aliases]:
        if isinstance(gradient, Node) and node in source.axes:
            axes[gradient] = source.axes[node]
    # One gradient may pass unchanged through several nodes. It is called after the last of them.
    subjects = {gradients[x]: x for x in source.names if isinstance(gradients.get(x), Node)}
    subjects |= backward.subjects
    starts, times = list(backward.turns), dict(source.times)
    for node in order_since(backward.named, start.serial) if times else ():
        begun = starts[bisect.bisect(starts, node.serial) - 1]
        if node.serial > begun and (moment := source.times.get(backward.turns[begun])):
            times[node] = Moment((moment.place, node.serial - begun), moment.time)

    for node, gradient in gradients.items():
        if node not in source.times and isinstance(gradient, Node):
            times.pop(gradient, None)  # it is of a whole sequence, though one step completes it

    def meaning(name: Name, shape: e.Lengths) -> Term:
        return seed * e.symbol(derivative(source.names[root][-1], name), shape)

    known = source.known | backward.known | {start: seed}
    return Source(
        source.names | backward.named, root, known, subjects,
        None if seed.parts else meaning, times, axes, source.one_hot,
    )  # fmt: skip


class Naming(Symbolic):
    """Gives each signal a node of its own, and keeps an activation's derivative folded as g′(a)."""

    def __init__(self, order: Sequence[Node], signals: Mapping[Node, Name], axes: Axes) -> None:
        super().__init__(order)
        self.signals, self.axes = signals, axes
        self.known: dict[Node, Term] = {}  # the constants that change with the number of rows
        self.named: dict[Node, list[Name]] = {}
        self.given: list[tuple[Node, Operand]] = []  # each share, with the node that got it
        self.subjects: dict[Node, Node] = {}  # of each signal
        self.turns: dict[int, Node] = {}  # by the serial at which each node's turn began

    def alias(self, node: Node, gradient: Operand) -> Operand:
        alias = record(identity, (gradient,), {}, raw(gradient))
        self.named[alias] = [self.signals[node]]
        self.subjects[alias] = node
        return alias

    def contributions(self, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
        self.turns[next(serials)] = node
        gradient = self.alias(node, gradient) if node in self.signals else gradient
        x, *others = node.operands
        if Printing.of(node.op).activation and node.op.elementwise and not nodes_among(others):
            share = unbroadcast(chain(gradient, prime(node.op)(*node.operands)), x)
            found = [(x, share)] if x in self.wanted and node.op.has_rule(0) else []
        elif _may_count_rows(node.op) and (rows := self._rows_at(node)):
            found = [
                (x, unbroadcast(self._for_any_rows(node, gradient, at, rows), x))
                for at, x in enumerate(node.operands)
                if isinstance(x, Node) and x in self.wanted and node.op.has_rule(at)
            ]
        else:
            found = list(super().contributions(node, gradient))
        self.given += found
        return found

    def _rows_at(self, node: Node) -> int:
        """The trace's number of rows, or 0 if no length here changes with it."""
        axes = [axis for x in nodes_among(node.operands) for axis in self.axes.of(x)]
        return next(((x - x.fixed) // x.per_row for x in axes if x.per_row), 0)

    def _for_any_rows(self, node: Node, gradient: Operand, at: int, rows: int) -> Operand:
        """An operand's share, from a rule that is traced on other numbers of rows too."""
        variables = nodes_among(node.operands)

        def stand_in(x: Node, rows: int) -> Node:
            shape = [axis.for_rows(rows) for axis in self.axes.of(x)]
            return new_node(0.0 if type(x.raw) is float else np.zeros(shape, x.dtype))

        def share(g: Node, y: Node, *nodes: Node) -> Node:
            remaining = iter(nodes)
            operands = [next(remaining) if isinstance(x, Node) else x for x in node.operands]
            value = node.op.rules[at](g, y, *operands, **node.settings)
            return record(identity, (value,), {}, raw(value))

        def trace(rows: int) -> Trace:
            return Trace(share, *(stand_in(x, rows) for x in [node, node, *variables]))

        rule = AnyRows(trace, lambda root: [root], rows)
        if not is_built_in(node.op):
            rule.find_limits()
            if rule.most:
                raise changes_with_rows(node.op)
        copies: dict[Node, Operand] = dict(zip(rule.trace.inputs, [gradient, node, *variables]))
        for x in order_since([rule.trace.result], rule.trace.start):
            if x.op and x.serial > rule.trace.start:
                operands = [copies.get(y, y) if isinstance(y, Node) else y for y in x.operands]
                copies[x] = record(x.op, tuple(operands), x.settings, x.raw)
                self.axes[copies[x]] = rule.axes[x]
        self.axes.update({leaf: rule.axes[leaf] for leaf in rule.laws})
        self.known |= in_terms_of_rows(rule)
        return copies[rule.trace.result]


def _may_count_rows(op: Op) -> bool:
    """Whether its rule may read `x.size`. That of an op which knows its axes never does."""
    return not (
        op.elementwise
        or Meaning.of(op).axes
        or Rewriting.of(op).idle
        or op.variadic
        or Meaning.of(op).like is not None
    )


@functools.lru_cache(maxsize=256)
def prime(op: Op) -> Op:
    """The op's derivative as a function of its own, such as σ′, defined by the op's rule."""
    rule = op.rules[0]
    assert rule is not None

    def slope(*operands: Operand) -> Operand:
        return rule(op(*operands), *operands)

    def kernel(*values: Operand) -> Operand:
        return slope(*values) + np.zeros_like(values[0])

    rules, symbol = (None,) * len(op.rules), f"{Printing.of(op).symbol or op.name}′"
    return unlisted(
        f"{op.name}_prime",
        kernel,
        *rules,
        elementwise=True,
        definition=slope,
        symbol=symbol,
        slope_of=op,
    )
