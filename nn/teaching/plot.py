"""Plots. Each takes `ax=` and returns the axes. They need matplotlib, the `plot` extra."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import autograd_lite as ag
from autograd_lite.core.floats import Array, as_floats
from autograd_lite.engine import Node, Operand, raw
from autograd_lite.testing.checker import Vector, joined
from autograd_lite.transforms.gradients import pull_back
from autograd_lite.viz import palette
from nn.layers import activations as known
from nn.layers.module import Module
from nn.teaching.perceptron import Perceptron
from nn.teaching.subjects import as_model
from nn.training.callbacks import History
from nn.training.data import as_examples
from nn.training.forward import chosen_loss, prepare, prepare_exercise, run_forward
from nn.training.models import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["history", "decision_boundary", "loss_landscape", "activations", "gradient_flow"]

Activation = str | Callable[[Operand], Operand]
_MARKERS = "os^vDP*X<>"


def history(
    history: History | Module | Mapping[str, Sequence[float]],
    metrics: Iterable[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """What `fit` logged at each epoch, or only the named `metrics`. Validation is dashed.

    >>> nn.plot.history({"loss": [0.9, 0.4, 0.2]}).get_ylabel()
    'loss'
    """
    record: object = getattr(history, "history", None) if isinstance(history, Module) else history
    logs = getattr(record, "history", record)
    if not isinstance(logs, Mapping) or not logs:
        raise ValueError("There is no history to plot. Pass what model.fit returned.")
    wanted = [metrics] if isinstance(metrics, str) else list(metrics or logs)
    if missing := [name for name in wanted if name not in logs]:
        raise ValueError(f"The history has no {missing[0]!r}. It has {', '.join(logs)}.")
    ax, stems = _axes(ax), list(dict.fromkeys(name.removeprefix("val_") for name in wanted))
    for name in wanted:
        colour = palette.SERIES[stems.index(name.removeprefix("val_")) % len(palette.SERIES)]
        style = "--" if name.startswith("val_") else "-"
        if len(logs[name]) == 1:  # A line through one point cannot be seen.
            style += "o"
        epochs = np.add(getattr(record, "epoch", range(len(logs[name]))), 1)
        ax.plot(epochs, logs[name], style, color=colour, label=name)
    ax.set(xlabel="epoch", ylabel=stems[0] if len(stems) == 1 else None)
    ax.locator_params(axis="x", integer=True)
    ax.legend()
    return ax


def decision_boundary(
    model: Model | Perceptron, x: ArrayLike, y: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """The class that a model of two inputs gives each point of the plane, with the examples.

    >>> x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> model = nn.Sequential([nn.Input(2), nn.Dense(1, "sigmoid")])
    >>> nn.plot.decision_boundary(model, x, y).get_xlabel()
    'x₁'
    """
    points, targets = as_examples(x, "x", float).astype(float), as_examples(y, "y", float)
    if points.shape != (len(targets), 2):
        raise ValueError(
            f"x has shape {points.shape}, but a plane needs 2 inputs for each of y's "
            f"{len(targets)} rows."
        )
    first, second = np.meshgrid(*(_around(column, 200) for column in points.T))
    outputs = model.predict(np.column_stack([first.ravel(), second.ravel()]))
    outputs = outputs.reshape(len(outputs), -1)
    targets = targets.reshape(len(targets), -1)
    labels = targets.argmax(1) if targets.shape[1] > 1 else targets[:, 0]
    if outputs.shape[1] > 1:
        classes, regions = np.arange(outputs.shape[1]), outputs.argmax(1)
    else:
        present = np.unique(labels)
        classes = present if len(present) == 2 else np.array([0, 1])
        from_logits = getattr(getattr(model, "loss", None), "from_logits", False)
        middle = 0 if from_logits else classes.mean()
        if isinstance(model, Perceptron) and model.activation is not ag.step:
            middle = model.activation(0.0)  # Its line is where wᵀx̃ = 0.
        labels, regions = classes[(labels > classes.mean()) * 1], (outputs[:, 0] > middle) * 1

    ax = _axes(ax)
    colours = [palette.SERIES[at % len(palette.SERIES)] for at in range(len(classes))]
    levels = np.arange(len(classes) + 1) - 0.5
    ax.contourf(first, second, regions.reshape(first.shape), levels, colors=colours, alpha=0.25)
    for at, (name, colour) in enumerate(zip(classes, colours)):
        across, up = points[labels == name].T
        marker, label = _MARKERS[at % len(_MARKERS)], f"class {float(name):g}"
        ax.scatter(
            across, up, c=colour, marker=marker, edgecolors=palette.INK, label=label, zorder=3
        )
    if isinstance(model, Perceptron) and model.w is not None and model.w[1:].any():
        bias, normal = model.w[0], model.w[1:]
        foot = -bias * normal / (normal @ normal)  # Then a vertical line needs no slope.
        ax.axline(foot, foot + normal[::-1] * [1, -1], color=palette.INK, label="separating line")
    ax.set(xlabel="x₁", ylabel="x₂", xlim=first[0, [0, -1]], ylim=second[[0, -1], 0])
    ax.legend(loc="upper center", ncols=4, fontsize="small", columnspacing=1)
    return ax


def loss_landscape(
    model: Module | Callable[[Array], Operand],
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    path: Sequence[Sequence[Array | float]] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Contours of the loss on a plane of weights, with the `path` that descent took.

    Give a model with `x` and `y`, and a path as a list of `get_weights()`: the plane is the one
    in which the path moves most. Or give a function of a vector of two numbers, and a path of such.

    >>> axes = nn.plot.loss_landscape(lambda w: w @ w, path=[[2, 1], [1, 0.5], [0.5, 0.25]])
    >>> axes.get_xlabel()
    'first weight'
    """
    if isinstance(model, Module):
        loss = chosen_loss(model)
        examples, model = prepare(model, x, y, loss), copy.deepcopy(model)
        vector = Vector(model.get_weights())
        steps = np.array([joined(weights) for weights in path or [model.get_weights()]])

        def height(point: Array) -> float:
            model.set_weights(vector.split(point))
            return float(run_forward(model, *examples, loss).loss.item())
    else:
        steps = np.atleast_2d(as_floats([0.0, 0.0] if path is None else path, float, "The path"))

        def height(point: Array) -> float:
            return float(raw(model(point)))

    if steps.shape[1] < 2 or not np.isfinite(steps).all():
        raise ValueError("A landscape needs at least two weights, and a path of finite numbers.")
    origin, plane, names = np.zeros(2), np.eye(2), ("first weight", "second weight")
    if steps.shape[1] > 2:
        origin, names = steps[-1], ("main direction", "second direction")
        spare = 1e-9 * np.random.default_rng(0).normal(
            size=(2, len(origin))
        )  # A short path has too few.
        plane = np.linalg.svd(np.vstack([steps - origin, spare]), full_matrices=False)[2][:2]
    trail = (steps - origin) @ plane.T
    reach = np.ptp(trail, axis=0).max() / 2
    across, up = (
        _around(np.r_[t, t.mean() - reach / 2, t.mean() + reach / 2], 31) for t in trail.T
    )
    heights = [[height(origin + np.array([u, v]) @ plane) for u in across] for v in up]

    ax = _axes(ax)
    ax.figure.colorbar(ax.contourf(across, up, heights, 20, cmap="cividis"), ax=ax, label="loss")
    if path is not None:
        ax.plot(*trail.T, ".-", color="white", markersize=4, linewidth=1, label="descent")
        ax.plot(*trail[-1], "*", color="#d55e00", markersize=12, label="end")
        ax.legend(facecolor="0.75")
    ax.set(xlabel=names[0], ylabel=names[1])
    return ax


