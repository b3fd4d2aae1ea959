"""Write alike lines once: for layer l, or for step t. They are compared, never assumed."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from autograd_lite.engine import Function
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas import signs
from autograd_lite.formulas.equations import needs_defining
from autograd_lite.formulas.expressions import Apply, Factor, Sum, Symbol, Term
from autograd_lite.formulas.indices import Letter
from autograd_lite.formulas.lines import Line, Section, factors_in, renamed, terms_in, with_factors
from autograd_lite.formulas.names import Count, Index, Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.graph.axes import rows_in
from autograd_lite.graph.repeats import Run, repeats
from autograd_lite.ops.facts import Meaning, Printing
from autograd_lite.ops.indexing import WHOLE, spelled_out

T = TypeVar("T")


def over_time(sections: Iterable[Section], lengths: Collection[int], letter: str) -> list[Section]:
    """With the steps of loops of these `lengths` written once, for step t."""
    if not lengths:
        return list(sections)
    roller, found = _Roller("time", letter, ("T", max(lengths))), []
    length = say("formula", Line(e.symbol(Name("T")), e.Term(max(lengths))))
    for section in sections:
        lines = roller.lines(section.lines, lambda x: functools.reduce(_timed, lengths, x))
        notes = [*section.notes, length] if section.kind == "forward" else section.notes
        found.append(replace(section, lines=lines, notes=notes))
    return found


def over_layers(
    sections: Iterable[Section],
    notation: Notation,
    last: int | None,
    x: Name,
    prediction: Name | None,
    delta: Name,
) -> list[Section]:
    """With alike layers written once, for layer l.

    `x` counts as the activation before the first layer. Any `prediction` counts as that of the
    `last` layer, and `delta` as its signal.
    """
    aliases = {x: Name(Notation.activation, notation.first_layer - 1, role="activation")}
    if prediction:
        aliases[prediction] = Name(Notation.activation, last, role="activation")
    if last:
        aliases[delta] = Name(Notation.hidden_signal, last, role="hidden_signal")
    end = (notation.last_layer, last) if last else None
    roller = _Roller("number", "l", end, aliases, notation.first_layer)
    if notation.output_signal == notation.hidden_signal:
        roller.obvious.add(delta)
    if prediction and notation.names_the_last_layer:
        roller.obvious.add(prediction)
    found = [replace(section, lines=roller.lines(section.lines)) for section in sections]
    if end:
        depth = Line(e.symbol(Name(end[0])), e.Term(end[1]))
        found[0] = replace(found[0], notes=[*found[0].notes, say("formula", depth)])
    return found


class _Roller:
    """Rolls up along one `field` of names, "number" or "time", whose variable is `letter`.

    A name in `aliases` may stand for another, as x does for z₀. Where there is an `end`, such as
    ("T", 30), the last values are counted back from it, but never the `first`.
    """

    def __init__(
        self,
        field: str,
        letter: str,
        end: tuple[str, int] | None = None,
        aliases: Mapping[Name, Name] | None = None,
        first: int = 1,
    ) -> None:
        self.first = first
        self.field, self.letter, self.end, self.aliases = field, letter, end, aliases or {}
        self.obvious: set[Name] = set()  # aliases that need no remark

    def lines(self, lines: Sequence[Line], prepare: Function = lambda part: part) -> list[Line]:
        plain = [self._with_sums(with_factors(line, prepare)) for line in lines]
        aliased = renamed(plain, lambda x: self.aliases.get(x, x)) if self.aliases else plain
        places = [
            [*group]
            for _, group in itertools.groupby(
                range(len(lines)), lambda at: self._group(aliased[at], at)
            )
        ]
        groups = [[aliased[at] for at in group] for group in places]
        done = {
            at: replace(line, covers=line.covers or (lines[at],)) for at, line in enumerate(plain)
        }
        for run in self._repeats(groups):
            rounds = [
                [at for group in places[start : start + run.period] for at in group]
                for start in range(run.start, run.end, run.period)
            ]
            alike = [[aliased[at] for at in x] for x in rounds]
            first = _widest(alike) if self.field == "number" else alike[0]
            if (found := self._general(first, alike[1], run.count)) is None:
                continue
            body, values = found
            names = {
                x.name
                for at in itertools.chain(*rounds if self.aliases else ())
                for x in factors_in(plain[at])
                if isinstance(x, Symbol)
            }
            same = [
                Line(e.symbol(self.aliases[x]), e.symbol(x))
                for x in self.aliases
                if x in names - self.obvious
            ]
            ends = [*map(self._from_end, values)]
            is_a_pair = run.count == 2 and all(isinstance(x, int) for x in ends)
            span = say("pair" if is_a_pair else "range", self.letter, *ends)
            loop = say("with", span, listed(*same)) if same else span
            for line, own in zip(body, zip(*rounds)):
                covers = tuple(x for at in own for x in done.pop(at).covers)
                done[own[0]] = replace(line, loop=loop, covers=covers)
        return renamed([done[at] for at in sorted(done)], self._counted_back)

    def _group(self, line: Line, at: int) -> Hashable:
        """Neighbouring lines about one layer or step are rolled up together, or not at all."""
        name = line.name.of[1] if line.name.of else line.name
        value = getattr(name, self.field)
        is_about_one = value is not None and (name.role or self.field == "time")
        return value if is_about_one and line.loop is None else (at,)

    def _repeats(self, items: Sequence[Sequence[Line] | Term]) -> list[Run]:
        blank = renamed(list(items), lambda name: self._with(name, Index("")))
        return repeats([*map(_outline, blank)], [self._numbers(item) for item in items])

    def _numbers(self, item: object) -> list[int]:
        """In the order in which `renamed` meets them."""
        symbols = (x.name for x in factors_in(item) if isinstance(x, Symbol))
        values = (getattr(x, self.field) for name in symbols for x in name.of or [name])
        return [value for value in values if isinstance(value, int)]

    def _with(self, name: Name, value: Count) -> Name:
        """With this value in the place of a plain number."""
        return self._set(name, value) if isinstance(getattr(name, self.field), int) else name

    def _set(self, name: Name, value: Count) -> Name:
        return replace(name, time=value) if self.field == "time" else replace(name, number=value)

    def _general(
        self, first: T, second: T, count: int, lead: int = 0
    ) -> tuple[T, tuple[int, int]] | None:
        """The first round with an index for each number, and the index's first and last value."""
        starts = self._numbers(first)
        strides = [b - a for a, b in zip(starts, self._numbers(second))]
        if not starts or not strides[lead]:
            return None
        sign = 1 if strides[lead] > 0 else -1
        start = starts[lead] if abs(strides[lead]) == 1 else 1 if sign > 0 else count
        indices = iter(
            Index(self.letter, at - sign * stride * start, sign * stride) if stride else at
            for at, stride in zip(starts, strides)
        )

        def indexed(name: Name) -> Name:
            return (
                self._with(name, next(indices))
                if isinstance(getattr(name, self.field), int)
                else name
            )

        return renamed(first, indexed), (start, start + sign * (count - 1))

    def _with_sums(self, line: Line) -> Line:
        """Alike terms become one Σ, and alike parts of a join are left to a row of dots."""

        def rolled(part: Factor) -> Factor:
            is_join = isinstance(part, Apply) and part.op.variadic
            if not (is_join or isinstance(part, Sum)):
                return part
            items = list(e.children(part))
            if len({x.outline for x in items}) == len(items):  # no two are alike
                return part
            for run in reversed(self._repeats(items)):
                first, second = (
                    items[at : at + run.period] for at in (run.start, run.start + run.period)
                )
                # The last name gives the sum its t, unless only the first one's runs from 1 to T.
                every_step = {1, self.end[1]} if self.end else None
                ways = [self._general(first, second, run.count, lead) for lead in (-1, 0)]
                found = next((way for way in ways if way and set(way[1]) == every_step), ways[0])
                if found is None:
                    continue
                body, (start, end) = found
                if not is_join:
                    low, high = sorted((start, end))
                    letter = Letter(self.letter, low, high, str(self._from_end(high)))
                    call = e.apply(
                        signs.sum_over,
                        e.total(*body),
                        shape=part.shape,
                        letter=letter,
                        limits={low, high} != every_step,
                    )
                    items[run.start : run.end] = [call]
                elif run.period == 1 and len(body[0].shape) < len(part.shape):
                    ends = first[0], items[run.end - 1]
                    call = e.apply(signs.run, *ends, *body, first=start, last=end)
                    items[run.start : run.end] = [call]
            if isinstance(part, Apply):
                return replace(part, arguments=tuple(items))
            return (
                items[0].alone
                if len(items) == 1 and items[0].alone
                else Sum(tuple(items), part.shape)
            )

        return with_factors(line, rolled) if self.field == "time" else line

    def _from_end(self, value: Count) -> Count:
        if not (self.end and isinstance(value, int)):
            return value
        letter, last = self.end
        return Index(letter, value - last) if max(last - 2, self.first) < value <= last else value

    def _counted_back(self, name: Name) -> Name:
        if not self.end:
            return name
        (letter, last), value = self.end, getattr(name, self.field)
        if isinstance(value, Index) and value.stride == -1:  # It is read from the end.
            return self._set(name, value._replace(offset=value.offset - last, end=letter))
        if self.field == "time":
            return self._with(name, self._from_end(value))
        # Beside layer 3, layer 4 reads better than layer D − 1.
        return self._set(name, Index(letter)) if value == last and name.layer_role else name


