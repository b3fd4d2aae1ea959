"""`gradcheck`: check a function's gradient, and say whose fault a wrong one is."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autograd_lite.core.floats import (
    FLOAT32,
    Array,
    abridged,
    as_floats,
    as_operand,
    filled,
    holds_nodes,
    is_same,
)
from autograd_lite.core.mode import switch
from autograd_lite.core.order import order_since
from autograd_lite.core.trees import flatten, parameter_names, parts_like, paths, unflatten
from autograd_lite.engine import Backward, Function, Node, Operand, Tensor, Value, raw, serials
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.record import is_built_in
from autograd_lite.testing.comparison import Comparison, GradientError, Report, length

_MOST_SUSPECTS = 300  # Once a gradient is known to be wrong, so many nodes' rules are checked.
_REPEATS = 20  # A function that failed is called so many times, to see if it is repeatable.


def gradcheck(f: Function, *args: object, gradient: Function | None = None) -> Report:
    """Check the engine's gradient of `f` at `args`, or your `gradient(*args)`, in float64.

    A wrong gradient raises `GradientError`. Otherwise the report's `status` is "ok", "kink" (there
    is no derivative here) or "inconclusive" (differences cannot resolve it). A report that leaves
    entries unconfirmed is false. A function that is not repeatable raises `ValueError`.

    If `f` returns an array, the engine is checked on a randomly weighted sum of its entries, and
    `gradient` on their plain sum.

    >>> ag.gradcheck(ag.tanh, 0.5).status, ag.gradcheck(ag.relu, 0.0).status
    ('ok', 'kink')
    """
    with switch(recording=True, nested=True, origins=None), np.errstate(all="ignore"):
        problem = _Problem(f, args, gradient)
        if problem.has_integers and not problem.runs():  # They are labels, indices or counts.
            problem = _Problem(f, args, gradient, fix_integers=True)
        try:
            found = problem.check()
            if found.status == "inconclusive" and problem.is_narrow:
                found = problem.check_past_float32(found)
        except GradientError as error:
            problem.insist_on_repeatable()
            if gradient is not None:
                raise
            raise GradientError(f"{error}\n{_culprit(problem.graph)}") from None
        if found.status != "ok":
            problem.insist_on_repeatable()
        return found


class Vector:
    """Several arrays, laid end to end."""

    def __init__(self, arrays: Sequence[Array | float]) -> None:
        self.shapes = [np.shape(array) for array in arrays]
        self.starts = np.cumsum([0, *map(np.size, arrays)])
        self.values = joined(arrays)

    def split(self, vector: Array) -> list[Array]:
        parts = np.split(vector, self.starts[1:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes)]

    def groups(self) -> list[Array]:
        """The positions of each array, with all the lone numbers together."""
        spans = [span.ravel() for span in self.split(np.arange(len(self.values)))]
        lone = [span for span in spans if len(span) == 1]
        return [span for span in spans if len(span) > 1] + ([np.concatenate(lone)] if lone else [])

    def place(self, names: Sequence[str], position: int) -> str:
        which = int(np.searchsorted(self.starts, position, "right")) - 1
        entry = np.unravel_index(position - self.starts[which], self.shapes[which])
        return names[which] + (f", entry {[int(at) for at in entry]}" if entry else "")


def joined(arrays: Sequence[Array | float]) -> Array:
    return np.concatenate([np.ravel(array) for array in arrays], dtype=float)


def rounding_noise(gradients: dict[Node, Array]) -> float:
    """How far rounding moves the root: each node's last digit, times the root's slope by it."""
    digits = [
        np.multiply(x.raw, g, dtype=float) * np.finfo(x.dtype).eps for x, g in gradients.items()
    ]
    effects = joined([0.0, *digits])
    return 2 * length(effects[np.isfinite(effects)])


class _Problem:
    """`f` as a function from one float64 vector to one number, and the gradient claimed for it."""

    def __init__(
        self,
        f: Function,
        args: tuple[object, ...],
        gradient: Function | None,
        fix_integers: bool = False,
    ) -> None:
        self.f, self.gradient = f, gradient
        leaves, self.layout = flatten(args)
        self.leaves = [as_operand(x) if holds_nodes(x) else x for x in leaves]
        kinds = [_kind(x) for x in self.leaves]
        self.has_integers = "f" in kinds and bool({"i", "u"} & set(kinds))
        self.free = [at for at, x in enumerate(kinds) if x not in ("biu" if fix_integers else "b")]
        if not self.free:
            raise TypeError("gradcheck needs a point to check at, as in gradcheck(f, 1.5).")
        names = [
            f"argument {position} ({name}{path})"
            for position, (name, arg) in enumerate(zip(parameter_names(f, len(args)), args))
            for path in paths(arg)
        ]
        self.names = [names[at] for at in self.free]
        self.whole = [name for name, x in zip(names, kinds) if fix_integers and x in "iu"]
        self.x = Vector([as_floats(raw(self.leaves[at]), what=names[at]) for at in self.free])
        self.graph: list[Node] = []
        self.on_nodes = True
        self.is_narrow = False  # Part of `f` computes in float32.
        self.widens = False  # That part is computed again in float64.

    def runs(self) -> bool:
        try:
            self._outputs(self._inputs(self.x.values, plain=self.gradient is not None))
        except (TypeError, IndexError):
            return False
        return True

    def check(self) -> Report:
        first_serial = next(serials)
        inputs = self._inputs(self.x.values)
        try:
            outputs = self._outputs(inputs)
        except Exception:
            if self.gradient is None:
                raise
            self.on_nodes = False  # With a gradient of its own, f may be any NumPy code.
            outputs = self._outputs(inputs := self._inputs(self.x.values))
        values = Vector([raw(output) for output in outputs])
        is_mixed = self.gradient is None and len(values.values) > 1
        weights = np.random.default_rng(0).uniform(0.5, 1.5, len(values.values)) ** is_mixed

        seeds: dict[Node, Array] = {}
        for output, weight in zip(outputs, values.split(weights)):
            if isinstance(output, Node):
                seeds[output] = seeds.get(output, 0.0) + filled(output, weight)
        order = [x for x in order_since(seeds, first_serial) if x.serial > first_serial]
        gradients = Backward([x for x in order if x.requires_grad]).run(seeds)
        self.graph = [x for x in reversed(order) if x.op is not None and x in gradients]
        if self.gradient:
            claims: list[Operand] = self._users_claims()
        else:
            claims = [gradients.get(x, filled(x, 0.0)) for x in inputs]

        claimed = joined(claims)
        self.is_narrow = any(_is_float32(raw(x)) for x in [*outputs, *self.graph])
        digit = float(np.finfo(np.float32 if self.is_narrow else float).eps)
        effects = joined([weights * values.values, self.x.values * claimed])
        noise = max(rounding_noise(gradients), digit * length(effects[np.isfinite(effects)]))
        slack = joined([_slack(x, self.is_narrow or _is_float32(x)) for x in claims])
        if self.gradient is None:  # A slope that should cancel to zero may leave a last digit.
            largest = max(np.abs(x).max(initial=0) for x in [*gradients.values(), 0])
            slack += 1e-15 * min(1.0, largest)

        def f(x: Array) -> float:
            return float(weights @ joined([raw(y) for y in self._outputs(self._inputs(x))]))

        comparison = Comparison(f, self.x.values, claimed, noise, slack)
        mixed = ", in a randomly weighted sum of the results" if is_mixed else ""
        report = comparison.report(self.x.groups(), lambda at: self.x.place(self.names, at) + mixed)
        message = report.message
        if self.gradient is not None and len(weights) > 1:
            message += f" Only the plain sum of the {len(weights):,} results was checked."
        if self.whole:
            message += f" Integers were held fixed, and not checked: {', '.join(self.whole)}."
        return replace(report, message=message)

    def check_past_float32(self, found: Report) -> Report:
        """Float32 is too coarse for finite differences, but the engine's rules hold in float64."""
        if self.gradient is None:
            self.widens = True
            return self.check()
        advice = 'Or f rounds too much in float32: give its layers and arrays dtype="float64".'
        return replace(found, message=f"{found.message} {advice}")

    def insist_on_repeatable(self) -> None:
        """Differences mean nothing if `f` changes from call to call, however rarely."""

        def value() -> Array:
            return joined([raw(y) for y in self._outputs(self._inputs(self.x.values))])

        first = value()
        if not all(is_same(value(), first) for _ in range(_REPEATS)):
            raise ValueError(
                "The function is not repeatable: it draws random numbers, or changes from call to "
                "call, so finite differences cannot check it. Turn dropout off with "
                "training=False, or draw the numbers once, outside the function."
            ) from None

    def _inputs(self, x: Array, plain: bool = False) -> list[Operand]:
        inputs = [
            part.copy() if part.shape or hasattr(raw(self.leaves[at]), "shape") else float(part)
            for at, part in zip(self.free, self.x.split(x))
        ]
        if plain or not self.on_nodes:
            return inputs
        return [Value(part) if type(part) is float else Tensor(part) for part in inputs]

    def _arguments(self, inputs: list[Operand]) -> tuple[object, ...]:
        given = dict(zip(self.free, inputs))
        leaves = [given.get(at, x) for at, x in enumerate(self.leaves)]
        return tuple(unflatten(self.layout, leaves))

    def _outputs(self, inputs: list[Operand]) -> list[Operand]:
        first_serial = next(serials)
        with switch(nested=self.on_nodes):
            results = flatten(self.f(*self._arguments(inputs)))[0]
        outputs = [
            as_operand(x) if holds_nodes(x) else as_floats(x, what="f's result") for x in results
        ]
        if not self.widens:
            return outputs
        with switch(replaying=True):
            return _in_float64(outputs, first_serial)

    def _users_claims(self) -> list[Array]:
        assert self.gradient is not None and self.layout is not None
        with switch(nested=False):
            result = self.gradient(*self._arguments(self._inputs(self.x.values, plain=True)))
        # For one argument, its gradient may come bare or in a tuple of one.
        arguments = self.layout[2]
        is_wrapped = arguments == (None,) and type(result) is tuple and len(result) == 1
        if len(arguments) == 1 and not is_wrapped:
            result = [result]
        if len(self.free) == 1 and not isinstance(result, list | tuple):
            result = unflatten(self.layout, [result] * len(self.leaves))  # The rest are settings.
        parts = parts_like(result, self.layout, "The gradient must be laid out like the arguments")
        claims = [as_floats(raw(parts[at]), what="The gradient") for at in self.free]
        for claim, shape, name in zip(claims, self.x.shapes, self.names):
            if claim.shape != shape:
                raise GradientError(
                    f"The gradient for {name} has shape {claim.shape}, but must have the "
                    f"argument's shape, {shape}."
                )
        return claims


