"""A page of equations, and `derive`, which writes one for any labelled graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograd_lite.engine import Node, topological_order
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.expressions import Apply, Factor, Line, Numbers, Side, Symbol, Term
from autograd_lite.formulas.latex import Latex
from autograd_lite.formulas.names import Names
from autograd_lite.formulas.rules import definitions, with_gradients
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import Words, checked_language, listed, say

_MOST_PUT_IN = 24  # entries, above which a formula is not repeated with its numbers


@dataclass
class Section:
    kind: str  # "forward", "backward" and so on: the key of its heading's first word
    lines: Sequence[Line]
    notes: Sequence[Words] = ()  # the rest of its heading
    where: Sequence[Line] = ()

    @property
    def heading(self) -> Words:
        return listed(say(self.kind), *self.notes)


class Derivation:
    """Equations under headings. Print it, call `.latex()`, or show it in a notebook."""

    def __init__(self, sections: Sequence[Section], language: str = "en") -> None:
        self._sections = [section for section in sections if section.lines]
        self._language = checked_language(language)

    def __str__(self) -> str:
        text, rows = Text(self._language), []
        for section in self._sections:
            rows.append(text.any(section.heading))
            for line in section.lines:
                found = text.rows(line)
                rows += [f"  {x.left:{len(found[0].left)}}{''.join(x[1:])}" for x in found]
            rows += [f"  {text.any(say('where', x))}" for x in section.where]
        return "\n".join(rows)

    __repr__ = __str__

    def latex(self) -> str:
        """One `aligned` environment, to be set in display mathematics."""
        latex = Latex(self._language)
        rows: list[str] = []
        for section in self._sections:
            rows.append(r"\rule{0pt}{1.8em}" * bool(rows) + f"& {latex.any(section.heading)}")
            for row in (row for line in section.lines for row in latex.rows(line)):
                rows.append(f"{row.left} &{''.join(row[1:]).lstrip()}".lstrip())
            rows += [f"& {latex.any(say('where', x))}" for x in section.where]
        ends = [r" \\[0.6em]" if r"\frac" in row else r" \\" for row in rows[:-1]]
        body = [row + end for row, end in zip(rows, [*ends, ""])]
        return "\n".join([r"\begin{aligned}", *body, r"\end{aligned}"])

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$$"


def worked(line: Line, values: Mapping[str, Any], result: Any, decimals: int | None = None) -> Line:
    """The line, followed by its formula with the numbers put in, and by its `result`."""

    def put_in(part: Factor) -> Factor:
        if isinstance(part, Symbol):
            return Numbers(values[part.name.code], part.shape, decimals)
        if isinstance(part, Apply) and part.op.linear and len(part.arguments) == 1:
            (x,) = part.arguments  # one number needs no Σ and no ᵀ
            if np.size(e.evaluate(x, values)) == 1:
                return x.alone or e.Sum((x,), part.shape)
        return part

    used = [values[x.name.code] for x in e.walk(line.right) if isinstance(x, Symbol)]
    steps = [e.rewritten(line.right, put_in)] * (sum(map(np.size, used)) <= _MOST_PUT_IN)
    steps.append(e.term(Numbers(result, line.left.shape, decimals)))
    return replace(line, after=tuple(map(Side, steps)))


def where_lines(equations: Equations, others: Iterable[Term] = ()) -> list[Line]:
    """Define what a reader could not know: constants, and functions such as σ′."""
    expressions = [line.right for line in equations.forward + equations.backward]
    found = definitions([*expressions, *others], for_code=False)
    lines = [Line(e.term(x.call), x.result, remarks=tuple(x.steps)) for x in found]
    for name, value in equations.constants.items():
        lines.append(Line(e.symbol(name), e.term(Numbers(value))))
    return lines


def derive(root: Node) -> Derivation:
    """The chain rule for the graph under `root`, with a line for each labelled node."""
    if not isinstance(root, Node):
        raise TypeError(
            f"derive takes a node, not a {type(root).__name__}. For a model, use nn.derive."
        )
    names, order = Names(), topological_order([root])
    named = {node: [names.new(node.label)] for node in order if node.label is not None}
    for node in order:
        if node is root and node not in named:
            named[node] = [names.new("y" if root.shape else "L")]
        elif node.op is None and node.requires_grad and node not in named:
            named[node] = [names.numbered("v")]

    (top,), seed, notes = named[root], Term(), []
    if root.shape:
        top = names.new("L")
        seed = e.symbol(names.derivative(top, named[root][0]), root.shape)
        notes = [say("any scalar")]
    signals = {
        node: names.derivative(top, name)
        for node, (name,) in named.items()
        if node.requires_grad and (node is not root or node.op is None)
    }
    equations = Equations(with_gradients(Source(named, root), signals, seed), names, textbook=True)
    return Derivation(
        [
            Section("forward", equations.forward),
            Section("backward", equations.backward, notes, where_lines(equations)),
        ]
    )
