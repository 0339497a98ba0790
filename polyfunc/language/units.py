"""Physical units. pint reads them; the search multiplies them without it, which is much faster."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

lazy import pint

Powers = tuple[tuple[str, float], ...]

_ROUNDING = 1e-9

# pint puts any prefix before any unit, so it reads pH as picohenry and ppt as picopint. These are
# the abbreviations in tables that it takes for something that nobody means by them.
_PURE_NUMBERS = {"pH", "ph", "PH", "pOH", "pK", "pKa", "pKb", "pcs", "unit", "units"}
_SYNONYMS = dict.fromkeys(_PURE_NUMBERS, "dimensionless") | {
    "ac": "acre",
    "cfm": "(ft**3/min)",
    "dpi": "(1/inch)",
    "pct": "percent",
}
_AMBIGUOUS = {
    "a.u.": "'' or 'astronomical_unit'",
    "kNm": "'kN*m'",
    "mNm": "'mN*m'",
    "Nm": "'N*m'",
    "Nms": "'N*m*s'",
    "ppt": "'g/kg' or 'ng/kg'",
}


@dataclass(frozen=True)
class Unit:
    """A product of powers of named units.

    Attributes:
        symbols: The named units and their exponents, as the user gave them.
        dimension: The same in base dimensions, such as length and time.
        log_scale: The logarithm of its size in base units. It tells km from m, and a degree or a
            percent from a pure number.
    """

    symbols: Powers = ()
    dimension: Powers = ()
    log_scale: float = 0.0

    @classmethod
    def of(cls, unit: Any) -> Unit:
        """From a pint unit that has no offset."""
        one = 1.0 * unit
        symbols = [(f"{type(unit)(name):~C}" or name, power) for name, power in one.unit_items()]
        log_scale = math.log(one.to_root_units().magnitude)
        return cls(_merged(symbols), _merged(unit.dimensionality.items()), log_scale)

    @classmethod
    def unknown(cls, name: str) -> Unit:
        """Whatever the column of this name is measured in. No other unit equals it."""
        return cls(((f"[{name}]", 1.0),), ((f"unit of {name}", 1.0),))

    def to_pint(self) -> Any:
        registry = pint.get_application_registry()
        powers = (registry.Unit(symbol) ** power for symbol, power in self.symbols)
        return math.prod(powers, start=registry.Unit(""))

    @property
    def is_pure(self) -> bool:
        return not self.dimension and abs(self.log_scale) < _ROUNDING

    def matches(self, other: Unit) -> bool:
        """Whether they are one unit, however they are spelled."""
        return self is other or (self / other).is_pure

    def __mul__(self, other: Unit) -> Unit:
        if self is PURE or other is PURE:
            return other if self is PURE else self
        return Unit(
            _merged(self.symbols + other.symbols),
            _merged(self.dimension + other.dimension),
            self.log_scale + other.log_scale,
        )

    def __pow__(self, exponent: float) -> Unit:
        if self is PURE:
            return self
        symbols, dimension = (
            _merged([(name, power * exponent) for name, power in powers])
            for powers in (self.symbols, self.dimension)
        )
        return Unit(symbols, dimension, self.log_scale * exponent)

    def __truediv__(self, other: Unit) -> Unit:
        return self * other**-1

    def __str__(self) -> str:
        """As pint reads it, such as `m**3/kg/s**2`. A pure number's is empty."""
        if self.is_pure:
            return ""
        above = [_raised(symbol, power) for symbol, power in self.symbols if power > 0]
        below = [_raised(symbol, -power) for symbol, power in self.symbols if power < 0]
        return "/".join(["*".join(above) or "1", *below])


PURE = Unit()


def pint_unit(text: str) -> Any:
    """The pint unit that people mean by this text."""

    def spelled_out(word: re.Match[str]) -> str:
        if word[0] in _AMBIGUOUS:
            raise ValueError(f"{word[0]!r} is ambiguous. Write {_AMBIGUOUS[word[0]]}.")
        return _SYNONYMS.get(word[0], word[0])

    return pint.get_application_registry().Unit(re.sub(r"a\.u\.|\w+", spelled_out, text))


def _merged(powers: Iterable[tuple[str, float]]) -> Powers:
    total: dict[str, float] = {}
    for name, power in powers:
        total[name] = total.get(name, 0.0) + power
    return tuple(sorted([item for item in total.items() if abs(item[1]) > _ROUNDING]))


def _raised(symbol: str, power: float) -> str:
    return f"{symbol}**{power:.12g}".removesuffix("**1")
