"""Reverse-mode automatic differentiation. This file needs only NumPy, and reads from top to bottom.

>>> a, b = Value(2.0), Value(3.0)
>>> y = a * b + a  # Each operation makes a node that remembers its operands.
>>> y.backward()  # The chain rule runs from y back to a and b.
>>> a.grad, b.grad
(4.0, 2.0)

Computing builds a graph of `Node`s. Each `Op` knows its own derivative, and nothing else does.
`Backward` walks the graph from the result to the inputs, and multiplies those derivatives together.
The ops come next. Last come the tables `METHODS` and `HOOKS`, which the package adds to.
For the heart of it, read `Op.record`, `Node.backward`, and the class `Backward`.
"""

from __future__ import annotations

import contextvars
import functools
import itertools
import math
import operator
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

Operand: TypeAlias = Any  # A rule is written once, and must take a float, an array or a node.
Function: TypeAlias = Callable[..., Operand]
Settings: TypeAlias = dict[str, Any]  # These are an op's other arguments, such as an axis.
Contributions: TypeAlias = Iterable[tuple["Node", Operand]]


class ThreadState(threading.local):
    is_ordinary = True  # The package sets this to False inside no_grad, jit and detect_anomaly.


def from_table(name: str) -> Function:
    """Make a method that looks its work up in `METHODS`."""
    return lambda *args, **options: METHODS[name](*args, **options)


