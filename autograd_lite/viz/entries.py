"""One entry of an array's formula, written out in numbers, and the entries that it reads.

No op says how its entries are made. Its derivative rule does: a gradient that is 1 at one entry of
the result, and 0 elsewhere, comes back to just those entries of the operands that made it.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from autograd_lite.core.floats import Array, Shape
from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, new_node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Numbers, Ones, Sum, Symbol, Term
from autograd_lite.formulas.words import Words
from autograd_lite.ops.facts import Meaning, Printing, Rewriting
from autograd_lite.ops.record import unlisted
from autograd_lite.transforms.gradients import pull_back
from autograd_lite.viz.grids import Mask
from autograd_lite.viz.words import phrase

_ROOM = 27  # This many terms are written out, which is enough for a 3 × 3 kernel on 3 channels.
_FIRST_TERMS = 9  # Of a longer sum, this many are written out.
_of_entries = unlisted("of_entries", np.array)  # This prints a function of a list of numbers.


class Entry:
    """The entry at `index` of `formula`, given each name's value by its code.

    `written` is the entry in numbers, and `remarks` say what that leaves out. `lit` marks, by
    code, the entries that it reads. `winners` marks those that a maximum or the like has chosen.
    `earlier` lists the calls of the forward pass, in which a gradient's way back finds its choice.
    """

    def __init__(
        self,
        formula: Term,
        index: Shape,
        values: Mapping[str, e.Numeric],
        earlier: Sequence[Apply] = (),
    ) -> None:
        self._value = functools.cache(lambda x: np.asarray(e.evaluate(x, values), float))
        self._earlier = earlier
        self.lit: dict[str, Mask] = {}
        self.winners: dict[str, Mask] = {}
        self.remarks: list[Words] = []
        with np.errstate(all="ignore"):
            shape = self._value(formula).shape
            self._light(formula, _only(_aligned(index, shape), shape))
            self.written = self._term(formula, index, _ROOM)
            self.halfway = self._halfway(formula, index)

    # Writing the entry out

    def _halfway(self, formula: Term, index: Shape) -> Term:
        """The same entry with a number for each term of a sum, or for each factor of a product."""
        if isinstance(formula.alone, Sum):
            terms = []
            for x in formula.alone.terms:
                size = self._number(x.scaled_to(abs(x.coefficient)), index)
                terms.append(size.scaled_to(math.copysign(1, x.coefficient)))
            return e.term(Sum(tuple(terms)))
        if len(formula.parts) == 1 and formula.coefficient == -1:
            return self._number(formula, index)
        factors, divisors = (
            tuple(
                self._number(e.term(x), index).factors[0] for x in parts if not isinstance(x, Ones)
            )
            for parts in (formula.factors, formula.divisors)
        )
        return Term(formula.coefficient, factors, divisors)

    def _number(self, x: Term, index: Shape) -> Term:
        value = self._value(x)
        is_exact = isinstance(x.alone, Symbol) and x.name.role in ("count", "rate")
        return e.term(Numbers(float(value[_aligned(index, value.shape)]), is_given=is_exact))

    def _term(self, x: Term, index: Shape, room: int) -> Term:
        room = _divided(room, [e.term(part) for part in x.parts])
        if x.alone is not None:
            return self._factor(x.alone, index, room)
        factors, divisors = (
            [self._factor(part, index, room) for part in parts if not isinstance(part, Ones)]
            for parts in (x.factors, x.divisors)
        )
        return _product(x.coefficient, factors, divisors)

    def _factor(self, part: Factor, index: Shape, room: int) -> Term:
        if not isinstance(part, Sum | Apply):
            return self._number(e.term(part), index)
        index = _aligned(index, self._value(e.term(part)).shape)
        if isinstance(part, Sum) or part.op.elementwise:
            room = _divided(room, e.children(part))
            inner = tuple(self._term(x, index, room) for x in e.children(part))
            if isinstance(part, Sum):
                return e.term(Sum(inner))
            return e.term(replace(part, arguments=inner, shape=()))
        if _is_additive(part):
            return self._sum(part, index, room)
        return self._call(part, index, room)

    def _sum(self, call: Apply, index: Shape, room: int) -> Term:
        """An entry of a linear op is a sum, in which each term is a product of some entries."""
        terms = list(self._terms(call, index))
        sizes = np.array([self._size(call, *term) for term in terms])
        total = self._number(e.term(call), index)
        is_true = np.isclose(sizes.sum(), e.evaluate(total, {}), 1e-4, 1e-5 * np.abs(sizes).sum())
        if not terms or not is_true or (room < 2 and len(terms) > 1):
            return total

        shown, rest = np.arange(len(terms)), []
        if len(terms) > room and np.count_nonzero(sizes) <= room:
            shown = np.flatnonzero(sizes)
            self.remarks.append(phrase("zero terms", f"{len(terms) - len(shown):,}"))
        elif len(terms) > room:
            shown = np.flatnonzero(sizes)[: min(room, _FIRST_TERMS)]
            rest = [e.term(Numbers(float(np.delete(sizes, shown).sum())))]
            self.remarks.append(phrase("other terms", rest[0], f"{len(terms) - len(shown):,}"))
        written = []
        for weight, places in (terms[at] for at in shown):
            inner = room // len(shown) // len(places)
            factors = [self._term(call.arguments[at], place, inner) for at, place in places.items()]
            written.append(_product(weight, factors, []))
        written += rest
        if len(written) > 1:
            return e.term(Sum(tuple(written)))
        return written[0] if written else total

    def _size(self, call: Apply, weight: float, places: Mapping[int, Shape]) -> float:
        for at, place in places.items():
            weight *= self._value(call.arguments[at])[place]
        return weight

    def _terms(self, call: Apply, index: Shape) -> Iterator[tuple[float, dict[int, Shape]]]:
        """Each term's weight, and the place of its entry in each argument that it reads."""
        seed = _only(index, self._value(e.term(call)).shape)
        ones = self._ones(call)
        weights = self._pulled_back(call, seed, ones)
        if not (Meaning.of(call.op).linear and len(weights) == 2):
            for at, weight in weights.items():
                yield from ((float(weight[place]), {at: place}) for place in _places(weight))
            return
        # If the second factor's entries are 1, 2, 3, …, each entry of the first learns its partner.
        first, second = weights
        shape = ones[second].shape
        numbered = np.arange(1.0, ones[second].size + 1).reshape(shape)
        partners = self._pulled_back(call, seed, ones | {second: numbered})[first]
        for place in _places(weights[first]):
            partner = round(partners[place] / weights[first][place]) - 1
            other = tuple(map(int, np.unravel_index(partner, shape)))
            yield float(weights[first][place]), {first: place, second: other}

    def _call(self, call: Apply, index: Shape, room: int) -> Term:
        """An op that is not linear is written as a function of the entries that it reads."""
        reads = self._reads(call, _only(index, self._value(e.term(call)).shape))
        if not 0 < sum(int(mask.sum()) for mask in reads.values()) <= room:
            return self._number(e.term(call), index)
        entries = [
            self._term(call.arguments[at], place, 1)
            for at, mask in reads.items()
            for place in _places(mask)
        ]
        if len(entries) == 1 and self._only_passes_on(call, index, reads):
            return entries[0]
        symbol = Printing.of(call.op).symbol or call.op.name
        return e.term(Apply(_of_entries, tuple(entries), symbol=symbol))

    def _only_passes_on(self, call: Apply, index: Shape, reads: Mapping[int, Mask]) -> bool:
        read = [self._value(call.arguments[at])[mask] for at, mask in reads.items()]
        return bool(np.concatenate(read) == self._value(e.term(call))[index])

    # Finding what the entry reads

    def _light(self, x: Term, mask: Mask) -> None:
        for part in x.parts:
            own = _folded(mask, self._value(e.term(part)).shape)
            if isinstance(part, Symbol):
                self.lit[part.name.code] = own | self.lit.get(part.name.code, False)
            elif isinstance(part, Apply) and not part.op.elementwise:
                reads = self._reads(part, own)
                for at, entries in reads.items():
                    self._light(part.arguments[at], entries)
                self._mark_the_choice(part, reads)
            else:
                for child in e.children(part):
                    self._light(child, own)

    def _mark_the_choice(self, call: Apply, reads: Mapping[int, Mask]) -> None:
        """A gradient that goes only to the winners shows the same windows as the forward pass."""
        chooser = call.arguments[0]
        if Meaning.of(call.op).chooses:
            for forward in self._earlier:
                is_same = (forward.arguments, forward.settings) == ((chooser,), call.settings)
                if is_same and 1 in reads and reads[1].shape == self._value(e.term(forward)).shape:
                    self._light(e.term(forward), reads[1])
        elif isinstance(chooser.alone, Symbol) and (winners := self._winners(call)) is not None:
            self.winners[chooser.name.code] = winners

    def _reads(self, call: Apply, mask: Mask) -> dict[int, Mask]:
        """For each argument, the entries that these entries of the result depend on."""
        # Unequal seeds keep the contributions of several entries from cancelling.
        seed = mask * np.random.default_rng(0).uniform(1, 2, mask.shape)
        if _is_additive(call):
            found = self._pulled_back(call, seed, self._ones(call))
        elif self._winners(call) is not None:
            # Where all entries tie, the op's definition divides the gradient among them all.
            found = self._pulled_back(call, seed, self._ones(call), by_definition=True)
        else:
            found = self._pulled_back(call, seed, {})
        return {at: gradient != 0 for at, gradient in found.items()}

    def _winners(self, call: Apply) -> Mask | None:
        """If each entry of the result is one of several that the op compares, those that won."""
        if _is_additive(call) or len(call.arguments) != 1:
            return None
        x, result = self._value(call.arguments[0]), self._value(e.term(call))
        winners = self._pulled_back(call, np.ones(result.shape), {}).get(0, np.zeros(x.shape)) != 0
        if result.size < x.size and np.array_equal(np.unique(x[winners]), np.unique(result)):
            return np.asarray(winners)
        return None

    def _ones(self, call: Apply) -> dict[int, Array]:
        return {at: np.ones(self._value(call.arguments[at]).shape) for at in _differentiable(call)}

    def _pulled_back(
        self,
        call: Apply,
        seed: Array | Mask,
        changed: Mapping[int, Array],
        by_definition: bool = False,
    ) -> dict[int, Array]:
        """What the op's rules send to each argument, when some arguments are `changed`."""
        operands: list[Array | Node] = [self._value(x) for x in call.arguments]
        leaves = {}
        for at in _differentiable(call):
            operands[at] = leaves[at] = new_node(np.array(changed.get(at, operands[at])))
            leaves[at].requires_grad = True
        settings = dict(call.settings)
        if "shape" in settings:  # As it is stored, it counts the rows of a trace.
            settings["shape"] = seed.shape
        definition = Rewriting.of(call.op).definition if by_definition else None
        with switch(recording=True, origins=None):
            result = (definition or call.op)(*operands, **settings)
            found = pull_back(list(leaves.values()), [result], [seed * 1.0], symbolic=False)
        return {at: np.asarray(gradient) for at, gradient in zip(leaves, found)}


