"""`diagnose`: say why a net is not learning, from one forward and one backward pass."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

import autograd_lite as ag
from autograd_lite.core.floats import Array, abridged, filled, nodes_among
from autograd_lite.engine import Backward, Node, Operand, raw, topological_order
from autograd_lite.formulas.words import checked_language
from autograd_lite.ops.facts import Curve, Printing
from autograd_lite.transforms.gradients import differentiable
from nn.layers.module import Module, has_default_name
from nn.teaching.findings import Finding
from nn.teaching.roles import Layer, Roles
from nn.training import metrics
from nn.training.forward import Pass, chosen_loss, prepare, run_forward
from nn.training.losses import Crossentropy, Loss

_MOST_ROWS = 2000  # spread evenly over the data
_LEAST_ROWS, _MOST_VALUES = 100, 2e7  # a large net gets fewer rows, as the graph holds every value
_SPAN = 1000  # the ratio between two layers' error signals that no one learning rate suits


class Diagnosis(str):
    """The text of the `findings`. It is false if there are none."""

    findings: tuple[str, ...]

    def __new__(cls, findings: Sequence[str], language: str = "en") -> Diagnosis:
        diagnosis = super().__new__(cls, "\n".join(findings) or Finding("none").text(language, {}))
        diagnosis.findings = tuple(findings)
        return diagnosis

    def __bool__(self) -> bool:
        return bool(self.findings)

    def __reduce__(self) -> tuple[object, ...]:
        return str.__new__, (Diagnosis, str(self)), vars(self)

    __repr__ = str.__str__


@np.errstate(all="ignore")
def diagnose(model: Module, x: ArrayLike, y: ArrayLike, *, language: str = "en") -> Diagnosis:
    """Look for the usual reasons why a net does not learn. Each comes with evidence and a fix.

    `language` is "en" or "es".

    >>> model = nn.Sequential([nn.Dense(4, name="hidden"), nn.Dense(1, name="out")])
    >>> print(nn.diagnose(model, [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])[:54])
    hidden, out: these layers collapse into one linear map
    """
    language, loss = checked_language(language), chosen_loss(model)
    inputs, targets = prepare(model, x, y, loss)
    count = _affordable_rows(model, inputs, targets, loss)
    rows = np.linspace(0, len(inputs) - 1, count).astype(int)
    run = run_forward(model, inputs[rows], targets[rows], loss)
    roles = Roles(model, run)
    findings = [*_unreachable_targets(roles, targets, loss)]
    if not _fits(run, loss):  # A net that has learnt may well be saturated, or have spare units.
        findings += [*_linear_chains(roles), *_unscaled_inputs(roles), *_stuck_units(roles, loss)]
        gradients = Backward(differentiable(run.loss)).run({run.loss: filled(run.loss, 1.0)})
        findings += [*_uneven_signals(roles, gradients), *_twin_units(roles, gradients)]
        findings += _fading_memory(roles, gradients)
    texts = [finding.text(language, _places(roles)) for finding in findings]
    return Diagnosis(list(dict.fromkeys(texts)), language)


def _places(roles: Roles) -> dict[str, int]:
    """A name such as dense_24 says little, so a finding also gives that layer's place."""
    modules = {layer.title: layer.module for layer in roles.layers}
    return {
        title: at
        for at, (title, module) in enumerate(modules.items(), 1)
        if title == module.name and has_default_name(module)
    }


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


def _unreachable_targets(roles: Roles, y: Array, loss: Loss) -> Iterator[Finding]:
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
        layer, op = _layer_of(roles, output), output.op.name
        ranges = {"low": low, "high": high, "least": y.min(), "most": y.max()}
        yield Finding("targets", layer, op=op, outside=outside, total=y.size, **ranges)