class Node:
    """Some numbers, and how they were computed. A node that the user made is called a leaf."""

    __slots__ = (
        "raw", "raw_grad", "label", "requires_grad", "op", "settings", "serial", "was_passed",
        "operand_tuple", "seen_tuple", "a", "b", "seen_y", "seen_a", "seen_b", "__weakref__",
        "was_examined", "grad_read_at", "assignments",
    )  # fmt: skip

    def __init__(self, raw: Operand, label: str | None = None, requires_grad: bool = True) -> None:
        self.raw, self.label, self.requires_grad = raw, label, requires_grad
        self.raw_grad: Operand = None  # Users read `raw` as .data, and this as .grad. None is zero.
        self.op: Any = None  # This is the Op that made the node, or None for a leaf.
        self.settings = NO_SETTINGS
        self.operand_tuple: tuple[Operand, ...] | None = ()
        self.seen_tuple: tuple[Operand, ...] | None = ()
        self.serial = next(serials)  # It counts up as nodes are made.
        # With these notes the package catches mistakes, such as a lost update of a weight.
        self.was_passed = self.was_examined = False
        self.grad_read_at: Operand = None  # This is a leaf's value when its new gradient was read.

    # In a scalar program, Python's garbage collector would spend longer on two tuples a node than
    # we do on the graph. So `Op.on_scalars` leaves them None, and fills a, b and the seen_ slots.
    @property
    def operands(self) -> tuple[Operand, ...]:
        """The nodes and constants that the op was given."""
        operands = self.operand_tuple
        return (self.a, self.b) if operands is None else operands

    @property
    def seen(self) -> tuple[Operand, ...]:
        """The numbers in (result, *operands) when the op ran. Later changes do not reach them."""
        seen = self.seen_tuple
        return (self.seen_y, self.seen_a, self.seen_b) if seen is None else seen

    def backward(self, seed: Operand = None, **unsupported: object) -> None:
        """Put ∂self/∂node into `.grad`, for each node that this one was computed from.

        The chain starts from `seed`. For a single number it may be left out, as ∂self/∂self is 1.
        """
        order = [node for node in topological_order([self]) if node.requires_grad]
        is_usual = seed is None and not unsupported and self.requires_grad and is_plain(self)
        if not is_usual or any(node.was_passed for node in order):
            seed = HOOKS["check_backward"](self, seed, order, unsupported)
        start = {self: filled(self, 1.0 if seed is None else seed)}
        gradients = Backward(order).run(start)
        with gradient_lock:  # Now we store them. Several threads may be adding to one leaf.
            for node in order:
                gradient = gradients.pop(node, None)
                if node.op is not None:  # A result keeps only the gradient of the latest pass.
                    node.was_passed = True
                else:  # A leaf keeps a total, to sum over batches.
                    node.grad_read_at = None
                    if node.raw_grad is not None:
                        gradient = node.raw_grad if gradient is None else node.raw_grad + gradient
                if type(gradient) is not float and gradient is not None:
                    gradient = np.array(gradient)  # We copy it, since a + b gives both one array.
                node.raw_grad = gradient

    def zero_grad(self) -> None:
        """Reset the gradient of this node and of all that it was computed from."""
        for node in topological_order([self]) if self.op else [self]:
            node.raw_grad = None

    @property
    def data(self) -> Operand:
        return self.raw if is_plain(self) else HOOKS["read"](self, "raw")

    @data.setter
    def data(self, data: Operand) -> None:
        self.raw = data if type(data) is float and is_plain(self) else HOOKS["assign"](self, data)

    @property
    def grad(self) -> Operand:
        if self.raw_grad is None:
            self.raw_grad = filled(self, 0.0)
        if self.op is None and self.grad_read_at is None:
            self.grad_read_at = self.raw
        return self.raw_grad if thread.is_ordinary else HOOKS["read"](self, "raw_grad")

    @grad.setter
    def grad(self, grad: Operand) -> None:
        self.raw_grad = None if grad is None else filled(self, HOOKS["floats"](grad))

    # Here `add`, `tanh` and the others are Ops, which are defined near the end of the file.
    __add__: Function = lambda self, other: add.infix(self, other)
    __sub__: Function = lambda self, other: subtract.infix(self, other)
    __mul__: Function = lambda self, other: multiply.infix(self, other)
    __truediv__: Function = lambda self, other: divide.infix(self, other)
    __matmul__: Function = lambda self, other: matmul.infix(self, other)
    __radd__: Function = lambda self, other: add.infix(other, self)
    __rsub__: Function = lambda self, other: subtract.infix(other, self)
    __rmul__: Function = lambda self, other: multiply.infix(other, self)
    __rtruediv__: Function = lambda self, other: divide.infix(other, self)
    __rmatmul__: Function = lambda self, other: matmul.infix(other, self)
    __pow__: Function = lambda self, other: raised(self, other)
    __rpow__: Function = lambda self, other: power.infix(other, self)
    __neg__: Function = lambda self: negative(self)
    tanh: Function = lambda self: tanh(self)
    relu: Function = lambda self: relu(self)
    shape = property(lambda self: () if type(self.raw) is float else self.raw.shape)

    # Every other method comes from the table. Alone, this file has only a few, such as `sum`.
    _NAMES = """
        sum mean prod max min var std norm logsumexp softmax log_softmax sigmoid softplus elu
        leaky_relu step exp exp2 expm1 log log2 log10 log1p sqrt square abs fabs clip sin cos tan
        sinh cosh arcsin arccos arctan arctan2 arcsinh arccosh arctanh hypot deg2rad rad2deg radians
        degrees dot trace cumsum cumprod reshape transpose ravel flatten squeeze swapaxes repeat
        take diagonal argmax argmin argsort sort any all round conj conjugate copy astype detach
        item __iadd__ __isub__ __imul__ __itruediv__ __ipow__ __imod__ __imatmul__ __ifloordiv__
        __iand__ __ior__ __ixor__ __eq__ __ne__ __pos__ __floordiv__ __rfloordiv__ __and__ __rand__
        __or__ __ror__ __xor__ __rxor__ __divmod__ __lshift__ __rshift__ __round__ __invert__
        __bool__ __float__ __int__ __index__ __repr__ __format__ __copy__ __deepcopy__ __reduce__
        __array__ __array_ufunc__ __array_function__
    """
    for _name in _NAMES.split():
        vars()[_name] = from_table(_name)
    # These stand apart from the list so that a type checker can see them.
    __lt__, __le__, __gt__, __ge__ = map(from_table, ["__lt__", "__le__", "__gt__", "__ge__"])
    __mod__, __rmod__, __abs__ = map(from_table, ["__mod__", "__rmod__", "abs"])
    ndim, size, dtype = (property(from_table(name)) for name in ["ndim", "size", "dtype"])
    T, mT, real = (property(from_table(name)) for name in ["T", "mT", "real"])
    __hash__ = object.__hash__  # Nodes compare by value, but a dict tells them apart by identity.
    __pandas_priority__ = 5000  # This makes pandas leave `series * node` to us.
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Operand: ...
        def __setattr__(self, name: str, value: object) -> None: ...


