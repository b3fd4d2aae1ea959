"""Build C text with the system's compiler, and load it with the parts that it calls."""

from __future__ import annotations

import ctypes
import functools
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# None of these lets the compiler reorder arithmetic, or assume that there is no NaN.
_FLAGS = ["-O2", "-ftree-vectorize", "-fpeel-loops", "-fopenmp-simd", "-shared", "-fPIC"]
_FLAGS += ["-fno-math-errno", "-fno-trapping-math"]
if platform.machine() == "x86_64":
    _FLAGS.append("-march=native")  # The code runs only where it is built.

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

# These are pointed at the functions in threads.c and product.c, once the program is loaded.
_SHARE = "void (*share)(void (*)(void **, long, long), void **, long, long, long);"
_PRODUCT = """\
void (*product_{0})(const {0} *, const long *, const long *, const {0} *, const long *,
  const long *, long, long, int, void (*)(void **, const {0} *, long, long, long, long, long),
  void **);"""

_ADVICE = 'Install gcc or clang, name a C compiler in $CC, or use backend="numpy".'


class BuildError(RuntimeError):
    """C code cannot be built or loaded here. The first sentence of the message says why."""


def check_compiler() -> None:
    """Raise `BuildError` if no C can be built here. This is quicker than to write a program."""
    build_threads(_compiler())


def build_program(body: str) -> tuple[str, ctypes.CDLL]:
    """The whole text of a program with this body, and the library that is built from it."""
    compiler = _compiler()
    reals = [real for real in ("float", "double") if f"product_{real}(" in body]
    text = "\n".join([_HEADER, _SHARE, *map(_PRODUCT.format, reals), body])
    with ThreadPoolExecutor(1) as beside:  # The compilers run at the same time.
        products = beside.map(build_product, reals, [compiler] * len(reals))
        library = build(text, compiler, "-ffp-contract=off")
    for real, product in zip(reals, products):
        _link(library, f"product_{real}", product.product)
    if "share(" in body:
        _link(library, "share", build_threads(compiler).share)
    return text, library


def _compiler() -> str:
    return os.environ.get("CC") or "cc"


@functools.cache
def build_threads(compiler: str) -> ctypes.CDLL:
    library = build(_text_of("threads.c"), compiler, "-pthread")
    ctypes.c_long.in_dll(library, "thread_limit").value = _thread_limit()
    return library


@functools.cache
def build_product(real: str, compiler: str) -> ctypes.CDLL:
    library = build(_text_of("product.c"), compiler, f"-Dreal={real}", "-O3", "-ffp-contract=fast")
    _link(library, "share", build_threads(compiler).share)
    return library


def _text_of(name: str) -> str:
    return Path(__file__).with_name(name).read_text("ascii")


def _link(library: ctypes.CDLL, pointer: str, function: ctypes._NamedFuncPointer) -> None:
    ctypes.c_void_p.in_dll(library, pointer).value = ctypes.cast(function, ctypes.c_void_p).value


def _thread_limit() -> int:
    """The variable is OpenMP's, which NumPy and PyTorch also obey."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked):
        return int(asked)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.lru_cache(maxsize=64)
def build(text: str, compiler: str, *flags: str) -> ctypes.CDLL:
    """`compiler` is a program's name or path, or else a command with arguments."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="autograd-lite-", ignore_cleanup_errors=True)
        with folder:
            source, path = Path(folder.name, "program.c"), Path(folder.name, "program.so")
            source.write_text(text, encoding="ascii")
            _compile(compiler, [*_FLAGS, *flags, str(source), "-o", str(path), "-lm"], path)
            return ctypes.CDLL(str(path))
    except OSError as error:
        raise BuildError(
            "Code cannot be built and run in the temporary folder. Name another folder in "
            f'$TMPDIR, or use backend="numpy".\n{error}'
        ) from error


def _compile(compiler: str, arguments: list[str], result: Path) -> None:
    try:
        program = [compiler] if shutil.which(compiler) else shlex.split(compiler)
        built = subprocess.run(
            [*program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )
    except (OSError, ValueError) as error:  # Pyodide cannot start any program.
        raise BuildError(
            f"No C compiler was found as {compiler!r}. {_ADVICE} If $CC has arguments, put quotes "
            "around a path with a space or a backslash."
        ) from error
    if built.returncode or not result.exists():
        raise BuildError(f"The C compiler {compiler!r} failed. {_ADVICE}\n{built.stderr[:2000]}")
