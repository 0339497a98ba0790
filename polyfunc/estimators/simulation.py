"""Simulations and fitted starts, in the terms of the user's table."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.data.schema import listed
from polyfunc.data.structure import Structure
from polyfunc.inference.rivals import Rival, confidence_band
from polyfunc.language.program import Column, Sum, columns_of, population_of
lazy from polyfunc.dynamics.estimate import SystemEstimate

MOST_TIMES = 1_000_000


def start_table(system: SystemEstimate, structure: Structure) -> pd.DataFrame:
    starts, time = system.starts, structure.schema.fields[system.time.index]
    table: dict[str, Any] = {time.name: time.decode(starts.times)}
    for state, values, errors in zip(
        system.states, starts.values.T, system.start_errors().T, strict=True
    ):
        table |= {state.name: values, f"{state.name}_std_error": errors}
    frame, groups = pd.DataFrame(table), structure.groups
    if groups:
        frame.index = pd.Index([groups.levels[code] for code in starts.codes], name=groups.name)
    return frame


def simulate(
    system: SystemEstimate,
    rivals: Sequence[Rival],
    structure: Structure,
    start: Any,
    times: Any,
    inputs: Any,
    level: float,
) -> pd.DataFrame:
    """See `SystemModel.simulate`."""
    if np.ndim(times) != 1 or not 0 < len(times) <= MOST_TIMES:
        raise ValueError(f"times must be a list of 1 to {MOST_TIMES:,} times.")
    fields = structure.schema.fields
    index = pd.Index(times, name=fields[system.time.index].name)
    given = dict(start) if isinstance(start, Mapping | pd.Series) else {}
    given |= {} if inputs is None else dict(inputs)
    given[str(index.name)] = index
    known = [c for c in structure.schema.columns if fields[c.index].name in given]
    known = [column for column in known if column not in system.states]

    def lacks(each: SystemEstimate) -> list[str]:
        """Without a run's name, its constants are the population's."""
        read = set(columns_of(population_of(each.program))) - {*each.states, *known}
        return sorted(fields[column.index].name for column in read)

    if lacking := lacks(system):
        raise ValueError(f"The equations read {listed(lacking)}. Give that in inputs.")
    others: list[Any] = [rival for rival in rivals if not lacks(rival.estimate)]  # type: ignore[arg-type]
    read = columns_of(Sum((system.time, system.program, *(r.estimate.program for r in others))))
    wanted = [c for c in known if c in read or (c is structure.groups and start is None)]
    table = _table(structure, given, wanted, len(index))
    steps = np.diff(table[system.time.index])
    if not ((steps > 0).all() or (steps < 0).all()):
        raise ValueError("times must rise, or fall, from each to the next.")

    run: int | np.ndarray
    if start is None:
        run = _run(system, structure, table, structure.groups in wanted)
        table = np.hstack([table[:, :1], table])
        table[system.time.index, 0] = system.starts.times[run]
        if structure.groups:
            table[structure.groups.index] = system.starts.codes[run]
    else:
        run = _states(start, system.states)
    begun = [rival._replace(estimate=rival.estimate.begun_at(run)) for rival in others]
    band = confidence_band(system.begun_at(run), begun, table, level)
    value, _, low, high = (each.reshape(-1, len(system.states))[-len(index) :] for each in band)
    if len(lost := np.flatnonzero(np.isnan(value[:, 0]))):
        warnings.warn(
            f"The path explodes, leaves the domain of its equations or needs too many steps"
            f" before {index.name} = {index[lost[0]]}. From there on it is NaN.",
            RuntimeWarning,
            stacklevel=3,
        )
    names = [state.name for state in system.states]
    columns = dict(zip(names, value.T, strict=True))
    for place, name in enumerate(names):
        columns |= {f"{name}_low": low[:, place], f"{name}_high": high[:, place]}
    return pd.DataFrame(columns, index)


def _table(
    structure: Structure, given: dict[Any, Any], used: list[Column], rows: int
) -> np.ndarray:
    schema, cells = structure.schema, {}
    for name in (schema.fields[column.index].name for column in used):
        values = pd.Series(list(given[name]) if np.ndim(given[name]) else [given[name]] * rows)
        if len(values) != rows or values.hasnans:
            raise ValueError(f"{name!r} needs one value, or one for each of the {rows} times.")
        cells[name] = values
    table = schema.encode(pd.DataFrame(cells), used)
    table[[c.index for c in schema.columns if c.levels and c not in used]] = -1
    return table


def _run(system: SystemEstimate, structure: Structure, table: np.ndarray, is_named: bool) -> int:
    codes, groups = system.starts.codes.tolist(), structure.groups
    if len(codes) == 1:
        return 0
    if not (groups and is_named and table[groups.index, 0] in codes):
        name = structure.arrangement.group_by
        raise ValueError(f"Give a start, or say in inputs which {name!r} of training to follow.")
    return codes.index(table[groups.index, 0])


def _states(start: Any, states: Sequence[Column]) -> np.ndarray:
    names = [state.name for state in states]
    is_named = isinstance(start, Mapping | pd.Series)
    if is_named and (lacking := [name for name in names if name not in start]):
        raise ValueError(f"start lacks {listed(lacking)}. The states are {listed(names)}.")
    try:
        values = np.array([start[name] for name in names] if is_named else start, float).ravel()
    except TypeError, ValueError:
        values = np.empty(0)
    if len(values) != len(names) or not np.isfinite(values).all():
        raise ValueError(f"start must have one finite number for each of {listed(names)}.")
    return values
