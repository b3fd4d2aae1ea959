"""`check_backprop`: find the layer where a hand-derived gradient goes wrong, and the cause."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from autograd_lite import GradientError
from autograd_lite.interface import (
    FLOAT32,
    TOLERANCE,
    Array,
    Backward,
    Comparison,
    Node,
    Operand,
    Report,
    Vector,
    as_floats,
    differentiable,
    filled,
    joined,
    nodes_among,
    raw,
    report,
    rounding_noise,
)
from nn.layers.module import Module
from nn.teaching.roles import Layer, Roles
from nn.training.forward import Pass, chosen_loss, prepare_exercise, run_forward

_MOST_CONFIRMED = 12  # of a weight's entries that differ from the engine's


def check_backprop(model: Module, x: Any, y: Any, gradients: Sequence[Any]) -> Report:
    """Check your ∂L/∂w, given in `get_weights` order, for the compiled loss or else the lecture's.

    A mistake flows backwards, so `GradientError` names the wrong layer nearest the output, and the
    cause if the numbers confirm one. Otherwise this returns a report, as `ag.gradcheck` does.
    """
    with np.errstate(all="ignore"):
        return _Check(model, x, y, gradients).run()


class _Check:
    def __init__(self, model: Module, x: Any, y: Any, gradients: Sequence[Any]) -> None:
        self.loss = chosen_loss(model)
        self.x, self.y = prepare_exercise(model, x, y, self.loss)
        self.model = copy.deepcopy(model)
        self.weights = self.model.parameters()
        if not isinstance(gradients, list | tuple) or len(gradients) != len(self.weights):
            raise ValueError(
                f"Give a list of {len(self.weights)} gradients, in the order of get_weights: "
                f"shapes {', '.join(str(weight.shape) for weight in self.weights)}."
            )
        given = [as_floats(raw(g), what=f"Gradient {at}") for at, g in enumerate(gradients)]
        self.given = dict(zip(self.weights, given))

        rounded = self._gradients(self._forward())
        for weight in self.weights:
            weight.raw = weight.raw.astype(float) if weight.dtype == FLOAT32 else weight.raw
        self.forward = self._forward()
        self.exact = self._gradients(self.forward)
        # The user's arithmetic may round as much as the engine's does in the model's own dtype.
        digit = 2e-6 if FLOAT32 in (model.dtype, *(g.dtype for g in given)) else 1e-13
        self.slack = {
            w: np.max(
                8 * np.abs(rounded[w] - self.exact[w]) + digit * np.abs(self.exact[w]), initial=0
            )
            for w in self.weights
        }
        self.roles = Roles(self.model, self.forward)
        self.layers, self.names = self._layers()

    def _forward(self) -> Pass:
        return run_forward(self.model, self.x, self.y, self.loss)

    def _gradients(self, run: Pass, backward: Backward | None = None) -> dict[Node, Any]:
        backward = backward or Backward(differentiable(run.loss))
        found = backward.run({run.loss: filled(run.loss, 1.0)})
        return {weight: filled(weight, 0.0) for weight in self.weights} | found

    def _layers(self) -> tuple[list[tuple[Module, list[Node]]], dict[Node, str]]:
        """Each layer with its weights, from the output back; and a name for each weight."""
        owners = {x: module for module in self.model.modules() for x in module.parts(nested=False)}
        last_use = {
            x: n.serial
            for n in differentiable(self.forward.loss)
            if n.serial <= self.forward.prediction.serial
            for x in nodes_among(n.operands)
        }
        layers: dict[Module, list[Node]] = {}
        for weight in self.weights:
            layers.setdefault(owners[weight], []).append(weight)
        ordered = sorted(layers.items(), key=lambda x: max(last_use.get(w, 0) for w in x[1]))
        names: dict[Node, str] = {}
        for number, (layer, weights) in enumerate(ordered, 1):
            attributes = {x: name for name, x in vars(layer).items() if isinstance(x, Node)}
            for weight in weights:
                kind = attributes.get(weight, f"weight {len(names)}")
                names[weight] = f"layer {number} ({layer.name}), {kind}"
        return ordered[::-1], names

    def run(self) -> Report:
        vector = Vector([weight.raw for weight in self.weights])
        names = [self.names[weight] for weight in self.weights]
        claimed = joined(
            [
                self.given[w] if self.given[w].shape == w.shape else self.exact[w]
                for w in self.weights
            ]
        )
        slack = joined([np.full(weight.shape, self.slack[weight]) for weight in self.weights])

        def loss_at(values: Array) -> float:
            for weight, part in zip(self.weights, vector.split(values)):
                weight.raw = float(part) if type(weight.raw) is float else part
            return float(self._forward().loss.item())

        comparison = Comparison(loss_at, vector.values, claimed, rounding_noise(self.exact), slack)
        starts = dict(zip(self.weights, vector.starts))
        # The engine's gradient points to the suspects, and finite differences convict them.
        for layer, weights in self.layers:
            faults = {}
            for weight in weights:
                given, name = self.given[weight], self.names[weight]
                if given.shape != weight.shape:
                    faults[weight] = f"{name}: its shape is {given.shape}, not {weight.shape}."
                    continue
                suspects = self._mismatches(weight, given, self.exact[weight])
                for entry in suspects[:: 1 + len(suspects) // _MOST_CONFIRMED]:
                    finding = comparison.probe(starts[weight] + np.array([entry]))
                    if finding.status == "wrong":
                        place = vector.place(names, starts[weight] + entry)
                        others = f" {len(suspects):,} of its {weight.size:,} entries differ."
                        faults[weight] = f"{place}: {finding.values}.{others * (weight.size > 1)}"
                        break
            if faults:
                lines = [f"Wrong gradient in {fault}" for fault in faults.values()]
                raise GradientError(
                    "\n".join([*lines, *self._causes(layer, weights, list(faults))])
                )
        return report(comparison.search(vector.groups()), lambda at: vector.place(names, at))

    def _mismatches(self, weight: Node, given: Array, expected: Any, factor: float = 1.0) -> Array:
        """The positions at which the two differ, the worst first."""
        gaps = np.nan_to_num(np.abs(given / factor - expected), nan=math.inf).ravel()
        found = np.flatnonzero(gaps > self.slack[weight] + TOLERANCE * np.abs(expected).ravel())
        return found[np.argsort(-gaps[found], kind="stable")]

    def _causes(self, layer: Module, weights: list[Node], wrong: list[Node]) -> list[str]:
        """Make each usual mistake on purpose, and name those that give the user's numbers."""
        causes = []
        uses = [x for x in self.roles.layers if x.kernels[0] in set(weights)]
        if len(weights) == 2 and any(wrong[0] is x.bias for x in uses):
            causes.append(
                "The kernel's gradient is right, so the mistake is in the bias's own rule: its "
                "gradient is ∂L/∂a, summed over the rows."
            )
        mistakes = {"": self.exact}
        for mistake in (_NoSlope, _SlopeAtOutput):
            mistakes[mistake.cause] = self._gradients(self.forward, mistake(self.forward, uses))
        for is_transposed in (False, True):
            given = {w: self.given[w].T if is_transposed else self.given[w] for w in wrong}
            if any(given[weight].shape != weight.shape for weight in wrong):
                continue
            for is_scaled in (False, True):
                for cause, made in mistakes.items():
                    factor = self._factor(given, made) if is_scaled else 1.0
                    if factor and not any(
                        len(self._mismatches(w, given[w], made[w], factor)) for w in wrong
                    ):
                        transposed = "The matrix is transposed: lay it out as (inputs, units)."
                        found = [cause, transposed * is_transposed, *self._scaling(factor)]
                        return causes + [sentence for sentence in found if sentence]
        return causes

    def _known_factors(self) -> dict[float, str]:
        rows, entries = len(self.x), self.forward.prediction.size
        counts = {entries: "entries", entries // rows: "outputs", rows: "rows"}
        slips = [(2.0, "a lost ½"), (0.5, "a lost 2")]
        for count, what in counts.items():
            slips += [(count, f"a sum over the {count} {what} where a mean belongs")]
            slips += [(1 / count, f"a mean over the {count} {what} where a sum belongs")]
        factors = {
            entries / 2: "the gradient of ½ Σ (y − ŷ)², a sum, where the loss is a mean",
            2 / entries: "the gradient of a mean, where the loss is ½ Σ (y − ŷ)², a sum",
        }
        for factor, _ in slips:
            factors[factor] = ", or ".join(slip for other, slip in slips if other == factor)
        return factors | {1.0: ""}

    def _factor(self, given: dict[Node, Array], made: dict[Node, Any]) -> float | None:
        """The number that best scales `made` to `given`, unless any number would do as well."""
        theirs, ours = joined(list(given.values())), joined([made[weight] for weight in given])
        factor = float(theirs @ ours / (ours @ ours))
        for known in self._known_factors():
            if math.isclose(abs(factor), known, rel_tol=1e-4):
                return math.copysign(known, factor)
        witnesses = np.unique(np.abs(ours[np.abs(ours) > 1e-3 * np.abs(ours).max()]))
        return factor if len(witnesses) > 1 and math.isfinite(factor) else None

    def _scaling(self, factor: float) -> list[str]:
        sign = "The sign is flipped. The lecture's δ and s are −∂L/∂a, so ∂L/∂w = −Σᵢ δ z."
        slip = self._known_factors().get(abs(factor))
        size = f"It is off by a constant factor of {abs(factor):.6g}{f': {slip}' if slip else ''}."
        return [sign * (factor < 0), size * (abs(factor) != 1)]


class _NoSlope(Backward):
    """Backpropagates through one layer's activation as if it were not there."""

    cause = "The activation's derivative is missing: multiply this layer's signal by g′(a)."

    def __init__(self, run: Pass, layers: list[Layer]) -> None:
        super().__init__(differentiable(run.loss))
        self.before = {x.z: x.a for x in layers if x.z is not x.a and x.z.shape == x.a.shape}

    def shares(self, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
        return (
            [(self.before[node], gradient)]
            if node in self.before
            else super().shares(node, gradient)
        )


class _SlopeAtOutput(_NoSlope):
    cause = "The activation's derivative is taken at its output: use g′(a), not g′(z)."

    def values(self, node: Node) -> Sequence[Operand]:
        if node not in self.before or not node.op.elementwise:
            return node.seen
        operands = (node.seen[0], *node.seen[2:])
        return (node.op(*operands), *operands)

    def shares(self, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
        return Backward.shares(self, node, gradient)
