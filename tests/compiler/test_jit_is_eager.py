"""A compiled function gives what the function itself would, whatever it reads."""

import copy
import dataclasses
import functools
import itertools
import random
import time
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import autograd_lite as ag
import nn


@pytest.fixture(params=["numpy", "c"])
def jit(request):
    if request.param == "c":
        request.getfixturevalue("c_compiler")
    return lambda f: ag.jit(f, request.param)


def counted(f):
    """`f` compiled, and a list that gets an entry whenever `f` itself runs."""
    runs = []
    return ag.jit(lambda *args: runs.append(1) or f(*args)), runs


def test_transposes_in_a_row(jit):
    a = np.array([[1.0, 2.0], [3.0, 4.0]])
    assert jit(lambda a: ag.prod(a.T, axis=0))(a).tolist() == [2, 12]
    assert_array_equal(jit(lambda a: ag.transpose(a.T, (0, 1)))(a), a.T)


MOVES = st.one_of(
    st.permutations(range(3)).map(lambda order: functools.partial(ag.transpose, axes=order)),
    st.sampled_from(
        [
            lambda x: x.reshape(x.shape[::-1]),
            lambda x: x.reshape(x.shape),
            lambda x: x[:, ::-1],
            lambda x: x.sum((), keepdims=True),
            lambda x: x.sum(0, keepdims=True) * np.ones(x.shape),
            lambda x: -x * 1.0 + 0.0,
        ]
    ),
)


@settings(max_examples=4 * settings().max_examples)
@given(st.lists(MOVES, min_size=2, max_size=5))
def test_chains_of_shape_ops_on_a_cube(moves):
    x = np.arange(8.0).reshape(2, 2, 2)

    def f(x):
        return functools.reduce(lambda x, move: move(x), moves, x)

    for g in f, ag.grad(lambda y: ag.sum(f(y) * x)):
        assert_array_equal(ag.jit(g)(x), g(x))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: ((x > 0)[::-1] + (x > 1)) * x,
        lambda x: (x > 0).reshape(1, 3).T + (x > 1),
        lambda x: np.concatenate([x > 0, x > 1]) + np.stack([x > 0, x > 0]).reshape(-1),
        lambda x: (x > 0) * (x > 1) + (x > 0),
        lambda x: np.array([True, True, False]) + (x > 0),
        lambda x: np.add(x > 0, x > 1) * x,
        lambda x: np.where(x > 1, x > 0, x < 0) + (x > 0).max(),
        lambda x: (x > 0)[0] + (x > 1)[0],
        lambda x: ag.vjp(lambda u: u + u, x, x > 0)[1],
        lambda x: ag.jvp(lambda u: u + u, x, x > 0)[1],
        lambda x: ag.jvp(lambda u: x > 0, x, x)[0] + (x > 0),
        lambda x: np.zeros_like(x > 0) + (x > 0) + (x > 1),
        lambda x: (x > 0).sum() + (x > 0) * 1,
        lambda x: (x > 0).astype(float)[::-1] + (x > 0),
        lambda x: ag.reshape(x > 0, -1) + (x > 1),
        lambda x: ag.define_op("both", lambda a, b: a + b, None, None)(x > 0, x > 1),
    ],
)
def test_masks_stay_masks_where_numpy_keeps_them(jit, f):
    x = np.array([2.0, -1.0, 0.5])
    assert_array_equal(jit(f)(x), f(x), strict=True)


def test_zeros_keep_their_signs(jit):
    zeros = np.array([0.0, -0.0])
    assert jit(lambda x: x / zeros)(np.ones(2)).tolist() == [np.inf, -np.inf]
    assert jit(lambda x: ag.arctan2(zeros[::-1], -x))(np.ones(2)).tolist() == [-np.pi, np.pi]


@dataclasses.dataclass(eq=False)
class Settings:
    k: object = 1.0


class Slotted:
    __slots__ = ("k",)


@pytest.mark.parametrize(
    "start, read, change",
    [
        (1.0, lambda k: k, lambda p: setattr(p, "k", 5.0)),
        ([1], lambda k: k[0], lambda p: p.k.__setitem__(0, 5)),
        ({"a": np.ones(1)}, lambda k: k["a"][0], lambda p: p.k["a"].fill(5)),
        (Settings(), lambda k: k.k, lambda p: setattr(p.k, "k", 5.0)),
        ([ONE := [1], [5], ONE], lambda k: k[2][0], lambda p: p.k.__setitem__(2, p.k[1])),
        (ag.Value(1.0), lambda k: k, lambda p: setattr(p, "k", ag.Value(5.0))),
    ],
)
@pytest.mark.parametrize("kind", [Settings, Slotted])
def test_an_argument_that_changes_is_traced_again(kind, start, read, change):
    p, traces = kind(), []
    p.k = copy.deepcopy(start)
    f = ag.jit(lambda x, p: traces.append(1) or read(p.k) * x)
    assert [f(2.0, p=p), f(3.0, p=p), len(traces)] == [2, 3, 2]
    change(p)
    assert f(2.0, p=p) == 10


