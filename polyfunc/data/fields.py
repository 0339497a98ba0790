"""One column of a training table: how it was read, and how to read it again."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from polyfunc.data.cells import BOOLEANS, first_few, is_word
from polyfunc.data.kinds import Kind
from polyfunc.data.limits import check_magnitude
from polyfunc.data.spelling import Clues, Spelling, read_column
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
        spelling: How the training file wrote it. A saved model need not say.
    """

    name: str
    position: int
    kind: Kind
    column: Column
    origin: str | None = None
    spelling: Spelling | None = None

    @classmethod
    def learn(cls, values: pd.Series, kind: Kind, position: int, index: int, among: int) -> "Field":
        name, has_gaps = str(values.name), values.hasnans
        what, spelling = f"column {name!r}", Spelling.of(values) or Spelling()
        if kind is Kind.CATEGORY:
            levels = tuple(sorted(labels_of(values, what).unique()))
            column = Column(
                index, name, Type.CATEGORY, levels=levels, has_gaps=has_gaps, among=among
            )
            return cls(name, position, kind, column, spelling=spelling)
        origin = dates_of(values, what).min().date().isoformat() if kind is Kind.DATE else None
        numbers = _numbers(values, kind, origin)
        present = numbers[~np.isnan(numbers)]
        check_magnitude(present, what)
        # The unit goes into the name, so that every export of a formula states it.
        unit = {Kind.DATE: f" (days since {origin})", Kind.DURATION: " (seconds)"}.get(kind, "")
        column = Column(
            index,
            name + unit,
            Type.BOOLEAN if kind is Kind.BOOLEAN else Type.NUMBER,
            positive=bool(present.min() > 0),
            fill=float(present.mean() > 0.5 if kind is Kind.BOOLEAN else np.median(present)),
            has_gaps=has_gaps,
            among=among,
        )
        return cls(name, position, kind, column, origin, spelling)

    def encode(self, cells: pd.Series | np.ndarray, column: Column) -> np.ndarray:
        """`column` is this field as a formula reads it, which may fill gaps in its own way."""
        values = cells if isinstance(cells, pd.Series) else pd.Series(cells, name=self.name)
        if self.kind is Kind.CATEGORY:
            return self._codes(values)
        numbers = _numbers(values, self.kind, self.origin)
        self._check_unit(values, numbers)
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

    def units(self, values: pd.Series | np.ndarray) -> tuple[str | None, str | None]:
        """The unit that was written in training, and in these values' file. None if unknown."""
        given = Spelling.of(values) if isinstance(values, pd.Series) else None
        return self.spelling.unit if self.spelling else None, given.unit if given else None

    def detail(self) -> str:
        """What a user needs to know of the reading, besides its kind."""
        if self.kind is Kind.CATEGORY:
            return first_few(list(self.column.levels), _LEVELS_SHOWN)
        return self.column.name.removeprefix(self.name).strip(" ()")

    def _check_unit(self, values: pd.Series, numbers: np.ndarray) -> None:
        trained, given = self.units(values)
        if trained == "%" and given is None and (np.abs(numbers) > 1).any():
            warnings.warn(
                f"Column {self.name!r} was in percent in training, so its numbers are shares:"
                " 3% is 0.03, and 3 is 300%.",
                stacklevel=6,
            )
        differ = None not in (trained, given) and trained != given and np.nan_to_num(numbers).any()
        if differ and ("%" in (trained, given) or (trained and given)):
            now, then = (f"in {unit!r}" if unit else "without a unit" for unit in (given, trained))
            raise ValueError(f"Column {self.name!r} is {now}. Write it {then}, as in training.")

    def _codes(self, values: pd.Series) -> np.ndarray:
        labels = labels_of(values, f"column {self.name!r}")
        codes = pd.Index(self.column.levels).get_indexer(pd.Index(labels))
        if (codes == _UNSEEN).any():
            codes = np.where(codes == _UNSEEN, self._codes_by_meaning(labels, values), codes)
        if (codes == _UNSEEN).any():
            warnings.warn(
                f"Column {self.name!r} has {labels[codes == _UNSEEN].iloc[0]!r}, which training"
                " did not see. It equals none of the categories in the formula.",
                stacklevel=6,
            )
        return codes

    def _codes_by_meaning(self, labels: pd.Series, values: pd.Series) -> np.ndarray:
        """Beside "A" the label "01" is read as text, but in a table with no letters as 1."""
        trained = self.spelling or Spelling()
        given = trained._replace(unit=self.units(values)[1] or trained.unit)
        levels = pd.Series([_meaning(each, Spelling(trained.unit)) for each in self.column.levels])
        codes = {level: code for code, level in levels.drop_duplicates(keep=False).items()}
        meanings = {label: _meaning(label, given) for label in labels.unique()}
        found = {x: codes.get(m, codes.get((m[0], ""), _UNSEEN)) for x, m in meanings.items()}
        return labels.map(found).to_numpy(int)


def _meaning(label: str, spelling: Spelling) -> tuple[str, str]:
    """The value and the unit that a label has when it is read alone."""
    if is_word(label) and label.lower() not in BOOLEANS:
        return label, ""
    clues = Clues(spelling.decimal or ".", spelling.day_first is not False, set(), set())
    value, (unit, *_) = read_column(pd.Series([label], dtype=object), clues, None)
    return labels_of(value, label).iloc[0], unit or spelling.unit


def _numbers(values: pd.Series, kind: Kind, origin: str | None) -> np.ndarray:
    what = f"column {values.name!r}"
    if origin:
        days = (dates_of(values, what) - pd.Timestamp(origin)) / pd.Timedelta(days=1)
        return days.to_numpy(dtype=float, na_value=np.nan)
    if kind is Kind.DURATION:
        return seconds_of(values, what)
    return numbers_of(values, what, STRAY_REMEDY)
