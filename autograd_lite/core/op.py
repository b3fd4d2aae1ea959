"""An op is one record: how to compute it, its derivative rule, and how to spell it."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from autograd_lite.core import anomaly
from autograd_lite.core.floats import FLOATS, Operand, as_floats, common_dtype
from autograd_lite.core.methods import FUNCTIONS
from autograd_lite.core.mode import mode
from autograd_lite.core.node import (
    NO_SETTINGS,
    Node,
    Tensor,
    Value,
    holds_nodes,
    nodes_among,
    raw,
    record,
)

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

CATALOGUE: dict[str, Op] = {}
USER_OPS: dict[str, Op] = {}

# Running a kernel in this context does what np.errstate does, in an eighth of the time.
_NO_WARNINGS = contextvars.Context()
_NO_WARNINGS.run(np.seterr, all="ignore")


@dataclass(eq=False, repr=False)
class Op:
    """Call it on nodes to extend the graph, or on plain numbers for a plain result.

    There is one rule for each operand, or None where an operand takes no gradient:

    - an elementwise op states a local partial derivative, `rule(y, *operands)`;
    - a structural op states a pullback, `rule(g, y, *operands, **settings)`, which turns the
      gradient `g` of its result `y` into the operand's share.

    Rules are written with ops. So on numbers they compute a gradient, and on nodes they build it
    as more graph, which can be differentiated again, printed or compiled.
    """

    name: str
    array: Function  # the kernel for arrays
    rules: tuple[Function | None, ...]
    scalar: Function | None = None  # a quicker kernel for floats
    elementwise: bool = False
    variadic: bool = False  # takes any number of operands; its one rule returns all the shares
    definition: Function | None = None  # the same result from simpler ops, for generated code
    textbook: Function | None = None  # the same again as people write it, if that is less stable
    symbol: str = ""  # how it prints, if not by name
    python: str = ""  # its NumPy source, unless `array` is a ufunc or it has a definition
    c: str = ""  # its C source; {f} is the suffix of libm's float functions
    primed: bool = False  # its derivative prints as name′(x), as an activation's does
    boolean: bool = False  # its result is a truth value, held as 0 or 1
    like: int | None = None  # the operand, if any, of which only the shape and dtype are read
    domain: tuple[float, float] = (-3.0, 3.0)  # where tests draw its operands

    def __call__(self, *operands: Operand, **settings: Any) -> Operand:
        if self.elementwise and (settings or len(operands) != len(self.rules)):
            raise TypeError(f"{self.name} takes {len(self.rules)} operand(s) and no options.")
        on_nodes = False
        for operand in operands:
            kind = type(operand)
            if kind is Tensor or kind is Value:
                on_nodes = True
            elif not (kind is float or (kind is np.ndarray and operand.dtype in FLOATS)):
                return self.apply(as_operands(operands), settings)
        return self._record(operands, settings) if on_nodes else self.compute(operands, settings)

    def apply(self, operands: tuple[Operand, ...], settings: dict[str, Any]) -> Operand:
        """The same as a call, for operands that need no converting."""
        run = self._record if nodes_among(operands) else self.compute
        return run(operands, settings)

    def _record(self, operands: tuple[Operand, ...], settings: dict[str, Any]) -> Node:
        recording = mode.recording
        is_kept = recording or mode.tracing
        values: list[Any] = []
        kept, wanted = list(operands), False
        for operand in operands:
            # Backward must read what forward saw, so copy each array that could still change.
            if isinstance(operand, Node):
                value = operand.raw
                if operand.requires_grad and not wanted:
                    wanted = self.takes_gradient(len(values))
                if type(value) is not float and is_kept:
                    is_locked = operand.op is not None and value is operand.seen[0]
                    value = value if is_locked else value.copy()
            elif type(value := operand) is not float and is_kept:
                value = kept[len(values)] = operand.copy()
            values.append(value)

        result = self.compute(values, settings)
        if is_kept:
            if type(result) is not float:
                result = np.asarray(result)
                result.setflags(write=False)
            seen = (result, *values)
            node = record(self, tuple(kept), seen, settings or NO_SETTINGS, wanted and recording)
        else:
            result = result if type(result) is float else np.array(result)  # never a view
            node = record(None, (), (result,), NO_SETTINGS, False)
        if mode.origins is not None:
            anomaly.check_forward(node, self.name, values)
        return node

    def compute(self, values: Any, settings: dict[str, Any]) -> Any:
        """The result on plain numbers. Like NumPy, it is NaN or infinite where Python raises."""
        on_floats = True
        for value in values:
            if type(value) is not float:
                on_floats = False
        if on_floats and self.scalar is not None:
            try:
                return self.scalar(*values)
            except (ArithmeticError, ValueError):
                pass
        try:
            result = _NO_WARNINGS.copy().run(self.array, *values, **settings)
        except ValueError as error:
            shapes = " and ".join(str(np.shape(value)) for value in values[:8])
            raise ValueError(f"{self.name} failed on shape {shapes}: {error}") from error
        is_float = on_floats and self.name != "cast" and not np.ndim(result)
        return float(result) if is_float else result

    def takes_gradient(self, position: int) -> bool:
        return self.variadic or (position < len(self.rules) and self.rules[position] is not None)

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __deepcopy__(self, memo: Any) -> Op:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        built_in = CATALOGUE.get(self.name) is self
        if not built_in and USER_OPS.get(self.name) is not self:
            raise TypeError(
                f"The op {self.name!r} is pickled by name, but a later define_op took that name. "
                "Give each op a name of its own."
            )
        return _find_op, (self.name, built_in)


def _find_op(name: str, built_in: bool) -> Op:
    if not built_in and name not in USER_OPS:
        raise LookupError(f"This graph uses the op {name!r}. Run its define_op before loading it.")
    return (CATALOGUE if built_in else USER_OPS)[name]


def elementwise(
    name: str, scalar: Function | None, array: Function, *partials: Function | None, **details: Any
) -> Op:
    """Add an op that works entry by entry, with broadcasting, to the catalogue."""
    op = Op(name, array, partials, scalar, elementwise=True, **details)
    FUNCTIONS[name] = CATALOGUE[name] = op
    return op


def structural(name: str, array: Function, *pullbacks: Function | None, **details: Any) -> Op:
    """Add an op that moves or combines entries to the catalogue."""
    op = Op(name, array, pullbacks, **details)
    FUNCTIONS[name] = CATALOGUE[name] = op
    return op


def register(function: F) -> F:
    """Let nodes' methods reach a function by its name."""
    FUNCTIONS[function.__name__] = function
    return function


def as_operand(data: Any) -> Operand:
    """`data` as a node, a float or a float array."""
    if isinstance(data, Node):
        return data
    if isinstance(data, int | float):
        return float(data)
    if holds_nodes(data):
        return FUNCTIONS["stack"](data)
    array = as_floats(data, what="An operand")
    return array if array.ndim or isinstance(data, np.ndarray) else float(array)


def as_operands(data: tuple[Any, ...]) -> tuple[Operand, ...]:
    """Convert several at once. Masks, integers and lists take the dtype of the float arrays."""
    operands = [as_operand(item) for item in data]
    loose = {
        position
        for position, item in enumerate(data)
        if type(operands[position]) is np.ndarray
        and not (hasattr(item, "dtype") and item.dtype.kind == "f")
    }
    if loose:
        dtype = common_dtype(raw(x) for at, x in enumerate(operands) if at not in loose)
        for position in loose:
            operands[position] = operands[position].astype(dtype)
    return tuple(operands)
