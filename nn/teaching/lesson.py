"""`animate`: the worked example of one step, told line by line on the diagram of units."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from autograd_lite.interface import ALL, Animation, Line, Name, Step, Term, Text, say
from autograd_lite.interface import expressions as e
from nn.layers.module import Module
from nn.teaching.columns import Column, columns_of
from nn.teaching.diagram import Diagram
from nn.teaching.explanation import explain
from nn.training.forward import chosen_loss, prepare_exercise


def animate(model: Module, x: Any, y: Any) -> Animation:
    """One step on the first example: x, z, ŷ forward; δ and each s backward; then the updates."""
    x, y = prepare_exercise(model, x, y, chosen_loss(model))
    worked, columns = explain(model, x[:1], y[:1]), columns_of(model)
    rules, values = worked._rules, {**worked.values, "x": x[:1]}
    layers = [column for column in columns if column.layer is not None]

    # The column that each line of the formulas is about.
    homes: dict[Name, list[Column]] = {}
    for column in columns:
        for name in column.names or [column.name]:
            homes.setdefault(name, []).append(column)
    readings = {x: [("", values[x.name.code])] for x in columns if x.name.code in values}
    for column in layers:
        if (signal := column.names[-1]).code in values and column in readings:
            readings[column].append((signal.stem, values[signal.code]))
    updated = dict(zip(model.parameters(), worked.updated_weights))
    diagram = Diagram(columns, readings, {w: updated[w] for w in rules.trained})

    def focus(column: Column, phase: str) -> dict[str, int]:
        own = diagram.kernel_ids[column] + diagram.bias_ids[column]
        if phase == "update":
            return dict.fromkeys(diagram.number_ids[column] + own, ALL)
        if phase == "forward":
            return dict.fromkeys(diagram.unit_ids[column], 2) | dict.fromkeys(own, 0)
        leaving = [name for x in layers if column in x.sources for name in diagram.kernel_ids[x]]
        return dict.fromkeys(diagram.unit_ids[column] + leaving, ALL)

    def rows_of(lines: Sequence[Line]) -> list[str]:
        return ["".join(row).strip() for line in lines for row in Text().rows(line)]

    given, *sections = worked._sections
    title = f"Pick an example: the first of {len(x):,}" if len(x) > 1 else "Start from the example"
    inputs = {name: n for x in homes[rules.named.x] for name, n in focus(x, "forward").items()}
    steps = [Step(title, rows_of([*given.lines[:2], given.lines[-1]]), inputs)]
    for section in (section for section in sections if section.kind != "gradients"):
        for places, group in itertools.groupby(section.lines, lambda x: homes.get(x.name, [])):
            lines, shown = list(group), [x for x in places if x in diagram.columns]
            if shown or not places:
                used = set().union(*(_ops(line.right) for line in lines))
                where = [
                    Text().any(say("where", x))
                    for x in section.where
                    if isinstance(x, Line) and _ops(x.left) & used
                ]
                lit = {name: n for x in shown for name, n in focus(x, section.kind).items()}
                names = ", ".join(Text().name(line.name) for line in lines[-2:])
                notes = "".join(f", {Text().any(note)}" for note in section.notes)
                steps.append(
                    Step(
                        f"{Text().any(say(section.kind))}: {names}{notes}",
                        rows_of(lines) + where,
                        lit,
                    )
                )
    groups = (diagram.unit_ids, diagram.number_ids, diagram.kernel_ids, diagram.bias_ids)
    covered = {name: 1 for group in groups for names in group.values() for name in names}
    return Animation(diagram.drawing, covered, steps)


def _ops(x: Term) -> set[Any]:
    return {part.op for part in e.walk(x) if isinstance(part, e.Apply)}
