"""Losses, with Keras's formulas and names, and the lecture's own.

A class's instance gives the loss of a batch. A function gives one loss for each row, as in Keras.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import autograd_lite as ag
from autograd_lite.core.floats import Array, Shape, as_operand, shape_of
from autograd_lite.core.mode import is_refused, mode
from autograd_lite.engine import Node, Operand, raw
from autograd_lite.ops.comparisons import equal, less_equal
from autograd_lite.ops.facts import Curve, Meaning
from autograd_lite.ops.probabilities import sigmoid_cross_entropy, softmax_cross_entropy
from nn.lookup import by_name, is_ours, number, refuse_entries, refuse_others
from nn.training.data import check_labels

__all__ = [
    "Loss", "HalfSquaredError", "MeanSquaredError", "MeanAbsoluteError", "Huber",
    "BinaryCrossentropy", "CategoricalCrossentropy", "SparseCategoricalCrossentropy",
    "half_squared_error", "mean_squared_error", "mean_absolute_error", "huber", "mse", "mae",
    "binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy", "get",
]  # fmt: skip

_REDUCTIONS = {"mean": "mean", "sum_over_batch_size": "mean", "sum": "sum", "none": "none"}
_EPSILON = 1e-7  # how near to 0 and 1 Keras lets a probability come
_ROUNDING = 1e-5  # how far rounding may take a probability beyond 0 or 1


class Loss:
    """Subclass it and write `call(self, y_true, y_pred)`. The loss is the mean of its result.

    >>> float(nn.losses.MeanSquaredError()([[0.0], [0.0]], [[1.0], [3.0]]))
    5.0
    """

    is_total = False  # the loss is a sum over the rows, not a mean
    rows_sum_to_one = False  # it refuses other targets

    _reduction = "mean"

    def __init__(
        self, reduction: str | None = "mean", *, name: str | None = None, **others: object
    ) -> None:
        """`reduction` may also be "sum", or None for one loss a row. `name` is not used."""
        refuse_others(self, others)
        self._reduction = by_name("reduction", reduction or "none", _REDUCTIONS)

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        raise NotImplementedError(f"{type(self).__name__} must define call(self, y_true, y_pred).")

    def __call__(self, y_true: Operand, y_pred: Operand, **others: object) -> Operand:
        refuse_others(self, others)
        terms = self._terms(y_true, y_pred)
        if not shape_of(terms):
            return terms
        if self._reduction == "mean":
            return ag.mean(terms)
        rows = ag.mean(terms, -1) if is_built_in(self) else terms
        return ag.sum(rows) if self._reduction == "sum" else rows

    def _terms(self, y_true: Operand, y_pred: Operand) -> Operand:
        y_true, y_pred = as_operand(y_true), as_operand(y_pred)
        shape = self.target_shape(shape_of(y_true), shape_of(y_pred), "the prediction")
        if not mode.tracing and not (isinstance(y_true, Node) and y_true.requires_grad):
            self.check_targets(np.atleast_2d(np.reshape(raw(y_true), shape)), shape_of(y_pred))
        if shape != shape_of(y_true):
            y_true = ag.reshape(y_true, shape)
        if shape and y_true.dtype != y_pred.dtype:
            y_true = y_true.astype(y_pred.dtype)
        return as_operand(self.call(y_true, y_pred))

    def target_shape(self, shape: Shape, output: Shape, source: str) -> Shape:
        """The shape in which to use targets of this `shape`. It never lets them broadcast."""
        if output in (shape, (*shape, 1)) or shape == (*output, 1):
            return output
        if not is_built_in(self) and shape[:1] == output[:1]:
            return shape if len(shape) > 1 else (*shape, 1)  # a user's loss may mean anything by y
        advice = "Give y a row for each example and a column for each output."
        if shape[1:] in ((), (1,)) and shape[:1] == output[:1]:
            advice = (
                'For class numbers use loss="sparse_categorical_crossentropy", or one-hot encode y '
                "with nn.utils.to_categorical."
            )
        raise ValueError(f"y has shape {shape}, but {source} has shape {output}.\n{advice}")

    def check_targets(self, y: Array, output: Shape) -> None:
        """Raise if `y` holds a value that this loss cannot mean."""

    def on_one_hot(self) -> Loss:
        """If this loss takes class numbers, return the same one for one-hot rows."""
        return self


def is_built_in(loss: Loss) -> bool:
    """Whether this loss computes one of our formulas, rather than a user's."""
    return type(loss).call.__module__ == __name__ and not isinstance(loss, FunctionLoss)


class FunctionLoss(Loss):
    """A user's `function(y_true, y_pred)`."""

    def __init__(self, function: Callable[[Operand, Operand], Operand]) -> None:
        self.function = function

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        return self.function(y_true, y_pred)


