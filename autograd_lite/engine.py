"""Reverse-mode automatic differentiation, to be read from top to bottom.

    a, b = Value(2.0), Value(3.0)
    y = a * b + a    # each operation makes a node that remembers its operands
    y.backward()     # the chain rule, from y back to a and b
    a.grad           # 4: + passes 1 to a and 1 to a * b, which passes 1 × b = 3 on to a

Computing builds a graph of `Node`s. Each `Op` knows its own derivative, and nothing else does.
`Backward` walks the graph from the result to the inputs, and multiplies those derivatives together.

Two things are elsewhere. ops/ is the catalogue of ops: add, multiply, exp and the rest. core/ turns
what users pass into floats or float arrays, and adds methods to the classes below that spell
things as users expect: OPS["multiply"](a, b) as `a * b`, and `.raw_grad` as `.grad`.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

Operand: TypeAlias = Any  # what an op takes: a node, or a constant, which is a float or an array
Function: TypeAlias = Callable[..., Any]

OPS: dict[str, Any] = {}  # each Op by name. ops/ fills it with records like those shown in `Op`.
serials = itertools.count()


class Node:
    """Some numbers, and how they were computed.

    A leaf is a node that the user made, such as a weight. Any other node is the result of an op,
    and points back at its operands.
    """

    __slots__ = (  # listing the attributes, which __init__ explains, keeps a node small
        "raw", "raw_grad", "label", "requires_grad", "op", "operands", "settings", "seen", "serial",
        "__weakref__",  # lets other code refer to a node without keeping it alive
    )  # fmt: skip
    shape: Any  # core/ reads these four off `raw`, so that a node looks like a NumPy array
    ndim: Any
    size: Any
    dtype: Any

    def __init__(self, raw: Any, label: str | None = None, requires_grad: bool = True) -> None:
        self.raw = raw  # the numbers, which users read as `.data`
        self.raw_grad: Any = None  # their gradient, which users read as `.grad`; None means zero
        self.label = label
        self.requires_grad = requires_grad  # False where no gradient is wanted, as for data
        self.op: Any = None  # the Op that made this node, or None for a leaf
        self.operands: tuple[Operand, ...] = ()
        self.settings: dict[str, Any] = {}  # the op's other arguments, such as an axis
        self.seen: tuple[Any, ...] = ()  # the numbers when the op ran: (result, *operands)
        self.serial = next(serials)  # counts up as nodes are made

    def backward(self, seed: Any) -> None:
        """Find ∂self/∂node for each node that this one was computed from and that requires it.

        The chain starts from `seed`, this node's own gradient, which has this node's shape. For a
        single number users may leave it out, and core/ passes 1, since ∂self/∂self is 1.
        """
        order = [node for node in topological_order([self]) if node.requires_grad]
        gradients = Backward(order).run({self: seed})
        for node in order:
            gradient = gradients.get(node)
            # A result keeps only this pass's gradient. A leaf adds it to its running total, so
            # that gradients can be summed over batches.
            if node.op is None and node.raw_grad is not None:
                gradient = node.raw_grad if gradient is None else node.raw_grad + gradient
            # An array is copied, since a + b hands the very same one to both a and b.
            node.raw_grad = gradient.copy() if isinstance(gradient, np.ndarray) else gradient


class Value(Node):
    """A node that holds one float."""

    __slots__ = ()


class Tensor(Node):
    """A node that holds an array."""

    __slots__ = ()


@dataclass(eq=False)
class Op:
    """An operation: how to compute it, and one derivative rule for each operand.

    An elementwise op works entry by entry. Its rules are partial derivatives, written in terms of
    the result y and the operands. For y = a * b they are ∂y/∂a = b and ∂y/∂b = a:

        Op("multiply", np.multiply, (lambda y, a, b: b, lambda y, a, b: a), elementwise=True)

    Any other op mixes entries, and a table of all its partial derivatives would be huge. So its
    rules also take g = ∂L/∂y, for some final result L, and return ∂L/∂operand. For y = a @ b:

        Op("matmul", np.matmul, (lambda g, y, a, b: g @ b.T, lambda g, y, a, b: a.T @ g))
    """

    name: str
    forward: Function  # given only floats, it returns a float
    rules: tuple[Any, ...]  # None for an operand that takes no gradient, such as a condition
    elementwise: bool = False
    facts: dict[type, object] = field(default_factory=dict)  # These are for readers of a graph.

    def __call__(self, *operands: Operand, **settings: Any) -> Operand:
        """The result: a new node if any operand is one, and otherwise plain numbers."""
        positions = [at for at, x in enumerate(operands) if isinstance(x, Node)]
        if not positions:
            return self.forward(*operands, **settings)
        numbers = [snapshot(x) for x in operands]
        node = new_node(self.forward(*numbers, **settings))
        node.op, node.operands, node.settings = self, operands, settings
        node.seen = (node.raw, *numbers)
        # The result needs a gradient only if it can pass one on.
        node.requires_grad = any(
            operands[at].requires_grad and self.has_rule(at) for at in positions
        )
        return node

    def has_rule(self, position: int) -> bool:
        return self.rules[position] is not None

    def chain_rule(
        self, gradient: Operand, values: Sequence[Operand], settings: Any, positions: list[int]
    ) -> list[Operand]:
        """The *share* of each operand at these `positions`: what this op adds to its gradient.

        `gradient` is ∂L/∂y, where y is this op's result and L the node that backward started from.
        `values` are (y, *operands).
        """
        if self.elementwise:
            # ∂L/∂a = ∂L/∂y × ∂y/∂a. "chain" is multiplication in which 0 × ∞ is 0, not NaN. So in
            # L = 0 * sqrt(x) at x = 0, where sqrt's slope is infinite, x still gets 0.
            return [OPS["chain"](gradient, self.rules[at](*values)) for at in positions]
        return [self.rules[at](gradient, *values, **settings) for at in positions]


def raw(operand: Operand) -> Any:
    """The numbers in a node or a constant."""
    return operand.raw if isinstance(operand, Node) else operand


def snapshot(operand: Operand) -> Any:
    """An operand's numbers, kept safe for the rules, since a user may change an array meanwhile.

    A float cannot change, and nor can a result's array, which `new_node` makes read-only.
    """
    value = raw(operand)
    is_read_only = isinstance(operand, Tensor) and not value.flags.writeable
    return value if type(value) is float or is_read_only else value.copy()


def new_node(result: Any) -> Node:
    """A `Value` or a `Tensor` around an op's result."""
    if type(result) is not float:
        result = np.asarray(result)
        result.setflags(write=False)
    # core/ makes Value(...) check users' input. A blank object that we then fill skips the checks.
    node: Node = object.__new__(Value if type(result) is float else Tensor)
    Node.__init__(node, result, requires_grad=False)
    return node


