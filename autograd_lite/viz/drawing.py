"""A Graphviz graph that renders itself, and the text that goes into one."""

from __future__ import annotations

import html
import os
from pathlib import Path
from typing import Any

import numpy as np

from autograd_lite.core.floats import abridged
from autograd_lite.formulas.typography import printable, with_minus_signs
from autograd_lite.viz.rendering import rendered

LONGEST_TEXT = 60

_FORMATS = (".svg", ".png", ".pdf", ".dot")


class Drawing:
    """`.graph` is a `graphviz.Digraph`, which you may restyle before saving."""

    def __init__(self, graph: Any) -> None:
        self.graph = graph

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .svg, .png, .pdf or .dot file."""
        suffix = Path(path).suffix.lower()
        if suffix not in _FORMATS:
            raise ValueError(f"Cannot save a picture as {path}. End it in {', '.join(_FORMATS)}.")
        Path(path).expanduser().write_bytes(self._rendered(suffix[1:]))

    def _repr_svg_(self) -> str:
        text = self._rendered("svg").decode()
        return text[text.index("<svg") :]

    def _rendered(self, kind: str) -> bytes:
        if kind == "dot":
            return str(self.graph.source).encode()
        graph = self.graph.copy()
        if kind == "png":  # sharp on a slide, but within about 4,600 by 1,700 pixels
            graph.graph_attr.update({"dpi": "144", "size": "32,12", **graph.graph_attr})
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


def summary(value: Any, most: int = 4, decimals: int | None = None) -> str:
    """A number, a few numbers, or the range of many."""
    array = np.asarray(value)
    if array.size <= most:
        flat = array.ravel()
        return with_minus_signs(abridged(flat[0] if flat.size == 1 else flat, 4, decimals))
    finite = array[np.isfinite(array)]
    extremes = dict.fromkeys(abridged(end(finite), 3) for end in (np.min, np.max) if finite.size)
    parts = [("all " if len(extremes) == 1 else "") + " to ".join(extremes)] if extremes else []
    if finite.size < array.size:
        parts.append(f"{array.size - finite.size} nan or inf")
    return with_minus_signs(", ".join(parts))
