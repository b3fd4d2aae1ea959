"""`fit`, `train_on_batch` and the hand-written loops must agree, whatever is frozen."""

import copy
import pickle
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import autograd_lite as ag
import nn

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(1, size=(6, 2)), RANDOM.normal(size=(6, 1))


def by_fit(model):
    model.fit(X, Y, batch_size=len(X), shuffle=False, verbose=0)


def by_batch(model):
    model.train_on_batch(X, Y)


def by_backward(model):
    model.zero_grad()
    ag.mean((model(X, training=True) - Y) ** 2).backward()
    model.optimizer.apply_gradients((w.grad, w) for w in model.parameters())


def by_gradients(model):
    model.optimizer.apply_gradients(zip(model.gradients(X, Y), model.parameters()))


WAYS = [by_fit, by_batch, by_backward, by_gradients]
BACKENDS = ["auto", "eager", "numpy"] + ["c"] * bool(shutil.which("cc"))


def net(backend="auto"):
    nn.utils.set_random_seed(0)
    inner = nn.Sequential([nn.Dense(2, "tanh"), nn.BatchNormalization(momentum=0.5)])
    model = nn.Sequential([nn.Input(2), inner, nn.Dense(1)], dtype="float64")
    model.compile(nn.optimizers.SGD(0.05, momentum=0.5), "mse", backend=backend)
    return model


def leaves(model):
    return [*model.layers[0].layers, model.layers[1]]


def assert_alike(first, second):
    for a, b in zip(first.get_weights(), second.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-5)


class Training(RuleBasedStateMachine):
    """One model trains in any way and is stored. Its twin only ever trains by an eager `fit`."""

    def __init__(self):
        super().__init__()
        self.model, self.twin = net(), net("eager")
        self.frozen = [False] * 3  # What we expect of each of `leaves`.

    @rule(places=st.sampled_from([[0], [1], [2], [0, 1], [0, 1, 2]]), frozen=st.booleans())
    def freeze_or_thaw(self, places, frozen):
        for model in self.model, self.twin:
            part = {1: leaves(model)[places[0]], 2: model.layers[0], 3: model}[len(places)]
            part.trainable = not frozen
        for place in places:
            self.frozen[place] = frozen

    @precondition(lambda self: not all(self.frozen))
    @rule(way=st.sampled_from(WAYS), backend=st.sampled_from(BACKENDS))
    def train(self, way, backend):
        before = [layer.get_weights() for layer in leaves(self.model)]
        self.model.compile(self.model.optimizer, "mse", backend=backend)
        way(self.model)
        by_fit(self.twin)
        for layer, weights, frozen in zip(leaves(self.model), before, self.frozen):
            assert all(map(np.array_equal, layer.get_weights(), weights)) == frozen

    @rule()
    def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(path := Path(folder, "model.npz"))
            self.model = nn.load_model(path)

    @rule()
    def pickle_and_unpickle(self):
        self.model = pickle.loads(pickle.dumps(self.model))

    @invariant()
    def the_two_agree(self):
        assert_alike(self.model, self.twin)
        assert self.model.optimizer.iterations == self.twin.optimizer.iterations


TestTraining = Training.TestCase
TestTraining.settings = settings(stateful_step_count=12)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("place", range(3))
def test_a_frozen_layer_stays_in_every_way_of_training(way, place):
    model, twin = net(), net("eager")
    for each, train in (model, way), (twin, by_fit):
        train(each)
        leaves(each)[place].trainable = False
    before = leaves(model)[place].get_weights()
    way(model), by_fit(twin)
    np.testing.assert_equal(leaves(model)[place].get_weights(), before)
    assert_alike(model, twin)


def test_a_frozen_layer_stays_in_a_loop_with_no_optimizer():
    model = net()
    model(X).sum().backward()  # This leaves gradients from before the freezing.
    (layer := leaves(model)[0]).trainable = False
    before = layer.get_weights()
    model(X).sum().backward()
    for weight in model.parameters():
        weight.data -= 0.1 * weight.grad
    np.testing.assert_equal(layer.get_weights(), before)


def test_apply_gradients_skips_what_is_frozen_whatever_gradient_it_is_given():
    layer = nn.Dense(1, input_dim=1, kernel_initializer="ones")
    layer.kernel.requires_grad = False
    optimizer = nn.optimizers.SGD(1.0, global_clipnorm=2.0)
    optimizer.apply_gradients(zip([[[100.0]], [2.0]], layer.parameters()))
    assert [weight.item() for weight in layer.weights] == [1, -2]


