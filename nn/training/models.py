"""`Model`, a module that can be trained, and `Sequential`, the model that is a list of layers."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from autograd_lite import Tensor
from autograd_lite.core.floats import Array, filled
from autograd_lite.core.mode import switch
from autograd_lite.core.order import order_since
from autograd_lite.engine import Operand, serials
from autograd_lite.nodes.in_place import awaiting_a_step
from autograd_lite.transforms.gradients import pull_back
from nn import migration
from nn.layers import statistics
from nn.layers.basic import checked_layer
from nn.layers.context import Call, context, within
from nn.layers.inputs import Input, InputShape
from nn.layers.module import Module
from nn.lookup import choice, no_attribute, number, refuse_others, whole_number
from nn.randomness import training_generator
from nn.training import losses, optimizers, pitfalls
from nn.training import metrics as metrics_module
from nn.training.callbacks import Callback, History, Logs, check_monitors
from nn.training.data import in_known_order, note_columns
from nn.training.forward import chosen_loss, prepare, prepare_inputs, run_forward
from nn.training.loop import Examples, logs_text, run_batches, run_epochs, train_safely
from nn.training.metrics import Metric
from nn.training.steps import Stepper
from nn.training.strays import weights_to_train

__all__ = ["Model", "Sequential", "load_model"]

_BATCH_SIZE = 32
_PREDICT_ROWS = 1024  # the most that `predict` takes at a time, unless it is told otherwise
_PREDICT_ENTRIES = 2**23  # and the numbers that it aims to compute for them
_ANY_LENGTH = 64  # stands in for a length of None while the weights are made
_adds = itertools.count()


class Model(Module):
    """A `Module` with Keras's `compile`, `fit`, `evaluate` and `predict`.

    >>> model = nn.Sequential([nn.Dense(1)])
    >>> model.compile(nn.optimizers.SGD(0.1), "mse")
    >>> history = model.fit([[0], [1], [2]], [1, 3, 5], epochs=200, verbose=0)
    >>> model.predict([[3]]).round(2).tolist()
    [[7.0]]
    """

    # `compile` sets the first four. Until then the optimizer and the loss are None.
    optimizer: optimizers.Optimizer = None  # type: ignore[assignment]
    loss: losses.Loss = None  # type: ignore[assignment]
    metrics: Mapping[str, Metric] = {}
    backend = "auto"
    # Shuffles and dropout draw from this. The first training step makes it.
    _generator: np.random.Generator = None  # type: ignore[assignment]
    history: History | None = None
    stop_training = False
    _stepper: Stepper
    _column_names: Mapping[str, list[str]] = {}  # of "x" and "y", if it was trained on DataFrames

    def _as_input(self, x: object) -> Tensor:
        return super()._as_input(in_known_order(x, self, "x"))

    def _makes_weights(self) -> bool:
        return type(self).build is not Model.build

    def compile(
        self,
        optimizer: str | optimizers.Optimizer = "rmsprop",
        loss: losses.Choice | None = None,
        *,
        metrics: Sequence[str | Metric] | None = None,
        backend: str = "auto",
        **others: object,
    ) -> None:
        """Choose how to train. Every `backend` gives the same results, to rounding.

        With "auto", a model that is made only of our own parts is compiled, and any other runs
        eagerly. Ask for "numpy" or "c" to compile your own code too, if it keeps no state.
        """
        refuse_others("compile", others)
        # All four are checked before any is set, so a mistake leaves the model as it was.
        vars(self).update(
            optimizer=optimizers.get(optimizer),
            loss=None if loss is None else losses.get(loss),
            metrics=metrics_module.get_all(metrics),
            backend=choice("backend", backend, "auto", "numpy", "c", "eager"),
        )

    def fit(
        self,
        x: object,
        y: object,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Iterable[Callback] | Callback | None = None,
        validation_split: float = 0.0,
        validation_data: tuple[object, object] | None = None,
        shuffle: bool = True,
        *,
        initial_epoch: int = 0,
        **others: object,
    ) -> History:
        """Train for some passes over the examples, in batches of 32 unless told otherwise.

        `verbose` is 0 for silence, 1 for a progress bar, and 2 for a line an epoch.
        `validation_split` holds out the last rows, before any shuffling.
        """
        refuse_others("fit", others)
        span = range(
            whole_number("initial_epoch", initial_epoch, 0), whole_number("epochs", epochs, 0)
        )
        size, split = _batch_size(batch_size), number("validation_split", validation_split, below=1)
        given = [callbacks] if isinstance(callbacks, Callback) else list(callbacks or [])
        if not all(isinstance(callback, Callback) for callback in given):
            raise TypeError("Each callback must be an instance of nn.callbacks.Callback.")
        self._refuse_hooks("train")
        if validation_data is not None or split:
            self._refuse_hooks("test")
        pitfalls.refuse_unused_hooks(given, None, "test", "predict")
        pitfalls.refuse_misspelt_hooks(given)
        examples = self._prepare(x, y, training=True)
        validation = None
        if validation_data is not None:
            if not isinstance(validation_data, tuple | list) or len(validation_data) != 2:
                raise ValueError("validation_data must be a pair, (x, y).")
            validation = prepare(
                self, *validation_data, self.loss, "validation ", self._stepper.trial
            )
        elif split:
            examples, validation = _split(*examples, split)
            if metrics_module.are_classes(self.metrics, self.loss):
                pitfalls.warn_of_unseen_classes(examples[1], validation[1])
        logged = ["loss", *self.metrics]
        if validation is not None:
            logged += [f"val_{name}" for name in logged]
        check_monitors(given, logged)
        self.history = history = History()
        level = 1 if verbose == "auto" else int(verbose)
        run_epochs(self, examples, validation, span, size, shuffle, [*given, history], level)
        return history

    def train_on_batch(
        self, x: object, y: object, *, return_dict: bool = False, **others: object
    ) -> Any:
        """Take one step. Returns the loss, and any metrics, from before it."""
        refuse_others("train_on_batch", others)
        self._refuse_hooks("train")
        batch = self._prepare(x, y, training=True)
        # Users' code can read anything, which may have changed since the last call.
        backend = "eager" if self._stepper.users_code else self.backend
        logs = train_safely(
            self, "this batch", lambda: run_batches(self, batch, len(batch[0]), backend, True)
        )
        return _as_keras_returns(logs, return_dict)

    def evaluate(
        self,
        x: object,
        y: object,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        *,
        return_dict: bool = False,
        **others: object,
    ) -> Any:
        """Return the loss or, with metrics, a list that starts with it."""
        refuse_others("evaluate", others)
        self._refuse_hooks("test")
        logs = run_batches(self, self._prepare(x, y), _batch_size(batch_size), "eager")
        if verbose not in (0, "auto"):
            print(logs_text(logs))
        return _as_keras_returns(logs, return_dict)

    def predict(
        self,
        x: object,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        **others: object,
    ) -> Array:
        """Return the outputs, as a plain array with a row for each example."""
        refuse_others("predict", others)
        self._refuse_hooks("predict")
        rows = prepare_inputs(self, x)
        size = self._rows_at_a_time(rows) if batch_size is None else _batch_size(batch_size)
        parts = []
        with switch(recording=False):
            for start in range(0, len(rows), size):
                parts.append(self(rows[start : start + size], training=False).data)
        return np.concatenate(parts)

    def _rows_at_a_time(self, rows: Array) -> int:
        """Large batches are quicker, but they must fit in memory, so measure a pass on two rows."""
        if len(rows) <= _BATCH_SIZE:
            return _BATCH_SIZE
        start = next(serials)
        with switch(recording=True), within(calls=[], updates={}):
            output = self(rows[:2], training=False)
        entries = sum(node.size for node in order_since([output], start) if node.op)
        return int(np.clip(2 * _PREDICT_ENTRIES // max(entries, 1), _BATCH_SIZE, _PREDICT_ROWS))

    def gradients(self, x: object, y: object) -> list[Array]:
        """Return the loss's gradients in `get_weights` order, with dropout off.

        A layer that keeps statistics runs with `training=True`. A weight that does not train gets
        zeros. This changes nothing: moving statistics take in the batch only when an optimizer's
        `apply_gradients` next trains this model.

        >>> model = nn.Sequential([nn.Dense(1, kernel_initializer="ones")])
        >>> model.compile("sgd", "mse")
        >>> [gradient.item() for gradient in model.gradients([[3.0]], [1.0])]
        [12.0, 4.0]
        """
        loss = chosen_loss(self)
        examples, earlier = prepare(self, x, y, loss), self.trainable_weights
        if not self._column_names:
            note_columns(self, x=x, y=y)
        updates = statistics.waiting_updates(self)
        with within(updates=updates, drops_out=False):
            run = run_forward(self, *examples, loss)
        weights_to_train(run, earlier)  # It refuses a weight that the model does not hold.
        weights = self.parameters()
        gradients = pull_back(weights, [run.loss], [filled(run.loss, 1.0)], symbolic=False)
        arrays = {w: np.array(g) for w, g in zip(weights, gradients)}
        for weight in self.non_trainable_weights:
            arrays[weight] = np.zeros_like(arrays[weight])
        optimizers.pairing.note(arrays)
        if updates:
            statistics.leave_waiting(self, updates, arrays)
        awaiting_a_step.update({weight.serial: weight for weight in weights})
        return list(arrays.values())

    def get_layer(self, name: str | None = None, index: int | None = None) -> Module:
        """Return one of `layers`, by its name or by its place."""
        layers: list[Module] = self.layers
        if (name is None) == (index is None):
            raise ValueError("get_layer takes a name or an index, and not both.")
        for at, layer in enumerate(layers):
            if layer.name == name or index in (at, at - len(layers)):
                return layer
        raise ValueError(
            f"{self.name} has no layer {index if name is None else name!r}. From index 0, its "
            f"layers are {', '.join(layer.name for layer in layers)}."
        )

    def build(self, input_shape: InputShape) -> None:
        """Make every layer's weights for inputs of this shape, whose first length is ignored."""
        self.built = True
        try:
            self._trial_calls(Input(input_shape[1:]).shape)
        except BaseException:
            self.built = False
            raise

    def _build_for(self, x: Tensor, others: dict[str, object]) -> None:
        if not others or type(self).build is not Model.build:  # its trial gives `call` one input
            super()._build_for(x, others)

    def summary(self, *, print_fn: Callable[[str], object] | None = None, **others: object) -> None:
        """Print each layer's output shape and number of weights, and the back end."""
        print_fn = print_fn or print
        refuse_others("summary", others)
        calls = [] if self.example_shape is None else self._trial_calls(self.example_shape)
        shapes = {call.module: str((None, *call.output.shape[1:])) for call in calls}
        rows = [("Layer (type)", "Output shape", "Params")]
        for layer in self.layers:
            count = f"{sum(weight.size for weight in layer.weights):,}"
            name = f"{layer.name} ({type(layer).__name__})"
            rows.append((name, shapes.get(layer, "?"), count if layer.built else "unbuilt"))
        widths = [max(map(len, column)) for column in zip(*rows)]
        print_fn(f'Model: "{self.name}"')
        for name, shape, count in rows:
            print_fn(f"{name:{widths[0]}}   {shape:{widths[1]}}   {count:>{widths[2]}}")
        print_fn(f"Total params: {sum(weight.size for weight in self.weights):,}")
        if self.loss is not None:
            stepper = vars(self).setdefault("_stepper", Stepper())
            stepper.refresh(self)
            backend, reason = stepper.choice(self)
            print_fn(f"Back end: {backend}, because {reason}.")

    def save(self, path: str | os.PathLike[str], **others: object) -> None:
        """Write the architecture, weights, optimizer state and random state to one .npz file."""
        refuse_others("save", others)
        from nn.saving import writing

        writing.save(self, path)

    def __getattr__(self, name: str) -> Any:
        if name != "layers":  # a fallback, not a property, so that a subclass may assign to it
            return no_attribute(self, name)
        return [part for part in self.parts(nested=False)[1:] if isinstance(part, Module)]

    def __getstate__(self) -> dict[str, object]:
        passing = ("_stepper", "_end", "_waiting", "_descent", "history")
        state = {name: x for name, x in super().__getstate__().items() if name not in passing}
        return {**state, "_generator": self._generator, "_version": migration.VERSION}

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(migration.upgraded(state))

    def _refuse_hooks(self, kind: str) -> None:
        pitfalls.refuse_unused_hooks([self, self.optimizer], self.loss, kind)
        if kind == "train" and self.optimizer is not None:
            pitfalls.refuse_own_step(self.optimizer)

    def _prepare(self, x: object, y: object, training: bool = False) -> tuple[Array, Array]:
        if self.loss is None:
            raise ValueError('The model has no loss. First call model.compile(loss="mse") or such.')
        stepper = vars(self).setdefault("_stepper", Stepper())
        examples = prepare(self, x, y, self.loss, trial=stepper.trial)
        if training and self._generator is None:
            self._generator = training_generator()
        stepper.refresh(self)
        if training and not stepper.weights:
            fix = "Make layers in __init__ or build, and hold them as attributes or in a list"
            if self.weights:
                fix = "Set some .trainable to True"
            raise ValueError(f"{self.name} has no weights to train. {fix}.")
        if training:
            note_columns(self, x=x, y=y)
            vars(self).pop("_descent", None)  # These steps are not taken by hand.
        return examples

    def _trial_calls(self, example_shape: InputShape) -> list[Call]:
        known = self.example_shape
        calls = _trial(
            self, np.ones((2, *(_ANY_LENGTH if n is None else n for n in example_shape)))
        )
        if None in example_shape:
            self.example_shape = known
        return calls


