"""Numbers, arrays, labels and options as JSON, which has no NaN, tuples, or keys but text."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def number(value: float) -> float | str:
    """`float` reads back either form exactly."""
    return float(value) if math.isfinite(value) else str(float(value))


def write_array(values: Any) -> dict[str, Any]:
    array = np.asarray(values, float)
    return {"shape": list(array.shape), "values": list(map(number, array.ravel().tolist()))}


def read_array(saved: dict[str, Any]) -> np.ndarray:
    return np.array(list(map(float, saved["values"]))).reshape(saved["shape"])


def write_value(value: Any) -> Any:
    """An option or a class label."""
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return {"time": pd.Timestamp(value).isoformat()}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": number(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping | pd.Series):
        return {"pairs": [[write_value(key), write_value(each)] for key, each in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": list(map(write_value, value))}
    if isinstance(value, list | range | np.ndarray | pd.Index):
        return list(map(write_value, value))
    raise TypeError(f"A {type(value).__name__}, such as {value!r}, cannot be saved as JSON.")


def read_value(saved: Any) -> Any:
    match saved:
        case {"time": time}:
            return pd.Timestamp(time)
        case {"number": text}:
            return float(text)
        case {"pairs": pairs}:
            return {read_value(key): read_value(each) for key, each in pairs}
        case {"tuple": items}:
            return tuple(map(read_value, items))
        case list():
            return list(map(read_value, saved))
    return saved