class HalfSquaredError(Loss):
    """The lecture's loss, ½ Σ (y − ŷ)²: a sum over examples and outputs, not a mean."""

    is_total = True

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        squares = ag.square(y_true - y_pred)
        if self._reduction == "none" and shape_of(squares):
            return 0.5 * ag.sum(squares, -1, keepdims=True)
        return 0.5 * ag.sum(squares)


class MeanSquaredError(Loss):
    """The mean of (y − ŷ)² over all examples and outputs."""

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        return ag.square(y_true - y_pred)


class MeanAbsoluteError(Loss):
    """The mean of |y − ŷ| over all examples and outputs."""

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        return ag.abs(y_true - y_pred)


class Huber(Loss):
    """Squared for errors up to `delta`, and straight beyond."""

    def __init__(self, delta: float = 1.0, reduction: str | None = "mean", **options: Any) -> None:
        super().__init__(reduction=reduction, **options)
        self.delta = number("delta", delta, positive=True)

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        error, delta = y_true - y_pred, self.delta
        size = ag.abs(error)
        is_near = less_equal(size, delta)
        return ag.where(is_near, 0.5 * ag.square(error), delta * (size - delta / 2))


class Crossentropy(Loss):
    """Works on the logits wherever it can find them, so a saturated output still learns."""

    _largest_output = 1.0

    def __init__(self, from_logits: bool = False, **options: Any) -> None:
        super().__init__(**options)
        if isinstance(from_logits, str):
            raise TypeError(f"from_logits is True or False. Write reduction={from_logits!r}.")
        self.from_logits = bool(from_logits)

    def _logits(self, y_pred: Operand, kind: str) -> Operand | None:
        """Find what went into the sigmoid (`kind` "each") or softmax ("row") that gave `y_pred`."""
        op = y_pred.op if isinstance(y_pred, Node) else None
        if self.from_logits:
            if name := _activation_of(y_pred):
                raise ValueError(
                    f"from_logits=True, but the prediction has already been through {name}. "
                    "Drop that activation from the last layer, or drop from_logits=True."
                )
            return y_pred
        if op is None:
            return None
        along_rows = {"axis": (y_pred.ndim - 1,)}
        if Curve.of(op).probabilities == kind and y_pred.settings in ({}, along_rows):
            return y_pred.operands[0]
        if kind == "each" and (Meaning.of(op).moves or Meaning.of(op).copies):
            logits = self._logits(y_pred.operands[0], kind)  # It is like sigmoid(a)[:, 0].
            if logits is not None:
                return op(logits, *y_pred.operands[1:], **y_pred.settings)
        return None

    def check_targets(self, y: Array, output: Shape) -> None:
        why = "but a cross-entropy's targets are from 0 to 1. Write classes −1 and 1 as 0 and 1."
        refuse_entries(y, lambda block: ~((block >= 0) & (block <= 1)), "y", why)

    def _require_probabilities(self, y_pred: Operand) -> None:
        if is_refused(lambda p: (p < -_ROUNDING) | (p > self._largest_output + _ROUNDING), y_pred):
            raise ValueError(
                "The cross-entropy takes probabilities, but the prediction lies outside 0 to 1, "
                'where it would be clipped and get no gradient. End the model with "sigmoid" or '
                '"softmax", or pass from_logits=True.'
            )

    def _terms(self, y_true: Operand, y_pred: Operand) -> Operand:
        is_computed = isinstance(y_true, Node) and y_true.op and y_true.requires_grad
        is_constant = not mode.tracing and not getattr(y_pred, "requires_grad", False)
        if is_computed and is_constant and np.isin(raw(as_operand(y_pred)), (0, 1)).all():
            raise ValueError("A loss takes its targets first: write loss(y_true, y_pred).")
        return super()._terms(y_true, y_pred)


def _activation_of(x: Operand) -> str:
    """The name of the sigmoid or softmax that gave these numbers, if one did."""
    while isinstance(x, Node) and Meaning.of(x.op).moves:
        x = x.operands[0]
    return x.op.name if isinstance(x, Node) and Curve.of(x.op).probabilities else ""


class BinaryCrossentropy(Crossentropy):
    """Computes −y log ŷ − (1 − y) log(1 − ŷ) for each output."""

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        logits = self._logits(y_pred, "each")
        if logits is not None:
            return sigmoid_cross_entropy(logits, y_true)
        self._require_probabilities(y_pred)
        p = ag.clip(y_pred, _EPSILON, 1 - _EPSILON)
        return -(y_true * ag.log(p) + (1.0 - y_true) * ag.log(1.0 - p))


