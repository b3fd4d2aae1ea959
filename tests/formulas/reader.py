"""Reads printed rules as a person would, knowing nothing of how they were printed."""

import itertools
import re

import numpy as np

TOKEN = re.compile(
    r"\s*(∂L/∂[^\s()]+|Σ[ᵢⱼₖₗₘₚ]?(?:₌₀)?|[0-9.]+(?:e-?\d+)?|\[:, [0-9:]+\]|axis=\d|[²³⁴]|ᵀ"
    r"|[A-Za-zŷδασ][A-Za-z0-9_′ŷ]*(?:⁽[⁰¹²³⁴-⁹]+⁾)?(?:[₀₁ⱼₖₗₘₚ](?:,[₀₁ⱼₖₗₘₚ])?)?|\S)"
)
FUNCTIONS = {
    "σ": lambda a: 1 / (1 + np.exp(-a)),
    "relu": lambda a: np.maximum(a, 0),
    "leaky_relu": lambda a, c: np.where(a > 0, a, c * a),
    "elu": lambda a, c: np.where(a > 0, a, c * np.expm1(a)),
    "softplus": lambda a: np.log1p(np.exp(a)),
    "silu": lambda a: a / (1 + np.exp(-a)),
    "softmax": lambda a: np.exp(a) / np.exp(a).sum(-1, keepdims=True),
    "ones": lambda *lengths: np.ones([int(n) for n in lengths]),
    "concatenate": np.concatenate,
    "max": np.maximum,
    "min": np.minimum,
    **{name: getattr(np, name) for name in ["tanh", "exp", "log", "sign", "where", "sin", "cos"]},
}
COMPARISONS = {">": np.greater, "<": np.less, "≤": np.less_equal, "=": np.equal}
ENDS = {"", ")", "]", ",", "+", "−", "⊙", "/", *COMPARISONS}


class Parser:
    """Text → a function of `look_up`. Side by side binds tightest, then Σ, then ⊙ and /."""

    def __init__(self, text):
        self.tokens = [*TOKEN.findall(text), ""]
        self.in_bars = False

    def take(self, *expected):
        token = self.tokens.pop(0)
        assert not expected or token in expected, (token, expected)
        return token

    def whole(self):
        tree = self.comparison()
        self.take("")
        return tree

    def comparison(self):
        tree = self.sum()
        return (self.take(), tree, self.sum()) if self.tokens[0] in COMPARISONS else tree

    def sum(self):
        tree = ("number", 0.0) if self.tokens[0] == "−" else self.elementwise()
        while self.tokens[0] in ("+", "−"):
            tree = (self.take(), tree, self.elementwise())
        return tree

    def elementwise(self):
        tree = self.side_by_side()
        while self.tokens[0] in ("⊙", "/"):
            tree = (
                ("⊙", tree, self.side_by_side())
                if self.take() == "⊙"
                else ("/", tree, self.postfix())
            )
        return tree

    def side_by_side(self):
        if self.tokens[0].startswith("Σ"):
            return ("Σ", self.take()[1:], self.side_by_side())
        tree = self.postfix()
        while self.tokens[0] not in ENDS and not (self.in_bars and self.tokens[0] == "|"):
            if self.tokens[0] == "·":
                self.take()
            is_sigma = self.tokens[0].startswith("Σ")
            tree = ("beside", tree, self.side_by_side() if is_sigma else self.postfix())
        return tree

    def postfix(self):
        tree = self.atom()
        while self.tokens[0] in ("ᵀ", "²", "³", "⁴") or self.tokens[0].startswith("[:"):
            tree = ("postfix", self.take(), tree)
        return tree

    def listed(self, closer):
        outer, self.in_bars = self.in_bars, closer == "|"
        items = [self.comparison()]
        while self.take(",", closer) == ",":
            items.append(self.comparison())
        self.in_bars = outer
        return items

    def atom(self):
        token = self.take()
        if token in ("(", "[", "|"):
            items = self.listed({"(": ")", "[": "]", "|": "|"}[token])
            return (
                ("abs", *items)
                if token == "|"
                else items[0]
                if len(items) == 1
                else ("list", items)
            )
        if token == "½" or token[0].isdigit() or token.startswith("axis="):
            return (
                "number",
                0.5 if token == "½" else int(token[5:]) if "=" in token else float(token),
            )
        if self.tokens[0] == "(" and (
            token in FUNCTIONS or token.rstrip("′") in (*FUNCTIONS, "cube")
        ):
            self.take()
            return ("call", token, self.listed(")"))
        return ("name", token)


