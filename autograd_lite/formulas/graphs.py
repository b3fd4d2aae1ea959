"""`derive` for any labelled graph."""

from __future__ import annotations

import copy

import numpy as np

from autograd_lite.core.floats import as_operand, holds_nodes
from autograd_lite.engine import Node, topological_order
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.as_computed import AsComputed
from autograd_lite.formulas.derivation import Derivation
from autograd_lite.formulas.equations import Equations, Source
from autograd_lite.formulas.expressions import Term
from autograd_lite.formulas.lines import Section
from autograd_lite.formulas.meanings import with_meanings
from autograd_lite.formulas.names import Names
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.python import Python, literal, refusal
from autograd_lite.formulas.respelling import in_matrix_form
from autograd_lite.formulas.rules import with_gradients
from autograd_lite.formulas.steps import Steps
from autograd_lite.formulas.words import say
from autograd_lite.ops.facts import Rewriting

_DOCSTRING = (
    '"""The value of the graph as it was recorded, and its gradient for each leaf, by label."""'
)
_PINNED = (
    "These rules hold only for the {key} that was recorded, since a comparison, a position or a "
    "detached value may have been worked out from it. Derive again for other numbers, or write the "
    "function with ops that follow their operands, such as ag.relu, ag.maximum and x.max()."
)


def derive(root: Node, *, steps: bool = False, language: str = "en") -> GraphDerivation:
    """The chain rule for the graph under `root`, with a line for each labelled node.

    `steps` shows how the chain rule gives each line.

    >>> x = ag.Value(3.0, "x")
    >>> print(ag.derive(x * ag.sin(x)))
    Forward
      L = x sin(x)
    Backward
      ∂L/∂x = sin(x) + x cos(x)
    """
    root = as_operand(root) if holds_nodes(root) else root
    if not isinstance(root, Node):
        raise TypeError(
            f"derive takes a node, not a {type(root).__name__}. For a model, use nn.derive."
        )
    return GraphDerivation(AsComputed(root).root, steps, language)


class GraphDerivation(Derivation):
    def __init__(self, root: Node, steps: bool, language: str) -> None:
        self._pinned = {x for x in topological_order([root]) if x.op is None and x.was_examined}
        self._names = names = Names()
        order = topological_order([root])
        named = {node: [names.new(node.label)] for node in order if node.label is not None}
        for node in order:
            if node is root and node not in named:
                named[node] = [names.new("y" if root.shape else "L")]
            elif node.op is None and node.requires_grad and node not in named:
                named[node] = [names.numbered("v")]

        (top,), seed, notes = named[root], Term(), []
        if root.shape:
            top = names.new("L")
            seed = e.symbol(names.derivative(top, named[root][0]), root.shape)
            notes = [say("any scalar")]
        self._signals = {
            node: names.derivative(top, name)
            for node, (name,) in named.items()
            if node.requires_grad and (node is not root or node.op is None)
        }
        self._seed, self._source = seed, with_gradients(Source(named, root), self._signals, seed)
        equations = Equations(self._source, copy.deepcopy(names), textbook=True)
        backward = equations.backward
        if steps:
            backward = [*map(Steps(equations, top, 1.0, seed).line, backward)]
        sections = [Section("forward", equations.forward), Section("backward", backward, notes)]
        super().__init__(in_matrix_form(with_meanings(sections, equations), Notation()), language)

    def python(self) -> str:
        """A NumPy-only module whose `backprop(**leaves)` returns `(value, gradients)`.

        Leaves and their gradients go by label. An array's gradients are those of its sum. It
        refuses other shapes, and other numbers for a leaf that a mask or a branch may depend on.
        """
        equations = Equations(self._source, copy.deepcopy(self._names), textbook=False)
        python, root = Python(equations), self._source.root
        leaves = {x: names[0] for x, names in self._source.names.items() if x.op is None}
        keys = {x: repr(name.stem + str(name.number or "")) for x, name in leaves.items()}
        known = {line.name for line in equations.backward}
        expected = f"[{', '.join(keys.values())}]"
        body = [
            _DOCSTRING,
            *refusal(f"set(leaves) - set({expected})", f"The leaves are {expected}."),
        ]
        for x, name in leaves.items():
            given = (
                f"leaves[{keys[x]}]"
                if x.requires_grad
                else f"leaves.get({keys[x]}, {literal(x.raw)})"
            )
            body.append(f"{name.code} = np.asarray({given}, float)")
            advice = f"These rules are for {keys[x]} of shape {x.shape}. For another, derive again."
            body += refusal(f"{name.code}.shape != {x.shape}", advice)
            if x in self._pinned:
                rounded = f"np.{np.result_type(x.raw)}({name.code})"
                is_same = f"np.array_equal({rounded}, {literal(x.raw)}, equal_nan=True)"
                body += refusal(f"not {is_same}", _PINNED.format(key=keys[x]))
        gradients = [
            f"{keys[x]}: "
            + (signal.code if signal in known else f"np.zeros_like({leaves[x].code})")
            for x, signal in self._signals.items()
            if x in leaves
        ]
        result = self._source.names[root][0].code
        seed = [f"{python(self._seed)} = np.ones_like({result})"] if root.shape else []
        # The graph of a gradient has the chain rule's products in its forward lines too.
        has_chain = any(Rewriting.of(x.op).unguarded for x in topological_order([root]))
        python.is_careful = has_chain and python.may_be_infinite
        body += python.passes("Backward", seed)
        return python.module(
            "backprop(**leaves)", [*body, f"return {result}, {{{', '.join(gradients)}}}"]
        )
