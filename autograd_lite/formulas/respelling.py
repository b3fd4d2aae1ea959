"""Put a derivation into a notation. Until here, every name has the default's letter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Numbers
from autograd_lite.formulas.index_form import IndexForm
from autograd_lite.formulas.lines import Line, Section, factors_in, renamed, with_factors
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.rules import prime
from autograd_lite.formulas.text import sum_over
from autograd_lite.formulas.words import say
from autograd_lite.ops.record import Primitive


def respelled(
    sections: Sequence[Section],
    notation: Notation,
    biases: Mapping[Name, Name],
    output: Any,
    function: Primitive | None,
) -> list[Section]:
    """`output` is that layer's number, and `function` the activation that the layers share."""

    def lettered(name: Name) -> Name:
        if name.role == "output_signal" and notation.output_signal == notation.hidden_signal:
            name = replace(name, number=output)
        return replace(name, stem=getattr(notation, name.role, name.stem))

    def shared(part: Factor) -> Factor:
        if isinstance(part, Apply) and function and part.op in (function, prime(function)):
            return replace(part, symbol=notation.function + "′" * (part.op is not function))
        return part

    sections = renamed(list(sections), lettered)
    if function and notation.function:
        sections = with_factors(sections, shared)
        at = next(at for at, x in enumerate(sections) if x.kind == "forward")
        same = Line(
            e.symbol(Name(notation.function)), e.symbol(Name(function.symbol or function.name))
        )
        sections[at] = replace(sections[at], where=[same, *sections[at].where])
    if notation.form == "index":
        sections = IndexForm(sections, biases, notation).sections()
    elif notation.unit_first:
        sections = _in_columns(sections, notation.indices[0])
    return renamed(sections, _number_above) if notation.layers == "above" else sections


def _number_above(name: Name) -> Name:
    return name if name.number is None else replace(name, number=None, above=str(name.number))


def _in_columns(sections: list[Section], example: str) -> list[Section]:
    """Transpose everything, so that an example is a column. Past two axes that has no meaning."""

    def turned(part: Factor) -> Factor:
        if isinstance(part, Numbers):
            return replace(
                part,
                value=np.reshape(part.value, (-1, 1))
                if np.ndim(part.value) == 1
                else np.transpose(part.value),
            )
        if isinstance(part, Apply) and part.op.product:
            return replace(part, arguments=part.arguments[::-1])
        if isinstance(part, Apply) and part.op.layout == "chain":
            return replace(part, settings=(("reversed", True),))
        if (
            isinstance(part, Apply)
            and part.op.layout == "sum"
            and part.setting("axis") == (0,)
            and part.shape
        ):
            return replace(part, op=sum_over, settings=(("under", example),))
        return part

    parts = factors_in(sections)
    if any(
        len(x.shape) > 2
        or (isinstance(x, Apply) and (x.op.picks or x.op.variadic or x.op.reverses))
        for x in parts
    ):
        return [
            replace(x, notes=[*x.notes, say("rows")]) if x.kind == "forward" else x
            for x in sections
        ]
    return with_factors(sections, turned)
