"""`check_backprop`: find the layer where a hand-derived gradient goes wrong, and the cause."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograd_lite import GradientError
from autograd_lite.core.floats import Array, as_floats, filled, nodes_among
from autograd_lite.engine import Node, raw
from autograd_lite.testing.checker import Vector, joined, rounding_noise
from autograd_lite.testing.comparison import Comparison, Report
from autograd_lite.testing.replay import Replay
from autograd_lite.transforms.gradients import differentiable
from nn.layers.module import Module
from nn.lookup import whole_number
from nn.teaching.mistakes import Mistakes
from nn.teaching.roles import Roles
from nn.training.forward import Pass, chosen_loss, prepare_exercise, run_forward
from nn.training.optimizers import SGD

_MOST_CONFIRMED = 12  # of a weight's entries that differ from the engine's
_MOST_NODES = 50  # in a graph that is cheap enough to run again and again for each entry


def check_backprop(
    model: Any, x: Any, y: Any, gradients: Sequence[Any], *, decimals: int | None = None
) -> Report:
    """Check your ∂L/∂w, given in `get_weights` order, for the compiled loss or else the lecture's.

    A bias may also come as row 0 of its kernel. `decimals` says how the numbers were rounded.

    A mistake flows backwards, so `GradientError` names the wrong layer nearest the output, and the
    cause if the numbers confirm one. Otherwise this returns a report, as `ag.gradcheck` does.
    """
    decimals = None if decimals is None else whole_number("decimals", decimals, least=0)
    with np.errstate(all="ignore"):
        return _Check(model, x, y, gradients, decimals).run()


def _of_trainable(gradients: Any, model: Module) -> Any:
    """Moving statistics have no gradient, so what stands in their places is not checked."""
    weights = model.parameters()
    if not isinstance(gradients, list | tuple) or len(gradients) != len(weights):
        return gradients
    return [gradient for gradient, weight in zip(gradients, weights) if weight.requires_grad]


def _laid_out(gradients: Any, weights: Sequence[Node], roles: Roles) -> dict[Node, Array]:
    """One array for each weight, from the forms in which people write them down."""
    given = gradients if isinstance(gradients, list | tuple) else []
    arrays = [as_floats(raw(g), what=f"Gradient {at}") for at, g in enumerate(given)]
    biases = {x.kernels[0]: x.bias for x in roles.layers if x.bias is not None}
    found: dict[Node, Array] = {}
    for weight in weights:
        if weight in found or not arrays:
            continue
        array, shape = arrays.pop(0), weight.shape
        with_bias = (shape[0] + 1, *shape[1:]) if weight in biases and len(shape) == 2 else None
        if with_bias and len(given) < len(weights) and array.size == math.prod(with_bias):
            array = (
                array.T
                if array.shape != with_bias == array.shape[::-1]
                else array.reshape(with_bias)
            )
            found[biases[weight]], array = array[0], array[1:]
        is_one_line = array.size == weight.size in (1, max(shape, default=1))
        found[weight] = (
            array.reshape(shape) if is_one_line and array.size in (1, *array.shape) else array
        )
    if arrays or len(found) != len(weights):
        raise ValueError(
            f"Give a list of {len(weights)} gradients, in the order of get_weights: shapes "
            f"{', '.join(str(weight.shape) for weight in weights)}. A bias may be row 0 of its "
            "kernel."
        )
    return found


class _Check:
    def __init__(self, model: Module, x: Any, y: Any, gradients: Any, decimals: int | None) -> None:
        self.loss = chosen_loss(model)
        self.x, self.y = prepare_exercise(model, x, y, self.loss)
        self.model = copy.deepcopy(model)
        self.decimals = decimals
        self.weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        if not self.weights:
            raise ValueError(f"{model.name} has no weights, so it has no gradient to check.")

        rounded = self._gradients(Replay(self._forward().loss))
        for weight in self.weights:
            weight.raw = weight.raw.astype(float) if weight.dtype == "float32" else weight.raw
        self.forward = self._forward()
        self.exact = self._gradients(Replay(self.forward.loss))
        self.roles = Roles(self.model, self.forward)
        self.given = _laid_out(_of_trainable(gradients, self.model), self.weights, self.roles)
        # The user's arithmetic may round as much as the engine's does in the model's own dtype.
        dtypes = model.dtype, *(g.dtype for g in self.given.values())
        digit = 2e-6 if "float32" in dtypes else 1e-13
        self.slack = {
            w: np.max(
                8 * np.abs(rounded[w] - self.exact[w]) + digit * np.abs(self.exact[w]), initial=0
            )
            for w in self.weights
        }
        if decimals is not None:
            written = self._gradients(Replay(self.forward.loss, decimals=decimals))
            for w in self.weights:
                drift = np.max(np.abs(written[w] - self.exact[w]), initial=0)
                self.slack[w] += 0.5 * 10.0**-decimals + drift
        self.layers, self.names = self._layers()

    def _forward(self) -> Pass:
        return run_forward(self.model, self.x, self.y, self.loss)

    def _gradients(self, replay: Replay) -> dict[Node, Any]:
        return {weight: filled(weight, 0.0) for weight in self.weights} | replay.gradients()

    def _layers(self) -> tuple[list[list[Node]], dict[Node, str]]:
        """Each layer with its weights, from the output back; and a name for each weight."""
        owners = {x: module for module in self.model.modules() for x in module.parts(nested=False)}
        last_use = {
            x: n.serial
            for n in differentiable(self.forward.loss)
            if n.serial <= self.forward.prediction.serial
            for x in nodes_among(n.operands)
        }
        places = {w: x.place_in_module for x in self.roles.layers for w in x.weights}
        layers: dict[tuple[Module, int], list[Node]] = {}
        for weight in self.weights:
            layers.setdefault((owners[weight], places.get(weight, 0)), []).append(weight)
        ordered = sorted(layers.items(), key=lambda x: max(last_use.get(w, 0) for w in x[1]))
        names: dict[Node, str] = {}
        for number, ((layer, _), weights) in enumerate(ordered, 1):
            attributes = {x: name for name, x in vars(layer).items() if isinstance(x, Node)}
            for weight in weights:
                kind = attributes.get(weight, f"weight {len(names)}")
                names[weight] = f"layer {number} ({layer.name}), {kind}"
        return [weights for _, weights in reversed(ordered)], names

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
        for number, weights in zip(range(len(self.layers), 0, -1), self.layers):
            faults, entries = {}, []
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
                        faults[weight] = f"{place}: {finding.values}."
                        if weight.size > 1:
                            count = f"{len(suspects):,} of its {weight.size:,}"
                            faults[weight] += f" {count} entries differ."
                        entries.append(tuple(map(int, np.unravel_index(entry, weight.shape))))
                        break
            if faults:
                lines = [f"Wrong gradient in {fault}" for fault in faults.values()]
                causes = self._causes(weights, list(faults))
                error = GradientError("\n".join([*lines, *causes]))
                error.layer, error.entry = number, next(iter(entries), None)
                error.cause = " ".join(causes) or None
                raise error
        # Every entry has passed the engine, so in a large graph random mixes are witness enough.
        is_costly = len(self.roles.order) > _MOST_NODES
        return comparison.report(vector.groups(), lambda at: vector.place(names, at), is_costly)

    def _mismatches(self, weight: Node, given: Array, expected: Any, factor: float = 1.0) -> Array:
        """The positions at which the two differ, the worst first."""
        gaps = np.nan_to_num(np.abs(given - factor * expected), nan=math.inf).ravel() / max(
            abs(factor), 1
        )
        allowed = self.slack[weight] + Comparison.tolerance * np.abs(expected).ravel()
        found = np.flatnonzero(gaps > allowed)
        return found[np.argsort(-gaps[found], kind="stable")]

    def _causes(self, weights: list[Node], wrong: list[Node]) -> list[str]:
        """Make each usual mistake on purpose, and name those that give the user's numbers."""
        mistakes = Mistakes(self.roles, weights)
        causes = []
        if len(weights) == 2 and len(wrong) == 1 and any(wrong[0] is x.bias for x in mistakes.own):
            causes.append(
                "The kernel's gradient is right, so the mistake is in the bias's own rule: its "
                "gradient is ∂L/∂a, summed over the rows."
            )
        made = [("", self.exact), *((cause, self._gradients(x)) for cause, x in mistakes)]
        for is_transposed, is_scaled in itertools.product((False, True), repeat=2):
            given = {w: self.given[w].T if is_transposed else self.given[w] for w in wrong}
            if any(given[weight].shape != weight.shape for weight in wrong):
                continue
            for cause, found in made if is_scaled else [*made, *self._fitted(mistakes, given)]:
                factor = self._factor(given, found) if is_scaled else 1.0
                if factor and not any(
                    len(self._mismatches(w, given[w], found[w], factor)) for w in wrong
                ):
                    transposed = "The matrix is transposed: lay it out as (inputs, units)."
                    sentences = [cause, transposed if is_transposed else "", *self._scaling(factor)]
                    return causes + [sentence for sentence in sentences if sentence]
        return causes

    def _fitted(self, mistakes: Mistakes, given: dict[Node, Array]) -> Iterator[tuple[str, Any]]:
        """The mistakes that involve a number which we do not know: a rate, or some decimals."""
        for places in range(9) if self.decimals is None else ():
            cause = f"The numbers are right, but rounded: pass decimals={places}."
            yield cause, {w: np.round(self.exact[w], places) for w in given}
        exact, optimizer = self.exact, getattr(self.model, "optimizer", None) or SGD()
        stepped = self._gradients(mistakes.with_next_weights(lambda w: w.raw - exact.get(w, 0.0)))
        for cause, start, slope in [
            (
                "The next layer's weights are taken after their update: find all the signals "
                "first, and only then change any weight.",
                exact,
                {w: stepped[w] - exact[w] for w in given},
            ),
            (
                "These are the updated weights, w − α ∂L/∂w. Give the gradients themselves.",
                {w: w.raw for w in given},
                {w: -exact[w] for w in given},
            ),
        ]:
            theirs, ours = (
                joined([x[w] - y * start[w] for w in given]) for x, y in ((given, 1), (slope, 0))
            )
            # Any rate fits a single number, so there it must be the optimizer's or a round one.
            fitted = float(theirs @ ours / (ours @ ours))
            is_witnessed = np.count_nonzero(ours) > 2 or math.isclose(
                fitted, round(fitted, 2), abs_tol=1e-6
            )
            rates = [float(optimizer.learning_rates(1)[0])]
            if 0 < fitted <= 100 and is_witnessed:
                rates.append(fitted)
            for rate in rates:
                yield cause, {w: start[w] + rate * slope[w] for w in given}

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
        blur = max(self.slack[w] for w in given) / np.abs(theirs).max(initial=1e-300)
        for known in self._known_factors():
            if math.isclose(abs(factor), known, rel_tol=max(1e-4, min(blur, 0.05))):
                return math.copysign(known, factor)
        witnesses = np.unique(np.abs(ours[np.abs(ours) > 1e-3 * np.abs(ours).max()]))
        return factor if len(witnesses) > 1 and math.isfinite(factor) else None

    def _scaling(self, factor: float) -> list[str]:
        sign = "The sign is flipped. The lecture's δ and s are −∂L/∂a, so ∂L/∂w = −Σᵢ δ z."
        slip = self._known_factors().get(abs(factor))
        size = f"It is off by a constant factor of {abs(factor):.6g}{f': {slip}' if slip else ''}."
        return [sign if factor < 0 else "", size if abs(factor) != 1 else ""]
