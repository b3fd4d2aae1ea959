"""`explain`: one step of the derived rules, with the numbers put in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd_lite.interface import (
    ROWS,
    Array,
    Derivation,
    Line,
    Name,
    Section,
    say,
    where_lines,
    worked,
)
from autograd_lite.interface import expressions as e
from nn.layers.module import Module
from nn.lookup import number
from nn.teaching.rules import Rules
from nn.training.forward import chosen_loss, prepare_exercise
from nn.training.optimizers import SGD
from nn.utils import to_categorical


def explain(
    model: Module, x: Any, y: Any, loss: Any = None, learning_rate: float | None = None
) -> Explanation:
    """A worked example of one step of plain gradient descent on these rows. Changes nothing.

    The learning rate defaults to the compiled optimizer's, else SGD's.
    """
    if learning_rate is None:
        learning_rate = float((getattr(model, "optimizer", None) or SGD()).learning_rates(1)[0])
    loss = chosen_loss(model, loss)
    x, y = prepare_exercise(model, x, y, loss)
    rules = Rules(model, loss, x.shape[1:], y.shape[1:])
    if rules.takes_labels:
        y = to_categorical(y, rules.run.y.shape[-1])
    given = {
        rules.named.x: x.astype(model.dtype),
        rules.named.y: y.astype(model.dtype),
        ROWS: float(len(x)),
        **{name: np.array(weight.data) for weight, name in rules.weights.items()},
        rules.named.rate: number("learning_rate", learning_rate),
    }
    return Explanation(rules, given)


class Explanation(Derivation):
    """Prints like a derivation.

    `values` maps a1, z1, …, y_hat, L, delta, s1, … to arrays. `gradients` and `updated_weights`
    are in the order of `get_weights`.
    """

    def __init__(self, rules: Rules, given: dict[Name, Any]) -> None:
        equations, slopes = rules.equations()
        stable, _ = rules.equations(textbook=False)
        lines, loss = equations.forward + equations.backward, rules.named.loss.code
        gradients = [rules.gradient(w, slope) for w, slope in slopes.items()]
        values = _worked_out(lines + gradients, given | equations.constants)
        # Where ŷ rounds to 0 or 1, the textbook's log ŷ is infinite though the loss is not.
        values[loss] = _worked_out(stable.forward, given | stable.constants)[loss]
        updates = {w: rules.update(w, slope) for w, slope in slopes.items() if w in rules.trained}
        updated = {w: e.evaluate(line.right, values) for w, line in updates.items()}

        self.values: dict[str, Array] = {x.name.code: np.array(values[x.name.code]) for x in lines}
        self.gradients: list[Array] = [
            np.full(w.shape, values.get(rules.gradient_names[w].code, 0.0), w.dtype)
            for w in rules.weights
        ]
        self.updated_weights = [np.array(updated.get(w, w.raw), w.dtype) for w in rules.weights]
        self._rules = rules

        def with_numbers(lines: Sequence[Line]) -> list[Line]:
            return [worked(line, values, values[line.name.code]) for line in lines]

        sections = [
            Section("given", [Line(e.symbol(x), e.term(e.Numbers(given[x]))) for x in given]),
            Section("forward", with_numbers(equations.forward), rules.forward_notes()),
            Section("backward", with_numbers(equations.backward), rules.backward_notes()),
            Section("gradients", with_numbers(gradients)),
            Section(
                "update",
                [worked(updates[w], values, updated[w]) for w in updates],
                [say("plain descent")],
            ),
        ]
        sections[2 if equations.backward else 3].where = where_lines(equations, slopes.values())
        super().__init__(sections)


def _worked_out(lines: list[Line], known: dict[Name, Any]) -> dict[str, Any]:
    values = {name.code: value for name, value in known.items()}
    for line in lines:
        values[line.name.code] = e.evaluate(line.right, values)
    return values
