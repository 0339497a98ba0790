"""Columns of cells, as people and spreadsheets write them, become columns of values."""

import re
from collections import Counter
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polyfunc.data import cells
from polyfunc.data.kinds import Kind, is_most

_LARGEST_EXACT = 2.0**53
_PLAIN = {mark: str.maketrans("", "", f"0123456789eE+-{mark} \n") for mark in ".,"}


class Spelling(NamedTuple):
    """How a file wrote a column, as far as its cells show. `largest` is of percentages only."""

    unit: str = ""
    decimal: str | None = None
    day_first: bool | None = None
    largest: float | None = None

    @classmethod
    def of(cls, column: pd.Series | np.ndarray) -> Spelling | None:
        """What `read_table` noted in the table's `attrs`, unless the column has outgrown it."""
        if isinstance(column, np.ndarray) or column.name not in column.attrs.get("spellings", {}):
            return None
        spelling = cls(*column.attrs["spellings"][column.name])
        are_shares = spelling.unit == "%" and column.dtype.kind in "fiu"
        return None if are_shares and column.abs().gt(spelling.largest or 0).any() else spelling


class Spellings(dict[str, Spelling]):
    """A table's spellings by column."""

    def __deepcopy__(self, _: Any) -> Spellings:
        return self  # pandas copies `attrs` for each column that is taken


class Clues(NamedTuple):
    """What settles 1,234 and 01/02/2024, besides the other cells of their column.

    Attributes:
        decimal, day_first: What the user said, which overrules all else.
        shown: The decimal marks that some cell in the file cannot be read without.
        usual: The decimal mark that goes with the file's separator, if one does.
        trained: The spelling in a model's training file. A file that belies it raises a question.
    """

    decimal: str | None
    day_first: bool | None
    shown: set[str]
    usual: set[str]
    trained: Spelling | None = None

    def marks(self, in_column: set[str]) -> set[str]:
        """The decimal marks that the column may use."""
        shown = in_column or self.shown
        if self.decimal:
            return {self.decimal}
        if self.trained and (self.trained.decimal or shown):
            return (shown or self.usual) | {self.trained.decimal or max(self.usual, default=".")}
        return shown or ({".", ","} if "," in self.usual else set())


