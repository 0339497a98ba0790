"""Users' units and constraints, checked against their table and turned into the search's rules."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from polyfunc.language.dimensions import Dimensions
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Column, Program
from polyfunc.language.restrictions import ROOT, Restrictions
from polyfunc.language.rules import Rules
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type
from polyfunc.language.units import PURE, Unit

_SIGNS = {None: 0, "positive": 1, "negative": -1}


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """What every formula that a search returns must satisfy.

    A sign or a direction holds wherever each input is within its range in the training data.

    Parameters
    ----------
    required, excluded : str or list of str
        Columns that must, and must not, appear.
    forbidden_nestings : list of (str, str)
        Pairs of function names. `("exp", "sin")` forbids a sine anywhere inside an exponential.
    sign : {"positive", "negative"}, optional
        The formula is never below zero, or never above.
    increasing, decreasing : str or list of str
        Columns in which the formula never falls, or never rises, while the others are held.
    dimensional_constants : bool, default=True
        Whether fitted constants may have a dimension, as 9.81 m/s**2 has. False needs `units`.

    Examples
    --------
    >>> Constraints(increasing="dose", sign="positive").increasing
    ('dose',)
    """

    required: str | Sequence[str] = ()
    excluded: str | Sequence[str] = ()
    forbidden_nestings: Sequence[tuple[str, str]] = ()
    sign: Literal["positive", "negative"] | None = None
    increasing: str | Sequence[str] = ()
    decreasing: str | Sequence[str] = ()
    dimensional_constants: bool = True

    def __post_init__(self) -> None:
        for field in ("required", "excluded", "increasing", "decreasing"):
            names = getattr(self, field)
            object.__setattr__(self, field, (names,) if isinstance(names, str) else tuple(names))
        for one, other in (("required", "excluded"), ("increasing", "decreasing")):
            for name in set(getattr(self, one)) & set(getattr(self, other)):
                raise ValueError(f"Column {name!r} cannot be both {one} and {other}.")
        if self.sign not in list(_SIGNS):
            raise ValueError(f"sign must be 'positive', 'negative' or None, not {self.sign!r}.")
        pairs = tuple(self.forbidden_nestings)
        if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
            raise ValueError(
                "forbidden_nestings must be a list of pairs of names, such as [('exp', 'sin')],"
                f" not {self.forbidden_nestings!r}."
            )
        object.__setattr__(self, "forbidden_nestings", tuple(map(tuple, pairs)))


def make_rules(
    columns: list[Column],
    target_name: str,
    *,
    max_size: int = Rules.max_size,
    primitives: Sequence[Primitive] = STANDARD,
    units: Mapping[str, Any] | None = None,
    constraints: Constraints | None = None,
) -> Rules:
    """The rules for a search of this table. `units` holds strings or pint units, by name."""
    asked = constraints or Constraints()
    if not units and not asked.dimensional_constants:
        raise ValueError("dimensional_constants=False needs the units of the columns and target.")
    return Rules(
        max_size,
        primitives=tuple(primitives),
        dimensions=_dimensions(columns, target_name, units, asked) if units else None,
        restrictions=_restrictions(columns, primitives, asked),
    )


def constant_units(program: Program, rules: Rules) -> list[str] | None:
    """The unit of each of the program's `constant_names`, or None if the table has no units."""
    if rules.dimensions is None:
        return None
    return [str(unit) for unit in rules.dimensions.of_constants(program)]


def _restrictions(
    columns: list[Column], primitives: Sequence[Primitive], asked: Constraints
) -> Restrictions | None:
    by_name = {column.name: column for column in columns}
    for field in ("required", "excluded", "increasing", "decreasing"):
        _check_names(field, getattr(asked, field), by_name, "column")
    functions = [ROOT, *(primitive.name for primitive in primitives)]
    for pair in asked.forbidden_nestings:
        _check_names("forbidden_nestings", pair, functions, "function")
    directions = [(by_name[name], 1) for name in asked.increasing]
    directions += [(by_name[name], -1) for name in asked.decreasing]
    for column, _ in directions:
        if column.type is Type.CATEGORY:
            raise ValueError(
                f"Column {column.name!r} holds categories, which have no order to rise or fall in."
            )
    restrictions = Restrictions(
        required=tuple(by_name[name] for name in dict.fromkeys(asked.required)),
        excluded=frozenset(asked.excluded),
        nestings=frozenset(asked.forbidden_nestings),
        sign=_SIGNS[asked.sign],
        directions=tuple(directions),
    )
    return None if restrictions == Restrictions() else restrictions


def _dimensions(
    columns: list[Column], target_name: str, units: Mapping[str, Any], asked: Constraints
) -> Dimensions:
    names = [column.name for column in columns]
    if target_name in names:
        raise ValueError(
            f"The target and a column are both called {target_name!r}, so units cannot tell them"
            " apart. Give the target as a pandas Series with a name of its own."
        )
    _check_names("units", units, [target_name, *names], "column")
    known = {name: _read(name, unit, asked.dimensional_constants) for name, unit in units.items()}
    for column in columns:
        if column.type is not Type.NUMBER and not known.setdefault(column.name, PURE).is_pure:
            raise ValueError(f"Column {column.name!r} is a {column.type.value}: it has no unit.")
    unknown = [name for name in (*names, target_name) if name not in known]
    needed = [name for name in unknown if name not in asked.excluded]
    if needed and not asked.dimensional_constants:
        raise ValueError(
            f"dimensional_constants=False needs every unit, and units has none for"
            f" {', '.join(map(repr, needed))}. A pure number's unit is ''."
        )
    known |= {name: Unit.unknown(name) for name in unknown}
    return Dimensions(known, known.pop(target_name), asked.dimensional_constants)


def _read(name: str, given: Any, allows_offset: bool) -> Unit:
    import pint  # slow to import

    if not isinstance(given, str | pint.Unit):
        raise TypeError(f"The unit of {name!r} must be a string or a pint unit, not {given!r}.")
    try:
        unit = pint.get_application_registry().Unit(given) if isinstance(given, str) else given
        zero, one, two = ((value * unit).to_root_units().magnitude for value in (0.0, 1.0, 2.0))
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
    return Unit.of((1.0 * unit - 0.0 * unit).units)


def _check_names(argument: str, names: Collection[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            listed = ", ".join(map(repr, list(known)[:30])) + ", ..." * (len(known) > 30)
            raise ValueError(f"{argument} names {name!r}, which is no {kind}. They are {listed}.")
