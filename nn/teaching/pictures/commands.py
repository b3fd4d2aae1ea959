"""`nn.draw` and `nn.animate`."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite.core.mode import switch
from autograd_lite.formulas.notation import Notation
from autograd_lite.graph.tracing import Trace
from autograd_lite.viz.animation import Animation
from autograd_lite.viz.drawing import Drawing
from autograd_lite.viz.folding import ends
from autograd_lite.viz.words import phrase
from autograd_lite.viz.wrapping import wrap
from nn.layers.module import Module
from nn.lookup import by_name, choice, whole_number
from nn.teaching.naming import Named
from nn.teaching.perceptron import Perceptron
from nn.teaching.pictures.blocks import Blocks
from nn.teaching.pictures.lesson import Lesson
from nn.teaching.pictures.net import Block, Net
from nn.teaching.pictures.units import Units
from nn.teaching.pictures.view import Readings
from nn.teaching.subjects import as_model, chosen_notation
from nn.teaching.worked_example import work_out
from nn.training.forward import (
    Pass,
    as_nodes,
    chosen_loss,
    example_shape_of,
    forward_from,
    prepare_exercise,
)
from nn.training.losses import FunctionLoss


def draw(
    model: Module | Perceptron,
    *,
    view: str | None = None,
    weights: str | None = "numbers",
    notation: Notation | str | None = None,
    decimals: int | None = None,
    language: str = "en",
) -> Drawing:
    """The lecture's diagram of `"units"` for a chain of dense layers, and else one of `"blocks"`.

    In the first, `weights` are written as "numbers", as "symbols" or, with None, not at all.

    >>> model = nn.Sequential([nn.Input((8, 8, 1)), nn.Conv2D(4, 3, activation="relu")])
    >>> drawing = nn.draw(model)  # drawing.save("net.svg") would write it
    >>> "3×3, relu" in drawing.graph.source
    True
    """
    if weights is not None:
        weights = choice("weights", weights, "numbers", "symbols")
    if decimals is not None:
        decimals = whole_number("decimals", decimals, least=0)
    model, style = as_model(model), chosen_notation(notation)
    net = Net(Named(model, _any_pass(model), style.letters), style, language)
    has_units = net.is_a_dense_chain
    if view is not None:
        has_units = by_name("view", view, {"units": True, "blocks": False})
    readings = Readings(decimals=decimals, language=language)
    if has_units:
        return Units(net, readings, [_middle(net, Units.most)], weights).figure.drawing()
    blocks = Blocks(net, readings, [_middle(net, Blocks.most)])
    wrap(blocks.figure, blocks.names())
    return blocks.figure.drawing()


def _middle(net: Net, most: int) -> list[Block]:
    kept = set(ends(net.blocks, most))
    return [block for block in net.blocks if block not in kept]


def _any_pass(model: Module) -> Pass:
    nodes = as_nodes(model, np.zeros((7, *example_shape_of(model))), np.ones((7, 1)))
    forward = functools.partial(forward_from, model, FunctionLoss(lambda y, out: out.sum()))
    with switch(origins=None):
        try:
            traced: Pass = Trace(forward, *nodes).result
        except TypeError:  # The model reads its values, so what it detaches is not drawn.
            return forward(*nodes)
    return traced


def animate(
    model: Module | Perceptron,
    x: ArrayLike,
    y: ArrayLike,
    *,
    learning_rate: float | None = None,
    decimals: int | None = None,
    notation: Notation | str | None = None,
    language: str = "en",
) -> Animation:
    """One step on the first example: x, z, ŷ forward; δ and each s backward; then the updates.

    The options, numbers and symbols are those of `explain`. A model that normalises over its batch
    takes all the examples.

    >>> model = nn.Sequential([nn.Input(2), nn.Dense(1, "sigmoid")])
    >>> page = nn.animate(model, [1.0, 0.5], 1.0)  # page.save("step.html") would write it
    >>> len(page.frames)  # the example, ŷ, the loss, δ, the update, and the new ŷ
    6
    """
    model = as_model(model, x)
    inputs, targets = prepare_exercise(model, x, y, chosen_loss(model))
    rows = len(inputs) if any(part.reads_the_batch for part in model.modules()) else 1
    style = chosen_notation(notation)
    example = work_out(model, inputs[:rows], targets[:rows], None, learning_rate, decimals, style)
    lesson = Lesson(example, language)
    title = phrase("first example", f"{len(inputs):,}") if len(inputs) > rows else phrase("example")
    target = lesson.readings.target
    wanted = {} if target is None else {lesson.net.blocks[-1].width: target}
    # The matrices of a narrow net fit a phone with more digits.
    is_narrow = all(block.width <= 3 for block in lesson.net.blocks)
    return Animation(list(lesson.steps(title)), 6 if is_narrow else 4, wanted)
