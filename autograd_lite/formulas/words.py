"""Every heading, reason and control that the product prints, in each language that it speaks."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

LANGUAGES = ("en", "es")

# {0}, {1}, … stand for mathematics, or for more words.
_TABLE = {
    "list": ("{0}, {1}", "{0}, {1}"),
    "given": ("Given", "Datos"),
    "forward": ("Forward", "Hacia delante"),
    "backward": ("Backward", "Hacia atrás"),
    "gradients": ("Gradients", "Gradientes"),
    "update": ("Update", "Actualización"),
    "where": ("where {0}", "donde {0}"),
    "signals": ("where {0} and {1} are {2}", "donde {0} y {1} son {2}"),
    "signal": ("where {0} is {1}", "donde {0} es {1}"),
    "also": ("and {0} is {1}", "y {0} es {1}"),
    "any scalar": (
        "from the gradient of any scalar that is computed from the result",
        "desde el gradiente de cualquier escalar calculado a partir del resultado",
    ),
    "each example": ("for each example {0} = 1, …, {1}", "para cada ejemplo {0} = 1, …, {1}"),
    "each input": ("for each example {0} of the {1}", "para cada ejemplo {0} de los {1}"),
    "each column": ("for each example {0}", "para cada ejemplo {0}"),
    "iteration": ("at iteration {0}", "en la iteración {0}"),
    "most rows": ("as checked for {0}", "comprobado para {0}"),
    "one-hot": ("with {0} as one-hot rows", "con {0} en codificación one-hot"),
    "no dropout": ("with dropout off", "sin dropout"),
    "not training": (
        "with training=False: what a layer does only in training is left out",
        "con training=False: se omite lo que una capa solo hace al entrenar",
    ),
    "enough rows": ("for {0}", "para {0}"),
    "rows": ("with an example in each row", "con un ejemplo en cada fila"),
    "formula": ("{0}", "{0}"),
    "as": (" as {0}", " como {0}"),
    "put at": (" at {0}", " en {0}"),
    "at step": (" at step {0}", " en el paso {0}"),
    "else 0": (", else 0", ", si no 0"),
    "range": ("for {0} = {1}, …, {2}", "para {0} = {1}, …, {2}"),
    "then": ("and then", "y después"),
    "pair": ("for {0} = {1}, {2}", "para {0} = {1}, {2}"),
    "with": ("{0}, with {1}", "{0}, con {1}"),
    "one path": ("{0} reaches {1} through {2}", "{0} llega a {1} a través de {2}"),
    "every unit": (
        "{0} reaches {1} through every unit {2} of {3}",
        "{0} llega a {1} a través de cada unidad {2} de {3}",
    ),
    "every position": (
        "{0} is used at every position {1} of {2}, and each use adds a term",
        "{0} se usa en cada posición {1} de {2}, y cada uso suma un término",
    ),
    "every step": (
        "{0} is used at every step, and each use adds a term",
        "{0} se usa en cada paso, y cada uso suma un término",
    ),
    "these paths": (
        "{0} reaches {1} by paths that add up: {2}",
        "{0} llega a {1} por caminos que se suman: {2}",
    ),
    "through": ("through {0}", "a través de {0}"),
    "directly": ("straight to {0}", "directamente a {0}"),
    "all entries": ("for all entries at once", "para todos los elementos a la vez"),
    "direct": (", directly", ", directamente"),
    "paths": (
        "{0} reaches {1} by several paths, which add up",
        "{0} llega a {1} por varios caminos, que se suman",
    ),
    "optimizer": (
        "by {0}, for each weight {1} with gradient {2}",
        "con {0}, para cada peso {1} de gradiente {2}",
    ),
    "step count": ("at step {0}", "en el paso {0}"),
    "from zero": ("{0} starts at 0", "{0} empieza en 0"),
    "all together": ("{0} holds all the gradients together", "{0} reúne todos los gradientes"),
    "not the optimizer": ("not by {0}, which fit uses", "no con {0}, que es lo que usa fit"),
    "work out": ("to {0} decimals", "con {0} decimales"),
    "entry 0": ("the bias in {0}", "el sesgo de {0}"),
    "unanswered": ("{0} is not answered", "{0} está sin responder"),
    "right": ("{0} is right", "{0} es correcto"),
    "wrong": (
        "{0} is wrong: it should be {1}, not {2}",
        "{0} es incorrecto: debería ser {1}, no {2}",
    ),
    "follows": (
        "{0} follows from the mistake in {1}: it should be {2}",
        "{0} arrastra el error de {1}: debería ser {2}",
    ),
    "plain descent": ("by plain gradient descent", "por descenso de gradiente simple"),
    # The ranges of indices
    "for": ("for {0}", "para {0}"),
    "both": ("{0}; {1}", "{0}; {1}"),
    "span": ("{0} = {1}, …, {2}", "{0} = {1}, …, {2}"),
    "two values": ("{0} = {1}, {2}", "{0} = {1}, {2}"),
    "one value": ("{0} = {1}", "{0} = {1}"),
    # Shapes
    "by": ("{0} × {1}", "{0} × {1}"),
    "a number": ("a number", "un número"),
    "for each": (" for each of {0}", " repetido en {0}"),
    "one": ("{0}", "{0}"),
    "many": ("{0}", "{0}"),
    "many example": ("{0} examples", "{0} ejemplos"),
    "one position": ("{0} position", "{0} posición"),
    "many position": ("{0} positions", "{0} posiciones"),
    "one offset": ("{0} offset", "{0} desplazamiento"),
    "many offset": ("{0} offsets", "{0} desplazamientos"),
    "one head": ("{0} head", "{0} cabeza"),
    "many head": ("{0} heads", "{0} cabezas"),
    "one row": ("{0} row", "{0} fila"),
    "many row": ("{0} rows", "{0} filas"),
    "one input": ("{0} input", "{0} entrada"),
    "many input": ("{0} inputs", "{0} entradas"),
    "one channel": ("{0} channel", "{0} canal"),
    "many channel": ("{0} channels", "{0} canales"),
    "one unit": ("{0} unit", "{0} unidad"),
    "many unit": ("{0} units", "{0} unidades"),
    # What the signs mean. Each of these follows "where".
    "givens": (
        "{0} holds the inputs and {1} the targets of {2} examples, and {3} is the learning rate",
        "{0} son las entradas e {1} los objetivos de {2} ejemplos, y {3} es la tasa de aprendizaje",
    ),
    "from 0": ("indices count from 1, but {0} from 0", "los índices empiezan en 1, pero {0} en 0"),
    "from 1": ("indices count from 1", "los índices empiezan en 1"),
    "position": ("positions", "las posiciones"),
    "offset": ("the offsets within a window", "los desplazamientos en una ventana"),
    "row": ("the rows of a table", "las filas de una tabla"),
    "and": ("{0} and {1}", "{0} y {1}"),
    "outside": (
        "a term is left out if it has an index outside its array",
        "se omite todo término con un índice fuera de su matriz",
    ),
    "argmax": (
        "argmax is the place of a window's first largest entry, so only that entry gets its signal",
        "argmax es el lugar del primer máximo de una ventana, y solo él recibe su señal",
    ),
    "truth": (
        "a test in square brackets is 1 if it holds, and else 0",
        "una condición entre corchetes vale 1 si se cumple, y si no 0",
    ),
    "width": (
        "{0}({1}) is the number of units in layer {1}",
        "{0}({1}) es el número de unidades de la capa {1}",
    ),
    "index i": ("{0} runs over the examples", "{0} recorre los ejemplos"),
    "index h": ("{0} runs over the heads", "{0} recorre las cabezas"),
    "index p": ("{0} runs over the positions", "{0} recorre las posiciones"),
    "index k": (
        "{0} runs along each row, and the result serves that whole row",
        "{0} recorre cada fila, y el resultado vale para toda esa fila",
    ),
    "index t": ("{0} runs from 1 to {1}", "{0} va de 1 a {1}"),
    "bare sum": ("a bare Σ adds all entries", "una Σ sola suma todos los elementos"),
    "step of": (
        "{0} is step {1} of the sequence X, which has T steps",
        "{0} es el paso {1} de la secuencia X, que tiene T pasos",
    ),
    "sequence": (
        "[A, …, B] is the sequence of the steps from A to B",
        "[A, …, B] es la secuencia de los pasos de A a B",
    ),
    "side by side": ("[A, B] puts A and B side by side", "[A, B] pone A y B lado a lado"),
    "stacks": (
        "products and transposes act on the last two axes: on each example's or head's matrix",
        "producto y traspuesta actúan en los dos últimos ejes: por cada ejemplo o cabeza",
    ),
    "by head": ("head {2} takes the part {1} of {0}", "la cabeza {2} toma la parte {1} de {0}"),
    "colon": ("a colon stands for a whole axis", "los dos puntos son un eje entero"),
    "index k in columns": ("{0} runs over the units", "{0} recorre las unidades"),
    "softmax in columns": (
        "softmax(X) is exp(X), divided by its sum",
        "softmax(X) es exp(X), dividida por su suma",
    ),
    "softmax": (
        "softmax(X) is exp(X), with each row divided by its sum",
        "softmax(X) es exp(X), con cada fila dividida por su suma",
    ),
    "flat": (
        "flat(X) puts each example's entries in one row; the last index changes fastest",
        "flat(X) pone cada ejemplo en una fila; el último índice es el que cambia más deprisa",
    ),
    "regroup": (
        "(X as a shape) has the entries of X in order; the last index changes fastest",
        "(X como una forma) tiene los elementos de X en orden; el último índice cambia más deprisa",
    ),
    "each": (
        "each(X) is X at every position, or for every head",
        "each(X) es X en cada posición, o para cada cabeza",
    ),
    "column": (
        "column(X) repeats each entry of X along a new last axis",
        "column(X) repite cada elemento de X a lo largo de un nuevo último eje",
    ),
    "swap": ("swap exchanges two axes, counted from 0", "swap intercambia dos ejes, desde el 0"),
    "permute": (
        "permute reorders the axes, counted from 0",
        "permute reordena los ejes, desde el 0",
    ),
    "axes from 0": ("axis=0 is the first axis", "axis=0 es el primer eje"),
    "slices": (
        "X[:, a:b] is as in NumPy: the columns from a up to but not b, counted from 0",
        "X[:, a:b] es como en NumPy: las columnas desde a hasta antes de b, contadas desde 0",
    ),
    "entrywise": ("⊙ multiplies entry by entry", "⊙ multiplica elemento a elemento"),
}


@dataclass(frozen=True)
class Words:
    """An entry of the table, with what fills its gaps: terms, lines, names, numbers or words."""

    key: str
    parts: tuple[object, ...] = ()

    def pattern(self, language: str) -> str:
        return _TABLE[self.key][LANGUAGES.index(language)]


class AsTyped(Words):
    """A piece of code, which is the same in every language. Its `key` is the text."""

    def pattern(self, language: str) -> str:
        return self.key.replace("{", "{{").replace("}", "}}")


def say(key: str, *parts: object) -> Words:
    return Words(key, parts)


def listed(first: object, *more: object) -> Words:
    return joined("list", [first, *more])


def joined(key: str, items: Sequence[object]) -> Words:
    """The items in a row, with the words of `key` between each two."""
    start = items[0] if isinstance(items[0], Words) else say("formula", items[0])
    return functools.reduce(lambda some, item: say(key, some, item), items[1:], start)


def checked_language(language: object) -> str:
    if language not in LANGUAGES:
        raise ValueError(f"language must be {' or '.join(map(repr, LANGUAGES))}, not {language!r}.")
    return str(language)
