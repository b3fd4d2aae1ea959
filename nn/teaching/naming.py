"""Give the lecture's names, or the user's own, to the nodes of a model's graph."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from autograd_lite.core.floats import nodes_among
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node, raw
from autograd_lite.formulas.equations import needs_defining
from autograd_lite.formulas.names import Name, Names
from autograd_lite.formulas.notation import Notation
from autograd_lite.graph.axes import early_leaf
from autograd_lite.graph.loops import Loop
from autograd_lite.ops.facts import Meaning
from nn.layers.module import Module, has_default_name
from nn.teaching.roles import Roles, unconverted
from nn.training.forward import Pass

_LONGEST_SYMBOL = 3  # a dense layer's weight keeps a label such as Wz, but not one such as "matrix"
_FREE_IN_LOOPS = set("zWUb")  # books call a GRU's gate and weights so, and ours then have numbers
_OF_TIME = set("tτT")


class Named(Roles):
    """`names` has those of the forward pass, and `signals` those of some nodes' gradients.

    A label that is among the `reserved` letters gets a mark, to keep it apart.
    """

    def __init__(self, model: Module, run: Pass, reserved: Iterable[str] = ()) -> None:
        super().__init__(model, run)
        self.letters = set(reserved)
        in_loops = (self.letters - _FREE_IN_LOOPS) | _OF_TIME
        self.namer = Names(in_loops if self.loops else self.letters)
        roles = ["input", "target", "count", "rate", "loss", "prediction", "output_signal"]
        self.x, self.y, _, self.rate, self.loss, self.prediction, self.delta = map(self._new, roles)
        self.names: dict[Node, list[Name]] = defaultdict(list, {run.x: [self.x], run.y: [self.y]})
        self.signals: dict[Node, Name] = {}
        self.biases: dict[Name, Name] = {}  # by their kernels

        self.first_states: list[Node] = []  # that are constants

        labels = self._labels()
        self._name_layers(labels)
        self._name_labelled(labels)
        self.names[run.prediction].append(self.prediction)
        self._name_inputs()
        self._name_signals_around_windows()
        for loop in self.loops:
            self._name_first_states(loop)
        self.names[run.loss].append(self.loss)
        self._name_weights(model)

    def _new(self, role: str, number: int | None = None, node: Node | None = None) -> Name:
        return self.namer.new(getattr(Notation, role), number, self._time(node), role)

    def _time(self, node: Node | None) -> int | None:
        return self.times[node].time if node is not None and node in self.times else None

    def _labels(self) -> dict[Node, str]:
        """Users' labels; and the name of a layer that they named, unless its output has a role."""
        calls, found = self.run.calls[1:], {}
        with_roles = {x for layer in self.layers for x in (layer.a, layer.z)}
        for call in calls:
            is_new = call.output is not call.input and call.output not in with_roles
            if is_new and not has_default_name(call.module):
                found[call.output] = call.module.name
        for node in order_since([self.run.prediction, self.run.loss], self.run.x.serial):
            if node.op and node.label and node.label not in self.module_names:
                found[node] = (
                    str(node.label).rstrip("_0123456789") or "u"
                    if node in self.times
                    else node.label
                )
        for a in (layer.a for layer in self.layers if layer.a in self.times):
            if found.get(a) == Notation.pre_activation:
                del found[a]  # it gets that name anyway, and its signal then gets the usual one
        return {
            x: label
            for x, label in found.items()
            if x.op and x is not self.run.loss and (x is not self.run.prediction or x in self.times)
        }

    def _name_layers(self, labels: dict[Node, str]) -> None:
        # A bare product that is only a part of something larger needs no name.
        whole = [
            x for x in self.layers if x.z is not x.a or x.bias is not None or x.a in self.results
        ]
        layers = [layer for layer in whole if layer.a not in labels]
        places = list(dict.fromkeys(self.place(layer.a) for layer in layers))
        numbers: dict[Hashable, int | None] = {place: at for at, place in enumerate(places, 1)}
        looped = {self.place(layer.a) for layer in layers if layer.a in self.times}
        if len(looped) == 1 and not self.letters & set(labels.values()):
            numbers |= dict.fromkeys(looped)
        self.output_number = None
        for layer in layers:
            a, z, number = layer.a, layer.z, numbers[self.place(layer.a)]
            self.names[a].append(self._new("pre_activation", number, a))
            is_named = z in labels or (z is self.run.prediction and z not in self.times)
            if not is_named and (z is not a or a in self.results):
                self.names[z].append(self._new("activation", number, z))
            if layer is self.output and a not in self.times:
                self.signals[a], self.output_number = self.delta, number
            else:
                self.signals[a] = self._new("hidden_signal", number, a)

    def _name_labelled(self, labels: dict[Node, str]) -> None:
        places: dict[str, list[Hashable]] = defaultdict(list)
        for node in sorted(labels, key=lambda node: node.serial):
            known = places[labels[node]]
            if self.place(node) not in known:
                known.append(self.place(node))
        for node, label in labels.items():
            number = places[label].index(self.place(node)) + 1 if len(places[label]) > 1 else None
            name = replace(self.namer.new(label, number, self._time(node)), is_label=True)
            self.names[node].append(name)
            if node in self.signals or not node.requires_grad:
                continue
            if str(label).startswith(f"{Notation.pre_activation}_"):  # the signal of a_f is s_f
                stem = Notation.hidden_signal + label.removeprefix(Notation.pre_activation)
                self.signals[node] = self.namer.new(stem, number, name.time)
            elif node not in self.times:  # in a loop, only those that are used twice get a line
                self.signals[node] = self.namer.signal(name)

    def _name_inputs(self) -> None:
        """What a layer takes, and what a loop carries or steps through, is h if it has no name."""
        wanted = nodes_among(x for layer in self.layers for x in layer.inputs)
        in_layers = {weight for layer in self.layers for weight in layer.weights}
        for call in self.run.calls[1:]:
            # A normalisation has weights but no product, and still counts as a layer here.
            weights = call.module._weights_held()
            if weights and in_layers.isdisjoint(weights):
                wanted += [unconverted(call.input), call.output]
        wanted += [*filter(self._joins_steps, self.order), *self._around_windows()]
        for loop in self.loops:
            wanted += [
                x
                for x in loop.rounds[0]
                if Meaning.of(x.op).picks and x.operands[0] not in self.times
            ]
            if len(loop.rounds[0]) > 1:
                wanted += [nodes[place] for place, _, _ in loop.carried for nodes in loop.rounds]

        def behind(x: Node) -> Node:
            """x[:, t] is written xₜ, and x[:, None] as x."""
            is_a_view = Meaning.of(x.op).picks and x not in self.names
            is_a_view = is_a_view and (x in self.times or x.ndim > x.operands[0].ndim)
            return x.operands[0] if is_a_view else x

        for x in sorted(set(map(behind, wanted)), key=lambda x: x.serial):
            if x.op and x not in self.names:
                name = self._sequence_name(x) or self.namer.numbered("h", *self.times.get(x, ()))
                self.names[x].append(name)

    def _around_windows(self) -> list[Node]:
        """What goes into and comes out of an op such as pooling, unless it is a layer's product."""
        products = {x for layer in self.layers for x in layer.products}
        ops = [x for x in self.order if needs_defining(x.op) and x not in products]
        return [x for node in ops for x in nodes_among([node.operands[0], node]) if x.op]

    def _name_signals_around_windows(self) -> None:
        for x in self._around_windows():
            if x.requires_grad and x in self.names and x not in self.signals | self.times:
                self.signals[x] = self.namer.signal(self.names[x][-1])

    def _joins_steps(self, x: Node) -> bool:
        steps = nodes_among(x.operands)
        is_a_join = x.op and x.op.variadic and x not in self.times and len(steps) > 1
        return bool(is_a_join) and len(set(map(self.place, steps))) == 1 and steps[0] in self.times

    def _sequence_name(self, x: Node) -> Name | None:
        """H, if `x` joins h₁, …, h_T."""
        if not self._joins_steps(x) or (first := nodes_among(x.operands)[0]) not in self.names:
            return None
        name = self.names[first][0]
        return replace(self.namer.new(name.stem.upper(), name.number), is_label=True)

    def _name_first_states(self, loop: Loop) -> None:
        """The state before the first step is h₀, so that the first step reads like the others."""
        starts: dict[int, Node] = {}
        for place, user, at in loop.carried:
            first, node = loop.rounds[0][place], loop.rounds[0][user]
            x = node.operands[at]
            if isinstance(x, Node) and x in self.weights:
                continue
            is_named = isinstance(x, Node) and x in self.times and x in self.names
            if first in self.names and place not in starts and not (is_named and loop.start > 1):
                starts[place] = x if isinstance(x, Node) else early_leaf(x)
                if starts[place].op is None:
                    self.first_states.append(starts[place])
                name = self.names[first][0]
                self.names[starts[place]].append(
                    replace(
                        self.namer.new(name.stem, name.number, loop.start - 1, name.role),
                        is_label=name.is_label,
                    )
                )
            is_constant = not isinstance(x, Node) or not x.op
            if place in starts and is_constant and np.array_equal(raw(x), starts[place].raw):
                node.operand_tuple = (*node.operands[:at], starts[place], *node.operands[at + 1 :])

    def _name_weights(self, model: Module) -> None:
        owners = {w: module for module in model.modules() for w in module._weights_held()}
        labels = {
            w: w.label
            for w, x in owners.items()
            if w.label and not str(w.label).startswith(f"{x.name}.")
        }
        # The first step of a loop may lack a term, so take the first use that has them all.
        fullest_last = sorted(self.layers, key=lambda x: (len(x.weights), -x.a.serial))
        first_uses = {layer.kernels[0]: layer for layer in fullest_last}
        number = 0
        for layer in sorted(first_uses.values(), key=lambda x: x.a.serial):
            is_dense = (
                set(layer.module._weights_held()) == set(layer.weights) and len(layer.kernels) == 1
            )
            kept = {
                w
                for w in layer.weights
                if w in labels and (not is_dense or len(str(labels[w])) <= _LONGEST_SYMBOL)
            }
            number += not kept or (layer.a in self.signals and not self.names[layer.a][0].is_label)
            roles = [
                "recurrent_weight" if at and layer.a in self.times else "weight"
                for at in range(len(layer.kernels))
            ]
            for role, weight in zip(roles + ["bias"] * len(layer.biases), layer.weights):
                if weight not in self.names and weight not in kept:
                    self.names[weight].append(self._new(role, number))
            if layer.has_bias_row and layer.bias in self.names and layer.kernels[0] in self.names:
                self.biases[self.names[layer.kernels[0]][0]] = self.names[layer.bias][0]
        others = [w for w in model.parameters() if w not in self.names]
        counts, seen = Counter(w.label for w in others), Counter[str | None]()
        for weight in others:
            seen[label := weight.label] += 1
            name = (
                self.namer.new(label, seen[label] if counts[label] > 1 else None)
                if label
                else self.namer.numbered("p")
            )
            self.names[weight].append(name)
