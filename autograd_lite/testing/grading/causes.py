"""The usual mistakes in an engine. One is named only if making it gives the engine's numbers."""

from __future__ import annotations

import contextlib
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from autograd_lite.core.floats import Array, nodes_among
from autograd_lite.engine import OPS, Node
from autograd_lite.ops.facts import Meaning
from autograd_lite.testing.checker import joined
from autograd_lite.testing.grading.forms import Form
from autograd_lite.testing.grading.subject import FAILURES
from autograd_lite.testing.grading.trials import Trial
from autograd_lite.testing.replay import Replay, Rule, contributions

Mistakes = Iterator[tuple[str, Replay]]

NO_GRADIENT = (
    "No gradient gets through this op. Its result must list each operand as a child, and keep a "
    "backward rule that gives each one its contribution."
)
NO_RULE_RUNS = (
    "No gradient gets through addition or multiplication. Each result must list its operands and "
    "keep its backward rule, and the backward pass must call that rule."
)
ONLY_THE_ROOT = (
    "Only the root's rule has any effect. Run every node's rule in reverse topological order, from "
    "the root back to the leaves."
)
UNORDERED = (
    "The operands change places on some runs. A set has no order, so keep a node's operands in a "
    "tuple."
)
_ONLY_MATRICES = (
    "The rule suits only two matrices. `.T` leaves a vector as it is, so first make a vector a row "
    "if it is on the left, or a column if it is on the right."
)
_UNSUMMED = (
    "The broadcast is not summed. An operand that was stretched is used once for each copy, so sum "
    "its contribution back to its own shape."
)


def in_the_op(trials: Sequence[Trial], form: Form, is_alone: bool) -> Iterator[str]:
    """The mistakes in this form's own code that explain all these trials, the likeliest first."""
    failed = [trial for trial in trials if trial.has_failed]
    if not failed[0].went_back:
        if not failed[0].error:
            yield from _swapped(trials, form)
        return
    if failed[0].error:
        yield from _of_the_error(failed[0], form)
        return
    # A rule has a line for each operand, and the mistake may be in only one of them.
    wrong = {trial.program.names[x] for trial in trials for x, _ in trial.wrong}
    if len(form.shapes) == 2 and failed[0].is_flaky:
        yield from _confirmed(failed, lambda trial: _of_the_order(trial, form), wrong)
    yield from _confirmed(trials, lambda trial: _of_the_wiring(trial, form), wrong)
    if is_alone:  # A wrong formula would have shown when the op was alone.
        yield from _confirmed(trials, lambda trial: _of_the_formula(trial, form), wrong)
        yield from _scaled(trials, wrong)


def in_the_graph(trials: Sequence[Trial]) -> Iterator[str]:
    """The mistakes in the backward loop that explain all these trials, the likeliest first."""
    return _confirmed(trials, _of_the_loop, set(trials[0].program.names.values()))


def _confirmed(
    trials: Sequence[Trial], mistakes: Callable[[Trial], Mistakes], names: set[str]
) -> Iterator[str]:
    """The mistakes that give the engine's gradients for the leaves with these names.

    The trials are one program on several operands, so their mistakes come in the same order.
    """
    if not all(trial.gradients for trial in trials):
        return

    def fits(trial: Trial, replay: Replay) -> bool:
        try:
            made = replay.gradients()
        except ValueError:  # The mistake does not suit these shapes.
            return False
        leaves = [x for x in trial.gradients if trial.program.names[x] in names]
        return all(trial.gradients[x].agrees(made[x]) for x in leaves)

    for made in zip(*map(mistakes, trials)):
        if all(fits(trial, replay) for trial, (_, replay) in zip(trials, made)):
            yield made[0][0]


def _uses(trial: Trial, form: Form) -> list[Node]:
    return [node for node, (used, _) in trial.program.steps.items() if used is form]


def _with_rule(trial: Trial, form: Form, rule: Callable[[Node, Array], list[Array]]) -> Replay:
    rules: dict[Node, Rule] = {node: partial(rule, node) for node in _uses(trial, form)}
    return Replay(trial.program.root, rules=rules)


def _local(node: Node, gradient: Array) -> list[Array]:
    return contributions(node, np.ones_like(gradient))


