"""A model as columns of units, found in its graph and named as its formulas name them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd_lite.core.mode import switch
from autograd_lite.core.node import Node, nodes_among, topological_order
from autograd_lite.formulas.names import Name, Names
from autograd_lite.ops.shapes import cast, reshape_op
from autograd_lite.viz.folding import nearest
from nn.formulas.rules import name_layers
from nn.forward import example_shape_of, run_forward
from nn.losses import FunctionLoss
from nn.module import Module


@dataclass(eq=False)
class Column:
    name: Name
    node: Node
    layer: Any = None  # the Dense layer that computes it, if one does
    number: int | None = None  # of that call: a2, z2 and s2 belong to column 2
    sources: list[Column] = field(default_factory=list)
    is_entrywise: bool = False  # each unit depends only on the same unit of its sources
    is_repeat: bool = False  # drawn a second time, beside another layer that it feeds

    @property
    def width(self) -> int:
        return math.prod(self.node.shape[1:]) if self.layer is None else int(self.layer.units)


def columns_of(model: Module) -> list[Column]:
    x, any_loss = np.ones((2, *example_shape_of(model))), FunctionLoss(lambda y, out: out.sum())
    with switch(origins=None):
        run = run_forward(model, x, np.ones((2, 1)), any_loss)
    names = Names()
    calls, named = name_layers(run, names, names.new("x"), names.new("ŷ"))
    columns = {node: Column(given[-1], node) for node, given in named.items()}
    for number, call in enumerate(calls, 1):
        a, z = call.before_activation, run.activated(call)
        if z is not a and z in columns:
            del columns[a]  # a unit is drawn as one circle, activation and all
        column = columns[z if z in columns else a]
        column.layer, column.number = call.module, number
    order = topological_order(columns)
    drawn: list[Column] = []
    mixed: set[Node] = set()  # computed across units, since the last column
    for node in order:
        keeps_units = node.op is None or node.op.elementwise or node.op in (reshape_op, cast)
        if not keeps_units or any(
            x in mixed and x not in columns for x in nodes_among(node.operands)
        ):
            mixed.add(node)
    for node, sources in nearest(order, set(columns)).items():
        column = columns[node]
        column.sources, column.is_entrywise = [columns[x] for x in sources], node not in mixed
        if column.number is not None:
            source = columns.get(calls[column.number - 1].input) or column.sources[-1]
            if source is not drawn[-1]:
                drawn.append(source := Column(source.name, source.node, is_repeat=True))
            column.sources = [source]
        drawn.append(column)
    return drawn
