"""A `Model` and a `Perceptron` train by different calls. The page sees them both as a learner."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

import nn

from .data import Array, Examples, as_rows
from .limits import MOST_UNITS, MOST_WEIGHT_ARRAYS, MOST_WEIGHTS, Refusal

_PATIENCE = 100  # epochs, before a perceptron that still makes mistakes gets a finding
Measures = tuple[float, list[tuple[str, float]]]  # the loss, and each layer's size of gradient


@dataclass
class NetLearner:
    model: nn.Model
    examples: Examples
    batch_size: int

    def build(self) -> None:
        """Makes the weights. A model with an `Input` has them, and has rules for any data."""
        for layer in self.model.layers:
            if getattr(layer, "units", 0) > MOST_UNITS:
                raise Refusal("too many units", count=layer.units, most=MOST_UNITS)
        if not self.model.built:
            self.model.build((None, *self.examples.x.shape[1:]))
        sizes = [weight.size for weight in self.model.weights]
        if sum(sizes) > MOST_WEIGHTS:
            raise Refusal("too many weights", count=sum(sizes), most=MOST_WEIGHTS)
        if len(sizes) > MOST_WEIGHT_ARRAYS:
            raise Refusal("too many layers", count=len(sizes), most=MOST_WEIGHT_ARRAYS)

    def train(self, start: int, end: int) -> None:
        x, y = self.examples.x, self.examples.y
        self.model.fit(x, y, self.batch_size, epochs=end, initial_epoch=start, verbose=0)

    def measure(self) -> Measures:
        x, y = self.examples.x, self.examples.y
        loss = self.model.evaluate(x, y, len(x), verbose=0, return_dict=True)["loss"]
        return float(loss), self._gradient_sizes()

    def script_lines(self, epochs: int) -> list[str]:
        """Training and the loss, as a visitor would write them."""
        return [
            f"model.fit(x, y, batch_size={self.batch_size}, epochs={epochs}, verbose=0)",
            'loss = model.evaluate(x, y, batch_size=len(x), return_dict=True)["loss"]',
        ]

    def _gradient_sizes(self) -> list[tuple[str, float]]:
        """The norm of the gradient of each layer that has weights, from the input on."""
        gradients = self.model.gradients(self.examples.x, self.examples.y)
        squares = {
            id(w): np.sum(np.square(g, dtype=float)) for w, g in zip(self.model.weights, gradients)
        }
        sizes, counted = [], set()
        for layer in [*self.model.layers, self.model]:  # The model may hold weights of its own.
            if own := [id(w) for w in layer.weights if id(w) not in counted]:
                counted.update(own)
                sizes.append((type(layer).__name__, float(np.sqrt(sum(squares[w] for w in own)))))
        return sizes

    def findings(self, language: str) -> list[str]:
        x, y = self.examples.x, self.examples.y
        return list(nn.diagnose(self.model, x, y, language=language).findings)


@dataclass
class PerceptronLearner:
    """A perceptron has no `evaluate`, so its loss and gradient come from a worked example."""

    model: nn.Perceptron
    examples: Examples
    _epoch: int = 0

    def build(self) -> None:
        if self.model.w is None:
            self.model.w = np.zeros(1 + as_rows(self.examples.x).shape[1])

    def train(self, start: int, end: int) -> None:
        with warnings.catch_warnings():
            # The page trains a few epochs at a time, so it is too early to warn of a failure.
            warnings.simplefilter("ignore", UserWarning)
            self.model.fit(self.examples.x, self.examples.y, epochs=end - start)
        self._epoch = end

    def measure(self) -> Measures:
        worked = nn.explain(self.model, self.examples.x, self.examples.y)
        size = np.linalg.norm(np.concatenate(worked.gradients, axis=None))
        return float(worked.values["L"]), [("Perceptron", float(size))]

    def script_lines(self, epochs: int) -> list[str]:
        """Training and the loss, as a visitor would write them."""
        return [
            f"model.fit(x, y, epochs={epochs})",
            'loss = float(nn.explain(model, x, y).values["L"])',
        ]

    def findings(self, language: str) -> list[str]:
        """`diagnose` is for nets. This one finding is a key of `site/words.js`."""
        if self._epoch >= _PATIENCE and self.examples.classes and not self.model.converged:
            return ["no line"]
        return []


Learner = NetLearner | PerceptronLearner


def predictions(learner: Learner, x: Array) -> Array:
    """One flat row of outputs for each row of `x`. Logits become probabilities."""
    outputs = np.asarray(learner.model.predict(x), float).reshape(len(x), -1)
    if getattr(getattr(learner.model, "loss", None), "from_logits", False):
        squash = nn.activations.sigmoid if outputs.shape[1] == 1 else nn.activations.softmax
        outputs = np.asarray(squash(outputs), float)
    return outputs
