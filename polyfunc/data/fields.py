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
        is_whole: Whether training had only whole numbers, or whole days or seconds.
    """

    name: str
    position: int
    kind: Kind
    column: Column
    origin: str | None = None
    spelling: Spelling | None = None
    is_whole: bool = False

    @classmethod
    def learn(cls, values: pd.Series, kind: Kind, position: int, index: int, among: int) -> Field:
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
        is_whole = bool((present == np.round(present)).all())
        return cls(name, position, kind, column, origin, spelling, is_whole)

    def encode(self, cells: pd.Series | np.ndarray, column: Column) -> np.ndarray:
        """`column` is this field as a formula reads it, which may fill gaps in its own way."""
        values = cells if isinstance(cells, pd.Series) else pd.Series(cells, name=self.name)
        if self.kind is Kind.CATEGORY:
            return self._codes(values)
        given = Spelling.of(values)
        if self.spelling and self.spelling.unit and values.dtype.kind == "O" and not given:
            # Text such as "3%" means in a frame what it means in a file.
            clues = Clues(None, None, set(), set(), self.spelling)
            values, written = read_column(values, clues, self.kind)
            values.name, given = self.name, written if written.unit else None
        numbers = _numbers(values, self.kind, self.origin)
        self._check_unit(given, np.abs(np.nan_to_num(numbers)).max(initial=0))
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

    def decode(self, numbers: np.ndarray) -> np.ndarray | pd.Index:
        """The cells that `encode` turns into these numbers."""
        if self.kind is Kind.CATEGORY:
            return np.array(self.column.levels, dtype=object)[numbers.astype(int)]
        if self.origin:
            return pd.Timestamp(self.origin) + pd.to_timedelta(numbers, unit="D").round("ms")
        if self.kind is Kind.DURATION:
            return pd.to_timedelta(numbers, unit="s")
        return numbers.astype(bool if self.kind is Kind.BOOLEAN else float)

    def detail(self) -> str:
        """What a user needs to know of the reading, besides its kind."""
        if self.kind is Kind.CATEGORY:
            return first_few(list(self.column.levels), _LEVELS_SHOWN)
        return self.column.name.removeprefix(self.name).strip(" ()")

    def _check_unit(self, given: Spelling | None, largest: float) -> None:
        if not (trained := self.spelling) or not largest:
            return
        if given is None:
            # 3 for 3% is 100 times too large, so from 10 times on that is the likelier meaning.
            # Shares seldom reach 1, unless they came near it in training.
            seen = trained.largest or 1
            if trained.unit == "%" and largest >= min(10 * seen, max(1, 1.5 * seen)):
                raise ValueError(
                    f"Column {self.name!r} was in percent in training, so its {largest:g} would be"
                    f" {100 * largest:g}%. For {largest:g}% give {largest / 100:g}, or write each"
                    f" value as text, such as '{largest:g}%' or '{100 * largest:g}%'."
                )
        elif given.unit != trained.unit:
            units = given.unit, trained.unit
            now, then = (f"in {unit!r}" if unit else "without a unit" for unit in units)
            if "%" in units or all(units):
                raise ValueError(f"Column {self.name!r} is {now}. Write it {then}, as in training.")

    def _codes(self, values: pd.Series) -> np.ndarray:
        labels = labels_of(values, f"column {self.name!r}")
        codes = pd.Index(self.column.levels).get_indexer(pd.Index(labels))
        if (codes == _UNSEEN).any():
            codes = np.where(codes == _UNSEEN, self._codes_by_meaning(labels, values), codes)
        if (codes == _UNSEEN).any():
            warnings.warn(
                f"Column {self.name!r} has {labels[codes == _UNSEEN].iloc[0]!r}, which training"
                " did not see. It equals none of the categories in the formula, and gets the"
                " population's value of any constant that has one for each level.",
                stacklevel=6,
            )
        return codes

    def _codes_by_meaning(self, labels: pd.Series, values: pd.Series) -> np.ndarray:
        """Beside "A" the label "01" is read as text, but in a table with no letters as 1."""
        trained = self.spelling or Spelling()
        given = trained._replace(unit=(Spelling.of(values) or trained).unit or trained.unit)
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
