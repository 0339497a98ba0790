"""One column of a training table: how it was read, and how to read it again."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from polyfunc.data.kinds import Kind
from polyfunc.data.limits import check_magnitude
from polyfunc.data.values import dates_of, labels_of, numbers_of, seconds_of
from polyfunc.language.program import Column
from polyfunc.language.types import Type

LEFT_OUT = (Kind.IDENTIFIER, Kind.EMPTY)
STRAY_REMEDY = "Correct it, leave the column out (--ignore), or make it a category (--category)."

_UNSEEN = -1  # a code that equals no level
_LEVELS_SHOWN = 6


@dataclass(frozen=True)
class Field:
    """A column of the table that formulas may read.

    Attributes:
        position: Its place in the table, which counts the columns that were left out too.
        column: What stands for it in formulas.
        origin: For a date, the day that counts as 0, in ISO 8601.
    """

    name: str
    position: int
    kind: Kind
    column: Column
    origin: str | None = None

    @classmethod
    def learn(cls, values: pd.Series, kind: Kind, position: int, index: int, among: int) -> "Field":
        name, has_gaps = str(values.name), values.hasnans
        what = f"column {name!r}"
        if kind is Kind.CATEGORY:
            levels = tuple(sorted(labels_of(values, what).unique()))
            column = Column(
                index, name, Type.CATEGORY, levels=levels, has_gaps=has_gaps, among=among
            )
            return cls(name, position, kind, column)
        origin = dates_of(values, what).min().date().isoformat() if kind is Kind.DATE else None
        numbers = _numbers(values, kind, origin)
        present = numbers[~np.isnan(numbers)] if has_gaps else numbers
        check_magnitude(present, what)
        # The unit goes into the name, so that every export of a formula states it.
        unit = {Kind.DATE: f" (days since {origin})", Kind.DURATION: " (seconds)"}.get(kind, "")
        column = Column(
            index,
            name + unit,
            Type.BOOLEAN if kind is Kind.BOOLEAN else Type.NUMBER,
            positive=bool(present.min() > 0),
            fill=float(np.quantile(present, 0.5, method="lower")),
            has_gaps=has_gaps,
            among=among,
        )
        return cls(name, position, kind, column, origin)

    def encode(self, values: pd.Series, column: Column) -> np.ndarray:
        """`column` is this field as a formula reads it, which may fill gaps in its own way."""
        if self.kind is Kind.CATEGORY:
            return self._codes(labels_of(values, f"column {self.name!r}"))
        numbers = _numbers(values, self.kind, self.origin)
        gaps = np.isnan(numbers)
        if self.kind is Kind.BOOLEAN and (odd := ~gaps & (numbers != 0) & (numbers != 1)).any():
            raise ValueError(
                f"Column {self.name!r} must hold true or false, but row"
                f" {values.index[odd.argmax()]} has {numbers[odd.argmax()]:g}."
            )
        if not gaps.any():
            return numbers
        if not column.has_gaps:
            warnings.warn(
                f"Column {self.name!r} has missing values, though training had none."
                f" They are filled with its training median, {column.fill:g}.",
                stacklevel=5,
            )
        return np.where(gaps, column.fill, numbers)

    def detail(self) -> str:
        """What a user needs to know of the reading, besides its kind."""
        if self.kind is Kind.CATEGORY:
            levels = self.column.levels
            more = len(levels) - _LEVELS_SHOWN
            return ", ".join(levels[:_LEVELS_SHOWN]) + f" and {more} more" * (more > 0)
        return self.column.name.removeprefix(self.name).strip(" ()")

    def _codes(self, labels: pd.Series) -> np.ndarray:
        codes = pd.Index(self.column.levels).get_indexer(pd.Index(labels))
        if (codes == _UNSEEN).any():
            codes = np.where(codes == _UNSEEN, self._codes_by_value(labels), codes)
        if (codes == _UNSEEN).any():
            warnings.warn(
                f"Column {self.name!r} has {labels[codes == _UNSEEN].iloc[0]!r}, which training"
                " did not see. It equals none of the categories in the formula.",
                stacklevel=6,
            )
        return codes

    def _codes_by_value(self, labels: pd.Series) -> np.ndarray:
        """Beside "A" the label "01" is read as text, but in a table with no letters as 1."""
        values = pd.to_numeric(pd.Series(self.column.levels), errors="coerce")
        values = values.dropna().drop_duplicates(keep=False)
        codes = pd.to_numeric(labels, errors="coerce").map(pd.Series(values.index, values))
        return codes.fillna(_UNSEEN).to_numpy(int)


def _numbers(values: pd.Series, kind: Kind, origin: str | None) -> np.ndarray:
    what = f"column {values.name!r}"
    if origin:
        days = (dates_of(values, what) - pd.Timestamp(origin)) / pd.Timedelta(days=1)
        return days.to_numpy(dtype=float, na_value=np.nan)
    if kind is Kind.DURATION:
        return seconds_of(values, what)
    return numbers_of(values, what, STRAY_REMEDY)
