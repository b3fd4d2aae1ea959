"""Results that others have published: NIST's certified fits, and Prince's and Mazur's examples."""

import json
import re

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import autograd_lite as ag

NIST = {
    "Chwirut2": lambda b, x: np.exp(-b[0] * x) / (b[1] + b[2] * x),
    "Eckerle4": lambda b, x: b[0] / b[1] * np.exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Misra1a": lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
    "Rat43": lambda b, x: b[0] / (1 + np.exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Thurber": lambda b, x: (
        (b[0] + b[1] * x + b[2] * x**2 + b[3] * x**3) / (1 + b[4] * x + b[5] * x**2 + b[6] * x**3)
    ),
}


@pytest.fixture
def published(shared_data):
    return json.loads((shared_data / "published.json").read_text())


@pytest.mark.parametrize("name", NIST)
def test_least_squares_reaches_the_certified_values(name, shared_data):
    path = shared_data / "nist" / f"{name}.dat"
    rows = re.findall(r"^\s+b\d = (.*)$", path.read_text(), re.MULTILINE)
    *starts, certified, deviations = np.loadtxt(rows, unpack=True)
    y, x = np.loadtxt(path, skiprows=60, unpack=True)

    def residual(b):
        return NIST[name](b, x) - y

    tight = dict.fromkeys(["ftol", "xtol", "gtol"], 1e-14)
    for start in starts:
        with np.errstate(all="ignore"):
            fit = scipy.optimize.least_squares(residual, start, ag.jacobian(residual), **tight)
        assert_allclose(fit.x, certified, rtol=1e-6)
        variance = 2 * fit.cost / (len(x) - len(start))
        assert_allclose(
            np.sqrt(variance * np.diag(np.linalg.inv(fit.jac.T @ fit.jac))), deviations, rtol=1e-5
        )


def test_minimize_takes_the_transforms_as_they_are():
    def rosenbrock(x):
        return ag.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    start, hessian = np.array([-1.2, 1.0, 0.5]), ag.hessian(rosenbrock)
    assert_allclose(hessian(start), scipy.optimize.rosen_hess(start))
    fit = scipy.optimize.minimize(
        ag.value_and_grad(rosenbrock), start, jac=True, hess=hessian, method="trust-exact"
    )
    assert_allclose(fit.x, 1, atol=1e-5)


def shallow(theta, phi, x):
    return phi[0] + ag.relu(theta[:, 0] + np.outer(x, theta[:, 1])) @ phi[1:]


def arrays(example, *names):
    return [np.array(example["inputs"][name]) for name in names]


def test_princes_examples(published):
    example = published["udl_3_1_shallow"]
    theta, phi, x, y = arrays(example, "theta", "phi", "x", "y")
    loss, slopes = ag.value_and_grad(lambda *p: ag.sum((shallow(*p, x) - y) ** 2), (0, 1))(
        theta, phi
    )
    for value, name in zip([loss, *slopes], ["loss", "grad_theta", "grad_phi"]):
        assert_allclose(value, example["recomputed"][name], rtol=1e-12)

    example = published["udl_6_2_linear"]
    phi, x, y = arrays(example, "phi", "x", "y")
    loss, slope = ag.value_and_grad(lambda p: ag.sum((p[0] + p[1] * x - y) ** 2))(phi)
    assert_allclose(
        [loss, *slope], [example["recomputed"]["loss"], *example["recomputed"]["grad_phi"]]
    )

    example = published["udl_fig_3_3"]
    assert_allclose(shallow(*arrays(example, "theta", "phi", "x")), example["recomputed"]["y"])


def test_mazurs_example(published):
    x, target, W1, W2, b1, b2, rate = arrays(
        published["mazur"], "x", "target", "W1", "W2", "b1", "b2", "lr"
    )
    expected = published["mazur"]["recomputed"]

    def error(W1, W2):
        return 0.5 * ag.sum((target - ag.sigmoid(W2 @ ag.sigmoid(W1 @ x + b1) + b2)) ** 2)

    gradients = ag.jit(ag.grad(error, (0, 1)))
    assert_allclose(ag.grad(error, (0, 1))(W1, W2), [expected["grad_W1"], expected["grad_W2"]])
    errors = [error(W1, W2)]
    for step in range(1, 10_001):
        W1, W2 = (W - rate * slope for W, slope in zip((W1, W2), gradients(W1, W2)))
        errors += [error(W1, W2)] if step in (1, 10_000) else []
    assert_allclose(
        errors, [expected[f"error{x}"] for x in ("", "_after_1", "_after_10000")], rtol=1e-9
    )
