"""Find a model's layers in its graph: a signal times a weight, plus a weight, activated."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from autograd_lite.core.floats import nodes_among
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node, Operand
from autograd_lite.graph.axes import fates_at
from autograd_lite.graph.loops import loops_in
from autograd_lite.ops.facts import Meaning, Printing
from nn.layers.context import Call
from nn.layers.module import Module
from nn.training.forward import Pass


@dataclass(eq=False)
class Layer:
    """One use of some weights: z = g(a), where `a` is the sum of the `products` and `biases`."""

    a: Node
    z: Node
    products: list[Node]
    kernels: list[Node]  # the weight behind each product
    biases: list[Node]
    module: Module  # the innermost one that computed it
    place_in_module: int = 0  # from 1, if that module is a chain of several layers

    @property
    def title(self) -> str:
        name = self.module.name
        return f"{name}, layer {self.place_in_module}" if self.place_in_module else name

    @property
    def matrix(self) -> Operand:
        """What the first input is multiplied by: the first kernel, or a rearrangement of it."""
        return unconverted(self.products[0].operands[1])

    @property
    def is_transposed(self) -> bool:
        """Whether the first kernel is laid out as (units, inputs), as PyTorch's are."""
        x, kernel = self.matrix, self.kernels[0]
        is_moved = Meaning.of(x.op).axes and unconverted(x.operands[0]) is kernel
        return bool(is_moved) and [*fates_at(x)[0]] == [1, 0]

    @property
    def has_bias_row(self) -> bool:
        """Whether the bias can be written as row 0 of the kernel."""
        is_one_matrix = len(self.kernels) == 1 and self.matrix.ndim == self.kernels[0].ndim == 2
        is_vector = self.bias is not None and self.bias.shape == self.kernels[0].shape[1:]
        return is_one_matrix and is_vector and not self.is_transposed

    @property
    def bias(self) -> Node | None:
        return self.biases[0] if self.biases else None

    @property
    def inputs(self) -> list[Operand]:
        return [unconverted(product.operands[0]) for product in self.products]

    @property
    def weights(self) -> list[Node]:
        return self.kernels + self.biases


