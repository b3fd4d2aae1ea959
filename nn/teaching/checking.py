"""`check_backprop`: find the layer where a hand-derived gradient goes wrong, and the cause."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite.core.floats import Array, as_floats, filled, nodes_among
from autograd_lite.engine import Node, raw
from autograd_lite.testing.checker import Vector, joined, rounding_noise
from autograd_lite.testing.comparison import Comparison, GradientError, Report
from autograd_lite.testing.replay import Replay
from autograd_lite.transforms.gradients import differentiable
from nn.layers.module import Module
from nn.lookup import whole_number
from nn.teaching.causes import Answers, causes
from nn.teaching.roles import Roles
from nn.training.forward import Pass, chosen_loss, prepare_exercise, run_forward

_MOST_CONFIRMED = 12  # Finite differences try so many of a weight's doubtful entries.
_MOST_NODES = 50  # A larger graph is too slow to run again and again for each entry.


def check_backprop(
    model: Module,
    x: ArrayLike,
    y: ArrayLike,
    gradients: Sequence[ArrayLike],
    *,
    decimals: int | None = None,
) -> Report:
    """Check your ∂L/∂w, given in `get_weights` order, for the compiled loss or else the lecture's.

    A bias may also come as row 0 of its kernel. `decimals` says how the numbers were rounded.

    A mistake flows backwards, so `GradientError` names the wrong layer nearest the output, and the
    cause if the numbers confirm one. Otherwise this returns a report, as `ag.gradcheck` does.

    >>> model = nn.Sequential([nn.Input(1), nn.Dense(1)])
    >>> model.set_weights([np.array([[2.0]]), np.array([1.0])])
    >>> nn.check_backprop(model, [[3.0]], [[5.0]], [[[6.0]], [2.0]]).status
    'ok'
    """
    if decimals is not None:
        decimals = whole_number("decimals", decimals, least=0)
    with np.errstate(all="ignore"):
        return _Check(model, x, y, gradients, decimals).run()


def _as_arrays(gradients: Sequence[ArrayLike], model: Module) -> list[Array]:
    """Moving statistics have no gradient, so what stands in their places is left out."""
    if not isinstance(gradients, list | tuple):
        return []
    given, weights = dict(enumerate(gradients)), model.parameters()
    if len(given) == len(weights):
        given = {at: given[at] for at, weight in enumerate(weights) if weight.requires_grad}
    return [as_floats(raw(gradient), what=f"Gradient {at}") for at, gradient in given.items()]


def _laid_out(arrays: Sequence[Array], weights: Sequence[Node], roles: Roles) -> dict[Node, Array]:
    """One array for each weight, from the forms in which people write them down."""
    biases = {x.kernels[0]: x.bias for x in roles.layers if x.bias is not None}
    found: dict[Node, Array] = {}
    pending = list(arrays)
    for weight in weights:
        if weight in found or not pending:
            continue
        array, shape = pending.pop(0), weight.shape
        may_hold_bias = weight in biases and len(shape) == 2 and len(arrays) < len(weights)
        if may_hold_bias and array.size == (shape[0] + 1) * shape[1]:
            with_bias = (shape[0] + 1, shape[1])
            if array.shape != with_bias and array.T.shape == with_bias:
                array = array.T
            array = array.reshape(with_bias)
            found[biases[weight]], array = array[0], array[1:]
        is_one_line = array.size == weight.size and weight.size in (1, max(shape, default=1))
        if is_one_line and array.size in (1, *array.shape):  # A row or a column will do.
            array = array.reshape(shape)
        found[weight] = array
    if pending or len(found) != len(weights):
        raise ValueError(
            f"Give a list of {len(weights)} gradients, in the order of get_weights: shapes "
            f"{', '.join(str(weight.shape) for weight in weights)}. A bias may be row 0 of its "
            "kernel."
        )
    return found


class _Check:
    """The user's gradients beside the engine's, on a copy of the model in float64."""

    def __init__(
        self,
        model: Module,
        x: ArrayLike,
        y: ArrayLike,
        gradients: Sequence[ArrayLike],
        decimals: int | None,
    ) -> None:
        self.loss = chosen_loss(model)
        self.x, self.y = prepare_exercise(model, x, y, self.loss)
        self.model = copy.deepcopy(model)
        self.weights: list[Node] = [x for x in self.model.parameters() if x.requires_grad]
        if not self.weights:
            raise ValueError(f"{model.name} has no weights that train, so it has no gradient.")

        rounded = self._gradients(self._forward())
        for weight in self.model.parameters():  # Frozen weights would round the loss too.
            if weight.dtype == "float32":
                weight.raw = weight.raw.astype(float)
        self.forward = self._forward()
        exact, self.roles = self._gradients(self.forward), Roles(self.model, self.forward)
        given = _laid_out(_as_arrays(gradients, self.model), self.weights, self.roles)
        # The user's arithmetic may round as much as the engine's does in the model's own dtype.
        dtypes = model.dtype, *(gradient.dtype for gradient in given.values())
        digit = 2e-6 if "float32" in dtypes else 1e-13
        slack = {w: _peak(8 * abs(rounded[w] - exact[w]) + digit * abs(exact[w])) for w in given}
        if decimals is not None:
            written = self._gradients(self.forward, decimals)
            for w in given:
                slack[w] += 0.5 * 10.0**-decimals + _peak(written[w] - exact[w])
        self.answers = Answers(given, exact, slack, decimals)
        self.layers, self.names = self._layers()

    def _forward(self) -> Pass:
        return run_forward(self.model, self.x, self.y, self.loss)

    def _gradients(self, forward: Pass, decimals: int | None = None) -> dict[Node, Array]:
        found = Replay(forward.loss, decimals=decimals).gradients()
        return {weight: filled(weight, 0.0) for weight in self.weights} | found

    def _layers(self) -> tuple[list[list[Node]], dict[Node, str]]:
        """The weights of each layer, from the output back, and a name for each weight."""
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
        answers, vector = self.answers, Vector([weight.raw for weight in self.weights])
        names = [self.names[weight] for weight in self.weights]
        well_shaped = {w: x for w, x in answers.given.items() if x.shape == w.shape}
        claimed = joined([well_shaped.get(w, answers.exact[w]) for w in self.weights])
        slack = joined([np.full(w.shape, answers.slack[w]) for w in self.weights])

        def set_weights(values: Array) -> None:
            for weight, part in zip(self.weights, vector.split(values)):
                weight.raw = float(part) if type(weight.raw) is float else part

        def loss_at(values: Array) -> float:
            set_weights(values)
            loss = float(self._forward().loss.item())
            set_weights(vector.values)
            return loss

        noise = rounding_noise(answers.exact)
        comparison = Comparison(loss_at, vector.values, claimed, noise, slack)
        for number, weights in zip(range(len(self.layers), 0, -1), self.layers):
            self._check_layer(number, weights, comparison, vector)
        # Every entry agrees with the engine's, so in a large graph random mixes are proof enough.
        is_costly = len(self.roles.order) > _MOST_NODES
        report = comparison.report(vector.groups(), lambda at: vector.place(names, at), is_costly)
        if report.unconfirmed and self._agrees_with_the_engine():
            message = f"{report.message} But every entry agrees with the engine's gradient."
            report = replace(report, message=message, unconfirmed=0)
        return replace(report, message=report.message + self._skipped() + self._blind_spots())

    def _agrees_with_the_engine(self) -> bool:
        given, exact = self.answers.given, self.answers.exact
        return not any(len(self.answers.mismatches(w, given[w], exact[w])) for w in given)

    def _skipped(self) -> str:
        places = [at for at, x in enumerate(self.model.parameters()) if not x.requires_grad]
        if not places:
            return ""
        return f" Not checked, since they do not train: the weights at {places} in get_weights."

    def _check_layer(
        self, number: int, weights: list[Node], comparison: Comparison, vector: Vector
    ) -> None:
        """The engine's gradient points to the doubtful entries, and finite differences decide."""
        names = [self.names[weight] for weight in self.weights]
        starts = dict(zip(self.weights, vector.starts))
        faults, entries = {}, []
        for weight in weights:
            given, name = self.answers.given[weight], self.names[weight]
            if given.shape != weight.shape:
                faults[weight] = f"{name}: its shape is {given.shape}, not {weight.shape}."
                continue
            suspects = self.answers.mismatches(weight, given, self.answers.exact[weight])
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
            found = self._forgotten_biases(list(faults))
            found = found or causes(self.answers, self.model, self.roles, weights, list(faults))
            error = GradientError("\n".join([*lines, *found]))
            error.layer, error.entry = number, next(iter(entries), None)
            error.cause = " ".join(found) or None
            raise error

    def _forgotten_biases(self, wrong: list[Node]) -> list[str]:
        """Run forward without the biases, all together and then each alone."""
        biases = list(dict.fromkeys(x for layer in self.roles.layers for x in layer.biases))
        for left_out in [biases, *([x] for x in biases[-_MOST_CONFIRMED:])]:
            saved = {bias: bias.raw for bias in left_out}
            for bias in left_out:
                bias.raw = filled(bias, 0.0)
            made = self._gradients(self._forward())
            for bias in left_out:
                bias.raw = saved[bias]
            if self.answers.match({w: self.answers.given[w] for w in wrong}, made):
                return ["A bias is left out going forward: each layer computes a = z W + b."]
        return []

    def _blind_spots(self) -> str:
        """A weight that changes nothing could be left out going forward, and nobody would know."""
        dense = {w for layer in self.roles.layers for w in layer.weights}
        zeros = [self.names[w] for w in self.weights if not np.any(w.raw)]
        ones = [self.names[w] for w in self.weights if np.all(w.raw == 1) and w not in dense]
        text = ""
        for what, names in ("Zero biases or weights", zeros), ("Scales of 1", ones):
            if names:
                text += (
                    f" {what} cannot show whether you use them going forward, as in {names[0]}. "
                    "Give them other values with set_weights, and check again."
                )
        return text


def _peak(gaps: Array) -> float:
    return float(np.max(np.abs(gaps), initial=0))
