"""Give the lecture's names to a model's nodes, and read the equations off."""

from __future__ import annotations

import copy
from collections import defaultdict

from autograd_lite.core.node import Node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Rows, Source
from autograd_lite.formulas.expressions import Line, Term
from autograd_lite.formulas.names import Name, Names
from autograd_lite.formulas.rules import with_gradients
from nn.formulas.tracing import nodes_of, trace_for_any_rows
from nn.forward import Pass
from nn.layers import Dense
from nn.losses import CategoricalCrossentropy, Loss, SparseCategoricalCrossentropy
from nn.module import Call, Module


class Rules:
    """A model's forward graph and gradient graph, with names for their nodes."""

    def __init__(
        self,
        model: Module,
        loss: Loss,
        example_shape: tuple[int, ...],
        target_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.takes_labels = type(loss) is SparseCategoricalCrossentropy
        if isinstance(loss, SparseCategoricalCrossentropy) and self.takes_labels:
            loss, target_shape = CategoricalCrossentropy(loss.from_logits), None
        run = trace_for_any_rows(model, loss, example_shape, target_shape)
        self._names = names = Names()
        self.x, self.y, self.n, self.rate = map(names.new, ["x", "y", "n", "α"])
        self.loss, prediction, delta = map(names.new, ["L", "ŷ", "δ"])
        self.x_shape, self.y_shape, self.rows = run.x.shape, run.y.shape, len(run.x)

        calls, named = name_layers(run, names, self.x, prediction)
        named[run.y].append(self.y)
        signals = {
            call.before_activation: delta if call is calls[-1] else names.new("s", number)
            for number, call in enumerate(calls, 1)
        }
        named[run.loss].append(self.loss)

        self.biases: dict[Name, Name] = {}  # by their kernels
        modules = dict.fromkeys([*(call.module for call in calls), *model.modules()])
        layers = [x for x in modules if isinstance(x, Dense) and x.built]
        for number, layer in enumerate(layers, 1):
            for stem, weight in (("W", layer.kernel), ("b", layer.bias)):
                if weight is not None and weight not in named and weight.op is None:
                    named[weight].append(names.new(stem, number))
            if layer.kernel in named and layer.bias in named:
                self.biases[named[layer.kernel][0]] = named[layer.bias][0]
        self.weights: dict[Node, Name] = {}  # in the order of get_weights
        for weight in model.parameters():
            if weight not in named:
                named[weight].append(
                    names.new(weight.label) if weight.label else names.numbered("p")
                )
            self.weights[weight] = named[weight][0]
            signals[weight] = names.derivative(self.loss, named[weight][0])
        self.frozen = {x: named[x][0] for x in named if x.op is None and x not in self.weights}
        del self.frozen[run.x], self.frozen[run.y]
        self.trained = set(model.trainable_weights)
        self.gradient_names = {weight: signals[weight] for weight in self.weights}

        # Only because nn refuses other targets may Σₖ yₖ be dropped from the softmax's signal.
        one_hot = run.y if type(loss) is CategoricalCrossentropy else None
        source = Source(dict(named), run.loss, rows=Rows(self.rows, self.n), one_hot=one_hot)
        # A seed of −1 gives the lecture's sign to every signal.
        self._source = with_gradients(source, signals, Term(-1.0))

    def equations(self, textbook: bool = True) -> tuple[Equations, dict[Node, Term]]:
        """The equations, and apart from them −∂L/∂w for each weight that the loss depends on."""
        equations = Equations(self._source, copy.deepcopy(self._names), textbook)
        equations.constants.update({name: node.raw for node, name in self.frozen.items()})
        weights = {name: weight for weight, name in self.gradient_names.items()}
        found = {weights[x.name]: x.right for x in equations.backward if x.name in weights}
        equations.backward = [line for line in equations.backward if line.name not in weights]
        # From the output back, as they are worked out, and a kernel before its bias.
        descents = sorted(
            found, key=lambda w: (-(self.weights[w].number or 0), self.weights[w].text)
        )
        return equations, {weight: found[weight] for weight in descents}

    def gradient(self, weight: Node, descent: Term) -> Line:
        return Line(e.symbol(self.gradient_names[weight], weight.shape), -descent)

    def update(self, weight: Node, descent: Term) -> Line:
        return update_line(e.symbol(self.weights[weight], weight.shape), self.rate, descent)


def name_layers(
    run: Pass, names: Names, x: Name, prediction: Name
) -> tuple[list[Call], dict[Node, list[Name]]]:
    """The Dense calls that matter, and a name for each one's a and z, and any other input, h."""
    named: dict[Node, list[Name]] = defaultdict(list, {run.x: [x]})
    live = set(nodes_of(run))
    calls = [call for call in run.dense_calls if call.before_activation in live]
    for number, call in enumerate(calls, 1):
        named[call.before_activation].append(names.new("a", number))
        if (z := run.activated(call)) is not run.prediction and z in live:
            named[z].append(names.new("z", number))
    named[run.prediction].append(prediction)
    for call in calls:
        if call.input not in named:
            named[call.input].append(names.numbered("h"))
    return calls, named


def update_line(weight: Term, rate: Name, descent: Term) -> Line:
    return Line(weight, e.total(weight, e.product(e.symbol(rate), descent)), "←")
