"""Set an exercise and mark it, telling a slip from an error that was only carried on."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, Shape, as_floats
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Numbers, Symbol, Term
from autograd_lite.formulas.lines import Line, Section, Side
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.ops.facts import Printing


@dataclass(frozen=True, repr=False)
class Marks:
    """`wrong` are mistaken in themselves. `follows` are right, given the earlier mistakes."""

    wrong: list[str]
    follows: list[str]
    text: str

    @property
    def ok(self) -> bool:
        return not (self.wrong or self.follows)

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
        self.outputs: dict[Any, Term] = {}  # z, by σ and a

    def work(self, line: Line) -> tuple[Any, set[str]]:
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

    def note(self, line: Line, value: Any, slips: set[str]) -> None:
        if line.relation != "←":  # every update starts from the old weights
            self.values[line.name.code], self.blame[line.name.code] = value, slips


@dataclass
class Exercise:
    lines: Sequence[Line]  # in the order in which they are worked out
    values: dict[str, Any]  # the right ones, by code
    shown: int | None  # the decimals to which the given numbers were printed
    biases: Mapping[str, str]  # by their kernels, whose row 0 they may be
    symbols: Mapping[str, Name]  # on the sheet, where its notation is not that of the codes
    in_columns: bool
    language: str

    def question(self, sections: Sequence[Section]) -> list[Section]:
        """The worked `sections` without their answers. The forward pass keeps its formulas."""
        unknown, found = e.symbol(Name("?")), []
        asked = [] if self.shown is None else [say("work out", self.shown)]
        for section in sections:
            if section.kind == "forward":
                lines = [replace(x, before=(), after=(Side(unknown),)) for x in section.lines]
                section = replace(section, lines=lines, notes=[*section.notes, *asked])
            elif section.kind != "given":
                lines = [Line(x.left, unknown, x.relation, loop=x.loop) for x in section.lines]
                where = [x for x in section.where if not _is_slope(x)]
                section = replace(section, lines=lines, where=where)
            found.append(section)
        return found

    def mark(self, answers: Mapping[str, Any], decimals: int) -> Marks:
        """Do the exercise again from the student's own numbers, and compare at each line."""
        given = self._read(answers)
        students = [_Student(self, decimals, x) for x in itertools.product([False, True], repeat=3)]
        wrong, follows, verdicts = [], [], []
        for line in self.lines:
            code, worked = line.name.code, [student.work(line) for student in students]
            if code not in given:
                for student, (value, slips) in zip(students, worked):
                    written = np.round(value, decimals) if student.rounds else value
                    student.note(line, written, slips)
                continue
            is_update = line.relation == "←"
            right = e.evaluate(line.right, self.values) if is_update else self.values[code]
            matches = [
                (answer, slips)
                for value, slips in [(right, set()), *worked]
                for answer in given[code]
                if _is_close(answer, value, decimals)
            ]
            answer, slips = min(matches, key=lambda x: len(x[1]), default=(given[code][0], {code}))
            name, numbers = self._name(code), [self._shown(x, decimals) for x in (right, answer)]
            if not matches:
                wrong.append(code)
                verdicts.append(say("wrong", name, *numbers))
            elif slips:
                follows.append(code)
                causes = listed(*map(self._name, sorted(slips)))
                verdicts.append(say("follows", name, causes, numbers[0]))
            else:
                verdicts.append(say("right", name))
            for student in students:
                student.note(line, answer, slips)
        return Marks(wrong, follows, "\n".join(map(Text(self.language).any, verdicts)))

    def _read(self, answers: Mapping[str, Any]) -> dict[str, list[Any]]:
        """Each answer in our layout, in each of the ways in which it can be read."""
        codes, given = [line.name.code for line in self.lines], dict[str, list[Any]]()
        for code, answer in answers.items():
            if code not in codes:
                raise ValueError(
                    f"There is no {code!r} in this exercise. It has {', '.join(codes)}."
                )
            array = as_floats(answer, float, f"The answer for {code}")
            shape = np.shape(self.values[code])
            if code in self.biases and array.size == (shape[0] + 1) * shape[1]:
                tables = _readings(array, (shape[0] + 1, shape[1]), code, self.in_columns)
                given[code] = [table[1:] for table in tables]
                given.setdefault(self.biases[code], [table[0] for table in tables])
            else:
                given[code] = _readings(array, shape, code, self.in_columns)
        return given

    def _name(self, code: str) -> Words:
        if code in self.symbols:
            return say("on the sheet", Name(code), self.symbols[code])
        return say("formula", Name(code))

    def _shown(self, value: Any, decimals: int) -> Term:
        is_turned = self.in_columns and np.ndim(value) == 2
        return e.term(Numbers(np.transpose(value) if is_turned else value, decimals=decimals))


def _is_slope(meaning: Line | Words) -> bool:
    call = meaning.left.alone if isinstance(meaning, Line) else None
    return isinstance(call, Apply) and Printing.of(call.op).slope_of is not None


def _readings(array: Array, shape: Shape, name: str, in_columns: bool) -> list[Any]:
    """The answer in our layout. Where the notation's is another, it may have come in either."""
    lengths = [n for n in shape if n != 1]
    found = [
        x.reshape(shape)
        for x in [array.T] * in_columns + [array]
        if [*x.squeeze().shape] == lengths
    ]
    if not found:
        raise ValueError(f"The answer for {name} has shape {array.shape}, but {name} has {shape}.")
    return found


def _is_close(answer: Any, expected: Any, decimals: int) -> bool:
    digit = 4 * np.finfo(getattr(expected, "dtype", float)).eps
    return bool(np.allclose(answer, expected, rtol=digit, atol=0.501 * 10.0**-decimals))
