"""Optimizers, with Keras's formulas and defaults.

Each states its update once, as a function of one weight. A hand-written loop runs it on arrays,
and `fit` traces it into the compiled step.
"""

from __future__ import annotations

import difflib
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import Array, as_floats
from autograd_lite.core.mode import mode
from autograd_lite.engine import Node, Operand, raw
from nn.layers import statistics
from nn.lookup import by_name, is_ours, mentions, no_attribute, number, refuse_others
from nn.training.optimizers import pairing, schedules

__all__ = ["SGD", "RMSprop", "Adam", "schedules", "get"]

Rate = float | Callable[[int], float]

CLIPPING = ("clipnorm", "clipvalue", "global_clipnorm")
# What optimizers' settings are called, here and in other libraries.
_SETTINGS = """learning_rate lr rate alpha momentum nesterov rho beta_1 beta_2 betas epsilon eps
    decay weight_decay amsgrad centered clipnorm clipvalue global_clipnorm"""


class Optimizer:
    """Changes weights by their gradients. A subclass states its rule in `update`."""

    slot_count = 0  # arrays of state for each weight, which start at zero
    _letters = "uvmpqrst"
    clipnorm: float | None = None
    clipvalue: float | None = None
    global_clipnorm: float | None = None

    def __init__(self, learning_rate: Rate, *, name: str | None = None, **options: object) -> None:
        limits = {key: x for key in CLIPPING if (x := options.pop(key, None)) is not None}
        refuse_others(self, options)
        if len(limits) > 1:
            raise ValueError(f"Give only one of {' and '.join(limits)}.")
        vars(self).update({key: number(key, x, positive=True) for key, x in limits.items()})
        self.name = name or type(self).__name__
        self.learning_rate = learning_rate
        self.iterations = 0
        self.slots: dict[Node, list[Tensor]] = {}

    def __setattr__(self, name: str, value: object) -> None:
        """Refuse a setting that nothing reads, since it would change nothing."""
        kind = type(self)
        if not (name in vars(self) or hasattr(kind, name) or mentions(kind, name)):
            ours = next(base for base in kind.__mro__ if is_ours(base))
            own = [x for x in inspect.signature(ours).parameters if x not in ("name", "options")]
            is_a_setting = difflib.get_close_matches(name.lower(), _SETTINGS.split(), cutoff=0.8)
            if is_a_setting and name not in own:
                raise AttributeError(
                    f"{kind.__name__} has no setting {name!r}, so training would ignore it. "
                    f"{ours.__name__}'s settings are {', '.join(own)}."
                )
        super().__setattr__(name, value)

    if not TYPE_CHECKING:  # a checker would take every name for an attribute
        __getattr__ = no_attribute

    @property
    def learning_rate(self) -> float:
        """The rate of the next step. You may set it to a number, or to a function of the step."""
        rate = vars(self)["learning_rate"]
        return float(rate(self.iterations) if callable(rate) else rate)

    @learning_rate.setter
    def learning_rate(self, rate: Rate) -> None:
        vars(self)["learning_rate"] = rate if callable(rate) else number("learning_rate", rate)

    @property
    def _schedule(self) -> Callable[[int], float] | None:
        rate = vars(self).get("learning_rate")
        return rate if callable(rate) else None

    @property
    def iterations(self) -> int:
        """How many steps it has taken."""
        if mode.tracing:
            raise ag.TraceError(
                "The step reads optimizer.iterations, a count that compiled code would freeze."
            )
        return int(vars(self)["iterations"])

    @iterations.setter
    def iterations(self, count: int) -> None:
        vars(self)["iterations"] = count

    @property
    def slot_names(self) -> tuple[str, ...]:
        """What formulas call the arrays of state."""
        return tuple(self._letters[: self.slot_count])

    def _within_limits(self, gradients: Sequence[Operand]) -> list[Operand]:
        """Clip the gradients, by a limit on each entry, on each one's norm, or on that of all."""
        if limit := self.clipnorm:
            return [g * _clipping_factor([g], limit) for g in gradients]
        if (limit := self.global_clipnorm) and gradients:
            factor = _clipping_factor(gradients, limit)
            return [g * factor for g in gradients]
        if limit := self.clipvalue:
            return [ag.clip(g, -limit, limit) for g in gradients]
        return list(gradients)

    def update(self, w: Operand, g: Operand, rate: Operand, *state: Operand) -> list[Operand]:
        """The weight and its state after one step down the gradient `g`."""
        raise NotImplementedError

    def learning_rates(self, steps: int) -> Array:
        """The learning rate of each of the next steps."""
        rate, first = self._schedule, self.iterations
        if rate is None:
            return np.full(steps, self.learning_rate)
        rates = as_floats([rate(step) for step in range(first, first + steps)], float, "The rate")
        if not (fine := (rates >= 0) & (rates < np.inf)).all():
            number(f"The rate at step {first + fine.argmin()}", float(rates[fine.argmin()]))
        return rates

    def _step_size_at(self, rate: Operand, t: Operand) -> Operand:
        """What `update` gets for this learning rate at step `t`, counted from 1."""
        return rate

    def step_sizes(self, steps: int) -> Array:
        """What `update` gets as its rate at each of the next steps."""
        t = self.iterations + np.arange(1.0, steps + 1)
        return np.asarray(self._step_size_at(self.learning_rates(steps), t))

    def state_of(self, weight: Node) -> list[Tensor]:
        """The arrays that this optimizer keeps for a weight. They start at zero."""
        state = self.slots.get(weight, [])
        if len(state) != self.slot_count or any(slot.shape != weight.shape for slot in state):
            zeros = np.zeros(weight.shape, weight.dtype)
            state = [Tensor(zeros, "state", requires_grad=False) for _ in range(self.slot_count)]
            self.slots[weight] = state
        return state

    def apply_gradients(self, grads_and_vars: Iterable[tuple[ArrayLike, Node]]) -> None:
        """Take one step, from pairs of a gradient and its weight. Frozen weights are skipped.

        >>> w = ag.Tensor([1.0, 2.0])
        >>> nn.optimizers.SGD(0.5).apply_gradients([([2.0, 2.0], w)])
        >>> w.data.tolist()
        [0.0, 1.0]
        """
        rate = float(self.step_sizes(1)[0])
        pairs = list(grads_and_vars)
        if not pairs:
            raise ValueError(
                "apply_gradients was given no weights. A model makes its weights at its first "
                "call, so ask for model.parameters() after that, and make a new zip for each step."
            )
        if not all(isinstance(x, tuple | list) and x[1:] and isinstance(x[1], Node) for x in pairs):
            raise TypeError("apply_gradients takes zip(gradients, model.parameters()).")
        gradients: dict[Node, Array] = {}
        for given, weight in pairs:
            gradient = as_floats(raw(given), weight.dtype, "A gradient")
            if gradient.shape != weight.shape:
                raise ValueError(
                    f"A gradient has shape {gradient.shape}, its weight {weight.shape}. Pair "
                    "model.gradients(x, y) with model.parameters(), which has the same order."
                )
            if not weight.requires_grad:
                gradients.setdefault(weight, gradient)
                continue
            if weight in gradients and not np.array_equal(gradients[weight], gradient):
                raise ValueError("A weight came twice, with two gradients. Give it their sum.")
            gradients[weight] = gradient
        pairing.refuse_if_shifted(pairs)
        statistics.require_known(gradients)
        weights = [weight for weight in gradients if weight.requires_grad]
        changes: list[tuple[Node, Operand]] = []
        for weight, gradient in zip(weights, self._within_limits([gradients[w] for w in weights])):
            nodes = [weight, *self.state_of(weight)]
            changes += zip(nodes, self.update(weight.raw, gradient, rate, *map(raw, nodes[1:])))
        for node, value in changes:
            node.data = value
        statistics.put_in(list(gradients))
        self.iterations += 1


