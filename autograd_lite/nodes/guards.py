"""A node as users meet it: what goes in is converted, and what would cut the graph is refused."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from autograd_lite.core import anomaly
from autograd_lite.core.examining import examined
from autograd_lite.core.floats import Array, as_floats, as_operand, holds_nodes, is_same
from autograd_lite.core.hints import refuse_hinted
from autograd_lite.core.mode import mode, refuse_while_tracing
from autograd_lite.core.overwriting import is_overwritten, memories, refuse_if_overwritten
from autograd_lite.engine import HOOKS, Node, Operand, Settings, filled, raw, topological_order
from autograd_lite.nodes.methods import method
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.shapes import cast


def _one_float(data: Operand) -> float:
    array = data.raw if isinstance(data, Node) and data.shape else as_floats(data)
    if array.shape:
        raise ValueError(f"A Value holds one number, not shape {array.shape}. Use a Tensor.")
    return float(array)


def _start(node: Node, data: Operand, dtype: DTypeLike | None) -> None:
    """Fill a new node. It is a `Value` if `dtype` is float. Nodes in `data` keep their graph."""
    if not holds_nodes(data):
        node.raw = _one_float(data) if dtype is float else as_floats(data, dtype).copy()
        return
    source = as_operand(data)
    if dtype is float:
        _one_float(source.raw)
    twin = cast(source, dtype=float if dtype is float else as_floats(source.raw, dtype).dtype)
    node.raw, node.op, node.settings = twin.raw, twin.op, twin.settings
    if twin.op is not None:
        node.operand_tuple, node.seen_tuple = twin.operands, twin.seen
        node.serial = twin.serial  # Its operands may have been gathered after it was started.


class ResultArray(np.ndarray[Any, Any]):
    """The numbers of an op's result. It is a plain read-only array, but says why it is that."""

    def _refuse(self) -> None:
        if not self.flags.writeable:
            raise ValueError(
                "This array is read-only, since its Tensor is the result of an op and no leaf. To "
                "make a weight, finish the arithmetic first: ag.Tensor(a * 0.1), and not "
                "ag.Tensor(a) * 0.1. For a copy to change, use .data.copy()."
            )

    def __setitem__(self, key: Operand, value: Operand) -> None:
        self._refuse()
        super().__setitem__(key, value)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: object, **options: Any
    ) -> Operand:
        if "out" in options:
            for out in options["out"]:
                if isinstance(out, ResultArray):
                    out._refuse()
            options["out"] = tuple(map(_plain, options["out"]))
        return getattr(ufunc, method)(*map(_plain, args), **options)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> Operand:
        return np.asarray(self).__reduce__()


def _plain(x: object) -> object:
    return np.asarray(x) if isinstance(x, ResultArray) else x


def _read(node: Node, slot: str) -> Operand:
    """Give `.data` or `.grad`, where that does no harm."""
    if mode.tracing:
        refuse_while_tracing("Reading a node's value" if slot == "raw" else "Reading .grad")
    if slot == "raw_grad":
        return node.raw_grad
    if node.serial in memories:
        refuse_if_overwritten(node)
    if type(node.raw) is float or node.raw.flags.writeable:
        return node.raw
    return node.raw.view(ResultArray)


def _assign(node: Node, data: Operand) -> Operand:
    """Convert what is assigned to `.data`."""
    if data is node.raw and not mode.tracing:  # `p.data -= step` has changed the array in place.
        return data
    refuse_while_tracing("Assigning to .data")
    new = _one_float(data) if type(node.raw) is float else as_floats(data, node.raw.dtype).copy()
    memories.pop(node.serial, None)  # Its numbers are its own again.
    if np.shape(new) != node.shape:
        node.raw_grad = None
    return new


