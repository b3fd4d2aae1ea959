"""Build a program with the system's C compiler, and call it."""

from __future__ import annotations

import ctypes
import functools
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autograd_lite.compiler.c_source import CSource, Place, c_type
from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import Array
from autograd_lite.engine import raw

# None of these lets the compiler reorder or fuse arithmetic, or assume that there is no NaN.
_FLAGS = ["-O2", "-ftree-vectorize", "-fpeel-loops", "-ffp-contract=off", "-shared", "-fPIC"]
_FLAGS += ["-fno-math-errno", "-fno-trapping-math"]
_FLAGS += ["-march=native"] * (platform.machine() == "x86_64")  # it only ever runs here

# glibc has vector forms of these, but tells GCC of them only under -ffast-math.
_HEADER = """\
#include <math.h>
#if defined __x86_64__ && !defined __clang__ && __GLIBC_MINOR__ >= 35
__attribute__((simd("notinbranch"))) double exp(double), expm1(double), log(double),
  log1p(double), tanh(double);
__attribute__((simd("notinbranch"))) float expf(float), expm1f(float), logf(float),
  log1pf(float), tanhf(float);
#endif"""


class NativeLoop:
    """Runs a program once for each row of its arguments, with the loop inside C."""

    def __init__(self, program: Program, careful: bool) -> None:
        self.program = program
        source = CSource(careful, static="static __thread")
        streamed = [*map(raw, program.arguments), *map(raw, program.outputs)]
        values = [*streamed, *map(raw, program.held)]
        places = [Place.of(source.identifiers.numbered("p"), value) for value in values]
        first_output, first_held = len(program.arguments), len(streamed)
        source.places.update(zip(program.arguments, places))
        source.places.update(zip(program.held, places[first_held:]))
        source.add_steps(program)
        for output, place in zip(program.outputs, places[first_output:]):
            source.copy(source.place(output), place)
        news = [source.place(new) for new in program.updates.values()]
        held_names = {place.name for place in places[first_held:]}
        for at, old in enumerate(program.updates):
            if news[at].name in held_names:  # set it aside, before another update overwrites it
                news[at] = source.copy(news[at], source.variable(old.raw))
        for new, old in zip(news, program.updates):
            source.copy(new, source.places[old])
        source.lines += [f"{p.name} += {p.positions.size};" for p in places[:first_held]]

        parameters = "".join(f", {c_type(p.dtype)} *restrict {p.name}" for p in places)
        pointers = "".join(f", data[{at}]" for at in range(len(places)))
        self.text = "\n".join(
            [
                _HEADER,
                *source.tables,
                f"static void loop(long runs{parameters}) {{",
                "  while (runs--) {",
                *(f"    {line}" for line in source.lines),
                "  }\n}",
                f"void run(long runs, void **data) {{ loop(runs{pointers}); }}\n",
            ]
        )
        self._run = _build(self.text, os.environ.get("CC") or "cc")
        self._dtypes = [place.dtype for place in places]

    def __call__(self, runs: int, streams: Sequence[Any]) -> tuple[list[Array], list[Any]]:
        """Each output, stacked over the runs, and the last updates."""
        program = self.program
        inputs = [np.ascontiguousarray(x, dtype) for x, dtype in zip(streams, self._dtypes)]
        for array, argument in zip(inputs, program.arguments, strict=True):
            assert array.size == runs * argument.size, "C would read out of bounds"
        outputs = [
            np.empty((runs, *np.shape(raw(output))), dtype)
            for output, dtype in zip(program.outputs, self._dtypes[len(inputs) :])
        ]
        held = {x: np.array(node.raw, x.dtype, order="C") for x, node in program.held.items()}
        addresses = [array.ctypes.data for array in [*inputs, *outputs, *held.values()]]
        self._run(ctypes.c_long(runs), (ctypes.c_void_p * len(addresses))(*addresses))
        return outputs, [held[x] for x in program.updates]


@functools.lru_cache(maxsize=64)
def _build(text: str, compiler: str) -> Any:
    with tempfile.TemporaryDirectory(prefix="autograd-lite-", ignore_cleanup_errors=True) as folder:
        source, library = Path(folder, "program.c"), Path(folder, "program.so")
        source.write_text(text, encoding="ascii")
        command = [*shlex.split(compiler), *_FLAGS, str(source), "-o", str(library), "-lm"]
        advice = 'Install gcc or clang, name a C compiler in $CC, or use backend="numpy".'
        try:
            built = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise RuntimeError(f"No C compiler was found as {compiler!r}. {advice}") from error
        if built.returncode or not library.exists():
            raise RuntimeError(
                f"The C compiler {compiler!r} failed. {advice}\n{built.stderr[:2000]}"
            )
        run = ctypes.CDLL(str(library)).run
        run.restype = None
        return run
