"""The lecture's first model: one unit, ŷ = g(wᵀx̃)."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

import autograd_lite as ag
from autograd_lite.core.floats import Array, as_floats
from autograd_lite.engine import Operand
from nn.layers import activations
from nn.lookup import number, refuse_entries, whole_number
from nn.training.data import as_examples, in_known_order, note_columns
from nn.training.losses import half_squared_error


class Perceptron:
    """The step unit learns by the perceptron rule; any other, by descent on ½ Σ (y − ŷ)².

    `.w` holds the weights, bias first; they start at zero. After `fit`, `.converged` says whether
    every example is on the right side of the boundary.

    >>> x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> nn.Perceptron().fit(x, [0, 0, 0, 1]).predict(x).tolist()
    [0.0, 0.0, 0.0, 1.0]
    """

    _column_names: Mapping[str, list[str]] = {}  # if it was trained on a DataFrame

    def __init__(self, activation: activations.Choice = "step", learning_rate: float = 1.0) -> None:
        self.activation = activations.get(activation)
        self.learning_rate = number("learning_rate", learning_rate, positive=True)
        self.converged = False
        self._w: Array | None = None

    @property
    def w(self) -> Array | None:
        return self._w

    @w.setter
    def w(self, weights: ArrayLike) -> None:
        w = as_floats(weights, float, "w").copy()
        if w.ndim != 1 or len(w) < 2:
            raise ValueError(f"w is a bias and then a weight for each input, not shape {w.shape}.")
        self._w = w

    def fit(self, x: ArrayLike, y: ArrayLike, epochs: int = 100) -> Perceptron:
        """Train from the present weights. The step unit stops once it makes no mistake."""
        inputs, targets = self._augmented(x), as_examples(y, "y", float)
        if targets.shape not in ((len(inputs),), (len(inputs), 1)):
            raise ValueError(
                f"y must be one number for each of {len(inputs)} rows, not shape {targets.shape}."
            )
        targets = targets.ravel().astype(float)
        is_step = self.activation is ag.step
        if is_step:
            refuse_entries(targets, lambda t: (t != 0) & (t != 1), "y", "but a step gives 0 or 1.")
        elif self.activation is ag.sigmoid:
            refuse_entries(targets, lambda t: (t < 0) | (t > 1), "y", "but a sigmoid gives 0 to 1.")
        w = np.zeros(inputs.shape[1]) if self._w is None else self._w.copy()
        train = self._perceptron_rule if is_step else self._descend
        self._w = train(w, inputs, targets, whole_number("epochs", epochs, least=0))
        note_columns(self, x=x)

        middle = 0.5 if is_step else self.activation(0.0)
        wrong = int(np.sum((inputs @ self._w >= 0) != (targets > middle)))
        self.converged = wrong == 0
        if is_step and wrong:
            warnings.warn(
                f"The perceptron has not converged: after {epochs} epochs it gets {wrong} of "
                f"{len(inputs)} examples wrong. If no line separates the classes, as in XOR, it "
                "never will: add a hidden layer.",
                stacklevel=2,
            )
        return self

    def _perceptron_rule(self, w: Array, inputs: Array, targets: Array, epochs: int) -> Array:
        for _ in range(epochs):
            mistakes = 0
            for row, target in zip(inputs, targets):
                if error := target - (w @ row >= 0):
                    w, mistakes = w + self.learning_rate * error * row, mistakes + 1
            if not mistakes:
                break
        return w

    def _descend(self, w: Array, inputs: Array, targets: Array, epochs: int) -> Array:
        def descend(w: Operand) -> Operand:
            slope = ag.grad(lambda w: half_squared_error(targets, self.activation(inputs @ w)))(w)
            return w - self.learning_rate * slope

        step = ag.jit(descend)
        for epoch in range(epochs):
            if not np.isfinite(w := step(w)).all():
                raise FloatingPointError(
                    f"Training diverged in epoch {epoch + 1}. Lower the learning rate."
                )
        return w

    def predict(self, x: ArrayLike) -> Array:
        """Return one output for each row of `x`."""
        return np.asarray(self.activation(self._augmented(x) @ self._weights()))

    def boundary(self) -> tuple[float, float]:
        """Return `(m, b)` of the separating line x₂ = m x₁ + b, where wᵀx̃ = 0."""
        w = self._weights()
        if len(w) != 3:
            raise ValueError(f"A separating line needs 2 inputs; this perceptron has {len(w) - 1}.")
        if w[2] == 0:
            line = f"the vertical line x₁ = {-w[0] / w[1]:g}" if w[1] else "no line at all"
            raise ValueError(f"w₂ is 0, so the boundary has no slope m: it is {line}.")
        return float(-w[1] / w[2]), float(-w[0] / w[2])

    def _weights(self) -> Array:
        if self._w is None:
            raise ValueError("The perceptron has no weights yet. Call fit, or assign to .w.")
        return self._w

    def _augmented(self, x: ArrayLike) -> Array:
        """Rows of x̃ = [1; x]."""
        rows = as_examples(in_known_order(x, self, "x"), "x", float)
        inputs = np.column_stack([np.ones(len(rows)), rows.reshape(len(rows), -1)])
        if rows.ndim > 2 or (self._w is not None and inputs.shape[1] != len(self._w)):
            wanted = "numbers" if self._w is None else f"{len(self._w) - 1} inputs"
            raise ValueError(f"x has shape {rows.shape}. Give a row of {wanted} for each example.")
        return inputs
