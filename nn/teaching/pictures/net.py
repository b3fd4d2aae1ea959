"""A model as blocks that feed each other, found in its graph and named as its formulas are."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from autograd_lite.core.floats import nodes_among, shape_of
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.lines import Line, Section
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.respelling import respelled
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.words import checked_language
from autograd_lite.graph.axes import fates
from autograd_lite.graph.loops import Loop
from autograd_lite.ops.facts import Meaning, Printing, Rewriting
from autograd_lite.viz.folding import nearest
from autograd_lite.viz.words import phrase
from nn.layers.context import Call
from nn.layers.module import Module, has_default_name
from nn.teaching.naming import Named
from nn.teaching.roles import Layer, unconverted


@dataclass(eq=False)
class Block:
    node: Node  # This is its output.
    title: str = ""  # This names its layer, or is the symbol of its op. The input has none.
    layer: Layer | None = None  # Only a dense layer has this.
    sources: list[Block] = field(default_factory=list)  # In a loop, it may be its own source.
    nodes: list[Node] = field(default_factory=list)  # These are what it computes, and its weights.
    name: Name | None = None  # The formulas call its output so.
    signal: Name | None = None
    steps: int = 0  # The loop that it is in, or that is in it, has this many.
    depth: int = 0  # The longest way to it from the input has this many blocks.
    is_a_part: bool = False  # It is a labelled result within a layer, such as attention's Q.

    @property
    def activation(self) -> str:
        """The activations that it applies. Where a dense layer's is a formula, that is called g."""
        nodes = [x for x in self.nodes if x.op]
        if self.layer:
            names = [x.op.name for x in nodes if x.serial > self.layer.a.serial]
            return "g" if len(names) > 1 else "".join(names)
        return ", ".join(dict.fromkeys(x.op.name for x in nodes if Printing.of(x.op).activation))

    @property
    def window(self) -> str:
        """The size of the window that it slides, such as 3×3, or else nothing."""
        for node in (x for x in self.nodes if Meaning.of(x.op).axes):
            size = node.settings.get("size", ())
            if Printing.of(node.op).layout == "sliding":
                # The kernel slides along those of its axes that the result does not have.
                shapes = [shape_of(x) for x in node.operands]
                found = fates(node.op, node.shape, shapes, node.settings)[1]
                size = [length for length, at in zip(shapes[1], found) if at is None]
            if size:
                return "×".join(map(str, size))
        return ""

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


@dataclass(eq=False)
class Recurrence:
    """A loop over time."""

    title: str
    steps: int


