"""A program as C99: each step becomes a nest of loops, or a few.

An op that only moves entries about is run on their positions while compiling, and so costs nothing
afterwards.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Hashable, Sequence

import numpy as np

from autograd_lite.compiler.c_text import RUNS_A_THREAD, STACK_BYTES, CText, c_type
from autograd_lite.compiler.nests import DType, Nest, Place, Statement, merged
from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import (
    FLOAT32,
    FLOAT64,
    FLOATS,
    Array,
    Shape,
    common_dtype,
    nodes_among,
)
from autograd_lite.engine import OPS, Node, Op, Operand, raw
from autograd_lite.graph.identifiers import Identifiers
from autograd_lite.ops.arithmetic import add
from autograd_lite.ops.facts import Coding, Meaning, Rewriting
from autograd_lite.ops.indexing import ARRAY, numpy_key, spelled_out
from autograd_lite.ops.record import is_built_in

_WORTH_A_CALL = 8192  # A matrix product with so many terms goes to product.c.
_WORTH_PACKING = 32768  # A transposed factor up to this size is copied, once for all its uses.
_WORTH_PARTIAL_TOTALS = 2048  # A fold of so many entries goes through partial totals.
_LANES = 16  # A long row has so many partial totals.

_LIBM = {name for op in OPS.values() for name in re.findall(r"(\w+)(?:\{f\})?\(", Coding.of(op).c)}
C_WORDS = frozenset(
    """auto break case char const continue default do double else enum extern float for goto if
    inline int long register restrict return short signed sizeof static struct switch typedef union
    unsigned void volatile while asm typeof bool true false main linux unix math_errhandling
    step""".split()  # noqa: SIM905
    + [f"i{depth}" for depth in range(64)]
    + [name + suffix for name in _LIBM for suffix in ("", "f")]
)


class CSource:
    """Collects `tables`, for the top of the file, and `lines`, for the body of a function.

    Unless `careful`, the chain rule's product is the plain one, and may give a NaN where it would
    give zero. `static` is the storage class of working arrays too large for the stack. With None,
    the code is for this machine: it uses product.c and threads.c, and is handed its working arrays.
    """

    def __init__(self, careful: bool, static: str | None) -> None:
        self.careful, self.static = careful, static
        self.identifiers = Identifiers(C_WORDS)
        self.text = CText(self.identifiers, tuned=static is None)
        self.tables = self.text.tables
        self.places: dict[Node, Place] = {}
        self.lines: list[str] = []
        self.bad_index: Place | None = None  # It gets the length of an axis, and the bad index.
        self._nests: list[Nest] = []
        self._guarded = careful
        self._known: dict[Hashable, Place] = {}  # These are constants and packed factors.
        self._constants: dict[DType, tuple[str, list[str]]] = {}  # Each dtype has one table.

    def add_steps(self, program: Program, targets: Sequence[Place] = ()) -> None:
        """Compute the outputs and then the updates, into `targets` or else to be copied later."""
        guarded = program.guarded_steps()
        for node in _settings_first(program):
            self._guarded = self.careful or node in guarded
            self.places[node] = self._step(self._plain(node.op), node)
        results = [self.place(x) for x in [*program.outputs, *program.updates.values()]]
        overwritten = {target.store for target in targets}
        results = [self._copied(x) if x.store in overwritten else x for x in results]
        for result, target in zip(results, targets):
            self.each("{0} = {1};", target, result)

        for dtype, (name, entries) in self._constants.items():
            self.text.table(dtype, name, entries or ["0"])
        body = self.text.body(self._nests, () if targets else [x.store for x in results])
        if self.static is not None:
            works = self.text.work.values()
            is_large = sum(x.size * x.dtype.itemsize for x in works) > STACK_BYTES
            storage = f"{self.static} " if is_large else ""
            self.lines += [f"{storage}{c_type(x.dtype)} {x.name}[{x.size}] = {{0}};" for x in works]
            if self.bad_index:
                self.lines.append(f"double {self.bad_index.name}[2] = {{0}};")
        self.lines += body

    def copy(self, source: Place, target: Place) -> None:
        """Hand out a result, after `add_steps`. An index out of range makes every result NaN."""
        self._nests = []
        if self.bad_index:
            self.each("{0} = {2} != 0 ? NAN : {1};", target, source, self.bad_index[0])
        else:
            self.each("{0} = {1};", target, source)
        self.lines += self.text.body(self._nests)

    def place(self, x: Operand, dtype: DType = FLOAT64) -> Place:
        if isinstance(x, Node):
            return self.places[x]
        is_number = not getattr(x, "shape", ())
        dtype = getattr(x, "dtype", dtype)
        key = (float(x).hex(), dtype) if is_number else (x.tobytes(), x.shape, dtype)
        if key not in self._known:
            if is_number:
                place = Place.of(_literal(x, dtype), np.zeros((), dtype), is_array=False)
                place.store.is_literal = True
            else:
                if dtype not in self._constants:
                    self._constants[dtype] = self.identifiers.like("constants"), []
                name, entries = self._constants[dtype]
                place = Place.of(name, x)
                place.store.start = len(entries)
                entries += [_literal(entry, dtype) for entry in x.ravel().tolist()]
            self._known[key] = place
        return self._known[key]

    # What nests are made with, here and by an op's `c_loops`

    def variable(self, shape: Shape, dtype: DType, fill: float | None = None) -> Place:
        place = Place.of("", np.empty(shape, dtype), is_array=bool(shape))
        if fill is not None:
            self.each("{0} = {1};", place, self.place(fill, dtype))
        return place

    def each(
        self,
        text: str,
        *places: Place,
        in_order: bool = False,
        whole: tuple[Place, ...] = (),
        product: str = "",
    ) -> None:
        """Run a statement over the shape that the places broadcast to."""
        shapes = {place.shape for place in places} - {()}
        shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else max(shapes, default=())
        if 0 in shape:  # There is nothing to do, but C compilers warn of unused variables.
            places = tuple(place for place in places if not place.store.is_literal)
            text = " ".join(f"(void)&{{{at}}};" for at in range(len(places)))
            self._nests.append(Nest((), [Statement(text, places)], in_order=True))
            return
        folds = not in_order and places[0].positions.size < math.prod(shape)
        statements = [Statement(text, places)]
        self._nests.append(Nest(shape, statements, in_order or folds, folds, whole, product))

    def assign(self, target: Place, op: Op, *operands: Place) -> Place:
        self.each(_assignment(op, len(operands), target.dtype), target, *operands)
        return target

    def contract(self, result: Place, op: Op, a: Place, b: Place, adds: bool = False) -> None:
        """Set `result` to a matrix product, or add that to it. Rows and terms may span many axes.

        `result` is (*rows, columns), `a` is (*rows, *terms), and `b` is (*terms, columns), after
        any of the rows' axes along which it varies.
        """
        op, rank = self._plain(op), len(result.shape) - 1
        rows, terms, columns = a.shape[:rank], a.shape[rank:], result.shape[-1]
        stack = max(
            (at + 1 for at, n in enumerate(b.walk(len(a.shape) + 1)[:rank]) if n), default=0
        )
        height = math.prod(rows[stack:])
        is_transposed = b.strides[-1] > 1 and b.positions.size <= _WORTH_PACKING
        if b.dtype != result.dtype or (height > 1 and is_transposed):
            key = b.store, b.offset, b.shape, b.strides, result.dtype
            b = self._known[key] = self._known.get(key) or self._copied(b, result.dtype)

        if self.text.tuned and height >= 4 and a.positions.size * columns >= _WORTH_A_CALL:
            a = a if a.dtype == result.dtype else self._copied(a, result.dtype)
            *b_walk, b_column = b.walk(len(a.shape) + 1)
            a_axes = _axes(rows, a.strides[:rank]), _axes(terms, a.strides[rank:])
            b_axes = _axes(rows[:stack], b_walk[:stack]), _axes(terms, b_walk[rank:])
            guarded = int(bool(Rewriting.of(op).unguarded))
            call = (
                f"product_{c_type(result.dtype)}(&{{0}}, {', '.join(a_axes)}, &{{1}}, "
                f"{', '.join(b_axes)}, {columns}, {b_column}, {guarded}, {{2}});"
            )
            text = f"{{0}} {'+' * adds}= sums[(i0 - top) * width + i1 - left];"
            self.each(text, result, whole=(a, b), product=call)
        else:
            assert Meaning.of(op).product is not None
            spread = (..., *[None] * len(terms), slice(None))
            total = result[spread]
            if not adds:
                self.each("{0} = 0;", result)
            self.each(
                f"{{0}} += {Coding.of(Meaning.of(op).product).c.format('{1}', '{2}')};",
                total,
                a[..., None],
                b,
            )

    # The kinds of step

    def _step(self, op: Op, node: Node) -> Place:
        if node.dtype not in FLOATS:  # C would write numbers of another size.
            raise TypeError(f"The kernel of {op.name!r} gives {node.dtype}. Make it give floats.")
        if op.elementwise and Coding.of(op).c:
            dtype = common_dtype(map(raw, node.operands))
            operands = [self.place(x, dtype) for x in node.operands]
            return self.assign(self.variable(node.shape, node.dtype), op, *operands)
        if op.variadic:
            return self._join(node)
        if add_loops := Coding.of(op).c_loops:
            given = [
                x if at == Meaning.of(op).like else self.place(x)
                for at, x in enumerate(node.operands)
            ]
            result = self.variable(node.shape, node.dtype)
            add_loops(self, result, *given, **node.settings)
            return result

        x, others = self.place(node.operands[0], node.dtype), node.operands[1:]
        if Meaning.of(op).picks and others:
            result = self.variable(node.shape, node.dtype)
            entry, places = self._looked_up(x, op, node.shape, others, node.settings["key"])
            self.each(f"{{0}} = {entry.format(1)};", result, *places, whole=places[:1])
            return result
        if Meaning.of(op).moves:
            moved = op.array(x.positions, *others, **node.settings)
            if np.size(moved) > 1 and not np.may_share_memory(moved, x.positions):
                x = self._copied(x)  # No strides can give this shape to the entries as they lie.
                moved = op.array(x.positions, *others, **node.settings)
            return x.at(moved)
        if Meaning.of(op).copies:
            result = self.variable(node.shape, node.dtype)
            self.each("{0} = {1};", result, x)
            return result
        if move := Meaning.of(op).reverses:
            return self._put_back(node, x, move, others[1:])
        if fold := Meaning.of(op).reduces:
            return self._reduce(node, x, *fold)
        if Meaning.of(op).product:
            return self._matmul(node, x, self.place(others[0]))
        fix = "Use" if is_built_in(op) else "Write its forward function with ag functions, or use"
        raise NotImplementedError(f'The op {op.name!r} has no C form. {fix} backend="numpy".')

    def _plain(self, op: Op) -> Op:
        return op if self._guarded else Rewriting.of(op).unguarded or op

    def _copied(self, x: Place, dtype: DType | None = None) -> Place:
        result = self.variable(x.shape, dtype or x.dtype)
        self.each("{0} = {1};", result, x)
        return result

    def _join(self, node: Node) -> Place:
        """The rule of a join says which stretch of the result belongs to each part."""
        result = self.variable(node.shape, node.dtype)
        parts = [self.place(x, node.dtype) for x in node.operands]
        stretches = node.op.rules[0](result.positions, None, *parts, **node.settings)
        for part, stretch in zip(parts, stretches):
            self.each("{0} = {1};", result.at(stretch), part)
        return result

    def _put_back(self, node: Node, x: Place, move: Op, arrays: Sequence[Operand]) -> Place:
        result = self.variable(node.shape, node.dtype, fill=0.0)
        if arrays:
            entry, places = self._looked_up(result, move, x.shape, arrays, node.settings["key"])
            target, *indices = places
            self.each(f"{entry.format(0)} += {{1}};", target, x, *indices, in_order=True)
        else:
            picked = result.at(move.array(result.positions, **node.settings))
            self.assign(picked, add, picked, x)
        return result

    def _looked_up(
        self, x: Place, pick: Op, shape: Shape, arrays: Sequence[Operand], key: tuple[object, ...]
    ) -> tuple[str, tuple[Place, ...]]:
        """`x[key]`, as the entry where all index arrays are 0, and a jump from there for each.

        Returns a pattern that wants the number of the first place. The others count from 2.
        """
        fates_of = Meaning.of(pick).axes
        assert fates_of is not None
        parts = spelled_out(key, len(x.shape))
        axes = [at for at, part in enumerate(x for x in parts if x is not None) if part == ARRAY]
        _, *fates = fates_of(shape, [x.shape, *(np.shape(raw(a)) for a in arrays)], key=key)
        spanned = sorted({at for fate in fates for at in fate})
        after = [None] * (len(shape) - 1 - spanned[-1] if spanned else 0)
        corner = x.positions[numpy_key(tuple(0 if part == ARRAY else part for part in key))]
        widened = (..., *after)
        indices = [self._index(a, x.shape[axis])[widened] for a, axis in zip(arrays, axes)]
        jumps = " + ".join(f"{x.strides[axis]} * {{{{{n}}}}}" for n, axis in enumerate(axes, 2))
        return f"(&{{{{{{}}}}}})[{jumps}]", (x.at(np.expand_dims(corner, spanned)), *indices)

    def _index(self, array: Operand, length: int) -> Place:
        """An index array as integers from 0 up. One out of range is noted, and becomes 0."""
        if not isinstance(array, Node):
            return self.place(np.asarray(array).astype(np.intp) % length)
        if self.bad_index is None:
            self.bad_index = Place.of(self.identifiers.like("bad_index"), np.zeros(2))
        given, result = self.places[array], self.variable(array.shape, np.dtype(np.intp))
        is_good = f"{{1}} >= -{length}.0 && {{1}} < {length}.0 && {{1}} == (long){{1}}"
        note = f"if (!({is_good})) {{0}} = {length}, (&{{0}})[1] = {{1}};"
        self.each(note, self.bad_index[0], given, in_order=True)
        self.each(f"{{0}} = {is_good} ? (long){{1}} + ({{1}} < 0) * {length} : 0;", result, given)
        return result

    def _reduce(self, node: Node, x: Place, combine: Op, start: float) -> Place:
        # A long running total in float would lose digits that NumPy's pairwise sum keeps.
        wide = node.dtype == FLOAT32 and x.positions.size > 256 * node.size
        result = self.variable(node.shape, FLOAT64 if wide else node.dtype, fill=start)
        kept = [1 if at in node.settings["axis"] else n for at, n in enumerate(x.shape)]
        total = result.at(result.positions.reshape(kept))
        self._fold(total, combine, start, x)
        return self._copied(result, node.dtype) if wide else result

    def _fold(self, total: Place, combine: Op, start: float, x: Place) -> None:
        """A long fold goes through partial totals, so that vectors and threads can share it."""
        size = x.positions.size
        if not self.text.tuned or size < _WORTH_PARTIAL_TOTALS:
            self.assign(total, combine, total, x)
            return
        if total.shape[-1] == 1 and x.shape[-1] >= 2 * _LANES:
            even = x.shape[-1] - x.shape[-1] % _LANES
            if even < x.shape[-1]:
                self.assign(total, combine, total, x[..., even:])
            x = x.at(x.positions[..., :even].reshape(*x.shape[:-1], -1, _LANES))
            total, shape = total[..., None], (*total.shape, _LANES)
        elif total.shape[0] == 1 and size >= 2 * RUNS_A_THREAD:
            groups = math.gcd(x.shape[0], 8)
            x = x.at(x.positions.reshape(groups, -1, *x.shape[1:]))
            total, shape = total[None], (groups, *total.shape)
        else:
            self.assign(total, combine, total, x)
            return
        partial = self.variable(shape, total.dtype, fill=start)
        self.assign(partial, combine, partial, x)
        self.assign(total, combine, total, partial)

    def _matmul(self, node: Node, a: Place, b: Place) -> Place:
        result = self.variable(node.shape, node.dtype)
        left = np.atleast_2d(a.positions)
        right = b.positions if len(b.shape) > 1 else b.positions[:, None]
        rows = (*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), left.shape[-2])
        self.contract(
            result.at(result.positions.reshape(*rows, right.shape[-1])),
            node.op,
            a.at(np.broadcast_to(left, (*rows, left.shape[-1]))),
            b.at(right[..., None, :, :]),
        )
        return result


def _settings_first(program: Program) -> list[Node]:
    """The steps, led by those that no array affects, such as a learning rate's. A pass that reads
    one of those can then join any earlier pass."""
    settled = {x for x in [*program.arguments, *program.held] if not x.shape}
    for node in program.steps:
        if not node.shape and settled.issuperset(nodes_among(node.operands)):
            settled.add(node)
    return sorted(program.steps, key=lambda node: node not in settled)


@functools.cache
def _assignment(op: Op, count: int, dtype: DType) -> str:
    slots = [f"{{{at + 1}}}" for at in range(count)]
    return f"{{0}} = {Coding.of(op).c.format(*slots, f='f' if dtype == FLOAT32 else '')};"


def _axes(shape: Shape, strides: Sequence[int]) -> str:
    """As product.c takes them: each axis's length and stride, the fastest first, and then 0."""
    loops = merged(shape, [tuple(strides)])[::-1] or [(1, (0,))]
    return f"(long[]){{{{{''.join(f'{n}, {step}, ' for n, (step,) in loops)}0}}}}"


def _literal(number: float | Array, dtype: DType) -> str:
    with np.errstate(over="ignore"):
        value: Operand = np.asarray(number, dtype)[()]
    if np.isnan(value):
        text = "NAN"
    elif np.isinf(value):
        text = "INFINITY"
    else:
        text = str(abs(value)) + "f" * (dtype == FLOAT32)
    return f"(-{text})" if np.signbit(value) else text
