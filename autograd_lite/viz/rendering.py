"""Graphviz source → the bytes of an image."""

from __future__ import annotations

import functools
import os
import tempfile
import threading
import warnings
from typing import Any

_graphviz_lock = threading.Lock()  # its C library keeps global state


def rendered(graph: Any, kind: str) -> bytes:
    try:
        import pygraphviz
    except ImportError:
        return bytes(graph.pipe(format=kind))  # its error says how to install Graphviz
    with _graphviz_lock:
        if not _has_fonts() and kind != "svg":
            warnings.warn(
                f"No font is installed, so every letter of this {kind.upper()} is an empty box. "
                "Install one, such as DejaVu (fonts-dejavu-core), or save an .svg.",
                stacklevel=4,
            )
        engine = graph.graph_attr.get("layout", graph.engine)
        return bytes(pygraphviz.AGraph(string=graph.source).draw(format=kind, prog=engine))


@functools.cache
def _has_fonts() -> bool:
    """Without a font, narrow letters measure as much as wide ones.

    This first layout starts the wheel's own Fontconfig, which is older than many systems' settings
    and complains of them from C. So what it writes to stderr is caught and dropped.
    """
    import pygraphviz

    probe = pygraphviz.AGraph(string="graph { node [shape=plain fontname=Helvetica] iiii WWWW }")
    with tempfile.TemporaryFile() as noise:
        stderr = os.dup(2)
        os.dup2(noise.fileno(), 2)
        try:
            probe.layout("dot")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
    return len({node.attr["width"] for node in probe.nodes()}) > 1
