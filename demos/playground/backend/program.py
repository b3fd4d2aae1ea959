"""Runs the visitor's code, and writes the same run as a script."""

from __future__ import annotations

import dataclasses
import textwrap

import numpy as np

import autograd_lite as ag
import nn

from .controls import COMPILE_LINE, DEFAULT_BATCH_SIZE, FILE_NAME, Source
from .data import Array, Examples, own_examples
from .learners import Learner, NetLearner, PerceptronLearner
from .limits import Refusal

_SCRIPT = '''"""From the autograd-lite playground. It trains as the page did."""

import numpy as np

import autograd_lite as ag
import nn

x = {x}
y = {y}
nn.utils.set_random_seed({seed})

{code}

{training}
print("loss", loss)
'''


class Program:
    """The code finds `np`, `ag`, `nn`, `x` and `y`. It makes `model`, and may replace the data."""

    def __init__(self, code: str, examples: Examples, seed: int) -> None:
        self._code, self._given, self._seed = code, examples, seed
        self._added: list[str] = []
        source = Source(code)
        source.refuse_wide_layers()
        x, y = examples.x.copy(), examples.y.copy()
        self._names = {"__name__": "__main__", "np": np, "ag": ag, "nn": nn, "x": x, "y": y}
        nn.utils.set_random_seed(seed)
        exec(compile(source.tree, FILE_NAME, "exec"), self._names)
        final = [np.asarray(self._names[name]) for name in "xy"]
        if not all(map(np.array_equal, final, [examples.x, examples.y])):
            examples = own_examples(*final)
        self.learner = self._learner(examples)
        self.learner.build()

    def _learner(self, examples: Examples) -> Learner:
        model = self._names.get("model")
        if isinstance(model, nn.Perceptron):
            return PerceptronLearner(model, examples)
        if not isinstance(model, nn.Module):
            raise Refusal("no model")
        if not isinstance(model, nn.Model):
            self._add("model = nn.Sequential([model])")
            return self._learner(examples)
        if model.loss is None:
            self._add(COMPILE_LINE)
        batch_size = self._names.get("batch_size", DEFAULT_BATCH_SIZE)
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise Refusal("bad batch size")
        return NetLearner(model, self._in_the_models_form(model, examples), int(batch_size))

    def _in_the_models_form(self, model: nn.Model, examples: Examples) -> Examples:
        """Classes can be numbers or one-hot rows. The page's own data takes the form that fits."""
        if examples.from_code or not examples.classes or not model.layers:
            return examples
        if isinstance(model.loss, nn.losses.SparseCategoricalCrossentropy):
            if len(examples.classes) > 2:
                self._add("y = y.argmax(axis=1)")
        elif len(examples.classes) == 2 and getattr(model.layers[-1], "units", None) == 2:
            self._add("y = np.hstack([1 - y, y])")
        return dataclasses.replace(examples, y=np.array(self._names["y"], float))

    def _add(self, line: str) -> None:
        exec(line, self._names)
        self._added.append(line)

    def script(self, epochs: int) -> str:
        return _SCRIPT.format(
            x=_literal(self._given.x),
            y=_literal(self._given.y),
            seed=self._seed,
            code="\n".join([self._code.strip(), *self._added]),
            training="\n".join(self.learner.script_lines(epochs)),
        )


def _literal(values: Array) -> str:
    """Every digit is written, so the script has the very numbers of the page."""
    rows = textwrap.fill(str(values.tolist())[1:-1], 96, break_on_hyphens=False)
    return f"np.array([\n{textwrap.indent(rows, '    ')}\n])"
