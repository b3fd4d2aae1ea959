"""The ways to add an op to the catalogue. `facts.py` lists what an entry may say to the readers."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TypeVar, cast

from autograd_lite.core import calling  # noqa: F401  (It lets ops take users' data.)
from autograd_lite.core.cuts import heeding
from autograd_lite.engine import METHODS, OPS, Backward, Contributions, Function, Node, Op, Operand
from autograd_lite.ops.facts import describe

F = TypeVar("F", bound=Function)

FUNCTIONS: dict[str, Function] = dict(OPS)  # These are the ops and the functions made of them.
USER_OPS: dict[str, Op] = {}
# These modules add their ops to the catalogue when they are first used, or when a pickle needs one.
LOADED_LATER = (
    "autograd_lite.numpy_functions", "autograd_lite.ops.lookup", "autograd_lite.ops.normalization",
    "nn.layers.sliding.convolution", "nn.layers.sliding.pooling",
)  # fmt: skip
_OWN_FIELDS = ("elementwise", "scalar", "variadic", "in_bulk")


def unlisted(name: str, array: Function, *rules: Function | None, **facts: object) -> Op:
    """Make an op that is not in the catalogue, such as one that only appears in formulas."""
    own = {field: facts.pop(field) for field in _OWN_FIELDS if field in facts}
    if own.get("variadic"):
        own["in_bulk"] = _to_every_operand
    return describe(Op(name, array, rules, **own), **facts)  # type: ignore[arg-type]


def _to_every_operand(backward: Backward, node: Node, g: Operand) -> Contributions:
    """Apply the one rule of a variadic op, which answers for all of its operands at once."""
    values = backward.values(node)
    every = zip(node.operands, values[1:], node.op.rules[0](g, *values, **node.settings))
    return [
        (x, backward.unbroadcast(contribution, value))
        for x, value, contribution in every
        if isinstance(x, Node) and x in backward.wanted
    ]


def structural(name: str, array: Function, *pullbacks: Function | None, **facts: object) -> Op:
    """Add an op that moves or combines entries to the catalogue."""
    FUNCTIONS[name] = OPS[name] = op = unlisted(name, array, *pullbacks, **facts)
    return op


def elementwise(
    name: str, scalar: Function | None, array: Function, *partials: Function | None, **facts: object
) -> Op:
    """Add an op that works entry by entry, with broadcasting, to the catalogue."""
    return structural(name, array, *partials, scalar=scalar, elementwise=True, **facts)


def defined(name: str, definition: Function, *rules: Function | None, **facts: object) -> Op:
    """Add an op that is computed from simpler ones, but has a rule of its own."""
    return structural(name, definition, *rules, definition=definition, **facts)


def register(function: F) -> F:
    """Let nodes' methods reach a function by its name."""
    FUNCTIONS[function.__name__] = registered = heeding(function)
    return cast(F, registered)


def is_built_in(op: Op) -> bool:
    return OPS.get(op.name) is op


def _pickled_by_name(op: Op) -> tuple[Function, tuple[str, bool]]:
    if not is_built_in(op) and USER_OPS.get(op.name) is not op:
        raise TypeError(
            f"The op {op.name!r} is pickled by name, but a later define_op took that name. "
            "Give each op a name of its own."
        )
    return _find_op, (op.name, is_built_in(op))


def _find_op(name: str, built_in: bool) -> Op:
    """Pickles name this function, so it must keep its name and its place."""
    if not built_in and name not in USER_OPS:
        raise LookupError(f"This graph uses the op {name!r}. Run its define_op before loading it.")
    for module in LOADED_LATER:
        if built_in and name not in OPS:
            import_module(module)
    return OPS[name] if built_in else USER_OPS[name]


METHODS["show an op"] = lambda op: f"<op {op.name}>"
METHODS["copy an op"] = lambda op, memo: op
METHODS["pickle an op"] = _pickled_by_name
sys.modules["autograd_lite.core.op"] = sys.modules[__name__]  # The first release's pickles name it.
