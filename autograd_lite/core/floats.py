"""The one conversion by which users' data becomes operands, and small questions about those."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from autograd_lite.core.overwriting import refuse_if_overwritten
from autograd_lite.engine import OPS, Node, Operand, raw
from autograd_lite.engine import filled as filled

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
AxisArgument: TypeAlias = int | Sequence[int] | None  # None stands for all the axes.

FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
FLOATS = (FLOAT32, FLOAT64)

CUT_BY_ARRAY = (
    "Putting a node into an array of numbers would cut the graph. Gather nodes with ag.stack or "
    "np.array, or write into an array made with dtype=object. Use .data to leave the graph on "
    "purpose."
)


def as_floats(data: Operand, dtype: DTypeLike | None = None, what: str = "data") -> Array:
    """Return `data` as a float array, which may share its memory. Only float32 stays narrow."""
    if dtype is not None and np.dtype(dtype) not in FLOATS:
        raise TypeError(f"dtype must be float32 or float64, not {np.dtype(dtype)}.")
    if isinstance(data, np.ndarray) and hasattr(data, "mask") and np.any(data.mask):
        raise TypeError(f"{what} has masked entries. Fill them with .filled(value), or drop them.")
    if hasattr(data, "toarray"):
        raise TypeError(f"{what} is a sparse matrix, but must be dense. Give it .toarray().")
    if isinstance(data, Node):
        data.__array__(FLOAT64)  # It refuses, and says why.
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"{what} is ragged: {reprlib.repr(data)}. Give every row the same length."
        ) from error
    if array.dtype.kind not in "biuf":
        for place, entry in np.ndenumerate(np.asarray(data, dtype=object)):
            if isinstance(entry, Node):
                as_floats(entry)
            if array.dtype.kind in "mM" or not isinstance(entry, Real | Decimal | np.bool_):
                fix = "Give real numbers."
                if array.dtype.kind == "c":
                    fix += " Hold real and imaginary parts as two arrays."
                raise TypeError(
                    f"{what} is not numeric: it holds the {type(entry).__name__} "
                    f"{reprlib.repr(entry)}{f' at {list(place)}' if place else ''}. {fix}"
                )
    if dtype is None:
        dtype = FLOAT32 if array.dtype == FLOAT32 else FLOAT64
    return array.astype(dtype, copy=False)


def holds_nodes(data: object) -> bool:
    if isinstance(data, list | tuple):
        return any(type(item) is not float and holds_nodes(item) for item in data)
    if isinstance(data, np.ndarray):
        return data.dtype == object and holds_nodes(data.ravel().tolist())
    return isinstance(data, Node)


def as_operand(data: Operand) -> Operand:
    """`data` as a node, a float or a float array."""
    if isinstance(data, Node):
        refuse_if_overwritten(data)
        return data
    if isinstance(data, int | float | np.floating):
        return float(data)
    if type(data) is np.ndarray and data.dtype in FLOATS:
        return data
    if holds_nodes(data):
        if isinstance(data, np.ndarray) and not data.ndim:
            return as_operand(data.item())
        return OPS["stack"](*data, axis=0)
    array = as_floats(data, what="An operand")
    return array if array.ndim or isinstance(data, np.ndarray) else float(array)


def as_operands(data: Sequence[object]) -> tuple[Operand, ...]:
    """Convert several at once. Masks, integers and lists take the dtype of the float arrays."""
    operands, loose = [], set()
    for position, item in enumerate(data):
        operands.append(as_operand(item))
        if type(operands[-1]) is np.ndarray and not _holds_floats(item):
            loose.add(position)
    if loose:
        dtype = common_dtype(raw(x) for at, x in enumerate(operands) if at not in loose)
        for position in loose:
            operands[position] = operands[position].astype(dtype)
    return tuple(operands)


def _holds_floats(data: Operand) -> bool:
    return getattr(getattr(data, "dtype", None), "kind", "") == "f"


def common_dtype(values: Iterable[Operand]) -> np.dtype[np.floating[Any]]:
    """The dtype that these values combine to. Python floats follow the arrays, as in NumPy."""
    dtypes = {value.dtype for value in values if type(value) is not float}
    return FLOAT32 if dtypes == {FLOAT32} else FLOAT64


def form(value: Operand) -> Hashable:
    """What two values share if one can stand in for the other: both floats, or shape and dtype."""
    return None if type(value) is float else (value.shape, value.dtype)


def is_same(a: Operand, b: Operand) -> bool:
    """Whether these hold the same numbers. Here NaN equals NaN."""
    return a is b or np.array_equal(a, b, equal_nan=True)


def shape_of(x: Operand) -> tuple[int, ...]:
    return getattr(x, "shape", ())


def nodes_among(operands: Iterable[Operand]) -> list[Any]:
    return [operand for operand in operands if isinstance(operand, Node)]


def rounded(number: float, digits: int = 6, decimals: int | None = None) -> str:
    """To so many `decimals` or, without those, to so many significant `digits`."""
    if decimals is None or not abs(number) < 1e15:
        return f"{number + 0.0:.{digits}g}"
    return f"{round(float(number), decimals) + 0.0:.{decimals}f}"


def abridged(value: Operand, digits: int = 6, decimals: int | None = None, edge: int = 2) -> str:
    """A number, or the corners of an array, on one line."""
    text = np.array2string(
        np.asarray(value, dtype=float),
        threshold=24,
        edgeitems=edge,
        separator=", ",
        formatter={"float_kind": lambda entry: rounded(float(entry), digits, decimals)},
    )
    return " ".join(text.split())


def refuse_labels(data: object) -> None:
    """Refuse a pandas object or an np.matrix where a function would get a node in its place."""
    if isinstance(data, np.matrix):
        raise TypeError("On an np.matrix, * means @, but not on a Tensor. Give it np.asarray(m).")
    if hasattr(data, "to_numpy"):
        raise TypeError(
            f"This function would get the {type(data).__name__} as a Tensor, which has no labels "
            "and follows NumPy's rules, so s[0] or s.std() would mean something else. Give it "
            ".to_numpy()."
        )
