"""The trace: one run of a function on nodes, whose graph then stands for all its runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, filled
from autograd_lite.core.mode import mode, switch
from autograd_lite.engine import Function, Node, Op, Operand, new_node, serials


class Trace:
    """What `f(*inputs)` returned, as `result`. The printer, pictures and compiler all start here.

    No code may look at a node's numbers meanwhile, so no branch on them can be baked in.
    """

    def __init__(self, f: Function, *inputs: Node) -> None:
        self.inputs, self.start = inputs, next(serials)
        self.draws: dict[Node, Callable[[], Array]] = {}
        with switch(tracing=self, recording=True):
            self.result: Any = f(*inputs)


def drawn(draw: Callable[[], Array], like: Node) -> Operand:
    """A random constant shaped like `like`. Compiled code calls `draw` anew at each run."""
    if not isinstance(mode.tracing, Trace):
        return draw()
    node = new_node(filled(like, 1.0))
    mode.tracing.draws[node] = draw
    return node


def record(op: Op, operands: tuple[Operand, ...], settings: Any, value: Any) -> Node:
    """A node of a rewritten graph, whose value is already known."""
    node = new_node(value if type(value) is float else np.asarray(value).view())
    node.op, node.operands, node.settings = op, operands, settings
    return node
