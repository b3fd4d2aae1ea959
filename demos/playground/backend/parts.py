"""The lecture's parts, and the data sets that a visitor can choose."""

from __future__ import annotations

from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from .data import Column, Table


class Part(TypedDict):
    code: str
    data: str
    notation: str
    general: bool


def _net(
    layers: list[str], optimizer: str, batch_size: int, loss: str = "half_squared_error"
) -> str:
    listed = "".join(f"    nn.Dense({layer}),\n" for layer in layers)
    return (
        f"model = nn.Sequential([\n{listed}])\n"
        f"optimizer = nn.optimizers.{optimizer}\n"
        f'model.compile(optimizer, "{loss}")\n'
        f"batch_size = {batch_size}"
    )


_PERCEPTRON = """model = nn.Perceptron("step", learning_rate=0.01)
model.w = np.random.normal(size=1 + x.shape[1])"""
_XOR = _net(['4, "tanh"', '1, "sigmoid"'], "SGD(0.5)", 4)
# Biases that are spread out put the units' bends in different places.
_BENDS = '10, "relu", bias_initializer="glorot_uniform"'
_APPROXIMATION = _net([_BENDS, '1, "linear"'], "Adam(0.01)", 8, "mean_squared_error")
_SMALLEST = _net(['1, "sigmoid"'] * 2, "SGD(0.5)", 1)
_DEEP = _net(['4, "sigmoid"'] * 6 + ['1, "sigmoid"'], "SGD(0.03)", 8)

PARTS = {
    "perceptron": Part(code=_PERCEPTRON, data="clouds", notation="lecture", general=False),
    "xor": Part(code=_XOR, data="xor", notation="", general=False),
    "approximation": Part(code=_APPROXIMATION, data="wave", notation="", general=False),
    "smallest": Part(code=_SMALLEST, data="clouds", notation="lecture", general=False),
    "deep": Part(code=_DEEP, data="ring", notation="", general=True),
}


def data_sets() -> dict[str, Table]:
    random = np.random.default_rng(0)
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    two, three = np.arange(80) % 2, np.arange(120) % 3

    clouds = random.normal(0.3 + 1.3 * two[:40, None], 0.35, (40, 2))
    ring = _polar(random.uniform(0, 0.7, 80) + 1.3 * two, random.uniform(0, 2 * np.pi, 80))
    radius = np.linspace(0.2, 2, 120)
    spiral = _polar(radius, 2 * radius + 2 * np.pi * three / 3 + random.normal(0, 0.15, 120))
    line = np.linspace(-1, 1, 41)
    return {
        "xor": _table(corners, [0, 1, 1, 0], classes=2),
        "and": _table(corners, [0, 0, 0, 1], classes=2),
        "clouds": _table(clouds, two[:40], classes=2),
        "ring": _table(ring, two, classes=2),
        "spiral": _table(spiral, three, classes=3),
        "wave": _table(line[:, None], np.sin(4 * line), classes=0),
        "blank": _table(np.empty((0, 2)), [], classes=2),
    }


def _polar(radius: ArrayLike, angle: ArrayLike) -> ArrayLike:
    return np.transpose(np.multiply(radius, [np.cos(angle), np.sin(angle)]))


def _table(x: ArrayLike, y: ArrayLike, classes: int) -> Table:
    """Two decimals keep the numbers of an exercise short."""
    inputs = np.array(x, float).round(2).T
    names = ["x₁", "x₂"] if len(inputs) == 2 else ["x"]
    columns = [
        Column(name=name, values=row.tolist(), labels=[]) for name, row in zip(names, inputs)
    ]
    labels = [str(at) for at in range(classes)]
    columns.append(Column(name="y", values=np.array(y, float).round(2).tolist(), labels=labels))
    return Table(
        columns=columns,
        inputs=list(range(len(inputs))),
        target=len(inputs),
        classify=classes > 0,
        standardize=False,
        bounds=[],
    )