class Sequential(Model):
    """Applies its layers in turn. It builds on its first data, or at once given an `Input`.

    >>> model = nn.Sequential([nn.Input((2,)), nn.Dense(3, "relu"), nn.Dense(1)])
    >>> model.count_params()
    13
    """

    _input_shape: InputShape | None = None  # if some of its lengths vary
    # The last `add` leaves here the layers, their output, and its number among all calls of `add`.
    _end: tuple[list[Module], Operand, int] = ([], None, 0)

    def __init__(
        self, layers: Iterable[Module | Input] | None = None, *more: object, **options: Any
    ) -> None:
        super().__init__(**options)
        self.layers: list[Module] = []
        if isinstance(layers, Module | Input) or more:
            raise TypeError(
                "Sequential takes one list of layers, and other arguments by name: "
                "Sequential([layer, ...], name=...)."
            )
        for layer in layers or []:
            self.add(layer)

    def add(self, layer: Module | Input, **others: object) -> None:
        """Put a layer at the end, and build it if the shape of the model's input is known."""
        refuse_others("add", others)
        shape = self._input_shape if self.example_shape is None else self.example_shape
        if isinstance(layer, Input) and (self.layers or shape is not None):
            raise ValueError("An Input must come first in a Sequential, and only once.")
        given = layer.shape if isinstance(layer, Input) else checked_layer(layer).example_shape
        if not self.layers and shape is None and (shape := given) is not None:
            setattr(self, "_input_shape" if None in shape else "example_shape", shape)
        if isinstance(layer, Input):
            return
        self.layers.append(layer)
        turn = next(_adds)
        try:
            if shape is not None:
                self._build_the_last(shape, turn)
        except BaseException:
            self.layers.pop()
            raise

    def _build_the_last(self, shape: InputShape, turn: int) -> None:
        """Try only the new layer if we can, so that a long model is not run again at each `add`."""
        tried, output, last_turn = self._end
        if type(self).call is not Sequential.call or type(self).build is not Model.build:
            self.build((None, *shape))
            return
        self.built = True
        # Another model that has grown since may be one of these layers.
        if tried and tried == self.layers[:-1] and turn == last_turn + 1:
            calls = _trial(self.layers[-1], Tensor(output, requires_grad=False))
        else:
            calls = self._trial_calls(shape)
        self._end = self.layers.copy(), calls[0].output.raw, turn

    def call(self, x: Tensor, training: int | None = None) -> Operand:
        if not self.layers:
            raise ValueError(f"{self.name} has no layers. Add some with model.add(layer).")
        with within(training=context.training if training is None else training):
            for layer in self.layers:
                x = layer(x)
        return x


