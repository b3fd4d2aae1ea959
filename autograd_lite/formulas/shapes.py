"""Give each line the shape of its result, with the name of each axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.lines import Line, Section, renamed
from autograd_lite.formulas.names import OF_A_LAYER, ROWS, Count, Index
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page
from autograd_lite.formulas.text import Binding, Text
from autograd_lite.formulas.words import say
from autograd_lite.graph.axes import axis_name


def with_shapes(sections: Sequence[Section], notation: Notation, least: int = 0) -> list[Section]:
    """Only a result with at `least` so many axes gets its shape."""
    width, found = Page(sections, notation).width, []
    for section in sections:
        lines = [
            replace(x, axes=_axes(x, notation, width)) if len(x.left.shape) >= least else x
            for x in section.lines
        ]
        where = list(section.where)
        if any(length.startswith(width) for x in lines for length, _ in x.axes or ()):
            where.append(say("width", width, "l"))
        found.append(replace(section, lines=lines, where=where))
    return found


def _axes(line: Line, notation: Notation, width: str) -> tuple[tuple[str, str], ...]:
    """Where the layers of a general rule differ in width, that of layer l is M(l)."""
    axes = []
    for at, axis in enumerate(line.left.shape):
        length = renamed(e.length(axis), lambda _: replace(ROWS, stem=notation.count))
        text = Text()(length, Binding.SIDE_BY_SIDE)
        if line.loop and len({x.left.shape[at] for x in line.covers}) > 1:
            text = f"{width}({_layer_along(line, at)})"
        axes.append((text, axis_name(axis)))
    return tuple(axes)


def _layer_along(line: Line, axis: int) -> Count:
    """The layer whose units this axis of the result runs along."""
    if line.name.layer_role in OF_A_LAYER:
        return line.name.number
    role = "hidden_signal" if axis == len(line.left.shape) - 1 else "activation"
    names = [x.name for x in e.walk(line.right) if isinstance(x, e.Symbol)]
    return next((x.number for x in names if x.role == role), Index("l"))
