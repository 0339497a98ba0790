"""Check a target and its weights, and put the training rows in a canonical order."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from polyfunc.data.limits import check_magnitude
from polyfunc.data.schema import as_frame, collected, has_names
from polyfunc.data.values import numbers_of
from polyfunc.fitting.sample import Sample


def name_of(y: Any) -> str:
    name = next(iter(as_frame(y)), None) if has_names(y) else None
    return str(name) if name not in (None, "", "0") else "y"


def complete_column(values: Any, rows: int, what: str) -> pd.Series:
    """One value for each row, none of them missing."""
    values = _as_series(values, what)
    if len(values) != rows:
        raise ValueError(f"X has {rows} rows, but {what} has {len(values)}: the lengths differ.")
    missing = values.index[values.isna()]
    if len(missing):
        raise ValueError(
            f"Row {missing[0]} of {what} is missing (NaN)"
            + (f", as are {len(missing) - 1} more." if len(missing) > 1 else ".")
            + " Remove such rows or give them a value."
        )
    return values


def _as_series(values: Any, what: str) -> pd.Series:
    if isinstance(values, pd.Series):
        return values
    # NumPy would forget a mask, and turn a NaN among labels into the label "nan".
    if isinstance(values, list | tuple | np.ma.MaskedArray) and np.ndim(values) == 1:
        return pd.Series(values)
    array = np.asarray(collected(values))
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"There must be one value of {what} for each row, in a 1d array,"
            f" but its shape is {array.shape}."
        )
    return pd.Series(column_or_1d(array, warn=True))


def target_column(y: Any, rows: int) -> pd.Series:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return complete_column(y, rows, f"the target {name_of(y)!r}")


def numeric_target(y: Any, rows: int) -> np.ndarray:
    what = f"the target {name_of(y)!r}"
    numbers = numbers_of(target_column(y, rows), what)
    check_magnitude(numbers, what)
    return numbers


def row_labels(X: Any, y: Any, places: np.ndarray) -> pd.Index:
    """What the user calls the rows in these places."""
    labels = next((t.index for t in (X, y) if isinstance(t, pd.DataFrame | pd.Series)), None)
    return pd.Index(places) if labels is None else labels[places]


def checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    name = getattr(sample_weight, "name", None)
    what = f"the weights {name!r}" if name else "sample_weight"
    column = complete_column(sample_weight, rows, what)
    weights = numbers_of(column, what)
    if (weights < 0).any():
        raise ValueError(f"Row {column.index[weights < 0][0]} of {what} is negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero, so there is nothing to fit.")
    return weights


def training_sample(columns: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Sample:
    """The rows with weight, in an order that depends only on their contents."""
    order = np.argsort(row_hashes(target[None], row_hashes(columns)), kind="stable")
    order = order[weights[order] > 0]
    return Sample(columns.take(order, axis=1), target[order], np.sqrt(weights[order]), 0.0, order)


def row_hashes(columns: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
    hashes = np.zeros(columns.shape[1], np.uint64) if start is None else start
    for values in columns:
        hashes = pd.util.hash_array(hashes ^ pd.util.hash_array(values + 0.0))  # -0.0 is 0.0
    return hashes
