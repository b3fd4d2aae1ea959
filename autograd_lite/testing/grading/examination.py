"""`grade`: check each op alone, then beside another, and then the graph."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Sequence

import numpy as np

from autograd_lite.core.mode import switch
from autograd_lite.engine import OPS, Function
from autograd_lite.testing.grading import causes, checks, random_programs
from autograd_lite.testing.grading.discovery import Offer, discover
from autograd_lite.testing.grading.failures import Failure, distinct
from autograd_lite.testing.grading.forms import BASICS, Form, catalogue, one_entry_catalogue
from autograd_lite.testing.grading.hard_cases import fragilities
from autograd_lite.testing.grading.programs import Program
from autograd_lite.testing.grading.report import Grade
from autograd_lite.testing.grading.subject import ARRAYS_HINT, Subject, UnusableError, name_of
from autograd_lite.testing.grading.trials import Trial, is_deliberate
from autograd_lite.testing.strategies import load_hypothesis

# An error that is too small to matter in one op can grow in a program. It is no fault of the graph.
_GROWTH = 30


def grade(
    engine: object,
    *,
    make: Function | None = None,
    value: Function | None = None,
    grad: Function | None = None,
    backward: Function | None = None,
    arrays: bool = False,
    seed: int = 0,
) -> Grade:
    """Test your own autodiff class, and report each fault with a short program that shows it.

    By default a leaf is `engine(number)`, its value is `.data`, and its gradient is `.grad` after
    `root.backward()`. The functions `make(number)`, `value(node)`, `grad(node)` and
    `backward(root)` replace those. With `arrays=True`, the leaves are NumPy arrays.

    >>> report = ag.testing.grade(ag.Value)
    >>> report.ok, report.passed[:3]
    (True, ['add', 'multiply', 'subtract'])
    """
    load_hypothesis()
    functions = {"make": make, "value": value, "grad": grad, "backward": backward}
    given = {role: x for role, x in functions.items() if x is not None}
    for role, function in {"make": engine, **given}.items():
        if not callable(function):
            name = role if role in given else "engine"
            raise TypeError(f"{name} must be a class or a function, not {function!r}.")
    with (
        contextlib.redirect_stdout(io.StringIO()),  # Learners print from inside their ops.
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
        switch(recording=True),
    ):
        warnings.simplefilter("ignore")
        try:
            subject = Subject(engine, given, arrays)
        except UnusableError as error:
            return Grade(name_of(engine), notes=[str(error)])
        report = _Examination(subject, catalogue(arrays), seed).report()
        if report.verdict == "unreadable" and report.blocked:
            return _on_one_entry(subject, report, seed)
        return report


def _on_one_entry(subject: Subject, untested: Grade, seed: int) -> Grade:
    """Grade an engine that has ops, but no way to start backward from a larger array."""
    report = _Examination(subject, one_entry_catalogue(), seed).report()
    if report.verdict == "unreadable":
        return untested
    report.blocked += [op for op in untested.blocked if op in report.absent]
    report.absent = [op for op in report.absent if op not in report.blocked]
    report.caveats.append("Only arrays of one entry were tried. To test larger ones, add .sum().")
    return report


class _Examination:
    """All the checks of one engine.

    The *basics* are its addition and multiplication. One of them, the *helper*, joins each other op
    into longer programs. For arrays, a *closer* such as `.sum()` ends each program.
    """

    def __init__(self, subject: Subject, forms: Sequence[Form], seed: int) -> None:
        self.subject, self.seed = subject, seed
        self.offers = discover(subject, forms, seed)
        self.failures: list[Failure] = []
        self.passed: list[Offer] = []
        self.unfinished: set[Offer] = set()  # Their backward passes raise NotImplementedError.
        self.checked: set[str] = set()
        self.basics = [x for op in BASICS for x in self._plain(op)[:1]]
        self.closer: Form | None = None
        needs_a_closer = any(np.prod(shape) > 1 for form in forms for shape in form.shapes)
        if not needs_a_closer or self._choose_a_closer():
            self._check_the_ops()
            self._check_the_graph()

    def _plain(self, op: str) -> list[Offer]:
        """The offers of this op that take only nodes, all of one shape."""
        return [
            x
            for x in self.offers
            if x.form.op == op and set(x.form.arguments) <= {"a", "b"} and not x.form.broadcasts
        ]

    def _attempt(self, program: Program) -> Trial:
        """Run a program of several ops. The engine may refuse the numbers that reach one."""
        tolerance = min(self.subject.tolerance * _GROWTH, 0.1)
        trial = Trial(self.subject, program.closed(self.closer), tolerance).forward()
        if trial.error and is_deliberate(trial.error):
            trial.is_declined = True
        return trial.backward()

    def _attempt_alone(self, program: Program) -> Trial:
        """Run one op. A wrong value needs no closer to show it."""
        trial = Trial(self.subject, program, self.subject.tolerance).forward()
        if self.closer and not trial.has_failed:
            trial = Trial(self.subject, program.closed(self.closer), trial.tolerance).forward()
        return trial.backward()

    def _failure(self, check: str, build: checks.Builder, offer: Offer) -> Failure | None:
        """Run one program on each of the offer's points."""
        is_alone, trials = check in (checks.ALONE, checks.BROADCAST), []
        for point in offer.points:
            build(program := Program(), point)
            trial = self._attempt_alone(program) if is_alone else self._attempt(program)
            if not trial.is_declined:
                trials.append(trial)
        trials.sort(key=lambda x: x.went_back)  # A wrong value comes before a wrong gradient.
        if trials:
            self.checked.add(check)
        elif is_alone:
            self.unfinished.add(offer)
        return Failure(check, trials, offer) if any(x.has_failed for x in trials) else None

    def _alone(self, offer: Offer) -> Failure | None:
        check = checks.BROADCAST if offer.form.broadcasts else checks.ALONE
        return self._failure(check, checks.alone(offer.form), offer)

    def _in_company(self, offer: Offer, helper: Offer) -> Failure | None:
        for check, build in checks.in_company(offer.form, helper.form):
            if failure := self._failure(check, build, offer):
                return failure
        return None

    def _choose_a_closer(self) -> bool:
        """Find how to end a program of arrays: with a sum, with a mean, or with no reduction."""
        reductions = [x for op in ("sum", "mean") for x in self._plain(op)]
        reductions = [x for x in reductions if np.size(x.form(*x.points[0])) == 1]
        for offer in reductions + self.basics:
            self.closer = offer.form
            if not self._alone(offer) and not all(map(self._alone, self.basics)):
                return True
        for offer in reductions:
            self.closer = offer.form
            if not self._alone(offer):
                return True
        self.failures += [self._blamed([x]) for x in map(self._alone, reductions[:1]) if x]
        return False

    def _check_the_ops(self) -> None:
        for basic in self.basics[-1:]:  # This fault would show by chance in any other check.
            equal, unequal = (
                self._failure(checks.EQUAL, checks.twins(basic.form, x), basic) for x in (0, 0.05)
            )
            if equal and not unequal:
                self.failures.append(Failure(checks.EQUAL, equal.trials, None))
        helper = self._check_the_basics()
        # In an engine of arrays, the helper may fail on a lone number, such as a sum.
        takes_numbers = helper and not any(map(self._alone, self._plain(helper.form.op)[1:]))
        for offer in self.offers:
            if offer in self.basics:
                continue
            failure = self._alone(offer)
            has_numbers = () in (*offer.form.shapes, np.shape(offer.form(*offer.points[0])))
            if not failure and helper and (takes_numbers or not has_numbers):
                failure = self._in_company(offer, helper)
            self._record(offer, failure)

    def _check_the_basics(self) -> Offer | None:
        """Check addition and multiplication, and return one that can help to check other ops."""
        found = {x: self._alone(x) or self._in_company(x, x) for x in self.basics}
        helpers = [
            x for x in found if (failure := found[x]) is None or failure.check == checks.REUSED
        ]
        if helpers:
            found = {x: self._alone(x) or self._in_company(x, helpers[0]) for x in self.basics}
        failures = [x for x in found.values() if x]
        blamed = self._blamed(failures) if failures and len(failures) == len(found) else None
        if blamed and blamed.suspect and not self._is_refuted(blamed):
            self.failures.append(blamed)
        else:
            for offer, failure in found.items():
                self._record(offer, failure)
        return helpers[0] if helpers else None

    def _blamed(self, failures: Sequence[Failure]) -> Failure:
        """When no op passes, the fault is in the graph, unless they fail in different ways."""
        first, last = failures[0], failures[-1]
        if first.check != last.check or not all(x.first.went_back for x in failures):
            return first
        are_alike = first is not last and first.cause == last.cause
        if are_alike or any(causes.in_the_graph(first.trials)):
            return Failure(first.check, first.trials, None, suspect=first.offer)
        return first

    def _is_refuted(self, failure: Failure) -> bool:
        """If an op passes with a closer after it, more than the root's rule has an effect."""
        if failure.cause != causes.ONLY_THE_ROOT:
            return False
        curves = (x for x in self.offers if x.form.op in OPS and OPS[x.form.op].elementwise)
        closed = (x for x in curves if np.size(x.form(*x.points[0])) > 1)
        return any(not self._alone(x) and x not in self.unfinished for x in closed)

    def _record(self, offer: Offer, failure: Failure | None) -> None:
        if failure:
            self.failures.append(failure)
        elif offer not in self.unfinished:
            self.passed.append(offer)

    def _check_the_graph(self) -> None:
        basics = [x for x in self.basics if x in self.passed]
        if any(failure.offer is None for failure in self.failures) or not basics:
            return
        for build in checks.diamonds(basics[0].form, basics[-1].form):
            if failure := self._failure(checks.DIAMOND, build, basics[0]):
                self.failures.append(Failure(checks.DIAMOND, failure.trials, None))
                return
        if self._sound():
            self.checked.add(checks.RANDOM)
        if trial := random_programs.search(self._sound(), self._attempt, self.seed):
            self.failures.append(Failure(checks.RANDOM, [trial], None))

    def _sound(self) -> list[Offer]:
        """The offers that passed, without those whose code has failed in another form."""
        faulty = [x.offer for x in self.failures if x.offer and not x.is_fragile]
        return [
            x
            for x in self.passed
            if not x.form.is_hard
            and not any(x.form.op == y.form.op or x.is_built_on(y) for y in faulty)
        ]

    def report(self) -> Grade:
        findings = [failure.finding() for failure in distinct(self.failures, self.offers)]
        if all(failure.offer for failure in self.failures):
            findings += fragilities(self.subject, [x.form for x in self._sound()], self.closer)
        ops = list(dict.fromkeys(form.op for form in catalogue(self.subject.arrays)))
        present = {x.form.op for x in self.offers if x not in self.unfinished}
        failed = {x.op for x in self.failures if not x.is_fragile}
        passed = {x.form.op for x in self.passed} - failed
        blocked = present - passed - {x.op for x in findings if x.kind != "fragile"}
        return Grade(
            self.subject.name,
            findings,
            passed=[op for op in ops if op in passed],
            absent=[op for op in ops if op not in present],
            blocked=[op for op in ops if op in blocked],
            checked=[x for x in checks.CHECKS if x in self.checked],
            untested=self.subject.unused(
                [x.form.spelling for x in self.offers], [y for x in self.offers for y in x.code]
            ),
            notes=self._notes(),
        )

    def _notes(self) -> list[str]:
        if self.unfinished.issuperset(self.offers):
            return ["Nothing was tested: it has none of these ops."]
        if not (self.passed or self.failures):
            return ["Nothing was tested: it needs .sum(), to make a number to start backward from."]
        notes = [
            f"{x.form.source('a')} is taken as {x.convention}." for x in self.offers if x.convention
        ]
        backward = self.subject.spell("backward", "y")
        if backward != "y.backward()" and "backward" not in self.subject.given:
            notes.append(f"The backward pass is taken to be {backward}.")
        errors = [x.first.error for x in self.failures if isinstance(x.first.error, AttributeError)]
        if not self.subject.arrays and any(x.name in ("shape", "ndim", "sum") for x in errors):
            notes.append(ARRAYS_HINT)
        return notes
