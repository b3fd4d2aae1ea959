"""The programs that check an op, and those that check the graph. Each adds one difficulty."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.engine import OPS, Node
from autograd_lite.ops.facts import Meaning
from autograd_lite.testing.grading.forms import Form
from autograd_lite.testing.grading.programs import Program, leaf, weights

# These name the checks, from the most basic on. They complete "The gradient is wrong ...".
EQUAL = "when two nodes hold equal numbers"
ALONE = "on its own"
BROADCAST = "when an operand is broadcast"
FOLLOWED = "when another op follows"
PRECEDED = "when another op comes before"
REUSED = "when a leaf is used twice"
DIAMOND = "when a result is used twice"
RANDOM = "in a random program"
CHECKS = (EQUAL, ALONE, BROADCAST, FOLLOWED, PRECEDED, REUSED, DIAMOND, RANDOM)

Builder = Callable[[Program, Sequence[Array]], object]  # It writes a program for some operands.


def alone(form: Form) -> Builder:
    return lambda program, point: program.apply(form, *map(leaf, point))


def twins(form: Form, shift: float) -> Builder:
    """The form on two pairs of leaves, which hold equal numbers unless they are shifted."""

    def build(program: Program, point: Sequence[Array]) -> None:
        first = program.apply(form, *(leaf(np.abs(x) + 3) for x in point))
        second = program.apply(form, *(leaf(np.abs(x) + 3 + shift) for x in point))
        program.apply(form, first, second)

    return build


def in_company(form: Form, helper: Form) -> Iterator[tuple[str, Builder]]:
    """The form beside one other, which is an addition or a multiplication that we trust."""
    multiplies = Meaning.of(OPS[helper.op]).multiplies

    def followed(program: Program, point: Sequence[Array]) -> None:
        result = program.apply(form, *map(leaf, point))
        program.apply(helper, result, weights(result.shape) if multiplies else result)

    def preceded(position: int) -> Builder:
        def build(program: Program, point: Sequence[Array]) -> None:
            x, operands = point[position], list(map(leaf, point))
            start = x / 0.5 if multiplies else x - 0.5
            operands[position] = program.apply(helper, leaf(start), leaf(np.full(x.shape, 0.5)))
            program.apply(form, *operands)

        return build

    def repeated(program: Program, point: Sequence[Array]) -> None:
        operands = list(map(leaf, point))
        program.apply(helper, program.apply(form, *operands), program.apply(form, *operands))

    yield FOLLOWED, followed
    for position in range(len(form.shapes)):
        yield PRECEDED, preceded(position)
    yield REUSED, repeated
    if form.shapes[1:] == form.shapes[:1] and not form.has_kink:
        yield REUSED, lambda program, point: program.apply(form, *[leaf(point[0])] * 2)


def diamonds(scale: Form, join: Form) -> Iterator[Builder]:
    """Graphs in which paths part at one result, and meet again.

    Many engines keep a node's operands in a set, and so walk a graph in a new order each time.
    Whichever order that is, a wrong walk fails on one of these.
    """

    def diamond(left: int, right: int) -> Builder:
        def path(program: Program, node: Node, length: int) -> Node:
            for _ in range(length):
                node = program.apply(scale, node, weights(node.shape))
            return node

        def build(program: Program, point: Sequence[Array]) -> None:
            shared = program.apply(scale, *map(leaf, point))
            program.apply(join, path(program, shared, left), path(program, shared, right))

        return build

    def shortcut(program: Program, point: Sequence[Array]) -> None:
        a, b = map(leaf, point)
        program.apply(join, program.apply(join, a, b), a)

    yield from (diamond(*lengths) for lengths in [(1, 1), (0, 0), (0, 2), (2, 0)])
    yield shortcut
