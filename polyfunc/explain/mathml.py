"""Programs as MathML Core, which browsers typeset with no script and no network."""

import html
import re

from polyfunc.explain.escaping import GREEK
from polyfunc.explain.latex import SUBSCRIPTED
from polyfunc.explain.notation import Binding, Notation, Piece, decimal, legible
from polyfunc.language import optional, standard
from polyfunc.language.loops import Kind
from polyfunc.language.program import Call, Lookup, Program, Sum
from polyfunc.language.types import Type

_SPACE = '<mspace width="0.25em"></mspace>'
_FOLDS = {Kind.SUM: "&sum;", Kind.PRODUCT: "&prod;"}
_FENCES = {standard.absolute: ("|", "|"), optional.floor: ("&lfloor;", "&rfloor;")}
_NAMES = {standard.log: "ln", optional.gamma: "Γ"}


def tag(name: str, *children: str) -> str:
    """An element, with each child as one argument."""
    return f"<{name}>{''.join(f'<mrow>{child}</mrow>' for child in children)}</{name}>"


def sign(symbol: str) -> str:
    return f'<mo form="infix">{symbol}</mo>'


def text(words: str) -> str:
    return f"<mtext>{html.escape(words)}</mtext>"


def _word(word: str) -> str:
    return _SPACE + text(word) + _SPACE


def _script(place: str) -> str:
    """A subscript such as t-1."""
    return text("\N{MINUS SIGN}").join(
        f"<mn>{part}</mn>" if part.isdigit() else f"<mi>{part}</mi>" for part in place.split("-")
    )


class MathML(Notation):
    pi = "<mi>&pi;</mi>"
    times, plus, minus = sign("&sdot;"), sign("+"), sign("&minus;")
    negative = '<mo form="prefix">&minus;</mo>'

    def name(self, name: str) -> str:
        match = SUBSCRIPTED.fullmatch(name)
        if not match:
            return text(name)
        letter, subscript = f"<mi>{GREEK.get(match[1], match[1])}</mi>", match[2] or match[3]
        return tag("msub", letter, _script(subscript)) if subscript else letter

    def label(self, label: str) -> str:
        return text(f"“{label}”")

    def _lookup(self, node: Lookup) -> Piece:
        return Piece(tag("msub", self.name(node.name), self.name(node.column.name)))

    def whole(self, number: int) -> Piece:
        return Piece(f"<mn>{number}</mn>")

    def magnitude(self, value: float) -> Piece:
        mantissa, _, exponent = decimal(legible(value)).partition("e")
        if not exponent:
            return Piece(f"<mn>{mantissa}</mn>")
        power = tag("msup", "<mn>10</mn>", f"<mn>{exponent.replace('-', '&minus;')}</mn>")
        return Piece(f"<mn>{mantissa}</mn>{sign('&times;')}{power}", Binding.PRODUCT)

    def brackets(self, text: str, opening: str = "(", closing: str = ")") -> str:
        return f"<mrow><mo>{opening}</mo><mrow>{text}</mrow><mo>{closing}</mo></mrow>"

    def fraction(self, above: Piece, below: Piece) -> Piece:
        return Piece(tag("mfrac", above.text, below.text), Binding.PRODUCT)

    def root(self, of: Piece) -> Piece:
        return Piece(tag("msqrt", of.text))

    def raised(self, base: str, exponent: Piece) -> str:
        ratio = re.fullmatch(tag("mfrac", *[r"(<mn>\d+</mn>)"] * 2), exponent.text)
        return tag("msup", base, text("/").join(ratio.groups()) if ratio else exponent.text)

    def call(self, node: Call, args: list[str]) -> str:
        primitive = node.primitive
        if primitive is standard.choose:
            rows = [(args[1], _word("if") + args[0]), (args[2], _word("otherwise"))]
            cells = "".join(f"<mtr>{tag('mtd', a)}{tag('mtd', b)}</mtr>" for a, b in rows)
            return self.brackets(f"<mtable>{cells}</mtable>", "{", "}")
        if primitive in _FENCES:
            return self.brackets(args[0], *_FENCES[primitive])
        if operator := primitive.operator:
            return (_word(operator) if operator.isalpha() else sign(html.escape(operator))).join(
                args
            )
        return self._function(_NAMES.get(primitive, primitive.name), args)

    def _function(self, name: str, args: list[str]) -> str:
        return text(name) + self.brackets("<mo>,</mo>".join(args))

    def filled(self, name: str, value: str) -> str:
        return self._function("fillna", [name, value])

    def reading(self, reader: str, vector: str) -> str:
        return self._function(reader, [vector])

    def lag(self, text: str, steps: str) -> str:
        return self.element(text, f"t-{steps}")

    def change(self, word: str, of: Piece, time: str) -> Piece:
        delta, inner = text("Δ"), self.bound(of, Binding.ATOM)
        if word == "diff":
            return Piece(delta + inner, Binding.PRODUCT)
        if word == "second_rate":
            delta, time = (tag("msup", each, "<mn>2</mn>") for each in (delta, time))
        return self.fraction(Piece(delta + inner), Piece(text("Δ") + time))

    def element(self, name: str, place: str) -> str:
        return tag("msub", name, _script(place))

    def fold(self, kind: Kind, body: Piece, first: int, last: int, bound: str) -> Piece:
        start, end = f"<mi>i</mi>{sign('=')}<mn>{first}</mn>", f"<mn>{last}</mn>"
        if kind in _FOLDS:
            limits = f"<mo>{_FOLDS[kind]}</mo><mrow>{start}</mrow>{end}"
            term = self.bound(body, Binding.PRODUCT)
            return Piece(self.brackets(f"<munderover>{limits}</munderover>{term}"))
        what = text("running sum of") + _SPACE + body.text + sign("&gt;") + bound
        word = tag("munder", text(kind.word.replace("_", " ")), start + text("…") + end)
        return Piece(word + self.brackets(what if bound else body.text), Binding.POWER)

    def recurrence(self, step: str, start: str) -> str:
        now, first = (self.element("<mi>s</mi>", place) for place in "t0")
        rule = f"{now}{sign(':')}{now}{sign('=')}{step}<mo>,</mo>{_SPACE}"
        return self.brackets(rule + first + sign("=") + self.element(start, "0"), "[", "]")

    def parts(self, program: Program) -> list[str]:
        """The program in pieces between which a line may break, as MathML itself never does."""
        if isinstance(program, Sum):
            rest = [self._term(term) for term in program.args[1:]]
            return [
                self.bound(self.piece(program.args[0]), Binding.SUM),
                *(
                    (self.minus if negative else self.plus) + self.bound(term, Binding.PRODUCT)
                    for negative, term in rest
                ),
            ]
        if not (isinstance(program, Call) and program.primitive.operator):
            return [self.write(program)]
        left, right = (
            [self.brackets(self.write(arg))] if _is_other_logic(arg, program) else self.parts(arg)
            for arg in program.args
        )
        return [*left, self.call(program, ["", right[0]]), *right[1:]]


def _is_other_logic(arg: Program, parent: Call) -> bool:
    if not (isinstance(arg, Call) and arg.primitive.operator):
        return False
    return arg.primitive is not parent.primitive and arg.args[0].type is Type.BOOLEAN


def math(*parts: str) -> str:
    return "<wbr>".join(f'<math displaystyle="true">{part}</math>' for part in parts)
