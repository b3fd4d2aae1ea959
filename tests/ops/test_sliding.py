"""Convolution and pooling against their closed forms, on every back end."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_lite as ag
from autograd_lite.engine import OPS, topological_order
from autograd_lite.ops.facts import Rewriting
from nn.layers.sliding.convolution import convolve
from nn.layers.sliding.pooling import average_pool, max_pool

BACKENDS = ["numpy"] + ["c"] * bool(shutil.which("cc"))


@st.composite
def axes(draw):
    """One axis: its length, and the window's size, stride, padding and dilation."""
    size, stride, gap = (draw(st.integers(1, 3)) for _ in range(3))
    pads = draw(st.tuples(*[st.integers(0, size - 1)] * 2))
    return (
        max(1, (size - 1) * gap + 1 - sum(pads)) + draw(st.integers(0, 3)),
        size,
        stride,
        pads,
        gap,
    )


def real_entries(p, x, size, strides, padding, dilation):
    for q in np.ndindex(*size):
        at = np.multiply(p, strides) + np.multiply(q, dilation) - np.array(padding)[:, 0]
        if (at >= 0).all() and (at < x.shape[1:-1]).all():
            yield q, (slice(None), *at)


def agree(f, arguments, expected):
    """`f` gives a result, and `expected` holds that and the gradients of ½ Σ result²."""

    def everything(*xs):
        slopes = ag.grad(lambda *xs: ag.sum(f(*xs) ** 2) / 2, tuple(range(len(xs))))(*xs)
        return f(*xs), *slopes

    for run in [everything, *(ag.jit(everything, backend) for backend in BACKENDS)]:
        for found, right in zip(run(*arguments), expected, strict=True):
            np.testing.assert_allclose(found, right, atol=1e-10, strict=True)


@settings(max_examples=12)
@given(st.lists(axes(), min_size=1, max_size=3), st.integers(1, 3), st.integers(1, 9))
def test_convolution_is_its_sum(along, channels, filters):
    lengths, size, *sliding = zip(*along)
    random = np.random.default_rng(0)
    x = random.normal(size=(2, *lengths, channels))
    kernel = random.normal(size=(*size, channels, filters))
    counts = [len(range(0, n + sum(pads) - (k - 1) * d, s)) for n, k, s, pads, d in along]
    y, dx, dkernel = np.zeros((2, *counts, filters)), np.zeros_like(x), np.zeros_like(kernel)
    for p in np.ndindex(*counts):
        for q, at in real_entries(p, x, size, *sliding):
            y[(slice(None), *p)] += x[at] @ kernel[q]
        for q, at in real_entries(p, x, size, *sliding):
            dx[at] += y[(slice(None), *p)] @ kernel[q].T
            dkernel[q] += x[at].T @ y[(slice(None), *p)]
    agree(lambda x, kernel: convolve(x, kernel, *sliding), [x, kernel], [y, dx, dkernel])


@pytest.mark.parametrize("pool", [max_pool, average_pool])
@settings(max_examples=8)
@given(st.lists(axes(), min_size=1, max_size=3))
def test_pooling_ignores_padding_and_the_first_maximum_wins(pool, along):
    lengths, size, strides, padding, _ = zip(*along)
    x = np.random.default_rng(0).integers(-4, -1, (2, *lengths, 3)).astype(float)
    counts = [len(range(0, n + sum(pads) - k + 1, s)) for n, k, s, pads, _ in along]
    y, dx = np.zeros((2, *counts, 3)), np.zeros_like(x)
    for p in np.ndindex(*counts):
        places = [at for _, at in real_entries(p, x, size, strides, padding, 1)]
        entries = np.array([x[at] for at in places])
        y[(slice(None), *p)] = top = entries.max(0) if pool is max_pool else entries.mean(0)
        for number, at in enumerate(places):
            dx[at] += top * (entries.argmax(0) == number if pool is max_pool else 1 / len(places))
    agree(lambda x: pool(x, size, strides, padding), [x], [y, dx])


def test_each_definition_equals_its_kernel():
    def f(x, kernel):
        padding = (1, 2), (0, 1)
        y = convolve(x, kernel, (1, 2), padding, (2, 1))
        pooled = [pool(y, (3, 2), (2, 1), padding) for pool in (max_pool, average_pool)]
        return ag.sum(ag.sin(pooled[0] * pooled[1]))

    random = np.random.default_rng(0)
    x, kernel = (ag.Tensor(random.normal(size=shape)) for shape in [(2, 6, 5, 2), (3, 2, 2, 3)])
    nodes = topological_order(ag.grad(f, (0, 1))(x, kernel))
    defined = [node for node in nodes if "strides" in node.settings]
    assert {node.op for node in defined} >= {OPS["convolve_to_input"], OPS["to_maxima"]}
    for node in defined:
        np.testing.assert_allclose(
            Rewriting.of(node.op).definition(*node.seen[1:], **node.settings), node.data
        )


@pytest.mark.parametrize(
    "shape, kernel, strides, message",
    [
        ((2, 5, 5), (3, 3, 1, 4), (1, 1), "channel axis"),
        ((2, 2, 5, 1), (3, 3, 1, 4), (1, 1), "larger than its input"),
        ((2, 5, 5, 2), (3, 3, 1, 4), (1, 1), "2 channels"),
        ((2, 5, 5, 1), (3, 3, 1, 4), (1, 0), "strides of at least 1"),
    ],
)
def test_a_convolution_that_does_not_fit_is_refused(shape, kernel, strides, message):
    with pytest.raises(ValueError, match=message):
        convolve(np.ones(shape), np.ones(kernel), strides, [(0, 0)] * 2, (1, 1))


@pytest.mark.parametrize("channels, strides", [(1, (1, 1)), (8, (1, 1)), (5, (2, 1))])
def test_large_kernels_work_in_groups_and_in_reused_memory(channels, strides):
    """Many examples are split for the cache and for threads, and F-ordered buffers lie about."""

    def loss(x, kernel, bias):
        z = convolve(x, kernel, strides, [(1, 1)] * 2, (1, 1))
        spent = ag.sum(ag.sin(z.T).T * 2)
        y = ag.relu(convolve(x, 2 * kernel, strides, [(1, 1)] * 2, (1, 1)) + bias)
        pooled = [max_pool(y, (n, n), (2, 2), [(0, 0)] * 2) for n in (2, 3)]
        return spent + sum(ag.sum(ag.sin(each)) for each in pooled)

    def one_by_one(x, kernel, bias):
        return sum(loss(x[[at]], kernel, bias) for at in range(len(x)))

    random = np.random.default_rng(0)
    point = [random.normal(size=n) for n in [(24, 28, 26, channels), (3, 3, channels, 9), 9]]
    expected = ag.grad(one_by_one, (0, 1, 2))(*point)
    for backend in BACKENDS:
        for found, right in zip(ag.jit(ag.grad(loss, (0, 1, 2)), backend)(*point), expected):
            np.testing.assert_allclose(found, right, atol=1e-8, strict=True)
