"""Why each line is true: its definition, then the chain rule with one factor a link.

A link joins two named nodes. Its factor is read from the rules of the ops between them.
"""

from __future__ import annotations

import copy
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from autograd_lite.core.floats import nodes_among
from autograd_lite.engine import Node, new_node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import LONG, Equations, Source
from autograd_lite.formulas.expressions import Apply, Term
from autograd_lite.formulas.lines import Line, Side
from autograd_lite.formulas.names import Name, derivative
from autograd_lite.formulas.rules import with_gradients
from autograd_lite.formulas.words import listed, say
from autograd_lite.graph.axes import Axes
from autograd_lite.graph.tracing import record
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.record import unlisted

UPSTREAM = Name("v", role="upstream")  # in a link's formula, the gradient that arrives
_MOST_PATHS, _MOST_LINKS = 8, 8  # that a line can show, unless they are the steps of a loop

# ∂L/∂c · ∂c/∂b · ∂b/∂a. Its arguments are L, c, b, a, and then the formula of each link.
chain_rule = unlisted("chain_rule", np.multiply, layout="chain")


def nodes_and_links(call: Apply) -> tuple[list[Any], tuple[Term, ...]]:
    count = len(call.arguments) // 2 + 1
    return [x.alone for x in call.arguments[:count]], call.arguments[count:]


