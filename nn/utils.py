"""Keras's two most used helpers."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite.core.floats import Array, as_floats
from nn.lookup import whole_number
from nn.randomness import set_random_seed
from nn.training.data import check_labels

__all__ = ["set_random_seed", "to_categorical"]


def to_categorical(x: ArrayLike, num_classes: int | None = None) -> Array:
    """Return one-hot rows for the class numbers in `x`, which is a vector or a column.

    >>> nn.utils.to_categorical([2, 0]).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    labels = as_floats(x, what="The labels")
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    if num_classes is None:
        num_classes = int(labels[np.isfinite(labels)].max(initial=0)) + 1
    check_labels(np.atleast_1d(labels), whole_number("num_classes", num_classes))
    return np.asarray(labels[..., None] == np.arange(num_classes), np.float32)
