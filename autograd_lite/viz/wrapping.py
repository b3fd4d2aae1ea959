"""Cut a long left-to-right figure into rows, like the lines of a text, so that it fits a slide."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from graphlib import TopologicalSorter

from autograd_lite.viz.figure import Box, Figure, Part

_SLIDE_WIDTH = 80  # This many font sizes fit across a slide, with text that can still be read.
_SLIDE_SHAPE = 16 / 9
_LETTER, _LINE, _GAP = 0.58, 1.6, 2.5  # A letter's width, a line's height and a gap, in font sizes.


def wrap(figure: Figure, names: Mapping[str, str]) -> None:
    """Where an edge would run between two rows, it starts instead from its tail's name."""
    columns = _columns(figure)
    rows = _rows_of_columns(figure, columns)
    if max(rows.values()) == 0:
        return
    edges = [part for part in figure.parts.values() if part.ends]
    heads = {edge.ends[1] for edge in edges}
    leaves = {edge.ends[0] for edge in edges} - heads
    for node, column in columns.items():
        # A leaf stays beside its first user, which is in the next column.
        figure.parts[node].row = rows[column - 1 if node in leaves else column]
    copies: dict[tuple[str, int | None], str] = {}
    for edge in edges:
        tail, head = edge.ends
        edge.row = figure.parts[head].row
        if figure.parts[tail].row != edge.row:
            if (tail, edge.row) not in copies:
                copies[tail, edge.row] = copy = figure.node([f" {names[tail]} "])
                figure.parts[copy].row = edge.row
            edge.ends = copies[tail, edge.row], head
    figure.notes.append(figure.words("continued"))


def _columns(figure: Figure) -> dict[str, int]:
    """Each node's column, counted back from the last one. A node stands just before its users."""
    users: dict[str, list[str]] = {x: [] for x, part in figure.parts.items() if not part.ends}
    for part in figure.parts.values():
        if part.ends and part.style.get("constraint") != "false":  # That marks a loop's way back.
            users[part.ends[0]].append(part.ends[1])
    columns: dict[str, int] = {}
    for node in TopologicalSorter(users).static_order():
        columns[node] = max((columns[user] + 1 for user in users[node]), default=0)
    return columns


def _rows_of_columns(figure: Figure, columns: Mapping[str, int]) -> dict[int, int]:
    """The sizes are estimated from the text, since Graphviz has not laid anything out yet."""
    boxes: dict[int, float] = defaultdict(float)
    labels: dict[int, float] = defaultdict(float)
    heights: dict[int, float] = defaultdict(float)
    for name, part in figure.parts.items():
        width, height = _size(part)
        if part.ends:
            column = columns[part.ends[1]]
            labels[column] = max(labels[column], width)
        else:
            boxes[columns[name]] = max(boxes[columns[name]], width)
            heights[columns[name]] += height + _LINE
    widths = {x: boxes[x] + labels[x] + _GAP for x in sorted(boxes, reverse=True)}
    whole = sum(widths.values())
    count = math.ceil(math.sqrt(whole / max(heights.values()) / _SLIDE_SHAPE))
    count = max(1, min(count, math.ceil(whole / _SLIDE_WIDTH)))

    rows, start = {}, 0.0
    for column, width in widths.items():
        rows[column] = int(count * (start + width / 2) / whole)
        start += width
    return rows


def _size(part: Part) -> tuple[float, float]:
    if isinstance(part.content, Box):
        text = "\n".join(" ".join(cell.text for cell in row) for row in part.content.rows)
    else:
        text = "\n".join(part.content or ())
    lines = text.split("\n")
    return _LETTER * max(map(len, lines)), _LINE * len(lines)
