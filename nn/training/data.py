"""The one way in for users' examples, and the checks on them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_lite.interface import Array, abridged, as_floats, raw

_BLOCK = 2**18  # entries checked at a time, so that a check needs little memory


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


def refuse_entries(array: Array, is_bad: Callable[[Array], Any], name: str, why: str) -> None:
    """Raise an error that names the first bad entry or row, if there is one."""
    rows = max(1, _BLOCK * len(array) // max(array.size, 1))
    for start in range(0, len(array), rows):
        block = array[start : start + rows]
        bad = is_bad(block)
        if bad.any():
            row, *rest = np.argwhere(bad)[0].tolist()
            place = f"row {start + row}"
            if rest and array[0].size > 1:
                place += f", column {rest[0]}" if len(rest) == 1 else f", entry {rest}"
            raise ValueError(f"{name} holds {abridged(block[(row, *rest)])} in {place}, {why}")


def check_labels(labels: Array, classes: int) -> None:
    refuse_entries(
        labels,
        lambda block: ~((block >= 0) & (block < classes) & (block == np.floor(block * 1.0))),
        "y",
        f"but the label of one of {classes} classes is a whole number from 0 to {classes - 1}.",
    )