def _of_the_wiring(trial: Trial, form: Form) -> Mistakes:
    root, nodes = trial.program.root, _uses(trial, form)
    yield NO_GRADIENT, Replay(root, factors=dict.fromkeys(nodes, 0.0))
    yield (
        "The incoming gradient is forgotten: multiply the local derivative by the result's "
        "gradient.",
        _with_rule(trial, form, _local),
    )
    yield from _of_the_totals(trial)
    if Meaning.of(nodes[0].op).moves:
        yield (
            "Only one use of a repeated index is counted. `grad[index] += g` adds once for each "
            "distinct index, so use np.add.at(grad, index, g).",
            _with_rule(trial, form, _assigned),
        )
        yield (
            "The gradient is reshaped, but each entry should move back to where it came from.",
            _with_rule(trial, form, lambda node, g: [g.reshape(node.operands[0].shape)]),
        )


def _of_the_totals(trial: Trial) -> Mistakes:
    root, results = trial.program.root, trial.program.steps
    overwrites = "A contribution overwrites the gradient. Add it: use += in place of =."
    yield overwrites, Replay(root, add=lambda earlier, later: later)
    yield overwrites, Replay(root, add=lambda earlier, later: earlier)
    plain = [x for x, (form, _) in results.items() if not form.broadcasts and x.shape]
    sums: dict[Node, Rule] = {x: lambda g: [g, g] for x in plain if Meaning.of(x.op).accumulates}
    yield (
        "Two nodes share one gradient array, so += on one changes both. Copy the first "
        "contribution, or write grad = grad + contribution.",
        Replay(root, rules=sums, add=operator.iadd),
    )


def _of_the_order(trial: Trial, form: Form) -> Mistakes:
    """Each operand is taken for the other. The rule may read the result, or compute it again."""

    def exchanged(node: Node, gradient: Array, recomputes: bool) -> list[Array]:
        y, a, b = node.seen
        return contributions(node, gradient, (form(b, a) if recomputes else y, b, a))[::-1]

    for recomputes in True, False:
        yield UNORDERED, _with_rule(trial, form, partial(exchanged, recomputes=recomputes))


def _of_the_formula(trial: Trial, form: Form) -> Mistakes:
    root, (node, *_) = trial.program.root, _uses(trial, form)
    with_rule = partial(_with_rule, trial, form)
    yield _UNSUMMED, with_rule(partial(contributions, summed=False))
    yield "The sign of the gradient is flipped.", Replay(root, factors={node: -1.0})
    if form.op not in OPS or not OPS[form.op].elementwise:
        return
    yield (
        "The local derivative is missing: the incoming gradient is passed on as it is.",
        with_rule(lambda node, g: [g, g]),
    )
    yield (
        "The incoming gradient is added to the local derivative, but the two must be multiplied.",
        with_rule(lambda node, g: [x + g for x in _local(node, g)]),
    )
    y, x, *rest = node.seen
    if len(form.shapes) == 2:
        yield (
            "The operands are swapped in the rule: each local derivative reads the wrong operand.",
            Replay(root, seen={node: (y, *rest, x)}),
        )
    elif not form.is_reflected:
        yield (
            "The slope is taken at the wrong point: at the op's output, where its input belongs.",
            Replay(root, seen={node: (node.op.forward([y, *rest], node.settings), y, *rest)}),
        )
        yield (
            "The slope is taken at the wrong point: the rule reads the op's input, where its "
            "output belongs.",
            Replay(root, seen={node: (x, x, *rest)}),
        )
        yield (
            "The local derivative has one factor of the input too many. In a power, lower the "
            "exponent by 1.",
            Replay(root, factors={node: x}),
        )


def _assigned(node: Node, gradient: Array) -> list[Array]:
    """Put each entry back where it came from, so that a later one replaces an earlier one."""
    result = np.zeros(node.operands[0].shape)
    numbered = np.arange(float(result.size)).reshape(result.shape)
    places = node.op.forward([numbered, *node.seen[2:]], node.settings)
    result.flat[np.asarray(places, int)] = gradient
    return [result]


