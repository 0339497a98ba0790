"""Read the units that a user gives for a table."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
lazy import pint

from polyfunc.data.schema import listed
from polyfunc.data.structure import Structure
from polyfunc.language.dimensions import Dimensions
from polyfunc.language.history import Reading
from polyfunc.language.loops import Vector
from polyfunc.language.program import Column
from polyfunc.language.restrictions import vector_of
from polyfunc.language.types import Type
from polyfunc.language.units import PURE, Unit, pint_unit


def read_dimensions(
    units: Mapping[str, Any],
    columns: list[Column],
    target_name: str,
    structure: Structure | None,
    in_constants: bool,
    excluded: Collection[str],
) -> Dimensions:
    """Whatever has no unit here gets an unknown one, which only a constant can make up for."""
    inputs = structure.inputs if structure else columns
    readings = [column for column in inputs if isinstance(column.definition, Reading)]
    vectors = {v.name: v for v in map(vector_of, inputs) if v and not v.is_window}
    names = [column.name for column in (*columns, *readings)]
    if target_name in names and not (structure and structure.past):
        raise ValueError(
            f"The target and a column are both called {target_name!r}, so units cannot tell them"
            " apart. Give the target as a pandas Series with a name of its own."
        )
    check_names("units", units, dict.fromkeys([target_name, *vectors, *names]), "column")
    known = {name: _read(name, unit, in_constants) for name, unit in units.items()}
    for column in (*columns, *readings):
        if column.type is not Type.NUMBER and not known.setdefault(column.name, PURE).is_pure:
            raise ValueError(f"Column {column.name!r} is a {column.type.value}: it has no unit.")
    for vector in vectors.values():
        known |= _of_elements(vector, known)
    for column in readings:
        known = _of_reading(column, known) | known

    if structure and structure.time and structure.time.name in known:
        states, velocities = structure.arrangement.states, structure.arrangement.velocities
        pairs = [pair for pair in zip(states, velocities, strict=False) if pair[0] in known]
        known = {name: known[of] / known[structure.time.name] for of, name in pairs} | known

    unknown = [name for name in dict.fromkeys([*names, target_name]) if name not in known]
    unread = {*excluded, structure and structure.arrangement.group_by}
    needed = [name for name in unknown if name not in unread]
    if needed and not in_constants:
        raise ValueError(
            f"dimensional_constants=False needs every unit, and units has none for"
            f" {listed(needed)}. A pure number's unit is ''."
        )
    known |= {name: Unit.unknown(name) for name in unknown}
    for vector in vectors.values():
        if vector.columns[0].name in unknown:
            known |= {column.name: Unit.unknown(vector.name) for column in vector.columns}
    target = known[target_name]
    if structure and structure.time and structure.arrangement.is_state:
        for _ in range(structure.arrangement.order):
            target /= known[structure.time.name]
    return Dimensions(known, target, in_constants)


def check_names(argument: str, names: Collection[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(
                f"{argument} names {name!r}, which is no {kind}. There are {listed(list(known))}."
            )


def _of_elements(vector: Vector, known: Mapping[str, Unit]) -> dict[str, Unit]:
    """A vector has one unit, given under its name or those of its columns."""
    names = [column.name for column in vector.columns]
    given = [name for name in (vector.name, *names) if name in known]
    for name in given:
        if not known[name].matches(known[given[0]]):
            raise ValueError(
                f"Vector {vector.name!r} needs one unit, but {given[0]!r} and {name!r} differ."
            )
    return dict.fromkeys(names, known[given[0]]) if given else {}


def _of_reading(column: Column, known: Mapping[str, Unit]) -> dict[str, Unit]:
    """The unit that a data-access primitive's own rule gives it."""
    reader, vector = column.definition
    sources = [vector.columns[0].name] if vector else []
    if reader.unit is None or any(name not in known for name in sources):
        return {}
    unit = reader.unit(*[known[name].to_pint() for name in sources])
    return {column.name: _read(column.name, unit, allows_offset=False)}


def _read(name: str, given: Any, allows_offset: bool) -> Unit:
    if not isinstance(given, str | pint.Unit):
        raise TypeError(f"The unit of {name!r} must be a string or a pint unit, not {given!r}.")
    try:
        unit = pint_unit(given) if isinstance(given, str) else given
        quantity = type(1 * unit)  # of the unit's own registry
        zero, one, two = quantity(np.arange(3.0), unit).to_root_units().magnitude
    except Exception as error:  # pint's parser raises errors of many kinds
        raise ValueError(
            f"The unit of {name!r}, {given!r}, is not one that pint can read: {error}"
        ) from error
    if zero == 0:
        return Unit.of(unit)
    if not math.isclose(two - one, one - zero):
        raise ValueError(
            f"The unit of {name!r}, {given!r}, is logarithmic. Give '' to treat the column as a"
            " pure number, or convert it to a linear unit."
        )
    if not allows_offset:
        raise ValueError(
            f"The unit of {name!r}, {given!r}, has an arbitrary zero, which only a dimensional"
            " constant could make up for. Convert the column to kelvin or, if it holds"
            " differences, give a unit such as 'delta_degC'."
        )
    return Unit.of((1 * unit - 1 * unit).units)
