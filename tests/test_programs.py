"""Whole programs, drawn at random, give the same numbers however they are run."""

import shutil

import numpy as np
import pytest
from hypothesis import Phase, event, given, note, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import autograd_lite as ag
import nn
from autograd_lite.engine import OPS, raw
from autograd_lite.ops.facts import Curve
from tests.ops.cases import cases

ROWS = 7, 9  # a derivation is traced on fewer
# Comparisons have an odd offset, so that rounding cannot decide them.
STEPS = """
    {0} + {1}; {0} - {1}; {0} * {1}; {0} / (2 + ag.sin({1})); -{0}; 2 * {0} + 0; ag.tanh({0} @ {1})
    {0}.T; ag.transpose({0}, (0, 1)); {0}.reshape(-1); {0}.reshape(-1, 3); {0}[None]; {0}[..., None]
    np.moveaxis({0}, 0, -1); np.concatenate([{0}, {1}]); np.concatenate([{0}, {1}], -1)
    np.stack([{0}, {1}], -1); np.roll({0}, 1, 0); np.flip({0}); np.repeat({0}, 2, -1); np.tril({0})
    np.pad({0}, 1); np.tile({0}, 2); np.diagonal({0}); np.array([{0}.sum(), 1.5, {1}.mean()]) * b
    {0} > 0.137; {0} < {1} + 0.137; ({0} > 0.137)[::-1] + ({1} > -0.29); ({0} > 0.137) * {1}
    ({0} > 0.137) & ~({1} > 0.71); ag.where({0} > 0.137, {0}, {1}); np.where({0} < 0.137, 0.5, {1})
    ag.where({0} > 0.137, ag.sqrt({0} - 0.1), {1}); ag.relu({0} - 0.137); ag.clip({0}, -0.31, 0.47)
    {0}.sum(0); {0}.sum(-1, keepdims=True); {0}.mean(); {0}.mean(0); {0}.max(0); {0}.min(-1)
    ag.var({0}, 0, ddof=1); ag.prod(ag.cos({0}), -1); ag.prod(ag.cos({0}).T, 0); ag.softmax({0}, 0)
    ag.logsumexp({0}, -1); ag.norm({0} + 0.137); {0}.sum() / len({0}); np.cumsum({0}, 0) / 4
    np.sort({0}, 0); np.einsum('ij,ik->jk', {0}, {1}) / 4; np.cross({0}, {1}); np.diff({0}, axis=0)
    {0}[1:]; {0}[:-1]; {0}[1:] - {0}[:-1]; {0}[::-1]; {0}[::2]; {0}[:3]; {0}[-2:]; {0}[0]; {0}[-1]
    {0}[..., 1]; {0}[..., [2, 0, 2]]; {0}[[1, 1, 0]]; {0}[1:, :2]; {0}[4]
    {0}[:4] * {1}[-4:]; {0} * p[np.argmax(p[:, 0])]
    ag.tanh({0} @ w); {0} * b; {0} + w[0, 1]; np.linalg.solve(w @ w.T + np.eye(3), {0}.T)
    np.pad({0}, 1, 'reflect'); np.pad({0}, (2, 0), 'mean'); np.vstack([{1}, {0}, b]); np.trace({0})
    np.median({0}, 0); np.kron({0}, b); np.diag({0}); np.diff({0}, axis=0, prepend=0); {0} % 0.713
    np.array_split({0}, [2])[1]; np.tensordot({0}, {1}, (0, 0)) / 4; np.einsum('...i,i', {0}, b)
    np.broadcast_to({0}, {1}.shape); np.isfinite({0}) * {1}; ({0} > 0.137).sum(0) / 4
    np.linalg.cholesky({0} @ {0}.T + 2 * np.diag(ag.cos({0}[:, 0]) ** 2 + 1))
    {0}.ravel('F'); np.linalg.det(w + {0}); np.delete({0}, 1, 0); np.rot90({0})
    np.linalg.slogdet({0}.T @ {0} + np.eye(3))[1]; np.linalg.norm({0} + b, 1); np.append({0}, {1})
    ag.grad(lambda u: ag.sum(ag.sin(u * {1})))({0}); ag.grad(lambda u: ag.mean(ag.tanh(u @ w)))({0})
    ag.jvp(lambda u: ag.sin(u) * b, {0}, {1})[1]; ag.vjp(lambda u: u + u, {0}, {1})[1]
    ag.hessian(lambda u: ag.mean(ag.sin({0} * u)))(b); ag.jit(lambda u: ag.cos(u) * {1})({0})
"""
STEPS = [step.strip() for step in STEPS.strip().replace("\n", ";").split(";")]
CATALOGUE = [
    f"catalogued({name!r}, {at}, {{0}}, {{1}})"
    for name in OPS
    for at in range(1 if OPS[name].elementwise else len(cases(name)))
]


def catalogued(name, case, *values):
    """An op of the catalogue, on operands that are made to fit its domain and its shapes."""
    op, (f, shapes) = OPS[name], cases(name)[case]
    low, high = Curve.of(op).domain
    if op.elementwise:
        f, operands = op, [1.0 * values[at % 2] + 0.137 * (at + 1) for at in range(len(op.rules))]
    else:
        waves = [np.cos(np.arange(np.prod(shape))).reshape(shape) for shape in shapes]
        operands = [ag.mean(values[at % 2]) + wave for at, wave in enumerate(waves)]
    return ag.tanh(f(*(low + (high - low) * ag.sigmoid(x) for x in operands)) / 4)


