"""The step-through page: figures, a list of steps, and the player that shows them."""

from __future__ import annotations

import html
import json
import os
import re
import textwrap
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple, overload

import numpy as np

from autograd_lite.core.files import replacing
from autograd_lite.formulas.expressions import Factor, Numbers
from autograd_lite.formulas.lines import Line, factors_in, with_factors
from autograd_lite.formulas.mathml import MOST_ROWS, MathML
from autograd_lite.formulas.typography import printable
from autograd_lite.formulas.words import Words, say
from autograd_lite.viz.drawing import Drawing, escaped, shortened
from autograd_lite.viz.figure import Figure, stacked, table
from autograd_lite.viz.grids import Grid

_MOST_STEPS, _ROWS_A_STEP = 320, 7
_GRIDS_IN_A_ROW = 4  # A slide has this many side by side.
_CONTROLS = "page back play pause next step speed theme picture zoom scroll"


class Step(NamedTuple):
    figure: Figure
    title: str
    lines: Sequence[Line | Words]
    focus: Sequence[str] = ()  # These parts are highlighted. The first is kept in view.
    computes: Sequence[Hashable] = ()  # In every figure, what waits for these results now appears.
    grids: Sequence[Grid] = ()


class Animation:
    """One HTML file that needs no network. Save it, or show it in a notebook.

    `frames` has a `Drawing` of each step, for slides.
    """

    def __init__(
        self, steps: Sequence[Step], digits: int = 6, wanted: Mapping[int, int] | None = None
    ) -> None:
        """For `digits` and `wanted`, see `MathML`."""
        steps, first = _within_limit(list(steps)), steps[0].figure
        self.frames = frames = Frames(steps)
        mathml = MathML(first.text.language, digits, wanted or {})
        figures = list(dict.fromkeys(step.figure for step in steps))
        story = {
            "figures": [
                {"svg": _svg(x), "keys": x.keys, "notes": x.notes, "appears": frames.appears(x)}
                for x in figures
            ],
            "steps": [
                {
                    "figure": figures.index(step.figure),
                    "title": step.title,
                    "focus": step.focus,
                    "lines": list(_typeset(step, mathml)),
                    "grids": "".join(grid.html(mathml) for grid in step.grids),
                }
                for step in steps
            ],
        }
        page, style, script = (
            (files("autograd_lite.viz") / f"player.{kind}").read_text("utf-8")
            for kind in ("html", "css", "js")
        )
        self._title = first.words("page")
        self._page = Template(page).substitute(
            {key: first.words(key) for key in _CONTROLS.split()},
            language=first.text.language,
            style=style,
            script=script,
            # After this, no label can end the script element or open a comment in it.
            story=re.sub(r"(?i)<(?=!|/?script)", r"\\u003c", json.dumps(story, ensure_ascii=False)),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .html file. If that fails, an older file of the same name stays whole."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"Cannot save a page as {path}. End it in .html.")
        with replacing(path) as file:
            file.write(self._page.encode())

    def _repr_html_(self) -> str:
        # A frame keeps the player's ids, styles and keys apart from the rest of the notebook.
        return (
            f'<iframe title="{self._title}" srcdoc="{html.escape(self._page)}" '
            'style="width: 100%; height: 680px; border: 0"></iframe>'
        )


class Frames(Sequence[Drawing]):
    """The steps as slides. Each slide is drawn when it is asked for."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._computed_at: dict[Hashable, int] = {}
        for at, step in enumerate(steps):
            for result in step.computes:
                self._computed_at.setdefault(result, at)

    def appears(self, figure: Figure) -> dict[str, int]:
        """The step at which each hidden part appears. What no step computes stays hidden."""
        never = len(self._steps)
        return {
            part: max((self._computed_at.get(x, never) for x in results), default=0)
            for part, results in figure.waiting.items()
        }

    def __len__(self) -> int:
        return len(self._steps)

    @overload
    def __getitem__(self, at: int) -> Drawing: ...
    @overload
    def __getitem__(self, at: slice) -> list[Drawing]: ...
    def __getitem__(self, at: int | slice) -> Drawing | list[Drawing]:
        if isinstance(at, slice):
            return [self[x] for x in range(len(self))[at]]
        at = range(len(self))[at]
        step = self._steps[at]
        hidden = {part for part, first in self.appears(step.figure).items() if first > at}
        return step.figure.drawing(hidden, set(step.focus), _caption(step))


def _caption(step: Step) -> str:
    """What stands under a slide's figure: the title, each line with its result, and the grids."""
    texts, printer = [" ", step.title], step.figure.text
    for line in step.lines:
        if isinstance(line, Line):
            line = Line(line.left, line.right, line.relation, after=line.after[-1:])
            line = with_factors(line, _without_an_axis_of_one)
        texts += textwrap.wrap(printable(printer.any(line)), 110, max_lines=4, placeholder=" …")
    texts += [" "] * (5 - len(texts))  # Then most slides are equally high.
    rows = [f"<td>{escaped(text)}</td>" for text in texts]
    cells = [f"<td>{table(box)}</td>" for grid in step.grids for box in grid.boxes(printer)]
    for at in range(0, len(cells), _GRIDS_IN_A_ROW):
        rows.append(f"<td>{stacked([''.join(cells[at : at + _GRIDS_IN_A_ROW])])}</td>")
    return f"<{stacked(rows)}>"


def _without_an_axis_of_one(part: Factor) -> Factor:
    """One example's row then needs only one pair of brackets."""
    if isinstance(part, Numbers) and np.shape(part.value)[:-1] == (1,):
        return replace(part, value=np.asarray(part.value)[0])
    return part


def pages_of(lines: Sequence[Line], room: int = _ROWS_A_STEP) -> Iterator[list[Line]]:
    """The lines in groups that can be read at one step. A matrix counts for its rows."""
    page: list[Line] = []
    used = 0
    for line in lines:
        arrays = [x.value for x in factors_in(line) if isinstance(x, Numbers) and np.size(x.value)]
        rows = max([np.size(x) // (np.shape(x) or [1])[-1] for x in arrays], default=1)
        height = min(rows, MOST_ROWS) + bool(line.after) + line.right.size // 10
        if page and used + height > room:
            yield page
            page, used = [], 0
        page, used = [*page, line], used + height
    if page:
        yield page


def _within_limit(steps: list[Step]) -> list[Step]:
    """One step stands for the middle of a story that is too long, and says so."""
    if len(steps) > _MOST_STEPS:
        middle = slice(_MOST_STEPS // 2, 1 - _MOST_STEPS // 2)
        figure, left_out = steps[middle.start].figure, steps[middle]
        computed = [x for step in left_out for x in step.computes]
        steps[middle] = [Step(figure, figure.words("more steps", len(left_out)), [], [], computed)]
    return steps


def _svg(figure: Figure) -> str:
    """The figure without Graphviz's own names for the parts, which a browser would show as tips."""
    svg = figure.drawing(footer="")._repr_svg_()
    return re.sub(r"<title>.*?</title>|<!--.*?-->|\n", "", svg)


def _with_definitions_apart(lines: Sequence[Line | Words]) -> list[Line | Words]:
    """The definitions that some lines carry go after all the lines, where they disturb less."""
    bare = [replace(x, where=()) if isinstance(x, Line) else x for x in lines]
    return bare + [say("where", y) for x in lines if isinstance(x, Line) for y in x.where]


def _typeset(step: Step, mathml: MathML) -> Iterator[dict[str, object]]:
    """Each line as text, for screen readers, and as pieces of MathML, each with its kind."""
    for line in _with_definitions_apart(step.lines):
        if isinstance(line, Line):
            rows = mathml.rows(line)
            kinds = ["rule", *["working"] * (len(rows) - 2), "result"]
            pieces = [(kind, "".join(row[:3])) for kind, row in zip(kinds, rows)]
            remarks = [*line.remarks, *(x for side in line.after for x in side.remarks)]
            pieces += [("remark", mathml.any(say("formula", x))) for x in remarks]
        else:
            pieces = [("words", mathml.any(line))]
        yield {"text": shortened(step.figure.text.any(line), 600), "pieces": pieces}
