"""NumPy's own code, run on arrays of nodes. It is slow, with a node an entry, but needs no rule."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.core.floats import as_operand
from autograd_lite.core.trees import flatten, unflatten
from autograd_lite.engine import Function, Node, Operand
from autograd_lite.numpy_functions.twins import twins


@twins(np.block, np.insert, np.cumprod, np.convolve, np.correlate, np.polyval, np.trapezoid)
def entry_by_entry(function: Function, *args: Any, **options: Any) -> Operand:
    leaves, layout = flatten((args, options))
    args, options = unflatten(layout, map(_as_objects, leaves))
    return as_operand(function(*args, **options))


def _as_objects(x: Operand) -> Any:
    """Plain floats go too, since NumPy may write nodes into a copy of them."""
    is_floats = isinstance(x, np.ndarray) and x.dtype.kind == "f"
    return np.asarray(x, object) if isinstance(x, Node) or is_floats else x
