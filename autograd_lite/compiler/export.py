"""`to_c`: a function as one C99 file, to build elsewhere."""

from __future__ import annotations

import math
import re

import numpy as np

from autograd_lite.compiler.c_source import C_WORDS, CSource
from autograd_lite.compiler.c_text import c_type
from autograd_lite.compiler.calls import Arguments, Change, outputs_of, watched_trace
from autograd_lite.compiler.doubts import doubts
from autograd_lite.compiler.nests import Place
from autograd_lite.compiler.program import Program, lower
from autograd_lite.compiler.snapshot import Snapshot
from autograd_lite.compiler.witness import Witness
from autograd_lite.core.floats import as_operand, holds_nodes
from autograd_lite.core.mode import TraceError, switch
from autograd_lite.core.trees import Tree, flatten, unflatten
from autograd_lite.engine import Function, Operand, raw
from autograd_lite.ops.piecewise import where

# Of what math.h declares, the names that Python's math module lacks.
_MATH_H = re.compile(
    r"l?l?(round|rint)|nearbyint|f(max|min|dim|ma)|scalbl?n|i?logb|exp2|cbrt|tgamma|remquo|signbit"
    r"|nexttoward|fpclassify|is(normal|unordered|less|greater)\w*|[jy][01n]|(float|double)_t"
    r"|NAN|INFINITY|(HUGE|FP|M|MATH)_\w+"
)
# Names from the rest of C's library, which compilers know even where no header declares them.
_LIBC = re.compile(
    r"abort|_?exit|free|(m|c|re|aligned_)alloc|alloca|(l|ll|imax)?abs|fork|exec[lv][ep]?|r?index"
    r"|v?(f|s|sn)?(printf|scanf)|f?put[cs]|putchar|fwrite|(dc?)?gettext|b(cmp|copy|zero)|ffsl?"
    r"|mem(chr|cmp|p?cpy|move|set)|st[rp]n?(cat|(case)?cmp|cpy|dup|len)|str(r?chr|c?spn|str|pbrk)"
    r"|strf(time|mon)|isw?(al(num|pha)|ascii|blank|cntrl|x?digit|graph|lower|upper|print|punct)"
    r"|isw?space|tow?(lower|upper|ascii)|fe[a-z]+(env|except|exceptflag|round)"
    r"|c(abs|arg|a?(sin|cos|tan)h?|exp|imag|log|log10|pow|proj|real|sqrt)|conj"
    r"|drem|(exp|pow)10|finite|roundeven|scalb|signgam|significand|sincos"
    r"|align(as|of)|constexpr|nullptr|static_assert|thread_local"
)


def _is_taken(name: str) -> bool:
    stems = {name, name.removesuffix("f"), name.removesuffix("l")}
    in_libraries = (hasattr(math, x) or _MATH_H.fullmatch(x) or _LIBC.fullmatch(x) for x in stems)
    return name in C_WORDS or any(in_libraries)


def _type_of(leaf: object) -> type:
    return int if isinstance(leaf, np.integer) else type(leaf)


def _steady_program(f: Function, call: Arguments) -> Program:
    """The program of `f`, which must do the same at every call."""
    for _ in range(2):  # A first call may well make its weights.
        snapshot, witness = Snapshot(f, call.objects), Witness()
        is_watched = snapshot.needs_a_witness() and witness.can_see
        trace, change = watched_trace(f, call, snapshot, witness=witness if is_watched else None)
        if change in (None, Change.OUTSIDE):  # What it reads from a file is kept, as weights are.
            break
    else:
        raise TraceError(
            "The function draws random numbers, or changes data that it reads, and exported C "
            "would repeat one call's numbers for ever. Pass those numbers as arguments."
        )
    outputs = outputs_of(trace)
    for count in doubts(trace, outputs):
        with switch(tracing=True, recording=True):  # C has no errors to raise, so it gives NaN.
            outputs = [where(count > 0, math.nan, x) for x in outputs]
    program = lower(trace, outputs, {})
    if program.draws:
        raise ValueError("Exported C cannot draw random numbers. Turn dropout off.")
    return program


def to_c(f: Function, *example_args: Tree, name: str = "f") -> str:
    """The text of a C file that computes `f` for arguments shaped like the examples.

    The C function takes each float by value and each array as a pointer to its entries, row by
    row, and then a pointer for each result. It needs only libm, and allocates nothing. Nodes that
    `f` closes over are frozen at their present values.

    >>> "void square(double x, double *y) {" in ag.to_c(lambda x: x * x, 1.0, name="square")
    True
    """
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or _is_taken(name):
        raise ValueError(
            f"{name!r} cannot name a C function. Use letters, digits and underscores, and no "
            "word of C or of its standard library."
        )
    leaves, layout = flatten(example_args)
    kinds = [set(map(_type_of, flatten(argument)[0])) for argument in example_args]
    if set().union(*kinds) == {int} or any({int, float} <= kind for kind in kinds):
        raise TypeError("An int is a fixed setting of the C code, not an input. Write 2.0 for 2.")
    leaves = [raw(as_operand(x)) if holds_nodes(x) else x for x in leaves]
    program = _steady_program(f, Arguments(unflatten(layout, leaves), {}))

    source = CSource(careful=True, static="static")
    source.identifiers.like(name)
    parameters, notes = [], []

    def declare(label: str | None, value: Operand, qualifier: str) -> Place:
        by_value = bool(qualifier) and type(value) is float
        # In lower case, a name cannot be one of math.h's macros.
        place = Place.of(source.identifiers.like(str(label).lower()), value, not by_value)
        kind = c_type(place.dtype)
        parameters.append(
            f"{kind} {place.name}" if by_value else f"{qualifier}{kind} *{place.name}"
        )
        shape = " x ".join(map(str, np.shape(value))) or "one number"
        notes.append(f" * {'in' if qualifier else 'out':3} {place.name}: {shape}")
        return place

    for argument in program.arguments:
        source.places[argument] = declare(argument.label, argument.raw, "const ")
    targets = [declare("y", raw(output), "") for output in program.outputs]
    used = {id(x) for step in program.steps for x in step.operands} | set(map(id, program.outputs))
    source.lines += [
        f"(void){source.places[x].name};" for x in program.arguments if id(x) not in used
    ]
    source.places.update((x, source.place(x.raw)) for x in program.held if id(x) in used)
    source.add_steps(program)
    for output, target in zip(program.outputs, targets):
        source.copy(source.place(output), target)

    if any(line.startswith("static") for line in source.lines):
        notes.append(" * Its large working arrays are static: call it from one thread at a time.")
    return "\n".join(
        [
            "/* Generated by autograd-lite. Link with -lm. Arrays are stored row by row.",
            *notes,
            " */\n#include <math.h>\n",
            *source.tables,
            f"\nvoid {name}({', '.join(parameters) or 'void'}) {{",
            *(f"  {line}" for line in source.lines),
            "}\n",
        ]
    )
