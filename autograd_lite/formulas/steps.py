"""Why each line is true: its definition, then the chain rule with one factor a link.

A link joins two named nodes. Its factor is read from the rules of the ops between them.
"""

from __future__ import annotations

import copy
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from autograd_lite.core.floats import nodes_among
from autograd_lite.engine import Node, new_node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas import signs
from autograd_lite.formulas.equations import LONG, Equations, Source
from autograd_lite.formulas.expressions import Apply, Term
from autograd_lite.formulas.lines import Line, Side
from autograd_lite.formulas.names import UPSTREAM, Name, derivative
from autograd_lite.formulas.rules import with_gradients
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.graph.axes import Axes
from autograd_lite.graph.tracing import record
from autograd_lite.ops.facts import Meaning

_MOST_PATHS, _MOST_LINKS = 8, 8  # that a line can show, unless they are the steps of a loop


class Steps:
    """For `equations` whose signals are `sign` times a derivative of `top`."""

    def __init__(
        self, equations: Equations, top: Name, sign: float, seed: Term | None = None
    ) -> None:
        self.equations, self.top, self.sign = equations, top, sign
        self.subjects, self._top = equations.subjects, e.symbol(top)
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
        if not paths or (len(paths) == 1 and [*map(self._symbol, paths[0][1:])] == [self._top]):
            return replace(line, before=tuple(before), remarks=())
        composed = e.total(*map(self._composed, paths)) * sign * Term(self.sign)
        remarks = self._sums_to_one(composed)
        if _is_unwieldy(composed, line):
            composed = line.right
        chains = sign * e.total(*map(self._chain, paths))
        before += [Side(chains, (self._reason(subject, paths, line),)), Side(composed)]
        return replace(line, before=tuple(before), remarks=remarks)

    def _reason(self, subject: Term, paths: list[list[Node]], line: Line) -> Words:
        if len(paths) == 1:
            through = [x for x in map(self._symbol, paths[0][1:]) if x != self._top]
            return say("one path", subject, self._top, listed(*through))
        firsts = list(dict.fromkeys(self._symbol(path[1]) for path in paths))
        if line.name.of and any(x.name.time for x in firsts):
            return say("every step", subject, self._top)
        later = {self._symbol(node) for path in paths for node in path[2:]}
        ways = [say("directly" if x in later | {self._top} else "through", x) for x in firsts]
        if len(ways) > _MOST_PATHS or len({x.outline for x in firsts}) == 1:
            return say("paths", subject, self._top)
        return say("these paths", subject, self._top, listed(*ways))

    def _sums_to_one(self, composed: Term) -> tuple[Line, ...]:
        """The line itself is shorter than its paths' products if it uses Σₖ yₖ = 1."""
        if self.equations.one_hot is None:
            return ()
        targets = [self.equations.terms.get(self.equations.one_hot)]
        sums = [x for x in e.walk(composed) if isinstance(x, Apply) and Meaning.of(x.op).sums]
        return tuple({Line(e.term(x), Term()) for x in sums if [*x.arguments] == targets})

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
            symbols, links = [self._top, *symbols], [self._start(path) * Term(self.sign), *links]
        return e.apply(signs.chain_rule, *symbols, *links, shape=symbols[-1].shape)

    def _start(self, path: list[Node]) -> Term:
        """The signal at the end of a path."""
        if path[-1] is self.equations.root:
            return self.seed
        return e.symbol(self.signals[path[-1]], self._symbol(path[-1]).shape)

    def _composed(self, path: list[Node]) -> Term:
        result = self._start(path)
        for a, b in reversed(list(itertools.pairwise(path))):
            result = e.substituted(self.onward[a][b], UPSTREAM, result)
        return result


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
    return bool(slices and has_steps) or composed.size > max(3 * LONG, line.right.size)
