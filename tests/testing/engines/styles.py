"""Engines in the many styles that learners use.

Each function returns a class, whether it holds arrays, and what a grade should say: the ops that
pass, or a pattern for each fault.
"""

import dataclasses
import math

import numpy as np

from tests.testing.engines.mutants import engine, source

RIGHT, FAULTY = [], []
right, faulty = RIGHT.append, FAULTY.append
NO_REDUCTION = ("def sum", "def unused"), ("def mean", "def unused")


def changed(file, name, *edits):
    text, names = source(file), {"__name__": file}
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    exec(text, names)
    return names[name]


def recursive(passes_on):
    @dataclasses.dataclass
    class Var:
        value: float
        requires_grad: bool = False
        links: tuple = ()
        gradient: "Var | None" = None

        def __add__(self, other):
            return Var(self.value + other.value, True, ((self, 1), (other, 1)))

        def __mul__(self, other):
            return Var(self.value * other.value, True, ((self, other.value), (other, self.value)))

        def __pow__(self, other):
            y = self.value**other.value
            slopes = other.value * y / self.value, y * math.log(self.value)
            return Var(y, True, tuple(zip((self, other), slopes)))

        def ReLU(self):
            print("in ReLU")
            return Var(max(self.value, 0), True, ((self, 0.5 + np.sign(self.value) / 2),))

        @staticmethod
        def sin(x):
            return Var(math.sin(x.value), True, ((x, math.cos(x.value)),))

        def tanh(self):
            raise NotImplementedError

        def exp(self):
            return math.exp(self.value)

        def backprop(self, g):
            if self.requires_grad:
                self.gradient = Var(g + (self.gradient.value if self.gradient else 0))
                for operand, slope in self.links:
                    operand.backprop(slope * passes_on(self, g))

    return Var


@right
def recursion_with_its_own_names_and_no_constants():
    return recursive(lambda node, g: g), False, "add multiply power relu sin"


@faulty
def recursion_that_passes_on_the_total():
    return recursive(lambda node, g: node.gradient.value), False, ["graph.*visited twice"]


@right
def float32():
    edit = "self.data, self.grad = data, 0.0", "self.data, self.grad = np.float32([data, 0])"
    return (
        changed("closures", "Value", edit, ("import math", "import math, numpy as np")),
        False,
        "log",
    )


@right
def float32_arrays():
    return engine("arrays", "np.array(data, float)", "np.array(data, 'float32')"), True, "softmax"


@right
def rounded_to_four_decimals():
    return engine("slopes", "= data, 0.0", "= round(data, 4), 0.0"), False, "divide"


@right
def a_small_number_in_the_log():
    edits = ("log(self.data)", "log(self.data + 1e-6)"), ("/ self.data", "/ (self.data + 1e-6)")
    return changed("closures", "Value", *edits), False, "log"


@right
def no_assert_on_the_exponent():
    return engine("closures", "assert isinstance(n, int | float)", ""), False, "power"


@right
def whole_exponents_only():
    return engine("closures", "int | float", "int"), False, "power divide"


@right
def a_power_that_refuses_negative_bases():
    edits = ("isinstance(n, int | float)", "self.data > 0 and n + 0 == n"), ("truediv__", "unused")
    return changed("closures", "Value", *edits, ("def sigmoid", "def unused")), False, "power"


@right
def no_reflected_operators():
    return changed("closures", "Value", ("def __r", "def unused")), False, "add subtract"


FUNCTIONS = """
def exp(x):
    return Scalar(math.exp(x.data), (x, math.exp(x.data)))
def sigmoid(number):
    return 1 / (1 + math.exp(-number))
def log(message):
    print(message)
def abs(x):
    return x * math.copysign(1, x.data)
def relu(x):
    return Scalar(max(x.data, 0), (x, x.data > 0))
"""


@right
def functions_beside_the_class():
    return engine("slopes", "__abs__", "unused", more=FUNCTIONS), False, "exp relu abs"


@faulty
def a_wrong_function_beside_the_class():
    return (
        engine("slopes", "__abs__", "unused", more=FUNCTIONS.replace("x.data > 0", "1")),
        False,
        ["in relu"],
    )


@right
def a_constructor_that_needs_a_label():
    edit = "(self, data, *links):", "(self, label, data, *links):"
    edits = [edit, ("return Scalar(", "return Scalar('', "), ("else Scalar(", "else Scalar('', ")]
    return changed("slopes", "Scalar", *edits), False, "add sin"


@right
def backward_as_a_function():
    edit = "    def backward(self):", "def backward(self):"
    return changed("slopes", "Scalar", edit), False, "add sin"


@right
def methods_in_place_of_operators():
    edits = ("__add__", "add"), ("__mul__", "mul"), ("__sub__", "sub"), ("__truediv__", "div")
    return changed("slopes", "Scalar", *edits), False, "add multiply subtract divide"


@right
def only_matrices():
    edits = [
        ("np.array(data, float)", "np.atleast_2d(np.array(data, float))"),
        ("def __getitem__", "def unused"),
    ]
    return changed("arrays", "Tensor", *edits), True, "add sum mean matmul transpose"


@right
def reductions_that_keep_their_axes():
    return engine("arrays", "keepdims=keepdims", "keepdims=True"), True, "sum mean"


@right
def pytorchs_keywords():
    return changed("arrays", "Tensor", ("axis", "dim")), True, "sum softmax"


