"""`explain`: one step of the derived rules, with the numbers put in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite.core.floats import Array
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.derivation import Derivation, worked
from autograd_lite.formulas.expressions import Numeric
from autograd_lite.formulas.lines import Line, Section, factors_in
from autograd_lite.formulas.marking import Blank, Exercise, Marks
from autograd_lite.formulas.names import ROWS, Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.shapes import with_shapes
from autograd_lite.formulas.words import Words, say
from nn.layers.module import Module
from nn.lookup import number, whole_number
from nn.teaching.perceptron import Perceptron
from nn.teaching.rules import Rules
from nn.teaching.subjects import as_model, chosen_notation
from nn.teaching.updates import update_by
from nn.training.forward import chosen_loss, prepare_exercise
from nn.training.losses import Choice
from nn.training.optimizers import SGD
from nn.utils import to_categorical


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
    model = as_model(model, x)
    optimizer = getattr(model, "optimizer", None) or SGD()
    if learning_rate is None:
        learning_rate = float(optimizer.learning_rates(1)[0])
    decimals = None if decimals is None else whole_number("decimals", decimals, least=0)
    loss = chosen_loss(model, loss)
    x, y = prepare_exercise(model, x, y, loss)
    rules = Rules(model, loss, (x.shape[1:], y.shape[1:]), chosen_notation(notation, form), steps)
    if len(x) < rules.rows.least:
        raise ValueError(f"These rules need {rules.rows.least} rows or more, so give that many.")
    if rules.rows.checked and len(x) > rules.rows.checked and not rules.rows.holds_for(len(x)):
        raise ValueError(
            f"The model or its loss does something else with {len(x)} rows than with a few. Give "
            f"at most {rules.rows.checked}."
        )
    if rules.takes_labels:
        y = to_categorical(y, rules.run.y.shape[-1])
    given: dict[Name, Numeric] = {
        rules.named.x: x.astype(model.dtype),
        rules.named.y: y.astype(model.dtype),
        ROWS: float(len(x)),
        **{name: np.array(weight.data) for weight, name in rules.weights.items()},
        rules.named.rate: number("learning_rate", learning_rate),
    }
    notes = [say("plain descent")]
    if update_by(optimizer, rules.notation):
        notes.append(say("not the optimizer", Name(type(optimizer).__name__)))
    return Explanation(rules, given, notes, decimals, language)


class Explanation(Derivation):
    """Prints like a derivation.

    `values` maps a1, z1, …, y_hat, L, delta, s1, … to arrays. `gradients` and `updated_weights`
    are in the order of `get_weights`.
    """

    def __init__(
        self,
        rules: Rules,
        given: dict[Name, Numeric],
        notes: list[Words],
        decimals: int | None,
        language: str,
    ) -> None:
        equations, slopes = rules.equations()
        parts = rules.sections(equations, slopes)
        parts["update"] = replace(parts["update"], notes=notes)
        lines = equations.forward + equations.backward
        self._rules, self._decimals, self._forward = rules, decimals, equations.forward
        self._given = given | equations.constants
        values = self._with_loss(_worked_out([*lines, *parts["gradients"].lines], self._given))
        self._known = values  # all of them, by code
        self._subjects = {
            signal.code: equations.forward_names[node][-1].code
            for signal, node in equations.subjects.items()
            if node in equations.forward_names
        }
        updated = {line.name: e.evaluate(line.right, values) for line in parts["update"].lines}

        self.values: dict[str, Array] = {x.name.code: np.array(values[x.name.code]) for x in lines}
        last = rules.named.signals.get(rules.named.layers[-1].a) if rules.named.layers else None
        self._delta = last.code if last else "delta"  # where there is no δ, the last layer's signal
        if last:
            self.values.setdefault("delta", np.array(values.get(last.code, 0.0)))
        self.gradients: list[Array] = []
        self.updated_weights: list[Array] = []
        for w, name in rules.weights.items():
            self.gradients.append(
                np.full(w.shape, values.get(rules.gradient_names[w].code, 0.0), w.dtype)
            )
            self.updated_weights.append(np.array(updated.get(name, w.raw), w.dtype))

        used = {x.name for x in factors_in(list(parts.values())) if isinstance(x, e.Symbol)}
        shapes = {name: rules.rows.axes.of(weight) for weight, name in rules.weights.items()}
        for name, node in (rules.named.x, rules.run.x), (rules.named.y, rules.run.y):
            if node.ndim > 2 and not rules.notation.unit_first:
                shapes[name] = rules.rows.axes[node]
        shown = [
            Line(e.symbol(name, shapes.get(name, ())), _given(value, decimals))
            for name, value in given.items()
            if name in used or name not in shapes  # A moving average, say, plays no part.
        ]
        sections = [
            replace(section, lines=[worked(line, values, decimals) for line in section.lines])
            for section in rules.rolled_over_time(parts.values())
        ]
        # Nested brackets are hard to read past two axes, so there a line says what each axis is.
        sections = with_shapes([Section("given", shown), *sections], rules.notation, least=3)
        super().__init__(rules.finished(sections, equations), language)
        self._equations, self._plain = equations, {"given": Section("given", shown), **parts}
        biases = rules.named.biases.items()
        slopes_of = {x: rules.gradient_names[weight].code for weight, x in rules.weights.items()}
        self._exercise = Exercise(
            [line for part in parts.values() for line in part.lines],
            self._sections,
            values,
            decimals,
            {kernel.code: bias.code for kernel, bias in biases}
            | {slopes_of[kernel]: slopes_of[bias] for kernel, bias in biases if bias in slopes_of},
            rules.notation.unit_first,
            language,
        )

    def _with_loss(self, values: dict[str, Numeric]) -> dict[str, Numeric]:
        """Where ŷ rounds to 0 or 1, the textbook's log ŷ is infinite though the loss is not."""
        loss = self._rules.named.loss.code
        if np.isfinite(values[loss]):
            return values
        stable, _ = self._rules.equations(for_code=True)
        given = {name: values[name.code] for name in self._given} | stable.constants
        return values | {loss: _worked_out(stable.forward, given)[loss]}

    def _after_the_update(self) -> dict[str, Numeric]:
        """The values of the forward pass with the new weights, by code."""
        weights = dict(zip(self._rules.weights.values(), self.updated_weights))
        return self._with_loss(_worked_out(self._forward, self._given | weights))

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
        if "delta" not in self._known:
            answers = {self._delta if key == "delta" else key: x for key, x in answers.items()}
        return self._exercise.mark(answers, decimals)


def _given(value: Numeric, decimals: int | None) -> e.Term:
    return e.term(e.Numbers(value, decimals=decimals if np.ndim(value) else None, is_given=True))


def _worked_out(lines: list[Line], known: dict[Name, Numeric]) -> dict[str, Numeric]:
    values = {name.code: value for name, value in known.items()}
    for line in lines:
        values[line.name.code] = e.evaluate(line.right, values)
    return values