class CategoricalCrossentropy(Crossentropy):
    """Computes −Σ y log ŷ for each row, whose targets sum to 1."""

    _largest_output = np.inf  # It divides each row by its sum.

    @property
    def rows_sum_to_one(self) -> bool:  # type: ignore[override]
        return type(self) is CategoricalCrossentropy  # a subclass may smooth or weigh them

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        if shape_of(y_pred)[-1:] in ((), (1,)):
            raise ValueError(
                "A categorical cross-entropy needs an output for each class, and there is only "
                'one. Use loss="binary_crossentropy", or add units.'
            )
        logits = self._logits(y_pred, "row")
        if logits is not None:
            return softmax_cross_entropy(logits, y_true)
        self._require_probabilities(y_pred)
        p = ag.clip(y_pred / ag.sum(y_pred, -1, keepdims=True), _EPSILON, 1 - _EPSILON)
        return -ag.sum(y_true * ag.log(p), -1, keepdims=True)

    def check_targets(self, y: Array, output: Shape) -> None:
        why = "which does not sum to 1. One-hot encode labels with nn.utils.to_categorical."
        refuse_entries(y, lambda block: ~(np.abs(block.sum(-1, float) - 1) <= 1e-4), "y", why)
        super().check_targets(y, output)


class SparseCategoricalCrossentropy(CategoricalCrossentropy):
    """The categorical cross-entropy, for targets that are class numbers."""

    def call(self, y_true: Operand, y_pred: Operand) -> Operand:
        classes = np.arange(y_pred.shape[-1], dtype=y_pred.dtype)
        return super().call(equal(y_true, classes), y_pred)

    def on_one_hot(self) -> Loss:
        twin = CategoricalCrossentropy(self.from_logits, reduction=self._reduction)
        return twin if is_built_in(self) else self

    def target_shape(self, shape: Shape, output: Shape, source: str) -> Shape:
        if shape not in (output[:-1], (*output[:-1], 1)):
            raise ValueError(
                f"y has shape {shape}, and {source} has shape {output}, but this loss takes one "
                'class number for each row. For one-hot rows use loss="categorical_crossentropy".'
            )
        return (*output[:-1], 1)

    def check_targets(self, y: Array, output: Shape) -> None:
        if output[-1] > 1:  # `call` explains a single output better
            check_labels(y, output[-1])


def _for_each_row(loss: Loss, y_true: Operand, y_pred: Operand) -> Operand:
    terms = loss._terms(y_true, y_pred)
    return ag.mean(terms, -1) if shape_of(terms) else terms


def half_squared_error(y_true: Operand, y_pred: Operand) -> Operand:
    """½ Σ (y − ŷ)² over everything: one number, unlike the other functions."""
    return HalfSquaredError()(y_true, y_pred)


def mean_squared_error(y_true: Operand, y_pred: Operand) -> Operand:
    return _for_each_row(MeanSquaredError(), y_true, y_pred)


def mean_absolute_error(y_true: Operand, y_pred: Operand) -> Operand:
    return _for_each_row(MeanAbsoluteError(), y_true, y_pred)


def huber(y_true: Operand, y_pred: Operand, delta: float = 1.0) -> Operand:
    return _for_each_row(Huber(delta), y_true, y_pred)


def binary_crossentropy(
    y_true: Operand, y_pred: Operand, from_logits: bool = False, **others: Any
) -> Operand:
    return _for_each_row(BinaryCrossentropy(from_logits, **others), y_true, y_pred)


def categorical_crossentropy(
    y_true: Operand, y_pred: Operand, from_logits: bool = False, **others: Any
) -> Operand:
    return _for_each_row(CategoricalCrossentropy(from_logits, **others), y_true, y_pred)


def sparse_categorical_crossentropy(
    y_true: Operand, y_pred: Operand, from_logits: bool = False, **others: Any
) -> Operand:
    return _for_each_row(SparseCategoricalCrossentropy(from_logits, **others), y_true, y_pred)


mse, mae = mean_squared_error, mean_absolute_error

_BY_NAME: dict[str, type[Loss]] = {
    "half_squared_error": HalfSquaredError,
    "mean_squared_error": MeanSquaredError,
    "mse": MeanSquaredError,
    "mean_absolute_error": MeanAbsoluteError,
    "mae": MeanAbsoluteError,
    "huber": Huber,
    "binary_crossentropy": BinaryCrossentropy,
    "bce": BinaryCrossentropy,
    "categorical_crossentropy": CategoricalCrossentropy,
    "sparse_categorical_crossentropy": SparseCategoricalCrossentropy,
}


Choice: TypeAlias = str | Loss | type[Loss] | Callable[[Operand, Operand], Operand]


def get(identifier: Choice) -> Loss:
    """Return the `Loss` for a name, a class, an instance or a function."""
    if isinstance(identifier, type):
        identifier = identifier()
    if isinstance(identifier, Loss):
        return identifier
    if not callable(identifier):
        return by_name("loss", identifier, _BY_NAME)()
    if is_ours(identifier) and identifier.__name__ in _BY_NAME:
        return _BY_NAME[identifier.__name__]()
    return FunctionLoss(identifier)
