"""The one way in for users' examples, and the checks on them."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, as_floats
from autograd_lite.engine import raw
from nn.lookup import is_no_index, refuse_entries, warn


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


def _column_names(data: Any) -> list[str]:
    """Those of a DataFrame, if each has its own."""
    names = [str(name) for name in getattr(data, "columns", ())]
    return names if len(set(names)) == len(names) else []


def note_columns(model: Any, **examples: Any) -> None:
    """Have the model remember the columns that it is trained on."""
    for role, data in examples.items():
        names = _column_names(data)
        if names and set(names) != set(model._column_names.get(role, ())):
            model._column_names = {**model._column_names, role: names}


def in_known_order(data: Any, model: Any, role: str) -> Any:
    """A DataFrame with its columns in the order that the model was trained on."""
    names, known = _column_names(data), getattr(model, "_column_names", {}).get(role, [])
    if names == known:
        return data
    if set(names) == set(known):
        return np.asarray(data)[:, [names.index(name) for name in known]]
    if len(names) == len(known) and set(names) & set(known):
        warn(
            f"{role} has the columns {names}, but the model was trained on {known}, and reads "
            "them by place. Select those columns, or pass an array."
        )
    return data


def check_labels(labels: Array, classes: int) -> None:
    refuse_entries(
        labels,
        lambda block: is_no_index(block, classes),
        "y",
        f"but the label of one of {classes} classes is a whole number from 0 to {classes - 1}.",
    )
