"""Write alike lines once: for layer l, or for step t. They are compared, never assumed."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from autograd_lite.engine import Function
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Sum, Symbol
from autograd_lite.formulas.lines import Line, Section, factors_in, mapped, renamed, with_factors
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.text import Text, sum_over
from autograd_lite.formulas.typography import raised
from autograd_lite.formulas.words import listed, say
from autograd_lite.graph.repeats import Run, repeats
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.indexing import WHOLE, spelled_out


class Index(NamedTuple):
    """A layer's number or a time, as `stride` · `letter` + `offset`."""

    letter: str
    offset: int = 0
    stride: int = 1

    def __str__(self) -> str:
        size = (str(abs(self.stride)) if abs(self.stride) != 1 else "") + self.letter
        if self.stride < 0:
            return f"{self.offset}−{size}"
        return size + (f"{self.offset:+}".replace("-", "−") if self.offset else "")


def over_time(sections: Iterable[Section], lengths: Collection[int]) -> list[Section]:
    """With the steps of loops of these `lengths` written once, for step t."""
    if not lengths:
        return list(sections)
    roller, found = _Roller("time", "t", ("T", max(lengths))), []
    length = say("formula", Line(e.symbol(Name("T")), e.Term(max(lengths))))
    for section in sections:
        lines = roller.lines(section.lines, lambda x: functools.reduce(step_of, lengths, x))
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

    `x` counts as the activation of layer 0. Any `prediction` counts as that of the `last` layer,
    and `delta` as its signal.
    """
    aliases = {x: Name(Notation.activation, 0, role="activation")}
    if prediction:
        aliases[prediction] = Name(Notation.activation, last, role="activation")
    if last:
        aliases[delta] = Name(Notation.hidden_signal, last, role="hidden_signal")
    end = (notation.last_layer, last) if notation.last_layer and last else None
    roller = _Roller("number", "l", end, aliases)
    if notation.output_signal == notation.hidden_signal:
        roller.obvious.add(delta)
    if prediction and notation.prediction == notation.activation + raised(notation.last_layer):
        roller.obvious.add(prediction)
    found = [replace(section, lines=roller.lines(section.lines)) for section in sections]
    if end:
        depth = Line(e.symbol(Name(end[0])), e.Term(end[1]))
        found[0] = replace(found[0], notes=[*found[0].notes, say("formula", depth)])
    return found


class _Roller:
    """Rolls up along one `field` of names, "number" or "time", whose variable is `letter`.

    A name in `aliases` may stand for another, as x does for z₀. Where there is an `end`, such as
    ("T", 30), the last values are counted back from it.
    """

    def __init__(
        self,
        field: str,
        letter: str,
        end: tuple[str, int] | None = None,
        aliases: Mapping[Name, Name] | None = None,
    ) -> None:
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
            span = say(
                "range" if run.count > 2 else "pair", self.letter, *map(self._from_end, values)
            )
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

    def _repeats(self, items: Sequence[Any]) -> list[Run]:
        blank = renamed(list(items), lambda name: self._with(name, Index("")))
        kinds = [str(mapped(x, lambda term: Text()(term))) for x in blank]  # type: ignore[arg-type, return-value]
        return repeats(kinds, [self._numbers(item) for item in items])

    def _numbers(self, item: Any) -> list[int]:
        """In the order in which `renamed` meets them."""
        symbols = (x.name for x in factors_in(item) if isinstance(x, Symbol))
        values = (getattr(x, self.field) for name in symbols for x in name.of or [name])
        return [value for value in values if isinstance(value, int)]

    def _with(self, name: Name, value: Any) -> Name:
        return (
            replace(name, **{self.field: value})
            if isinstance(getattr(name, self.field), int)
            else name
        )

    def _general(
        self, first: Any, second: Any, count: int, lead: int = 0
    ) -> tuple[Any, tuple[int, int]] | None:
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
                if found and is_join and run.count > 2:
                    items[run.start + 1 : run.end - 1] = [e.symbol(Name("…"))]
                elif found and not is_join:
                    low, high = sorted(found[1])
                    limits = {"under": f"{self.letter}={low}", "over": str(self._from_end(high))}
                    whole = {low, high} == every_step
                    call = e.apply(
                        sum_over,
                        e.total(*found[0]),
                        shape=part.shape,
                        **{"under": self.letter} if whole else limits,
                    )
                    items[run.start : run.end] = [call]
            if isinstance(part, Apply):
                return replace(part, arguments=tuple(items))
            return (
                items[0].alone
                if len(items) == 1 and items[0].alone
                else Sum(tuple(items), part.shape)
            )

        return with_factors(line, rolled) if self.field == "time" else line

    def _from_end(self, value: Any) -> Any:
        is_late = (
            self.end and isinstance(value, int) and max(self.end[1] - 1, 2) <= value <= self.end[1]
        )
        return Index(self.end[0], value - self.end[1]) if self.end and is_late else value

    def _counted_back(self, name: Name) -> Name:
        value = getattr(name, self.field)
        if self.end and isinstance(value, Index) and value.stride == -1:  # read from the end
            start: Any = Index(self.end[0], value.offset - self.end[1])
            turned: Any = value._replace(offset=start)
            return replace(name, **{self.field: turned})
        return self._with(name, self._from_end(value))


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
    x = part.arguments[0].alone if isinstance(part, Apply) and Meaning.of(part.op).picks else None
    if isinstance(part, Apply) and isinstance(x, Symbol) and x.name.time is None and not x.name.of:
        parts = zip(spelled_out(part.setting("key"), len(x.shape)), x.shape)
        cuts = [(at, length) for at, length in parts if at != WHOLE]
        if len(cuts) == 1 and type(cuts[0][0]) is int and cuts[0][1] == steps:
            return Symbol(replace(x.name, time=cuts[0][0] % steps + 1), part.shape)
    return part