class Steps:
    """For `equations` whose signals are `sign` times a derivative of `top`."""

    def __init__(
        self, equations: Equations, top: Name, sign: float, seed: Term | None = None
    ) -> None:
        self.equations, self.top, self.sign = equations, top, sign
        self.subjects = equations.subjects
        self.signals = {node: name for name, node in equations.subjects.items()}
        self.seed = seed or Term(sign)
        self.onward: dict[Node, dict[Node, Term]] = defaultdict(dict)
        for node in filter(lambda node: node.op, equations.forward_names):
            for source, link in self._links_into(node):
                self.onward[source][node] = link

    def _links_into(self, end: Node) -> Iterator[tuple[Node, Term]]:
        """Run the backward loop on a copy of what lies between `end` and earlier named nodes."""
        named, inside = self.equations.forward_names, [end]
        for node in inside:
            inside += set(
                nodes_among(node.operands if node is end or node not in named else ())
            ) - set(inside)
        copies: dict[Node, Node] = {}
        for node in sorted(inside, key=lambda node: node.serial):
            operands = tuple(copies.get(x, x) if isinstance(x, Node) else x for x in node.operands)
            is_leaf = node is not end and (node in named or node.op is None)
            copies[node] = (
                new_node(copy.copy(node.raw))
                if is_leaf
                else record(node.op, operands, node.settings, node.raw)
            )
            copies[node].requires_grad = True
        known = {x: self.equations.terms[node] for node, x in copies.items() if x.op is None}
        sources = {
            node: Name("", code=str(node.serial))
            for node in copies
            if node in named and node is not end
        }
        axes = Axes({x: self.equations.axes.of(node) for node, x in copies.items()})
        source = Source({copies[end]: named[end][-1:]}, copies[end], known, axes=axes)
        wanted = {
            copies[node]: name for node, name in sources.items() if node in self.signals or node.op
        }
        source = with_gradients(source, wanted, e.symbol(UPSTREAM, axes[copies[end]]))
        lines = Equations(source, self.equations.names, True, self.equations).backward
        found = {line.name: line.right for line in lines}
        return ((node, found[name]) for node, name in sources.items() if name in found)

    def line(self, line: Line, is_signal: bool = True) -> Line:
        """With its steps. A weight's line is about the derivative itself, and is no signal."""
        node = self.subjects.get(line.name)
        if node is None:
            return line
        sign, paths = Term(self.sign if is_signal else 1.0), self._paths(node)
        subject = self._symbol(node)
        slope = e.symbol(derivative(self.top, subject.name), subject.shape)
        before = [] if line.name.of else [Side(sign * slope)]
        if paths:
            chains = [self._chain(path) for path in paths]
            stops = list(dict.fromkeys(self._symbol(path[-1]) for path in paths))
            is_direct = all(len(path) == 2 for path in paths) and stops == [e.symbol(self.top)]
            if len(paths) > 1:
                reason = say("paths", subject, e.symbol(self.top))
            else:
                through = [
                    self._symbol(x) for x in paths[0][1:] if self._symbol(x) != e.symbol(self.top)
                ]
                reason = say(
                    "one path",
                    subject,
                    e.symbol(self.top),
                    listed(*through or [e.symbol(self.top)]),
                )
            composed = e.total(*map(self._composed, paths)) * sign * Term(self.sign)
            if _is_unwieldy(composed, line):
                composed = line.right
            values = dict.fromkeys(x for path in paths[:_MOST_PATHS] for x in self._values(path))
            is_loop = len(paths) > _MOST_PATHS or (line.name.of and any(x.name.time for x in stops))
            if not is_direct:
                before.append(Side(sign * e.total(*chains), (reason,)))
                before.append(Side(composed, () if is_loop else tuple(values)))
        return replace(line, before=tuple(before), remarks=())

    def _symbol(self, node: Node) -> Term:
        names = self.equations.forward_names[node]
        return e.symbol(names[0 if node in self.signals else -1], self.equations.axes[node])

    def _end(self, start: Node, end: Node) -> Term:
        """∂L/∂h is all of h's effect on L. If one link is only a part of that, it must say so."""
        is_part = self._symbol(end).name == self.top and len(self.onward[start]) > 1
        return e.symbol(replace(self.top, is_direct=True)) if is_part else self._symbol(end)

    def _paths(self, start: Node) -> list[list[Node]]:
        """Each way forward, as far as the next node whose signal is known, or to the end."""
        found, pending = [], [[start]]
        for path in pending:
            for node in self.onward[path[-1]]:
                if node in self.signals or node is self.equations.root:
                    found.append([*path, node])
                elif len(path) < _MOST_LINKS and len(pending) < 10_000:
                    pending.append([*path, node])
                else:
                    return []
        kinds = {tuple(self._symbol(x).outline for x in path) for path in found}
        return found if len(kinds) <= _MOST_PATHS else []

    def _chain(self, path: list[Node]) -> Term:
        ends = [self._end(a, b) for a, b in itertools.pairwise(path)]
        symbols = [*ends[::-1], self._symbol(path[0])]
        links = [self.onward[a][b] for a, b in itertools.pairwise(path)][::-1]
        if symbols[0].name.code != self.top.code:
            symbols, links = [e.symbol(self.top), *symbols], [Term(), *links]
        return e.apply(chain_rule, *symbols, *links, shape=symbols[-1].shape)

    def _composed(self, path: list[Node]) -> Term:
        result = self.seed
        if path[-1] is not self.equations.root:
            result = e.symbol(self.signals[path[-1]], self._symbol(path[-1]).shape)
        for a, b in reversed(list(itertools.pairwise(path))):
            result = e.substituted(self.onward[a][b], UPSTREAM, result)
        return result

    def _values(self, path: list[Node]) -> Iterator[Line]:
        """Each factor that is a matrix by which the gradient is multiplied from the right."""
        for a, b in reversed(list(itertools.pairwise(path))):
            link, of, by = self.onward[a][b], self._end(a, b), self._symbol(a)
            upstream, only = e.symbol(UPSTREAM, of.shape), link.alone
            name = e.symbol(derivative(of.name, by.name))
            if (
                isinstance(only, Apply)
                and Meaning.of(only.op).product
                and only.arguments[0] == upstream
            ):
                yield Line(name, only.arguments[1])
            elif (
                upstream.alone in link.factors
                and sum(x == upstream.alone for x in e.walk(link)) == 1
            ):
                rest = replace(link, factors=tuple(x for x in link.factors if x != upstream.alone))
                if of.shape in ((), by.shape):
                    yield Line(name, e.apply(diagonal, rest) if of.shape and rest.shape else rest)


def _is_unwieldy(composed: Term, line: Line) -> bool:
    """Whether the paths' products only repeat the line: reordered, at length, or in slices."""
    if all(isinstance(x.alone, e.Sum) for x in (composed, line.right)):
        terms, others = (set(e.children(x.factors[0])) for x in (composed, line.right))
        if terms == others:
            return True
    slices = [
        x
        for x in e.walk(composed)
        if isinstance(x, Apply) and (Meaning.of(x.op).picks or Meaning.of(x.op).reverses)
    ]
    has_steps = any(isinstance(x, e.Symbol) and x.name.time for x in e.walk(line.right))
    return bool(slices and has_steps) or composed.size > max(2 * LONG, line.right.size)


diagonal = unlisted("diag", np.diag)
