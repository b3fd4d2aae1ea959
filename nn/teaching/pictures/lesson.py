"""`draw`, and `animate`: the worked example of one step, told line by line on the picture."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd_lite.core.mode import switch
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.lines import Line, Section
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.graph.tracing import Trace
from autograd_lite.viz.animation import Animation, Step, pages_of
from autograd_lite.viz.drawing import Drawing
from nn.layers.module import Module
from nn.lookup import by_name, choice, whole_number
from nn.teaching.explanation import Explanation, explain
from nn.teaching.naming import Named
from nn.teaching.pictures.blocks import Blocks
from nn.teaching.pictures.net import Block, Net
from nn.teaching.pictures.units import Units
from nn.teaching.pictures.view import Readings, View
from nn.teaching.subjects import as_model, chosen_notation
from nn.training.forward import (
    Pass,
    as_nodes,
    chosen_loss,
    example_shape_of,
    forward_from,
    prepare_exercise,
)
from nn.training.losses import FunctionLoss


def draw(
    model: Any,
    *,
    view: str | None = None,
    weights: str | None = "numbers",
    notation: Notation | str | None = None,
    decimals: int | None = None,
    language: str = "en",
) -> Drawing:
    """The lecture's diagram of `"units"` for a chain of dense layers, and else one of `"blocks"`.

    In the first, `weights` are written as "numbers", as "symbols" or, with None, not at all.
    """
    if weights is not None:
        weights = choice("weights", weights, "numbers", "symbols")
    model, style = as_model(model), chosen_notation(notation)
    net = Net(Named(model, _any_pass(model), style.letters), style)
    has_units = net.is_a_dense_chain
    if view is not None:
        has_units = by_name("view", view, {"units": True, "blocks": False})
    decimals = None if decimals is None else whole_number("decimals", decimals, least=0)
    readings = Readings(decimals=decimals, language=language)
    found = Units(net, readings, weights) if has_units else Blocks(net, readings)
    return found.figure.drawing()


def _any_pass(model: Module) -> Pass:
    nodes = as_nodes(model, np.zeros((7, *example_shape_of(model))), np.ones((7, 1)))
    forward = functools.partial(forward_from, model, FunctionLoss(lambda y, out: out.sum()))
    with switch(origins=None):
        try:
            return Trace(forward, *nodes).result  # type: ignore[no-any-return]
        except TypeError:  # it reads its values, so what it detaches is lost from the picture
            return forward(*nodes)


def animate(
    model: Any,
    x: Any,
    y: Any,
    *,
    learning_rate: float | None = None,
    decimals: int | None = None,
    notation: Notation | str | None = None,
    language: str = "en",
) -> Animation:
    """One step on the first example: x, z, ŷ forward; δ and each s backward; then the updates.

    The options, numbers and symbols are those of `explain`. A model that normalises over its batch
    takes all the examples.
    """
    model = as_model(model, x)
    x, y = prepare_exercise(model, x, y, chosen_loss(model))
    rows = len(x) if any(part.reads_the_batch for part in model.modules()) else 1
    options: dict[str, Any] = {"decimals": decimals, "notation": notation, "language": language}
    worked = explain(model, x[:rows], y[:rows], None, learning_rate, **options)
    lesson = _Lesson(worked)
    words, target = lesson.view.figure.words, lesson.readings.target
    title = words("first example", f"{len(x):,}") if len(x) > rows else words("example")
    wanted = {} if target is None else {lesson.net.blocks[-1].width: target}
    return Animation([*lesson.steps(title)], wanted=wanted)


class _Lesson:
    def __init__(self, worked: Explanation) -> None:
        self.worked, rules = worked, worked._rules
        self.net = net = Net(rules.named, rules.notation)
        y = worked._known[net.named.y.code]
        is_a_class = y.size > 1 and y.shape == (1, y.size) and np.count_nonzero(y) == 1
        self.readings = Readings(
            values=worked._known,
            gradients=dict(zip(rules.weights, worked.gradients)),
            decimals=worked._decimals,
            target=int(np.flatnonzero(y)[0]) if is_a_class else None,
            language=worked._language,
        )
        self.kind = Units if net.is_a_dense_chain else Blocks
        self.view: View = self.kind(net, self.readings)
        self.where = [x for part in worked._sections for x in part.where if isinstance(x, Line)]

    def steps(self, title: str) -> Iterator[Step]:
        view, named, (given, *sections) = self.view, self.net.named, self.worked._sections
        codes = named.x.code, named.y.code, named.rate.code
        lines = [line for line in given.lines if line.name.code in codes]
        for page in pages_of(lines):
            yield self._step(title, page, self.net.blocks[0], "forward")
        for section in (x for x in sections if x.kind != "gradients"):
            heading = list(section.notes)  # for its first step
            for (block, loop), group in itertools.groupby(self._homed(section), lambda x: x[0]):
                for page in pages_of([line for _, line in group]):
                    names = ", ".join(view.figure.text.name(line.name) for line in page[:4])
                    more = ", …" if len(page) > 4 else ""
                    title = f"{view.figure.words(section.kind)}: {names}{more}"
                    told = [loop] if loop else []
                    told += [*page, *self._notes(heading, page)]
                    heading = []
                    yield self._step(title, told, block, section.kind)
        yield self._after_the_update()

    def _homed(self, section: Section) -> list[tuple[tuple[Block, Any], Line]]:
        """Each line with its block and loop. A temporary goes with the line that it leads to."""
        found, block = [], self.net.loss if section.kind == "forward" else self.net.blocks[0]
        for line in reversed(section.lines):
            code = (line.covers or [line])[0].name.code
            block = self.net.homes.get(self.worked._subjects.get(code, code), block)
            found.append(((block, line.loop), line))
        return found[::-1]

    def _notes(self, heading: list[Words], lines: Sequence[Line]) -> list[Words]:
        used = {op for line in lines for op in _ops(line.right)}
        notes = [*heading, *(say("where", x) for x in self.where if _ops(x.left) & used)]
        return [listed(*notes)] if notes else []

    def _step(self, title: str, lines: Sequence[Line | Words], block: Block, phase: str) -> Step:
        """It also uncovers the blocks that the phase has passed without a line of their own."""
        view, order = self.view, [*self.net.blocks, self.net.loss]
        at = order.index(block)
        passed = {"forward": order[: at + 1], "backward": order[at:], "update": order}[phase]
        kind = "backward" if phase == "update" else phase
        uncovered = [part for x in passed for part in view.uncovered.pop((x, kind), [])]
        return Step(view.figure, title, lines, view.lit[view.places[block], phase], uncovered)

    def _after_the_update(self) -> Step:
        """The new weights appear all at once, and with the values that they give."""
        worked, net, decimals = self.worked, self.net, self.worked._decimals
        values = worked._after_the_update()
        weights = dict(zip(worked._rules.weights, worked.updated_weights))
        view = self.kind(net, replace(self.readings, values=values, gradients={}, weights=weights))

        def numbers(value: Any) -> e.Term:
            is_column = net.notation.unit_first and np.ndim(value) == 2
            return e.term(e.Numbers(np.transpose(value) if is_column else value, decimals=decimals))

        lines = [
            Line(
                e.symbol(net.spelled[x]),
                numbers(values[x]),
                "=",
                (say("was", numbers(worked._known[x])),),
            )
            for x in (net.named.prediction.code, net.named.loss.code)
        ]
        return Step(view.figure, view.figure.words("after"), lines)


def _ops(x: e.Term) -> set[Any]:
    return {part.op for part in e.walk(x) if isinstance(part, e.Apply)}
