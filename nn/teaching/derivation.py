"""`derive`: a model's rules as text, LaTeX or a Python module."""

from __future__ import annotations

from dataclasses import replace

from autograd_lite.formulas.derivation import Derivation
from autograd_lite.formulas.lines import Section
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page
from autograd_lite.formulas.python import Python, refusal
from autograd_lite.formulas.shapes import with_shapes
from autograd_lite.formulas.text import Text
from nn.layers.module import Module
from nn.teaching.perceptron import Perceptron
from nn.teaching.rules import Rules, checked_for
from nn.teaching.subjects import as_model, built, chosen_notation
from nn.teaching.updates import update_by
from nn.training.forward import chosen_loss, example_shape_of
from nn.training.losses import Choice


def derive(
    model: Module | Perceptron,
    loss: Choice | None = None,
    form: str | None = None,
    *,
    steps: bool = False,
    general: bool = False,
    shapes: bool = False,
    notation: Notation | str | None = None,
    language: str = "en",
) -> ModelDerivation:
    """The δ/s rules for this model, as read off the graph of its gradient.

    The loss defaults to the compiled one, else the lecture's. `form="index"` writes one entry at a
    time. `steps` shows how the chain rule gives each line, `general` writes alike layers once, and
    `shapes` gives the shape of each result.

    >>> print(nn.derive(nn.Sequential([nn.Input(2), nn.Dense(3)]), shapes=True))
    Forward
      a1 = x W1 + b1    n examples × 3 units
      ŷ = a1    n examples × 3 units
      L = ½ Σ (y − ŷ)²    a number
    Backward, where δ and s are −∂L/∂a
      δ = y − ŷ    n examples × 3 units
    Update
      W1 ← W1 + α xᵀ δ    2 inputs × 3 units
      b1 ← b1 + α Σᵢ δ    3 units
    """
    model, style = built(as_model(model)), chosen_notation(notation, form)
    rules = Rules(
        model, chosen_loss(model, loss), (example_shape_of(model), None), style, steps, general
    )
    equations, slopes = rules.equations()
    parts = rules.sections(equations, slopes)
    page = Page([*parts.values()], style)
    taken = {name.stem for name in page.names if name.number is None and not name.role}
    if steps or style.form == "index" or not page.is_plain:
        taken.update(page.letters.values())
    if page.has_loop:
        taken.add(style.time)
    optimizer = update_by(getattr(model, "optimizer", None), style, taken)
    if optimizer is not None:
        parts["update"] = replace(parts["update"], lines=[])
    elif not (steps or notation or style.form == "index"):
        del parts["gradients"]  # the updates show them
    sections = rules.rolled_over_time(parts.values())
    sections = rules.rolled_over_layers(sections) if general else sections
    sections = with_shapes(sections, style) if shapes else sections
    sections = rules.finished(sections, equations)
    return ModelDerivation([*sections, optimizer] if optimizer else sections, language, rules)


class ModelDerivation(Derivation):
    def __init__(self, sections: list[Section], language: str, rules: Rules) -> None:
        super().__init__(sections, language)
        self._rules = rules

    def python(self) -> str:
        """A NumPy-only module whose `backprop(x, y, weights)` returns `(loss, gradients)`."""
        rules = self._rules
        equations, slopes = rules.equations(for_code=True)
        gradients = [rules.gradient(weight, slope) for weight, slope in slopes.items()]
        python = Python(equations, gradients)
        names = ", ".join(name.code for name in rules.weights.values())
        results = [
            rules.gradient_names[weight].code if weight in slopes else f"np.zeros_like({name.code})"
            for weight, name in rules.weights.items()
        ]
        x = "np.asarray(x, float)" + (".reshape(n, 1)" if rules.run.x.shape[1:] == (1,) else "")
        body = [
            *self._docstring(),
            f"{names} = weights" if len(rules.weights) > 1 else f"[{names}] = weights",
            "n = len(x)",
            *self._limits_on_rows(),
            f"x = {x}",
            *self._targets(),
            *python.passes("Backward, where delta and s are -dL/da"),
            "",
            "# Gradients",
            *map(python.line, gradients),
            f"return L, [{', '.join(results)}]",
        ]
        return python.module("backprop(x, y, weights)", body)

    def _docstring(self) -> list[str]:
        """It has what the heading says, and the numbers of rows on which users' code was run."""
        notes, checked = self._rules.assumptions(), self._rules.rows.checked
        notes += [checked_for(checked)] if checked else []
        texts = dict.fromkeys(Text().any(x).replace("≤", "<=").replace("≥", ">=") for x in notes)
        first = '"""The loss on the rows of x and y, and its gradient for each of the weights.'
        if not notes:
            return [first + '"""']
        return [first, "", "The rules are stated:", *(f"- {x}" for x in texts), '"""']

    def _limits_on_rows(self) -> list[str]:
        rows, lines = self._rules.rows, []
        if rows.least > 1:
            lines += refusal(f"n < {rows.least}", f"These rules need {rows.least} rows or more.")
        if rows.most:
            lines += refusal(f"n > {rows.most}", f"These rules hold for up to {rows.most} rows.")
        elif rows.limit:
            why = (
                f"These rules were checked on up to {rows.limit} rows, since your code counts them."
            )
            lines += refusal(f"n > {rows.limit}", f"{why} Give fewer, or derive it with ag.mean.")
        return lines

    def _targets(self) -> list[str]:
        """The lines that read y. They refuse what `nn` does, where the rules rely on that."""
        *shape, width = ["n", *map(str, self._rules.run.y.shape[1:])]
        if self._rules.takes_labels:
            why = f"Each label must be a whole number from 0 to {int(width) - 1}."
            return [
                f"y = np.asarray(y, float).reshape({', '.join(shape)})",
                *refusal(f"not np.isin(y, np.arange({width})).all()", why),
                f"y = np.eye({width})[y.astype(int)]  # one-hot",
            ]
        lines = [f"y = np.asarray(y, float).reshape({', '.join([*shape, width])})"]
        if self._rules.rows_sum_to_one:
            why = "Each row of y must sum to 1. Encode labels as one-hot rows."
            lines += refusal("not (abs(y.sum(axis=-1) - 1) <= 1e-4).all()", why)
        return lines
