"""`explain`: one step of the derived rules, with the numbers put in."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.derivation import Derivation, Section, where_lines
from autograd_lite.formulas.expressions import Line
from autograd_lite.formulas.names import Name
from nn.formulas.derivation import BACKWARD, forward_heading
from nn.formulas.rules import Rules
from nn.forward import chosen_loss, prepare_exercise
from nn.lookup import number
from nn.module import Module
from nn.optimizers import SGD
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
        y = to_categorical(y, rules.y_shape[-1])
    given = {
        rules.x: x.astype(model.dtype),
        rules.y: y.astype(model.dtype),
        rules.n: float(len(x)),
        **{name: np.array(weight.data) for weight, name in rules.weights.items()},
        rules.rate: number("learning_rate", learning_rate),
    }
    return Explanation(rules, given, forward_heading(model, rules))


class Explanation(Derivation):
    """Prints like a derivation.

    `values` maps a1, z1, …, y_hat, L, delta, s1, … to arrays. `gradients` and `updated_weights`
    are in the order of `get_weights`.
    """

    def __init__(self, rules: Rules, given: dict[Name, Any], heading: str) -> None:
        equations, descents = rules.equations()
        stable, _ = rules.equations(textbook=False)
        values = _worked_out(equations.forward + equations.backward, given | equations.constants)
        # Where ŷ rounds to 0 or 1, the textbook's log ŷ is infinite though the loss is not.
        values[rules.loss] = _worked_out(stable.forward, given | stable.constants)[rules.loss]
        gradients = {w: rules.gradient(w, descent) for w, descent in descents.items()}
        updates = {
            w: rules.update(w, descent) for w, descent in descents.items() if w in rules.trained
        }
        values = _worked_out(list(gradients.values()), values)

        worked = equations.forward + equations.backward
        self.values: dict[str, Array] = {x.name.code: np.array(values[x.name]) for x in worked}
        self.gradients: list[Array] = []
        self.updated_weights: list[Array] = []
        for weight, name in rules.weights.items():
            gradient = values.get(rules.gradient_names[weight], 0.0)
            self.gradients.append(np.full(weight.shape, gradient, weight.dtype))
            updated = (
                e.evaluate(updates[weight].right, values) if weight in updates else values[name]
            )
            self.updated_weights.append(np.array(updated, weight.dtype))
        self._rules = rules

        sections = [
            Section("Given", [Line(e.symbol(x), e.symbol(x)) for x in given]),
            Section(heading, equations.forward),
            Section(BACKWARD, equations.backward),
            Section("Gradients", list(gradients.values())),
            Section("Update, by plain gradient descent", list(updates.values())),
        ]
        sections[2 if equations.backward else 3].where = where_lines(equations, descents.values())
        super().__init__(sections, values)


def _worked_out(lines: list[Line], known: dict[Name, Any]) -> dict[Name, Any]:
    values = dict(known)
    for line in lines:
        values[line.name] = e.evaluate(line.right, values)
    return values
