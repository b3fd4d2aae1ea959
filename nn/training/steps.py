"""One training step, written once, and run eagerly or as a compiled loop over many batches."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np

from autograd_lite import Tensor, TraceError, Value
from autograd_lite.compiler.program import lower
from autograd_lite.compiler.runner import Runner
from autograd_lite.core.floats import Array, filled, form
from autograd_lite.core.mode import mode
from autograd_lite.core.order import order_since
from autograd_lite.core.trees import flatten
from autograd_lite.engine import Node, Op, Operand, raw
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops.record import is_built_in
from autograd_lite.ops.shapes import unbroadcast
from autograd_lite.transforms.gradients import pull_back
from nn.layers.context import Call, within
from nn.layers.module import Module
from nn.layers.regularizers import L1L2
from nn.lookup import warn
from nn.training import pitfalls
from nn.training.forward import forward_from, trial
from nn.training.losses import Loss
from nn.training.optimizers import Optimizer
from nn.training.python_state import may_hide_state, python_state

Model = Any  # `models.py` imports this file

_CACHE_SIZE = 16
_CHUNK_ENTRIES = 2**20  # the inputs, masks and outputs that one call of a compiled loop holds
_CHUNK_WORK = 2**26  # and the entries that it computes: a progress bar and Ctrl-C wait for it


def _step(
    model: Model, x: Tensor, y: Tensor, rate: Operand, training: bool
) -> tuple[list[Operand], dict[Node, Operand]]:
    """The error, the penalty and, for metrics, the prediction; and each node's next value."""
    updates: dict[Node, Operand] = {}
    with within(generator=model.generator, updates=updates):
        run = forward_from(model, model.loss, x, y, training, scoring=not training)
    if training:
        model._stepper.check_once(run.calls)
        weights = model.trainable_weights
        gradients = pull_back(
            weights, [run.loss], [filled(run.loss, 1.0)], symbolic=bool(mode.tracing)
        )
        for weight, gradient in zip(weights, model.optimizer._within_limits(gradients)):
            nodes = [weight, *model.optimizer.state_of(weight)]
            now, *state = nodes if mode.tracing else map(raw, nodes)
            updates.update(zip(nodes, model.optimizer.update(now, gradient, rate, *state)))
    for node, new in updates.items():
        updates[node] = unbroadcast(new if mode.tracing else raw(new), node.raw)
    return [run.error, run.penalty, run.prediction][: 3 if model.metrics else 2], updates