def _kind(argument: object) -> str:
    """NumPy's letter for the argument's type. A setting counts as a bool, which is held fixed."""
    if argument is None or isinstance(argument, str) or callable(argument):
        return "b"
    return np.asarray(raw(argument)).dtype.kind


def _in_float64(outputs: list[Operand], first_serial: int) -> list[Operand]:
    """Run the ops behind these outputs again, with nothing rounded to float32."""
    again: dict[Node, Operand] = {}

    def widened(x: Operand) -> Operand:
        if isinstance(x, Node) and x in again:
            return again[x]
        return raw(x).astype(float) if _is_float32(raw(x)) else x

    for node in order_since(outputs, first_serial):
        if node.op is not None and node.serial > first_serial:
            operands = tuple(map(widened, node.operands))
            if Meaning.of(node.op).converts:
                again[node] = operands[0]
            else:
                again[node] = node.op(*operands, **node.settings)
    return [widened(x) for x in outputs]


def _is_float32(value: object) -> bool:
    return bool(getattr(value, "dtype", None) == FLOAT32)


def _slack(claim: Array, is_narrow: bool) -> Array:
    """What float32 may have cost each entry of a gradient."""
    sizes = np.nan_to_num(np.abs(claim, dtype=float), posinf=0)
    return np.asarray((4e-5 * sizes + 2e-6 * sizes.max(initial=0)) * is_narrow)


