"""An augmented assignment gives NumPy's result, or is refused."""

import copy
import operator

import numpy as np
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import autograd_lite as ag
import nn

UPDATES = [operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.ipow]
LINES = """
    {new} = {a}; {new} = {a} * 1.0; {new} = {a} + {b}; {new} = {a}.copy(); {new} = np.copy({a})
    {new} = copy.copy({a} * 1.0); {new} = {a}[1:]; {new} = {a}[::-1]; {new} = {a}[0]
    {new} = {a}[[0, 1]]; {new} = {a}[..., :1]; {new} = {a}[None]; {new} = {a}.T; {new} = +{a}
    {new} = {a}.ravel(); {new} = {a}.flatten(); {new} = {a}.reshape(-1, 2); {new} = {a}.sum()
    {new} = {a}.sum(0); {new} = np.flip({a}); {new} = np.roll({a}, 1); {new} = np.real({a})
    {new} = np.squeeze({a}); {new} = {a}.astype(float); {new} = np.take({a}, 0, 0)
    {new} = np.broadcast_to({a}, (2, 2)); {new} = np.pad({a}, 0); {new} = np.diagonal({a})
    {new} = np.split({a}, 2)[0]; {new} = np.prod({a}[:1], 0); {new} = np.einsum('ij->ji', {a})
    {a} += 1; {a} -= {b}; {a} *= 0.5; {a} /= 2; {a} **= 2; {a} += {b}; {a} *= {b}; {a} %= 0.7
    {a} @= {b}; {a}[0] += 1; bump({a}); bump({a}[1:]); {a} += 1; {a} -= 0.3; {a} *= {b}
"""
LINES = [line.strip() for line in LINES.strip().replace("\n", ";").split(";")]
START = np.array([[0.31, -0.72], [1.13, 0.54]])


def bump(x):
    x += 0.25


def run(lines, last, x):
    names = {"np": np, "copy": copy, "bump": bump, "v0": x}
    exec("\n".join(lines), names)
    return np.sum(np.sin(names[last]))


@st.composite
def programs(draw):
    """Lines that NumPy accepts, and the name whose value is returned."""
    lines, count = [], 1
    for _ in range(draw(st.integers(2, 7))):
        a, b = (f"v{draw(st.integers(0, count - 1))}" for _ in "ab")
        pattern = draw(st.sampled_from(LINES))
        try:
            run([*lines, line := pattern.format(new=f"v{count}", a=a, b=b)], "v0", START.copy())
        except (ValueError, IndexError, TypeError):
            continue
        lines.append(line)
        count += "{new}" in pattern
    return lines, f"v{draw(st.integers(0, count - 1))}"


def without_recording(f, x):
    with ag.no_grad():
        return f(ag.Tensor(x)).item()


WAYS = {
    "eager": lambda f, x: f(ag.Tensor(x)).item(),
    "grad": lambda f, x: ag.value_and_grad(f)(x)[0],
    "jit": lambda f, x: ag.jit(f)(x),
    "no_grad": without_recording,
}


@settings(max_examples=12 * settings().max_examples)
@given(programs())
def test_a_program_gives_numpys_value_or_is_refused(program):
    expected = run(*program, START.copy())
    for name, way in WAYS.items():
        try:
            found = way(lambda x: run(*program, x), START.copy())
        except (RuntimeError, TypeError) as error:
            assert any(x in str(error) for x in ("out of date", "in place", "view of a leaf"))
            event(f"{name} refused")
        else:
            assert found == pytest.approx(expected), name


@pytest.mark.parametrize(
    "alias", [lambda a: a, lambda a: a[1:], lambda a: a.reshape(1, 2), np.asarray]
)
@pytest.mark.parametrize("read", [lambda b: b * b, lambda b: b, lambda b: b[-1] > 0])
def test_reading_an_overwritten_tensor_is_refused(alias, read):
    def f(x):
        a = x * 1.0
        b = alias(a)
        bump(a)
        return ag.sum(read(b))

    for transform in ag.grad, ag.jit:
        with pytest.raises(RuntimeError, match=r"out of date.*a = a \+ x"):
            transform(f)(np.ones(2))


