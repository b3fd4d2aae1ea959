import math
import operator

import numpy as np
import pytest

import autograd_lite as ag


def test_dtypes():
    assert ag.Tensor([1, 2]).dtype == ag.Tensor([True]).dtype == np.float64
    narrow, value = ag.Tensor(np.ones(2, np.float32)), ag.Value(2)
    y = narrow * value + 1 + np.array([1, 2])
    y.sum().backward()
    assert y.dtype == narrow.grad.dtype == np.float32
    assert type(value.grad) is float and value.grad == 2


@pytest.mark.parametrize("left", [np.float64(2), np.array([2.0, 2.0]), [2, 2], 2, np.array(2)])
@pytest.mark.parametrize("Node", [ag.Value, ag.Tensor])
def test_numbers_and_arrays_on_the_left_give_a_node(left, Node):
    x = Node(3)
    (left * x).mean().backward()
    assert x.grad == 2


def store(x):
    np.zeros(2)[0] = x


@pytest.mark.parametrize(
    "leave, advice",
    [
        (math.exp, r"ag\.exp"),
        (lambda x: np.asarray(x, float), r"\.data"),
        (store, r"ag\.stack"),
        (np.fft.fft, "define_array_op"),
        (np.floor, "define_op"),
        (lambda x: np.array([x, x], dtype=float), r"ag\.stack"),
        (lambda x: np.ones(1).__iadd__(x), r"a = a \+ x"),
    ],
)
@pytest.mark.parametrize("Node", [ag.Value, ag.Tensor])
def test_the_graph_is_never_cut_in_silence(leave, advice, Node):
    with pytest.raises((TypeError, ValueError)) as error:
        leave(Node(1.0))
    with pytest.raises(TypeError, match=advice):
        raise error.value.__cause__ or error.value


def test_a_tensor_of_values_keeps_the_graph():
    a, b = ag.Value(2), ag.Value(3)
    ag.Tensor([a, b]).prod().backward()
    assert (a.grad, b.grad) == (3, 2)


@pytest.mark.parametrize(
    "data, named", [("1.5", "str"), (None, "None"), (1j, "complex"), ([[1], [2, 3]], "ragged")]
)
@pytest.mark.parametrize("use", [ag.Value, ag.Tensor, ag.exp, lambda data: ag.Value(1) * data])
def test_what_is_not_a_number_is_named(data, named, use):
    with pytest.raises((TypeError, ValueError), match=named):
        use(data)


def test_comparisons_follow_the_value():
    x = ag.Value(3)
    assert (x == 3) is True and (x < 2) is False and x and not ag.Value(0)
    assert (ag.Tensor([1, 5]) > x).tolist() == [False, True]
    assert len({x, ag.Value(3)}) == 2


def test_tensors_have_a_length_and_iterate():
    x = ag.Tensor([[1, 2], [3, 4], [5, 6]])
    assert len(x) == 3 and [row.shape for row in x] == [(2,)] * 3 and x.T.shape == (2, 3)


def test_repr():
    assert repr(ag.Value(2, "x")) == "Value(data=2.0, grad=0.0, label='x')"
    assert repr(ag.Tensor([1, 2]) * 2) == "Tensor([2., 4.], shape=(2,), dtype=float64, op=multiply)"


def test_micrograds_readme_example():
    """The program and its printed results are from Andrej Karpathy's micrograd."""
    a, b = ag.Value(-4.0), ag.Value(2.0)
    c, d = a + b, a * b + b**3
    c += c + 1
    c += 1 + c + (-a)
    d += d * 2 + (b + a).relu()
    d += 3 * d + (b - a).relu()
    f = (c - d) ** 2
    g = f / 2.0 + 10.0 / f
    g.backward()
    assert [g.data, a.grad, b.grad] == pytest.approx([24.7041, 138.8338, 645.5773], abs=1e-4)


@pytest.mark.parametrize(
    "f",
    [
        lambda t: np.sum(t, 0, float),
        lambda t: t.sum(0, float),
        lambda t: t.mean(0, None, None, True),
        lambda t: np.prod(a=t, axis=1, dtype="float32", out=None),
        lambda t: np.max(t, 0, None, True),
        lambda t: np.var(t, 0, None),
        lambda t: np.std(t, 0, None, None, 1),
        lambda t: np.var(t, correction=1),
        lambda t: np.reshape(t, 4, order="C"),
        lambda t: t.reshape(4, 1, order="C"),
        lambda t: np.dot(t, t, None),
        lambda t: np.clip(t, 2, 3, None),
        lambda t: np.stack([t, t], 1, None, dtype="float32"),
        lambda t: np.concatenate([t, t], 1, None),
        lambda t: np.exp(t, dtype="float32", where=True),
        lambda t: np.subtract.outer(t[0], t),
    ],
)
def test_numpys_functions_take_numpys_arguments(f):
    x = np.array([[1.0, 2.0], [3.0, 5.0]])
    np.testing.assert_allclose(f(ag.Tensor(x)).data, f(x), strict=True)


def test_options_that_we_lack_are_named():
    t = ag.Tensor(np.ones((2, 2)))
    assert t.sum(0, keepdims=True).shape == ag.sum(t, 0, True).shape == (1, 2)
    for call, word in [
        (lambda: np.sum(t, initial=1.0), "initial="),
        (lambda: np.exp(t, where=t > 0), "where="),
        (lambda: np.sum(t, 0, None, np.ones(2)), "out="),
        (lambda: ag.sum(t, 0, float), "keepdims must be"),
    ]:
        with pytest.raises(TypeError, match=word):
            call()


def test_an_arrays_dot_method_takes_a_node():
    x = ag.Tensor([1.0, 2.0])
    ag.sum(np.array([[1.0, 2.0], [3.0, 4.0]]).dot(x)).backward()
    assert x.grad.tolist() == [4, 6]


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "matmul", "mod"])
@pytest.mark.parametrize("Node", [ag.Value, ag.Tensor])
def test_an_operand_that_we_do_not_know_gets_its_turn(name, Node):
    other = type("Other", (), {f"__r{name}__": lambda self, left: "theirs"})()
    assert getattr(operator, name)(Node(1.0), other) == "theirs"


@pytest.mark.parametrize("f", [ag.arctan2, np.hypot])
def test_the_slopes_of_an_angle_and_a_length_are_zero_at_the_origin(f):
    slopes = ag.grad(lambda a, b: ag.sum(f(a, b)), (0, 1))
    for zero in 0.0, np.zeros(1):
        assert slopes(zero, zero) == ag.jit(slopes)(zero, zero) == (0, 0)


def test_a_comparison_in_a_transform_is_of_the_kind_that_its_argument_would_give():
    def masked(x):
        return x * ~(x > 0)

    def counted(x):
        return x * ((x > 0) + (x > 1))

    for f, x in (masked, np.float64(2)), (masked, np.float64(-2)), (counted, 2.0):
        assert ag.value_and_grad(f)(x) == (f(x), f(x) / x)