def numbers(seed, rows):
    random = np.random.default_rng([seed, rows])
    return [random.normal(size=shape) * 0.7 for shape in [(rows, 3), (rows, 3), (3, 3), (3,)]]


class Program:
    """Lines on targets y, predictions p, a kernel w and a bias b. Every line adds to the loss."""

    def __init__(self, drawn):
        self.lines = []
        trials = [self.start(*numbers(0, rows)) for rows in ROWS]
        for step, *distances in drawn:
            names = ["w", "y", "p", *(f"t{at}" for at in range(len(self.lines)))]
            line = step.format(*(names[~(x % len(names))] for x in distances))
            try:
                values = [eval(line, dict(trial)) for trial in trials]
            except (ValueError, TypeError, IndexError, AttributeError):
                continue  # the shapes do not fit
            if all(0 < np.size(x) < 300 and np.abs(raw(x)).max() < 30 for x in values):
                for trial, value in zip(trials, values):
                    trial[f"t{len(self.lines)}"] = value
                self.lines.append(line)

    def start(self, x, y, w, b):
        w, b = ag.Tensor(w), ag.Tensor(b)
        return self.scope(ag.Tensor(y), x @ w + b, w, b)

    def scope(self, y, p, w, b):
        return {"np": np, "ag": ag, "catalogued": catalogued, "y": y, "p": p, "w": w, "b": b}

    def loss(self, y, p, w, b):
        scope, total = self.scope(y, p, w, b), ag.mean(y * p)
        for at, line in enumerate(self.lines):
            scope[f"t{at}"] = value = eval(line, dict(scope))
            total = total + ag.mean(ag.sin(1.0 * value + at))
        return total

    def __repr__(self):
        return "\n".join(f"t{at} = {line}" for at, line in enumerate(self.lines))


steps = st.one_of(*[st.sampled_from(STEPS).map(str)] * 2, st.sampled_from(STEPS + CATALOGUE))
programs = st.lists(
    st.tuples(steps, st.integers(0, 2), st.integers(0, 4)), min_size=3, max_size=9
).map(Program)


def assert_agree(found, expected, way):
    for one, other in zip([found[0], *found[1]], [expected[0], *expected[1]], strict=True):
        assert np.shape(one) == np.shape(other), way
        assert_allclose(one, other, rtol=1e-7, atol=1e-9, equal_nan=False, err_msg=way)


def printed(derivation):
    note(source := derivation.python())
    exec(source, module := {})
    return module["backprop"]


def check(program, seed, with_c):
    """Compares every way of running it with the eager one, and returns those that refused."""
    x, y, w, b = numbers(seed, ROWS[seed % 2])
    held, refused = ag.Tensor(np.zeros(3)), []

    def loss(w, shift, x, y):  # the bias is closed over
        return program.loss(ag.Tensor(y, "y"), x @ w + held + shift, w, held + shift)

    both, zero = ag.value_and_grad(loss, (0, 1)), np.zeros(3)
    compiled = {way: ag.jit(both, way) for way in ["numpy"] + ["c"] * with_c}
    for way, f in list(compiled.items()):
        try:
            if way == "numpy":  # C would take too long to compile twice
                f(w, b, *numbers(seed, ROWS[1 - seed % 2])[:2])
            f(w.T + 0.1, b, y, x)  # so that it is traced on other numbers
        except NotImplementedError as error:
            assert way == "c" and "no C form" in str(error)
            refused.append(way)
            del compiled[way]
    held.data = b
    expected = both(w, zero, x, y)
    for way, f in compiled.items():
        assert_agree(f(w, zero, x, y), expected, way)

    _, _, dw, db = numbers(seed + 1, 1)
    ahead, behind = (both(w + h * dw, h * db, x, y)[0] for h in (1e-6, -1e-6))
    left, right = (expected[0] - behind) / 1e-6, (ahead - expected[0]) / 1e-6
    if abs(left - right) < 1e-3:
        slope = np.vdot(expected[1][0], dw) + np.vdot(expected[1][1], db)
        assert slope == pytest.approx((left + right) / 2, rel=1e-5, abs=1e-7 + abs(left - right))
    else:
        refused.append("differences")  # a kink lies within the step

    model = nn.Sequential([nn.Input(3), layer := nn.Dense(3, dtype="float64")])
    try:
        rules = nn.derive(model, lambda y, p: program.loss(y, p, layer.kernel, layer.bias))
    except ValueError as error:
        if "No formula can be printed" not in str(error):
            raise
        refused.append("a formula for n rows")
        held.label = "b"
        value, found = printed(ag.derive(loss(ag.Tensor(w, "w"), zero, x, y)))(w=w, b=b, y=y)
        assert_agree((value, [found["w"], found["b"]]), expected, "python for these rows")
    else:
        assert_agree(printed(rules)(x, y, [w, b]), expected, "python")
    return refused


# A program is short already, and shrinking one takes minutes.
@settings(max_examples=3 * settings().max_examples, phases=[Phase.generate])
@given(programs, st.integers(0, 10**6))
def test_eager_compiled_and_printed_programs_agree_with_differences(program, seed):
    for way in check(program, seed, with_c=seed % 4 == 0 and bool(shutil.which("cc"))):
        event(f"{way} refused")
