"""Read equations off a graph. Printing stops at named nodes, which makes them a recurrence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from autograd_lite.core.floats import nodes_among
from autograd_lite.engine import Function, Node, Op, Operand, Settings, raw, topological_order
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Lengths, Numeric, Term
from autograd_lite.formulas.lines import Line
from autograd_lite.formulas.names import ROWS, Name, Names
from autograd_lite.graph.axes import Axes
from autograd_lite.graph.loops import Moment
from autograd_lite.graph.rows import AnyRows
from autograd_lite.graph.simplify import Simplifier
from autograd_lite.graph.tracing import record
from autograd_lite.ops.facts import Meaning, Printing, Rewriting
from autograd_lite.ops.shapes import broadcast

SHORT, LONG = 3, 12  # the largest expression that may be repeated, and that fills a line


@dataclass
class Source:
    """A graph, and what is known about its nodes."""

    names: dict[Node, list[Name]]  # a node with two names gets a line for each
    root: Node  # the last node of the forward pass
    known: dict[Node, Term] = field(default_factory=dict)  # leaves that are just a number
    subjects: dict[Node, Node] = field(default_factory=dict)  # of which a node is the gradient
    meaning: Callable[[Name, Lengths], Term] | None = (
        None  # of the gradient of a node with this name
    )
    times: dict[Node, Moment] = field(default_factory=dict)  # of the nodes within loops
    axes: Axes = field(default_factory=Axes)
    one_hot: Node | None = None  # targets whose rows are known to sum to 1

    def for_any(self, rows: AnyRows) -> Source:
        return replace(self, known=in_terms_of_rows(rows), axes=rows.axes)


def in_terms_of_rows(rows: AnyRows) -> dict[Node, Term]:
    """Each constant that changes with the number of rows, with that written as n."""
    known = {}
    for leaf, (factor, shift, power) in rows.laws.items():
        n = e.symbol(ROWS) + Term(shift)
        number = Term(factor) / n if power < 0 else e.product(Term(factor), *[n] * power)
        known[leaf] = number * e.ones(rows.axes[leaf])
    return known


class _ForPrinting(Simplifier):
    def __init__(self, source: Source, textbook: bool) -> None:
        super().__init__(source.names)
        self.one_hot, self.textbook = source.one_hot, textbook

    def expansion(self, op: Op) -> Function | None:
        if self.textbook and Printing.of(op).textbook:
            return Printing.of(op).textbook
        return Rewriting.of(op).definition if Printing.of(op).layout == "inline" else None

    def make(
        self, op: Op, operands: tuple[Operand, ...], settings: Settings, value: Numeric
    ) -> Operand:
        x = operands[0]
        if (
            x is self.one_hot
            and Meaning.of(op).reduces
            and settings["axis"] == (np.ndim(value) - 1,)
        ):
            return np.ones_like(value)
        result = super().make(op, operands, settings, value)
        like = [x for x in nodes_among(operands) if x.shape == np.shape(value) != ()]
        if like and not isinstance(result, Node) and not np.any(result):
            # As a constant, 0 · x would have the trace's number of rows for ever.
            return record(broadcast, (0.0, like[0]), {}, value)
        return result


class Equations:
    """The `forward` and `backward` lines of a source, and the `constants` that they mention.

    With `textbook`, ops are written as people write them; otherwise, as they are best computed.
    Equations that are a part of `outer` ones share their constants, and name no temporaries.
    """

    def __init__(
        self, source: Source, names: Names, textbook: bool, outer: Equations | None = None
    ):
        self.names, self.axes, self._is_textbook = names, Axes(source.axes), textbook
        self.one_hot = source.one_hot
        self.constants: dict[Name, Numeric] = outer.constants if outer else {}
        self._constant_names: dict[Hashable, Name] = outer._constant_names if outer else {}
        simplifier = _ForPrinting(source, textbook)
        simplifier.run(topological_order(source.names))
        new = {old: x for old, x in simplifier.new.items() if isinstance(x, Node)}
        self._times = {new[x]: source.times[x] for x in reversed(new) if x in source.times}
        # Where several nodes have become one, its axes are those of the first that has names.
        with_axes = [x for x in reversed(new) if x in source.axes]
        with_axes.sort(key=lambda x: sum(bool(axis.name) for axis in source.axes[x]))
        self.axes.update({new[x]: source.axes[x] for x in with_axes})
        self._named = {new[node]: given for node, given in source.names.items()}
        # Where one gradient is called after its subject, as e_Q is, they all are.
        self._has_labels = any(x.is_label or x.time for xs in source.names.values() for x in xs)
        self._subjects = {
            new[x]: new[of] for x, of in source.subjects.items() if x in new and of in new
        }
        self._meaning, self.root = source.meaning, new[source.root]
        self._forward = set(
            _needed([new[x] for x in source.names if x.serial <= source.root.serial])
        )

        self.terms: dict[Node, Term] = dict(source.known)
        self.forward_names: dict[Node, list[Name]] = {}
        self.subjects: dict[Name, Node] = {}  # of which a line gives the gradient
        self._lines: list[tuple[Node, Line]] = []
        for node in topological_order(self._named):
            self.axes.of(node)
        self._write(_needed(self._named), may_name=outer is None)
        self._lines.sort(key=lambda pair: pair[0].serial)
        self.forward = [line for node, line in self._lines if node in self._forward]
        self.backward = _by_step([line for node, line in self._lines if node not in self._forward])

    def _write(self, order: list[Node], may_name: bool) -> None:
        uses = Counter(x for node in order for x in nodes_among(_read(node)))
        # A sequence needs a name, or its steps have none.
        steps = Counter(x.operands[0] for x in order if self._times and _takes_a_step(x))
        sequences = {x for x, count in steps.items() if count > 1 and x not in self._times}
        for node in order:
            if node.op is not None:
                sizes = {x: self.terms[x].size for x in nodes_among(_read(node))}
                length, whole = sum(sizes.values()), None
                if length > LONG and (Meaning.of(node.op).accumulates or node.op.variadic):
                    whole = self._tidy(node)
                    length = whole.size if any(map(e.is_timed, whole.parts)) else length
                # Stacks of matrices are lined up by moves that count here, but are not printed.
                most = 2 * LONG if Meaning.of(node.op).accumulates and len(node.shape) > 2 else LONG
                for x in sorted(sizes, key=lambda x: -sizes[x]):  # too long: name the largest parts
                    if may_name and length > most and sizes[x] > SHORT and not _is_a_copy(node):
                        self._give_name(x)
                        length, whole = length - sizes[x] + 1, None
                if may_name and self._is_textbook and needs_defining(node.op):
                    for x in sizes:  # Its definition then speaks of single entries.
                        if not isinstance(self.terms[x].alone, e.Symbol):
                            self._give_name(x)
                self.terms[node] = whole or self._tidy(node)
                if may_name and (letter := Printing.of(node.op).letter):
                    moment = self._times.get(node.operands[0])
                    self._give_name(node, self.names.numbered(letter, *moment or ()))
            elif node not in self._named and node not in self.terms:
                self.terms[node] = self._constant(node, node.label, keep_whole=True)
            for name in self._named.get(node, []):
                self._give_name(node, name)
            if may_name and uses[node] > 1:
                is_nameless = not isinstance(self.terms[node].alone, e.Symbol)
                if _is_worth_naming(self.terms[node]) or (is_nameless and node in sequences):
                    self._give_name(node)

    def _give_name(self, node: Node, name: Name | None = None) -> None:
        subject = self._subjects.get(node)
        of = self._named[subject][-1] if subject is not None and subject in self._named else None
        remarks: tuple[Line, ...] = ()
        if name is None and of and self._has_labels and self._meaning:
            name = self.names.signal(of)
        elif name is None:
            place, time = self._times.get(node, (None, None))
            name = self.names.numbered("u" if node in self._forward else "e", place, time)
            if of and self._meaning:
                remarks = (
                    Line(e.symbol(name, self.axes[node]), self._meaning(of, self.axes[node])),
                )
        left = e.symbol(name, self.axes[node])
        if node in self.terms:
            self._lines.append((node, Line(left, self.terms[node], "=", remarks)))
        self.terms[node] = left
        if node in self._forward:
            self.forward_names.setdefault(node, []).append(name)
        elif subject is not None and of:
            self.subjects[name] = subject

    def _tidy(self, node: Node) -> Term:
        op, shape = node.op, self.axes[node]
        settings = {key: shape if key == "shape" else x for key, x in node.settings.items()}
        has_indices = Meaning.of(op).moves or Meaning.of(op).reverses
        terms = [
            e.ones(self.axes.of(x))
            if at == Meaning.of(op).like
            else self._term(x, bool(at and has_indices))
            for at, x in enumerate(node.operands)
        ]
        if algebra := Printing.of(op).algebra:
            written: Term = algebra(*terms, **settings)
            return written
        x = terms[0]
        while Meaning.of(op).sums and not shape and (inner := _within(x, op)):
            terms[0] = x = Term(x.coefficient) * inner  # one Σ says it all
            settings = {"axis": tuple(range(len(x.shape))), "keepdims": False}
        call = e.Apply(op, tuple(terms), tuple(settings.items()), shape)
        return (
            e.linear(replace(call, op=Rewriting.of(op).unguarded or op))
            if Meaning.of(op).linear
            else e.term(call)
        )

    def _term(self, x: Operand, keep_whole: bool = False) -> Term:
        return self.terms[x] if isinstance(x, Node) else self._constant(x, None, keep_whole)

    def _constant(self, x: Operand, label: str | None, keep_whole: bool) -> Term:
        value = raw(x)
        if not np.shape(value) and label is None:
            return Term(float(value))
        if not keep_whole and value.size and (value == value.flat[0]).all():
            return Term(float(value.flat[0])) * e.ones(value.shape)
        key = label, np.shape(value), np.asarray(value).tobytes()
        if key not in self._constant_names:
            name = self.names.numbered("c") if label is None else self.names.new(label)
            self._constant_names[key], self.constants[name] = name, value
        return e.symbol(self._constant_names[key], self.axes.of(x))


def needs_defining(op: Op | None) -> bool:
    """Whether its sign, such as ⋆, means nothing to a reader until one entry is written out."""
    printing = Printing.of(op)
    return bool(printing.entry) and not printing.activation and printing.layout != "statistic"


def _by_step(backward: list[Line]) -> list[Line]:
    """Finish the lines of one step of a loop before those of the step before it begin."""
    lines: list[Line] = []
    for line in backward:
        at, time = len(lines), line.name.time
        while at and isinstance(time, int) and time and lines[at - 1].name.time == time - 1:
            if lines[at - 1].left.alone in set(e.walk(line.right)):
                break
            at -= 1
        lines.insert(at, line)
    return lines


def _is_a_copy(node: Node) -> bool:
    """Its formula is its operand's, so a name for that would only add a line."""
    return Rewriting.of(node.op).idle and node.shape == node.operands[0].shape


def _takes_a_step(node: Node) -> bool:
    return bool(Meaning.of(node.op).picks) and len(node.shape) < len(node.operands[0].shape)


def _read(node: Node) -> Sequence[Operand]:
    """The operands whose values matter."""
    like = Meaning.of(node.op).like if node.op else None
    return node.operands if like is None else node.operands[:like] + node.operands[like + 1 :]


def _needed(roots: Collection[Node]) -> list[Node]:
    needed, order = set(roots), topological_order(roots)
    for node in reversed(order):
        if node in needed:
            needed.update(nodes_among(_read(node)))
    return [node for node in order if node in needed]


def _within(x: Term, op: Op) -> Term | None:
    only = Term(1.0, x.factors, x.divisors).alone
    return only.arguments[0] if isinstance(only, e.Apply) and only.op is op else None


def _is_worth_naming(repeated: Term) -> bool:
    costly = (
        isinstance(x, e.Apply) and (Meaning.of(x.op).product or Meaning.of(x.op).reduces)
        for x in e.walk(repeated)
    )
    return repeated.size > SHORT or any(costly)
