"""The tree that every notation prints, and the algebra that keeps it tidy.

Each expression is a `Term`: a coefficient, times factors, over divisors. Signs, numbers and other
scalars move up into the outermost term that they can reach, so none is printed twice.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograd_lite.core.floats import FLOAT32, Array, Shape, common_dtype
from autograd_lite.engine import Op, Operand
from autograd_lite.formulas.names import ROWS, Name
from autograd_lite.graph.axes import Axis, axis_name, fates, rows_in
from autograd_lite.ops.arithmetic import add, chain, divide, power
from autograd_lite.ops.facts import Meaning, Printing
from autograd_lite.ops.normalization import mean_op
from autograd_lite.ops.record import unlisted

Lengths = tuple[int, ...]  # Each is an `Axis` where it has a name.
Numeric = Array | float

_counted = unlisted("count", np.positive, elementwise=True, scalar=float, layout="bare")


@dataclass(frozen=True)
class Symbol:
    name: Name
    shape: Lengths = ()


@dataclass(frozen=True)
class Apply:
    op: Op
    arguments: tuple[Term, ...]
    settings: tuple[tuple[str, Hashable], ...] = ()
    shape: Lengths = ()
    symbol: str = ""  # where a notation has its own for the op
    letters: str = "ihpk"  # by which a Σ names the examples, heads, positions and the last axis

    def setting(self, name: str) -> Any:
        return dict(self.settings)[name]

    def fates(self) -> list[list[int | None]]:
        return fates(self.op, self.shape, [x.shape for x in self.arguments], dict(self.settings))

    @property
    def is_a_contraction(self) -> bool:
        """Whether it only multiplies entries and reduces along whole axes, as x W does."""
        meaning = Meaning.of(self.op)
        is_known = meaning.axes and (meaning.linear or meaning.reduces)
        return bool(is_known) and not any(None in axes for axes in self.fates())


@dataclass(frozen=True)
class Sum:
    terms: tuple[Term, ...]
    shape: Lengths = ()


@dataclass(frozen=True)
class Ones:
    shape: Lengths


@dataclass(frozen=True, eq=False)
class Numbers:
    """What stands for a symbol in a worked example."""

    value: Numeric
    shape: Lengths = ()
    decimals: int | None = None
    name: str = ""  # This is the symbol's code.
    is_given: bool = False  # A reader needs all of it, so it is abridged only if it is large.


Factor = Symbol | Apply | Sum | Ones | Numbers


@dataclass(frozen=True)
class Term:
    coefficient: float = 1.0
    factors: tuple[Factor, ...] = ()
    divisors: tuple[Factor, ...] = ()

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        """Kept, since a sum over a long loop looks up all its terms again at each step."""
        return hash((self.coefficient, self.factors, self.divisors))

    @property
    def parts(self) -> tuple[Factor, ...]:
        return self.factors + self.divisors

    @functools.cached_property
    def shape(self) -> Lengths:
        return _joint_shape(self.parts)

    @property
    def alone(self) -> Factor | None:
        """The one factor that this is, if it is no more than that."""
        is_alone = self.coefficient == 1 and len(self.factors) == 1 and not self.divisors
        return self.factors[0] if is_alone else None

    @functools.cached_property
    def size(self) -> int:
        """About how many things a reader must take in. The steps of a loop are read as one."""
        inner = [
            {x.outline: x for x in children(part)}.values() if is_timed(part) else children(part)
            for part in self.parts
        ]
        return sum(x.size for xs in inner for x in xs) + sum(
            not isinstance(x, Sum) for x in self.parts
        )

    @functools.cached_property
    def outline(self) -> Hashable:
        """What is the same at every step of a loop."""
        names = [(x.name.stem, x.name.number) for x in self.parts if isinstance(x, Symbol)]
        return *names, *(
            (getattr(x, "op", None), *(y.outline for y in children(x))) for x in self.parts
        )

    @property
    def name(self) -> Name:
        symbol = self.alone
        assert isinstance(symbol, Symbol)
        return symbol.name

    def scaled_to(self, coefficient: float) -> Term:
        is_same = coefficient == self.coefficient
        return self if is_same else Term(coefficient, self.factors, self.divisors)

    def count(self, axes: Iterable[int]) -> Term:
        """The number of entries along these axes."""
        lengths = [self.shape[at] for at in axes]
        if len(self.shape) > 2 and not any(map(rows_in, lengths)):
            return counted(math.prod(lengths))
        return product(*map(length, lengths))

    def mean(self, axis: Shape) -> Term:
        shape = tuple(1 if at in axis else x for at, x in enumerate(self.shape))
        return apply(mean_op, self, shape=shape, axis=axis, keepdims=True)

    def __neg__(self) -> Term:
        return product(Term(-1.0), self)

    def __add__(self, other: Term) -> Term:
        return total(self, other)

    def __sub__(self, other: Term) -> Term:
        return total(self, -other)

    def __mul__(self, other: Term) -> Term:
        return product(self, other)

    def __truediv__(self, other: Term) -> Term:
        return product(self, Term(divide(1.0, other.coefficient), other.divisors, other.factors))

    def __pow__(self, exponent: float) -> Term:
        return apply(power, self, Term(float(exponent)), shape=self.shape)


def term(factor: Factor) -> Term:
    return Term(1.0, (factor,))


def symbol(name: Name, shape: Lengths = ()) -> Term:
    return term(Symbol(name, shape))


def apply(op: Op, *arguments: Term, shape: Lengths = (), **settings: Hashable) -> Term:
    return term(Apply(op, arguments, tuple(settings.items()), shape))


def ones(shape: Lengths) -> Term:
    return term(Ones(shape)) if shape else Term()


def counted(number: int) -> Term:
    """A count that stays as it is, so that a mean of five is a sum over 5 and not 0.2 times it."""
    return apply(_counted, Term(float(number))) if number > 1 else Term(float(number))


def length(axis: int) -> Term:
    if not (isinstance(axis, Axis) and axis.per_row):
        return Term(float(axis))
    return Term(float(axis.per_row)) * symbol(replace(ROWS, stem=axis.rows_letter)) + Term(
        float(axis.fixed)
    )


def children(part: Factor) -> tuple[Term, ...]:
    return (
        part.terms if isinstance(part, Sum) else part.arguments if isinstance(part, Apply) else ()
    )


def is_timed(part: Factor) -> bool:
    """Whether it adds or joins something from each step of a loop."""
    is_list = isinstance(part, Sum) or (isinstance(part, Apply) and part.op.variadic)
    return is_list and any(isinstance(x, Symbol) and x.name.time for x in walk(children(part)[-1]))


def substituted(expression: Term, name: Name, new: Term) -> Term:
    """With `new` in the place of a name, and tidied again."""

    def visit(part: Factor) -> Term:
        inner = tuple(substituted(x, name, new) for x in children(part))
        if isinstance(part, Apply):
            call = replace(part, arguments=inner)
            return linear(call) if Meaning.of(part.op).linear else term(call)
        return (
            total(*inner) if inner else new if getattr(part, "name", None) == name else term(part)
        )

    top = product(Term(expression.coefficient), *map(visit, expression.factors))
    return top / product(*map(visit, expression.divisors))


def rewritten(expression: Term, change: Callable[[Factor], Factor]) -> Term:
    """The same structure, with `change` made to each factor, from the innermost out."""

    def visit(part: Factor) -> Factor:
        if isinstance(part, Sum):
            part = Sum(tuple([rewritten(x, change) for x in part.terms]), part.shape)
        elif isinstance(part, Apply):
            inner = tuple([rewritten(x, change) for x in part.arguments])
            part = Apply(part.op, inner, part.settings, part.shape, part.symbol, part.letters)
        return change(part)

    factors, divisors = map(visit, expression.factors), map(visit, expression.divisors)
    return Term(expression.coefficient, tuple(factors), tuple(divisors))


def walk(expression: Term) -> Iterator[Factor]:
    for part in expression.parts:
        yield part
        for child in children(part):
            yield from walk(child)


def product(*terms: Term) -> Term:
    coefficient = functools.reduce(lambda total, x: total * x.coefficient, terms, 1.0)
    if sum(len(x.parts) for x in terms) <= 1 and coefficient > 0:  # There is nothing to tidy.
        return Term(coefficient, *next(((x.factors, x.divisors) for x in terms if x.parts), ()))
    above = Counter(factor for x in terms for factor in x.factors)
    below = Counter(divisor for x in terms for divisor in x.divisors)
    if below and _joint_shape((above - below) + (below - above)) == _joint_shape(above + below):
        above, below = above - below, below - above  # cancel, unless that would lose the shape
    factors, divisors = _with_powers(above), _with_powers(below)
    for filler in [x for x in factors if isinstance(x, Ones)]:
        others = [x for x in factors if x is not filler]
        if _joint_shape(others + divisors) == _joint_shape(factors + divisors):
            factors = others
    if coefficient < 0:  # −(ŷ − y) reads better as (y − ŷ)
        for at, factor in enumerate(factors):
            if isinstance(factor, Sum) and factor.terms[-1].coefficient < 0:
                factors[at] = total(*(-x for x in factor.terms)).factors[0]
                coefficient = -coefficient
                break
    return Term(coefficient, tuple(factors), tuple(divisors))


def _with_powers(factors: Counter[Factor]) -> list[Factor]:
    """Scalars first, and a repeated factor as a power."""
    merged: list[Factor] = []
    for factor, count in factors.items():
        is_a_root = isinstance(factor, Apply) and Printing.of(factor.op).layout == "root"
        if count == 2 and is_a_root and isinstance(under := children(factor)[0].alone, Sum):
            merged.append(under)
        elif count > 1:
            merged.append(Apply(power, (term(factor), Term(count)), (), factor.shape))
        else:
            merged.append(factor)
    return sorted(merged, key=lambda factor: bool(factor.shape))


def total(*terms: Term) -> Term:
    """The sum, with like terms gathered and the positive ones first."""
    flat: list[Term] = []
    for x in terms:
        inner = x.scaled_to(abs(x.coefficient)).alone
        if isinstance(inner, Sum):
            flat += [y if x.coefficient > 0 else -y for y in inner.terms]
        else:
            flat.append(x)
    gathered: dict[Term, float] = {}
    for x in flat:
        key = x.scaled_to(1.0)
        gathered[key] = gathered.get(key, 0.0) + x.coefficient
    shape = _joint_shape(gathered)
    kept = [x.scaled_to(c) for x, c in gathered.items() if c != 0]
    if _joint_shape(kept) != shape:  # a zero stays where it gives the sum its shape
        kept = [x.scaled_to(c) for x, c in gathered.items()]
    if len(kept) < 2:
        return product(*kept) if kept else Term(0.0)
    if all(x.coefficient < 0 for x in kept):
        return Term(-1.0, (Sum(tuple(x.scaled_to(-x.coefficient) for x in kept), shape),))
    return term(Sum(tuple(sorted(kept, key=lambda x: x.coefficient < 0)), shape))


def linear(call: Apply) -> Term:
    """A call that is linear in each argument, such as a sum, with the scalars outside."""

    def select(x: Term, coefficient: float, arrays: bool) -> Term:
        factors = tuple(part for part in x.factors if bool(part.shape) == arrays)
        divisors = tuple(part for part in x.divisors if bool(part.shape) == arrays)
        return Term(coefficient, factors, divisors)

    outside = [select(x, x.coefficient, arrays=False) for x in call.arguments]
    inside = tuple(select(x, 1.0, arrays=True) for x in call.arguments)
    return product(*outside, term(replace(call, arguments=inside)))


def evaluate(expression: Term, values: Mapping[str, Numeric]) -> Numeric:
    """The number or array that `expression` stands for, given each name's value by its code."""

    def lengths(shape: Lengths) -> Shape:
        return tuple(round(float(evaluate(length(axis), values))) for axis in shape)

    def value_of(part: Factor) -> Operand:
        if isinstance(part, Symbol | Numbers):
            return values[part.name.code] if isinstance(part, Symbol) else part.value
        if isinstance(part, Ones):
            return np.ones(lengths(part.shape), FLOAT32)  # it takes the dtype of what it meets
        arguments = [evaluate(x, values) for x in children(part)]
        if isinstance(part, Sum):
            return functools.reduce(add, arguments)
        settings = dict(part.settings)
        if "shape" in settings:
            settings["shape"] = lengths(part.setting("shape"))
        if like := Meaning.of(part.op).like:
            arguments[like] = np.asarray(arguments[like], common_dtype(arguments[:1]))
        return part.op.forward(arguments, settings)

    result: Numeric = expression.coefficient
    factors = [value_of(factor) for factor in expression.factors]
    for value in [*factors, *(divide(1.0, value_of(x)) for x in expression.divisors)]:
        result = value if type(result) is float and result == 1 else chain(result, value)
    return result


def _joint_shape(parts: Iterable[Factor | Term]) -> Lengths:
    """What the parts broadcast to, with the names of their axes."""
    shapes = [part.shape for part in parts]
    if len(shapes) == 1:
        return shapes[0]
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    joint = [max(axes, key=lambda n: (rows_in(n), n != 1, bool(axis_name(n)))) for axes in columns]
    return tuple(joint[::-1])