def load_model(
    path: str | os.PathLike[str],
    custom_objects: Mapping[str, object] | None = None,
    **others: object,
) -> Model:
    """Read a file that `Model.save` wrote. Name your own classes and functions in the dict.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.npz")
    ...     nn.Sequential([nn.Input((2,)), nn.Dense(3)]).save(path)
    ...     nn.load_model(path).count_params()
    9
    """
    refuse_others("load_model", others)
    from nn.saving import reading

    model = reading.load(path, custom_objects or {})
    if not isinstance(model, Model):
        raise ValueError(f"{path} holds no model.")
    return model


def _trial(module: Module, x: object) -> list[Call]:
    calls: list[Call] = []
    with switch(recording=False, origins=None), within(training=False, calls=calls, updates={}):
        module(x)
    return calls


def _split(x: Array, y: Array, fraction: float) -> tuple[Examples, Examples]:
    """The rows to train on, and this fraction of the rows, from the end, to validate on."""
    cut = math.floor(len(x) * (1 - fraction))
    if cut in (0, len(x)):
        raise ValueError(f"validation_split={fraction} of {len(x)} rows leaves one side empty.")
    return (x[:cut], y[:cut]), (x[cut:], y[cut:])


def _batch_size(given: int | None) -> int:
    return _BATCH_SIZE if given is None else whole_number("batch_size", given)


def _as_keras_returns(logs: Logs, return_dict: bool) -> Any:
    if return_dict:
        return logs
    return list(logs.values()) if len(logs) > 1 else logs["loss"]
