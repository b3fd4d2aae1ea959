import copy
import gc
import itertools
import math
import operator
import pickle
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import autograd_lite as ag


@pytest.fixture(params=[ag.Value, ag.Tensor])
def Node(request):
    return request.param


def test_leaves_accumulate_until_zeroed(Node):
    x = Node(2)
    y = x * x * 3 + 1
    y.backward()
    assert x.grad == 12
    y.backward()
    assert (x.grad, y.grad) == (24, 1)
    x.zero_grad()
    assert x.grad == 0


def test_inner_nodes_hold_only_the_latest_pass(Node):
    x = Node(2)
    h = x * x
    (3 * h).backward()
    assert x.grad == 12
    (5 * h).backward()
    assert (x.grad, h.grad) == (32, 5)


def test_paths_that_meet_are_summed(Node):
    x = Node(3)
    h = x * x
    (h * h + h).backward()
    assert x.grad == 114


def test_a_sum_of_many_nodes(Node):
    xs = [Node(1) for _ in range(2000)]
    sum(xs).backward()
    assert all(x.grad == 1 for x in xs)


def test_a_chain_of_a_million_ops_runs_and_is_freed_without_the_collector():
    x = y = ag.Value(1)
    for _ in range(1_000_000):
        y = y + x
    y.backward()
    assert x.grad == 1_000_001
    last = weakref.ref(y.operands[0])
    gc.disable()
    try:
        del y
        assert last() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_long_graph_is_copied_with_its_leaves(Node, clone):
    x = y = Node(0.5)
    for _ in range(2500):
        y = ag.sin(y) + x
    twin_x, twin_y = clone((x, y))
    twin_y.backward()
    assert x.grad == 0
    y.backward()
    assert twin_x.grad == x.grad != 0


def test_a_seed_is_needed_for_an_array_and_must_fit():
    x = ag.Tensor([1.0, 2.0])
    with pytest.raises(ValueError, match="needs a scalar"):
        (x * x).backward()
    with pytest.raises(ValueError, match="seed has shape"):
        (x * x).backward([1.0])
    (x * x).backward([1, 10])
    assert_array_equal(x.grad, [2, 40])


def test_backward_reads_what_forward_saw():
    given, constant, picks = np.array([1.0, 2.0]), np.array([3.0, 4.0]), np.array([0, 0])
    x = ag.Tensor(given)
    inner = x * x
    y = (inner * constant)[picks].sum()
    given[:] = constant[:] = picks[:] = 1
    x.data *= 10
    with pytest.raises(ValueError, match="read-only"):
        inner.data[0] = 5
    y.backward()
    assert_array_equal(x.grad, [12, 0])

    v = ag.Value(3)
    y = v * v
    v.data = 100
    y.backward()
    assert v.grad == 6


@pytest.mark.parametrize("size", [1, 200])
def test_labelling_a_result_changes_nothing_else(size):
    a, b = ag.Value(2.0), ag.Value(3.0)
    product = a * b
    assert product.label is None
    a.data = 50.0
    product.label = "p"
    assert (product.label, product.settings, product.seen) == ("p", {}, (6, 2, 3))
    assert list(map(id, product.operands)) == [id(a), id(b)]
    sum([product] * size).backward()
    assert (a.grad, b.grad) == (3 * size, 2 * size)


def test_gradients_share_no_memory():
    a, b = ag.Tensor([1.0]), ag.Tensor([1.0])
    (a + b).sum().backward()
    a.grad *= 5
    assert b.grad == 1


def test_a_hand_written_descent_converges_and_keeps_no_old_graph(Node):
    p, graphs = Node(0.0), []
    for _ in range(50):
        p.zero_grad()
        loss = (p - 3) ** 2
        loss.backward()
        p.data -= 0.25 * p.grad
        graphs.append(weakref.ref(loss))
    assert p.item() == pytest.approx(3)
    assert sum(graph() is not None for graph in graphs) == 1


def test_the_ways_out_of_the_graph(Node):
    x = Node(3)
    (x * x.detach() * x.item()).backward()
    assert x.grad == 9
    with ag.no_grad():
        y = x * x
    with pytest.raises(RuntimeError, match="no_grad"):
        y.backward()


def test_no_grad_is_local_to_its_thread():
    inside, done = threading.Event(), threading.Event()

    def wait():
        with ag.no_grad():
            inside.set()
            done.wait()

    threading.Thread(target=wait).start()
    inside.wait()
    x = ag.Value(3)
    y = x * x
    done.set()
    y.backward()
    assert x.grad == 6


def test_detect_anomaly_names_the_op_its_operands_and_the_line(Node):
    with (
        ag.detect_anomaly(),
        pytest.raises(FloatingPointError, match=r"(?s)log gave nan.*-2.*ag.log"),
    ):
        ag.log(Node(-2))
    with ag.detect_anomaly():
        y = ag.sqrt(Node(0))
        with pytest.raises(FloatingPointError, match=r"(?s)gradient of sqrt.*y = ag.sqrt"):
            y.backward()
    assert math.isnan(ag.log(Node(-2)).item())


