"""A node as users meet it: what goes in is converted, and what would cut the graph is refused."""

from __future__ import annotations

import operator
import warnings
import weakref
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from autograd_lite.core import anomaly
from autograd_lite.core.floats import as_floats, as_operand, filled, holds_nodes
from autograd_lite.core.mode import mode, refuse_while_tracing
from autograd_lite.engine import Function, Node, Operand, Tensor, Value, raw, topological_order
from autograd_lite.nodes.methods import Methods, extends
from autograd_lite.ops.shapes import cast
from autograd_lite.transforms.gradients import differentiable

unguarded_backward = Node.backward
# By serial, the weights whose gradients the user has been given, though not in `.grad`.
awaiting_a_step: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()


def _converted(node: Any, data: Any) -> Any:
    """`data` as this node holds it."""
    if isinstance(node, Tensor):
        return as_floats(data, node.raw.dtype).copy()
    if type(data) is float:
        return data
    array = data if isinstance(data, Tensor) and data.raw.shape else as_floats(data)
    if shape := raw(array).shape:
        raise ValueError(f"A Value holds one number, not shape {shape}. Use a Tensor.")
    return float(array)  # type: ignore[arg-type]


def _take_over(node: Any, twin: Node, label: str | None, requires_grad: bool) -> None:
    """Start `node` with the value and the history of `twin`."""
    Node.__init__(node, twin.raw, label, requires_grad)
    node.op, node.operands = twin.op, twin.operands
    node.settings, node.seen = twin.settings, twin.seen


def _in_place(sign: str, apply: Function) -> Function:
    """`p -= step` makes a new node, as `p = p - step` does, and an update would be lost."""
    advice = f"`p {sign}= step` makes a new node and leaves p as it is. Write `p.data {sign}=`."

    def method(node: Node, other: Operand) -> Any:
        if node.op is None and node.requires_grad:
            if sign == "-" and not mode.recording:
                raise TypeError(advice)
            # A running total has no gradient yet, and a weight that is being updated has one.
            is_step = not (isinstance(other, Node) and other.requires_grad)
            is_awaited = node.serial in awaiting_a_step and not mode.nested
            if is_step and (node.raw_grad is not None or is_awaited) and not mode.in_a_model:
                warnings.warn(advice, stacklevel=2)
        return apply(node, other)

    return method


@extends(Value)
class NewValue:
    def __init__(self: Any, data: Any, label: str | None = None) -> None:
        if type(data) is not float and holds_nodes(data):
            data = as_operand(data)
        if isinstance(data, Node) and not np.shape(data.raw):
            _take_over(self, cast(data, dtype=float), label, True)
        else:
            Node.__init__(self, _converted(self, data), label)


@extends(Tensor)
class NewTensor:
    def __init__(
        self: Any,
        data: Any,
        label: str | None = None,
        requires_grad: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        """Nodes inside `data` stay in the graph."""
        if holds_nodes(data):
            node = as_operand(data)
            _take_over(
                self, cast(node, dtype=as_floats(node.raw, dtype).dtype), label, requires_grad
            )
        else:
            Node.__init__(self, as_floats(data, dtype).copy(), label, requires_grad)

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError(
            "A Tensor cannot be changed in place. Build the new one with ag.where, ag.stack or "
            "ag.concatenate, or assign to .data[...] to change it outside the graph."
        )


@extends(Node)
class Guarded(Methods, Node):
    @property
    def data(self) -> Any:
        refuse_while_tracing("Reading a node's value")
        return self.raw

    @data.setter
    def data(self, data: Any) -> None:
        refuse_while_tracing("Assigning to .data")
        if data is not self.raw:  # `p.data -= step` has already changed an array in place
            self.raw = _converted(self, data)
            if self.raw_grad is not None and np.shape(self.raw_grad) != self.shape:
                self.raw_grad = None

    @property
    def grad(self) -> Any:
        """The derivative, with respect to this node, of whatever `backward` was called on."""
        refuse_while_tracing("Reading .grad")
        if self.raw_grad is None:
            self.raw_grad = filled(self, 0.0)
        elif isinstance(self.raw_grad, np.generic):  # NumPy unwraps results of 0-d arrays
            self.raw_grad = filled(self, self.raw_grad)
        return self.raw_grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is not None and not type(grad) is type(self.raw) is float:
            grad = _converted(self, np.broadcast_to(as_floats(grad, what=".grad"), self.shape))
        self.raw_grad = grad

    def backward(self, seed: Any = None) -> None:
        """Fill `.grad` throughout the graph. Leaves add to theirs; inner nodes replace theirs."""
        refuse_while_tracing("Calling .backward()")
        if not self.requires_grad:
            raise RuntimeError(
                "No gradient can flow from this node: it was computed inside no_grad(), or only "
                "from constants. Compute it outside no_grad(), from nodes that require a gradient."
            )
        if seed is None and self.size != 1:
            raise ValueError(
                f"backward() needs a scalar, but this node has shape {self.shape}. Reduce it with "
                ".sum() or .mean(), or pass a seed of that shape."
            )
        if seed is not None and (seed := as_floats(raw(seed), what="The seed")).shape != self.shape:
            raise ValueError(
                f"The seed has shape {seed.shape}, but the node has shape {self.shape}."
            )
        seed = filled(self, 1.0 if seed is None else seed)
        if mode.origins is not None:
            anomaly.Watched(differentiable(self)).run({self: seed})
        unguarded_backward(self, seed)

    def zero_grad(self) -> None:
        """Reset the gradient of this node and of all that it was computed from."""
        for node in topological_order([self]) if self.operands else [self]:
            node.raw_grad = None

    def item(self) -> float:
        """The value as a Python float, outside the graph."""
        if self.size != 1:
            raise ValueError(f"item() needs one entry, but the shape is {self.shape}. Use .data.")
        return float(np.asarray(self.data).item())

    __iadd__, __isub__ = _in_place("+", operator.add), _in_place("-", operator.sub)
    __imul__, __itruediv__ = _in_place("*", operator.mul), _in_place("/", operator.truediv)

    def __bool__(self) -> bool:
        refuse_while_tracing("Branching on a node's value")
        return bool(self.raw)

    def __float__(self) -> NoReturn:
        refuse_while_tracing("Turning a node into a number")
        raise TypeError(
            "Turning a node into a plain number would cut the graph. Use ag.exp and the like in "
            "place of math.exp, ag.stack or dtype=object to build an array, or .item() to leave "
            "the graph on purpose."
        )

    __int__ = __float__

    def __index__(self) -> NoReturn:
        refuse_while_tracing("Using a node as a count, an end of a slice or a place in a list")
        raise TypeError("A node holds floats, so it cannot be a count or a place in a list.")

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        name = type(self).__name__
        if type(self.raw) is float:
            parts = [f"data={self.raw!r}", f"grad={self.raw_grad or 0.0!r}"]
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

    def __copy__(self) -> Node:
        twin = object.__new__(type(self))
        _take_over(twin, self, self.label, self.requires_grad)
        twin.raw = self.raw if self.op else _converted(self, self.raw)
        return twin
