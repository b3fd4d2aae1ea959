"""A model's forward graph and gradient graph, and the equations that are read off them."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Sequence

import numpy as np

from autograd_lite.core.floats import Shape, nodes_among
from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, topological_order
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.lines import Line, Section
from autograd_lite.formulas.meanings import with_meanings
from autograd_lite.formulas.names import ROWS, Name, derivative
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.respelling import renumbered, respelled
from autograd_lite.formulas.rolling import over_layers, over_time
from autograd_lite.formulas.rules import with_gradients
from autograd_lite.formulas.steps import Steps
from autograd_lite.formulas.words import Words, say
from autograd_lite.graph.axis_names import name_axes
from autograd_lite.graph.rows import AnyRows, Checked
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops.facts import Printing
from nn.layers.module import Module
from nn.teaching.naming import Named
from nn.training.forward import as_nodes, forward_from
from nn.training.losses import Loss
from nn.training.survey import Survey


class Rules:
    """With `steps` or `general`, a node at which paths part on the way back gets a signal too."""

    def __init__(
        self,
        model: Module,
        loss: Loss,
        shapes: tuple[Shape, Shape | None],
        notation: Notation,
        steps: bool = False,
        general: bool = False,
    ) -> None:
        """`shapes` are those of one example and, if it is known, of its target."""
        self.notation, self.steps, self.general = notation, steps, general
        self.takes_labels = loss.on_one_hot() is not loss
        self.rows = _traced(
            model, loss.on_one_hot(), shapes[0], None if self.takes_labels else shapes[1]
        )
        if Survey(model).users_code or Survey(loss).users_code:  # Ours holds for any rows.
            self.rows.find_limits()
        self.run = run = self.rows.trace.result
        name_axes(self.rows.axes, topological_order([run.x, run.prediction, run.loss]), run.x)
        of_layers = ["l", notation.last_layer] if general else []
        self.named = named = Named(model, run, notation.letters + of_layers)
        is_an_activation = named.output_number and named.output and named.output.z is run.prediction
        self._prediction_is_an_activation = bool(is_an_activation)
        if notation.names_the_last_layer and not is_an_activation:  # aᴸ would have two meanings.
            self.notation = Notation(notation, prediction=Notation.prediction)
        # These are in the order of get_weights.
        self.weights: dict[Node, Name] = {w: named.names[w][0] for w in model.parameters()}
        self.trained = set(model.trainable_weights)
        self.gradient_names = {
            w: named.namer.derivative(named.loss, x) for w, x in self.weights.items()
        }
        # Only because nn refuses other targets may Σₖ yₖ be dropped from the softmax's signal.
        self.rows_sum_to_one = loss.on_one_hot().rows_sum_to_one
        one_hot = run.y if self.rows_sum_to_one else None
        source = Source(dict(named.names), run.loss, times=named.times, one_hot=one_hot)
        self._forward = source.for_any(self.rows)
        for x in named.names:
            if x.op is None and x.serial < 0 and x not in self._forward.known:
                self._forward.known[x] = e.term(e.Numbers(x.raw, x.shape))

    def equations(self, for_code: bool = False) -> tuple[Equations, dict[Node, e.Term]]:
        """The equations, and apart from them ∂L/∂w for each weight that the loss depends on."""
        named, sign = self.named, e.Term(-1.0 if for_code else float(self.notation.sign))
        namer = copy.deepcopy(named.namer)
        signals = named.signals | {w: x for w, x in self.gradient_names.items() if w.requires_grad}
        for node, (*_, name) in (
            named.names.items() if (self.steps or self.general) and not for_code else ()
        ):
            sources = [x for x in nodes_among(node.operands) if x.requires_grad and x.op]
            if len(sources) > 1 and node not in signals and node is not self.run.loss:
                signals[node] = namer.signal(name)
        # Nothing needs the gradient of h₀, but asking for it makes the first step like the rest.
        unneeded = {x: namer.signal(named.names[x][0]) for x in named.first_states if not for_code}
        signals |= unneeded
        # The seed gives its sign to every signal.
        equations = Equations(with_gradients(self._forward, signals, sign), namer, not for_code)
        fixed = (named.weights & set(named.names)) - set(self.weights)
        equations.constants.update({named.names[x][0]: x.raw for x in named.names if x in fixed})
        weights = {name: weight for weight, name in self.gradient_names.items()}
        found = {weights[x.name]: sign * x.right for x in equations.backward if x.name in weights}
        equations.backward = [
            line for line in equations.backward if line.name not in {*weights, *unneeded.values()}
        ]
        # From the output back, as they are worked out, and a kernel before its bias.
        first_uses = {w: x.a.serial for x in reversed(named.layers) for w in x.weights}
        calls = reversed(self.run.calls)
        first_uses = {w: x.start for x in calls for w in x.module._weights_held()} | first_uses
        ordered = sorted(
            (w for w in self.weights if w in found), key=lambda w: -first_uses.get(w, 0)
        )
        return equations, {weight: found[weight] for weight in ordered}

    def gradient(self, weight: Node, slope: e.Term) -> Line:
        return Line(e.symbol(self.gradient_names[weight], self.rows.axes.of(weight)), slope)

    def update(self, weight: Node, slope: e.Term) -> Line:
        """A step of plain gradient descent."""
        now = e.symbol(self.weights[weight], self.rows.axes.of(weight))
        return Line(now, now + e.symbol(self.named.rate) * -slope, "←")

    def sections(self, equations: Equations, slopes: dict[Node, e.Term]) -> dict[str, Section]:
        """The rules, in the default's letters and with nothing rolled up."""
        backward, gradients = equations.backward, [self.gradient(w, x) for w, x in slopes.items()]
        if self.steps:
            steps = Steps(equations, self.named.loss, self.notation.sign)
            backward = [steps.line(line) for line in backward]
            gradients = [steps.line(line, is_signal=False) for line in gradients]
        sections = [
            Section("forward", equations.forward, self.assumptions()),
            Section("backward", backward, self._meaning_of_signals(backward)),
            Section("gradients", gradients),
            Section("update", [self.update(w, x) for w, x in slopes.items() if w in self.trained]),
        ]
        return {section.kind: section for section in sections}

    def assumptions(self) -> list[Words]:
        notes = [say("one-hot", e.symbol(self.named.y))] if self.takes_labels else []
        notes += map(say, dict.fromkeys(x.left_out for x in self.run.calls if x.left_out))
        rows = self.rows
        if rows.least > 1:
            notes.append(say("enough rows", _rows_are("≥", rows.least)))
        if rows.most:
            notes.append(say("enough rows", _rows_are("≤", rows.most)))
        # The user's code has counted the rows itself, and may do something else with other counts.
        if rows.checked and rows.limit and rows.most != rows.checked.every:
            notes.append(checked_for(rows.checked))
        return notes

    def _meaning_of_signals(self, lines: Sequence[Line]) -> list[Words]:
        notation = self.notation

        def slope(by: str) -> e.Term:
            return e.Term(notation.sign) * e.symbol(derivative(self.named.loss, Name(by)))

        letters = [Name(x) for x in dict.fromkeys([notation.output_signal, notation.hidden_signal])]
        notes = [
            say(
                "signals" if len(letters) > 1 else "signal",
                *letters,
                slope(notation.pre_activation),
            )
        ]
        roles = {line.name.role for line in lines}
        if roles and roles <= {"signal", ""} and not any(x.name.stem[0] == "s" for x in lines):
            notes = []
        if "signal" in roles:
            notes.append(say("also" if notes else "signal", Name("e_X"), slope("X")))
        return notes

    def rolled_over_time(self, sections: Iterable[Section]) -> list[Section]:
        return over_time(sections, {loop.steps for loop in self.named.loops}, self.notation.time)

    def rolled_over_layers(self, sections: Iterable[Section]) -> list[Section]:
        named, last = self.named, self.named.output_number
        prediction = named.prediction if self._prediction_is_an_activation else None
        last = last and last + self.notation.first_layer - 1
        sections = renumbered([*sections], self.notation)
        return over_layers(sections, self.notation, last, named.x, prediction, named.delta)

    def finished(self, sections: Iterable[Section], equations: Equations) -> list[Section]:
        """As they are printed: in the notation, and with the meaning of each symbol."""
        named = self.named
        functions = [
            x.z.op if x.z.operands[:1] and x.z.operands[0] is x.a else None for x in named.layers
        ]
        # Bishop's h is that of the hidden layers, while the lecture's g is that of all.
        shared = set(functions[:-1] if self.notation.layers == "by letter" else functions)
        function = shared.pop() if len(shared) == 1 else None
        if not (function and function.elementwise and Printing.of(function).activation):
            function = None
        sections = with_meanings(sections, equations)
        last = named.output_number
        return respelled(sections, self.notation, named.biases, last, function, self.general)


def checked_for(checked: Checked) -> Words:
    counts: Line | Words = _rows_are("≤", checked.every)
    if checked.largest > checked.every:
        counts = say("and", counts, _rows_are("=", checked.largest))
    return say("most rows", counts)


def _rows_are(relation: str, count: int) -> Line:
    return Line(e.symbol(ROWS), e.Term(count), relation)


def _traced(model: Module, loss: Loss, example: Shape, target: Shape | None) -> AnyRows:
    if target is None:
        with switch(recording=False, origins=None):
            target = model(np.ones((2, *example)), training=False).shape[1:]

    def trace(rows: int) -> Trace:
        x, y = np.zeros((rows, *example)), np.ones((rows, *target))
        with switch(origins=None):
            return Trace(functools.partial(forward_from, model, loss), *as_nodes(model, x, y))

    # A cross-entropy reads the logits, so the loss may not depend on the prediction itself.
    return AnyRows(trace, lambda run: [run.prediction, run.loss])