def _linear_chains(roles: Roles) -> Iterator[Finding]:
    """Runs of layers with no activation between them."""
    pairs = itertools.pairwise(roles.layers)
    for is_linear, group in itertools.groupby(pairs, lambda pair: _feeds_linearly(roles, *pair)):
        if not is_linear:
            continue
        links = list(group)
        chain = [links[0][0], *(later for _, later in links)]
        # Among other layers, one narrow linear layer is a known way to save weights.
        is_bottleneck = len(chain) == 2 < len(roles.layers) and _is_narrowest(*chain)
        if not is_bottleneck:
            yield Finding("linear", *(layer.title for layer in chain))


def _is_narrowest(layer: Layer, following: Layer) -> bool:
    return bool(layer.a.size < min(np.size(raw(layer.inputs[0])), following.a.size))


def _feeds_linearly(roles: Roles, layer: Layer, following: Layer) -> bool:
    """Whether `following` takes a linear function of this layer's a, which nothing else uses."""
    if layer.a in roles.times or len(following.products) > 1 or len(layer.a) < 3:
        return False
    (product,), between, pending = following.products, set(), [*roles.users[layer.a]]
    while pending:
        node = pending.pop()
        if node.serial > product.serial:
            return False
        if node is not product and node not in between:
            between.add(node)
            pending += roles.users[node]
    others = {x for node in between for x in nodes_among(node.operands)} - between - {layer.a}
    is_fed = not {layer.a, *between}.isdisjoint(nodes_among(product.operands[:1]))
    if not is_fed or roles.run.x in set(topological_order(others)):
        return False

    # A linear function takes the midpoint of two examples to the midpoint of their results.
    a = np.random.default_rng(0).normal(0, 100, layer.a.shape)
    a[1] = -0.4 * a[0]  # Each unit must cross zero, since tanh and relu are straight on one side.
    a[2] = (a[0] + a[1]) / 2
    values = {layer.a: a}
    for node in sorted(between, key=lambda node: node.serial):
        operands = [values.get(x, x.raw) if isinstance(x, Node) else x for x in node.operands]
        values[node] = node.op.forward(operands, node.settings)
    z = values[product.operands[0]]
    return len(z) == len(a) and _size((z[0] + z[1]) / 2 - z[2]) < 1e-4 * _size(z[2])


def _unscaled_inputs(roles: Roles) -> Iterator[Finding]:
    x: Operand = roles.run.x
    a: Node = roles.run.x
    if roles.layers:  # The model may scale its inputs itself.
        x, a = roles.layers[0].inputs[0], roles.layers[0].a
    sizes = np.sqrt(np.mean(np.square(raw(x), dtype=float), 0)).ravel()
    if sizes.max() > 15 or 0 < sizes.max() < 1e-3:
        yield Finding("unscaled", _layer_of(roles, a), column=sizes.argmax(), size=sizes.max())


def _stuck_units(roles: Roles, loss: Loss) -> Iterator[Finding]:
    """Activations whose slope is zero, or nearly, so that little gradient gets past them."""
    run = roles.run
    for steps in _over_time(roles, [node for node in roles.order if Curve.of(node.op).flat]):
        node, flat = steps[0], Curve.of(steps[0].op).flat
        layer, is_output = _layer_of(roles, node), steps[-1] is run.prediction
        if is_output:
            steps = steps[-1:]
        if flat == "everywhere" and node.requires_grad:
            yield Finding("step", layer)
        elif flat == "below zero" and node.shape[:1] == run.x.shape[:1]:
            if is_output:
                yield from _dead_outputs(layer, steps[0].raw.reshape(len(run.x), -1), run.y.raw)
            else:
                yield from _dead_units(layer, steps)
        elif flat == "far out" and not (is_output and isinstance(loss, Crossentropy)):
            yield from _saturated_units(layer, steps, run)


def _over_time(roles: Roles, nodes: Sequence[Node]) -> list[list[Node]]:
    """Each node alone, or with those that play its part at the other steps of a loop."""
    groups = defaultdict(list)
    for node in nodes:
        groups[roles.place(node)].append(node)
    return list(groups.values())


