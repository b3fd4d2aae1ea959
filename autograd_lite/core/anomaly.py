"""The checks that `detect_anomaly` turns on."""

from __future__ import annotations

import traceback
from collections.abc import Sequence

import numpy as np

from autograd_lite.core.floats import abridged
from autograd_lite.core.mode import mode
from autograd_lite.engine import Backward, Contributions, Node, Operand

_LIBRARIES = {"autograd_lite", "nn", "numpy", "contextlib"}


def check_forward(node: Node, op_name: str, operands: Sequence[Operand]) -> None:
    assert mode.origins is not None
    mode.origins[node] = _users_line()
    _check(node.raw, op_name, operands, node)


class Watched(Backward):
    """A backward pass that stops at the first contribution which is not finite."""

    def contributions(self, node: Node, g: Operand) -> Contributions:
        _check(g, f"The gradient that reaches {node.op.name}", node.seen[1:], node)
        for operand, contribution in super().contributions(node, g):
            _check(contribution, f"The gradient of {node.op.name}", node.seen[1:], node)
            yield operand, contribution


def _check(result: Operand, what: str, operands: Sequence[Operand], node: Node) -> None:
    bad = ~np.isfinite(result)
    if bad.any():
        place = f" in entry {np.argwhere(bad)[0].tolist()}" if bad.ndim else ""
        raise FloatingPointError(
            f"{what} gave {np.asarray(result)[bad][0]}{place}, from the operand(s) "
            f"{' and '.join(abridged(operand) for operand in operands[:4])}, at\n"
            + ((mode.origins or {}).get(node) or _users_line())
        )


def _users_line() -> str:
    for frame, line in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES:
            summary = traceback.FrameSummary(frame.f_code.co_filename, line, frame.f_code.co_name)
            return f'  File "{summary.filename}", line {line}\n    {summary.line}'
    return ""
