"""The chain rule, one entry at a time.

A link's formula says what the op's rule sends back for a gradient v. That is Σₖ v[k] ∂b[k]/∂a[m],
so whatever multiplies v[k] in it is the local derivative. No op needs a second rule for this.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.entries import Entries, Indexed, NoEntry, place_of_step
from autograd_lite.formulas.expressions import Apply, Factor, Sum, Symbol, Term
from autograd_lite.formulas.indices import Letter, Place, Places
from autograd_lite.formulas.lines import Line, renamed, with_factors
from autograd_lite.formulas.names import UPSTREAM, Name, derivative
from autograd_lite.graph.axes import Axis
from autograd_lite.ops.facts import Printing


def nodes_and_links(call: Apply) -> tuple[list[Symbol], tuple[Term, ...]]:
    count = len(call.arguments) // 2 + 1
    nodes = [x for argument in call.arguments[:count] for x in argument.factors]
    return [x for x in nodes if isinstance(x, Symbol)], call.arguments[count:]


@dataclass
class Chain:
    """One path from an entry to the loss."""

    product: Term  # This is the sum of products of derivatives.
    filled_in: Term  # This is the same, with the value of each.
    values: list[Line]
    fans: list[tuple[Letter, Symbol]]  # The path goes through every entry along these letters.
    has_cases: bool  # A local derivative has an extra term where two indices are equal.


def chain_entry(write: Entries, call: Apply, at: Places) -> Chain:
    (top, *nodes), links = nodes_and_links(call)
    entries, values = [write.symbol(nodes[-1], at)], []
    fans: list[tuple[Letter, Symbol]] = []
    has_cases = False
    for node, start, link in zip([top, *nodes][-2::-1], nodes[::-1], links[::-1]):
        # Where only one entry of the node counts, we name that entry, and need no sum. A first
        # reading finds those axes, so that only the others take up letters.
        unknown = tuple(_unknown(axis, length) for axis, length in enumerate(node.shape))
        fixed, _ = _Coefficient(write, unknown, node.shape).of(
            write.broadcast(link, at, start.shape)
        )
        free = [axis for axis in range(len(node.shape)) if axis not in fixed]
        letters = write.new(tuple(node.shape[axis] for axis in free), write.preferred(node.name))
        fans += [(letter, node) for place in letters for letter in place.letters]
        own = tuple(dict(zip(free, letters)).get(axis, x) for axis, x in enumerate(unknown))
        reader = _Coefficient(write, own, node.shape)
        equal, value = reader.of(write.broadcast(link, at, start.shape))
        has_cases |= reader.has_cases
        for axis, place in equal.items():
            value = _substituted(value, own[axis].letters[0], place - own[axis].offset)
        at = tuple(equal.get(axis, place) for axis, place in enumerate(own))
        entries.append(Indexed(e.term(node), write)(*at))
        values.append(value)
    # An entry may come with a test that its index is in range. The test stays in the product.
    names = [e.term(x.factors[-1]).name for x in entries]
    tests = [test for x in entries for test in x.factors[:-1]]
    factors = [e.symbol(derivative(of, by)) for by, of in itertools.pairwise(names)]
    over = [Place.of(letter, 0) for letter, _ in fans]
    product = Term(1.0, (*dict.fromkeys(tests), *(x.factors[0] for x in reversed(factors))))
    lines = [*map(Line, factors, values)]
    if not _has_upstream(links[0]):
        lines.pop()  # The heading says what a signal is.
    filled_in = write.sum(over, e.product(*values[::-1]))
    return Chain(write.sum(over, product), filled_in, lines[::-1], fans, has_cases)


def _unknown(axis: int, length: int) -> Place:
    return Place.of(Letter(f"?{axis}", 0, length - 1), 0) if length > 1 else Place()


def _has_upstream(x: Term) -> bool:
    return any(isinstance(y, Symbol) and y.name.role == UPSTREAM.role for y in e.walk(x))


class _Coefficient:
    """Reads off what multiplies the entry of v at the places `own`.

    The answer has two parts: the place that some of those must equal, by axis, and a factor.
    """

    def __init__(self, write: Entries, own: Places, shape: e.Lengths) -> None:
        self.write, self.own, self.shape = write, own, shape
        self.has_cases = False

    def of(self, x: Term) -> tuple[dict[int, Place], Term]:
        for at, part in enumerate(x.factors):
            if _has_upstream(e.term(part)):
                equal, value = self._of_factor(part)
                before = Term(x.coefficient, x.factors[:at], x.divisors)
                return equal, e.product(before, value, Term(1.0, x.factors[at + 1 :]))
        return {}, x  # It is a signal, or a zero.

    def _of_factor(self, part: Factor) -> tuple[dict[int, Place], Term]:
        if isinstance(part, Symbol):
            return self._arrival(part.name), Term()
        if isinstance(part, Sum):
            found = [self.of(x) for x in part.terms]
            common = {a: x for a, x in found[0][0].items() if all(y.get(a) == x for y, _ in found)}
            self.has_cases |= any(equal != common for equal, _ in found)
            return common, e.total(*(self._tests(y, common) * value for y, value in found))
        if isinstance(part, Apply) and Printing.of(part.op).layout == "indexed_sum":
            return self._of_sum(part)
        raise NoEntry

    def _arrival(self, name: Name) -> dict[int, Place]:
        places = [x for x in name.below if isinstance(x, Place)]
        if name.time is not None:  # vₜ is one step of v
            places.insert(1, place_of_step(name, self.shape[1]))
        return {axis: x for axis, x in enumerate(places) if self.own[axis].letters}

    def _of_sum(self, call: Apply) -> tuple[dict[int, Place], Term]:
        """Of Σₖ [k = m] f(k), only the term f(m) is left."""
        letter = replace(call.setting("letter"), top="")
        equal, value = self.of(call.arguments[0])
        for axis, place in equal.items():
            for known, times in place.multiples:
                if known.text == letter.text and abs(times) == 1:
                    solved = (self.own[axis] - place.substituted(known, Place())) * times
                    length = Axis(known.high - known.low + 1, known.kind)
                    test = self.write.within(solved - known.low, length)
                    rest = {a: x.substituted(known, solved) for a, x in equal.items() if a != axis}
                    return rest, test * _substituted(value, known, solved)
        free = {a: x for a, x in equal.items() if all(y.text != letter.text for y in x.letters)}
        return free, e.term(replace(call, arguments=(self._tests(equal, free) * value,)))

    def _tests(self, equal: dict[int, Place], common: dict[int, Place]) -> Term:
        axes = [axis for axis in equal if axis not in common]
        own, shape = [self.own[at] for at in axes], tuple(self.shape[at] for at in axes)
        return self.write.coincide(own, [equal[at] for at in axes], shape)


def _substituted(x: Term, letter: Letter, value: Place) -> Term:
    def in_name(name: Name) -> Name:
        below = [y.substituted(letter, value) if isinstance(y, Place) else y for y in name.below]
        example = name.example and name.example.substituted(letter, value)
        return replace(name, below=tuple(below), example=example)

    def in_index(part: Factor) -> Factor:
        if not (isinstance(part, Apply) and Printing.of(part.op).layout == "places"):
            return part
        places = tuple(y.substituted(letter, value) for y in part.setting("places"))
        return replace(part, settings=(("places", places),))

    return with_factors(renamed(x, in_name), in_index)