def test_a_large_graph_of_floats_gets_the_gradients_of_the_transform():
    def f(xs):
        total = 0.0
        for a, b in itertools.pairwise(xs):
            total = (
                0.9 * total + ag.where(a > 0, ag.sqrt(a), b / a) - a * b.detach() + (2.0 - b) * b
            )
        return total

    point = np.linspace(-1, 1, 60).tolist()
    xs = [ag.Value(x) for x in point]
    root = f(xs)
    root.backward()
    assert [x.grad for x in xs] == ag.grad(f)(point)
    root.backward()
    assert [x.grad / 2 for x in xs] == ag.grad(f)(point)


@pytest.mark.parametrize("size", [3, 300])
def test_a_subclass_of_value_gets_its_gradient_on_either_side_of_an_operator(size):
    class Weight(ag.Value):
        pass

    def f(w):
        return sum(w * float(k) + 2.0 * w + (w - w * w) for k in range(size))

    expected = sum(range(size)) + size * (2 + 1 - 2 * 3)
    w = Weight(3.0)
    f(w).backward()
    assert w.grad == expected
    assert ag.grad(lambda x: f(Weight(x)))(ag.Value(3.0)).item() == expected
    assert ag.jit(ag.grad(lambda x: f(Weight(x))))(3.0) == expected


@pytest.mark.parametrize("seed", range(10))
def test_a_random_tangle_of_floats_and_arrays_gets_the_gradients_of_the_transform(seed):
    moves = [
        operator.add,
        operator.mul,
        lambda a, b: 0.5 - a * a,
        lambda a, b: ag.tanh(a),
        lambda a, b: a + ag.sqrt(ag.relu(b)),
        lambda a, b: a / (2.0 + ag.sin(b)),
        lambda a, b: ag.Value(ag.stack([a, b]).mean()),
    ]
    body = np.random.default_rng(seed).integers([0, 1, 1], [len(moves), 5, 5], (150, 3))

    def f(xs):
        nodes = list(xs)
        for move, left, right in body:
            nodes.append(ag.sin(moves[move](nodes[-left], nodes[-right])))
        return sum(nodes[::7])

    point = [0.3, -0.7, 0.0, 1.1]
    xs = [ag.Value(x) for x in point]
    f(xs).backward()
    assert [x.grad for x in xs] == ag.grad(f)(point)


@pytest.mark.parametrize(
    ("slope", "seed", "expected"),
    [(0.0, math.inf, 0), (math.inf, 0, 0), (1e50, 0, 0), (-2.0, 3, -6)],
)
def test_zero_times_infinity_is_zero_where_a_slope_is_a_float(slope, seed, expected):
    x = ag.Tensor(np.ones(2, "float32"))
    (x * slope).backward([seed, seed])
    assert x.grad.tolist() == [expected, expected]


@pytest.mark.parametrize("decorate", [ag.no_grad, ag.no_grad()])
def test_no_grad_decorates_functions_and_generators(decorate):
    x = ag.Value(3.0)

    @decorate
    def squares():
        scale = yield x * x
        yield scale * x

    assert not decorate(lambda: x * x)().requires_grad
    generator = squares()
    assert not next(generator).requires_grad and (x * x).requires_grad
    assert not generator.send(2).requires_grad


def test_no_rule_runs_where_no_gradient_flows():
    length = ag.define_array_op("length", np.linalg.norm, lambda g, y, x: g * x / y)
    a, b = ag.Value(0.0), ag.Value(0.0)
    frozen = ag.Value(length(ag.stack([a, b])))
    frozen.requires_grad = False
    condition = length(ag.stack([a * 1.0, b]))
    (frozen + ag.Value(ag.where(condition, b, 3.0 * a))).backward()
    assert (a.grad, b.grad) == (3, 0)


def test_a_result_that_no_gradient_reaches_forgets_the_last_pass():
    a = ag.Value(2.0)
    h = a * 3.0
    k = h * 1.0
    k.backward()
    k.requires_grad = False
    (a / k).backward()
    assert (h.grad, a.grad) == (0, 3 + 1 / 6)


def test_a_subclass_may_look_up_missing_attributes():
    class Measured(ag.Value):
        def __init__(self, data, **notes):
            super().__init__(data)
            self.notes = notes

        def __getattr__(self, name):
            if name not in self.notes:
                raise AttributeError(name)
            return self.notes[name]

    x = Measured(3.0, unit="m")
    (x * x).backward()
    assert (x.grad, x.unit) == (6, "m")


def test_a_rule_that_closes_over_a_node_still_gives_plain_gradients(Node):
    slope, x = Node(3.0), Node(1.0)
    ag.define_op("triple", lambda a: 3 * a, lambda y, a: slope)(x).backward()
    assert isinstance(x.grad, float | np.ndarray) and x.grad == 3
