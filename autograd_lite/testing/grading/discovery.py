"""Find out which forms an engine has, how it spells them, and what it means by them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from types import CodeType

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.testing.grading.forms import Form
from autograd_lite.testing.grading.programs import Program, leaf
from autograd_lite.testing.grading.subject import Subject, calls
from autograd_lite.testing.grading.trials import (
    NoResultError,
    Trial,
    engine_frames,
    is_deliberate,
    lacks_an_argument,
)

# A fitted number must be plausible. With a slope of 1, a leaky ReLU would do nothing.
_LARGEST = {"relu": 0.35, "leaky_relu": 0.9, "elu": 3.0}


@dataclass(eq=False)
class Offer:
    """A form that the engine has, with the operands to try it on."""

    form: Form
    points: list[list[Array]]
    code: list[CodeType]  # These are the engine's functions that compute it.
    convention: str = ""  # This is what the engine means by it, where we mean something else.

    def is_built_on(self, other: Offer) -> bool:
        """Whether this form calls the other, as `a - b` may call `a + (-b)`."""
        return bool(other.code) and set(other.code) < set(self.code)


def discover(subject: Subject, forms: Sequence[Form], seed: int) -> list[Offer]:
    offers: list[Offer] = []
    for number, form in enumerate(forms):
        points = list(form.points(np.random.default_rng([seed, number])))
        is_extra = not form.is_reflected and any(x.form.op == form.op for x in offers)
        for written in subject.ways_to_write(form):
            if offer := _offer(subject, written, points, is_extra):
                offers.append(offer)
                break
    return offers


def _offer(subject: Subject, form: Form, points: list[list[Array]], is_extra: bool) -> Offer | None:
    plain = replace(form, meaning=form.meanings[0].format(k=0.01))
    trials, kept = [], []
    for point in points:
        program = Program()
        program.apply(plain, *map(leaf, point))
        trial = Trial(subject, program, subject.tolerance).forward()
        if not (trial.is_declined or (trial.error and _declines(trial.error, form, is_extra))):
            trials.append(trial)
            kept.append(point)
    if not trials:
        return None
    code = calls(trials[0].program.lines()[0], trials[0].scope)
    if not any(trial.error for trial in trials):
        for meaning in _meanings(form, trials):
            meant = replace(form, meaning=meaning)
            if all(x.values[x.program.root].agrees(meant(*p)) for x, p in zip(trials, kept)):
                is_ours = form.meanings[0] in meaning
                return Offer(meant, kept, code, "" if is_ours else meaning)
    return Offer(plain, kept, code)


def _declines(error: BaseException, form: Form, is_extra: bool) -> bool:
    """Whether this error only says that the engine does not offer the form.

    An extra form, such as `a + 3`, belongs to an op that the engine has in another form.
    """
    if form.is_optional or isinstance(error, NotImplementedError):
        return True
    if isinstance(error, NoResultError):
        return is_extra
    depth = len(engine_frames(error))
    if is_deliberate(error):  # But an operator that another op refuses to serve is broken.
        return is_extra or depth == 1 or "." in form.spelling
    if lacks_an_argument(error):  # A method may take more arguments, but an operator cannot.
        return "." in form.spelling
    return isinstance(error, TypeError | AttributeError) and (is_extra or depth == 0)


def _meanings(form: Form, trials: Sequence[Trial]) -> Iterator[str]:
    """What the form may mean, with any number in it fitted to the engine's values."""
    got = [np.asarray(trial.values[trial.program.root].got) for trial in trials]
    points = [[x.raw for x in trial.program.leaves] for trial in trials]
    for meaning in form.meanings:
        if "{k}" in meaning:
            at_0, at_1 = (
                np.ravel([replace(form, meaning=meaning.format(k=k))(*p) for p in points])
                for k in (0, 1)
            )
            if sum(x.size for x in got) != at_0.size:
                continue
            change = at_1 - at_0
            k = change @ (np.concatenate(got, axis=None) - at_0) / (change @ change)
            if not 0 < k < _LARGEST[form.op]:
                continue
            meaning = meaning.format(k=f"{k:.6g}")
        shape = np.shape(replace(form, meaning=meaning)(*points[0]))
        keeps_axes = got[0].ndim > len(shape) and got[0].squeeze().shape == shape
        yield f"reshape({meaning}, {got[0].shape})" if keeps_axes else meaning
