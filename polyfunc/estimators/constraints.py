"""Users' units and constraints, checked against their table and turned into the search's rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from polyfunc.data.structure import Structure
from polyfunc.estimators.units import check_names, read_dimensions
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Column, Program
from polyfunc.language.restrictions import ROOT, Restrictions, origins_of, vector_of
from polyfunc.language.rules import Rules
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type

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
    structure: Structure | None = None,
) -> Rules:
    """The rules for a search of a table with these columns and, if it has one, this structure.

    `units` holds strings or pint units, by name.
    """
    asked = constraints or Constraints()
    if not units and not asked.dimensional_constants:
        raise ValueError("dimensional_constants=False needs the units of the columns and target.")
    rules = Rules(max_size, primitives=tuple(primitives))
    if constraints:
        inputs = structure.inputs if structure else columns
        rules = replace(rules, restrictions=_restrictions(inputs, primitives, asked))
    if units:
        dimensions = read_dimensions(
            units, columns, target_name, structure, asked.dimensional_constants, asked.excluded
        )
        rules = replace(rules, dimensions=dimensions)
    return rules


def constant_units(program: Program, rules: Rules) -> list[str] | None:
    """The unit of each of the program's `constant_names`, or None if the table has no units."""
    if rules.dimensions is None:
        return None
    return [str(unit) for unit in rules.dimensions.of_constants(program)]


def _restrictions(
    inputs: list[Column], primitives: Sequence[Primitive], asked: Constraints
) -> Restrictions | None:
    origins = {column.name: origins_of(column) for column in inputs}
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
    restrictions = Restrictions(
        origins,
        required=tuple({name: readers[name] for name in asked.required}.items()),
        excluded=frozenset(asked.excluded),
        nestings=frozenset(asked.forbidden_nestings),
        sign=_SIGNS[asked.sign],
        directions=tuple(directions),
    )
    return None if restrictions == Restrictions() else restrictions
