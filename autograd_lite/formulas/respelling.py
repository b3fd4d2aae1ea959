"""Put a derivation into a notation. Until here, every name has the default's letter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from autograd_lite.engine import Op
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas import signs
from autograd_lite.formulas.book_form import BookForm
from autograd_lite.formulas.expressions import Apply, Factor, Numbers
from autograd_lite.formulas.index_form import BesideMatrices, IndexForm
from autograd_lite.formulas.indices import Letter
from autograd_lite.formulas.lines import Line, Section, factors_in, renamed, with_factors
from autograd_lite.formulas.meanings import by_head, with_notes
from autograd_lite.formulas.names import Index, Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page, sums_examples
from autograd_lite.formulas.text import depends_on_layout
from autograd_lite.formulas.words import Words, joined, say
from autograd_lite.graph.axes import Axis
from autograd_lite.ops.facts import Meaning, Printing


def renumbered(sections: list[Section], notation: Notation) -> list[Section]:
    """With the layers counted as the notation counts them."""

    def shifted(name: Name) -> Name:
        if isinstance(name.number, int) and name.layer_role:
            return replace(name, number=name.number + notation.first_layer - 1)
        return name

    return sections if notation.first_layer == 1 else renamed(sections, shifted)


def respelled(
    sections: Sequence[Section],
    notation: Notation,
    biases: Mapping[Name, Name],
    output: int | None,
    function: Op | None = None,
    is_general: bool = False,
) -> list[Section]:
    """`output` is that layer's number, and `function` the activation that the layers share.

    A general rule has been `renumbered` before it was rolled up.
    """
    last = output and output + notation.first_layer - 1

    def lettered(name: Name) -> Name:
        if name.role == "output_signal" and notation.output_signal == notation.hidden_signal:
            name = replace(name, number=Index(notation.last_layer) if is_general else last)
        if name.about:
            return replace(name, stem=f"e_{getattr(notation, name.about)}")
        return replace(name, stem=getattr(notation, name.role, name.stem))

    found = renamed(list(sections) if is_general else renumbered([*sections], notation), lettered)
    if notation.count != Notation.count:
        found = with_factors(found, lambda part: _with_count(part, notation.count))
    if notation.names_the_last_layer and last and not is_general:
        depth = Line(e.symbol(Name(notation.last_layer)), e.Term(last))
        found = _noted(found, notes=[say("formula", depth)])
    if function and notation.function:
        page = Page(found, notation)
        if page.is_flat and all(name.stem != notation.function for name in page.names):
            found = _with_one_function(found, function, notation.function)
    if notation.form == "index":
        found = _in_index_form(found, notation, biases)
    else:
        found = in_matrix_form(found, notation)
    # Below a letter there is room for a layer's number or for a time, but not for both.
    names = [x.name for x in factors_in(found) if isinstance(x, e.Symbol)]
    timed = {name.stem for name in names if name.time is not None and name.number is None}
    has_loop = any(name.time is not None for name in names)
    if notation.layers == "above" or notation.form == "index" or (is_general and has_loop):
        pattern = "{}" if notation.layers == "above" else "({})"
        return renamed(found, lambda name: _number_above(name, pattern))
    if timed:
        return renamed(found, lambda name: replace(name, is_beside_steps=name.stem in timed))
    return renamed(found, _number_below) if is_general else found


def _noted(
    sections: list[Section], notes: Sequence[Words] = (), where: Sequence[Line | Words] = ()
) -> list[Section]:
    """With more to say in the heading of the forward pass, or after its lines."""
    return [
        replace(x, notes=[*x.notes, *notes], where=[*where, *x.where]) if x.kind == "forward" else x
        for x in sections
    ]


def _with_count(part: Factor, letter: str) -> Factor:
    """A shape such as n × 2 × 2 is printed too."""
    shape = tuple(x.changed(rows_letter=letter) if isinstance(x, Axis) else x for x in part.shape)
    return replace(part, shape=shape)


def _with_one_function(sections: list[Section], function: Op, letter: str) -> list[Section]:
    def shared(part: Factor) -> Factor:
        if isinstance(part, Apply) and function in (part.op, Printing.of(part.op).slope_of):
            return replace(part, symbol=letter if part.op is function else f"{letter}′")
        return part

    own = Name(Printing.of(function).symbol or function.name)
    return _noted(
        with_factors(sections, shared), where=[Line(e.symbol(Name(letter)), e.symbol(own))]
    )


def _in_index_form(
    sections: list[Section], notation: Notation, biases: Mapping[Name, Name]
) -> list[Section]:
    page = Page(sections, notation)
    if not page.is_plain:
        writer = IndexForm(page, notation)
        return _explained([*map(writer.section, sections)], writer)
    found = [*map(BookForm(page, notation, biases).section, sections)]
    if not (notation.unit_first and can_be_turned(sections, notation)):
        return _without_repeats(found)

    def turned(line: Line) -> Line:
        """A formula in index form has no layout, but the numbers of a worked example have."""
        line = replace(line, after=with_factors(line.after, _turned), axes=_reversed(line))
        return with_factors(line, _turned) if isinstance(line.right.alone, Numbers) else line

    return _without_repeats([replace(x, lines=[*map(turned, x.lines)]) for x in found])


def in_matrix_form(sections: list[Section], notation: Notation) -> list[Section]:
    page = Page(sections, notation)
    is_turned = notation.unit_first and can_be_turned(sections, notation)
    if notation.unit_first and not is_turned:
        page.letters["example"] = Page(sections, Notation(notation, indices="ijmk")).letters[
            "example"
        ]
        page.letters["input"] = "j" if page.letters["input"] == "i" else page.letters["input"]
    letters = [page.letters[x] for x in ("example", "head", "position", "output")]
    if not page.is_plain or is_turned:
        own = "".join(x[0] for x in letters[:3]) + ("k" if "k" not in page.stems else letters[3][0])
        sections = with_factors(
            sections, lambda x: replace(x, letters=own) if isinstance(x, Apply) else x
        )
    writer = BesideMatrices(page, notation, is_turned)
    found = [by_head(writer.section(section), letters[1]) for section in sections]
    if is_turned:
        found = [
            replace(x, lines=[_in_columns(line, letters[0]) for line in x.lines]) for x in found
        ]
        found = _noted(found, notes=[say("each column", letters[0])])
    elif notation.unit_first:
        found = _noted(found, notes=[say("rows")])
    is_familiar = page.is_flat and not any(x.where for part in found for x in part.lines)
    return _without_repeats(found) if is_familiar else _explained(found, writer, is_turned)


def _explained(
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
    return _without_repeats(with_notes(_noted(sections, where=notes), in_columns))


def _without_repeats(sections: list[Section]) -> list[Section]:
    said: set[Line | Words] = set()
    found = []
    for section in sections:
        found.append(replace(section, where=[x for x in section.where if x not in said]))
        said.update(section.where)
    return found


def _number_below(name: Name) -> Name:
    """Beside aₗ, a4 is written a₄."""
    return replace(name, number=Index(str(name.number))) if type(name.number) is int else name


def _number_above(name: Name, pattern: str) -> Name:
    if name.number is None:
        return name
    return replace(name, number=None, above=pattern.format(name.number))


def can_be_turned(sections: Sequence[Section], notation: Notation) -> bool:
    """Past two axes, and in slices, joins and the like, "an example is a column" has no meaning."""
    page = Page(sections, notation)
    if page.mixes_examples or (notation.form == "index" and not page.is_plain):
        return False
    return not any(
        len(x.shape) > 2 or (isinstance(x, Apply) and _names_an_axis(x)) for x in page.parts
    )


def _names_an_axis(call: Apply) -> bool:
    meaning, is_a_mean = Meaning.of(call.op), Printing.of(call.op).layout == "statistic"
    moves = meaning.picks or meaning.reverses or call.op.variadic
    return bool(moves or is_a_mean or depends_on_layout(call))


def _in_columns(line: Line, example: str) -> Line:
    """Each example is a column apart, so whatever gathers the examples shows its sum."""

    def summed(part: Factor) -> Factor:
        if not (isinstance(part, Apply) and part.shape and sums_examples(part)):
            return _turned(part)
        each = e.term(_turned(part)) if Meaning.of(part.op).product else part.arguments[0]
        settings = ("letter", Letter(example)), ("limits", False)
        return Apply(signs.sum_over, (each,), settings, part.shape)

    axes = _reversed(line)
    return replace(
        line,
        right=e.rewritten(line.right, summed),
        before=with_factors(line.before, summed),
        remarks=with_factors(line.remarks, _turned),
        after=with_factors(line.after, _turned),
        axes=axes and tuple(x for x in axes if x[1] != "example"),
    )


def _reversed(line: Line) -> tuple[tuple[str, str], ...] | None:
    return line.axes and line.axes[::-1]


def _turned(part: Factor) -> Factor:
    """Transposed, so that an example is a column."""
    if isinstance(part, Numbers) and np.ndim(part.value):
        return replace(part, value=np.moveaxis(np.atleast_2d(part.value), 0, -1))
    if isinstance(part, Apply) and Meaning.of(part.op).product:
        return replace(part, arguments=part.arguments[::-1])
    return part