def test_a_class_attribute_is_part_of_its_instances():
    class Scaled:
        k = 1.0

        @ag.jit
        def times(self, x):
            return self.k * x

    one = Scaled()
    assert one.times(2.0) == 2
    Scaled.k = 5.0
    assert one.times(2.0) == 10


def test_a_model_as_an_argument_is_traced_once_while_its_weights_change():
    model, traces = nn.Sequential([nn.Input(1), nn.Dense(1)]), []
    f = ag.jit(lambda model, x: traces.append(1) or model(x))
    for k in 1.0, 2.0, 3.0:
        model.set_weights([np.array([[k]]), np.zeros(1)])
        assert f(model, np.ones((1, 1))) == k
    assert len(traces) == 2


GENERATOR = np.random.default_rng(0)


class Noisy:
    def __init__(self):
        self.random = np.random.RandomState(0)

    def __call__(self):
        return self.random.uniform()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: np.random.normal(),
        lambda: random.random(),
        lambda: GENERATOR.normal(),
        lambda: np.random.default_rng().normal(),
        np.random.default_rng(1).normal,
        random.Random(0).random,
        np.random.RandomState(0).randn,
        lambda: np.random.RandomState().rand(),
        lambda: np.random.Generator(np.random.PCG64()).random(),
        lambda: random.Random().random(),
        random.SystemRandom().random,
        Noisy(),
    ],
)
def test_a_function_that_draws_gives_new_numbers_and_a_warning(jit, draw):
    f = jit(lambda x: x + draw())
    with pytest.warns(UserWarning, match="draws random numbers.*as arguments") as caught:
        assert len({f(1.0) for _ in range(4)}) == 4
    assert len(caught) == 1


def test_a_rare_draw_is_noticed():
    f = ag.jit(lambda x: x * (np.random.rand() < 0.95))
    with pytest.warns(UserWarning, match="random"):
        assert {f(1.0) for _ in range(100)} == {0, 1}


def test_drawing_once_or_from_a_fixed_seed_is_no_fault():
    made = functools.cache(lambda: GENERATOR.normal())
    for draw in (lambda: made(), lambda: np.random.default_rng(3).normal()):
        f, traces = counted(lambda x, draw=draw: x + draw())
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert len({f(1.0) for _ in range(5)}) == 1
        assert len(traces) <= 3


@pytest.mark.parametrize("draw", [np.random.normal, time.perf_counter, itertools.count().__next__])
def test_exported_c_refuses_to_freeze_a_draw(draw):
    with pytest.raises(ag.TraceError, match="as arguments"):
        ag.to_c(lambda x: x + draw(), 1.0)


@pytest.mark.parametrize("name", ["free", "abs", "exit", "printf", "strlen", "cexpf", "sincos"])
def test_a_name_from_cs_library_is_refused(name):
    with pytest.raises(ValueError, match="cannot name a C function"):
        ag.to_c(ag.sin, 1.0, name=name)
    assert f"void {name}_energy(" in ag.to_c(ag.sin, 1.0, name=f"{name}_energy")


def test_a_count_of_true_scalars_is_an_integer():
    def f(x, y):
        count = (x > 0) + (y > 0)
        return count, (x * np.full_like(count, 2.5)).sum()

    count, product = ag.jit(f)(1.0, 2.0)
    assert (type(count), count, product) == (int, 2, 2.0)


def test_an_array_of_integers_stays_one(jit):
    i = np.array([3, 0, 2])
    for f in lambda i: i * 2 + 1, lambda i: i[::-1] / 2, ag.grad(lambda i: ag.sum(i * i * 0.25)):
        assert_array_equal(jit(f)(i), f(i), strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "u8", "i8"])
@pytest.mark.parametrize(
    "f",
    [
        lambda i: i - 1,
        lambda i: (i + i) / 2,
        lambda i: (-i) * 1.0,
        lambda i: (i**2 + i) % 7,
        lambda i: abs(i[::-1] - i).sum(),
        lambda i: np.diff(i) // 2,
        lambda i: np.concatenate([i, i]) * 3,
    ],
)
def test_integers_wrap_around_as_numpys_do(f, dtype):
    compiled = ag.jit(f)
    for numbers in [1, 2, 3], [0, 100, 5], [np.iinfo(dtype).max, np.iinfo(dtype).min, 1]:
        i = np.array(numbers, dtype)
        assert_array_equal(compiled(i), f(i), strict=True)


