"""Functions that turn a function into its derivative. All are the one backward loop."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from autograd_lite.core.cuts import any_marked, marked, reach_weights
from autograd_lite.core.floats import as_operand, filled, holds_nodes, refuse_labels
from autograd_lite.core.mode import mode, switch
from autograd_lite.core.numpy_errors import numpy_errors_explained
from autograd_lite.core.order import order_since
from autograd_lite.core.trees import Layout, Tree, flatten, parts_like, unflatten
from autograd_lite.engine import Function, Node, Operand, Settings, Tensor, Value, raw, serials
from autograd_lite.ops.arithmetic import detach, identity
from autograd_lite.ops.comparisons import numpy_type
from autograd_lite.ops.shapes import reshape, stack, unbroadcast
from autograd_lite.transforms.gradients import pull_back

Argnums = int | Sequence[int]


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Make a function that returns the scalar `f(*args)` and its gradient for `args[argnums]`.

    >>> ag.value_and_grad(lambda x: x**2)(3.0)
    (9.0, 6.0)
    """
    _require_function(f)

    @functools.wraps(f, updated=())
    def value_and_gradient(*args: object, **kwargs: object) -> Tree:
        call = _Call(f, args, kwargs, argnums)
        if call.output_layout is not None or call.outputs[0].size != 1:
            came = "several values" if call.output_layout else f"shape {call.outputs[0].shape}"
            raise ValueError(
                f"A gradient needs a function that returns one number, but this returned {came}. "
                "Reduce it with ag.sum or ag.mean, or use ag.jacobian."
            )
        gradients = call.pull([filled(call.outputs[0], 1.0)])
        return call.like_output(call.outputs), call.like_input(gradients)

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """Make a function that returns the gradient of the scalar `f(*args)` for `args[argnums]`.

    >>> ag.grad(lambda x: x**3)(2.0), ag.grad(ag.grad(lambda x: x**3))(2.0)
    (12.0, 12.0)
    """
    both = value_and_grad(f, argnums)
    return functools.wraps(f, updated=())(lambda *args, **kwargs: both(*args, **kwargs)[1])


def vjp(f: Function, x: Tree, v: Tree) -> tuple[Tree, Tree]:
    """Return `f(x)` and vᵀJ, which is the gradient of ⟨v, f(x)⟩. `v` is shaped like the output.

    >>> ag.vjp(lambda x: x**2, np.array([1.0, 2.0]), [1.0, 10.0])
    (array([1., 4.]), array([ 2., 40.]))
    """
    _require_function(f)
    call = _Call(f, (x,), {}, 0, also=v)
    product = call.pull(_matched(v, call.outputs, call.output_layout, "f(x)"))
    return call.like_output(call.outputs), call.like_input(product)


