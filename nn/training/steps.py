"""One training step, written once, and run eagerly or as a compiled loop over many batches."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from autograd_lite import Tensor
from autograd_lite.core.floats import FLOAT32, Array, Shape, filled
from autograd_lite.core.mode import mode
from autograd_lite.engine import Node, Operand, raw
from autograd_lite.ops.shapes import unbroadcast
from autograd_lite.transforms.gradients import pull_back
from nn.layers.context import within
from nn.layers.module import Module
from nn.training.forward import forward_from, trial
from nn.training.strays import weights_to_train
from nn.training.survey import Survey

if TYPE_CHECKING:
    from nn.training.compiled import CompiledStep
    from nn.training.models import Model

_CACHE_SIZE = 16


def _step(
    model: Model, x: Tensor, y: Tensor, rate: Operand, training: bool
) -> tuple[list[Operand], dict[Node, Operand]]:
    """The error, the penalty and, for metrics, the prediction; and each node's next value."""
    updates: dict[Node, Operand] = {}
    with within(generator=model._generator, updates=updates):
        run = forward_from(model, model.loss, x, y, training, not training, model._stepper.rows)
    if training:
        optimizer = model.optimizer
        weights = model._stepper.weights = weights_to_train(run, model._stepper.weights)
        seed = filled(run.loss, 1.0)
        gradients = pull_back(weights, [run.loss], [seed], symbolic=bool(mode.tracing))
        for weight, gradient in zip(weights, optimizer._within_limits(gradients)):
            nodes = [weight, *optimizer.state_of(weight)]
            now, *state = map(_as_the_step_needs, nodes)
            updates.update(zip(nodes, optimizer.update(now, gradient, rate, *state)))
    for node, new in updates.items():
        updates[node] = unbroadcast(_as_the_step_needs(new), node.raw)
    outputs = [run.error, run.penalty]
    if model.metrics:
        outputs.append(run.prediction)
    return outputs, updates


def _as_the_step_needs(operand: Operand) -> Operand:
    """A traced step computes its updates on nodes. An eager one needs only their numbers."""
    return operand if mode.tracing else raw(operand)


