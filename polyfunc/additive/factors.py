"""The functions of one column that terms are products of. Each has a value for every number."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.thresholds import shortest_between
from polyfunc.language import optional, standard
from polyfunc.language.canonical import indicator
from polyfunc.language.program import (
    MINUS_ONE,
    TWO,
    ZERO,
    Call,
    Column,
    Level,
    Lookup,
    Parameter,
    Power,
    Program,
    Sum,
    Threshold,
    columns_of,
)
from polyfunc.language.types import Type
from polyfunc.settings import settings


class Traits(NamedTuple):
    """What holds of a shape for all values of its column. None stands for neither sign.

    Attributes:
        direction, curvature, sign: 1 if it never falls, is convex or is never negative; -1 for
            the opposite; 0 if it is both.
        is_bounded: Whether it levels off as its column grows.
    """

    word: str
    direction: int | None
    curvature: int | None
    sign: int | None = None
    is_bounded: bool = False


class Shape(Enum):
    """With `k` and `l` for knots, and `m` for the column's middle."""

    LINE = Traits("x", 1, 0)
    CENTRED = Traits("x - m", 1, 0)
    SQUARE = Traits("(x - k)**2", None, 1, 1)
    FLOORED = Traits("max(x, k)", 1, 1)
    CAPPED = Traits("min(x, k)", 1, -1, is_bounded=True)
    RAMP = Traits("min(max(x, k), l)", 1, None, is_bounded=True)
    EXCESS = Traits("max(x - k, 0)", 1, 1, 1)
    SHORTFALL = Traits("min(x - k, 0)", 1, -1, -1, True)
    LOGARITHM = Traits("log(max(x, k))", 1, None)
    RECIPROCAL = Traits("1/max(x, k)", -1, None, 1, True)
    ABOVE = Traits("x > k", 1, None, 1, True)
    BELOW = Traits("x < k", -1, None, 1, True)
    TRUE = Traits("x", 1, 0, 1, True)
    FALSE = Traits("not x", -1, 0, 1, True)
    LEVELS = Traits("x is among these levels", None, None, 1, True)
    FOUND = Traits("a term from the search for laws", None, None)


STEPS = (Shape.ABOVE, Shape.BELOW)
SWITCHES = (*STEPS, Shape.TRUE, Shape.FALSE, Shape.LEVELS)
_KINKS = (Shape.FLOORED, Shape.CAPPED, Shape.RAMP, Shape.EXCESS, Shape.SHORTFALL)
_CURVES = (Shape.SQUARE, Shape.LOGARITHM, Shape.RECIPROCAL)
_SWITCH_SIZE = 6  # if(a = b, c, 0)


@dataclass(eq=False)
class Factor:
    """One shape of one column.

    Attributes:
        places: Those of its knots among the column's, or the codes of its levels.
        price: What its form adds to the price of a term, in nats.
        scale: The change in it that is a priori as likely to matter as any other factor's.
    """

    program: Program
    column: Column
    shape: Shape
    places: tuple[int, ...]
    price: float
    scale: float

    @cached_property
    def reads(self) -> frozenset[int]:
        """The indices of its columns. Only a term from the search for laws has several."""
        return frozenset(column.index for column in columns_of(self.program))

    @cached_property
    def size(self) -> int:
        """Its nodes, with two more to fill a column's gaps. A table reads as long as a switch."""
        if self.is_table:
            return _SWITCH_SIZE
        filled = (n for n in self.program.nodes() if isinstance(n, Column) and n.has_gaps)
        return self.program.size + 2 * sum(column.type is Type.NUMBER for column in filled)

    @property
    def is_table(self) -> bool:
        return isinstance(self.program, Lookup)


