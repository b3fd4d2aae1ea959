"""A user's dense layer is known by what it computes, however it is written."""

import numpy as np
import pytest

import autograd_lite as ag
import nn


class Mine(nn.Module):
    def __init__(self, units, activation, name):
        super().__init__(name)
        self.units, self.g = units, nn.activations.get(activation)

    def build(self, input_shape):
        self.matrix = self.add_weight((input_shape[-1], self.units))
        self.offset = self.add_weight((self.units,), "zeros")

    def call(self, x):
        return self.g(x @ self.matrix + self.offset)


@pytest.mark.parametrize("hidden", ["sigmoid", "relu", None, lambda a: a * ag.sigmoid(a)])
def test_a_users_dense_layer_is_derived_drawn_and_diagnosed_as_dense_is(hidden):
    x, y = np.linspace(50, 90, 20).reshape(10, 2), np.linspace(0, 3, 10)

    def shown(kind):
        nn.utils.set_random_seed(0)
        layers = [kind(2, hidden, name="first"), kind(1, "sigmoid", name="last")]
        model = nn.Sequential([nn.Input(2), *layers])
        texts = [nn.derive(model), nn.derive(model, form="index"), nn.explain(model, x[:1], y[:1])]
        return [*map(str, texts), nn.draw(model).graph.source, nn.diagnose(model, x, y).findings]

    assert shown(Mine) == shown(nn.Dense)
    assert shown(Mine)[-1]


class Turned(Mine):
    """PyTorch's layout."""

    def build(self, input_shape):
        self.matrix = self.add_weight((self.units, input_shape[-1]))
        self.offset = self.add_weight((self.units,), "zeros")

    def call(self, x):
        return self.g(x @ self.matrix.T + self.offset)


class WithARow(Mine):
    def build(self, input_shape):
        self.matrix = self.add_weight((input_shape[-1], self.units))
        self.offset = self.add_weight((1, self.units), "zeros")


@pytest.mark.parametrize("kind", [Turned, WithARow])
@pytest.mark.parametrize("units", [2, 3])
def test_another_layout_gets_the_same_picture_and_keeps_its_bias_apart(kind, units):
    dense, other = (
        nn.Sequential([nn.Input(2), make(units, "tanh", name="only")]) for make in (nn.Dense, kind)
    )
    kernel, bias = np.arange(2.0 * units).reshape(2, units) / 10, np.arange(units) / 7
    dense.set_weights([kernel, bias])
    other.set_weights([kernel.T, bias] if kind is Turned else [kernel, bias[None]])
    assert nn.draw(other).graph.source == nn.draw(dense).graph.source
    text = str(nn.explain(other, [[1, 2]], [[0] * units], form="index"))
    assert "+ b⁽¹⁾ₖ" in text and "₀" not in text


class AllInOne(nn.Model):
    def __init__(self, g, weights):
        super().__init__("net")
        self.g, self.p = g, [ag.Tensor(w) for w in weights]

    def call(self, x):
        for at in 0, 2, 4:
            x = self.g(x @ self.p[at] + self.p[at + 1])
        return x


@pytest.mark.parametrize("g", [ag.tanh, lambda a: np.maximum(a, 0.1 * a)])
def test_layers_within_one_call_are_told_apart(g):
    random = np.random.default_rng(0)
    dense = nn.Sequential([nn.Input(2), *(nn.Dense(2, g) for _ in range(3))])
    dense.set_weights([random.normal(size=w.shape) for w in dense.get_weights()])
    model, (x, y) = AllInOne(g, dense.get_weights()), random.normal(size=(2, 6, 2))
    model(x)
    assert str(nn.derive(model)) == str(nn.derive(dense))
    assert nn.diagnose(model, 100 * x, y).findings[-1].startswith("net, layer ")
    gradients = nn.explain(model, x, y).gradients
    gradients[2:4] = [-gradient for gradient in gradients[2:4]]
    with pytest.raises(nn.GradientError, match="sign is flipped") as caught:
        nn.check_backprop(model, x, y, gradients)
    assert caught.value.layer == 2


def test_a_wrong_kernel_is_not_called_right_when_the_bias_comes_first():
    class BiasFirst(Mine):
        def build(self, input_shape):
            self.offset = self.add_weight((self.units,), "zeros")
            self.matrix = self.add_weight((input_shape[-1], self.units))

    model, x, y = nn.Sequential([nn.Input(2), BiasFirst(2, "tanh", "a")]), [[1, 2]], [[2, 3]]
    with pytest.raises(nn.GradientError) as caught:
        nn.check_backprop(model, x, y, [-g for g in nn.explain(model, x, y).gradients])
    assert caught.value.cause.startswith("The sign is flipped")
