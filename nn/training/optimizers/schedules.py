"""Learning rates that change with the step, counted from 0. Any function of it will also do."""

from __future__ import annotations

import math

from nn.lookup import number, refuse_others

__all__ = ["ExponentialDecay", "InverseTimeDecay", "CosineDecay"]


class _Decay:
    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        decay_rate: float,
        staircase: bool = False,
        name: str | None = None,
    ) -> None:
        self.initial_learning_rate = number("initial_learning_rate", initial_learning_rate)
        self.decay_steps = number("decay_steps", decay_steps, positive=True)
        self.decay_rate = number("decay_rate", decay_rate)
        self.staircase = bool(staircase)

    def _periods(self, step: int) -> float:
        return step // self.decay_steps if self.staircase else step / self.decay_steps


class ExponentialDecay(_Decay):
    """Multiplies the rate by `decay_rate` every `decay_steps` steps.

    >>> nn.optimizers.schedules.ExponentialDecay(1.0, decay_steps=10, decay_rate=0.5)(20)
    0.25
    """

    def __call__(self, step: int) -> float:
        return self.initial_learning_rate * math.pow(self.decay_rate, self._periods(step))


class InverseTimeDecay(_Decay):
    """Divides the rate by 1 + decay_rate × step / decay_steps."""

    def __call__(self, step: int) -> float:
        return self.initial_learning_rate / (1 + self.decay_rate * self._periods(step))


class CosineDecay:
    """Falls along half a cosine to `alpha` times its first value, and stays there."""

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        alpha: float = 0.0,
        name: str | None = None,
        **others: object,
    ) -> None:
        refuse_others(self, others)
        self.initial_learning_rate = number("initial_learning_rate", initial_learning_rate)
        self.decay_steps = number("decay_steps", decay_steps, positive=True)
        self.alpha = number("alpha", alpha)

    def __call__(self, step: int) -> float:
        left = (1 + math.cos(math.pi * min(step / self.decay_steps, 1))) / 2
        return self.initial_learning_rate * (self.alpha + (1 - self.alpha) * left)
