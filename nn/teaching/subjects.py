"""What the teaching tools take: a model, built or not, or a `Perceptron`."""

from __future__ import annotations

import copy

import numpy as np
from numpy.typing import ArrayLike

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import Array
from autograd_lite.engine import Function, Op, Operand
from autograd_lite.formulas.notation import Notation
from autograd_lite.ops.facts import Curve
from nn.layers.inputs import Input
from nn.layers.module import Module
from nn.lookup import by_name
from nn.randomness import shared_generator
from nn.teaching.perceptron import Perceptron
from nn.training.forward import require_model
from nn.training.models import Sequential
from nn.training.optimizers import SGD


def as_model(subject: Module | Perceptron, x: ArrayLike = (0, 0)) -> Module:
    """A perceptron is one dense unit. With no weights yet, it has a zero for each input in `x`."""
    if not isinstance(subject, Perceptron):
        require_model(subject)
        return subject
    w = np.zeros((np.shape(x) or [1])[-1] + 1) if subject.w is None else subject.w
    model = Sequential([Input(len(w) - 1), _Unit(w, subject.activation)], name="perceptron")
    is_step = (
        isinstance(subject.activation, Op) and Curve.of(subject.activation).flat == "everywhere"
    )
    model.compile(SGD(subject.learning_rate), _criterion if is_step else "half_squared_error")
    return model


class _Unit(Module):
    name = "perceptron"

    def __init__(self, w: Array, activation: Function) -> None:
        self.kernel, self.bias, self.activation = Tensor(w[1:, None]), Tensor(w[:1]), activation

    def call(self, x: Tensor) -> Operand:
        return self.activation(x @ self.kernel + self.bias)


def _criterion(y: Operand, prediction: Operand) -> Operand:
    """Rosenblatt's: how far the mistakes lie on the wrong side. Descent on it is his rule."""
    return ag.sum((prediction.detach() - y) * prediction.operands[0])


def built(model: Module) -> Module:
    """The rules of a net that starts with a dense layer hold for any number of inputs."""
    first = model.layers[:1] if isinstance(model, Sequential) else []
    if model.example_shape is not None or not any(layer.takes_any_width for layer in first):
        return model
    twin, random = copy.deepcopy(model), shared_generator().bit_generator
    state = random.state  # the model's own weights must be drawn as if we had never been here
    twin.build((None, 2))
    random.state = state
    return twin


def chosen_notation(notation: Notation | str | None, form: str | None = None) -> Notation:
    forms = {name: name for name in ("matrix", "index")}
    return Notation(notation, **{} if form is None else {"form": by_name("form", form, forms)})
