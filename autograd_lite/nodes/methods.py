"""The ways to spell an op on a node: as an operator, or as a method."""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import NoReturn
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import DTypeLike

from autograd_lite.core import calling
from autograd_lite.core.floats import FLOAT64, as_floats, refuse_labels
from autograd_lite.core.hints import missing, refuse_hinted
from autograd_lite.core.mode import TraceError, mode
from autograd_lite.core.trees import flatten, unflatten
from autograd_lite.engine import (
    HOOKS,
    METHODS,
    NO_SETTINGS,
    Function,
    Node,
    Op,
    Operand,
    Settings,
    Tensor,
    add,
    matmul,
    multiply,
    raw,
)
from autograd_lite.ops import FUNCTIONS
from autograd_lite.ops.arithmetic import identity
from autograd_lite.ops.comparisons import is_mask, numpy_type, retyped, standing_for, type_in
from autograd_lite.ops.linalg import product
from autograd_lite.ops.piecewise import remainder
from autograd_lite.ops.record import F

# We take these operands, or refuse them with a reason. Any other gets its turn to answer.
_KNOWN = (Node, float, int, np.ndarray, list, tuple, Fraction, Decimal, complex, str, type(None))
_STEMS = {
    "add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "power": "pow",
    "matmul": "matmul", "remainder": "mod",
}  # fmt: skip
# These methods are our functions of the same names.
_OURS = """
    exp log log1p expm1 sqrt square abs clip sin cos tan sinh cosh arcsin arccos arctan sigmoid
    softplus step leaky_relu elu logsumexp softmax log_softmax norm detach
"""
# These take NumPy's arguments. On an array of nodes, np.log2 and its kin call each entry's method.
_NUMPYS = """
    sum mean prod max min var std dot ravel squeeze swapaxes repeat diagonal trace cumsum argmax
    argmin argsort any all take cumprod round exp2 log2 log10 fabs arcsinh arccosh arctanh deg2rad
    rad2deg hypot radians degrees arctan2 copy real
"""
# By serial, the traced truth values that NumPy has put into an array of objects.
gathered_masks: WeakValueDictionary[int, Node] = WeakValueDictionary()


def method(*names: str) -> Callable[[F], F]:
    """Put the decorated function into the engine's table of methods."""

    def enter(function: F) -> F:
        METHODS.update(dict.fromkeys(names, function))
        return function

    return enter


def _operate(op: Op, a: Operand, b: Operand) -> Operand:
    """Run `a + b` or the like, for all that the engine does not take as it is."""
    if not isinstance(b, _KNOWN) and _answers_for_itself(b, f"__r{_STEMS[op.name]}__"):
        return NotImplemented
    if op is multiply and np.matrix in (type(a), type(b)) and np.ndim(raw(a)) and np.ndim(raw(b)):
        refuse_labels(a if type(a) is np.matrix else b)
    if mode.tracing and op is add and is_mask(a) and is_mask(b) and a.serial in gathered_masks:
        raise TraceError(
            "NumPy has put traced truth values into an array of objects, where np.sum would give "
            "their 'or'. To count them, write ag.stack(values).sum() or sum(values)."
        )
    result = product(a, b) if op is matmul else calling.call(op, (a, b), NO_SETTINGS)
    if mode.tracing and (numpy_type(a) or numpy_type(b)):
        return typed_as_numpy(result, getattr(operator, _STEMS[op.name]), (a, b), {})
    return result


def _answers_for_itself(other: object, name: str) -> bool:
    is_array = hasattr(other, "__array__") and getattr(other, "__array_ufunc__", True) is not None
    return not is_array and hasattr(other, name)


def typed_as_numpy(
    result: Operand, function: Function, args: Sequence[Operand], options: Settings
) -> Operand:
    """In a trace all nodes hold floats. Mark those that NumPy would give as bools or integers.

    It matters, since NumPy adds two masks as "or". To learn the type, we ask NumPy itself.
    """
    leaves, layout = flatten((args, options))
    if not any(map(numpy_type, leaves)):
        return result
    args, options = unflatten(layout, [retyped(raw(x), numpy_type(x)) for x in leaves])
    try:
        with np.errstate(all="ignore"):
            answers = flatten(function(*args, **options))[0]
    except (TypeError, ValueError, ArithmeticError):  # NumPy refuses mask − mask, which we allow.
        return result
    results, layout = flatten(result)
    return unflatten(layout, map(_marked, results, answers))


