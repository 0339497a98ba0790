"""One column as numbers, labels or times, or an error that names the row that is not."""

import datetime
import re

import numpy as np
import pandas as pd
from pandas.api import types

from polyfunc.data.cells import DURATION, read_duration

MISSING_LEVEL = "(missing)"


def numbers_of(values: pd.Series, what: str, remedy: str = "Correct it.") -> np.ndarray:
    """The values as floats, NaN where missing. `what` names them in errors."""
    if types.is_complex_dtype(values):
        raise ValueError(f"Complex data not supported: {what} has complex numbers.")
    if not types.is_numeric_dtype(values):
        parsed = parse_numbers(values)
        _refuse_strays(values, parsed, f"{what} must hold numbers", remedy)
        values = parsed
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        row = values.index[np.isinf(numbers).argmax()]
        raise ValueError(f"Row {row} of {what} is infinite (inf). Remove it or give it a value.")
    return numbers


def parse_numbers(values: pd.Series) -> pd.Series:
    """NaN for what is no number. Fortran writes 1.0D+00."""
    texts = (re.sub(r"(\.\d*)[dD]", r"\1e", v) if isinstance(v, str) else v for v in values)
    return pd.to_numeric(pd.Series(texts, values.index, object), errors="coerce")


def labels_of(values: pd.Series, what: str) -> pd.Series:
    """Labels as text. A whole number reads the same whether it was stored as 2 or as 2.0."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise ValueError(f"Each row of {what} must hold one value, not a collection.") from error
    texts = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in distinct]
    return pd.Series(np.array([*texts, MISSING_LEVEL], dtype=object)[codes])


def dates_of(values: pd.Series, what: str) -> pd.Series:
    """Dates, or ISO 8601 text, as UTC times. A time with no zone is taken as it stands."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    readable = values.astype("string") if types.is_numeric_dtype(values) else values
    dates = pd.to_datetime(readable, errors="coerce", utc=True, format="ISO8601")
    _refuse_strays(values, dates, f"{what} must hold dates", "Write it as in 2024-01-31.")
    return dates.dt.tz_localize(None)


def seconds_of(values: pd.Series, what: str) -> np.ndarray:
    """Durations in seconds. A time of day counts from midnight."""
    # pandas would read a bare number as nanoseconds.
    readable = values if types.is_timedelta64_dtype(values) else values.map(_as_duration)
    durations = pd.to_timedelta(readable, errors="coerce")
    _refuse_strays(values, durations, f"{what} must hold durations", "Write it as in 1:30:00.")
    return durations.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)


def _as_duration(value: object) -> object:
    if isinstance(value, datetime.timedelta):
        return value
    match = DURATION.fullmatch(text := str(value))
    return read_duration(match) if match else text if ":" in text else None


def _refuse_strays(values: pd.Series, parsed: pd.Series, rule: str, remedy: str) -> None:
    strays = values[parsed.isna().to_numpy() & values.notna().to_numpy()]
    if len(strays):
        others = f" ({len(strays)} rows are at fault)" * (len(strays) > 1)
        raise ValueError(
            f"{rule[0].upper()}{rule[1:]}, but row {strays.index[0]} has"
            f" {str(strays.iloc[0])[:60]!r}{others}. {remedy}"
        )
