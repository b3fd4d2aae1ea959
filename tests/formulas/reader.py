"""Works through a printed page as a student with a pencil would, and checks every row of it.

It knows the usual functions, and the meaning of each sentence that a page can have. Anything else
must be defined on the page. It fails where a symbol is undefined or has two meanings, where a sum
lacks a limit or its index, and where two rows of one line give different numbers.
"""

import functools
import itertools
import math
import re
from dataclasses import dataclass, field

import numpy as np
from numpy.testing import assert_allclose

from tests.formulas.grammar import parse, plain

FUNCTIONS = {
    "σ": lambda a: 1 / (1 + np.exp(-a)),
    "relu": lambda a: np.maximum(a, 0),
    "leaky_relu": lambda a, c: np.where(a > 0, a, c * a),
    "elu": lambda a, c: np.where(a > 0, a, c * np.expm1(a)),
    "softplus": lambda a: np.log1p(np.exp(a)),
    "silu": lambda a: a / (1 + np.exp(-a)),
    "Φ": np.vectorize(lambda a: math.erfc(-a / 2**0.5) / 2),
    "gelu": lambda a: a * FUNCTIONS["Φ"](a),
    "max": np.maximum,
    "min": np.minimum,
    "abs": np.abs,
    "log1p": np.log1p,
    "expm1": np.expm1,
    **{x: getattr(np, x) for x in ["tanh", "exp", "log", "sign", "where", "sin", "cos", "sqrt"]},
}
TESTS = {
    ">": np.greater,
    "<": np.less,
    "≤": np.less_equal,
    "≥": np.greater_equal,
    "≠": np.not_equal,
}
TESTS["="] = np.equal
INDEX = r"[a-zτ][₀-₉]*′*"


class Outside(Exception):
    """An index is outside its array, so the term is left out."""


@dataclass
class Array:
    data: np.ndarray
    has_rows: bool = False  # Its first axis is the examples'.


class Each(list):
    """A value for each head or, where examples are columns, for each example."""


@dataclass
class Line:
    left: str
    is_update: bool
    rights: list = field(default_factory=list)
    remarks: list = field(default_factory=list)


def mapped(function, *values):
    lists = [x for x in values if isinstance(x, Each)]
    if not lists:
        return function(*values)
    at = range(len(lists[0]))
    return Each(function(*(x[k] if isinstance(x, Each) else x for x in values)) for k in at)


def entrywise(function, *values):
    def combined(*arrays):
        rank = max(x.data.ndim for x in arrays)
        lined_up = [
            np.expand_dims(x.data, (*range(1, 1 + rank - x.data.ndim),)) if x.has_rows else x.data
            for x in arrays
        ]
        return Array(np.asarray(function(*lined_up), float), any(x.has_rows for x in arrays))

    return mapped(combined, *values)


def number(value):
    return Array(np.asarray(value, float))


def branches(tree):
    yield tree
    for part in tree:
        if isinstance(part, tuple) and part:
            yield from branches(part)


@functools.cache
def compiled(text):
    """An index such as 2p₁′+q−1, as a function of the letters' values."""
    text = re.sub(r"(\d)(?=[a-zτ])", r"\1*", text.replace("−", "-").replace(" ", ""))
    return eval("lambda v: " + re.sub(rf"M(?=\()|{INDEX}|[A-Z]", lambda x: f"v[{x[0]!r}]", text))


