import copy

import numpy as np
import pytest

import autograd_lite as ag
import nn
from tests.formulas.reader import Reader


def labelled(node, label):
    node.label = label
    return node


def test_the_chain_rule_is_printed_line_by_line():
    x, w = ag.Value(2.0, "x"), ag.Value(-1.0, "w")
    h = labelled(x * w, "h")
    text = str(ag.derive(labelled(ag.tanh(h) + x, "y")))
    assert [line.strip() for line in text.splitlines()] == [
        "Forward", "h = x w", "y = tanh(h) + x",
        "Backward", "∂y/∂h = tanh′(h)", "∂y/∂w = ∂y/∂h · x", "∂y/∂x = 1 + ∂y/∂h · w",
        "where tanh′(a) = 1 − tanh(a)²",
    ]  # fmt: skip
    assert x.grad == 0


@pytest.mark.parametrize("make", [ag.Value, lambda x, label: ag.Tensor(np.full((2, 2), x), label)])
def test_the_printed_text_gives_the_engines_gradients(make):
    a, b, c = make(0.5, "p"), make(-1.5, "q"), make(0.25, "r")
    twin, other = labelled(a * b, "twin"), labelled(a * b, "other")
    h = labelled(ag.sigmoid(twin - c / a) - (b - other) ** 2 / -(c + 2), "h")
    root = ag.sum(h * h / 3 + ag.exp(-a) * abs(b) - ag.maximum(c, a * a / 2))
    root.backward()
    read = Reader(str(ag.derive(root)), {(x.label, None): x.data for x in (a, b, c)})
    for node in (a, b, c, twin, other, h):
        np.testing.assert_allclose(read.values["∂", (node.label, None, None), None], node.grad)


def test_equal_labels_and_unlabelled_leaves_get_names_of_their_own():
    text = str(ag.derive(ag.Value(1, "x") * ag.Value(2, "x") + ag.Value(3)))
    assert "L = x x_2 + v1" in text


def test_a_root_that_is_an_array_starts_from_any_gradient():
    W = ag.Tensor(np.ones((2, 2)), "W")
    assert "∂L/∂W = xᵀ ∂L/∂y" in str(ag.derive(ag.Tensor(np.ones((3, 2)), "x") @ W))


def test_a_long_unlabelled_graph_is_cut_into_short_lines():
    x = h = ag.Value(0.1, "x")
    for _ in range(2000):
        h = ag.sin(h) * x + 1
    assert max(map(len, str(ag.derive(h)).splitlines())) < 200


def test_labels_stay_text_in_latex():
    derivation = ag.derive(ag.Value(1, "a_b^{c}$%\\x") * ag.Value(2, "δ1"))
    assert r"\text{a\_b\textasciicircum{}\{c\}\$\%\textbackslash{}x}" in derivation.latex()
    assert r"\delta_{1}" in derivation._repr_latex_()


def test_the_rules_of_a_graph_run_as_python():
    def graph(x, w):
        x, w = ag.Tensor(x, "x"), ag.Tensor(w, "the 'w'")
        return x, w, ag.sum(labelled(ag.tanh(w @ x), "h") * ag.logsumexp(x) * np.array([1, 2.0]))

    module, random = {}, np.random.default_rng(0)
    derivation = ag.derive(graph(np.ones(3), np.ones((2, 3)))[2])
    exec(derivation.python(), module)
    x, w, root = graph(random.normal(size=3), random.normal(size=(2, 3)))
    value, gradients = module["backprop"](**{"x": x.data, "the 'w'": w.data})
    root.backward()
    assert value == pytest.approx(root.item()) and "None" not in str(derivation)
    for leaf in x, w:
        np.testing.assert_allclose(gradients[leaf.label], leaf.grad)


def test_a_direct_link_is_not_taken_for_the_whole_derivative():
    h = ag.Value(3.0, "h")
    text = str(ag.derive(labelled(h * h, "t") + 5 * h, steps=True))
    assert "∂L/∂h = ∂L/∂t · ∂t/∂h + (∂L/∂h, directly)" in text and "∂t/∂h = 2 h" in text


def test_a_product_of_two_vectors_shows_its_transpose():
    u, v = ag.Tensor([1.0, 2.0], "u"), ag.Tensor([3.0, 4.0], "v")
    assert "L = (u + v)ᵀ v" in str(ag.derive((u + v) @ v))


def backprop_of(root):
    exec(ag.derive(root).python(), module := {})
    return module["backprop"]