def _saturated_units(layer: str, steps: Sequence[Node], run: Pass) -> Iterator[Finding]:
    op, is_output = steps[0].op, steps[0] is run.prediction
    slope, a = op.rules[0], np.stack([x.seen[1] for x in steps])
    flat = slope(op(a), a) < 0.02 * slope(op(0.0), 0.0)
    if is_output and run.y.shape == run.prediction.shape:  # It only matters where it is also wrong.
        flat &= np.abs(run.y.raw - run.prediction.raw) > 0.2
    if np.mean(flat) >= (0.2 if is_output else 0.5):
        yield Finding("saturated", layer, op=op.name, part=np.mean(flat), size=np.median(abs(a)))


def _dead_units(layer: str, steps: Sequence[Node]) -> Iterator[Finding]:
    # A filter is one unit, wherever and whenever it is applied.
    rows, width = steps[0].shape[0], (1, *steps[0].shape[1:])[-1]
    dead = ~np.vstack([x.raw.reshape(-1, width) for x in steps]).any(0)
    # On a few rows, many a sound unit happens to be off.
    if dead.mean() >= (0.5 if rows >= 30 else 0.75):
        yield Finding("dead units", layer, dead=dead.sum(), total=dead.size, rows=rows)


def _dead_outputs(layer: str, z: Array, y: Array) -> Iterator[Finding]:
    wanted = y.reshape(z.shape) > 0 if y.size == z.size else np.ones(z.shape, bool)
    stuck = wanted & (z == 0)
    if dead := np.flatnonzero(~z.any(0) & wanted.any(0)).tolist():
        counts = {"dead": len(dead), "total": z.shape[1], "rows": len(z)}
        yield Finding("dead outputs", layer, units=abridged(dead), **counts)
    elif stuck.any() and stuck.sum() >= 0.25 * wanted.sum():
        yield Finding("stuck outputs", layer, dead=stuck.sum(), total=wanted.sum())


def _twin_units(roles: Roles, gradients: dict[Node, Array]) -> Iterator[Finding]:
    for layer in roles.layers[:-1]:
        a = layer.a
        signal = gradients.get(a, np.zeros(1))
        are_alike = all(np.allclose(x, x[..., :1], 1e-4, 0) for x in (a.raw, signal))
        if a.shape[-1] > 1 and signal.any() and are_alike:
            yield Finding("twins", layer.title, total=a.shape[-1])


def _size(signal: Array) -> float:
    return float(np.linalg.norm(signal.astype(float)))


def _fading_memory(roles: Roles, gradients: dict[Node, Array]) -> Iterator[Finding]:
    """A signal that is uneven from step to step, where `_uneven_signals` compares the layers."""
    reported = set()
    for steps in _over_time(roles, [x.a for x in roles.layers if x.a in gradients]):
        # The first step is left out: with h₀ = 0, some of its gates get no signal at all.
        if len(steps) < 3 or (layer := _layer_of(roles, steps[0])) in reported:
            continue
        early, late = _size(gradients[steps[1]]), _size(gradients[steps[-1]])
        if not np.isfinite(early) or early > _SPAN * late > 0:
            reported.add(layer)
            yield Finding("explodes in time", layer, early=early, late=late, last=len(steps))
        elif early < late / _SPAN:
            reported.add(layer)
            yield Finding("vanishes in time", layer, early=early, late=late, last=len(steps))


def _uneven_signals(roles: Roles, gradients: dict[Node, Array]) -> Iterator[Finding]:
    sizes = [
        (_layer_of(roles, steps[0]), max(_size(gradients[a]) for a in steps))
        for steps in _over_time(roles, [x.a for x in roles.layers if x.a in gradients])
    ]
    if not sizes:
        return
    (first, early), (last, late) = sizes[0], sizes[-1]
    if not np.isfinite(early + late) or early > _SPAN * late:
        yield Finding("explodes", first, early=early, late=late, last=last)
    elif 0 < early < late / _SPAN:  # No signal at all is the work of a step or of dead units.
        yield Finding("vanishes", first, early=early, late=late, last=last)
    elif early == 0 and any(not layer.kernels[0].raw.any() for layer in roles.layers[1:]):
        yield Finding("no signal", first)
