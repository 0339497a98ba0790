"""Rows that could be measured: spread over each input's range, in the user's own columns."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from polyfunc.data.cells import BOOLEANS
from polyfunc.data.fields import Field
from polyfunc.data.kinds import Kind
from polyfunc.data.schema import Schema, listed
from polyfunc.data.values import MISSING_LEVEL

_ROWS = 2048
_STEPS = 40
_AT_EACH_END = 0.15  # of the rows, since the best designs have many points there
_WIDE = 10.0  # the ratio of a range's ends


def rows_within(
    schema: Schema, trained: Mapping[str, tuple[float, float]], ranges: Mapping[Any, Any]
) -> pd.DataFrame:
    """Rows within `ranges`, and within the `trained` ranges for the columns that it leaves out."""
    if not isinstance(ranges, Mapping):
        raise ValueError("ranges must be a dict by column, such as {'dose': (0, 10)}.")
    names = list(schema.by_header)
    # A column without a name goes by its place.
    given = {str(key) if str(key) in names else _unnamed(key): v for key, v in ranges.items()}
    if unknown := [name for name in given if name not in names]:
        raise ValueError(f"The model has no input {listed(unknown)}. It has {listed(names)}.")
    rng, columns = np.random.default_rng(0), {}
    for field in schema.fields:
        asked = _asked(field, given[field.name]) if field.name in given else None
        if field.kind in (Kind.CATEGORY, Kind.BOOLEAN):
            values = rng.choice(_every_code(field) if asked is None else asked, _ROWS)
        else:
            low, high = trained[field.column.name] if asked is None else _ends(field, asked)
            steps = _steps(low, high)
            if field.is_whole and low % 1 == high % 1 == 0:
                steps = np.unique(steps.round())
            shares = np.full(len(steps), (1 - 2 * _AT_EACH_END) / len(steps))
            np.add.at(shares, [0, -1], _AT_EACH_END)
            values = rng.choice(steps, _ROWS, p=shares)
        columns[field.name] = field.decode(values)
    return pd.DataFrame(columns)


def _unnamed(key: Any) -> str:
    return f"x{key}" if isinstance(key, int) else str(key)


def _asked(field: Field, given: Any) -> np.ndarray:
    """A value or several, as the field encodes them."""
    cells = list(given) if types.is_list_like(given) else [given]
    if not cells or pd.isna(cells).any():
        raise ValueError(f"The range of {field.name!r} is empty or has a missing value.")
    if field.kind is Kind.BOOLEAN:
        cells = [BOOLEANS.get(str(cell).lower(), cell) for cell in cells]
    with warnings.catch_warnings(action="ignore"):  # a new label is an error here
        values = field.encode(pd.Series(cells, name=field.name, dtype=object), field.column)
    if field.kind is Kind.CATEGORY and values.min() < 0:
        raise ValueError(
            f"Training did not see {cells[values.argmin()]!r} in {field.name!r}, which has"
            f" {listed(list(field.column.levels))}."
        )
    return values


def _every_code(field: Field) -> list[int]:
    levels = field.column.levels or ("false", "true")
    return [code for code, level in enumerate(levels) if level != MISSING_LEVEL]


def _ends(field: Field, asked: np.ndarray) -> tuple[float, float]:
    if len(asked) > 2 or asked[0] > asked[-1]:
        raise ValueError(f"The range of {field.name!r} must be low and then high, or one value.")
    return asked[0], asked[-1]


def _steps(low: float, high: float) -> np.ndarray:
    """Round values from end to end, and more of them among the small ones of a wide range."""
    if low == high:
        return np.array([low])
    inner = _rounded(np.linspace(low, high, _STEPS + 1), (high - low) / _STEPS)
    if low >= 0 and high > _WIDE * low:
        ladder = np.geomspace(low or high / _WIDE**2, high, _STEPS // 2)
        inner += [value for each in ladder for value in _rounded(each[None], each / _WIDE)]
    return np.unique(np.clip([low, *inner, high], low, high))


def _rounded(values: np.ndarray, step: float) -> list[float]:
    """To the first digit of the step."""
    return [round(value, -int(np.floor(np.log10(step)))) for value in values.tolist()]
