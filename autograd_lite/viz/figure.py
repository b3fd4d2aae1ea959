"""A picture as data, so that it can be drawn whole, or as it stands at one step of a page."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import checked_language
from autograd_lite.viz.drawing import Drawing, escaped, label
from autograd_lite.viz.palette import FAINT, FOCUS, INK, WHITE
from autograd_lite.viz.words import phrase

Point = tuple[float, float]
_ARROWHEAD = 8  # points
_OUTLINE = {"shape": "box", "margin": "0", "width": "0", "height": "0"}  # It takes no room.
_OUTLINE |= {"color": FOCUS, "penwidth": "3"}


class Cell(NamedTuple):
    text: str
    colour: str = WHITE
    id: str = ""  # A cell needs an id only if a step uncovers it.
    is_bold: bool = False
    is_underlined: bool = False


class Box(NamedTuple):
    rows: Sequence[Sequence[Cell]]
    border: int = 1
    width: float = 0  # The box is at least this wide.
    padding: int = 2


@dataclass
class Part:
    """A node or, if it has `ends`, an edge. `style` holds Graphviz's attributes."""

    content: Box | Sequence[str] | None
    style: dict[str, str] = field(default_factory=dict)
    ends: tuple[str, ...] = ()
    row: int | None = None  # A figure that is too wide for a slide is cut into rows.


class Figure:
    """Each part has an id, by which a step uncovers or highlights it."""

    def __init__(self, language: str = "en", fontsize: int = 11, **attributes: str) -> None:
        self.text, self.fontsize = Text(checked_language(language)), fontsize
        self.keys: dict[str, str] = {}  # The legend says what these colours mean.
        self.notes: list[str] = []
        self.parts: dict[str, Part] = {}
        self.waiting: dict[str, Sequence[Hashable]] = {}  # Each id is hidden until these results.
        self._attributes, self._count = attributes, 0

    def words(self, key: str, *parts: object) -> str:
        return self.text.any(phrase(key, *parts))

    def node(self, content: Box | Sequence[str], at: Point | None = None, **style: str) -> str:
        if at is not None:
            style["pos"] = _spelled(at)
        self.parts[name := self._new_id()] = Part(content, style)
        return name

    def edge(self, tail: str, head: str, text: Sequence[str] | None = None, **style: str) -> str:
        self.parts[name := self._new_id()] = Part(text, style, (tail, head))
        return name

    def curve(self, tail: str, head: str, points: Sequence[Point], **style: str) -> str:
        """An edge between two points, or through the four of a Bézier curve."""
        path = np.array(points, float)
        if len(path) == 2:
            path = np.linspace(path[0], path[1], 4)
        tip = ""
        if style.get("dir") != "none":
            tip, last = f"e,{_spelled(path[3])} ", path[3] - path[2]
            path[3] -= last * min(0.9, _ARROWHEAD / np.hypot(*last))
        return self.edge(tail, head, None, pos=tip + " ".join(map(_spelled, path)), **style)

    def after(self, *results: Hashable, part: str | None = None) -> str:
        """Hide a part until steps have computed all the `results`. With no part, give a new id."""
        part = part or self._new_id()
        self.waiting[part] = results
        return part

    def _new_id(self) -> str:
        self._count += 1
        return f"p{self._count}"

    def drawing(
        self, hidden: Collection[str] = (), focus: Collection[str] = (), footer: str | None = None
    ) -> Drawing:
        """What is hidden keeps its room. A `footer`, which is a label, replaces the legend."""
        import graphviz

        if footer is None:
            footer = self._legend()
        font = {"fontname": "Helvetica", "fontcolor": INK, "fontsize": str(self.fontsize)}
        graph = graphviz.Digraph(
            graph_attr={**font, "pad": "0.12", "label": footer, **self._attributes},
            node_attr={**font, "shape": "plain"},
            edge_attr={**font, "color": FAINT, "arrowsize": "0.6"},
        )
        rows: dict[int, graphviz.Digraph] = {}
        for name, part in self.parts.items():
            if part.row is not None and part.row not in rows:
                unframed = {"label": "", "peripheries": "0"}
                rows[part.row] = graphviz.Digraph(f"cluster{part.row}", graph_attr=unframed)
            owner = graph if part.row is None else rows[part.row]
            if part.ends:
                owner.edge(*part.ends, **_style(name, part, hidden, focus))
            else:
                owner.node(name, **_style(name, part, hidden, focus))
        for row in sorted(rows, reverse=True):  # Graphviz stacks them from the bottom up.
            graph.subgraph(rows[row])
        return Drawing(graph)

    def _legend(self) -> str:
        cells = "".join(f'<td bgcolor="{x}">{escaped(text)}</td>' for text, x in self.keys.items())
        span = max(len(self.keys), 1)
        rows = [f'<td colspan="{span}">{escaped(note)}</td>' for note in [" ", *self.notes]]
        if cells:
            rows.insert(1, cells)
        return f"<{stacked(rows)}>"


def _style(
    name: str, part: Part, hidden: Collection[str], focus: Collection[str]
) -> dict[str, str]:
    style = {**part.style, "id": name}
    if name in hidden:
        style["style"] = "invis"
    if isinstance(part.content, Box):
        style["label"] = f"<{table(part.content, hidden)}>"
        if name in focus:
            style |= _OUTLINE
    elif part.content is not None:
        style["label"] = label(*part.content)
    if part.ends and focus and name not in focus:
        style["color"] = style.get("color", FAINT) + "50"  # This makes it translucent.
    return style


def stacked(rows: Sequence[str]) -> str:
    """Rows of cells, in Graphviz's HTML, as a table with no border."""
    return f'<table border="0" cellspacing="3"><tr>{"</tr><tr>".join(rows)}</tr></table>'


def table(box: Box, hidden: Collection[str] = ()) -> str:
    """The box in Graphviz's HTML."""
    columns = max(map(len, box.rows))

    def cell(x: Cell, span: int) -> str:
        text, colour = "<br/>".join(map(escaped, x.text.split("\n"))), x.colour
        if x.is_bold:
            text = f"<b>{text}</b>"
        if x.is_underlined:
            text = f"<u>{text}</u>"
        if x.id in hidden:
            text, colour = f'<font color="transparent">{text}</font>', WHITE
        name = f'id="{x.id}" title=" " ' if x.id else ""  # Graphviz keeps an id only with a title.
        size = f'colspan="{span}" width="{box.width * span / columns:.0f}"'
        return f'<td {name}{size} bgcolor="{colour}">{text}</td>'

    rows = ["".join(cell(x, columns // len(row)) for x in row) for row in box.rows]
    return (
        f'<table border="{box.border}" color="{FAINT}" bgcolor="{WHITE}" '
        f'cellborder="0" cellspacing="0" cellpadding="{box.padding}">'
        f"<tr>{'</tr><tr>'.join(rows)}</tr></table>"
    )


def _spelled(point: Point | Array) -> str:
    return "{:.1f},{:.1f}".format(*point)