class MatrixReader:
    def __init__(self, text, values):
        self.values, self.functions, self.updated = dict(values), dict(FUNCTIONS), {}
        lines = [line.strip().split("    (")[0] for line in text.splitlines() if line[0] == " "]
        for line in lines:
            if match := re.fullmatch(r"where (\S+)\((.*?)\) = (.*)", line):
                self.define(match[1], match[2].split(", "), Parser(match[3]).whole())
        for line in lines:
            if not line.startswith("where"):
                left, relation, right = line.split(" ", 2)
                self.assign(left, relation, Parser(right).whole())

    def define(self, name, parameters, tree):
        self.functions[name] = lambda *args: self.value(tree, dict(zip(parameters, args)))

    def assign(self, left, relation, tree):
        (self.updated if relation == "←" else self.values)[left] = self.value(tree, {})

    def name(self, token, local):
        return local[token] if token in local else self.values[token]

    def sigma(self, under, tree, local):
        return np.sum(
            self.value(tree, local),
            **{"": {}, "ᵢ": {"axis": 0}, "ₖ": {"axis": 1, "keepdims": True}}[under],
        )

    def value(self, tree, local):
        kind, *rest = tree
        if kind == "number":
            return rest[0]
        if kind == "name":
            return self.name(rest[0], local)
        if kind == "Σ":
            return self.sigma(*rest, local)
        if kind == "list":
            return [self.value(item, local) for item in rest[0]]
        if kind == "call":
            return self.functions[rest[0]](*(self.value(item, local) for item in rest[1]))
        if kind == "postfix":
            x = self.value(rest[1], local)
            if rest[0].startswith("["):
                return x[:, slice(*map(int, rest[0][4:-1].split(":")))]
            return x.T if rest[0] == "ᵀ" else x ** ("²³⁴".index(rest[0]) + 2)
        values = [self.value(item, local) for item in rest]
        if kind == "beside":
            # Inside a definition, which is of one number, side by side is the plain product.
            is_matrix_product = all(np.ndim(x) for x in values) and not local
            return np.matmul(*values) if is_matrix_product else np.multiply(*values)
        table = {"+": np.add, "−": np.subtract, "⊙": np.multiply, "/": np.divide, "abs": np.abs}
        return 1.0 * {**table, **COMPARISONS}[kind](*values)


class IndexReader(MatrixReader):
    """Holds one number for each (name, indices, example). Units count from 1, and a bias is 0."""

    def __init__(self, text, entries, rows, widest):
        self.rows, self.widest = rows, widest
        for name in re.findall(r"(\S+)₀ = 1", text.replace("(", " ")):
            entries.update({(name, (0,), i): 1.0 for i in range(rows)})
        self.with_bias = {x.split()[0] for x in text.splitlines() if "j ≥ 0" in x}
        super().__init__(text, entries)

    def key(self, token, local):
        name, below = re.fullmatch(r"(.*?)((?:[₀₁ⱼₖₗₘₚ],?)*)", token).groups()
        indices = tuple({"₀": 0, "₁": 1, **local}[x] for x in below.replace(",", ""))
        return name, indices, None if "w" in name or name in "Lαn" else local["ᵢ"]

    def name(self, token, local):
        return local[token] if token in local else self.values[self.key(token, local)]

    def assign(self, left, relation, tree):
        letters = re.findall("[ⱼₖₘ]", left) + ["ᵢ"] * ("w" not in left and left != "L")
        first = {"ⱼ": 0 if left in self.with_bias else 1}
        ranges = [
            range(self.rows) if x == "ᵢ" else range(first.get(x, 1), self.widest + 1)
            for x in letters
        ]
        for indices in itertools.product(*ranges):
            local = dict(zip(letters, indices))
            try:
                value = self.value(tree, local)
            except KeyError:  # past the last unit
                continue
            (self.updated if relation == "←" else self.values)[self.key(left, local)] = value

    def sigma(self, under, tree, local):
        indices = range(self.rows) if under == "ᵢ" else range(1 - ("₀" in under), self.widest + 1)
        terms = []
        for index in indices:
            try:
                terms.append(self.value(tree, {**local, under[0]: index}))
            except KeyError:
                if not terms:
                    raise
        return sum(terms)
