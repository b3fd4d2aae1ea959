"""Index form as books write it for a dense net: small indices, one letter a layer, and w₀."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Numbers, Numeric, Sum, Symbol, Term
from autograd_lite.formulas.index_form import IndexForm
from autograd_lite.formulas.indices import Letter, Place, Places
from autograd_lite.formulas.lines import Line, Section, Side, renamed
from autograd_lite.formulas.names import Index, Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page
from autograd_lite.formulas.words import Words
from autograd_lite.graph.axes import Axis, axis_name, rows_in
from autograd_lite.ops.facts import Meaning, Printing

_ZERO = Place((), -1)  # The bias comes before the first input.


class BookForm(IndexForm):
    """`biases` gives the bias that goes with each kernel."""

    def __init__(self, page: Page, notation: Notation, biases: Mapping[Name, Name]) -> None:
        super().__init__(page, notation)
        self.biases = {kernel.code: bias.code for kernel, bias in biases.items()}
        self.biases = self.biases if notation.bias_in_weights else {}
        self.input, self.hidden, self.output = (
            page.letters[x] for x in ("input", "unit", "output")
        )
        roles = [name.role for name in page.names]
        self.last = roles.count("pre_activation") + notation.first_layer - 1
        self.has_general_rule = any(isinstance(x.number, Index) for x in page.names)
        # A layer's number may be left out only if no name of the user's then looks the same.
        needs_numbers = self.has_general_rule or any(
            x.stem in notation.letters and x.code and not (x.role or x.number) for x in page.names
        )
        is_short = roles.count("pre_activation") <= 2 and roles.count("weight") <= 2
        self.by_letter = notation.layers == "by letter" and is_short and not needs_numbers
        self.unnumbered: set[str] = set()  # The names with these roles need no layer's number.
        if self.by_letter:
            self.unnumbered = set(roles) - {"", "signal"}
        elif not needs_numbers and notation.output_signal != notation.hidden_signal:
            self.unnumbered = {x for x in ("activation", "hidden_signal") if roles.count(x) == 1}
        self.has_limits, self.keeps_lone_units = notation.marks_examples, self.by_letter
        self._augmented: list[Name] = []  # The current line uses the entry 0 of these.

    def section(self, section: Section) -> Section:
        def unnumbered(name: Name) -> Name:
            return replace(name, number=None) if name.role in self.unnumbered else name

        return renamed(super().section(section), unnumbered)

    def lines(self, section: Section) -> list[Line]:
        if section.kind in ("gradients", "update"):
            return self._weight_lines(section.lines)
        if section.kind != "given":
            return [*map(self.line, section.lines)]
        # The given weights get the indices and the layout that they have in the updates.
        found: list[Line] = []
        for is_weight, group in itertools.groupby(section.lines, lambda x: bool(x.left.shape)):
            if is_weight:
                lines = self._weight_lines(
                    [Line(x.left, x.left, after=(Side(x.right),)) for x in group]
                )
                found += [replace(x, right=x.after[-1].right, after=()) for x in lines]
            else:
                found += group
        return found

    def line(self, line: Line, at: Places | None = None) -> Line:
        self._augmented = []
        line = super().line(line, at)
        return replace(line, remarks=(*line.remarks, *self._zeroth_entries()))

    def _zeroth_entries(self) -> list[Line]:
        names = (replace(x, below=(_ZERO + 1,)) for x in dict.fromkeys(self._augmented))
        return [Line(e.symbol(name), Term()) for name in names]

    def _ranges(self, at: Places, right: Term) -> list[Words]:
        return []  # Each index runs over the units of its layer.

    def _weight_lines(self, lines: Sequence[Line]) -> list[Line]:
        """A bias joins its kernel's line, as w₀, where it can."""
        found, pending = [], list(lines)
        while pending:
            line = pending.pop(0)
            name, shape = _subject(line), line.left.shape
            # Where no step leads to it, j counts any layer's inputs, as it does in the lecture.
            is_plain = not line.before and self.notation.layers == "after"
            is_plain |= shape[:1] == (1,) and not self.by_letter
            first = self.input if is_plain else self.preferred(name, back=1)
            with self.scope():
                if shape[:1] == (1,) and len(shape) == 2 and not self.by_letter:
                    self.used.append(first)  # The lone input will need it beside a bias.
                at = self.new(shape, (first + self.preferred(name))[-len(shape) :])
                has_bias = pending and self.biases.get(name.code) == _subject(pending[0]).code
                if has_bias and self._covers(line.right, pending[0].right, at):
                    found.append(self._with_bias_row(line, pending.pop(0), first, at))
                else:
                    found.append(self.line(line, at))
        return found

    def _covers(self, kernel: Term, bias: Term, at: Places) -> bool:
        """Whether the kernel's formula, at j = 0, is the bias's."""
        entries = [self.entry(kernel, (_ZERO, *at[1:])), self.entry(bias, at[1:])]
        at_zero, own = renamed(entries, lambda x: replace(x, code=""))
        return at_zero == own

    def _with_bias_row(self, kernel: Line, bias: Line, first: str, at: Places) -> Line:
        """One line for both. `_covers` has just found which arrays need an entry 0."""
        remarks = (Line(e.symbol(Name(first)), Term(0.0), "≥"), *self._zeroth_entries())
        inputs, rows = {name.code for name in self._augmented}, kernel.left.shape[0]
        own = bias.after and bias.after[-1].right.alone
        old = [x for side in bias.after[:-1] for x in e.walk(side.right) if isinstance(x, Numbers)]
        biases = {x.name: x.value for x in old}

        def with_row(part: Factor) -> Factor:
            if not isinstance(part, Numbers):
                return part
            if part.name in inputs:  # One number alone has lost its ᵀ, so it becomes a column.
                widths = [(1, 0), (0, 0)] if np.size(part.value) == 1 else [(0, 0), (1, 0)]
                return replace(part, value=np.pad(part.value, widths, constant_values=1))
            if part.name in self.biases:
                return _above(biases[self.biases[part.name]], part)
            return part if part.name or not isinstance(own, Numbers) else _above(own.value, part)

        line = self.line(kernel, (Place.of(Letter(first, 0, rows), 1), *at[1:]))
        after = tuple(Side(e.rewritten(x.right, with_row)) for x in kernel.after)
        axes = line.axes and ((_one_more(line.axes[0][0]), line.axes[0][1]), *line.axes[1:])
        return replace(line, remarks=remarks, after=after, axes=axes)

    def preferred(self, name: Name, back: int = 0) -> str:
        """A layer keeps one letter for its units, and it is not that of the layers beside it."""
        name = name.of[1] if name.of else name
        if name.role == "input" or (back and name.number == self.notation.first_layer):
            return self.input
        if name.role in ("prediction", "output_signal", "target"):
            return self.output
        if not name.role or name.number is None:
            return self.hidden
        if isinstance(name.number, Index) and self.is_general(name):
            is_odd = (name.number.offset - back - 1) % 2
        elif isinstance(name.number, Index) or self.has_general_rule:
            is_odd = back
        else:
            is_odd = (name.number - back - self.last) % 2
        return self.hidden if is_odd else self.output

    def unit_letters(self, axis: str, preferred: str) -> list[str]:
        if self.by_letter:  # The letter says which layer it is, so a second one can only be k′.
            return [*preferred] or [self.output]
        return [*preferred, self.output, self.hidden, self.input]

    def summed_letter(self, call: Apply) -> str:
        names = [x.name for x in e.walk(call.arguments[-1]) if isinstance(x, Symbol)]
        goes_forward = len(call.arguments) > 1 and not _goes_back(call)
        if names and names[0].role == "weight" and len(call.arguments) == 1 and self.by_letter:
            return self.preferred(names[0], back=1) + self.preferred(names[0])  # as in a penalty
        return self.preferred(names[0], goes_forward) if names else ""

    def in_order(self, call: Apply, entries: list[Term]) -> list[Term]:
        """The lecture writes w x going forward, δ w going back, and δ z in an update."""
        return entries if _goes_back(call) and not self.notation.unit_first else entries[::-1]

    def arranged(self, factors: list[Term]) -> list[Term]:
        """Bishop writes h′(a) Σ w δ, which needs no brackets."""

        def has_a_sum(x: Term) -> bool:
            calls = [part for part in x.parts if isinstance(part, Apply)]
            return any(Printing.of(call.op).layout == "indexed_sum" for call in calls)

        return sorted(factors, key=has_a_sum) if self.notation.unit_first else factors

    def factor(self, part: Factor, at: Places) -> Term:
        whole = self._with_bias(part, at) if isinstance(part, Sum) else None
        return whole or super().factor(part, at)

    def _with_bias(self, part: Sum, at: Places) -> Term | None:
        """x W + b as one sum that starts at j = 0."""
        product, bias = part.terms[0].alone, part.terms[-1].alone
        if not (len(part.terms) == 2 and isinstance(product, Apply)):
            return None
        operands = [x.alone for x in product.arguments if Meaning.of(product.op).product]
        match [*operands, bias]:
            case [Symbol() as x, Symbol() as kernel, Symbol() as bias]:
                if self.biases.get(kernel.name.code) != bias.name.code or len(x.shape) != 2:
                    return None
            case _:
                return None
        self._augmented.append(x.name)
        is_lone = x.shape[1] == 1 and not self.by_letter
        preferred = self.input if is_lone else self.preferred(kernel.name, back=1)
        (place,) = self.new((Axis(2, axis_name(x.shape[1])),), preferred)
        letter = replace(place.letters[0], low=0, high=x.shape[1])
        return self.contraction(product, at, (Place.of(letter, 1),))

    def symbol(self, part: Symbol, at: Places) -> Term:
        if _ZERO in at and part.name.role != "weight":
            self._augmented.append(part.name)
            return Term()
        return super().symbol(part, at)

    def indexed(self, name: Name, shown: list[tuple[Place, int]]) -> Name:
        notation, is_weight = self.notation, name.role == "weight"
        feeds_a_layer = name.role in ("input", "activation") or name.stem == "h"
        below = []
        for at, (place, axis) in enumerate(shown):
            if rows_in(axis):
                name = replace(name, example=place if notation.marks_examples else None)
            elif axis > 1 or place != Place() + 1 or (at == 0 if is_weight else feeds_a_layer):
                below.append(place)
        if name.code in self.biases.values():
            name, is_weight = replace(name, stem=notation.weight, role="weight"), True
            below.insert(0, _ZERO + 1)
        if is_weight and notation.unit_first:
            name = replace(name, separator="")
            below.reverse()
        stem = "w" if is_weight and below and name.stem == "W" else name.stem
        return replace(name, stem=stem, below=tuple(below))


def _subject(line: Line) -> Name:
    return line.name.of[1] if line.name.of else line.name


def _goes_back(call: Apply) -> bool:
    """A signal goes back through a transposed weight."""
    last = call.arguments[-1].alone
    return isinstance(last, Apply) and Meaning.of(last.op).moves


def _above(bias: Numeric, kernel: Numbers) -> Numbers:
    return replace(kernel, value=np.concatenate([np.expand_dims(bias, -2), kernel.value], axis=-2))


def _one_more(length: str) -> str:
    return str(int(length) + 1) if length.isdigit() else f"({length}+1)"
