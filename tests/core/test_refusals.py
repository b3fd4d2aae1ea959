"""Programs that other engines get wrong in silence. Here each is right, or is refused."""

import copy
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import autograd_lite as ag
import nn

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "start, part",
    [(3.0, lambda w: w), ([3.0], lambda w: w), ([3.0], lambda w: w[0]), ([[3.0]], lambda w: w.T)],
)
@pytest.mark.parametrize("whole", [True, False])
def test_a_second_pass_after_a_leaf_changed_is_refused(start, part, whole):
    w = ag.Value(start) if type(start) is float else ag.Tensor(start)
    h = part(w) - 1
    (loss := h**2).backward()
    loss.zero_grad()
    loss.backward()  # Nothing has changed yet.
    w.data -= 0.1 * w.grad
    with pytest.raises(RuntimeError, match="inside the loop"):
        (loss if whole else h**2).backward()
    assert np.all(w.grad == 4)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda x: copy.deepcopy([x])[0]])
@pytest.mark.parametrize("x", [3.0, np.array([3.0])])
def test_a_copy_within_a_transform_stays_in_the_graph(clone, x):
    def f(x):
        return ag.sum(x * clone(x))

    compiled = ag.jit(f)
    assert ag.grad(f)(x) == ag.jit(ag.grad(f))(x) == 6
    assert (compiled(x), compiled(2 * x)) == (9, 36)


def test_pickling_within_a_transform_is_refused():
    with pytest.raises(TypeError, match=r"x\.copy\(\)"):
        ag.grad(lambda x: x * pickle.loads(pickle.dumps(x)))(3.0)


class Measured(ag.Value):
    __slots__ = ("unit", "__dict__")


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_keeps_the_attributes_of_a_subclass(clone):
    x = Measured(2.0)
    x.unit, x.notes, x.doubled = "m", [1], x * 2
    twin = clone(x)
    assert (type(twin), twin.data, twin.unit, twin.notes) == (Measured, 2, "m", [1])
    if clone is not copy.copy:
        twin.doubled.backward()
        assert (twin.grad, x.grad) == (2, 0)


def test_two_picklers_at_once_each_write_the_whole_graph(tmp_path):
    x = y = ag.Value(1.0)
    for _ in range(1200):
        y = y + x
    with open(tmp_path / "first", "wb") as file:
        (first := pickle.Pickler(file)).dump(y)
        twin_y, twin_x = pickle.loads(pickle.dumps((y, x)))
    twin_y.backward()
    assert first and twin_x.grad == 1201


def test_threads_lose_no_gradient():
    w, interval = ag.Tensor(np.ones(5000)), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: (w * 1.0).sum().backward(), range(800)))
    finally:
        sys.setswitchinterval(interval)
    assert set(w.grad) == {800}


@pytest.mark.parametrize("transform", [ag.grad, ag.jacobian, ag.hessian])
def test_labelled_data_is_not_differentiated_by_position(transform):
    series = pd.Series([1.0, 2.0, 3.0], index=[2, 1, 0])
    with pytest.raises(TypeError, match="to_numpy"):
        transform(lambda s: s[0] ** 2)(series)
    assert ag.grad(lambda w, s: w * s[0])(1.0, series) == 3


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.linalg.norm(x) ** 2,
        lambda x: ag.norm(x) * ag.norm(x),
        lambda x: np.sqrt(np.sum(x * x)) ** 2,
        lambda x: ((x @ x) ** 0.5) ** 2,
        lambda x: ag.std(x) ** 2,
        lambda x: np.hypot(x[0], x[1]) ** 2,
        lambda x: np.sum(np.abs(x) ** 2),
        lambda x: np.cos(ag.norm(x)),
        lambda x: (1 + ag.norm(x)) * np.exp(-ag.norm(x)),
        lambda x: np.sum(np.maximum(x, 0) - x / 2 + np.log1p(np.exp(-abs(x)))),
    ],
)
def test_a_second_derivative_that_the_chain_rule_cannot_find_is_refused(f):
    for hessian in ag.hessian(f), ag.jit(ag.hessian(f)):
        with pytest.raises(ArithmeticError, match="without the root"):
            hessian(np.zeros(2))
    assert ag.jit(ag.grad(f))(np.zeros(2)).tolist() == [0, 0]
    assert ag.gradcheck(ag.grad(f), np.array([0.3, 0.4])).status == "ok"


