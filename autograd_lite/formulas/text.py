"""Print expressions as text. The other printers change the spelling, and keep these brackets."""

from __future__ import annotations

import itertools
import math
import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from autograd_lite.core.floats import abridged, rounded
from autograd_lite.formulas import signs
from autograd_lite.formulas.equations import needs_defining
from autograd_lite.formulas.expressions import (
    Apply,
    Factor,
    Lengths,
    Numbers,
    Numeric,
    Ones,
    Symbol,
    Term,
    length,
    walk,
)
from autograd_lite.formulas.lines import Line, Side
from autograd_lite.formulas.names import Index, Name, derivative
from autograd_lite.formulas.typography import (
    ABOVE,
    BELOW,
    lowered,
    quoted,
    raised,
    with_minus_signs,
)
from autograd_lite.formulas.words import Words, joined, say
from autograd_lite.graph.axes import axis_name, rows_in
from autograd_lite.ops.facts import Curve, Meaning, Printing
from autograd_lite.ops.indexing import ARRAY, WHOLE, key_text, spelled_out

_MOST_GIVEN = 100  # An array that a reader must have is printed whole up to so many entries.


class Binding(IntEnum):
    """How tightly a piece holds together. It gets brackets where a tighter one is needed."""

    SUM, ELEMENTWISE, SIGMA, SIDE_BY_SIDE, POSTFIX, ATOM = range(6)


