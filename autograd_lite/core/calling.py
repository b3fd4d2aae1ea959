"""What the package does around an op: it converts operands, obeys the modes and keeps copies."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakValueDictionary

import numpy as np

from autograd_lite.core import anomaly
from autograd_lite.core.cuts import heeded
from autograd_lite.core.examining import examined
from autograd_lite.core.floats import FLOATS, Array, as_operands, nodes_among
from autograd_lite.core.mode import mode
from autograd_lite.core.overwriting import memories, refuse_if_overwritten
from autograd_lite.core.tables import with_labels
from autograd_lite.engine import (
    HOOKS,
    Node,
    Op,
    Operand,
    Settings,
    Tensor,
    Value,
    new_node,
    raw,
    thread,
)

_SCALAR_PAIRS = {(Value, Value), (Value, float), (float, Value)}
_SCALARS = {Value, float}
_LARGE = 1024  # Copying fewer entries than this is cheaper than looking for an earlier copy.
_copies: WeakValueDictionary[int, Array] = WeakValueDictionary()


def call(op: Op, operands: Sequence[Operand], settings: Settings) -> Operand:
    """Run an op on whatever users pass."""
    if op.elementwise and (settings or len(operands) != len(op.rules)):
        raise TypeError(f"{op.name} takes {len(op.rules)} operand(s) and no options.")
    has_tensor = False
    for x in operands:
        if type(x) is Tensor:
            has_tensor = True
        elif not (type(x) in _SCALARS or (type(x) is np.ndarray and x.dtype in FLOATS)):
            result = _run(op, _converted(op, operands), settings)
            return heeded(operands, with_labels(operands, result) if op.elementwise else result)
    if not has_tensor and tuple(map(type, operands)) in _SCALAR_PAIRS:
        is_ordinary = mode.recording and mode.origins is None
        if is_ordinary and op.elementwise and op.scalar and all(op.rules):
            return op.on_scalars(*operands)  # A trace in scalars may have millions of these.
    return _run(op, operands, settings, has_tensor)


def _converted(op: Op, operands: Sequence[Operand]) -> Sequence[Operand]:
    """An op has no rules for its index arrays, which come last and must stay integers."""
    count = len(op.rules) if op.rules and not op.variadic else len(operands)
    return *as_operands(operands[:count]), *operands[count:]


def _run(
    op: Op, operands: Sequence[Operand], settings: Settings, has_node: bool = False
) -> Operand:
    """Run an op on operands that need no converting."""
    try:
        if not has_node and not nodes_among(operands):
            return op.forward(operands, settings)
        if thread.is_ordinary:
            return _recorded(op, operands, settings)
        if mode.recording or mode.tracing:
            node = _recorded(op, operands, settings)
            node.requires_grad = node.requires_grad and mode.recording
        else:
            node = _constant(op, operands, settings)
    except ValueError as error:
        shapes = " and ".join(str(np.shape(raw(x))) for x in operands[:8])
        # Programs catch LinAlgError, as to add jitter to a matrix.
        kind = type(error) if isinstance(error, np.linalg.LinAlgError) else ValueError
        raise kind(f"{op.name} failed on shape {shapes}: {error}") from error
    if mode.origins is not None:
        anomaly.check_forward(node, op.name, [raw(x) for x in operands])
    return node


def _recorded(op: Op, operands: Sequence[Operand], settings: Settings) -> Node:
    """Make a node that keeps what the op saw, whatever the user changes afterwards."""
    kept, seen, reads_a_part = [], [], op.in_bulk and not op.variadic
    for x in operands:
        if isinstance(x, Node):
            if memories and x.serial in memories:
                refuse_if_overwritten(x)
            value = x.raw
            # The rule of an op that reads only a part needs only its operand's shape.
            if type(value) is not float and value.flags.writeable and not reads_a_part:
                value = value.copy() if value.size < _LARGE else _shared_copy(value)
        elif type(x) is float:
            value = x
        else:
            x = value = x.copy() if x.size < _LARGE else _shared_copy(x)
        kept.append(x)
        seen.append(value)
    node = op.record(kept, seen, settings)
    if reads_a_part and type(node.raw) is not float and np.asarray(seen[0]).flags.writeable:
        node.raw = new_node(node.raw.copy()).raw  # It was a view of an array that may still change.
        node.seen_tuple = (node.raw, *seen)
    return node


def _shared_copy(array: Array) -> Array:
    """All the uses of a large array read one copy, for as long as its bits stay the same."""
    copy, bits = _copies.get(id(array)), f"u{array.itemsize}"
    is_alike = copy is not None and (copy.shape, copy.dtype) == (array.shape, array.dtype)
    if copy is not None and is_alike:
        old, new = copy.view(bits), array.view(bits)
        # After a training step the first entries differ already, so we look at those first.
        if (old.flat[:8] == new.flat[:8]).all() and (old == new).all():
            return copy
    fresh: Array = array.copy()
    _copies[id(array)] = fresh
    return fresh


def _constant(op: Op, operands: Sequence[Operand], settings: Settings) -> Node:
    """A result with no history, which owns its numbers."""
    for x in operands:
        if isinstance(x, Node):
            refuse_if_overwritten(x)
    result = op.forward([*map(examined, operands)], settings)
    node = new_node(result if type(result) is float else np.array(result))
    if type(result) is not float:
        node.raw.setflags(write=True)
    node.seen_tuple = (node.raw,)
    return node


HOOKS["call"] = call
