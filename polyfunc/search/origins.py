"""Measure columns that lie far from zero, as Unix seconds do, from where their rows begin."""

import math

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import add
from polyfunc.language.program import ONE, Column, Constant, Program
from polyfunc.language.types import Type
from polyfunc.search.reduction import Reduction
from polyfunc.settings import settings


def shifted_to_origins(columns: list[Column], sample: Sample) -> Reduction | None:
    """The same problem with such columns shifted, if there are any."""
    variables = tuple(_shifted(column, sample.columns[column.index]) for column in columns)
    return Reduction(ONE, variables, is_written=True) if variables != tuple(columns) else None


def _shifted(column: Column, values: np.ndarray) -> Program:
    low, span = float(values.min()), float(np.ptp(values))
    if column.type is not Type.NUMBER or not 0 < settings.reductions.far * span < abs(low):
        return column
    unit = 10.0 ** math.floor(math.log10(span / 5))
    return add(column, Constant(-float(f"{math.floor(low / unit) * unit:.15g}")))
