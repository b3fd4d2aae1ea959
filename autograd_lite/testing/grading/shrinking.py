"""Make a failing program as short as it can be, while it still shows the same fault."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from autograd_lite.engine import Node
from autograd_lite.testing.grading.forms import BASICS
from autograd_lite.testing.grading.programs import Program, leaf
from autograd_lite.testing.grading.trials import Trial

_TAKE_ANY_NUMBER = (*BASICS, "sum", "mean")


def shortest(trial: Trial, is_same_fault: Callable[[Trial], bool]) -> Trial:
    """Take the shortest neighbour that fails on every run, until there is none."""
    for program in sorted(_neighbours(trial.program), key=_length):
        if _length(program) < _length(trial.program):
            shorter = trial.again(program)
            if shorter.has_failed and is_same_fault(shorter) and not shorter.is_flaky:
                return shortest(shorter, is_same_fault)
    return trial


def _length(program: Program) -> tuple[int, int]:
    return len(program.steps), len(program.leaves)


def _neighbours(program: Program) -> Iterator[Program]:
    """The programs in which one node gives way to an earlier one, or to a leaf of its value."""
    nodes = [*program.leaves, *program.steps]
    for at, old in enumerate(nodes):
        for new in [*nodes[:at], leaf(old.raw)]:
            if new.shape == old.shape and (changed := _replaced(program, old, new)):
                yield changed


def _replaced(program: Program, old: Node, new: Node) -> Program | None:
    """The program with `new` in place of `old`, unless an op then gets unsuitable numbers."""
    changed, moved = Program(), {old: new}
    for result, (form, operands) in program.steps.items():
        if result is old:
            continue
        if not any(x in moved for x in operands):
            changed.steps[result] = form, operands
            continue
        is_suitable = all(form.accepts(moved[x].raw) for x in operands if x in moved)
        if form.has_ties or not (is_suitable or form.op in _TAKE_ANY_NUMBER):
            return None
        moved[result] = changed.apply(form, *(moved.get(x, x) for x in operands))
    changed.root = moved[program.root]
    return changed.closed(None) if changed.root in changed.steps else None
