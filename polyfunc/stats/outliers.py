"""Which rows lie far from a formula, judged by a fit that they have not pulled."""

import math
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Program
from polyfunc.stats.constants import Constants
from polyfunc.stats.linearization import invert

FEWEST_ROWS = 15

# Distances are in standard deviations of the noise.
_ODD, _FAR, _GROSS, _BEYOND_DOUBT = 3.0, 4.0, 6.0, 20.0
_GAP = 1.5  # the ratio of distances that sets gross rows apart from a long tail
_CHANCE = 1e-3  # that scattered rows fall into so narrow a range of some column
_FITTED_ROWS, _COMPARED_ROWS, _COMPARED_OUTLIERS = 2048, 8192, 32
_REWEIGHTINGS = 12
_ROUNDING = 1e-9

# A share of the rows, and the distance within which it lies when noise is Gaussian.
_HALF, _MOST = (0.5, 0.6745), (0.9, 1.645)


class Deviations(NamedTuple):
    """The rows of a sample about a formula. Where it is undefined, `errors` are infinite."""

    program: Program
    sample: Sample
    errors: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, program: Program, sample: Sample) -> "Deviations":
        predicted = evaluate(program, sample.columns)
        errors = np.abs(sample.residuals(predicted))
        errors[np.isnan(errors)] = math.inf
        return cls(program, sample, errors, predicted)

    @classmethod
    def resistant(cls, program: Program, sample: Sample) -> "Deviations":
        """About the formula with constants that outliers have not pulled."""
        return cls.of(_resistant_fit(program, sample), sample)

    def far(self) -> np.ndarray:
        """The rows that Gaussian noise would not produce, however many they are."""
        return self._distances(*_HALF) > _FAR

    def gross(self) -> np.ndarray:
        """The few rows that skewed or uneven noise would not produce either."""
        distances = self._distances(*_MOST)
        tail = np.sort(distances[distances > _GROSS / _GAP])
        stands_apart = (tail > _GROSS) & (tail > _GAP * np.r_[0, tail][:-1])
        return distances >= tail[stands_apart].min(initial=_BEYOND_DOUBT)

    def outweigh_the_rest(self, rows: np.ndarray) -> bool:
        """Whether these rows have most of the squared error, and so would decide a fit."""
        return bool(
            np.hypot.reduce(self.errors[rows], initial=0) > np.linalg.norm(self.errors[~rows])
        )

    def are_scattered(self, rows: np.ndarray) -> bool:
        """Whether they are spread among ordinary rows. In a peak or a regime they are not."""
        suspects = np.flatnonzero(rows)[:_COMPARED_OUTLIERS]
        others = np.arange(0, len(rows), 1 + len(rows) // _COMPARED_ROWS)
        inputs = np.asarray(self.sample.columns)
        gaps = np.where(suspects[:, None] == others, math.inf, 0.0)
        for values in inputs if len(suspects) else ():
            within = (values[rows].min() <= values[others]) & (values[others] <= values[rows].max())
            if len(inputs) * max(within.mean(), 1 / len(others)) ** (len(suspects) - 2) < _CHANCE:
                return False
            if spread := values[others].std():
                gaps += ((values[suspects, None] - values[others]) / spread) ** 2
        is_odd = self._distances(*_MOST)[others[gaps.argmin(axis=1)]] > _ODD
        return bool(4 * is_odd.sum() <= len(suspects) + 1)

    def scale(self, share: float = _HALF[0], reach: float = _HALF[1]) -> float:
        """The standard deviation of the noise, from this share of the rows."""
        typical = np.median(np.abs(self.sample.unit_weights * self.sample.target))
        return max(_quantile(self.errors, share) / reach, _ROUNDING * float(typical), 1e-150)

    def _distances(self, share: float, reach: float) -> np.ndarray:
        """Noise may be the same everywhere or grow with the value, so each row gets the larger."""
        if len(self.errors) < FEWEST_ROWS:
            return np.zeros(len(self.errors))
        sizes = np.abs(self.sample.unit_weights * self.predicted)
        relative = np.nan_to_num(self.errors / sizes, posinf=0.0)
        growing = np.nan_to_num(sizes * _quantile(relative, share) / reach, posinf=0.0)
        return self.errors / np.maximum(self.scale(share, reach), growing)


def leverages(program: Program, sample: Sample) -> np.ndarray:
    """How closely the fitted value on each row follows that row's own target, from 0 to 1."""
    constants = Constants(program)
    slopes = constants.slopes(constants.values, sample.columns, sample.unit_weights)
    return ((invert(slopes).root.T @ slopes) ** 2).sum(axis=0)


def _resistant_fit(program: Program, sample: Sample) -> Program:
    """Refit by iteratively reweighted least squares, under Cauchy's loss."""
    rows = sample.thinned(_FITTED_ROWS)
    for _ in range(_REWEIGHTINGS):
        deviations = Deviations.of(program, rows)
        weights = rows.weights / np.hypot(1, deviations.errors / (2.385 * deviations.scale()))
        (fit,) = Fitter().fit([program], Sample(rows.columns, rows.target, weights), 4, 1e-4)
        if fit.loss == math.inf:
            break
        program, before = fit.program, program
        if np.allclose(program.parameters, before.parameters, rtol=1e-9, atol=0):
            break
    return program


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, method="lower"))
