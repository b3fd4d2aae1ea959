"""Write one entry of an array's formula: (x W)[i,m] is Σⱼ x[i,j] W[j,m].

An op's record says how. Most records say it by what becomes of the axes. An op that reads its
operands in a pattern of its own, as a convolution does, has an `entry` function.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from autograd_lite.engine import Op
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas import signs
from autograd_lite.formulas.expressions import Apply, Factor, Lengths, Ones, Sum, Symbol, Term
from autograd_lite.formulas.indices import Letter, Place, Places, first_index
from autograd_lite.formulas.lines import factors_in, renamed
from autograd_lite.formulas.names import OF_A_LAYER, Index, Name, derivative
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page
from autograd_lite.formulas.typography import lowered
from autograd_lite.formulas.words import Words, say
from autograd_lite.graph.axes import Axis, axis_name, rows_in
from autograd_lite.ops.comparisons import equal
from autograd_lite.ops.facts import Meaning, Printing
from autograd_lite.ops.indexing import ARRAY, WHOLE, Span, spelled_out


class NoEntry(Exception):
    """An axis has a length such as n − 1, along which no index of ours runs."""


@dataclass(frozen=True)
class Indexed:
    """An operand, as an op's `entry` function gets it. Call it with a place for each axis."""

    term: Term
    write: Entries

    @property
    def shape(self) -> Lengths:
        return self.term.shape

    def __call__(self, *at: Place) -> Term:
        """A place may lie outside the array. The term is then left out."""
        outside = [(x, axis) for x, axis in zip(at, self.shape) if not _is_within(x, axis)]
        entry = self.write.entry(self.term, at)
        if not outside:
            return entry
        self.write.needs[say("outside")] = None
        if isinstance(self.term.alone, Symbol) and all(axis > 1 for _, axis in outside):
            return entry
        return e.product(*(self.write.within(x, axis) for x, axis in outside), entry)


