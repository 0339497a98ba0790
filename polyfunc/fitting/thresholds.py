"""Fit thresholds, which have no derivative, by scanning every place where one could lie."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.loops import Fold
from polyfunc.language.program import Call, Path, Program, Threshold, with_node

_PROBES = 24


class Scan(NamedTuple):
    """The loss with the threshold between each two neighbouring `edges`, all else held."""

    edges: np.ndarray
    losses: np.ndarray

    def threshold(self, gap: int) -> Threshold:
        return Threshold(shortest_between(self.edges[gap], self.edges[gap + 1]))


def shortest_between(low: float, high: float) -> float:
    """The decimal with the fewest digits in the middle half of an interval."""
    middle = low / 2 + high / 2
    decimals = (0.0, *(float(f"{middle:.{digits}e}") for digits in range(17)))
    return next(value for value in decimals if abs(value - middle) <= (high - low) / 4)


def threshold_paths(program: Program) -> list[Path]:
    return [path for path, node in program.walk() if isinstance(node, Threshold)]


def scan(program: Program, path: Path, sample: Sample) -> Scan:
    above = [program.at(path[:depth]) for depth in range(len(path))]
    fold, parent = next((node for node in above if isinstance(node, Fold)), None), above[-1]
    is_custom = isinstance(parent, Call) and not parent.primitive.built_in
    if fold or is_custom:
        others = [arg for place, arg in enumerate(parent.args) if place != path[-1]]
        met = evaluate_all(
            [p for arg in others for p in (fold.unroll(arg) if fold else [arg])], sample.columns
        )
        places = met.cumsum(axis=0) if parent is fold else met
        if is_custom:  # it may compare its threshold with anything, so look around it too
            here = evaluate(program.at(path), sample.columns)[0]
            places = np.append(places, here * (1 + np.sinh(np.linspace(-8, 8, 512)) / 3000))
        return _probe(program, path, np.unique(places[np.isfinite(places)]), sample)
    compared = evaluate(program.at((*path[:-1], 1 - path[-1])), sample.columns)
    extremes = [with_node(program, path, Threshold(value)) for value in (math.inf, -math.inf)]
    below, above = sample.residuals(evaluate_all(extremes, sample.columns)) ** 2
    edges, group = np.unique(compared, return_inverse=True)
    up_to = np.bincount(group, below).cumsum()[:-1]
    beyond = np.bincount(group, above)[::-1].cumsum()[::-1][1:]
    return Scan(edges, np.nan_to_num(up_to + beyond, nan=math.inf, posinf=math.inf))


def _probe(program: Program, path: Path, edges: np.ndarray, sample: Sample) -> Scan:
    """Where a row has more than two outcomes, close in on the best gap, refitting at each try.

    Gaps that were not tried get an infinite loss.
    """
    found = Scan(edges, np.full(len(edges) - 1, math.inf))
    low, high = 0, len(edges) - 2
    while high >= low:
        gaps = np.unique(np.linspace(low, high, _PROBES).astype(int))
        moved = [with_node(program, path, found.threshold(gap)) for gap in gaps]
        found.losses[gaps] = [fit.loss for fit in Fitter().fit(moved, sample, 2, 1e-6)]
        if high - low < _PROBES:
            break
        best, reach = int(found.losses.argmin()), 2 * (high - low) // _PROBES
        low, high = max(best - reach, 0), min(best + reach, len(edges) - 2)
    return found


def place_thresholds(program: Program, sample: Sample) -> Program:
    """Move each threshold in turn to its best place."""
    for path in threshold_paths(program):
        found = scan(program, path, sample)
        if len(found.losses):
            program = with_node(program, path, found.threshold(int(found.losses.argmin())))
    return program


def gaps_at(values: np.ndarray, shares: Sequence[float]) -> list[tuple[float, float]]:
    """The ends of the gaps just above these quantiles, each once."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return []
    above = distinct.searchsorted(np.quantile(values, shares), "right").clip(1, len(distinct) - 1)
    return [(distinct[index - 1], distinct[index]) for index in np.unique(above)]


def cuts_at(values: np.ndarray, shares: Sequence[float]) -> list[float]:
    return [(low + high) / 2 for low, high in gaps_at(values, shares)]
