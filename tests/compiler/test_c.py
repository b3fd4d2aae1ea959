"""What only the C back end does: its product, its loops, its fusion and its look-ups."""

import ctypes
import importlib.util
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_lite as ag
import nn
from autograd_lite.compiler.building import build_product, build_threads
from autograd_lite.engine import OPS

pytestmark = pytest.mark.usefixtures("c_compiler")
LONG, POINTER = ctypes.c_long, ctypes.c_void_p
FINISH = ctypes.CFUNCTYPE(None, POINTER, POINTER, *[LONG] * 5)


def agrees(f, *arguments):
    """Compares C with eager, on other numbers than it was traced on. Returns the C."""
    compiled = ag.jit(f, "c")
    compiled(*(np.zeros_like(x) if np.ndim(x) else 0.0 for x in arguments))
    for found, right in zip(compiled(*arguments), f(*arguments), strict=True):
        np.testing.assert_allclose(found, right, rtol=1e-9, atol=1e-10, strict=True)
    return compiled.source


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape) for shape in shapes]


def product(a, b, threads):
    """Stacks of matrices, multiplied by product.c."""
    library = build_product("float" if a.dtype == "float32" else "double", os.getenv("CC") or "cc")
    result = np.full((len(a) * a.shape[1], b.shape[2]), np.nan, a.dtype)

    def axes(x, *which):
        pairs = [(x.shape[at], x.strides[at] // x.itemsize) for at in which]
        return np.append(pairs, 0).ctypes

    @FINISH
    def finish(context, sums, width, top, bottom, left, right):
        block = np.frombuffer(ctypes.string_at(sums, (bottom - top) * width * a.itemsize), a.dtype)
        result[top:bottom, left:right] = block.reshape(-1, width)[:, : right - left]

    limit = LONG.in_dll(build_threads(os.getenv("CC") or "cc"), "thread_limit")
    before, limit.value = limit.value, threads
    factors = a.ctypes, axes(a, 1, 0), axes(a, 2), b.ctypes, axes(b, 0), axes(b, 1)
    library.product(*factors, LONG(b.shape[2]), LONG(b.strides[2] // b.itemsize), 0, finish, None)
    limit.value = before
    return result.reshape(len(a), a.shape[1], -1)


LENGTHS = st.integers(1, 40) | st.integers(120, 330)
LAYOUTS = st.sampled_from(
    [np.array, lambda x: x.mT.copy().mT, lambda x: x.repeat(2, 2)[:, ::-1, ::2]]
)


@given(
    st.tuples(st.integers(1, 3), LENGTHS, LENGTHS | st.integers(1000, 1100), LENGTHS),
    st.tuples(LAYOUTS, LAYOUTS),
    st.sampled_from(["float32", "float64"]),
    st.integers(2, 5),
)
def test_the_product_is_numpys_on_any_number_of_threads(lengths, layouts, dtype, threads):
    stack, rows, terms, columns = lengths
    factors = normal((stack, rows, terms), (stack, terms, columns))
    a, b = (layout(x.astype(dtype)) for layout, x in zip(layouts, factors))
    alone = product(a, b, 1)
    np.testing.assert_allclose(alone, a @ b, rtol=0, atol=4 * terms * np.finfo(dtype).eps)
    np.testing.assert_array_equal(product(a, b, threads), alone)


@pytest.mark.parametrize(
    "shapes",
    [
        [(150, 70), (70, 131), (131,)],
        [(3, 5, 40), (40, 33), (5, 1)],
        [(2, 3, 17, 20), (3, 20, 19), (2, 1, 1, 19)],
        [(200, 90), (90,), ()],
    ],
)
def test_what_follows_a_product_is_fused_into_it(shapes):
    slopes = ag.grad(lambda a, b, c: ag.sum(ag.tanh(a @ b + c) ** 2), (0, 1, 2))
    assert "product_double(" in agrees(slopes, *normal(*shapes))


@pytest.mark.parametrize("optimizer", ["sgd", "rmsprop", "adam"])
def test_a_training_step_finds_each_product_once_and_updates_within_it(optimizer):
    model = nn.Sequential([nn.Input(300), nn.Dense(250, use_bias=False)])
    model.compile(optimizer, "mse", backend="c")
    model.fit(*normal((16, 300), (16, 250)), verbose=0)
    (step,) = model._stepper._compiled.values()
    runner = step.runner("c")
    assert runner.quick.text.count("product_float(") == 2
    assert f"< {300 * 250};" not in runner.quick.text


def test_a_call_after_a_narrow_product_gets_a_long_loop_of_its_own():
    source = agrees(lambda x, w, b: [ag.tanh(x @ w + b)], *normal((100, 30), (30, 6), (6,)))
    assert re.search(r"i0 < 600; i0\+\+\)[^#]*tanh\(", source)


def test_a_model_that_has_trained_in_c_still_checks_new_data_and_new_layers():
    model, (x, y) = nn.Sequential([nn.Dense(2)]), normal((20, 3), (20, 2))
    model.compile("sgd", "mse", backend="c")
    for _ in range(3):
        model.fit(x, y, verbose=0)
    with pytest.raises(ValueError, match="shape"):
        model.fit(x[:, :2], y, verbose=0)
    model.add(nn.Dense(5))
    with pytest.raises(ValueError, match="shape"):
        model.fit(x, y, verbose=0)
    model.fit(x, np.ones((20, 5)), verbose=0)


def test_a_nan_in_a_large_result_is_looked_at_again():
    x = np.linspace(0, 1, 5000)
    agrees(lambda x: [ag.grad(lambda x: ag.sum(ag.where(x > 0, ag.sqrt(x), 0.0)))(x)], x)


@pytest.mark.parametrize("shape", [(60_001,), (6, 70, 131), (3001, 20), (1, 2500, 1)])
def test_a_long_fold_goes_through_partial_totals(shape):
    axes = [None, 0, -1, (0, -1)[: len(shape)]]

    def folds(x):
        views = x, x.T[::-1]
        return [fold(y, axis) for fold in (ag.sum, ag.max) for y in views for axis in axes]

    agrees(folds, *normal(shape))


def test_a_product_converts_its_factors():
    a, b = normal((30, 30), (30, 30))
    agrees(lambda a, b: [a @ b, b @ a.T], a.astype("float32"), b)


def test_zero_times_infinity_is_zero_in_a_large_gradient():
    x, w = normal((40, 30), (30, 20))
    x[3, 4] = np.inf
    slopes = ag.grad(lambda x, w: ag.sum(ag.tanh(x @ w)), (0, 1))
    assert np.isfinite(slopes(x, w)[1]).all()
    agrees(slopes, x, w)


def simulation(steps):
    def cost(state, pushes, rate):
        (angle, speed), total = state, 0.0
        for step in range(steps):
            angle, speed = angle + 0.1 * speed, speed - rate * ag.sin(angle) + 0.01 * pushes[step]
            total = total + (angle - np.cos(step)) ** 2
        return ag.sum(total)

    return ag.grad(cost, (0, 1, 2))


@pytest.mark.parametrize("shape", [(), (3,), (1030,)])
def test_a_repeated_body_is_written_once(shape):
    short, long = (
        agrees(simulation(steps), *normal((2, *shape), (steps, *shape)), 0.1) for steps in (70, 140)
    )
    assert long.count("sin(") == short.count("sin(") <= 4


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([5, 33]), st.sampled_from([1, 12]))
def test_fusion_and_loops_keep_the_meaning_of_a_random_program(seed, n, rounds):
    moves = [
        lambda a, b: a * b,
        lambda a, b: ag.tanh(a + b.T),
        lambda a, b: ag.sin(a @ b / n),
        lambda a, b: a[::-1] - b[0],
        lambda a, b: a - ag.mean(b, axis=1, keepdims=True),
        lambda a, b: ag.concatenate([a[:, 2:], b[:, :2]], axis=1),
        lambda a, b: a[np.arange(n) // 2] * ag.cos(b),
        lambda a, b: ag.reshape(ag.reshape(a.T, -1), (n, n)) + b[1, 2],
    ]
    body = np.random.default_rng(seed).integers(0, [len(moves), 3, 3], (8, 3))

    def f(*values):
        for move, left, right in [*body] * rounds:
            values = (*values[1:], ag.tanh(moves[move](values[left], values[right])))
        return ag.sum(values[0] * values[1] + values[2])

    agrees(ag.grad(f, (0, 1, 2)), *normal(*[(n, n)] * 3))


def test_a_long_program_that_never_repeats_is_cut_into_functions():
    choices = np.random.default_rng(0).choice([ag.sin, ag.cos, ag.tanh], 400)

    def f(x):
        y = x
        for choice in choices:
            y = choice(y) + x
        return [y]

    assert "part2(" in agrees(f, 0.3)


@pytest.mark.parametrize(
    "pick",
    [
        lambda x, i: x[i],
        lambda x, i: x[::-1, i, None],
        lambda x, i: x[i, :, i[0]],
        lambda x, i: x[..., np.array([1, -1]), i],
        lambda x, i: x[1, 1:, i[0, 1]],
        lambda x, i: x[i, i, 2],
    ],
)
def test_an_argument_can_be_an_index(pick):
    (x,), indices = normal((3, 4, 5)), np.array([[2, -3], [2, 1]])
    compiled = ag.jit(ag.value_and_grad(lambda x, i: ag.sum(ag.sin(pick(x, i)))), "c")
    compiled(x, 0 * indices)
    expected = ag.value_and_grad(lambda x: ag.sum(ag.sin(pick(x, indices))))(x)
    for found, right in zip(compiled(x, indices), expected):
        np.testing.assert_allclose(found, right)


@pytest.mark.parametrize("bad", [3, -4, 0.5, 1e30, np.inf, np.nan])
def test_an_index_out_of_range_raises_and_makes_an_export_give_nan(bad, c_compiler, tmp_path):
    f, table = ag.grad(lambda table, i: ag.sum(table[i] ** 2)), np.arange(3.0)
    compiled, good = ag.jit(f, "c"), np.array([2.0, 2.0])
    compiled(table, good)
    with pytest.raises(IndexError, match="out of bounds for an axis of size 3"):
        compiled(table, np.array([1.0, bad]))
    assert compiled(table, good).tolist() == [0, 0, 8]

    library, found = exported(ag.to_c(f, table, good), c_compiler, tmp_path), np.empty(3)
    library.f(table.ctypes, np.array([1.0, bad]).ctypes, found.ctypes)
    assert np.isnan(found).all()
    library.f(table.ctypes, good.ctypes, found.ctypes)
    assert found.tolist() == [0, 0, 8]


def exported(text, compiler, folder):
    assert "pragma" not in text and "__attribute__" not in text
    (folder / "f.c").write_text(text, encoding="ascii")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2", "-shared", "-fPIC"]
    subprocess.run([compiler, *flags, "f.c", "-o", "f.so", "-lm"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "f.so"))


def test_convolution_pooling_and_loops_are_exported_as_plain_c99(c_compiler, tmp_path):
    sliding = {"strides": (1, 2), "padding": ((1, 1), (0, 1))}

    def f(x, kernel):
        y = OPS["max_pool"](
            OPS["convolve"](x, kernel, **sliding, dilation=(1, 1)), size=(3, 3), **sliding
        )
        for step in range(80):
            y = ag.sin(y + step)
        for choice in np.random.default_rng(0).choice([ag.sin, ag.cos, ag.tanh], 100):
            y = choice(y) + ag.mean(y)
        return ag.sum(y)

    slopes, point = ag.grad(f, (0, 1)), normal((2, 9, 9, 3), (3, 3, 3, 8))
    text, found = ag.to_c(slopes, *point), [np.empty_like(x) for x in point]
    assert "step < " in text
    exported(text, c_compiler, tmp_path).f(*(x.ctypes for x in [*point, *found]))
    for one, other in zip(found, slopes(*point)):
        np.testing.assert_allclose(one, other, atol=1e-12 * np.abs(other).max())


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.skipif(os.name != "posix", reason="it needs a shell")
@pytest.mark.parametrize("name", ["my cc", "my\\cc"])
def test_the_compiler_may_have_any_path_or_arguments(name, monkeypatch, tmp_path):
    path = script(tmp_path / name, f'exec {shutil.which("cc")} "$@"')
    for command in path, f"'{path}' -O1":
        monkeypatch.setenv("CC", command)
        assert ag.jit(ag.exp, "c")(0.0) == 1
    monkeypatch.setenv("CC", f"{path} -O1")
    with pytest.raises(RuntimeError, match="put quotes around"):
        ag.jit(ag.exp, "c")(0.0)


THREADED = """
import os, zlib, numpy as np, autograd_lite as ag
x, w = np.random.default_rng(0).random((2, 401, 401), "float32") - 0.5
f = ag.jit(ag.grad(lambda w, x: ag.sum(ag.sin(ag.tanh(x @ w).T + x))), "c")
f(w, x)
print(len(os.listdir("/proc/self/task")), *{zlib.crc32(f(w, x)) for _ in range(3)})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_omp_num_threads_sets_the_threads_and_changes_no_bit():
    results = set()
    for threads in "1", "3":
        variables = os.environ | {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": "1"}
        output = subprocess.check_output([sys.executable, "-c", THREADED], env=variables, text=True)
        found, *checksums = output.split()
        assert found == threads
        results.update(checksums)
    assert len(results) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_does_not_wait_for_its_parents_threads():
    f, x = ag.jit(lambda x: x @ x, "c"), np.ones((200, 200))
    f(x)
    child = multiprocessing.get_context("fork").Process(target=f, args=[x], daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


FORKED = """
import multiprocessing, numpy as np, torch, autograd_lite as ag
torch.set_num_threads(2)
torch.ones(10**6).exp()
f = ag.jit(lambda x: ag.exp(x @ x), "c")
child = multiprocessing.get_context("fork").Process(target=f, args=[np.eye(400)], daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="it needs PyTorch")
def test_a_forked_process_does_not_wait_for_another_librarys_threads():
    variables = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", FORKED], env=variables, check=True)


def test_threads_of_pythons_can_share_the_helpers():
    limit = LONG.in_dll(build_threads(os.getenv("CC") or "cc"), "thread_limit")
    f, points = ag.jit(lambda x: ag.sin((x @ x).T + x), "c"), normal(*[(250, 250)] * 12)
    alone = list(map(f, points))
    before, limit.value = limit.value, 3
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(f, points * 5))
    limit.value = before
    np.testing.assert_array_equal(together, alone * 5)
