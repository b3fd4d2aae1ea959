"""Parses a printed formula as a person reads it, knowing nothing of how it was printed."""

import functools
import re
import unicodedata

SUB, SUP = "₀-₉₊₋₌ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", "⁰¹²³⁴-⁹⁺⁻ⁱʲᵏˡᵐⁿᵖʳᵗᵘᵛˣᴰᴷᴸᴹᴺ"
LETTER = "A-Za-zŷα-ωΦ"
TIME = "[TDτ](?:[+−][\\dtτ]+)*"
SYMBOL = re.compile(
    rf"(?P<stem>[{LETTER}]\u0302?(?:[a-z\d]|_(?!{TIME}(?![a-z_])|\()[{LETTER}\d]\u0302?)*)(?P<prime>′*)"
    rf"(?P<layer>⁽[⁰¹²³⁴-⁹⁺⁻ˡᴰᴸ]+⁾|[⁰¹²³⁴-⁹⁺⁻ˡᴸ]+)?(?:⁽(?P<example>[ⁱᵛᵘ]′*)⁾)?"
    rf"(?:_(?P<late>{TIME})|_\((?P<long>[^)]*)\)|(?P<below>[{SUB}][{SUB}′]*(?:,[{SUB}][{SUB}′]*)*))?"
)
SIGMA = re.compile(
    rf"(Σ|max|min|argmax)_\(([^)]*…[^ ]*)\) |Σ_(τ) |Σ([{SUB},′]*)([{SUP}ᵀ⁽⁾]*) |(mean)([{SUB},]+)"
)
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?|½")
TESTS = " > ", " < ", " ≤ ", " ≥ ", " = ", " ≠ "


def plain(text):
    """Small letters at full size."""
    return unicodedata.normalize("NFKC", text or "").replace("−", "-")


@functools.cache
def parse(text):
    parser = Parser(text)
    tree = parser.test()
    assert parser.at == len(text), f"cannot read {text[parser.at :]!r} in {text!r}"
    return tree


class Parser:
    """Side by side binds tightest, then Σ, then ⊙ and /, and then + and −. A tree is tuples."""

    def __init__(self, text):
        self.text, self.at, self.bars = text, 0, 0

    def take(self, *choices):
        for choice in choices:
            if self.text.startswith(choice, self.at):
                self.at += len(choice)
                return choice

    def match(self, pattern):
        if found := re.compile(pattern).match(self.text, self.at):
            self.at = found.end()
        return found

    def expect(self, closer):
        assert self.take(closer), f"{closer!r} is missing at {self.text[self.at :]!r}"

    def test(self):
        parts = [self.sum()]
        while sign := self.take(*TESTS):
            parts += [sign.strip(), self.sum()]
        return parts[0] if len(parts) == 1 else ("test", *parts)

    def sum(self):
        terms = [(-1 if self.take("−") else 1, self.elementwise())]
        while sign := self.take(" + ", " − "):
            terms.append((1 if "+" in sign else -1, self.elementwise()))
        return terms[0][1] if [x[0] for x in terms] == [1] else ("sum", *terms)

    def elementwise(self):
        tree = self.beside()
        while sign := self.take(" ⊙ ", " / "):
            tree = (sign.strip(), tree, self.beside() if "⊙" in sign else self.postfix())
        return tree

    def beside(self):
        found = SIGMA.match(self.text, self.at)
        if found and not found[6]:
            self.at = found.end()
            if found[1]:
                spans = [re.fullmatch(r"(.+)=(\d+)…(.+)", x).groups() for x in found[2].split(",")]
                return ("over", found[1], tuple(spans), self.beside())
            letters, _, low = plain(found[3] or found[4]).partition("=")
            assert bool(low) == bool(found[5]), f"{found[0]} has only one limit"
            if low:
                return ("over", "Σ", ((letters, low, plain(found[5])),), self.beside())
            return ("Σ", letters, self.beside())
        tree = self.postfix()
        if sign := self.match(r" [⋆∗⋄][₀-₉]* "):
            return ("sign", sign[0], tree, self.postfix())
        while self.match(r" · | (?![-+−⊙/=<>≤≥≠×]|as |for )"):
            starts_a_sum = (found := SIGMA.match(self.text, self.at)) and not found[6]
            tree = ("beside", tree, self.beside() if starts_a_sum else self.postfix())
        return tree

    def postfix(self):
        tree = self.atom()
        while found := self.match(r"ᵀ|⁻?[⁰¹²³⁴-⁹]+|\[:, (\d+):(\d+)\]|\["):
            if found[0] == "[":
                tree = ("entry", tree, self.indices())
            elif found[1]:
                tree = ("columns", tree, int(found[1]), int(found[2]))
            else:
                tree = ("ᵀ", tree) if found[0] == "ᵀ" else ("power", tree, int(plain(found[0])))
        return tree

    def indices(self):
        """Each is the text of a whole number, such as 2p+q, or the tree of an entry."""
        found = []
        while not found or self.take(","):
            text = self.match(r"[^,\[\]]+(?=[,\]])")
            found.append(text[0] if text else self.postfix())
        self.expect("]")
        return tuple(found)

    def listed(self):
        items = [self.test()]
        while self.take(", "):
            items.append(self.test())
        return tuple(items)

    def atom(self):
        if found := self.match(r"\((∂[^ ]*), directly\)"):
            return ("directly", parse(found[1]))
        if self.take("("):
            items = self.listed()
            if found := self.match(r" (as|for each of) ([^)]*)"):
                items = [(found[1], items[0], tuple(found[2].split(" × ")))]
            self.expect(")")
            return items[0] if len(items) == 1 else ("tuple", *items)
        if opener := self.take("[", "|"):
            items = self.listed()
            self.expect({"[": "]", "|": "|"}[opener])
            if opener == "|":
                return ("call", "abs", items)
            return items[0] if items[0][0] == "test" else ("list", items)
        if self.take("√"):
            return ("call", "sqrt", (self.atom(),))
        if self.take("…"):
            return ("…",)
        if self.take("∂"):
            top = self.postfix()
            self.expect("/∂")
            return ("∂", top, self.postfix())
        if found := self.match(r"axis=(\d|\([\d, ]*\))"):
            return ("axis", eval(found[1]))
        if found := self.match(r"\d+[a-z][₀-₉]*′*"):
            return ("index", found[0])
        if found := self.match(NUMBER):
            return ("number", 0.5 if found[0] == "½" else float(found[0]))
        if (found := SIGMA.match(self.text, self.at)) and found[6]:
            self.at = found.end()
            return ("mean", plain(found[7]), self.atom())
        found = self.match(SYMBOL)
        assert found, f"cannot read {self.text[self.at :]!r}"
        if self.take("("):
            items = self.listed()
            self.expect(")")
            return ("call", found[0], items)
        below = plain(found["late"] or found["long"] or found["below"])
        layer = plain(found["layer"]).strip("()")
        return ("symbol", found["stem"] + found["prime"], layer, below, plain(found["example"]))
