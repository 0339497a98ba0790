"""The rows of a series that can be fitted, its rates of change, and its forecasts."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from polyfunc.data.rates import FEWEST_ROWS, rates_of_change
from polyfunc.data.schema import as_frame, collected
from polyfunc.data.structure import Arrangement, Structure
from polyfunc.data.training import training_sample
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.kernels.loops import AGE, PLACE
from polyfunc.language.program import Program, columns_of

_RATE_ERROR_MARGIN = 6.0


def series_frame(X: Any, y: Any, arrangement: Arrangement) -> pd.DataFrame:
    """The table with the target as a column where its values are inputs."""
    frame = as_frame(X)
    time, past = arrangement.order_by, arrangement.past
    if time in frame and types.is_integer_dtype(frame[time]):
        frame[time] = frame[time].astype(float)  # or it might be taken for a row number
    for name in arrangement.velocities:  # only a formula that reads one needs it
        frame[name] = frame.get(name, 0.0)
    if past is not None and y is not None:
        y = collected(y)
        if len(y) != len(frame):
            raise ValueError(f"X has {len(frame)} rows, but the target {past!r} has {len(y)}.")
        frame[past] = np.asarray(y, dtype=float).ravel()
    elif past is not None and past not in frame:
        raise ValueError(
            f"The formula reads the target's own values: pass y, or a column {past!r} in X."
        )
    return frame


def structured_sample(
    structure: Structure, frame: pd.DataFrame, target: np.ndarray, weights: np.ndarray
) -> Sample:
    """The rows to fit: those with weight, and with all the history that a formula may read."""
    table, order = structure.expand(frame)
    target, weights, errors = target[order], weights[order], np.zeros(len(frame))
    if not structure.time and structure.arrangement.group_by is None:
        return training_sample(table[:AGE], target, weights)
    if structure.arrangement.is_state:
        target, errors = rates(structure, table)
    kept = np.flatnonzero((weights > 0) & (table[AGE] >= structure.depth) & ~np.isnan(target))
    if not len(kept):
        raise ValueError(
            f"No row has the {structure.depth} earlier rows that its lags need. Ask for fewer."
        )
    sample = Sample(table.take(kept, axis=1), target[kept], np.sqrt(weights[kept]))
    resolution = _RATE_ERROR_MARGIN * sample.loss(sample.target + errors[kept])
    return Sample(sample.columns, sample.target, sample.weights, resolution, order[kept])


def rates(structure: Structure, table: np.ndarray) -> np.ndarray:
    """The target's rate of change on each sorted row, and its error."""
    assert structure.time and structure.past
    if structure.arrangement.order == 2:
        raise ValueError("With derivative=2 there are no measured rates. Ask the whole system.")
    series = np.asarray(table)[[structure.time.index, structure.past.index]]
    groups = np.split(series, np.flatnonzero(table[AGE] == 0)[1:], axis=1)
    if min(group.shape[1] for group in groups) < FEWEST_ROWS:
        raise ValueError(f"A rate of change needs at least {FEWEST_ROWS} rows in each group.")
    return np.hstack([rates_of_change(*group) for group in groups])


def group_starts(sample: Sample) -> np.ndarray:
    """Where each group begins among a structured sample's rows."""
    return np.unique(sample.columns[PLACE] - sample.columns[AGE], return_index=True)[1]


def forecast(structure: Structure, program: Program, frame: pd.DataFrame) -> np.ndarray:
    """The target, with each gap filled by the program from the values before it."""
    assert structure.past
    name = structure.past.name
    frame = frame.assign(**{name: frame[name].astype(float)})
    used = [*columns_of(program), structure.past]
    while True:
        table, order = structure.expand(frame, used)
        known = table[structure.past.index]
        values = frame[name].to_numpy(copy=True)
        # Only each gap's first row is sure to have its whole past.
        due = np.flatnonzero(
            np.isnan(known) & ~np.r_[True, np.isnan(known[:-1])] & (table[AGE] > 0)
        )
        predicted = evaluate(program, table.take(due, axis=1))
        if not np.isfinite(predicted).any():
            return values
        values[order[due]] = np.where(np.isfinite(predicted), predicted, np.nan)
        frame[name] = values
