"""Nests as C text: what repeats becomes a loop, and each store is given its memory.

A value that lives and dies within one round of a loop is a local variable, which the C compiler
keeps in a register. All others are stretches of one working array.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from autograd_lite.compiler.nests import SHORT_LOOP, DType, Loops, Nest, Place, Store, fused, merged
from autograd_lite.core.floats import Shape
from autograd_lite.graph.identifiers import Identifiers
from autograd_lite.graph.repeats import repeats

STACK_BYTES = 32_000  # Local arrays may take this much, and so may an export's working arrays.
RUNS_A_THREAD = 25_000  # With fewer runs of a statement, a thread is not worth waking.
_WHOLE_VECTORS = 64  # So many entries fill whole vectors, whatever their width.
_WORTH_ROLLING = 128  # A repeat becomes a loop if all its rounds together have so many nests.
_LONGEST_FUNCTION = 150  # A C compiler's time grows with the square of the nests in a function.
_LARGE = 1024  # The memory of an array with so many entries is used again.
_BEYOND_CACHE = 2**16  # An array with so many entries is unlikely to be in the cache.
_SIMD = "#pragma omp simd"

Rounds = list[list[Nest]]  # These are the same nests, as they are in each round of a loop.
Entry = tuple[str, str | None]  # This is a name and, if that is an array's, an index.
_Role = tuple[tuple[tuple[int, int], ...], int, int | None]  # See `_private_stores`.


def c_type(dtype: DType) -> str:
    return {"f": "float", "d": "double"}.get(dtype.char, "long")


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


class CText:
    """Collects `tables` and functions, for the top of the file. If `tuned`, it may use threads."""

    def __init__(self, identifiers: Identifiers, tuned: bool) -> None:
        self.identifiers, self.tuned = identifiers, tuned
        self.tables: list[str] = []
        self.work: dict[DType, Store] = {}  # Each dtype has one working array.
        self._stack_bytes = 0
        self._locals: set[Store] = set()

    def table(self, dtype: DType, name: str, entries: Sequence[str | int]) -> str:
        rows = (", ".join(map(str, entries[at : at + 6])) for at in range(0, len(entries), 6))
        body = ",\n  ".join(rows)
        self.tables.append(f"static const {c_type(dtype)} {name}[] = {{\n  {body}\n}};")
        return name

    def body(self, nests: list[Nest], kept: Iterable[Store] = ()) -> list[str]:
        """The lines that run `nests`. The `kept` stores can still be read after them."""
        loops = [rounds for rounds in _rolled(nests) if rounds[0]]
        in_order = [nest for rounds in loops for nests in rounds for nest in nests]
        uses = Counter([*kept, *(place.store for nest in in_order for place in nest.places())])
        parts = [list(_cut(rounds)) for rounds in loops]
        declared = [[self._find_locals(part, uses) for part in loop] for loop in parts]
        are_vectors = [self.tuned and all(_independent_calls(rounds)) for rounds in loops]
        self._share_out_work(in_order, uses)

        is_long = sum(len(rounds[0]) for rounds in loops) > _LONGEST_FUNCTION
        lines = []
        for rounds, loop, declarations, is_vector in zip(loops, parts, declared, are_vectors):
            inner = []
            for part, own in zip(loop, declarations):
                text = list(own[None])
                for at, twins in enumerate(zip(*part)):
                    text += self._nest(twins, own[at])
                inner += self._function(part, text, len(rounds) > 1) if len(loop) > 1 else text
            if len(rounds) > 1:
                head = f"for (long step = 0; step < {len(rounds)}; step++) {{"
                inner = [head, *indented(inner), "}"]
                if is_vector and len(loop) == 1:
                    inner.insert(0, _SIMD)
            lines += self._function(rounds, inner, False) if is_long and len(loop) == 1 else inner
        return lines

    def _find_locals(self, rounds: Rounds, uses: Counter[Store]) -> dict[int | None, list[str]]:
        """Name the stores that each round keeps to itself. Returns their declarations, by the
        nest that holds them one entry at a time, or under None."""
        private = [_private_stores(nests, uses) for nests in rounds]
        declarations: dict[int | None, list[str]] = defaultdict(list)
        for role, store in private[0].items():
            _, size, home = role
            is_array = store.is_array and home is None
            cost = size * store.dtype.itemsize if is_array else 0
            is_too_large = is_array and (size >= _LARGE or self._stack_bytes + cost > STACK_BYTES)
            if is_too_large or not all(role in stores for stores in private):
                continue
            self._stack_bytes += cost
            name = self.identifiers.numbered("t")
            length = f"[{size or 1}]" if is_array else ""
            declarations[home].append(f"{c_type(store.dtype)} {name}{length};")
            for stores in private:
                stores[role].name, stores[role].is_array = name, is_array
                self._locals.add(stores[role])
        return declarations

    def _share_out_work(self, nests: list[Nest], uses: Counter[Store]) -> None:
        free: dict[tuple[DType, int], list[int]] = defaultdict(list)
        lent = set()
        for nest in nests:
            stores = [place.store for place in nest.places()]
            for store in stores:
                if not store.name:
                    spare = free[store.dtype, store.size]
                    store.start = spare.pop() if spare else self._more_work(store)
                    store.name, store.is_array = self.work[store.dtype].name, True
                    lent.add(store)
            for store in stores:
                uses[store] -= 1
                if not uses[store] and store.size >= _LARGE and store in lent:
                    free[store.dtype, store.size].append(store.start)

    def _more_work(self, store: Store) -> int:
        if store.dtype not in self.work:
            self.work[store.dtype] = Store(store.dtype, 0, self.identifiers.like("work"))
        work = self.work[store.dtype]
        # An array starts on a cache line. The gap keeps equal arrays from sharing the cache's sets.
        start = (work.size // 16 + 1) * 16 if store.size >= 64 else work.size
        work.size = start + max(store.size, 1)
        return start

    def _function(self, rounds: Rounds, lines: list[str], needs_step: bool) -> list[str]:
        """Put the lines in a function of their own, and return its call."""
        accesses = [access for nest in rounds[0] for access in nest.accesses()]
        written = {place.store.name for place, writes in accesses if writes}
        parameters = {"step": "long step"} if needs_step else {}
        lines = ["(void)step;"] * len(parameters) + lines
        for store in (place.store for place, _ in accesses):
            if not (store.is_literal or store in self._locals):
                kind = f"{'' if store.name in written else 'const '}{c_type(store.dtype)}"
                pointer = "*restrict " if store.is_array else ""
                parameters[store.name] = f"{kind} {pointer}{store.name}"
        name = self.identifiers.numbered("part")
        head = f"static void {name}({', '.join(parameters.values()) or 'void'}) {{"
        self.tables += ["__attribute__((noinline))" * self.tuned, head, *indented(lines), "}"]
        return [f"{name}({', '.join(parameters)});"]

    def _nest(self, twins: Sequence[Nest], declarations: list[str]) -> list[str]:
        """One text for a nest as it is in each round."""
        nest, walks = twins[0], twins[0].walks()
        entries = [self._entry(places) for places in zip(*(twin.places() for twin in twins))]
        if nest.product:
            return self._product(nest, entries, walks, declarations)
        loops = merged(nest.shape, walks)
        counters = [f"i{n}" for n in range(len(loops))]
        ranges = [("0", str(length)) for length, _ in loops]
        threads = math.prod(nest.shape) * len(nest.statements) // RUNS_A_THREAD
        if not self.tuned or threads < 2 or not nest.is_free_along(loops[0][1][0]):
            lines = _statements(nest, entries, loops, counters)
            return self._loops(nest, loops, ranges, declarations + lines)

        pointers = _pointers(nest, entries, declarations)
        lines = _statements(nest, [pointers.get(x, x) for x in entries], loops, counters)
        length = loops[0][0]
        body = self._loops(nest, loops, [("first", "end"), *ranges[1:]], declarations + lines)
        task = self._callback("task", "long first, long end", nest, entries, pointers, body)
        # Threads get whole vectors, since exp may round another way on the odd entries left.
        unit = _WHOLE_VECTORS if len(loops) == 1 else 1
        return [f"share({task}, {length}, {unit}, {threads});"]

    def _product(
        self, nest: Nest, entries: list[Entry], walks: list[Shape], declarations: list[str]
    ) -> list[str]:
        """A call of product.c, and the function with which it finishes each block of sums."""
        *entries, a, b = entries
        pointers = _pointers(nest, entries, declarations)
        rows, columns = merged(nest.shape[:-1], walks), nest.shape[-1]
        loops = [*rows, (columns, tuple(walk[-1] for walk in walks))]
        counters = [*_unravelled("i0", [length for length, _ in rows]), "i1"]
        lines = _statements(nest, [pointers.get(x, x) for x in entries], loops, counters)
        ranges = [("top", "bottom"), ("left", "right")]
        body = self._loops(nest, loops, ranges, declarations + lines)
        if len(rows) == 1 and math.prod(nest.shape) >= _BEYOND_CACHE:
            # The next strip's rows lie too far apart for the CPU to guess that they come next.
            ahead = {
                f"__builtin_prefetch(&{pointers[x][0]}[{down} * (i0 + bottom - top) + i1]);": None
                for x, down, across in zip(entries, rows[0][1], loops[1][1])
                if x in pointers and down and across == 1
            }
            each_line = "for (long i1 = left; i1 < right; i1 += 64 / sizeof *sums) {"
            body = [body[0] + " {", *indented([each_line, *indented(ahead), "}"]), *body[1:], "}"]
        sums = f"const {c_type(nest.whole[0].dtype)} *sums, long width"
        parameters = f"{sums}, long top, long bottom, long left, long right"
        finish = self._callback("finish", parameters, nest, entries, pointers, body)
        return [nest.product.format(_indexed(a), _indexed(b), finish)]

    def _callback(
        self,
        stem: str,
        parameters: str,
        nest: Nest,
        entries: list[Entry],
        pointers: dict[Entry, Entry],
        body: list[str],
    ) -> str:
        """Make a function for other code to call. Returns its name and its table of addresses."""
        name = self.identifiers.numbered(stem)
        dtypes = {entry: place.dtype for entry, place in zip(entries, nest.places())}
        self.tables += [
            f"static void {name}(void **at, {parameters}) {{",
            *(f"  {c_type(dtypes[x])} *at{n} = at[{n}];" for n, x in enumerate(pointers)),
            *indented(body),
            "}",
        ]
        addresses = ", ".join(f"(void *)&{_indexed(entry)}" for entry in pointers) or "0"
        return f"{name}, (void *[]){{{addresses}}}"

    def _loops(
        self, nest: Nest, loops: Loops, ranges: list[tuple[str, str]], lines: list[str]
    ) -> list[str]:
        """Put the lines in loops, each with its start and its end."""
        for n, (start, end) in reversed(list(enumerate(ranges))):
            head = f"for (long i{n} = {start}; i{n} < {end}; i{n}++)"
            is_innermost = n == len(ranges) - 1
            if is_innermost and len(lines) > 1:
                lines = [head + " {", *indented(lines), "}"]
            else:
                lines = [head, *indented(lines)]
            if self.tuned and is_innermost and _wants_vectors(nest, *loops[-1]):
                lines.insert(0, _SIMD)
        return lines

    def _entry(self, twins: Sequence[Place]) -> Entry:
        """The first entry of a place, in whichever round the loop has reached."""
        store = twins[0].store
        if store.is_literal and len({place.name for place in twins}) > 1:
            name = self.identifiers.numbered("numbers")
            return self.table(store.dtype, name, [place.name for place in twins]), "step"
        if not store.is_array:
            return store.name, None
        offsets = [place.store.start + place.offset for place in twins]
        gaps = {later - earlier for earlier, later in itertools.pairwise(offsets)}
        if len(gaps) > 1:
            name = self.identifiers.numbered("offsets")
            return store.name, f"{self.table(np.dtype(int), name, offsets)}[step]"
        return store.name, _sum(str(offsets[0] or ""), _times(sum(gaps), "step"))


def _wants_vectors(nest: Nest, length: int, strides: Shape) -> bool:
    """In a small nest, the C compiler does better to unroll a short loop."""
    is_long = length > SHORT_LOOP or (length >= 4 and math.prod(nest.shape) >= _LARGE)
    return is_long and nest.is_free_along(strides[0])


def _pointers(nest: Nest, entries: list[Entry], declarations: list[str]) -> dict[Entry, Entry]:
    """The pointer through which a separate function reaches each entry that is not its own."""
    own = {line.split()[1].rstrip(";") for line in declarations}
    own |= {place.name for place in nest.places() if place.store.is_literal}
    passed = [entry for entry in dict.fromkeys(entries) if entry[0] not in own]
    return {entry: (f"at{n}", "") for n, entry in enumerate(passed)}


def _statements(nest: Nest, entries: list[Entry], loops: Loops, counters: list[str]) -> list[str]:
    texts = (
        _indexed(entry, *(_times(steps[at], i) for i, (_, steps) in zip(counters, loops)))
        for at, entry in enumerate(entries)
    )
    return [text.format(*itertools.islice(texts, len(places))) for text, places in nest.statements]


def _unravelled(counter: str, lengths: list[int]) -> list[str]:
    """The index along each of several axes, which one counter runs through."""
    if len(lengths) == 1:
        return [counter]
    return [f"({counter} / {math.prod(lengths[at + 1 :])} % {n})" for at, n in enumerate(lengths)]


def _times(factor: int, name: str) -> str:
    return "" if not factor else name if factor == 1 else f"{factor} * {name}"


def _sum(*terms: str) -> str:
    return " + ".join(filter(None, terms)).replace("+ -", "- ")


def _indexed(entry: Entry, *terms: str) -> str:
    name, index = entry
    return name if index is None else f"{name}[{_sum(index, *terms) or 0}]"


def _rolled(nests: list[Nest]) -> Iterator[Rounds]:
    """The nests as a series of loops, of which some have only one round. Each round is fused."""
    done = 0
    for run in repeats([nest.kind() for nest in nests], least=3):
        if run.end - run.start >= _WORTH_ROLLING:
            yield [fused(nests[done : run.start])]
            starts, done = range(run.start, run.end, run.period), run.end
            rounds = [fused(nests[start : start + run.period]) for start in starts]
            for _, alike in itertools.groupby(rounds, lambda body: [x.kind() for x in body]):
                yield from _calls_first(list(alike))
    yield [fused(nests[done:])]


def _independent_calls(rounds: Rounds) -> list[bool]:
    """Which nests call a function, such as cos, on one number that is known before the loop."""
    written = {x.store for nests in rounds for nest in nests for x, w in nest.accesses() if w}

    def is_independent(nest: Nest) -> bool:
        target, *operands = nest.places()
        is_call = not target.store.is_array and nest.has_call()
        return is_call and not any(x.store in written for x in operands)

    return [all(map(is_independent, twins)) for twins in zip(*rounds)]


def _calls_first(rounds: Rounds) -> Iterator[Rounds]:
    """In a loop of its own, such a call can run a vector of rounds at a time."""
    independent = _independent_calls(rounds)
    for twins in itertools.compress(zip(*rounds), independent):
        yield [[nest] for nest in twins]
    yield [[x for x, is_done in zip(nests, independent) if not is_done] for nests in rounds]


def _cut(rounds: Rounds) -> Iterator[Rounds]:
    for start in range(0, len(rounds[0]), _LONGEST_FUNCTION):
        yield [nests[start : start + _LONGEST_FUNCTION] for nests in rounds]


def _private_stores(nests: list[Nest], uses: Counter[Store]) -> dict[_Role, Store]:
    """The stores that only these nests use, by their role: where they occur, their size, and the
    nest, if any, that needs only one entry at a time."""
    found = defaultdict(list)
    for at, nest in enumerate(nests):
        for slot, place in enumerate(nest.places()):
            if not place.store.name:
                found[place.store].append((at, slot, place))
    private = {}
    for store, occurrences in found.items():
        if len(occurrences) == uses[store]:
            home, _, first = occurrences[0]
            nest = nests[home]
            is_passing = not nest.in_order and all(
                at == home and place.is_in_step(first, len(nest.shape)) and place not in nest.whole
                for at, _, place in occurrences
            )
            slots = tuple(occurrence[:2] for occurrence in occurrences)
            private[slots, store.size, home if is_passing else None] = store
    return private
