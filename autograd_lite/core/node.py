"""The graph's nodes: `Value` holds a float, and `Tensor` an array.

A node is data only: a value, and the op and operands that made it. It points at its operands and
nothing points back, so a graph is freed as soon as its root is dropped.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from autograd_lite.core.floats import FLOAT64, Operand, as_floats
from autograd_lite.core.methods import FUNCTIONS, Methods
from autograd_lite.core.mode import mode, refuse_while_tracing

if TYPE_CHECKING:
    from autograd_lite.core.op import Op

serials = itertools.count()
NO_SETTINGS: dict[str, Any] = {}
_new = object.__new__


class Node(Methods):
    """What `Value` and `Tensor` share."""

    __slots__ = (
        "raw", "label", "requires_grad", "op", "_operands", "settings", "_seen", "serial", "_grad",
        "__weakref__",
    )  # fmt: skip

    raw: Any  # `.data`, without its guard against tracing
    label: str | None
    requires_grad: bool
    op: Op | None  # None for a leaf
    operands: tuple[Operand, ...]  # nodes, and constants as plain floats or arrays
    settings: dict[str, Any]  # the op's other arguments, such as an axis; all hashable
    seen: tuple[Any, ...]  # the result and each operand's value, as forward saw them
    serial: int  # counts up as nodes are made
    _grad: Any  # None stands for zeros
    _operands: Any
    _seen: Any

    def _start(self, value: Any, label: str | None, requires_grad: bool) -> None:
        """Become a leaf that holds `value`; or, if that is a new node, take over its history."""
        self.label, self.requires_grad, self._grad = label, requires_grad, None
        self.serial = next(serials)
        if isinstance(value, Node):
            self.raw, self.op, self._operands = value.raw, value.op, value.operands
            self.settings, self._seen = value.settings, value.seen
        else:
            self.raw, self.op, self._operands = value, None, ()
            self.settings, self._seen = NO_SETTINGS, ()

    def _convert(self, data: Any) -> Any:
        """`data` as this kind of node holds it."""
        raise NotImplementedError

    @property
    def data(self) -> Any:
        refuse_while_tracing("Reading a node's value")
        return self.raw

    @data.setter
    def data(self, data: Any) -> None:
        refuse_while_tracing("Assigning to .data")
        if data is not self.raw:  # `p.data -= step` has already changed an array in place
            self.raw = self._convert(data)
            if self._grad is not None and np.shape(self._grad) != self.shape:
                self._grad = None

    @property
    def grad(self) -> Any:
        """The derivative, with respect to this node, of whatever `backward` was called on."""
        refuse_while_tracing("Reading .grad")
        if self._grad is None:
            self._grad = 0.0 if type(self.raw) is float else np.zeros(self.shape, self.dtype)
        return self._grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is not None and not type(grad) is type(self.raw) is float:
            grad = self._convert(np.broadcast_to(as_floats(grad, what=".grad"), self.shape))
        self._grad = grad

    @property
    def shape(self) -> tuple[int, ...]:
        return () if type(self.raw) is float else self.raw.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return 1 if type(self.raw) is float else int(self.raw.size)

    @property
    def dtype(self) -> np.dtype[Any]:
        return FLOAT64 if type(self.raw) is float else self.raw.dtype

    def backward(self, seed: Any = None) -> None:
        """Fill `.grad` throughout the graph. Leaves add to theirs; inner nodes replace theirs."""
        FUNCTIONS["backward"](self, seed)

    def zero_grad(self) -> None:
        """Reset the gradient of this node and of all that it was computed from."""
        for node in topological_order([self]) if self.operands else [self]:
            node._grad = None

    def item(self) -> float:
        """The value as a Python float, outside the graph."""
        if self.size != 1:
            raise ValueError(f"item() needs one entry, but the shape is {self.shape}. Use .data.")
        return float(np.asarray(self.data).item())

    def __isub__(self, other: Operand) -> Any:
        if self.op is None and self.requires_grad and not mode.recording:
            raise TypeError(
                "`p -= step` makes a new node and leaves p as it is. Write `p.data -=`."
            )
        return self - other

    def __bool__(self) -> bool:
        refuse_while_tracing("Branching on a node's value")
        return bool(self.raw)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        name = type(self).__name__
        if type(self.raw) is float:
            parts = [f"data={self.raw!r}", f"grad={self._grad or 0.0!r}"]
        else:
            shown = np.array2string(self.raw, separator=", ", threshold=50, prefix=name + "(")
            parts = [shown, f"shape={self.shape}", f"dtype={self.dtype}"]
        if self.label is not None:
            parts.append(f"label={self.label!r}")
        if self.op is not None:
            parts.append(f"op={self.op.name}")
        if not self.requires_grad:
            parts.append("requires_grad=False")
        return f"{name}({', '.join(parts)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return FUNCTIONS["flat_pickle"](self)  # type: ignore[no-any-return]

    def __copy__(self) -> Node:
        twin = object.__new__(type(self))
        twin._start(self if self.op else self._convert(self.raw), self.label, self.requires_grad)
        return twin


def on_floats(name: str, kernel: Callable[[float, float], float], reflected: bool = False) -> Any:
    """`Op.__call__` cut down to two floats, since scalar programs spend their time in + − ×."""

    def method(left: Any, right: Any) -> Any:
        if reflected:
            left, right = right, left
        if type(left) is Value and type(right) is Value:
            a, b, wanted = left.raw, right.raw, left.requires_grad or right.requires_grad
        elif type(left) is Value and type(right) is float:
            a, b, wanted = left.raw, right, left.requires_grad
        elif type(left) is float and type(right) is Value:
            a, b, wanted = left, right.raw, right.requires_grad
        else:
            return FUNCTIONS[name](left, right)
        if not mode.ordinary:
            return FUNCTIONS[name](left, right)
        node: Any = _new(Value)
        node.raw = node.result = kernel(a, b)
        node.left, node.right = left, right
        node.left_seen, node.right_seen = a, b
        node.op, node.settings = FUNCTIONS[name], NO_SETTINGS
        node.requires_grad, node.serial = wanted, next(serials)
        node.label = node._grad = node._operands = node._seen = None
        return node

    return method


class Value(Node):
    """A float that remembers how it was computed."""

    # `on_floats` fills these in place of two tuples. Python's collector walks every tuple, and
    # on a large graph that would take longer than the forward and backward passes together.
    __slots__ = ("left", "right", "result", "left_seen", "right_seen")
    left: Operand
    right: Operand
    result: float
    left_seen: float
    right_seen: float

    @property
    def operands(self) -> tuple[Operand, ...]:  # type: ignore[override]
        return (self.left, self.right) if self._operands is None else self._operands

    @property
    def seen(self) -> tuple[Any, ...]:  # type: ignore[override]
        return (self.result, self.left_seen, self.right_seen) if self._seen is None else self._seen

    def __init__(self, data: Any, label: str | None = None) -> None:
        if isinstance(data, Node) and not data.shape:
            self._start(FUNCTIONS["cast"](data, dtype=float), label, True)
        else:
            self._start(self._convert(data), label, True)

    def _convert(self, data: Any) -> float:
        if type(data) is float:
            return data
        array = data if isinstance(data, Node) and data.shape else as_floats(data)
        if array.shape:
            raise ValueError(f"A Value holds one number, not shape {array.shape}. Use a Tensor.")
        return float(array)

    __add__, __radd__ = (on_floats("add", operator.add, x) for x in (False, True))
    __sub__, __rsub__ = (on_floats("subtract", operator.sub, x) for x in (False, True))
    __mul__, __rmul__ = (on_floats("multiply", operator.mul, x) for x in (False, True))


class Tensor(Node):
    """An array that remembers how it was computed. Nodes inside `data` stay in the graph."""

    __slots__ = ()
    operands, seen = vars(Node)["_operands"], vars(Node)["_seen"]  # the slots themselves

    def __init__(
        self,
        data: Any,
        label: str | None = None,
        requires_grad: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        if holds_nodes(data):
            node = data if isinstance(data, Node) else FUNCTIONS["stack"](data)
            dtype = as_floats(node.raw, dtype).dtype
            self._start(FUNCTIONS["cast"](node, dtype=dtype), label, requires_grad)
        else:
            self._start(as_floats(data, dtype).copy(), label, requires_grad)

    def _convert(self, data: Any) -> Any:
        return as_floats(data, self.dtype).copy()

    def __add__(self, other: Operand) -> Any:
        # Comparisons are nodes only in a trace, where they must add as NumPy's masks do.
        is_mask = self.op is not None and self.op.boolean
        are_masks = is_mask and type(other) is Tensor and other.op is not None and other.op.boolean
        return FUNCTIONS["|" if are_masks else "add"](self, other)

    def __getitem__(self, key: Any) -> Tensor:
        return FUNCTIONS["getitem"](self, key)  # type: ignore[no-any-return]

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError(
            "A Tensor cannot be changed in place. Build the new one with ag.where, ag.stack or "
            "ag.concatenate, or assign to .data[...] to change it outside the graph."
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("This Tensor is a scalar, so it has no length. Use .item().")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))


def record(
    op: Op | None,
    operands: tuple[Operand, ...],
    seen: tuple[Any, ...],
    settings: dict[str, Any],
    requires_grad: bool,
) -> Node:
    """The node for the result `seen[0]` of `op`."""
    value = seen[0]
    node: Node = _new(Value if type(value) is float else Tensor)
    node.raw = value
    node.op = op
    node._operands = operands
    node._seen = seen
    node.settings = settings
    node.requires_grad = requires_grad
    node.serial = next(serials)
    node.label = node._grad = None
    return node


def topological_order(roots: Iterable[Operand], since: int = 0) -> list[Node]:
    """The roots and all that they were computed from, each node after its operands.

    A node is always made after its operands, so the order of making is such an order. The walk
    does not look behind nodes whose serial is below `since`.
    """
    found = {root.serial: root for root in roots if isinstance(root, Node)}
    pending = list(found.values())
    while pending:  # a loop, where recursion would overflow on a long chain
        node = pending.pop()
        if node.serial >= since:
            for operand in node.operands:
                if isinstance(operand, Node) and operand.serial not in found:
                    found[operand.serial] = operand
                    pending.append(operand)
    return [found[serial] for serial in sorted(found)]


def raw(operand: Operand) -> Any:
    """The numbers in a node or a constant."""
    return operand.raw if isinstance(operand, Node) else operand


def nodes_among(operands: Iterable[Operand]) -> list[Node]:
    return [operand for operand in operands if isinstance(operand, Node)]


def holds_nodes(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(type(item) is not float and holds_nodes(item) for item in data)
    return isinstance(data, Node)
