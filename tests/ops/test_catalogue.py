"""Every op, against finite differences, to second order."""

import shutil

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import autograd_lite as ag
from autograd_lite import testing
from autograd_lite.engine import OPS
from autograd_lite.ops.facts import Curve
from tests.ops.cases import NOT_IN_C, cases

FLAT = {"sign", "step"}  # their slope is zero wherever they have one
RULES = [
    (name, position)
    for name, op in OPS.items()
    for position, rule in enumerate(op.rules)
    if rule is not None and name not in FLAT
]


def check(name, order, **options):
    """Draws points for each of the op's cases, and returns the statuses that came."""
    statuses = set()
    for f, shapes in cases(name):
        if order == 2:
            f = ag.grad(lambda *xs, f=f: ag.sum(ag.sin(f(*xs))), tuple(range(len(shapes))))
        drawn = [testing.arrays(shape, *Curve.of(OPS[name]).domain) for shape in shapes]

        @settings(max_examples=settings().max_examples // (2 * order), **options)
        @given(st.just(f), st.tuples(*drawn))
        def holds(f, point):
            statuses.add(ag.gradcheck(f, *(x if x.shape else float(x) for x in point)).status)

        holds()
    return statuses


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", OPS)
def test_each_rule_agrees_with_finite_differences(name, order):
    assert "ok" in check(name, order)


@pytest.mark.parametrize("factor", [-1.0, 1.01])
@pytest.mark.parametrize("name, position", RULES)
def test_that_property_catches_a_corrupted_rule(name, position, factor, monkeypatch):
    op = OPS[name]
    rules = list(op.rules)

    def corrupted(*args, rule=rules[position], **options):
        share = rule(*args, **options)
        return [factor * part for part in share] if op.variadic else factor * share

    rules[position] = corrupted
    monkeypatch.setattr(op, "rules", tuple(rules))
    with pytest.raises(ag.GradientError, match=f"rule of the op {name} "):
        check(name, 1, phases=[Phase.generate], report_multiple_bugs=False)


SPECIAL = np.array([0.0, -0.0, 0.5, -1.0, 1.0, 2.0, -8.0, 1000.0, -1000.0, np.inf, -np.inf, np.nan])
ELEMENTWISE = [name for name, op in OPS.items() if op.elementwise]


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_floats_arrays_and_compiled_code_agree_on_special_numbers(name):
    op = OPS[name]
    count = len(op.rules)
    columns = [x.ravel() for x in np.meshgrid(*[SPECIAL[:: 1 + count // 3]] * count)]

    def f(*xs):
        return op(*xs), *ag.grad(lambda *xs: ag.sum(op(*xs)), tuple(range(count)))(*xs)

    expected, compiled = np.array(f(*columns)), ag.jit(f)
    rows = np.transpose(columns).tolist()
    found = [np.transpose([run(*row) for row in rows]) for run in (f, compiled)]
    found += [compiled(*columns)] + ([ag.jit(f, "c")(*columns)] if shutil.which("cc") else [])
    for results in found:
        np.testing.assert_allclose(results, expected, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("name", [name for name in OPS if name not in ELEMENTWISE])
def test_compiled_structural_ops_agree_with_eager(name):
    def f(points):
        return [
            ag.value_and_grad(lambda xs, g=g: ag.sum(ag.sin(g(*xs))))(point)
            for (g, _), point in zip(cases(name), points)
        ]

    random = np.random.default_rng(0)
    for backend in ["numpy"] + ["c"] * bool(shutil.which("cc") and name not in NOT_IN_C):
        compiled = ag.jit(f, backend)
        for _ in range(2):
            points = [[random.normal(size=shape) for shape in shapes] for _, shapes in cases(name)]
            for (value, slopes), (right, right_slopes) in zip(compiled(points), f(points)):
                for one, other in zip([value, *slopes], [right, *right_slopes]):
                    np.testing.assert_allclose(one, other, atol=1e-12, strict=True)
