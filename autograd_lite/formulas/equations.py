"""Read equations off a graph. Printing stops at named nodes, which makes them a recurrence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd_lite.core.floats import Operand
from autograd_lite.core.node import Node, nodes_among, topological_order
from autograd_lite.core.op import Function, Op
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Line, Term
from autograd_lite.formulas.names import Name, Names
from autograd_lite.ops.arithmetic import (
    add,
    chain,
    divide,
    identity,
    multiply,
    negative,
    power,
    square,
    subtract,
)  # fmt: skip
from autograd_lite.ops.indexing import index, scatter
from autograd_lite.ops.linalg import chain_matmul, matmul_op
from autograd_lite.ops.piecewise import equal, not_equal
from autograd_lite.ops.probabilities import sigmoid_cross_entropy, softmax_cross_entropy
from autograd_lite.ops.reductions import count, max_op, sum_op
from autograd_lite.ops.shapes import (
    broadcast,
    broadcast_axes,
    cast,
    reshape_like,
    reshape_op,
    transpose_op,
    unbroadcast,
)  # fmt: skip
from autograd_lite.simplify import Simplifier

SHORT, LONG = 3, 12  # the largest expression that may be repeated, and that fills a line


@dataclass(frozen=True)
class Rows:
    """The number of examples, which is traced as `count`: no other length is a multiple of that."""

    count: int
    name: Name


@dataclass
class Source:
    """A graph, and what is known about its nodes."""

    names: dict[Node, list[Name]]  # a node with two names gets a line for each
    root: Node  # the last node of the forward pass
    known: dict[Node, Term] = field(default_factory=dict)  # leaves that are just a number
    meanings: dict[Node, Term] = field(default_factory=dict)  # remarked on, if the node gets a name
    rows: Rows | None = None
    one_hot: Node | None = None  # targets whose rows are known to sum to 1


class _ForPrinting(Simplifier):
    def __init__(self, source: Source, textbook: bool) -> None:
        super().__init__(source.names)
        self.one_hot, self.textbook = source.one_hot, textbook

    def expansion(self, op: Op) -> Function | None:
        if self.textbook and op.textbook:
            return op.textbook
        return op.definition if op in (sigmoid_cross_entropy, softmax_cross_entropy) else None

    def make(self, op: Op, operands: tuple[Any, ...], settings: Any, value: Any) -> Operand:
        x = operands[0]
        if op is sum_op and settings["axis"] == (np.ndim(x) - 1,) and x is self.one_hot:
            return np.ones_like(value)
        return super().make(op, operands, settings, value)


class Equations:
    """The `forward` and `backward` lines of a source, and the `constants` that they mention.

    With `textbook`, ops are written as people write them; otherwise, as they are best computed.
    """

    def __init__(self, source: Source, names: Names, textbook: bool) -> None:
        self.names, self.rows = names, source.rows
        self.constants: dict[Name, Any] = {}
        self._constant_names: dict[Any, Name] = {}
        simplifier = _ForPrinting(source, textbook)
        simplifier.run(topological_order(source.names))
        named = {simplifier.new[node]: given for node, given in source.names.items()}
        meanings = {
            new: meaning
            for node, meaning in source.meanings.items()
            if isinstance(new := simplifier.new.get(node), Node)
        }
        order = _needed(named)
        forward = set(
            _needed([simplifier.new[x] for x in source.names if x.serial <= source.root.serial])
        )
        uses = Counter(x for node in order for x in nodes_among(_read(node)))
        self._terms: dict[Node, Term] = dict(source.known)
        lines: list[tuple[Node, Line]] = []

        def give_name(node: Node, name: Name | None = None) -> None:
            remarks: tuple[Line, ...] = ()
            left = e.symbol(name or names.numbered("u" if node in forward else "e"), node.shape)
            if name is None and node in meanings:
                remarks = (Line(left, meanings[node]),)
            if node in self._terms:
                lines.append((node, Line(left, self._terms[node], "=", remarks)))
            self._terms[node] = left

        for node in order:
            if node.op is not None:
                sizes = {x: self._terms[x].size for x in nodes_among(_read(node))}
                length = sum(sizes.values())
                for x in sorted(sizes, key=lambda x: -sizes[x]):  # too long: name the largest parts
                    if length > LONG and sizes[x] > SHORT:
                        give_name(x)
                        length -= sizes[x] - 1
                self._terms[node] = self._tidy(node.op, node)
            elif node not in named and node not in self._terms:
                self._terms[node] = self._constant(node.raw, node.label, keep_whole=True)
            for name in named.get(node, []):
                give_name(node, name)
            if uses[node] > 1 and _is_worth_naming(self._terms[node]):
                give_name(node)
        lines.sort(key=lambda pair: pair[0].serial)
        self.forward = [line for node, line in lines if node in forward]
        self.backward = [line for node, line in lines if node not in forward]

    def _tidy(self, op: Op, node: Node) -> Term:
        shape, settings = node.shape, node.settings
        if op is count:
            return self._length(round(node.raw))
        if op in (index, scatter):
            x = self._term(node.operands[0])
            arrays = [self._term(array, True) for array in node.operands[1 + (op is scatter) :]]
            if op is scatter:
                return e.apply(op, x, self._ones(node.raw), *arrays, shape=shape, **settings)
            return e.apply(op, x, *arrays, shape=shape, **settings)

        terms = [self._term(x) for x in _read(node)]
        x = terms[0]
        if op in (identity, cast) or (op is unbroadcast and x.shape == shape):
            return x
        if op in (add, subtract):
            return e.total(x, terms[1] if op is add else -terms[1])
        if op in (multiply, chain, divide):
            return e.product(x, e.reciprocal(terms[1]) if op is divide else terms[1])
        if op is negative:
            return -x
        if op is square:
            return e.apply(power, x, Term(2.0), shape=shape)
        if op is broadcast:
            return e.product(x, self._ones(node.raw))
        if op is unbroadcast:
            axes, added = broadcast_axes(x.shape, shape), len(x.shape) - len(shape)
            if stretched := tuple(at for at in axes if at >= added):
                kept = tuple(1 if at in stretched else n for at, n in enumerate(x.shape))
                x = e.linear(sum_op, x, shape=kept, axis=stretched, keepdims=True)
            leading = tuple(range(added))
            return e.linear(sum_op, x, shape=shape, axis=leading, keepdims=False) if added else x
        if op in (reshape_op, reshape_like):
            rows = self.rows.count if self.rows else 0
            lengths = tuple(-1 if rows and n % rows == 0 else n for n in shape)
            return e.term(e.Apply(reshape_op, (x,), (("shape", lengths),), shape))
        while op is sum_op and not shape and (inner := _sum_within(x)):  # one Σ says it all
            terms[0] = x = e.product(Term(x.coefficient), inner.arguments[0])
            settings = {"axis": tuple(range(len(x.shape))), "keepdims": False}
        if op in (matmul_op, chain_matmul, transpose_op, sum_op):
            return e.linear(
                matmul_op if op is chain_matmul else op, *terms, shape=shape, **settings
            )
        first = node.operands[0]
        is_truth = isinstance(first, Node) and first.op is not None and first.op.boolean
        if op in (equal, not_equal) and is_truth and terms[1] == Term(0.0):
            return x if op is not_equal else e.total(Term(1.0), -x)
        return e.apply(op, *terms, shape=shape, **settings)

    def _term(self, x: Operand, keep_whole: bool = False) -> Term:
        return self._terms[x] if isinstance(x, Node) else self._constant(x, None, keep_whole)

    def _constant(self, value: Any, label: str | None, keep_whole: bool) -> Term:
        if not np.shape(value) and label is None:
            return Term(float(value))
        if not keep_whole and value.size and (value == value.flat[0]).all():
            return e.product(Term(float(value.flat[0])), self._ones(value))
        key = label, np.shape(value), np.asarray(value).tobytes()
        if key not in self._constant_names:
            name = self.names.numbered("c") if label is None else self.names.new(label)
            self._constant_names[key], self.constants[name] = name, value
        return e.symbol(self._constant_names[key], np.shape(value))

    def _ones(self, like: Any) -> Term:
        if not np.shape(like):
            return Term()
        lengths = map(self._length, like.shape)
        return e.apply(e.ones, *lengths, shape=like.shape, dtype=like.dtype)

    def _length(self, length: int) -> Term:
        result = Term(float(length))
        while self.rows and result.coefficient and result.coefficient % self.rows.count == 0:
            rest = Term(result.coefficient // self.rows.count, result.factors)
            result = e.product(rest, e.symbol(self.rows.name))
        return result


def _read(node: Node) -> Sequence[Operand]:
    """The operands whose values matter."""
    like = node.op.like if node.op else None
    return node.operands if like is None else node.operands[:like] + node.operands[like + 1 :]


def _needed(roots: Mapping[Node, Any] | Sequence[Node]) -> list[Node]:
    needed, order = set(roots), topological_order(roots)
    for node in reversed(order):
        if node in needed:
            needed.update(nodes_among(_read(node)))
    return [node for node in order if node in needed]


def _sum_within(x: Term) -> e.Apply | None:
    only = Term(1.0, x.factors, x.divisors).alone
    return only if isinstance(only, e.Apply) and only.op is sum_op else None


def _is_worth_naming(repeated: Term) -> bool:
    costly = (
        isinstance(x, e.Apply) and x.op in (matmul_op, sum_op, max_op) for x in e.walk(repeated)
    )
    return repeated.size > SHORT or any(costly)
