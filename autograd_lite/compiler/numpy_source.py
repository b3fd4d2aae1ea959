"""A program as Python source: one line a step, on floats or on NumPy arrays."""

from __future__ import annotations

import functools
import inspect
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import cast

import numpy as np

from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import Array, Shape, common_dtype, form, nodes_among, shape_of
from autograd_lite.engine import Function, Node, Op, Operand, raw
from autograd_lite.graph.identifiers import Identifiers
from autograd_lite.ops.facts import Coding, Meaning, Rewriting, is_numpys
from autograd_lite.ops.indexing import ARRAY
from autograd_lite.ops.record import is_built_in

_LARGE = 4096  # An array with so many entries is worth a buffer of its own.


class NumpySource:
    """Generates `function`, whose text is `text`.

    It takes the program's arguments and held inputs, and returns its outputs. If `loop`, it takes
    a sequence for each argument, and returns each run's outputs and the last updates.

    Unless `careful`, it uses the plain product for the chain rule's, and Python's own arithmetic
    for floats. Where either matters, it gives a NaN or raises, and the careful one must be run.
    """

    def __init__(self, program: Program, name: str, loop: bool, careful: bool) -> None:
        self.program, self.careful = program, careful
        self.identifiers = Identifiers()
        self.namespace: dict[str, object] = {"np": np, "math": math}
        self.constants: dict[Hashable, str] = {}
        name = self.identifiers.like(name)
        inputs = [*program.arguments, *program.held]
        self.names = {x: self.identifiers.like(x.label or "x") for x in inputs}
        self.buffers: list[str] = []
        self.masks = _masks(program)
        body = self._body(program, loop)
        results = self._owned([*program.outputs, *program.updates.values()])
        outputs = "".join(f"{text}, " for text in results[: len(program.outputs)])

        parameters = [self.names[x] for x in inputs]
        if loop:
            each = "".join(f"{self.names[x]}, " for x in program.arguments)
            state = "".join(f"{self.names[x]}, " for x in program.updates)
            streams = [self.identifiers.like(f"all_{self.names[x]}") for x in program.arguments]
            runs = self.identifiers.like("runs")
            parameters[: len(streams)] = streams
            body.append(f"{runs}.append(({outputs}))")
            if state:
                body.append(f"{state}= {', '.join(results[len(program.outputs) :])},")
            header = [f"{runs} = []", f"for {each}in zip({', '.join(streams)}):"]
            body = [*header, *(f"    {line}" for line in body), f"return {runs}, ({state})"]
        else:
            body.append(f"return ({outputs})")
        # With out=None NumPy allocates, so each buffer is made at its first use and reused after.
        start = f"[None] * {len(self.buffers)}"
        buffers = "".join(f"{buffer}, " for buffer in self.buffers)
        if loop and buffers:  # The system is slow to hand out fresh memory, so a loop keeps it.
            idle = self._constant("idle", "idle_buffers", [])
            body.insert(-1, f"{idle}.append(({buffers}))")
            start = f"{self._constant('reuse', 'reuse', _reused)}({idle}) or {start}"
        if buffers:
            body.insert(0, f"{buffers}= {start}")
        self.text = f"def {name}({', '.join(parameters)}):\n" + "".join(f"    {x}\n" for x in body)
        exec(compile(self.text, f"<compiled {name}>", "exec"), self.namespace)
        self.function = np.errstate(all="ignore")(cast(Function, self.namespace[name]))

    def once(self, arguments: list[Operand]) -> Sequence[Operand]:
        held = [node.raw for node in self.program.held.values()]
        outputs: Sequence[Operand] = self.function(*arguments, *held)
        return outputs

    def repeat(self, streams: list[Array]) -> list[Operand]:
        program = self.program
        rows = [
            stream.tolist() if type(argument.raw) is float else stream
            for stream, argument in zip(streams, program.arguments)
        ]
        # The loop updates in place, so it gets copies.
        held = [
            node.raw.copy() if x in program.updates and x.shape else node.raw
            for x, node in program.held.items()
        ]
        runs, updates = self.function(*rows, *held)
        return [*map(np.array, zip(*runs)), *updates]

    def _body(self, program: Program, loop: bool) -> list[str]:
        owners: dict[Node, Node] = {}  # For each view, this gives the node whose memory it shares.
        last_use: dict[Node, float] = {}
        for at, node in enumerate(program.steps):
            for x in nodes_among(node.operands):
                last_use[owners.get(x, x)] = at
            if _is_view(node.op) and isinstance(x := node.operands[0], Node):
                owners[node] = owners.get(x, x)
        for x in nodes_among([*program.outputs, *program.updates.values()]):
            last_use[owners.get(x, x)] = math.inf
        replaces = {new: old for old, new in program.updates.items() if isinstance(new, Node)}
        guarded = program.guarded_steps()

        lines = []
        free: dict[Hashable, list[str]] = defaultdict(list)
        lent: dict[Node, str] = {}
        for at, node in enumerate(program.steps):
            op = node.op
            if not self.careful and node not in guarded:
                op = Rewriting.of(op).unguarded or op
            dying = {owners.get(x, x): None for x in nodes_among(node.operands)}
            released = [x for x in dying if last_use[x] == at and x in lent]
            is_ufunc = is_numpys(op)
            if is_ufunc:  # It may write over an operand that is no longer needed.
                for x in released:
                    free[form(x.raw)].append(lent.pop(x))

            out, is_safe = None, not _takes_out(op)  # NumPy's own functions allow for overlap.
            if node.size >= _LARGE and (is_ufunc or _is_plain_product(op) or _takes_out(op)):
                if last_use[node] < math.inf:
                    spare = free[form(node.raw)]
                    out = lent[node] = spare.pop() if spare else self._new_buffer()
                elif loop and node in replaces and last_use.get(replaces[node], 0) < at + is_safe:
                    out = self.names[replaces[node]]
            expression = self._expression(op, node, out)
            self.names[node] = out or self.identifiers.numbered("t")
            lines.append(f"{self.names[node]} = {expression}")
            for x in released:
                if x in lent:
                    free[form(x.raw)].append(lent.pop(x))
        return lines

    def _new_buffer(self) -> str:
        self.buffers.append(self.identifiers.numbered("buffer"))
        return self.buffers[-1]

    def _expression(self, op: Op, node: Node, out: str | None) -> str:
        if type(node.raw) is float:
            return self._on_floats(op, node)
        # NumPy is quicker with a 0-d array of the right dtype than with a Python float.
        is_mixed = op.elementwise and not Meaning.of(op).chooses
        dtype = common_dtype(map(raw, node.operands)) if is_mixed else node.dtype
        texts = [self._text(x, dtype) for x in node.operands]
        if out is not None and _takes_out(op):
            return self._call(op, functools.partial(op.array, **node.settings), [*texts, out], node)
        if out is not None:
            name = "matmul" if Meaning.of(op).product else op.array.__name__
            return f"np.{name}({', '.join(texts)}, out={out})"
        if _is_plain_product(op):
            small = max(x.ndim for x in node.operands) <= 2
            return f"{texts[0]}.dot({texts[1]})" if small else " @ ".join(texts)
        if Meaning.of(op).sums and (quick := self._sum_as_product(node, texts[0])):
            return quick
        picks_rows = Meaning.of(op).picks and node.settings["key"] == (ARRAY,)
        if picks_rows and not isinstance(rows := node.operands[1], Node) and np.all(rows >= 0):
            return f"{texts[0]}.take({texts[1]}, 0, mode='clip')"  # Tracing checked the bounds.
        if op.variadic and all(type(raw(x)) is float for x in node.operands):
            return f"np.array([{', '.join(map(self._text, node.operands))}])"
        # The kernel knows the dtype of a join and checks a traced index, and it is NumPy's quickest
        # way to reduce.
        needs_kernel = (
            op.variadic
            or Meaning.of(op).reduces
            or (Meaning.of(op).picks and nodes_among(node.operands[1:]))
        )
        if Coding.of(op).python and not needs_kernel:
            text = Coding.of(op).source(texts, node.settings, str(node.shape))
            needs_floats = Meaning.of(op).boolean and node not in self.masks
            return f"({text}).astype(np.{node.dtype})" if needs_floats else text
        if is_numpys(op):
            return f"np.{op.array.__name__}({', '.join(texts)})"
        kernel: Function = functools.partial(op.array, **node.settings)
        if not is_built_in(op):
            kernel = functools.partial(_keeping_its_shape, op.name, kernel, node.shape)
        return self._call(op, kernel, texts, node)

    def _on_floats(self, op: Op, node: Node) -> str:
        texts = [self._text(x) for x in node.operands]
        if Coding.of(op).python_float:
            return Coding.of(op).python_float.format(*texts)
        if self.careful or op.scalar is None:
            return self._call(op, lambda *xs: op.forward(xs, node.settings), texts, node)
        if Coding.of(op).python:
            return Coding.of(op).source(texts, node.settings, "()")
        if getattr(op.scalar, "__module__", None) == "math":
            return f"math.{op.scalar.__name__}({', '.join(texts)})"
        return self._call(op, op.scalar, texts, op)

    def _sum_as_product(self, node: Node, x: str) -> str | None:
        """On a small matrix, or for a bias, a product with ones is quicker than NumPy's sum."""
        shape, axis = shape_of(node.operands[0]), node.settings["axis"]
        if len(shape) > 2 and axis == tuple(range(len(shape) - 1)) and math.prod(shape):
            ones = self._text(np.ones(math.prod(shape[:-1]), node.dtype))
            return f"{ones}.dot({x}.reshape(-1, {shape[-1]})).reshape({node.shape})"
        if len(shape) != 2 or not axis or (math.prod(shape) >= _LARGE and axis != (0,)):
            return None
        length, kept = math.prod(shape[at] for at in axis), node.settings["keepdims"]
        if axis == (0, 1):
            return None if kept else f"{x}.ravel().dot({self._text(np.ones(length, node.dtype))})"
        ones_shape = [length] if not kept else [1, length] if axis == (0,) else [length, 1]
        ones = self._text(np.ones(ones_shape, node.dtype))
        return f"{ones}.dot({x})" if axis == (0,) else f"{x}.dot({ones})"

    def _call(self, op: Op, kernel: Function, texts: list[str], key: Hashable) -> str:
        return f"{self._constant(key, op.name, kernel)}({', '.join(texts)})"

    def _text(self, x: Operand, dtype: np.dtype[np.generic] | None = None) -> str:
        if isinstance(x, Node):
            return self.names[x]
        if type(x) is not float:
            return self._constant((id(x),), "constant", x)
        if dtype is None and math.isfinite(x):
            return repr(x) if math.copysign(1, x) > 0 else f"({x!r})"
        with np.errstate(over="ignore"):
            value = x if dtype is None else np.array(x, dtype)
        return self._constant((x.hex(), str(dtype)), f"c_{x:g}".replace("-", "minus_"), value)

    def _constant(self, key: Hashable, label: str, value: object) -> str:
        if key not in self.constants:
            self.constants[key] = self.identifiers.like(label)
            self.namespace[self.constants[key]] = value
        return self.constants[key]

    def _owned(self, results: list[Operand]) -> list[str]:
        """Each result's text, copied if it might share memory with an input or another result."""
        texts, seen = [], set()
        for x in results:
            text = self._text(x)
            fresh = isinstance(x, Node) and x.op and not _is_view(x.op) and text not in seen
            texts.append(text if fresh or not shape_of(x) else f"{text}.copy()")
            seen.add(text)
        return texts