def _clipping_factor(gradients: Sequence[Operand], limit: float) -> Operand:
    """The number, at most 1, that brings the norm of all these gradients within the limit."""
    # The square of a large entry would overflow, so we measure in units of the largest one.
    unit = functools.reduce(ag.maximum, [ag.max(ag.abs(g)) for g in gradients], limit)
    norm = ag.sqrt(sum(ag.sum(ag.square(g / unit)) for g in gradients))
    allowed = limit / unit
    return allowed / ag.maximum(norm, allowed)


class SGD(Optimizer):
    """Gradient descent, with momentum if you wish."""

    _letters = "v"

    def __init__(
        self,
        learning_rate: Rate = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.momentum, self.nesterov = number("momentum", momentum, below=1), bool(nesterov)

    @property
    def slot_count(self) -> int:  # type: ignore[override]
        return 1 if self.momentum else 0

    def update(self, w: Operand, g: Operand, rate: Operand, *state: Operand) -> list[Operand]:
        step = rate * g
        if not state:
            return [w - step]
        velocity = self.momentum * state[0] - step
        if self.nesterov:
            return [w + (self.momentum * velocity - step), velocity]
        return [w + velocity, velocity]


class RMSprop(Optimizer):
    """Divides each gradient by its recent root mean square."""

    _letters = "vm"

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.rho, self.momentum = number("rho", rho, below=1), number("momentum", momentum, below=1)
        self.epsilon = number("epsilon", epsilon, positive=True)

    @property
    def slot_count(self) -> int:  # type: ignore[override]
        return 2 if self.momentum else 1

    def update(self, w: Operand, g: Operand, rate: Operand, *state: Operand) -> list[Operand]:
        mean_square = self.rho * state[0] + (1 - self.rho) * ag.square(g)
        step = rate * g / ag.sqrt(mean_square + self.epsilon)
        if not self.momentum:
            return [w - step, mean_square]
        step = self.momentum * state[1] + step
        return [w - step, mean_square, step]


class Adam(Optimizer):
    """Steps by the recent mean of each gradient, divided by its recent root mean square."""

    slot_count, _letters = 2, "mv"

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.beta_1 = number("beta_1", beta_1, below=1)
        self.beta_2 = number("beta_2", beta_2, below=1)
        self.epsilon = number("epsilon", epsilon, positive=True)

    def _step_size_at(self, rate: Operand, t: Operand) -> Operand:
        # Both means start at zero. Keras corrects for that in the rate, and leaves epsilon be.
        return rate * (ag.sqrt(1 - self.beta_2**t) / (1 - self.beta_1**t))

    def update(self, w: Operand, g: Operand, rate: Operand, *state: Operand) -> list[Operand]:
        mean = self.beta_1 * state[0] + (1 - self.beta_1) * g
        mean_square = self.beta_2 * state[1] + (1 - self.beta_2) * ag.square(g)
        return [w - rate * mean / (ag.sqrt(mean_square) + self.epsilon), mean, mean_square]


def get(identifier: str | Optimizer | type[Optimizer]) -> Optimizer:
    """Return the optimizer for a name, one of our classes or an instance."""
    if isinstance(identifier, Optimizer):
        return identifier
    known: dict[str, Callable[[], Optimizer]] = {"sgd": SGD, "rmsprop": RMSprop, "adam": Adam}
    name = identifier.__name__ if isinstance(identifier, type) else identifier
    return by_name("optimizer", name, known)()
