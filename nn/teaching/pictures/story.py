"""The lines of a worked example, in the order in which a page tells them."""

from __future__ import annotations

import itertools
from collections import ChainMap, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.columns import can_be_turned
from autograd_lite.formulas.derivation import worked
from autograd_lite.formulas.lines import Line, Section, with_factors
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.rolling import step_of
from autograd_lite.ops.facts import Meaning
from nn.teaching.pictures.net import Block, Net, Recurrence, bare_lines
from nn.teaching.worked_example import WorkedExample

_MOST_TIMES, _TIMES_AT_AN_END = 8, 3  # Of a longer loop, the page tells only the two ends.
_MOST_DEPTH, _DEPTH_AT_AN_END = 50, 11  # The same holds for a net that is deeper, in blocks.


@dataclass(eq=False)
class Told:
    """A line, with the place in the net that it is about."""

    kind: str  # This is the kind of its section, such as "forward".
    plain: Line  # This is in matrix form and the default letters, so it can be evaluated.
    block: Block
    values: Mapping[str, e.Numeric]  # These are the values, by code, just before the line.
    loop: Recurrence | None = None
    time: int | None = None  # The first states of a loop have time 0.
    is_final: bool = True  # A gradient is not final while other time steps still add to it.
    is_in_the_middle: bool = False  # It is far from both ends of a deep net.
    printed: Line | None = None  # This is in the notation, with numbers. It is None if skipped.
    joined: list[Told] = field(default_factory=list)  # The notation prints these in this line.

    @property
    def uses(self) -> list[Name]:
        symbols = (x.name for x in e.walk(self.plain.right) if isinstance(x, e.Symbol))
        return list(dict.fromkeys(symbols))

    @property
    def is_a_copy(self) -> bool:
        """Whether the line only picks or rearranges the entries of one array."""
        part = self.plain.right.alone
        while isinstance(part, e.Apply) and Meaning.of(part.op).moves:
            part = part.arguments[0].alone
        return isinstance(part, e.Symbol)

    @property
    def place(self) -> tuple[object, ...]:
        """Neighbouring lines with the same place may share a step."""
        return (self.loop, self.time) if self.loop else (self.block,)

    @property
    def is_skipped(self) -> bool:
        if self.is_in_the_middle:
            return True
        if not (self.loop and self.time) or self.loop.steps <= _MOST_TIMES:
            return False
        return _TIMES_AT_AN_END < self.time <= self.loop.steps - _TIMES_AT_AN_END


