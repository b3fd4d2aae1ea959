"""The page's controls read their values from the model's code, and write them back into it.

A control changes only its own few characters, so whatever else the visitor wrote is kept. Nothing
here runs the code.
"""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import TypedDict

from .limits import MOST_UNITS, Refusal

FILE_NAME = "<model>"  # A traceback shows by this name which lines are the visitor's.
_OPTIMIZERS = {"SGD": 0.01, "RMSprop": 0.001, "Adam": 0.001}  # with their default rates
_LAYERS_WITH_UNITS = ("Dense", "SimpleRNN", "LSTM", "Conv1D", "Conv2D")
# What the page adds to code that does not say how to train.
DEFAULT_RATE, DEFAULT_LOSS, DEFAULT_BATCH_SIZE = 0.1, "half_squared_error", 8
COMPILE_LINE = f'model.compile(nn.optimizers.SGD({DEFAULT_RATE}), "{DEFAULT_LOSS}")'

Setting = str | float | None


class Layer(TypedDict):
    """A value is None where the code gives none that a control could change."""

    name: str
    units: Setting
    activation: Setting


class Controls(TypedDict):
    layers: list[Layer]
    can_add: bool
    optimizer: Setting
    rate: Setting
    loss: Setting
    batch_size: Setting


class Change(TypedDict, total=False):
    control: str
    layer: int
    value: str | float


