"""Metrics: functions of plain targets and predictions, whose mean is reported."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.engine import raw
from nn.lookup import by_name, warn
from nn.training import losses

__all__ = ["accuracy", "error_rate"]

Metric = Callable[[Array, Array], Any]


def accuracy(y_true: Array, y_pred: Array) -> Any:
    """Whether each row is classed rightly or, if rows have several labels each, each label."""
    y_true, y_pred = np.asarray(y_true), np.asarray(y_pred)
    if y_true.shape == y_pred.shape and _has_several_labels(y_true):
        return binary_accuracy(y_true, y_pred)
    return categorical_accuracy(y_true, y_pred)


def _has_several_labels(y: Array) -> bool:
    """Whether these are rows of zeros and ones that are not one-hot."""
    is_wide = y.ndim > 1 and y.shape[-1] > 1
    return bool(is_wide and (y.sum(-1) != 1).any() and ((y == 0) | (y == 1)).all())


def categorical_accuracy(y_true: Array, y_pred: Array) -> Any:
    if y_pred.ndim == 1 or y_pred.shape[-1] == 1:
        return binary_accuracy(y_true, y_pred)
    is_one_hot = y_true.shape == y_pred.shape
    labels = y_true.argmax(-1) if is_one_hot else y_true.reshape(y_pred.shape[:-1])
    return y_pred.argmax(-1) == labels


def error_rate(y_true: Array, y_pred: Array) -> Any:
    return ~accuracy(y_true, y_pred)


def binary_accuracy(y_true: Array, y_pred: Array) -> Any:
    return (y_pred > 0.5) == y_true.reshape(y_pred.shape)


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
    return isinstance(loss, losses.Crossentropy) or any(x in _OF_CLASSES for x in metrics.values())


@dataclass
class Scorer:
    """Applies metrics as the loss, and all the targets `y`, show that they are meant."""

    loss: losses.Loss
    y: Array

    @functools.cached_property
    def _is_multi_label(self) -> bool:
        """One batch may happen to be one-hot, so it cannot decide this."""
        return _has_several_labels(self.y)

    @np.errstate(all="ignore")
    def mean(self, metric: Metric, ys: Array, predictions: Array) -> float:
        """For stacks of batches."""
        if metric in BY_NAME.values():  # these go row by row, so batches can be merged
            ys, predictions = (x.reshape(1, -1, *x.shape[2:]) for x in (ys, predictions))
        if metric in _OF_CLASSES and getattr(self.loss, "from_logits", False):
            predictions = predictions + np.float64(0.5)  # a logit of 0 is a probability of ½
        reads_targets = metric in (accuracy, error_rate) and ys.shape == predictions.shape
        if reads_targets and self._is_multi_label:
            right = float(np.mean(binary_accuracy(ys, predictions)))
            return right if metric is accuracy else 1 - right
        scores = [raw(metric(*pair)) for pair in zip(ys, predictions)]
        rows = len(ys[0])
        if 1 < rows == predictions[0].size and np.shape(scores[0]) == (rows, rows):
            warn(
                "A metric gave n × n numbers for n examples, as when shapes (n, 1) and (n,) "
                "broadcast. Write y_true[:, 0] and y_pred[:, 0], or neither."
            )
        return float(np.mean([np.mean(score, dtype=float) for score in scores]))


def get_all(identifiers: Any) -> dict[str, Metric]:
    """Each metric under its key in the history: the name as the user spelled it."""
    if not isinstance(identifiers, list | tuple):
        identifiers = [] if identifiers is None else [identifiers]
    found: dict[str, Metric] = {}
    for identifier in identifiers:
        if callable(identifier):
            name, metric = getattr(identifier, "__name__", type(identifier).__name__), identifier
        else:
            name, metric = identifier, by_name("metric", identifier, BY_NAME)
        found[f"{name}_{len(found)}" if name in (*found, "loss") else name] = metric
    return found
