"""The shapes that a layer's settings give its weights, to compare with those in a file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from autograd_lite.core.floats import Shape
from autograd_lite.engine import Node
from nn.layers.module import Module
from nn.layers.weighted import Weighted
from nn.lookup import is_ours


@dataclass
class _Order:
    """A weight that a layer's `build` asks for."""

    shape: Shape
    label: str | None


def resized_layers(model: Module) -> Iterator[tuple[Module, dict[Node, Shape]]]:
    """Each of our layers whose weights are not as it would make them, with the shapes it would."""
    for layer in model.modules():
        if isinstance(layer, Weighted) and is_ours(type(layer)):
            stated = _stated_shapes(layer)
            if any(weight.shape != shape for weight, shape in stated.items()):
                yield layer, stated


def _stated_shapes(layer: Module) -> dict[Node, Shape]:
    """Run `build` on a stand-in for the layer, which notes each weight instead of making it."""

    def note(shape: Sequence[int], *_: object, name: str | None = None, **__: object) -> _Order:
        return _Order(tuple(shape), name)

    stand_in = object.__new__(type(layer))
    vars(stand_in).update(vars(layer), add_weight=note)
    with suppress(ValueError):  # A layer that cannot be built like this states nothing.
        stand_in.build((None, *(layer.example_shape or ())))
    stated = {}
    for name, order in vars(stand_in).items():
        weight = vars(layer).get(name)
        # A weight that a user put in the layer has another label, and may have any shape.
        if isinstance(order, _Order) and isinstance(weight, Node) and weight.label == order.label:
            stated[weight] = order.shape
    return stated
