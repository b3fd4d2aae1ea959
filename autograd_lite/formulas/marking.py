"""Set an exercise and mark it, telling a slip from an error that was only carried on."""

from __future__ import annotations

import itertools
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from autograd_lite.core.floats import Array, Shape
from autograd_lite.engine import Op
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.answers import as_numbers, codes_by_spelling, is_blank
from autograd_lite.formulas.expressions import Apply, Factor, Numbers, Numeric, Symbol, Term
from autograd_lite.formulas.latex import Latex
from autograd_lite.formulas.lines import Line, Section, Side
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.ops.facts import Printing


class Blank(NamedTuple):
    """One thing that a sheet asks for."""

    key: str  # `check` takes its answer under this key.
    latex: str  # This is its symbol, as the sheet prints it.
    shape: Shape  # The sheet lays its numbers out in this shape.


@dataclass(frozen=True, repr=False)
class Marks:
    """The keys of the answers, sorted by their marks.

    Those in `wrong` are mistakes in themselves. Those in `follows` are right, given the earlier
    mistakes. Those in `unanswered` were left blank.
    """

    right: list[str]
    wrong: list[str]
    follows: list[str]
    unanswered: list[str]
    text: str

    @property
    def ok(self) -> bool:
        """Whether something was answered, and all of that is right."""
        return bool(self.right) and not (self.wrong or self.follows)

    def __repr__(self) -> str:
        return self.text


class _Student:
    """One right way to work an exercise. It goes on from the numbers that were handed in."""

    def __init__(self, exercise: Exercise, decimals: int, habits: Sequence[bool]) -> None:
        self.rounds, self.rounds_slopes, self.uses_outputs = habits
        self.decimals, self.values = decimals, dict(exercise.values)
        if self.rounds and exercise.shown is not None:
            arrays = {code: x for code, x in self.values.items() if np.ndim(x)}
            self.values |= {code: np.round(x, exercise.shown) for code, x in arrays.items()}
        self.blame: dict[str, set[str]] = defaultdict(set)  # the slips that each value comes from
        self.outputs: dict[tuple[Op, tuple[Term, ...]], Term] = {}  # z, by σ and a

    def work(self, line: Line) -> tuple[Numeric, set[str]]:
        """The line's value, and the slips that it comes from."""
        used = list(e.walk(line.right))
        call = line.right.alone
        if isinstance(call, Apply) and Printing.of(call.op).activation and call.op.elementwise:
            self.outputs[call.op, call.arguments] = line.left

        def slope(part: Factor) -> Factor:
            if not isinstance(part, Apply) or not (op := Printing.of(part.op).slope_of):
                return part
            value = e.evaluate(e.term(part), self.values)
            if self.uses_outputs and (z := self.outputs.get((op, part.arguments))):  # z (1 − z)
                used.extend(z.parts)
                value = op.rules[0](*(e.evaluate(x, self.values) for x in (z, *part.arguments)))
            return Numbers(np.round(value, self.decimals) if self.rounds_slopes else value)

        value = e.evaluate(e.rewritten(line.right, slope), self.values)
        slips = (self.blame[x.name.code] for x in used if isinstance(x, Symbol))
        return value, set().union(*slips)

    def note(self, line: Line, value: Numeric, slips: set[str]) -> None:
        if line.relation != "←":  # every update starts from the old weights
            self.values[line.name.code], self.blame[line.name.code] = value, slips


