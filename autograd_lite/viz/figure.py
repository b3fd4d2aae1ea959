"""A picture as data, so that it can be drawn whole, or as it stands at one step of a page."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import checked_language, say
from autograd_lite.viz.drawing import Drawing, escaped, label
from autograd_lite.viz.palette import FAINT, FOCUS, INK, WHITE

Point = tuple[float, float]
_ARROWHEAD = 8  # points
_OUTLINE = {"shape": "box", "margin": "0", "width": "0", "height": "0"}  # takes no room
_OUTLINE |= {"color": FOCUS, "penwidth": "3"}


class Cell(NamedTuple):
    text: str
    colour: str = WHITE
    id: str = ""  # if a step uncovers it
    is_bold: bool = False


class Box(NamedTuple):
    rows: Sequence[Sequence[Cell]]
    border: int = 1
    width: float = 0  # at least


class Figure:
    """Each part has an id, by which a step uncovers or highlights it."""

    def __init__(self, language: str = "en", fontsize: int = 11, **attributes: str) -> None:
        self.text, self.fontsize = Text(checked_language(language)), fontsize
        self.keys: dict[str, str] = {}  # what some colours mean
        self.notes: list[str] = []
        self._attributes, self._count = attributes, 0
        self._parts: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {}

    def words(self, key: str, *parts: Any) -> str:
        return self.text.any(say(key, *parts))

    def new_id(self) -> str:
        self._count += 1
        return f"p{self._count}"

    def node(self, content: Box | Sequence[str], at: Point | None = None, **style: Any) -> str:
        place = {} if at is None else {"pos": _spelled(at)}
        self._parts[name := self.new_id()] = (), {"label": content, **place, **style}
        return name

    def edge(self, tail: str, head: str, **style: Any) -> str:
        self._parts[name := self.new_id()] = (tail, head), style
        return name

    def curve(self, tail: str, head: str, points: Sequence[Point], **style: Any) -> str:
        """An edge between two points, or through the four of a Bézier curve."""
        path = np.array(points if len(points) == 4 else np.linspace(points[0], points[1], 4), float)
        tip = ""
        if style.get("dir") != "none":
            tip, last = f"e,{_spelled(path[3])} ", path[3] - path[2]
            path[3] -= last * min(0.9, _ARROWHEAD / np.hypot(*last))
        return self.edge(tail, head, pos=tip + " ".join(map(_spelled, path)), **style)

    def drawing(
        self,
        hidden: Collection[str] = (),
        focus: Collection[str] = (),
        caption: Sequence[str] | None = None,
    ) -> Drawing:
        """What is hidden keeps its room. A `caption` takes the place of the keys and notes."""
        import graphviz

        font = {"fontname": "Helvetica", "fontcolor": INK, "fontsize": str(self.fontsize)}
        footer = self._legend() if caption is None else label(*caption) if caption else ""
        graph = graphviz.Digraph(
            graph_attr={**font, "pad": "0.12", "label": footer, **self._attributes},
            node_attr={**font, "shape": "plain"},
            edge_attr={**font, "color": FAINT, "arrowsize": "0.6"},
        )
        for name, (ends, style) in self._parts.items():
            style = {**style, "id": name} | ({"style": "invis"} if name in hidden else {})
            content = style.get("label")
            if isinstance(content, Box):
                style["label"] = _table(content, hidden)
                style |= _OUTLINE if name in focus else {}
            elif content is not None:
                style["label"] = label(*content)
            if ends and focus and name not in focus:
                style["color"] = style.get("color", FAINT) + "50"  # translucent
            graph.edge(*ends, **style) if ends else graph.node(name, **style)
        return Drawing(graph)

    def _legend(self) -> str:
        cells = "".join(f'<td bgcolor="{x}">{escaped(text)}</td>' for text, x in self.keys.items())
        span = max(len(self.keys), 1)
        rows = [f'<td colspan="{span}">{escaped(note)}</td>' for note in [" ", *self.notes]]
        if cells:
            rows.insert(1, cells)
        return f'<<table border="0" cellspacing="3"><tr>{"</tr><tr>".join(rows)}</tr></table>>'


def _table(box: Box, hidden: Collection[str]) -> str:
    columns = max(map(len, box.rows))

    def cell(x: Cell, span: int) -> str:
        text = "<br/>".join(map(escaped, x.text.split("\n")))
        text, colour = f"<b>{text}</b>" if x.is_bold else text, x.colour
        if x.id in hidden:
            text, colour = f'<font color="transparent">{text}</font>', WHITE
        name = f'id="{x.id}" title=" " ' if x.id else ""  # Graphviz keeps the id only with a title
        size = f'colspan="{span}" width="{box.width * span / columns:.0f}"'
        return f'<td {name}{size} bgcolor="{colour}">{text}</td>'

    rows = ["".join(cell(x, columns // len(row)) for x in row) for row in box.rows]
    return (
        f'<<table border="{box.border}" color="{FAINT}" bgcolor="{WHITE}" '
        'cellborder="0" cellspacing="0" cellpadding="2">'
        f"<tr>{'</tr><tr>'.join(rows)}</tr></table>>"
    )


def _spelled(point: Any) -> str:
    return "{:.1f},{:.1f}".format(*point)