def _differentiable(call: Apply) -> list[int]:
    op = call.op
    return [at for at in range(len(call.arguments)) if op.rules and op.has_rule(at)]


def _is_additive(call: Apply) -> bool:
    """Whether each entry of the result is a sum of entries, or of products of two entries."""
    facts = Meaning.of(call.op)
    rearranges = facts.moves or facts.copies or facts.reverses or call.op.variadic
    return bool(facts.linear or facts.chooses or rearranges or Rewriting.of(call.op).idle)


def _divided(room: int, parts: Sequence[Term]) -> int:
    """The room for each of the parts that mix entries. The others need none."""

    def mixes(x: Factor) -> bool:
        return isinstance(x, Apply) and not (x.op.elementwise or Meaning.of(x.op).moves)

    return room // max(1, sum(any(map(mixes, e.walk(x))) for x in parts))


def _product(coefficient: float, factors: Sequence[Term], divisors: Sequence[Term]) -> Term:
    """The product as it is given. `e.product` would reorder it."""
    if coefficient == 1 and len(factors) == 1 and not divisors:
        return factors[0]
    above, below = (tuple(x.alone or Sum((x,)) for x in xs) for xs in (factors, divisors))
    return Term(coefficient, above, below)


def _only(index: Shape, shape: Shape) -> Mask:
    mask = np.zeros(shape, bool)
    mask[index] = True
    return mask


def _places(array: Array | Mask) -> list[Shape]:
    """Where the array is not zero. An image's entries come channel by channel, as its grids do."""
    return sorted((tuple(place) for place in np.argwhere(array).tolist()), key=lambda x: x[-1:])


def _aligned(index: Shape, shape: Shape) -> Shape:
    """The place in an array of this shape that broadcasts to `index`."""
    own = index[len(index) - len(shape) :]
    return tuple(at if length > 1 else 0 for at, length in zip(own, shape))


def _folded(mask: Mask, shape: Shape) -> Mask:
    """The entries of an array of this shape that broadcast to those in `mask`."""
    mask = np.any(mask, axis=tuple(range(mask.ndim - len(shape))))
    stretched = tuple(at for at, length in enumerate(shape) if length == 1)
    return np.asarray(np.any(mask, axis=stretched, keepdims=True))