class Source:
    """The code, with the places in it that the controls stand for."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.tree = ast.parse(code, FILE_NAME)
        model = self._assigned("model")
        self.perceptron = model if _calls(model, ["Perceptron"]) else None
        self.compile = self._only_call(["compile"])
        self.optimizer = self._only_call(_OPTIMIZERS)
        self.layers: list[ast.expr] = []
        listed = _argument(model, 0, "layers") if _calls(model, ["Sequential"]) else None
        if isinstance(listed, ast.List):
            self.layers = [layer for layer in listed.elts if not _calls(layer, ["Input"])]
        elif self.perceptron:
            self.layers = [self.perceptron]
        self.needs_compile = not self.perceptron and not self._all_calls(["compile"])

    def controls(self) -> Controls:
        controls = Controls(
            layers=[self._layer(at) for at in range(len(self.layers))],
            can_add=bool(self.layers) and not self.perceptron,
            optimizer=_name(self.optimizer) if self.optimizer else None,
            rate=_literal(self._place("rate")),
            loss=_literal(self._place("loss")),
            batch_size=_literal(self._place("batch_size")),
        )
        if short := self._short_optimizer():
            controls.update({"optimizer": short[1], "rate": _OPTIMIZERS[short[1]]})
        if self.needs_compile:
            controls.update({"optimizer": "SGD", "rate": DEFAULT_RATE, "loss": DEFAULT_LOSS})
        if not self.perceptron and not self._assigned("batch_size"):
            controls["batch_size"] = DEFAULT_BATCH_SIZE
        return controls

    def changed(self, change: Change) -> str:
        """The code after the change. If it has no place for that control, it stays as it is."""
        control, at, value = change["control"], change.get("layer", 0), change.get("value", "")
        if control in ("optimizer", "rate", "loss") and self.needs_compile:
            return Source(self._with_line(COMPILE_LINE)).changed(change)
        if control == "batch_size" and not self._assigned("batch_size"):
            return self._with_line(f"batch_size = {value}")
        if control in ("optimizer", "rate") and (short := self._short_optimizer()):
            place, name = short
            written = f"nn.optimizers.{name}({_OPTIMIZERS[name]})"
            return Source(self._spliced(*self._span(place), written)).changed(change)
        if control == "optimizer" and self.optimizer:
            _, end = self._span(self.optimizer.func)
            return self._spliced(end - len(_name(self.optimizer)), end, str(value))
        if control in ("add", "remove", "units", "activation") and not self.layers:
            return self.code
        if control == "add":
            return self._with_a_layer()
        if control == "remove":
            return self._without_layer(at)
        text = f'"{value}"' if isinstance(value, str) else str(value)
        if isinstance(literal := self._place(control, at), ast.Constant):
            return self._spliced(*self._span(literal), text)
        layer = self.layers[at] if control == "activation" else None
        if isinstance(layer, ast.Call) and self._layer(at)["activation"]:
            return self._with_argument(layer, f"activation={text}")
        return self.code

    def refuse_wide_layers(self) -> None:
        """Making a huge layer takes long, so the usual way to write one is refused unmade."""
        for call in self._all_calls(_LAYERS_WITH_UNITS):
            given = _argument(call, 0, "units")
            units = _literal(self._assigned(given.id) if isinstance(given, ast.Name) else given)
            if isinstance(units, int) and units > MOST_UNITS:
                raise Refusal("too many units", count=units, most=MOST_UNITS)

    def _layer(self, at: int) -> Layer:
        layer = self.layers[at]
        activation = _literal(self._place("activation", at))
        if not self._place("activation", at) and _calls(layer, ["Dense", "Perceptron"]):
            activation = "step" if self.perceptron else "linear"
        return Layer(
            name=_name(layer), units=_literal(self._place("units", at)), activation=activation
        )

    def _place(self, control: str, at: int = 0) -> ast.expr | None:
        if control == "batch_size":
            return self._assigned("batch_size")
        if control == "loss":
            return _argument(self.compile, 1, "loss")
        if control == "rate" and self.perceptron:
            return _argument(self.perceptron, 1, "learning_rate")
        if control == "rate":
            return _argument(self.optimizer, 0, "learning_rate")
        if control == "activation" and self.perceptron:
            return _argument(self.perceptron, 0, "activation")
        if control in ("units", "activation") and _calls(self.layers[at], ["Dense"]):
            return _argument(self.layers[at], ("units", "activation").index(control), control)
        return None

    def _short_optimizer(self) -> tuple[ast.expr, str] | None:
        """The place and the class of an optimizer that is given with no rate, such as "adam"."""
        given = _argument(self.compile, 0, "optimizer")
        if given is None:
            return None
        for name in _OPTIMIZERS:
            if ast.unparse(given).lower() in (
                f"'{name.lower()}'",
                f"nn.optimizers.{name.lower()}()",
            ):
                return given, name
        return None

    def _with_a_layer(self) -> str:
        """A new hidden layer goes before the output, and is like the dense layer before it."""
        units, activation = 4, "tanh"
        for layer in map(self._layer, range(len(self.layers) - 1)):
            if isinstance(layer["units"], int) and isinstance(layer["activation"], str):
                units, activation = layer["units"], layer["activation"]
        start, _ = self._span(self.layers[-1])
        before = self.code[:start].rpartition("\n")[2]
        gap = f"\n{before}" if not before.strip() else " "
        return self._spliced(start, start, f'nn.Dense({units}, "{activation}"),{gap}')

    def _without_layer(self, at: int) -> str:
        start, end = self._span(self.layers[at])
        after = self.code[end:].lstrip().removeprefix(",").lstrip()
        return self.code[:start] + after

    def _with_argument(self, call: ast.Call, text: str) -> str:
        arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        ends = [self._span(argument)[1] for argument in arguments]
        if ends:
            return self._spliced(max(ends), max(ends), f", {text}")
        bracket = self._span(call)[1] - 1
        return self._spliced(bracket, bracket, text)

    def _with_line(self, line: str) -> str:
        return f"{self.code.rstrip()}\n{line}"

    def _spliced(self, start: int, end: int, text: str) -> str:
        return self.code[:start] + text + self.code[end:]

    def _span(self, node: ast.expr | ast.keyword) -> tuple[int, int]:
        """Where the node starts and ends, in characters. `ast` counts lines and bytes."""
        lines = self.code.encode().splitlines(keepends=True)

        def offset(line: int, column: int) -> int:
            return len(b"".join([*lines[: line - 1], lines[line - 1][:column]]).decode())

        assert node.end_lineno and node.end_col_offset
        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    def _assigned(self, name: str) -> ast.expr | None:
        """The last value that the top level gives to this name."""
        for statement in reversed(self.tree.body):
            if isinstance(statement, ast.Assign) and name in map(_name, statement.targets):
                return statement.value
        return None

    def _all_calls(self, names: Collection[str]) -> list[ast.Call]:
        return [x for x in ast.walk(self.tree) if isinstance(x, ast.Call) and _name(x) in names]

    def _only_call(self, names: Collection[str]) -> ast.Call | None:
        found = self._all_calls(names)
        return found[0] if len(found) == 1 else None


def _name(node: ast.expr) -> str:
    """`Dense`, for `nn.Dense`, `Dense` or a call of either."""
    if isinstance(node, ast.Call):
        return _name(node.func)
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else "…"


def _calls(node: ast.expr | None, names: Collection[str]) -> bool:
    return isinstance(node, ast.Call) and _name(node) in names


def _argument(call: ast.expr | None, position: int, keyword: str) -> ast.expr | None:
    if not isinstance(call, ast.Call):
        return None
    if position < len(call.args):
        return call.args[position]
    return next((given.value for given in call.keywords if given.arg == keyword), None)


def _literal(node: ast.expr | None) -> Setting:
    if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float):
        return node.value
    return None
