"""The step-through page: a picture, a list of steps, and the player that shows them."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple

from autograd_lite.viz.drawing import Drawing

ALL = 99


class Step(NamedTuple):
    title: str
    lines: list[str]
    focus: dict[str, int]  # the ids to highlight, each with how many of its lines of text now show


class Animation:
    """One HTML file that needs no network. Save it, or show it in a notebook."""

    def __init__(self, drawing: Drawing, covered: dict[str, int], steps: Sequence[Step]) -> None:
        """`covered` says how many lines of text each id shows before the first step."""
        page, style, script = (
            (files("autograd_lite.viz") / f"player.{kind}").read_text("utf-8")
            for kind in ("html", "css", "js")
        )
        story = json.dumps({"covered": covered, "steps": [step._asdict() for step in steps]})
        self._page = Template(page).substitute(
            style=style,
            script=script,
            picture=drawing._repr_svg_(),
            story=story.replace("<", "\\u003c"),  # so that no label can end the script element
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"Cannot save a page as {path}. End it in .html.")
        Path(path).write_text(self._page, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the player's ids, styles and keys apart from the rest of the notebook.
        return (
            f'<iframe title="Backpropagation, step by step" srcdoc="{html.escape(self._page)}" '
            'style="width: 100%; height: 620px; border: 0"></iframe>'
        )
