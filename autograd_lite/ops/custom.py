"""Users' own ops."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.core.floats import as_floats, as_operand, common_dtype
from autograd_lite.core.mode import TraceError, switch
from autograd_lite.engine import Function, Node, Operand, Tensor, raw
from autograd_lite.ops.record import USER_OPS, Primitive


def define_op(name: str, forward: Function, *partials: Function | None) -> Primitive:
    """Make an elementwise op from its function and one `partial(out, *operands)` an operand.

    >>> cube = define_op("cube", lambda x: x**3, lambda out, x: 3 * x**2)

    Write the partials with `ag` functions, so that they can be differentiated again, printed and
    compiled. `forward` may be opaque, as SciPy's functions are; it then has no source form.
    """
    if not isinstance(name, str) or not callable(forward) or not partials:
        raise TypeError(
            "define_op takes a name, a function, and one partial(out, *operands) for each operand."
        )

    def kernel(*values: Any) -> Any:
        arrays = [np.array(value, common_dtype(values)) for value in values]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        with switch(tracing=False):
            result = as_floats(forward(*arrays), common_dtype(values), f"The result of {name}")
        if result.shape != shape:
            raise ValueError(f"an elementwise op must return shape {shape}, not {result.shape}.")
        return result.copy()

    rules = tuple(partial and _guarded(name, partial) for partial in partials)
    definition = forward if _is_traceable(forward, len(partials)) else None
    USER_OPS[name] = Primitive(
        name, kernel, rules, True, definition=definition, activation=True, hides_nan=True
    )
    return USER_OPS[name]


def _guarded(name: str, partial: Function) -> Function:
    """The user's rule, with NumPy's arithmetic on floats and a check on what it returns."""

    def rule(*values: Operand) -> Operand:
        try:
            result = as_operand(
                partial(*(np.float64(x) if type(x) is float else x for x in values))
            )
        except TypeError as error:
            kind = TraceError if isinstance(error, TraceError) else TypeError
            raise kind(f"A partial(out, *operands) of the op {name} failed: {error}") from error
        shape, expected = np.shape(raw(result)), np.shape(raw(values[0]))
        if np.broadcast_shapes(shape, expected) != expected:
            raise ValueError(f"A partial of {name} has shape {shape}, but its result {expected}.")
        return result

    return rule


def _is_traceable(forward: Function, operands: int) -> bool:
    try:
        with switch(tracing=True, recording=True, origins=None):
            return isinstance(forward(*(Tensor([0.5, 0.5]) for _ in range(operands))), Node)
    except Exception:  # whatever stops it on nodes, it may still work on arrays
        return False
