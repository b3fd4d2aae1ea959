"""Write whole lines one entry at a time, with the range of each index.

A page in index form has only such lines. A page in matrix form has them for the steps of the
chain rule, and to define a sign such as ⋆.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.chains import Chain, chain_entry
from autograd_lite.formulas.entries import Entries, NoEntry, regrouped
from autograd_lite.formulas.equations import needs_defining
from autograd_lite.formulas.expressions import Apply, Factor, Numbers, Sum, Symbol, Term
from autograd_lite.formulas.indices import Letter, Place, Places
from autograd_lite.formulas.lines import Line, Section, Side, factors_in, renamed
from autograd_lite.formulas.names import UPSTREAM, Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page
from autograd_lite.formulas.words import Words, joined, say
from autograd_lite.graph.axes import rows_in
from autograd_lite.ops.facts import Printing


class IndexForm(Entries):
    """The index form of any net. That of a dense net is a little shorter: see `BookForm`."""

    def __init__(self, page: Page, notation: Notation) -> None:
        super().__init__(page, notation)
        self._chains: list[Chain] = []  # These are in the formula that was written last.

    def section(self, section: Section) -> Section:
        self.needs = {}
        lines, notes = self.lines(section), list(section.notes)
        if section.kind == "forward":
            example = self.page.letters["example"]
            # Nielsen's x is the example itself, and not its number.
            key = "each input" if example == self.notation.input else "each example"
            notes.append(say(key, example, self.notation.count))
        if section.kind == "update" and self.notation.iteration:
            lines = [*map(self._counted, lines)]
            notes.insert(0, say("iteration", self.notation.iteration))
        return replace(section, lines=lines, notes=notes, where=[*section.where, *self.needs])

    def lines(self, section: Section) -> list[Line]:
        lines = []
        for line in map(self.line, section.lines):
            if line.name.below and not line.loop and line.after and line.after[0].right.shape:
                first, *rest = line.after  # The numbers are those of the whole array.
                after = (Side(first.right, (*first.remarks, say("all entries"))), *rest)
                line = replace(line, after=after)
            lines.append(line)
        return lines

    def line(self, line: Line, at: Places | None = None) -> Line:
        if not isinstance(line.right.alone, Numbers):
            with self.scope(), contextlib.suppress(NoEntry):
                return self._line(line, at)
        return line

    def _line(self, line: Line, at: Places | None) -> Line:
        shape, call, right = line.left.shape, line.right.alone, None
        self.lengths.clear()
        self._chains = []
        if isinstance(call, Apply) and Printing.of(call.op).layout == "regroup" and not line.before:
            at, right = self._merged(call.arguments[0], shape)
        if at is None:
            at = self.new(shape, self.preferred(line.name))
        right = right or self.broadcast(line.right, at, shape)
        ranges = self._ranges(at, right)
        before = [side for x in line.before for side in self._sides(x, at, shape)]
        if _adds_paths(line) and before[-1].right != right:
            # Each path keeps its own term, in its own place.
            sign = Term(line.before[-2].right.coefficient)
            before[-1] = Side(e.term(Sum(tuple(sign * x.filled_in for x in self._chains))))
        if self._chains:  # The values stand beside the first row that uses them.
            row = len(before) - 1 - (len(before) > len(line.before))
            before[row] = Side(before[row].right, _values(self._chains))
        remarks = [self._remark(x, at, shape) for x in line.remarks]
        return replace(
            line,
            left=self.entry(line.left, at),
            right=right,
            before=tuple(before),
            remarks=(*remarks, *ranges),
        )

    def _merged(self, x: Term, shape: e.Lengths) -> tuple[Places | None, Term | None]:
        """Where axes are only merged, the left side gets the computed index: h[2p+m] = z[p,m]."""
        with self.scope():
            inner = self.new(x.shape)
            at = regrouped(inner, x.shape, shape)
            return (None, None) if at is None else (at, self.entry(x, inner))

    def _ranges(self, at: Places, right: Term) -> list[Words]:
        """An index needs no range if it simply runs along an axis of the right side."""
        letters = [x for place in at for x in place.letters if x.kind != "example"]
        indices = {y for x in e.walk(right) if isinstance(x, Symbol) for y in x.name.below}
        spans = [
            _span(x)
            for x in letters
            if self.lengths[x] != {x.high - x.low + 1} or Place.of(x, 0) not in indices
        ]
        return [say("for", joined("both", spans))] if spans else []

    def _sides(self, side: Side, at: Places, shape: e.Lengths) -> list[Side]:
        """One step. Where a local derivative has cases, the next step puts it into the sum."""
        known = len(self._chains)
        right = self.broadcast(side.right, at, shape)
        chains = self._chains[known:]
        reasons = [self._reason(x, at, chains) for x in side.remarks if isinstance(x, Words)]
        sides = [Side(right, tuple(reasons))]
        sign = Term(side.right.coefficient)
        if len(chains) == 1 and chains[0].has_cases:
            sides.append(Side(sign * chains[0].filled_in))
        return sides

    def _reason(self, words: Words, at: Places, chains: list[Chain]) -> Words:
        whole, top, *rest = words.parts
        assert isinstance(whole, Term)
        subject = self.entry(whole, at)
        fans = [fan for x in chains for fan in x.fans if fan[0].kind != "example"]
        if words.key != "one path" or not fans:
            return say(words.key, subject, top, *rest)
        letter, node = fans[0]
        if letter.kind != "position":
            return say("every unit", subject, top, letter.text, e.term(node))
        letters = [x.text for x, other in fans if other == node and x.kind == letter.kind]
        return say("every position", subject, ",".join(letters), e.term(node))

    def _remark(self, remark: Line | Words, at: Places, shape: e.Lengths) -> Line | Words:
        if isinstance(remark, Words):
            return remark
        left, right = (self.broadcast(x, at, shape) for x in (remark.left, remark.right))
        return Line(left, right)

    def factor(self, part: Factor, at: Places) -> Term:
        if isinstance(part, Apply) and Printing.of(part.op).layout == "chain":
            self._chains.append(chain_entry(self, part, at))
            return self._chains[-1].product
        if isinstance(part, Symbol) and part.name.role == UPSTREAM.role:
            return e.symbol(replace(part.name, below=at))
        return super().factor(part, at)

    def _counted(self, line: Line) -> Line:
        """w ← w + … as w[r+1] = w[r] + …"""
        r, name = self.notation.iteration, line.name
        if line.relation != "←":
            return line
        now = renamed(line.right, lambda x: replace(x, after=f"[{r}]") if x == name else x)
        left = e.symbol(replace(name, after=f"[{r}+1]"))
        return replace(line, left=left, right=now, relation="=")


class BesideMatrices(IndexForm):
    """Adds entries to a page in matrix form. If `is_turned`, each example is a column apart."""

    def __init__(self, page: Page, notation: Notation, is_turned: bool) -> None:
        super().__init__(page, Notation(notation, marks_examples=False))
        self.is_turned, self.has_limits = is_turned, not is_turned
        self._defined: set[Apply] = set()

    def section(self, section: Section) -> Section:
        self.needs = {}
        lines = [self._with_definitions(self._with_entry(x)) for x in section.lines]
        return replace(section, lines=lines, where=[*section.where, *self.needs])

    def _with_entry(self, line: Line) -> Line:
        """A chain of derivatives of matrices has no order and no shape, but one of entries has."""
        parts = factors_in([x.right for x in line.before])
        chains = [x for x in parts if isinstance(x, Apply) and Printing.of(x.op).layout == "chain"]
        if not any(x.shape for chain in chains for x in chain.arguments):
            return self.line(line) if chains else line
        steps = line.before if line.name.of else line.before[1:]  # The heading defines a signal.
        entry = self.line(replace(line, before=steps, after=(), loop=None, axes=None))
        if entry.before is steps:  # It has no index form.
            return line
        return replace(line, entry=entry, before=(), remarks=(say("all entries"),))

    def _with_definitions(self, line: Line) -> Line:
        where = []
        for call in e.walk(line.right):
            if isinstance(call, Apply) and needs_defining(call.op) and call not in self._defined:
                self._defined.add(call)
                with self.scope(), contextlib.suppress(NoEntry):
                    self.lengths.clear()
                    at = self.new(call.shape)
                    right = self.factor(call, at)
                    left, ranges = self.whole(e.term(call), at), self._ranges(at, right)
                    where.append(Line(left, right, remarks=tuple(ranges)))
        return replace(line, where=tuple(where)) if where else line

    def indexed(self, name: Name, shown: list[tuple[Place, int]]) -> Name:
        if self.is_turned:
            shown = [(x, axis) for x, axis in reversed(shown) if not rows_in(axis)]
        return super().indexed(name, shown)


def _adds_paths(line: Line) -> bool:
    """Whether it has several paths, whose sum must be rearranged to give the line."""
    if len(line.before) < 2 or line.before[-1].right == line.right:
        return False
    paths = line.before[-2].right.factors[0]
    calls = [x.alone for x in paths.terms] if isinstance(paths, Sum) else [None]
    return all(isinstance(x, Apply) and Printing.of(x.op).layout == "chain" for x in calls)


def _span(letter: Letter) -> Words:
    key = {0: "one value", 1: "two values"}.get(letter.high - letter.low, "span")
    return say(key, letter.text, letter.low, letter.high)


def _values(chains: Sequence[Chain]) -> tuple[Line, ...]:
    return tuple(dict.fromkeys(x for chain in chains for x in chain.values))
