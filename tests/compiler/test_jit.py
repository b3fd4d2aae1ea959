import math
import operator
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special

import autograd_lite as ag
import nn
from autograd_lite.compiler.jit import CACHE_SIZE


@pytest.fixture(params=["numpy", "c"])
def jit(request):
    if request.param == "c":
        request.getfixturevalue("c_compiler")
    return lambda f: ag.jit(f, request.param)


def test_ints_are_part_of_the_signature_and_floats_are_inputs(jit):
    traces = []
    f = jit(lambda x, k: traces.append(k) or x * k)
    assert [f(1.5, k) for k in (2, 3.0, 4.0, 5, True)] == [3, 4.5, 6, 7.5, 1.5]
    assert len(traces) == 2 * 4  # Each signature is run twice.


@pytest.mark.parametrize("body", [lambda x: x, lambda x: x.T[::-1], lambda x: ag.exp(x) * 2 + 1])
def test_results_and_arguments_are_never_overwritten(jit, body):
    f, u, v = jit(body), np.ones((80, 80)), np.zeros((80, 80))
    a = f(u)
    f(v)[...] = 7
    np.testing.assert_allclose(a, body(np.ones((80, 80))))
    a[...] = 7
    assert (u == 1).all() and (v == 0).all()


@pytest.mark.parametrize(
    "f", [lambda x: x * 2 if x > 0 else x * 5, lambda x: x.item(), lambda x: max(x, 0), float]
)
def test_a_branch_on_a_traced_value_points_to_where(f):
    with pytest.raises(ag.TraceError, match="where"):
        ag.jit(f)(1.0)


def test_compiled_functions_nest(jit):
    inner = jit(lambda x: ag.sin(x) * x)
    assert jit(lambda x: inner(inner(x)))(0.7) == pytest.approx(inner(inner(0.7)))
    assert ag.grad(lambda x: jit(lambda y: x * x * y)(2.0))(3.0) == 12
    x = ag.Value(0.0)
    inner(x + 1).backward()
    assert x.grad == pytest.approx(np.cos(1) + np.sin(1))


def test_closed_over_nodes_and_arrays_may_change(jit):
    w, c = ag.Tensor([1.0, 2.0]), np.ones(2)
    f = jit(lambda x: ag.sum(x * w) + ag.sum(x * c))
    assert f(1.0) == 5
    w.data *= 10
    c *= 10
    assert f(1.0) == 50
    w.data = [1.0, 1.0, 1.0]
    assert f(1.0) == 23  # a new shape means a new trace


def test_each_shape_and_dtype_gets_a_trace_from_a_bounded_cache():
    f = ag.jit(ag.grad(lambda x: ag.mean(x * x)))
    for rows in range(1, 2 * CACHE_SIZE):
        for dtype in "float32", "float64":
            gradient = f(np.ones(rows, dtype))
            assert gradient.dtype == dtype and gradient == pytest.approx([2 / rows] * rows)
    assert len(f._memory.cache) == CACHE_SIZE


def test_labels_stay_text(jit):
    label = 'a"; import os #\n*/ system("x"); /*'
    w, op = ag.Value(2.0, label), ag.define_op(label, lambda x: x * x, lambda y, x: 2 * x)
    f = jit(lambda **given: op(given[label]) * w)
    assert f(**{label: 3.0}) == 18
    assert "import os" not in f.source and "system(" not in f.source


def test_threads_do_not_disturb_each_other(jit):
    def body(x):
        return ag.sum(ag.tanh(x @ x) * x)

    f = jit(ag.grad(body))
    points = [np.full((70, 70), 0.001 * at) for at in range(40)]
    with ThreadPoolExecutor(8) as pool:
        for point, found in zip(points, pool.map(f, points)):
            np.testing.assert_allclose(found, ag.grad(body)(point), rtol=1e-9)


def test_dead_shared_and_neutral_work_is_dropped():
    def body(x):
        ag.cos(x)
        return ag.sin(x) * ag.sin(x) * 1 + 0

    f = ag.jit(body)
    f(1.0)
    assert [f.source.count(word) for word in ("cos", "sin", "+", "*")] == [0, 1, 0, 1]


def scalar_model(weights, shift):
    total = 0
    for x in np.linspace(-1, 1, 150).tolist():
        hidden = [ag.softplus(weights[at] * x + weights[at + 1] * shift) for at in range(3)]
        masked = ag.sqrt(ag.relu(hidden[0] - 0.7)) + ag.where(hidden[1] > 0.7, hidden[1], 0)
        total = total + ag.mean(sum(hidden, masked) ** 2)
    return total


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_large_scalar_graph_runs_as_a_few_vector_steps(jit, kind):
    f = ag.value_and_grad(scalar_model, (0, 1))
    compiled = jit(f)
    compiled(kind([1.0] * 4), 1.0)
    value, gradients = compiled(point := kind([0.3, -0.8, 0.5, 2.0]), 0.1)
    expected = f(point, 0.1)
    assert type(gradients[0]) is type(point) and type(gradients[1]) is float
    np.testing.assert_allclose(
        [value, *np.append(*gradients)], [expected[0], *np.append(*expected[1])]
    )
    assert len(set(re.findall(r"\bt\d+", compiled.source))) < 500


