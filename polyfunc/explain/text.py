"""Programs as plain text, in the syntax of Python's arithmetic."""

import json
from collections.abc import Mapping

from polyfunc.explain.notation import Binding, Notation, Piece, decimal
from polyfunc.language.loops import Kind
from polyfunc.language.program import Call, Lookup, Program, lookups_of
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

    def root(self, of: Piece) -> Piece:
        return Piece(f"sqrt({of.text})")

    def raised(self, base: str, exponent: Piece) -> str:
        return f"{base}**{self.bound(exponent, Binding.ATOM)}"

    def call(self, node: Call, args: list[str]) -> str:
        if node.primitive.operator:
            return f" {node.primitive.operator} ".join(args)
        return f"{node.primitive.name}({', '.join(args)})"

    def filled(self, name: str, value: str) -> str:
        return f"fillna({name}, {value})"

    def reading(self, reader: str, vector: str) -> str:
        return f"{reader}({vector})"

    def lag(self, text: str, steps: str) -> str:
        return f"lag({text}, {steps})"

    def change(self, word: str, of: Piece, time: str) -> Piece:
        return Piece(f"{word}({of.text})")

    def element(self, name: str, place: str) -> str:
        return f"{name}[{place}]"

    def fold(self, kind: Kind, body: Piece, first: int, last: int, bound: str) -> Piece:
        what = (
            f"running sum of {self.bound(body, Binding.PRODUCT)} > {bound}" if bound else body.text
        )
        return Piece(f"{kind.word}({what} for i from {first} to {last})")

    def recurrence(self, step: str, start: str) -> str:
        return f"(s[t] where s[t] = {step}, starting at {start})"

    def table(self, node: Lookup) -> str:
        entries = [f"{self.label(label)}: {decimal(value)}" for label, value in node.table.items()]
        return f"{self.name(node.name)} = {{{', '.join(entries)}, else: {decimal(node.value)}}}"


def to_text(program: Program, symbols: Mapping[int, str] | None = None) -> str:
    """The formula and, unless its constants go by `symbols`, the table of each lookup."""
    writer = Text(symbols)
    tables = "" if symbols else ", ".join(map(writer.table, lookups_of(program)))
    return writer.write(program) + f" where {tables}" * bool(tables)
