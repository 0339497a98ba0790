"""A table's cells in SQL, whether the database holds them with their types or as text."""

from typing import Any

import pandas as pd

from polyfunc.data.cells import MISSING
from polyfunc.data.fields import Field
from polyfunc.data.kinds import Kind
from polyfunc.data.values import MISSING_LEVEL
from polyfunc.explain.notation import filled_in
from polyfunc.export.code import numeric_spellings, plain_label
from polyfunc.export.dialects import Dialect
from polyfunc.language.program import Column

_TRUE, _FALSE = ("true", "t", "1", "1.0"), ("false", "f", "0", "0.0")
_OTHER_SPELLINGS = {
    "True": ["1", "true", "TRUE"],
    "False": ["0", "false", "FALSE"],
    MISSING_LEVEL: sorted(MISSING),
}


class Cells:
    """Writes names, literals, and the reading of inputs. `prefix` qualifies the table's columns."""

    def __init__(self, dialect: Dialect, prefix: str = "") -> None:
        self.dialect, self.prefix = dialect, prefix

    def identifier(self, name: str) -> str:
        quote = self.dialect.quote
        return quote + name.replace(quote, 2 * quote) + quote

    def literal(self, value: Any) -> str:
        value = plain_label(value)
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        text = repr(value)
        if not isinstance(value, float):
            return text.upper()
        suffix = self.dialect.float_suffix
        return text if "e" in text and suffix.startswith("e") else text + suffix

    def cell(self, name: str) -> str:
        return self.prefix + self.identifier(name)

    def value(self, field: Field, fill: float | None) -> str:
        """The input, for a cell that `is_readable`. An empty one is NULL if there is no fill."""
        cell = self.cell(field.name)
        if field.kind is Kind.CATEGORY:
            text = f"CAST({cell} AS TEXT)"
            if all(level == level.strip() for level in field.column.levels):
                text = f"TRIM({text})"  # as the cells of a file are
            return f"COALESCE({text}, {self.literal(MISSING_LEVEL)})"
        if field.kind is Kind.BOOLEAN:
            return self._is_among(cell, [*_TRUE, *[""] * bool(fill)])
        value = filled_in(self.dialect.casts[field.kind].value, [cell])
        if field.origin:
            value = f"({value} - {self.literal(pd.Timestamp(field.origin).timestamp())})/86400"
        return f"({value})" if fill is None else f"COALESCE({value}, {self.literal(fill)})"

    def is_readable(self, field: Field) -> str | None:
        """Whether the cell is empty or of its column's kind. Any cell can be a category."""
        cell = self.cell(field.name)
        if field.kind is Kind.CATEGORY:
            return None
        if field.kind is Kind.BOOLEAN:
            return self._is_among(cell, [*_TRUE, *_FALSE, ""])
        is_valid = filled_in(self.dialect.casts[field.kind].is_valid, [cell])
        return f"({is_valid} OR {self.is_empty(field)})"

    def is_empty(self, field: Field) -> str:
        return f"(COALESCE(CAST({self.cell(field.name)} AS TEXT), '') = '')"

    def spellings(self, column: Column, level: str) -> str:
        """A list of the texts that a database may hold a category as, such as 2.0 for 2."""
        numeric = [
            form for form, label in numeric_spellings(column.levels).items() if label == level
        ]
        others = [*_OTHER_SPELLINGS.get(level, []), *numeric]
        forms = [level, *(other for other in others if other not in column.levels)]
        return ", ".join(map(self.literal, forms))

    def _is_among(self, cell: str, texts: list[str]) -> str:
        listed = ", ".join(map(self.literal, texts))
        return f"(LOWER(COALESCE(CAST({cell} AS TEXT), '')) IN ({listed}))"
