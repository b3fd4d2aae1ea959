import numpy as np
import pytest

import nn

pytestmark = pytest.mark.filterwarnings("error")


def scores(activation, loss, x, y, metrics=("accuracy", "error_rate"), **options):
    model = nn.Sequential([nn.Activation(activation)])
    model.compile("sgd", loss, metrics=metrics)
    return model.evaluate(x, y, **options)[1:]


@pytest.mark.parametrize(
    ("x", "y"), [([[0.3], [-0.3]], [1, 0]), ([[0.3, 0.1], [-0.3, 0.2]], [[1, 1], [0, 1]])]
)
def test_a_logit_counts_as_true_from_zero(x, y):
    loss = nn.losses.BinaryCrossentropy(from_logits=True)
    assert scores(None, loss, x, y, ["accuracy", "binary_accuracy", "error_rate"]) == [1, 1, 0]


def test_rows_with_several_labels_are_scored_label_by_label():
    assert scores("sigmoid", "bce", [[2, 3], [-3, -2]], [[1, 1], [0, 0]]) == [1, 0]


def test_a_batch_that_happens_to_be_one_hot_is_scored_like_the_others():
    x, y = [[2, 3], [2, 3]], [[1, 1], [0, 1]]
    assert scores("sigmoid", "bce", x, y, batch_size=1) == [0.75, 0.25]


def test_one_hot_rows_are_scored_by_their_largest_output():
    assert scores("sigmoid", "bce", [[2, 3], [-3, -2]], [[0, 1], [0, 1]]) == [1, 0]


def test_sequences_of_two_classes_are_not_taken_for_several_labels():
    y = np.array([[1, 1, 0], [0, 0, 0]])
    assert scores("softmax", "sparse_categorical_crossentropy", np.eye(2)[y], y) == [1, 0]
