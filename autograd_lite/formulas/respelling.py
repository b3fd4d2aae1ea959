"""Put a derivation into a notation. Until here, every name has the default's letter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograd_lite.engine import Op
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.book_form import BookForm
from autograd_lite.formulas.columns import can_be_turned, in_columns, with_numbers_in_columns
from autograd_lite.formulas.expressions import Apply, Factor
from autograd_lite.formulas.index_form import BesideMatrices, IndexForm
from autograd_lite.formulas.lines import Line, Section, factors_in, renamed, with_factors
from autograd_lite.formulas.names import Index, Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.notes import by_head, explained, noted, without_repeats
from autograd_lite.formulas.page import Page
from autograd_lite.formulas.words import say
from autograd_lite.graph.axes import Axis
from autograd_lite.ops.facts import Printing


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
        found = noted(found, notes=[say("formula", depth)])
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
    return noted(
        with_factors(sections, shared), where=[Line(e.symbol(Name(letter)), e.symbol(own))]
    )


def _in_index_form(
    sections: list[Section], notation: Notation, biases: Mapping[Name, Name]
) -> list[Section]:
    page = Page(sections, notation)
    if not page.is_plain:
        writer = IndexForm(page, notation)
        return explained([*map(writer.section, sections)], writer)
    found = [*map(BookForm(page, notation, biases).section, sections)]
    if notation.unit_first and can_be_turned(sections, notation):
        found = [replace(x, lines=[*map(with_numbers_in_columns, x.lines)]) for x in found]
    return without_repeats(found)


def in_matrix_form(sections: list[Section], notation: Notation) -> list[Section]:
    is_turned = notation.unit_first and can_be_turned(sections, notation)
    if notation.unit_first and not is_turned:
        sections = noted(sections, notes=[say("rows")])
        notation = Notation(notation, indices=Notation.indices)
    page = Page(sections, notation)
    example, head, position = (page.letters[x] for x in ("example", "head", "position"))
    letters = (
        example[0]
        + head[0]
        + position[0]
        + ("k" if "k" not in page.stems else page.letters["output"][0])
    )

    def lettered(part: Factor) -> Factor:
        return replace(part, letters=letters) if isinstance(part, Apply) else part

    writer = BesideMatrices(page, notation, is_turned)
    if not page.is_plain or is_turned:
        sections = with_factors(sections, lettered)
    found = [by_head(writer.section(section), head) for section in sections]
    if is_turned:
        found = [replace(x, lines=[in_columns(line, example) for line in x.lines]) for x in found]
        found = noted(found, notes=[say("each column", example)])
    is_familiar = page.is_flat and not any(x.where for part in found for x in part.lines)
    return without_repeats(found) if is_familiar else explained(found, writer, is_turned)


def _number_below(name: Name) -> Name:
    """Beside aₗ, a4 is written a₄."""
    return replace(name, number=Index(str(name.number))) if type(name.number) is int else name


def _number_above(name: Name, pattern: str) -> Name:
    if name.number is None:
        return name
    return replace(name, number=None, above=pattern.format(name.number))