class Story:
    """`phases` has the lines that are "given", and those going "forward", "backward" and "update".

    A chain of dense layers is told as the lecture tells it. In any other net, each weight's
    gradient gets lines of its own, as soon as the signals that it needs are known.
    """

    def __init__(self, example: WorkedExample, net: Net) -> None:
        self.example, self.net, plain = example, net, example.sections
        self.values = dict(example.values)
        equations = example.equations
        self._subjects = {  # A signal is told at the place of the value whose gradient it is.
            signal.code: equations.forward_names[node][-1].code
            for signal, node in equations.subjects.items()
            if node in equations.forward_names
        }
        forward = _with_first_states_in_place(self._placed(plain["forward"]))
        backward = self._placed(plain["backward"])
        updates = plain["update"]
        if not net.is_a_dense_chain:
            backward = self._with_gradients(backward, plain["gradients"].lines)
            # Each update is told in terms of its gradient, which the page has worked out by then.
            slopes = {x.name.of[1]: x.left for x in plain["gradients"].lines}
            rate = e.symbol(net.named.rate)
            lines = [Line(x.left, x.left - rate * slopes[x.name], "←") for x in updates.lines]
            updates = replace(updates, lines=lines)
        given = [Told("given", x, net.blocks[0], self.values) for x in plain["given"].lines]
        self.phases = {
            "given": given,
            "forward": forward,
            "backward": backward,
            "update": self._placed(updates),
        }
        self.lines = list(itertools.chain(*self.phases.values()))
        for told in self.lines if net.depth > _MOST_DEPTH else ():
            told.is_in_the_middle = (
                _DEPTH_AT_AN_END < told.block.depth <= net.depth - _DEPTH_AT_AN_END
            )
        self.sections = self._print()
        self.is_turned = net.notation.unit_first and can_be_turned([*plain.values()], net.notation)

    def _placed(self, section: Section) -> list[Told]:
        """A temporary has no place of its own, so it goes with the line that it leads to."""
        net, found, loop = self.net, [], None
        block = net.loss if section.kind == "forward" else net.blocks[0]
        for line in reversed(section.lines):
            code = self._subjects.get(line.name.code, line.name.code)
            block, loop = net.homes.get(code, block), net.loops.get(code, loop)
            told = Told(section.kind, self._with_steps(line), block, self.values)
            if isinstance(line.name.time, int) and loop:
                told.loop, told.time = loop, line.name.time
            found.append(told)
        return found[::-1]

    def _with_steps(self, line: Line) -> Line:
        """The line with x₂ in the place of x[:, 1]. That new name gets a code and a value."""

        def named(part: e.Factor) -> e.Factor:
            for loop in self.net.named.loops:
                step = step_of(part, loop.steps)
                if step is not part and isinstance(step, e.Symbol):
                    name = replace(step.name, code=f"{step.name.code}[{step.name.time}]")
                    self.values[name.code] = e.evaluate(e.term(part), self.values)
                    return replace(step, name=name)
            return part

        return with_factors(line, named)

    def _with_gradients(self, backward: list[Told], gradients: Sequence[Line]) -> list[Told]:
        groups = [list(x) for _, x in itertools.groupby(backward, lambda told: told.place)] or [[]]
        known_after = {x.plain.name: at for at, group in enumerate(groups) for x in group}
        anchors = [group[-1] if group else None for group in groups]

        def ready(term: e.Term) -> int:
            names = (x.name for x in e.walk(term) if isinstance(x, e.Symbol))
            return max((known_after.get(name, 0) for name in names), default=0)

        for line in map(self._with_steps, gradients):
            terms = defaultdict(list)
            for term in _terms(line.right):
                terms[ready(term)].append(term)
            if not any(anchor and anchor.loop for anchor in map(anchors.__getitem__, terms)):
                terms = defaultdict(list, {max(terms): [line.right]})
            times = sorted(terms)
            parts = self._running_sum(line, [e.total(*terms[at]) for at in times])
            for at, told in zip(times, parts):
                if (anchor := anchors[at]) and anchor.loop:
                    told.loop, told.time = anchor.loop, anchor.time
                groups[at].append(told)
        return list(itertools.chain(*groups))

    def _running_sum(self, line: Line, terms: list[e.Term]) -> Iterator[Told]:
        """A line for each term, which adds it to the gradient so far."""
        block, code = self.net.homes[line.name.of[1].code], line.name.code
        if len(terms) == 1:
            yield Told("gradients", line, block, self.values)
            return
        values: Mapping[str, e.Numeric] = self.values
        for at, term in enumerate(terms):
            right = e.term(e.Sum((line.left, term), line.left.shape)) if at else term
            step = Line(line.left, right, "←")
            yield Told("gradients", step, block, values, is_final=at == len(terms) - 1)
            values = ChainMap({code: e.evaluate(right, values)}, self.values)

    def _print(self) -> dict[str, Section]:
        """Put all the lines into the notation together, since its letters depend on them all."""
        example, sections = self.example, []
        kinds: dict[str, list[Told]] = defaultdict(list)
        for told in self.lines:
            if not told.is_skipped:
                kinds[told.kind].append(told)
        for kind, section in example.sections.items():
            sections.append(replace(section, lines=[self._with_numbers(x) for x in kinds[kind]]))
        names = [name for x in self.lines for name in (x.plain.name, *x.uses)]
        sections.insert(0, Section("given", bare_lines([*self.net.names(), *names])))
        bare, *finished = example.rules.finished(sections, example.equations)
        self.net.spelled = spelled = {line.name.code: line.name for line in bare.lines}

        for section in finished:
            printed, last = deque(section.lines), kinds[section.kind][0]
            for told in kinds[section.kind]:
                if printed and printed[0].name.code == told.plain.name.code:
                    told.printed, last = printed.popleft(), told
                else:  # The notation has made this a part of the line before, as it does a bias.
                    last.joined.append(told)
                    spelled[told.plain.name.code] = _entry_zero(spelled[last.plain.name.code])
        return {section.kind: section for section in finished}

    def _with_numbers(self, told: Told) -> Line:
        if told.kind == "given":
            return told.plain
        line = worked(told.plain, told.values, self.example.decimals)
        return replace(line, after=line.after[-1:]) if told.is_a_copy else line


def _with_first_states_in_place(forward: list[Told]) -> list[Told]:
    """A constant such as h₀ = 0 is told just before the loop that starts from it."""
    states = [x for x in forward if x.plain.name.time == 0 and not x.uses]
    lines = [x for x in forward if x not in states]
    for state in states:
        user = next((x for x in lines if state.plain.name in x.uses), lines[0])
        state.loop, state.time = user.loop, 0
        start = next(x for x in lines if x.loop is user.loop and x.time != 0)
        lines.insert(lines.index(start), state)
    return lines


def _entry_zero(name: Name) -> Name:
    """A bias that is a part of its kernel w is called w₀."""
    if name.of:
        return replace(name, of=(name.of[0], _entry_zero(name.of[1])))
    return replace(name, below=("0",))


def _terms(whole: e.Term) -> list[e.Term]:
    """The terms of a sum, each with the numbers that stand before the sum."""
    arrays = [x for x in whole.factors if x.shape]
    if len(arrays) != 1 or not isinstance(arrays[0], e.Sum):
        return [whole]
    scalar = replace(whole, factors=tuple(x for x in whole.factors if not x.shape))
    return [scalar * term for term in arrays[0].terms]