def _culprit(graph: list[Node]) -> str:
    """Check each op's own rule on the values that it saw, starting with users' ops."""
    suspects = sorted(graph, key=lambda node: is_built_in(node.op))
    kinked = None
    for node in suspects[:_MOST_SUSPECTS]:
        op = node.op
        free = [
            at
            for at, x in enumerate(node.operands)
            if isinstance(x, Node) and x.requires_grad and op.has_rule(at)
        ]
        alone = functools.partial(_op_alone, node, free)
        point = tuple(node.seen[at + 1] for at in free)
        try:
            if free and _Problem(alone, point, None).check().status == "kink":
                kinked = kinked or op.name
        except GradientError:
            operands = " and ".join(abridged(x) for x in node.seen[1:5])
            return f"The rule of the op {op.name} is at fault: it also fails alone, on {operands}."
    if kinked:
        return f"The op {kinked} is at a kink here, where its rule can only choose one slope."
    return (
        "No op's rule was found at fault. Look for a cut in the graph: .data, .item(), .detach() "
        "or no_grad()."
    )


def _op_alone(node: Node, free: list[int], *operands: Operand) -> Operand:
    given = dict(zip(free, operands))
    return node.op(*(given.get(at, x) for at, x in enumerate(node.seen[1:])), **node.settings)
