"""What a function that a formula calls means, read off a trace of its definition."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, Tensor, Value, raw
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.expressions import Apply, Numeric, Term
from autograd_lite.formulas.lines import Line
from autograd_lite.formulas.names import Name, Names
from autograd_lite.graph.axes import length_for, rows_in
from autograd_lite.graph.rows import AnyRows
from autograd_lite.graph.tracing import Trace, record
from autograd_lite.ops.arithmetic import identity
from autograd_lite.ops.facts import Printing, Rewriting
from autograd_lite.ops.record import is_built_in


@dataclass
class Definition:
    """What a function means: its value, `result`, for the arguments of `call`."""

    call: Apply
    steps: list[Line]
    result: Term
    constants: dict[Name, Numeric]


def function_key(call: Apply) -> Hashable:
    """Calls with the same key share a definition."""
    shapes = tuple(x.shape for x in call.arguments)
    return call.op if call.op.elementwise else (call.op, call.settings, shapes)


def definitions(
    expressions: Iterable[Term], for_code: bool, activations: bool = False
) -> list[Definition]:
    """Define each function that is called.

    Text needs only those that the catalogue lacks, and if it is asked for them the `activations`.
    """
    found: dict[Hashable, Definition] = {}
    pending = list(expressions)
    for expression in pending:  # grows, since a definition may use other functions
        for call in e.walk(expression):
            if (
                not isinstance(call, Apply)
                or not Rewriting.of(call.op).definition
                or function_key(call) in found
            ):
                continue
            is_an_activation = call.op.elementwise and Printing.of(call.op).activation
            if for_code or not is_built_in(call.op) or (activations and is_an_activation):
                found[function_key(call)] = new = _define(call, for_code)
                pending += [*(line.right for line in new.steps), new.result]
    return list(found.values())


def _define(call: Apply, for_code: bool) -> Definition:
    """Run the definition on fresh symbols."""
    op, names = call.op, Names()
    letters = [names.new("c" if at else "a") for at in range(len(call.arguments))]

    def body(*leaves: Node) -> Node:
        value = Rewriting.of(op).definition(*leaves, **dict(call.settings))  # type: ignore[misc]
        return record(identity, (value,), {}, raw(value))

    def trace(rows: int) -> Trace:
        shapes = [
            [max(length_for(axis, rows), rows_in(axis) * rows) for axis in x.shape]
            for x in call.arguments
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
