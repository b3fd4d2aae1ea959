"""The sentences of `diagnose`, in English and in Spanish. Each gives the evidence and a fix."""

from __future__ import annotations

from collections.abc import Mapping

from autograd_lite.formulas.words import LANGUAGES

_SENTENCES = {
    "none": ("No problem found.", "No se ha encontrado ningún problema."),
    "place": ("layer {0} ({1})", "capa {0} ({1})"),
    "targets": (
        "{layer}: {outside} of {total} targets lie outside the range of its {op}, {low:.3g} to "
        "{high:.3g}; they run from {least:.3g} to {most:.3g}. Rescale the targets, or give the "
        "last layer no activation.",
        "{layer}: {outside} de {total} objetivos quedan fuera del rango de su {op}, de {low:.3g} a "
        "{high:.3g}; van de {least:.3g} a {most:.3g}. Cambia la escala de los objetivos, o deja la "
        "última capa sin activación.",
    ),
    "linear": (
        "{layer}: these layers collapse into one linear map, since there is no activation between "
        'them. They can learn no more than one layer can. Put "tanh" or "relu" after each hidden '
        "layer.",
        "{layer}: estas capas se reducen a una sola aplicación lineal, porque no hay activación "
        'entre ellas. No pueden aprender más que una sola capa. Pon "tanh" o "relu" tras cada capa '
        "oculta.",
    ),
    "unscaled": (
        "{layer}: its inputs are unscaled. Column {column} has a typical size of {size:.3g}, where "
        "first weights and learning rates expect about 1. Subtract each column's mean and divide "
        "by its standard deviation, or divide pixels by 255.",
        "{layer}: sus entradas no están escaladas. La columna {column} tiene un tamaño típico de "
        "{size:.3g}, y los pesos iniciales y la tasa de aprendizaje esperan cerca de 1. Resta a "
        "cada columna su media y divide por su desviación típica, o divide los píxeles por 255.",
    ),
    "step": (
        "{layer}: a step has zero gradient everywhere, so no weight before it can learn. "
        'Use "sigmoid", which is a smooth step, or nn.Perceptron for a single unit.',
        "{layer}: un escalón tiene gradiente cero en todas partes, así que ningún peso anterior "
        'puede aprender. Usa "sigmoid", que es un escalón suave, o nn.Perceptron para una sola '
        "unidad.",
    ),
    "saturated": (
        "{layer}: its {op} is saturated. For {part:.0%} of its values the slope is under 2% of its "
        "peak; |a| is typically {size:.3g}. Scale the inputs, start from smaller weights, or lower "
        "the learning rate.",
        "{layer}: su {op} está saturada. En el {part:.0%} de sus valores la pendiente no llega al "
        "2% de la máxima; |a| suele valer {size:.3g}. Escala las entradas, parte de pesos más "
        "pequeños o baja la tasa de aprendizaje.",
    ),
    "dead units": (
        "{layer}: {dead} of its {total} ReLU units are dead: they give 0 for all {rows} rows, so "
        'they get no gradient. Use "leaky_relu", centre the inputs, or lower the learning rate.',
        "{layer}: {dead} de sus {total} unidades ReLU están muertas: dan 0 en las {rows} filas, "
        'así que no reciben gradiente. Usa "leaky_relu", centra las entradas o baja la tasa de '
        "aprendizaje.",
    ),
    "dead outputs": (
        "{layer}: {dead} of its {total} ReLU outputs are dead (units {units}): they give 0 for all "
        '{rows} rows, so no gradient reaches them. Give the last layer "sigmoid", or no '
        "activation.",
        "{layer}: {dead} de sus {total} salidas ReLU están muertas (unidades {units}): dan 0 en "
        'las {rows} filas, así que no les llega gradiente. Pon "sigmoid" en la última capa, o '
        "déjala sin activación.",
    ),
    "stuck outputs": (
        "{layer}: its ReLU outputs are dead for {dead} of the {total} targets above 0: they give 0 "
        'there, so no gradient reaches them. Give the last layer "sigmoid", or no activation.',
        "{layer}: sus salidas ReLU están muertas en {dead} de los {total} objetivos mayores que 0: "
        'ahí dan 0, así que no les llega gradiente. Pon "sigmoid" en la última capa, o déjala sin '
        "activación.",
    ),
    "twins": (
        "{layer}: its {total} units give the same values and get the same signal, so they act as "
        "one for ever. Start from random weights.",
        "{layer}: sus {total} unidades dan los mismos valores y reciben la misma señal, así que "
        "actúan siempre como una sola. Parte de pesos aleatorios.",
    ),
    "explodes in time": (
        "{layer}: the error signal is exploding on its way back through time. Its size is "
        "{early:.2g} at step 2, and {late:.2g} at step {last}. Give the optimizer clipnorm=1, or "
        'start from an "orthogonal" recurrent kernel.',
        "{layer}: la señal de error explota al volver atrás en el tiempo. Su tamaño es {early:.2g} "
        "en el paso 2, y {late:.2g} en el paso {last}. Pon clipnorm=1 en el optimizador, o parte "
        'de una matriz recurrente "orthogonal".',
    ),
    "vanishes in time": (
        "{layer}: the error signal is vanishing on its way back through time. Its size is "
        "{early:.2g} at step 2, and {late:.2g} at step {last}. If the early steps matter, shorten "
        "the sequences, or use an LSTM and start its forget gate with a larger bias.",
        "{layer}: la señal de error se desvanece al volver atrás en el tiempo. Su tamaño es "
        "{early:.2g} en el paso 2, y {late:.2g} en el paso {last}. Si los primeros pasos importan, "
        "acorta las secuencias, o usa una LSTM con un sesgo inicial mayor en su puerta de olvido.",
    ),
    "explodes": (
        "{layer}: the error signal is exploding on its way back. Its size is {early:.2g} here, and "
        '{late:.2g} at {last}. Start from smaller weights, such as "glorot_uniform", or use fewer '
        "layers.",
        "{layer}: la señal de error explota al volver hacia atrás. Su tamaño es {early:.2g} aquí, "
        'y {late:.2g} en {last}. Parte de pesos más pequeños, como "glorot_uniform", o usa menos '
        "capas.",
    ),
    "vanishes": (
        "{layer}: the error signal is vanishing on its way back. Its size is {early:.2g} here, and "
        '{late:.2g} at {last}. Use "relu" with "he_normal" weights, nn.Residual blocks, or fewer '
        "layers.",
        "{layer}: la señal de error se desvanece al volver hacia atrás. Su tamaño es {early:.2g} "
        'aquí, y {late:.2g} en {last}. Usa "relu" con pesos "he_normal", bloques nn.Residual o '
        "menos capas.",
    ),
    "no signal": (
        "{layer}: no error signal reaches it, since a later layer's weights are all zero. "
        'Start from random weights, such as "glorot_uniform".',
        "{layer}: no le llega señal de error, porque los pesos de una capa posterior son todos "
        'cero. Parte de pesos aleatorios, como "glorot_uniform".',
    ),
}


class Finding:
    """The key of a sentence, the layers that it is about, and the facts that fill its gaps."""

    def __init__(self, key: str, *layers: str, **facts: object) -> None:
        self.key, self.layers, self.facts = key, layers, facts

    def text(self, language: str, places: Mapping[str, int]) -> str:
        """A layer that is in `places` is also given by its number."""
        column = LANGUAGES.index(language)

        def named(name: object) -> object:
            if isinstance(name, str) and name in places:
                return _SENTENCES["place"][column].format(places[name], name)
            return name

        facts = {key: named(fact) for key, fact in self.facts.items()}
        layers = ", ".join(str(named(name)) for name in self.layers)
        return _SENTENCES[self.key][column].format(layer=layers, **facts)