def test_running_totals_work_to_second_order_and_in_every_reader():
    def f(x):
        total, h = ag.Tensor(np.zeros(2)), x * x
        h *= x
        h += np.roll(h, 1)
        total += h
        return total.sum()

    x = np.array([1.0, 2.0])
    assert_allclose(ag.hessian(f)(x), np.diag(12 * x))
    assert_allclose(ag.jit(ag.grad(f))(x), 6 * x**2)
    assert ag.gradcheck(f, x).status == "ok"
    root = f(ag.Tensor(x, "x"))
    assert "∂" in str(ag.derive(root, steps=True)) and ag.animate(root).frames


def test_an_array_that_was_made_from_a_tensor_is_a_copy():
    position = ag.Tensor([1.0, 2.0]) * 1.0
    copies = np.array([position, position]), np.array(position)
    position += 1
    assert [ag.sum(x).item() for x in copies] == [6, 3]
    with pytest.raises(RuntimeError, match="out of date"):
        alias = position
        position += 1
        np.argmax(alias)


def test_a_value_and_a_sum_stay_like_floats():
    for first in ag.Value(2.0), ag.Tensor([1.0, 1.0]).sum():
        second = first
        second += 1
        assert (first.item(), second.item()) == (2, 3)


def test_a_refused_assignment_to_a_slice_changes_nothing():
    x = ag.Tensor(np.ones((2, 2)))
    with pytest.raises(TypeError, match="cannot be changed in place"):
        x[0] += 1
    with ag.no_grad(), pytest.raises(TypeError, match=r"w\.data\[0\] \*="):
        x[0] *= 2
    assert x.data.tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("Node", [ag.Value, ag.Tensor])
@pytest.mark.parametrize("trains", [True, False])
def test_under_no_grad_a_leaf_changes_in_place(update, Node, trains):
    w = Node(3.0)
    w.requires_grad = trains
    with ag.no_grad():
        assert update(w, 2.0) is w
    assert (w.item(), w.requires_grad) == (update(3.0, 2.0), trains)


@pytest.mark.parametrize("Node", [ag.Value, ag.Tensor])
@pytest.mark.parametrize(
    "step",
    [
        lambda p: 0.1 * p.grad,
        lambda p: 0.1 * (p.grad + 0.01 * p),
        lambda p: ag.Value(0.1) * (p.grad + 0.01 * p),
        lambda p: ag.Value(0.1) * (p.grad / 2),
    ],
)
def test_an_update_that_would_be_lost_is_refused(Node, step):
    w = Node(3.0)
    (w * w).backward()
    with pytest.raises(TypeError, match=r"p\.data -= step"):
        w -= step(w)
    with pytest.raises(TypeError, match=r"p\.data \+= step"):
        w += -step(w)
    assert (w.item(), w.grad) == (3, 6)


def thawed(x):
    x.requires_grad = True
    return x


def test_under_no_grad_a_computed_value_stays_like_a_float_unless_it_is_stepped():
    w = ag.Value(5.0) * 0.1
    (loss := w * w).backward()
    with ag.no_grad():
        total = loss
        total += w
        total *= 2
        with pytest.raises(TypeError, match="no leaf"):
            w -= 0.1 * w.grad
    assert (loss.data, total.data, w.data) == (0.25, 1.5, 0.5)


@pytest.mark.parametrize(
    ("Node", "made"),
    [(ag.Tensor, lambda x: x * 0.1), (ag.Value, lambda x: thawed(x.detach()))],
)
def test_under_no_grad_a_weight_that_an_op_made_changes_in_place_too(Node, made):
    weights = [made(Node(5.0))]
    for _ in range(60):
        weights[0].zero_grad()
        ((weights[0] - 3) ** 2).backward()
        with ag.no_grad():
            for w in weights:
                w -= 0.2 * w.grad
    assert weights[0].item() == pytest.approx(3)


def test_a_result_that_is_shifted_under_no_grad_stays_in_the_graph():
    def f(x):
        y = x * 2
        with ag.no_grad():
            y -= y.max()
        return y.exp().sum()

    for slope in ag.grad(f), ag.jit(ag.grad(f)):
        assert slope(np.array([1.0, 2.0])) == pytest.approx(2 * np.exp([-2, 0]))


