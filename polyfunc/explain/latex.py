"""Programs as LaTeX for math mode. It needs only the amsmath package."""

import re
from collections.abc import Mapping, Sequence

from polyfunc.explain.escaping import GREEK, escape
from polyfunc.explain.notation import Binding, Notation, Piece, decimal, filled_in
from polyfunc.language.loops import Kind
from polyfunc.language.program import Call, Lookup, Parameter, Program, Sum, lookups_of

# A column named pi must not look like the number.
_NAMED = "|".join(name for name in GREEK if name != "pi")
SUBSCRIPTED = re.compile(rf"({_NAMED}|[A-Za-z])(?:_?(\d+)|_([A-Za-z]))?", re.ASCII)
_FOLDS = {
    Kind.SUM: r"\sum",
    Kind.PRODUCT: r"\prod",
    Kind.MAX: r"\max",
    Kind.MIN: r"\min",
    Kind.ARGMAX: r"\operatorname{argmax}",
    Kind.ARGMIN: r"\operatorname{argmin}",
}


class Latex(Notation):
    pi = r"\pi"
    times = r" \, "

    def name(self, name: str) -> str:
        match = SUBSCRIPTED.fullmatch(name)
        if not match:
            return rf"\text{{{escape(name)}}}"
        letter, subscript = match[1], match[2] or match[3]
        return "\\" * (len(letter) > 1) + letter + (f"_{{{subscript}}}" if subscript else "")

    def label(self, label: str) -> str:
        return rf"\text{{{escape(label)}}}"

    def magnitude(self, value: float) -> Piece:
        mantissa, _, exponent = decimal(value).partition("e")
        if not exponent:
            return Piece(mantissa)
        return Piece(rf"{mantissa} \times 10^{{{exponent}}}", Binding.PRODUCT)

    def brackets(self, text: str) -> str:
        return rf"\left({text}\right)"

    def product(self, factors: list[Piece]) -> Piece:
        """A space would run two numbers together, so a number after a factor gets a dot."""
        text, binding = super().product(factors)
        return Piece(re.sub(r" \\, (?=\d)", r" \\cdot ", text), binding)

    def fraction(self, above: Piece, below: Piece) -> Piece:
        return Piece(rf"\frac{{{above.text}}}{{{below.text}}}", Binding.PRODUCT)

    def root(self, of: Piece) -> Piece:
        return Piece(rf"\sqrt{{{of.text}}}")

    def raised(self, base: str, exponent: Piece) -> str:
        return f"{base}^{{{exponent.text}}}"

    def call(self, node: Call, args: list[str]) -> str:
        template = node.primitive.latex
        if template is None:
            return self._operator(node.primitive.name, args)
        for place, arg in enumerate(node.args, 1):
            if not arg.args and self.piece(arg).binding is Binding.ATOM:
                template = template.replace(rf"{{\left(#{place}\right)}}", f"{{#{place}}}")
        return filled_in(template, args)

    def filled(self, name: str, value: str) -> str:
        return self._operator("fillna", [name, value])

    def reading(self, reader: str, vector: str) -> str:
        return self._operator(reader, [vector])

    def lag(self, text: str, steps: str) -> str:
        return f"{{{text}}}_{{t-{steps}}}"

    def change(self, word: str, of: Piece, time: str) -> Piece:
        inner = self.bound(of, Binding.ATOM)
        if word == "diff":
            return Piece(rf"\Delta {inner}", Binding.POWER)
        order = "^{2}" if word == "second_rate" else ""
        return self.fraction(Piece(rf"\Delta{order} {inner}"), Piece(rf"\Delta {{{time}}}{order}"))

    def element(self, name: str, place: str) -> str:
        return f"{{{name}}}_{{{place}}}"

    def fold(self, kind: Kind, body: Piece, first: int, last: int, bound: str) -> Piece:
        term, span = self.bound(body, Binding.PRODUCT), rf"{first} \le i \le {last}"
        if kind is Kind.COUNT:
            return Piece(rf"\#\left\{{{span} : {body.text}\right\}}")
        if kind is Kind.STEPS:
            passed = rf"\sum_{{i={first}}}^{{n}} {term} > {bound}"
            return Piece(rf"\min\left\{{n : {passed} \lor n = {last}\right\}}")
        limits = (
            f"_{{i={first}}}^{{{last}}}" if kind in (Kind.SUM, Kind.PRODUCT) else f"_{{{span}}}"
        )
        return Piece(self.brackets(f"{_FOLDS[kind]}{limits} {term}"))

    def recurrence(self, step: str, start: str) -> str:
        return rf"\left[s_{{t}} : s_{{t}} = {step},\; s_{{0}} = {self.element(start, '0')}\right]"

    def tables(self, programs: Sequence[Program]) -> str:
        """What follows formulas that have lookups: a table for each category."""
        lookups = lookups_of(Sum(tuple(programs)))
        categories = dict.fromkeys(node.column.index for node in lookups)
        tables = (self._table([n for n in lookups if n.column.index == k]) for k in categories)
        return "".join(rf" \qquad {table}" for table in tables)

    def _table(self, lookups: list[Lookup]) -> str:
        """A row for each level of their category, and one for any other."""
        category = lookups[0].column
        labels = [*map(self.label, category.levels), r"\textit{any other}"]
        columns = [[self.name(category.name), *labels]] + [
            [self.name(node.name), *(self.write(Parameter(v)) for v in (*node.values, node.value))]
            for node in lookups
        ]
        head, *rows = (" & ".join(row) for row in zip(*columns, strict=True))
        body = r" \\ ".join(rows)
        return rf"\begin{{array}}{{l{'r' * len(lookups)}}} {head} \\ \hline {body} \end{{array}}"

    def _operator(self, name: str, args: list[str]) -> str:
        word = escape(name) if name.isascii() else self.label(name)  # accents need text mode
        return rf"\operatorname{{{word}}}" + self.brackets(", ".join(args))


def to_latex(program: Program, symbols: Mapping[int, str] | None = None) -> str:
    """The formula and, unless its constants go by `symbols`, the table of its lookups."""
    writer = Latex(symbols)
    return writer.write(program) + ("" if symbols else writer.tables([program]))
