"""Profile-likelihood intervals, which follow a formula's curvature where standard errors cannot."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy import optimize

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.inference.estimate import Estimate, estimate
from polyfunc.language.program import Program
from polyfunc.model.correlated import Correlated
from polyfunc.model.fit import Fitted, maximize
from polyfunc.model.inputs import fit_orthogonally
from polyfunc.model.problem import Problem
from polyfunc.stats.constants import Constants

OTHER_ROWS = "A profile needs the rows, weights and errors that the model was fitted to."

_DOUBLINGS = 24  # of the distance from the estimate, before a side counts as endless
_SAME_ROWS = 1.0  # nats by which a refit may differ


class _Point(NamedTuple):
    """Values of all the constants, and the root of the rise in deviance there."""

    values: np.ndarray
    distance: float


def profile_intervals(found: Estimate, problem: Problem, level: float) -> pd.DataFrame:
    """For each constant, the values that a likelihood-ratio test keeps when the rest are refitted.

    The noise stays as it was fitted, so that under least squares the test is the F test.
    """
    with np.errstate(all="ignore"):
        profile, reach = _Profile(found, problem), found.quantile(level)
        ends = {
            name: (found.values[place], *(profile.end(place, side, reach) for side in (-1, 1)))
            for name, place in found.places.items()
        }
    return pd.DataFrame(list(ends.values()), list(ends), ["value", "ci_low", "ci_high"], float)


class _Profile:
    def __init__(self, found: Estimate, problem: Problem) -> None:
        self._problem, self._constants = problem, Constants(found.unrounded)
        # A saved model has lost its covariance matrix.
        is_matrix = isinstance(problem.noise.first, Correlated)
        self._likelihood = problem.noise.first if is_matrix else found.likelihood
        if isinstance(self._likelihood, Correlated) != is_matrix or not (
            best := self._refit(found.unrounded)
        ):
            raise ValueError(OTHER_ROWS)
        free = estimate(best[0].program, best[1], best[0].likelihood)
        has_moved = found.is_noisy and (np.abs(free.values - found.values) > free.std_errors).any()
        if has_moved or not abs(free.log_likelihood - found.log_likelihood) < _SAME_ROWS:
            raise ValueError(OTHER_ROWS)
        self._likelihood = best[0].likelihood if is_matrix else found.likelihood
        self._errors, self._least = free.std_errors, self._deviance(*best)

    def end(self, place: int, side: int, reach: float) -> float:
        """Where the profile has risen to `reach`, on this side of the estimate."""
        inner = _Point(self._constants.values, 0.0)
        middle, step = inner.values[place], side * reach * self._errors[place] / 2
        low, high = self._problem.bounds.of(self._constants)[:, place]
        if not math.isfinite(step) or middle + step == middle:
            return middle + step
        for doubling in range(_DOUBLINGS):
            value = float(np.clip(middle + step * 2**doubling, low, high))
            outer = self._at(place, value, inner)
            if outer.distance > reach:
                return self._crossing(place, inner, value, reach)
            if value in (low, high):
                return value
            inner = outer
        return low if side < 0 else high

    def _crossing(self, place: int, inner: _Point, outer: float, reach: float) -> float:
        def excess(value: float) -> float:
            point = inner if value == inner.values[place] else self._at(place, value, inner)
            return min(point.distance, 2 * reach) - reach

        gap = abs(outer - inner.values[place])
        return optimize.brentq(excess, inner.values[place], outer, xtol=1e-8 * gap)

    def _at(self, place: int, value: float, near: _Point) -> _Point:
        """Hold one constant at this value, and fit the others from a point nearby."""
        is_held = np.arange(len(near.values)) == place
        values = np.where(is_held, value, near.values)
        if not (refit := self._refit(Constants(self._constants.at(values)).holding(is_held))):
            return _Point(values, math.inf)
        values[~is_held] = Constants(refit[0].program).values
        rise = self._deviance(*refit) - self._least
        return _Point(values, math.sqrt(max(rise, 0.0)) if math.isfinite(rise) else math.inf)

    def _refit(self, program: Program) -> tuple[Fitted, Sample] | None:
        problem, sample = self._problem, self._problem.all_rows
        if problem.input_errors:
            found = fit_orthogonally(program, problem)
            return (found.fitted, found.rows) if found else None
        fitted = maximize(program, sample, self._likelihood, Fitter(), bounds=problem.bounds)
        return (fitted, sample) if fitted else None

    def _deviance(self, fitted: Fitted, rows: Sample) -> float:
        if self._problem.input_errors:
            return rows.loss(fitted.predicted) * rows.unit * rows.unit
        return -2 * self._likelihood.log_likelihood(rows, fitted.predicted)