class Entries:
    """Writes every index in square brackets, so that each entry is one of the whole array."""

    def __init__(self, page: Page, notation: Notation) -> None:
        self.page, self.notation = page, notation
        self.used: list[str] = []  # These letters have a meaning at this point of a formula.
        self.needs: dict[Words, None] = {}  # The page must say these things.
        self.lengths: dict[Letter, set[int]] = defaultdict(set)  # of the axes that each indexes
        self.firsts: dict[str, int] = {}  # The first index of each kind of axis that it has met.
        self.has_limits = True  # Even a sum over the examples shows its limits.
        self.keeps_lone_units = False  # A layer's only unit has the index 1, and no letter.

    # An op's `entry` function builds its formula with these methods.

    def new(self, axes: Lengths, preferred: str = "") -> Places:
        """A new letter for each axis. Rows and columns of an image are p₁ and p₂."""
        names = [axis_name(axis) for axis in axes]
        is_an_image = "head" not in names  # Attention pairs two positions of one sequence.
        places = []
        for at, (axis, name) in enumerate(zip(axes, names)):
            is_numbered = name in ("position", "offset") and names.count(name) > 1 and is_an_image
            mark = lowered(str(names[: at + 1].count(name))) if is_numbered else ""
            places.append(self._new(axis, preferred, mark))
        return tuple(places)

    def offsets(self, size: Sequence[int]) -> Places:
        """New letters for the entries of a window, even along an axis where it has only one."""
        places = self.new(tuple(Axis(2, "offset") for _ in size))
        return tuple(Place.of(replace(x.letters[0], high=n - 1), 0) for x, n in zip(places, size))

    def sum(self, over: Sequence[Place], x: Term) -> Term:
        for letter in reversed([letter for place in over for letter in place.letters]):
            has_limits = self.has_limits or letter.kind != "example"
            x = e.apply(signs.sum_over, x, letter=self._with_top(letter, x), limits=has_limits)
        return x

    def over(self, name: str, places: Sequence[Place], x: Term) -> Term:
        """The "max", "min" or "argmax" of `x`, as these places run through their values."""
        if name == "argmax":
            self.needs[say("argmax")] = None
        letters = tuple(letter for place in places for letter in place.letters)
        return e.apply(signs.extreme, x, name=name, letters=letters) if letters else x

    def index(self, places: Sequence[Place], axes: Lengths) -> Term:
        """The index of these places as a value, such as 2p or (2p₁, 2p₂)."""
        printed = tuple(map(self.printed, places, axes))
        if all(place == Place() for place in printed):  # A sum then leaves it out.
            return Term(0.0)
        return e.apply(signs.index, places=printed)

    def equal(self, a: Term, b: Term) -> Term:
        """1 where they are equal, and else 0."""
        return e.apply(equal, a, b)

    def coincide(self, places: Sequence[Place], others: Sequence[Place], axes: Lengths) -> Term:
        tests = (
            self.equal(self.index([a], (axis,)), self.index([b], (axis,)))
            for a, b, axis in zip(places, others, axes)
            if a != b
        )
        return e.product(*tests)

    def counted(self, number: int) -> Term:
        return e.counted(number)

    def count(self, x: Indexed, axes: Sequence[int]) -> Term:
        """How many entries an operand has along these axes."""
        rows = [at for at in axes if rows_in(x.shape[at])]
        return e.counted(math.prod(x.shape[at] for at in axes if at not in rows)) * x.term.count(
            rows
        )

    def apply(self, op: Op, x: Term) -> Term:
        return e.apply(op, x)

    def within(self, place: Place, axis: int) -> Term:
        """1 where the place lies in an axis of this length, and else 0."""
        if _is_within(place, axis):
            return Term()
        if axis == 1:
            return self.coincide([place], [Place()], (axis,))
        ends = [Place(), place, Place((), axis - 1)]
        return e.apply(signs.between, *(self.index([x], (axis,)) for x in ends))

    def row(self, place: Place) -> Term:
        """The number of a row as the data gives it, which is from 0."""
        return self.index([place], (Axis(0, "row"),))

    def picked(self, x: Indexed, row: Term, *rest: Place) -> Term:
        """The entry in a row that the data gives, as in E[x[i,p],m]."""
        if axis_name(x.shape[0]) != "row":
            row += Term(float(first_index(x.shape[0], self.page.has_loop)))
        self.printed(Place(), x.shape[0])
        others = [self.index([place], (axis,)) for place, axis in zip(rest, x.shape[1:])]
        return e.apply(signs.entry_of, x.term, row, *others)

    # The rest takes a formula apart.

    @contextmanager
    def scope(self) -> Iterator[None]:
        """The letters that are handed out within this block are free again after it."""
        count = len(self.used)
        try:
            yield
        finally:
            del self.used[count:]

    def printed(self, place: Place, axis: int) -> Place:
        first = first_index(axis, self.page.has_loop)
        self.firsts[axis_name(axis)] = first
        return place + first

    def _new(self, axis: int, preferred: str, mark: str) -> Place:
        name, letters = axis_name(axis), self.page.letters
        if rows_in(axis) and not (isinstance(axis, Axis) and axis.is_example):
            raise NoEntry
        if axis == 1 and not self.keeps_lone_units:
            return Place()
        if name in ("example", "position", "offset", "head", "row"):
            choices = [letters[name] + mark]
        else:
            choices = self.unit_letters(name, preferred)
        text = next((x for x in choices if x not in self.used), choices[0])
        while text in self.used:
            text += "′"
        self.used.append(text)
        first = first_index(axis, self.page.has_loop)
        top = self.notation.count if name == "example" else ""
        return Place.of(Letter(text, first, first + axis - 1, top, name), first)

    def unit_letters(self, axis: str, preferred: str) -> list[str]:
        kinds = ["input"] * (axis == "input") + ["unit", "output", "input"]
        return [*preferred, *(self.page.letters[kind] for kind in kinds)]

    def preferred(self, name: Name, back: int = 0) -> str:
        """A letter for the units of this name's layer, or of the layer so far `back` from it."""
        is_output = name.role in ("prediction", "output_signal", "target")
        return self.page.letters["output"] if is_output else ""

    def _with_top(self, letter: Letter, x: Term) -> Letter:
        """In the rule for layer l, a sum over that layer's units ends at M(l)."""
        names = [part.name for part in factors_in(x) if isinstance(part, Symbol)]
        for name in (own for whole in names for own in whole.of or [whole]):
            runs_along_it = name.below[-1:] == (Place.of(letter, 0),)
            if name.layer_role in OF_A_LAYER and runs_along_it and self.is_general(name):
                self.needs[say("width", self.page.width, "l")] = None
                return replace(letter, top=f"{self.page.width}({name.number})")
        return letter

    def is_general(self, name: Name) -> bool:
        return isinstance(name.number, Index) and name.number.letter == "l"

    def entry(self, x: Term, at: Places) -> Term:
        def of(part: Factor) -> Term:
            with self.scope():
                return self.factor(part, aligned(at, x.shape, part.shape))

        top = e.product(Term(x.coefficient), *self.arranged([*map(of, x.factors)]))
        return top / e.product(*map(of, x.divisors))

    def arranged(self, factors: list[Term]) -> list[Term]:
        return factors

    def broadcast(self, x: Term, at: Places, shape: Lengths) -> Term:
        """The entry of `x` when it is broadcast to this shape."""
        return self.entry(x, aligned(at, shape, x.shape))

    def factor(self, part: Factor, at: Places) -> Term:
        if isinstance(part, Ones):
            return Term()
        if isinstance(part, Symbol):
            return self.symbol(part, at)
        if isinstance(part, Sum):
            return e.total(*(self.broadcast(x, at, part.shape) for x in part.terms))
        found = self._call(part, at) if isinstance(part, Apply) else None
        return found or self.whole(e.term(part), at)

    def symbol(self, part: Symbol, at: Places) -> Term:
        name = part.name
        if name.of and part.shape:
            by = self.symbol(Symbol(name.of[1], part.shape), at)
            return e.symbol(derivative(name.of[0], by.name, name.code))
        shown = [(self.printed(x, axis), axis) for x, axis in zip(at, part.shape)]
        for place, axis in shown:
            if place.is_a_letter:
                self.lengths[place.letters[0]].add(axis)
        return e.symbol(self.indexed(name, shown))

    def indexed(self, name: Name, shown: list[tuple[Place, int]]) -> Name:
        """The name with these indices. Each comes with its axis."""
        if name.time is None:  # An axis that a mean has kept counts nothing.
            shown = [(x, axis) for x, axis in shown if axis != 1 or axis_name(axis)]
        if shown and rows_in(shown[0][1]) and self.notation.marks_examples:
            name, shown = replace(name, example=shown[0][0]), shown[1:]
        return replace(name, below=tuple(x for x, _ in shown), in_brackets=True)

    def whole(self, x: Term, at: Places) -> Term:
        """The entry of a formula that is not taken apart, such as cumsum(z)[i,m]."""
        indices = [self.index([place], (axis,)) for place, axis in zip(at, x.shape)]
        return e.apply(signs.entry_of, x, *indices) if at else x

    def _call(self, call: Apply, at: Places) -> Term | None:
        meaning, printing = Meaning.of(call.op), Printing.of(call.op)
        operands = [Indexed(x, self) for x in call.arguments]
        if printing.entry:
            found: Term = printing.entry(self, at, *operands, **dict(call.settings))
            return found
        if call.op.elementwise or printing.layout == "indexed_sum":
            entries = tuple(self.broadcast(x, at, call.shape) for x in call.arguments)
            settings = tuple((key, x or key == "limits") for key, x in call.settings)
            return e.term(replace(call, arguments=entries, settings=settings, shape=()))
        if call.is_a_contraction:
            return self.contraction(call, at)
        if printing.layout == "regroup":
            return self._regrouped(operands[0], at, call.shape)
        if meaning.picks:
            return self._picked(operands[0], at, call.setting("key"))
        if printing.layout == "at_step":
            step = place_of_step(call.arguments[1].name, call.shape[1])
            return self.coincide(at[1:2], [step], call.shape[1:2]) * operands[0](at[0], *at[2:])
        if Meaning.of(meaning.reverses).picks:
            return self._put_back(operands[0], at, call.shape, call.setting("key"))
        return self._joined(call, at) if call.op.variadic else None

    def contraction(self, call: Apply, at: Places, summed: Places | None = None) -> Term:
        """A product of entries, reduced over the axes that the result lacks."""
        fates = call.fates()
        pairs = [pair for x, own in zip(call.arguments, fates) for pair in zip(own, x.shape)]
        lost = {fate: axis for fate, axis in pairs if fate is not None and fate < 0}
        if summed is None:
            summed = self.new(tuple(lost.values()), self.summed_letter(call))
        places = dict(enumerate(at)) | dict(zip(lost, summed))
        entries = []
        for x, own in zip(call.arguments, fates):
            is_spread = [f is None or (f >= 0 and n != call.shape[f]) for f, n in zip(own, x.shape)]
            indices = [Place() if no else places[f or 0] for f, no in zip(own, is_spread)]
            entries.append(self.entry(x, tuple(indices)))
        product = e.product(*self.in_order(call, entries))
        if Meaning.of(call.op).linear:
            return self.sum(summed, product)
        return self.over(call.op.name, summed, product)

    def summed_letter(self, call: Apply) -> str:
        return ""

    def in_order(self, call: Apply, entries: list[Term]) -> list[Term]:
        return entries

    def _regrouped(self, x: Indexed, at: Places, shape: Lengths) -> Term | None:
        if (direct := regrouped(at, shape, x.shape)) is not None:
            return x(*direct)
        start = int(bool(shape and x.shape and rows_in(shape[0]) == rows_in(x.shape[0]) == 1))
        if any(map(rows_in, shape[start:] + x.shape[start:])):
            return None
        inner = self.new(x.shape[start:])
        ours, theirs = _flat(at[start:], shape[start:]), _flat(inner, x.shape[start:])
        test = self.coincide([ours - ours.offset], [theirs - ours.offset], (Axis(0, "offset"),))
        return self.sum(inner, test * x(*at[:start], *inner))

    def _picked(self, x: Indexed, at: Places, key: tuple[object, ...]) -> Term | None:
        remaining, axes, places = iter(at), iter(x.shape), []
        for part in spelled_out(key, len(x.shape)):
            if part is None:
                next(remaining)
                continue
            axis = next(axes)
            if part == ARRAY or (rows_in(axis) and part != WHOLE):
                return None
            if isinstance(part, Span):
                start, _, step = slice(*part).indices(axis)
                places.append(next(remaining) * step + start)
            else:
                places.append(Place((), part % axis))
        return x(*places)

    def _put_back(
        self, x: Indexed, at: Places, shape: Lengths, key: tuple[object, ...]
    ) -> Term | None:
        remaining, places, test = zip(at, shape), [], Term()
        for part in spelled_out(key, len(shape)):
            if part is None:
                places.append(Place())
                continue
            place, axis = next(remaining)
            if part == ARRAY or (rows_in(axis) and part != WHOLE):
                return None
            if not isinstance(part, Span):
                test *= self.coincide([place], [Place((), part % axis)], (axis,))
            elif part.step in (None, 1, -1):
                start, _, step = slice(*part).indices(axis)
                places.append((place - start) * step)
            else:
                return None
        return test * x(*places)

    def _joined(self, call: Apply, at: Places) -> Term | None:
        """Each part has a stretch of the joined axis, and gives nothing outside it."""
        axis, start, terms = call.setting("axis"), 0, []
        place, before, after = at[axis], at[:axis], at[axis + 1 :]
        if rows_in(call.shape[axis]):
            return None
        for x in call.arguments:
            run = x.alone
            if isinstance(run, Apply) and Printing.of(run.op).layout == "run":
                first, last = run.setting("first"), run.setting("last")
                time = (place - start) * (1 if first < last else -1) + first
                x, count = _at_time(run.arguments[2], time), abs(last - first) + 1
            else:
                count = 1
            if len(x.shape) < len(call.shape):
                there = self.within(place - start, Axis(count, axis_name(call.shape[axis])))
                terms.append(there * self.entry(x, before + after))
            else:
                terms.append(Indexed(x, self)(*before, place - start, *after))
                count = x.shape[axis]
            start += count
        return e.total(*terms)


