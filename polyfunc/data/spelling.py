"""Columns of cells, as people and spreadsheets write them, become columns of values."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from polyfunc.data import cells
from polyfunc.data.kinds import is_most

_LARGEST_EXACT = 2.0**53
_TELLING_ROWS = 200
_BOOLEANS = {"true": True, "false": False}


@dataclass
class _Texts:
    """A column as its distinct texts, so that each is read once."""

    source: pd.Series

    def __post_init__(self) -> None:
        self.name = str(self.source.name)
        # As text, so that True and 1 stay apart.
        self.codes, distinct = pd.factorize(self.source.astype("string").fillna(""))
        self.texts = [cells.tidy(text) for text in distinct]
        self.present = [code for code, text in enumerate(self.texts) if not cells.is_gap(text)]
        self.counts = pd.Series(np.bincount(self.codes)[self.present])

    def is_mostly(self, chosen: dict[int, object] | set[int]) -> bool:
        return is_most([code in chosen for code in self.present], self.counts)

    def matching(self, pattern: re.Pattern[str]) -> set[int]:
        return {code for code in self.present if pattern.fullmatch(self.texts[code])}

    @cached_property
    def numbers(self) -> dict[int, cells.Number]:
        """The cells that are numbers in the column's unit. None are, unless most are."""
        read = {code: n for code in self.present if (n := cells.read_number(self.texts[code]))}
        # What a workbook stores as a number has no spelling to doubt.
        is_stored = [isinstance(cell, float) for cell in self.source.tolist()]
        for code in read.keys() & set(self.codes[is_stored]):
            read[code] = cells.Number(dict.fromkeys(".,", float(self.texts[code])), "")
        units = Counter(number.unit for number in read.values())
        unit = max(units, key=units.__getitem__, default="")
        numbers = {code: number for code, number in read.items() if number.unit == unit}
        return numbers if self.is_mostly(set(numbers)) else {}

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot be read without."""
        return {mark for n in self.numbers.values() if len(n.values) == 1 for mark in n.values}

    def place_of(self, code: int) -> str:
        row = self.source.index[(self.codes == code).argmax()]
        return f"Row {row} of column {self.name!r} has {self.texts[code]!r}"

    def filled_with(self, values: dict[int, object]) -> pd.Series:
        """The column with these values. Other texts stay, for the error if the column is used."""
        distinct = np.full(len(self.texts), np.nan, object)
        for code in self.present:
            distinct[code] = values.get(code, self.texts[code])
        return pd.Series(distinct[self.codes], self.source.index).infer_objects()

    def labels(self) -> pd.Series:
        distinct = [np.nan if text in cells.MISSING else text for text in self.texts]
        return pd.Series(np.array(distinct, object)[self.codes], self.source.index)


def decimal_marks(table: pd.DataFrame) -> set[str]:
    """The decimal marks that some cell of text cannot be read without."""
    texts = (_Texts(column) for _, column in table.items() if column.dtype.kind == "O")
    return {mark for column in texts for mark in column.marks}


def read_values(
    table: pd.DataFrame, marks: set[str], decimal: str | None, day_first: bool | None
) -> pd.DataFrame:
    """Numbers, booleans, dates and labels from cells.

    1,234 and 1.234 are read as the other numbers in their column show, or else as `marks`, those
    that the file may use. With no sign either way, 1.234 has a decimal point.
    """
    columns = {}
    for name, column in table.items():
        if column.dtype.kind == "O":
            column = _read_column(column, marks, decimal, day_first)
        columns[name] = _whole(column)
    return pd.DataFrame(columns, table.index, copy=False)


def _read_column(
    column: pd.Series, marks: set[str], decimal: str | None, day_first: bool | None
) -> pd.Series:
    if (numbers := _plain_numbers(column, decimal)) is not None:
        return numbers
    texts = _Texts(column)
    if not texts.numbers:
        return _not_numbers(texts, day_first)
    mark = decimal or _decimal_mark(texts, texts.marks or marks)
    if unit := next(iter(texts.numbers.values())).unit:
        meaning = "shares, so 50% is 0.5" if unit == "%" else f"numbers, without their {unit!r}"
        cells.notify(f"Column {texts.name!r} is read as {meaning}.")
    return texts.filled_with({code: number.under(mark) for code, number in texts.numbers.items()})


def _plain_numbers(column: pd.Series, decimal: str | None) -> pd.Series | None:
    """A quick way through a long column whose first rows show its mark, if all is that simple."""
    marks = {decimal} if decimal else _Texts(column.head(_TELLING_ROWS)).marks
    if len(marks) != 1:
        return None
    (mark,) = marks
    texts = column.astype("string").fillna("")
    is_plain = texts.str.fullmatch(rf"-?[0-9]+([{mark}][0-9]+)?([eE][-+]?[0-9]+)?")
    if not is_plain.any() or not all(map(cells.is_gap, texts[~is_plain].unique())):
        return None
    numbers = texts.str.replace(mark, ".").where(is_plain, "nan").to_numpy(object).astype(float)
    return pd.Series(numbers, column.index)


def _whole(column: pd.Series) -> pd.Series:
    """Integers where all values are whole, whether they were written as 12 or as 12.0."""
    is_exact = types.is_float_dtype(column) and column.abs().max() < _LARGEST_EXACT
    return column.astype("int64") if is_exact and (column % 1 == 0).all() else column


def _decimal_mark(column: _Texts, marks: set[str]) -> str:
    if len(marks) == 1:
        return next(iter(marks))
    for code, number in column.numbers.items():
        if number.is_ambiguous and (marks or "," in column.texts[code]):
            raise ValueError(
                f"{column.place_of(code)}, which is {number.values['.']:g} with a decimal point"
                f" and {number.values[',']:g} with a decimal comma. Say which the file uses:"
                " --decimal . or --decimal , (in Python, `decimal`)."
            )
    return "."


def _not_numbers(column: _Texts, day_first: bool | None) -> pd.Series:
    texts = {code: column.texts[code] for code in column.present}
    if texts and all(text.lower() in _BOOLEANS for text in texts.values()):
        return column.filled_with({code: _BOOLEANS[text.lower()] for code, text in texts.items()})
    if column.is_mostly(dates := column.matching(cells.DATE)):
        return column.filled_with(_dates(column, dates, day_first))
    if column.is_mostly(durations := column.matching(cells.DURATION)):
        return column.filled_with({code: pd.Timedelta(texts[code]) for code in durations})
    return column.labels()


def _dates(column: _Texts, codes: set[int], day_first: bool | None) -> dict[int, object]:
    texts = pd.Series({code: column.texts[code] for code in sorted(codes)}, dtype=object)
    numeric = {
        code: match
        for code in sorted(codes)
        if (match := cells.NUMERIC_DATE.fullmatch(texts[code]))
    }
    if day_first is None:
        day_first = _is_day_first(column, numeric)
    for code, match in numeric.items():
        day, month = match.group(1, 3) if day_first else match.group(3, 1)
        # pandas would swap a month above 12 with the day. This way it stays a stray word.
        texts[code] = f"{month}/{day}/{match.string[match.end(3) + 1 :]}" * (int(month) <= 12)
    dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    return dict(dates.dt.tz_localize(None).dropna().items())  # type: ignore[arg-type]


def _is_day_first(column: _Texts, dates: dict[int, re.Match[str]]) -> bool:
    if any(int(date[1]) > 12 for date in dates.values()):
        return True
    if any(int(date[3]) > 12 for date in dates.values()):
        return False
    for code, date in dates.items():
        if date[2] != "." and int(date[1]) != int(date[3]):  # nobody writes month.day.year
            raise ValueError(
                f"{column.place_of(code)}, which may have the day or the month first. Say which:"
                " --day-first or --month-first (in Python, `day_first`)."
            )
    return True