class Piece(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM


class Row(NamedTuple):
    """One printed row of a line. Only the first has a left side."""

    left: str
    relation: str
    right: str
    remarks: str


class Text:
    minus, elementwise, beside, times, dot, comma = "−", " ⊙ ", " ", " ", " · ", ", "
    half, infinity, gap = "½", "∞", "    "
    space = ""  # What a space between square brackets becomes.
    lowers_numbers = False  # Whether it sets the 2 of a2 as a subscript.
    spellings: Mapping[str, str] = {}

    def __init__(self, language: str = "en") -> None:
        self.language = language
        self.needs: dict[Words, None] = {}  # These sentences explain the signs that it has printed.

    def __call__(self, expression: Term, needed: Binding = Binding.SUM) -> str:
        return self.within(self.term(expression), needed)

    def rows(self, line: Line) -> list[Row]:
        """The line and its steps, less any that repeats the one before."""
        rows: list[Row] = []
        left = self(line.left)
        own = line.remarks if line.axes is None else (*line.remarks, _shape_in_words(line.axes))
        for right, remarks in (*line.before, Side(line.right, own), *line.after):
            row = Row("", self.sign("="), self(right), self.remarks(remarks))
            if rows and rows[-1].right == row.right:
                rows[-1] = rows[-1]._replace(remarks=rows[-1].remarks + row.remarks)
            elif row.right != left or not (line.after or line.before):
                rows.append(row)
        rows[0] = rows[0]._replace(left=left, relation=self.sign(line.relation))
        return rows + [Row("", "", "", self.any(say("where", x))) for x in line.where]

    def remarks(self, remarks: Sequence[Line | Words]) -> str:
        lines = self.comma.join(self.any(x) for x in remarks if isinstance(x, Line))
        texts = [self.any(x) for x in remarks if isinstance(x, Words)]
        if lines:
            texts.append(self.bracketed(lines))
        return "".join(self.gap + x for x in texts)

    def any(self, item: object) -> str:
        """Words, a line, a term, a name or an index."""
        if isinstance(item, Words):
            pieces = string.Formatter().parse(item.pattern(self.language))
            return "".join(
                (self.verbatim(text) if text else "")
                + (self.any(item.parts[int(at)]) if at else "")
                for text, at, _, _ in pieces
            )
        if isinstance(item, Line):
            return "".join("".join(row) for row in self.rows(item))
        if isinstance(item, Term | Name):
            return self(item) if isinstance(item, Term) else self.name(item)
        return self.index(str(item))

    def within(self, piece: Piece, needed: Binding) -> str:
        return piece.text if piece.binding >= needed else self.bracketed(piece.text)

    def term(self, term: Term) -> Piece:
        if not term.coefficient and all(isinstance(x, Ones) for x in term.parts):
            return self.zeros(term)
        term = self.with_roots(term)
        top, bottom = self.fraction(abs(term.coefficient), bool(term.divisors))
        piece = self.product(top, term.factors)
        if bottom != 1 or term.divisors:
            piece = self.quotient(piece, self.product(bottom, term.divisors))
        if term.coefficient < 0:
            return Piece(self.minus + self.within(piece, Binding.ELEMENTWISE), Binding.SUM)
        return piece

    def zeros(self, term: Term) -> Piece:
        return Piece(self.number(0.0))

    def with_roots(self, term: Term) -> Term:
        """1/√3 reads better than 0.5773502692."""
        size = abs(term.coefficient)
        if size % 1 == 0:
            return term
        for number, under in (1.0, ()), (math.pi, (Symbol(Name("π")),)):
            exact = size**2 * number if 1e-3 < size < 1e3 else 0
            top, bottom = Fraction(exact).limit_denominator(100_000).as_integer_ratio()
            is_root = math.isqrt(top) ** 2 == top and (under or math.isqrt(bottom) ** 2 != bottom)
            if is_root and 0 < top < 10_000 and math.isclose(top / bottom, exact, rel_tol=1e-14):
                root = Apply(signs.root, (Term(float(bottom), under),))
                return Term(
                    math.copysign(top**0.5, term.coefficient), term.factors, (*term.divisors, root)
                )
        return term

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
                self.needs[say("entrywise")] = None
            elif any(map(_needs_a_dot, factors[max(at - 1, 0) : at + 1])):
                joint = self.dot
            own = self.within(piece, Binding.SIGMA if is_free else Binding.POSTFIX)
            text = text + joint + own if text else own
        return Piece(text, binding)

    def quotient(self, top: Piece, bottom: Piece) -> Piece:
        text = f"{self.within(top, Binding.ELEMENTWISE)} / {self.within(bottom, Binding.POSTFIX)}"
        return Piece(text, Binding.ELEMENTWISE)

    def factor(self, factor: Factor) -> Piece:
        if isinstance(factor, Symbol):
            return Piece(self.name(factor.name))
        if isinstance(factor, Ones):
            return self.ones(self.lengths(factor.shape))
        if isinstance(factor, Numbers):
            is_negative = np.size(factor.value) == 1 and np.ravel(factor.value)[0] < 0
            is_whole = factor.is_given and np.size(factor.value) <= _MOST_GIVEN
            text = (self.whole_value if is_whole else self.value)(factor.value, factor.decimals)
            return Piece(text, Binding.SUM if is_negative else Binding.ATOM)
        if isinstance(factor, Apply):
            return getattr(self, Printing.of(factor.op).layout)(factor, *factor.arguments)  # type: ignore[no-any-return]
        first, *rest = factor.terms
        text = self(first)
        for x in rest:
            size = self(replace(x, coefficient=abs(x.coefficient)), Binding.ELEMENTWISE)
            text += self.sign("−" if x.coefficient < 0 else "+") + size
        return Piece(text, Binding.SUM)

    def lengths(self, shape: Lengths) -> list[str]:
        return [self(length(axis)) for axis in shape]

    # The layouts, of which each op's record names one.

    def call(self, call: Apply, *arguments: Term) -> Piece:
        texts = [x for at, x in enumerate(self.operands(call)) if at != Meaning.of(call.op).like]
        if call.op.variadic:
            texts = [self.bracketed(self.comma.join(texts), "[]")]
            if kind := _kind_of_join(call):
                self.needs[say(kind)] = None
                return Piece(texts[0])
        if Curve.of(call.op).probabilities == "row" and not _shown_settings(call):
            self.needs[say("softmax")] = None
        if "axis" in dict(_shown_settings(call)):
            self.needs[say("axes from 0")] = None
        for key, value in _shown_settings(call):
            shown = value
            if key == "axis" and isinstance(value, tuple) and len(value) == 1:
                (shown,) = value
            texts.append(self.verbatim(f"{key}={shown}"))
        return self.function(call.symbol or Printing.of(call.op).symbol or call.op.name, *texts)

    def operands(self, call: Apply) -> list[str]:
        texts = [self(argument) for argument in call.arguments]
        test = call.arguments[0].alone
        if Meaning.of(call.op).chooses and isinstance(test, Apply) and Meaning.of(test.op).boolean:
            texts[0] = self.sign(Printing.of(test.op).symbol).join(map(self, test.arguments))
        return texts

    def comparison(self, call: Apply, a: Term, b: Term) -> Piece:
        return self.truth(self(a) + self.sign(Printing.of(call.op).symbol) + self(b))

    def bare(self, call: Apply, x: Term) -> Piece:
        return self.term(x)

    def run(self, call: Apply, first: Term, last: Term, each: Term) -> Piece:
        return Piece(self.comma.join([self(first), self.name(Name("…")), self(last)]))

    def at_step(self, call: Apply, x: Term, step: Term) -> Piece:
        words = self.any(say("at step", step.name.time)) + self.any(say("else 0"))
        return Piece(self.bracketed(self(x, Binding.ELEMENTWISE) + words))

    def places(self, call: Apply) -> Piece:
        places = call.setting("places")
        text = self.comma.join(self.index(str(x)) for x in places)
        if len(places) > 1:
            return Piece(self.bracketed(text))
        return Piece(text, Binding.ATOM if str(places[0]).isalnum() else Binding.SUM)

    def between(self, call: Apply, *arguments: Term) -> Piece:
        return self.truth(self.sign("≤").join(map(self, arguments)))

    def entry_of(self, call: Apply, x: Term, *indices: Term) -> Piece:
        texts = self.indices(",").join(self(at).replace(" ", self.space) for at in indices)
        return Piece(self(x, Binding.ATOM) + self.bracketed(texts, "[]"))

    def extreme(self, call: Apply, x: Term) -> Piece:
        spans = tuple(f"{at.text}={at.low}…{at.last}" for at in call.setting("letters"))
        name = self.name(Name(call.setting("name"), below=spans))
        return Piece(name + self.beside + self(x, Binding.SIGMA), Binding.SIGMA)

    def bars(self, call: Apply, x: Term) -> Piece:
        return Piece(self.bracketed(self(x), "||"))

    def power(self, call: Apply, base: Term, exponent: Term) -> Piece:
        return Piece(self.raised(self(base, Binding.ATOM), exponent), Binding.POSTFIX)

    def root(self, call: Apply, x: Term) -> Piece:
        return Piece(self.radical(self.term(x)), Binding.POSTFIX)

    def matrix_product(self, call: Apply, a: Term, b: Term) -> Piece:
        is_chain = isinstance(a.alone, Apply) and a.alone.op is call.op
        left = Binding.SIDE_BY_SIDE if is_chain else Binding.POSTFIX
        texts = [self._matrix(a, left), self._matrix(b, Binding.POSTFIX)]
        if len(call.shape) > 2:
            self.needs[say("stacks")] = None
        if len(a.shape) == len(b.shape) == 1:
            texts[0] = self.flipped(self(a, Binding.ATOM))
        joint = (
            self.dot if any(isinstance(x, Numbers) for x in (*walk(a), *walk(b))) else self.times
        )
        return Piece(joint.join(texts), Binding.SIDE_BY_SIDE)

    def _matrix(self, x: Term, needed: Binding) -> str:
        call = x.alone
        if not (isinstance(call, Apply) and Meaning.of(call.op).picks):
            return self(x, needed)
        if not only_adds_axes(call) and [name for _, name in _repeats(call)] != ["head"]:
            return self(x, needed)
        if len(x.shape) != 2:  # It is the same for each matrix of a stack.
            return self(call.arguments[0], Binding.POSTFIX)
        column = self(call.arguments[0], Binding.ATOM)
        return self.flipped(column) if call.setting("key")[0] is None else column

    def sliding(self, call: Apply, a: Term, b: Term, *like: Term) -> Piece:
        """A product that slides. What it sums, and which operand it turns, shows in its axes."""
        left, right, *_ = call.fates()
        texts = [self(a, Binding.POSTFIX), self(b, Binding.POSTFIX)]
        if (right[-1] or 0) < 0:
            texts[1] = self.flipped(texts[1])
        text = self.sign(call.symbol or Printing.of(call.op).symbol).join(texts)
        if (left[0] or 0) < 0:
            text = self.sigma("", self._letters(call, "i")) + text
        return Piece(text, Binding.SIGMA)

    def chain(self, call: Apply, *arguments: Term) -> Piece:
        names = [x.name for x in arguments[: len(arguments) // 2 + 1]]
        factors = [self.name(derivative(of, by)) for of, by in itertools.pairwise(names)]
        return Piece(self.dot.join(factors), Binding.SIDE_BY_SIDE)

    def transposed(self, call: Apply, x: Term) -> Piece:
        moved = [at for at, axis in enumerate(call.setting("axes")) if at != axis]
        if moved == [len(x.shape) - 2, len(x.shape) - 1]:
            inner = x.alone
            if isinstance(inner, Apply) and (inner.op, inner.settings) == (call.op, call.settings):
                return Piece(self(inner.arguments[0], Binding.POSTFIX), Binding.POSTFIX)  # (Aᵀ)ᵀ
            if isinstance(x.alone, Apply) and only_adds_axes(x.alone) and len(x.shape) > 2:
                x = x.alone.arguments[0]  # the same for each of a stack
            return Piece(self.flipped(self(x, Binding.ATOM)), Binding.POSTFIX)
        self.needs[say("swap" if len(moved) == 2 else "permute")] = None
        order = moved if len(moved) == 2 else call.setting("axes")
        name = Name("swap" if len(moved) == 2 else "permute", below=tuple(map(str, order)))
        return Piece(self.name(name) + self.bracketed(self(x)))

    def regroup(self, call: Apply, x: Term, *like: Term) -> Piece:
        """The same entries in order, in another shape."""
        if len(call.shape) == 2 < len(x.shape) and call.shape[0] == x.shape[0]:
            self.needs[say("flat")] = None
            return self.function("flat", self(x))
        self.needs[say("regroup")] = None
        lengths = [self(length(axis), Binding.SIDE_BY_SIDE) for axis in call.shape]
        shape = self.sign("×").join(lengths) or self.number(1)
        return Piece(
            self.bracketed(self(x, Binding.SIDE_BY_SIDE) + self.any(say("as", "")) + shape)
        )

    def sum(self, call: Apply, x: Term) -> Piece:
        under = _summed_letters(call, x)
        return self.call(call, x) if under is None else self._sigma(x, self._letters(call, under))

    def statistic(self, call: Apply, x: Term) -> Piece:
        """Such as meanₖ(x), with the letters that a Σ along its axes would have."""
        if (usual := _usual_letters(set(call.setting("axis")), x.shape)) is None:
            return self.call(call, x)
        name = Name(
            Printing.of(call.op).symbol or call.op.name, below=(self._letters(call, usual),)
        )
        return Piece(self.name(name) + self.bracketed(self(x)))

    def _letters(self, call: Apply, usual: str) -> str:
        """The page's own letters for the axes that are usually called so."""
        letters = [call.letters[Apply.letters.index(x)] for x in usual]
        self.needs |= {say(f"index {x}", letter): None for x, letter in zip(usual, letters)}
        if not usual:
            self.needs[say("bare sum")] = None
        return ",".join(letters)

    def indexed_sum(self, call: Apply, x: Term) -> Piece:
        letter = call.setting("letter")
        if call.setting("limits"):
            return self._sigma(x, f"{letter.text}={letter.low}", letter.last)
        if letter.top and not letter.kind:
            self.needs[say("index t", letter.text, letter.last)] = None
        return self._sigma(x, letter.text)

    def _sigma(self, x: Term, under: str, over: str = "") -> Piece:
        return Piece(self.sigma(over, under) + self(x, Binding.SIGMA), Binding.SIGMA)

    def pick(self, call: Apply, x: Term, *arrays: Term) -> Piece:
        if not only_adds_axes(call) and not (repeats := _repeats(call)):
            return Piece(self(x, Binding.ATOM) + self.key(call, arrays))
        if not only_adds_axes(call):
            words = self.any(say("for each", _shape_in_words(repeats)))
            return Piece(self.bracketed(self(x) + words))
        parts = spelled_out(call.setting("key"), len(x.shape))
        if parts[-1] is not None and parts.index(WHOLE) == parts.count(None):
            return self.term(x)  # Broadcasting would add those axes anyway.
        name = "column" if parts[-1] is None else "each"
        self.needs[say(name)] = None
        return self.function(name, self(x))

    def put_back(self, call: Apply, x: Term, like: Term, *arrays: Term) -> Piece:
        if all(part in (None, ..., WHOLE) for part in call.setting("key")):
            return self.term(x)
        place = self.any(say("put at", "")) + self.key(call, arrays) + self.any(say("else 0"))
        return Piece(self.bracketed(self(x, Binding.ELEMENTWISE) + place))

    def key(self, call: Apply, arrays: Sequence[Term]) -> str:
        remaining = iter(arrays)
        self.needs[say("slices")] = None
        parts = [
            self(next(remaining)) if part == ARRAY else self.verbatim(key_text((part,)))
            for part in call.setting("key")
        ]
        return self.bracketed(self.comma.join(parts), "[]")

    # What follows is only spelling.

    def name(self, name: Name) -> str:
        if name.of:
            text = self.derivative(*map(self.name, name.of))
            return self.bracketed(text + self.any(say("direct"))) if name.of[0].is_direct else text
        if name.example:
            name = replace(name, above=f"{name.above}({name.example})")
        if isinstance(name.time, Index) and name.time.letter in ("t", "τ"):
            step = Name("X", time=Index(name.time.letter))
            self.needs[say("step of", step, name.time.letter)] = None
        digits = str(name.number) if isinstance(name.number, int) else ""
        if digits and name.is_beside_steps and self.lowers_numbers:
            name, digits = replace(name, above=f"({digits})", number=None), ""
        indices = name.separator.join(map(str, name.below))
        below = [None if digits else name.number, name.time, None if name.in_brackets else indices]
        text = self.scripted(name, digits, ",".join(str(x) for x in below if x not in (None, "")))
        if name.in_brackets and indices:
            text += self.bracketed(self.indices(indices), "[]")
        return text + self.indices(name.after)

    def indices(self, text: str) -> str:
        return text

    def scripted(self, name: Name, digits: str, below: str) -> str:
        return quoted(name.stem + digits) + raised(name.above) + lowered(below)

    def derivative(self, of: str, by: str) -> str:
        return f"∂{of}/∂{by}"

    def sign(self, sign: str) -> str:
        return f" {self.spellings.get(sign, sign)} "

    def verbatim(self, text: str) -> str:
        return text

    def index(self, text: str) -> str:
        return re.sub(r"(?<=[\w′])([+−])(?=\w)", r" \1 ", text)

    def function(self, name: str, *texts: str) -> Piece:
        return Piece(self.name(Name(name)) + self.bracketed(self.comma.join(texts)))

    def number(self, number: float) -> str:
        return self.infinity if math.isinf(number) else f"{number:.10g}"

    def value(self, value: Numeric, decimals: int | None = None) -> str:
        value = np.ravel(value)[0] if np.size(value) == 1 else value
        text = abridged(value, decimals=decimals)
        if len(text) > 100 and np.size(value) > 24:
            text = abridged(value, decimals=decimals, edge=1)
        return with_minus_signs(text)

    def whole_value(self, value: Numeric, decimals: int | None = None) -> str:
        if np.size(value) <= 24:
            return self.value(value, decimals)

        def nested(x: Numeric) -> str:
            if not np.ndim(x):
                return with_minus_signs(rounded(float(x), decimals=decimals))
            return f"[{', '.join(map(nested, np.asarray(x)))}]"

        return nested(value)

    def bracketed(self, text: str, pair: str = "()") -> str:
        return pair[0] + text + pair[1]

    def raised(self, base: str, exponent: Term) -> str:
        base = f"({base})" if base[-1] in ABOVE.values() and base[-1] != "⁾" else base  # not z¹²
        if not exponent.parts and float(exponent.coefficient).is_integer():
            return base + raised(with_minus_signs(f"{exponent.coefficient:.0f}"))
        text = self(exponent, Binding.ATOM)
        return base + ABOVE.get(text, f"^{text}")

    def radical(self, x: Piece) -> str:
        return f"√{self.within(x, Binding.ATOM)}"

    def flipped(self, base: str) -> str:
        return f"({base})ᵀ" if base[-1] in ABOVE.values() else f"{base}ᵀ"

    def sigma(self, over: str, under: str) -> str:
        if over and not (set(under) <= set(BELOW) and set(over) <= set(ABOVE)):
            return f"Σ_({under}…{over}) "  # Unicode has no small q.
        return f"Σ{lowered(under)}{raised(over)} "

    def truth(self, comparison: str) -> Piece:
        self.needs[say("truth")] = None
        return Piece(self.bracketed(comparison, "[]"))

    def ones(self, lengths: list[str]) -> Piece:
        return self.function("ones", *lengths)


def only_adds_axes(call: Apply) -> bool:
    """Whether it adds axes of length 1, and does nothing else."""
    key = call.setting("key") if Meaning.of(call.op).picks else ()
    is_whole = None in key and all(x in (None, ..., WHOLE) for x in key)
    return is_whole and bool(call.arguments[0].shape) and not _repeats(call)


def _repeats(call: Apply) -> list[tuple[str, str]]:
    """The length and name of each new axis along which its argument is repeated."""
    key = call.setting("key")
    if not all(x in (None, ..., WHOLE) for x in key):
        return []
    parts = zip(spelled_out(key, len(call.arguments[0].shape)), call.shape)
    return [(str(n), axis_name(n)) for part, n in parts if part is None and n != 1]


def _shape_in_words(axes: Sequence[tuple[str, str]]) -> Words:
    """Such as n examples × 3 units."""
    words = [say(f"{'one' if n == '1' else 'many'} {name}".strip(), n) for n, name in axes]
    return joined("by", words) if words else say("a number")


def _kind_of_join(call: Apply) -> str:
    """The steps of a loop, and the gates of one step, need only square brackets."""
    first, axis = call.arguments[0], dict(call.settings).get("axis")
    if isinstance(first.alone, Apply) and Printing.of(first.alone.op).layout == "run":
        return "sequence" if axis == 1 and len(call.arguments) == 1 else ""
    is_timed = any(isinstance(x, Symbol) and x.name.time is not None for x in walk(first))
    return (
        "side by side" if is_timed and axis == len(first.shape) - 1 == len(call.shape) - 1 else ""
    )


def _shown_settings(call: Apply) -> list[tuple[str, object]]:
    def is_usual(value: object) -> bool:  # as softmax's axis is
        return value is False or (not Meaning.of(call.op).axes and value == (len(call.shape) - 1,))

    return [] if needs_defining(call.op) else [x for x in call.settings if not is_usual(x[1])]


def depends_on_layout(call: Apply) -> bool:
    """Whether, as printed, it would be false if rows and columns changed places."""
    op = call.op
    if Meaning.of(op).sums:
        return _summed_letters(call, call.arguments[0]) is None
    if Printing.of(op).layout != "call" or op.elementwise or not op.rules:
        return False
    return bool(_shown_settings(call)) or not call.settings  # then it hides what it does


def _summed_letters(call: Apply, x: Term) -> str | None:
    """A bare Σ sums everything. Σᵢ sums the first axis, Σₖ the last, and Σₚ those between."""
    axes, last = set(call.setting("axis")), len(x.shape) - 1
    if not call.shape:
        return ""
    if last in axes and not call.setting("keepdims"):
        return None  # Σₖ leaves a column, which broadcasts along the rows that it came from
    return _usual_letters(axes, x.shape)


def _usual_letters(axes: set[int], shape: Lengths) -> str | None:
    """A letter stands for all the axes of its kind, so none of those may be left out."""
    kinds = ["h" if axis_name(length) == "head" else "p" for length in shape]
    kinds[0], kinds[-1] = "i", "k"
    if len(shape) > 1 and not rows_in(shape[0]) and any(map(axis_name, shape)):
        kinds[0] = "h" if axis_name(shape[0]) == "head" else ""  # It is no example.
    summed = {kinds[at] for at in axes}
    if "" in summed or any(x in summed and at not in axes for at, x in enumerate(kinds)):
        return None
    return "".join(x for x in Apply.letters if x in summed)


def _needs_a_dot(factor: Factor) -> bool:
    """Whether it would run into its neighbour, as two numbers or two derivatives would."""
    if isinstance(factor, Apply) and Printing.of(factor.op).layout in ("power", "transposed"):
        base = factor.arguments[0]
        return not base.parts or (base.alone is not None and _needs_a_dot(base.alone))
    if isinstance(factor, Apply):
        return Printing.of(factor.op).layout == "bare"
    return isinstance(factor, Numbers) or (isinstance(factor, Symbol) and bool(factor.name.of))
