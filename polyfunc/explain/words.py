"""Programs as English phrases."""

from polyfunc.explain.notation import Binding, Piece, filled_in, legible
from polyfunc.explain.text import Text
from polyfunc.language import standard
from polyfunc.language.loops import Kind
from polyfunc.language.program import Call
from polyfunc.language.types import Type

_FOLDS = {
    Kind.SUM: "the sum of #1",
    Kind.COUNT: "the number of times that #1",
    Kind.PRODUCT: "the product of #1",
    Kind.MAX: "the largest value of #1",
    Kind.MIN: "the smallest value of #1",
    Kind.ARGMAX: "the first i at which #1 is largest",
    Kind.ARGMIN: "the first i at which #1 is smallest",
    Kind.STEPS: "the number of steps until the running sum of #1 is above #2",
}
_CHANGES = {
    "diff": "the change in #1 since the row before",
    "rate": "the change in #1 per unit of #2",
    "second_rate": "the second derivative of #1 along #2",
}
# A phrase such as "the sine of x" would swallow what follows it, so among others it is bracketed.
_PHRASE = Binding.SUM


class Words(Text):
    times, plus, minus, negative = " times ", " plus ", " minus ", "minus "

    def name(self, name: str) -> str:
        return name if name.isidentifier() else self.label(name)

    def magnitude(self, value: float) -> Piece:
        return super().magnitude(legible(value))

    def fraction(self, above: Piece, below: Piece) -> Piece:
        if above.text.isdigit() and below.text.isdigit():
            return Piece(f"{above.text}/{below.text}")
        top, bottom = self.bound(above, Binding.PRODUCT), self.bound(below, Binding.POWER)
        return Piece(f"{top} divided by {bottom}", Binding.PRODUCT)

    def root(self, of: Piece) -> Piece:
        return Piece(f"the square root of {self.bound(of, Binding.ATOM)}", _PHRASE)

    def raised(self, base: str, exponent: Piece) -> str:
        power = f"to the power {self.bound(exponent, Binding.ATOM)}"
        return f"{base} " + {"2": "squared", "3": "cubed"}.get(exponent.text, power)

    def call(self, node: Call, args: list[str]) -> str:
        template = node.primitive.words
        return super().call(node, args) if template is None else filled_in(template, args)

    def _call(self, node: Call) -> Piece:
        if node.primitive.operator or not node.primitive.words:
            return super()._call(node)
        is_bare = node.primitive is standard.choose
        args = [
            self.write(arg)
            if is_bare and arg.type is Type.BOOLEAN
            else self.bound(self.piece(arg), Binding.PRODUCT if is_bare else Binding.ATOM)
            for arg in node.args
        ]
        return Piece(self.call(node, args), Binding.LOGIC if is_bare else _PHRASE)

    def filled(self, name: str, value: str) -> str:
        """An account states the rule for gaps in a sentence of its own."""
        return name

    def lag(self, text: str, steps: str) -> str:
        return f"({text}, {steps} row{'s' * (steps != '1')} earlier)"

    def change(self, word: str, of: Piece, time: str) -> Piece:
        return Piece(filled_in(_CHANGES[word], [self.bound(of, Binding.ATOM), time]), _PHRASE)

    def fold(self, kind: Kind, body: Piece, first: int, last: int, bound: str) -> Piece:
        what = filled_in(_FOLDS[kind], [body.text, bound])
        return Piece(f"{what}, for i from {first} to {last}", Binding.LOGIC)

    def recurrence(self, step: str, start: str) -> str:
        return f"(a running value s that starts at {start}, and on each row t becomes {step})"
