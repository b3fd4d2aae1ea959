"""`explain`: one step of the derived rules, with the numbers put in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite.core.floats import Array
from autograd_lite.formulas.derivation import Derivation, worked
from autograd_lite.formulas.marking import Blank, Exercise, Marks
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.shapes import with_shapes
from nn.layers.module import Module
from nn.lookup import whole_number
from nn.teaching.perceptron import Perceptron
from nn.teaching.subjects import chosen_notation
from nn.teaching.worked_example import WorkedExample, work_out
from nn.training.losses import Choice


def explain(
    model: Module | Perceptron,
    x: ArrayLike,
    y: ArrayLike,
    loss: Choice | None = None,
    learning_rate: float | None = None,
    *,
    decimals: int | None = None,
    form: str | None = None,
    steps: bool = False,
    notation: Notation | str | None = None,
    language: str = "en",
) -> Explanation:
    """A worked example of one step of plain gradient descent on these rows. Changes nothing.

    The learning rate defaults to the compiled optimizer's, else SGD's. `decimals` rounds only what
    is shown. The other options are those of `derive`.

    >>> model = nn.Sequential([nn.Input(1), nn.Dense(1)])
    >>> model.set_weights([[[2.0]], [0.0]])
    >>> nn.explain(model, [0.5], 0.25).values["delta"].item()
    -0.75
    """
    example = work_out(
        model, x, y, loss, learning_rate, decimals, chosen_notation(notation, form), steps
    )
    return Explanation(example, language)


class Explanation(Derivation):
    """Prints like a derivation.

    `values` maps a1, z1, …, y_hat, L, delta, s1, … to arrays. `gradients` and `updated_weights`
    are in the order of `get_weights`.
    """

    def __init__(self, example: WorkedExample, language: str) -> None:
        rules, known, decimals = example.rules, example.values, example.decimals
        self._decimals = decimals
        lines = example.equations.forward + example.equations.backward
        self.values: dict[str, Array] = {x.name.code: np.array(known[x.name.code]) for x in lines}
        last = rules.named.signals.get(rules.named.layers[-1].a) if rules.named.layers else None
        # Where there is no δ, "delta" stands for the last layer's signal.
        self._delta = last.code if last and "delta" not in known else "delta"
        if last:
            self.values.setdefault("delta", np.array(known.get(last.code, 0.0)))
        self.gradients: list[Array] = [
            np.full(w.shape, known.get(rules.gradient_names[w].code, 0.0), w.dtype)
            for w in rules.weights
        ]
        self.updated_weights: list[Array] = list(example.updated.values())

        given, *parts = example.sections.values()
        sections = [
            replace(section, lines=[worked(line, known, decimals) for line in section.lines])
            for section in rules.rolled_over_time(parts)
        ]
        # Nested brackets are hard to read past two axes, so there a line says what each axis is.
        sections = with_shapes([given, *sections], rules.notation, least=3)
        super().__init__(rules.finished(sections, example.equations), language)
        biases = rules.named.biases.items()
        slopes_of = {x: rules.gradient_names[weight].code for weight, x in rules.weights.items()}
        self._exercise = Exercise(
            [line for part in parts for line in part.lines],
            self._sections,
            known,
            decimals,
            {kernel.code: bias.code for kernel, bias in biases}
            | {slopes_of[kernel]: slopes_of[bias] for kernel, bias in biases if bias in slopes_of},
            rules.notation.unit_first,
            language,
        )

    def question(self) -> Derivation:
        """The exercise without its answers: what is given, the net's formulas, and what to find."""
        return Derivation(self._exercise.question(), self._language)

    @property
    def blanks(self) -> list[Blank]:
        """What the question asks for, in its order: each `key`, `latex` symbol and `shape`."""
        return self._exercise.blanks()

    def check(self, answers: Mapping[str, object], decimals: int | None = None) -> Marks:
        """Mark a student's answers, to the sheet's own `decimals`, or else to four.

        A key is a symbol on the sheet, or a key of `values`. A number may be text, and `None` or
        "" is a blank.

        >>> model = nn.Sequential([nn.Input(1), nn.Dense(1)])
        >>> model.set_weights([[[2.0]], [0.0]])
        >>> nn.explain(model, [0.5], 0.25, decimals=2).check({"δ": "−0,75", "L": None})
        L is not answered
        δ is right
        """
        if decimals is None:
            decimals = 4 if self._decimals is None else self._decimals
        decimals = whole_number("decimals", decimals, least=0)
        answers = {self._delta if key == "delta" else key: x for key, x in answers.items()}
        return self._exercise.mark(answers, decimals)