@pytest.mark.parametrize(
    "f",
    [
        lambda k, s, t: (k * s)[0],
        lambda k, s, t: np.exp(s * k).std(),
        lambda k, s, t: (k * s + s.sort_index()).max(),
        lambda k, s, t: (k * s * (k * s.sort_index())).sum(),
        lambda k, s, t: (k * s.where(s > 1)).mean(),
        lambda k, s, t: (k * t).max().mean(),
        lambda k, s, t: (k * s).cumsum().astype(float)[0],
        lambda k, s, t: (k * s)[s > 1].std(),
        lambda k, s, t: (k * s.sort_index()) @ s,
        lambda k, s, t: (k * s.sort_index())[1:][1],
        lambda k, s, t: (k * np.ones((2, 2)) * np.matrix(t[:2])).sum(),
    ],
)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_step_at_which_a_table_would_differ_from_an_array_is_refused(f):
    pd = pytest.importorskip("pandas")
    s = pd.Series([1.0, 2.0, 3.0], index=[2, 1, 0])
    t = pd.DataFrame({"a": s, "b": -s})
    for transform in ag.grad, ag.jit:
        with pytest.raises(TypeError, match=r"\.to_numpy\(\)|np\.asarray"):
            transform(lambda k: f(k, s, t))(2.0)


@pytest.mark.parametrize(
    "f",
    [
        lambda k, t: ((k * t.x - t.y) ** 2).mean(),
        lambda k, t: (k * t.x).std(ddof=1) + np.std(k * t.y),
        lambda k, t: sum(k * t.x) + (k * t.x.reset_index(drop=True))[0],
        lambda k, t: (k * t - t.mean()).max(axis=0).sum(),
    ],
)
def test_where_a_table_and_an_array_agree_a_node_may_meet_either(f):
    table = pytest.importorskip("pandas").DataFrame({"x": [1, 2, 4], "y": [3, 1, 2]}, [7, 3, 5])
    both = ag.value_and_grad(lambda k: f(k, table))
    expected = f(2.0, table), (f(2.001, table) - f(1.999, table)) / 0.002
    assert both(2.0) == pytest.approx(expected) and ag.jit(both)(2.0) == pytest.approx(expected)


@pytest.mark.parametrize("second", [0.0, ag.Value(0.0)])
def test_max_does_not_take_a_second_number_for_an_axis(second):
    with pytest.raises(TypeError, match=r"ag\.maximum"):
        ag.max(ag.Value(-1.0), second)


def test_one_no_grad_may_be_entered_twice():
    off, x = ag.no_grad(), ag.Value(1.0)
    with off, off:
        assert not (x * 2).requires_grad
    assert (x * 2).requires_grad


def test_a_node_compares_with_an_approximate_number():
    assert ag.Value(0.1) * 3 == pytest.approx(0.3) and ag.Tensor([1, 2]) != pytest.approx([1, 3])


@pytest.mark.parametrize(
    "f",
    [
        lambda p: ag.exp(-abs(np.arange(3.0) / p[0])).sum(),
        lambda p: ag.exp(-ag.norm((p[:, None] - p[None])[..., None] * [1, 2], axis=-1)).sum(),
        lambda p: ag.log1p(abs(ag.relu(p))).sum(),
    ],
)
def test_a_kink_that_no_change_of_the_inputs_can_leave_does_no_harm(f):
    p, runs = np.array([2.0, -1.0]), []
    assert ag.gradcheck(ag.grad(f), p).status == "ok"
    compiled = ag.jit(lambda p: runs.append(1) or ag.hessian(f)(p))
    assert compiled(p) == pytest.approx(ag.hessian(f)(p)) and len(runs) == 2


def test_a_masked_root_keeps_its_second_derivative():
    hessian = ag.hessian(lambda x: ag.where(x > 1, ag.sqrt(x), 0).sum() ** 2)
    assert_allclose(hessian(np.array([0.0, 4.0])), 0, atol=1e-15)


@pytest.mark.parametrize("size, dtype", [(1e-25, "f4"), (1e25, "f4"), (1e-200, "f8"), (1, "f4")])
def test_the_gradient_of_a_norm_is_its_direction_at_any_size(size, dtype):
    x = np.array([3 * size, 4 * size], dtype)
    for f in ag.value_and_grad(ag.norm), ag.jit(ag.value_and_grad(ag.norm)):
        assert_allclose(np.append(*f(x)), [5 * size, 0.6, 0.8], rtol=1e-6)


@pytest.mark.parametrize("f", [ag.std, lambda x: ag.norm(x, 3)])
@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_so_is_that_of_other_lengths(f, size):
    x = np.float32([3, -4, 2])
    assert_allclose(ag.grad(f)(x * size), ag.grad(f)(x), rtol=1e-5)


@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_the_gradient_of_an_angle_is_right_at_any_size(size):
    found = ag.grad(lambda x: np.arctan2(x[0], x[1]))(np.float32([3 * size, 4 * size]))
    assert_allclose(found * size, [0.16, -0.12], rtol=1e-5)


def test_a_mask_is_no_list_of_places_along_an_axis():
    with pytest.raises(IndexError, match="takes integers"):
        np.take_along_axis(ag.Tensor([10.0, 20.0]), np.array([True, False]), 0)


