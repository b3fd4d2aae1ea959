import numpy as np
import pytest
from matplotlib.figure import Figure

import nn

X, AND = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 0, 0, 1]


@pytest.fixture
def ax():
    return Figure().subplots()


def test_history_draws_each_log(ax):
    model = nn.Sequential([nn.Dense(1)])
    model.compile("sgd", "mse")
    history = model.fit(X, AND, epochs=3, verbose=0, validation_data=(X, AND))
    assert nn.plot.history(history, ax=ax) is ax
    assert {x.get_label(): list(x.get_ydata()) for x in ax.lines} == history.history
    with pytest.raises(ValueError, match="no 'accuracy'"):
        nn.plot.history(history, "accuracy", ax=ax)


@pytest.mark.parametrize("w", [[-1.5, 1, 1], [-0.5, 1, 0]])
def test_a_perceptrons_line_is_where_its_sum_is_zero(ax, w):
    perceptron = nn.Perceptron()
    perceptron.w = w
    (line,) = nn.plot.decision_boundary(perceptron, X, AND, ax=ax).lines
    for point in line.get_xy1(), line.get_xy2():
        assert np.dot(w, [1, *point]) == pytest.approx(0)


def test_a_boundary_has_a_class_for_each_output_and_needs_a_plane(ax):
    model = nn.Sequential([nn.Dense(3, "softmax")])
    nn.plot.decision_boundary(model, X, np.eye(3)[[0, 1, 2, 2]], ax=ax)
    assert [len(x.get_offsets()) for x in ax.collections[-3:]] == [1, 1, 2]
    with pytest.raises(ValueError, match="2 inputs"):
        nn.plot.decision_boundary(model, np.ones((4, 3)), AND, ax=ax)


def test_a_landscape_shows_the_path_and_leaves_the_model_alone(ax):
    model = nn.Sequential([nn.Input(2), nn.Dense(1)])
    start = model.get_weights()
    path = [[w + step for w in start] for step in (2, 1, 0)]
    trail = nn.plot.loss_landscape(model, X, AND, path, ax=ax).lines[0].get_xydata()
    np.testing.assert_allclose(np.linalg.norm(trail, axis=1), np.sqrt([12, 3, 0]), atol=1e-6)
    np.testing.assert_equal(model.get_weights(), start)


def test_a_landscape_of_a_function(ax):
    nn.plot.loss_landscape(lambda w: w @ w + 5, path=[[1, 1], [0, 0]], ax=ax)
    assert ax.collections[0].zmin == pytest.approx(5)


def test_activations_come_with_the_engines_derivatives(ax):
    curve, slope = nn.plot.activations("tanh", ax=ax).lines
    np.testing.assert_allclose(slope.get_ydata(), 1 - curve.get_ydata() ** 2)


def test_gradient_flow_has_each_layers_norm_on_one_logarithmic_scale(ax):
    model = nn.Sequential([nn.Input(2), *(nn.Dense(n, "sigmoid") for n in (3, 3, 3, 1))])
    model.compile("sgd", "mse")
    (line,) = nn.plot.gradient_flow(model, X, AND, ax=ax).lines
    sizes = np.reshape([np.linalg.norm(g) for g in model.gradients(X, AND)], (4, 2))
    np.testing.assert_allclose(line.get_ydata(), np.hypot(*sizes.T), rtol=1e-5)
    assert ax.get_yscale() == "log"
    assert [x.get_text() for x in ax.get_xticklabels()] == [x.name for x in model.layers]
