"""The typed columns of a table, and how to turn any table with those columns into numbers."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from polyfunc.data.cells import first_few
from polyfunc.data.fields import LEFT_OUT, Field
from polyfunc.data.kinds import Kind, kind_of
from polyfunc.data.limits import check_width
from polyfunc.data.spelling import Spelling
from polyfunc.language.program import Column

# A frame with the training names, or an array for which `Schema.is_plain` holds.
type Table = pd.DataFrame | np.ndarray

_NUMERIC = "fiu"  # kinds of dtype


class LeftOutWarning(UserWarning):
    """A column of the training table cannot be part of a formula."""


def as_frame(X: Any) -> pd.DataFrame:
    """Any table as a DataFrame with text names. Unnamed columns become x0, x1, and so on."""
    X = collected(X)
    if _is_dict(X):
        X = pd.DataFrame(X if any(map(np.ndim, X.values())) else [X])
    elif hasattr(type(X), "to_frame") and has_names(X):
        return as_frame(X.to_frame())
    elif hasattr(type(X), "column_names"):  # pyarrow
        X = X.to_pandas(ignore_metadata=True)
    elif not hasattr(X, "columns"):
        array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
        # NumPy turns the numbers in a list of rows into words if there are words beside them,
        # and it forgets a mask.
        X = pd.DataFrame(X if isinstance(X, list | np.ma.MaskedArray) else array, copy=False)
    elif not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: _from_polars(X[name]) for name in X.columns}, copy=False)
    prefix = "" if has_names(X) else "x"
    names = pd.Index([f"{prefix}{name}" for name in X.columns])
    if names.has_duplicates:
        raise ValueError(f"Column {names[names.duplicated()][0]!r} appears more than once.")
    frame = X.copy(deep=False)
    frame.columns = names
    return frame


def collected(table: Any) -> Any:
    """A lazy frame's rows, or any other table as it is."""
    return table.collect() if hasattr(type(table), "collect") else table


def _is_dict(X: Any) -> bool:
    return isinstance(X, dict) and not hasattr(X, "shape")  # a sparse DOK matrix is a dict too


def _from_polars(column: Any) -> Any:
    """Unlike `to_pandas`, this does not need pyarrow."""
    is_category = str(column.dtype).startswith(("Categorical", "Enum"))
    return pd.Categorical(column.to_numpy()) if is_category else column.to_numpy()


def has_names(X: Any) -> bool:
    if hasattr(type(X), "to_frame"):  # a series
        return X.name not in (None, "")
    if hasattr(type(X), "collect") or hasattr(type(X), "column_names"):  # lazy, or pyarrow's
        return True
    names = X if _is_dict(X) else getattr(X, "columns", None)
    return names is not None and any(name != place for place, name in enumerate(names))


def _has_text_names(X: Any) -> bool:
    """Whether `as_frame` would change nothing, which takes longer than a short formula."""
    names = X.columns if isinstance(X, pd.DataFrame) else None
    return names is not None and names.inferred_type == "string" and names.is_unique


class Reading(NamedTuple):
    """How a column of the training table was read."""

    name: str
    kind: Kind
    missing: int


