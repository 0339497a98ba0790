"""Check a formula's sign and direction throughout the box that the data's ranges span."""

from collections.abc import Callable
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

Margin = Callable[[np.ndarray], np.ndarray]


class Box:
    """Probes at the rows, at corners, on edges and inside. The same program gets the same ones."""

    def __init__(self, columns: list[Column], sample: Sample, restrictions: Restrictions) -> None:
        self._restrictions = restrictions
        rows = np.asarray(sample.columns)
        self._low, self._high = rows.min(axis=1, keepdims=True), rows.max(axis=1, keepdims=True)
        self._numeric = [place for column in columns for place in _numeric_places(column)]
        rng = np.random.default_rng(0)
        count = settings.probes.count
        shape = len(rows), count
        # Each column draws its rows on its own, which follows a skewed one where it is dense.
        mixed = np.take_along_axis(rows, rng.integers(len(sample), size=shape), axis=1)
        even = self._low + (self._high - self._low) * rng.random(shape)
        ends = np.where(rng.random(shape) < 0.5, self._low, self._high)
        inside = np.where(rng.random(count) < 0.5, even, mixed)
        moved = np.where(rng.random(shape) < rng.uniform(-0.5, 1.3, count), ends, inside)
        mixed[self._numeric] = moved[self._numeric]
        probes = np.hstack([mixed, sample.draw(count, rng).columns])
        self._probes = Timeline(probes, history_of(sample.columns))
        self._glance = self._probes[:, : settings.probes.glance].copy()

    def seems_to_hold_for(self, program: Program) -> bool:
        """A quick look, which finds most of the programs that break them."""
        return all(margin(self._glance).min() >= 0 for margin in self._margins(program))

    def holds_for(self, program: Program) -> bool:
        """Whether the program is defined, and has its sign and directions, all over the box."""
        probes = self._with_thresholds(program)
        values, _ = trace(program, probes, np.ones(probes.shape[1]))
        return (
            bool(np.isfinite(values[-1]).all())
            and not has_pole(program, values)
            and all(self._stays_above_zero(margin, probes) for margin in self._margins(program))
            and all(self._has_no_step_back(program, *d) for d in self._restrictions.directions)
        )

    def _margins(self, program: Program) -> list[Margin]:
        """Functions of points that are negative wherever the program breaks a restriction."""
        sign, directions = self._restrictions.sign, self._restrictions.directions
        margins: list[Margin] = [partial(_slope, program, *direction) for direction in directions]
        if sign:
            margins.append(lambda points: sign * evaluate(program, points))
        return margins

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

    def _has_no_step_back(self, program: Program, column: Column, direction: int) -> bool:
        """Follow lines along the column, since slopes do not show the jump at a condition."""
        low, high = self._low[column.index, 0], self._high[column.index, 0]
        lines, count = settings.probes.lines, settings.probes.points_on_a_line
        stops = np.linspace(low, high, count if column.type is Type.NUMBER else 2)
        if column.type is Type.NUMBER:
            stops = np.unique(np.r_[stops, _around_thresholds(program)].clip(low, high))
        points = self._with_thresholds(program)[:, :lines].repeat(len(stops), axis=1)
        points[column.index] = np.tile(stops, lines)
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
