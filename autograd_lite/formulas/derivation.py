"""A page of equations, and `derive`, which writes one for any labelled graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite.core.node import Node, topological_order
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.expressions import Line, Symbol, Term
from autograd_lite.formulas.latex import Latex
from autograd_lite.formulas.names import Name, Names, latex_name, latex_text
from autograd_lite.formulas.notation import Text
from autograd_lite.formulas.rules import definitions, with_gradients

_MOST_PUT_IN = 24  # entries, above which a formula is not repeated with its numbers


@dataclass
class Section:
    heading: str
    lines: Sequence[Line]
    where: Sequence[Line] = ()


class Derivation:
    """Equations under headings. Print it, call `.latex()`, or show it in a notebook."""

    def __init__(
        self, sections: Sequence[Section], values: Mapping[Name, Any] | None = None
    ) -> None:
        self._sections = [section for section in sections if section.lines]
        self._values = values

    def __str__(self) -> str:
        text, rows = Text(), []
        for section in self._sections:
            rows.append(section.heading)
            rows += [f"  {row}" for line in section.lines for row in self._rows(line)]
            rows += [f"  where {text.line(line)}" for line in section.where]
        return "\n".join(rows)

    __repr__ = __str__

    def latex(self) -> str:
        """One `aligned` environment, to be set in display mathematics."""
        latex = Latex()
        rows: list[str] = []
        for section in self._sections:
            rows.append(r"\rule{0pt}{1.8em}" * bool(rows) + f"& {_latex_words(section.heading)}")
            for line in section.lines:
                first, *rest = self._steps(line, Latex)
                relation = latex.spelled(line.relation)
                rows.append(f"{latex(line.left)} &{relation} {first}{latex.remarks(line)}")
                rows += [f"&= {step}" for step in rest]
            rows += [rf"& \text{{where }} {latex.line(line)}" for line in section.where]
        ends = [r" \\[0.6em]" if r"\frac" in row else r" \\" for row in rows[:-1]]
        body = [row + end for row, end in zip(rows, [*ends, ""])]
        return "\n".join([r"\begin{aligned}", *body, r"\end{aligned}"])

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$$"

    def _rows(self, line: Line) -> list[str]:
        left, (first, *rest) = Text()(line.left), self._steps(line, Text)
        top = f"{left} {line.relation} {first}{Text().remarks(line)}"
        return [top, *(f"{' ' * len(left)} = {step}" for step in rest)]

    def _steps(self, line: Line, notation: type[Text]) -> list[str]:
        """The formula and, in a worked example, the formula with its numbers, and the result."""
        formula, values = notation()(line.right), self._values
        if values is None:
            return [formula]
        is_update = line.relation != "="
        result = notation().value(
            e.evaluate(line.right, values) if is_update else values[line.name]
        )
        if line.left == line.right:  # a given
            return [result]
        used = [values[x.name] for x in e.walk(line.right) if isinstance(x, Symbol)]
        steps = [formula, result]
        if sum(map(np.size, used)) <= _MOST_PUT_IN:
            steps.insert(1, notation(values)(line.right))
        return list(dict.fromkeys(steps))


def _latex_words(heading: str) -> str:
    """A heading, whose words in the lecture's symbols are set as mathematics."""
    special = {"−∂L/∂a": r"-\partial L / \partial a", "Σᵢ": r"\textstyle\sum_i"}
    words = [
        special.get(word) or (latex_name if len(word) == 1 and word != "a" else latex_text)(word)
        for word in heading.split()
    ]
    return r"\ ".join(words)


def where_lines(equations: Equations, others: Iterable[Term] = ()) -> list[Line]:
    """Define what a reader could not know: constants, and functions such as σ′."""
    expressions = [line.right for line in equations.forward + equations.backward]
    found = definitions([*expressions, *others], for_code=False)
    lines = [Line(e.term(x.call), x.result, remarks=tuple(x.steps)) for x in found]
    for name, value in equations.constants.items():
        lines.append(
            Line(e.symbol(name), e.symbol(Name(Text().value(value), Latex().value(value))))
        )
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

    (top,), seed, heading = named[root], Term(), "Backward"
    if root.shape:
        top = names.new("L")
        seed = e.symbol(names.derivative(top, named[root][0]), root.shape)
        heading = "Backward, from the gradient of any scalar that is computed from the result"
    signals = {
        node: names.derivative(top, name)
        for node, (name,) in named.items()
        if node.requires_grad and (node is not root or node.op is None)
    }
    equations = Equations(with_gradients(Source(named, root), signals, seed), names, textbook=True)
    return Derivation(
        [
            Section("Forward", equations.forward),
            Section(heading, equations.backward, where_lines(equations)),
        ]
    )
