"""An optimizer's update as equations, traced from the code that runs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from autograd_lite import Tensor, Value
from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, Operand
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.lines import Line, Section, factors_in, renamed
from autograd_lite.formulas.names import Name, Names, derivative
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.words import say
from autograd_lite.graph.tracing import Trace
from nn.training.optimizers import Optimizer


def update_by(
    optimizer: Optimizer | None, notation: Notation, taken: Collection[str] = ()
) -> Section | None:
    """None for plain gradient descent, whose update is printed weight by weight.

    The rest of the page has given a meaning to the letters that are `taken`.
    """
    if optimizer is None:
        return None
    reserved = {*notation.letters, notation.function, *taken} - {notation.rate}
    names = Names(reserved)
    rate, loss = names.new(notation.rate), Name(notation.loss)
    gradient = "d" if "g" in reserved else "g"
    count = notation.iteration or next((x for x in "tτκ" if x not in reserved), "t")
    w = names.new(
        notation.weight.lower(), role="" if notation.weight.lower() in taken else "weight"
    )
    own = [f"{x}_{w.stem}" if x in reserved else x for x in optimizer.slot_names]  # m_w is w's m.
    g, t, *slots = map(names.new, [gradient, count, *own])

    def step(weight: Node, gradient: Node, alpha: Node, count: Node, *state: Node) -> list[Operand]:
        (clipped,) = optimizer._within_limits([gradient])
        size = optimizer._step_size_at(alpha, count)
        new, *new_state = optimizer.update(weight, clipped, size, *state)
        return [clipped, size, *new_state, new]

    arrays = [Tensor(np.ones(2)) for _ in (w, g, *slots)]
    with switch(origins=None):
        trace = Trace(step, *arrays[:2], Value(0.01), Value(1.0), *arrays[2:])
    named: dict[Node, list[Name]] = {
        x: [name] for x, name in zip(trace.inputs, [w, g, rate, t, *slots])
    }
    olds = {}
    for node, old in zip(trace.result, [g, rate, *slots, w]):
        if isinstance(node, Node) and node not in named:
            named[node] = [new := replace(old, after="′", code=f"{old.code}_new")]
            olds[new] = old
    lines = Equations(
        Source(named, max(named, key=lambda x: x.serial)), names, textbook=True
    ).forward
    if [x.right for x in lines] == [e.symbol(w, (2,)) - e.symbol(rate) * e.symbol(g, (2,))]:
        return None

    # A new value takes the old one's letter, unless a later line still needs the old one.
    for at in range(len(lines)):
        line = lines[at]
        old = olds.get(line.name, rate)
        later = [
            x.name
            for x in factors_in([x.right for x in lines[at + 1 :]])
            if isinstance(x, e.Symbol)
        ]
        if old != rate and old not in later:
            lines[at] = replace(line, relation="←")
            lines = renamed(lines, lambda x, new=line.name, old=old: old if x == new else x)  # type: ignore[misc]
    used = {x.name for x in factors_in(lines) if isinstance(x, e.Symbol)}
    meaning = Line(e.symbol(g), e.symbol(derivative(loss, w)))
    notes = [say("optimizer", Name(type(optimizer).__name__), w, meaning)]
    if t in used:
        notes.append(say("step count", t))
    where = [say("from zero", slot) for slot in slots]
    if optimizer.global_clipnorm:
        where.append(say("all together", g))
    return Section("update", lines, notes, where)
