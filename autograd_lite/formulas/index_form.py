"""Rewrite matrix equations in the lecture's notation: one entry at a time, with Σ and w₀."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Lengths, Line, Sum, Symbol, Term
from autograd_lite.formulas.names import Name, derivative
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.text import sum_over
from autograd_lite.graph.axes import fates

Indices = tuple[str, ...]  # for each axis a letter, or "1" or "0"
_SPARE = "klprtuv"


class _NoIndexForm(Exception):
    pass


class IndexForm:
    """`biases` gives the bias that goes with a kernel."""

    def __init__(self, lines: Sequence[Line], biases: Mapping[Name, Name], notation: Notation):
        self.notation, self.biases = notation, biases
        self.kernels = {bias: kernel for kernel, bias in biases.items()}
        self.example, self.input, self.hidden, self.output = tuple(notation.indices)
        self.counts = Counter(line.name.role for line in lines)
        self.last = max(
            [x.name.number for x in lines if x.name.role == "pre_activation"], default=0
        )
        self.augmented: list[Name] = []  # whose entry 0 the current line uses

    def _letter(self, name: Name) -> str:
        """A layer keeps one letter for its units, and it is not that of the layers beside it."""
        is_output = name.role in ("prediction", "output_signal", "target")
        is_alike = name.role and name.number and (self.last - name.number) % 2 == 0
        return self.output if is_output or is_alike else self.hidden

    def line(self, line: Line) -> Line:
        self.augmented = []
        try:
            indices = self._bound(line.left.shape, self._letter(line.name), ())
            left, right = (self._term(x, indices, indices) for x in (line.left, line.right))
        except _NoIndexForm:
            return line
        return replace(line, left=left, right=right, remarks=self._remarks())

    def weight_lines(self, lines: Mapping[Name, Line]) -> list[Line]:
        """A line about each weight. A bias joins its kernel's, as w₀, where it can."""
        remaining, found = dict(lines), []
        while remaining:
            line = remaining.pop(name := next(iter(remaining)))
            shape, bias = line.left.shape, remaining.get(self.biases.get(name, name))
            self.augmented = []
            remarks: tuple[Line, ...] = ()
            try:
                indices = self._bound(shape, (self.input + self._letter(name))[-len(shape) :], ())
                if bias is not None and self._covers(line.right, bias.right, indices):
                    indices = (self.input, *indices[1:])
                    remarks = (Line(e.symbol(Name(self.input)), Term(0.0), "≥"), *self._remarks())
                left, right = (self._term(x, indices, indices) for x in (line.left, line.right))
            except _NoIndexForm:
                found.append(line)
                continue
            found.append(replace(line, left=left, right=right, remarks=remarks))
            if remarks:
                del remaining[self.biases[name]]
        return found

    def _covers(self, kernel: Term, bias: Term, indices: Indices) -> bool:
        """Whether the kernel's formula, at j = 0, is the bias's."""
        at_zero = self._term(kernel, ("0", *indices[1:]), indices)
        return at_zero == self._term(bias, indices[1:], indices)

    def _remarks(self) -> tuple[Line, ...]:
        names = dict.fromkeys(self._entry(name, ["0"]) for name in self.augmented)
        return tuple(Line(e.symbol(name), Term()) for name in names)

    def _bound(self, axes: Lengths, preferred: str, used: Indices) -> Indices:
        """New indices for these axes."""
        letters = [x for x in dict.fromkeys(preferred + self.output + _SPARE) if x not in used]
        indices: list[str] = []
        for axis in axes:
            if getattr(axis, "per_row", 0):
                if not axis.is_example or self.example in (*indices, *used):
                    raise _NoIndexForm  # no value shows its example, so there can only be one
                indices.append(self.example)
            elif not letters:
                raise _NoIndexForm
            else:
                letter = letters.pop(0)
                indices.append("1" if axis == 1 else letter)
        return tuple(indices)

    def _term(self, x: Term, indices: Indices, used: Indices) -> Term:
        def entry(part: Factor) -> Term:
            return self._factor(part, _aligned(indices, x.shape, part.shape), used)

        result = e.product(Term(x.coefficient), *map(entry, x.factors))
        return result / e.product(*map(entry, x.divisors))

    def _factor(self, part: Factor, indices: Indices, used: Indices) -> Term:
        if isinstance(part, Symbol):
            return self._symbol(part, indices)
        if not isinstance(part, Sum | Apply):
            return Term()
        if isinstance(part, Sum) and (whole := self._with_bias(part, indices, used)):
            return whole
        if isinstance(part, Sum) or part.op.elementwise:
            entries = [
                self._term(x, _aligned(indices, part.shape, x.shape), used)
                for x in e.children(part)
            ]
            if isinstance(part, Sum):
                return e.total(*entries)
            return e.term(replace(part, arguments=tuple(entries), shape=()))
        entry, summed = self._contracted(part, indices, used)
        for index in reversed([x for x in summed if x != "1"]):
            entry = e.apply(sum_over, entry, under=index)
        return entry

    def _contracted(
        self, call: Apply, indices: Indices, used: Indices, inner: str = ""
    ) -> tuple[Term, Indices]:
        """An entry of a linear op is a product of entries, and some indices to sum over."""
        shapes = [x.shape for x in call.arguments]
        found = fates(call.op, call.shape, shapes, dict(call.settings))
        if not call.op.linear or any(None in x for x in found):
            raise _NoIndexForm
        lost = {at: n for x, shape in zip(found, shapes) for at, n in zip(x, shape) if at < 0}
        last = call.arguments[-1].alone
        goes_back = isinstance(last, Apply) and last.op.moves
        names = [x.name for x in e.walk(call.arguments[-1]) if isinstance(x, Symbol)]
        preferred = (
            self._letter(names[0]) if names and (goes_back or len(shapes) == 1) else self.input
        )
        summed = (inner,) if inner else self._bound(tuple(lost.values()), preferred, used)
        letters = dict(enumerate(indices)) | dict(zip(lost, summed))
        entries = [
            self._term(x, tuple(letters[at] for at in its), used + summed)
            for x, its in zip(call.arguments, found)
        ]
        # In the lecture's order: w x going forward, δ w going back, δ z in an update.
        return e.product(*(entries if goes_back else entries[::-1])), summed

    def _with_bias(self, part: Sum, indices: Indices, used: Indices) -> Term | None:
        """x W + b as one sum that starts at j = 0."""
        product, bias = part.terms[0].alone, part.terms[-1].alone
        if len(part.terms) != 2 or not isinstance(product, Apply) or not product.op.product:
            return None
        x, kernel = (argument.alone for argument in product.arguments)
        if not (isinstance(x, Symbol) and isinstance(kernel, Symbol) and isinstance(bias, Symbol)):
            return None
        if self.kernels.get(bias.name) != kernel.name or len(x.shape) != 2 or self.input in used:
            return None
        self.augmented.append(x.name)
        entry, _ = self._contracted(product, indices, used, self.input)
        return e.apply(sum_over, entry, under=f"{self.input}=0")

    def _symbol(self, part: Symbol, indices: Indices) -> Term:
        name = part.name
        if name.of and part.shape:
            by = Line(entry := self._symbol(Symbol(name.of[1], part.shape), indices), entry).name
            return e.symbol(derivative(name.of[0], by))
        if "0" in indices and name not in self.biases:
            self.augmented.append(name)
            return Term()
        feeds_a_layer = name.role in ("input", "activation") or name.stem == "h"
        shown = [
            index
            for at, (index, length) in enumerate(zip(indices, part.shape))
            if index != self.example
            and (
                length > 1
                or index == self.input
                or (at == 0 if name.role == "weight" else feeds_a_layer)
            )
        ]
        if name in self.kernels:
            name, shown = self.kernels[name], ["0", *shown]
        return e.symbol(self._entry(name, shown))

    def _entry(self, name: Name, indices: list[str]) -> Name:
        is_only = name.role in ("activation", "hidden_signal") and self.counts[name.role] == 1
        above = "" if name.number is None or is_only else f"({name.number})"
        stem = name.stem.lower() if name.role == "weight" else name.stem
        return replace(name, stem=stem, number=None, above=above, below=tuple(indices))


def _aligned(indices: Indices, shape: Lengths, smaller: Lengths) -> Indices:
    """The indices of an operand that is broadcast to `shape`."""
    skipped = len(shape) - len(smaller)
    pairs = zip(indices[skipped:], shape[skipped:], smaller)
    return tuple(index if length == own else "1" for index, length, own in pairs)
