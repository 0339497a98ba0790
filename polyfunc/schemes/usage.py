"""The ways to call a user's primitive, and where in the data to look for its constants.

Nobody says whether a constant is a place, a scale or a rate, but the function's symmetries do.
"""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from polyfunc.fitting.thresholds import shortest_between
from polyfunc.language.canonical import call, indicator, multiply
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Parameter, Program, Threshold
from polyfunc.language.symmetry import (
    MOST_PROBED,
    has_parity,
    is_flat,
    is_shift_invariant,
    scalings,
)
from polyfunc.language.types import Type
from polyfunc.settings import settings


class Role(Enum):
    PLACE = "moves with the data"
    SCALE = "grows with the data"
    RATE = "shrinks as the data grows"
    NUMBER = "has no unit"
    UNKNOWN = "may be any of these"


@dataclass(frozen=True)
class Usage:
    """A choice of the arguments that take data.

    Attributes:
        roles: Those of the other arguments, which are constants, by their places.
        flat: The constants that have no slope, so that they are fitted as thresholds.
        stretched: Whether the first number has a fitted coefficient, as in `f(c*x)`.
    """

    primitive: Primitive
    data: tuple[int, ...]
    roles: dict[int, Role]
    flat: frozenset[int]
    stretched: bool = False

    @property
    def freedom(self) -> int:
        return len(self.roles) + self.stretched

    @property
    def leading(self) -> int:
        """Which of the data arguments sets the scale of the constants."""
        return _leading(self.primitive, self.data)

    @cached_property
    def _axes(self) -> list[tuple[Role, float]]:
        """Each constant's role, and the share of its trial values that are negative."""
        stretch = [(self.data[self.leading], Role.RATE)] * self.stretched
        return [
            (role, 0.0 if has_parity(self.primitive, place) else settings.starts.negative)
            for place, role in [*self.roles.items(), *stretch]
        ]

    def constants(self, shares: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Map points of the unit cube to constants that suit these values of the leading data."""
        is_centred = Role.PLACE in self.roles.values()
        size = float(values.std() if is_centred else np.abs(values).mean()) or 1.0
        drawn = np.empty_like(shares)
        for index, (role, negative) in enumerate(self._axes):
            drawn[:, index] = _spread(role, shares[:, index], values, size, negative)
        return drawn

    def program(self, args: Sequence[Program], constants: Sequence[float]) -> Program:
        """The call as a number: a condition counts as 1 or 0."""
        given = dict(zip(self.data, args, strict=True))
        for place, value in zip(self.roles, constants, strict=False):
            rounded = shortest_between(value - abs(value) / 1e4, value + abs(value) / 1e4)
            given[place] = Threshold(rounded) if place in self.flat else Parameter(value)
        if self.stretched:
            given[self.data[self.leading]] = multiply(Parameter(constants[-1]), args[self.leading])
        made = call(self.primitive, *[given[place] for place in sorted(given)])
        return indicator(made) if made.type is Type.BOOLEAN else made


def _spread(
    role: Role, shares: np.ndarray, values: np.ndarray, size: float, negative: float
) -> np.ndarray:
    if role is Role.PLACE:
        return np.quantile(values, shares)
    if role is Role.UNKNOWN:
        kinds, within = np.divmod(shares * 4, 1)
        known = [_spread(each, within, values, size, negative) for each in list(Role)[:4]]
        return np.choose(kinds.astype(int), known, mode="clip")
    low, high = {
        Role.SCALE: (size / 30, size * 4),
        Role.RATE: (0.15 / size, 40 / size),
        Role.NUMBER: (0.08, 10.0),
    }[role]
    negative = 0.0 if role is Role.SCALE else negative
    signed = shares - negative
    reach = np.where(signed < 0, -signed / settings.starts.negative, signed / (1 - negative))
    return np.copysign(low * (high / low) ** reach, signed)


@cache
def usages(primitive: Primitive) -> list[Usage]:
    """Every way worth trying, the likeliest first."""
    found: list[Usage] = []
    for data in dict.fromkeys(_data_places(primitive)):
        constants = [place for place in range(len(primitive.inputs)) if place not in data]
        roles = _roles(primitive, data, constants)
        if primitive.constants is None and found and roles.get(found[0].data[0]) is Role.PLACE:
            continue  # it would only mirror the first usage
        flat = frozenset(place for place in constants if is_flat(primitive, place))
        found.append(Usage(primitive, data, roles, flat))
        first = data[_leading(primitive, data)]
        has_scale = {Role.SCALE, Role.RATE, Role.PLACE} & set(roles.values())
        if not (has_scale or primitive.inputs[first] is Type.BOOLEAN or is_flat(primitive, first)):
            found.append(Usage(primitive, data, roles, flat, stretched=True))
    return found


def _leading(primitive: Primitive, data: tuple[int, ...]) -> int:
    return next((k for k, place in enumerate(data) if primitive.inputs[place] is Type.NUMBER), 0)


def _data_places(primitive: Primitive) -> Iterator[tuple[int, ...]]:
    """Unless the user says otherwise, data comes first, or is any one argument."""
    places = range(len(primitive.inputs))
    if primitive.constants is not None:
        yield tuple(place for place in places if place not in primitive.constants)
        return
    arguments = inspect.signature(primitive.function).parameters.values()
    required = [k for k, argument in enumerate(arguments) if argument.default is argument.empty]
    numbers = [place for place in required or [0] if primitive.inputs[place] is Type.NUMBER]
    tests = [place for place in places if primitive.inputs[place] is not Type.NUMBER]
    choices = [numbers[:count] for count in range(1, len(numbers) + 1)]
    for choice in [*choices, *([place] for place in numbers[1:])] or [[]]:
        yield tuple(sorted(choice + tests))


def _roles(primitive: Primitive, data: tuple[int, ...], constants: list[int]) -> dict[int, Role]:
    roles = dict.fromkeys(constants, Role.UNKNOWN)
    leading = data[_leading(primitive, data)]
    if primitive.inputs[leading] is not Type.NUMBER or len(primitive.inputs) > MOST_PROBED:
        return roles
    by_power = {0: Role.NUMBER, 1: Role.SCALE, -1: Role.RATE}
    for powers, _ in scalings(primitive):
        if powers[leading] == 1:
            roles = {place: by_power[powers[place]] for place in constants}
            break
    for count in range(1, len(constants) + 1):
        for places in combinations(constants, count):
            if is_shift_invariant(primitive, (leading, *places)):
                return roles | dict.fromkeys(places, Role.PLACE)
    return roles