@right
def no_reduction_at_all():
    return changed("arrays", "Tensor", *NO_REDUCTION), True, "add multiply matmul tanh"


@faulty
def gradients_that_share_an_array():
    edits = [
        (
            "    g = g.sum(tuple(range",
            "    if g.shape == shape: return g\n    g = g.sum(tuple(range",
        ),
        ("self.grad + g", "self.grad.__iadd__(g)"),
    ]
    return changed("arrays", "Tensor", *edits), True, ["share one gradient array"]


@faulty
def no_unbroadcast_at_all():
    edits = [
        ("    g = g.sum(tuple(range", "    return g\n    g = g.sum(tuple(range"),
        ("g if self.grad is None else self.grad + g", "np.zeros(self.data.shape).__iadd__(g) + "
         "(0 if self.grad is None else self.grad)"),
    ]  # fmt: skip
    return changed("arrays", "Tensor", *edits), True, ["crashes, in add.*broadcast is not summed"]


@faulty
def equals_everywhere():
    return changed("closures", "Value", ("grad += ", "grad = ")), False, ["graph.*in place of ="]


@faulty
def a_node_as_an_exponent_gets_no_gradient():
    edit = "assert isinstance(n, int | float)", "n = getattr(n, 'data', n)"
    return changed("closures", "Value", edit), False, ["in power.*No gradient"]


@faulty
def three_faults():
    edits = [
        ("other.grad += self.data *", "other.grad += 2 * self.data *"),
        ("return -self + other", "return self - other"),
        ("1 - t.data**2", "1 - t.data"),
    ]
    return changed("closures", "Value", *edits), False, ["in multiply", "reflected", "in tanh"]


@faulty
def a_fault_that_only_a_longer_program_shows():
    edit = "in sorted(nodes, key=lambda node: -node.serial)", "in sorted(nodes, key=order)"
    order = "def order(node): return -node.serial + 9 * (len(node.links) == 1 == len(node.links[0][0].links))"  # noqa: E501
    cls = changed("slopes", "Scalar", edit, ("class Scalar", f"{order}\nclass Scalar"))
    return cls, False, ["graph.*in a random program"]


@right
def a_backward_pass_with_a_name_of_its_own():
    return engine("slopes", "def backward", "def run_backpropagation"), False, "add sin"


@right
def backward_is_one_nodes_rule():
    edits = ("def backward", "def backward_all"), ("rule", "backward")
    return changed("closures", "Value", *edits), False, "add tanh"


@right
def the_seed_must_be_a_node():
    edits = ("backward(self)", "backward(self, seed)"), ("self.grad = 1.0", "self.grad = seed.data")
    return changed("slopes", "Scalar", *edits), False, "add sin"


VARIANCE = """
def var(x):
    centred = x - x.sum(-1, keepdims=True) * (1 / x.data.shape[-1])
    return (centred * centred).mean(-1)
"""


@right
def a_variance_over_the_last_axis():
    return engine("arrays", more=VARIANCE), True, "var"


@right
def no_reduction_and_a_root_of_one_entry():
    edit = "order = {}", "order = {}; assert self.data.size == 1"
    return changed("arrays", "Tensor", edit, *NO_REDUCTION), True, "add multiply tanh"


@faulty
def no_reduction_and_no_seed():
    edit = "self.grad = np.ones(", "self.grad = np.zeros("
    return changed("arrays", "Tensor", edit, *NO_REDUCTION), True, ["graph.*no seed"]


@faulty
def no_op_is_left_for_a_random_program():
    others = "sum", "mean", "tanh", "softmax", "transpose", "__matmul__", "__getitem__"
    edits = [(f"def {name}", "def unused") for name in others]
    edits.append(("    g = g.sum(tuple(range", "    return g\n    g = g.sum(tuple(range"))
    return changed("arrays", "Tensor", *edits), True, ["broadcast is not summed"]


@faulty
def a_wrong_value_that_is_right_at_one_point():
    edits = [
        ("return self * other\n", "return self * self\n"),
        ("self**-1 * other", "other * self**-1"),
    ]
    return changed("closures", "Value", *edits), False, ["in multiply: The value"]


@faulty
def two_ops_without_rules_in_a_right_backward_pass():
    edits = [("lambda g: unbroadcast(", "lambda g: 0 * unbroadcast(")]
    return changed("arrays", "Tensor", *edits), True, ["in multiply.*No grad", "in add.*No grad"]


def unordered():
    """Each node looks its rule up by the op's name, and finds its operands in a set."""
    rules = {
        "+": lambda a, b: (1, 1),
        "-": lambda a, b: (1, -1),
        "/": lambda a, b: (1 / b, -a / b**2),
    }

    class Node:
        def __init__(self, data, op="", operands=()):
            self.data, self.grad, self.op, self.operands = data, 0.0, op, set(operands)

        def __add__(self, other):
            return Node(self.data + other.data, "+", (self, other))

        def __sub__(self, other):
            return Node(self.data - other.data, "-", (self, other))

        def __truediv__(self, other):
            return Node(self.data / other.data, "/", (self, other))

        def backward(self, g=1.0):
            self.grad += g
            if self.op:
                a, b = [*self.operands, *self.operands][:2]
                for operand, slope in zip((a, b), rules[self.op](a.data, b.data)):
                    operand.backward(g * slope)

    return Node
