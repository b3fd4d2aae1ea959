"""Graphviz source (DOT) → the bytes of an image."""

from __future__ import annotations

import functools
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from importlib.util import find_spec

Renderer = Callable[[str, str], "str | bytes"]

_chosen_renderer: Renderer | None = None
_graphviz_lock = threading.Lock()  # Graphviz's C library keeps global state.


def set_renderer(render: Renderer | None) -> None:
    """Lay out all pictures and pages with `render(dot, format)`. `None` restores the default.

    The function gets Graphviz source and a format, which is "svg", "png" or "pdf". It returns the
    image as text or bytes. A page asks only for "svg". Use this where Graphviz is not a Python
    package or a program, as in a browser.

    >>> from autograd_lite.viz import set_renderer
    >>> set_renderer(lambda dot, format: f"<svg><!-- {dot.split()[0]} --></svg>")
    >>> ag.draw(ag.Value(1.0))._repr_svg_()
    '<svg><!-- digraph --></svg>'
    >>> set_renderer(None)
    """
    global _chosen_renderer
    if render is not None and not callable(render):
        raise TypeError(f"set_renderer takes a function render(dot, format), not {render!r}.")
    _chosen_renderer = render


def rendered(dot: str, kind: str) -> bytes:
    """The image that the source describes. The source's `layout` attribute chooses the engine."""
    if _chosen_renderer:
        image = _chosen_renderer(dot, kind)
        return image.encode() if isinstance(image, str) else bytes(image)
    render = _installed_renderer()
    with _graphviz_lock:
        if not _has_fonts(render) and kind != "svg":
            raise RuntimeError(
                f"No font is installed, so every letter of a {kind.upper()} would be an empty box. "
                "Save an .svg, or install a font such as DejaVu and start Python again."
            )
        return render(dot, kind)


def _installed_renderer() -> Callable[[str, str], bytes]:
    if find_spec("pygraphviz"):
        return _with_pygraphviz
    if shutil.which("dot"):
        return _with_dot
    raise RuntimeError(
        "Pictures need Graphviz, which is not installed. Run `pip install pygraphviz`. If that "
        "fails, install the program `dot`, as with `apk add graphviz` or `apt install graphviz`."
    )


def _with_dot(dot: str, kind: str) -> bytes:
    import graphviz

    return bytes(graphviz.pipe("dot", kind, dot.encode()))


def _with_pygraphviz(dot: str, kind: str) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=dot)
    return bytes(graph.draw(format=kind, prog=graph.graph_attr.get("layout") or "dot"))


@functools.cache
def _has_fonts(render: Callable[[str, str], bytes]) -> bool:
    """Without a font, narrow letters measure as much as wide ones.

    This first layout starts the wheel's own Fontconfig, which is older than many systems' settings
    and complains of them from C. So what it writes to stderr is caught and dropped.
    """
    with tempfile.TemporaryFile() as noise:
        stderr = os.dup(2)
        os.dup2(noise.fileno(), 2)
        try:
            layout = render("graph { node [shape=plain fontname=Helvetica] iiii WWWW }", "plain")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
    # Each line of this format that is about a node reads: node name x y width height …
    nodes = [line.split() for line in layout.splitlines() if line.startswith(b"node")]
    return len({fields[4] for fields in nodes}) > 1
