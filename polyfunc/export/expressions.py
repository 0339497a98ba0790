"""Put SQL expressions together, so that they grow neither exponentially long nor too deep."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate

from polyfunc.explain.notation import Binding, Piece, filled_in
from polyfunc.export.dialects import Dialect

_MOST_REPEATED = 400  # characters
_LONGEST_CHAIN = 32
_TOKENS = re.compile(r"'[^']*'|`[^`]*`|[()]|\b(?:CASE|END)\b")
_NESTING = {"(": 1, "CASE": 1, ")": -1, "END": -1}
# An argument that fills a pair of brackets, or a place in a list, needs no brackets of its own.
_ENCLOSED = re.compile(r"(?:(?<=\()|(?<=, )|(?<=THEN )|(?<=ELSE ))#(\d)(?=[,)]| ELSE| END)")


class Expressions:
    """Applies a dialect's operations, and collects the `parts` that had to be set apart."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.parts: dict[str, str] = {}

    def apply(self, operation: str, *args: Piece) -> Piece:
        """A repeated argument that is long or has a subquery is evaluated once, under a name."""
        dialect, places = self.dialect, [f"#{k}" for k in range(1, len(args) + 1)]
        template = dialect.operations.get(operation, f"{operation.upper()}({', '.join(places)})")
        if template == "#1":
            return args[0]
        uses = zip(args, map(template.count, places), strict=True)
        repeated = "".join(arg.text * (count - 1) for arg, count in uses)
        if len(repeated) <= _MOST_REPEATED and "(SELECT " not in repeated:
            return self.shallow(Piece(_substituted(template, args)))
        names = "abc"[: len(args)]
        body = filled_in(template, [filled_in(dialect.bound, [name]) for name in names])
        pairs = zip(names, args, strict=True)
        bindings = ", ".join(filled_in(dialect.binding, [name, arg.text]) for name, arg in pairs)
        return self.shallow(Piece(filled_in(dialect.let, [body, bindings])))

    def shallow(self, piece: Piece) -> Piece:
        """The piece, or a reference to it if it nests as deeply as the dialect allows."""
        if _nesting(piece.text) < self.dialect.max_nesting:
            return piece
        name = self.parts.setdefault(piece.text, f"part_{len(self.parts) + 1}")
        return Piece(f"(SELECT * FROM {name})")

    def complete(self, text: str) -> str:
        """An expression with the parts that it refers to."""
        parts = ",\n".join(f"  {name} AS (SELECT {part})" for part, name in self.parts.items())
        return f"(WITH\n{parts}\nSELECT {text})" if parts else text


def in_groups[T](items: Sequence[T], join: Callable[[tuple[T, ...]], T]) -> tuple[T, ...]:
    """A long chain as a short one of joined runs: a database limits the height of its tree."""
    if len(items) <= _LONGEST_CHAIN:
        return tuple(items)
    starts = range(0, len(items), _LONGEST_CHAIN)
    return in_groups([join(tuple(items[k : k + _LONGEST_CHAIN])) for k in starts], join)


def balanced[T](combine: Callable[[T, T], T], items: Sequence[T]) -> T:
    """Like `functools.reduce`, but as a tree of the least height."""
    if len(items) == 1:
        return items[0]
    middle = (len(items) + 1) // 2
    return combine(balanced(combine, items[:middle]), balanced(combine, items[middle:]))


def _substituted(template: str, args: Sequence[Piece]) -> str:
    bare = [arg.text for arg in args]
    atoms = [arg.text if arg.binding is Binding.ATOM else f"({arg.text})" for arg in args]
    marked = _ENCLOSED.sub(lambda place: f"#{int(place[1]) + len(args)}", template)
    return filled_in(marked, [*atoms, *bare])


def _nesting(text: str) -> int:
    return max(accumulate(_NESTING.get(token, 0) for token in _TOKENS.findall(text)), default=0)
