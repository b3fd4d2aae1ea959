"""The tree that every notation prints, and the algebra that keeps it tidy.

Each expression is a `Term`: a coefficient, times factors, over divisors. Signs, numbers and other
scalars move up into the outermost term that they can reach, so none is printed twice.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograd_lite.core.op import Op
from autograd_lite.formulas.names import Name
from autograd_lite.ops.arithmetic import add, chain, divide, power

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Symbol:
    name: Name
    shape: Shape = ()


@dataclass(frozen=True)
class Apply:
    op: Op
    arguments: tuple[Term, ...]
    settings: tuple[tuple[str, Any], ...] = ()
    shape: Shape = ()

    def setting(self, name: str) -> Any:
        return dict(self.settings)[name]


@dataclass(frozen=True)
class Sum:
    terms: tuple[Term, ...]
    shape: Shape = ()


Factor = Symbol | Apply | Sum


@dataclass(frozen=True)
class Term:
    coefficient: float = 1.0
    factors: tuple[Factor, ...] = ()
    divisors: tuple[Factor, ...] = ()

    @property
    def parts(self) -> tuple[Factor, ...]:
        return self.factors + self.divisors

    @property
    def shape(self) -> Shape:
        return _joint_shape(self.parts)

    @property
    def alone(self) -> Factor | None:
        """The one factor that this is, if it is no more than that."""
        is_alone = self.coefficient == 1 and len(self.factors) == 1 and not self.divisors
        return self.factors[0] if is_alone else None

    @functools.cached_property
    def size(self) -> int:
        """About how many things a reader must take in."""
        return sum(
            1 + sum(x.size for x in children(part)) - isinstance(part, Sum) for part in self.parts
        )

    def __neg__(self) -> Term:
        return product(Term(-1.0), self)


@dataclass(frozen=True)
class Line:
    left: Term
    right: Term
    relation: str = "="
    remarks: tuple[Line, ...] = ()  # shown beside it

    @property
    def name(self) -> Name:
        symbol = self.left.alone
        assert isinstance(symbol, Symbol)
        return symbol.name


# An array of ones. Its arguments are its lengths, of which one may be the number of rows.
ones = Op("ones", lambda *lengths, dtype: np.ones([round(n) for n in lengths], dtype), ())


def term(factor: Factor) -> Term:
    return Term(1.0, (factor,))


def symbol(name: Name, shape: Shape = ()) -> Term:
    return term(Symbol(name, shape))


def apply(op: Op, *arguments: Term, shape: Shape = (), **settings: Any) -> Term:
    return term(Apply(op, arguments, tuple(settings.items()), shape))


def children(part: Factor) -> tuple[Term, ...]:
    return (
        () if isinstance(part, Symbol) else part.terms if isinstance(part, Sum) else part.arguments
    )


def walk(expression: Term) -> Iterator[Factor]:
    for part in expression.parts:
        yield part
        for child in children(part):
            yield from walk(child)


def product(*terms: Term) -> Term:
    coefficient = functools.reduce(lambda total, x: total * x.coefficient, terms, 1.0)
    above = Counter(factor for x in terms for factor in x.factors)
    below = Counter(divisor for x in terms for divisor in x.divisors)
    if _joint_shape((above - below) + (below - above)) == _joint_shape(above + below):
        above, below = above - below, below - above  # cancel, unless that would lose the shape
    factors, divisors = _with_powers(above), _with_powers(below)
    for filler in [x for x in factors if isinstance(x, Apply) and x.op is ones]:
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
    merged = [
        factor if count == 1 else Apply(power, (term(factor), Term(count)), (), factor.shape)
        for factor, count in factors.items()
    ]
    return sorted(merged, key=lambda factor: bool(factor.shape))


def reciprocal(x: Term) -> Term:
    return Term(divide(1.0, x.coefficient), x.divisors, x.factors)


def total(*terms: Term) -> Term:
    """The sum, with like terms gathered and the positive ones first."""
    flat: list[Term] = []
    for x in terms:
        inner = replace(x, coefficient=abs(x.coefficient)).alone
        if isinstance(inner, Sum):
            flat += [y if x.coefficient > 0 else -y for y in inner.terms]
        else:
            flat.append(x)
    gathered: dict[Term, float] = {}
    for x in flat:
        key = replace(x, coefficient=1.0)
        gathered[key] = gathered.get(key, 0.0) + x.coefficient
    shape = _joint_shape(gathered)
    kept = [replace(x, coefficient=c) for x, c in gathered.items() if c != 0]
    if _joint_shape(kept) != shape:  # a zero stays where it gives the sum its shape
        kept = [replace(x, coefficient=c) for x, c in gathered.items()]
    if len(kept) < 2:
        return product(*kept) if kept else Term(0.0)
    if all(x.coefficient < 0 for x in kept):
        return Term(
            -1.0, (Sum(tuple(replace(x, coefficient=-x.coefficient) for x in kept), shape),)
        )
    return term(Sum(tuple(sorted(kept, key=lambda x: x.coefficient < 0)), shape))


def linear(op: Op, *arguments: Term, shape: Shape, **settings: Any) -> Term:
    """Apply an op that is linear in each argument, such as a sum, with the scalars outside."""

    def select(x: Term, coefficient: float, arrays: bool) -> Term:
        factors = tuple(part for part in x.factors if bool(part.shape) == arrays)
        divisors = tuple(part for part in x.divisors if bool(part.shape) == arrays)
        return Term(coefficient, factors, divisors)

    outside = [select(x, x.coefficient, arrays=False) for x in arguments]
    inside = [select(x, 1.0, arrays=True) for x in arguments]
    return product(*outside, apply(op, *inside, shape=shape, **settings))


def evaluate(expression: Term, values: Mapping[Name, Any]) -> Any:
    """The number or array that `expression` stands for."""

    def value_of(part: Factor) -> Any:
        if isinstance(part, Symbol):
            return values[part.name]
        arguments = tuple(evaluate(x, values) for x in children(part))
        if isinstance(part, Sum):
            return functools.reduce(add, arguments)
        return part.op.compute(arguments, dict(part.settings))

    result = expression.coefficient
    factors = [value_of(factor) for factor in expression.factors]
    for value in [*factors, *(divide(1.0, value_of(x)) for x in expression.divisors)]:
        result = value if type(result) is float and result == 1 else chain(result, value)
    return result


def _joint_shape(parts: Any) -> Shape:
    shapes = {part.shape for part in parts} - {()}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes) if shapes else ()