class Reader:
    """`given` has the arrays and numbers by (stem, layer). `widths` are the layers', by number."""

    def __init__(self, text, given, widths=None):
        self.text = text = re.sub(r"\[r\+1\] =", " ←", text).replace("[r]", "")
        self.values = {(*key, None): np.asarray(x, float) for key, x in given.items()}
        self.weights = {key for key, x in self.values.items() if x.ndim and key[0] not in "xyt"}
        self.updated, self.axes, self.aliases, self.legends = {}, {}, {}, {}
        self.functions, self.letters = dict(FUNCTIONS), set()
        heading = text.partition("\n")[0]
        self.count = "N" if ("N", None) in given else "n"
        self.constants = {x: int(n) for x, n in re.findall(r", ([A-Z]) = (\d+)", heading)}
        self.constants["M"] = (widths or {}).get
        if (self.count, None) in given:
            self.constants[self.count] = int(given[self.count, None])
        example = re.search(r"for each example (\w)( =| of the)?", heading)
        self.is_indexed = bool(example and example[2])
        self.in_columns = bool(example and not example[2])
        self.example = example[1] if example else "i"
        self.is_explained = "holds the inputs" in text
        self.is_a_book = self.is_indexed and not self.is_explained
        self.unit_first = self.in_columns or (self.is_a_book and self.example in "nx")
        self.by_letter = self.is_a_book and bool(re.search("^  a[ⱼₖ] = ", text, re.M))
        self.sign = -1 if re.search(r"(is|are) −∂", text) else 1
        self.kinds = {"i": "examples", "k": "row"} if not self.is_explained else {}
        self.kinds |= dict(re.findall(r"(\w) runs (?:over the|along each) (\w+)", text))
        self.kinds = {x: "row" if kind == "units" else kind for x, kind in self.kinds.items()}
        self.kinds |= {self.example: "examples"} if example else {}
        self.from_zero = "".join(re.findall(r"count from 1, but (.*) from 0", text))
        self.augmented = set(re.findall(r"[( ]([a-z])\S*₀ = 1[,)]", text))
        blocks = self._blocks()
        for step in self._declare, self._work:
            for loop, lines in blocks:
                for env in self._rounds(loop):
                    for line in lines:
                        step(line, env)
        self.stems = stems = {stem for stem, layer, _ in self.values if layer is None}
        assert not stems & (set(self.constants) - {self.count, "M"}), "a size has two meanings"
        stems |= set(re.findall(r"at iteration (\w)", text)) | set(self.functions)
        assert not (self.letters - {"x"}) & stems, f"{self.letters & stems} has two meanings"

    def says(self, words):
        assert words in self.text or not self.is_explained, f"the page does not say {words!r}"

    # The page's layout

    def _blocks(self):
        blocks, whole, last = [], None, None
        joined = re.sub(r"(    where .*\])\n +(?== )", r"\1 ", self.text)
        for row in re.sub(r"\n +(?=[+−·] )|(?<=,)\n +", " ", joined).splitlines():
            indent, (formula, *remarks) = (
                len(row) - len(row.lstrip()),
                re.split(" {4,}", row.strip()),
            )
            loop = re.search(r"for ([ltτ]) = ([^,]+), (?:…, )?([^,]+)(?:, with (.*))?", formula)
            if indent == 0:
                whole = loop
                blocks.append((loop, []))
            elif indent == 2 and loop and formula.startswith("for "):
                blocks.append((loop, []))
            elif formula.startswith("where "):
                last = self._define(formula.removeprefix("where "), remarks, indent)
            elif formula.startswith("= "):
                last.rights.append(formula[2:])
                last.remarks += remarks
            elif indent <= 4 and (found := re.fullmatch(r"(\S+) ([=←]) (.*)", formula)):
                if indent == 2 and blocks[-1][0] is not whole:
                    blocks.append((whole, []))
                blocks[-1][1].append(last := Line(found[1], found[2] == "←", [found[3]], remarks))
            else:
                last.remarks += [formula, *remarks]
        return blocks

    def _define(self, text, remarks, indent):
        if indent > 2:
            left, right = re.fullmatch(r"(.*?\]) = (.*)", text).groups()
            assert parse(left)[1] not in self.legends, f"{left} is defined twice"
            self.legends[parse(left)[1]] = line = Line(left, False, [right], remarks)
            return line
        if found := re.fullmatch(r"(\S+)\((a(?:, c)?)\) = (.*)", text):
            is_new = self.functions.get(found[1]) is FUNCTIONS.get(found[1])
            assert is_new, f"{found[1]} is defined twice"

            def function(*arguments):
                env = {"#arguments": dict(zip(found[2].split(", "), arguments))}
                return self.entry(parse(found[3]), env)

            self.functions[found[1]] = np.vectorize(function, [float])
        elif found := re.fullmatch(r"([gh]) = (\S+)", text):
            self.functions[found[1]] = lambda *x: self.functions[found[2]](*x)
        elif found := re.fullmatch(r"(\S+) = ([\[\d−].*)", text):
            value = np.array(eval(found[2].replace("−", "-")), float)
            self.values[self.key(parse(found[1]), {})] = value

    def _rounds(self, loop):
        if not loop:
            return [dict(self.constants)]
        for same in loop[4].split(", ") if loop[4] else ():
            alias, name = (self.key(parse(x), self.constants) for x in same.split(" = "))
            if alias != name:
                self.aliases[alias] = name
        first, last = (compiled(x)(self.constants) for x in (loop[2], loop[3]))
        step = 1 if last >= first else -1
        self.letters.add(loop[1])
        return [{**self.constants, loop[1]: at} for at in range(first, last + step, step)]

    # Symbols

    def key(self, tree, env):
        if tree[0] == "entry":
            return self.key(tree[1], env)
        if tree[0] == "∂":
            return ("∂", self.key(tree[2], env), None)
        _, stem, layer, below, _ = tree
        if found := re.fullmatch(r"(.*[^\d_])(\d+)", stem):
            stem, layer = found.groups()
        time = None
        if self.by_letter and stem in "azδwb":
            return ("w" if stem == "w" else stem, below[0], None)
        if below and not self.is_a_book:
            if "T" in self.constants:
                time = compiled(below)(env)
            else:
                layer = below
        key = stem, compiled(layer)(env) if layer else None, time
        if self.is_a_book and stem == "w" and ("W", *key[1:]) in self.values:
            key = ("W", *key[1:])
        return self.aliases.get(key, key)

    def stored(self, key):
        """The array, and the name of each of its axes."""
        if key not in self.values and key[2] is not None:
            self.says("is step")
            assert key[2] >= 1
            whole, names = self.stored((*key[:2], None))
            return whole[:, key[2] - 1], [names[0], *names[2:]]
        assert key in self.values, f"{key} is not defined"
        value = self.values[key]
        if key[0] == "∂" and key not in self.axes:
            return value, self.stored(key[1])[1]
        if key[0] in "xyt" and key not in self.axes:
            names = ["examples", *["positions"] * (value.ndim - 2), "units"]
            is_a_sequence = key[0] == "x" and re.search(r"lookup|\[x[⁽\[]", self.text)
            return value, ["examples", "positions"] if is_a_sequence else names
        return value, [name for _, name in self.axes.get(key, [(0, "?")] * value.ndim)]

    def _declare(self, line, env):
        """Note the shape that stands beside a line."""
        shapes = [x for x in line.remarks if re.match(r"a number|[\dnN] |\d|\(?M\(", x)]
        if not shapes:
            return
        parts = [re.fullmatch(r"(.*?)(?: ([a-z]+?)s?)?", x) for x in shapes[0].split(" × ")]
        parts = [] if shapes[0] == "a number" else parts
        axes = [(compiled(x[1])(env), f"{x[2]}s" if x[2] else "") for x in parts]
        key = self.key(parse(line.left), env)
        axes = axes[::-1] if self.unit_first else axes
        is_data = axes and key[0] != "∂" and key not in self.weights
        if self.in_columns and is_data:
            axes.insert(0, (self.constants[self.count], "examples"))
        self.axes[key] = axes

    def first_index(self, name, letter=""):
        if name == "?":  # A constant has the axes of what it is added to.
            name = {"p": "positions", "q": "offsets"}.get(letter[:1], "units")
        return int(not (name in ("positions", "offsets", "rows") and name in self.from_zero))

    def places(self, tree, env):
        """The array that an entry is in, and the text of its index along each axis."""
        key = self.key(tree, env)
        tree = tree[2] if tree[0] == "∂" else tree
        symbol, texts = (tree[1], [*tree[2]]) if tree[0] == "entry" else (tree, [])
        if self.is_a_book:
            texts = re.findall(r"[a-z]′*|\d", symbol[3])
        subject = key[1] if key[0] == "∂" else key
        if subject not in self.axes and (*subject[:2], 1) in self.axes:
            subject = (*subject[:2], 1)  # Every step has the same shape.
        if subject in self.weights:
            texts = texts[::-1] if self.unit_first else texts
            shape, names = self.values[subject].shape, self.stored(subject)[1]
        elif subject in self.axes:
            shape, names = [n for n, _ in self.axes[subject]], [x for _, x in self.axes[subject]]
        else:
            shape, names = self.stored(subject)[0].shape, self.stored(subject)[1]
        if names[:1] == ["examples"] and (symbol[4] or self.is_a_book or self.in_columns):
            texts.insert(0, symbol[4] or self.example)
        if self.is_a_book:  # A layer's only unit needs no index.
            texts += ["1"] * (len(shape) - len(texts))
            names = ["units"] * len(shape)
        elif len(texts) < len(shape):
            remaining = iter(texts)
            texts = [
                "1" if (n, x) in [(1, ""), (1, "?")] else next(remaining)
                for n, x in zip(shape, names)
            ]
        assert len(texts) == len(shape), f"{tree} has the wrong number of indices"
        return key, texts, shape, names

    def located(self, tree, env):
        key, texts, shape, names = self.places(tree, env)
        at = []
        for text, name in zip(texts, names):
            is_text = isinstance(text, str)
            index = compiled(text)(env) if is_text else int(self.entry(text, env))
            at.append(index - self.first_index(name, text if is_text else ""))
        subject = key[1] if key[0] == "∂" else key
        if self.is_a_book and subject in self.weights and at[0] == -1:  # w₀ is the bias.
            bias = ("b", *subject[1:])
            return ("∂", bias, None) if key[0] == "∂" else bias, tuple(at[1:])
        if not all(0 <= index < length for index, length in zip(at, shape)):
            assert "left out" in self.text, f"{tree} has an index outside its array"
            raise Outside
        return key, tuple(at)

    # One entry at a time

    def entry(self, tree, env):
        kind, *rest = tree
        if kind == "number":
            return rest[0]
        if kind == "index":
            return compiled(rest[0])(env)
        if kind in ("∂", "directly") and tree in env.get("#values", ()):
            return self.entry(env["#values"][tree], env)
        if kind == "symbol":
            letter = re.sub(
                r"(′*)(\d)", lambda x: chr(0x2080 + int(x[2])) + x[1], rest[0] + rest[2]
            )
            if rest[0] in env.get("#arguments", ()):
                return env["#arguments"][rest[0]] ** int(rest[1] or 1)
            if letter in env and not rest[1]:
                return env[letter]
            if rest[0] == "π":
                return math.pi
            if rest[0] in self.augmented and rest[2] and compiled(rest[2])(env) == 0:
                return 1.0
            if self.is_a_power(tree, env):
                return self.entry(("symbol", rest[0], "", *rest[2:]), env) ** int(rest[1])
        if kind in ("symbol", "entry", "∂"):
            key, at = self.located(tree, env)
            return self.stored(key)[0][at]
        if kind == "sum":
            terms = [*self.kept((sign, x, env) for sign, x in rest)]
            if not terms:
                raise Outside
            return sum(terms)
        if kind == "beside":
            first = self.entry(rest[0], env)
            return first and first * self.entry(rest[1], env)
        if kind == "/":
            first = self.entry(rest[0], env)
            return first and first / self.entry(rest[1], env)
        if kind == "power":
            return self.entry(rest[0], env) ** rest[1]
        if kind == "tuple":
            return np.array([self.entry(x, env) for x in rest])
        if kind == "test":
            sides = [self.entry(x, env) for x in rest[::2]]
            return float(
                all(TESTS[x](*sides[at : at + 2]).all() for at, x in enumerate(rest[1::2]))
            )
        if kind == "call":
            assert rest[0] in self.functions, f"{rest[0]} is not defined"
            return float(self.functions[rest[0]](*(self.entry(x, env) for x in rest[1])))
        if kind == "Σ":  # Only a sum over the examples may leave its limits to the heading.
            assert rest[0] == self.example, f"the sum over {rest[0]!r} has no limits"
            return self.over("Σ", [(rest[0], "1", self.count)], rest[1], env)
        assert kind == "over", f"{kind} has no place in index form"
        return self.over(*rest, env)

    def is_a_power(self, tree, env):
        """In x², the 2 is no layer's number."""
        key = self.key(tree, env)
        return tree[2].isdigit() and (*key[:2], None) not in self.values and key not in self.values

    def kept(self, terms):
        for sign, tree, env in terms:
            try:
                yield sign * self.entry(tree, env)
            except Outside:
                continue

    def over(self, name, spans, body, env):
        letters = [letter for letter, _, _ in spans]
        assert not set(letters) & set(env), f"{letters} already has a meaning"
        self.letters.update(letters)
        for letter in set(letters) - {self.example}:
            assert mentions(body, letter), f"the term of the sum has no {letter}"
        ranges = [range(int(low), compiled(high)(env) + 1) for _, low, high in spans]
        found = {
            at: x
            for at in itertools.product(*ranges)
            for x in self.kept([(1, body, env | dict(zip(letters, at)))])
        }
        if name == "argmax":
            self.says("argmax is")
            return np.squeeze(max(found, key=found.get))
        return {"Σ": sum, "max": max, "min": min}[name](found.values())

    def free_indices(self, texts, line, env, shape):
        """The values of each letter on the left: as stated, or as its place on the right shows."""
        stated = [
            x
            for remark in line.remarks
            if remark.startswith("for ")
            for x in remark[4:].split("; ")
        ]
        spans = filter(None, (re.fullmatch(r"(\S+) = (\d+)(?:.* (\d+))?", x) for x in stated))
        ranges = {x[1]: range(int(x[2]), int(x[3] or x[2]) + 1) for x in spans}
        for text, length in zip(texts, shape):
            for letter in re.findall(INDEX, text):
                if letter == self.example:
                    ranges[letter] = range(1, self.constants[self.count] + 1)
                elif self.is_a_book:
                    ranges[letter] = range(
                        int(not any(f"({letter} ≥ 0" in x for x in line.remarks)), length + 1
                    )
                elif letter not in ranges:
                    ranges[letter] = self.range_on_the_right(letter, parse(line.rights[-1]), env)
        assert not set(ranges) & set(env), f"{set(ranges)} already has a meaning"
        self.letters.update(ranges)
        return [env | dict(zip(ranges, at)) for at in itertools.product(*ranges.values())]

    def range_on_the_right(self, letter, right, env):
        found = set()
        for tree in branches(right):
            if tree[0] == "entry" and (letter in tree[2] or letter == tree[1][4]):
                _, texts, shape, names = self.places(tree, {**dict.fromkeys("tτpvu", 1), **env})
                first = self.first_index(names[texts.index(letter)], letter)
                found.add(range(first, first + shape[texts.index(letter)]))
        assert len(found) == 1, f"the range of {letter} is not clear"
        return found.pop()

    def by_entries(self, line, env):
        left, key = parse(line.left), self.key(parse(line.left), env)
        _, texts, shape, _ = self.places(left, env)
        values = [x[1:-1] for x in line.remarks if re.match(r"\(+∂", x)]
        pairs = [x.split(" = ", 1) for remark in values for x in re.split(r", (?=\(?∂)", remark)]
        env = env | {"#values": {parse(name): parse(value) for name, value in pairs}}
        results = {}
        for own in self.free_indices(texts, line, env, shape):
            rights = [parse(x) for x in line.rights if not self.is_a_definition(x, line)]
            rows = [sum(self.kept([(1, x, own)])) for x in rights]
            assert_allclose(rows, rows[-1], 1e-7, 1e-9, err_msg=f"the rows of {line.left} differ")
            key, at = self.located(left, own)
            subject = key[1] if key[0] == "∂" else key
            whole = self.values[subject].shape if subject in self.weights else shape
            results.setdefault(key, np.full(whole, np.nan))[at] = rows[-1]
        return results

    def is_a_definition(self, right, line):
        """Such as the first row of s = −∂L/∂a = …"""
        is_a_derivative = re.fullmatch(r"−?∂[^ ]*", right)
        return is_a_derivative and right == line.rights[0] and not line.left.startswith("∂")

    # Whole arrays

    def array(self, key):
        value, names = self.stored(key)
        has_rows = names[:1] == ["examples"]
        if self.in_columns and value.ndim:
            return (
                Each(Array(x[:, None]) for x in value)
                if has_rows
                else Array(np.atleast_2d(value).T)
            )
        if "heads" not in names:
            return Array(value, has_rows)
        if not has_rows:
            part = ", ".join(re.escape(":") if x != "heads" else r"\w" for x in names)
            stem = (key[1] if key[0] == "∂" else key)[0]
            assert re.search(rf"part \[{part}\] of .*{stem}", self.text)
        return Each(Array(x, has_rows) for x in np.moveaxis(value, names.index("heads"), 0))

    def matrix(self, tree, env):
        kind, *rest = tree

        def of(x):
            return self.matrix(x, env)

        if tree in self.legends:
            return self.by_legend(self.legends[tree], env)
        if kind == "number":
            return number(rest[0])
        if kind == "symbol" and self.is_a_power(tree, env):
            return of(("power", ("symbol", rest[0], "", *rest[2:]), int(rest[1])))
        if kind in ("symbol", "∂"):
            return self.array(self.key(tree, env))
        if kind == "sum":
            signs = [sign for sign, _ in rest]
            return entrywise(lambda *x: sum(map(np.multiply, signs, x)), *(of(x) for _, x in rest))
        if kind == "⊙":
            self.says("⊙ multiplies")
        if kind in ("⊙", "/"):
            return entrywise({"⊙": np.multiply, "/": np.divide}[kind], *map(of, rest))
        if kind == "power":
            return entrywise(lambda x: x ** rest[1], of(rest[0]))
        if kind == "test":
            return entrywise(TESTS[rest[1]], of(rest[0]), of(rest[2]))
        if kind == "beside":
            return mapped(self.product, *map(of, rest))
        if kind == "ᵀ":
            return mapped(lambda x: Array(x.data.mT, x.has_rows and x.data.ndim > 2), of(rest[0]))
        if kind == "columns":
            self.says("as in NumPy")
            return Array(of(rest[0]).data[:, rest[1] : rest[2]], True)
        if kind == "as":
            self.says("(X as a shape)")
            return Array(of(rest[0]).data.reshape([compiled(n)(env) for n in rest[1]]), True)
        if kind == "for each of":
            return self.repeated(of(rest[0]), [x.split() for x in rest[1]])
        if kind == "list":
            return self.joined(rest[0], env)
        if kind == "call":
            return self.call(*rest, env)
        if kind == "over":
            ((letter, low, high),) = rest[1]
            return self.over_time(letter, int(low), compiled(high)(env), rest[2], env)
        assert kind in ("Σ", "mean"), f"{tree} is not defined"
        if rest[0] in ("t", "τ"):
            self.says(f"{rest[0]} runs from 1 to T")
            return self.over_time(rest[0], 1, env["T"], rest[1], env)
        return self.reduced(np.sum if kind == "Σ" else np.mean, rest[0], of(rest[1]))

    def product(self, a, b):
        if not (a.data.ndim and b.data.ndim):
            return entrywise(np.multiply, a, b)
        if max(a.data.ndim, b.data.ndim) > 2:
            self.says("last two axes")
        return Array(a.data @ b.data, a.has_rows or (b.has_rows and b.data.ndim > 2))

    def repeated(self, x, axes):
        if axes[0][1].startswith("head"):
            return Each([x] * int(axes[0][0]))
        return entrywise(np.multiply, x, Array(np.ones([1, *(int(n) for n, _ in axes), 1]), True))

    def joined(self, items, env):
        if ("…",) not in items:
            self.says("side by side")
            return Array(np.concatenate([self.matrix(x, env).data for x in items], -1), True)
        self.says("sequence of the steps")
        first, _, last = items
        steps = [self.matrix(at_step(first, last, t, env), env) for t in range(env["T"])]
        return Array(np.stack([x.data for x in steps], 1), True)

    def call(self, name, arguments, env):
        if name == "concatenate":
            parts = [self.matrix(x, env).data for x in arguments[0][1]]
            return Array(np.concatenate(parts, arguments[1][1]), True)
        if name == "stack":
            parts = [self.matrix(x, env).data for x in arguments[0][1]]
            return Array(np.stack(parts, arguments[1][1]), True)
        if name == "ones":
            shape = [int(self.entry(x, env)) for x in arguments]
            return Array(np.ones(shape), arguments[0][0] == "symbol")
        x = self.matrix(arguments[0], env)
        if arguments[-1][0] == "axis":
            self.says("axis=0 is")
            return Array(getattr(np, name)(x.data, arguments[-1][1]), True)
        if name in ("flat", "each", "softmax"):
            self.says(f"{name}(X)")
        if name in ("flat", "each"):
            return Array(x.data.reshape(len(x.data), -1), True) if name == "flat" else x
        if name == "softmax":
            axis = 0 if self.in_columns else -1
            return entrywise(lambda a: np.exp(a) / np.exp(a).sum(axis, keepdims=True), x)
        assert name in self.functions, f"{name} is not defined"
        return entrywise(self.functions[name], x, *(self.matrix(y, env) for y in arguments[1:]))

    def over_time(self, letter, low, high, body, env):
        assert letter not in env and mentions(body, letter)
        terms = [self.matrix(body, env | {letter: t}) for t in range(low, high + 1)]
        return entrywise(lambda *x: sum(x), *terms)

    def reduced(self, function, letters, x):
        if not letters:
            self.says("a bare Σ")
            return number(sum(y.data.sum() for y in (x if isinstance(x, Each) else [x])))
        self.letters.update(letters.split(","))
        kinds = {self.kinds[letter] for letter in letters.split(",")}
        if kinds & {"heads", "examples" * self.in_columns}:
            if self.in_columns or isinstance(x, Each):
                x = entrywise(lambda *parts: sum(parts), *x)
            kinds -= {"heads", "examples"} if self.in_columns else {"heads"}

        def one(x):
            data = x.data
            if "row" in kinds:
                data = function(data, 0 if self.in_columns else -1, keepdims=True)
            axes = [*range(1, data.ndim - 1)] * ("positions" in kinds) + [0] * ("examples" in kinds)
            assert x.has_rows or not axes, "there are no examples to sum over"
            return Array(function(data, tuple(axes)), x.has_rows and "examples" not in kinds)

        return mapped(one, x)

    def by_legend(self, line, env):
        texts = parse(line.left)[2]
        rounds = self.free_indices(texts, line, env, [0] * len(texts))
        places = np.array([[compiled(x)(own) for x in texts] for own in rounds])
        places -= places.min(0)
        result = np.full(places.max(0) + 1, np.nan)
        for at, own in zip(places, rounds):
            result[tuple(at)] = self.entry(parse(line.rights[0]), own)
        return Array(
            result, self.kinds.get(texts[0], "examples" * (texts[0] in "ivn")) == "examples"
        )

    def by_matrices(self, line, env):
        key = self.key(parse(line.left), env)
        rights = [x for x in line.rights if not self.is_a_definition(x, line)]
        value, axes = self.matrix(parse(rights[-1]), env), self.axes.get(key)
        if isinstance(value, Each) and len(value) == 1 and not self.in_columns:
            (value,) = value  # One head needs no sum.
        if isinstance(value, Each):
            names = [name for _, name in axes]
            data = np.stack([x.data for x in value], 0 if self.in_columns else names.index("heads"))
        else:
            data = value.data.T if self.in_columns else value.data
        if axes is not None and data.ndim:
            shape = [n for n, _ in axes]
            assert [n for n in shape if n > 1] == [n for n in data.shape if n > 1], line.left
            return {key: data.reshape(shape)}
        return {key: np.broadcast_to(data, [n for n, _ in axes]) if axes else data}

    # Lines

    def _work(self, line, env):
        left = parse(line.left)
        if re.fullmatch(r"[\[\]−\d., e]*", line.rights[0]) and left[0] == "symbol":
            value = np.array(eval(line.rights[0].replace("−", "-")), float)
            key = self.key(left, env)
            results = {key: np.broadcast_to(value, [n for n, _ in self.axes.get(key, ())])}
        elif self.is_indexed or "[" in line.left or (self.in_columns and len(line.rights) > 2):
            results = self.by_entries(line, env)
        else:
            results = self.by_matrices(line, env)
        for key, value in results.items():
            known = self.updated if line.is_update else self.values
            assert not np.isnan(value).any(), f"{line.left} does not give every entry"
            if key in known:
                assert "for all entries at once" in line.remarks, f"{key} has two meanings"
                assert_allclose(known[key], value, 1e-7, 1e-9, err_msg=f"{key}'s entries differ")
            known[key] = value
            # The last factor of a chain says what this signal is the derivative for.
            derivatives = [x for x in branches(parse(line.rights[0])) if x[0] == "∂"]
            if left[0] != "∂" and derivatives and len(line.rights) > 1:
                subject = self.key(derivatives[-1][2], env)
                self.values["∂", subject, None] = self.sign * value


@functools.cache
def mentions(tree, letter):
    texts = [x for part in branches(tree) for x in part if isinstance(x, str)]
    texts += [plain(part[1] + part[3]) for part in branches(tree) if part[0] == "symbol"]
    indices = {plain(x) for text in texts for x in re.findall(r"[a-zτ][₀-₉\d]*′*", text)}
    is_primed_first = re.sub(r"([₀-₉])(′+)", r"\2\1", letter)
    return (
        bool({plain(letter), plain(is_primed_first)} & indices) or plain(is_primed_first) in texts
    )


def at_step(first, last, step, env):
    """The tree between these two of a sequence, with each time moved so many steps on."""
    if not isinstance(first, tuple):
        return first
    if first[0] == "symbol" and first[3]:
        start, end = (compiled(x[3])(env) for x in (first, last))
        return (*first[:3], str(start + step * int(np.sign(end - start))), first[4])
    return tuple(at_step(a, b, step, env) for a, b in zip(first, last))
