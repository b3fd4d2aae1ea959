"""Optimizers, with Keras's formulas and defaults.

Each states its update once, as a function of one weight. A hand-written loop runs it on arrays,
and `fit` traces it into the compiled step.
"""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import Array, as_floats
from autograd_lite.core.mode import mode
from autograd_lite.engine import Node, Operand, raw
from nn.lookup import by_name, no_attribute, number, refuse_others, warn
from nn.training.optimizers import schedules

__all__ = ["SGD", "RMSprop", "Adam", "schedules", "get"]

Rate = float | Callable[[int], float]

_CLIPPING = ("clipnorm", "clipvalue", "global_clipnorm")
# What optimizers' settings are called, here and in other libraries.
_SETTINGS = """learning_rate lr rate alpha momentum nesterov rho beta_1 beta_2 epsilon eps decay
    weight_decay amsgrad centered clipnorm clipvalue global_clipnorm"""


class Optimizer:
    slot_count = 0  # arrays of state for each weight, which start at zero
    _letters = "uvmpqrst"
    clipnorm: float | None = None
    clipvalue: float | None = None
    global_clipnorm: float | None = None

    def __init__(self, learning_rate: Rate, *, name: str | None = None, **options: Any) -> None:
        limits = {key: x for key in _CLIPPING if (x := options.pop(key, None)) is not None}
        refuse_others(self, options)
        if len(limits) > 1:
            raise ValueError(f"Give only one of {' and '.join(limits)}.")
        vars(self).update({key: number(key, x, positive=True) for key, x in limits.items()})
        if name or not hasattr(type(self), "name"):  # a subclass may have its own
            self.name = name or type(self).__name__
        self.learning_rate = learning_rate
        if not callable(learning_rate):
            self.learning_rate = number("learning_rate", learning_rate)
        self.iterations = 0
        self.slots: dict[Node, list[Tensor]] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting that nothing reads would change nothing, in silence."""
        is_ours = type(self).__module__ == __name__  # a subclass may read whatever it likes
        if is_ours and not (name in vars(self) or hasattr(type(self), name)):
            own = [x for x in inspect.signature(type(self)).parameters if x != "options"]
            if name not in own and difflib.get_close_matches(name, _SETTINGS.split(), cutoff=0.8):
                warn(
                    f"{type(self).__name__} has no setting {name!r}, so training ignores it. Its "
                    f"settings are {', '.join(own)}."
                )
        super().__setattr__(name, value)

    if not TYPE_CHECKING:  # a checker would take every name for an attribute
        __getattr__ = no_attribute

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
        """The gradients, within a limit on each entry, on each one's norm, or on that of all."""
        if limit := self.clipnorm:
            return [g * (limit / ag.maximum(ag.norm(g), limit)) for g in gradients]
        if limit := self.global_clipnorm:
            norm = ag.sqrt(sum(ag.sum(ag.square(g)) for g in gradients))
            factor = limit / ag.maximum(norm, limit)
            return [g * factor for g in gradients]
        if limit := self.clipvalue:
            return [ag.clip(g, -limit, limit) for g in gradients]
        return list(gradients)

    def update(self, w: Operand, g: Operand, rate: Operand, *state: Operand) -> list[Operand]:
        """The weight and its state after one step down the gradient `g`."""
        raise NotImplementedError

    def learning_rates(self, steps: int) -> Array:
        """The learning rate of each of the next steps."""
        rate, first = self.learning_rate, self.iterations
        if not callable(rate):
            return np.full(steps, number("learning_rate", rate))
        rates = as_floats([rate(step) for step in range(first, first + steps)], float, "The rate")
        if not (fine := (rates >= 0) & (rates < np.inf)).all():
            number(f"The rate at step {first + fine.argmin()}", float(rates[fine.argmin()]))
        return rates

    def _step_size_at(self, rate: Operand, t: Operand) -> Operand:
        """What `update` gets for this learning rate at step `t`, counted from 1."""
        return rate

    def step_sizes(self, steps: int) -> Array:
        """The same for each of the next steps."""
        t = self.iterations + np.arange(1.0, steps + 1)
        return np.asarray(self._step_size_at(self.learning_rates(steps), t))

    def state_of(self, weight: Node) -> list[Tensor]:
        state = self.slots.get(weight, [])
        if len(state) != self.slot_count or any(slot.shape != weight.shape for slot in state):
            zeros = np.zeros(weight.shape, weight.dtype)
            state = [Tensor(zeros, "state", requires_grad=False) for _ in range(self.slot_count)]
            self.slots[weight] = state
        return state

    def apply_gradients(self, grads_and_vars: Iterable[tuple[Any, Node]]) -> None:
        """Take one step, from pairs of a gradient and its weight."""
        rate = float(self.step_sizes(1)[0])
        weights, gradients = [], []
        for gradient, weight in grads_and_vars:
            if not isinstance(weight, Node):
                raise TypeError("apply_gradients takes zip(gradients, model.parameters()).")
            gradient = as_floats(raw(gradient), weight.dtype, "A gradient")
            if gradient.shape != weight.shape:
                raise ValueError(
                    f"A gradient has shape {gradient.shape}, its weight {weight.shape}."
                )
            weights.append(weight)
            gradients.append(gradient)
        changes: list[tuple[Any, Any]] = []
        for weight, gradient in zip(weights, self._within_limits(gradients)):
            nodes = [weight, *self.state_of(weight)]
            changes += zip(nodes, self.update(weight.raw, gradient, rate, *map(raw, nodes[1:])))
        for node, value in changes:
            node.data = value
        self.iterations += 1

    def apply(self, grads: Iterable[Any], trainable_variables: Iterable[Node]) -> None:
        """Take one step, from the gradients and their weights."""
        self.apply_gradients(zip(grads, trainable_variables, strict=True))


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
        return [w + (self.momentum * velocity - step if self.nesterov else velocity), velocity]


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
    """The recent mean of each gradient, over its recent root mean square."""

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


def get(identifier: Any) -> Optimizer:
    if isinstance(identifier, Optimizer):
        return identifier
    known: dict[str, Callable[[], Optimizer]] = {"sgd": SGD, "rmsprop": RMSprop, "adam": Adam}
    name = identifier.__name__ if isinstance(identifier, type) else identifier
    return by_name("optimizer", name, known)()
