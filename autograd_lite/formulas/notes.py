"""The sentences after "where", which say how to read a page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Symbol
from autograd_lite.formulas.index_form import IndexForm
from autograd_lite.formulas.lines import Line, Section
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import Words, joined, listed, say
from autograd_lite.graph.axes import axis_name
from autograd_lite.ops.facts import Meaning

_OF_ROWS = "index k", "softmax"  # These sentences speak of rows.


def noted(
    sections: list[Section], notes: Sequence[Words] = (), where: Sequence[Line | Words] = ()
) -> list[Section]:
    """With more to say in the heading of the forward pass, or after its lines."""
    return [
        replace(x, notes=[*x.notes, *notes], where=[*where, *x.where]) if x.kind == "forward" else x
        for x in sections
    ]


def explained(
    sections: list[Section], writer: IndexForm, in_columns: bool = False
) -> list[Section]:
    """Beyond a dense net, a page says what its signs mean."""
    notation, notes = writer.notation, []
    if any(x.role == "input" for x in writer.page.names):
        roles = notation.input, notation.target, notation.count, notation.rate
        notes.append(say("givens", *map(Name, roles)))
    if from_zero := [say(name) for name, first in writer.firsts.items() if first == 0]:
        notes.append(say("from 0", joined("and", from_zero)))
    elif writer.firsts:
        notes.append(say("from 1"))
    return without_repeats(_with_signs_explained(noted(sections, where=notes), in_columns))


def without_repeats(sections: list[Section]) -> list[Section]:
    said: set[Line | Words] = set()
    found = []
    for section in sections:
        found.append(replace(section, where=[x for x in section.where if x not in said]))
        said.update(section.where)
    return found


def _with_signs_explained(sections: Iterable[Section], in_columns: bool) -> list[Section]:
    """Explain each sign, such as flat(X) or Σₚ, in the section that first prints it."""
    text, found, said = Text(), [], set[Words]()
    for section in sections:
        for line in section.lines if section.kind != "given" else ():
            text.rows(replace(line, after=()))
        new = [x for x in text.needs if x not in said]
        said.update(new)
        if in_columns:
            new = [say(f"{x.key} in columns", *x.parts) if x.key in _OF_ROWS else x for x in new]
        # What the indices run over is said in one sentence.
        indices = [x for x in new if x.key.startswith("index")]
        notes = [x for x in new if x not in indices] + [listed(*indices)] if indices else new
        found.append(replace(section, where=[*section.where, *notes]))
    return found


def by_head(section: Section, letter: str) -> Section:
    """A weight with a matrix for each head is written as that matrix, however it is stored."""
    is_about_weights = section.kind in ("gradients", "update")
    weights: dict[str, dict[Name, None]] = defaultdict(dict)  # by where their heads' axis is

    def stacked(part: Factor) -> Factor:
        if isinstance(part, Symbol) and not part.name.of and _has_a_part_for_each_head(part):
            key = ", ".join(letter if axis_name(axis) == "head" else ":" for axis in part.shape)
            weights[key][part.name] = None
        if not (isinstance(part, Apply) and Meaning.of(part.op).moves and len(part.shape) == 3):
            return part
        x, axes = part.arguments[0].alone, dict(part.settings).get("axes", ())
        is_a_weight = isinstance(x, Symbol) or is_about_weights
        if not (x and is_a_weight and _has_a_part_for_each_head(part)):
            return part
        if isinstance(x, Symbol) and axes == (1, 2, 0):
            return replace(part, settings=(("axes", (0, 2, 1)),))
        is_stack = axes == (1, 0, 2) or (Meaning.of(part.op).picks and len(x.shape) == 2)
        return replace(x, shape=part.shape) if is_stack else part

    lines = [replace(line, right=e.rewritten(line.right, stacked)) for line in section.lines]
    notes = [
        say("by head", listed(*map(e.symbol, names)), f"[{key}]", letter)
        for key, names in weights.items()
    ]
    if notes and section.kind == "forward":
        section = replace(section, where=[*section.where, *notes, say("colon")])
    return replace(section, lines=lines)


def _has_a_part_for_each_head(x: Factor) -> bool:
    names = [axis_name(axis) for axis in x.shape]
    return "head" in names and "example" not in names
