"""Refuse a loss or a metric that sets each example's target against every prediction.

That happens when a column, of shape (n, 1), meets a flat array, of shape (n,): they broadcast to
n × n. Whoever wants every pair says so by making the column with `x[:, None]`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, nodes_among, shape_of
from autograd_lite.core.mode import mode
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node, Operand, Tensor, raw
from autograd_lite.ops.facts import Meaning

_EVERY_PAIR = (
    "combines shapes (n, 1) and (n,), which broadcast to n × n, so each example meets every other. "
    "Its targets come as a column, like the prediction: write y_true[:, 0] and y_pred[:, 0], or "
    "neither. If you mean every pair, make the column with [:, None]."
)
_OWN_ARRAY = (
    "The loss combines a column, of shape (n, 1), with a flat array that has an entry for each "
    "example. They broadcast to n × n, so each example meets every other. Make that array a column "
    "with [:, None]; if it holds weights, pass them as a column of y, so that they are batched and "
    "shuffled with their rows. If you do mean it as a row, write [None, :]."
)


def refuse_in_loss(
    loss: Callable[[Node, Node], Operand], y: Node, prediction: Node, error: Node, examples: int
) -> None:
    """Raise if `error`, the loss of a batch from so many `examples`, pairs every row with each."""
    rows = len(y.raw)
    lengths = set(_outside_lengths(y, prediction, error)) - {*prediction.shape[1:], *y.shape[1:]}
    if examples in lengths:
        raise ValueError(_OWN_ARRAY)
    if rows in lengths and not mode.tracing:
        # That may be chance, as with 32 thresholds. So we see if the length follows the rows.
        more = [Tensor(x.raw[[0, *range(rows)]], requires_grad=False) for x in (y, prediction)]
        if rows + 1 in _outside_lengths(more[0], more[1], loss(*more)):
            raise ValueError(f"The loss {_EVERY_PAIR}")


def _outside_lengths(y: Node, prediction: Node, error: Node) -> Iterator[int]:
    """The lengths of the flat arrays from outside the graph that a column of examples meets.

    Within the graph we know which arrays have an entry for each example, and so refuse at once.
    """
    rows, start = len(y.raw), max(y.serial, prediction.serial) + 1
    # For each node that still has an entry for each example, which of the two it comes from.
    sources = {y: {y}, prediction: {prediction}}
    for node in order_since([error], start):
        if node.serial < start or not node.op or not node.shape:
            continue
        if Meaning.of(node.op).reduces and 0 in node.settings["axis"]:
            continue
        operands = [x for x in nodes_among(node.operands) if sources.get(x)]
        sources[node] = {source for x in operands for source in sources[x]}
        by_shape = {shape_of(x): x for x in operands}
        column = by_shape.get((rows, 1))
        if column is None or not node.op.elementwise or node.shape == column.shape:
            continue
        if Meaning.of(column.op).moves and shape_of(column.operands[0]) == (rows,):
            continue  # The user made this column on purpose.
        if rows > 1 and (rows,) in by_shape and len(sources[node]) == 2:
            raise ValueError(f"The loss {_EVERY_PAIR}")
        for x in node.operands:
            if len(shape_of(x)) == 1 and not (isinstance(x, Node) and sources.get(x)):
                yield len(raw(x))


def checked_metric(metric: Callable[[Array, Array], object], y: Array, prediction: Array) -> Array:
    """Run a user's metric on one batch of several rows, and return its result."""
    rows = len(y)
    result = raw(metric(_Watched.of(y, rows, "y"), _Watched.of(prediction, rows, "prediction")))
    # If the metric left our arrays behind, as np.asarray does, only its result can tell.
    is_square = np.shape(result) == (rows, rows) and prediction.size == rows
    if is_square and not isinstance(result, _Watched):
        raise ValueError(f"A metric {_EVERY_PAIR}")
    return np.asarray(result)


class _Watched(np.ndarray[Any, Any]):
    """An argument of a metric. A metric builds no graph, so its arrays make the same check."""

    sources: frozenset[str] = frozenset()  # Which of the metric's arguments it comes from.
    rows = 0

    @classmethod
    def of(cls, array: Array, rows: int, *sources: str) -> _Watched:
        watched = array.view(cls)
        watched.rows, watched.sources = rows, frozenset(sources)
        return watched

    def __array_finalize__(self, parent: object) -> None:
        if isinstance(parent, _Watched) and self.shape[:1] == parent.shape[:1]:
            self.rows, self.sources = parent.rows, parent.sources

    def __getitem__(self, key: Any) -> Any:
        result = super().__getitem__(key)
        return np.asarray(result) if np.ndim(result) > self.ndim else result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        rows, sources = _checked(inputs, method == "__call__" and ufunc.signature is None)
        plain = {name: _unwatched(value) for name, value in options.items()}
        result = getattr(ufunc, method)(*map(_unwatched, inputs), **plain)
        has_lost_rows = method == "reduce" and options.get("axis", 0) == 0
        if isinstance(result, np.ndarray) and result.ndim and not has_lost_rows:
            return _Watched.of(result, rows, *sources)
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        result = super().__array_function__(function, types, args, options)
        if function is np.where and len(args) == 3:  # It broadcasts, though it is no ufunc.
            rows, sources = _checked(args, is_entrywise=True)
            return _Watched.of(result, rows, *sources)
        return result


def _checked(inputs: Sequence[object], is_entrywise: bool) -> tuple[int, set[str]]:
    """The number of rows and the sources of what is computed from these inputs."""
    watched = [x for x in inputs if isinstance(x, _Watched) and x.sources]
    sources = {source for x in watched for source in x.sources}
    rows = max((x.rows for x in watched), default=0)
    if is_entrywise and len(sources) == 2 and {(rows, 1), (rows,)} <= {x.shape for x in watched}:
        raise ValueError(f"A metric {_EVERY_PAIR}")
    return rows, sources


def _unwatched(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_unwatched, value))
    return np.asarray(value) if isinstance(value, _Watched) else value
