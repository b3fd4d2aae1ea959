import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import nn

pytestmark = pytest.mark.filterwarnings("error")

X = pd.DataFrame({"a": [0.0, 1.0, 2.0, 3.0], "b": [5.0, -1.0, 4.0, 0.0]})
Y = pd.DataFrame({"u": [1.0, 0.0, 1.0, 0.0], "v": [2.0, 3.0, 5.0, 7.0]})


def trained(x=X, **options):
    nn.utils.set_random_seed(0)
    model = nn.Sequential([nn.Dense(2)])
    model.compile("sgd", "mse")
    model.fit(x, Y, **{"verbose": 0, **options})
    return model


def test_columns_are_matched_by_name(tmp_path):
    model, x, y = trained(), X[["b", "a"]], Y[["v", "u"]]
    model.save(tmp_path / "model.npz")
    for twin in model, nn.load_model(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(twin.predict(x), model.predict(X.to_numpy()), rtol=1e-6)
        np.testing.assert_allclose(twin(x).data, model.predict(X), rtol=1e-6)
        assert twin.evaluate(x, y) == pytest.approx(model.evaluate(X, Y))
    history = trained(validation_data=(x, y)).history
    assert history.history["val_loss"] == [pytest.approx(model.evaluate(X, Y))]


def test_further_training_keeps_the_first_order_of_columns():
    first, second = trained(), trained()
    first.fit(X, Y, verbose=0)
    second.fit(X[["b", "a"]], Y, verbose=0)
    np.testing.assert_allclose(first.predict(X), second.predict(X), rtol=1e-6)


def test_the_perceptron_matches_columns_by_name():
    perceptron = nn.Perceptron().fit(X, Y["u"])
    assert perceptron.predict(X[["b", "a"]]).tolist() == Y["u"].tolist()


def test_columns_that_partly_match_are_refused():
    with pytest.raises(ValueError, match=r"\['b', 'c'\].*\['a', 'b'\]"):
        trained().predict(X.set_axis(["b", "c"], axis=1))


def test_columns_with_no_names_in_common_go_by_place():
    expected = trained().predict(X)
    np.testing.assert_allclose(trained().predict(pd.DataFrame(X.to_numpy())), expected, 1e-6)
    np.testing.assert_allclose(trained(X.to_numpy()).predict(X), expected, 1e-6)


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_sparse_data_points_to_toarray(kind):
    for use in trained, trained().predict:
        with pytest.raises(TypeError, match=r"\.toarray\(\)"):
            use(kind(X.to_numpy()))


@pytest.mark.parametrize("streams", [["stderr"], ["stderr", "stdout"]])
def test_a_windowed_program_trains(streams, monkeypatch):
    for name in streams:
        monkeypatch.setattr(sys, name, None)
    np.testing.assert_equal(trained(verbose="auto").get_weights(), trained().get_weights())


def test_a_row_of_a_table_is_matched_by_name():
    model, row = trained(), X[["b", "a"]].iloc[1]
    np.testing.assert_allclose(model.predict([row]), model.predict(X[1:2]), rtol=1e-6)
    np.testing.assert_allclose(model(row).data, model.predict(X[1:2])[0], rtol=1e-6)


def test_nested_lists_in_a_list_are_one_example_only_for_a_layer_that_reads_sequences():
    rows, targets = X.to_numpy().tolist(), Y.to_numpy().tolist()
    dense, recurrent = nn.Sequential([nn.Dense(2)]), nn.Sequential([nn.SimpleRNN(2)])
    dense.compile("sgd", "mse")
    with pytest.raises(ValueError, match=r"write x, not \[x\]"):
        dense.fit([rows], [targets], verbose=0)
    assert not dense.weights and recurrent.predict([rows]).shape == (1, 2)


@pytest.mark.parametrize("reuse", [lambda model: [model], lambda model: model.layers])
def test_a_new_model_does_not_give_trained_layers_their_columns_in_another_order(reuse):
    new = nn.Sequential([*reuse(trained()), nn.Dense(1)])
    with pytest.raises(ValueError, match="in that order"):
        new.predict(X[["b", "a"]])
    np.testing.assert_allclose(new.predict(X), new.predict(X.to_numpy()))


def test_gradients_teach_the_model_its_columns_too_but_a_mere_call_does_not():
    model = nn.Sequential([nn.Dense(2)])
    model(X[["b", "a"]])
    model.gradients(X, Y)
    np.testing.assert_allclose(model.predict(X[["b", "a"]]), model.predict(X.to_numpy()))


def test_a_list_of_several_inputs_is_refused_before_the_model_is_built():
    model, x = nn.Sequential([nn.Dense(2)]), X.to_numpy()
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match="join several inputs"):
        model.fit([x, x], [x, x])
    assert nn.Sequential([nn.Flatten(), nn.Dense(1)]).predict([x, x]).shape == (2, 1)