def _check_backward(root: Node, seed: Operand, order: Sequence[Node], unknown: Settings) -> Operand:
    """Refuse a backward pass that would go wrong, and return its seed as floats."""
    refuse_while_tracing("Calling .backward()")
    if unknown:
        refuse_hinted("backward", unknown)
        raise TypeError(f"backward takes only a seed, and no {', '.join(unknown)}.")
    refuse_if_overwritten(root)
    if not root.requires_grad:
        raise RuntimeError(
            "No gradient can flow from this node: it was computed inside no_grad(), or only "
            "from constants. Compute it outside no_grad(), from nodes that require a gradient."
        )
    if seed is None and math.prod(root.shape) != 1:
        raise ValueError(
            f"backward() needs a scalar, but this node has shape {root.shape}. Reduce it with "
            ".sum() or .mean(), or pass a seed of that shape."
        )
    if seed is not None and (seed := as_floats(raw(seed), what="The seed")).shape != root.shape:
        raise ValueError(f"The seed has shape {seed.shape}, but the node has shape {root.shape}.")
    if passed := [node for node in order if node.was_passed]:
        _refuse_if_outdated(passed)
    if mode.origins is not None:
        anomaly.Watched(order).run({root: filled(root, 1.0 if seed is None else seed)})
    return seed


def _refuse_if_outdated(passed: Sequence[Node]) -> None:
    """These nodes have given their gradient once. If a leaf has moved since, it is the old one."""
    compared: set[int] = set()
    for node in topological_order(passed):
        for x, seen in zip(node.operands, node.seen[1:]):
            if not isinstance(x, Node) or (x.op is not None and x.raw is seen):
                continue
            if Meaning.of(node.op).picks and x.raw is seen:
                # It kept no copy, so we compare its result.
                now, then = node.op.forward(node.seen[1:], node.settings), node.seen[0]
            elif type(seen) is not float and id(seen) in compared:
                continue
            else:
                now, then = x.raw, seen
                compared.add(id(seen))
            if not is_same(now, then):
                raise RuntimeError(
                    f"backward() has already run through this graph, and {x.label or 'a leaf'} has "
                    "changed since the graph was computed. It would give the old gradient again. "
                    "Compute the loss, and all that it depends on, inside the loop. To carry a "
                    "value from one step to the next, use .detach()."
                )


@method("item")
def _item(node: Node) -> float:
    if node.size != 1:
        raise ValueError(f"item() needs one entry, but the shape is {node.shape}. Use .data.")
    return float(np.asarray(node.data).item())


@method("__bool__")
def _truth(node: Node) -> bool:
    refuse_while_tracing("Branching on a node's value")
    examined(node)
    return bool(node.data)


@method("__float__", "__int__")
def _as_number(node: Node) -> NoReturn:
    refuse_while_tracing("Turning a node into a number")
    raise TypeError(
        "Turning a node into a plain number would cut the graph. Use ag.exp and the like in "
        "place of math.exp, ag.stack or dtype=object to build an array, or .item() to leave "
        "the graph on purpose."
    )


@method("__index__")
def _as_index(node: Node) -> NoReturn:
    refuse_while_tracing("Using a node as a count, an end of a slice or a place in a list")
    raise TypeError("A node holds floats, so it cannot be a count or a place in a list.")


@method("__format__")
def _formatted(node: Node, spec: str) -> str:
    return format(node.item(), spec) if spec else repr(node)


@method("__repr__")
def _text(node: Node) -> str:
    name = type(node).__name__
    if type(node.raw) is float:
        parts = [f"data={node.raw!r}", f"grad={node.raw_grad or 0.0!r}"]
    elif is_overwritten(node):
        parts = ["out of date since an augmented assignment", f"shape={node.shape}"]
    else:
        shown = np.array2string(node.raw, separator=", ", threshold=50, prefix=name + "(")
        parts = [shown, f"shape={node.shape}", f"dtype={node.dtype}"]
    if node.label is not None:
        parts.append(f"label={node.label!r}")
    if node.op is not None:
        parts.append(f"op={node.op.name}")
    if not node.requires_grad:
        parts.append("requires_grad=False")
    return f"{name}({', '.join(parts)})"


def _gradient_floats(grad: Operand) -> float | Array:
    return float(grad) if type(grad) in (int, float) else as_floats(grad, what=".grad")


HOOKS.update(
    start=_start,
    read=_read,
    assign=_assign,
    floats=_gradient_floats,
    check_backward=_check_backward,
)
