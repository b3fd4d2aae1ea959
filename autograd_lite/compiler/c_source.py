"""A program as C99 statements: one nest of loops a step.

Each value is a C variable together with the position in it of each entry. An op that only moves
entries about is run on those positions while compiling, and so costs nothing afterwards.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import FLOAT32, FLOAT64, Array, common_dtype, nodes_among
from autograd_lite.engine import OPS, Node, Operand, raw
from autograd_lite.graph.identifiers import Identifiers
from autograd_lite.ops.arithmetic import add
from autograd_lite.ops.record import Primitive

MAX_STEPS = 20_000  # C compilers slow down sharply on longer functions
STACK_BYTES = 64_000  # arrays beyond this total are static

_LIBM = {name for op in OPS.values() for name in re.findall(r"(\w+)(?:\{f\})?\(", op.c)}
C_WORDS = frozenset(
    """auto break case char const continue default do double else enum extern float for goto if
    inline int long register restrict return short signed sizeof static struct switch typedef union
    unsigned void volatile while asm typeof bool true false main linux unix math_errhandling
    i0 i1 i2 i3 i4 i5 i6 i7 i8 i9""".split()  # noqa: SIM905
    + [name + suffix for name in _LIBM for suffix in ("", "f")]
)


def c_type(dtype: Any) -> str:
    return "float" if dtype == FLOAT32 else "double"


@dataclass
class Place:
    """Where a value lives: `name[positions[...]]`, or just `name` if it is not an array."""

    name: str
    positions: Array
    dtype: Any
    is_array: bool = True

    @classmethod
    def of(cls, name: str, like: Any, is_array: bool = True) -> Place:
        positions = np.arange(np.size(like)).reshape(np.shape(like))
        return cls(name, positions, getattr(like, "dtype", FLOAT64), is_array)

    def at(self, positions: Any) -> Place:
        return Place(self.name, np.asarray(positions), self.dtype, self.is_array)


class CSource:
    """Collects `tables`, for the top of the file, and `lines`, for the body of a function.

    Unless `careful`, the chain rule's product is the plain one, and may give a NaN where it would
    give zero. `static` is the storage class of arrays too large for the stack.
    """

    def __init__(self, careful: bool, static: str) -> None:
        self.careful, self.static = careful, static
        self.identifiers = Identifiers(C_WORDS)
        self.places: dict[Node, Place] = {}
        self.tables: list[str] = []
        self.lines: list[str] = []
        self.stack_bytes = 0

    def add_steps(self, program: Program) -> None:
        if len(program.steps) > MAX_STEPS:
            raise ValueError(
                f"The C back end takes up to {MAX_STEPS:,} steps, and this function has "
                f'{len(program.steps):,}. Write it with arrays, or use backend="numpy".'
            )
        guarded = program.guarded_steps()
        for node in program.steps:
            self.places[node] = self._step(node.op, node, self.careful or node in guarded)

    def place(self, x: Operand, dtype: Any = FLOAT64) -> Place:
        if isinstance(x, Node):
            return self.places[x]
        if not np.shape(x):
            dtype = getattr(x, "dtype", dtype)
            return Place(_literal(float(x), dtype), np.array(0), dtype, is_array=False)
        entries = [_literal(entry, x.dtype) for entry in x.ravel().tolist()]
        return Place.of(self._table(c_type(x.dtype), "constant", entries), x)

    def copy(self, source: Place, target: Place) -> Place:
        self._loops("{0} = {1};", target, source)
        return target

    def variable(self, like: Any) -> Place:
        place = Place.of(self.identifiers.numbered("t"), like, is_array=bool(np.shape(like)))
        declaration = f"{c_type(place.dtype)} {place.name}"
        if place.is_array:
            declaration += f"[{max(like.size, 1)}]"
            if self.stack_bytes + like.nbytes > STACK_BYTES:
                declaration = f"{self.static} {declaration}"
            else:
                self.stack_bytes += like.nbytes
        self.lines.append(f"{declaration};")
        return place

    def _step(self, op: Primitive, node: Node, guarded: bool) -> Place:
        op = op if guarded else op.unguarded or op
        if op.elementwise and op.c:
            dtype = common_dtype(map(raw, node.operands))
            operands = [self.place(x, dtype) for x in node.operands]
            return self._assign(self.variable(node.raw), op, *operands)
        if op.variadic:
            return self._join(node)

        x, others = self.place(node.operands[0], node.dtype), node.operands[1:]
        if (op.moves or op.reverses) and nodes_among(others):
            raise NotImplementedError(
                'Indexing by an argument has no C form. Fix the indices, or use backend="numpy".'
            )
        if op.moves:
            return x.at(op.array(x.positions, *others, **node.settings))
        if op.copies:
            return self.copy(x, self.variable(node.raw))
        if op.reverses:
            result = self._filled(node.raw, 0.0)
            picked = result.at(op.reverses.array(result.positions, *others[1:], **node.settings))
            self._assign(picked, add, picked, x)
            return result
        if op.reduces:
            return self._reduce(node, x, *op.reduces)
        if op.product:
            return self._matmul(node, x, self.place(others[0]), op.product)
        raise NotImplementedError(
            f"The op {op.name!r} has no C form, since its forward function is opaque. Write that "
            'with ag functions, or use backend="numpy".'
        )

    def _join(self, node: Node) -> Place:
        """Join the numbers of the parts' entries, to see where each one goes."""
        result, parts = self.variable(node.raw), [self.place(x, node.dtype) for x in node.operands]
        ends = np.cumsum([part.positions.size for part in parts])
        numbers = [
            np.arange(end - part.positions.size, end).reshape(part.positions.shape)
            for part, end in zip(parts, ends)
        ]
        targets = np.argsort(node.op.array(*numbers, **node.settings), axis=None)
        for part, own in zip(parts, numbers):
            self.copy(part, result.at(targets[own]))
        return result

    def _reduce(self, node: Node, x: Place, combine: Primitive, start: float) -> Place:
        # A long running total in float would lose digits that NumPy's pairwise sum keeps.
        wide = node.dtype == FLOAT32 and x.positions.size > 256 * node.size
        result = self._filled(np.empty(node.shape) if wide else node.raw, start)
        axes = node.settings["axis"]
        kept = [1 if at in axes else length for at, length in enumerate(x.positions.shape)]
        total = result.at(result.positions.reshape(kept))
        self._assign(total, combine, total, x)
        return self.copy(result, self.variable(node.raw)) if wide else result

    def _matmul(self, node: Node, a: Place, b: Place, product: Primitive) -> Place:
        result = self._filled(node.raw, 0.0)
        left = np.atleast_2d(a.positions)
        right = b.positions if b.positions.ndim > 1 else b.positions[:, None]
        if left.shape[-2] > 1 and (np.diff(right) != 1).any():
            # The innermost loop runs along a row of the right, and vectorises if that is packed.
            b = self.copy(b.at(right), self.variable(np.empty(right.shape, b.dtype)))
            right = b.positions
        stacked = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
        total = result.positions.reshape(*stacked, left.shape[-2], 1, right.shape[-1])
        term = product.c.format("{1}", "{2}")
        places = result.at(total), a.at(left[..., None]), b.at(right[..., None, :, :])
        self._loops(f"{{0}} += {term};", *places)
        return result

    def _filled(self, like: Any, number: float) -> Place:
        result = self.variable(like)
        return self.copy(self.place(number, result.dtype), result)

    def _assign(self, target: Place, op: Primitive, *operands: Place) -> Place:
        slots = [f"{{{at + 1}}}" for at in range(len(operands))]
        suffix = "f" if target.dtype == FLOAT32 else ""
        self._loops(f"{{0}} = {op.c.format(*slots, f=suffix)};", target, *operands)
        return target

    def _loops(self, statement: str, *places: Place) -> None:
        """Run `statement` over the shape that the places broadcast to."""
        shape = np.broadcast_shapes(*(place.positions.shape for place in places))
        if 0 in shape:
            self.lines += [f"(void){place.name};" for place in places]
            return
        patterns, strides = zip(*(self._addressing(place, len(shape)) for place in places))
        loops: list[tuple[int, tuple[int, ...]]] = []
        for length, steps in zip(shape, zip(*strides)):
            if loops and loops[-1][1] == tuple(step * length for step in steps):
                loops[-1] = (loops[-1][0] * length, steps)  # two axes that one loop can walk
            elif length > 1:
                loops.append((length, steps))
        texts = []
        for at, (pattern, offset) in enumerate(patterns):
            terms = [
                f"i{depth}" if steps[at] == 1 else f"{steps[at]} * i{depth}"
                for depth, (_, steps) in enumerate(loops)
                if steps[at]
            ]
            texts.append(pattern.format(" + ".join(terms + [str(offset)] * bool(offset)) or "0"))
        for depth, (length, _) in enumerate(loops):
            self.lines.append(
                "  " * depth + f"for (long i{depth} = 0; i{depth} < {length}; i{depth}++)"
            )
        self.lines.append("  " * len(loops) + statement.format(*texts))

    def _addressing(self, place: Place, rank: int) -> tuple[tuple[str, int], list[int]]:
        """A pattern for an entry with its offset, and the stride along each axis."""
        if not place.is_array:
            return (place.name, 0), [0] * rank
        positions = place.positions.reshape(
            (1,) * (rank - place.positions.ndim) + place.positions.shape
        )
        pattern = f"{place.name}[{{}}]"
        gaps = [np.diff(positions, axis=axis) for axis in range(rank)]
        if any(gap.size and gap.min() != gap.max() for gap in gaps):  # uneven: look them up
            table = self._table(
                "int" if positions.max() < 2**15 else "long",
                "positions",
                positions.ravel().tolist(),
            )
            pattern = f"{place.name}[{table}[{{}}]]"
            positions = np.arange(positions.size).reshape(positions.shape)
            gaps = [np.diff(positions, axis=axis) for axis in range(rank)]
        return (pattern, int(positions.flat[0])), [int(g.flat[0]) if g.size else 0 for g in gaps]

    def _table(self, kind: str, stem: str, entries: list[Any]) -> str:
        name, entries = self.identifiers.numbered(stem), entries or [0]
        rows = (", ".join(map(str, entries[at : at + 6])) for at in range(0, len(entries), 6))
        body = ",\n  ".join(rows)
        self.tables.append(f"static const {kind} {name}[{len(entries)}] = {{\n  {body}\n}};")
        return name


def _literal(number: float, dtype: Any) -> str:
    with np.errstate(over="ignore"):
        value = dtype.type(number)
    text = "NAN" if np.isnan(value) else "INFINITY" if np.isinf(value) else str(abs(value))
    text += "f" if dtype == FLOAT32 and np.isfinite(value) else ""
    return f"(-{text})" if np.signbit(value) else text
