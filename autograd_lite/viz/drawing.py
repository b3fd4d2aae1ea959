"""A Graphviz graph that renders itself, and the text that goes into one."""

from __future__ import annotations

import html
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from autograd_lite.core.files import replacing
from autograd_lite.core.floats import Array, abridged
from autograd_lite.formulas.typography import printable, with_minus_signs
from autograd_lite.viz.rendering import rendered
from autograd_lite.viz.words import phrase

if TYPE_CHECKING:
    from graphviz import Digraph

LONGEST_TEXT = 60

_FORMATS = (".svg", ".png", ".pdf", ".dot")


class Drawing:
    """`.graph` is a `graphviz.Digraph`, which you may restyle before saving."""

    def __init__(self, graph: Digraph) -> None:
        self.graph = graph

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .svg, .png, .pdf or .dot file. If that fails, an older file stays whole."""
        suffix = Path(path).suffix.lower()
        if suffix not in _FORMATS:
            raise ValueError(f"Cannot save a picture as {path}. End it in {', '.join(_FORMATS)}.")
        with replacing(path) as file:
            file.write(self._rendered(suffix[1:]))

    def _repr_svg_(self) -> str:
        text = self._rendered("svg").decode()
        return text[text.index("<svg") :]

    def _rendered(self, kind: str) -> bytes:
        if kind == "dot":
            return str(self.graph.source).encode()
        graph = self.graph.copy()
        if kind == "png":  # It is sharp on a slide, but at most about 3,800 by 2,200 pixels.
            graph.graph_attr.update({"dpi": "144", "size": "26.6,15", **graph.graph_attr})
        graph.graph_attr.setdefault("layout", graph.engine)
        return rendered(graph.source, kind)


def shortened(text: object, most: int = LONGEST_TEXT) -> str:
    text = printable(str(text)[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def escaped(text: str) -> str:
    """Text for one of Graphviz's HTML-like labels, which read backslashes as well as tags."""
    return html.escape(text or " ", quote=False).replace("\\", "\\\\")


def label(*lines: str) -> str:
    return f"<{'<br/>'.join(map(escaped, lines))}>"


def summary(
    value: Array | float, most: int = 4, decimals: int | None = None, language: str = "en"
) -> str:
    """A number, a few numbers, or the range of many."""

    def words(key: str, *parts: object) -> str:
        return phrase(key).pattern(language).format(*parts)

    array = np.asarray(value)
    if array.size <= most:
        flat = array.ravel()
        return with_minus_signs(abridged(flat[0] if flat.size == 1 else flat, 4, decimals))
    finite = array[np.isfinite(array)]
    extremes = dict.fromkeys(abridged(end(finite), 3) for end in (np.min, np.max) if finite.size)
    parts = []
    if len(extremes) == 1:
        parts.append(words("all", *extremes))
    elif extremes:
        parts.append(words("from to", *extremes))
    if finite.size < array.size:
        parts.append(words("not finite", array.size - finite.size))
    return with_minus_signs(", ".join(parts))
