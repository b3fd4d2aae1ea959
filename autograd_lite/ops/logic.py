"""&, |, ^ and ~, which combine the masks of a trace."""

from __future__ import annotations

import numpy as np

from autograd_lite.core.mode import TraceError, mode
from autograd_lite.engine import Function, Node, Operand, add
from autograd_lite.ops.comparisons import equal, greater, is_mask, not_equal
from autograd_lite.ops.record import FUNCTIONS


def _truth(x: Operand) -> Operand:
    if isinstance(x, Node) and not mode.tracing:
        raise TypeError("&, | and ~ combine comparisons. Bracket each one: (x > 0) & (x < 1).")
    return not_equal(x, 0.0)


def _on_masks(logical: Function) -> Function:
    """On integers, NumPy's &, |, ^ and ~ work bit by bit. We have them only for truth values."""

    def bitwise(*operands: Operand) -> Operand:
        for x in operands if mode.tracing else ():
            if not (is_mask(x) if isinstance(x, Node) else np.asarray(x).dtype == bool):
                raise TraceError(
                    "In compiled code, &, |, ^ and ~ take only comparisons, such as (x > 0) & "
                    "(x < 1). For the bits of a position, use % and //."
                )
        return logical(*operands)

    return bitwise


FUNCTIONS["and"] = lambda a, b: greater(_truth(a) * _truth(b), 0.0)
FUNCTIONS["or"] = lambda a, b: greater(add(_truth(a), _truth(b)), 0.0)
FUNCTIONS["xor"] = lambda a, b: not_equal(_truth(a), _truth(b))
FUNCTIONS["not"] = lambda x: equal(_truth(x), 0.0)
for _sign, _word in ("&", "and"), ("|", "or"), ("^", "xor"), ("~", "not"):
    FUNCTIONS[_sign] = _on_masks(FUNCTIONS[_word])
