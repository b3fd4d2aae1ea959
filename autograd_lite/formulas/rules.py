"""Run the backward loop on a graph's nodes, and keep what a reader wants to see by name."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograd_lite.core.floats import filled, nodes_among
from autograd_lite.core.gradients import Symbolic, between
from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, Operand, Tensor, Value, new_node, raw
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.expressions import Apply, Line, Term
from autograd_lite.formulas.names import Name, Names, derivative
from autograd_lite.formulas.text import Text
from autograd_lite.graph.axes import Axes, early_leaf
from autograd_lite.graph.tracing import record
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
    top = source.names[root][-1]
    meanings = {
        gradient: seed * e.symbol(derivative(top, names[-1]))
        for node, names in source.names.items()
        if isinstance(gradient := gradients.get(node), Node) and not seed.parts
    }
    names, known = source.names | backward.named, source.known | {start: seed}
    return replace(source, names=names, known=known, meanings=meanings, axes=axes)


class Naming(Symbolic):
    """Gives each signal a node of its own, and keeps an activation's derivative folded as g′(a)."""

    def __init__(self, order: Sequence[Node], signals: Mapping[Node, Name]) -> None:
        super().__init__(order)
        self.signals = signals
        self.named: dict[Node, list[Name]] = {}
        self.given: list[tuple[Node, Operand]] = []  # each share, with the node that got it

    def alias(self, node: Node, gradient: Operand) -> Operand:
        alias = record(identity, (gradient,), {}, raw(gradient))
        self.named[alias] = [self.signals[node]]
        self.given.append((node, alias))
        return alias

    def shares(self, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
        gradient = self.alias(node, gradient) if node in self.signals else gradient
        x, *others = node.operands
        if node.op.activation and node.op.elementwise and not nodes_among(others):
            share = unbroadcast(chain(gradient, _prime(node.op)(*node.operands)), x)
            found = [(x, share)] * (x in self.wanted and node.op.has_rule(0))
        else:
            found = list(super().shares(node, gradient))
        self.given += found
        return found


@functools.lru_cache(maxsize=256)
def _prime(op: Primitive) -> Primitive:
    """The op's derivative as a function of its own, such as σ′, defined by the op's rule."""
    rule: Any = op.rules[0]

    def slope(*operands: Operand) -> Operand:
        return rule(op(*operands), *operands)

    def kernel(*values: Any) -> Any:
        return slope(*values) + np.zeros_like(values[0])

    rules, symbol = (None,) * len(op.rules), f"{op.symbol or op.name}′"
    return Primitive(f"{op.name}_prime", kernel, rules, True, definition=slope, symbol=symbol)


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
    op: Any = call.op
    names = Names()
    leaves = [Value(0.5) if op.elementwise else Tensor(np.ones(x.shape)) for x in call.arguments]
    given: dict[Node, list[Name]] = {
        leaf: [names.new("c" if at else "a")] for at, leaf in enumerate(leaves)
    }
    with switch(tracing=True, recording=True, origins=None):
        value = op.definition(*leaves, **dict(call.settings))
    root = record(identity, (value,), {}, raw(value))
    equations = Equations(Source({**given, root: [Name("")]}, root), names, not for_code)
    arguments = tuple(e.symbol(name, leaf.shape) for leaf, (name,) in given.items())
    *steps, last = equations.forward
    return Definition(replace(call, arguments=arguments), steps, last.right, equations.constants)


def pullback_text(node: Node, position: int, labels: Sequence[str]) -> str | None:
    """One operand's share of a node's gradient, if a line can say it.

    `labels` name the gradient, the node, and each operand.
    """
    names = Names()
    gradient, *given = map(names.new, labels)
    leaves = [early_leaf(value) for value in node.seen[1:]]
    result = record(node.op, tuple(leaves), node.settings, node.seen[0])
    result.requires_grad = True
    source = Source({x: [name] for x, name in zip([result, *leaves], given)}, result)
    signals = {leaves[position]: names.new("share")}
    source = with_gradients(source, signals, e.symbol(gradient, node.shape))
    lines = Equations(source, names, textbook=False).backward
    return Text()(lines[0].right) if len(lines) == 1 else None
