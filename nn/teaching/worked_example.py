"""The numbers of one step of gradient descent, which `explain` prints and `animate` draws."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite.core.floats import Array
from autograd_lite.engine import Node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Numeric
from autograd_lite.formulas.lines import Line, Section, factors_in
from autograd_lite.formulas.names import ROWS, Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.words import AsTyped, Words, say
from nn.layers.module import Module
from nn.lookup import number, whole_number
from nn.teaching.perceptron import Perceptron
from nn.teaching.rules import Rules
from nn.teaching.subjects import as_model
from nn.teaching.updates import update_by
from nn.training.forward import chosen_loss, prepare_exercise
from nn.training.losses import Choice
from nn.training.optimizers import CLIPPING, SGD, Optimizer
from nn.utils import to_categorical


def work_out(
    model: Module | Perceptron,
    x: ArrayLike,
    y: ArrayLike,
    loss: Choice | None,
    learning_rate: float | None,
    decimals: int | None,
    notation: Notation,
    steps: bool = False,
) -> WorkedExample:
    """The arguments are those of `explain`."""
    model = as_model(model, x)
    optimizer = getattr(model, "optimizer", None) or SGD()
    if learning_rate is None:
        learning_rate = float(optimizer.learning_rates(1)[0])
    decimals = None if decimals is None else whole_number("decimals", decimals, least=0)
    loss = chosen_loss(model, loss)
    x, y = prepare_exercise(model, x, y, loss)
    rules = Rules(model, loss, (x.shape[1:], y.shape[1:]), notation, steps)
    if len(x) < rules.rows.least:
        raise ValueError(f"These rules need {rules.rows.least} rows or more, so give that many.")
    checked = rules.rows.checked
    if checked and len(x) > checked.every and not rules.rows.holds_for(len(x)):
        raise ValueError(
            f"The model or its loss does something else with {len(x)} rows than with a few. Give "
            f"at most {checked.largest if checked.largest < len(x) else checked.every}."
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
        notes.append(say("not the optimizer", _described(optimizer)))
    return WorkedExample(rules, given, notes, decimals)


def _described(optimizer: Optimizer) -> Words:
    """Its class, with those of its settings that plain gradient descent does not have."""
    extras = ("momentum", "nesterov", *CLIPPING)
    settings = ", ".join(f"{x}={value}" for x in extras if (value := vars(optimizer).get(x)))
    return AsTyped(type(optimizer).__name__ + (f"({settings})" if settings else ""))


class WorkedExample:
    """`sections` has the lines in the default's letters, and `values` has their values by code.

    `updated` has the new value of each weight, in the order of `get_weights`.
    """

    def __init__(
        self, rules: Rules, given: dict[Name, Numeric], notes: list[Words], decimals: int | None
    ) -> None:
        self.rules, self.decimals = rules, decimals
        self.equations, slopes = rules.equations()
        parts = rules.sections(self.equations, slopes)
        parts["update"] = replace(parts["update"], notes=notes)
        self.sections = {"given": self._given_section(given, list(parts.values())), **parts}
        self.given = given | self.equations.constants
        lines = [*self.equations.forward, *self.equations.backward, *parts["gradients"].lines]
        self.values = self._with_loss(_evaluated(lines, self.given))
        new = {line.name: e.evaluate(line.right, self.values) for line in parts["update"].lines}
        self.updated: dict[Node, Array] = {
            w: np.array(new.get(name, w.raw), w.dtype) for w, name in rules.weights.items()
        }

    def after_the_update(self) -> dict[str, Numeric]:
        """The values of the forward pass with the new weights, by code."""
        weights = {self.rules.weights[w]: value for w, value in self.updated.items()}
        return self._with_loss(_evaluated(self.equations.forward, self.given | weights))

    def _given_section(self, given: dict[Name, Numeric], parts: list[Section]) -> Section:
        rules = self.rules
        used = {x.name for x in factors_in(parts) if isinstance(x, e.Symbol)}
        shapes = {name: rules.rows.axes.of(weight) for weight, name in rules.weights.items()}
        for name, node in (rules.named.x, rules.run.x), (rules.named.y, rules.run.y):
            if node.ndim > 2 and not rules.notation.unit_first:
                shapes[name] = rules.rows.axes[node]
        lines = []
        for name, value in given.items():
            if name in used or name not in shapes:  # A moving average, say, plays no part.
                decimals = self.decimals if np.ndim(value) else None
                numbers = e.Numbers(value, decimals=decimals, is_given=True)
                lines.append(Line(e.symbol(name, shapes.get(name, ())), e.term(numbers)))
        return Section("given", lines)

    def _with_loss(self, values: dict[str, Numeric]) -> dict[str, Numeric]:
        """Where ŷ rounds to 0 or 1, the textbook's log ŷ is infinite though the loss is not."""
        loss = self.rules.named.loss.code
        if np.isfinite(values[loss]):
            return values
        stable, _ = self.rules.equations(for_code=True)
        given = {name: values[name.code] for name in self.given} | stable.constants
        return values | {loss: _evaluated(stable.forward, given)[loss]}


def _evaluated(lines: list[Line], known: dict[Name, Numeric]) -> dict[str, Numeric]:
    values = {name.code: value for name, value in known.items()}
    for line in lines:
        values[line.name.code] = e.evaluate(line.right, values)
    return values
