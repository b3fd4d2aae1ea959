"""Print expressions as text. LaTeX and Python change the spelling, and keep these brackets."""

from __future__ import annotations

import math
from collections.abc import Mapping
from enum import IntEnum
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from autograd_lite.core.floats import abridged
from autograd_lite.core.op import Op
from autograd_lite.formulas.expressions import Apply, Factor, Line, Sum, Symbol, Term, evaluate
from autograd_lite.formulas.names import Name, quoted
from autograd_lite.ops.arithmetic import power
from autograd_lite.ops.indexing import index, key_text, scatter
from autograd_lite.ops.linalg import matmul_op
from autograd_lite.ops.piecewise import abs as absolute
from autograd_lite.ops.piecewise import where
from autograd_lite.ops.reductions import sum_op
from autograd_lite.ops.shapes import transpose_op

SUBSCRIPTS = str.maketrans("0123456789=ijklmprtuv", "₀₁₂₃₄₅₆₇₈₉₌ᵢⱼₖₗₘₚᵣₜᵤᵥ")
SUPERSCRIPTS = str.maketrans("0123456789-()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁽⁾")

# The index form's Σ, whose `under` setting is what stands beneath it.
sum_over = Op("sum_over", np.sum, ())


class Binding(IntEnum):
    """How tightly a piece holds together. It gets brackets where a tighter one is needed."""

    SUM, ELEMENTWISE, SIGMA, SIDE_BY_SIDE, POSTFIX, ATOM = range(6)


