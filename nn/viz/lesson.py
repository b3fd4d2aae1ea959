"""`animate`: the worked example of one step, told line by line on the diagram of units."""

from __future__ import annotations

import itertools
from typing import Any

from autograd_lite.formulas.expressions import Line
from autograd_lite.formulas.notation import Text
from autograd_lite.viz.animation import ALL, Animation, Step
from nn.formulas.explanation import explain
from nn.forward import chosen_loss, prepare_exercise
from nn.module import Module
from nn.viz.columns import Column, columns_of
from nn.viz.diagram import Diagram


def animate(model: Module, x: Any, y: Any) -> Animation:
    """One step on the first example: x, z, ŷ forward; δ and each s backward; then the updates."""
    x, y = prepare_exercise(model, x, y, chosen_loss(model))
    worked, columns = explain(model, x[:1], y[:1]), columns_of(model)
    rules, values = worked._rules, {**worked.values, "x": x[:1]}
    layers = [column for column in columns if column.layer is not None]

    # The column that each line of the formulas is about.
    homes: dict[str, list[Column]] = {}
    for column in columns:
        homes.setdefault(column.name.text, []).append(column)
    readings = {x: [("", values[x.name.code])] for x in columns if x.name.code in values}
    for column in layers:
        signal, code = ("δ", "delta") if column is layers[-1] else (f"s{column.number}",) * 2
        homes[signal] = homes[f"a{column.number}"] = [column]
        if code in values and column in readings:
            readings[column].append((signal[0], values[code]))
        for weight in column.layer.parameters():
            homes.setdefault(rules.weights[weight].text, []).append(column)
    updated = dict(zip(model.parameters(), worked.updated_weights))
    diagram = Diagram(columns, readings, {w: updated[w] for w in rules.trained})

    def focus(column: Column, phase: str) -> dict[str, int]:
        own = diagram.kernel_ids[column] + diagram.bias_ids[column]
        if phase == "Update":
            return dict.fromkeys(diagram.number_ids[column] + own, ALL)
        if phase == "Forward":
            return dict.fromkeys(diagram.unit_ids[column], 2) | dict.fromkeys(own, 0)
        leaving = [name for x in layers if column in x.sources for name in diagram.kernel_ids[x]]
        return dict.fromkeys(diagram.unit_ids[column] + leaving, ALL)

    given, *sections = worked._sections
    rows = [row for line in (*given.lines[:2], given.lines[-1]) for row in worked._rows(line)]
    title = f"Pick an example: the first of {len(x):,}" if len(x) > 1 else "Start from the example"
    inputs = {name: n for column in homes["x"] for name, n in focus(column, "Forward").items()}
    steps = [Step(title, rows, inputs)]
    for section in sections:
        phase = section.heading.partition(",")[0]
        if phase == "Gradients":
            continue
        for places, lines in _by_place(section.lines, homes):
            shown = [column for column in places if column in diagram.columns]
            if shown or not places:
                rows = [row.strip() for line in lines for row in worked._rows(line)]
                rows += [f"where {Text().line(x)}" for x in section.where if _is_used(x, rows)]
                lit = {name: n for column in shown for name, n in focus(column, phase).items()}
                names = ", ".join(line.name.text for line in lines[-2:])
                steps.append(
                    Step(f"{phase}: {names}{section.heading.removeprefix(phase)}", rows, lit)
                )
    groups = (diagram.unit_ids, diagram.number_ids, diagram.kernel_ids, diagram.bias_ids)
    covered = {name: 1 for group in groups for names in group.values() for name in names}
    return Animation(diagram.drawing, covered, steps)


def _by_place(lines: Any, homes: dict[str, list[Column]]) -> list[tuple[list[Column], list[Line]]]:
    """Neighbouring lines about the same columns make one step."""
    groups = itertools.groupby(lines, lambda line: homes.get(line.name.text, []))
    return [(places, list(group)) for places, group in groups]


def _is_used(definition: Line, rows: list[str]) -> bool:
    name = Text()(definition.left).partition("(")[0]
    return any(name in row for row in rows)
