"""`derive`: a model's rules as text, LaTeX or a Python module."""

from __future__ import annotations

import copy
from typing import Any

from autograd_lite.interface import (
    Derivation,
    IndexForm,
    Line,
    Notation,
    Python,
    Section,
    say,
    where_lines,
)
from nn.layers.module import Module
from nn.lookup import by_name
from nn.randomness import shared_generator
from nn.teaching.rules import Rules
from nn.training.forward import chosen_loss, example_shape_of
from nn.training.models import Sequential


def derive(model: Module, loss: Any = None, form: str = "matrix") -> ModelDerivation:
    """The δ/s rules for this model, as read off the graph of its gradient.

    The loss defaults to the compiled one, else the lecture's. `form="index"` gives the lecture's
    sums over units and examples.
    """
    in_index_form = by_name("form", form, {"matrix": False, "index": True})
    model = _built(model)
    rules = Rules(model, chosen_loss(model, loss), example_shape_of(model))
    equations, slopes = rules.equations()
    forward, backward, notes = equations.forward, equations.backward, rules.forward_notes()
    gradients: list[Line] = []
    updates = {
        rules.weights[w]: rules.update(w, x) for w, x in slopes.items() if w in rules.trained
    }
    lines = list(updates.values())
    if in_index_form:
        index = IndexForm(forward + backward, rules.named.biases, Notation())
        forward, backward = ([index.line(line) for line in lines] for lines in (forward, backward))
        gradients = index.weight_lines(
            {rules.weights[w]: rules.gradient(w, x) for w, x in slopes.items()}
        )
        lines = index.weight_lines(updates)
        notes.insert(0, say("each example", index.example))
    sections = [
        Section("forward", forward, notes),
        Section("backward", backward, rules.backward_notes()),
        Section("gradients", gradients),
        Section("update", lines),
    ]
    sections[1 if backward else -1].where = where_lines(equations, slopes.values())
    return ModelDerivation(sections, rules)


def _built(model: Module) -> Module:
    """The rules of a net that starts with a dense layer hold for any number of inputs."""
    first = model.layers[:1] if isinstance(model, Sequential) else []
    if model.example_shape is not None or not any(layer.takes_any_width for layer in first):
        return model
    twin, random = copy.deepcopy(model), shared_generator().bit_generator
    state = random.state  # the model's own weights must be drawn as if we had never been here
    twin.build((None, 2))
    random.state = state
    return twin


class ModelDerivation(Derivation):
    def __init__(self, sections: list[Section], rules: Rules) -> None:
        super().__init__(sections)
        self._rules = rules

    def python(self) -> str:
        """A NumPy-only module whose `backprop(x, y, weights)` returns `(loss, gradients)`."""
        rules = self._rules
        y_shape, least = rules.run.y.shape, rules.rows.least
        equations, slopes = rules.equations(textbook=False)
        gradients = [rules.gradient(weight, slope) for weight, slope in slopes.items()]
        identifiers = equations.names.identifiers
        function, weights = map(identifiers.like, ["backprop", "weights"])
        python = Python([*equations.forward, *equations.backward, *gradients], identifiers)
        names = ", ".join(name.code for name in rules.weights.values())
        results = [
            rules.gradient_names[weight].code if weight in slopes else f"np.zeros_like({name.code})"
            for weight, name in rules.weights.items()
        ]
        y = f"np.asarray(y, float).reshape({', '.join(['n', *map(str, y_shape[1:])])})"
        if rules.takes_labels:
            labels = ", ".join(["n", *map(str, y_shape[1:-1])])
            y = f"np.eye({y_shape[-1]})[np.asarray(y, int).reshape({labels})]  # one-hot"
        body = [
            '"""The loss on the rows of x and y, and its gradient for each of the weights."""',
            f"{names} = {weights}" if len(rules.weights) > 1 else f"[{names}] = {weights}",
            "n = len(x)",
            *[f'assert n >= {least}, "These rules need {least} rows or more."'] * (least > 1),
            "x = np.asarray(x, float)" + ".reshape(n, 1)" * (rules.run.x.shape[1:] == (1,)),
            f"y = {y}",
            *python.constants(equations.constants),
            "",
            "# Forward",
            *map(python.line, equations.forward),
            "",
            "# Backward, where delta and s are -dL/da",
            *map(python.line, equations.backward),
            "",
            "# Gradients",
            *map(python.line, gradients),
            f"return L, [{', '.join(results)}]",
        ]
        return python.module(f"{function}(x, y, {weights})", body)