def _masks(program: Program) -> set[Node]:
    """The large comparisons that can stay as bools, since they only multiply arrays of floats."""
    masks = {node for node in program.steps if Meaning.of(node.op).boolean and node.size >= _LARGE}
    for node in program.steps if masks else ():
        floats = [x for x in nodes_among(node.operands) if not (Meaning.of(x.op).boolean)]
        if not Meaning.of(node.op).multiplies or [form(x.raw) for x in floats] != [form(node.raw)]:
            masks -= set(nodes_among(node.operands))
    return masks - set(nodes_among([*program.outputs, *program.updates.values()]))


def _is_view(op: Op) -> bool:
    """Whether its result may share its operand's memory."""
    return Meaning.of(op).moves or Meaning.of(op).converts


def _is_plain_product(op: Op) -> bool:
    return Meaning.of(op).product is not None and Rewriting.of(op).unguarded is None


def _takes_out(op: Op) -> bool:
    return Coding.of(op).c_loops is not None and "out" in inspect.signature(op.array).parameters


def _reused(idle: list[tuple[Array, ...]]) -> tuple[Array, ...] | None:
    try:
        return idle.pop()
    except IndexError:  # This is the first call, or another thread has them.
        return None


def _keeping_its_shape(name: str, kernel: Function, shape: Shape, *values: Operand) -> Operand:
    """A user's op may let values decide a shape, and the code after it holds the traced one."""
    if np.shape(result := kernel(*values)) != shape:
        raise ValueError(
            f"The op {name} gave shape {np.shape(result)}, but {shape} when it was traced. In "
            "compiled code values cannot decide a shape: use ag.where, or leave out jit."
        )
    return result
