"""Plain numbers: the one conversion by which users' data becomes floats, and how they print."""

from __future__ import annotations

import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Operand: TypeAlias = Any  # a node, a float or an array: rules and functions take all three

FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
FLOATS = (FLOAT32, FLOAT64)


def as_floats(data: Any, dtype: DTypeLike | None = None, what: str = "data") -> Array:
    """Return `data` as a float array, which may share its memory. Only float32 stays narrow."""
    if dtype is not None and np.dtype(dtype) not in FLOATS:
        raise TypeError(f"dtype must be float32 or float64, not {np.dtype(dtype)}.")
    if isinstance(data, np.ndarray) and np.any(getattr(data, "mask", False)):
        raise TypeError(f"{what} has masked entries. Fill them with .filled(value), or drop them.")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"{what} is ragged: {reprlib.repr(data)}. Give every row the same length."
        ) from error
    if array.dtype.kind not in "biuf":
        for place, entry in np.ndenumerate(np.asarray(data, dtype=object)):
            if array.dtype.kind in "mM" or not isinstance(entry, Real | Decimal | np.bool_):
                raise TypeError(
                    f"{what} is not numeric: it holds the {type(entry).__name__} "
                    f"{reprlib.repr(entry)}{f' at {list(place)}' if place else ''}. "
                    "Give real numbers."
                )
    if dtype is None:
        dtype = FLOAT32 if array.dtype == FLOAT32 else FLOAT64
    return array.astype(dtype, copy=False)


def common_dtype(values: Any) -> np.dtype[Any]:
    """The dtype that these values combine to. Python floats follow the arrays, as in NumPy."""
    dtypes = {value.dtype for value in values if type(value) is not float}
    return FLOAT32 if dtypes == {FLOAT32} else FLOAT64


def form(value: Any) -> Any:
    """What two values share if one can stand in for the other: both floats, or shape and dtype."""
    return None if type(value) is float else (value.shape, value.dtype)


def same_form(a: Any, b: Any) -> bool:
    """`form(a) == form(b)`, for the backward loop, which asks at every edge."""
    if type(a) is float or type(b) is float:
        return type(a) is type(b)
    return a.shape == b.shape and a.dtype == b.dtype  # type: ignore[no-any-return]


def has_nan(array: Array) -> bool:
    # A sum of squares is NaN only if an entry is, and BLAS finds it sooner than isnan().any().
    total = np.vdot(array, array)
    return bool(total != total)


def abridged(value: Any, digits: int = 6) -> str:
    """A number, or the corners of an array, on one line."""
    text = np.array2string(
        np.asarray(value, dtype=float),
        threshold=24,
        edgeitems=2,
        separator=", ",
        formatter={"float_kind": lambda entry: f"{entry + 0.0:.{digits}g}"},
    )
    return " ".join(text.split())
