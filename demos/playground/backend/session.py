"""One model with its data, and all that the page can ask about it."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import numpy as np

import nn

from . import plots
from .data import Array
from .limits import MOST_BLANKS, Refusal
from .program import Program
from .sheets import Section, sections_of

if TYPE_CHECKING:
    from autograd_lite.formulas.derivation import Derivation
    from nn.teaching.explanation import Explanation

_SECONDS_A_FRAME = 0.04  # of training, so that the page gets new frames often
_DECIMALS = 4


class Reading(TypedDict):
    """How the visitor wants to read. The empty notation is the library's own."""

    language: str
    notation: str
    steps: bool
    general: bool
    shapes: bool


class Frame(TypedDict):
    epoch: int
    field: list[list[float]]
    loss: float | None
    accuracy: float | None
    gradients: list[tuple[str, float | None]]


class Blank(TypedDict):
    key: str
    latex: str
    shape: tuple[int, ...]


class Exercise(TypedDict):
    sections: list[Section]
    blanks: list[Blank]


class Marks(TypedDict):
    verdicts: dict[str, str]  # "right", "wrong" or "follows", by the blank's key
    text: str


class Session:
    """The weights depend only on the code, the data, the seed and the number of epochs."""

    def __init__(self, program: Program) -> None:
        self._program, self._learner = program, program.learner
        self._model, self._examples = program.learner.model, program.learner.examples
        self.view = plots.view_of(self._examples)
        self._epoch = 0
        self._seconds_an_epoch = math.inf

    def frame(self, until: int) -> Frame:
        """Trains towards epoch `until` for a moment, and reports where the model stands."""
        count = min(until - self._epoch, max(1, int(_SECONDS_A_FRAME / self._seconds_an_epoch)))
        if count > 0:
            self._require_examples()
            start = time.perf_counter()
            self._learner.train(self._epoch, self._epoch + count)
            self._seconds_an_epoch = max(time.perf_counter() - start, 1e-4) / count
            self._epoch += count
        field = plots.field_of(self._learner, self.view)
        if not len(self._examples.x):
            return Frame(epoch=0, field=field, loss=None, accuracy=None, gradients=[])
        loss, sizes = self._learner.measure()
        return Frame(
            epoch=self._epoch,
            field=field,
            loss=_finite(loss),
            accuracy=plots.accuracy(self._learner),
            gradients=[(name, _finite(size)) for name, size in sizes],
        )

    def findings(self, reading: Reading) -> list[str]:
        if not len(self._examples.x):
            return []
        return self._learner.findings(reading["language"])

    def rules(self, reading: Reading) -> list[Section]:
        return sections_of(self._derived(reading).latex())

    def latex(self, reading: Reading) -> str:
        return _saved(self._derived(reading).save, ".tex")

    def script(self) -> str:
        return self._program.script(self._epoch)

    def picture(self, reading: Reading) -> str:
        return _saved(nn.draw(self._model, **_style(reading)).save, ".svg")

    def sketch(self, reading: Reading) -> str:
        """The picture without its numbers and its caption, for a small place."""
        drawing = nn.draw(self._model, **_style(reading), weights=None)
        drawing.graph.graph_attr["label"] = ""
        return _saved(drawing.save, ".svg")

    def lesson(self, reading: Reading, point: int) -> str:
        """The step-through page of one example, with the present weights."""
        x, y = self._example(point)
        page = nn.animate(self._model, x, y, **_style(reading), decimals=_DECIMALS)
        return _saved(page.save, ".html")

    def exercise(self, reading: Reading, point: int) -> Exercise:
        worked = self._worked(reading, point)
        blanks = [Blank(key=x.key, latex=x.latex, shape=x.shape) for x in worked.blanks]
        if (count := sum(math.prod(blank["shape"]) for blank in blanks)) > MOST_BLANKS:
            raise Refusal("long exercise", count=count, most=MOST_BLANKS)
        return Exercise(sections=sections_of(worked.question().latex()), blanks=blanks)

    def mark(self, reading: Reading, point: int, answers: dict[str, list[str]]) -> Marks:
        """`answers` holds what was typed for each blank, row by row."""
        worked = self._worked(reading, point)
        typed = {
            blank.key: np.reshape(answers[blank.key], blank.shape).tolist()
            for blank in worked.blanks
            if blank.key in answers
        }
        marks = worked.check(typed)
        found = {"right": marks.right, "wrong": marks.wrong, "follows": marks.follows}
        verdicts = {key: verdict for verdict, keys in found.items() for key in keys}
        return Marks(verdicts=verdicts, text=str(marks))

    def _derived(self, reading: Reading) -> Derivation:
        return nn.derive(
            self._model,
            steps=reading["steps"],
            general=reading["general"],
            shapes=reading["shapes"],
            **_style(reading),
        )

    def _worked(self, reading: Reading, point: int) -> Explanation:
        x, y = self._example(point)
        return nn.explain(self._model, x, y, **_style(reading), decimals=_DECIMALS)

    def _example(self, point: int) -> tuple[Array, Array]:
        self._require_examples()
        return self._examples.x[[point]], self._examples.y[[point]]

    def _require_examples(self) -> None:
        if not len(self._examples.x):
            raise Refusal("no examples")


class _Style(TypedDict):
    language: str
    notation: str | None


def _style(reading: Reading) -> _Style:
    return _Style(language=reading["language"], notation=reading["notation"] or None)


def _finite(number: float) -> float | None:
    """JSON has no NaN and no infinity."""
    return number if math.isfinite(number) else None


def _saved(save: Callable[[Path], None], suffix: str) -> str:
    """The text of the file that the library writes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"playground{suffix}")
        save(path)
        return path.read_text("utf-8")
