"""A page of equations, and the numbers that a worked example adds to its lines."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from autograd_lite.core.files import replacing
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Numbers, Numeric, Sum, Symbol, Term
from autograd_lite.formulas.latex import Latex
from autograd_lite.formulas.lines import Line, Section, Side
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Row, Text
from autograd_lite.formulas.typography import with_gaps, wrapped
from autograd_lite.formulas.words import Words, checked_language, listed, say
from autograd_lite.ops.facts import Meaning, Printing

_MOST_PUT_IN = 24  # entries, above which a formula is not repeated with its numbers
_MOST_STEPS = 8  # of a loop, whose numbers are all shown
_WIDTH = 120  # columns, beyond which a row of text is broken
_PAGES = "{\\allowdisplaybreaks\n\\begin{align*}\n%s\n\\end{align*}}"
_FITTED = r"\fit{{{{}}{}}}"  # shrunk if it would run off the paper
_DOCUMENT = r"""\documentclass[fleqn]{article}
\usepackage[T1]{fontenc}
\usepackage{amsmath, graphicx, lmodern}
\usepackage[margin=15mm]{geometry}
\setlength{\mathindent}{0pt}
\newcommand{\fit}[1]{\sbox0{$\displaystyle#1$}\ifdim\wd0>.82\linewidth
  \resizebox{.82\linewidth}{!}{\box0}\else\box0\fi}
\begin{document}
%s
\end{document}
"""


class Derivation:
    """Equations under headings. Print it, call `.latex()`, or show it in a notebook."""

    def __init__(self, sections: Sequence[Section], language: str = "en") -> None:
        self._sections = [section for section in sections if section.lines]
        self._language = checked_language(language)

    def _entries(self) -> Iterator[tuple[int, Line | Words]]:
        """Each heading and line in turn, with how far it is indented."""
        for section in self._sections:
            loops = {line.loop for line in section.lines}
            whole = section.lines[0].loop if len(loops) == 1 else None
            yield 0, listed(section.heading, whole) if whole else section.heading
            for loop, lines in itertools.groupby(section.lines, lambda line: line.loop):
                yield from [(1, loop)] if loop and not whole else []
                for line in (x for whole in lines for x in (whole.entry, whole) if x):
                    yield 2 if loop and not whole else 1, line
            yield from ((1, say("where", x)) for x in section.where)

    def __str__(self) -> str:
        text, rows = Text(self._language), []
        for depth, entry in self._entries():
            found = (
                text.rows(entry) if isinstance(entry, Line) else [Row(text.any(entry), "", "", "")]
            )
            for left, relation, right, remarks in found:
                start = f"{'  ' * depth}{left:{len(found[0].left)}}{relation}"
                if not relation and not left:  # a definition
                    start, (right, gap, remarks) = "  " * (depth + 1), remarks.partition(text.gap)
                    remarks = gap + remarks
                rows += _fitted(start, right, remarks, text.gap) if relation or right else [start]
        return "\n".join(rows)

    __repr__ = __str__

    def latex(self, *, pages: bool = False) -> str:
        """One `aligned` environment, to be set in display mathematics.

        With `pages`, it is an `align*` that stands in text, and may break between any two rows.
        """
        body = self._latex_rows("{}")
        return _PAGES % body if pages else f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"

    def _latex_rows(self, wrapper: str) -> str:
        """`wrapper` is a format for what stands to the right of each &."""
        latex = Latex(self._language)
        cells: list[tuple[str, str]] = []
        above = 0
        for depth, entry in self._entries():
            if above == 2 and depth == 1 and isinstance(entry, Line):
                cells.append(("", f" {latex.any(say('then'))}"))  # no indent shows a loop's end
            above = depth
            if isinstance(entry, Words):
                space = r"\rule{0pt}{1.8em}" if cells and not depth else ""
                cells.append((space, f" {latex.any(entry)}"))
                continue
            for left, relation, right, remarks in latex.rows(entry):
                is_long = len(remarks) > 90 or (bool(remarks) and len(right) > 160)
                is_apart = is_long and bool(right)
                side = relation.lstrip() + right + ("" if is_apart else remarks)
                side = side if right else latex.gap + side
                cells.append((f"{left} ".lstrip(), side))
                if is_apart:
                    cells.append(("", remarks))
        rows = [f"{left}&{wrapper.format(right)}" for left, right in cells]
        ends = [r" \\[0.6em]" if r"\frac" in row else r" \\" for row in rows[:-1]]
        return "\n".join(row + end for row, end in zip(rows, [*ends, ""]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .txt file, or a whole .tex document of as many pages as it needs."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".tex", ".txt"):
            raise ValueError(f"Cannot save a derivation as {path}. End it in .tex or .txt.")
        text = _DOCUMENT % (_PAGES % self._latex_rows(_FITTED)) if suffix == ".tex" else f"{self}\n"
        with replacing(path) as file:
            file.write(text.encode("utf-8"))

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$$"


def _fitted(start: str, formula: str, remarks: str, gap: str) -> list[str]:
    """The rows of text for one step. Remarks go below it if they do not fit beside it."""
    indent = " " * max(len(start) + 1, 8)
    first, *more = wrapped(formula, _WIDTH - len(indent))
    rows = [start + first, *(indent + x for x in more)]
    for remark in filter(None, remarks.split(gap)):
        if len(rows[-1] + gap + remark) <= _WIDTH:
            rows[-1] += gap + remark
        else:
            rows += [indent + x for x in wrapped(remark, _WIDTH - len(indent))]
    return rows


def worked(line: Line, values: Mapping[str, Numeric], decimals: int | None = None) -> Line:
    """The line, followed by its formula with the numbers put in, and by its result."""

    def numbers(x: Term, value: Numeric | None = None) -> Term:
        return e.term(Numbers(e.evaluate(x, values) if value is None else value, x.shape, decimals))

    def put_in(part: Factor) -> Factor:
        if isinstance(part, Symbol):
            code, is_exact = part.name.code, part.name.role in ("count", "rate")
            return Numbers(values[code], part.shape, None if is_exact else decimals, code)
        if isinstance(part, Apply) and Meaning.of(part.op).linear and len(part.arguments) == 1:
            (x,) = part.arguments  # one number needs no Σ and no ᵀ
            if np.size(e.evaluate(x, values)) == 1:
                return x.alone or Sum((x,), part.shape)
        if isinstance(part, Apply) and Meaning.of(part.op).picks:
            is_a_step = len(part.shape) < len(part.arguments[0].shape)  # as xₜ is of x
            return numbers(e.term(part)).factors[0] if is_a_step else part
        return part

    covered = line.covers or [line]  # in the order of its loop, which may run backwards
    results = [
        e.evaluate(x.right, values) if x.relation == "←" else values[x.name.code] for x in covered
    ]
    if line.loop:
        steps = [
            Side(e.symbol(Name("…")))
            if at is None
            else Side(numbers(line.left, results[at]), (say("step count", covered[at].name.time),))
            for at in with_gaps(len(covered), _MOST_STEPS)
        ]
        return replace(line, after=tuple(steps))
    right = covered[0].right
    used = [values[x.name.code] for x in e.walk(right) if isinstance(x, Symbol)]
    is_small = sum(map(np.size, used)) <= _MOST_PUT_IN
    sides = [e.rewritten(right, put_in)] if is_small else []
    # A sequence has three axes, but each of its steps is a table, which can be written out.
    sides = [side for side in sides if all(len(x.shape) <= 2 for x in e.walk(side))]
    sides.append(numbers(line.left, results[0]))
    slopes = dict.fromkeys(
        e.term(x) for x in e.walk(right) if isinstance(x, Apply) and Printing.of(x.op).slope_of
    )
    remarks = tuple(Line(x, numbers(x)) for x in slopes)
    return replace(line, after=(Side(sides[0], remarks), *map(Side, sides[1:])))