def activations(
    names: Activation | Sequence[Activation] = ("step", "sigmoid", "tanh", "relu"),
    *,
    ax: Axes | None = None,
) -> Axes:
    """Activations, by name or as functions, each with its derivative dashed.

    >>> [line.get_label() for line in nn.plot.activations("tanh").lines]
    ['tanh', 'tanh′']
    """
    if isinstance(names, str) or not isinstance(names, Sequence):
        names = [names]
    chosen = [known.get(name) for name in names]
    if known.softmax in chosen:
        raise ValueError("softmax mixes several values, so it has no one curve. Plot sigmoid.")
    ax, a = _axes(ax), np.linspace(-3, 3, 601)
    for at, function in enumerate(chosen):
        values, slopes = ag.jvp(function, a, np.ones_like(a))
        name, colour = known.name_of(function), palette.SERIES[at % len(palette.SERIES)]
        ax.plot(a, values, color=colour, label=name)
        ax.plot(a, slopes, "--", color=colour, label=f"{name}′")
    ax.set(xlabel="a")
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def gradient_flow(
    model: Module | Perceptron, x: ArrayLike, y: ArrayLike, ax: Axes | None = None
) -> Axes:
    """The norm of the loss's gradient for each layer's weights, on one logarithmic scale.

    >>> model = nn.Sequential([nn.Input(1), *(nn.Dense(1, "sigmoid") for _ in range(4))])
    >>> nn.plot.gradient_flow(model, [[1.0]], [[0.0]]).get_yscale()
    'log'
    """
    model = as_model(model, x)
    loss = chosen_loss(model)
    root = run_forward(model, *prepare_exercise(model, x, y, loss), loss).loss
    weights = [w for w in model.parameters() if w.requires_grad]
    gradients: dict[Node, Array] = dict(
        zip(weights, pull_back(weights, [root], [1.0], symbolic=False))
    )
    names, sizes = [], []
    for layer in model.modules():
        if own := [gradients[w] for w in layer._weights_held() if w in gradients]:
            names.append(layer.name.replace("$", r"\$"))  # A bare $ would start mathematics.
            sizes.append(float(np.linalg.norm(joined(own))))
    if not names:
        raise ValueError(f"{model.name} has no weights, so it has no gradient to plot.")

    ax = _axes(ax)
    ax.plot([size if 0 < size < np.inf else np.nan for size in sizes], "o-", label=model.name)
    for at, size in enumerate(sizes):
        if not 0 < size < np.inf:  # A logarithmic scale has no place for it.
            ax.annotate(f"{size:g}", (at, 0.02), xycoords=ax.get_xaxis_transform(), ha="center")
    if not any(0 < size < np.inf for size in sizes):
        ax.set_ylim(0.1, 1)
    every = -(-len(names) // 30)
    ax.set_xticks(range(0, len(names), every), names[::every], rotation=45, ha="right")
    ax.set(yscale="log", xlabel="layer, from the input on", ylabel="norm of the gradient")
    ax.update_datalim([(0, 1), (len(names) - 1, 1)], updatey=False)
    ax.grid(alpha=0.3)
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib.") from error
    return pyplot.subplots(layout="constrained")[1]


def _around(values: Array, count: int) -> Array:
    margin = np.ptp(values) / 4 or 1.0
    return np.linspace(values.min() - margin, values.max() + margin, count)