def test_a_second_pass_is_refused_after_a_weight_that_is_no_leaf_changed():
    w = ag.Value(1.0) * 0.1  # Programs for micrograd often make their weights in this way.
    loss = (w - 1) ** 2
    loss.backward()
    loss.backward()
    w.data -= 0.1 * w.grad
    with pytest.raises(RuntimeError, match="inside the loop"):
        loss.backward()


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.argmax(x) & 2,
        lambda x: 4 | np.argmax(x),
        lambda x: np.argmax(x) ^ 1,
        lambda x: ~np.argmax(x),
        lambda x: (x > 1) & 2,
        lambda x: x[np.where(x > 1)],
        lambda x: x // 2,
        lambda x: np.argmax(x) >> 1,
    ],
)
def test_what_compiled_code_cannot_do_with_positions_is_refused(f):
    with pytest.raises(ag.TraceError):
        ag.jit(f)(np.arange(4.0))


def test_what_it_can_do_with_them_is_numpys():
    def f(x):
        return (
            np.argmax(x) // 2,
            x[np.argmax(x) // 2],
            divmod(np.argmax(x), 2),
            7 // np.argmax(x),
            (x > 0) ^ (x > 2),
        )

    compiled = ag.jit(f)
    for x in np.arange(4.0), np.array([0.0, 5.0, 1.0, 3.0]):
        np.testing.assert_equal(compiled(x), f(x))


def test_take_reads_bools_as_places():
    x = ag.Tensor([10.0, 20.0, 30.0])
    assert np.take(x, [True, False, True]).data.tolist() == [20, 10, 20]


@pytest.mark.parametrize(
    "mistake, fix",
    [
        (lambda w: (w * 0.1).data.__iadd__(1), r"result of an op.*ag\.Tensor\(a \* 0\.1\)"),
        (lambda w: ag.grad(w * w), "takes a function"),
        (lambda w: w.numpy(), r"\.data"),
        (lambda w: w.assign(1), r"\.data"),
        (lambda w: w.view(2), "reshape"),
        (lambda w: w.unsqueeze(0), "expand_dims"),
        (lambda w: w.zero_(), "zero_grad"),
        (lambda w: w.sum(dim=0), "axis="),
        (lambda w: w.softmax(dim=0), "axis="),
        (lambda w: ag.mean(w, keepdim=True), "keepdims="),
        (lambda w: w.sum().backward(retain_graph=True), "Leave it out"),
        (lambda w: ag.cat([w, w]), "concatenate"),
    ],
)
def test_a_mistake_names_its_fix(mistake, fix):
    with pytest.raises((TypeError, ValueError, AttributeError), match=fix):
        mistake(ag.Tensor([1.0, 2.0]))


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def over_rows(rows):
    a = ag.Tensor(np.ones((rows, 100)))
    sum((r * r).sum() for r in a).backward()
    assert set(a.grad.flat) == {2}


def over_rows_twice(rows):
    def f(a):
        return sum((r * r * r).sum() for r in [*a[1:], a[-1], *a])

    curvature = ag.jvp(ag.grad(f), np.ones((rows, 100)), np.ones((rows, 100)))[1]
    assert curvature[[0, 1, -1], 0].tolist() == [6, 12, 18]


def over_steps(steps):
    nn.LSTM(8)(ag.Tensor(np.ones((32, steps, 32), "float32"))).sum().backward()


def as_a_pickle(length):
    nodes = [ag.Value(1.0)]
    for _ in range(length):
        nodes.append(nodes[-1] * 1.0)
    pickle.dumps(nodes[::-1] + nodes)


@pytest.mark.parametrize(
    "work, size", [(over_rows, 100), (over_rows_twice, 40), (over_steps, 15), (as_a_pickle, 100)]
)
def test_ten_times_the_work_takes_about_ten_times_the_memory(work, size):
    assert peak_bytes(lambda: work(10 * size)) < 14 * peak_bytes(lambda: work(size))


def test_a_weight_that_is_used_often_is_copied_once_and_may_then_change():
    w, x = ag.Tensor(np.eye(300)), ag.Tensor(np.ones(300))

    def work():
        h = x
        for _ in range(100):
            h = w @ h
        w.data[5, 5] = 3
        (h.sum() + (w @ x).sum()).backward()

    assert peak_bytes(work) < 10 * w.data.nbytes
    assert (x.grad[4], x.grad[5]) == (2, 4)


def test_a_row_keeps_the_numbers_that_it_read():
    w = ag.Tensor(np.ones((2, 2)))
    row = w[0]
    w.data[0] = 7
    (row * row).sum().backward()
    assert (row.data.tolist(), w.grad.tolist()) == ([1, 1], [[2, 2], [0, 0]])


def test_a_new_process_finds_the_ops_that_a_pickle_names(tmp_path):
    x = ag.Tensor(np.ones((1, 4, 1), "float32"))
    root = np.cumsum(nn.LayerNormalization()(nn.MaxPooling1D()(nn.Conv1D(2, 1)(x)))).sum()
    (tmp_path / "graph").write_bytes(pickle.dumps(root))
    script = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb')).backward()"
    subprocess.run([sys.executable, "-c", script, tmp_path / "graph"], check=True, cwd=ROOT)
