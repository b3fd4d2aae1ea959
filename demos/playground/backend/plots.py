"""The numbers behind the page's main plot. The page only draws them."""

from __future__ import annotations

from typing import Literal, TypedDict

import numpy as np

import nn

from .data import Array, Examples, as_rows
from .learners import Learner, predictions

_GRID, _CURVE = 48, 160  # predictions along a side of the plane, and along a curve


class View(TypedDict):
    """A plane shows two inputs, and a curve one input with the target.

    With any other data, a scatter shows the prediction against the target.
    """

    kind: Literal["plane", "curve", "scatter"]
    axes: list[str]
    bounds: list[list[float]]
    points: list[list[float]]  # across, up, and the class or else the target
    classes: list[str]
    from_code: bool  # Such points cannot be edited on the page.


def view_of(examples: Examples) -> View:
    x, targets = as_rows(examples.x_scale.undone(examples.x)), _targets(examples)
    kind: Literal["plane", "curve", "scatter"]
    if x.shape[1] == 2:
        kind, axes, places = "plane", examples.input_names, x
    elif x.shape[1] == 1 and len(examples.classes) <= 2:
        kind, axes = "curve", [*examples.input_names, examples.target_name]
        places = np.column_stack([x, targets])
    else:
        kind, axes = "scatter", [examples.target_name, "ŷ"]
        places = np.column_stack([targets, targets])
    bounds = examples.bounds or [_around(column) for column in places.T]
    points = np.column_stack([places, targets]).tolist()
    return View(
        kind=kind,
        axes=axes,
        bounds=bounds,
        points=points,
        classes=examples.classes,
        from_code=examples.from_code,
    )


def field_of(learner: Learner, view: View) -> list[list[float]]:
    """What the model gives at each place of the view: a score for each class, or one number."""
    examples = learner.examples
    if view["kind"] == "scatter":
        outputs = predictions(learner, examples.x)
        if examples.classes and outputs.shape[1] > 1:
            outputs = outputs.argmax(1)[:, None].astype(float)
    else:
        if view["kind"] == "plane":
            sides = [np.linspace(low, high, _GRID) for low, high in view["bounds"]]
            places = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
        else:
            low, high = view["bounds"][0]
            places = np.linspace(low, high, _CURVE)[:, None]
        x = examples.x_scale.applied(places).reshape(-1, *examples.x.shape[1:])
        outputs = predictions(learner, x)
        if view["kind"] == "plane" and isinstance(learner.model, nn.Perceptron):
            outputs = _without_stairs(learner.model, x, outputs)
    if view["kind"] == "plane" and examples.classes:
        if outputs.shape[1] == 1:
            outputs = np.hstack([1 - outputs, outputs])
        outputs = outputs.round(4)
    else:
        outputs = examples.y_scale.undone(outputs[:, -1:])
    field: list[list[float]] = np.nan_to_num(outputs.T).tolist()
    return field


def _without_stairs(perceptron: nn.Perceptron, x: Array, outputs: Array) -> Array:
    """On a grid, a step's line would look like stairs. A steep sigmoid has the same line."""
    w = np.asarray(perceptron.w)
    if perceptron.activation is not nn.activations.step or not w[1:].any():
        return outputs
    smooth = nn.Perceptron("sigmoid")
    smooth.w = w * 2 * _GRID / np.linalg.norm(w[1:] * np.ptp(x, axis=0))
    return np.asarray(smooth.predict(x), float)[:, None]


def accuracy(learner: Learner) -> float | None:
    """The part of the examples that the model puts in the right class, if there are classes."""
    if not learner.examples.classes:
        return None
    outputs = predictions(learner, learner.examples.x)
    chosen = outputs.argmax(1) if outputs.shape[1] > 1 else outputs[:, 0] >= 0.5
    return float(np.mean(chosen == _targets(learner.examples)))


def _targets(examples: Examples) -> Array:
    """Each example's class, or else its last target."""
    y = as_rows(examples.y_scale.undone(examples.y))
    if examples.classes and y.shape[1] > 1:
        return np.array(y.argmax(1), float)
    return y[:, -1]


def _around(values: Array) -> list[float]:
    """Round bounds, with a margin."""
    if not len(values) or np.ptp(values) == 0:
        middle = float(values[0]) if len(values) else 0.0
        return [middle - 2, middle + 2]
    margin = np.ptp(values) / 10
    step = 10 ** np.floor(np.log10(np.ptp(values))) / 4
    low, high = (values.min() - margin) / step, (values.max() + margin) / step
    return [float(np.floor(low) * step), float(np.ceil(high) * step)]