class Roles:
    """The `layers` of a pass, in order. The `output` layer is the only one that feeds no other."""

    def __init__(self, model: Module, run: Pass) -> None:
        self.run = run
        self.weights = {x for x in model.parts() if isinstance(x, Node) and x.op is None}
        self.order: list[Node] = order_since([run.prediction], run.x.serial)
        self.users: dict[Node, list[Node]] = defaultdict(list)
        for node in self.order:
            for operand in nodes_among(node.operands):
                self.users[operand].append(node)
        self.loops = loops_in(self.order, self.weights)
        self.times = {x: at for loop in self.loops for x, at in loop.moments_before().items()}
        self.times |= {x: at for loop in self.loops for x, at in loop.moments().items()}
        self.results = {call.output for call in run.calls}
        self.module_names = {call.module.name for call in run.calls}
        self.callers = _callers(run, self.order)

        products: dict[Node, list[Node]] = defaultdict(list)
        for node in filter(self._is_product, self.order):
            products[self._total(node)].append(node)
        self.layers = [
            self._layer(a, products[a]) for a in sorted(products, key=lambda a: a.serial)
        ]
        self._inputs = set(nodes_among(x for layer in self.layers for x in layer.inputs))
        counts = Counter(self.callers[layer.a] for layer in self.layers)
        for layer in self.layers:
            call = self.callers[layer.a]
            whole = self._function_of(layer.a, call.output) if counts[call] == 1 else layer.a
            layer.z = self._function_of(layer.a) if whole is layer.a else whole
        self._number_chains()
        feeding = set(order_since(self._inputs, run.x.serial))
        last = [layer for layer in self.layers if layer.a not in feeding]
        self.output = last[0] if len(last) == 1 else None

    def place(self, node: Node) -> Hashable:
        """What the nodes that play one part at each step of a loop have in common."""
        return self.times[node].place if node in self.times else node.serial

    def _number_chains(self) -> None:
        """Tell apart the layers that one module computes, each from the one before."""
        within: dict[Module, list[Layer]] = defaultdict(list)
        for layer in self.layers:
            within[layer.module].append(layer)
        for layers in within.values():
            has_own_weights = len({x.kernels[0] for x in layers}) == len(layers) > 1
            pairs = itertools.pairwise(layers)
            if has_own_weights and all(b.inputs[0] is a.z for a, b in pairs):
                for place, layer in enumerate(layers, 1):
                    layer.place_in_module = place

    def _stands_apart(self, x: Node) -> bool:
        """A module's output does, but in a loop two dense layers' outputs add up to one a."""
        if x in self.times:
            return bool(x.label) and x.label not in self.module_names
        return x in self.results or bool(x.label)

    def _weight_behind(self, x: Operand) -> Node | None:
        while isinstance(x, Node) and x.op and (Meaning.of(x.op).moves or Meaning.of(x.op).copies):
            if nodes_among(x.operands[1:]):
                return None  # the data picks from it
            x = x.operands[0]
        return x if isinstance(x, Node) and x in self.weights else None

    def _is_product(self, node: Node) -> bool:
        if not (Meaning.of(node.op).linear and len(node.operands) == 2):
            return False
        signal, weight = map(self._weight_behind, node.operands)
        return signal is None and weight is not None

    def _is_term(self, x: Operand) -> bool:
        """Whether `x` is a product or a bias, or a sum of such, that nothing else needs."""
        pending = [x]
        for x in pending:
            if self._weight_behind(x) is not None:
                continue
            if not isinstance(x, Node) or len(self.users[x]) > 1 or self._stands_apart(x):
                return False
            if not self._is_product(x):
                if not (Meaning.of(x.op).accumulates):
                    return False
                pending += x.operands
        return True

    def _total(self, product: Node) -> Node:
        total = product
        while len(users := self.users[total]) == 1 and Meaning.of(users[0].op).accumulates:
            if not all(map(self._is_term, users[0].operands)):
                break
            total = users[0]
        return total

    def _layer(self, a: Node, products: list[Node]) -> Layer:
        terms = [a]
        for x in terms:
            terms += x.operands if isinstance(x, Node) and Meaning.of(x.op).accumulates else ()
        biases = [x for x in map(self._weight_behind, terms) if x is not None]
        kernels = nodes_among(self._weight_behind(x.operands[1]) for x in products)
        return Layer(a, a, products, kernels, biases, self.callers[a].module)

    def _function_of(self, a: Node, end: Node | None = None) -> Node:
        """`end`, or else the first activation, if that is a function of `a` alone. If not, `a`."""
        inside, pending, is_activated = {a}, [(a.serial, a)], False
        while pending:
            _, node = heapq.heappop(pending)
            if node is not a:
                others = [x for x in nodes_among(node.operands) if x not in inside]
                is_entrywise = node.op.elementwise or Printing.of(node.op).activation
                if any(x.op or x is self.run.x or x in self.weights for x in others):
                    return a
                if end is None and not is_entrywise:
                    return a
                is_activated |= (
                    Printing.of(node.op).activation or node in self.results or node in self._inputs
                )
                if node is end or (end is None and is_activated and not pending):
                    return node
            elif a is end:
                return a
            for user in self.users[node]:
                if user not in inside:
                    inside.add(user)
                    heapq.heappush(pending, (user.serial, user))
        return a


def unconverted(x: Operand) -> Operand:
    while isinstance(x, Node) and Meaning.of(x.op).converts:
        x = x.operands[0]
    return x


def _callers(run: Pass, order: list[Node]) -> dict[Node, Call]:
    """For each node, the innermost call within which it was made."""
    callers, running, waiting = {}, [run.calls[0]], run.calls[:0:-1]
    for node in order:
        while waiting and waiting[-1].start < node.serial:
            running.append(waiting.pop())
        while len(running) > 1 and running[-1].end < node.serial:
            running.pop()
        callers[node] = running[-1]
    return callers
