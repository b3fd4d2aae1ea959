"""Give the lecture's names, or the user's own, to the nodes of a model's graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from autograd_lite.interface import Name, Names, Node, Notation, nodes_among
from nn.layers.module import Module
from nn.teaching.roles import Roles
from nn.training.forward import Pass


class Named(Roles):
    """`names` has those of the forward pass, and `signals` those of some nodes' gradients."""

    def __init__(self, model: Module, run: Pass, reserved: Iterable[str] = ()) -> None:
        super().__init__(model, run)
        self.namer = Names(reserved)
        roles = ["input", "target", "count", "rate", "loss", "prediction", "output_signal"]
        self.x, self.y, _, self.rate, self.loss, self.prediction, delta = map(self._new, roles)
        self.names: dict[Node, list[Name]] = defaultdict(list, {run.x: [self.x], run.y: [self.y]})
        self.signals: dict[Node, Name] = {}
        self.biases: dict[Name, Name] = {}  # by their kernels

        for number, layer in enumerate(self.layers, 1):
            self.names[layer.a].append(self._new("pre_activation", number))
            if layer.z is not run.prediction and (
                layer.z is not layer.a or layer.a in self.results
            ):
                self.names[layer.z].append(self._new("activation", number))
            is_output = layer is self.output
            self.signals[layer.a] = delta if is_output else self._new("hidden_signal", number)
        self.names[run.prediction].append(self.prediction)
        for x in nodes_among(x for layer in self.layers for x in layer.inputs):
            if x not in self.names:
                self.names[x].append(self.namer.numbered("h"))
        self.names[run.loss].append(self.loss)
        self._name_weights(model)

    def _new(self, role: str, number: int | None = None) -> Name:
        return self.namer.new(getattr(Notation, role), number, role=role)

    def _name_weights(self, model: Module) -> None:
        first_uses = {layer.kernels[0]: layer for layer in reversed(self.layers)}
        for number, layer in enumerate(sorted(first_uses.values(), key=lambda x: x.a.serial), 1):
            for role, weight in ("weight", layer.kernels[0]), ("bias", layer.bias):
                if weight is not None and weight not in self.names:
                    self.names[weight].append(self._new(role, number))
            if layer.bias is not None:
                self.biases[self.names[layer.kernels[0]][0]] = self.names[layer.bias][0]
        for weight in model.parameters():
            if weight not in self.names:
                label = weight.label
                self.names[weight].append(
                    self.namer.new(label) if label else self.namer.numbered("p")
                )
