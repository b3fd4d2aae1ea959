"""The trace: one run of a function on nodes, whose graph then stands for all its runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from autograd_lite.core.floats import Array, filled
from autograd_lite.core.mode import mode, switch
from autograd_lite.core.order import order_since
from autograd_lite.core.trees import Tree
from autograd_lite.engine import Function, Node, Op, Operand, Settings, new_node, serials


class Trace:
    """What `f(*inputs)` returned, as `result`. The printer, pictures and compiler all start here.

    No code may look at a node's numbers meanwhile, so no branch on them can be baked in.
    """

    def __init__(self, f: Function, *inputs: Node) -> None:
        self.inputs, self.start = inputs, next(serials)
        self.draws: dict[Node, Callable[[], Array]] = {}
        with switch(tracing=self, recording=True):
            self.result: Tree = f(*inputs)

    def outline(self, results: Sequence[Operand]) -> list[object]:
        """What was done to get these results. Two runs did the same if their outlines are equal."""
        order = order_since(results, self.start)
        places = {node: at for at, node in enumerate([*order, *self.inputs])}
        inputs = set(self.inputs)

        def mention(x: Operand) -> object:
            if isinstance(x, Node):
                return places[x]
            if type(x) is float:
                return x.hex()
            return x.shape, x.dtype, x.tobytes()

        def step(node: Node) -> object:
            if node in inputs:
                return places[node]
            if node.serial < self.start:
                return node.serial
            if node.op is None:
                return mention(node.raw)
            return node.op.name, node.settings, *map(mention, node.operands)

        return [*map(step, order), *map(mention, results)]


def drawn(draw: Callable[[], Array], like: Node) -> Operand:
    """A random constant shaped like `like`. Compiled code calls `draw` anew at each run."""
    if not isinstance(mode.tracing, Trace):
        return draw()
    node = new_node(filled(like, 1.0))
    mode.tracing.draws[node] = draw
    return node


def record(op: Op, operands: tuple[Operand, ...], settings: Settings, value: Operand) -> Node:
    """A node of a rewritten graph, whose value is already known."""
    node = new_node(value if type(value) is float else np.asarray(value).view())
    node.op, node.operand_tuple, node.settings = op, operands, settings
    return node
