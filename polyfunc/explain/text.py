"""Programs as plain text, in the syntax of Python's arithmetic."""

import json
from collections.abc import Mapping, Sequence

from polyfunc.explain.notation import Binding, Notation, Piece, decimal
from polyfunc.language.loops import Kind
from polyfunc.language.program import Call, Lookup, Program, Sum, lookups_of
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

    def entries(self, node: Lookup) -> list[str]:
        """Its levels, with those of one value together, and last what all others get."""
        labels = {
            value: " or ".join(map(self.label, own)) for value, own in groups_of(node).items()
        }
        return [f"{name}: {decimal(v)}" for v, name in (*labels.items(), (node.value, "else"))]

    def tables(self, programs: Sequence[Program], space: str = " ") -> str:
        """What follows formulas that have lookups, to give their values."""
        tables = [
            f"{self.name(node.name)} = {{{', '.join(self.entries(node))}}}"
            for node in lookups_of(Sum(tuple(programs)))
        ]
        indent = space + "  " * (space != " ")
        return f"{space}where " * bool(tables) + f",{indent}".join(tables)


def groups_of(node: Lookup) -> dict[float, list[str]]:
    """The labels of the levels that have each value, but for the one that all others get."""
    groups: dict[float, list[str]] = {}
    for label, value in node.table.items():
        if value != node.value:
            groups.setdefault(value, []).append(label)
    return groups


def to_text(program: Program, symbols: Mapping[int, str] | None = None) -> str:
    """The formula and, unless its constants go by `symbols`, the table of each lookup."""
    writer = Text(symbols)
    return writer.write(program) + ("" if symbols else writer.tables([program]))
