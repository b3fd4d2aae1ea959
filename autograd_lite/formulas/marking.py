"""Mark a student's numbers, telling a slip from an error that was only carried on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite.core.floats import Shape, as_floats
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Numbers, Symbol
from autograd_lite.formulas.lines import Line
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import listed, say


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


@dataclass
class Exercise:
    lines: Sequence[Line]  # in the order in which they are worked out
    values: dict[str, Any]  # the right ones, by code
    shown: int | None  # the decimals to which the given numbers were printed

    def mark(
        self, answers: Mapping[str, Any], decimals: int, in_columns: bool, language: str
    ) -> Marks:
        """Do the exercise again from the student's own numbers, and compare at each line."""
        codes = [line.name.code for line in self.lines]
        if unknown := [name for name in answers if name not in codes]:
            raise ValueError(
                f"There is no {unknown[0]!r} in this exercise. It has {', '.join(codes)}."
            )
        # A student may keep every digit of what they do not hand in, or round as they go.
        exact = dict(self.values)
        rounded = {
            x: np.round(y, self.shown) if self.shown is not None and np.ndim(y) else y
            for x, y in exact.items()
        }
        blame: dict[str, set[str]] = defaultdict(set)
        wrong, follows, verdicts = [], [], []
        for line, code in zip(self.lines, codes):
            is_update = line.relation == "←"
            right = e.evaluate(line.right, self.values) if is_update else self.values[code]
            carried = [e.evaluate(line.right, values) for values in (exact, rounded)]
            sources = set().union(
                *(blame[x.name.code] for x in e.walk(line.right) if isinstance(x, Symbol))
            )
            carried_on = carried[0], np.round(carried[1], decimals)
            if code in answers:
                options = _readings(answers[code], np.shape(right), code, in_columns)

                def matching(*expected: Any) -> Any:
                    near = (x for x in options for y in expected if _is_close(x, y, decimals))  # noqa: B023
                    return next(near, None)

                numbers = [
                    Name(code),
                    *(e.term(Numbers(x, decimals=decimals)) for x in (right, options[0])),
                ]
                if (answer := matching(right, *[] if sources else carried)) is not None:
                    sources, verdict = set(), say("right", *numbers)
                elif (answer := matching(*carried)) is not None:
                    follows.append(code)
                    verdict = say(
                        "follows", numbers[0], listed(*map(Name, sorted(sources))), numbers[1]
                    )
                else:
                    wrong.append(code)
                    answer, sources, verdict = options[0], {code}, say("wrong", *numbers)
                verdicts.append(Text(language).any(verdict))
                carried_on = answer, answer
            if not is_update:  # every update starts from the old weights
                (exact[code], rounded[code]), blame[code] = carried_on, sources
        return Marks(wrong, follows, "\n".join(verdicts))


def _readings(answer: Any, shape: Shape, name: str, in_columns: bool) -> list[Any]:
    """The answer in our layout. Where the notation's is another, it may have come in either."""
    array = as_floats(answer, float, f"The answer for {name}")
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
