"""Which measurements would teach the most: about the form, and then about its constants.

The criterion is Borth's total entropy: the expected information about which rival is right, plus
that about the right one's constants. The first part vanishes once one rival is certain, which
leaves a D-optimal design. Each rival is linearized, so it expects a set of measurements to be
jointly Gaussian, and the first part is bounded from below by way of the Bhattacharyya distances
between those Gaussians (Kolchinsky and Tracey).

A design that trusts its formulas piles its rows on a few points. But the law may be none of the
rivals, and then neighboring rows miss them alike. So they are taken to share most of their error.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfunc.fitting.evaluation import evaluate
from polyfunc.inference.estimate import Estimate
from polyfunc.inference.rivals import Rival
from polyfunc.model.likelihood import Band
from polyfunc.stats.constants import Constants

_MOST_RIVALS = 10
_SHARED = 0.75  # of the variance of the noise, by rows with the same inputs
_NEIGHBORHOOD = 0.08  # of an input's distinct values
_ONE_SIGMA = 0.6827
_LEAST_NOISE = 1e-9  # of the typical noise
_WILDEST = 1e50  # in units of the same


class _Forecast(NamedTuple):
    """What a formula expects on each row. Its values' covariance is `spread.T @ spread`."""

    value: np.ndarray
    spread: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, estimate: Estimate, columns: np.ndarray) -> _Forecast:
        value = evaluate(estimate.program, columns)
        value[~np.isfinite(value)] = np.nan
        slopes = Constants(estimate.program).slopes(estimate.values, columns, np.ones(len(value)))
        band = estimate.prediction_band(Band(value, 0 * value, value, value), _ONE_SIGMA)
        # The heaviest tails have no standard deviation.
        noise = np.where(np.isinf(band.std_error), (band.high - band.low) / 2, band.std_error)
        return cls(value, estimate.spread.T @ slopes, noise)

    def relative_to(self, lead: _Forecast, unit: float) -> _Forecast:
        """In a unit that is safe to square. Where it is undefined, it agrees with the lead."""
        is_defined = np.isfinite(self.value)
        noise = np.where(is_defined, self.noise, lead.noise)
        parts = (self.value - lead.value, self.spread * is_defined, noise)
        value, spread, noise = (np.nan_to_num(p / unit).clip(-_WILDEST, _WILDEST) for p in parts)
        return _Forecast(value, spread, noise + _LEAST_NOISE)

    @property
    def variance(self) -> np.ndarray:
        return (self.spread**2).sum(axis=0) + self.noise**2

    def covariance(self, row: int, nearness: np.ndarray) -> np.ndarray:
        """Between a measurement on this row and another on each."""
        return self.spread[:, row] @ self.spread + _SHARED * nearness * self.noise[row] * self.noise


class _Pair:
    """The gap between two forecasts and their mean variance, given the rows planned so far."""

    def __init__(self, one: _Forecast, other: _Forecast) -> None:
        self._forecasts = one, other
        self._unshared = (1 - _SHARED) * (one.noise**2 + other.noise**2) / 2
        self._factors: list[np.ndarray] = []  # the columns of a Cholesky factor
        self.gap = one.value - other.value
        self.variance = (one.variance + other.variance) / 2

    def plan(self, row: int, nearness: np.ndarray) -> None:
        """Condition on a measurement of this row."""
        covariance = sum(each.covariance(row, nearness) for each in self._forecasts) / 2
        deviation = np.sqrt(self.variance[row])
        factor = (covariance - sum(each[row] * each for each in self._factors)) / deviation
        self.gap = self.gap - factor * (self.gap[row] / deviation)
        self.variance = np.maximum(self.variance - factor**2, self._unshared)
        self._factors.append(factor)


class Design:
    """What measurements on candidate rows would teach about one target.

    Attributes:
        is_defined: The rows on which the likeliest rival has a value.
    """

    def __init__(self, rivals: Sequence[Rival], columns: np.ndarray) -> None:
        rivals = sorted(rivals, key=lambda rival: -rival.probability)[:_MOST_RIVALS]
        shares = np.array([rival.probability for rival in rivals])
        with np.errstate(all="ignore"):
            lead, *others = (_Forecast.of(rival.estimate, columns) for rival in rivals)
            noises = lead.noise[lead.noise > 0]
            unit = float(np.median(noises)) if len(noises) else 1.0
            forecasts = [forecast.relative_to(lead, unit) for forecast in (lead, *others)]
        self.is_defined = np.isfinite(lead.value)
        self._shares = shares / shares.sum()
        self._places = _places(columns)
        certain = (forecast._replace(spread=forecast.spread[:0]) for forecast in forecasts)
        self._noises = [_Pair(forecast, forecast) for forecast in certain]
        self._pairs = {
            (i, j): _Pair(forecasts[i], forecasts[j])
            for i, j in combinations_with_replacement(range(len(rivals)), 2)
        }
        self._distances = np.zeros((len(rivals), len(rivals), 1))

    def gains(self) -> np.ndarray:
        """The information, in nats, that each row would add to that of the rows planned."""
        of_form = self._about_form(self._distances_with_each()) - self._about_form(self._distances)
        noises = np.sqrt([noise.variance for noise in self._noises])
        return of_form + self._shares @ np.log(self._deviations() / noises)

    def plan(self, row: int) -> None:
        self._distances = self._distances_with_each()[..., [row]]
        apart = (self._places - self._places[:, [row]]) / _NEIGHBORHOOD
        nearness = np.exp(-np.linalg.norm(apart, axis=0))
        for pair in (*self._pairs.values(), *self._noises):
            pair.plan(row, nearness)

    def _about_form(self, distances: np.ndarray) -> np.ndarray:
        return -self._shares @ special.logsumexp(-distances, axis=1, b=self._shares[:, None])

    def _deviations(self) -> np.ndarray:
        """Of a measurement on each row, under each rival."""
        return np.sqrt([self._pairs[i, i].variance for i in range(len(self._shares))])

    def _distances_with_each(self) -> np.ndarray:
        """Between each two rivals, on the rows planned and one more."""
        deviations = self._deviations()
        added = np.empty((len(deviations), *deviations.shape))
        for (i, j), pair in self._pairs.items():
            unlike = np.log(pair.variance / (deviations[i] * deviations[j])) / 2
            added[i, j] = added[j, i] = pair.gap**2 / (8 * pair.variance) + unlike
        return self._distances + added


def _places(columns: np.ndarray) -> np.ndarray:
    """Each row's rank, from 0 to 1, in each input that varies. Ranks suit any spacing of values."""
    ranks = (np.unique(values, return_inverse=True)[1] for values in np.asarray(columns))
    return np.array([rank / rank.max() for rank in ranks if rank.any()]).reshape(
        -1, columns.shape[1]
    )


def best_rows(designs: Sequence[Design], count: int) -> list[int]:
    """Distinct rows, each the one that adds the most, over all targets, to those before it."""
    is_open = np.all([design.is_defined for design in designs], axis=0)
    if is_open.sum() < count:
        raise ValueError(
            f"{count} rows were asked for, but the formula has a value on only {is_open.sum()}"
            f" of the {len(is_open)} to choose from."
        )
    rows = []
    for _ in range(count):
        # Rounding lets the order of the rows, and not that of the arithmetic, settle ties.
        gains = np.round(sum(design.gains() for design in designs), 9)
        rows.append(row := int(np.where(is_open, gains, -np.inf).argmax()))
        is_open[row] = False
        for design in designs:
            design.plan(row)
    return rows
