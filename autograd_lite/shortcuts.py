"""Quicker ways through the engine's commonest cases. Without this file, every result is the same.

Each shortcut checks for its case, and otherwise calls what it stands in front of.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd_lite.core.floats import FLOATS, form, nodes_among
from autograd_lite.core.mode import mode, switches
from autograd_lite.engine import OPS, Backward, Function, Node, Operand, Tensor, Value, serials
from autograd_lite.nodes import guards
from autograd_lite.ops.arithmetic import add, chain, multiply, subtract
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.linalg import matmul_op
from autograd_lite.ops.piecewise import numpy_type
from autograd_lite.ops.record import _NO_WARNINGS, FUNCTIONS, Primitive
from autograd_lite.ops.shapes import unbroadcast
from autograd_lite.ops.twins import TWINS
from autograd_lite.transforms.gradients import Symbolic

_general_call, _general_backward = Primitive.__call__, guards.unguarded_backward
_general_shares, _general_ufunc = Backward.shares, vars(Node)["__array_ufunc__"]
_general_product = vars(Node)["__matmul__"]
_PLAIN = (Tensor, np.ndarray, float)
_new: Any = object.__new__
_blank_values = itertools.starmap(_new, itertools.repeat((Value,)))  # quicker than a call
_NO_SETTINGS: dict[str, Any] = {}
_LARGEST_FLOAT32 = float(np.finfo("float32").max)
_ON_ONE_FLOAT = {
    op for op in OPS.values() if op.elementwise and op.scalar and len(op.rules) == 1 and op.rules[0]
}
_ARITHMETIC = {add: "add", subtract: "sub", multiply: "mul"}
_MANY = 100  # nodes, below which a backward pass is over in no time anyway


# The result of + − × on floats is *packed*: it has no tuples, since Python's collector would spend
# longer on those than we do on the graph. Four of its slots hold its two operands and their floats
# instead. Each has a name for either use, and a float in `_packed_a` marks a packed node.
_PACKED_AS = {"operands": "left", "settings": "right", "seen": "a", "label": "b"}
for _name, _part in _PACKED_AS.items():
    setattr(Node, f"_packed_{_part}", vars(Node)[_name])
    setattr(Node, f"_plain_{_name}", vars(Node)[_name])


def _operands(node: Any) -> Any:
    if type(node._packed_a) is float:
        return node._packed_left, node._packed_right
    return node._plain_operands


def _settings(node: Any) -> Any:
    return _NO_SETTINGS if type(node._packed_a) is float else node._plain_settings


def _seen(node: Any) -> Any:
    if type(a := node._packed_a) is not float:
        return node._plain_seen
    result = node.op.scalar(a, node._packed_b)
    return node.raw if node.raw == result else result, a, node._packed_b  # `is` tells it unchanged


def _label(node: Any) -> Any:
    return None if type(node._packed_a) is float else node._plain_label


def _is_packed(node: Any) -> bool:
    try:  # as node._packed_a, but without calling a subclass's __getattr__
        return type(object.__getattribute__(node, "_packed_a")) is float
    except AttributeError:  # it is still being made
        return False


def _unpacking(slot: Any) -> Function:
    """A setter for the slot, which first gives all four back to their usual use."""

    def store(node: Any, value: Any) -> None:
        if _is_packed(node):
            node._plain_operands, node._plain_seen = node.operands, node.seen
            node._plain_settings, node._plain_label = {}, None
        slot.__set__(node, value)

    return store


def _start(node: Any, raw: Any, label: str | None = None, requires_grad: bool = True) -> None:
    """`Node.__init__`, without those setters."""
    node.raw, node.requires_grad, node.serial = raw, requires_grad, next(serials)
    node._plain_operands = node._plain_seen = ()
    node._plain_settings, node._plain_label = {}, label
    node.raw_grad = node.op = None


def _is_ordinary(x: Any) -> bool:
    """Arithmetic on a traced mask or count is not: it must mark its result as one too."""
    return mode.ordinary and not (
        x.op and (Meaning.of(x.op).boolean or Meaning.of(x.op).whole) and mode.tracing
    )


def _on_two_floats(general: Function, op: Any, reflected: bool = False) -> Function:
    """An operator of `Value`, since scalar programs spend their time in + − ×."""
    kernel = op.scalar

    def method(left: Any, right: Any) -> Any:
        if type(right) is Value and (not switches or _is_ordinary(left)):
            b, wanted = right.raw, left.requires_grad or right.requires_grad
        elif type(right) is float and (not switches or _is_ordinary(left)):
            b, wanted = right, left.requires_grad
        else:
            return general(left, right)
        node, a = next(_blank_values), left.raw
        if reflected:
            left, right, a, b = right, left, b, a
        node._packed_left, node._packed_right = left, right
        node._packed_a, node._packed_b, node.requires_grad = a, b, wanted
        node.raw, node.raw_grad = kernel(a, b), None
        node.op, node.serial = op, next(serials)
        return node

    return method


def _on_one_float(op: Any, x: Any) -> Any:
    """A function such as tanh, of a float or of a `Value`."""
    a = x if type(x) is float else x.raw
    try:
        y = op.scalar(a)
    except (ArithmeticError, ValueError):
        y = op.forward(a)
    if a is x:
        return y
    node = next(_blank_values)
    node._plain_operands, node._plain_settings, node._plain_seen = (x,), _NO_SETTINGS, (y, a)
    node.raw, node.op, node.serial = y, op, next(serials)
    node.requires_grad = x.requires_grad
    node._plain_label = node.raw_grad = None
    return node


def _of_a_value(general: Function, op: Primitive) -> Function:
    """A method such as `x.tanh()`, with no look-ups on the way to its op."""

    @functools.wraps(general)
    def method(x: Any) -> Any:
        return general(x) if switches else _on_one_float(op, x)

    return method


class _ThatRequireGrad:
    def __contains__(self, node: Node) -> bool:
        return node.requires_grad


def _backward(root: Any, seed: Any) -> None:
    reached = [root] if type(root) is Value else []
    for node in itertools.islice(reached, _MANY):
        reached += nodes_among(node.operands)
    (_general_backward if len(reached) < _MANY else _backward_on_floats)(root, seed)


class _Nothing(float):
    """The share of a node that no gradient reaches. Unlike a zero, it is given to no rule."""


_NOTHING = _Nothing()


def _edges(general: Backward, node: Any, gradient: Any) -> list[tuple[Any, Any]]:
    """Give `node` its gradient, and return its operands with their shares."""
    op, operands = node.op, node._plain_operands if node.op in _ON_ONE_FLOAT else node.operands
    found: list[tuple[Any, Any]] = []
    if node.requires_grad and gradient is _NOTHING:
        node.raw_grad = None
    elif node.requires_grad:
        node.raw_grad = gradient if type(gradient) is float else gradient.copy()
        if op in _ON_ONE_FLOAT and type(gradient) is float:
            try:
                slope = op.rules[0](*node._plain_seen)
                return [(operands[0], gradient * slope if slope and gradient else 0.0)]
            except ArithmeticError:
                pass
        found += general.shares(node, gradient)
    # Every result under the root is visited, so that none keeps an earlier pass's gradient.
    return found + [(x, _NOTHING) for x in nodes_among(operands) if x.op]


def _latest(waiting: dict[int, Any], below: int) -> int:
    """The largest serial. Counting down to it is quicker, unless the gap is wide."""
    for serial in range(below, below - len(waiting), -1):
        if serial in waiting:
            return serial
    return max(waiting)


@np.errstate(all="ignore")
def _backward_on_floats(root: Any, seed: Any) -> None:
    """`Node.backward` for a large graph of floats, in one pass that takes the latest node."""
    gradients, waiting, serial = {root: seed}, {root.serial: root}, root.serial
    general = Backward([])
    general.wanted = _ThatRequireGrad()  # type: ignore[assignment]
    while waiting:
        if (node := waiting.pop(serial, None)) is None:
            node = waiting.pop(serial := _latest(waiting, serial))
        gradient = gradients.pop(node)
        is_reached = gradient is not _NOTHING
        while type(a := node._packed_a) is float and node.requires_grad and is_reached:
            node.raw_grad = gradient
            serial -= 1
            y, b, (by_a, by_b) = node.raw, node._packed_b, node.op.rules
            # Each operand is written out, to spare a call or a loop at every edge.
            if type(x := node._packed_left) is not float:
                if (slope := by_a(y, a, b)) == 1.0:
                    share = gradient
                else:
                    share = gradient * slope if slope and gradient else 0.0
                if x in gradients:
                    gradients[x] += share
                else:
                    gradients[x] = share
                    if x.op is not None:
                        waiting[x.serial] = x
            if type(x := node._packed_right) is not float:
                if (slope := by_b(y, a, b)) == 1.0:
                    share = gradient
                else:
                    share = gradient * slope if slope and gradient else 0.0
                if x in gradients:
                    gradients[x] += share
                elif x.op is None:
                    gradients[x] = share
                elif x.serial == serial:  # it was made just before, so it need not wait
                    node, gradient = x, share
                    continue
                else:
                    gradients[x], waiting[x.serial] = share, x
            break
        else:
            serial -= 1
            for x, share in _edges(general, node, gradient):
                if (earlier := gradients.get(x, _NOTHING)) is _NOTHING:
                    gradients[x] = share
                elif share is not _NOTHING:
                    gradients[x] = earlier + share
                if x.op is not None:
                    waiting[x.serial] = x
    for leaf, gradient in gradients.items():
        if leaf.requires_grad:
            leaf.raw_grad = gradient + (0.0 if leaf.raw_grad is None else leaf.raw_grad)


def _shares(backward: Backward, node: Any, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
    """`Backward.shares` on numbers, with the calls that it makes at each edge written out."""
    if type(backward) is Symbolic and node.op in _ARITHMETIC:
        return _shares_as_nodes(backward, node, gradient)
    if type(backward) is not Backward or node.op.variadic:
        return _general_shares(backward, node, gradient)
    op, rules, seen, found, at = node.op, node.op.rules, node.seen, [], -1
    try:
        for x in node.operands:
            at += 1
            if not isinstance(x, Node) or x not in backward.wanted:
                continue
            if at >= len(rules) or (rule := rules[at]) is None:
                continue
            value = seen[at + 1]
            if not op.elementwise:
                share = rule(gradient, *seen, **node.settings)
            elif type(slope := rule(*seen)) is not float:
                share = chain.array(gradient, slope)
            elif type(gradient) is float:
                share = chain.scalar(gradient, slope)  # type: ignore[misc]
            elif 0.0 < abs(slope) < _LARGEST_FLOAT32:  # so the product needs no guard
                share = gradient if slope == 1.0 else gradient * slope
            else:
                share = chain.array(gradient, slope)
            if type(share) is type(value) is np.ndarray:
                if share.shape != value.shape or share.dtype is not value.dtype:
                    share = unbroadcast.array(share, value)
            elif form(share) != form(value):
                share = unbroadcast(share, value)
            found.append((x, share))
    except ArithmeticError:
        return _general_shares(backward, node, gradient)
    return found


def _shares_as_nodes(backward: Backward, node: Any, gradient: Operand) -> list[Any]:
    """The same for + − × on nodes, of which a trace in scalars may have millions."""
    values, found = backward.values(node), []
    for x, value, rule in zip(node.operands, values[1:], node.op.rules):
        if isinstance(x, Node) and x in backward.wanted:
            slope, share = rule(*values), gradient
            if type(slope) is not float or slope != 1.0:
                share = (_chain_of_values if type(share) is Value else chain)(share, slope)
            is_float = type(share) is type(value) is Value
            found.append((x, share if is_float else unbroadcast(share, value)))
    return found


def _call(op: Primitive, *operands: Operand, **settings: Any) -> Operand:
    """`Op.__call__` in one loop, for operands that need no converting."""
    if op in _ON_ONE_FLOAT and len(operands) == 1 and not settings:
        kind = type(x := operands[0])
        if kind is float or (kind is Value and mode.ordinary):
            return _on_one_float(op, x)
    if op.elementwise and (settings or len(operands) != len(op.rules)):
        return _general_call(op, *operands, **settings)
    if op.elementwise and type(operands[0]) is type(operands[-1]) is float and len(operands) < 3:
        return op.forward(*operands)
    has_nodes = has_constants = has_arrays = wanted = False
    values: list[Any] = []
    for x in operands:
        if type(x) is Tensor or type(x) is Value:
            has_nodes = True
            wanted = wanted or (x.requires_grad and op.has_rule(len(values)))
            if type(x := x.raw) is not float:
                has_arrays = True
                x = x.copy() if x.flags.writeable and mode.ordinary else x
        elif type(x) is np.ndarray and x.dtype in FLOATS:
            has_arrays = has_constants = True
        elif type(x) is not float:
            return _general_call(op, *operands, **settings)
        values.append(x)
    if has_nodes and not mode.ordinary:
        return op.apply(operands, settings)
    if has_nodes and has_constants:
        kept = list(operands)
        for at, x in enumerate(operands):
            if type(x) is np.ndarray:
                kept[at] = values[at] = x.copy()
        operands = tuple(kept)
    if not has_arrays:
        result = op.forward(*values, **settings)
    else:
        try:
            result = _NO_WARNINGS.copy().run(op.array, *values, **settings)
        except ValueError as error:
            raise op.failure(error, values) from error
    if not has_nodes:
        return result
    new = _new(Value if type(result) is float else Tensor)
    if type(result) is not float:
        result = np.asarray(result)
        # This is write=False, in half the time.
        result.setflags(False)  # type: ignore[call-arg, unused-ignore]
    new.raw, new.op, new.requires_grad, new.serial = result, op, wanted, next(serials)
    new._plain_operands, new._plain_settings = operands, settings
    new._plain_seen = (result, *values)
    new._plain_label = new.raw_grad = None
    return new


def _on_a_tensor(general: Function, op: Primitive) -> Function:
    """An operator of `Tensor`, with no look-ups on the way to its op."""

    def method(left: Any, right: Any) -> Any:
        is_plain = type(right) in _PLAIN and not (mode.tracing and numpy_type(left))
        return _call(op, left, right) if is_plain else general(left, right)

    return method


def _over_everything(general: Function, reduction: Function) -> Function:
    """`loss.sum()` and `loss.mean()` have no arguments to read as NumPy reads them."""

    @functools.wraps(general)
    def method(x: Any, *args: Any, **options: Any) -> Any:
        return general(x, *args, **options) if args or options or mode.tracing else reduction(x)

    return method


def _is_matrix(x: Any) -> bool:
    return type(x) is Tensor and x.raw.ndim == 2


def _matrix_product(left: Any, right: Any) -> Any:
    is_plain = _is_matrix(right) and not mode.tracing
    return _call(matmul_op, left, right) if is_plain else _general_product(left, right)


def _ufunc(node: Any, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
    """NumPy sends `array @ tensor` and `np.exp(tensor)` here, with no options to read."""
    if options or method != "__call__" or mode.tracing or ufunc not in TWINS:
        return _general_ufunc(node, ufunc, method, *args, **options)
    if ufunc is np.matmul and _is_matrix(args[1]):
        return _call(matmul_op, *args)
    return TWINS[ufunc](*args)


_chain_of_values = _on_two_floats(chain, chain)
for _op, _stem in _ARITHMETIC.items():
    _method, _reflection = f"__{_stem}__", f"__r{_stem}__"
    setattr(Value, _method, _on_two_floats(getattr(Node, _method), _op))
    setattr(Value, _reflection, _on_two_floats(getattr(Node, _reflection), _op, reflected=True))
    setattr(Tensor, _method, _on_a_tensor(getattr(Node, _method), _op))
for _op in _ON_ONE_FLOAT:
    if FUNCTIONS[_op.name] is _op and hasattr(Node, _op.name):
        setattr(Value, _op.name, _of_a_value(getattr(Node, _op.name), _op))
for _name in "sum", "mean":
    setattr(Tensor, _name, _over_everything(getattr(Node, _name), TWINS[getattr(np, _name)]))
Tensor.__matmul__ = _matrix_product  # type: ignore[operator]
Node.__array_ufunc__ = _ufunc  # type: ignore[attr-defined]
for _name, _getter in zip(_PACKED_AS, (_operands, _settings, _seen, _label)):
    setattr(Value, _name, property(_getter, _unpacking(vars(Node)[_name])))
Node.__init__ = _start  # type: ignore[method-assign, assignment]
Primitive.__call__ = _call  # type: ignore[method-assign, assignment]
Backward.shares = _shares  # type: ignore[method-assign, assignment]
guards.unguarded_backward = _backward  # type: ignore[assignment]