class Value(Node):
    """A node that holds one float."""

    __slots__ = ()

    def __init__(self, data: Operand, label: str | None = None) -> None:
        super().__init__(float(data) if type(data) in (float, int) else None, label)
        if self.raw is None:
            HOOKS["start"](self, data, float)


class Tensor(Node):
    """A node that holds an array."""

    __slots__ = ()

    def __init__(
        self, data: Operand, label: str | None = None, requires_grad: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:  # fmt: skip
        super().__init__(None, label, requires_grad)
        HOOKS["start"](self, data, dtype and np.dtype(dtype))

    __getitem__, __setitem__ = from_table("__getitem__"), from_table("__setitem__")
    __len__, __iter__ = from_table("__len__"), from_table("__iter__")
    vars()["__getattr__"] = from_table("__getattr__")  # This explains a name that we lack.


@dataclass(eq=False, repr=False)
class Op:
    """An operation: how to compute it, and one derivative rule for each operand.

    An elementwise op works entry by entry. Its rules are local derivatives, written in terms of the
    result y and the operands. For y = a * b they are ∂y/∂a = b and ∂y/∂b = a.

    Any other op mixes entries, and a table of all its local derivatives would be huge. So its rules
    also take g = ∂L/∂y, for some final result L, and return ∂L/∂operand. For y = a @ b they give
    g @ bᵀ and aᵀ @ g.
    """

    name: str
    array: Function  # This computes the result from arrays.
    rules: Sequence[Any]  # A rule is None for an operand that takes no gradient.
    elementwise: bool = False
    scalar: Function | None = None  # This computes the result from floats, and is quicker on them.
    variadic: bool = False  # It joins any number of operands, and one rule answers for them all.
    in_bulk: Callable[..., Contributions | None] | None = None  # Joins and indexing use this.
    facts: dict[type, object] = field(default_factory=dict)  # These are for printers and compilers.

    def infix(self, a: Operand, b: Operand) -> Operand:
        """Run the op for an operator, as in `a + b`."""
        if type(a) in SCALARS and type(b) in SCALARS and self.scalar and thread.is_ordinary:
            return self.on_scalars(a, b)
        return HOOKS["operator"](self, a, b)

    def __call__(self, *operands: Operand, **settings: object) -> Operand:
        """Run the op as a function, as in `tanh(x)`. Plain operands give a plain result."""
        if len(operands) == len(self.rules) and not settings:
            for x in operands:
                if type(x) is not float and (type(x) is not np.ndarray or x.dtype not in FLOATS):
                    break
            else:  # All the operands are plain numbers.
                return self.forward(operands, settings)
            if len(operands) == 1 and is_plain(operands[0]):  # The operand is one Value.
                return self.record(operands, [operands[0].raw], NO_SETTINGS)
        return HOOKS["call"](self, operands, settings)

    def record(self, operands: Sequence[Operand], seen: list[Operand], settings: Settings) -> Node:
        """Compute the result from the operands' numbers, and make a node that remembers how."""
        node = new_node(self.forward(seen, settings))
        node.op, node.settings = self, settings
        node.operand_tuple, node.seen_tuple = tuple(operands), (node.raw, *seen)
        for at, x in enumerate(operands):  # The result needs a gradient if it can pass one on.
            if isinstance(x, Node) and x.requires_grad and self.has_rule(at):
                node.requires_grad = True
                break
        return node

    def on_scalars(self, a: Operand, b: Operand) -> Value:
        """Do as `record` does, but faster, for two operands that are each a `Value` or a number."""
        node = object.__new__(Value)
        if type(a) is Value:
            node.a, node.seen_a, node.requires_grad = a, a.raw, a.requires_grad
        else:
            node.a, node.seen_a, node.requires_grad = float(a), float(a), False
        if type(b) is Value:
            node.b, node.seen_b = b, b.raw
            node.requires_grad = node.requires_grad or b.requires_grad
        else:
            node.b = node.seen_b = float(b)
        try:
            node.raw = node.seen_y = self.scalar(node.seen_a, node.seen_b)  # type: ignore[misc]
        except (ArithmeticError, ValueError):
            node.raw = node.seen_y = self.forward((node.seen_a, node.seen_b), NO_SETTINGS)
        node.op, node.settings, node.serial = self, NO_SETTINGS, next(serials)
        node.raw_grad = node.label = node.operand_tuple = node.seen_tuple = None
        node.was_passed = node.was_examined = False
        return node

    def forward(self, values: Sequence[Operand], settings: Settings) -> Operand:
        """Compute on numbers. As in NumPy, the result is NaN or ∞ where Python would raise."""
        for value in values:
            if type(value) is not float:
                return NO_WARNINGS.copy().run(self.array, *values, **settings)
        if self.scalar is not None:
            try:
                return self.scalar(*values, **settings)
            except (ArithmeticError, ValueError):
                pass
        result = NO_WARNINGS.copy().run(self.array, *values, **settings)
        return result if np.ndim(result) else float(result)

    def has_rule(self, at: int) -> bool:
        return self.variadic or (at < len(self.rules) and self.rules[at] is not None)

    __repr__, __deepcopy__ = from_table("show an op"), from_table("copy an op")
    __reduce__ = from_table("pickle an op")


thread, serials, gradient_lock = ThreadState(), itertools.count(), threading.Lock()
SCALARS, FLOATS = {Value, float, int}, {np.dtype(np.float32), np.dtype(np.float64)}
NO_SETTINGS: Settings = {}
NO_WARNINGS = contextvars.Context()  # Running in it does what np.errstate does, but sooner.
NO_WARNINGS.run(np.seterr, all="ignore")


def is_plain(x: Operand) -> bool:
    """Whether this is a `Value` for which the package has nothing to check."""
    return type(x) is Value and thread.is_ordinary


def raw(operand: Operand) -> Operand:
    """The numbers in a node or a constant."""
    return operand.raw if isinstance(operand, Node) else operand


def filled(like: Operand, fill: Operand) -> Operand:
    """Make numbers with the shape and dtype of `like`."""
    like = raw(like)
    if type(like) is float:
        return float(fill)
    result = np.empty(like.shape, like.dtype)
    result[...] = fill
    return result


def new_node(result: Operand) -> Node:
    """Put an op's result into a `Value` or a read-only `Tensor`, with no check of the data."""
    if type(result) is not float:
        result = np.asarray(result)
        result.setflags(False)  # This is write=False, in half the time.
    node: Node = object.__new__(Value if type(result) is float else Tensor)
    Node.__init__(node, result, None, False)
    return node


def topological_order(roots: Iterable[Operand]) -> list[Node]:
    """List the roots and all that they were computed from, each node after its operands.

    A node is always made after its operands, so we need only find the nodes and sort their serials.
    """
    found: dict[int, Node] = {}
    pending = list(roots)
    while pending:  # This is a loop because recursion would overflow on a long chain.
        node = pending.pop()
        if isinstance(node, Node) and node.serial not in found:
            found[node.serial] = node
            pending += node.operands
    return [found[serial] for serial in sorted(found)]


class Backward:
    """Backpropagation through the nodes whose gradient is wanted, given in topological order."""

    def __init__(self, order: Sequence[Node]) -> None:
        self.order, self.wanted = order, set(order)

    @np.errstate(all="ignore")  # An infinite slope is no error, so NumPy need not warn of it.
    def run(self, seeds: dict[Node, Operand]) -> dict[Node, Operand]:
        """From the gradients of the last nodes, find those of all the nodes that lead to them."""
        self.gradients = gradients = dict(seeds)
        # In reverse order a node comes after all that use it, so its gradient is complete by then.
        for node in reversed(self.order):
            if node.op is not None and (g := gradients.get(node)) is not None:
                for x, contribution in self.contributions(node, g):
                    so_far = gradients.get(x)  # Each use of an operand adds to its gradient.
                    gradients[x] = contribution if so_far is None else so_far + contribution
        return gradients

    def contributions(self, node: Node, g: Operand) -> Contributions:
        """Apply the chain rule: from g = ∂L/∂node, find the contribution to each ∂L/∂operand."""
        op: Op = node.op
        if op.in_bulk and (all_at_once := op.in_bulk(self, node, g)) is not None:
            return all_at_once
        operands, values, found = node.operands, self.values(node), []
        for at, rule in enumerate(op.rules):
            x, value = operands[at], values[at + 1]
            if not isinstance(x, Node) or x not in self.wanted or rule is None:
                continue
            if not op.elementwise:
                found.append((x, self.unbroadcast(rule(g, *values, **node.settings), value)))
                continue
            try:
                slope = rule(*values)
            except ArithmeticError:  # Python raises on 1 / 0.0, where NumPy gives the ∞ we want.
                slope = rule(*(np.array([v]) if type(v) is float else v for v in values))
            # ∂L/∂x = g × slope. Here 0 × ∞ is 0, so `0 * x**0.5` has slope 0 at 0, and not NaN.
            if type(g) is type(slope) is type(value) is float:
                found.append((x, g * slope if g and slope else 0.0))
            else:
                is_one = type(slope) is float and slope == 1.0
                found.append((x, self.unbroadcast(g if is_one else chain(g, slope), value)))
        return found

    def values(self, node: Node) -> Sequence[Operand]:
        """Say what the rules are given, as (result, *operands). Here it is plain numbers.

        A subclass gives them the nodes instead. A rule then makes new nodes, as any arithmetic on
        nodes does. So the gradient has a graph of its own, which gives second derivatives.
        """
        return node.seen

    @staticmethod
    def unbroadcast(contribution: Operand, like: Operand) -> Operand:
        """Give a contribution the shape and dtype of its operand, `like`.

        NumPy stretches an operand to fit the other, as it does a bias over many rows. Each copy is
        one more use. So for an operand of shape (3,), we sum a contribution of shape (2, 3).
        """
        a, b = raw(contribution), raw(like)
        if type(a) is float or type(b) is float:
            fits = type(a) is type(b)
        else:
            fits = a.shape == b.shape and a.dtype == b.dtype
        return contribution if fits else sum_to(contribution, like)


@functools.lru_cache(maxsize=1024)
def broadcast_axes(shape: tuple[int, ...], original: tuple[int, ...]) -> tuple[int, ...]:
    """The axes of `shape` that broadcasting added to `original`, or stretched."""
    added = len(shape) - len(original)
    return tuple(at for at in range(len(shape)) if at < added or shape[at] != original[at - added])


def _sum_to(x: Operand, like: Operand) -> Operand:
    shape = getattr(like, "shape", ())
    if axes := broadcast_axes(getattr(x, "shape", ()), shape):
        x = np.add.reduce(x, axes).reshape(shape)
    return float(x) if type(like) is float else np.asarray(x, like.dtype)


def has_nan(x: Operand) -> bool:
    return math.isnan(np.vdot(x, x))  # A sum of squares is the quickest way to look.


def _chain(a: Operand, b: Operand) -> Operand:
    product = np.asarray(a * b)
    return np.where((a == 0) | (b == 0), 0, product) if has_nan(product) else product


def _chain_matmul(a: Operand, b: Operand) -> Operand:
    product = a.dot(b) if a.ndim == b.ndim == 2 else a @ b
    if not has_nan(product):
        return product
    left, right = np.atleast_2d(a), b if b.ndim > 1 else b[:, None]
    terms = (_chain(left[..., [k]], right[..., [k], :]) for k in range(left.shape[-1]))
    return np.reshape(sum(terms), product.shape)


def _to_left(g: Operand, y: Operand, a: Operand, b: Operand) -> Operand:
    if b.ndim == 1:
        return chain(g, b) if a.ndim == 1 else chain_matmul(g[..., None], b[None])
    if a.ndim == 1:
        return chain_matmul(b, g) if b.ndim == 2 else chain_matmul(g[..., None, :], b.mT)
    return chain_matmul(g, b.mT)


def _to_right(g: Operand, y: Operand, a: Operand, b: Operand) -> Operand:
    if a.ndim == 1:
        return chain(a, g) if b.ndim == 1 else chain_matmul(a[..., None], g[..., None, :])
    return chain(a, g[..., None]) if b.ndim == 1 and a.ndim > 2 else chain_matmul(a.mT, g)


def with_axes_kept(reduced: Operand, x: Operand, axis: tuple[int, ...], keepdims: bool) -> Operand:
    """Shape a sum of `x`, or its gradient, so that it broadcasts against `x`."""
    if keepdims or axis == tuple(range(len(axis))):
        return reduced
    return reduced[tuple(None if at in axis else slice(None) for at in range(x.ndim))]


def raised(base: Operand, exponent: Operand) -> Operand:
    """`base ** exponent`. A square has an op of its own, which is quicker and prints better."""
    if isinstance(exponent, int | float) and exponent == 2:
        return square(base)
    return power.infix(base, exponent) if isinstance(base, Node) else power(base, exponent)


def _op(name: str, array: Function, scalar: Function | None, *rules: Function | None) -> Op:
    OPS[name] = Op(name, array, rules, elementwise=scalar is not None, scalar=scalar)
    return OPS[name]


# Each row has a name, the function for arrays, the function for floats if the op is elementwise,
# and then one rule for each operand.
# fmt: off
OPS: dict[str, Op] = {}  # This is the catalogue of ops, by name.
add = _op("add", np.add, operator.add, lambda y, a, b: 1.0, lambda y, a, b: 1.0)
subtract = _op("subtract", np.subtract, operator.sub, lambda y, a, b: 1.0, lambda y, a, b: -1.0)
multiply = _op("multiply", np.multiply, operator.mul, lambda y, a, b: b, lambda y, a, b: a)
divide = _op("divide", np.divide, operator.truediv, lambda y, a, b: 1.0 / b, lambda y, a, b: -y / b)
negative = _op("negative", np.negative, operator.neg, lambda y, x: -1.0)
square = _op("square", np.square, lambda x: x * x, lambda y, x: 2.0 * x)
power = _op("power", np.power, math.pow,
            lambda y, a, b: chain(b, raised(a, b - 1.0)), lambda y, a, b: chain(y, log(a)))
log = _op("log", np.log, math.log, lambda y, x: 1.0 / x)
tanh = _op("tanh", np.tanh, math.tanh, lambda y, x: 1.0 - square(y))
relu = _op("relu", lambda x: np.maximum(x, 0.0), lambda x: 0.0 if x <= 0.0 else x,
           lambda y, x: greater(x, 0.0))
greater = _op("greater", lambda a, b: np.greater(a, b).astype(np.result_type(a, b)),
              lambda a, b: float(a > b), None, None)
matmul = _op("matmul", np.matmul, None, _to_left, _to_right)
total = _op("sum", np.add.reduce, None,
            lambda g, y, x, **over: broadcast(with_axes_kept(g, x, **over), x))
# The backward pass computes with these four. They are ops too, for the sake of second derivatives.
chain = _op("chain", _chain, lambda a, b: a * b if a and b else 0.0, *multiply.rules)
chain_matmul = _op("chain_matmul", _chain_matmul, None, *matmul.rules)
broadcast = _op("broadcast", lambda x, like: filled(like, x), None, lambda g, y, x, like: g, None)
sum_to = _op("unbroadcast", _sum_to, None, lambda g, y, x, like: broadcast(g, x), None)
# fmt: on


def _sum(x: Node, axis: int | None = None, *, keepdims: bool = False) -> Operand:
    axes = np.arange(len(x.shape))[... if axis is None else np.ravel(axis)]
    return total(x, axis=tuple(sorted(axes.tolist())), keepdims=keepdims)


def _call(op: Op, operands: Sequence[Operand], settings: Settings) -> Operand:
    """Run an op on copies of its operands, so that a later change to an array does no harm."""
    seen = [raw(x) if type(raw(x)) is float else np.array(raw(x), float) for x in operands]
    if any(isinstance(x, Node) for x in operands):
        return op.record(operands, seen, settings)
    return op.forward(seen, settings)


def _start(node: Node, data: Operand, dtype: DTypeLike | None) -> None:
    node.raw = float(data) if dtype is float else np.array(data, dtype or float)


# The package fills in the other methods: `sigmoid`, indexing, NumPy's functions and so on.
METHODS: dict[str, Function] = {
    "sum": _sum, "__repr__": lambda x: f"{type(x).__name__}({x.raw})", "__eq__": operator.is_,
    "__iadd__": operator.add, "__isub__": operator.sub, "__imul__": operator.mul,
    "__itruediv__": operator.truediv, "item": lambda x: np.asarray(x.raw).item(),
    "__array_ufunc__": lambda x, ufunc, method, *operands: OPS[ufunc.__name__](*operands),
    "__getattr__": object.__getattribute__,
}  # fmt: skip
# These handle arrays and users' data. The package puts in versions that accept more, and explain
# mistakes. They hold no mathematics: every op still ends in `Op.record` or `Op.forward`.
HOOKS: dict[str, Function] = {
    "call": _call, "operator": lambda op, a, b: op(a, b), "start": _start, "floats": np.asarray,
    "read": getattr, "assign": filled, "check_backward": lambda root, seed, *rest: seed,
}  # fmt: skip
