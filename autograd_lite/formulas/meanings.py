"""Write things as people do, and say what a reader could not know: σ′, ⋆, and each constant."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

from autograd_lite.core.floats import Shape
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.definitions import definitions
from autograd_lite.formulas.equations import Equations, needs_defining
from autograd_lite.formulas.expressions import Apply, Factor, Numbers, Ones, Sum, Symbol, Term
from autograd_lite.formulas.lines import Line, Section, factors_in, mapped, with_factors
from autograd_lite.formulas.names import ROWS
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page
from autograd_lite.formulas.text import only_adds_axes
from autograd_lite.formulas.typography import lowered
from autograd_lite.formulas.words import Words, say
from autograd_lite.graph.axes import rows_in
from autograd_lite.ops.facts import Meaning, Printing
from autograd_lite.ops.indexing import spelled_out
from autograd_lite.ops.normalization import mean_op


def with_meanings(sections: Iterable[Section], equations: Equations) -> list[Section]:
    sections = [section for section in sections if section.lines]
    calls = [x for x in factors_in(sections) if isinstance(x, Apply)]
    averaged = {x.setting("axis") for x in calls if Printing.of(x.op).layout == "statistic"}
    sections = mapped(sections, lambda x: _plainer(x, averaged))

    # Ops that share their settings, as a convolution and its gradients do, share a mark if needed.
    kinds: dict[Hashable, list[Hashable]] = defaultdict(list)
    for call in calls:
        known = kinds[tuple(dict(call.settings))]
        if needs_defining(call.op) and call.settings not in known:
            known.append(call.settings)

    def marked(part: Factor) -> Factor:
        if not (isinstance(part, Apply) and needs_defining(part.op)):
            return part
        known = kinds[tuple(dict(part.settings))]
        mark = lowered(str(known.index(part.settings) + 1)) if len(known) > 1 else ""
        return replace(part, symbol=(Printing.of(part.op).symbol or part.op.name) + mark)

    is_flat = Page(sections, Notation()).is_flat
    found = definitions(map(e.term, calls), for_code=False, activations=not is_flat)
    where: list[Line | Words] = [
        Line(e.term(x.call), x.result, remarks=tuple(x.steps)) for x in found
    ]
    where += [
        say("formula", legend(x.op.name)) for x in calls if (legend := Printing.of(x.op).legend)
    ]
    for name, value in equations.constants.items():
        where.append(Line(e.symbol(name), e.term(Numbers(value, is_given=True))))
    sections = with_factors(sections, marked)
    # A short page has all its definitions together, and a longer one has each after its first use.
    used = [set(map(_what_it_is, factors_in(x.lines))) for x in sections]
    usual = next((at for at, x in enumerate(sections) if x.kind == "backward"), len(sections) - 1)
    for item in dict.fromkeys(where):
        at = usual
        if isinstance(item, Line) and not is_flat:
            defined = _what_it_is(item.left.factors[0])
            at = next((at for at, parts in enumerate(used) if defined in parts), usual)
        sections[at] = replace(sections[at], where=[*sections[at].where, item])
    return sections


def _what_it_is(part: Factor) -> Hashable:
    return part.name if isinstance(part, Symbol) else getattr(part, "op", None)


def _plainer(term: Term, averaged: Collection[Shape]) -> Term:
    """Beside a deviation, Σ x / 8 is a mean. And what is repeated along an axis needs no ones."""

    def visit(part: Factor) -> Factor:
        inner = tuple(_plainer(x, averaged) for x in e.children(part))
        if isinstance(part, Apply):
            return replace(part, arguments=inner)
        return replace(part, terms=inner) if isinstance(part, Sum) else part

    term = Term(term.coefficient, *(tuple(map(visit, x)) for x in (term.factors, term.divisors)))
    for call in (x for x in term.factors if isinstance(x, Apply)):
        is_a_sum = Meaning.of(call.op).sums and call.setting("keepdims")
        if only_adds_axes(call) and len(call.shape) == len(term.shape):
            term = _without_ones(term, call)
        elif is_a_sum and call.setting("axis") in averaged:
            term = _as_a_mean(term, call)
    return term


def _without_ones(term: Term, call: Apply) -> Term:
    """The axes that this call adds take their lengths from the ones, which can then go."""
    key = spelled_out(call.setting("key"), len(call.arguments[0].shape))
    new = {at: term.shape[at] for at, part in enumerate(key) if part is None}
    repeated = replace(call, shape=tuple(new.get(at, own) for at, own in enumerate(call.shape)))
    factors = [repeated if x is call else x for x in term.factors if not isinstance(x, Ones)]
    shorter = replace(term, factors=tuple(factors))
    is_the_same = shorter.shape == term.shape and not any(map(rows_in, new.values()))
    return shorter if is_the_same and len(factors) < len(term.factors) else term


def _as_a_mean(term: Term, call: Apply) -> Term:
    """The term with this sum as a mean, if it divides by just the sum's count."""
    scaled = term * call.arguments[0].count(call.setting("axis"))
    has_cancelled = len(scaled.factors) == len(term.factors) and Symbol(ROWS) not in scaled.parts
    if not (has_cancelled and math.isclose(abs(scaled.coefficient), 1)):
        return term
    factors = tuple(replace(x, op=mean_op) if x == call else x for x in scaled.factors)
    return Term(round(scaled.coefficient), factors, scaled.divisors)