def test_a_weight_that_a_frozen_layer_shares_is_frozen():
    model = nn.Sequential([nn.Input(2), first := nn.Dense(2), second := nn.Dense(2), nn.Dense(1)])
    second.kernel = first.kernel
    first.trainable = second.trainable = False
    first.trainable = True
    model.compile("sgd", "mse")
    before = first.kernel.data.copy()
    for way in WAYS:
        way(model)
    np.testing.assert_equal(first.kernel.data, before)
    second.trainable = True
    assert len(model.trainable_weights) == 5


class Centre(nn.Module):
    def build(self, input_shape):
        self.mean = self.add_weight(input_shape[1:], "zeros", trainable=False)

    def call(self, x, training=False):
        if training:
            self.update_weight(self.mean, lambda old: 0.5 * old + 0.5 * x.mean(0))
        return x - self.mean


@pytest.mark.parametrize("make", [Centre, lambda: nn.BatchNormalization(momentum=0.5)])
def test_statistics_change_with_the_step_and_not_with_the_gradients(make):
    model = nn.Sequential([nn.Input(2), layer := make(), nn.Dropout(0.5, seed=0), nn.Dense(1)])
    model.compile(nn.optimizers.SGD(0), "mse")
    before = pickle.dumps(model)
    gradients = model.gradients(X + 100, Y)
    assert pickle.dumps(model) == before
    model.optimizer.apply_gradients(zip(gradients, model.parameters()))
    mean = layer.non_trainable_weights[0].data
    np.testing.assert_allclose(mean, 0.5 * (X.mean(0) + 100), rtol=1e-5)


def test_statistics_that_were_left_waiting_do_not_undo_later_training():
    model, twin = net(), net()
    model.gradients(X + 100, Y)
    for each in model, twin:
        by_backward(each)
    assert_alike(model, twin)


def test_gradients_from_a_copy_are_refused_until_the_statistics_are_updated():
    model, twin = net(), net()
    pairs = list(zip(copy.deepcopy(model).gradients(X, Y), model.parameters()))
    with pytest.raises(ValueError, match=r"model\(x, training=True\)"):
        model.optimizer.apply_gradients(pairs)
    model(X, training=True)
    model.optimizer.apply_gradients(pairs)
    by_fit(twin)
    assert_alike(model, twin)


@pytest.mark.parametrize("make", [Centre, lambda: nn.BatchNormalization(center=False, scale=False)])
def test_so_are_those_of_any_layer_that_keeps_statistics(make):
    model = nn.Sequential([nn.Input(2), make(), nn.Dense(1)])
    model.compile("sgd", "mse")
    pairs = list(zip(copy.deepcopy(model).gradients(X, Y), model.parameters()))
    for _ in range(2):
        with pytest.raises(ValueError, match=r"model\(x, training=True\)"):
            model.optimizer.apply_gradients(pairs)
        model(X, training=True)
        model.optimizer.apply_gradients(pairs)


class CentreOnTheBatch(Centre):
    def call(self, x, training=False):
        return super().call(x, training) + (self.mean - x.mean(0) if training else 0)


@pytest.mark.parametrize("way", [by_batch, by_gradients])
def test_an_own_layer_that_keeps_statistics_takes_its_training_branch(way):
    model = nn.Sequential([nn.Input(2), CentreOnTheBatch(), nn.Dense(1, kernel_initializer="ones")])
    model.compile(nn.optimizers.SGD(0.1), "mse")
    twin = copy.deepcopy(model)
    for _ in range(3):
        way(model)
        by_fit(twin)
    assert_alike(model, twin)


def test_a_head_that_a_step_does_not_use_need_not_have_seen_a_batch():
    heads = [nn.Sequential([nn.Input(2), nn.BatchNormalization(), nn.Dense(1)]) for _ in range(2)]
    weights, optimizer = heads[0].parameters() + heads[1].parameters(), nn.optimizers.SGD()
    for head in heads * 2:
        for weight in weights:
            weight.zero_grad()
        ag.mean((head(X, training=True) - Y) ** 2).backward()
        optimizer.apply_gradients((w.grad, w) for w in weights)
    assert optimizer.iterations == 4


@pytest.mark.parametrize("way", WAYS)
def test_statistics_are_learnt_though_every_weight_is_thawed_as_in_pytorch(way):
    model, twin = normalizing(), normalizing()
    for weight in model.parameters():
        weight.requires_grad = True
    way(model)
    way(twin)
    assert_alike(model, twin)


@pytest.mark.parametrize("way", WAYS)
def test_one_weight_of_a_frozen_layer_can_be_thawed_and_frozen_again(way):
    model = nn.Sequential([nn.Input(2), layer := nn.Dense(1)])
    model.compile("sgd", "mse")
    kernel = layer.kernel.data.copy()
    model.trainable = False
    layer.bias.requires_grad = True
    way(model)
    assert layer.bias.data.any() and (layer.kernel.data == kernel).all()
    model.trainable = False
    assert not model.trainable_weights


