"""The words of pictures and pages, in each language that the formulas speak."""

from __future__ import annotations

from autograd_lite.formulas.words import LANGUAGES, Words

# {0}, {1}, … stand for mathematics, or for more words.
_TABLE = {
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
    "zoom": (
        "This is part of the picture. Tap to see it whole.",
        "Esto es parte del dibujo. Toca para verlo entero.",
    ),
    "scroll": ("↓ More below", "↓ Sigue abajo"),
    # Its steps
    "forward": ("Forward", "Hacia delante"),
    "backward": ("Backward", "Hacia atrás"),
    "update": ("Update", "Actualización"),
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
    "contribution": ("the contribution from {0}", "la contribución de {0}"),
    "other paths": ("the other paths", "los demás caminos"),
    "folded paths": ("the sum over the folded paths", "la suma de los caminos plegados"),
    "alike": (
        "These time steps are worked out in the same way.",
        "Estos pasos de tiempo se calculan de la misma manera.",
    ),
    "lines left out": (
        "The {0} lines for the middle of this deep net are left out. They are all computed.",
        "Se omiten las {0} líneas del centro de esta red profunda. Todas se calculan.",
    ),
    "running sum": (
        "each time step adds its term to the gradient",
        "cada paso de tiempo suma su término al gradiente",
    ),
    "zero terms": (
        "terms that are 0 and not written: {0}",
        "términos nulos que no se escriben: {0}",
    ),
    "other terms": (
        "{0} is the sum of {1} more terms",
        "{0} es la suma de {1} términos más",
    ),
    "winners": (
        "The winner of each window is underlined.",
        "El ganador de cada ventana va subrayado.",
    ),
    "to the winners": (
        "The winner of each window is underlined. The signal goes to it alone.",
        "El ganador de cada ventana va subrayado. La señal llega solo a él.",
    ),
    "axis": ("along axis {0}", "a lo largo del eje {0}"),
    "shape": ("of shape {0}", "de forma {0}"),
    # Pictures
    "value": ("value", "valor"),
    "values": ("{0} values", "{0} valores"),
    "all": ("all {0}", "todos {0}"),
    "from to": ("{0} to {1}", "de {0} a {1}"),
    "not finite": ("{0} nan or inf", "{0} nan o inf"),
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
    "layer": ("layer {0}", "capa {0}"),
    "a layer": ("layer", "capa"),
    "layers": ("layers", "capas"),
    "folded": (
        "Folded: {0} of {1} nodes are left out. A dashed edge stands for paths through them.",
        "Plegado: se omiten {0} de {1} nodos. Una línea discontinua resume los caminos por ellos.",
    ),
    "of the sum": (
        "Gradients are of {0}, the sum of the entries of {1}.",
        "Los gradientes son de {0}, la suma de los elementos de {1}.",
    ),
    "of the seed": (
        "Gradients are of {0}, which is not drawn. They start from {1}.grad, as backward left it.",
        "Los gradientes son de {0}, que no se dibuja. Parten de {1}.grad, como lo dejó backward.",
    ),
    "changed": (
        "Some .data has changed since an op read it. The values here are those that were read.",
        "Algún .data cambió tras leerlo una operación. Aquí están los valores que se leyeron.",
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
        "A box shows the shape of its output, for {0} examples.",
        "Cada recuadro muestra la forma de su salida, para {0} ejemplos.",
    ),
    "unrolled": (
        "All time steps use the same weights.",
        "Todos los pasos de tiempo usan los mismos pesos.",
    ),
    "adds a term": ("+ term", "+ término"),
    "continued": (
        "A name with no box is continued from another row.",
        "Un nombre sin recuadro viene de otra fila.",
    ),
}


class Phrase(Words):
    """Words from this file's table. The printers of formulas set them like their own."""

    def pattern(self, language: str) -> str:
        return _TABLE[self.key][LANGUAGES.index(language)]


def phrase(key: str, *parts: object) -> Phrase:
    return Phrase(key, parts)
