"""Run the backward loop on a graph's nodes, and keep what a reader wants to see by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograd_lite.core.backward import Watcher, backpropagate, between, filled
from autograd_lite.core.floats import Operand
from autograd_lite.core.mode import switch
from autograd_lite.core.node import NO_SETTINGS, Node, Tensor, Value, nodes_among, raw, record
from autograd_lite.core.op import CATALOGUE, Op
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.expressions import Apply, Line, Term
from autograd_lite.formulas.names import Name, Names, derivative_name
from autograd_lite.formulas.notation import Text
from autograd_lite.ops.arithmetic import identity


def with_gradients(source: Source, signals: Mapping[Node, Name], seed: Term) -> Source:
    """Add the gradient graph. `signals` names some nodes' gradients; the root's is `seed`."""
    root = source.root
    start = record(None, (), (filled(root, 1.0),), NO_SETTINGS, False)
    watcher = _Naming(signals)
    order = between(list(signals), [root])
    with switch(tracing=True, recording=True, origins=None):
        gradients = backpropagate(order, {root: start}, symbolic=True, watcher=watcher)
    meanings = {
        gradient: e.product(seed, e.symbol(derivative_name(source.names[root][-1], names[-1])))
        for node, names in source.names.items()
        if isinstance(gradient := gradients.get(node), Node) and not seed.parts
    }
    names = {**source.names, **watcher.named}
    return replace(source, names=names, known={start: seed}, meanings=meanings)


class _Naming(Watcher):
    def __init__(self, signals: Mapping[Node, Name]) -> None:
        self.signals = signals
        self.named: dict[Node, list[Name]] = {}
        self.primes: dict[Op, Op] = {}

    def gradient(self, node: Node, gradient: Operand) -> Operand:
        if node not in self.signals:
            return gradient
        # A node of its own, since the gradient may be a node that already has another name.
        value = raw(gradient)
        alias = record(identity, (gradient,), (value, value), NO_SETTINGS, False)
        self.named[alias] = [self.signals[node]]
        return alias

    def partial(self, node: Node, position: int, partial: Operand) -> Operand:
        op = node.op
        if op is None or not op.primed or position or nodes_among(node.operands[1:]):
            return partial
        if op not in self.primes:
            self.primes[op] = _prime(op)
        return self.primes[op](*node.operands)


def _prime(op: Op) -> Op:
    """The op's derivative as a function of its own, such as σ′, defined by the op's rule."""
    rule: Any = op.rules[0]

    def slope(*operands: Operand) -> Operand:
        return rule(op(*operands), *operands)

    def kernel(*values: Any) -> Any:
        return slope(*values) + np.zeros_like(values[0])

    rules, symbol = (None,) * len(op.rules), f"{op.symbol or op.name}′"
    return Op(f"{op.name}_prime", kernel, rules, elementwise=True, definition=slope, symbol=symbol)


@dataclass
class Definition:
    """What a function means: its value, `result`, for the arguments of `call`."""

    call: Apply
    steps: list[Line]
    result: Term
    constants: dict[Name, Any]


def function_key(call: Apply) -> Any:
    """Calls with the same key share a definition."""
    return (
        call.op if call.op.elementwise else (call.op, call.settings, len(call.arguments[0].shape))
    )


def definitions(expressions: Iterable[Term], for_code: bool) -> list[Definition]:
    """Define each function that is called. Text needs only those that the catalogue lacks."""
    found: dict[Any, Definition] = {}
    pending = list(expressions)
    for expression in pending:  # grows, since a definition may use other functions
        for call in e.walk(expression):
            if not isinstance(call, Apply) or not call.op.definition or function_key(call) in found:
                continue
            if for_code or CATALOGUE.get(call.op.name) is not call.op:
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
    root = record(identity, (value,), (raw(value),), NO_SETTINGS, False)
    equations = Equations(Source({**given, root: [Name("", "")]}, root), names, not for_code)
    arguments = tuple(e.symbol(name, leaf.shape) for leaf, (name,) in given.items())
    *steps, last = equations.forward
    return Definition(replace(call, arguments=arguments), steps, last.right, equations.constants)


def pullback_text(node: Node, position: int, labels: Sequence[str]) -> str | None:
    """One operand's share of a node's gradient, if a line can say it.

    `labels` name the gradient, the node, and each operand.
    """
    names = Names()
    gradient, *given = map(names.new, labels)
    leaves = [record(None, (), (value,), NO_SETTINGS, False) for value in node.seen[1:]]
    result = record(node.op, tuple(leaves), node.seen, node.settings, True)
    source = Source({x: [name] for x, name in zip([result, *leaves], given)}, result)
    signals = {leaves[position]: names.new("share")}
    source = with_gradients(source, signals, e.symbol(gradient, node.shape))
    lines = Equations(source, names, textbook=False).backward
    return Text()(lines[0].right) if len(lines) == 1 else None
