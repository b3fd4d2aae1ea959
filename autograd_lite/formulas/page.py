"""What a whole page of formulas is like, and so which letters are free to be its indices."""

from __future__ import annotations

from collections.abc import Sequence

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Symbol, Term
from autograd_lite.formulas.lines import Section, factors_in
from autograd_lite.formulas.notation import Notation
from autograd_lite.graph.axes import rows_in
from autograd_lite.ops.facts import Meaning, Printing

_USUAL = {"position": "p", "offset": "q", "head": "h", "row": "r"}
_SPARE = "vurlsoeabcdfgwz"  # The first ones can be written as subscripts in plain text.


class Page:
    """`letters` has the index for each kind of axis, and none of them is a symbol of the page."""

    def __init__(self, sections: Sequence[Section], notation: Notation) -> None:
        lines = [x for part in sections if part.kind != "given" for x in part.lines]
        self.parts = parts = factors_in([(x.left, x.right) for x in lines])
        self.names = {x.name for x in parts if isinstance(x, Symbol)}
        calls = [x for x in parts if isinstance(x, Apply)]
        self.has_loop = any(name.time is not None for name in self.names)
        # On a flat page every array is a table with an example in each row, as in a dense net.
        self.is_flat = not (
            self.has_loop
            or any(len(x.shape) > 2 for x in parts)
            or any(Printing.of(x.op).layout == "statistic" for x in calls)
        )
        self.mixes_examples = any(_mixes_examples(x.right, _has_rows(x.left)) for x in lines)
        # On a plain page every index is one letter, and a value need not show its example.
        self.is_plain = self.is_flat and not self.mixes_examples and all(map(_is_plain, calls))

        self.stems = {x.stem for x in self.names if x.number is None} | {notation.iteration}
        taken = self.stems | {notation.function}
        if self.is_plain:
            taken.discard(notation.input)  # Nielsen's sums run over the inputs x themselves.
        if self.has_loop:
            taken.add(notation.time)
        if any(not isinstance(x.number, int | None) for x in self.names):
            taken.add("l")
        usual = dict(zip(("example", "input", "unit", "output"), notation.indices)) | _USUAL
        self.letters: dict[str, str] = {}
        for kind, letter in usual.items():
            spare = ["i"] * (kind == "example") + [x for x in _SPARE if x not in usual.values()]
            free = (x for x in [letter, *spare] if x not in taken)
            self.letters[kind] = next(free, f"{letter}′")
            taken.add(self.letters[kind])
        self.width = next((x for x in "MNK" if x not in self.stems), "M′")  # of a layer


def _has_rows(x: Term) -> bool:
    return any(map(rows_in, x.shape))


def sums_examples(call: Apply) -> bool:
    if not Meaning.of(call.op).axes:
        return False
    pairs = zip(call.arguments, call.fates())
    return any(
        rows_in(axis) and fate is not None and fate < 0
        for x, fates in pairs
        for axis, fate in zip(x.shape, fates)
    )


def _mixes_examples(x: Term, is_for_one: bool) -> bool:
    """Whether a value for one example has a sum over all of them in it."""
    for part in x.parts:
        sums = isinstance(part, Apply) and sums_examples(part)
        if sums and is_for_one:
            return True
        if any(_mixes_examples(inner, is_for_one or sums) for inner in e.children(part)):
            return True
    return False


def _is_plain(call: Apply) -> bool:
    if Printing.of(call.op).entry:  # A softmax is plain, unless it runs across the examples.
        return dict(call.settings).get("axis") == (1,)
    return call.op.elementwise or call.is_a_contraction