@dataclass
class Exercise:
    lines: Sequence[Line]  # These are in the order in which they are worked out.
    sheet: Sequence[Section]  # These are the same lines as printed, with their numbers.
    values: dict[str, Numeric]  # These are the right values, by code.
    shown: int | None  # The given numbers were printed to so many decimals.
    biases: Mapping[str, str]  # A bias may be given as row 0 of its kernel, which is the key here.
    in_columns: bool
    language: str

    def __post_init__(self) -> None:
        self.symbols = {name.code: name for name, _ in self._asked()}

    def _asked(self) -> Iterator[tuple[Name, Shape]]:
        """Each symbol to be found, and its shape on the sheet. A loop asks for every step."""
        for line in (x for part in self.sheet if part.kind != "given" for x in part.lines):
            shape = np.shape(e.evaluate(line.after[-1].right, {}))
            if line.loop is None:
                yield line.name, shape
            for step in line.covers if line.loop else ():
                yield replace(line.name, time=step.name.time, code=step.name.code), shape

    def blanks(self) -> list[Blank]:
        return [Blank(name.code, Latex().name(name), shape) for name, shape in self._asked()]

    def question(self) -> list[Section]:
        """The sheet without its answers. The forward pass keeps its formulas."""
        unknown, found = e.symbol(Name("?")), []
        asked = [] if self.shown is None else [say("work out", self.shown)]
        for section in self.sheet:
            if section.kind == "forward":
                lines = [
                    replace(x, before=(), entry=None, after=(Side(unknown),)) for x in section.lines
                ]
                section = replace(section, lines=lines, notes=[*section.notes, *asked])
            elif section.kind != "given":
                lines = [Line(x.left, unknown, x.relation, loop=x.loop) for x in section.lines]
                where = [x for x in section.where if not _is_slope(x)]
                section = replace(section, lines=lines, where=where)
            found.append(section)
        return found

    def mark(self, answers: Mapping[str, object], decimals: int) -> Marks:
        """Do the exercise again from the student's own numbers, and compare at each line."""
        answers = self._step_by_step(answers)
        keys = self._keys_by_code(answers)
        given = self._read({x: answers[key] for x, key in keys.items()})
        students = [_Student(self, decimals, x) for x in itertools.product([False, True], repeat=3)]
        marked: dict[str, list[str]] = {"right": [], "wrong": [], "follows": [], "unanswered": []}
        verdicts = []
        for line in self.lines:
            code, parts = line.name.code, list[Words | Term]()
            if code in given:
                mark, parts = self._marked(line, given[code], students, decimals)
            else:
                mark = "unanswered"
                for student in students:
                    value, slips = student.work(line)
                    written = np.round(value, decimals) if student.rounds else value
                    student.note(line, written, slips)
            if code in given or code in keys or (not keys and code in self.symbols):
                marked[mark].append(keys.get(code, code))
                verdicts.append(say(mark, self._name(code), *parts))
        return Marks(**marked, text="\n".join(map(Text(self.language).any, verdicts)))

    def _marked(
        self, line: Line, readings: list[Array], students: list[_Student], decimals: int
    ) -> tuple[str, list[Words | Term]]:
        """The mark of one answer, and what its verdict says. The students go on from the answer."""
        code = line.name.code
        right = e.evaluate(line.right, self.values) if line.relation == "←" else self.values[code]
        matches = [
            (answer, slips)
            for value, slips in [(right, set()), *(student.work(line) for student in students)]
            for answer in readings
            if _is_close(answer, value, decimals)
        ]
        answer, slips = min(matches, key=lambda x: len(x[1]), default=(readings[0], {code}))
        for student in students:
            student.note(line, answer, slips)
        if not matches:
            return "wrong", [self._shown(right, decimals), self._shown(answer, decimals)]
        if slips:
            return "follows", [
                listed(*map(self._name, sorted(slips))),
                self._shown(right, decimals),
            ]
        return "right", []

    def _step_by_step(self, answers: Mapping[str, object]) -> dict[str, object]:
        """An answer for a line of a loop, such as sₜ, holds the answer for each step in turn."""
        loops = {x.name.code: x for part in self.sheet for x in part.lines if x.loop}
        spellings = codes_by_spelling({code: line.name for code, line in loops.items()})
        found: dict[str, object] = {}
        for key, answer in answers.items():
            if key not in spellings or key in self.values:
                found[key] = answer
                continue
            line, what = loops[spellings[key]], f"The answer for {key}"
            shape = len(line.covers), *np.shape(e.evaluate(line.after[-1].right, {}))
            steps = [answer] * shape[0]
            if not is_blank(answer):
                numbers = as_numbers(answer, math.prod(shape), what)
                if numbers.size != math.prod(shape):
                    raise ValueError(f"{what} needs all {shape[0]} steps, in shape {shape}.")
                steps = list(numbers.reshape(shape))
            symbols = (Text().name(self.symbols[x.name.code]) for x in line.covers)
            found.update(zip(symbols, steps))
        return found

    def _keys_by_code(self, answers: Mapping[str, object]) -> dict[str, str]:
        codes = codes_by_spelling(self.symbols) | {x.name.code: x.name.code for x in self.lines}
        keys: dict[str, str] = {}
        for key in answers:
            code = codes.get(unicodedata.normalize("NFC", str(key).strip()))
            if code is None:
                symbols = ", ".join(map(Text().name, self.symbols.values()))
                raise ValueError(f"There is no {key!r} in this exercise. It has {symbols}.")
            if code in keys:
                raise ValueError(f"{keys[code]!r} and {key!r} are the same blank. Give only one.")
            keys[code] = key
        return keys

    def _read(self, answers: Mapping[str, object]) -> dict[str, list[Array]]:
        """Each answer in our layout, in each of the ways in which it can be read."""
        given: dict[str, list[Array]] = {}
        sizes = {name.code: math.prod(shape) for name, shape in self._asked()}
        for code, answer in answers.items():
            if is_blank(answer):
                continue
            what = f"The answer for {Text(self.language).any(self._name(code))}"
            shape = np.shape(self.values[code])
            array = as_numbers(answer, sizes.get(code, math.prod(shape)), what)
            if code in self.biases and array.size == (shape[0] + 1) * shape[1]:
                tables = _readings(array, (shape[0] + 1, shape[1]), what, self.in_columns)
                given[code] = [table[1:] for table in tables]
                given.setdefault(self.biases[code], [table[0] for table in tables])
            else:
                given[code] = _readings(array, shape, what, self.in_columns)
        return given

    def _name(self, code: str) -> Words:
        if code in self.symbols:
            return say("formula", self.symbols[code])
        kernel = next(kernel for kernel, bias in self.biases.items() if bias == code)
        return say("entry 0", self.symbols[kernel])

    def _shown(self, value: Numeric, decimals: int) -> Term:
        is_turned = self.in_columns and np.ndim(value) == 2
        return e.term(Numbers(np.transpose(value) if is_turned else value, decimals=decimals))


def _is_slope(meaning: Line | Words) -> bool:
    call = meaning.left.alone if isinstance(meaning, Line) else None
    return isinstance(call, Apply) and Printing.of(call.op).slope_of is not None


def _readings(array: Array, shape: Shape, what: str, in_columns: bool) -> list[Array]:
    """The answer in our layout. Where the notation's is another, it may have come in either."""
    lengths = [n for n in shape if n != 1]
    found = [
        x.reshape(shape)
        for x in [array.T] * in_columns + [array]
        if [*x.squeeze().shape] == lengths
    ]
    if not found:
        raise ValueError(f"{what} has shape {array.shape}, but should have shape {shape}.")
    return found


def _is_close(answer: Array, expected: Numeric, decimals: int) -> bool:
    digit = 4 * np.finfo(getattr(expected, "dtype", float)).eps
    return bool(np.allclose(answer, expected, rtol=digit, atol=0.501 * 10.0**-decimals))
