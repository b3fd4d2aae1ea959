"""Users' own ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd_lite.core.floats import (
    Array,
    as_floats,
    as_operand,
    common_dtype,
    nodes_among,
    shape_of,
)
from autograd_lite.core.mode import TraceError, mode, switch
from autograd_lite.engine import Function, Node, Op, Operand, Tensor, new_node, raw
from autograd_lite.ops.facts import describe
from autograd_lite.ops.record import USER_OPS, unlisted


def define_op(name: str, forward: Function, *partials: Function | None) -> Op:
    """Make an elementwise op from its function and one `partial(out, *operands)` an operand.

    >>> cube = define_op("cube", lambda x: x**3, lambda out, x: 3 * x**2)
    >>> ag.grad(cube)(2.0)
    12.0

    Write the partials with `ag` functions, so that they can be differentiated again, printed and
    compiled. `forward` may be opaque, as SciPy's functions are; it then has no source form.
    """
    if not isinstance(name, str) or not callable(forward) or not partials:
        raise TypeError(
            "define_op takes a name, a function, and one partial(out, *operands) for each operand."
        )

    def kernel(*values: Operand) -> Any:
        shape, result = np.broadcast_shapes(*map(np.shape, values)), _run(name, forward, values)
        if result.shape != shape:
            raise ValueError(
                f"an elementwise op must return shape {shape}, not {result.shape}. For an op on "
                "whole arrays, use define_array_op."
            )
        return result

    rules = tuple(partial and _guarded(name, partial) for partial in partials)
    definition = _if_traceable(forward, [[0.5, 0.5]] * len(partials))
    facts: dict[str, object] = {"definition": definition, "opaque": definition is None}
    USER_OPS[name] = unlisted(
        name, kernel, *rules, elementwise=True, activation=True, hides_nan=True, **facts
    )
    return USER_OPS[name]


def define_array_op(name: str, forward: Function, *pullbacks: Function | None) -> Op:
    """Make an op on whole arrays, from its function and one `pullback(g, out, *operands)` each.

    >>> total = define_array_op("total", np.sum, lambda g, out, x: g * np.ones(x.shape))
    >>> ag.grad(total)(np.zeros(2))
    array([1., 1.])

    A pullback turns `g`, the gradient of the result, into that of its operand. As with `define_op`,
    write it with functions that take nodes. `forward` may be opaque.
    """
    if not isinstance(name, str) or not callable(forward) or not pullbacks:
        raise TypeError(
            "define_array_op takes a name, a function, and one pullback(g, out, *operands) for "
            "each operand."
        )
    is_new = True

    def kernel(*values: Operand, **options: Any) -> Any:
        nonlocal is_new
        if options or len(values) != len(pullbacks):
            raise TypeError(
                f"{name} takes {len(pullbacks)} operand(s), one for each pullback, and no options. "
                "Let its functions close over a setting such as an axis."
            )
        result = _run(name, forward, values)
        if is_new:  # only now do we know of shapes that it takes
            is_new = False
            describe(op, definition=_if_traceable(forward, values))
        return result

    rules = tuple(rule and _guarded_pullback(name, rule, at) for at, rule in enumerate(pullbacks))
    USER_OPS[name] = op = unlisted(name, kernel, *rules, hides_nan=True)
    return op


def _run(name: str, forward: Function, values: Sequence[Operand]) -> Array:
    """With copies both ways, since the user's function may keep or change an array."""
    dtype = common_dtype(values)
    with switch(tracing=False):
        result = forward(*(np.array(value, dtype) for value in values))
    return np.array(as_floats(result, dtype, f"The result of {name}"))


def _ask(rule: Function, values: Sequence[Operand], what: str) -> Operand:
    """The user's rule, with NumPy's arithmetic on floats."""
    try:
        result = as_operand(rule(*(np.float64(x) if type(x) is float else x for x in values)))
    except (TypeError, ValueError, AttributeError) as error:
        if nodes_among(values):
            raise (TraceError if mode.tracing else TypeError)(
                f"{what} failed on nodes, which it is given for jit, jvp, formulas and second "
                f"derivatives. For those, write it with functions that take nodes. {error}"
            ) from error
        if not isinstance(error, TypeError):
            raise
        kind = TraceError if isinstance(error, TraceError) else TypeError
        raise kind(f"{what} failed: {error}") from error
    return result if nodes_among(values) else raw(result)  # it may close over a node


def _guarded(name: str, partial: Function) -> Function:
    def rule(*values: Operand) -> Operand:
        result = _ask(partial, values, f"A partial(out, *operands) of the op {name}")
        shape, expected = shape_of(result), shape_of(values[0])
        if np.broadcast_shapes(shape, expected) != expected:
            raise ValueError(f"A partial of {name} has shape {shape}, but its result {expected}.")
        return result

    return rule


def _guarded_pullback(name: str, pullback: Function, position: int) -> Function:
    def rule(*values: Operand) -> Operand:
        copies = [x.copy() if isinstance(x, np.ndarray) else x for x in values]
        if mode.tracing and isinstance(copies[0], np.ndarray):
            copies[0] = new_node(copies[0])  # so that a traced position can index g
        contribution = _ask(pullback, copies, f"A pullback(g, out, *operands) of the op {name}")
        shape, expected = shape_of(contribution), shape_of(values[2 + position])
        if shape != expected:
            raise ValueError(
                f"The pullback of {name} for operand {position} has shape {shape}, but "
                f"must have that operand's shape, {expected}."
            )
        return contribution

    return rule


def _if_traceable(forward: Function, values: Sequence[Operand]) -> Function | None:
    """`forward`, if it works on nodes, and so can be printed and compiled."""
    try:
        # One that takes a Tensor apart, into a node an entry, is far quicker left opaque.
        with switch(tracing=True, recording=True, origins=None, most_entries=1):
            return forward if isinstance(forward(*map(Tensor, values)), Node) else None
    except Exception:  # whatever stops it on nodes, it may still work on arrays
        return None
