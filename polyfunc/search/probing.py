"""Check a formula's values throughout the box that the inputs' ranges span, and far beyond it."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from polyfunc.fitting.evaluation import evaluate, trace
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.timeline import Timeline, history_of
from polyfunc.language.loops import Element
from polyfunc.language.program import Column, Program, Threshold, columns_of
from polyfunc.language.restrictions import Restrictions
from polyfunc.language.types import Type
from polyfunc.selection.safety import has_pole
from polyfunc.settings import settings

_ROUNDING = 1e-12
_SAME_VALUE = 1e-9  # of the target's range

Margin = Callable[[np.ndarray], np.ndarray]


class Box:
    """Probes at the rows, at corners, on edges and inside. The same program gets the same ones."""

    def __init__(self, columns: list[Column], sample: Sample, restrictions: Restrictions) -> None:
        self._restrictions = restrictions
        rows = np.asarray(sample.columns)
        self._low, self._high = rows.min(axis=1, keepdims=True), rows.max(axis=1, keepdims=True)
        self._spans, self._scale = np.ptp(rows, axis=1), float(np.ptp(sample.target))
        self._middles = (self._low + self._high)[:, 0] / 2
        for column, low, high in restrictions.ranges:
            self._low[column.index] = min(low, self._low[column.index, 0])
            self._high[column.index] = max(high, self._high[column.index, 0])
        self._numeric = [place for column in columns for place in _numeric_places(column)]
        rng = np.random.default_rng(0)
        count = settings.probes.count
        shape = len(rows), count
        # Each column draws its rows on its own, which follows a skewed one where it is dense.
        mixed = np.take_along_axis(rows, rng.integers(len(sample), size=shape), axis=1)
        even = self._low + (self._high - self._low) * rng.random(shape)
        for column, *_ in restrictions.ranges:
            even[column.index, ::2] = self._outwards(column, rng.random(count))[::2]
        ends = np.where(rng.random(shape) < 0.5, self._low, self._high)
        inside = np.where(rng.random(count) < 0.5, even, mixed)
        moved = np.where(rng.random(shape) < rng.uniform(-0.5, 1.3, count), ends, inside)
        mixed[self._numeric] = moved[self._numeric]
        probes = np.hstack([mixed, sample.draw(count, rng).columns])
        self._probes = Timeline(probes, history_of(sample.columns))
        self._glance = self._probes[:, : settings.probes.glance].copy()

    def seems_to_hold_for(self, program: Program) -> bool:
        """A quick test, which rejects most of the programs that break the restrictions."""
        margins = (margin(self._glance).min() for margin in self._margins(program))
        return all(least >= 0 for least in margins) and self._has_limits(program, self._glance)

    def holds_for(self, program: Program) -> bool:
        """Whether the program is defined, and keeps to the restrictions, all over the box."""
        probes = self._with_thresholds(program)
        values, _ = trace(program, probes, np.ones(probes.shape[1]))
        return (
            bool(np.isfinite(values[-1]).all())
            and not has_pole(program, values)
            and all(self._stays_above_zero(margin, probes) for margin in self._margins(program))
            and all(self._is_monotone(program, *d) for d in self._restrictions.directions)
            and self._has_limits(program, probes)
        )

    def _outwards(self, column: Column, shares: np.ndarray) -> np.ndarray:
        """Places in its range, ever sparser away from the rows, since it may be far wider."""
        middle, span = self._middles[column.index], self._spans[column.index] or 1.0
        ends = self._low[column.index, 0], self._high[column.index, 0]
        first, last = np.arcsinh((np.array(ends) - middle) / span)
        return (middle + span * np.sinh(first + shares * (last - first))).clip(*ends)

    def _has_limits(self, program: Program, points: np.ndarray) -> bool:
        asked = self._restrictions
        return (
            all(self._passes_through(program, *anchor, points) for anchor in asked.anchors)
            and all(self._levels_off(program, c, points, to_zero=False) for c in asked.plateaus)
            and all(self._levels_off(program, c, points, to_zero=True) for c in asked.decays)
        )

    def _passes_through(
        self, program: Program, point: Mapping[Column, float], value: float, points: np.ndarray
    ) -> bool:
        points = points.copy()
        points[[column.index for column in point]] = np.c_[list(point.values())]
        errors = np.abs(evaluate(program, points) - value)
        return bool(errors.max() <= _SAME_VALUE * self._scale + _ROUNDING * abs(value))

    def _levels_off(
        self, program: Program, column: Column, points: np.ndarray, to_zero: bool
    ) -> bool:
        """Follow lines from the end of the box to the horizon, and see that they end level."""
        probes = settings.probes
        decades = np.linspace(-1, probes.decades, probes.points_on_a_line)
        stops = self._high[column.index] + (self._spans[column.index] or 1.0) * 10**decades
        lines = _lines(points, column, np.r_[self._high[column.index], stops])
        traced, _ = trace(program, lines, np.ones(lines.shape[1]))
        values = traced[-1].reshape(probes.lines, -1)
        if not np.isfinite(values).all() or has_pole(program, traced):
            return False
        last = values[:, 1:][:, decades >= probes.decades - probes.level_decades]
        return bool(
            np.abs(last - (0 if to_zero else last[:, -1:])).max() <= probes.level * self._scale
        )

    def _margins(self, program: Program) -> list[Margin]:
        """Functions of points that are negative wherever the program breaks a restriction."""
        sign, directions = self._restrictions.sign, self._restrictions.directions
        margins: list[Margin] = [partial(_slope, program, *direction) for direction in directions]
        for column, curvature in self._restrictions.curvatures:
            margins += [
                partial(self._bend, program, column, curvature, share)
                for share in settings.probes.bends
            ]
        if sign:
            margins.append(lambda points: sign * evaluate(program, points))
        return margins

    def _bend(
        self, program: Program, column: Column, curvature: int, share: float, points: np.ndarray
    ) -> np.ndarray:
        """The second difference, with the wanted sign, over a step that stays in the box."""
        index = column.index
        low, high = self._low[index, 0], self._high[index, 0]
        distances = np.abs(points[index] - self._middles[index])
        steps = share * np.maximum(self._spans[index], distances)
        middles = points[index].clip(low + steps, high - steps)
        triples = points.repeat(3, axis=1)
        triples[index] = np.c_[middles - steps, middles, middles + steps].clip(low, high).ravel()
        values, adjoints = trace(program, triples, np.ones(triples.shape[1]))
        sizes = np.nan_to_num(np.abs(values * adjoints), posinf=0.0).sum(axis=0).reshape(-1, 3)
        return curvature * values[-1].reshape(-1, 3) @ [1, -2, 1] + _ROUNDING * sizes.sum(axis=1)

    def _stays_above_zero(self, margin: Margin, points: np.ndarray) -> bool:
        """Close in on the lowest points, to find a dip that lies between probes."""
        rng, numeric = np.random.default_rng(0), self._numeric
        reach = (self._high - self._low)[numeric]
        for _ in range(settings.probes.zooms):
            margins = margin(points)
            if not margins.min() >= 0:
                return False
            reach = reach / 5
            lowest = margins.argsort()[: settings.probes.suspects]
            points = points.take(lowest.repeat(settings.probes.neighbors), axis=1)
            steps = reach * rng.normal(size=points[numeric].shape)
            points[numeric] += steps * (rng.random(steps.shape) < 0.5)
            points = points.clip(self._low, self._high)
        return True

    def _is_monotone(self, program: Program, column: Column, direction: int) -> bool:
        """Follow lines along the column, since slopes do not show the jump at a condition."""
        low, high = self._low[column.index, 0], self._high[column.index, 0]
        lines, count = settings.probes.lines, settings.probes.points_on_a_line
        stops = np.linspace(low, high, count if column.type is Type.NUMBER else 2)
        if column.type is Type.NUMBER:
            stops = np.unique(np.r_[stops, _around_thresholds(program)].clip(low, high))
        points = _lines(self._with_thresholds(program), column, stops)
        values = direction * evaluate(program, points).reshape(lines, -1)
        return bool((np.diff(values) >= -_ROUNDING * np.abs(values[:, 1:])).all())

    def _with_thresholds(self, program: Program) -> np.ndarray:
        """The probes, some moved to either side of each threshold."""
        stops, probes = _around_thresholds(program), self._probes.copy()
        rng = np.random.default_rng(0)
        for column in columns_of(program):
            index = column.index
            within = stops[(stops >= self._low[index]) & (stops <= self._high[index])]
            if column.type is Type.NUMBER and len(within):
                moved = np.flatnonzero(rng.random(settings.probes.count) < 0.25)
                probes[index, moved] = rng.choice(within, len(moved))
        return probes


def _lines(points: np.ndarray, column: Column, stops: np.ndarray) -> np.ndarray:
    """The first few points, each with the column at every stop in turn."""
    lines = points[:, : settings.probes.lines].repeat(len(stops), axis=1)
    lines[column.index] = np.tile(stops, settings.probes.lines)
    return lines


def _numeric_places(column: Column) -> range:
    """Where a table holds the column or, for an element, its whole vector."""
    count = len(column.vector) if isinstance(column, Element) else int(column.type is Type.NUMBER)
    return range(column.index + 1 - count, column.index + 1)


def _around_thresholds(program: Program) -> np.ndarray:
    cuts = np.array([node.value for node in program.nodes() if isinstance(node, Threshold)])
    return np.r_[np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf)]


def _slope(program: Program, column: Column, direction: int, points: np.ndarray) -> np.ndarray:
    """The slope in the wanted direction, forgiving what its parts lose to rounding."""
    _, adjoints = trace(program, points, np.ones(points.shape[1]))
    parts = adjoints[[node == column for node in program.nodes()]]
    slopes = direction * parts.sum(axis=0) + _ROUNDING * np.abs(parts).sum(axis=0)
    return np.nan_to_num(slopes)  # a root has none at zero; the lines cover such places