def _marked(x: Operand, answer: object) -> Operand:
    return standing_for(type_in(answer), x) if isinstance(x, Node) else x


def _numpys(name: str) -> Function:
    def call(x: Node, *args: object, **options: object) -> Operand:
        refuse_hinted(name, options)
        return getattr(np, name)(x, *args, **options)

    return call


def _over_everything(name: str) -> Function:
    """`loss.sum()` and `loss.mean()` have no arguments for NumPy to read, so they go direct."""
    general, direct = _numpys(name), inspect.unwrap(FUNCTIONS[name])

    def call(x: Node, *args: object, **options: object) -> Operand:
        return general(x, *args, **options) if args or options or mode.tracing else direct(x)

    return call


def _comparison(sign: str, theirs: str) -> Function:
    def compare(x: Node, other: object) -> Operand:
        if not isinstance(other, _KNOWN) and _answers_for_itself(other, theirs):
            return NotImplemented
        return FUNCTIONS[sign](x, other)

    return compare


def _equality(sign: str) -> Function:
    def compare(x: Node, other: object) -> Operand:
        if getattr(other, "__array_ufunc__", True) is None:  # It is like pytest.approx.
            return (other == x.data) == (sign == "==")
        is_numeric = hasattr(other, "__float__") or isinstance(other, list | tuple)
        return FUNCTIONS[sign](x, other) if is_numeric else NotImplemented

    return compare


@method("__floordiv__")
def floor_divide(a: Operand, b: Operand) -> Operand:
    """Only a traced position or count is an integer, and so can be divided in this way."""
    kinds = type_in(a), type_in(b)
    if None in kinds or bool in kinds:
        raise (TraceError if mode.tracing else TypeError)(
            "// has no derivative, so a node does not take it. Write (a - a % b) / b, or use .data "
            "to leave the graph."
        )
    return typed_as_numpy((a - remainder(a, b)) / b, operator.floordiv, (a, b), {})


@method("__lshift__", "__rshift__", "__round__")
def _refuse_rounding(x: Node, other: object = None) -> NoReturn:
    raise (TraceError if mode.tracing else TypeError)(
        "A node takes no round(), << or >>, which have no derivative. On a position, write * and "
        "//. Otherwise use .data to leave the graph."
    )


@method("reshape")
def _reshape(x: Operand, *shape: Operand, **options: Operand) -> Operand:
    return np.reshape(x, shape[0] if len(shape) == 1 else shape, **options)


@method("transpose", "T")
def _transpose(x: Operand, *axes: Operand) -> Operand:
    return np.transpose(x, axes[0] if len(axes) == 1 else axes or None)


@method("flatten")
def _flatten(x: Operand, order: Operand = "C") -> Operand:
    """Unlike `ravel`, it never gives a view."""
    flat = np.ravel(x, order)
    return typed_as_numpy(identity(flat), np.copy, [flat], {})


@method("sort")
def _sort(x: Node, *args: object, **options: object) -> NoReturn:
    raise TypeError("A node cannot be sorted in place. Write x = np.sort(x).")


@method("astype")
def astype(x: Node, dtype: DTypeLike) -> Operand:
    kind = type_in(np.zeros(0, dtype))
    if mode.tracing and (kind is bool or (kind and numpy_type(x))):
        return standing_for(kind, x)
    return FUNCTIONS["cast"](x, dtype=as_floats(0, dtype).dtype)


