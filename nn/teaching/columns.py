"""A model as columns of units, found in its graph and named as its formulas name them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd_lite.interface import Name, Node, nearest, nodes_among, switch, topological_order
from nn.layers.module import Module
from nn.teaching.naming import Named
from nn.training.forward import example_shape_of, run_forward
from nn.training.losses import FunctionLoss


@dataclass(eq=False)
class Column:
    name: Name
    node: Any
    layer: Any = None  # the `Layer` that computes it, if one does
    names: Sequence[Name] = ()  # of all the lines that are about it
    sources: list[Column] = field(default_factory=list)
    is_entrywise: bool = False  # each unit depends only on the same unit of its sources
    is_repeat: bool = False  # drawn a second time, beside another layer that it feeds

    @property
    def width(self) -> int:
        return math.prod(self.node.shape[1:]) if self.layer is None else int(self.layer.a.shape[-1])


def columns_of(model: Module) -> list[Column]:
    x, any_loss = np.ones((2, *example_shape_of(model))), FunctionLoss(lambda y, out: out.sum())
    with switch(origins=None):
        run = run_forward(model, x, np.ones((2, 1)), any_loss)
    named = Named(model, run)
    columns = {
        x: Column(named.names[x][-1], x, names=named.names[x])
        for x in named.order
        if x in named.names and x not in named.weights
    }
    for layer in named.layers:
        about = [x for node in (layer.a, layer.z, *layer.weights) for x in named.names[node]]
        if layer.z is not layer.a:
            del columns[layer.a]  # a unit is drawn as one circle, activation and all
        columns[layer.z].layer, columns[layer.z].names = layer, [*about, named.signals[layer.a]]
    order = topological_order(columns)
    drawn: list[Column] = []
    mixed: set[Node] = set()  # computed across units, since the last column
    for node in order:
        keeps_units = (
            node.op is None or node.op.elementwise or (node.op.idle and not node.op.reduces)
        )
        if not keeps_units or any(
            x in mixed and x not in columns for x in nodes_among(node.operands)
        ):
            mixed.add(node)
    for node, sources in nearest(order, set(columns)).items():
        column = columns[node]
        column.sources, column.is_entrywise = [columns[x] for x in sources], node not in mixed
        if column.layer is not None:
            source = columns.get(column.layer.inputs[0]) or column.sources[-1]
            if source is not drawn[-1]:
                drawn.append(source := Column(source.name, source.node, is_repeat=True))
            column.sources = [source]
        drawn.append(column)
    return drawn