class Stepper:
    """Runs a model's step on stacks of batches, and keeps what it compiled for that."""

    def __init__(self) -> None:
        self._runners: dict[Hashable, tuple[Runner, int]] = {}
        self._settings: list[Any] = []
        self._modules: set[Module] = set()
        self._last_trial: tuple[Any, Any] = None, None  # the rows' shape, and what came of them
        self._is_checked = False
        self._needs_python = False  # compiled code would not do what the model's code does
        # Kept from `refresh`, since on a few rows finding them takes longer than an epoch.
        self.has_user_code = False
        self.dtype: Any = None
        self.weights: list[Node] = []
        self.others: list[Node] = []  # the weights that the optimizer leaves alone

    def refresh(self, model: Model, user_ran: bool = False) -> None:
        """Forget the compiled steps if anything that they took as fixed may have changed."""
        settings, self.has_user_code = _settings_of(model)
        # Users' code can read anything, such as a global that their other code has just set.
        if settings != self._settings or (user_ran and self.has_user_code):
            self._runners.clear()
            self.dtype, self.weights = model.dtype, model.trainable_weights
            self.others = model.non_trainable_weights
        if settings != self._settings:
            self._modules, self._last_trial = set(model.modules()), (None, None)
            self._is_checked = self._needs_python = False
        self._settings = settings

    def trial(self, model: Model, rows: Array) -> Any:
        """A pass in NumPy leaves its BLAS threads spinning on the cores that C's threads need. So
        a model in C repeats it only if the model or the shape of the rows has changed."""
        if model.backend != "c" or not self._runners:
            return trial(model, rows)
        self.refresh(model)
        if self.has_user_code or self._last_trial[0] != rows.shape:
            self._last_trial = rows.shape, trial(model, rows)
        return self._last_trial[1]

    def check_once(self, calls: list[Call]) -> None:
        """Look in one pass of users' code for weights that training would miss."""
        if self.has_user_code and not self._is_checked:
            self._is_checked = True
            self._needs_python |= pitfalls.warn_of_fresh_layers(calls, self._modules)
            pitfalls.warn_of_lost_weights(calls)

    def chunk_length(self, model: Model, x: Array, y: Array, training: bool, backend: str) -> int:
        """How many batches like this one to hand to `run` at a time."""
        return self._runner(model, x, y, training, backend)[1]

    def run(self, model: Model, xs: Array, ys: Array, training: bool, backend: str) -> list[Array]:
        """Take a step for each batch of the stacks. Returns the step's outputs, stacked."""
        rates = model.optimizer.step_sizes(len(xs)) if training else np.zeros(len(xs))
        runner = self._runner(model, xs[0], ys[0], training, backend)[0]
        if runner is None:
            (x,), (y,), (rate,) = xs, ys, rates.tolist()
            with np.errstate(all="ignore"):
                nodes, updates = _step(model, *_as_nodes(x, y), rate, training)
            outputs = [np.array([raw(node)]) for node in nodes]
        else:
            try:
                outputs, updates = runner.repeat([xs, ys, rates])
            except IndexError:  # the layers say better than compiled code which index is wrong
                for x, y in zip(xs, ys):
                    _step(model, *_as_nodes(x, y), 0.0, training)
                raise
        # Old arrays are replaced, never written to: whoever holds them can go back to them.
        for node, value in updates.items():
            node.raw = float(value) if type(node.raw) is float else np.asarray(value)
        model.optimizer.iterations += len(xs) * training
        return outputs

    def _runner(
        self, model: Model, x: Array, y: Array, training: bool, backend: str
    ) -> tuple[Runner | None, int]:
        """The compiled loop, unless steps are to run eagerly, and how many batches it takes."""
        if backend == "eager" or self._needs_python:
            return None, 1
        key = x.shape, y.shape, training, backend
        if key not in self._runners or self._runners[key][0].is_stale():
            step = functools.partial(_step, model, training=training)
            try:
                trace = Trace(step, *_as_nodes(x, y), Value(0.01, "rate"))
                if self.has_user_code and not self._needs_python:
                    self._needs_python = not _is_repeatable(model, trace, step)
            except TraceError as error:
                raise TraceError(f'{error} Or train with compile(backend="eager").') from error
            if self._needs_python:
                return None, 1
            program = lower(trace, *trace.result)
            entries = sum(np.size(raw(item)) for item in [*program.arguments, *program.outputs])
            work = sum(step.size for step in program.steps) + 1
            length = max(1, min(_CHUNK_ENTRIES // (entries + 64), _CHUNK_WORK // work))
            if len(self._runners) >= _CACHE_SIZE:
                del self._runners[next(iter(self._runners))]
            self._runners[key] = Runner(program, backend, "train", loop=True), length
        return self._runners[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return Stepper, ()


def _is_repeatable(model: Model, first: Trace, step: Any) -> bool:
    """Compiled code would freeze whatever makes two steps on the same batch differ."""
    state = python_state(model)
    second = Trace(step, *first.inputs)
    start, between = first.start, second.start
    pairs = zip(flatten(first.result)[0], flatten(second.result)[0])
    if not all(np.allclose(raw(a), raw(b), 1e-6, 0, equal_nan=True) for a, b in pairs):
        raise TraceError(
            f"{model.name} gives other numbers each time on the same batch, so it draws random "
            "numbers or keeps state, which compiled code would freeze. Use nn.Dropout for noise."
        )
    renewed = [x for x in model.parts() if isinstance(x, Node) and x.serial > between]
    if any(x.op and start < x.serial < between for x in order_since(renewed, between)):
        raise TraceError(
            f"{model.name} carries a Tensor from one step to the next, as a running mean does, and "
            "compiled code would not update it. Update it with update_weight."
        )
    if python_state(model) != state:
        warn(
            f"A step of {model.name} draws random numbers or changes Python state, such as a "
            "count. Compiled code would freeze that, so the steps run eagerly, which is slower. "
            'Use nn.Dropout or update_weight, or ask for this with compile(backend="eager").'
        )
        return False
    return not may_hide_state(model)


def _as_nodes(x: Array, y: Array) -> tuple[Tensor, Tensor]:
    return Tensor(x, "x", requires_grad=False), Tensor(y, "y", requires_grad=False)


# What changes from step to step reaches the compiled loop as data, or does not reach it at all.
_NOT_COMPILED_IN = {
    "learning_rate", "iterations", "slots", "history", "stop_training", "_stepper", "_end",
    "_column_names",
}  # fmt: skip


def _settings_of(model: Model) -> tuple[list[Any], bool]:
    """All that can be reached from the model's attributes, and whether any of it is users' code."""
    settings: list[Any] = []
    has_user_code = False
    pending: list[Any] = [model]
    seen: set[int] = set()
    while pending:
        item = pending.pop()
        if item is None or isinstance(item, str | int | float | np.generic):
            settings.append(item)
        elif isinstance(item, np.ndarray):
            settings.append((item.shape, item.tobytes()))
        elif isinstance(item, Node):
            settings.append((item.serial, item.requires_grad, form(item.raw)))
        elif id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, list | tuple | dict):
                settings.append(len(item))
                pending += item.values() if isinstance(item, dict) else item
                continue
            settings.append(_Identity(item))
            if isinstance(item, Op):
                has_user_code |= not is_built_in(item)
            elif not isinstance(item, np.random.Generator):
                package = str(getattr(item, "__module__", "")).partition(".")[0]
                has_user_code |= package not in ("nn", "autograd_lite")
            if isinstance(item, Module | Loss | Optimizer | L1L2):
                pending += [x for name, x in vars(item).items() if name not in _NOT_COMPILED_IN]
    return settings, has_user_code


class _Identity:
    """Equal only for the very same object, which it keeps alive so that its id stays its own."""

    def __init__(self, item: Any) -> None:
        self.item = item

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.item is self.item