@dataclass(frozen=True)
class Schema:
    """The input columns of a training table.

    A missing number or boolean is filled with the training median, and a missing category is a
    level of its own. A category that training did not see equals none of the levels.

    Attributes:
        readings: One for each column of the table.
        fields: The columns that formulas may read: all but identifiers and empty ones.
    """

    readings: list[Reading]
    fields: list[Field]

    @classmethod
    def infer(cls, frame: pd.DataFrame) -> Schema:
        if frame.shape[1] == 0:
            raise ValueError("The table has no input columns.")
        if len(frame) == 0:
            raise ValueError("The table has no rows.")
        check_width(frame.shape[1])
        readings = [
            Reading(str(name), kind_of(values), int(values.isna().sum()))
            for name, values in frame.items()
        ]
        kept = [place for place, reading in enumerate(readings) if reading.kind not in LEFT_OUT]
        if not kept:
            raise ValueError(f"No input column is left. {_why_left_out(readings)}")
        if len(kept) < len(readings):
            warnings.warn(_why_left_out(readings), LeftOutWarning, stacklevel=4)
        fields = [
            Field.learn(frame.iloc[:, place], readings[place].kind, place, index, len(kept))
            for index, place in enumerate(kept)
        ]
        return cls(readings, fields)

    @cached_property
    def columns(self) -> list[Column]:
        return [field.column for field in self.fields]

    @property
    def names(self) -> list[str]:
        """The names that formulas use."""
        return [column.name for column in self.columns]

    @property
    def by_header(self) -> dict[str, Column]:
        """The columns under the table's own names, which for dates are not those in formulas."""
        return {field.name: field.column for field in self.fields}

    @property
    def headers(self) -> list[str]:
        """The names of all the table's columns."""
        return [reading.name for reading in self.readings]

    def describe(self) -> pd.DataFrame:
        """What each column was `read_as`, a `detail`, and how many values were `missing`."""
        details = {field.name: field.detail() for field in self.fields}
        return pd.DataFrame(
            [
                (kind.value, details.get(name, "left out"), gaps)
                for name, kind, gaps in self.readings
            ],
            pd.Index(self.headers, name="column"),
            ["read_as", "detail", "missing"],
        )

    def is_plain(self, X: Any) -> bool:
        """Whether this is an array of numbers with the training columns, which needs no pandas."""
        is_numeric = type(X) is np.ndarray and X.dtype.kind in _NUMERIC
        return is_numeric and X.shape[1:] == (len(self.readings),)

    def select(
        self, X: Any, by_name: bool, owner: str, used: list[Column] | None = None
    ) -> pd.DataFrame:
        """A new table under the training names: by name if both have names, else by position.

        If `used` is given, a table with names needs only those columns.
        """
        frame = X if by_name and _has_text_names(X) else as_frame(X)
        if by_name and (has_names(X) or frame.columns.empty):
            needed = self.fields if used is None else [self.fields[each.index] for each in used]
            if missing := [field.name for field in needed if field.name not in frame]:
                others = list(frame.columns.difference(self.headers, sort=False))
                raise ValueError(
                    f"The table lacks the column{'s' * (len(missing) > 1)} {listed(missing)},"
                    " which the model needs."
                    + (f" It has {listed(others)} instead." if others else "")
                )
            return frame
        if frame.shape[1] != len(self.readings):
            raise ValueError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(self.readings)}"
                f" features as input: {listed(self.headers)}."
            )
        frame.columns = pd.Index(self.headers)
        return frame

    def encode(self, table: Table, used: list[Column] | None = None) -> np.ndarray:
        """One row of floats for each column. If `used` is given, only those are read."""
        # The system gives a large array of zeros no memory until it is written to.
        encoded = np.zeros((len(self.fields), len(table)))
        for column in self.columns if used is None else used:
            field, row = self.fields[column.index], encoded[column.index]
            if (numbers := _stored_numbers(table, field)) is not None:
                row[:] = numbers
            if numbers is None or not np.isfinite(row).all():
                row[:] = field.encode(_cells(table, field), column)
        return encoded

    def stored_numbers(self, table: Table, used: list[Column]) -> dict[int, np.ndarray] | None:
        """The columns by index, neither copied nor checked. None unless all are plain numbers."""
        columns = {}
        for column in used:
            if (numbers := _stored_numbers(table, self.fields[column.index])) is None:
                return None
            columns[column.index] = numbers
        return columns


def _cells(table: Table, field: Field) -> np.ndarray | pd.Series:
    return table[:, field.position] if isinstance(table, np.ndarray) else table[field.name]


def _stored_numbers(table: Table, field: Field) -> np.ndarray | None:
    """A column of numbers as it lies in memory, if it needs no parsing."""
    cells = _cells(table, field)
    is_numeric = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in _NUMERIC
    has_unit = any(each and each.unit for each in (field.spelling, Spelling.of(cells)))
    return np.asarray(cells) if is_numeric and field.kind is Kind.NUMBER and not has_unit else None


def listed(names: list[str], most: int = 12) -> str:
    return first_few(list(map(repr, names)), most)


def _why_left_out(readings: list[Reading]) -> str:
    reasons = {
        Kind.IDENTIFIER: "Left out as identifying rows: {}. To use such a column, make it a"
        " number (float) or a category, as --number and --category do.",
        Kind.EMPTY: "Left out as empty: {}.",
    }
    return " ".join(
        reason.format(listed(names))
        for kind, reason in reasons.items()
        if (names := [reading.name for reading in readings if reading.kind is kind])
    )
