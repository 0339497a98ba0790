"""Fit one given formula to the last digit. The search's own fits are built for speed instead."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
lazy from scipy import optimize

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import scan
from polyfunc.language.program import Parameter, Program, with_node
from polyfunc.stats.centering import Centering
from polyfunc.stats.constants import Constants, cut_paths
from polyfunc.stats.linearization import invert
from polyfunc.stats.starts import VALUE_ROUNDING, find_start, linear_places
from polyfunc.stats.waves import principal_phases

_MOST_EVALUATIONS = 2000  # at an effort of 1
_MOST_REFINEMENTS = 50
_MOST_PLACEMENTS = 10
_UNDEFINED = 1e100  # the residual that turns a step back from outside the formula's domain
_SAME_LOSS = 1e-9
_NUDGE = 1e-12
_SLOPE_ROUNDING = 1e-13  # functions amplify the rounding of their arguments
_STATIONARY = 1e-6  # the share of the loss that a step from a minimum may still promise


class Solution(NamedTuple):
    """`loss` is infinite if no values were found at which the program is defined on every row."""

    program: Program
    loss: float
    converged: bool = False
    determined: bool = False

    def beats(self, other: Solution) -> bool:
        return self.loss < other.loss * (1 - _SAME_LOSS) - EXACT_LOSS


def solve(program: Program, sample: Sample, given: Collection[str], effort: float = 1) -> Solution:
    """Least squares, starting from the values of the parameters named in `given`.

    The others are searched for, and so are all of them if those values lead nowhere.
    """
    with np.errstate(all="ignore"):
        constants = Constants(program)
        unknown = np.array([node.name not in given for node in constants.nodes], dtype=bool)
        linear = linear_places(constants)
        if linear.all():
            return _LinearProblem(constants, sample, effort).search(unknown)
        centering = Centering(constants, sample.columns)
        problem = _Problem(centering.centered, sample, effort)
        best = problem.search(unknown)
        if not (best.converged and best.determined) and (~unknown & ~linear).any():
            found = problem.search(np.ones_like(unknown))
            best = found if found.beats(best) else best
        if best.loss == math.inf:
            return Solution(program, math.inf)
        values = centering.restored(constants.distinct(best.program.parameters))
        values = np.where(unknown, principal_phases(constants, values), values)
        restored = _Problem(constants, sample, effort).judge(values)
        return restored._replace(converged=best.converged and restored.converged)


class _Problem:
    def __init__(self, constants: Constants, sample: Sample, effort: float) -> None:
        self.constants, self.sample, self.effort = constants, sample, effort
        # Scaling by a power of two rounds nothing.
        self._weights = np.ldexp(sample.weights, -math.frexp(sample.unit)[1])

    def search(self, unknown: np.ndarray) -> Solution:
        return self.descend(find_start(self.constants, self.sample, unknown, self.effort))

    def descend(self, start: np.ndarray) -> Solution:
        """The minimum that these values lead to.

        The kernel's long steps cross curved valleys that MINPACK crawls along, but they can also
        overshoot onto a plateau, so both get their turn.
        """
        leap = Fitter().fit([self.constants.at(start)], self.sample)[0]
        if leap.loss == math.inf or not len(self.constants):
            return Solution(leap.program, leap.loss, leap.loss < math.inf, leap.loss < math.inf)
        fast, careful = self._settle(self.constants.distinct(leap.values)), self._settle(start)
        return fast if fast.beats(careful) or fast.converged > careful.converged else careful

    def _settle(self, start: np.ndarray) -> Solution:
        for _ in range(_MOST_PLACEMENTS):
            values = self._refined(self._minimized(start))
            program = self.constants.at(values)
            start = self.constants.distinct(self._with_cuts_placed(program).parameters)
            if np.array_equal(start, values):
                break
        return self.judge(values)

    def judge(self, values: np.ndarray) -> Solution:
        """Whether these values are a minimum, as nearly as floating point can be."""
        program, residuals = self.constants.at(values), self._residuals(values)
        _, promise, rank = self._step(values, residuals)
        converged = promise <= _STATIONARY * (residuals @ residuals) + self._rounding(values)
        determined = rank + len(cut_paths(program)) >= len(values)
        converged = converged and (determined or not self._hides_slope(values, rank))
        return Solution(program, self._loss(program), bool(converged), determined)

    def _rounding(self, values: np.ndarray) -> float:
        """The sum of squares by which the last bits of the values can move the fit."""
        errors = VALUE_ROUNDING * np.abs(values) @ np.abs(self._slopes(values))
        return float(errors @ errors) + EXACT_LOSS

    def _hides_slope(self, values: np.ndarray, rank: int) -> bool:
        """On the edge of the formula's domain a slope is infinite, and so counts as none."""
        nudges = np.diag(_NUDGE * np.abs(values) + np.finfo(float).tiny)
        nearby = values + np.vstack([nudges, -nudges])
        return any(self._loss(self.constants.at(near)) == math.inf for near in nearby)

    def _minimized(self, start: np.ndarray) -> np.ndarray:
        found = optimize.least_squares(
            self._residuals,
            start,
            lambda values: -self._slopes(values).T,
            method="lm",
            x_scale="jac",
            ftol=1e-14,
            xtol=1e-14,
            gtol=1e-14,
            max_nfev=math.ceil(_MOST_EVALUATIONS * self.effort),
        )
        return found.x if np.isfinite(found.x).all() else start

    def _refined(self, values: np.ndarray) -> np.ndarray:
        """Take Gauss-Newton steps while they shrink.

        Near its minimum the loss is flat to rounding, which leaves half of the digits open. The
        gradient is not.
        """
        residuals = self._residuals(values)
        allowed = (residuals @ residuals) * (1 + _STATIONARY) + self._rounding(values)
        step, promise, _ = self._step(values, residuals)
        for _ in range(_MOST_REFINEMENTS):
            residuals = self._residuals(values + step)
            next_step, next_promise, _ = self._step(values + step, residuals)
            if not (next_promise < promise and residuals @ residuals <= allowed):
                break
            values, step, promise = values + step, next_step, next_promise
        return values

    def _step(self, values: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, float, int]:
        """The Gauss-Newton step, the fall in the sum of squares that it promises, and the rank."""
        slopes = self._slopes(values)
        root = self._root(slopes)
        # The gradient is what is left when large terms cancel, so it needs the extra bits.
        gradient = (slopes.astype(np.longdouble) @ residuals).astype(float)
        components = gradient @ root
        return root @ components, float(components @ components), len(components)

    def _root(self, slopes: np.ndarray) -> np.ndarray:
        return invert(slopes, _SLOPE_ROUNDING).root

    def _with_cuts_placed(self, program: Program) -> Program:
        for path in cut_paths(program):
            found, cut = scan(program, path, self.sample), program.at(path)
            if isinstance(cut, Parameter) and len(found.losses):
                value = found.threshold(int(found.losses.argmin())).value
                program = with_node(program, path, Parameter(value, cut.name))
        return program

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        predicted = evaluate(self.constants.at(values), self.sample.columns)
        residuals = self._weights * (self.sample.target - predicted)
        return np.nan_to_num(residuals, nan=_UNDEFINED).clip(-_UNDEFINED, _UNDEFINED)

    def _slopes(self, values: np.ndarray) -> np.ndarray:
        return self.constants.slopes(values, self.sample.columns, self._weights)

    def _loss(self, program: Program) -> float:
        loss = self.sample.loss(evaluate(program, self.sample.columns))
        return math.inf if math.isnan(loss) else loss


class _LinearProblem(_Problem):
    """Has one minimum and one Jacobian, from which its residuals can be had to extra bits."""

    def __init__(self, constants: Constants, sample: Sample, effort: float) -> None:
        super().__init__(constants, sample, effort)
        origin = np.zeros(len(constants))
        self._design, self._offsets = super()._slopes(origin), super()._residuals(origin)

    def _hides_slope(self, values: np.ndarray, rank: int) -> bool:
        """Powers of a column far from zero can differ by less than their rounding."""
        columns = self.sample.columns - self.sample.columns.min(axis=1, keepdims=True)
        near_zero = self.constants.slopes(values, columns, self._weights)
        return super()._root(near_zero).shape[1] > rank

    def _root(self, slopes: np.ndarray) -> np.ndarray:
        return invert(slopes).root

    def _minimized(self, start: np.ndarray) -> np.ndarray:
        return start + self._step(start, self._residuals(start))[0]

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        return self._offsets - values.astype(np.longdouble) @ self._design

    def _slopes(self, values: np.ndarray) -> np.ndarray:
        return self._design
