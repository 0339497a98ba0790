"""Programs as plain text, in the syntax of Python's arithmetic."""

import json
from collections.abc import Mapping

from polyfunc.explain.notation import Binding, Notation, Piece, decimal
from polyfunc.language.program import Call, Program
from polyfunc.language.standard import STANDARD

# A column with one of these names is quoted, so that it cannot be read as anything else.
RESERVED = {"pi", "sqrt", "fillna", "and", "or"} | {
    primitive.name for primitive in STANDARD if not primitive.operator
}


class Text(Notation):
    pi = "pi"
    times = "*"

    def name(self, name: str) -> str:
        if name.isidentifier() and name not in RESERVED:
            return name
        return "`" + name.replace("`", "``") + "`"

    def label(self, label: str) -> str:
        return json.dumps(label, ensure_ascii=False)

    def magnitude(self, value: float) -> Piece:
        return Piece(decimal(value))

    def brackets(self, text: str) -> str:
        return f"({text})"

    def fraction(self, above: Piece, below: Piece) -> Piece:
        text = f"{self.bound(above, Binding.PRODUCT)}/{self.bound(below, Binding.POWER)}"
        return Piece(text, Binding.PRODUCT)

    def root(self, text: str) -> str:
        return f"sqrt({text})"

    def raised(self, base: str, exponent: Piece) -> str:
        return f"{base}**{self.bound(exponent, Binding.ATOM)}"

    def call(self, node: Call, args: list[str]) -> str:
        if node.primitive.operator:
            return f" {node.primitive.operator} ".join(args)
        return f"{node.primitive.name}({', '.join(args)})"

    def filled(self, name: str, value: str) -> str:
        return f"fillna({name}, {value})"


def to_text(program: Program, symbols: Mapping[int, str] | None = None) -> str:
    return Text(symbols).write(program)
