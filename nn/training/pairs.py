"""Refuse a loss or a metric that sets each example's target against every prediction.

That happens when a column, of shape (n, 1), meets a flat array, of shape (n,): they broadcast to
n × n. Whoever wants every pair says so by making the column with `x[:, None]`.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, Shape, nodes_among, shape_of
from autograd_lite.core.mode import mode
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node, Operand, Tensor, raw
from autograd_lite.ops.facts import Meaning

_EVERY_PAIR = (
    "combines shapes (n, 1) and (n,), which broadcast to n × n, so each example meets every other. "
    "Its targets come as a column: write y_true[:, 0] where the other array is flat, and leave "
    "both as they are otherwise. If you mean every pair, make the column with [:, None]; in a "
    "loss, make it from a Tensor."
)
_ON_PURPOSE = "x[:, None]"  # This counts as a source, so that results inherit it.
_OWN_ARRAY = (
    "The loss combines a column, of shape (n, 1), with a flat array that has an entry for each "
    "example. They broadcast to n × n, so each example meets every other. If that array holds "
    "weights, pass them as a column of y, so that they are batched and shuffled with their rows. "
    "If you mean it as a row, write [None, :]."
)


def _crosses(long: Shape, short: Shape) -> bool:
    """Whether broadcasting turns the first axis of `short` across the first axis of `long`."""
    added = len(long) - len(short)
    # In the second case, (n, T, 1) and (n, T) fit only because the sequences have n steps.
    return added > 0 and len(short) > 0 and (long[added] == 1 or long == (*short, 1))


def _crossing(operands: Sequence[Operand], rows: int) -> Iterator[tuple[Operand, Operand]]:
    """The pairs of operands that cross, of which the longer has an entry for each row."""
    for long, short in itertools.permutations(operands, 2):
        if shape_of(long)[:1] == (rows,) and _crosses(shape_of(long), shape_of(short)):
            yield long, short


def _one_more_row(array: Array) -> Array:
    """A length that equals the number of rows may be chance. If so, it will not grow with them."""
    return array[[0, *range(len(array))]]


def refuse_in_loss(
    loss: Callable[[Node, Node], Operand], y: Node, prediction: Node, error: Node, examples: int
) -> None:
    """Raise if `error`, the loss of a batch from so many `examples`, pairs every row with each."""
    found, widths = _Crossings(y, prediction, error), {*prediction.shape[1:], *y.shape[1:]}
    if found.is_certain:
        raise ValueError(f"The loss {_EVERY_PAIR}")
    if found.is_suspect and len(y.raw) not in widths and not mode.tracing:
        more = [Tensor(_one_more_row(x.raw), requires_grad=False) for x in (y, prediction)]
        try:
            is_suspect = _Crossings(more[0], more[1], loss(*more)).is_suspect
        except ValueError:  # Some array of the loss's own fits only the first number of rows.
            is_suspect = False
        if is_suspect:
            raise ValueError(f"The loss {_EVERY_PAIR}")
    if examples in found.outside_lengths - widths - {1}:
        raise ValueError(_OWN_ARRAY)


class _Crossings:
    """The places in a loss's graph where the examples' axis crosses another.

    Of a node we know whether it has an entry for each example. Of a plain array we only suspect it.
    """

    def __init__(self, y: Node, prediction: Node, error: Node) -> None:
        self.is_certain = self._has_a_plain_column = False
        self.outside_lengths: set[int] = set()  # A column of examples meets such flat arrays.
        self._rows, start = len(y.raw), max(y.serial, prediction.serial) + 1
        # For each node that still has an entry for each example, which of the two it comes from.
        self._sources: dict[Operand, set[Node]] = {y: {y}, prediction: {prediction}}
        self._on_purpose: set[Node] = set()
        for node in order_since([error], start):
            meaning = Meaning.of(node.op)
            if not node.op or not node.shape or (meaning.reduces and 0 in node.settings["axis"]):
                continue
            if node.serial < start:  # A cross-entropy reads the logits in place of the prediction.
                has_rows = node.shape[0] == self._rows
                self._sources.setdefault(node, {prediction} if has_rows else set())
                continue
            self._sources[node] = set().union(*map(self._sources_of, node.operands))
            if self._is_on_purpose(node):
                self._on_purpose.add(node)
            elif self._sources[node] and (node.op.elementwise or meaning.picks):
                self._look_at(node.operands[1:] if meaning.picks else node.operands)

    @property
    def is_suspect(self) -> bool:
        # We cannot see how a plain column was made, so we trust a loss that makes one elsewhere.
        is_doubtful = self._has_a_plain_column and not self._on_purpose
        return is_doubtful or self._rows in self.outside_lengths

    def _sources_of(self, x: Operand) -> set[Node]:
        return self._sources.get(x, set()) if isinstance(x, Node) else set()

    def _is_on_purpose(self, node: Node) -> bool:
        """Whether the user gave this node, or an operand, a new axis, as x[:, None] does."""
        if Meaning.of(node.op).moves and node.ndim > node.operands[0].ndim:
            return bool(node.shape != (self._rows, 1, 1))  # That was a column already.
        operands = nodes_among(node.operands)
        return any(x in self._on_purpose and x.ndim == node.ndim for x in operands)

    def _look_at(self, operands: Sequence[Operand]) -> None:
        for long, short in _crossing(operands, self._rows):
            first, second = self._sources_of(long), self._sources_of(short)
            if first and second:
                self.is_certain |= self._rows > 1 and len(first | second) == 2
            elif first:
                self.outside_lengths.add(shape_of(short)[0])
            elif shape_of(short)[0] == self._rows:
                self._has_a_plain_column = True


def checked_metric(metric: Callable[[Array, Array], object], y: Array, prediction: Array) -> Array:
    """Run a user's metric on one batch of several rows, and return its result."""
    result, is_suspect = _watch(metric, y, prediction)
    if is_suspect and _watch(metric, _one_more_row(y), _one_more_row(prediction))[1]:
        raise ValueError(f"A metric {_EVERY_PAIR}")
    return result


