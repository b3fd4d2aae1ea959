"""Run the backward loop on a graph's nodes, and keep what a reader wants to see by name."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograd_lite.core.floats import filled, nodes_among
from autograd_lite.core.gradients import Symbolic, between
from autograd_lite.core.mode import switch
from autograd_lite.engine import (
    Node,
    Operand,
    Tensor,
    Value,
    new_node,
    raw,
    serials,
    topological_order,
)
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.expressions import Apply, Term
from autograd_lite.formulas.lines import Line
from autograd_lite.formulas.names import Name, Names, derivative
from autograd_lite.graph.axes import AnyRows, Axes
from autograd_lite.graph.loops import Moment
from autograd_lite.graph.tracing import Trace, record
from autograd_lite.ops.arithmetic import chain, identity
from autograd_lite.ops.record import Primitive
from autograd_lite.ops.shapes import unbroadcast


def with_gradients(source: Source, signals: Mapping[Node, Name], seed: Term) -> Source:
    """Add the gradient graph. `signals` names some nodes' gradients; the root's is `seed`."""
    root, axes = source.root, Axes(source.axes)
    start = new_node(filled(root, 1.0))
    backward = Naming(between(list(signals), [root]), signals)
    with switch(tracing=True, recording=True, origins=None):
        gradients = backward.run({root: start})
    for leaf in reversed(backward.order):
        if leaf.op is None and leaf in signals and leaf in gradients:
            backward.alias(leaf, gradients[leaf])
    # A gradient has the axes of what it is the gradient of.
    for node, gradient in [*gradients.items(), *backward.given]:
        if isinstance(gradient, Node) and node in source.axes:
            axes[gradient] = source.axes[node]
    # One gradient may pass unchanged through several nodes. It is called after the last of them.
    subjects = {gradients[x]: x for x in source.names if isinstance(gradients.get(x), Node)}
    subjects |= backward.subjects
    starts, times = list(backward.turns), dict(source.times)
    for node in topological_order(backward.named, start.serial) if times else ():
        begun = starts[bisect.bisect(starts, node.serial) - 1]
        if node.serial > begun and (moment := source.times.get(backward.turns[begun])):
            times[node] = Moment((moment.place, node.serial - begun), moment.time)

    for node, gradient in gradients.items():
        if node not in source.times and isinstance(gradient, Node):
            times.pop(gradient, None)  # it is of a whole sequence, though one step completes it

    def meaning(name: Name) -> Term:
        return seed * e.symbol(derivative(source.names[root][-1], name))

    return Source(
        source.names | backward.named, root, source.known | {start: seed}, subjects,
        None if seed.parts else meaning, times, axes, source.one_hot,
    )  # fmt: skip


class Naming(Symbolic):
    """Gives each signal a node of its own, and keeps an activation's derivative folded as g′(a)."""

    def __init__(self, order: Sequence[Node], signals: Mapping[Node, Name]) -> None:
        super().__init__(order)
        self.signals = signals
        self.named: dict[Node, list[Name]] = {}
        self.given: list[tuple[Node, Operand]] = []  # each share, with the node that got it
        self.subjects: dict[Node, Node] = {}  # of each signal
        self.turns: dict[int, Node] = {}  # by the serial at which each node's turn began

    def alias(self, node: Node, gradient: Operand) -> Operand:
        alias = record(identity, (gradient,), {}, raw(gradient))
        self.named[alias] = [self.signals[node]]
        self.subjects[alias] = node
        self.given.append((node, alias))
        return alias

    def shares(self, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
        self.turns[next(serials)] = node
        gradient = self.alias(node, gradient) if node in self.signals else gradient
        x, *others = node.operands
        if node.op.activation and node.op.elementwise and not nodes_among(others):
            share = unbroadcast(chain(gradient, prime(node.op)(*node.operands)), x)
            found = [(x, share)] if x in self.wanted and node.op.has_rule(0) else []
        else:
            found = list(super().shares(node, gradient))
        self.given += found
        return found


@functools.lru_cache(maxsize=256)
def prime(op: Primitive) -> Primitive:
    """The op's derivative as a function of its own, such as σ′, defined by the op's rule."""
    rule: Any = op.rules[0]

    def slope(*operands: Operand) -> Operand:
        return rule(op(*operands), *operands)

    def kernel(*values: Any) -> Any:
        return slope(*values) + np.zeros_like(values[0])

    rules, symbol = (None,) * len(op.rules), f"{op.symbol or op.name}′"
    return Primitive(
        f"{op.name}_prime", kernel, rules, True, definition=slope, symbol=symbol, slope_of=op
    )


@dataclass
class Definition:
    """What a function means: its value, `result`, for the arguments of `call`."""

    call: Apply
    steps: list[Line]
    result: Term
    constants: dict[Name, Any]


def function_key(call: Apply) -> Any:
    """Calls with the same key share a definition."""
    shapes = tuple(x.shape for x in call.arguments)
    return call.op if call.op.elementwise else (call.op, call.settings, shapes)


def definitions(expressions: Iterable[Term], for_code: bool) -> list[Definition]:
    """Define each function that is called. Text needs only those that the catalogue lacks."""
    found: dict[Any, Definition] = {}
    pending = list(expressions)
    for expression in pending:  # grows, since a definition may use other functions
        for call in e.walk(expression):
            if not isinstance(call, Apply) or not call.op.definition or function_key(call) in found:
                continue
            if for_code or not call.op.is_built_in:
                found[function_key(call)] = new = _define(call, for_code)
                pending += [*(line.right for line in new.steps), new.result]
    return list(found.values())


def _define(call: Apply, for_code: bool) -> Definition:
    """Run the definition on fresh symbols."""
    op, names = call.op, Names()
    letters = [names.new("c" if at else "a") for at in range(len(call.arguments))]

    def body(*leaves: Node) -> Node:
        value = op.definition(*leaves, **dict(call.settings))  # type: ignore[misc]
        return record(identity, (value,), {}, raw(value))

    def trace(rows: int) -> Trace:
        shapes = [
            [x.per_row * rows + max(x.fixed, 0) if getattr(x, "per_row", 0) else x for x in y.shape]
            for y in call.arguments
        ]
        return Trace(body, *(Value(0.5) if op.elementwise else Tensor(np.ones(x)) for x in shapes))

    with switch(origins=None):
        rows = AnyRows(trace, lambda root: [root])
    root, leaves = rows.trace.result, rows.trace.inputs
    given = {leaf: [name] for leaf, name in zip(leaves, letters)}
    equations = Equations(
        Source({**given, root: [Name("")]}, root).for_any(rows), names, not for_code
    )
    arguments = tuple(
        e.symbol(name, equations.axes.of(leaf)) for leaf, name in zip(leaves, letters)
    )
    *steps, last = equations.forward
    return Definition(replace(call, arguments=arguments), steps, last.right, equations.constants)