class _Texts:
    """A column as its distinct texts, so that each is read once."""

    def __init__(self, source: pd.Series) -> None:
        self.source, self.name = source, str(source.name)
        # As text, so that True and 1 stay apart.
        self.codes, distinct = pd.factorize(source.astype("string").fillna(""))
        self.texts = [cells.tidy(text) for text in distinct]
        self.present = {code: t for code, t in enumerate(self.texts) if not cells.is_gap(t)}

    def matching(self, pattern: re.Pattern[str]) -> dict[int, re.Match[str]]:
        return {code: m for code, text in self.present.items() if (m := pattern.fullmatch(text))}

    @cached_property
    def numbers(self) -> dict[int, cells.Number]:
        read = {code: n for code, text in self.present.items() if (n := cells.read_number(text))}
        # What a workbook stores as a number has no spelling to doubt.
        stored = self.source.tolist() if read and self.source.dtype == object else []
        for code in read.keys() & {self.codes[p] for p, c in enumerate(stored) if type(c) is float}:
            read[code] = cells.Number(dict.fromkeys(".,", float(self.texts[code])), "")
        return read

    @cached_property
    def kind(self) -> Kind:
        counts = pd.Series(np.bincount(self.codes)[list(self.present)])
        if self.present and all(text.lower() in cells.BOOLEANS for text in self.present.values()):
            return Kind.BOOLEAN
        # A word is a unit if most distinct cells share it. "1 Single" and "2 Married" are labels.
        units = Counter(number.unit for number in self.numbers.values())
        words = {u for u in units if u[:1].isalpha() and 2 * (units[u] + units[""]) <= len(counts)}
        numbers = {code for code, number in self.numbers.items() if number.unit not in words}
        if is_most([code in numbers for code in self.present], counts):
            return Kind.NUMBER
        for kind, pattern in ((Kind.DATE, cells.DATE), (Kind.DURATION, cells.DURATION)):
            if is_most([bool(pattern.fullmatch(text)) for text in self.present.values()], counts):
                return kind
        return Kind.CATEGORY

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot be read without."""
        return {mark for n in self.numbers.values() if len(n.values) == 1 for mark in n.values}

    def doubt(self, code: int, question: str) -> ValueError:
        row = self.source.index[(self.codes == code).argmax()]
        return ValueError(f"Row {row} of column {self.name!r} has {self.texts[code]!r}, {question}")

    def filled_with(self, values: dict[int, Any]) -> pd.Series:
        """The column with these values. Other texts stay, for the error if the column is used."""
        distinct = np.full(len(self.texts), np.nan, object)
        for code, text in self.present.items():
            distinct[code] = values.get(code, text)
        return pd.Series(distinct[self.codes], self.source.index).infer_objects()


def decimal_marks(rows: list[list[Any]]) -> set[str]:
    """The decimal marks that some number in these rows cannot be read without."""
    marks = set[str]()
    for column in zip_longest(*rows):
        written = "".join([cell for cell in column if isinstance(cell, str)])
        if any(mark in written for mark in {".", ","} - marks):
            texts = _Texts(pd.Series(column, dtype=object))
            marks |= texts.marks if texts.kind is Kind.NUMBER else set()
    return marks


def read_column(column: pd.Series, clues: Clues, kind: Kind | None) -> tuple[pd.Series, Spelling]:
    """Values of this kind, or else of the kind that most cells are, and how they were written."""
    marks = clues.marks(set())
    plain = Spelling(decimal=min(marks) if len(marks) == 1 else None)
    if column.dtype.kind != "O":
        return _whole(column), plain
    may_be_plain = kind in (None, Kind.NUMBER) and len(marks) < 2
    if may_be_plain and (numbers := _plain_numbers(column, plain.decimal or ".")) is not None:
        return _whole(numbers), plain
    texts = _Texts(column)
    match kind or texts.kind:
        case Kind.NUMBER | Kind.BOOLEAN:
            return _numbers(texts, clues)
        case Kind.DATE:
            return _dates(texts, clues)
        case Kind.DURATION:
            times = {c: cells.read_duration(m) for c, m in texts.matching(cells.DURATION).items()}
            return texts.filled_with(times), Spelling()
    labels = np.array([np.nan if text in cells.MISSING else text for text in texts.texts], object)
    return pd.Series(labels[texts.codes], column.index), Spelling()


def _plain_numbers(column: pd.Series, mark: str) -> pd.Series | None:
    """A quick way through a column that has only digits, signs and one known decimal mark."""
    present = column[column.notna() & ~column.isin(cells.MISSING)]
    try:
        text = "\n".join(present.tolist())
        if text.translate(_PLAIN[mark]):
            return None
        # Floats would round long identifiers.
        dtype = float if any(sign in text for sign in (mark, "e", "E")) else np.int64
        numbers = np.array(text.replace(mark, ".").split("\n"), object).astype(dtype)
        return pd.Series(numbers, present.index).reindex(column.index)
    except TypeError, ValueError, OverflowError:
        return None


def _whole(column: pd.Series) -> pd.Series:
    """Integers where all values are whole, whether they were written as 12 or as 12.0."""
    values = column.to_numpy()
    is_whole = values.dtype.kind == "f" and (values == values.round()).all()
    return column.astype("int64") if is_whole and (abs(values) < _LARGEST_EXACT).all() else column


def _numbers(column: _Texts, clues: Clues) -> tuple[pd.Series, Spelling]:
    units = Counter(number.unit for number in column.numbers.values() if number.unit)
    unit = max(units, key=units.__getitem__, default="")
    if not clues.trained and unit != "%" and 2 * units[unit] < len(column.numbers):
        unit = ""  # a stray, such as "5 approx"
    marks = clues.marks(column.marks)
    mark = min(marks) if len(marks) == 1 else None
    values = {code: cells.BOOLEANS.get(text.lower(), text) for code, text in column.present.items()}
    for code, number in column.numbers.items():
        if not mark and len({*number.values.values()}) > 1 and (marks or "," in column.texts[code]):
            raise column.doubt(
                code,
                f"which is {number.values['.']:g} with a decimal point and {number.values[',']:g}"
                " with a decimal comma. Say which the file uses: --decimal . or --decimal , (in"
                " Python, `decimal`).",
            )
        if unit == "%" and not number.unit and number.under("."):
            raise column.doubt(code, "among percentages. Write % on every number, or on none.")
        if number.unit in (unit, ""):
            values[code] = number.under(mark or ".")
    shares = (abs(n.under(mark or ".")) for n in column.numbers.values() if n.unit == "%")
    largest = max(shares) if unit == "%" else None
    return _whole(column.filled_with(values)), Spelling(unit, mark, largest=largest)


def _dates(column: _Texts, clues: Clues) -> tuple[pd.Series, Spelling]:
    texts = {code: match.string for code, match in column.matching(cells.DATE).items()}
    numeric = column.matching(cells.NUMERIC_DATE)
    day_first = _is_day_first(column, numeric, clues)
    for code, match in numeric.items():
        day, month = match.group(3, 1) if day_first is False else match.group(1, 3)
        # pandas would swap a month above 12 with the day. This way it stays a stray word.
        texts[code] = f"{month}/{day}/{match.string[match.end(3) + 1 :]}" * (int(month) <= 12)
    dates = pd.to_datetime(pd.Series(texts, dtype=str), format="mixed", errors="coerce", utc=True)
    values = dates.dt.tz_localize(None).dropna().to_dict()
    return column.filled_with(values), Spelling(day_first=day_first)


def _is_day_first(column: _Texts, dates: dict[int, re.Match[str]], clues: Clues) -> bool | None:
    shown = {int(d[1]) > 12 for d in dates.values() if max(int(d[1]), int(d[3])) > 12}
    if clues.trained and clues.trained.day_first is not None:
        shown.add(clues.trained.day_first)
    if clues.day_first is not None or len(shown) == 1:
        return shown.pop() if clues.day_first is None else clues.day_first
    for code, date in dates.items():
        is_doubtful = int(date[1]) != int(date[3]) and max(int(date[1]), int(date[3])) <= 12
        if is_doubtful and (date[2] != "." or False in shown):  # nobody writes month.day.year
            raise column.doubt(
                code,
                "which may have the day or the month first. Say which: --day-first or"
                " --month-first (in Python, `day_first`).",
            )
    return max(shown, default=None)
