"""One forward pass to the loss. Training, deriving, drawing and checking all start from it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite import Tensor
from autograd_lite.core.floats import Array, as_floats
from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, Operand, raw, serials
from nn.layers.context import REHEARSAL, Call, within
from nn.layers.module import Module
from nn.layers.weighted import total
from nn.training import losses, pairs
from nn.training.data import as_examples, in_known_order
from nn.training.losses import Loss


@dataclass
class Pass:
    """The nodes of one forward pass, from a batch to its loss."""

    x: Tensor
    y: Tensor
    calls: list[Call]  # of every module, in the order in which they started
    prediction: Tensor
    error: Operand
    penalty: Operand
    loss: Operand  # the sum of the error and the penalty
    start: int = 0  # the nodes of this pass have serials from this one on


def as_nodes(model: Module, x: Array, y: Array) -> tuple[Tensor, Tensor]:
    dtype = model.dtype
    return Tensor(x, "x", False, dtype), Tensor(y, "y", False, dtype)


def run_forward(model: Module, x: Array, y: Array, loss: Loss) -> Pass:
    """Record the graph from one batch, as `prepare` gives it, to its loss."""
    return forward_from(model, loss, *as_nodes(model, x, y), examples=len(x))


def forward_from(
    model: Module,
    loss: Loss,
    x: Tensor,
    y: Tensor,
    training: bool = False,
    scoring: bool = False,
    examples: int = 0,
) -> Pass:
    """Record a pass. One that is for neither `training` nor `scoring` is a `REHEARSAL`.

    The batch is taken from so many `examples`, if that is known.
    """
    calls: list[Call] = []
    first_serial = next(serials)
    rehearses = not (training or scoring) and any(
        part.reads_the_batch or part._non_trainable for part in model.modules()
    )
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
        if not losses.is_built_in(loss) or type(loss).__call__ is not Loss.__call__:
            pairs.refuse_in_loss(loss, y, prediction, error, examples)
        # A user's module may keep a coefficient under the method's name.
        terms = (
            part.penalty() if callable(part.penalty) else type(part).penalty(part)
            for part in model.modules()
        )
        penalties = [total(term) for term in terms if term is not None]
        whole: Operand = functools.reduce(operator.add, penalties, error)
        with switch(recording=False):  # only to report
            penalty = sum(penalties, 0.0)
    return Pass(x, y, calls, prediction, error, penalty, whole, first_serial)


def require_model(model: object) -> None:
    if not isinstance(model, Module):
        raise TypeError(
            f"This takes a model made of layers, not a {type(model).__name__}. For a node, use "
            'ag.derive, ag.draw or ag.animate; for one unit, Sequential([Dense(1, "sigmoid")]).'
        )


def chosen_loss(model: Module, loss: losses.Choice | None = None) -> Loss:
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


def prepare_inputs(model: Module, x: object, name: str = "x") -> Array:
    """Check users' inputs, and return them as an array with a row for each example."""
    inputs = as_examples(in_known_order(x, model, "x"), name, model.dtype)
    if isinstance(x, list | tuple) and _holds_batches(model, x, inputs):
        raise ValueError(
            f"{name} is a list that holds whole sets of rows, each of shape {inputs.shape[1:]}. A "
            f"model takes one array, so write {name}, not [{name}], and join several inputs as "
            f"columns. If each item is one example, pass np.array({name})."
        )
    if inputs.ndim > 1:
        return inputs
    if model.example_shape and model.example_shape != (1,):
        raise ValueError(
            f"{name} has shape {inputs.shape}, but {model.name} takes a row for each example, "
            f"{(None, *model.example_shape)}. For one example, write [{name}]."
        )
    return inputs[:, None]


def _holds_batches(model: Module, items: Sequence[object], stacked: Array) -> bool:
    """Keras reads `[x]` as a list of inputs, where NumPy reads it as a single example."""
    if len(items) > 1 and isinstance(items[0], list | tuple):
        return False
    known = model.example_shape or getattr(model, "_input_shape", None)
    if known is not None:
        return stacked.ndim > len(known) + 1
    if stacked.ndim < 3:
        return False
    if len(items) > 1:  # A model would have few inputs, and first a layer such as Dense.
        takes_rows = any(layer.takes_any_width for layer in model.modules()[1:2])
        return takes_rows and len(items) < stacked.shape[1]
    # Nested lists are also how one writes a single sequence or image, for a layer that needs one.
    layers = [x for x in model.modules()[1:] if x._makes_weights()]
    return hasattr(items[0], "shape") or any(layer.takes_any_width for layer in layers[:1])


Trial = Callable[..., tuple[Array, list[Module]]]


def trial(model: Module, rows: Array) -> tuple[Array, list[Module]]:
    """The output for a few rows, and the modules that are given those rows as they are."""
    calls: list[Call] = []
    with switch(recording=False), within(training=False, calls=calls, updates={}):
        sample = model(rows).data
    return sample, [call.module for call in calls if call.input is calls[0].input]


def prepare(
    model: Module, x: object, y: object, loss: Loss, kind: str = "", trial: Trial = trial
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
    return x, y


def prepare_exercise(model: Module, x: ArrayLike, y: ArrayLike, loss: Loss) -> tuple[Array, Array]:
    """Do as `prepare` does, but also take one bare example, as an exercise gives it."""
    shape = np.shape(x)
    could_be_rows = shape == (1,) and np.shape(y)[:1] == shape
    if not np.ndim(y) or (shape == model.example_shape and not could_be_rows):
        x, y = _as_one_row(x, "x"), _as_one_row(y, "y")
    return prepare(model, x, y, loss)


def _as_one_row(example: object, name: str) -> Array:
    return as_floats(raw(example), what=name)[None]
