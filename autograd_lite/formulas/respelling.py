"""Put a derivation into a notation. Until here, every name has the default's letter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd_lite.engine import Op
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Numbers
from autograd_lite.formulas.index_form import IndexForm
from autograd_lite.formulas.lines import Line, Section, factors_in, renamed, with_factors
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.rolling import Index
from autograd_lite.formulas.text import depends_on_layout, sum_over
from autograd_lite.formulas.words import say
from autograd_lite.ops.facts import Meaning, Printing


def respelled(
    sections: Sequence[Section],
    notation: Notation,
    biases: Mapping[Name, Name],
    output: Any,
    function: Op | None = None,
    is_general: bool = False,
) -> list[Section]:
    """`output` is that layer's number, and `function` the activation that the layers share."""
    if is_general and notation.last_layer:
        output = Index(notation.last_layer)

    def lettered(name: Name) -> Name:
        if name.role == "output_signal" and notation.output_signal == notation.hidden_signal:
            name = replace(name, number=output)
        return replace(name, stem=getattr(notation, name.role, name.stem))

    def shared(part: Factor) -> Factor:
        if (
            isinstance(part, Apply)
            and function
            and function in (part.op, Printing.of(part.op).slope_of)
        ):
            return replace(
                part, symbol=notation.function + ("′" if Printing.of(part.op).slope_of else "")
            )
        return part

    sections = renamed(list(sections), lettered)
    if function and notation.function:
        sections = with_factors(sections, shared)
        at = next(at for at, x in enumerate(sections) if x.kind == "forward")
        same = Line(
            e.symbol(Name(notation.function)),
            e.symbol(Name(Printing.of(function).symbol or function.name)),
        )
        sections[at] = replace(sections[at], where=[same, *sections[at].where])
    if notation.form == "index":
        is_turned = notation.unit_first and _can_be_turned(sections)
        sections = IndexForm(sections, biases, notation).sections()
        sections = _numbers_in_columns(sections, notation.indices[0]) if is_turned else sections
    elif notation.unit_first and _can_be_turned(sections):
        sections = with_factors(sections, lambda part: _turned(part, notation.indices[0]))
    elif notation.unit_first:
        sections = [
            replace(x, notes=[*x.notes, say("rows")]) if x.kind == "forward" else x
            for x in sections
        ]
    if notation.layers == "above":
        return renamed(sections, _number_above)
    return renamed(sections, _number_below) if is_general else sections


def _number_below(name: Name) -> Name:
    """Beside aₗ, a4 is written a₄."""
    return replace(name, number=Index(str(name.number))) if type(name.number) is int else name


def _number_above(name: Name) -> Name:
    return name if name.number is None else replace(name, number=None, above=str(name.number))


def _can_be_turned(sections: list[Section]) -> bool:
    """Past two axes, and in slices, joins and the like, "an example is a column" has no meaning."""
    return not any(
        len(x.shape) > 2
        or (
            isinstance(x, Apply)
            and (Meaning.of(x.op).picks or x.op.variadic or Meaning.of(x.op).reverses)
        )
        or (isinstance(x, Apply) and depends_on_layout(x))
        for x in factors_in(sections)
    )


def _turned(part: Factor, example: str) -> Factor:
    """Transposed, so that an example is a column."""
    if isinstance(part, Numbers):
        value = np.atleast_2d(part.value) if np.ndim(part.value) else part.value
        has_steps = 0 < len(part.shape) < np.ndim(part.value)  # The steps of a loop stay in front.
        return replace(
            part, value=np.moveaxis(value, int(has_steps), -1) if np.ndim(value) else value
        )
    if not isinstance(part, Apply):
        return part
    if Meaning.of(part.op).product:
        return replace(part, arguments=part.arguments[::-1])
    if Printing.of(part.op).layout == "chain":
        return replace(part, settings=(("reversed", True),))
    if Meaning.of(part.op).sums and part.setting("axis") == (0,) and part.shape:
        return replace(part, op=sum_over, settings=(("under", example),))
    return part


def _numbers_in_columns(sections: list[Section], example: str) -> list[Section]:
    """Formulas in index form have no layout, but the numbers of a worked example do."""

    def turned(line: Line) -> Line:
        right, after = with_factors((line.right, line.after), lambda part: _turned(part, example))
        is_given = isinstance(line.right.alone, Numbers)
        return replace(line, right=right if is_given else line.right, after=after)

    return [replace(section, lines=[*map(turned, section.lines)]) for section in sections]
