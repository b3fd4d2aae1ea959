"""`EngineSuite`: the checks of `grade`, as tests for pytest."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar
from unittest import SkipTest

from autograd_lite.engine import Function
from autograd_lite.testing.grading.checks import CHECKS
from autograd_lite.testing.grading.examination import grade
from autograd_lite.testing.grading.forms import catalogue
from autograd_lite.testing.grading.report import Finding, Grade

if TYPE_CHECKING:
    import pytest


class EngineSuite:
    """Subclass this in a test file. The class attributes are the arguments of `grade`.

    An op that the engine lacks is skipped, and a hard case that it fails is an expected failure.

    >>> class TestMine(ag.testing.EngineSuite):
    ...     engine = ag.Value
    >>> TestMine().test_op("tanh")
    """

    engine: ClassVar[object] = None
    make: ClassVar[Function | None] = None
    value: ClassVar[Function | None] = None
    grad: ClassVar[Function | None] = None
    backward: ClassVar[Function | None] = None
    arrays: ClassVar[bool] = False
    seed: ClassVar[int] = 0

    @classmethod
    @functools.cache
    def report(cls) -> Grade:
        functions = {role: getattr(cls, role) for role in ("make", "value", "grad", "backward")}
        return grade(cls.engine, **functions, arrays=cls.arrays, seed=cls.seed)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if metafunc.function is EngineSuite.test_op:
            metafunc.parametrize("op", list(dict.fromkeys(x.op for x in catalogue(self.arrays))))
        if metafunc.function is EngineSuite.test_graph:
            metafunc.parametrize("check", CHECKS)

    def test_the_engine_can_be_graded(self) -> None:
        if self.report().verdict == "unreadable":
            raise AssertionError(" ".join(self.report().notes))

    def test_op(self, op: str) -> None:
        report = self.report()
        _fail_on(x for x in report.findings if x.op == op)
        if op not in report.passed:
            raise SkipTest("It waits for another fix." if op in report.blocked else "It is absent.")

    def test_graph(self, check: str) -> None:
        report = self.report()
        _fail_on(x for x in report.findings if x.op is None and x.check == check)
        if check not in report.checked:
            raise SkipTest("It does not apply, or it waits for another fix.")

    def test_hard_cases(self) -> None:
        import pytest  # Only those who run these tests need to have it.

        if fragile := [x.title for x in self.report().findings if x.kind == "fragile"]:
            pytest.xfail(" ".join(fragile))


def _fail_on(findings: Iterable[Finding]) -> None:
    __tracebackhide__ = True  # This tells pytest to show the finding, and not our code.
    if faults := [str(x) for x in findings if x.kind != "fragile"]:
        raise AssertionError("\n\n".join(faults))
