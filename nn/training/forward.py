"""One forward pass to the loss. Training, deriving, drawing and checking all start from it."""

from __future__ import annotations

import functools
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite import Tensor, no_grad
from autograd_lite.core.floats import Array
from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, Operand, serials
from nn.layers.context import REHEARSAL, Call, within
from nn.layers.module import Module
from nn.layers.weighted import total
from nn.lookup import warn
from nn.training import losses, pitfalls
from nn.training.data import as_examples, in_known_order
from nn.training.losses import Crossentropy, Loss


@dataclass
class Pass:
    x: Tensor
    y: Tensor
    calls: list[Call]  # of every module, in the order in which they started
    prediction: Tensor
    error: Any
    penalty: Operand
    loss: Any  # their sum
    start: int = 0  # the nodes of this pass have serials from this one on


def as_nodes(model: Module, x: Array, y: Array) -> tuple[Tensor, Tensor]:
    dtype = model.dtype
    return Tensor(x, "x", False, dtype), Tensor(y, "y", False, dtype)


def run_forward(model: Module, x: Array, y: Array, loss: Loss) -> Pass:
    """Record the graph from one batch, as `prepare` gives it, to its loss."""
    return forward_from(model, loss, *as_nodes(model, x, y))


def forward_from(
    model: Module, loss: Loss, x: Tensor, y: Tensor, training: bool = False, scoring: bool = False
) -> Pass:
    """Unless it is only for `scoring`, a pass without `training` rehearses it: see `REHEARSAL`."""
    calls: list[Call] = []
    first_serial = next(serials)
    rehearses = not (training or scoring) and any(part.reads_the_batch for part in model.modules())
    with (
        switch(recording=True, in_a_model=True),
        within(training=REHEARSAL if rehearses else training, calls=calls),
    ):
        prediction = model(x)
        error = loss(y, prediction)
        if not isinstance(error, Node):
            raise TypeError("The loss returned a plain number. Compute it with ag functions.")
        if error.size != 1:
            raise ValueError('A model needs one number as its loss. Leave out reduction="none".')
        if not losses.is_built_in(loss):
            pitfalls.warn_of_every_pair(y, prediction, error, calls[0].end)
        terms = (part.penalty() for part in model.modules())
        penalties = [total(term) for term in terms if term is not None]
        whole: Operand = functools.reduce(operator.add, penalties, error)
        with no_grad():  # only to report
            penalty = sum(penalties, 0.0)
    return Pass(x, y, calls, prediction, error, penalty, whole, first_serial)


def require_model(model: Any) -> None:
    if not isinstance(model, Module):
        raise TypeError(
            f"This takes a model made of layers, not a {type(model).__name__}. For a node, use "
            'ag.derive, ag.draw or ag.animate; for one unit, Sequential([Dense(1, "sigmoid")]).'
        )


def chosen_loss(model: Module, loss: Any = None) -> Loss:
    """The loss that was asked for, else the compiled one, else the lecture's."""
    require_model(model)
    if loss is None:
        loss = getattr(model, "loss", None)
    return losses.get("half_squared_error" if loss is None else loss)


def example_shape_of(model: Module) -> tuple[int, ...]:
    require_model(model)
    if model.example_shape is None:
        raise ValueError(
            f"{model.name} is not built, so the shape of its input is not known. Start it with "
            "nn.Input(shape) with every length given, call model.build((None, inputs)), or call it "
            "on some data first."
        )
    return model.example_shape


def prepare_inputs(model: Module, x: Any, name: str = "x") -> Array:
    inputs = as_examples(in_known_order(x, model, "x"), name, model.dtype)
    if inputs.ndim > 1:
        return inputs
    if model.example_shape and model.example_shape != (1,):
        raise ValueError(
            f"{name} has shape {inputs.shape}, but {model.name} takes a row for each example, "
            f"{(None, *model.example_shape)}. For one example, write [{name}]."
        )
    return inputs[:, None]


def trial(model: Module, rows: Array) -> tuple[Array, list[Module]]:
    """The output for a few rows, and the modules that are given those rows as they are."""
    calls: list[Call] = []
    with no_grad(), within(training=False, calls=calls):
        sample = model(rows).data
    return sample, [call.module for call in calls if call.input is calls[0].input]


def prepare(
    model: Module, x: Any, y: Any, loss: Loss, kind: str = "", trial: Any = trial
) -> tuple[Array, Array]:
    """Check users' examples against the model, which this builds, and against the loss."""
    x = prepare_inputs(model, x, f"{kind}x")
    y = as_examples(in_known_order(y, model, "y"), f"{kind}y", model.dtype)
    if len(x) != len(y):
        raise ValueError(
            f"{kind}x has {len(x)} rows, but {kind}y has {len(y)}. Give one row of each for "
            "every example."
        )
    sample, readers = trial(model, x[:8])
    for module in readers:
        module._check_raw_inputs(x, f"{kind}x")
    if sample.shape[:1] != x[:8].shape[:1]:
        raise ValueError(
            f"For {len(x[:8])} rows, {model.name} gave shape {sample.shape}. Keep the rows."
        )
    last = [module.name for module in model.modules() if module._weights_held()][-1:]
    source = f"the output of the model's last layer, {last[0]}," if last else "the model's output"
    output = (len(x), *sample.shape[1:])
    y = y.reshape(loss.target_shape(y.shape, output, source))
    loss.check_targets(y, output)
    if (
        isinstance(loss, Crossentropy)
        and not loss.from_logits
        and np.any((sample < 0) | (sample > 1))
    ):
        warn(
            f"The cross-entropy takes probabilities, but {source} lies outside 0 to 1, where it is "
            'clipped and gets no gradient. End with "sigmoid" or "softmax", or pass '
            "from_logits=True."
        )
    return x, y


def prepare_exercise(model: Module, x: Any, y: Any, loss: Loss) -> tuple[Array, Array]:
    """The same, but one example may come bare, as an exercise gives it."""
    shape = np.shape(x)
    could_be_rows = (shape == (1,) or len(shape) > 1) and np.shape(y)[:1] == shape[:1]
    if not np.ndim(y) or (shape == model.example_shape and not could_be_rows):
        x, y = [x], [y]
    return prepare(model, x, y, loss)
