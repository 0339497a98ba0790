"""The rows that a fitted regressor would have measured next."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.data.gaps import without_gaps
from polyfunc.data.ranges import rows_within
from polyfunc.data.schema import as_frame
from polyfunc.inference.rivals import Rival
from polyfunc.inference.suggestion import Design, best_rows


def suggested_rows(
    model: Any, count: int, ranges: Mapping[Any, Any] | None, among: Any
) -> pd.DataFrame:
    """The most telling rows for all the model's targets, from `among` or within the `ranges`."""
    if not isinstance(count, Integral) or count < 1:
        raise ValueError(f"n must be a whole number above 0, not {count!r}.")
    if ranges is not None and among is not None:
        raise ValueError("Give ranges or among, not both.")
    parts = model._parts()
    if any(part.structure_ and part.structure_.time for part in parts):
        raise ValueError("suggest needs rows that can be measured in any order, not a series.")
    rows = _candidates(model, count, {} if ranges is None else ranges) if among is None else among
    places = best_rows([_design(part, rows) for part in parts], count)
    chosen = (rows if isinstance(rows, pd.DataFrame) else as_frame(rows)).iloc[places]
    return chosen.reset_index(drop=True) if among is None else chosen.copy()


def _candidates(model: Any, count: int, ranges: Mapping[Any, Any]) -> pd.DataFrame:
    """At least so many rows. They differ in what the rivals read, unless too few can."""
    parts = model._parts()
    rows = rows_within(without_gaps(model.schema_), parts[0].ranges_, ranges)
    read = {column.name for part in parts for column in part._columns_with(part._rivals())}
    names = [field.name for field in model.schema_.fields if field.column.name in read]
    rows = rows.drop_duplicates(names if names and not parts[0].structure_ else None)
    if not hasattr(model, "feature_names_in_"):  # then places count
        rows = rows.reindex(columns=model.schema_.headers)
    return rows.iloc[np.arange(max(count, len(rows))) % len(rows)]


def _design(model: Any, X: Any) -> Design:
    rivals = model._rivals_for(X)
    columns = model._read_columns(X, model._columns_with(rivals))
    return Design(rivals or [Rival(model.estimate_, 1.0)], columns)
