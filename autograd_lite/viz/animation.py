"""The step-through page: figures, a list of steps, and the player that shows them."""

from __future__ import annotations

import html
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import numpy as np

from autograd_lite.formulas.expressions import Factor, Numbers
from autograd_lite.formulas.lines import Line, factors_in, with_factors
from autograd_lite.formulas.mathml import MOST_ROWS, MathML
from autograd_lite.formulas.words import Words, say
from autograd_lite.viz.drawing import Drawing, shortened
from autograd_lite.viz.figure import Figure

_MOST_STEPS, _ROWS_A_STEP = 320, 7
_CONTROLS = "page", "back", "play", "pause", "next", "step", "speed", "theme", "picture", "zoom"


class Step(NamedTuple):
    figure: Figure
    title: str
    lines: Sequence[Line | Words]
    focus: Sequence[str] = ()  # the parts to highlight. The first is kept in view.
    uncovers: Sequence[str] = ()  # the parts that are hidden until now


class Animation:
    """One HTML file that needs no network. Save it, or show it in a notebook.

    `frames` has a `Drawing` of each step, for slides.
    """

    def __init__(
        self, steps: Sequence[Step], digits: int = 6, wanted: Mapping[int, int] | None = None
    ) -> None:
        """For `digits` and `wanted`, see `MathML`."""
        steps, first = _within_limit(list(steps)), steps[0].figure
        self.frames = Frames(steps)
        mathml = MathML(first.text.language, digits, wanted or {})
        figures = list(dict.fromkeys(step.figure for step in steps))
        story = {
            "figures": [{"svg": _svg(x), "keys": x.keys, "notes": x.notes} for x in figures],
            "steps": [
                step._asdict()
                | {"figure": figures.index(step.figure), "lines": list(_set(step, mathml))}
                for step in steps
            ],
        }
        page, style, script = (
            (files("autograd_lite.viz") / f"player.{kind}").read_text("utf-8")
            for kind in ("html", "css", "js")
        )
        self._title = first.words("page")
        self._page = Template(page).substitute(
            {key: first.words(key) for key in _CONTROLS},
            language=first.text.language,
            style=style,
            script=script,
            # So that no label can end the script element, or open a comment in it.
            story=re.sub(r"(?i)<(?=!|/?script)", r"\\u003c", json.dumps(story, ensure_ascii=False)),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"Cannot save a page as {path}. End it in .html.")
        Path(path).expanduser().write_text(self._page, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the player's ids, styles and keys apart from the rest of the notebook.
        return (
            f'<iframe title="{self._title}" srcdoc="{html.escape(self._page)}" '
            'style="width: 100%; height: 680px; border: 0"></iframe>'
        )


class Frames(Sequence[Drawing]):
    """Each is drawn when it is asked for."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, at: Any) -> Any:
        at = range(len(self))[at]
        if isinstance(at, range):
            return [self[x] for x in at]
        step, caption = self._steps[at], []
        for line in step.lines:
            if isinstance(line, Line):
                line = Line(line.left, line.right, line.relation, after=line.after[-1:])
                line = with_factors(line, _without_an_axis_of_one)
            caption.append(shortened(step.figure.text.any(line), 110))
        hidden = {x for later in self._steps[at + 1 :] for x in later.uncovers}
        hidden -= {x for earlier in self._steps[: at + 1] for x in earlier.uncovers}
        caption = [" ", step.title, *(caption + [" "] * 3)[:3]]  # every slide is equally high
        return step.figure.drawing(hidden, set(step.focus), caption)


def _without_an_axis_of_one(part: Factor) -> Factor:
    """So that one example's row needs only one pair of brackets."""
    if isinstance(part, Numbers) and np.shape(part.value)[:-1] == (1,):
        return replace(part, value=part.value[0])
    return part


def pages_of(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """The lines in groups that can be read at one step. A matrix counts for its rows."""
    page: list[Line] = []
    used = 0
    for line in lines:
        arrays = [x.value for x in factors_in(line) if isinstance(x, Numbers) and np.size(x.value)]
        rows = max([np.size(x) // (np.shape(x) or [1])[-1] for x in arrays], default=1)
        height = min(rows, MOST_ROWS) + bool(line.after) + line.right.size // 10
        if page and used + height > _ROWS_A_STEP:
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
        uncovered = [x for step in left_out for x in step.uncovers]
        steps[middle] = [Step(figure, figure.words("more steps", len(left_out)), [], [], uncovered)]
    return steps


def _svg(figure: Figure) -> str:
    """Without Graphviz's own names for the parts, which a browser would show as tips."""
    svg = figure.drawing(caption=())._repr_svg_()
    return re.sub(r"<title>.*?</title>|<!--.*?-->|\n", "", svg)


def _set(step: Step, mathml: MathML) -> Iterator[dict[str, Any]]:
    """Each line as text, for screen readers, and as pieces of MathML, each with its kind."""
    for line in step.lines:
        pieces = [("words", mathml.any(line))]
        if isinstance(line, Line):
            rows = mathml.rows(line)
            kinds = ["rule", *["working"] * (len(rows) - 2), "result"]
            pieces = [(kind, "".join(row[:3])) for kind, row in zip(kinds, rows)]
            remarks = [*line.remarks, *(x for side in line.after for x in side.remarks)]
            pieces += [("remark", mathml.any(say("formula", x))) for x in remarks]
        yield {"text": shortened(step.figure.text.any(line), 400), "pieces": pieces}