def place_of_step(name: Name, steps: int) -> Place:
    """Where the step with this name's time lies in its sequence."""
    if isinstance(name.time, int):
        return Place((), name.time - 1)
    return Place.of(Letter(str(name.time), 1, steps), 1)


def _at_time(x: Term, time: Place) -> Term:
    def placed(name: Name) -> Name:
        if not (isinstance(name.time, Index) and name.time.letter.islower()):
            return name
        if name.time.end:
            return replace(name, time=name.time._replace(letter=f"({time})"))
        return replace(name, time=Index(str(time * name.time.stride + name.time.offset)))

    return renamed(x, placed)


def _is_within(place: Place, axis: int) -> bool:
    low, high = place.bounds()
    return low >= 0 and high < axis


def aligned(at: Places, shape: Lengths, smaller: Lengths) -> Places:
    """The places in an operand that is broadcast to `shape`."""
    skipped = len(shape) - len(smaller)
    triples = zip(at[skipped:], shape[skipped:], smaller)
    return tuple(place if length == own else Place() for place, length, own in triples)


def _flat(at: Places, shape: Lengths) -> Place:
    """How many entries come before this one."""
    return sum((x * math.prod(shape[axis + 1 :]) for axis, x in enumerate(at)), Place())


def regrouped(at: Places, shape: Lengths, other: Lengths) -> Places | None:
    """The same entry's places in the other shape, if each of its axes is some of ours, merged."""
    places, start = [], 0
    for axis in other:
        end = start
        while end < len(shape) and math.prod(shape[start:end]) < axis:
            end += 1
        merged = shape[start:end]
        if math.prod(merged) != axis or (any(map(rows_in, (axis, *merged))) and len(merged) > 1):
            return None
        places.append(_flat(at[start:end], merged))
        start = end
    return tuple(places)