def _of_the_error(trial: Trial, form: Form) -> Iterator[str]:
    """The mistakes that raise the engine's very error on the way back."""
    y, *operands = map(np.array, _uses(trial, form)[0].seen)
    mistakes: list[tuple[str, Callable[[], object]]] = []
    if form.broadcasts:
        mistakes += [(_UNSUMMED, partial(operator.iadd, x * 0.0, y)) for x in operands]
    if form.op == "matmul" and any(x.ndim == 1 for x in operands):
        a, b = operands
        mistakes += [
            (_ONLY_MATRICES, lambda: (y @ b.T, a.T @ y)),
            (_ONLY_MATRICES, lambda: (y.dot(b.T), a.T.dot(y))),
            (_ONLY_MATRICES, lambda: (b.swapaxes(-1, -2), a.swapaxes(-1, -2))),
        ]
    for cause, mistake in mistakes:
        try:
            mistake()
        except ValueError as error:
            if str(error) == str(trial.error):
                yield cause


def _swapped(trials: Sequence[Trial], form: Form) -> Iterator[str]:
    if len(form.arguments) != 2 or not (form.is_reflected or len(form.shapes) == 2):
        return
    swapped = replace(form, arguments=form.arguments[::-1], meaning="")
    for trial in trials:
        node = _uses(trial, form)[0]
        with contextlib.suppress(ValueError, KeyError):
            made = swapped(*(x.raw for x in trial.program.steps[node][1]))
            if trial.values[node].agrees(made):
                continue
        return
    if form.is_reflected:
        yield (
            f"The operands are swapped in the reflected operator: {form.source('a')} gives "
            f"{swapped.source('a')}. In a reflected method, self is the operand on the right."
        )
    else:
        yield "The operands are swapped."


def _scaled(trials: Sequence[Trial], wrong: set[str]) -> Iterator[str]:
    """A constant factor, which must be the same on all the operands that were tried."""
    readings = [r for t in trials for x, r in t.gradients.items() if t.program.names[x] in wrong]
    got = joined([0.0 if x.got is None else x.got for x in readings])
    right = joined([x.right for x in readings])
    if got.size != right.size or right.size < 2:
        return
    factor = got @ right / (right @ right)
    if factor and all(x.agrees(factor * x.right) for x in readings):
        yield f"The gradient is off by a constant factor: it is {factor:.4g} times the right one."


def _of_the_loop(trial: Trial) -> Mistakes:
    root, results = trial.program.root, list(trial.program.steps)
    with contextlib.suppress(*FAILURES):
        seed = trial.subject.gradient("y", trial.scope)[1]
        if seed is None or not seed.any():
            cause = "There is no seed at the root: set the root's own gradient to 1 first."
            yield cause, Replay(root, seed=0.0)
        elif (start := float(seed.flat[0])) != 1:
            cause = f"The seed at the root is {start:g}, but the root's own gradient must be 1."
            yield cause, Replay(root, seed=start)
    yield ONLY_THE_ROOT, Replay(root, order=[root])
    for side in list, reversed:
        for is_deep in True, False:
            walk = list(_walk(root, side, is_deep))
            yield (
                "There is no topological order: a node passes its gradient on before all its users "
                "have added to it. Sort the graph first, and run the rules in reverse.",
                Replay(root, order=list(dict.fromkeys(walk))),
            )
            yield (
                "A node is visited twice, so it passes on the same gradient again. Sort the graph "
                "in topological order, with a set of visited nodes, and run each rule once.",
                Replay(root, order=walk),
            )
    yield from _of_the_totals(trial)
    for side in list, reversed:
        kept = {node.raw.tobytes(): node for node in side(results)}.values()
        yield (
            "Two nodes that hold equal numbers are taken for one. Keep visited nodes by identity, "
            "as with id(node), and not by == or by their data.",
            Replay(root, order=sorted(kept, key=lambda node: -node.serial)),
        )


def _walk(
    root: Node, side: Callable[[list[Node]], Iterable[Node]], is_deep: bool
) -> Iterator[Node]:
    """The nodes along every path from the root, depth first or breadth first."""
    pending = deque([root])
    while pending:
        node = pending.pop() if is_deep else pending.popleft()
        yield node
        pending += side(nodes_among(node.operands))
