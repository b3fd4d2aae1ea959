"""Mistakes with nodes that NumPy words itself, without consulting us. We add the fix."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from autograd_lite.core.floats import CUT_BY_ARRAY
from autograd_lite.core.mode import TraceError, mode

NOT_IN_PLACE = "An array of floats cannot hold a node. Write `a = a + x`, not `a += x` or out=."
_NOT_ON_OBJECTS = (
    "NumPy cannot do this on an array of nodes. Join them into one Tensor first, as in "
    "np.linalg.inv(ag.stack(matrix)) or np.sin(ag.stack(angles)). A function that takes no "
    "Tensor either, as SciPy's do not, needs a rule from ag.define_array_op."
)
_NOT_WRITABLE = (
    "This array cannot be changed in place. If it is np.asarray of a node, write np.array for a "
    "copy of your own, or `a = a + x`."
)
_NOT_AN_INDEX = (
    "A plain array cannot be indexed by a position that is found as compiled code runs. Write "
    "ag.Tensor(array, requires_grad=False)[position]."
)


@contextmanager
def numpy_errors_explained() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, AttributeError, IndexError) as error:
        if "NumPy says" in str(error) or (advice := _advice(error)) is None:
            raise
        kind = TraceError if mode.tracing else TypeError
        raise kind(f"{advice} NumPy says: {error}") from error


def _advice(error: Exception) -> str | None:
    text = str(error)
    if "with a sequence" in text and "ag." in str(error.__cause__):
        return CUT_BY_ARRAY
    if "output from dtype('O')" in text:
        return NOT_IN_PLACE
    if re.search("(output array|assignment destination) is read-only", text):
        return _NOT_WRITABLE
    if re.search(r"from dtype\('O'\)|has no callable|supported for the input|^object arrays", text):
        return _NOT_ON_OBJECTS
    if isinstance(error, AttributeError) and isinstance(error.obj, int | float):
        # On objects, np.hypot(a, b) calls a.hypot(b), which a plain number lacks.
        return _NOT_ON_OBJECTS if error.name in ("hypot", "arctan2") else None
    if re.match("Could not convert (Tensor|Value)|unsupported data types in input", text):
        return "pandas and SciPy take no nodes. First write table.to_numpy() or sparse.toarray()."
    if mode.tracing and re.match("only integers, slices|arrays used as indices", text):
        return _NOT_AN_INDEX
    return None
