"""Metrics: functions of plain targets and predictions, whose mean is reported."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_lite.interface import Array
from nn.lookup import by_name
from nn.training import losses

__all__ = ["accuracy", "error_rate"]

Metric = Callable[[Array, Array], Any]


def accuracy(y_true: Array, y_pred: Array) -> Any:
    """Whether each row is classed rightly. As in Keras, the shapes decide what is meant."""
    y_true, y_pred = np.asarray(y_true), np.asarray(y_pred)
    if y_pred.ndim == 1 or y_pred.shape[-1] == 1:
        return (y_pred > 0.5) == y_true.reshape(y_pred.shape)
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
    "categorical_accuracy": accuracy,
    "sparse_categorical_accuracy": accuracy,
    "error_rate": error_rate,
    "mean_absolute_error": losses.mean_absolute_error,
    "mae": losses.mean_absolute_error,
    "mean_squared_error": losses.mean_squared_error,
    "mse": losses.mean_squared_error,
}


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
