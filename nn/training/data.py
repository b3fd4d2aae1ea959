"""The one way in for users' examples, and the checks on them."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.interface import Array, as_floats, raw
from nn.lookup import is_no_index, refuse_entries


def as_examples(data: Any, name: str, dtype: Any) -> Array:
    """`data` as a finite array with a row for each example.

    A numeric array is not copied: batches are converted to `dtype` as they are used.
    """
    data = raw(data)
    is_numeric_array = type(data) is np.ndarray and data.dtype.kind in "biuf"
    array: Array = data if is_numeric_array else as_floats(data, what=name)
    if array.ndim == 0 or array.size == 0:
        raise ValueError(
            f"{name} has shape {array.shape}, so no rows of numbers. Give one row for each example."
        )
    largest = float(np.finfo(dtype).max)
    if not -largest <= float(array.min()) <= float(array.max()) <= largest:
        refuse_entries(
            array,
            lambda block: ~(np.abs(block, dtype=float) <= largest),
            name,
            f"which is not a finite {np.dtype(dtype)}. Drop that row or fill the gap.",
        )
    return array


def check_labels(labels: Array, classes: int) -> None:
    refuse_entries(
        labels,
        lambda block: is_no_index(block, classes),
        "y",
        f"but the label of one of {classes} classes is a whole number from 0 to {classes - 1}.",
    )
