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
from autograd_lite.formulas.names import ROWS, Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page
from autograd_lite.formulas.text import Text, only_adds_axes
from autograd_lite.formulas.typography import lowered
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.graph.axes import axis_name, rows_in
from autograd_lite.ops.facts import Meaning, Printing
from autograd_lite.ops.indexing import spelled_out
from autograd_lite.ops.normalization import mean_op

_OF_ROWS = "index k", "softmax"  # These sentences speak of rows.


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


def with_notes(sections: Iterable[Section], in_columns: bool) -> list[Section]:
    """Explain each sign, such as flat(X) or Σₚ, in the section that first prints it."""
    text, found, said = Text(), [], set[Words]()
    for section in sections:
        for line in section.lines if section.kind != "given" else ():
            text.rows(replace(line, after=()))
        new = [x for x in text.needs if x not in said]
        said.update(new)
        if in_columns:
            new = [say(f"{x.key} in columns", *x.parts) if x.key in _OF_ROWS else x for x in new]
        # What the indices run over is said in one sentence.
        indices = [x for x in new if x.key.startswith("index")]
        notes = [x for x in new if x not in indices] + [listed(*indices)] if indices else new
        found.append(replace(section, where=[*section.where, *notes]))
    return found


def by_head(section: Section, letter: str) -> Section:
    """A weight with a matrix for each head is written as that matrix, however it is stored."""
    is_about_weights = section.kind in ("gradients", "update")
    weights: dict[str, dict[Name, None]] = defaultdict(dict)  # by where their heads' axis is

    def stacked(part: Factor) -> Factor:
        if isinstance(part, Symbol) and not part.name.of and _has_a_part_for_each_head(part):
            key = ", ".join(letter if axis_name(axis) == "head" else ":" for axis in part.shape)
            weights[key][part.name] = None
        if not (isinstance(part, Apply) and Meaning.of(part.op).moves and len(part.shape) == 3):
            return part
        x, axes = part.arguments[0].alone, dict(part.settings).get("axes", ())
        if not (
            x and _has_a_part_for_each_head(part) and (isinstance(x, Symbol) or is_about_weights)
        ):
            return part
        if isinstance(x, Symbol) and axes == (1, 2, 0):
            return replace(part, settings=(("axes", (0, 2, 1)),))
        is_stack = axes == (1, 0, 2) or (Meaning.of(part.op).picks and len(x.shape) == 2)
        return replace(x, shape=part.shape) if is_stack else part

    lines = [
        replace(
            line, right=e.rewritten(line.right, stacked), after=with_factors(line.after, stacked)
        )
        for line in section.lines
    ]
    notes = [
        say("by head", listed(*map(e.symbol, names)), f"[{key}]", letter)
        for key, names in weights.items()
    ]
    if notes and section.kind == "forward":
        section = replace(section, where=[*section.where, *notes, say("colon")])
    return replace(section, lines=lines)


def _has_a_part_for_each_head(x: Factor) -> bool:
    names = [axis_name(axis) for axis in x.shape]
    return "head" in names and "example" not in names


def _plainer(term: Term, averaged: Collection[Shape]) -> Term:
    """Beside a deviation, Σ x / 8 is a mean. And what is repeated along an axis needs no ones."""

    def visit(part: Factor) -> Factor:
        inner = tuple(_plainer(x, averaged) for x in e.children(part))
        if isinstance(part, Apply):
            return replace(part, arguments=inner)
        return replace(part, terms=inner) if isinstance(part, Sum) else part

    term = Term(term.coefficient, *(tuple(map(visit, x)) for x in (term.factors, term.divisors)))
    for call in (x for x in term.factors if isinstance(x, Apply)):
        if only_adds_axes(call) and len(call.shape) == len(term.shape):
            # The new axes take their lengths from the ones.
            parts = spelled_out(call.setting("key"), len(call.arguments[0].shape))
            shape = tuple(
                n if x is None else own for x, n, own in zip(parts, term.shape, call.shape)
            )
            others = [replace(x, shape=shape) if x is call else x for x in term.factors]
            shorter = replace(term, factors=tuple(x for x in others if not isinstance(x, Ones)))
            is_fixed = not any(rows_in(n) for x, n in zip(parts, shape) if x is None)
            if len(shorter.factors) < len(others) and shorter.shape == term.shape and is_fixed:
                term = shorter
        elif (
            Meaning.of(call.op).sums
            and call.setting("keepdims")
            and call.setting("axis") in averaged
        ):
            scaled = term * call.arguments[0].count(call.setting("axis"))
            has_cancelled = len(scaled.factors) == len(term.factors)
            is_whole = math.isclose(abs(scaled.coefficient), 1) and Symbol(ROWS) not in scaled.parts
            if has_cancelled and is_whole:
                factors = tuple(replace(x, op=mean_op) if x == call else x for x in scaled.factors)
                term = Term(round(scaled.coefficient), factors, scaled.divisors)
    return term