class Piece(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM


class Text:
    """With `values`, each symbol is shown as the numbers that it stands for."""

    minus, elementwise, beside, matrix_product, dot = "−", " ⊙ ", " ", " ", " · "
    half, infinity, gap = "½", "∞", "    "
    spellings: Mapping[str, str] = {}

    def __init__(self, values: Mapping[Name, Any] | None = None) -> None:
        self.values = values
        if values is not None:
            self.beside = self.matrix_product = self.dot

    def __call__(self, expression: Term, needed: Binding = Binding.SUM) -> str:
        return self.within(self.term(expression), needed)

    def line(self, line: Line) -> str:
        equation = f"{self(line.left)} {self.spelled(line.relation)} {self(line.right)}"
        return equation + self.remarks(line)

    def remarks(self, line: Line) -> str:
        text = ", ".join(map(self.line, line.remarks))
        return self.gap + self.bracketed(text) if text else ""

    def within(self, piece: Piece, needed: Binding) -> str:
        return piece.text if piece.binding >= needed else self.bracketed(piece.text)

    def term(self, term: Term) -> Piece:
        top, bottom = self.fraction(abs(term.coefficient), bool(term.divisors))
        piece = self.product(top, term.factors)
        if bottom != 1 or term.divisors:
            piece = self.quotient(piece, self.product(bottom, term.divisors))
        if term.coefficient < 0:
            return Piece(self.minus + self.within(piece, Binding.ELEMENTWISE), Binding.SUM)
        return piece

    def fraction(self, number: float, has_divisors: bool) -> tuple[float, float]:
        """2/3 reads better than 0.666667, and x / (2 n) than 0.5 x / n."""
        if not math.isfinite(number) or number == round(number):
            return number, 1
        near = Fraction(number).limit_denominator(10_000)
        is_exact = math.isclose(near, number, rel_tol=1e-14)
        is_short = math.isclose(float(f"{number:.3g}"), number, rel_tol=1e-14)
        if is_exact and (has_divisors or not is_short) and near.numerator < 100:
            return near.numerator, near.denominator
        return number, 1

    def product(self, number: float, factors: tuple[Factor, ...]) -> Piece:
        pieces = [self.factor(factor) for factor in factors]
        if not pieces:
            return Piece(self.number(number))
        if number == 1 and len(pieces) == 1:
            return pieces[0]
        arrays = sum(bool(factor.shape) for factor in factors)
        text = "" if number == 1 else self.half if number == 0.5 else self.number(number)
        binding = Binding.ELEMENTWISE if arrays > 1 else Binding.SIDE_BY_SIDE
        for at, (factor, piece) in enumerate(zip(factors, pieces)):
            # Only scalars stand before a last, lone array, so a Σ or a matrix product can go bare.
            is_free = at == len(factors) - 1 and arrays <= 1
            if is_free and piece.binding is Binding.SIGMA:
                binding = Binding.SIGMA
            joint = self.beside
            if at and factor.shape and factors[at - 1].shape:
                joint = self.elementwise
            elif (piece.binding >= Binding.POSTFIX and piece.text.lstrip("{")[:1].isdigit()) or any(
                _is_derivative(x) for x in factors[max(at - 1, 0) : at + 1]
            ):
                joint = self.dot
            text += joint * bool(text) + self.within(
                piece, Binding.SIGMA if is_free else Binding.POSTFIX
            )
        return Piece(text, binding)

    def quotient(self, top: Piece, bottom: Piece) -> Piece:
        text = f"{self.within(top, Binding.ELEMENTWISE)} / {self.within(bottom, Binding.POSTFIX)}"
        return Piece(text, Binding.ELEMENTWISE)

    def factor(self, factor: Factor) -> Piece:
        if isinstance(factor, Symbol):
            if self.values is None:
                return Piece(self.name(factor.name))
            text = self.value(self.values[factor.name])
            return Piece(text, Binding.SUM if text.startswith(self.minus) else Binding.ATOM)
        if isinstance(factor, Sum):
            first, *rest = factor.terms
            text = self(first)
            for x in rest:
                size = self(Term(abs(x.coefficient), x.factors, x.divisors), Binding.ELEMENTWISE)
                text += f" {self.minus if x.coefficient < 0 else '+'} {size}"
            return Piece(text, Binding.SUM)
        return self.application(factor)

    def application(self, call: Apply) -> Piece:
        op, arguments = call.op, call.arguments
        x = arguments[0]
        is_one_number = self.values is not None and np.size(evaluate(x, self.values)) == 1
        if is_one_number and op in (transpose_op, sum_op):
            return self.term(x)
        if op is matmul_op:
            is_chain = isinstance(x.alone, Apply) and x.alone.op is op
            left = self(x, Binding.SIDE_BY_SIDE if is_chain else Binding.POSTFIX)
            right = self(arguments[1], Binding.POSTFIX)
            return Piece(left + self.matrix_product + right, Binding.SIDE_BY_SIDE)
        if op is power:
            return self.raised(self(x, Binding.ATOM), arguments[1])
        if op is transpose_op and len(call.shape) == 2:
            return self.transposed(self(x, Binding.ATOM))
        if op is sum_over or (op is sum_op and _sigma_index(call) is not None):
            under = call.setting("under") if op is sum_over else _sigma_index(call)
            if (piece := self.sigma(under, x)) is not None:
                return piece
        if op.boolean:
            return self.truth(self.comparison(call))
        if op in (index, scatter):
            key = key_text(call.setting("key"), map(self, arguments[1 + (op is scatter) :]))
            if op is index:
                return Piece(self(x, Binding.ATOM) + self.verbatim(f"[{key}]"))
            lengths = ", ".join(map(self, _lengths(arguments[1])))
            return self.scattered(self(x), lengths, key)
        texts = [self(argument) for argument in arguments]
        if op is where and isinstance(x.alone, Apply) and x.alone.op.boolean:
            texts[0] = self.comparison(x.alone)
        return self.function(call, texts)

    def comparison(self, call: Apply) -> str:
        return f" {self.spelled(call.op.symbol)} ".join(map(self, call.arguments))

    def function(self, call: Apply, texts: list[str]) -> Piece:
        if call.op is absolute:
            return self.absolute(texts[0])
        if call.op.variadic:
            texts = [f"[{', '.join(texts)}]"]
        for key, value in call.settings:
            is_usual = "softmax" in call.op.name and value == (len(call.shape) - 1,)
            if key != "dtype" and value is not False and not is_usual:
                shown = value[0] if key == "axis" and np.shape(value) == (1,) else value
                texts.append(self.verbatim(f"{key}={shown}"))
        return Piece(self.function_name(call.op) + self.bracketed(", ".join(texts)))

    # What follows is only spelling.

    def spelled(self, sign: str) -> str:
        return self.spellings.get(sign, sign)

    def verbatim(self, text: str) -> str:
        return text

    def name(self, name: Name) -> str:
        return name.text

    def function_name(self, op: Op) -> str:
        return quoted(op.symbol or op.name)

    def number(self, number: float) -> str:
        return self.infinity if math.isinf(number) else f"{number:.10g}"

    def value(self, value: Any) -> str:
        return with_minus_signs(abridged(np.ravel(value)[0] if np.size(value) == 1 else value))

    def bracketed(self, text: str) -> str:
        return f"({text})"

    def raised(self, base: str, exponent: Term) -> Piece:
        if not exponent.parts and float(exponent.coefficient).is_integer():
            return Piece(
                base + f"{exponent.coefficient:.0f}".translate(SUPERSCRIPTS), Binding.POSTFIX
            )
        return Piece(f"{base}^{self(exponent, Binding.ATOM)}", Binding.POSTFIX)

    def transposed(self, base: str) -> Piece:
        return Piece(f"{base}ᵀ", Binding.POSTFIX)

    def sigma(self, under: Any, x: Term) -> Piece | None:
        return Piece(f"Σ{under.translate(SUBSCRIPTS)} {self(x, Binding.SIGMA)}", Binding.SIGMA)

    def truth(self, comparison: str) -> Piece:
        return Piece(f"[{comparison}]")

    def absolute(self, text: str) -> Piece:
        return Piece(f"|{text}|")

    def scattered(self, text: str, lengths: str, key: str) -> Piece:
        where = self.verbatim(f" into zeros({lengths})[{key}]")
        return Piece(self.function_name(scatter) + self.bracketed(text + where))


def with_minus_signs(numbers: str) -> str:
    return numbers.replace("-", "−").replace("e−", "e-")


def _sigma_index(call: Apply) -> str | None:
    """A bare Σ sums everything, Σᵢ sums a matrix's rows together, and Σₖ makes a column of it."""
    rank, axis = len(call.arguments[0].shape), call.setting("axis")
    if not call.shape:
        return ""
    return {(2, (0,)): "i", (2, (1,)): "k" if call.setting("keepdims") else None}.get((rank, axis))


def _is_derivative(factor: Factor) -> bool:
    return isinstance(factor, Symbol) and factor.name.stem == "∂"


def _lengths(ones: Term) -> tuple[Term, ...]:
    return ones.alone.arguments if isinstance(ones.alone, Apply) else ()