@pytest.mark.parametrize(
    "f",
    [
        lambda i, m: i / 255 if i.dtype == np.uint8 else i,
        lambda i, m: np.where(m, i, 0) if m.dtype == bool else i + m,
        lambda i, m: m.astype(int) + np.sum(m, dtype=int),
        lambda i, m: (m * 300).astype(i.dtype),
        lambda i, m: np.array([np.argmax(i), -np.argmin(i) // 2]),
        lambda i, m: np.pad(i, 1, "linear_ramp") * 1.0,
    ],
)
def test_a_traced_array_has_numpys_dtype(f):
    given = np.array([255, 51], np.uint8), np.array([True, False])
    assert_array_equal(ag.jit(f)(*given), f(*given), strict=True)


def test_a_list_of_truth_values_is_counted_or_refused_but_never_added_as_or():
    for f in lambda x: np.mean([v > 0 for v in x]), lambda x: np.asarray(x > 0).sum():
        with pytest.raises(ag.TraceError, match="To count"):
            ag.jit(f)(np.ones(3))
    for count in sum, lambda values: ag.stack(values).sum():
        assert ag.jit(lambda x, count=count: count([v > 0 for v in x]))(np.ones(3)) == 3


@pytest.mark.parametrize("use", [lambda y: {1: 5.0}.get(y[0], 1.0), lambda y: len(set(y))])
def test_a_traced_integer_is_not_missed_in_a_dict_or_a_set(use):
    with pytest.raises(ag.TraceError, match="dict or a set"):
        ag.jit(lambda x, y: x * use(y))(1.0, np.array([1, 1]))


def test_a_traced_integer_may_index_and_scale_under_a_derivative(jit):
    f = ag.hessian(lambda x, y: sum(k * x[k] ** 2 for k in y))
    given = np.ones(3), np.array([2, 1, 2])
    assert_array_equal(jit(f)(*given), np.diag([0, 2, 8]))
    assert ag.jit(lambda y: ag.value_and_grad(lambda x: y[0])(1.0))(given[1]) == (2, 0)


def test_a_copy_under_no_grad_follows_its_original():
    compiled = ag.jit(lambda x: x * ag.no_grad(copy.copy)(x))
    assert [compiled(1.0), compiled(3.0)] == [1, 9]


def test_integers_that_a_float_would_round_stay_exact(jit):
    def scrambled(i):
        return (1103515245 * i + 12345) % 2**31

    compiled = jit(scrambled)
    for i in np.array([1]), np.array([2**31 - 3]), np.array([2**53 + 1]):
        assert_array_equal(compiled(i), scrambled(i), strict=True)


def test_a_kink_is_found_at_a_later_call_and_not_only_where_the_function_was_traced(jit):
    hessian = jit(ag.hessian(lambda x: ag.norm(x) ** 2))
    assert hessian(np.ones(2)) == pytest.approx(2 * np.eye(2))
    with pytest.raises(ArithmeticError, match="without the root"):
        hessian(np.zeros(2))


def masked_root(x):
    return ag.where(x > 1, ag.sqrt(x), 0).sum() ** 2


@pytest.mark.parametrize(
    "f",
    [
        ag.hessian(masked_root),
        ag.jacobian(lambda x: np.tile(abs(x) ** 2, 5)),
        lambda x: ag.jvp(lambda x: abs(x) ** 2, x, np.ones(2))[1],
    ],
)
def test_a_kink_that_does_no_harm_stays_compiled(f):
    compiled, traces = counted(f)
    x = np.array([0.0, 4.0])
    assert compiled(x) == pytest.approx(f(x)) and len(traces) == 2


@pytest.mark.parametrize("is_an_argument", [True, False])
def test_an_update_in_place_that_would_be_lost_is_refused(is_an_argument):
    held = [ag.Tensor([1.0, 2.0])]

    def step(weights):
        for w in weights if is_an_argument else held:
            loss = (w * w).sum()
            w -= 0.1 * w
        return loss

    with pytest.raises(ag.TraceError, match="Return the new value"):
        ag.jit(step)([np.ones(2)])
    assert held[0].data.tolist() == [1, 2]


def test_a_function_may_change_its_own_copy_of_an_argument(jit):
    def moved(x):
        x += 1
        x *= 2
        return x

    x = np.zeros(2)
    assert jit(moved)(x).tolist() == [2, 2] and x.tolist() == [0, 0]
    assert jit(ag.grad(lambda w, y: (w * w + moved(y)).sum()))(x, x).tolist() == [0, 0]
    pixels = np.uint8([200])
    assert jit(moved)(pixels) == 146 and pixels == 200


def test_a_table_is_refused_since_its_labels_would_be_lost():
    pandas = pytest.importorskip("pandas")
    series = pandas.Series([1.0, 2.0, 3.0], index=[2, 1, 0])
    table = pandas.DataFrame({"a": [1.0], "b": [2.0]})
    model = nn.Sequential([nn.Input(2), nn.Dense(1)])
    for f, labelled in [
        (lambda s: s[0] ** 2, series),
        (lambda given: given["s"].std(), {"s": series}),
        (model, table[["b", "a"]]),
    ]:
        for use in ag.jit(f), functools.partial(ag.to_c, f):
            with pytest.raises(TypeError, match=r"\.to_numpy\(\)"):
                use(labelled)
    assert ag.jit(model)(table.to_numpy()) == pytest.approx(model.predict(table))


def test_a_mask_with_negative_entries_is_refused_at_a_later_call_too():
    layer, x = nn.MultiHeadAttention(1, 2), np.ones((1, 2, 2))
    attend = ag.jit(lambda mask: layer(x, x, attention_mask=mask))
    for _ in range(3):
        attend(np.ones((1, 2, 2)))
    with pytest.raises(ValueError, match="pass mask == 0"):
        attend(-np.ones((1, 2, 2)))
