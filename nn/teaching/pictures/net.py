"""A model as blocks that feed each other, found in its graph and named as its formulas are."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from autograd_lite.core.floats import nodes_among
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.lines import Line, Section
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.respelling import respelled
from autograd_lite.ops.facts import Meaning, Printing, Rewriting
from autograd_lite.viz.folding import nearest
from nn.layers.context import Call
from nn.teaching.naming import Named
from nn.teaching.roles import Layer, unconverted


@dataclass(eq=False)
class Block:
    node: Any  # its output
    title: str = ""  # of its layer, or the symbol of its op. The input has none.
    layer: Any = None  # the `Layer`, if it is a dense one
    sources: list[Block] = field(default_factory=list)  # itself or a later one, in a loop
    nodes: list[Any] = field(default_factory=list)  # what it computes, and its weights
    name: Any = None  # of its output, if the formulas have one
    signal: Any = None
    steps: int = 0  # of the loop that it is in, or that is in it

    @property
    def width(self) -> int:
        return math.prod(self.node.shape[1:])

    @property
    def is_entrywise(self) -> bool:
        """Whether each unit depends only on the same unit of its sources."""
        ops = [x.op for x in self.nodes if x.op]
        keeps_units = all(
            op.elementwise or (Rewriting.of(op).idle and not Meaning.of(op).reduces) for op in ops
        )
        return keeps_units and all(x.width == self.width for x in self.sources)


class Net:
    """`blocks` run from the input to the prediction. `homes` has each name's block, by its code."""

    def __init__(self, named: Named, notation: Notation) -> None:
        self.named, self.notation, run = named, notation, named.run
        self.order = order_since([run.x, run.prediction], run.x.serial)
        block_of = self._find_blocks()
        self.blocks = sorted(dict.fromkeys(block_of.values()), key=lambda x: x.node.serial)
        for node, sources in nearest(self.order, set(block_of)).items():
            block = block_of[node]
            found = [*block.sources, *(block_of[x] for x in sources)]
            block.sources = list(dict.fromkeys(found))

        owners = dict(block_of)
        self.reached = {run.prediction}  # by the gradient
        for node in reversed(self.order):
            for x in nodes_among(node.operands) if node.op else ():
                owners[x] = block_of.get(x) or owners[node]
                if node in self.reached and node.requires_grad and x.requires_grad:
                    self.reached.add(x)
        self.loss = Block(run.loss, sources=self.blocks[-1:], name=named.loss)
        self.homes: dict[str, Block] = {}
        for node in sorted(owners, key=lambda x: x.serial):
            owners[node].nodes.append(node)
        for node, names in sorted(named.names.items(), key=lambda pair: pair[0].serial):
            block, signal = owners.get(node, self.loss), named.signals.get(node)
            self.homes |= {name.code: block for name in [*names, *filter(None, [signal])]}
            if node in block_of or node is run.loss:  # in a loop, the last step's
                block.name = names[-1]
            if block.layer and node is block.layer.a:
                block.signal = signal
        for loop in named.loops:
            inside = {owners[x] for nodes in loop.rounds for x in nodes if x in owners}
            for block in inside:
                block.steps = block.steps or len(loop.rounds)
                if len(inside) == 1 and block not in block.sources:
                    block.sources.append(block)
        self.spelled = self.in_notation(notation)

    @property
    def is_a_dense_chain(self) -> bool:
        pairs = zip(self.blocks, self.blocks[1:])
        return all(block.layer and block.sources == [before] for before, block in pairs)

    def weights_of(self, block: Block) -> list[Any]:
        return [x for x in block.nodes if x in self.named.weights and x in self.named.names]

    def in_notation(self, notation: Notation) -> dict[str, Name]:
        """Each name as the formulas print it, by its code."""
        named = self.named
        names = [x for names in named.names.values() for x in names]
        names += [*named.signals.values(), named.rate]
        lines = [Line(e.symbol(name), e.term(e.Numbers(0.0))) for name in names]
        (section,) = respelled([Section("forward", lines)], notation, {}, named.output_number)
        return {line.name.code: line.name for line in section.lines}

    def _find_blocks(self) -> dict[Node, Block]:
        """Dense layers; the innermost other layers; and whatever is computed between them."""
        named, run, known = self.named, self.named.run, set(self.order)
        dense = [layer for layer in named.layers if self._is_dense(layer)]
        found = {layer.z: Block(layer.z, layer.title, layer) for layer in dense}
        within = ((x.a, order_since([x.z], x.a.serial)) for x in dense)
        taken = {node for a, nodes in within for node in nodes if node.serial >= a.serial}
        inputs = [layer.inputs[0] for layer in dense]
        callers, calls = {named.callers[layer.a] for layer in dense}, self._innermost_calls()
        for call in calls:
            if call.output in known and call.output not in taken and call not in callers:
                found[call.output] = Block(call.output, call.module.name)
                inputs.append(call.input)
        found[run.x] = Block(run.x)
        for node in nodes_among([*map(unconverted, inputs), run.prediction]):
            if node not in found and node in known and node.op:
                caller = named.callers[node]
                is_whole = caller.output is node and caller in calls
                title = (
                    caller.module.name if is_whole else Printing.of(node.op).symbol or node.op.name
                )
                found[node] = Block(node, title)

        return self._rolled_up(found, calls)

    def _rolled_up(self, found: dict[Node, Block], calls: list[Call]) -> dict[Node, Block]:
        """The steps of a loop share their blocks. So does a first step that differs a little."""
        times = self.named.times
        kinds: dict[Node, list[Hashable]] = {
            x: [times[x].place] if x in times else [] for x in found
        }
        looped = {call.module for call in calls if call.output in times}
        for call in (x for x in calls if x.module in looped and x.output in found):
            kinds[call.output].append(call.module)
            if call.input in found and call.input.op and call.input not in self.named.results:
                kinds[call.input].append(("input of", call.module))
        shared: dict[Hashable, Block] = {}
        for node in sorted(found, key=lambda x: x.serial):
            known = [shared[kind] for kind in kinds[node] if kind in shared]
            if known:
                found[node] = known[0]
                found[node].layer, found[node].steps = None, max(known[0].steps, 1) + 1
            shared |= dict.fromkeys(kinds[node], found[node])
        return found

    def _is_dense(self, layer: Layer) -> bool:
        kernel, product = layer.kernels[0], layer.products[0]
        is_plain = len(layer.kernels) == 1 and (layer.matrix is kernel or layer.is_transposed)
        is_flat = layer.z.shape == layer.a.shape and layer.a.ndim == kernel.ndim == 2
        is_named = layer.a in self.named.signals and layer.a not in self.named.times
        return bool(is_plain and is_flat and is_named and Meaning.of(product.op).product)

    def _innermost_calls(self) -> list[Call]:
        """Those that made something, and within which no other did."""
        calls = [x for x in self.named.run.calls if x.output.serial > x.start]
        following = [x.start for x in calls[1:]] + [math.inf]
        return [call for call, start in zip(calls, following) if start > call.end]
