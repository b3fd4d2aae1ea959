"""The one way in for users' examples, and the checks on them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from autograd_lite.core.examining import examined
from autograd_lite.core.floats import Array, as_floats
from nn.layers.module import Module
from nn.lookup import is_no_index, refuse_entries


def as_examples(data: object, name: str, dtype: DTypeLike) -> Array:
    """Return `data` as a finite array with a row for each example.

    A numeric array is not copied: batches are converted to `dtype` as they are used.
    """
    array: Array = examined(data)
    if type(array) is not np.ndarray or array.dtype.kind not in "biuf":
        array = as_floats(array, what=name)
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


class _Learner(Protocol):
    _column_names: Mapping[str, list[str]]


def _column_names(data: object) -> list[str]:
    """The names of a DataFrame's columns, if each column has a name of its own."""
    names = [str(name) for name in getattr(data, "columns", ())]
    return names if len(set(names)) == len(names) else []


def note_columns(model: _Learner, **examples: object) -> None:
    """Have the model remember the columns that it is trained on."""
    for role, data in examples.items():
        names = _column_names(data)
        if names and set(names) != set(model._column_names.get(role, ())):
            model._column_names = {**model._column_names, role: names}
            if role == "x" and isinstance(model, Module):  # Its first layer may move to another.
                for layer in [x for x in model.modules()[1:] if x._weights_held()][:1]:
                    vars(layer)["_column_names"] = {role: names}


def in_known_order(data: object, model: object, role: str) -> object:
    """If `data` is a DataFrame, put its columns in the order that the model was trained on."""
    names, known = _column_names(data), getattr(model, "_column_names", {}).get(role, [])
    if len(known) > 1 and not names:
        if isinstance(data, list | tuple):
            return [_row_in_order(row, known) for row in data]
        return _row_in_order(data, known)
    if names and not known and role == "x":
        _refuse_if_a_layer_knows_better(names, model)
    if names == known:
        return data
    if set(names) == set(known):
        return np.asarray(data)[:, [names.index(name) for name in known]]
    if set(names) & set(known):
        raise ValueError(
            f"{role} has the columns {names}, but the model was trained on {known}. Select those "
            "columns or, to have these read by place, pass .to_numpy()."
        )
    return data


def _refuse_if_a_layer_knows_better(names: list[str], model: object) -> None:
    """A new model may hold layers that were trained on these columns as part of another."""
    for layer in model.modules() if isinstance(model, Module) else ():
        known = vars(layer).get("_column_names", {}).get("x", names)
        if known != names and set(known) == set(names):
            raise ValueError(
                f"x has the columns {names}, but {layer.name} was trained on {known}. Select them "
                "in that order or, to have these read by place, pass .to_numpy()."
            )


def _row_in_order(row: object, known: list[str]) -> object:
    """One row of a DataFrame is a Series, which has the names of the columns as its index."""
    names = [str(name) for name in getattr(row, "index", ())] if hasattr(row, "to_numpy") else []
    if sorted(names) != sorted(known):
        return row
    return np.asarray(row)[[names.index(name) for name in known]]


def check_labels(labels: Array, classes: int) -> None:
    """Raise unless each label is the number of one of the classes."""
    refuse_entries(
        labels,
        lambda block: is_no_index(block, classes),
        "y",
        f"but the label of one of {classes} classes is a whole number from 0 to {classes - 1}.",
    )
