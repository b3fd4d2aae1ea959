"""The engines of this folder, each with one line changed."""

from pathlib import Path
from typing import NamedTuple

CLASSES = {"closures": "Value", "slopes": "Scalar", "arrays": "Tensor"}


def source(file, old="", new=""):
    text = Path(__file__).with_name(f"{file}.py").read_text("utf-8")
    assert not old or text.count(old) == 1
    return text.replace(old, new)


def engine(file, old="", new="", more=""):
    names = {"__name__": file}
    exec(compile(source(file, old, new) + more, f"{file}.py", "exec"), names)
    return names[CLASSES[file]]


class Mutant(NamedTuple):
    file: str
    old: str
    new: str
    op: str | None  # The finding names this op, and its cause has these words.
    cause: str | None
    kind: str = "wrong"


# fmt: off
MUTANTS = [Mutant("closures", *row) for row in [
    ("self.grad += total.grad", "self.grad = total.grad", "add", "+= in place of ="),
    ("other.grad += total.grad", "other.grad += 1", "add", "incoming gradient is forgotten"),
    ("other.grad += total.grad", "other.grad -= total.grad", "add", "sign"),
    ("self.data + other.data, (self, other)", "self.data + other.data, (self,)", "add", "No grad"),
    ("self.data * other.data, (self, other)", "self.data * other.data, (other,)", "multiply", "No"),
    ("other.grad += self.data *", "other.grad = self.data *", "multiply", "+= in place of ="),
    ("other.grad += self.data *", "other.grad += other.data *", "multiply", "swapped"),
    ("other.data * product.grad", "other.data", "multiply", "incoming gradient is forgotten"),
    ("other.data * product.grad", "other.data + product.grad", "multiply", "is added to the local"),
    ("product.rule = rule", "product.rule = rule()", "multiply", None, "crashes"),
    ("other = other if isinstance(other, Value) else Value(other)\n        product", "product",
     "multiply", None, "crashes"),
    ("** (n - 1)", "** n", "power", "lower the exponent"),
    ("n * self.data **", "self.data **", "power", "constant factor"),
    ("e.data * e.grad", "self.data * e.grad", "exp", "wrong point"),
    ("self.grad += e.data", "self.grad = e.data", "exp", "+= in place of ="),
    ("e.rule = rule", "pass", "exp", "No gradient"),
    ("logarithm.grad / self.data", "logarithm.grad / logarithm.data", "log", "wrong point"),
    ("math.log(self.data)", "math.log(self.data + 1)", "log", None),
    ("return logarithm", "pass", "log", None, "crashes"),
    ("1 - t.data**2", "1 - self.data**2", "tanh", "wrong point"),
    ("1 - t.data**2", "1 - math.tanh(t.data) ** 2", "tanh", "wrong point"),
    ("(1 - t.data**2) * t.grad", "1 - t.data**2 * t.grad", "tanh", None),
    ("(1 - t.data**2) * t.grad", "1.001 * (1 - t.data**2) * t.grad", "tanh", "1.001 times"),
    ("math.tanh(self.data)", "maths.tanh(self.data)", "tanh", None, "crashes"),
    ("(self.data > 0) * r.grad", "r.grad", "relu", "local derivative is missing"),
    ("(self.data > 0) * r.grad", "(r.grad > 0) * r.grad", "relu", "local derivative is missing"),
    ("(self.data > 0) * r.grad", "(self.data > 0) * abs(r.grad)", "relu", None),
    ("e / (e + 1)", "1 / (e + 1)", "sigmoid", None),
    ("__neg__(self)", "__neg__(self, other)", "negative", None, "crashes"),
    ("import math", "", "exp", None, "crashes"),
    ("return self * -1", "return Value(-self.data)", "negative", "No gradient"),
    ("return self * -1", "self.data *= -1; return self", "negative", None),
    ("return -self + other", "return self - other", "subtract", "reflected operator"),
    ("return -self + other", "return other - self", "subtract", None, "crashes"),
    ("self**-1 * other", "self / other", "divide", "reflected operator"),
    ("self.grad = 1.0", "pass", None, "no seed"),
    ("self.grad = 1.0", "self.grad = 2.0", None, "seed at the root is 2"),
    ("in reversed(order)", "in order", None, "reverse topological order"),
    ("seen.add(node)", "pass", None, "visited twice"),
    ("    order.append(node)", "order.append(node)", None, "visited twice"),
    ("node.rule()", "node.rule", None, "must call that rule"),
    ("node.rule()", "node.rules()", None, None, "crashes"),
    ("def __neg__(self):", "__eq__ = lambda a, b: a.data == b.data\n    __hash__ = lambda a: "
     "hash(a.data)\n    def __neg__(self):", None, "equal numbers"),
]] + [Mutant("slopes", *row) for row in [
    ("(other, -1)", "(other, 1)", "subtract", "sign"),
    ("-y / other.data", "-y / self.data", "divide", "swapped"),
    ("-math.sin(self.data)", "math.sin(self.data)", "cos", "sign"),
    ("0.5 / self.data**0.5", "1 / self.data**0.5", "sqrt", "2 times"),
    ("(self, slope)", "(self, 1 if self.data >= 0 else 0.05)", "leaky_relu", None),
    ("math.copysign(1, self.data)", "1", "abs", "local derivative is missing"),
    ("operand.grad += slope", "operand.grad = slope", None, "+= in place of ="),
    ("slope * node.grad", "slope", None, "incoming gradient is forgotten"),
    ("sorted(nodes, key=lambda node: -node.serial)", "[self]", None, "Only the root"),
    ("sorted(nodes, key=lambda node: -node.serial)",
     "(q := [self]) and (q.extend(x for x, _ in n.links if x not in q) or n for n in q)",
     None, "no topological order"),
    ("in node.links:", "in dict(node.links).items():", None, "+= in place of ="),
]] + [Mutant("arrays", *row) for row in [
    ("unbroadcast(g, b.data.shape)", "g", "add", "broadcast is not summed"),
    ("unbroadcast(g * b.data, a.data.shape)", "g * b.data", "multiply", "broadcast is not summed"),
    ("g = g.sum(tuple(range", "g = g.mean(tuple(range", "add", "constant factor"),
    ("if n == 1)", "if n == 0)", "add", "broadcast is not summed"),
    ("@ b.T)", "@ b.reshape(b.shape[::-1]))", "matmul", None),
    ("(a.T @ g.reshape(len(a), -1)).reshape(other.data.shape)", "self.data.T @ g", "matmul",
     "only two matrices", "crashes"),
    ("g * (1 - y * y)", "1 - y * y", "tanh", "incoming gradient is forgotten"),
    ("y * (g - (g * y).sum(axis, keepdims=True))", "g * y * (1 - y)", "softmax", None),
    ("g.reshape(kept) * np", "g * np", "sum", None, "crashes"),
    ("g.reshape(kept) * np", "np", "sum", "incoming gradient is forgotten"),
    ("g.reshape(kept) * np", "2 * g.reshape(kept) * np", "sum", "2 times"),
    ("g: g / count", "g: g", "mean", "6 times"),
    ("self.data.size / total.data.size", "self.data.size", "mean", None),
    ("np.argsort(axes)", "axes", "transpose", None),
    ("g.transpose(back)", "g.reshape(self.data.shape)", "transpose", "reshaped"),
    ("np.add.at(found, key, g)", "found[key] += g", "index", "repeated index"),
    ("g if self.grad is None else self.grad + g", "g", None, "+= in place of ="),
    ("self.grad = np.ones(", "self.grad = np.zeros(", None, "no seed"),
    ("if node not in order:", "if node is self:", None, "Only the root"),
]]
# fmt: on
