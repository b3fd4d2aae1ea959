"""Metrics: functions of plain targets and predictions, whose mean is reported."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite.core.floats import Array
from autograd_lite.engine import raw
from nn.lookup import by_name
from nn.training import losses
from nn.training.pairs import checked_metric

__all__ = ["accuracy", "error_rate"]

Metric = Callable[[Array, Array], ArrayLike]


def accuracy(y_true: Array, y_pred: Array) -> Array:
    """Whether each row is classed rightly or, if rows have several labels each, each label.

    >>> nn.metrics.accuracy([1, 1], [[0.2, 0.8], [0.6, 0.4]]).tolist()
    [True, False]
    """
    y_true, y_pred = np.asarray(y_true), np.asarray(y_pred)
    if y_true.shape == y_pred.shape and _has_several_labels(y_true):
        return binary_accuracy(y_true, y_pred)
    return categorical_accuracy(y_true, y_pred)


def _has_several_labels(y: Array) -> bool:
    """Whether these are rows of zeros and ones that are not one-hot."""
    is_wide = y.ndim > 1 and y.shape[-1] > 1
    return bool(is_wide and (y.sum(-1) != 1).any() and ((y == 0) | (y == 1)).all())


def categorical_accuracy(y_true: Array, y_pred: Array) -> Array:
    if y_pred.ndim == 1 or y_pred.shape[-1] == 1:
        return binary_accuracy(y_true, y_pred)
    is_one_hot = y_true.shape == y_pred.shape
    labels = y_true.argmax(-1) if is_one_hot else y_true.reshape(y_pred.shape[:-1])
    return np.asarray(y_pred.argmax(-1) == labels)


def error_rate(y_true: Array, y_pred: Array) -> Array:
    return ~accuracy(y_true, y_pred)


def binary_accuracy(y_true: Array, y_pred: Array) -> Array:
    return np.asarray((y_pred > 0.5) == y_true.reshape(y_pred.shape))


BY_NAME: dict[str, Metric] = {
    "accuracy": accuracy,
    "acc": accuracy,
    "binary_accuracy": binary_accuracy,
    "categorical_accuracy": categorical_accuracy,
    "sparse_categorical_accuracy": categorical_accuracy,
    "error_rate": error_rate,
    "mean_absolute_error": losses.mean_absolute_error,
    "mae": losses.mean_absolute_error,
    "mean_squared_error": losses.mean_squared_error,
    "mse": losses.mean_squared_error,
}


_OF_CLASSES = (accuracy, error_rate, binary_accuracy, categorical_accuracy)


def are_classes(metrics: Mapping[str, Metric], loss: losses.Loss) -> bool:
    """Whether the metrics or the loss show that the targets are classes."""
    return isinstance(loss, losses.Crossentropy) or any(x in _OF_CLASSES for x in metrics.values())


@dataclass
class Scorer:
    """Applies metrics as the loss, and all the targets `y`, show that they are meant."""

    loss: losses.Loss
    y: Array
    _checked: list[Metric] = field(default_factory=list)

    @functools.cached_property
    def _is_multi_label(self) -> bool:
        """One batch may happen to be one-hot, so it cannot decide this."""
        return _has_several_labels(self.y)

    @functools.cached_property
    def _is_one_hot_or_like_it(self) -> bool:
        is_shared_out = np.abs(self.y.sum(-1) - 1) < 0.01
        has_one_entry = np.count_nonzero(self.y, -1) <= 1
        return bool((is_shared_out | has_one_entry).all()) or len(np.unique(self.y)) <= 2

    def _holds_only_classes(self, output: tuple[int, ...]) -> bool:
        """A user's own loss may read more from y, such as a column of weights."""
        if losses.is_built_in(self.loss) or self.y.shape[1:] in (output[:-1], (*output[:-1], 1)):
            return True
        return self.y.shape[1:] == output and self._is_one_hot_or_like_it

    @np.errstate(all="ignore")
    def mean(self, metric: Metric, ys: Array, predictions: Array) -> float:
        """Return the mean of a metric over a stack of batches."""
        if metric in _OF_CLASSES and not self._holds_only_classes(predictions.shape[2:]):
            raise ValueError(
                f"{metric.__name__} takes y as classes, but y has other columns too. Give compile "
                "a metric that picks them, such as lambda y, p: nn.metrics.accuracy(y[:, :1], p)."
            )
        if metric in BY_NAME.values():  # these go row by row, so batches can be merged
            ys, predictions = (x.reshape(1, -1, *x.shape[2:]) for x in (ys, predictions))
        if metric in _OF_CLASSES and getattr(self.loss, "from_logits", False):
            predictions = predictions + np.float64(0.5)  # a logit of 0 is a probability of ½
        reads_targets = metric in (accuracy, error_rate) and ys.shape == predictions.shape
        if reads_targets and self._is_multi_label:
            right = float(np.mean(binary_accuracy(ys, predictions)))
            return right if metric is accuracy else 1 - right
        scores = []
        for y, prediction in zip(ys, predictions):
            if len(y) > 1 and metric not in (*BY_NAME.values(), *self._checked):
                self._checked.append(metric)
                scores.append(checked_metric(metric, y, prediction))
            else:
                scores.append(raw(metric(y, prediction)))
        return float(np.mean([np.mean(score, dtype=float) for score in scores]))


def get_all(identifiers: Sequence[str | Metric] | str | Metric | None) -> dict[str, Metric]:
    """Each metric under its key in the history: the name as the user spelled it."""
    if identifiers is None:
        return {}
    if isinstance(identifiers, str) or not isinstance(identifiers, Sequence):
        identifiers = [identifiers]
    found: dict[str, Metric] = {}
    for identifier in identifiers:
        if callable(identifier):
            name, metric = getattr(identifier, "__name__", type(identifier).__name__), identifier
        else:
            name, metric = identifier, by_name("metric", identifier, BY_NAME)
        if name in (*found, "loss"):
            name = f"{name}_{len(found)}"
        found[name] = metric
    return found
