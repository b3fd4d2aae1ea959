"""The usual mistakes of backpropagation by hand, made on purpose on a model's own graph.

Each is the engine's backward loop with one thing wrong, so it can be replayed on any net.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from autograd_lite.core.floats import Array, nodes_among
from autograd_lite.engine import Node, Operand
from autograd_lite.testing.replay import Replay
from autograd_lite.transforms.gradients import chain_rule, differentiable
from nn.teaching.roles import Layer, Roles

_MOST_PATHS = 40  # At most so many paths are tried alone.


class Mistakes:
    """The mistakes that would first show in these `weights`, which are one layer's."""

    def __init__(self, roles: Roles, weights: Sequence[Node]) -> None:
        self.roles, self.loss, self.weights = roles, roles.run.loss, set(weights)
        self.own = [x for x in roles.layers if x.kernels[0] in self.weights]
        # What lies between these weights and the next layers' products, which end it.
        products = {x for layer in roles.layers if layer not in self.own for x in layer.products}
        self.near, self.next = set(self.weights), []
        for node in roles.order:
            if any(x in self.near for x in nodes_among(node.operands)):
                if node in products:
                    self.next.append(node)
                else:
                    self.near.add(node)

    def __iter__(self) -> Iterator[tuple[str, Replay]]:
        yield from self._in_the_slope()
        yield from self._in_the_next_weights()
        yield from self._in_the_input()
        yield from self._in_the_sums()

    def _in_the_slope(self) -> Iterator[tuple[str, Replay]]:
        layers = [x for x in self.own if x.z is not x.a and x.z.shape == x.a.shape]
        cause = "The activation's derivative is missing: multiply this layer's signal by g′(a)."
        yield cause, Replay(self.loss, jumps={x.z: x.a for x in layers})
        outputs = [x.z for x in layers if x.z.op.elementwise and x.z.operands[0] is x.a]

        def taken_at(points: Iterable[Array]) -> Replay:
            pairs = zip(outputs, points)
            return Replay(
                self.loss, seen={z: (z.op(x, *z.seen[2:]), x, *z.seen[2:]) for z, x in pairs}
            )

        cause = "The activation's derivative is taken at its output: use g′(a), not g′(z)."
        yield cause, taken_at(z.raw for z in outputs)
        cause = "The activation's derivative has a where z belongs: σ′ is z(1 − z), not a(1 − a)."
        yield cause, Replay(self.loss, seen={z: (z.seen[1], *z.seen[1:]) for z in outputs})
        cause = "The activation's derivative is taken at another layer's a: use this layer's own."
        for other in self.roles.layers if len(outputs) == 1 else ():
            if other.a.shape == outputs[0].shape and other not in self.own:
                yield cause, taken_at([other.a.raw])
        # A loss that reads the logits has the activation's derivative in it already.
        cause = "There is a g′(a) too many: with this loss it cancels, and δ is just y − ŷ."
        for z in set(outputs) - set(differentiable(self.loss)):
            yield (
                cause,
                Replay(self.loss, factors={z.operands[0]: chain_rule(z, 1.0, z.seen, [0])[0]}),
            )

    def with_next_weights(self, change: Callable[[Node], Array]) -> Replay:
        """Signals come back through what `change` makes of each next product's weight."""
        changed = {x: change(x.operands[1]) for x in self.next}
        return Replay(
            self.loss,
            seen={x: (*x.seen[:2], w) for x, w in changed.items() if w.shape == x.seen[2].shape},
        )

    def _in_the_next_weights(self) -> Iterator[tuple[str, Replay]]:
        yield (
            "The signal comes back through W where Wᵀ belongs: s = (δ Wᵀ) ⊙ g′(a).",
            self.with_next_weights(lambda w: w.raw.mT),
        )
        left_out = "The next layer's weights are left out: the signal comes back through Wᵀ."
        yield left_out, self.with_next_weights(lambda w: np.eye(*w.shape[-2:]))
        yield left_out, self.with_next_weights(lambda w: np.ones(w.shape))
        biases = {x.matrix: x.bias.raw for x in self.roles.layers if x.bias is not None}

        def shifted(w: Node) -> Array:
            has_row = w in biases and w.ndim == 2 and biases[w].shape[-1:] == w.shape[1:]
            return np.vstack([biases[w], w.raw])[:-1] if has_row else w.raw

        yield (
            "The next layer's weights are off by one row: its bias w₀ takes no part in the signal.",
            self.with_next_weights(shifted),
        )
        for unit in range(min(max((x.shape[-1] for x in self.next), default=0), 8)):
            yield (
                f"Only one of several paths is counted, that through unit {unit + 1} of the next "
                "layer: sum over all its units.",
                self.with_next_weights(functools.partial(_one_column, unit)),
            )

    def _in_the_input(self) -> Iterator[tuple[str, Replay]]:
        before = {x.z: x.a.raw for x in self.roles.layers}
        uses = [(x, product, z) for x in self.own for product, z in zip(x.products, x.inputs)]

        def with_inputs(pick: Callable[[Layer, Node], Operand]) -> Replay:
            picked = {product: pick(layer, z) for layer, product, z in uses if isinstance(z, Node)}
            seen = {x: (x.seen[0], z, x.seen[2]) for x, z in picked.items()}
            return Replay(
                self.loss, seen={x: seen[x] for x in seen if seen[x][1].shape == x.seen[1].shape}
            )

        cause = "The weights' gradient has a where z belongs: take the input after its activation."
        yield cause, with_inputs(lambda layer, z: before.get(z, z.raw))
        cause = "The weights' gradient has this layer's output where its input belongs."
        yield cause, with_inputs(lambda layer, z: layer.z.raw)
        cause = "The weights' gradient lacks this layer's input: ∂L/∂w = −Σᵢ δ z."
        yield cause, with_inputs(lambda layer, z: np.ones(z.shape))

    def _in_the_sums(self) -> Iterator[tuple[str, Replay]]:
        users: dict[Node, list[Node]] = defaultdict(list)
        for node in differentiable(self.loss):
            for x in dict.fromkeys(nodes_among(node.operands)):
                if x in self.near:
                    users[x].append(node)

        def only(kept: Mapping[Node, Node]) -> Replay:
            return Replay(
                self.loss, cuts={(y, x) for x in kept for y in users[x] if y is not kept[x]}
            )

        cause = (
            "Only one of several paths is counted: where a value or a weight is used more than "
            "once, the gradients along all its paths add."
        )
        shared = {x: users[x] for x in self.weights if len(users[x]) > 1}
        for at in range(min(max(map(len, shared.values()), default=0), _MOST_PATHS)):
            yield cause, only({x: some[~at % len(some)] for x, some in shared.items()})
        forks = [{x: user} for x in users if x.op and len(users[x]) > 1 for user in users[x]]
        yield from ((cause, only(fork)) for fork in forks[::-1][:_MOST_PATHS])
        rows = len(self.roles.run.x)
        for row in [0, rows - 1] if rows > 1 else ():
            is_kept = np.arange(rows) == row
            masks = {
                x.a: is_kept.reshape(-1, *[1] * (x.a.ndim - 1))
                for x in self.own
                if len(x.a) == rows
            }
            yield (
                f"Only example {row + 1} is counted: sum over all rows.",
                Replay(self.loss, factors=masks),
            )


def _one_column(column: int, weight: Node) -> Array:
    return np.where(np.arange(weight.shape[-1]) == column, weight.raw, 0.0)
