"""Dhar's (2008) least squares on labels of -1 and +1, under a bound on the smoothed error rate.

The smoothed error of a row is (1 - y*tanh(f))/2. Its mean is not convex, so what sequential
quadratic programming (SQP) finds is a local solution.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy import optimize

from polyfunc.classify.examples import Examples
from polyfunc.fitting.evaluation import evaluate
from polyfunc.stats.constants import Constants
from polyfunc.stats.starts import linear_places

_HALVINGS = 7
_MOST_ITERATIONS = 100
_SLACK = 1e-6
_REDUNDANT = 1e-10
_UNDEFINED = 1e6  # the value of an undefined row, on its wrong side, which turns a step back
_TIGHTENINGS = np.geomspace(1, 0.1, 12)
_MARGINS = (0.05, 0.02, 0.005)


class Solution(NamedTuple):
    """Constants, the bound that they were solved for, and their two error rates."""

    values: np.ndarray
    bound: float
    smoothed_error: float
    error: float

    @property
    def is_feasible(self) -> bool:
        return self.smoothed_error <= self.bound + _SLACK


class ConstrainedProblem:
    """A formula on two classes' rows. If nonlinear, its constants must start at least squares.

    SQP moves in coordinates in which the squared error is a sphere. Its first guess at the
    curvature is then right, and no column's scale or offset matters.
    """

    def __init__(self, constants: Constants, rows: Examples) -> None:
        self.constants, self._columns = constants, rows.columns
        self._signs, self._shares = 2.0 * rows.labels - 1, rows.weights / rows.weights.sum()
        self._ones, self._origin = np.ones(len(rows)), constants.values
        slopes = constants.slopes(self._origin, rows.columns, self._ones)
        scales = np.abs(slopes).max(axis=1, keepdims=True, initial=0.0)
        scales[scales == 0] = 1.0
        axes, lengths, _ = np.linalg.svd(slopes / scales * self._shares**0.5, full_matrices=False)
        kept = lengths > _REDUNDANT * lengths.max(initial=0.0)
        self._axes = axes[:, kept] / lengths[kept] / scales
        self._at_origin = evaluate(constants.program, rows.columns)
        self._design = self._axes.T @ slopes if linear_places(constants).all() else None
        if self._design is not None:
            step = self._design @ (self._shares * (self._signs - self._at_origin))
            self._origin, self._at_origin = self._origin + self._axes @ step, self._values(step)

    @cached_property
    def least_squares(self) -> Solution:
        return self._solution(np.zeros(self._axes.shape[1]), 1.0)

    def solve(self, bound: float) -> Solution:
        """The least squared error within the bound, or else the nearest miss."""
        if self.least_squares.smoothed_error <= bound or not self._axes.size:
            return self.least_squares._replace(bound=bound)
        met = [np.zeros(self._axes.shape[1])]
        result = optimize.minimize(
            self._squared_error,
            met[0],
            jac=self._squared_error_slope,
            method="SLSQP",
            constraints={
                "type": "ineq",
                "fun": lambda point: bound - self._smoothed_error(self._values(point)),
                "jac": lambda point: -self._smoothed_error_slope(point),
            },
            callback=lambda point: met.append(point.copy()),
            options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-8},
        )
        last = self._solution(result.x, bound)
        if last.is_feasible:
            return last
        nearest = min(met, key=lambda point: self._smoothed_error(self._values(point)))
        return self._solution(nearest, bound)

    def search(self) -> Solution:
        """Dhar's search: from the least-squares error rate, cut the bound by 1/2, 1/4, and so on.

        A cut that adds errors is taken back. His bounds are often too tight to be met, so looser
        ones compete too, and win where they make as few errors.
        """
        tried = self.ladder()
        bound, error = self.least_squares.error, self.least_squares.error
        for halving in range(1, _HALVINGS + 1):
            tried.append(found := self.solve(bound * (1 - 0.5**halving)))
            if found.error <= error:
                bound, error = found.bound, found.error
        least = min(each.smoothed_error for each in tried)
        tried += [self.solve(least * (1 + margin)) for margin in _MARGINS]
        return min(tried, key=lambda each: (round(each.error, 12), not each.is_feasible))

    def ladder(self) -> list[Solution]:
        """Solutions for ever tighter bounds, from one that least squares meets to one not met."""
        found: list[Solution] = []
        for share in _TIGHTENINGS.tolist():
            if not found or found[-1].is_feasible:
                found.append(self.solve(share * self.least_squares.smoothed_error))
        return found

    def _solution(self, point: np.ndarray, bound: float) -> Solution:
        values = self._values(point)
        error = float(self._shares @ ((values > 0) != (self._signs > 0)))
        return Solution(
            self._origin + self._axes @ point, bound, self._smoothed_error(values), error
        )

    def _values(self, point: np.ndarray) -> np.ndarray:
        if self._design is not None:
            return self._at_origin + point @ self._design
        values = evaluate(self.constants.at(self._origin + self._axes @ point), self._columns)
        return np.where(np.isfinite(values), values, -_UNDEFINED * self._signs)

    def _slopes(self, point: np.ndarray) -> np.ndarray:
        if self._design is not None:
            return self._design
        constants = self._origin + self._axes @ point
        return self._axes.T @ self.constants.slopes(constants, self._columns, self._ones)

    def _squared_error(self, point: np.ndarray) -> float:
        return float(self._shares @ (self._values(point) - self._signs) ** 2 / 2)

    def _squared_error_slope(self, point: np.ndarray) -> np.ndarray:
        return self._slopes(point) @ (self._shares * (self._values(point) - self._signs))

    def _smoothed_error(self, values: np.ndarray) -> float:
        return float(self._shares @ (1 - self._signs * np.tanh(values)) / 2)

    def _smoothed_error_slope(self, point: np.ndarray) -> np.ndarray:
        bends = 1 - np.tanh(self._values(point)) ** 2
        return -self._slopes(point) @ (self._shares * self._signs * bends) / 2
