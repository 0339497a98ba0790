"""Users' units and constraints, checked against their table and turned into the search's rules."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

from polyfunc.data.structure import Structure
from polyfunc.estimators.units import check_names, read_dimensions
from polyfunc.language.gaps import Gap
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Column, Program
from polyfunc.language.restrictions import ROOT, Restrictions, origins_of, vector_of
from polyfunc.language.rules import Rules
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type
from polyfunc.settings import settings
from polyfunc.stats.constants import constant_names

_SIGNS = {None: 0, "positive": 1, "negative": -1}
_OF_NUMBERS = ("convex", "concave", "plateau", "decay")
_OPPOSITES = (("required", "excluded"), ("increasing", "decreasing"), ("convex", "concave"))


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """What every formula that a search returns must satisfy.

    A sign, a direction or a curvature holds wherever each input is within its range: that of the
    training data, or a wider one in `ranges`.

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
    convex, concave : str or list of str
        Columns in which its slope never falls, or never rises.
    ranges : dict, optional
        Wider ranges, such as `{"dose": (0, 500)}`. The formula is also finite throughout them.
    values : list of (dict, float)
        Points and the formula's values there. `({"dose": 0}, 0)` holds whatever other columns are.
    plateau, decay : str or list of str
        Columns along which the formula levels off, or tends to zero, as they grow without bound.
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
    convex: str | Sequence[str] = ()
    concave: str | Sequence[str] = ()
    ranges: Mapping[str, tuple[float, float]] | None = None
    values: Sequence[tuple[Mapping[str, float], float]] = ()
    plateau: str | Sequence[str] = ()
    decay: str | Sequence[str] = ()
    dimensional_constants: bool = True

    def __post_init__(self) -> None:
        for field in ("required", "excluded", "increasing", "decreasing", *_OF_NUMBERS):
            names = getattr(self, field)
            object.__setattr__(self, field, (names,) if isinstance(names, str) else tuple(names))
        for one, other in _OPPOSITES:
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
        if self.ranges is not None:
            object.__setattr__(self, "ranges", _checked_ranges(self.ranges))
        object.__setattr__(self, "values", _checked_values(self.values))

    def __hash__(self) -> int:
        """That of its lists of columns, since dicts have none."""
        return hash((self.required, self.excluded, self.increasing, self.decreasing))


def _checked_ranges(ranges: Any) -> dict[str, tuple[float, float]]:
    if not isinstance(ranges, Mapping):
        raise ValueError(f"ranges must be a dict, such as {{'dose': (0, 500)}}, not {ranges!r}.")
    for name, ends in ranges.items():
        if not (_is_pair(ends) and all(map(_is_finite, ends)) and ends[0] < ends[1]):
            raise ValueError(
                f"The range of {name!r} must be two finite numbers, the lower first, not {ends!r}."
            )
    return {name: (float(low), float(high)) for name, (low, high) in ranges.items()}


def _checked_values(values: Any) -> tuple[tuple[dict[str, float], float], ...]:
    def is_anchor(pair: Any) -> bool:
        has_point = _is_pair(pair) and isinstance(pair[0], Mapping) and len(pair[0]) > 0
        return has_point and all(map(_is_finite, (*pair[0].values(), pair[1])))

    if not (isinstance(values, list | tuple) and all(map(is_anchor, values))):
        raise ValueError(
            "values must be a list of points, each with a value, such as [({'dose': 0}, 0)], in"
            f" finite numbers, not {values!r}. For a limit at infinity, use plateau or decay."
        )
    return tuple(({name: float(at) for name, at in point.items()}, float(v)) for point, v in values)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def make_rules(
    columns: list[Column],
    target_name: str,
    *,
    max_size: int | None = Rules.max_size,
    primitives: Sequence[Primitive] = STANDARD,
    units: Mapping[str, Any] | None = None,
    constraints: Constraints | None = None,
    structure: Structure | None = None,
) -> Rules:
    """The rules for a search of a table with these columns and, if it has one, this structure.

    `units` holds strings or pint units, by name.
    """
    asked = constraints or Constraints()
    if not units and not asked.dimensional_constants:
        raise ValueError("dimensional_constants=False needs the units of the columns and target.")
    if units and any(value or any(point.values()) for point, value in asked.values):
        raise ValueError(
            "With units, values may hold only zeros, as in [({'t': 0}, 0)]. Any other number"
            " would stand in the formula without its unit."
        )
    rules = Rules(max_size or settings.policy.longest_law, primitives=tuple(primitives))
    if constraints:
        inputs = structure.inputs if structure else columns
        rules = replace(rules, restrictions=_restrictions(inputs, primitives, asked))
    if units:
        dimensions = read_dimensions(
            units, columns, target_name, structure, asked.dimensional_constants, asked.excluded
        )
        rules = replace(rules, dimensions=dimensions)
    return rules


