"""`diagnose`: say why a net is not learning, from one forward and one backward pass."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import autograd_lite as ag
from autograd_lite.core.floats import Array, abridged, filled
from autograd_lite.engine import Backward, Node, raw
from autograd_lite.ops.facts import Curve, Printing
from autograd_lite.transforms.gradients import differentiable
from nn.layers.module import Module
from nn.teaching.roles import Roles
from nn.training import metrics
from nn.training.forward import Pass, chosen_loss, prepare, run_forward
from nn.training.losses import Crossentropy, Loss

_MOST_ROWS = 2000  # spread evenly over the data
_LEAST_ROWS, _MOST_VALUES = 100, 2e7  # a large net gets fewer rows, as the graph holds every value
_SPAN = 1000  # the ratio between two layers' error signals that no one learning rate suits


class Diagnosis(str):
    """The text of the `findings`. It is false if there are none."""

    findings: tuple[str, ...]

    def __new__(cls, findings: Sequence[str]) -> Diagnosis:
        diagnosis = super().__new__(cls, "\n".join(findings) or "No problem found.")
        diagnosis.findings = tuple(findings)
        return diagnosis

    def __bool__(self) -> bool:
        return bool(self.findings)

    def __getnewargs__(self) -> Any:
        return (self.findings,)

    __repr__ = str.__str__


@np.errstate(all="ignore")
def diagnose(model: Module, x: Any, y: Any) -> Diagnosis:
    """Look for the usual reasons why a net does not learn. Each comes with evidence and a mend."""
    loss = chosen_loss(model)
    x, y = prepare(model, x, y, loss)
    rows = np.linspace(0, len(x) - 1, _affordable_rows(model, x, y, loss)).astype(int)
    run = run_forward(model, x[rows], y[rows], loss)
    roles = Roles(model, run)
    findings = [*_unreachable_targets(roles, y, loss)]
    if not _fits(run, loss):  # a net that has learnt may well be saturated, or have spare units
        findings += [*_unscaled_inputs(roles), *_stuck_units(roles, loss)]
        gradients = Backward(differentiable(run.loss)).run({run.loss: filled(run.loss, 1.0)})
        findings += [*_uneven_signals(roles, gradients), *_twin_units(roles, gradients)]
        findings += _fading_memory(roles, gradients)
    return Diagnosis(list(dict.fromkeys(findings)))


def _affordable_rows(model: Module, x: Array, y: Array, loss: Loss) -> int:
    if len(x) <= _LEAST_ROWS:
        return len(x)
    run = run_forward(model, x[:_LEAST_ROWS], y[:_LEAST_ROWS], loss)
    values = sum(np.size(node.raw) for node in differentiable(run.loss) if node.op)
    return min(len(x), _MOST_ROWS, _LEAST_ROWS * max(1, int(_MOST_VALUES / (values + 1))))


def _fits(run: Pass, loss: Loss) -> bool:
    y, prediction = run.y.data, run.prediction.data
    if isinstance(loss, Crossentropy):
        prediction = ag.sigmoid(prediction) if loss.from_logits else prediction
        # Always naming the commonest class can look accurate, so measure against that.
        commonest = np.unique(y, axis=0, return_counts=True)[1].max() / len(y)
        return bool(np.mean(metrics.error_rate(y, prediction)) <= 0.1 * (1 - commonest))
    if y.shape != prediction.shape:
        return False
    return bool(np.all(np.mean((y - prediction) ** 2, 0) <= 0.1 * y.var(0) + 1e-12))


def _layer_of(roles: Roles, node: Node) -> str:
    before = [layer for layer in roles.layers if layer.a.serial <= node.serial]
    return before[-1].title if before else roles.callers.get(node, roles.run.calls[0]).module.name


def _unreachable_targets(roles: Roles, y: Array, loss: Loss) -> Iterator[str]:
    output = roles.run.prediction
    if isinstance(loss, Crossentropy) or output.op is None or y.shape[1:] != output.shape[1:]:
        return
    low, high = 0.0, 1.0
    if not Curve.of(output.op).probabilities:
        if not Printing.of(output.op).activation or any(np.ndim(x) for x in output.seen[2:]):
            return
        far = np.geomspace(1e-3, 1e30, 4000)
        reached = output.op(np.concatenate([-far, [0.0], far]), *output.seen[2:])
        low, high = (x if abs(x) < 1e20 else x * np.inf for x in (reached.min(), reached.max()))
    if outside := np.count_nonzero((y < low - 1e-3) | (y > high + 1e-3)):
        yield (
            f"{_layer_of(roles, output)}: {outside:,} of {y.size:,} targets lie outside the range "
            f"of its {output.op.name}, {low:.3g} to {high:.3g}; they run from {y.min():.3g} to "
            f"{y.max():.3g}. Rescale the targets, or give the last layer no activation."
        )


def _unscaled_inputs(roles: Roles) -> Iterator[str]:
    first = roles.layers[0] if roles.layers else None
    x = raw(first.inputs[0] if first else roles.run.x)  # the model may scale them itself
    sizes = np.sqrt(np.mean(np.square(x, dtype=float), 0)).ravel()
    if sizes.max() > 15 or 0 < sizes.max() < 1e-3:
        yield (
            f"{_layer_of(roles, first.a if first else roles.run.x)}: its inputs are "
            f"unscaled. Column {sizes.argmax()} has a typical size of {sizes.max():.3g}, where "
            "first weights and learning rates expect about 1. Subtract each column's mean and "
            "divide by its standard deviation, or divide pixels by 255."
        )


def _stuck_units(roles: Roles, loss: Loss) -> Iterator[str]:
    """Activations whose slope is zero, or nearly, so that little gradient gets past them."""
    run = roles.run
    for steps in _over_time(roles, [node for node in roles.order if Curve.of(node.op).flat]):
        node = steps[0]
        layer, is_output = _layer_of(roles, node), steps[-1] is run.prediction
        steps = steps[-1:] if is_output else steps
        if Curve.of(node.op).flat == "everywhere" and node.requires_grad:
            yield (
                f"{layer}: a step has zero gradient everywhere, so no weight before it can learn. "
                'Use "sigmoid", which is a smooth step, or nn.Perceptron for a single unit.'
            )
        elif Curve.of(node.op).flat == "below zero" and node.shape[:1] == run.x.shape[:1]:
            if is_output:
                yield from _dead_outputs(layer, steps[0].data.reshape(len(run.x), -1), run.y.data)
            else:
                # A filter is one unit, wherever and whenever it is applied.
                width = node.shape[-1] if node.ndim > 1 else 1
                z = np.hstack([x.data.reshape(len(run.x), -1, width) for x in steps])
                yield from _dead_units(layer, z.max(1))
        elif Curve.of(node.op).flat == "far out" and not (
            is_output and isinstance(loss, Crossentropy)
        ):
            slope: Any = node.op.rules[0]
            a = np.stack([x.seen[1] for x in steps])
            flat = slope(node.op(a), a) < 0.02 * slope(node.op(0.0), 0.0)
            if is_output and run.y.shape == node.shape:  # it only matters where it is also wrong
                flat &= np.abs(run.y.data - run.prediction.data) > 0.2
            if np.mean(flat) >= (0.2 if is_output else 0.5):
                yield (
                    f"{layer}: its {node.op.name} is saturated. For {np.mean(flat):.0%} of its "
                    "values the slope is under 2% of its peak; |a| is typically "
                    f"{np.median(np.abs(a)):.3g}. Scale the inputs, start from smaller "
                    "weights, or lower the learning rate."
                )


def _over_time(roles: Roles, nodes: Sequence[Any]) -> list[list[Any]]:
    """Each node alone, or with those that play its part at the other steps of a loop."""
    groups = defaultdict(list)
    for node in nodes:
        groups[roles.place(node)].append(node)
    return list(groups.values())


def _dead_units(layer: str, z: Array) -> Iterator[str]:
    dead = ~z.any(0)
    # On a few rows, many a sound unit happens to be off.
    if dead.mean() >= (0.5 if len(z) >= 30 else 0.75):
        yield (
            f"{layer}: {dead.sum()} of its {dead.size} ReLU units are dead: they give 0 for all "
            f'{len(z):,} rows, so they get no gradient. Use "leaky_relu", centre the inputs, or '
            "lower the learning rate."
        )


def _dead_outputs(layer: str, z: Array, y: Array) -> Iterator[str]:
    wanted = y.reshape(z.shape) > 0 if y.size == z.size else np.ones(z.shape, bool)
    stuck = wanted & (z == 0)
    dead = np.flatnonzero(~z.any(0) & wanted.any(0)).tolist()
    mend = 'so no gradient reaches them. Give the last layer "sigmoid", or no activation.'
    if dead:
        yield (
            f"{layer}: {len(dead)} of its {z.shape[1]} ReLU outputs are dead (units "
            f"{abridged(dead)}): they give 0 for all {len(z):,} rows, {mend}"
        )
    elif stuck.any() and stuck.sum() >= 0.25 * wanted.sum():
        yield (
            f"{layer}: its ReLU outputs are dead for {stuck.sum():,} of the {wanted.sum():,} "
            f"targets above 0: they give 0 there, {mend}"
        )


def _twin_units(roles: Roles, gradients: dict[Node, Any]) -> Iterator[str]:
    for layer in roles.layers[:-1]:
        a = layer.a
        signal = gradients.get(a, np.zeros(1))
        are_alike = all(np.allclose(x, x[..., :1], 1e-4, 0) for x in (a.data, signal))
        if a.shape[-1] > 1 and signal.any() and are_alike:
            yield (
                f"{layer.title}: its {a.shape[-1]} units give the same values and get the "
                "same signal, so they act as one for ever. Start from random weights."
            )


def _size(signal: Array) -> float:
    return float(np.linalg.norm(signal.astype(float)))


def _fading_memory(roles: Roles, gradients: dict[Node, Any]) -> Iterator[str]:
    """A signal that is uneven from step to step, where `_uneven_signals` compares the layers."""
    reported = set()
    for steps in _over_time(roles, [x.a for x in roles.layers if x.a in gradients]):
        # The first step is left out: with h₀ = 0, some of its gates get no signal at all.
        if len(steps) < 3 or (layer := _layer_of(roles, steps[0])) in reported:
            continue
        early, late = _size(gradients[steps[1]]), _size(gradients[steps[-1]])
        evidence = f"Its size is {early:.2g} at step 2, and {late:.2g} at step {len(steps)}."
        if not np.isfinite(early) or early > _SPAN * late > 0:
            reported.add(layer)
            yield (
                f"{layer}: the error signal is exploding on its way back through time. {evidence} "
                'Give the optimizer clipnorm=1, or start from an "orthogonal" recurrent kernel.'
            )
        elif early < late / _SPAN:
            reported.add(layer)
            yield (
                f"{layer}: the error signal is vanishing on its way back through time. {evidence} "
                "If the early steps matter, shorten the sequences, or use an LSTM and start its "
                "forget gate with a larger bias."
            )


def _uneven_signals(roles: Roles, gradients: dict[Node, Any]) -> Iterator[str]:
    sizes = [
        (_layer_of(roles, steps[0]), max(_size(gradients[a]) for a in steps))
        for steps in _over_time(roles, [x.a for x in roles.layers if x.a in gradients])
    ]
    if not sizes:
        return
    (first, early), (last, late) = sizes[0], sizes[-1]
    evidence = f"Its size is {early:.2g} here, and {late:.2g} at {last}."
    if not np.isfinite(early + late) or early > _SPAN * late:
        yield (
            f"{first}: the error signal is exploding on its way back. {evidence} Start from "
            'smaller weights, such as "glorot_uniform", or use fewer layers.'
        )
    elif 0 < early < late / _SPAN:  # none at all is the work of a step or of dead units
        yield (
            f"{first}: the error signal is vanishing on its way back. {evidence} Use "
            '"relu" with "he_normal" weights, nn.Residual blocks, or fewer layers.'
        )
    elif early == 0 and any(not layer.kernels[0].raw.any() for layer in roles.layers[1:]):
        yield (
            f"{first}: no error signal reaches it, since a later layer's weights are all zero. "
            'Start from random weights, such as "glorot_uniform".'
        )
