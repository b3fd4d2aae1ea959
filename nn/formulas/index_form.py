"""Rewrite matrix equations in the lecture's notation: one entry at a time, with Σ and w₀."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from autograd_lite.core.node import Node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Line, Shape, Sum, Symbol, Term
from autograd_lite.formulas.names import Name, derivative_name, latex_name
from autograd_lite.formulas.notation import SUBSCRIPTS, SUPERSCRIPTS, sum_over
from autograd_lite.ops.linalg import matmul_op
from autograd_lite.ops.reductions import sum_op
from autograd_lite.ops.shapes import transpose_op
from nn.formulas.rules import Rules, update_line

Indices = tuple[str, ...]  # for each axis a letter, or "1" or "0"
_EXAMPLE = "i"  # never written on a value, as in the lecture
_INPUTS = ("x", "z", "h")  # these have an entry 0, which is 1


class _NoIndexForm(Exception):
    pass


class IndexForm:
    def __init__(self, rules: Rules, lines: list[Line]) -> None:
        self.rules = rules
        self.kernels = {bias: kernel for kernel, bias in rules.biases.items()}
        self.weights = {*rules.weights.values(), *rules.frozen.values()}
        self.stem_counts = Counter(line.name.stem for line in lines)
        self.hidden = {x.name.number for x in lines if x.name.stem == "s"}
        self.augmented: list[Symbol] = []  # whose entry 0 the current line uses

    def line(self, line: Line) -> Line:
        name = line.name
        is_output = name.stem in ("ŷ", "δ") or (name.stem == "a" and name.number not in self.hidden)
        self.augmented = []
        try:
            indices = self._bound(line.left.shape, "k" if is_output else "m", ())
            left, right = (self._term(x, indices, indices) for x in (line.left, line.right))
        except _NoIndexForm:
            return line
        return Line(left, right, "=", self._remarks())

    def weight_lines(self, descents: dict[Node, Term]) -> tuple[list[Line], list[Line]]:
        """The gradients and the updates. A bias joins its kernel's lines, as w₀, where it can."""
        rules, gradients, updates = self.rules, [], []
        by_name = {rules.weights[weight]: descent for weight, descent in descents.items()}
        for weight, descent in descents.items():
            name = rules.weights[weight]
            if name not in by_name:
                continue
            indices = self._bound(weight.shape, "jm"[-len(weight.shape) :], ())
            self.augmented = []
            remarks: tuple[Line, ...] = ()
            try:
                if self._covers_bias(descent, by_name.get(rules.biases.get(name)), indices):  # type: ignore[arg-type]
                    indices, remarks = ("j", *indices[1:]), self._remarks()
                entry = self._term(e.symbol(rules.weights[weight], weight.shape), indices, indices)
                descent = self._term(descent, indices, indices)
            except _NoIndexForm:
                gradient, update = rules.gradient(weight, descent), rules.update(weight, descent)
            else:
                if remarks:
                    del by_name[rules.biases[name]]
                    remarks = (Line(e.symbol(Name("j", "j")), Term(0.0), "≥"), *remarks)
                slope = derivative_name(rules.loss, Line(entry, entry).name)
                gradient = Line(e.symbol(slope), -descent, "=", remarks)
                update = replace(update_line(entry, rules.rate, descent), remarks=remarks)
            gradients.append(gradient)
            updates += [update] * (weight in rules.trained)
        return gradients, updates

    def _covers_bias(self, kernel: Term, bias: Term | None, indices: Indices) -> bool:
        """Whether the kernel's formula, at j = 0, is the bias's."""
        if bias is None:
            return False
        at_zero = self._term(kernel, ("0", *indices[1:]), indices)
        return at_zero == self._term(bias, indices[1:], indices)

    def _remarks(self) -> tuple[Line, ...]:
        names = dict.fromkeys(self._name(x.name, ["0"]) for x in self.augmented)
        return tuple(Line(e.symbol(name), Term()) for name in names)

    def _bound(self, lengths: Shape, preferred: str, used: Indices) -> Indices:
        """New indices for axes of these lengths."""
        letters = [x for x in dict.fromkeys(preferred + "klprtuv") if x not in used]
        indices = []
        for length in lengths:
            if length == self.rules.rows:
                indices.append(_EXAMPLE)
            elif length % self.rules.rows == 0 or not letters:
                raise _NoIndexForm
            else:
                letter = letters.pop(0)
                indices.append("1" if length == 1 else letter)
        if indices.count(_EXAMPLE) > 1:
            raise _NoIndexForm
        return tuple(indices)

    def _term(self, x: Term, indices: Indices, used: Indices) -> Term:
        def entry(part: Factor) -> Term:
            return self._factor(part, _aligned(indices, x.shape, part.shape), used)

        divisors = (e.reciprocal(entry(part)) for part in x.divisors)
        return e.product(Term(x.coefficient), *map(entry, x.factors), *divisors)

    def _factor(self, part: Factor, indices: Indices, used: Indices) -> Term:
        if isinstance(part, Symbol):
            return self._symbol(part, indices)
        if isinstance(part, Sum) and (whole := self._with_bias(part, indices, used)):
            return whole
        if isinstance(part, Sum) or part.op.elementwise:
            entries = [
                self._term(x, _aligned(indices, part.shape, x.shape), used)
                for x in e.children(part)
            ]
            return e.total(*entries) if isinstance(part, Sum) else e.apply(part.op, *entries)

        op, x = part.op, part.arguments[0]
        if op is e.ones:
            return Term()
        if op is transpose_op:
            axes = part.setting("axes")
            return self._term(x, tuple(indices[axes.index(at)] for at in range(len(axes))), used)
        if op is sum_op:
            axes = part.setting("axis")
            new = self._bound(tuple(x.shape[at] for at in axes), "k", used)
            kept = iter(
                i for at, i in enumerate(indices) if not (part.setting("keepdims") and at in axes)
            )
            inner = tuple(
                new[axes.index(at)] if at in axes else next(kept) for at in range(len(x.shape))
            )
            return _summed(self._term(x, inner, used + new), new)
        if op is matmul_op and all(len(x.shape) == 2 for x in part.arguments):
            goes_back = _is(part.arguments[1], transpose_op)
            new = self._bound(x.shape[1:], "k" if goes_back else "j", used)
            return _summed(self._matmul_entry(part, indices, new[0], used), new)
        raise _NoIndexForm

    def _matmul_entry(self, call: Apply, indices: Indices, inner: str, used: Indices) -> Term:
        left = self._term(call.arguments[0], (indices[0], inner), (*used, inner))
        right = self._term(call.arguments[1], (inner, indices[1]), (*used, inner))
        # In the lecture's order: w x going forward, δ w going back, δ z in an update.
        return (
            e.product(left, right)
            if _is(call.arguments[1], transpose_op)
            else e.product(right, left)
        )

    def _with_bias(self, part: Sum, indices: Indices, used: Indices) -> Term | None:
        """x W + b as one sum that starts at j = 0."""
        product, bias = part.terms[0].alone, part.terms[1].alone
        if len(part.terms) != 2 or not isinstance(product, Apply) or product.op is not matmul_op:
            return None
        x, kernel = (argument.alone for argument in product.arguments)
        if not (isinstance(x, Symbol) and isinstance(kernel, Symbol) and isinstance(bias, Symbol)):
            return None
        if self.kernels.get(bias.name) != kernel.name or len(x.shape) != 2 or "j" in used:
            return None
        self.augmented.append(x)
        return e.apply(sum_over, self._matmul_entry(product, indices, "j", used), under="j=0")

    def _symbol(self, part: Symbol, indices: Indices) -> Term:
        name, is_weight = part.name, part.name in self.weights
        if "0" in indices and not is_weight:
            self.augmented.append(part)
            return Term()
        is_kernel = is_weight and name.stem == "W"
        shown = [
            index
            for at, (index, length) in enumerate(zip(indices, part.shape))
            if index != _EXAMPLE
            and (length > 1 or index == "j" or (at == 0 if is_kernel else name.stem in _INPUTS))
        ]
        if name in self.kernels:
            name, shown = self.kernels[name], ["0", *shown]
        return e.symbol(self._name(name, shown))

    def _name(self, name: Name, indices: list[str]) -> Name:
        below = ",".join(indices)
        text, latex = name.text, f"{{{name.latex}}}"
        if name.number is not None:
            text = "w" if name.stem == "W" else name.stem
            latex = latex_name(text)
            if text not in ("z", "s") or self.stem_counts[text] > 1:
                text += f"({name.number})".translate(SUPERSCRIPTS)
                latex += f"^{{({name.number})}}"
        return Name(text + below.translate(SUBSCRIPTS), f"{latex}_{{{below}}}" if below else latex)


def _aligned(indices: Indices, shape: Shape, smaller: Shape) -> Indices:
    """The indices of an operand that is broadcast to `shape`."""
    skipped = len(shape) - len(smaller)
    pairs = zip(indices[skipped:], shape[skipped:], smaller)
    return tuple(index if length == own else "1" for index, length, own in pairs)


def _summed(entry: Term, indices: Indices) -> Term:
    for index in reversed(indices):
        if index != "1":
            entry = e.apply(sum_over, entry, under=index)
    return entry


def _is(x: Term, op: object) -> bool:
    return isinstance(x.alone, Apply) and x.alone.op is op