def check_for_classes(constraints: Constraints | None, classes: int) -> None:
    """Refuse those that a rule's log-odds cannot be given."""
    for name in ("sign", "values", "decay"):
        if constraints and getattr(constraints, name):
            raise ValueError(f"{name} constrains a regressor's formula, and not a rule.")
    for name in ("increasing", "decreasing", "convex", "concave") if classes > 2 else ():
        if constraints and getattr(constraints, name):
            raise ValueError(
                f"{name} constrains the odds of the second of two classes, but there are {classes}."
            )


def constant_units(program: Program, rules: Rules) -> list[str] | None:
    """The unit of each of the program's distinct constants, or None if the table has no units."""
    if rules.dimensions is None:
        return None
    units = zip(constant_names(program), rules.dimensions.of_constants(program), strict=True)
    return list({name: str(unit) for (name, _), unit in units}.values())


def _restrictions(
    inputs: list[Column], primitives: Sequence[Primitive], asked: Constraints
) -> Restrictions | None:
    origins = {column.name: origins_of(column) for column in inputs}
    origins |= {c.name: origins[c.name] | {c.source.name} for c in inputs if isinstance(c, Gap)}
    for vector in filter(None, map(vector_of, inputs)):
        origins |= {column.name: origins_of(column) | {vector.name} for column in vector.columns}
    readers = {name: column for column in inputs[::-1] for name in sorted(origins[column.name])}
    plain = {c.name: c for c in inputs if type(c) is Column and c.definition is None}
    functions = [ROOT, *(primitive.name for primitive in primitives)]
    check_names("required", asked.required, readers, "column")
    check_names("excluded", asked.excluded, readers, "column")
    check_names("increasing", asked.increasing, plain, "column")
    check_names("decreasing", asked.decreasing, plain, "column")
    for pair in asked.forbidden_nestings:
        check_names("forbidden_nestings", pair, functions, "function")
    directions = [(plain[name], 1) for name in asked.increasing]
    directions += [(plain[name], -1) for name in asked.decreasing]
    for column, _ in directions:
        if column.type is Type.CATEGORY:
            raise ValueError(
                f"Column {column.name!r} holds categories, which have no order to rise or fall in."
            )
    ranges = asked.ranges or {}
    named = {field: getattr(asked, field) for field in _OF_NUMBERS}
    named |= {"ranges": list(ranges), "values": [n for point, _ in asked.values for n in point]}
    for field, names in named.items():
        check_names(field, names, plain, "column")
        for name in (name for name in names if plain[name].type is not Type.NUMBER):
            raise ValueError(f"{field} is for columns of numbers, which {name!r} is not.")
    curvatures = [(plain[name], 1) for name in asked.convex]
    curvatures += [(plain[name], -1) for name in asked.concave]
    restrictions = Restrictions(
        origins,
        required=tuple({name: readers[name] for name in asked.required}.items()),
        excluded=frozenset(asked.excluded),
        nestings=frozenset(asked.forbidden_nestings),
        sign=_SIGNS[asked.sign],
        directions=tuple(directions),
        curvatures=tuple(curvatures),
        ranges=tuple((plain[name], *ends) for name, ends in ranges.items()),
        anchors=tuple(({plain[n]: at for n, at in point.items()}, v) for point, v in asked.values),
        plateaus=tuple(plain[name] for name in asked.plateau),
        decays=tuple(plain[name] for name in asked.decay),
    )
    return None if restrictions == Restrictions() else restrictions