class Net:
    """`blocks` run from the input to the prediction.

    By a name's code, `homes` gives its block, `loops` its loop, and `spelled` its printed form.
    """

    def __init__(self, named: Named, notation: Notation, language: str) -> None:
        self.named, self.notation, run = named, notation, named.run
        self.language, self.titles = checked_language(language), _titles(run.calls)
        self.order = order_since([run.x, run.prediction], run.x.serial)
        block_of = self._find_blocks()
        self.blocks = sorted(dict.fromkeys(block_of.values()), key=lambda x: x.node.serial)
        self.loss = Block(run.loss, sources=self.blocks[-1:], name=named.loss)
        self.reached = {run.prediction}  # The gradient reaches these nodes.
        self.homes: dict[str, Block] = {}
        self.loops: dict[str, Recurrence] = {}
        self._link(block_of)
        owners = self._assign_nodes(block_of)
        self._assign_names(block_of, owners)
        for loop in named.loops:
            self._add_loop(loop, owners)
        self.spelled = self.in_notation(notation)

    def _link(self, block_of: Mapping[Node, Block]) -> None:
        for node, sources in nearest(self.order, set(block_of)).items():
            block = block_of[node]
            found = [*block.sources, *(block_of[x] for x in sources)]
            block.sources = list(dict.fromkeys(found))
        for block in [*self.blocks[1:], self.loss]:
            earlier = [x.depth for x in block.sources if x.node.serial < block.node.serial]
            block.depth = 1 + max(earlier, default=0)
        self.depth = max(block.depth for block in self.blocks)

    def _assign_nodes(self, block_of: Mapping[Node, Block]) -> dict[Node, Block]:
        """A node that is no block's output belongs to the first block that it leads to."""
        owners = dict(block_of)
        for node in reversed(self.order):
            for x in nodes_among(node.operands):
                owners[x] = block_of.get(x) or owners[node]
                if node in self.reached and node.requires_grad and x.requires_grad:
                    self.reached.add(x)
        for node in sorted(owners, key=lambda x: x.serial):
            owners[node].nodes.append(node)
        return owners

    def _assign_names(self, block_of: Mapping[Node, Block], owners: Mapping[Node, Block]) -> None:
        named = self.named
        for node, names in sorted(named.names.items(), key=lambda pair: pair[0].serial):
            block = owners.get(node, self.loss)
            self.homes |= dict.fromkeys(self._codes(node), block)
            if node in block_of or node is named.run.loss:
                block.name = names[-1]  # In a loop, the last step's name stays.
            if block.layer and node is block.layer.a:
                block.signal = named.signals.get(node)

    def _add_loop(self, loop: Loop, owners: Mapping[Node, Block]) -> None:
        recurrence = Recurrence(self._title_of_loop(loop), loop.steps)
        for node in [*loop.moments(), *loop.moments_before()]:
            self.loops |= dict.fromkeys(self._codes(node), recurrence)
        inside = {owners[x] for nodes in loop.rounds for x in nodes if x in owners}
        for block in inside:
            block.steps = block.steps or len(loop.rounds)
            if len(inside) == 1 and block not in block.sources:
                block.sources.append(block)

    def _codes(self, node: Node) -> list[str]:
        """The codes of the node's names, and of its signal's."""
        names = [*self.named.names.get(node, []), self.named.signals.get(node)]
        return [name.code for name in names if name]

    @property
    def is_a_dense_chain(self) -> bool:
        pairs = zip(self.blocks, self.blocks[1:])
        return all(block.layer and block.sources == [before] for before, block in pairs)

    def weights_of(self, block: Block) -> list[Node]:
        return [x for x in block.nodes if x in self.named.weights and x in self.named.names]

    def between(self, starts: Sequence[Block], ends: Sequence[Block]) -> list[Block]:
        """The blocks on the ways from `starts` to `ends`, both included."""
        blocks, after, before = [*self.blocks, self.loss], set(starts), set(ends)
        for block in blocks:
            if not after.isdisjoint(block.sources):
                after.add(block)
        for block in reversed(blocks):
            if block in before:
                before.update(block.sources)
        return [block for block in blocks if block in after and block in before]

    def number_of(self, layer: Layer) -> str:
        """Such as "layer 2", with the number that the notation gives to the layer's names."""
        number = self.named.names[layer.a][0].number
        if not isinstance(number, int):  # The user has labelled it.
            number = self.named.layers.index(layer) + 1
        return Text(self.language).any(phrase("layer", number + self.notation.first_layer - 1))

    def _title_of_loop(self, loop: Loop) -> str:
        """The title of the innermost module that runs the whole loop."""
        first, last = loop.rounds[0][0].serial, loop.rounds[-1][-1].serial
        calls = [x for x in self.named.run.calls if x.start < first and last <= x.end]
        return self.titles[(calls or self.named.run.calls[:1])[-1].module]

    def names(self) -> list[Name]:
        names = [x for names in self.named.names.values() for x in names]
        return [*names, *self.named.signals.values(), self.named.rate]

    def in_notation(self, notation: Notation) -> dict[str, Name]:
        """Each name as the formulas print it, by its code."""
        section = Section("forward", bare_lines(self.names()))
        (section,) = respelled([section], notation, {}, self.named.output_number)
        return {line.name.code: line.name for line in section.lines}

    def _title_of(self, layer: Layer) -> str:
        title = self.titles[layer.module]
        return f"{title}, {self.number_of(layer)}" if layer.place_in_module else title

    def _find_blocks(self) -> dict[Node, Block]:
        """Dense layers; the innermost other layers; and whatever is computed between them."""
        named, run, known = self.named, self.named.run, set(self.order)
        dense = [layer for layer in named.layers if self._is_dense(layer)]
        found = {layer.z: Block(layer.z, self._title_of(layer), layer) for layer in dense}
        within = ((x.a, order_since([x.z], x.a.serial)) for x in dense)
        taken = {node for a, nodes in within for node in nodes if node.serial >= a.serial}
        inputs = [layer.inputs[0] for layer in dense]
        callers, calls = {named.callers[layer.a] for layer in dense}, self._innermost_calls()
        for call in calls:
            if call.output in known and call.output not in taken and call not in callers:
                found[call.output] = Block(call.output, self.titles[call.module])
                inputs.append(call.input)
        found[run.x] = Block(run.x)
        for node in nodes_among([*map(unconverted, inputs), run.prediction]):
            if node not in found and node in known and node.op:
                caller = named.callers[node]
                is_whole = caller.output is node and caller in calls
                symbol = Printing.of(node.op).symbol or node.op.name
                found[node] = Block(node, self.titles[caller.module] if is_whole else symbol)
        outputs = {call.output for call in calls}
        for node, (name, *_) in named.names.items():
            is_inside = node in known and node not in taken and node not in outputs
            if is_inside and name.is_label and node.op and node not in named.times:
                found[node] = Block(node, name.stem, is_a_part=True)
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
        """The calls that made something, and within which no other call did."""
        calls = [x for x in self.named.run.calls if x.output.serial > x.start]
        following = [x.start for x in calls[1:]] + [math.inf]
        return [call for call, start in zip(calls, following) if start > call.end]


def bare_lines(names: Iterable[Name]) -> list[Line]:
    """A line for each name, which a notation respells and gives no indices."""
    return [Line(e.symbol(name), e.term(e.Numbers(0.0))) for name in dict.fromkeys(names)]


def _titles(calls: Sequence[Call]) -> dict[Module, str]:
    """The name that the user gave to each module, or else its class and its place in this model."""
    titles, counts = {}, Counter[str]()
    for module in dict.fromkeys(call.module for call in calls):
        kind = type(module).__name__
        counts[kind] += 1
        titles[module] = f"{kind} {counts[kind]}" if has_default_name(module) else module.name
    return titles
