"""Code that `fit` calls as it goes."""

from __future__ import annotations

import math
import warnings
from typing import Any

from autograd_lite.interface import Array
from nn.lookup import by_name, whole_number

__all__ = ["Callback", "History", "EarlyStopping"]

Logs = dict[str, float]


class Callback:
    """Override what you need. Set `self.model.stop_training = True` to stop.

    The two batch methods make `fit` leave its compiled loop after every step, which is slower.
    """

    model: Any = None
    params: Any = None

    def on_train_begin(self, logs: Any = None) -> None: ...
    def on_train_end(self, logs: Any = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None: ...
    def on_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_batch_end(self, batch: int, logs: Any = None) -> None: ...

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.on_batch_end(batch, logs)


def watches_batches(callback: Callback) -> bool:
    hooks = [name for name in vars(Callback) if "batch" in name]
    found = {name: getattr(getattr(callback, name), "__func__", None) for name in hooks}
    return any(function is not getattr(Callback, name) for name, function in found.items())


def warn_of_unused_hooks(owners: list[Any]) -> None:
    for owner in owners:
        for name in dir(owner):
            if name.startswith(("on_test_", "on_predict_", "train_step", "test_step")):
                warnings.warn(
                    f"{type(owner).__name__}.{name} is one of Keras's hooks that nn never calls. "
                    "Use on_epoch_end, or write the loop with model.gradients and an optimizer.",
                    stacklevel=3,
                )


class History(Callback):
    """What `fit` returns: `.history` maps each logged name to its value at every epoch."""

    def __init__(self) -> None:
        self.epoch: list[int] = []
        self.history: dict[str, list[float]] = {}

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)


class EarlyStopping(Callback):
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
        self.monitor, self.min_delta, self.verbose = monitor, abs(min_delta), verbose
        self.patience = whole_number("patience", patience, least=0)
        self.mode = by_name("mode", mode, {name: name for name in ("auto", "min", "max")})
        self.baseline, self.start_from_epoch = baseline, start_from_epoch
        self.restore_best_weights = restore_best_weights
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.wait = self.stopped_epoch = self.best_epoch = 0
        self.best: float | None = None
        self.best_weights: list[Array] | None = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.monitor not in logs:
            warnings.warn(
                f"EarlyStopping watches {self.monitor!r}, but fit logs only {', '.join(logs)}, so "
                "it will never stop. Watch one of those, or give fit validation data.",
                stacklevel=2,
            )
            return
        if epoch < self.start_from_epoch:
            return
        value = logs[self.monitor]
        self.wait += 1
        if self._beats(value, self.best):
            self.best, self.best_epoch = value, epoch
            self.best_weights = self.model.get_weights() if self.restore_best_weights else None
            if self._beats(value, self.baseline):
                self.wait = 0
        elif self.wait >= self.patience and epoch > 0:
            self.stopped_epoch, self.model.stop_training = epoch, True

    def on_train_end(self, logs: Any = None) -> None:
        if self.verbose and self.stopped_epoch:
            print(
                f"Stopped after epoch {self.stopped_epoch + 1}; the best was {self.best_epoch + 1}."
            )
        if self.best_weights is not None:
            self.model.set_weights(self.best_weights)

    def _beats(self, value: float, other: float | None) -> bool:
        name = self.monitor.lower().removeprefix("val_")
        if self.mode != "auto":
            rising = self.mode == "max"
        elif "acc" in name or any(word in name for word in ("loss", "error", "mae", "mse")):
            rising = "acc" in name
        else:
            raise ValueError(f'Should {self.monitor!r} rise or fall? Give mode="max" or "min".')
        gain = math.inf if other is None else value - other if rising else other - value
        return gain > self.min_delta and not math.isnan(value)
