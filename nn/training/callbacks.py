"""Code that `fit` calls as it goes."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from autograd_lite.core.floats import Array
from nn.lookup import checked_path, choice, number, refuse_others, takes, whole_number

if TYPE_CHECKING:
    from nn.training.models import Model

__all__ = ["Callback", "History", "EarlyStopping", "ModelCheckpoint", "LearningRateScheduler"]

Logs = dict[str, float]

# The ends of words that say which way a logged number should go.
_UP = r"(?<!in)acc(s|uracy|uracies)?(?![a-z])"
_DOWN = r"(loss|error|mae|mse)(e?s|rate)?(?![a-z])"


class Callback:
    """Override what you need. Set `self.model.stop_training = True` to stop.

    The two batch methods make `fit` leave its compiled loop after every step, which is slower.
    """

    model: Model  # `fit` sets these two before it calls any method.
    params: dict[str, int]

    def set_model(self, model: Model) -> None:
        self.model = model

    def set_params(self, params: dict[str, int]) -> None:
        self.params = params

    def on_train_begin(self, logs: Logs | None = None) -> None: ...
    def on_train_end(self, logs: Logs | None = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None: ...
    def on_batch_begin(self, batch: int, logs: Logs | None = None) -> None: ...
    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None: ...

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        self.on_batch_end(batch, logs)


def watches_batches(callback: Callback) -> bool:
    """Whether the callback overrides any of the methods that run at each batch."""
    hooks = [name for name in vars(Callback) if "batch" in name]
    found = {name: getattr(getattr(callback, name), "__func__", None) for name in hooks}
    return any(function is not getattr(Callback, name) for name, function in found.items())


class History(Callback):
    """What `fit` returns: `.history` maps each logged name to its value at every epoch."""

    def __init__(self) -> None:
        self.epoch: list[int] = []
        self.history: dict[str, list[float]] = {}

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self.epoch.append(epoch)
        for name, value in (logs or {}).items():
            self.history.setdefault(name, []).append(value)


class _Monitor(Callback):
    """Watches one logged number for improvement."""

    def __init__(self, monitor: str, mode: str, min_delta: float = 0) -> None:
        self.monitor, self.min_delta = monitor, abs(min_delta)
        self.mode = choice("mode", mode, "auto", "min", "max")

    def _require_logged(self, names: Iterable[str]) -> None:
        if self.monitor not in names:
            raise ValueError(
                f"{type(self).__name__} watches {self.monitor!r}, but fit logs only "
                f"{', '.join(names)}. Watch one of those, or give fit validation data."
            )
        self._is_rising()

    def _watched(self, logs: Logs) -> float:
        self._require_logged(logs)
        return logs[self.monitor]

    def _is_rising(self) -> bool:
        rising = self.mode == "max"
        if self.mode == "auto":
            name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.monitor).lower()
            rising, falling = (re.search(pattern, name) is not None for pattern in (_UP, _DOWN))
            if rising == falling or re.search(r"(^|_)neg", name):
                raise ValueError(f'Should {self.monitor!r} rise or fall? Give mode="max" or "min".')
        return rising

    def _beats(self, value: float, other: float | None) -> bool:
        """Whether `value` is better than `other` by more than `min_delta`."""
        if other is None:
            return not math.isnan(value)
        gain = value - other if self._is_rising() else other - value
        return gain > self.min_delta


class EarlyStopping(_Monitor):
    """Stops once `monitor` has not improved by more than `min_delta` for `patience` epochs."""

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
        start_from_epoch: int = 0,
    ) -> None:
        super().__init__(monitor, mode, min_delta)
        self.patience, self.verbose = whole_number("patience", patience, least=0), verbose
        self.baseline, self.start_from_epoch = baseline, start_from_epoch
        self.restore_best_weights = restore_best_weights
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.wait = self.stopped_epoch = self.best_epoch = 0
        self.best: float | None = None
        self.best_weights: list[Array] | None = None

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if epoch < self.start_from_epoch:
            return
        value = self._watched(logs or {})
        self.wait += 1
        if self._beats(value, self.best):
            self.best, self.best_epoch = value, epoch
            self.best_weights = self.model.get_weights() if self.restore_best_weights else None
            if self._beats(value, self.baseline):
                self.wait = 0
        elif self.wait >= self.patience and epoch > 0:
            self.stopped_epoch, self.model.stop_training = epoch, True

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.verbose and self.stopped_epoch:
            print(
                f"Stopped after epoch {self.stopped_epoch + 1}; the best was {self.best_epoch + 1}."
            )
        if self.best_weights is not None:
            self.model.set_weights(self.best_weights)


class ModelCheckpoint(_Monitor):
    """Saves the model after each epoch, or each best one. The path may hold `{epoch}` and logs."""

    def __init__(
        self,
        filepath: str | os.PathLike[str],
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        *,
        mode: str = "auto",
        initial_value_threshold: float | None = None,
        **others: object,
    ) -> None:
        refuse_others(self, others)
        super().__init__(monitor, mode)
        checked_path(filepath)
        self.filepath, self.verbose = os.fspath(filepath), verbose
        self.save_best_only, self.best = save_best_only, initial_value_threshold

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = logs or {}
        if self.save_best_only:
            value = self._watched(logs)
            if not self._beats(value, self.best):
                return
            self.best = value
        path = self._path(epoch, logs)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.model.save(path)
        if self.verbose:
            print(f"Saved epoch {epoch + 1} to {path}.")

    def _path(self, epoch: int, logs: Logs) -> Path:
        try:
            return checked_path(self.filepath.format(epoch=epoch + 1, **logs))
        except LookupError as error:
            raise ValueError(
                f"{self.filepath} asks for {error}. It may hold epoch, {', '.join(logs)}."
            ) from None


class LearningRateScheduler(Callback):
    """Before each epoch, sets the rate to `schedule(epoch, rate)` or to `schedule(epoch)`."""

    def __init__(self, schedule: Callable[..., float], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        optimizer = self.model.optimizer
        if optimizer._schedule is not None:
            raise TypeError(
                "The optimizer has a schedule of its own. Give it a number as its rate."
            )
        if takes(self.schedule, epoch, optimizer.learning_rate):
            rate = self.schedule(epoch, optimizer.learning_rate)
        else:
            rate = self.schedule(epoch)
        optimizer.learning_rate = number(f"The rate for epoch {epoch + 1}", rate)
        if self.verbose:
            print(f"Epoch {epoch + 1} has a learning rate of {rate:g}.")

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if logs is not None:
            logs["learning_rate"] = self.model.optimizer.learning_rate


def check_monitors(callbacks: list[Callback], logged: list[str]) -> None:
    """Before training, refuse a callback that watches a number which will not be logged."""
    for callback in callbacks:
        if type(callback) is ModelCheckpoint:
            callback._path(0, dict.fromkeys(logged, 0.0))
            if callback.save_best_only:
                callback._require_logged(logged)
        elif type(callback) is EarlyStopping:
            callback._require_logged(logged)
        elif type(callback) is LearningRateScheduler:
            logged = [*logged, "learning_rate"]
        else:
            return  # This one may add to the logs, so those after it are checked as they run.
