"""`animate`: a step for each node's value going forward, and for its gradient coming back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from autograd_lite.engine import Node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.definitions import definitions
from autograd_lite.formulas.derivation import worked
from autograd_lite.formulas.expressions import Numbers, Sum, Term
from autograd_lite.formulas.lines import Line, Side
from autograd_lite.formulas.names import Name, derivative
from autograd_lite.formulas.words import Words, say
from autograd_lite.viz.animation import Animation, Step, pages_of
from autograd_lite.viz.picture import Picture
from autograd_lite.viz.scene import Scene
from autograd_lite.viz.words import phrase

_MOST_PATHS = 6  # A sum writes out at most this many.


def animate(root: Node, *, language: str = "en") -> Animation:
    """A page that steps through the forward pass to `root`, and then the backward pass.

    >>> x = ag.Value(3.0, "x")
    >>> page = ag.animate(x * x)  # page.save("square.html") would write it
    >>> len(page.frames)  # x, the square, and then the gradient of each
    4
    """
    story = _Story(Picture(Scene(root, pans=True), language))
    with np.errstate(all="ignore"):
        return Animation([*story.forward(), *story.backward()], digits=4)


class _Story:
    def __init__(self, picture: Picture) -> None:
        self.picture, self.figure, self.scene = picture, picture.figure, picture.scene
        self.names = self.scene.names
        self.values = {name.code: node.raw for node, name in self.names.items()}

    def forward(self) -> Iterator[Step]:
        scene, picture, figure = self.scene, self.picture, self.figure
        leaves = {
            Line(self._symbol(x), _numbers(x.raw), remarks=_facts(x)): x
            for x in scene.shown
            if x.op is None
        }
        for lines in pages_of(list(leaves)):
            nodes = [leaves[line] for line in lines]
            lit, values = [picture.boxes[x] for x in nodes], [(x, "forward") for x in nodes]
            yield Step(figure, figure.words("start"), lines, lit, values)
        for node in (x for x in scene.shown if x.op):
            line = Line(self._symbol(node), _numbers(node.raw))
            if node in scene.folding.direct:
                line = self._worked(replace(line, right=scene.links.forward(node)))
            lit = [x for edge, x in picture.arrows.items() if edge.target is node]
            title = f"{figure.words('forward')}: {scene.name(node)}"
            lines = [replace(line, remarks=_facts(node))]
            yield Step(figure, title, lines, [picture.boxes[node], *lit], [(node, "forward")])

    def backward(self) -> Iterator[Step]:
        scene, picture, figure = self.scene, self.picture, self.figure
        for node in (x for x in reversed(scene.shown) if x in scene.gradients):
            terms, slopes = self._paths(node)
            line = Line(self._gradient(node), _numbers(scene.gradients[node]))
            if terms:
                right = e.term(Sum(tuple(terms), node.shape)) if len(terms) > 1 else terms[0]
                line = self._worked(replace(line, right=right, remarks=tuple(slopes)))
            if len(terms) > 1 and node.size <= 4:
                parts = Sum(tuple(_numbers(e.evaluate(x, self.values)) for x in terms))
                line = replace(line, after=(*line.after[:-1], Side(e.term(parts)), line.after[-1]))
            title = f"{figure.words('backward')}: {scene.name(node)}"
            if len(terms) > 1:
                title += figure.words("paths meet")
            arrows = [x for edge, x in picture.returns.items() if edge.source is node]
            lines: list[Line | Words] = [line, *_where([line, *slopes])]
            yield Step(figure, title, lines, [picture.boxes[node], *arrows], [(node, "backward")])

    def _paths(self, node: Node) -> tuple[list[Term], list[Line]]:
        """A term for each node that uses this one, and the local slopes that the terms name."""
        scene, terms, slopes = self.scene, [], []
        leaving = [edge for edge in scene.edges if edge.source is node]
        told = [edge for edge in leaving if edge.contribution is not None][:_MOST_PATHS]
        for edge in told:
            user = edge.target
            is_root = user is scene.root and not user.shape  # ∂L/∂x must not be on both sides.
            upstream = Term() if is_root else self._gradient(user)
            if user.shape or is_root or edge.partial is None:
                rule = scene.links.backward(user, node, upstream)
                terms.append(
                    rule or self._given("contribution", edge.contribution, self.names[user])
                )
                continue
            of = replace(self.names[user], is_direct=scene.has_detour(node, user))
            slope = self._known(derivative(of, self.names[node]), edge.partial)
            terms.append(Term(1.0, (*upstream.factors, *slope.factors)))
            rule = scene.links.backward(user, node, Term())
            value = _numbers(self.values[slope.name.code])
            slopes.append(Line(slope, rule or value, after=(Side(value),)))
        if any(not x.is_direct or x.contribution is not None for x in leaving if x not in told):
            rest = scene.gradients[node] - sum(edge.contribution for edge in told)
            terms.append(self._given("other paths" if terms else "folded paths", rest))
        return terms, slopes

    def _symbol(self, node: Node) -> Term:
        return e.symbol(self.names[node], node.shape)

    def _gradient(self, node: Node) -> Term:
        return self._known(derivative(self.scene.top, self.names[node]), self.scene.gradients[node])

    def _given(self, key: str, value: e.Numeric, user: Name | None = None) -> Term:
        """A term that has only words for a formula."""
        return self._known(Name(self.figure.words(key, user)), value)

    def _known(self, name: Name, value: e.Numeric) -> Term:
        name = replace(name, code=f"∂{len(self.values)}")
        self.values[name.code] = value
        return e.symbol(name, np.shape(value))

    def _worked(self, line: Line) -> Line:
        self.values |= {name.code: x for name, x in self.scene.links.constants.items()}
        return worked(line, self.values)


def _numbers(value: e.Numeric) -> Term:
    return e.term(Numbers(value, np.shape(value)))


def _where(lines: list[Line]) -> list[Words]:
    """What a user's own function in these lines is, if one line can say it."""
    try:
        meanings = definitions([line.right for line in lines], for_code=False)
    except TypeError:  # Its rule calls a function that takes only numbers.
        return []
    return [say("where", Line(e.term(x.call), x.result)) for x in meanings if not x.steps][:1]


def _facts(node: Node) -> tuple[Words, ...]:
    """What a formula does not show."""
    axis = node.settings.get("axis") if node.op else None
    along = "" if axis is None else ", ".join(map(str, np.ravel(axis)))
    axes = [phrase("axis", along)] if along else []
    shape = [phrase("shape", str(node.shape))] if node.shape else []
    return (*axes, *shape)
