"""Every line, read as it is printed, gives the engine's numbers."""

import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nn
from tests.formulas.reader import Reader
from tests.nn.teaching.architectures import problems
from tests.nn.teaching.stacks import stacks

NOTATIONS = [None, "lecture", "nielsen", "bishop"]
OPTIONS = st.fixed_dictionaries(
    {
        "notation": st.sampled_from(NOTATIONS),
        "form": st.sampled_from(["index", "matrix"]),
        "steps": st.booleans(),
        "general": st.booleans(),
    }
)


def assert_true_as_printed(model, x, y, edit=lambda text: text, **options):
    """The reader is told only what each weight is called."""
    derivation = nn.derive(model, shapes=True, **options)
    text, notation = edit(str(derivation)), derivation._rules.notation
    keys = []
    for name in derivation._rules.weights.values():
        layer = name.number + notation.first_layer - 1 if name.role else name.number
        keys.append((getattr(notation, name.role, name.stem), layer))
    if re.search(r"^  aⱼ? = |^  aₖ = ", text, re.M) and "⁽" not in text and "₌" in text:
        last = max(layer for _, layer in keys)  # Bishop tells two layers apart by their indices.
        keys = [(stem.lower(), "k" if layer == last else "j") for stem, layer in keys]
    gradients, output = model.gradients(x, y), model(x).shape
    y = np.eye(output[-1])[y] if y.ndim < len(output) else y
    numbers = {"x": x, notation.target: y, notation.count: len(x), notation.rate: 1}
    given = {(stem, None): value for stem, value in numbers.items()}
    given |= dict(zip(keys, model.get_weights()))
    layers = derivation._rules.named.layers
    widths = [layers[0].inputs[0].shape[-1], *(layer.a.shape[-1] for layer in layers)]
    try:
        read = Reader(text, given, dict(enumerate(widths, notation.first_layer - 1)))
        for key, weight, gradient in zip(keys, model.get_weights(), gradients, strict=True):
            step = weight - read.updated.get((*key, None), weight)
            assert_allclose(step, gradient, 1e-6, 1e-8, err_msg=str(key))
            assert_allclose(read.values.get(("∂", (*key, None), None), step), step, 1e-6, 1e-8)
    except Exception as error:
        raise AssertionError(f"{error!r}\n{text}") from error


@given(stacks(), OPTIONS)
def test_any_stack_of_our_layers_is_true_as_printed(stack, options):
    assert_true_as_printed(*stack, **options)


@given(problems(), OPTIONS)
def test_any_dense_net_is_true_as_printed(problem, options):
    model, _, x, y = problem
    assert_true_as_printed(model, x, y, **options)
