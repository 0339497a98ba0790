"""The typed columns of a table, and how to turn any table with those columns into numbers."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils import check_array

from polyfunc.language.program import Column
from polyfunc.language.types import Type

MISSING_LEVEL = "(missing)"
_UNSEEN = -1.0  # a code that equals no level


def as_frame(X: Any) -> pd.DataFrame:
    """Any table as a DataFrame with text names. Unnamed columns become x0, x1, and so on."""
    if not hasattr(X, "columns"):
        if isinstance(X, pd.Series) and X.name is not None:
            return as_frame(X.to_frame())
        # A list of rows may mix words with numbers, which NumPy would turn into words too.
        array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
        X = pd.DataFrame(X if isinstance(X, list) else array, copy=False)
    elif not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: X[name].to_numpy() for name in X.columns})
    numbered = list(X.columns) == list(range(X.shape[1]))
    names = pd.Index([f"x{name}" if numbered else str(name) for name in X.columns])
    if names.has_duplicates:
        raise ValueError(f"Column {names[names.duplicated()][0]!r} appears more than once.")
    return X.set_axis(names, axis=1)


def has_names(X: Any) -> bool:
    names = getattr(X, "columns", None)
    return names is not None and list(names) != list(range(len(names)))


def numbers_of(values: pd.Series, what: str) -> np.ndarray:
    """The values as floats, NaN where missing. `what` names them in errors."""
    if types.is_complex_dtype(values):
        raise ValueError(f"Complex data not supported: {what} has complex numbers.")
    if not types.is_numeric_dtype(values):
        parsed = pd.to_numeric(values.astype(object), errors="coerce")
        words = values[parsed.isna() & values.notna()]
        if len(words):
            raise ValueError(
                f"{what.capitalize()[0] + what[1:]} must hold numbers, but row"
                f" {words.index[0]} has {words.iloc[0]!r}."
            )
        values = parsed
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        row = values.index[np.isinf(numbers).argmax()]
        raise ValueError(f"Row {row} of {what} is infinite (inf). Remove it or give it a value.")
    return numbers


def _type_of(values: pd.Series) -> Type:
    kind = types.infer_dtype(values, skipna=True)
    if kind in ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"):
        raise ValueError(
            f"Column {values.name!r} holds dates or times. Turn it into a number in the unit"
            " that the formula should use, such as days since a start, or leave it out."
        )
    if kind == "boolean":
        return Type.BOOLEAN
    if kind == "categorical":
        return Type.CATEGORY
    if types.is_numeric_dtype(values):
        return Type.NUMBER
    # Mostly numbers means numbers, so that a stray word is an error and not a new category.
    present = values.dropna().astype(object)
    numeric = pd.to_numeric(present, errors="coerce").notna()
    return Type.NUMBER if 2 * numeric.sum() > len(present) or present.empty else Type.CATEGORY


def _labels(values: pd.Series) -> pd.Series:
    """Labels as text. A whole number reads the same whether it was stored as 2 or as 2.0."""
    codes, distinct = pd.factorize(values)
    texts = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in distinct]
    return pd.Series(np.array([*texts, MISSING_LEVEL], dtype=object)[codes])


@dataclass(frozen=True)
class Schema:
    """The input columns of a training table.

    A missing number or boolean is filled with the training median, and a missing category is a
    level of its own. A category that training did not see equals none of the levels.
    """

    columns: list[Column]

    @classmethod
    def infer(cls, frame: pd.DataFrame) -> "Schema":
        if frame.shape[1] == 0:
            raise ValueError("The table has no input columns.")
        if len(frame) == 0:
            raise ValueError("The table has no rows.")
        return cls(
            [_column(index, frame[name], frame.shape[1]) for index, name in enumerate(frame)]
        )

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def select(self, X: Any, by_name: bool, owner: str) -> pd.DataFrame:
        """The training columns of a new table: by name if both have names, else by position."""
        frame = as_frame(X)
        if by_name and has_names(X):
            missing = [name for name in self.names if name not in frame]
            if missing:
                others = [name for name in frame if name not in self.names]
                raise ValueError(
                    f"The table lacks the column{'s' * (len(missing) > 1)}"
                    f" {', '.join(map(repr, missing))}, which the model was fitted on."
                    + (f" It has {', '.join(map(repr, others[:8]))} instead." if others else "")
                )
            return frame
        if frame.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(self.columns)}"
                f" features as input: {', '.join(self.names[:12])}{', ...' * (len(self.names) > 12)}."
            )
        return frame.set_axis(self.names, axis=1)

    def encode(self, frame: pd.DataFrame, used: list[Column] | None = None) -> np.ndarray:
        """One row of floats for each column. If `used` is given, only those are read."""
        encoded = np.zeros((len(self.columns), len(frame)))
        for column in self.columns if used is None else used:
            encoded[column.index] = _encode(column, frame[column.name])
        return encoded


def _column(index: int, values: pd.Series, among: int) -> Column:
    name, kind, has_gaps = str(values.name), _type_of(values), bool(values.isna().any())
    if kind is Type.CATEGORY:
        levels = tuple(sorted(_labels(values).unique()))
        return Column(index, name, kind, levels=levels, has_gaps=has_gaps, among=among)
    numbers = numbers_of(values, f"column {name!r}")
    present = numbers[~np.isnan(numbers)] if has_gaps else numbers
    fill = float(np.quantile(present, 0.5, method="lower")) if len(present) else 0.0
    positive = bool(fill > 0 and present.min() > 0)
    return Column(index, name, kind, positive=positive, fill=fill, has_gaps=has_gaps, among=among)


def _encode(column: Column, values: pd.Series) -> np.ndarray:
    if column.type is Type.CATEGORY:
        labels = _labels(values)
        codes = pd.Index(column.levels).get_indexer(pd.Index(labels))
        if (codes == _UNSEEN).any():
            warnings.warn(
                f"Column {column.name!r} has {labels[codes == _UNSEEN].iloc[0]!r}, which training"
                " did not see. It equals none of the categories in the formula.",
                stacklevel=4,
            )
        return codes
    numbers = numbers_of(values, f"column {column.name!r}")
    gaps = np.isnan(numbers)
    if not gaps.any():
        return numbers
    if not column.has_gaps:
        warnings.warn(
            f"Column {column.name!r} has missing values, though training had none."
            f" They are filled with its training median, {column.fill:g}.",
            stacklevel=4,
        )
    return np.where(gaps, column.fill, numbers)
