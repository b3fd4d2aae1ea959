"""`derive`: a model's rules as text, LaTeX or a Python module."""

from __future__ import annotations

import copy
from typing import Any

from autograd_lite.formulas.derivation import Derivation, Section, where_lines
from autograd_lite.formulas.expressions import Line
from autograd_lite.formulas.python import Python
from nn.formulas.index_form import IndexForm
from nn.formulas.rules import Rules
from nn.forward import chosen_loss, example_shape_of
from nn.layers import Dense, Dropout
from nn.lookup import by_name
from nn.models import Sequential
from nn.module import Module
from nn.randomness import shared_generator

BACKWARD = "Backward, where δ and s are −∂L/∂a"


def derive(model: Module, loss: Any = None, form: str = "matrix") -> ModelDerivation:
    """The δ/s rules for this model, as read off the graph of its gradient.

    The loss defaults to the compiled one, else the lecture's. `form="index"` gives the lecture's
    sums over units and examples.
    """
    in_index_form = by_name("form", form, {"matrix": False, "index": True})
    model = _built(model)
    rules = Rules(model, chosen_loss(model, loss), example_shape_of(model))
    equations, descents = rules.equations()
    forward, backward = equations.forward, equations.backward
    gradients: list[Line] = []
    updates = [rules.update(w, descent) for w, descent in descents.items() if w in rules.trained]
    if in_index_form:
        index = IndexForm(rules, forward + backward)
        forward, backward = ([index.line(line) for line in lines] for lines in (forward, backward))
        gradients, updates = index.weight_lines(descents)
    sections = [
        Section(forward_heading(model, rules, in_index_form), forward),
        Section(BACKWARD, backward),
        Section("Gradients", gradients),
        Section("Update", updates),
    ]
    sections[1 if backward else -1].where = where_lines(equations, descents.values())
    return ModelDerivation(sections, rules)


def forward_heading(model: Module, rules: Rules, in_index_form: bool = False) -> str:
    notes = {
        "for each example i": in_index_form,
        "with y as one-hot rows": rules.takes_labels,
        "with dropout off": any(isinstance(module, Dropout) for module in model.modules()),
    }
    return ", ".join(["Forward", *(note for note, applies in notes.items() if applies)])


def _built(model: Module) -> Module:
    """The rules of a net that starts with a Dense layer hold for any number of inputs."""
    first = model.layers[:1] if isinstance(model, Sequential) else []
    if model.example_shape is not None or not any(isinstance(layer, Dense) for layer in first):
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
        equations, descents = rules.equations(textbook=False)
        gradients = [rules.gradient(weight, descent) for weight, descent in descents.items()]
        identifiers = equations.names.identifiers
        function, weights = map(identifiers.like, ["backprop", "weights"])
        python = Python([*equations.forward, *equations.backward, *gradients], identifiers)
        names = ", ".join(name.code for name in rules.weights.values())
        results = [
            rules.gradient_names[weight].code
            if weight in descents
            else f"np.zeros_like({name.code})"
            for weight, name in rules.weights.items()
        ]
        y = f"np.asarray(y, float).reshape({', '.join(['n', *map(str, rules.y_shape[1:])])})"
        if rules.takes_labels:
            labels = ", ".join(["n", *map(str, rules.y_shape[1:-1])])
            y = f"np.eye({rules.y_shape[-1]})[np.asarray(y, int).reshape({labels})]  # one-hot"
        body = [
            '"""The loss on the rows of x and y, and its gradient for each of the weights."""',
            f"{names} = {weights}" if len(rules.weights) > 1 else f"[{names}] = {weights}",
            "n = len(x)",
            "x = np.asarray(x, float)" + ".reshape(n, 1)" * (rules.x_shape[1:] == (1,)),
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
        main = f"def {function}(x, y, {weights}):\n" + "".join(
            f"    {x}".rstrip() + "\n" for x in body
        )
        header = '"""Backpropagation, as derived by autograd-lite."""\n\nimport numpy as np\n'
        return "\n\n".join([header, *python.preamble, main])