class Axis:
    """A column, with the places at which it may bend. It never sees the target."""

    def __init__(self, column: Column, values: np.ndarray, caps_lines: bool) -> None:
        self.column, self.values, self._caps_lines = column, values, caps_lines
        self._factors: dict[tuple[Shape, tuple[int, ...]], Factor] = {}
        self.is_number = column.type is Type.NUMBER
        self._largest = float(np.abs(values).max()) or 1.0
        self.spread = float(np.std(values / self._largest)) * self._largest

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows of each level of a category."""
        return np.bincount(self.values.astype(int), minlength=len(self.column.levels))

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each place: the value there, the next one above it, and the share up to it."""
        distinct, counts = np.unique(self.values, return_counts=True)
        shares, count = counts.cumsum() / counts.sum(), settings.growth.places
        wanted = np.r_[0, 0.01, np.arange(1, count) / count, 0.99]
        places = np.unique(shares.searchsorted(wanted).clip(0, max(len(distinct) - 2, 0)))
        return distinct[places], distinct[np.minimum(places + 1, len(distinct) - 1)], shares[places]

    @cached_property
    def knots(self) -> list[float]:
        """Round numbers near the places. The first is the column's least value, or just below."""
        values = self._ends[0].tolist()
        gaps = np.diff(values, prepend=-np.inf, append=self._ends[1][-1])
        reach = np.minimum(gaps[:-1], gaps[1:])
        knots = [shortest_between(v - r, v + r) for v, r in zip(values, reach, strict=True)]
        if values[0] < 0 < values[-1] and (nearest := int(np.abs(knots).argmin())):
            knots[nearest] = 0.0
        return [rounded_down(values[0]), *knots[1:]]

    @cached_property
    def coarse(self) -> list[int]:
        """The few places that are tried afresh."""
        shares, step = self._ends[2], settings.growth.coarse / settings.growth.places
        wanted = np.r_[step / 3, np.arange(step, 1, step), 1 - step / 3]
        return np.unique(shares.searchsorted(wanted).clip(0, len(shares) - 1)).tolist()

    @cached_property
    def middle(self) -> int:
        """The place nearest to its mean, or zero if that will do as well."""
        mean = float(self.values.mean())
        centre = mean * (abs(mean) > self.spread / 4)
        return int(np.abs(np.array(self.knots) - centre).argmin())

    @cached_property
    def lowest_positive(self) -> int | None:
        """The first place at which a logarithm may have its floor, if the column is an amount."""
        if self.values.min() < 0 or len(self.knots) < 3:
            return None
        return int(self.knots[0] <= 0)

    @cached_property
    def cap(self) -> float | None:
        """Where a long tail is cut, so that one far row cannot carry a term away."""
        low, high = np.quantile(self.values, [0.01, 0.99])
        top = float(self.values.max())
        if high == low or top - high <= settings.growth.long_tail * (high - low):
            return None
        return shortest_between(high, high + 2 * settings.growth.cap * (high - low))

    def plain(self) -> list[Factor]:
        """The column as it is, or its commonest levels."""
        if self.column.type is not Type.CATEGORY:
            return [self.factor(Shape.LINE if self.is_number else Shape.TRUE)]
        common = np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]
        kept = common[1:] if len(common) == 2 else common[: settings.growth.levels]
        return [self.factor(Shape.LEVELS, level) for level in kept.tolist()]

    def bends(self) -> list[Factor]:
        """Its curves, and its kinks and steps at the coarse places."""
        if not self.is_number or len(self.knots) < 2:
            return []
        found = [self.factor(Shape.SQUARE, self.middle), *self.curves()]
        for place in self.coarse:
            shapes = (Shape.ABOVE, Shape.FLOORED, Shape.CAPPED) if place else (Shape.ABOVE,)
            found += [self.factor(shape, place) for shape in shapes]
        return found

    def curves(self) -> list[Factor]:
        if not self.is_number or (place := self.lowest_positive) is None:
            return []
        return [self.factor(shape, place) for shape in (Shape.LOGARITHM, Shape.RECIPROCAL)]

    def partners(self) -> list[Factor]:
        """Its factors for products, which are zero on some rows or in the middle."""
        if not self.is_number or len(self.knots) < 2:
            return self.plain()[: settings.growth.groupings]
        shapes = (Shape.ABOVE, Shape.EXCESS, Shape.SHORTFALL)
        bends = [self.factor(s, k) for k in self.coarse[1::2] for s in shapes[: 3 if k else 1]]
        return [self.factor(Shape.CENTRED), *self.curves(), *bends]

    def factor(self, shape: Shape, *places: int) -> Factor:
        if (shape, places) not in self._factors:
            program, price = self._program(shape, places), self._price(shape, places)
            self._factors[shape, places] = Factor(
                program, self.column, shape, places, price, self._scale(shape, places)
            )
        return self._factors[shape, places]

    def _program(self, shape: Shape, places: tuple[int, ...]) -> Program:
        x = self.column
        if shape is Shape.LEVELS:
            return _among(x, places)
        if not self.is_number:
            return indicator(x if shape is Shape.TRUE else Call(standard.negation, (x,)))
        if shape in STEPS:
            cut = Threshold(shortest_between(*(float(ends[places[0]]) for ends in self._ends[:2])))
            return indicator(
                Call(standard.greater if shape is Shape.ABOVE else standard.less, (x, cut))
            )
        knots = [self.knots[place] for place in places or [self.middle]]
        is_capped = self._caps_lines or shape is not Shape.LINE
        tame = _min(x, self.cap) if is_capped and self.cap is not None else x
        match shape:
            case Shape.LINE:
                return tame
            case Shape.CENTRED:
                return _less(tame, knots[0])
            case Shape.SQUARE:
                return Power(_less(tame, knots[0]), TWO)
            case Shape.FLOORED:
                return _max(tame, knots[0])
            case Shape.CAPPED:
                return _min(x, knots[0])
            case Shape.RAMP:
                return _min(_max(x, knots[0]), knots[1])
            case Shape.EXCESS:
                return Call(optional.maximum, (_less(tame, knots[0]), ZERO))
            case Shape.SHORTFALL:
                return Call(optional.minimum, (_less(x, knots[0]), ZERO))
            case Shape.LOGARITHM:
                return Call(standard.log, (_max(x, knots[0]),))
        return Power(_max(x, knots[0]), MINUS_ONE)

    def _price(self, shape: Shape, places: tuple[int, ...]) -> float:
        tuned = settings.prices
        if shape is Shape.LEVELS:
            present = int(np.count_nonzero(self.counts))
            return tuned.grouping * math.log(math.comb(present, len(places)) / present)
        if shape is Shape.LINE:
            return tuned.tail * (self.cap is not None and not self._caps_lines)
        # With few values there are few places to choose among.
        knot = tuned.knot * min(math.log(len(self.knots)) / 2, 1) if self.is_number else 0.0
        if shape in _CURVES:
            return tuned.curve + knot * (places[0] not in (self.lowest_positive, self.middle))
        return knot * len(places) + tuned.step * (shape in STEPS)

    def _scale(self, shape: Shape, places: tuple[int, ...]) -> float:
        """A rare level or a short kink gets that of a common one, and so is shrunk the most."""
        if shape in SWITCHES:
            return 0.5
        if shape is Shape.SQUARE:
            return self.spread * self.spread
        return self.spread / 2 if shape in _KINKS else 0.0


def _among(column: Column, levels: tuple[int, ...]) -> Program:
    if len(levels) == 1:
        return indicator(Call(standard.equals, (column, Level(column, levels[0]))))
    values = np.isin(range(len(column.levels)), levels).astype(float)
    return Lookup(Parameter(0.0, "table"), column, values)


def _min(x: Program, knot: float) -> Program:
    return Call(optional.minimum, (x, Threshold(knot)))


def _max(x: Program, knot: float) -> Program:
    return Call(optional.maximum, (x, Threshold(knot)))


def _less(x: Program, knot: float) -> Program:
    return Sum((x, Threshold(-knot))) if knot else x


def rounded_down(value: float) -> float:
    """To two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(abs(value))) - 1) if value else 1.0
    return float(f"{math.floor(value / unit + 1e-9) * unit:.2g}")
