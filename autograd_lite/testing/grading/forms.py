"""The ops that an engine may have, and the forms in which each is tried."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from autograd_lite.core.floats import Array, Shape
from autograd_lite.engine import OPS, Function, Operand
from autograd_lite.ops.facts import Curve
from autograd_lite.ops.record import FUNCTIONS

MATRIX = (2, 3)
BASICS = ("multiply", "add")  # Larger programs are joined with these.

_ARITHMETIC = {"add": "+", "multiply": "*", "subtract": "-", "divide": "/"}
_SMOOTH = (
    "exp", "log", "sqrt", "tanh", "sigmoid", "softplus", "silu", "gelu", "sin", "cos", "tan",
    "arcsin", "arccos", "arctan", "sinh", "cosh", "log2", "log10", "square",
)  # fmt: skip
_KINKED = ("relu", "leaky_relu", "elu")

# These are other names that people give to an op. Case and underscores do not matter.
ALIASES = {
    "multiply": ("mul",), "subtract": ("sub",), "divide": ("div", "truediv"), "power": ("pow",),
    "negative": ("neg",), "log": ("ln",), "silu": ("swish",), "leaky_relu": ("lrelu",),
    "arcsin": ("asin",), "arccos": ("acos",), "arctan": ("atan",), "maximum": ("max",),
    "minimum": ("min",), "matmul": ("dot", "mm"), "transpose": ("permute", "t"),
    "index": ("getitem",),
}  # fmt: skip

# Right engines differ in what these ops mean. `k` is a number that we fit to the engine's values.
_CONVENTIONS = {
    "relu": ("relu(a)", "leaky_relu(a, {k})"),
    "leaky_relu": ("leaky_relu(a, {k})",),
    "elu": ("elu(a)", "elu(a, {k})"),
    "log": ("log(a)", "log10(a)", "log2(a)"),
    "gelu": (
        "gelu(a)",
        "a * (1 + tanh(0.7978846 * (a + 0.044715 * a**3))) / 2",
        "a * sigmoid(1.702 * a)",
    ),
    **{
        op: tuple(f"{op}(a, {axis}, ddof={ddof})" for axis in (None, -1, 0) for ddof in (0, 1))
        for op in ("var", "std")
    },
    **{op: (f"{op}(a)", f"{op}(a, -1)", f"{op}(a, 0)") for op in ("sum", "mean", "max", "min")},
    **{op: (f"{op}(a)", f"{op}(a, 0)", f"{op}(a, None)") for op in ("softmax", "log_softmax")},
}


@dataclass(frozen=True, eq=False)
class Form:
    """One use of an op, such as `2.5 - a`. In `arguments`, `a` and `b` stand for nodes."""

    op: str  # This is its name in our catalogue.
    arguments: tuple[str, ...]
    shapes: tuple[Shape, ...]  # Each node among the arguments has one.
    spelling: str = ""  # The engine writes it so, with {} for each argument.
    meaning: str = ""  # We write it so, where that is not the op called with the arguments.
    is_signed: bool = False  # It takes negative numbers, though its domain is positive.
    has_kink: bool = False
    has_ties: bool = False  # It has a kink where two entries are equal.
    is_optional: bool = False  # Any error on the way forward means that the engine lacks it.
    broadcasts: bool = False
    is_hard: bool = False  # An engine that fails it is only fragile.

    def source(self, *names: str) -> str:
        """The form in the engine's spelling, on the nodes that have these names."""
        given = dict(zip("ab", names))
        return self.spelling.format(*(given.get(x, x) for x in self.arguments))

    def __call__(self, *operands: Operand) -> Operand:
        """The right result, by our own engine."""
        return _function(self.meanings[0])(*operands)

    @property
    def meanings(self) -> tuple[str, ...]:
        if self.meaning:
            return (self.meaning,)
        if self.arguments == ("a",) and self.op in _CONVENTIONS:
            return _CONVENTIONS[self.op]
        return (f"{self.op}({', '.join(self.arguments)})",)

    @property
    def domain(self) -> tuple[float, float]:
        return Curve.of(OPS.get(self.op)).domain

    @property
    def is_reflected(self) -> bool:
        return self.arguments[0] != "a"

    def points(self, random: np.random.Generator) -> Iterator[list[Array]]:
        """Operands to try it on. They have few digits, and no two entries are equal."""
        low, high = self.domain
        # At 1 and 2, many wrong rules give the right number.
        sizes = [x / 10 for x in range(2, 31) if x not in (10, 20) and low <= x / 10 <= high]
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes])
        count = 4 if any(self.shapes) else 6
        for turn in range(count):
            entries = random.choice(sizes, ends[-1], replace=ends[-1] > len(sizes))
            if low < 0 or self.is_signed:
                entries[0::2] *= (-1) ** turn
                entries[1::2] *= (-1) ** (turn // 2)
            if turn == count - 1 and low < 0 and not self.has_kink:
                entries[0] = 0.0
            yield [x.reshape(shape) for x, shape in zip(np.split(entries, ends), self.shapes)]

    def accepts(self, operand: Array) -> bool:
        """Whether these numbers are inside the op's domain, and well away from its kinks."""
        low, high = self.domain
        if self.has_kink and np.abs(operand).min() < 0.05:
            return False
        if self.is_signed:
            operand = np.abs(operand)
        return bool(low <= operand.min() and operand.max() <= high)


@functools.lru_cache(1024)
def _function(meaning: str) -> Function:
    function: Function = eval(f"lambda a, b=None: {meaning}", dict(FUNCTIONS))
    return function


def catalogue(arrays: bool) -> list[Form]:
    """All the forms, with the most basic first."""
    if not arrays:
        return [*_entry_by_entry(())]
    return [*_entry_by_entry(MATRIX), *_reductions(), *_products(), *_moves()]


def one_entry_catalogue() -> list[Form]:
    """The forms on arrays of one entry, whose results need no reduction to start backward from."""
    return [replace(x, shapes=((1, 1),) * len(x.shapes)) for x in catalogue(arrays=False)]


def _entry_by_entry(shape: Shape) -> Iterator[Form]:
    one, two = (shape,), (shape, shape)
    for op, sign in _ARITHMETIC.items():
        plain = Form(op, ("a", "b"), two, f"{{}} {sign} {{}}", is_signed=True)
        yield plain
        if shape:
            yield replace(plain, shapes=((), ()))
            for small in (3,), (2, 1), (1, 3), ():
                yield replace(plain, shapes=(shape, small), broadcasts=True)
                yield replace(plain, shapes=(small, shape), broadcasts=True)
            yield replace(plain, shapes=((2, 1), (3,)), broadcasts=True)
            yield replace(plain, shapes=((2, 3, 2), (3, 1)), broadcasts=True)
        for arguments in ("a", "2.5"), ("a", "3"), ("2.5", "a"):
            yield replace(plain, arguments=arguments, shapes=one, broadcasts=bool(shape))
    yield Form("negative", ("a",), one, "-{}")
    yield Form("power", ("a", "b"), two, "{} ** {}", is_optional=True)
    for exponent in "3", "2", "-1", "0.5":
        yield Form("power", ("a", exponent), one, "{} ** {}", is_signed=exponent != "0.5")
    yield Form("power", ("2.5", "a"), one, "{} ** {}", is_optional=True)
    yield from (Form(op, ("a",), one) for op in _SMOOTH)
    yield from (Form(op, ("a",), one, has_kink=True) for op in _KINKED)
    yield Form("leaky_relu", ("a", "0.3"), one, has_kink=True, is_optional=True)
    yield Form("abs", ("a",), one, "abs({})", has_kink=True)
    for op in "maximum", "minimum":
        yield Form(op, ("a", "b"), two, has_kink=True, has_ties=True, is_optional=True)


def _reductions() -> Iterator[Form]:
    for op in "sum", "mean", "max", "min":
        whole = Form(op, ("a",), (MATRIX,), has_ties=op in ("max", "min"))
        yield whole
        for axis, rest in itertools.product((0, 1, -1), ((), ("keepdims=True",))):
            yield replace(whole, arguments=("a", f"axis={axis}", *rest))
        yield replace(whole, arguments=("a", "axis=1"), shapes=((2, 3, 4),))
        yield replace(whole, arguments=("a", "axis=(0, 2)"), shapes=((2, 3, 4),), is_hard=True)
    yield from (Form(op, ("a",), (MATRIX,), has_ties=True) for op in ("var", "std"))
    for op in "softmax", "log_softmax":
        for rest in (), ("axis=0",), ("axis=1",):
            yield Form(op, ("a", *rest), (MATRIX,))


def _products() -> Iterator[Form]:
    product = Form("matmul", ("a", "b"), (MATRIX, (3, 4)), "{} @ {}")
    yield product
    for shapes in ((3, 3), (3, 3)), (MATRIX, (3,)), ((2,), MATRIX), ((3,), (3,)):
        yield replace(product, shapes=shapes)
    yield replace(product, shapes=((2, 2, 3), (3, 4)), is_hard=True)


def _moves() -> Iterator[Form]:
    yield Form("transpose", ("a",), (MATRIX,), "{}.T")
    yield Form("transpose", ("a",), (MATRIX,), is_optional=True)
    for op, shape, numbers in ("transpose", (2, 3, 4), (1, 2, 0)), ("reshape", MATRIX, (3, 2)):
        for written in str(numbers), str(numbers)[1:-1]:
            yield Form(
                op, ("a", written), (shape,), meaning=f"{op}(a, {numbers})", is_optional=True
            )
    for key in "1", ":, 1:", "[0, 1, 0]", "[0, 1, 0], [2, 0, 2]":
        yield Form("index", ("a", key), (MATRIX,), "{}[{}]", meaning=f"a[{key}]")
