"""The controls read and write the model's code."""

import pytest

import nn
from demos.playground.backend.controls import Source
from demos.playground.backend.parts import PARTS

OWN = """# Señal δ: the bytes of this line are more than its letters.
model = nn.Sequential([nn.Input(2), nn.Dense(units=3, name="δ"), Mine(), nn.Dense(1, 'sigmoid')])
model.compile(loss="mse", optimizer=nn.optimizers.Adam(learning_rate=0.25))  # kept
batch_size = 5"""


def changed(code, control, **others):
    return Source(code).changed({"control": control, **others})


def test_the_controls_show_what_the_code_says():
    assert Source(OWN).controls() == {
        "layers": [
            {"name": "Dense", "units": 3, "activation": "linear"},
            {"name": "Mine", "units": None, "activation": None},
            {"name": "Dense", "units": 1, "activation": "sigmoid"},
        ],
        "can_add": True,
        "optimizer": "Adam",
        "rate": 0.25,
        "loss": "mse",
        "batch_size": 5,
    }


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        ({"control": "units", "layer": 0, "value": 12}, "units=3", "units=12"),
        ({"control": "activation", "layer": 0, "value": "elu"}, '"δ"', '"δ", activation="elu"'),
        ({"control": "activation", "layer": 2, "value": "relu"}, "'sigmoid'", '"relu"'),
        ({"control": "remove", "layer": 1}, "Mine(), ", ""),
        ({"control": "add"}, "Mine(), ", 'Mine(), nn.Dense(3, "linear"), '),
        ({"control": "loss", "value": "huber"}, '"mse"', '"huber"'),
        ({"control": "optimizer", "value": "SGD"}, "Adam", "SGD"),
        ({"control": "rate", "value": 0.001}, "0.25", "0.001"),
        ({"control": "batch_size", "value": 16}, "= 5", "= 16"),
    ],
)
def test_a_control_changes_only_its_own_place(change, old, new):
    assert Source(OWN).changed(change) == OWN.replace(old, new)


def test_adding_a_layer_and_removing_it_gives_the_code_back():
    code = PARTS["xor"]["code"]
    longer = changed(code, "add")
    assert longer.count('\n    nn.Dense(4, "tanh"),') == 2
    assert changed(longer, "remove", layer=1) == code


def test_a_setting_that_the_code_lacks_is_added():
    code = changed(changed("model = Mine()", "rate", value=3), "batch_size", value=2)
    assert code.splitlines()[1:] == [
        'model.compile(nn.optimizers.SGD(3), "half_squared_error")',
        "batch_size = 2",
    ]


def test_what_is_computed_has_no_control():
    code = "model = nn.Sequential(layers)\nmodel.compile(ours, mine)\nbatch_size = len(x)"
    assert not any(Source(code).controls().values())
    assert changed(code, "loss", value="huber") == changed(code, "add") == code


def test_a_perceptron_has_an_activation_and_a_rate():
    code = changed(PARTS["perceptron"]["code"], "activation", layer=0, value="sigmoid")
    assert 'Perceptron("sigmoid", learning_rate=1)' in changed(code, "rate", value=1)
    assert changed("model = nn.Perceptron()", "activation", value="tanh").endswith(
        '(activation="tanh")'
    )


@pytest.mark.parametrize("optimizer", ['"adam"', "'SGD'", "nn.optimizers.RMSprop()"])
def test_an_optimizer_with_no_rate_shows_the_librarys_default(optimizer):
    code, model = f'model.compile({optimizer}, "mse")', nn.Sequential([nn.Dense(1)])
    exec(code, {"model": model, "nn": nn})
    assert Source(code).controls()["rate"] == pytest.approx(model.optimizer.learning_rate)
    name = type(model.optimizer).__name__
    assert changed(code, "rate", value=0.3) == f'model.compile(nn.optimizers.{name}(0.3), "mse")'