def topological_order(roots: Iterable[Operand]) -> list[Node]:
    """The roots and all that they were computed from, each node after its operands.

    A node is always made after its operands, so we need only find the nodes and sort them by
    serial.
    """
    found = {root.serial: root for root in roots if isinstance(root, Node)}
    pending = list(found.values())
    while pending:  # a loop, where recursion would overflow on a long chain
        for operand in pending.pop().operands:
            if isinstance(operand, Node) and operand.serial not in found:
                found[operand.serial] = operand
                pending.append(operand)
    return [found[serial] for serial in sorted(found)]


class Backward:
    """Backpropagation through the nodes whose gradient is wanted, given in topological order."""

    def __init__(self, order: Sequence[Node]) -> None:
        self.order, self.wanted = order, set(order)

    @np.errstate(all="ignore")  # an infinite slope is no error, so NumPy need not warn of it
    def run(self, seeds: dict[Node, Operand]) -> dict[Node, Operand]:
        """From the gradients of the last nodes, those of all the nodes that lead to them."""
        gradients = dict(seeds)
        # In reverse order a node comes after all that use it, so its gradient is complete by then.
        for node in reversed(self.order):
            if node.op is not None and node in gradients:
                for operand, share in self.shares(node, gradients[node]):
                    # An operand that is used several times gets a share from each use. They add.
                    earlier = gradients.get(operand)
                    gradients[operand] = share if earlier is None else earlier + share
        return gradients

    def shares(self, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
        """The operands of `node`, each with what it gets of the node's gradient."""
        positions = [
            at
            for at, x in enumerate(node.operands)
            if isinstance(x, Node) and x in self.wanted and node.op.has_rule(at)
        ]
        values = self.values(node)
        shares = node.op.chain_rule(gradient, values, node.settings, positions)
        for at, share in zip(positions, shares):
            # NumPy stretches an operand to fit the other, as it does a bias over many rows. Each
            # copy is one more use, so "unbroadcast" sums the share back to the operand's shape:
            # a share of shape (2, 3), for an operand of shape (3,), becomes share.sum(axis=0).
            operand_value = values[1 + at]  # the result comes first
            yield node.operands[at], OPS["unbroadcast"](share, operand_value)

    def values(self, node: Node) -> Sequence[Operand]:
        """What the rules are given, as (result, *operands): here, plain numbers.

        A subclass in core/gradients.py gives them the nodes instead. A rule's `g @ b.T` then makes
        a new node, as any `@` on nodes does. So the gradient comes out as a node too, with a graph
        of its own, and running backward on that graph gives second derivatives.
        """
        return node.seen