def test_a_backbone_whose_weights_are_all_switched_off_need_not_see_a_batch():
    model = normalizing()
    for weight in model.layers[0].parameters():
        weight.requires_grad = False
    model.optimizer.apply_gradients((np.ones(w.shape), w) for w in model.parameters())
    assert model.layers[1].bias.data == pytest.approx(-0.01)


def test_statistics_do_not_switch_on_the_noise_of_another_layer():
    class Noise(nn.Module):
        def call(self, x, training=False):
            return x * RANDOM.normal() if training else x

    model = nn.Sequential([nn.BatchNormalization(), Noise(), nn.Dense(1)])
    np.testing.assert_equal(model.gradients(X, Y), model.gradients(X, Y))


def test_a_model_whose_parts_are_built_lists_its_weights_before_any_call():
    model = nn.Model()
    model.parts_of_mine = [nn.Dense(1, input_dim=2), ag.Tensor([1.0])]
    assert len(model.parameters()) == 3


def normalizing():
    nn.utils.set_random_seed(0)
    model = nn.Sequential([nn.Input(2), nn.BatchNormalization(), nn.Dense(1)])
    model.compile("sgd", "mse")
    return model


def step_by_data(model):
    for weight, gradient in zip(model.parameters(), model.gradients(X, Y)):
        weight.data -= 0.01 * gradient


def step_by_set_weights(model):
    model.set_weights([w - 0.01 * g for w, g in zip(model.get_weights(), model.gradients(X, Y))])


@pytest.mark.parametrize("step", [step_by_data, step_by_set_weights])
def test_steps_by_hand_are_refused_unless_they_update_the_statistics(step):
    model = normalizing()
    for _ in range(5):
        model(X, training=True)
        step(model)
    with pytest.raises(ValueError, match=r"moving statistics.*apply_gradients"):
        for _ in range(5):
            step(model)


@pytest.mark.parametrize("update", [by_fit, lambda model: model(X, training=True)])
def test_statistics_that_have_settled_are_not_taken_for_forgotten(update):
    model = normalizing()
    model.layers[0].momentum = 0.0
    for _ in range(6):
        update(model)
        step_by_data(model)
    np.testing.assert_allclose(model.layers[0].moving_mean.data, X.mean(0), rtol=1e-5)


def test_differences_of_gradients_are_no_steps():
    model = normalizing()
    start, direction = model.get_weights(), model.gradients(X, Y)
    for size in [1e-2, -1e-2, 1e-3, -1e-3] * 2:
        model.set_weights([w + size * d for w, d in zip(start, direction)])
        model.gradients(X, Y)
    assert not model.layers[0].moving_mean.data.any()


@pytest.mark.parametrize("change", [lambda g: g, lambda g: np.clip(g, -1, 1), lambda g: g / 2])
def test_gradients_that_are_paired_with_the_wrong_weights_are_refused(change):
    model = nn.Sequential([nn.Input(2), nn.Dense(2, trainable=False), nn.Dense(2)])
    model.compile("sgd", "mse")
    gradients = [change(g) for g in model.gradients(X, X)]
    with pytest.raises(ValueError, match="not with trainable_weights"):
        model.optimizer.apply_gradients(zip(gradients, model.trainable_weights))
    assert model.optimizer.iterations == 0
    model.optimizer.apply_gradients(zip(gradients[2:], model.trainable_weights))
    model.optimizer.apply_gradients((0 * g, w) for g, w in zip(gradients, model.parameters()))
    assert model.optimizer.iterations == 2


def test_a_weight_that_comes_twice_takes_one_step_or_is_refused():
    w, optimizer = ag.Tensor([0.0]), nn.optimizers.SGD(1.0)
    optimizer.apply_gradients([([1.0], w), ([1.0], w)])
    with pytest.raises(ValueError, match="their sum"):
        optimizer.apply_gradients([([1.0], w), ([2.0], w)])
    assert w.data == -1


def test_weights_that_were_listed_before_the_model_was_built_are_refused():
    with pytest.raises(ValueError, match="not built"):
        nn.Sequential([nn.Dense(2), nn.Dense(1, input_dim=2)]).parameters()
    with pytest.raises(ValueError, match="not built"):
        nn.Residual(nn.Dense(2)).parameters()
    model = nn.Dense(1)
    weights = model.parameters()
    nn.losses.MeanSquaredError()(Y, model(X), sample_weight=None).backward()
    with pytest.raises(ValueError, match="first call"):
        nn.optimizers.SGD().apply_gradients((w.grad, w) for w in weights)