def test_a_neuron_may_start_its_sum_from_its_bias_as_in_micrograd():
    w, b = ag.Value(0.0), ag.Value(0.0)
    for _ in range(60):
        a = b
        a += w * 2.0
        loss = (a - 5) ** 2
        w.grad = b.grad = 0
        loss.backward()
        for p in w, b:
            p.data -= 0.05 * p.grad
    assert (w.data, b.data) == pytest.approx((2, 1))


def test_a_value_whose_gradient_a_step_has_used_may_start_a_new_sum():
    start = ag.Value(1.0)
    for _ in range(60):
        x = start
        x += -0.5 * x
        x *= 2.0
        start.grad = 0
        ((x - 2) ** 2).backward()
        with pytest.raises(TypeError, match="holds a gradient"):
            lost = start
            lost -= 0.1 * start.grad
        start.data -= 0.1 * start.grad
    assert start.data == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("looks", [False, True])
def test_a_forward_pass_may_repeat_its_assignment_while_gradients_add_up(update, looks):
    x, totals = ag.Value(3.0), []
    for _ in range(3):
        (update(x, 2) ** 2).backward()
        totals += [x.grad] if looks else []
    assert x.grad == pytest.approx(3 * ag.grad(lambda x: update(x, 2) ** 2)(3.0))
    assert x.data == 3


def test_a_sum_may_start_from_a_weight_with_another_number_for_each_example():
    bias = ag.Value(0.0)
    for _ in range(40):
        bias.grad = 0
        for x in 1.0, 2.0, 6.0:
            residual = bias
            residual -= x
            (residual**2).backward()
        bias.data -= 0.1 * bias.grad
    assert bias.data == pytest.approx(3)


def test_a_term_of_new_values_is_no_step_while_the_gradient_is_unread():
    b = ag.Value(1.0)
    (b * b).backward()
    total = b
    total -= ag.Value(2.0) * ag.Value(3.0)
    assert (total.data, b.data) == (-5, 1)


def test_a_step_is_refused_after_a_decay_has_moved_the_weight():
    w = ag.Value(3.0)
    (w * w).backward()
    w.data *= 0.99
    with pytest.raises(TypeError, match="holds a gradient"):
        w -= 0.1 * w.grad


@pytest.mark.parametrize("term", [lambda w: 1.0, lambda w: 0.1 * w])
@pytest.mark.parametrize("step", [lambda w: 0.1 * w.grad, lambda w: 0.1 * w.grad + 0.001 * w])
def test_a_step_is_refused_though_the_forward_pass_has_the_same_sign(term, step):
    w = ag.Value(3.0)
    (operator.isub(w, term(w)) ** 2).backward()
    with pytest.raises(TypeError, match="holds a gradient"):
        w -= step(w)


def test_a_trained_value_and_its_copy_may_start_new_sums():
    w, log = ag.Value(0.5), []
    for x in 1.0, 2.0, 3.0:
        loss = (operator.imul(w, x) - 2 * x) ** 2
        w.grad = 0
        loss.backward()
        w.data -= 0.01 * w.grad
        log.append(w.grad)
    assert operator.imul(copy.deepcopy(w), 2.0).data == pytest.approx(2 * 0.891032)
    assert operator.isub(w, 0.5).data == pytest.approx(0.391032)


def test_a_layer_that_adds_to_its_weight_never_changes_it():
    class Shifted(nn.Model):
        def __init__(self):
            super().__init__()
            self.shift = ag.Tensor([[1.0]], dtype="float32")

        def call(self, x):
            h = self.shift
            h += x
            return h

    model = Shifted()
    assert [model.predict([[2.0]]).item() for _ in range(2)] == [3, 3]
    assert model.shift.item() == 1


def test_a_write_through_asarray_or_through_a_traced_mask_is_refused():
    def through_asarray(x):
        bump(np.asarray(x))
        return x.sum()

    def through_a_mask(x):
        mask = same = x > 0
        mask &= x > 1
        return (same * x).sum()

    with pytest.raises(TypeError, match=r"np\.array for a copy"):
        ag.grad(through_asarray)(np.ones(2))
    with pytest.raises(RuntimeError, match="out of date"):
        ag.jit(through_a_mask)(np.ones(2))
