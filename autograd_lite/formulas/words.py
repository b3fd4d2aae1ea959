"""Every heading, reason and control that the product prints, in each language that it speaks."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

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
    "each example": ("for each example {0}", "para cada ejemplo {0}"),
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
    "else 0": (", else 0", ", si no 0"),
    "each step": ("at each step in turn", "en cada paso, por orden"),
    "range": ("for {0} = {1}, …, {2}", "para {0} = {1}, …, {2}"),
    "then": ("and then", "y después"),
    "pair": ("for {0} = {1}, {2}", "para {0} = {1}, {2}"),
    "with": ("{0}, with {1}", "{0}, con {1}"),
    "one path": ("{0} reaches {1} through {2}", "{0} llega a {1} a través de {2}"),
    "every unit": (
        "{0} reaches {1} through every unit {2} of {3}",
        "{0} llega a {1} a través de cada unidad {2} de {3}",
    ),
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
    # The page's controls
    "page": ("Backpropagation, step by step", "Retropropagación, paso a paso"),
    "back": ("Back", "Anterior"),
    "play": ("Play", "Reproducir"),
    "pause": ("Pause", "Pausa"),
    "next": ("Next", "Siguiente"),
    "step": ("Step", "Paso"),
    "speed": ("Speed", "Velocidad"),
    "theme": ("Light or dark", "Claro u oscuro"),
    "picture": ("The diagram, with this step highlighted", "El diagrama, con este paso resaltado"),
    "zoom": ("Tap the picture to see it whole.", "Toca el dibujo para verlo entero."),
    # Its steps
    "start": ("Start from these values", "Se parte de estos valores"),
    "example": ("Start from the example", "Se parte del ejemplo"),
    "first example": (
        "Pick an example: the first of {0}",
        "Se elige un ejemplo: el primero de {0}",
    ),
    "after": ("After the update: forward again", "Tras la actualización: otra vez hacia delante"),
    "was": ("it was {0}", "antes era {0}"),
    "more steps": ("{0} steps are left out here", "Aquí se omiten {0} pasos"),
    "paths meet": (", where paths meet and add up", ", donde se juntan y se suman varios caminos"),
    "share": ("the share from {0}", "la parte que viene de {0}"),
    "other paths": ("the other paths", "los demás caminos"),
    "folded paths": ("the sum over the folded paths", "la suma de los caminos plegados"),
    "axis": ("along axis {0}", "a lo largo del eje {0}"),
    "shape": ("of shape {0}", "de forma {0}"),
    # Pictures
    "value": ("value", "valor"),
    "values": ("{0} values", "{0} valores"),
    "input": ("input", "entrada"),
    "parameter": ("parameter", "parámetro"),
    "result": ("result", "resultado"),
    "target": ("target", "objetivo"),
    "loss": ("loss", "pérdida"),
    "linear": ("linear", "lineal"),
    "again": ("{0} again", "{0} otra vez"),
    "summed": (", summed", ", sumado"),
    "folded in": ("{0} folded in", "{0} plegados"),
    "more layers": ("{0} more", "{0} más"),
    "layers": ("layers", "capas"),
    "folded": (
        "Folded: {0} of {1} nodes are left out. A dashed edge stands for paths through them.",
        "Plegado: se omiten {0} de {1} nodos. Una línea discontinua resume los caminos por ellos.",
    ),
    "of the sum": (
        "Gradients are of {0}, the sum of the entries of {1}.",
        "Los gradientes son de {0}, la suma de los elementos de {1}.",
    ),
    "way back": (
        "Red arrows show what is done to the gradient{0} on its way back; thicker is larger.",
        "Las flechas rojas muestran qué se hace al gradiente{0} al volver; más gruesa es mayor.",
    ),
    "signs": (
        "Orange is positive and blue negative; thicker is larger.",
        "El naranja es positivo y el azul negativo; más grueso es mayor.",
    ),
    "signals back": (
        "Red arrows carry the error back.",
        "Las flechas rojas llevan el error hacia atrás.",
    ),
    "one scale": (
        "One colour scale serves all layers.",
        "Una escala de color sirve a todas las capas.",
    ),
    "more units": ("⋮ marks units that are left out.", "⋮ marca las unidades que se omiten."),
    "too many weights": (
        "Weights too many to fit have no numbers.",
        "Los pesos que no caben no llevan número.",
    ),
    "shapes": (
        "An arrow shows the shape of what it carries, for n examples.",
        "Cada flecha muestra la forma de lo que lleva, para n ejemplos.",
    ),
}


@dataclass(frozen=True)
class Words:
    """An entry of the table, with what fills its gaps: terms, lines, names, numbers or words."""

    key: str
    parts: tuple[Any, ...] = ()

    def pattern(self, language: str) -> str:
        return _TABLE[self.key][LANGUAGES.index(language)]


def say(key: str, *parts: Any) -> Words:
    return Words(key, parts)


def listed(first: Any, *more: Any) -> Words:
    start = first if isinstance(first, Words) else say("formula", first)
    return functools.reduce(lambda some, item: say("list", some, item), more, start)


def checked_language(language: Any) -> str:
    if language not in LANGUAGES:
        raise ValueError(f"language must be {' or '.join(map(repr, LANGUAGES))}, not {language!r}.")
    return str(language)
