"""Programs that worked on an earlier release, in corners that later features come close to."""

import json

import numpy as np
import pytest

import autograd_lite as ag
import nn

X = np.linspace(-1, 1, 12).reshape(4, 3)


def trained(model, optimizer="sgd", **options):
    model.compile(optimizer, "mse", **options)
    return model.fit(X, X[:, :1], epochs=2, verbose=0).history["loss"]


def test_a_head_that_is_added_to_a_frozen_model_trains():
    model = nn.Sequential([nn.Input(3), nn.Dense(4)])
    model.trainable = False
    model.add(head := nn.Dense(1))
    first, second = trained(model)
    assert second < first
    assert [w.serial for w in model.trainable_weights] == [w.serial for w in head.weights]


def test_a_layer_is_built_for_what_an_inner_model_gives_now():
    inner = nn.Sequential([nn.Dense(4)])
    model = nn.Sequential([nn.Input(3), inner])
    inner.add(nn.Dense(7))
    model.add(nn.Dense(1))
    assert model.layers[-1].kernel.shape == (7, 1)


def test_a_regularizer_leaves_a_subclasss_other_weights_alone():
    layer = nn.Dense(1, kernel_initializer="ones", kernel_regularizer=nn.regularizers.L2(1.0))
    layer(X)
    layer.kernel_scale = ag.Tensor([3.0])
    assert layer.penalty().item() == 3


def test_a_gradient_that_uses_no_node_is_a_plain_number_within_a_model():
    class Scaled(nn.Module):
        def call(self, x):
            return x * float(ag.grad(lambda z: z**3)(2.0))

    model = nn.Sequential([Scaled(), nn.Dense(1, kernel_initializer="zeros")])
    np.testing.assert_allclose(model.layers[0](X).data, 12 * X, rtol=1e-6)
    assert trained(model, backend="eager")[0] == pytest.approx(np.mean(X[:, 0] ** 2))


def test_it_keeps_the_weights_that_its_function_makes_at_the_first_call():
    class Slope(nn.Module):
        def __init__(self):
            self.inner = nn.Dense(1)

        def call(self, x):
            return x * ag.grad(lambda z: self.inner(z).sum())(np.ones((1, 1), "float32"))

    layer = Slope()
    layer([[3.0]]).backward()
    assert layer.inner.kernel.grad == 3


def test_none_in_second_place_is_the_training_flag():
    class Scaled(nn.Module):
        def call(self, x, scale=2.0):
            return x * scale

    assert (Scaled()([[1.0]], None).item(), Scaled()([[1.0]], 3.0).item()) == (2, 3)


def test_subclasses_may_use_everyday_names():
    class Layer(nn.Dense):
        fitted, kinds = False, ()

        def check_inputs(self, x):
            raise AssertionError

    class Descent(nn.optimizers.SGD):
        name, step_size, clipped = "mine", 0.1, 0

    first, second = trained(nn.Sequential([Layer(1)]), optimizer := Descent())
    assert second < first and optimizer.name == "mine"


def test_keywords_that_did_nothing_still_do_nothing():
    assert nn.Dense(2, input_dim=3, input_shape=None).built
    assert nn.losses.MeanSquaredError(name="sum")([[0.0], [0.0]], [[1.0], [1.0]]) == 1


@pytest.mark.parametrize("keeps_count", [False, True])
def test_a_pruned_model_opens_from_a_file_with_no_table_of_shapes(tmp_path, keeps_count):
    model = nn.Sequential([nn.Input(3), first := nn.Dense(4), last := nn.Dense(1)])
    trained(model, "adam")
    first.kernel.data, first.bias.data = first.kernel.data[:, :2], first.bias.data[:2]
    first.units = 2 if keeps_count else 4
    last.kernel.data, last.bias = last.kernel.data[:2], ag.Tensor([[0.5]], dtype="float32")
    model.save(path := tmp_path / "model.npz")
    with np.load(path) as file:
        arrays = dict(file)
    description = json.loads(str(arrays["description"]))
    del description["shapes"]
    np.savez(path, **arrays | {"description": json.dumps(description)})
    np.testing.assert_array_equal(nn.load_model(path).predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("monitor", "best"), [("errorrate", 1), ("accuracies", 2), ("lossless_accuracy", 2)]
)
def test_early_stopping_knows_which_way_these_should_go(monitor, best):
    stopping = nn.callbacks.EarlyStopping(monitor, patience=5)
    for epoch, value in enumerate([1, 2]):
        stopping.on_epoch_end(epoch, {monitor: value})
    assert stopping.best == best
