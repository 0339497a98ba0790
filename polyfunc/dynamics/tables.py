"""From a user's table to runs."""

import numpy as np
import pandas as pd
from pandas.api import types

from polyfunc.data.limits import check_magnitude
from polyfunc.data.series import series_frame
from polyfunc.data.structure import Arrangement, Structure
from polyfunc.data.values import numbers_of
from polyfunc.dynamics.runs import Runs
from polyfunc.kernels.loops import AGE
from polyfunc.language.program import Column
from polyfunc.language.types import Type

MOST_STATES = 20
MOST_VALUES = 3_000_000


def measurements(frame: pd.DataFrame, names: tuple[str, ...]) -> np.ndarray:
    """A row for each state, with NaN in its gaps."""
    if len(names) > MOST_STATES:
        raise ValueError(f"A system may have {MOST_STATES} states, not {len(names)}.")
    if len(names) * len(frame) > MOST_VALUES:
        raise ValueError(f"A system may have {MOST_VALUES:,} values. Take fewer rows.")
    for name in names:
        if name not in frame:
            raise ValueError(f"The table lacks the state {name!r}. Pass it in X or in y.")
    values = np.array([numbers_of(frame[name], f"the state {name!r}") for name in names])
    for name, own in zip(names, values, strict=True):
        if np.isnan(own).all():
            raise ValueError(f"The state {name!r} has no values. Every state must be measured.")
        check_magnitude(own[~np.isnan(own)], f"the state {name!r}")
    return values


def without_gaps(frame: pd.DataFrame, values: np.ndarray, arrangement: Arrangement) -> pd.DataFrame:
    """The table to learn the columns from. A path, not a fill, stands in a state's gaps."""
    frame, group = series_frame(frame, None, arrangement), arrangement.group_by
    for name, own in zip(arrangement.states, values, strict=True):
        filled = pd.Series(np.where(np.isnan(own), np.nanmedian(own), own), frame.index)
        frame[name] = frame[name] if _is_complete(frame[name]) else filled
    if group in frame and not frame[group].hasnans:
        frame[group] = frame[group].astype("category")
    return frame


def _is_complete(values: pd.Series) -> bool:
    return types.is_float_dtype(values) and not values.hasnans


def states_of(structure: Structure) -> tuple[Column, ...]:
    arrangement, columns = structure.arrangement, structure.schema.by_header
    return tuple(columns[name] for name in (*arrangement.states, *arrangement.velocities))


def runs_of(
    structure: Structure,
    frame: pd.DataFrame,
    values: np.ndarray,
    weights: np.ndarray,
    used: list[Column] | None = None,
) -> Runs:
    """Each run from its first value to its last. A value without weight is a gap."""
    assert structure.time
    schema, states = structure.schema, states_of(structure)
    expanded, order = structure.expand(frame, used)
    table, weights = np.array(expanded[: len(schema.columns)]), weights[:, order]
    values = np.where(weights > 0, values[:, order], np.nan)
    table[[state.index for state in states[: len(values)]]] = values

    run, is_measured = np.cumsum(expanded[AGE] == 0), pd.Series(np.isfinite(values).any(axis=0))
    before = is_measured.groupby(run).cumsum().to_numpy()
    after = is_measured.groupby(run).transform("sum").to_numpy() - before + is_measured
    kept = np.flatnonzero((before > 0) & (after > 0) & (before + after > 2))
    if not len(kept):
        raise ValueError(
            "No run has values at two times or more, so there is no change to explain."
        )
    for field in schema.fields:
        if field.column.has_gaps and field.column.type is Type.NUMBER and field.name in frame:
            _bridge(
                table[field.column.index],
                frame[field.name].isna().to_numpy()[order],
                table[structure.time.index],
                run,
            )
    return Runs(
        table=table.take(kept, axis=1),
        time=structure.time,
        states=states,
        weights=np.where(weights > 0, weights, weights.max(axis=1, keepdims=True))[:, kept],
        is_first=np.diff(run[kept], prepend=0) > 0,
        is_held=np.array([column.type is not Type.NUMBER for column in schema.columns]),
        order=structure.arrangement.order,
        groups=structure.groups,
    )


def _bridge(values: np.ndarray, is_gap: np.ndarray, times: np.ndarray, run: np.ndarray) -> None:
    """A driving input runs straight through its gaps."""
    for own in np.split(np.arange(len(run)), np.flatnonzero(np.diff(run)) + 1):
        if len(known := own[~is_gap[own]]):
            values[own] = np.interp(times[own], times[known], values[known])
