"""Build a program with the system's C compiler, and call it."""

from __future__ import annotations

import ctypes
import functools
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autograd_lite.compiler.c_source import CSource
from autograd_lite.compiler.c_text import c_type
from autograd_lite.compiler.nests import Place, Store
from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import Array
from autograd_lite.engine import raw

# None of these lets the compiler reorder arithmetic, or assume that there is no NaN.
_FLAGS = ["-O2", "-ftree-vectorize", "-fpeel-loops", "-fopenmp-simd", "-shared", "-fPIC"]
_FLAGS += ["-fno-math-errno", "-fno-trapping-math"]
if platform.machine() == "x86_64":
    _FLAGS.append("-march=native")  # the code runs only where it is built

# Two of GCC's passes tangle a chain of `? :` into branches that it cannot vectorise. And glibc has
# vector forms of its functions, but tells GCC of them only under -ffast-math.
_HEADER = """\
#ifndef __clang__
#pragma GCC optimize("no-thread-jumps", "no-tree-pre", "fp-contract=off")
#endif
#include <math.h>
#if defined __x86_64__ && !defined __clang__ && __GLIBC_MINOR__ >= 35
__attribute__((simd("notinbranch"))) double exp(double), expm1(double), log(double),
  log1p(double), tanh(double), sin(double), cos(double), erf(double), erfc(double);
__attribute__((simd("notinbranch"))) float expf(float), expm1f(float), logf(float),
  log1pf(float), tanhf(float), sinf(float), cosf(float), erff(float), erfcf(float);
#endif"""

# Each is pointed at a build of product.c, once the program is loaded.
_PRODUCT = """\
void (*product_{0})(const {0} *, const long *, const long *, const {0} *, const long *,
  const long *, long, long, int, void (*)(void **, const {0} *, long, long, long, long, long),
  void **);"""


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
        self._idle: list[tuple[list[Array], Any]] = []  # working arrays that no call is using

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
        reals = [real for real in ("float", "double") if f"product_{real}(" in body]
        self.text = "\n".join([_HEADER, *map(_PRODUCT.format, reals), body])
        compiler = os.environ.get("CC") or "cc"
        library = build(self.text, compiler, "-ffp-contract=off")
        for real in reals:
            address = ctypes.cast(build_product(real, compiler).product, ctypes.c_void_p)
            ctypes.c_void_p.in_dll(library, f"product_{real}").value = address.value
        self._run = library.run

    def __call__(self, runs: int, streams: Sequence[Any]) -> tuple[list[Array], list[Any]]:
        """Each output, stacked over the runs, and the last updates."""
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
        return outputs, [held[x] for x in program.updates]


def _address(array: Array) -> int:
    if array.flags.writeable and array.size:  # this way takes a quarter of the time
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def _aligned_zeros(store: Store) -> Array:
    array = np.zeros(store.size + 16, store.dtype)
    return array[-array.ctypes.data % 64 // array.itemsize :]


def build_product(real: str, compiler: str) -> ctypes.CDLL:
    text = Path(__file__).with_name("product.c").read_text("ascii")
    return build(text, compiler, f"-Dreal={real}", "-O3", "-ffp-contract=fast")


@functools.lru_cache(maxsize=64)
def build(text: str, compiler: str, *flags: str) -> ctypes.CDLL:
    """`compiler` is a program's name or path, or else a command with arguments."""
    program = [compiler] if shutil.which(compiler) else shlex.split(compiler)
    advice = 'Install gcc or clang, name a C compiler in $CC, or use backend="numpy".'
    with tempfile.TemporaryDirectory(prefix="autograd-lite-", ignore_cleanup_errors=True) as folder:
        source, path = Path(folder, "program.c"), Path(folder, "program.so")
        source.write_text(text, encoding="ascii")
        command = [*program, *_FLAGS, *flags, str(source), "-o", str(path), "-lm"]
        # A compiler without OpenMP refuses the flag, and then builds the same code for one thread.
        for threads in [["-fopenmp"], []] if "omp parallel" in text else [[]]:
            try:
                built = subprocess.run(command + threads, capture_output=True, errors="replace")
            except OSError as error:
                raise RuntimeError(
                    f"No C compiler was found as {compiler!r}. {advice} If $CC has arguments, "
                    "put quotes around a path with a space or a backslash."
                ) from error
            if not built.returncode and path.exists():
                library = ctypes.CDLL(str(path))
                if threads and hasattr(os, "register_at_fork"):
                    # A forked child has none of its parent's threads, and must not wait for them.
                    os.register_at_fork(after_in_child=lambda x=library: x.omp_set_num_threads(1))
                return library
    raise RuntimeError(f"The C compiler {compiler!r} failed. {advice}\n{built.stderr[:2000]}")