def jvp(f: Function, x: Tree, v: Tree) -> tuple[Tree, Tree]:
    """Return `f(x)` and Jv, which is the rate at which it changes as `x` moves along `v`.

    >>> ag.jvp(lambda x: x**2, 3.0, 0.5)
    (9.0, 3.0)
    """
    _require_function(f)
    call = _Call(f, (x,), {}, 0, also=v)
    product = call.push(_matched(v, call.inputs, call.input_layout, "x"))
    return call.like_output(call.outputs), call.like_output(product)


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Make a function that returns every ∂output/∂input, shaped `output.shape + input.shape`.

    >>> ag.jacobian(lambda x: x**2)(np.array([1.0, 2.0])).tolist()
    [[2.0, 0.0], [0.0, 4.0]]
    """
    _require_function(f)

    @functools.wraps(f, updated=())
    def matrix(*args: object, **kwargs: object) -> Tree:
        call = _Call(f, args, kwargs, argnums)
        inputs, outputs = call.inputs, call.outputs
        # A pass gives one row, or one column: take whichever needs fewer.
        if sum(y.size for y in outputs) <= 4 * sum(x.size for x in inputs) or not call.can_push():
            blocks = [_blocks(call.pull, outputs, at, inputs, 0) for at in range(len(outputs))]
        else:
            columns = [_blocks(call.push, inputs, at, outputs, -1) for at in range(len(inputs))]
            blocks = [[column[at] for column in columns] for at in range(len(outputs))]
        is_vector = call.output_layout in [(s, None, (None,) * len(outputs)) for s in (list, tuple)]
        if is_vector and call.input_layout is None and inputs[0].shape and _all_scalar(outputs):
            return call.like_input([stack([row[0] for row in blocks])])
        return unflatten(call.output_layout, map(call.like_input, blocks))

    return matrix


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """Make a function that returns the second derivatives of the scalar `f(*args)`.

    >>> ag.hessian(lambda x: x[0] * x[1] ** 2)(np.array([1.0, 3.0])).tolist()
    [[0.0, 6.0], [6.0, 2.0]]
    """
    return jacobian(grad(f, argnums), argnums)


def _require_function(f: object) -> None:
    if not callable(f):
        raise TypeError(
            f"This transform takes a function, as in ag.grad(lambda w: w * w)(3.0), and not a "
            f"{type(f).__name__}. For a node, call .backward() and read .grad."
        )


class _Call:
    """One recorded call of `f`, through which vectors can be pulled back or pushed forward."""

    def __init__(
        self,
        f: Function,
        args: Sequence[object],
        kwargs: Settings,
        argnums: Argnums,
        also: Tree = None,
    ) -> None:
        positions = [argnums] if isinstance(argnums, int) else list(argnums)
        if not all(-len(args) <= position < len(args) for position in positions):
            raise TypeError(f"argnums is {argnums}, but {len(args)} came as positional arguments.")
        if len({position % len(args) for position in positions}) < len(positions):
            raise ValueError(f"argnums is {argnums}, which names an argument twice.")
        given = flatten((args, kwargs, also))[0]
        self.symbolic = holds_nodes(given) or mode.nested or mode.tracing

        chosen = tuple(args[position] for position in positions)
        leaves, layout = flatten(chosen)
        self.input_layout = flatten(chosen[0])[1] if isinstance(argnums, int) else layout
        arguments, start = list(args), next(serials)
        is_numpys = mode.on_numpy_scalars or np.float64 in map(type, leaves)
        with (
            switch(recording=True, nested=True, on_numpy_scalars=is_numpys),
            numpy_errors_explained(),
        ):
            self.inputs = [_variable(leaf) for leaf in leaves]
            for position, argument in zip(positions, unflatten(layout, self.inputs)):
                arguments[position] = argument
            results, self.output_layout = flatten(f(*arguments, **kwargs))
        if any(result is None for result in results):
            raise TypeError("The function returned None. Return the number to differentiate.")
        self.outputs = [_as_node(_as_numbers(result)) for result in results]
        if mode.in_a_model and not self.symbolic:
            used = set(order_since(self.outputs, start)) - set(self.inputs)
            # A new leaf may be a weight, since a layer makes those at its first call.
            self.symbolic = any(x.serial < start or (not x.op and x.requires_grad) for x in used)
        self.is_cut = (
            mode.recording
            and not self.symbolic
            and (any_marked(given) or any(reach_weights(self.outputs, start)))
        )

    def pull(self, seeds: Sequence[Operand]) -> list[Operand]:
        return pull_back(self.inputs, self.outputs, seeds, self.symbolic)

    def push(self, directions: Sequence[Operand]) -> list[Operand]:
        # u ↦ Jᵀu is linear, so pulling v back through it gives Jv: no forward rules are needed.
        probes, pulled = self._transposed
        return pull_back(probes, pulled, directions, self.symbolic)

    def can_push(self) -> bool:
        """Not through a user's rule that works only on plain numbers."""
        try:
            return bool(self._transposed)
        except TypeError:
            return False

    @functools.cached_property
    def _transposed(self) -> tuple[list[Node], list[Operand]]:
        probes = [_variable(filled(output, 1.0)) for output in self.outputs]
        return probes, pull_back(self.inputs, self.outputs, probes, symbolic=True)

    def like_input(self, leaves: Sequence[Operand]) -> Tree:
        return unflatten(self.input_layout, map(self._result, leaves))

    def like_output(self, leaves: Sequence[Operand]) -> Tree:
        return unflatten(self.output_layout, map(self._result, leaves))

    def _result(self, leaf: Operand) -> Operand:
        if not self.symbolic:
            return marked(plain(leaf)) if self.is_cut else plain(leaf)
        return _as_node(leaf) if mode.recording else detach(_as_node(leaf))


def plain(operand: Operand) -> Operand:
    """A float, a NumPy scalar, or an array that the caller owns."""
    value = raw(operand)
    return value if type(value) is float else np.array(value)[()]


def _variable(leaf: Operand) -> Node:
    """A new node to differentiate by. Being new keeps nested derivatives by one node apart."""
    refuse_labels(leaf)
    leaf = as_operand(leaf)
    node: Node = identity(leaf) if isinstance(leaf, Node) else _as_node(leaf)
    node.requires_grad = True
    return node


def _as_numbers(x: Operand) -> Operand:
    """A plain mask becomes floats here, so a traced one must too: two masks would add as "or"."""
    return identity(x) if numpy_type(x) else as_operand(x)


def _as_node(operand: Operand) -> Node:
    if isinstance(operand, Node):
        return operand
    node = Value(operand) if type(operand) is float else Tensor(operand)
    node.requires_grad = False
    return node


def _all_scalar(nodes: Sequence[Node]) -> bool:
    return bool(nodes) and not any(node.shape for node in nodes)


def _matched(v: Tree, nodes: Sequence[Node], layout: Layout, name: str) -> list[Operand]:
    """The parts of `v` that go with `nodes`, each in its node's dtype."""
    vectors = list(map(_as_numbers, parts_like(v, layout, f"v must be laid out like {name}")))
    for vector, node in zip(vectors, nodes):
        if np.shape(raw(vector)) != node.shape:
            raise ValueError(f"v has shape {np.shape(raw(vector))} where {name} has {node.shape}.")
    with switch(recording=True):
        return [unbroadcast(v, node.raw) for v, node in zip(vectors, nodes)]


def _blocks(
    run: Function, starts: Sequence[Node], which: int, ends: Sequence[Node], axis: int
) -> list[Operand]:
    """Send each unit vector of one start through `run`, and stack what reaches each of `ends`."""
    start, passes = starts[which], []
    for entry in range(start.size):
        unit = filled(start, (np.arange(start.size) == entry).reshape(start.shape))
        passes.append(run([unit if at == which else None for at in range(len(starts))]))
    blocks = []
    for at, end in enumerate(ends):
        shape = start.shape + end.shape if axis == 0 else end.shape + start.shape
        parts = [one[at] for one in passes]
        if not start.shape:
            blocks.append(parts[0])
        elif not parts:
            blocks.append(np.zeros(shape, end.dtype))
        else:
            blocks.append(reshape(stack(parts, axis), shape))
    return blocks
