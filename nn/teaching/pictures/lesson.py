"""The steps of a model's page: each has some lines of the story, and a picture that shows them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.lines import Line
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import Words, listed, say
from autograd_lite.viz.animation import Step, pages_of
from autograd_lite.viz.figure import Figure
from autograd_lite.viz.grids import Grid
from autograd_lite.viz.words import phrase
from nn.teaching.pictures.blocks import Blocks
from nn.teaching.pictures.boards import Boards, has_working, is_legible
from nn.teaching.pictures.net import Block, Net, Recurrence
from nn.teaching.pictures.story import Story, Told
from nn.teaching.pictures.units import Units
from nn.teaching.pictures.unrolled import Columns, Unrolled
from nn.teaching.pictures.view import Readings, View, window
from nn.teaching.worked_example import WorkedExample

_MOST_TIMES, _TIMES_IN_A_WINDOW = 5, 4  # A picture of a loop has this many columns.


class Lesson:
    def __init__(self, example: WorkedExample, language: str) -> None:
        self.example, rules = example, example.rules
        self.net = net = Net(rules.named, rules.notation, language)
        self.story = story = Story(example, net)
        y = np.asarray(story.values[net.named.y.code])
        is_a_class = y.size > 1 and y.shape == (1, y.size) and np.count_nonzero(y) == 1
        self.readings = Readings(
            values=story.values,
            gradients={w: x for w, x in rules.gradient_names.items() if x.code in story.values},
            decimals=example.decimals,
            target=int(np.flatnonzero(y)[0]) if is_a_class else None,
            language=language,
        )
        self.kind = Units if net.is_a_dense_chain else Blocks
        self.boards = Boards(story)
        self.where = [x for part in story.sections.values() for x in part.where]
        self._explained: set[Words] = set()
        self._signals = {x.plain.name: x.block for x in story.lines if x.kind == "backward"}
        # Several steps use each picture, so each is made once.
        self._view = functools.cache(self._new_view)
        self._unrolled = functools.cache(self._new_unrolled)
        self._columns = functools.cache(self._new_columns)

    def steps(self, title: Words) -> Iterator[Step]:
        yield from self._start(title)
        for phase in "forward", "backward", "update":
            section = self.story.sections.get(phase)
            heading = list(section.notes) if section else []  # Only the first step has it.
            told = self.story.phases[phase]
            runs = itertools.groupby(told, lambda x: (x.is_skipped, x.is_in_the_middle))
            for (is_skipped, _), lines in runs:
                if is_skipped:
                    yield self._skip(phase, list(lines))
                    continue
                for page in self._pages([x for x in lines if x.printed]):
                    yield self._step(phase, page, heading)
                    heading = []
        yield self._after_the_update()

    # What the steps say

    def _start(self, title: Words) -> Iterator[Step]:
        named, view = self.net.named, self._view_of(self.net.blocks[0])
        lines, grids = [], []
        for told in self.story.phases["given"]:
            if told.printed and told.plain.name in (named.x, named.y, named.rate):
                if self._needs_grids(told):
                    grids.append(self.boards.given(told))
                else:
                    lines.append(told.printed)
        lit, text = view.lit[self.net.blocks[0], "forward"], view.figure.text.any(title)
        for page in list(pages_of(lines)) or [[]]:
            yield Step(view.figure, text, page, lit, [named.x.code, named.y.code], grids)

    def _needs_grids(self, told: Told) -> bool:
        if self.kind is Units or told.printed is None:
            return False
        if told.kind != "given" and not told.uses:
            return False
        return not (has_working(told) and is_legible(told.printed))

    def _pages(self, lines: list[Told]) -> Iterator[list[Told]]:
        """A line with grids has a step to itself. Others share one, if they are about one place."""
        runs = itertools.groupby(lines, lambda x: (x.place, self._needs_grids(x)))
        for (_, has_grids), run in runs:
            group = list(run)
            if has_grids:
                yield from ([told] for told in group)
                continue
            pages = pages_of([x.printed for x in group if x.printed], self.kind.rows_of_lines)
            remaining = iter(group)
            yield from ([next(remaining) for _ in page] for page in pages)

    def _step(self, phase: str, page: list[Told], heading: list[Words]) -> Step:
        figure, lit = self._picture(phase, page)
        lines: list[Line | Words] = []
        grids: list[Grid] = []
        for told in page:
            assert told.printed
            has_grids = self._needs_grids(told)
            lines.append(replace(told.printed, after=()) if has_grids else told.printed)
            if has_grids or not has_working(told):
                for part in [told, *told.joined]:
                    working, own_grids = self.boards.worked_out(part)
                    lines += working
                    grids += own_grids if has_grids else []

        notes = [*heading, *self._definitions([x.printed for x in page if x.printed])]
        if any(x.kind == "gradients" and x.plain.relation == "←" for x in page):
            notes.append(phrase("running sum"))
        if notes:
            lines.append(listed(*notes))
        subjects = [x.printed.name for x in page[:4] if x.printed]
        if self.kind is Blocks:  # Indices would make the title too long.
            subjects = [self.net.spelled[name.code] for name in subjects]
        names = list(map(figure.text.name, subjects))
        title = figure.words(phase)
        if page[0].time:
            title += f", t = {page[0].time}"
        title += f": {', '.join(names + ['…'] * (len(page) > 4))}"
        return Step(figure, title, lines, lit, self._results(page), grids)

    def _skip(self, phase: str, lines: list[Told]) -> Step:
        """One step stands for the middle of a long loop, or of a deep net."""
        figure, _ = self._picture(phase, lines[:1])
        if lines[0].is_in_the_middle:
            words = phrase("lines left out", f"{len(lines):,}")
            return Step(figure, f"{figure.words(phase)}: ⋯", [words], [], self._results(lines))
        title = f"{figure.words(phase)}, t = {lines[0].time}, …, {lines[-1].time}"
        return Step(figure, title, [phrase("alike")], [], self._results(lines))

    def _definitions(self, lines: Sequence[Line]) -> list[Words]:
        """The functions and constants that these lines use, and the signs that are new in them."""
        used = {mark for line in lines for mark in _marks(line.right)}
        found: list[Line | Words] = [
            x for x in self.where if isinstance(x, Line) and next(_marks(x.left), None) in used
        ]
        if self.kind is Blocks:
            printer = Text()
            for line in lines:
                printer.rows(replace(line, after=()))
            found += [x for x in printer.needs if x not in self._explained]
            self._explained.update(printer.needs)
        return [say("where", listed(*found))] if found else []

    def _results(self, page: list[Told]) -> list[Hashable]:
        """What the pictures may show from this step on."""
        results: list[Hashable] = []
        for told in [part for x in page for part in (x, *x.joined)]:
            results.append(told)
            if told.is_final and told.kind != "update":
                results.append(told.plain.name.code)
            if told.kind == "backward":
                blocks = self._blocks(told)
                results += [(x, block) for block in blocks for x in block.sources if x in blocks]
        return results

    # What the pictures show

    def _blocks(self, told: Told) -> list[Block]:
        """The line's own block, and then the others that its formula passes through."""
        net, block = self.net, told.block
        if told.kind == "forward":
            starts = [net.homes[x.code] for x in told.uses if x.code in net.homes]
            starts = [x for x in starts if x is not block]
            passed = [x for x in net.between(starts, [block]) if x not in starts]
        elif told.kind == "backward":
            ends = [self._signals[x] for x in told.uses if x in self._signals]
            passed = net.between([block], ends or [net.loss])
        else:
            passed = []
        return list(dict.fromkeys([block, *passed]))

    def _picture(self, phase: str, page: list[Told]) -> tuple[Figure, list[str]]:
        """The figure for these lines, and the parts of it to light."""
        first = page[0]
        if first.loop:
            times = self._columns(first.loop).times
            size = len(times) if len(times) <= _MOST_TIMES else _TIMES_IN_A_WINDOW
            at = times.index(first.time) + 1 if first.time else 1
            unrolled = self._unrolled(first.loop, window(at, len(times), size))
            return unrolled.figure, unrolled.lit[first.time or 0, phase]
        view = self._view_of(first.block)
        blocks = [first.block]
        if self.kind is Blocks:
            blocks += [block for told in page for block in self._blocks(told)]
        lit = [part for x in blocks for part in view.lit[view.places[x], phase]]
        return view.figure, list(dict.fromkeys(lit))

    def _view_of(self, block: Block) -> View:
        return self._view(self._depths_around(block))

    def _depths_around(self, block: Block) -> range:
        deepest = self.net.depth
        size = deepest if deepest < self.kind.most_on_a_page else self.kind.window
        return window(block.depth, deepest, size)

    def _new_view(self, depths: range, readings: Readings | None = None) -> View:
        before = [x for x in self.net.blocks[1:] if x.depth < depths.start]
        after = [x for x in self.net.blocks if x.depth >= depths.stop]
        return self.kind(self.net, readings or self.readings, [before, after])

    def _new_columns(self, loop: Recurrence) -> Columns:
        lines = [x for x in self.story.lines if x.loop is loop]
        return Columns(lines, self.example.rules.weights.values())

    def _new_unrolled(self, loop: Recurrence, places: range) -> Unrolled:
        columns = self._columns(loop)
        times = [columns.times[at - 1] for at in places]
        return Unrolled(columns, times, loop.title, self.net.spelled, self.readings)

    def _after_the_update(self) -> Step:
        """The new weights appear all at once, and with the values that they give."""
        example, net = self.example, self.net
        values = example.after_the_update()
        readings = replace(self.readings, values=values, gradients={}, weights=example.updated)
        view = self._new_view(self._depths_around(net.loss), readings)

        def numbers(value: e.Numeric) -> e.Term:
            value = np.transpose(value) if self.story.is_turned else value
            return e.term(e.Numbers(value, decimals=example.decimals))

        lines = []
        for code in net.named.prediction.code, net.named.loss.code:
            before = phrase("was", numbers(self.story.values[code]))
            lines.append(Line(e.symbol(net.spelled[code]), numbers(values[code]), "=", (before,)))
        return Step(view.figure, view.figure.words("after"), lines)


def _marks(x: e.Term) -> Iterator[Hashable]:
    """The functions and names in a formula. A function may have a letter, such as g for σ."""
    for part in e.walk(x):
        if isinstance(part, e.Apply):
            yield from (part.op, part.symbol.rstrip("′"))
        elif isinstance(part, e.Symbol):
            yield part.name.code or part.name.stem