class ScalarDType:
    """The dtype of a node that holds one number. It is NumPy's in all but its `type`.

    On an array of nodes, np.mean, np.var and np.std end with `total.dtype.type(total / n)`. NumPy's
    own `type` would turn that node into a plain number, and so cut the graph.
    """

    def __init__(self, dtype: np.dtype[np.floating]) -> None:
        self.dtype = dtype  # NumPy's functions take an object with this attribute as that dtype.

    def type(self, number: Operand) -> Operand:
        return number if isinstance(number, Node) else self.dtype.type(number)

    def __getattr__(self, name: str) -> object:
        return getattr(self.dtype, name)

    def __eq__(self, other: object) -> bool:
        return bool(self.dtype == other)

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __reduce__(self) -> tuple[Function, tuple[str]]:
        return np.dtype, (self.dtype.name,)

    def __repr__(self) -> str:
        return repr(self.dtype)

    def __str__(self) -> str:
        return str(self.dtype)


def _is_in_a_users_function() -> bool:
    """Whether a trace is running a user's function, and none of our layers, rules or rewrites."""
    # A trace that is only True is the library's own, which rewrites a finished graph.
    is_ours = mode.tracing is True or mode.in_a_model or mode.replaying
    return bool(mode.tracing) and not is_ours


@method("dtype")
def _dtype(x: Node) -> object:
    dtype = getattr(x.raw, "dtype", FLOAT64)
    if mode.tracing and _is_in_a_users_function():  # It may branch on a dtype.
        dtype = np.dtype(numpy_type(x) or dtype)
    return dtype if x.shape else ScalarDType(dtype)


@method("__getitem__")
def _getitem(x: Tensor, key: object) -> Operand:
    picked = FUNCTIONS["getitem"](x, key)
    if not mode.tracing or not numpy_type(x):
        return picked
    picked = standing_for(numpy_type(x), picked)
    if not picked.shape and mode.origins is None:
        picked.__class__ = _Entry
    return picked


class _Entry(Tensor):
    """One of a traced array's integers. A dict would look for it by identity, and never find it."""

    __slots__ = ()

    def __hash__(self) -> int:
        if _is_in_a_users_function():
            raise TraceError(
                "A traced integer cannot be looked up in a dict or a set, since it changes from "
                "call to call. Write ag.Tensor(table, requires_grad=False)[k], or compare with ==."
            )
        return object.__hash__(self)


@method("__len__")
def _length(x: Tensor) -> int:
    if not x.shape:
        raise TypeError("This Tensor is a scalar, so it has no length. Use .item().")
    return len(x.raw)


@method("__iter__")
def _rows(x: Tensor) -> Iterator[Tensor]:
    return (x[row] for row in range(len(x)))


@method("__getattr__")
def _lacking(x: Tensor, name: str) -> NoReturn:
    raise missing(type(x).__name__, name)


def _on_first_use(name: str) -> Function:
    def load(*args: object, **options: object) -> Operand:
        import_module("autograd_lite.numpy_functions")  # It replaces this entry of the table.
        return METHODS[name](*args, **options)

    return load


HOOKS["operator"] = _operate
METHODS.update(
    {x: _on_first_use(x) for x in ("__array__", "__array_ufunc__", "__array_function__")}
)
METHODS.update({name: FUNCTIONS[name] for name in _OURS.split()})
METHODS.update({name: _numpys(name) for name in _NUMPYS.split()})
METHODS.update(
    sum=_over_everything("sum"),
    mean=_over_everything("mean"),
    mT=_numpys("matrix_transpose"),
    ndim=lambda x: len(x.shape),
    size=lambda x: math.prod(x.shape),
    conj=lambda x: x,
    conjugate=lambda x: x,
    __pos__=identity,
    __mod__=remainder.infix,
    __rmod__=lambda x, other: remainder.infix(other, x),
    __divmod__=lambda x, other: (x // other, x % other),
    __rfloordiv__=lambda x, other: floor_divide(other, x),
    __lt__=_comparison("<", "__gt__"),
    __le__=_comparison("<=", "__ge__"),
    __gt__=_comparison(">", "__lt__"),
    __ge__=_comparison(">=", "__le__"),
    __eq__=_equality("=="),
    __ne__=_equality("!="),
    __and__=_comparison("&", "__rand__"),
    __or__=_comparison("|", "__ror__"),
    __xor__=_comparison("^", "__rxor__"),
    __rand__=FUNCTIONS["&"],
    __ror__=FUNCTIONS["|"],
    __rxor__=FUNCTIONS["^"],
    __invert__=FUNCTIONS["~"],
)
