"""The visitor's table, and the examples that a model gets from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from .limits import MOST_CLASSES, MOST_COLUMNS, MOST_ROWS, Refusal

Array = NDArray[np.float64]


class Column(TypedDict):
    name: str
    values: list[float]
    labels: list[str]  # A column of text holds places in this list. For numbers it is empty.


class Table(TypedDict):
    columns: list[Column]
    inputs: list[int]
    target: int
    classify: bool
    standardize: bool
    bounds: list[list[float]]  # Once points are clicked, they keep the plot still. Else empty.


@dataclass(frozen=True)
class Scale:
    """Turns the table's units into the model's, and back."""

    mean: Array | float = 0.0
    spread: Array | float = 1.0

    @classmethod
    def of(cls, values: Array) -> Scale:
        spread = values.std(axis=0)
        return cls(values.mean(axis=0), np.where(spread > 0, spread, 1.0))

    def applied(self, values: Array) -> Array:
        return (values - self.mean) / self.spread

    def undone(self, values: Array) -> Array:
        return values * self.spread + self.mean


@dataclass(frozen=True)
class Examples:
    """`x` and `y` are what the model sees. With no `classes`, the targets are numbers to fit."""

    x: Array
    y: Array
    input_names: list[str]
    target_name: str
    classes: list[str]
    x_scale: Scale = Scale()
    y_scale: Scale = Scale()
    bounds: list[list[float]] = field(default_factory=list)
    from_code: bool = False


def examples_of(table: Table) -> Examples:
    """Two classes become one target of 0 or 1. More classes get one target each."""
    inputs = [table["columns"][at] for at in table["inputs"]]
    target = table["columns"][table["target"]]
    refuse_a_large_table(len(target["values"]), len(table["columns"]))
    if not inputs:
        raise Refusal("no inputs")
    x = np.array([column["values"] for column in inputs], float).T
    y = np.array(target["values"], float)[:, None]
    classes: list[str] = []
    if table["classify"] or target["labels"]:
        y, classes = _as_classes(target)
    x_scale = y_scale = Scale()
    if table["standardize"] and len(x):
        x_scale = Scale.of(x)
        if not classes:
            y_scale = Scale.of(y)
    names = [column["name"] for column in inputs]
    x, y = x_scale.applied(x), y_scale.applied(y)
    return Examples(x, y, names, target["name"], classes, x_scale, y_scale, table["bounds"])


def _as_classes(target: Column) -> tuple[Array, list[str]]:
    places, classes = np.array(target["values"], int), target["labels"]
    if not classes:
        distinct, places = np.unique(target["values"], return_inverse=True)
        classes = [f"{value:g}" for value in distinct]
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise Refusal("class count", name=target["name"], count=len(classes), most=MOST_CLASSES)
    if len(classes) == 2:
        return places[:, None].astype(float), classes
    return np.eye(len(classes))[places], classes


def own_examples(x: object, y: object) -> Examples:
    """The examples of code that assigns its own `x` or `y`."""
    inputs, targets = np.array(x, float, ndmin=1), np.array(y, float, ndmin=1)
    if inputs.ndim == 1:
        inputs = inputs[:, None]
    refuse_a_large_table(len(inputs), 0)
    if len(inputs) != len(targets):
        raise Refusal("uneven examples", x=len(inputs), y=len(targets))
    flat = as_rows(targets)
    classes = []
    if flat.shape[1] == 1 and np.isin(flat, [0, 1]).all():
        classes = ["0", "1"]
    elif 1 < flat.shape[1] <= MOST_CLASSES and np.array_equal(
        flat, np.eye(flat.shape[1])[flat.argmax(1)]
    ):
        classes = [str(at) for at in range(flat.shape[1])]
    elif flat.shape[1] == 1 and np.isin(flat, range(MOST_CLASSES)).all():
        classes = [str(at) for at in range(int(flat.max()) + 1)]
    names = ["x₁", "x₂"] if as_rows(inputs).shape[1] == 2 else ["x"]
    return Examples(inputs, targets, names, "y", classes, from_code=True)


def as_rows(values: Array) -> Array:
    """One flat row for each example."""
    return values.reshape(len(values), int(np.prod(values.shape[1:])))


def refuse_a_large_table(rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise Refusal("too many rows", most=MOST_ROWS)
    if columns > MOST_COLUMNS:
        raise Refusal("too many columns", count=columns, most=MOST_COLUMNS)