def _outline(item: Sequence[Line] | Term) -> Hashable:
    """What is printed of it, with the lengths and settings that its formula in index form shows."""
    parts = factors_in(item)
    chains = [x for x in parts if isinstance(x, Apply) and Printing.of(x.op).layout == "chain"]
    texts = map(Text(), terms_in([item, *(x.arguments for x in chains)]))
    calls = [x for x in parts if isinstance(x, Apply) and needs_defining(x.op)]
    lengths = [x.shape[:-1] for x in parts if len(x.shape) > 2]
    # Only the width of a layer has a symbol, so any other width must stay the same.
    symbols = [x for x in parts if isinstance(x, Symbol) and not x.name.of]
    lengths += [x.shape for x in symbols if x.name.role in ("", "signal") and not x.name.about]
    keys = [words.key for words in _reasons(item)]
    return (*texts, *keys, *lengths, *((x.settings, x.shape) for x in calls))


def _reasons(item: Sequence[Line] | Term) -> list[Words]:
    lines = () if isinstance(item, Term) else item
    remarks = [x for line in lines for side in line.before for x in side.remarks]
    return [x for x in [*remarks, *(line.loop for line in lines)] if isinstance(x, Words)]


def _widest(rounds: Sequence[list[Line]]) -> list[Line]:
    """The first round, with each axis at its longest: a layer of one unit would lose its index."""

    def shapes(lines: list[Line]) -> list[e.Lengths]:
        found: list[e.Lengths] = []

        def note(part: Factor) -> Factor:
            found.append(part.shape)
            return part

        with_factors(lines, note)
        return found

    first, *others = map(shapes, rounds)
    ranks = list(map(len, first))
    columns = zip(first, *(x for x in others if list(map(len, x)) == ranks))
    return with_factors(rounds[0], lambda x: replace(x, shape=tuple(map(max, zip(*next(columns))))))


def step_of(part: Factor, steps: int) -> Factor:
    """`x[:, 2]` is x₃, if that axis has one entry for each of so many steps."""
    if not (isinstance(part, Apply) and Meaning.of(part.op).picks):
        return part
    x = part.arguments[0].alone
    if not isinstance(x, Symbol) or x.name.time is not None or x.name.of:
        return part
    time = _time_in(part, x.shape, steps)
    return Symbol(replace(x.name, time=time), part.shape) if time else part


def _timed(part: Factor, steps: int) -> Factor:
    """With the step that it takes, or puts back, as the time of a name."""
    if not (isinstance(part, Apply) and Meaning.of(Meaning.of(part.op).reverses).picks):
        return step_of(part, steps)
    if time := _time_in(part, part.shape, steps):
        step = e.symbol(Name("", time=time))
        return Apply(signs.at_step, (part.arguments[0], step), (), part.shape)
    return part


def _time_in(call: Apply, shape: e.Lengths, steps: int) -> int | None:
    match spelled_out(call.setting("key"), len(shape)):
        case [rows, int(at), *rest] if all(x == WHOLE for x in [rows, *rest]):
            return at % steps + 1 if rows_in(shape[0]) and shape[1] == steps else None
    return None
