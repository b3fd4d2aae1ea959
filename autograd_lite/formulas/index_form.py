"""Rewrite matrix equations one entry at a time, with Σ over units and examples, and w₀."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Lengths, Numbers, Sum, Symbol, Term
from autograd_lite.formulas.lines import Line, Section, Side, factors_in, renamed
from autograd_lite.formulas.names import Name, derivative
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.rolling import Index
from autograd_lite.formulas.steps import UPSTREAM, nodes_and_links
from autograd_lite.formulas.text import sum_over
from autograd_lite.formulas.words import Words, say
from autograd_lite.graph.axes import fates
from autograd_lite.ops.facts import Meaning, Printing

Indices = tuple[str, ...]  # for each axis a letter, or "1" or "0"
_SPARE, _POSITIONS = "kmpruv", "pruv"
_WEIGHTS = ("weight", "recurrent_weight")


class _NoIndexForm(Exception):
    pass


class IndexForm:
    """`biases` gives the bias that goes with a kernel."""

    def __init__(
        self, sections: Sequence[Section], biases: Mapping[Name, Name], notation: Notation
    ):
        self._sections, self.notation = sections, notation
        self.pairs = {
            (kernel.code, bias.code) for kernel, bias in biases.items() if kernel.role == "weight"
        }
        self.pairs = self.pairs if notation.bias_in_weights else set()
        self.example, self.input, self.hidden, self.output = tuple(notation.indices)
        lines = [line for x in sections if x.kind in ("forward", "backward") for line in x.lines]
        self.counts = Counter(line.name.role for line in lines)
        self.is_general = any(not isinstance(x.name.number, int | None) for x in lines)
        self.last = self.counts["pre_activation"]
        # A layer's number may be left out only if no name of the user's then looks the same.
        names = {x.name for x in factors_in(lines) if isinstance(x, Symbol)}
        self.needs_numbers = any(
            x.stem in notation.letters and x.code and not (x.role or x.number) for x in names
        )
        self.needs_numbers |= self.is_general
        self.by_letter = (
            notation.layers == "by letter" and self.last <= 2 and not self.needs_numbers
        )
        self.augmented: list[Name] = []  # whose entry 0 the current line uses
        self.factors: list[Line] = []  # the values of the current line's links
        self.fanned: list[tuple[str, Term]] = []  # each index that its links sum over, and of what
        self.arrivals: list[Indices] | None = None  # while a link is read: the gradient's indices

    def sections(self) -> list[Section]:
        found = []
        for section in self._sections:
            if section.kind == "given":
                lines = self._given_lines(section.lines)
            elif section.kind in ("gradients", "update"):
                lines = self._weight_lines(section.lines)
            else:
                lines = [*map(self._line, section.lines)]
            each = [say("each example", self.example)] if section.kind == "forward" else []
            found.append(replace(section, lines=lines, notes=[*each, *section.notes]))
        # What is left, such as a line with no index form, still gets the same names.
        return renamed(found, lambda name: name if name.number is None else self._entry(name, []))

    def _letter(self, name: Name, back: int = 0) -> str:
        """A layer keeps one letter for its units, and it is not that of the layers beside it."""
        name = name.of[1] if name.of else name
        if name.role == "input" or (back and name.number == 1):
            return self.input
        if name.role in ("prediction", "output_signal", "target"):
            return self.output
        number = name.number.offset if isinstance(name.number, Index) else name.number
        if not name.role or number is None:
            return self.hidden
        is_odd = (number - back - (1 if isinstance(name.number, Index) else self.last)) % 2
        if self.is_general and isinstance(name.number, int):
            is_odd = 1 if back else 0
        return self.hidden if is_odd else self.output

    def _line(self, line: Line, indices: Indices | None = None) -> Line:
        self.augmented, self.factors, self.fanned = [], [], []
        try:
            if isinstance(line.right.alone, Numbers):
                return line
            shape = line.left.shape
            indices = indices or self._bound(shape, self._letter(line.name), (), _between(shape))

            def entry(x: Term) -> Term:
                return self._term(x, _aligned(indices, line.left.shape, x.shape), indices)

            def reason(words: Words) -> Words:
                subject, top, *rest = entry(words.parts[0]), *words.parts[1:]
                if words.key == "one path" and self.fanned:
                    return say("every unit", subject, top, *self.fanned[0])
                return say(words.key, subject, top, *rest)

            before = [
                Side(entry(x), tuple(reason(y) for y in remarks if isinstance(y, Words)))
                for x, remarks in line.before
            ]
            left, right = entry(line.left), entry(line.right)
        except _NoIndexForm:
            return line
        if self.factors:
            before[-1] = Side(before[-1].right, tuple(dict.fromkeys(self.factors)))
        return replace(line, left=left, right=right, before=tuple(before), remarks=self._remarks())

    def _given_lines(self, lines: Sequence[Line]) -> list[Line]:
        """The weights get the indices and the layout that they have in the updates."""
        found: list[Line] = []
        for is_weight, group in itertools.groupby(lines, lambda line: bool(line.left.shape)):
            if not is_weight:
                found += group
                continue
            as_results = [Line(x.left, x.left, after=(Side(x.right),)) for x in group]
            for line in self._weight_lines(as_results):
                found.append(replace(line, right=line.after[-1].right, after=()))
        return found

    def _weight_lines(self, lines: Sequence[Line]) -> list[Line]:
        """A bias joins its kernel's line, as w₀, where it can."""
        found, joined = [], set()
        for at, (line, following) in enumerate(itertools.zip_longest(lines, lines[1:])):
            if at in joined:
                continue
            name, shape = _subject(line), line.left.shape
            # Where no step leads to it, j counts any layer's inputs, as it does in the lecture.
            is_plain = (not line.before and self.notation.layers == "after") or (
                shape[:1] == (1,) and not self.by_letter
            )
            first = self.input if is_plain else self._letter(name, back=1)
            try:
                indices = self._bound(shape, (first + self._letter(name))[-len(shape) :], ())
                has_bias = following and (name.code, _subject(following).code) in self.pairs
                if has_bias and self._covers(line.right, following.right, indices):
                    indices = (first, *indices[1:])
                    remarks = (Line(e.symbol(Name(first)), Term(0.0), "≥"), *self._remarks())
                    line = replace(self._line(line, indices), remarks=remarks)
                    line = replace(line, after=_with_bias_row(line.after, following.after))
                    joined.add(at + 1)
                else:
                    line = self._line(line, indices)
            except _NoIndexForm:
                pass
            found.append(self._counted(line))
        return found

    def _counted(self, line: Line) -> Line:
        """w ← w + … as w[r+1] = w[r] + …"""
        if line.relation != "←" or not (r := self.notation.iteration) or not line.name.role:
            return line
        now = renamed(line.right, lambda x: replace(x, after=f"[{r}]") if x == line.name else x)
        return replace(
            line, left=e.symbol(replace(line.name, after=f"[{r}+1]")), right=now, relation="="
        )

    def _covers(self, kernel: Term, bias: Term, indices: Indices) -> bool:
        """Whether the kernel's formula, at j = 0, is the bias's."""
        self.augmented = []
        at_zero = self._term(kernel, ("0", *indices[1:]), indices)
        both = renamed(
            [at_zero, self._term(bias, indices[1:], indices)], lambda x: replace(x, code="")
        )
        return both[0] == both[1]

    def _remarks(self) -> tuple[Line, ...]:
        names = dict.fromkeys(self._entry(name, ["0"]) for name in self.augmented)
        return tuple(Line(e.symbol(name), Term()) for name in names)

    def _bound(
        self, axes: Lengths, preferred: str, used: Indices, positions: Collection[int] = ()
    ) -> Indices:
        """New indices for these axes. Those that are `positions` leave the units their letters."""
        indices: list[str] = []
        for at, axis in enumerate(axes):
            choices = (_POSITIONS if at in positions else "") + preferred + self.output + _SPARE
            letters = [x for x in choices if x not in (*used, *indices)]
            if getattr(axis, "per_row", 0):
                if not axis.is_example or self.example in (*indices, *used):
                    raise _NoIndexForm  # a value need not show its example, so there is only one
                indices.append(self.example)
            elif not letters:
                raise _NoIndexForm
            else:
                indices.append(letters[0])
        is_lone = [axis == 1 and not self.by_letter for axis in axes]
        return tuple("1" if lone and x != self.example else x for x, lone in zip(indices, is_lone))

    def _term(self, x: Term, indices: Indices, used: Indices) -> Term:
        def entry(part: Factor) -> Term:
            return self._factor(part, _aligned(indices, x.shape, part.shape), used)

        entries = list(map(entry, x.factors))
        if self.notation.unit_first:  # h′(a) Σ w δ, which needs no brackets
            entries.sort(
                key=lambda y: any(
                    isinstance(z, Apply) and Printing.of(z.op).layout == "indexed_sum"
                    for z in y.parts
                )
            )
        result = e.product(Term(x.coefficient), *entries)
        return result / e.product(*map(entry, x.divisors))

    def _factor(self, part: Factor, indices: Indices, used: Indices) -> Term:
        if isinstance(part, Symbol):
            return self._symbol(part, indices)
        if not isinstance(part, Sum | Apply):
            return Term()
        if isinstance(part, Sum) and (whole := self._with_bias(part, indices, used)):
            return whole
        if (
            isinstance(part, Sum)
            or part.op.elementwise
            or Printing.of(part.op).layout == "indexed_sum"
        ):
            entries = [
                self._term(x, _aligned(indices, part.shape, x.shape), used)
                for x in e.children(part)
            ]
            if isinstance(part, Sum):
                return e.total(*entries)
            return e.term(replace(part, arguments=tuple(entries), shape=()))
        if Printing.of(part.op).layout == "chain":
            return self._chain(part, indices, used)
        seen = len(self.arrivals or ())
        entry, summed = self._contracted(part, indices, used)
        return entry if len(self.arrivals or ()) > seen else self._summed(entry, summed)

    def _summed(self, entry: Term, lengths: Mapping[str, Any], start: int = 1) -> Term:
        for index, length in reversed([x for x in lengths.items() if x[0] != "1"]):
            has_limits = self.notation.marks_examples
            over = self.notation.count if index == self.example else str(int(length))
            under = f"{index}={start}" if has_limits or start != 1 else index
            shown = has_limits and (index == self.example or not self.is_general)
            entry = e.apply(sum_over, entry, under=under, over=over * shown)
        return entry

    def _contracted(
        self, call: Apply, indices: Indices, used: Indices, inner: str = ""
    ) -> tuple[Term, dict[str, Any]]:
        """An entry of a linear op is a product of entries, and some indices to sum over."""
        shapes = [x.shape for x in call.arguments]
        found = fates(call.op, call.shape, shapes, dict(call.settings))
        if not Meaning.of(call.op).linear or any(None in x for x in found):
            raise _NoIndexForm
        lost = {at: n for x, shape in zip(found, shapes) for at, n in zip(x, shape) if at < 0}
        last = call.arguments[-1].alone
        goes_back = isinstance(last, Apply) and Meaning.of(last.op).moves
        names = [x.name for x in e.walk(call.arguments[-1]) if isinstance(x, Symbol)]
        preferred = self._letter(names[0], len(shapes) > 1 and not goes_back) if names else ""
        between = {x[at] for x, shape in zip(found, shapes) for at in _between(shape)}
        positions = [at for at, fate in enumerate(lost) if fate in between]
        summed = (inner,) if inner else self._bound((*lost.values(),), preferred, used, positions)
        letters = dict(enumerate(indices)) | dict(zip(lost, summed))
        entries = [
            self._term(x, tuple(letters[at] for at in its), used + summed)
            for x, its in zip(call.arguments, found)
        ]
        # In the lecture's order: w x going forward, δ w going back, δ z in an update.
        is_in_order = goes_back and not self.notation.unit_first
        return e.product(*(entries if is_in_order else entries[::-1])), dict(
            zip(summed, lost.values())
        )

    def _with_bias(self, part: Sum, indices: Indices, used: Indices) -> Term | None:
        """x W + b as one sum that starts at j = 0."""
        product, bias = part.terms[0].alone, part.terms[-1].alone
        if (
            len(part.terms) != 2
            or not isinstance(product, Apply)
            or not Meaning.of(product.op).product
        ):
            return None
        x, kernel = (argument.alone for argument in product.arguments)
        if not (isinstance(x, Symbol) and isinstance(kernel, Symbol) and isinstance(bias, Symbol)):
            return None
        if (kernel.name.code, bias.name.code) not in self.pairs or len(x.shape) != 2:
            return None
        self.augmented.append(x.name)
        is_lone = x.shape[1] == 1 and not self.by_letter
        (index,) = self._bound(
            (2,), self.input if is_lone else self._letter(kernel.name, back=1), used
        )
        return self._summed(*self._contracted(product, indices, used, index), start=0)

    def _chain(self, call: Apply, indices: Indices, used: Indices) -> Term:
        """A link that mixes entries brings a new index, and a Σ over it."""
        (top, *nodes), links = nodes_and_links(call)
        entries, values = [self._symbol(nodes[-1], indices)], []
        summed: dict[str, Any] = {}
        for node, link in zip([top, *nodes[:-1]][::-1], links[::-1]):
            self.arrivals = arrivals = list[Indices]()
            try:
                value = self._term(
                    link, _aligned(indices, nodes[-len(entries)].shape, link.shape), used
                )
            finally:
                self.arrivals = None
            if node is not top and not arrivals:
                raise _NoIndexForm  # the link is zero, whatever arrives
            own = () if node is top else arrivals[0]
            if len(arrivals) > 1:
                fresh = self._bound(node.shape[1:], self._letter(node.name), used)
                own = (self.example, *fresh)
            summed |= {x: n for x, n in zip(own, node.shape) if x not in used}
            self.fanned += [(x, e.term(node)) for x in own if x not in (*used, self.example, "1")]
            entries.append(self._symbol(node, own))
            values.append(value if len(arrivals) == 1 else None)
            indices, used = own, used + own
        names = [x.name for x in entries]
        factors = [e.symbol(derivative(of, by)) for by, of in itertools.pairwise(names)]
        self.factors += [Line(x, y) for x, y in zip(factors, values) if y is not None][::-1]
        return self._summed(Term(1.0, tuple(x.factors[0] for x in reversed(factors))), summed)

    def _symbol(self, part: Symbol, indices: Indices) -> Term:
        name = part.name
        if name.role == UPSTREAM.role and self.arrivals is not None:
            self.arrivals.append(indices)
            return Term()
        if name.of and part.shape:
            by = self._symbol(Symbol(name.of[1], part.shape), indices)
            return e.symbol(derivative(name.of[0], by.name, name.code))
        if "0" in indices and name.role not in _WEIGHTS:
            self.augmented.append(name)
            return Term()
        feeds_a_layer = name.role in ("input", "activation") or name.stem == "h"
        shown = [
            index
            for at, (index, length) in enumerate(zip(indices, part.shape))
            if index != self.example
            and (
                length > 1 or index != "1" or (at == 0 if name.role in _WEIGHTS else feeds_a_layer)
            )
        ]
        if any(name.code == bias for _, bias in self.pairs):
            name, shown = replace(name, stem=self.notation.weight, role="weight"), ["0", *shown]
        entry = self._entry(name, shown)
        if self.notation.marks_examples and self.example in indices:
            entry = replace(entry, example=self.example)
        return e.symbol(entry)

    def _entry(self, name: Name, indices: list[str]) -> Name:
        notation, is_weight = self.notation, name.role in _WEIGHTS
        is_only = name.role in ("activation", "hidden_signal") and self.counts[name.role] == 1
        is_only &= not self.needs_numbers and notation.output_signal != notation.hidden_signal
        above = str(name.number) if notation.layers == "above" else f"({name.number})"
        if name.number is None or is_only or (self.by_letter and name.role):
            above = ""
        if is_weight and notation.unit_first:
            indices = ["".join(indices[::-1])]
        stem = name.stem.lower() if is_weight and indices and name.stem in "WU" else name.stem
        return replace(name, stem=stem, number=None, above=above, below=tuple(indices))


def _subject(line: Line) -> Name:
    return line.name.of[1] if line.name.of else line.name


def _with_bias_row(kernel: Sequence[Side], bias: Sequence[Side]) -> tuple[Side, ...]:
    """The numbers of a line that is about both, with the bias's as entry 0."""
    if not kernel:
        return ()
    both: Any = [sides[-1].right.alone for sides in (bias, kernel)]
    table = np.concatenate([np.expand_dims(both[0].value, -2), both[1].value], axis=-2)
    return (Side(e.term(replace(both[1], value=table))),)


def _aligned(indices: Indices, shape: Lengths, smaller: Lengths) -> Indices:
    """The indices of an operand that is broadcast to `shape`."""
    skipped = len(shape) - len(smaller)
    pairs = zip(indices[skipped:], shape[skipped:], smaller)
    return tuple(index if length == own else "1" for index, length, own in pairs)


def _between(shape: Lengths) -> range:
    """The axes between the examples' and the units', such as a sequence's or an image's."""
    has_examples = any(getattr(axis, "per_row", 0) for axis in shape[:1])
    return range(1, len(shape) - 1 if has_examples else 0)
