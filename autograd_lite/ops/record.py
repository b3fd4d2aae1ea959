"""An op's whole record: the engine's part, and all that a reader of the graph needs to be told.

No reader asks which op it has. It reads these fields, so a new op is one record in one file.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np

from autograd_lite.core import anomaly
from autograd_lite.core.cuts import heeded, heeding
from autograd_lite.core.floats import as_operands
from autograd_lite.core.mode import mode
from autograd_lite.engine import OPS, Function, Node, Op, Operand, new_node, raw
from autograd_lite.ops.facts import describe

F = TypeVar("F", bound=Function)

FUNCTIONS: dict[str, Function] = {}  # by name, for nodes' methods: ops, and functions made of ops
USER_OPS: dict[str, Op] = {}

# Running a kernel in this context does what np.errstate does, in an eighth of the time.
_NO_WARNINGS = contextvars.Context()
_NO_WARNINGS.run(np.seterr, all="ignore")


@dataclass(eq=False, repr=False)
class Primitive(Op):
    """An op that converts users' operands, obeys the modes, and says what it is."""

    _: KW_ONLY
    scalar: Function | None = None  # the kernel for floats, if not the one for arrays
    variadic: bool = False  # joins any number of operands; its one rule returns all their shares

    def __post_init__(self) -> None:
        self.array, self.forward = self.forward, self._quietly

    def __call__(self, *operands: Operand, **settings: Any) -> Operand:
        if self.elementwise and (settings or len(operands) != len(self.rules)):
            raise TypeError(f"{self.name} takes {len(self.rules)} operand(s) and no options.")
        return heeded(operands, self.apply(as_operands(operands), settings))

    def apply(self, operands: Sequence[Operand], settings: dict[str, Any]) -> Operand:
        """The same as a call, for operands that need no converting."""
        if not any(isinstance(x, Node) for x in operands):
            return self.forward(*operands, **settings)
        if mode.recording or mode.tracing:
            kept = [x.copy() if isinstance(x, np.ndarray) else x for x in operands]
            node = Op.__call__(self, *kept, **settings)
            node.requires_grad &= mode.recording
        else:
            node = new_node(self.forward(*map(raw, operands), **settings))
            node.raw = node.raw if type(node.raw) is float else node.raw.copy()  # never a view
        if mode.origins is not None:
            anomaly.check_forward(node, self.name, [raw(x) for x in operands])
        return node

    def _quietly(self, *values: Any, **settings: Any) -> Any:
        """The result on plain numbers. Like NumPy's, it is NaN or infinite where Python raises."""
        on_floats = True
        for value in values:
            if type(value) is not float:
                on_floats = False
        if on_floats and self.scalar is not None:
            try:
                return self.scalar(*values, **settings)
            except (ArithmeticError, ValueError):
                pass
        try:
            result = _NO_WARNINGS.copy().run(self.array, *values, **settings)
        except ValueError as error:
            raise self.failure(error, values) from error
        return float(result) if on_floats and not np.ndim(result) else result

    def failure(self, error: ValueError, values: Sequence[Any]) -> ValueError:
        """The kernel's error, with the op's name and the shapes that it was given."""
        shapes = " and ".join(str(np.shape(value)) for value in values[:8])
        # Programs catch LinAlgError, as to add jitter to a matrix.
        kind = type(error) if isinstance(error, np.linalg.LinAlgError) else ValueError
        return kind(f"{self.name} failed on shape {shapes}: {error}")

    def has_rule(self, position: int) -> bool:
        return self.variadic or (position < len(self.rules) and self.rules[position] is not None)

    def chain_rule(
        self, gradient: Operand, values: Sequence[Operand], settings: Any, positions: list[int]
    ) -> list[Operand]:
        if self.variadic:
            every = self.rules[0](gradient, *values, **settings)
            return [every[at] for at in positions]
        try:
            return Op.chain_rule(self, gradient, values, settings, positions)
        except ArithmeticError:  # Python raises on 1 / 0.0, where the slope that we want is ∞
            arrays = [np.array([x]) if type(x) is float else x for x in values]
            return Op.chain_rule(self, gradient, arrays, settings, positions)

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __deepcopy__(self, memo: Any) -> Primitive:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if not is_built_in(self) and USER_OPS.get(self.name) is not self:
            raise TypeError(
                f"The op {self.name!r} is pickled by name, but a later define_op took that name. "
                "Give each op a name of its own."
            )
        return _find_op, (self.name, is_built_in(self))


@dataclass(eq=False, repr=False, kw_only=True)
class Skippable(Primitive):
    """An op that the backward loop calls at every edge, and that mostly has nothing to do."""

    is_needless: Callable[[Any, Any], bool]

    def __call__(self, x: Operand, other: Operand) -> Operand:
        return x if self.is_needless(x, other) else Primitive.__call__(self, x, other)


def _find_op(name: str, built_in: bool) -> Op:
    if not built_in and name not in USER_OPS:
        raise LookupError(f"This graph uses the op {name!r}. Run its define_op before loading it.")
    return OPS[name] if built_in else USER_OPS[name]


def elementwise(
    name: str, scalar: Function | None, array: Function, *partials: Function | None, **facts: Any
) -> Op:
    """Add an op that works entry by entry, with broadcasting, to the catalogue."""
    return structural(name, array, *partials, scalar=scalar, elementwise=True, **facts)


def unlisted(name: str, array: Function, *rules: Function | None, **facts: Any) -> Op:
    """Make an op that is not in the catalogue, such as one that only appears in formulas."""
    own = {
        x: facts.pop(x) for x in ("scalar", "elementwise", "variadic", "is_needless") if x in facts
    }
    kind = Skippable if "is_needless" in own else Primitive
    return describe(kind(name, array, rules, **own), **facts)


def structural(name: str, array: Function, *pullbacks: Function | None, **facts: Any) -> Op:
    """Add an op that moves or combines entries to the catalogue."""
    FUNCTIONS[name] = OPS[name] = op = unlisted(name, array, *pullbacks, **facts)
    return op


def is_built_in(op: Op) -> bool:
    return OPS.get(op.name) is op


def defined(name: str, definition: Function, *rules: Function | None, **facts: Any) -> Op:
    """Add an op that is computed from simpler ones, but has a rule of its own."""
    return structural(name, definition, *rules, definition=definition, **facts)


def register(function: F) -> F:
    """Let nodes' methods reach a function by its name."""
    FUNCTIONS[function.__name__] = registered = heeding(function)
    return registered  # type: ignore[return-value]
