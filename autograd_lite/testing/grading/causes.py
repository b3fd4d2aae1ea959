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

_UNSUMMED = (
    "The broadcast is not summed. An operand that was stretched is used once for each copy, so sum "
    "its contribution back to its own shape."
)


def in_the_op(trials: Sequence[Trial], form: Form, is_alone: bool) -> str | None:
    """The mistake in this form's own code that explains all these trials."""
    first = next(trial for trial in trials if trial.has_failed)
    if first.error:
        return _UNSUMMED if first.went_back and _cannot_add(first, form) else None
    if not first.went_back:
        return _swapped(trials, form)
    # A rule has a line for each operand, and the mistake may be in only one of them.
    wrong = {trial.program.names[x] for trial in trials for x, _ in trial.wrong}
    cause = _confirmed(trials, lambda trial: _of_the_wiring(trial, form), wrong)
    if cause or not is_alone:  # A wrong formula would have shown when the op was alone.
        return cause
    cause = _confirmed(trials, lambda trial: _of_the_formula(trial, form), wrong)
    return cause or _scaled(trials, wrong)


def in_the_graph(trials: Sequence[Trial]) -> str | None:
    """The mistake in the backward loop that explains all these trials."""
    return _confirmed(trials, _of_the_loop, set(trials[0].program.names.values()))


def _confirmed(
    trials: Sequence[Trial], mistakes: Callable[[Trial], Mistakes], names: set[str]
) -> str | None:
    """The first mistake that gives the engine's gradients for the leaves with these names.

    The trials are one program on several operands, so their mistakes come in the same order.
    """
    if not all(trial.gradients for trial in trials):
        return None

    def fits(trial: Trial, replay: Replay) -> bool:
        made = replay.gradients()
        leaves = [x for x in trial.gradients if trial.program.names[x] in names]
        return all(trial.gradients[x].agrees(made[x]) for x in leaves)

    for made in zip(*map(mistakes, trials)):
        with contextlib.suppress(ValueError):  # The mistake may not suit these shapes.
            if all(fits(trial, replay) for trial, (_, replay) in zip(trials, made)):
                return str(made[0][0])
    return None


def _uses(trial: Trial, form: Form) -> list[Node]:
    return [node for node, (used, _) in trial.program.steps.items() if used is form]


def _with_rule(trial: Trial, form: Form, rule: Callable[[Node, Array], list[Array]]) -> Replay:
    rules: dict[Node, Rule] = {node: partial(rule, node) for node in _uses(trial, form)}
    return Replay(trial.program.root, rules=rules)


def _local(node: Node, gradient: Array) -> list[Array]:
    return contributions(node, np.ones_like(gradient))


def _of_the_wiring(trial: Trial, form: Form) -> Mistakes:
    root, nodes = trial.program.root, _uses(trial, form)
    yield (
        "No gradient gets through this op. Its result must list each operand as a child, and keep "
        "a backward rule that gives each one its contribution.",
        Replay(root, factors=dict.fromkeys(nodes, 0.0)),
    )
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
            Replay(root, seen={node: (node.op.forward(y, *rest), y, *rest)}),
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
    places = node.op.forward(numbered, *node.seen[2:], **node.settings)
    result.flat[np.asarray(places, int)] = gradient
    return [result]


def _cannot_add(trial: Trial, form: Form) -> bool:
    """Whether adding a contribution that was not summed raises the engine's very error."""
    node = _uses(trial, form)[0]
    for operand in node.seen[1:] if form.broadcasts else ():
        try:
            total = np.zeros(np.shape(operand))
            total += node.raw
        except ValueError as error:
            if str(error) == str(trial.error):
                return True
    return False


def _swapped(trials: Sequence[Trial], form: Form) -> str | None:
    if len(form.arguments) != 2 or not (form.is_reflected or len(form.shapes) == 2):
        return None
    swapped = replace(form, arguments=form.arguments[::-1], meaning="")
    for trial in trials:
        node = _uses(trial, form)[0]
        with contextlib.suppress(ValueError, KeyError):
            made = swapped(*(x.raw for x in trial.program.steps[node][1]))
            if trial.values[node].agrees(made):
                continue
        return None
    if form.is_reflected:
        return (
            f"The operands are swapped in the reflected operator: {form.source('a')} gives "
            f"{swapped.source('a')}. In a reflected method, self is the operand on the right."
        )
    return "The operands are swapped."


def _scaled(trials: Sequence[Trial], wrong: set[str]) -> str | None:
    """A constant factor, which must be the same on all the operands that were tried."""
    readings = [r for t in trials for x, r in t.gradients.items() if t.program.names[x] in wrong]
    got = joined([0.0 if x.got is None else x.got for x in readings])
    right = joined([x.right for x in readings])
    if got.size != right.size or right.size < 2:
        return None
    factor = got @ right / (right @ right)
    if not factor or not all(x.agrees(factor * x.right) for x in readings):
        return None
    return f"The gradient is off by a constant factor: it is {factor:.4g} times the right one."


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
    yield (
        "Only the root's rule has any effect. Run every node's rule in reverse topological order, "
        "from the root back to the leaves.",
        Replay(root, order=[root]),
    )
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
