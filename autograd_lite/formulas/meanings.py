"""Write things as people do, and say what a reader could not know: σ′, ⋆, and each constant."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.definitions import definitions
from autograd_lite.formulas.equations import Equations
from autograd_lite.formulas.expressions import Apply, Factor, Numbers, Ones, Sum, Symbol, Term
from autograd_lite.formulas.lines import Line, Section, factors_in, mapped, with_factors
from autograd_lite.formulas.names import ROWS, Name
from autograd_lite.formulas.text import only_adds_axes
from autograd_lite.formulas.typography import lowered
from autograd_lite.formulas.words import say
from autograd_lite.ops.facts import Meaning, Printing
from autograd_lite.ops.record import unlisted

_mean = unlisted("mean", np.mean, layout="statistic")


def with_meanings(
    sections: Iterable[Section], equations: Equations, weights: Iterable[Name] = ()
) -> list[Section]:
    codes = {name.code for name in weights}
    sections = [_in_stacks(section, codes) for section in sections if section.lines]
    calls = [x for x in factors_in(sections) if isinstance(x, Apply)]
    averaged = {x.setting("axis") for x in calls if Printing.of(x.op).layout == "statistic"}
    sections = mapped(sections, lambda x: _plainer(x, averaged))

    # Ops that share their settings, as a convolution and its gradients do, share a mark if needed.
    kinds: dict[Any, list[Any]] = defaultdict(list)
    for call in calls:
        known = kinds[tuple(dict(call.settings))]
        if call.settings not in known:
            known.append(call.settings)

    def marked(part: Any) -> Any:
        if not (isinstance(part, Apply) and Printing.of(part.op).legend):
            return part
        known = kinds[tuple(dict(part.settings))]
        is_marked = len(known) > 1 and Printing.of(part.op).layout != "statistic"
        mark = lowered(str(known.index(part.settings) + 1)) if is_marked else ""
        return replace(part, symbol=(Printing.of(part.op).symbol or part.op.name) + mark)

    found = definitions(map(e.term, calls), for_code=False)
    where: list[Any] = [Line(e.term(x.call), x.result, remarks=tuple(x.steps)) for x in found]
    legends = [marked(x) for x in calls if Printing.of(x.op).legend]
    where += [
        say("formula", Printing.of(x.op).legend(x.symbol, **dict(x.settings))) for x in legends
    ]
    where += [Line(e.symbol(name), e.term(Numbers(x))) for name, x in equations.constants.items()]
    at = next((at for at, x in enumerate(sections) if x.kind == "backward"), len(sections) - 1)
    sections = with_factors(sections, marked)
    if sections:
        sections[at] = replace(sections[at], where=[*sections[at].where, *dict.fromkeys(where)])
    return sections


def _in_stacks(section: Section, weights: Collection[str]) -> Section:
    """A weight with a matrix for each head is written as that stack, however it is stored."""
    is_about_weights = section.kind in ("gradients", "update")

    def stacked(part: Any) -> Any:
        x = (
            part.arguments[0].alone
            if isinstance(part, Apply) and Meaning.of(part.op).moves
            else None
        )
        is_weight = isinstance(x, Symbol) and x.name.code in weights
        if x is None or len(part.shape) != 3 or not (is_weight or is_about_weights):
            return part
        axes = dict(part.settings).get("axes", ())
        if is_weight and axes == (1, 2, 0):
            return replace(part, settings=(("axes", (0, 2, 1)),))
        is_stack = axes == (1, 0, 2) or (Meaning.of(part.op).picks and len(x.shape) == 2)
        return replace(x, shape=part.shape) if is_stack else part

    return with_factors(section, stacked) if weights else section


def _plainer(term: Term, averaged: Collection[Any]) -> Term:
    """Beside a deviation, Σ x / 8 is a mean. And what is repeated along an axis needs no ones."""

    def visit(part: Factor) -> Factor:
        inner = tuple(_plainer(x, averaged) for x in e.children(part))
        if isinstance(part, Apply):
            return replace(part, arguments=inner)
        return replace(part, terms=inner) if isinstance(part, Sum) else part

    term = Term(term.coefficient, *(tuple(map(visit, x)) for x in (term.factors, term.divisors)))
    for call in (x for x in term.factors if isinstance(x, Apply)):
        if only_adds_axes(call):
            term = replace(term, factors=tuple(x for x in term.factors if not isinstance(x, Ones)))
        elif (
            Meaning.of(call.op).sums
            and call.setting("keepdims")
            and call.setting("axis") in averaged
        ):
            scaled = term * call.arguments[0].count(call.setting("axis"))
            if math.isclose(abs(scaled.coefficient), 1) and Symbol(ROWS) not in scaled.parts:
                factors = tuple(replace(x, op=_mean) if x == call else x for x in scaled.factors)
                term = Term(round(scaled.coefficient), factors, scaled.divisors)
    return term
