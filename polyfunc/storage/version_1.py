"""The training table as the writers of format version 1 read it, which their digests are of."""

from typing import Any

import numpy as np
import pandas as pd

from polyfunc.data.schema import Schema, as_frame
from polyfunc.language.types import Type


def with_lower_medians(X: Any, schema: Schema) -> pd.DataFrame:
    """Gaps were filled with the lower of a column's two middle values, and not with their mean."""
    frame = as_frame(X)
    for field in schema.fields:
        if field.column.has_gaps and field.column.type is Type.NUMBER:
            present = frame[field.name].dropna()
            order = np.argsort(field.encode(present, field.column))
            frame[field.name] = frame[field.name].fillna(present.iloc[order[(len(order) - 1) // 2]])
    return frame
