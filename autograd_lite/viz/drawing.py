"""A Graphviz graph that renders itself, and the text and colours that go into one."""

from __future__ import annotations

import html
import math
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

from autograd_lite.core.floats import abridged
from autograd_lite.formulas.text import with_minus_signs

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
POSITIVE, NEGATIVE, NOT_FINITE = "#e69f00", "#56b4e9", "#cc79a7"
INK, FAINT = "#222222", "#666666"
LONGEST_TEXT = 60

_FORMATS = (".svg", ".png", ".pdf", ".dot")
_graphviz_lock = threading.Lock()  # its C library keeps global state


class Drawing:
    """`.graph` is a `graphviz.Digraph`, which you may restyle before saving."""

    def __init__(self, graph: Any) -> None:
        self.graph = graph

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .svg, .png, .pdf or .dot file."""
        suffix = Path(path).suffix.lower()
        if suffix not in _FORMATS:
            raise ValueError(f"Cannot save a picture as {path}. End it in {', '.join(_FORMATS)}.")
        Path(path).write_bytes(self._rendered(suffix[1:]))

    def _repr_svg_(self) -> str:
        text = self._rendered("svg").decode()
        return text[text.index("<svg") :]

    def _rendered(self, kind: str) -> bytes:
        if kind == "dot":
            return str(self.graph.source).encode()
        graph = self.graph.copy()
        if kind == "png":  # sharp on a slide, but within about 6,000 by 2,000 pixels
            graph.graph_attr.update({"dpi": "144", "size": "40,14", **graph.graph_attr})
        try:
            import pygraphviz
        except ImportError:
            return bytes(graph.pipe(format=kind))  # its error says how to install Graphviz
        with _graphviz_lock:
            engine = graph.graph_attr.get("layout", graph.engine)
            return bytes(pygraphviz.AGraph(string=graph.source).draw(format=kind, prog=engine))


def new_graph(**attributes: str) -> Any:
    import graphviz

    font = {"fontname": "Helvetica", "fontcolor": INK}
    return graphviz.Digraph(
        graph_attr={**font, "fontsize": "10", "pad": "0.15", **attributes},
        node_attr={**font, "fontsize": "11", "shape": "plain"},
        edge_attr={**font, "fontsize": "10", "color": FAINT, "arrowsize": "0.6"},
    )


def shortened(text: object, most: int = LONGEST_TEXT) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(text)[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def escaped(text: str) -> str:
    """Text for one of Graphviz's HTML-like labels, which read backslashes as well as tags."""
    return html.escape(text or " ", quote=False).replace("\\", "\\\\")


def label(*lines: str) -> str:
    return f"<{'<br/>'.join(map(escaped, lines))}>"


def summary(value: Any, most: int = 4) -> str:
    """A number, a few numbers, or the range of many."""
    array = np.asarray(value)
    if array.size <= most:
        return with_minus_signs(abridged(array.ravel() if array.ndim else array, 4))
    finite = array[np.isfinite(array)]
    extremes = dict.fromkeys(abridged(end(finite), 3) for end in (np.min, np.max) if finite.size)
    parts = ["all " * (len(extremes) == 1) + " to ".join(extremes)] if extremes else []
    parts += [f"{array.size - finite.size} nan or inf"] * (finite.size < array.size)
    return with_minus_signs(", ".join(parts))


def peak(value: Any) -> float:
    """The entry of largest size, or a NaN if there is one."""
    flat = np.ravel(value)
    return float(flat[np.abs(flat).argmax()]) if flat.size else 0.0


def largest(values: Any) -> float:
    return max([abs(x) for x in map(peak, values) if math.isfinite(x)], default=0.0)


def shade(value: Any, scale: float) -> str:
    """Orange if positive and blue if negative, fading over the two decades below `scale`."""
    number = peak(value)
    if not math.isfinite(number):
        return NOT_FINITE
    if number == 0:
        return "#ffffff"
    strength = max(0.12, 1 + (math.log10(abs(number)) - math.log10(scale)) / 2)
    full = bytes.fromhex((POSITIVE if number > 0 else NEGATIVE)[1:])
    return "#" + bytes(round(255 + strength * (channel - 255)) for channel in full).hex()
