"""Write each example as a column, as Nielsen and Bishop do, where we write it as a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas import signs
from autograd_lite.formulas.expressions import Apply, Factor, Numbers
from autograd_lite.formulas.indices import Letter
from autograd_lite.formulas.lines import Line, Section, with_factors
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.page import Page, sums_examples
from autograd_lite.formulas.text import depends_on_layout
from autograd_lite.ops.facts import Meaning, Printing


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


def in_columns(line: Line, example: str) -> Line:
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


def with_numbers_in_columns(line: Line) -> Line:
    """A formula in index form has no layout, but the numbers of a worked example have."""
    line = replace(line, after=with_factors(line.after, _turned), axes=_reversed(line))
    return with_factors(line, _turned) if isinstance(line.right.alone, Numbers) else line


def _reversed(line: Line) -> tuple[tuple[str, str], ...] | None:
    return line.axes and line.axes[::-1]


def _turned(part: Factor) -> Factor:
    """Transposed, so that an example is a column."""
    if isinstance(part, Numbers) and np.ndim(part.value):
        return replace(part, value=np.moveaxis(np.atleast_2d(part.value), 0, -1))
    if isinstance(part, Apply) and Meaning.of(part.op).product:
        return replace(part, arguments=part.arguments[::-1])
    return part
