"""Recurrence against backpropagation through time as the books write it, and differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import autograd_lite as ag
import nn

# Of examples, steps, features and units; and a seed.
PROBLEMS = st.tuples(*(st.integers(1, most) for most in (3, 7, 3, 3, 2**16)))


def problem(kind, sizes, **options):
    *shape, units, seed = sizes
    random = np.random.default_rng(seed)
    model = nn.Sequential([nn.Input(shape[1:]), kind(units, dtype="float64", **options)])
    model.set_weights([random.uniform(-1, 1, w.shape) for w in model.get_weights()])
    x = random.normal(size=shape)
    return model, x, random.normal(size=model.predict(x).shape)


def assert_agree(model, x, y, prediction, gradients):
    for ours, right in zip([model.predict(x), *model.gradients(x, y)], [prediction, *gradients]):
        np.testing.assert_allclose(ours, right, rtol=1e-9, atol=1e-11, strict=True)


def summed_over_time(x, states, slopes):
    """The gradients of W, U and b, from each step's input, last state and ∂L/∂a."""
    kernels = [np.einsum("tij,tik->jk", read, slopes) for read in (x.swapaxes(0, 1), states)]
    return *kernels, np.sum(slopes, (0, 1))


@given(PROBLEMS)
def test_a_linear_recurrence_is_a_sum_of_powers(sizes):
    model, x, y = problem(nn.SimpleRNN, sizes, activation=None)
    (W, U, b), steps = model.get_weights(), x.shape[1]
    powers = [np.linalg.matrix_power(U, n) for n in range(steps)]
    h = [
        sum(((x[:, k] @ W + b) @ powers[t - 1 - k] for k in range(t)), 0 * y)
        for t in range(steps + 1)
    ]
    slopes = [(h[-1] - y) @ power.T for power in powers[::-1]]
    assert_agree(model, x, y, h[-1], summed_over_time(x, h[:-1], slopes))


@given(PROBLEMS)
def test_an_lstm_has_the_books_gradients(sizes):
    model, x, y = problem(nn.LSTM, sizes, return_sequences=True)
    (W, U, b), steps = model.get_weights(), range(x.shape[1])
    h, c, gates = [0 * y[:, 0]], [0 * y[:, 0]], []
    for t in steps:
        i, f, g, o = np.hsplit(x[:, t] @ W + h[t] @ U + b, 4)
        i, f, g, o = expit(i), expit(f), np.tanh(g), expit(o)
        gates.append((i, f, g, o))
        c.append(f * c[t] + i * g)
        h.append(o * np.tanh(c[t + 1]))
    slopes, dh, dc = [], 0, 0
    for t in reversed(steps):
        (i, f, g, o), shown = gates[t], np.tanh(c[t + 1])
        dh = dh + h[t + 1] - y[:, t]
        dc = dc + dh * o * (1 - shown**2)
        da = [dc * g * i * (1 - i), dc * c[t] * f * (1 - f), dc * i * (1 - g**2)]
        slopes.insert(0, np.hstack([*da, dh * shown * o * (1 - o)]))
        dh, dc = slopes[0] @ U.T, dc * f
    assert_agree(model, x, y, np.stack(h[1:], 1), summed_over_time(x, h[:-1], slopes))


@pytest.mark.parametrize("kind", [nn.SimpleRNN, nn.LSTM])
@settings(max_examples=4)
@given(st.integers(0, 2**16))
def test_second_derivatives_agree_with_differences(kind, seed):
    model, x, y = problem(kind, (1, 3, 2, 2, seed))
    assert ag.gradcheck(ag.grad(lambda x: ag.sum((model(x) - y) ** 2)), x).status == "ok"