class Stepper:
    """Runs a model's step on stacks of batches, and keeps what it compiled for that."""

    def __init__(self) -> None:
        self._compiled: dict[Hashable, CompiledStep] = {}
        self._settings: list[object] = []
        self._last_trial: dict[Shape, tuple[Array, list[Module]]] = {}
        self.rows, self._batch_size = 0, 1  # These are of the pass over the examples that is on.
        self._auto_choice = "numpy or c", "the model has only nn's own parts; fit will choose"
        # These are kept from `refresh`, since on a few rows finding them takes as long as an epoch.
        self.users_code = ""
        self.dtype = FLOAT32
        self.weights: list[Node] = []
        self.others: list[Node] = []  # The optimizer leaves these weights alone.

    def refresh(self, model: Model, user_ran: bool = False) -> bool:
        """Forget the compiled steps if anything that they took as fixed may have changed.

        The answer says whether they were forgotten.
        """
        survey = Survey(model)
        self.users_code = survey.users_code
        # Users' code can read anything, such as a global that their other code has just set.
        has_changed = survey.settings != self._settings or (user_ran and bool(self.users_code))
        if has_changed:
            self._compiled.clear()
            self._last_trial.clear()
            self.dtype, self.weights = model.dtype, model.trainable_weights
            self.others = model.non_trainable_weights
        self._settings = survey.settings
        return has_changed

    def choice(self, model: Model) -> tuple[str, str]:
        """The back end that trains the model, and the reason for it."""
        if model.backend != "auto":
            return model.backend, "compile asked for it"
        if self.users_code:
            return "eager", f"{self.users_code} is not one of nn's own parts, and may keep state"
        if not _has_compiler():
            return "eager", "autograd_lite.compiler is not installed"
        return self._auto_choice

    def trial(self, model: Model, rows: Array) -> tuple[Array, list[Module]]:
        """Run `forward.trial`, unless a model in C has already run it on rows of this shape.

        A pass in NumPy leaves its BLAS threads spinning on the cores that C's threads need.
        """
        if self.choice(model)[0] != "c":
            return trial(model, rows)
        self.refresh(model)
        if self.users_code or rows.shape not in self._last_trial:
            self._last_trial = {rows.shape: trial(model, rows)}
        return self._last_trial[rows.shape]

    def start_pass(self, rows: int, batch_size: int) -> None:
        """Note how many batches are coming, since the choice of "auto" depends on that."""
        self.rows, self._batch_size = rows, min(batch_size, rows)

    def chunk_length(self, model: Model, x: Array, y: Array, training: bool, backend: str) -> int:
        """How many batches like this one to hand to `run` at a time."""
        compiled = self._compiled_step(model, x, y, training, backend)
        return 1 if compiled is None else compiled.chunk_length

    def run(self, model: Model, xs: Array, ys: Array, training: bool, backend: str) -> list[Array]:
        """Take a step for each batch of the stacks. Returns the step's outputs, stacked."""
        rates = model.optimizer.step_sizes(len(xs)) if training else np.zeros(len(xs))
        compiled = self._compiled_step(model, xs[0], ys[0], training, backend)
        if compiled is None:
            (x,), (y,), (rate,) = xs, ys, rates.tolist()
            with np.errstate(all="ignore"):
                nodes, updates = _step(model, *_as_nodes(x, y), rate, training)
            outputs = [np.array([raw(node)]) for node in nodes]
        else:
            if backend == "auto":
                backend = self._choose(compiled, xs.shape[1], training)
            random_state = model._generator.bit_generator.state if compiled.has_doubts else {}
            try:
                outputs, updates = compiled.runner(backend).repeat([xs, ys, rates])
            except IndexError:  # The layers say better than compiled code which index is wrong.
                for x, y in zip(xs, ys):
                    _step(model, *_as_nodes(x, y), 0.0, training)
                raise
            if compiled.has_doubts and outputs.pop().any():  # Only eager steps can be trusted here.
                model._generator.bit_generator.state = random_state
                batches = zip(xs[:, None], ys[:, None])
                steps = [self.run(model, x, y, training, "eager") for x, y in batches]
                return [np.concatenate(output) for output in zip(*steps)]
        # Old arrays are replaced, never written to: whoever holds them can go back to them.
        for node, value in updates.items():
            node.raw = float(value) if type(node.raw) is float else np.asarray(value)
        if training:
            model.optimizer.iterations += len(xs)
        return outputs

    def _choose(self, compiled: CompiledStep, size: int, training: bool) -> str:
        """A short last batch has a step of its own, which runs only once in an epoch."""
        if size < self._batch_size:
            return compiled.choice(1)[0]
        choice = compiled.choice(self.rows // self._batch_size)
        if training:
            self._auto_choice = choice
        return choice[0]

    def _compiled_step(
        self, model: Model, x: Array, y: Array, training: bool, backend: str
    ) -> CompiledStep | None:
        """The compiled step for batches like this one, or None if steps are to run eagerly."""
        if backend == "eager" or self.choice(model)[0] == "eager":
            return None
        key = x.shape, y.shape, training
        if key not in self._compiled or self._compiled[key].is_stale():
            from nn.training.compiled import CompiledStep

            step = functools.partial(_step, model, training=training)
            compiled = CompiledStep(model, step, *_as_nodes(x, y), is_users=bool(self.users_code))
            if len(self._compiled) >= _CACHE_SIZE:
                del self._compiled[next(iter(self._compiled))]
            self._compiled[key] = compiled
        return self._compiled[key]

    def __reduce__(self) -> tuple[type[Stepper], tuple[()]]:
        return Stepper, ()


@functools.cache
def _has_compiler() -> bool:
    """The compiler is optional: a copy of the library without it trains eagerly."""
    return all(importlib.util.find_spec(f"autograd_lite.{x}") for x in ("graph", "compiler"))


def _as_nodes(x: Array, y: Array) -> tuple[Tensor, Tensor]:
    return Tensor(x, "x", requires_grad=False), Tensor(y, "y", requires_grad=False)