def _watch(
    metric: Callable[[Array, Array], object], y: Array, prediction: Array
) -> tuple[Array, bool]:
    """The result, and whether the rows crossed some array that has as many entries."""
    watch = _Watch(len(y))
    result = raw(metric(_Watched.of(y, watch, "y"), _Watched.of(prediction, watch, "prediction")))
    # If the metric left our arrays behind, as np.asarray does, only its result can tell.
    is_square = np.shape(result) == (len(y), len(y)) and prediction.size == len(y)
    return np.asarray(result), watch.has_crossed or (is_square and not isinstance(result, _Watched))


class _Watch:
    def __init__(self, rows: int) -> None:
        self.rows, self.has_crossed = rows, False

    def sources_of(self, inputs: Sequence[object], broadcasts: bool) -> set[str]:
        """Which arguments a result comes from. It also notes if these inputs cross."""
        for long, short in _crossing(inputs if broadcasts else (), self.rows):
            first, second = (getattr(x, "sources", _Watched.sources) for x in (long, short))
            is_within_one = first == second and len(first) == 1
            # NumPy gives the axis of x[:, None] a stride of 0.
            is_on_purpose = _ON_PURPOSE in first or (
                not first and 0 in getattr(long, "strides", ())
            )
            if len(short) == self.rows and not is_on_purpose and not is_within_one:
                self.has_crossed = True
        return {source for x in inputs for source in getattr(x, "sources", ())}


class _Watched(np.ndarray[Any, Any]):
    """An argument of a metric. A metric builds no graph, so its arrays make the same check."""

    sources: frozenset[str] = frozenset()  # Which of the metric's arguments it comes from.
    watch = _Watch(0)

    @classmethod
    def of(cls, array: Array, watch: _Watch, *sources: str) -> _Watched:
        watched = array.view(cls)
        watched.watch, watched.sources = watch, frozenset(sources)
        return watched

    def __array_finalize__(self, parent: object) -> None:
        if isinstance(parent, _Watched) and self.shape[:1] == parent.shape[:1]:
            self.watch, self.sources = parent.watch, parent.sources

    def __getitem__(self, key: Any) -> Any:
        self.watch.sources_of(key if isinstance(key, tuple) else (), broadcasts=True)
        result = super().__getitem__(key)
        is_longer = np.ndim(result) > self.ndim
        return _Watched.of(result, self.watch, _ON_PURPOSE) if is_longer else result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        sources = self.watch.sources_of(inputs, method == "__call__" and ufunc.signature is None)
        plain = {name: _unwatched(value) for name, value in options.items()}
        result = getattr(ufunc, method)(*map(_unwatched, inputs), **plain)
        if isinstance(result, np.ndarray) and result.ndim:
            return _Watched.of(result, self.watch, *sources)
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        result = super().__array_function__(function, types, args, options)
        if function is np.where and len(args) == 3:  # It broadcasts, though it is no ufunc.
            return _Watched.of(result, self.watch, *self.watch.sources_of(args, broadcasts=True))
        return result


def _unwatched(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_unwatched, value))
    return np.asarray(value) if isinstance(value, _Watched) else value