@pytest.mark.parametrize("first", [0.3, np.inf])
def test_a_layer_written_in_scalars_runs_as_matrix_products(jit, first):
    points = np.random.default_rng(0).normal(size=(60, 5))
    points[0, 0] = first  # There tanh is flat, and the chain rule's 0 × ∞ must stay 0.

    def loss(weights):
        units = [weights[at : at + 6] for at in range(0, 42, 6)]
        sums = [sum(map(operator.mul, w, row), w[5]) for row in points.tolist() for w in units]
        return sum(ag.tanh(a) * ag.tanh(a + 1) for a in sums)

    f, weights = ag.grad(loss), np.linspace(-1, 2, 42).tolist()
    compiled = jit(f)
    compiled([1.0] * 42)
    assert np.isfinite(f(weights)).all()
    np.testing.assert_allclose(compiled(weights), f(weights))
    (code,) = compiled._memory.cache.values()
    assert max(step.size for step in code.runner.program.steps) < 60 * 7 * 5


def test_an_opaque_op_runs_in_numpy_and_is_refused_by_name_in_c():
    erf = ag.define_op("erf", scipy.special.erf, lambda y, x: 2 / np.pi**0.5 * ag.exp(-x * x))
    assert ag.jit(erf)(0.5) == scipy.special.erf(0.5)
    with pytest.raises(NotImplementedError, match="'erf' has no C form"):
        ag.to_c(erf, 0.5)


@pytest.mark.parametrize(
    ("compiler", "words"), [("no-such-cc", "No C compiler"), ("false", "failed")]
)
def test_a_missing_compiler_is_named(monkeypatch, compiler, words):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(RuntimeError, match=f'{words}.*backend="numpy"'):
        ag.jit(ag.sin, "c")(1.0)


def test_the_default_back_end_needs_no_compiler(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    monkeypatch.setenv("PATH", "")
    x = np.random.default_rng(0).normal(size=(64, 8, 8, 1))
    assert ag.jit(lambda a: a @ a.T)(np.eye(200)).trace() == 200
    model = nn.Sequential([nn.Conv2D(4, 3), nn.MaxPooling2D(), nn.Flatten(), nn.Dense(1)])
    model.compile("sgd", "mse")
    losses = model.fit(x, x[:, 3, 3], epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_a_compiled_function_pickles():
    f = ag.jit(ag.tanh)
    assert f(0.5) == pickle.loads(pickle.dumps(f))(0.5)


def test_traced_masks_combine_as_numpys_do(jit):
    f = ag.grad(lambda x: ag.sum(x * ((x > 0) + (x > 1)) + x * ((x > 0) | (x < 3)).astype(float)))
    assert jit(f)(np.array([2.0])) == f(np.array([2.0])) == 2


def test_an_op_that_takes_only_scalars_is_not_batched():
    erf = ag.define_op("scalar_erf", math.erf, lambda y, x: 2 / np.pi**0.5 * ag.exp(-x * x))
    assert ag.jit(lambda xs: sum(map(erf, xs)))([0.5] * 500) == pytest.approx(500 * math.erf(0.5))


@pytest.mark.parametrize("x", [2.0, np.full(2, 2.0), np.full(2, 2.0, "float32")], ids=repr)
def test_a_result_that_has_lost_its_way_to_a_weight_is_refused_in_a_loss(jit, x):
    w, frozen = ag.Value(3.0), ag.Tensor(3.0, requires_grad=False)
    f = jit(lambda x: [ag.sum(w * x), w * x, frozen * x, w.detach() * x, (x < w) * x, 2 * x])
    for results in f(x), f(x):  # traced, and from the cache
        for cut in *results[:2], jit(ag.sin)(results[0]), ag.grad(ag.sin)(2 * results[0] - 1):
            for use in lambda y: w + y, lambda y: y**2 * w, lambda y: np.sqrt(y * y) - w:
                with pytest.raises(TypeError, match="No gradient will reach"):
                    use(cut)
        assert [type(w * whole) for whole in results[2:]] == [type(w * x)] * 4
    with ag.no_grad():
        constant = f(x)[0]
    assert isinstance(results[0], type(constant)) and repr(results[0]) == repr(constant)
    assert (w * constant).requires_grad
