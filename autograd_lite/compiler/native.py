"""A program as a loop in C, which is called with NumPy's arrays."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

import numpy as np

from autograd_lite.compiler.building import build_program
from autograd_lite.compiler.c_source import CSource
from autograd_lite.compiler.c_text import c_type
from autograd_lite.compiler.nests import Place, Store
from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import Array
from autograd_lite.engine import Operand, raw


class NativeLoop:
    """Runs a program once for each row of its arguments, with the loop inside C."""

    def __init__(self, program: Program, careful: bool) -> None:
        self.program = program
        source = CSource(careful, static=None)
        streamed = [*map(raw, program.arguments), *map(raw, program.outputs)]
        values = [*streamed, *map(raw, program.held)]
        places = [Place.of(source.identifiers.numbered("p"), value) for value in values]
        first_output, first_held = len(program.arguments), len(streamed)
        source.places.update(zip(program.arguments, places))
        source.places.update(zip(program.held, places[first_held:]))
        updated = [source.places[old] for old in program.updates]
        source.add_steps(program, [*places[first_output:first_held], *updated])
        source.lines += [f"{p.name} += {p.store.size};" for p in places[:first_held]]

        self._dtypes = [place.dtype for place in places]
        self._outputs = places[first_output:first_held]
        self._work = [*source.text.work.values()]
        self._checks_indices = source.bad_index is not None
        self._work += [source.bad_index.store] if source.bad_index else []
        # These are working arrays that no call is using, each set with its table of addresses.
        self._idle: list[tuple[list[Array], ctypes.Array[ctypes.c_void_p]]] = []

        stores = [*(place.store for place in places), *self._work]
        parameters = "".join(f", {c_type(x.dtype)} *restrict {x.name}" for x in stores)
        pointers = "".join(f", data[{at}]" for at in range(len(stores)))
        body = "\n".join(
            [
                *source.tables,
                f"static void loop(long runs{parameters}) {{",
                "  while (runs--) {",
                *(f"    {line}" for line in source.lines),
                "  }\n}",
                f"void run(long runs, void **data) {{ loop(runs{pointers}); }}\n",
            ]
        )
        self.text, library = build_program(body)
        self._run = library.run

    def once(self, arguments: list[Operand]) -> list[Operand]:
        outputs = zip(self._runs(1, arguments), self.program.outputs)
        return [x.item() if type(raw(like)) is float else x[0] for x, like in outputs]

    def repeat(self, streams: list[Array]) -> list[Array]:
        return self._runs(len(streams[0]), streams)

    def _runs(self, runs: int, streams: Sequence[Operand]) -> list[Array]:
        """Each output, stacked over the runs, and then the last updates."""
        program = self.program
        inputs = [np.ascontiguousarray(x, dtype) for x, dtype in zip(streams, self._dtypes)]
        for array, argument in zip(inputs, program.arguments, strict=True):
            assert array.size == runs * argument.size, "C would read out of bounds"
        outputs = [np.empty((runs, *place.shape), place.dtype) for place in self._outputs]
        held = {x: np.array(node.raw, x.dtype, order="C") for x, node in program.held.items()}
        arrays = [*inputs, *outputs, *held.values()]
        try:
            work, table = self._idle.pop()
        except IndexError:
            work = [_aligned_zeros(store) for store in self._work]
            table = (ctypes.c_void_p * len(arrays + work))(*map(_address, arrays + work))
        table[: len(arrays)] = [*map(_address, arrays)]
        self._run(ctypes.c_long(runs), table)
        if self._checks_indices and work[-1][0]:
            length, index = work[-1][:2]
            raise IndexError(
                f"The index {index:.15g} is out of bounds for an axis of size {length:.0f}. "
                f"An index array must hold whole numbers from 0 to {length - 1:.0f}."
            )
        self._idle.append((work, table))
        return outputs + [held[x] for x in program.updates]


def _address(array: Array) -> int:
    if array.flags.writeable and array.size:  # This way takes a quarter of the time.
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def _aligned_zeros(store: Store) -> Array:
    array = np.zeros(store.size + 16, store.dtype)
    return array[-array.ctypes.data % 64 // array.itemsize :]