def test_the_rules_have_the_constants_that_the_ops_read():
    x = ag.Value(3.0, "x")
    nameless, c = ag.Tensor(2.0, requires_grad=False), ag.Tensor([4.0], "c", requires_grad=False)
    root = (x * nameless * c).sum()
    nameless.data = 7.0
    c.data += 1
    assert "7" not in str(ag.derive(root)) and backprop_of(root)(x=1.0)[0] == 8


def test_a_leaf_that_was_read_with_two_values_has_two_symbols():
    x = ag.Value(3.0, "x")
    h = ag.sin(x)
    x.data = 5.0
    assert "L = sin(x) x_2" in str(ag.derive(h * x))


def test_the_code_of_a_graph_refuses_other_shapes_and_leaves():
    backprop = backprop_of((ag.Tensor([1.0, -2.0], "x") ** 2).mean())
    assert backprop(x=[1, 1])[0] == 1
    with pytest.raises(ValueError, match=r"'x' of shape \(2,\)"):
        backprop(x=np.ones(4))
    with pytest.raises(ValueError, match=r"The leaves are \['x'\]"):
        backprop(x=[1, 1], y=2)


def halved_until_small(x):
    while ag.norm(x) > 1:
        x = x / 2
    return x.sum()


def with_a_shift_from_no_grad(x):
    with ag.no_grad():
        shift = x.max()
    return ((x - shift) ** 2).sum()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("copied", [lambda root: root, copy.deepcopy])
@pytest.mark.parametrize(
    "f",
    [
        lambda x: ag.where(x > 0, x, 0).sum(),
        lambda x: x[x * 2 > 0].sum(),
        lambda x: x[np.argmax(x)],
        lambda x: x[np.argsort(x)][0],
        lambda x: x[np.where(ag.relu(x))].sum(),
        lambda x: x[0] if ag.relu(x[0]) else x[1],
        lambda x: max(x),
        lambda x: (x * np.isclose(x, 0.1)).sum(),
        lambda x: x[0] * np.linalg.slogdet(x[:1, None])[0],
        lambda x: (x * x.detach()).sum(),
        lambda x: ag.where(x.detach() * 2 > 0, x, 0).sum(),
        lambda x: (x * nn.Sequential([nn.Dense(1)]).predict(x[None])).sum(),
        halved_until_small,
        with_a_shift_from_no_grad,
    ],
)
def test_code_refuses_new_numbers_for_a_leaf_that_has_shaped_the_graph(f, copied, dtype):
    root = f(ag.Tensor([0.1, -2.0], "x", dtype=dtype))
    backprop = backprop_of(copied(root) * ag.Value(1.0, "k"))
    assert backprop(x=[0.1, -2.0], k=3)[0] == pytest.approx(3 * root.item())
    with pytest.raises(ValueError, match="only for the 'x' that was recorded"):
        backprop(x=[-7.0, 3.0], k=1)


@pytest.mark.parametrize("f", [lambda x: x if x > 0 else -x, lambda x: max(x * 2, x * x)])
def test_a_comparison_may_have_chosen_the_root_itself(f):
    with pytest.raises(ValueError, match="only for the 'x' that was recorded"):
        backprop_of(f(ag.Value(1.0, "x")))(x=-3.0)


@pytest.mark.parametrize(
    "f",
    [
        lambda p: nn.losses.BinaryCrossentropy()([[1.0]], p),
        lambda p: nn.losses.Huber(0.6)([[1.0]], p),
        lambda p: nn.ReLU(negative_slope=0.1, threshold=0.3)(p).sum(),
    ],
)
def test_an_update_or_a_test_of_the_librarys_own_pins_no_leaf(f):
    p = ag.Tensor([[0.5]], "p")
    with ag.no_grad():
        p -= 0.25
        np.argmax(ag.softmax(ag.Tensor([1.0, 2.0])))
    assert backprop_of(f(p))(p=[[0.5]])[0] == pytest.approx(f(ag.Tensor([[0.5]])).item())


def test_the_code_of_a_gradients_graph_keeps_zero_times_infinity_at_zero():
    slope = ag.grad(lambda t: ag.sqrt(ag.relu(t)).sum())(ag.Tensor([-1.0, 4.0], "x"))
    assert backprop_of(slope.sum())(x=[-2.0, 1.0])[0] == 0.5


def test_a_labelled_mask_can_be_given_anew():
    x = ag.Tensor([1.0, -2.0], "x")
    backprop = backprop_of(ag.where(ag.Tensor(x.data > 0, "mask", requires_grad=False), x, 0).sum())
    value, gradients = backprop(x=[-1, 2], mask=[False, True])
    assert value == 2 and gradients["x"].tolist() == [0, 1]
