"""Exponential families, whose variance follows from their mean: counts, shares and amounts.

A sample weight is a row's exposure, or its number of trials, and the target is a rate or a share.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special
lazy from scipy import stats

from polyfunc.fitting.fitter import EXACT_LOSS
from polyfunc.fitting.sample import Sample
from polyfunc.model.likelihood import Band, Likelihood

_TINY = 1e-10  # of the mean variance: that of a row on the very edge of the domain
_WHOLE, _LARGEST_COUNT = 1e-6, 1e12  # all large floats are whole
_SHARPEST = 1e4  # a mean, in its standard deviations
_LOG_OVERDISPERSIONS, _NEWTON_STEPS, _NUDGE = (-14.0, 7.0), 3, 1e-3


@dataclass(frozen=True)
class Family(Likelihood):
    """The variance of a row is `dispersion*variance(value)/weight`.

    Attributes:
        weight: The sample weight of a typical row.
        dispersion: None for whole counts, whose dispersion is 1. Otherwise Pearson's estimate.
    """

    weight: float = 1.0
    dispersion: float | None = None
    domain: ClassVar[tuple[float, float]] = (0.0, math.inf)
    link: ClassVar[str] = "log"

    @abstractmethod
    def _variance(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """That of a row with a weight and a dispersion of 1."""

    @abstractmethod
    def _log_density(self, target: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Any:
        """That of each row, where `weights` are already divided by the dispersion."""

    @abstractmethod
    def _totals(self, values: np.ndarray, weights: np.ndarray) -> Any:
        """The distribution of the target times those weights."""

    def fitted(self, sample: Sample, predicted: np.ndarray, constants: int) -> Self:
        weight = float(np.mean(sample.weights**2))
        if self._is_counted(sample):
            return replace(self, weight=weight, dispersion=None)
        rows = self.working(sample, predicted)
        pearson = (rows.loss(predicted) + EXACT_LOSS) * rows.unit * rows.unit
        return replace(self, weight=weight, dispersion=pearson / max(len(sample) - constants, 1))

    def log_likelihood(self, sample: Sample, predicted: np.ndarray) -> float:
        weights = sample.weights**2 / (self.dispersion or 1)
        densities = self._log_density(sample.target, predicted, weights)
        return float(np.sum(densities if self.has_known_scale else densities + np.log(weights)))

    def working(self, sample: Sample, predicted: np.ndarray) -> Sample:
        variances = self._variance(predicted, sample.weights**2)
        least = _TINY * variances.mean() * (variances == 0) + 1e-300
        return sample.relative_to(np.sqrt(variances + least))

    def predictive(
        self, curve: Band, level: float, freedom: float, weights: np.ndarray | None
    ) -> Band:
        given = np.broadcast_to(self.weight if weights is None else weights, curve.value.shape)
        scaled, values = given / (self.dispersion or 1), curve.value.clip(*self.domain)
        deviation = np.sqrt(self._variance(values, given) / scaled)
        # SciPy has no quantiles of huge counts, whose shape is that of any large count.
        sharpness = np.divide(values, deviation, out=0 * values, where=deviation > 0)
        excess = np.fmax(sharpness / _SHARPEST, 1) ** 2
        low, high = self._ends(self._totals(values, scaled / excess), level)
        margins = values - low * excess / scaled, high * excess / scaled - values
        band = curve.widened(deviation, *(margins / np.sqrt(excess)))
        if self.has_known_scale:
            low, high = (np.round(end * scaled) / scaled for end in (band.low, band.high))
            return band._replace(low=low, high=high)
        return band

    def _ends(self, totals: Any, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Whole counts that hold as nearly the level as whole counts can."""

        def nearest(share: np.ndarray | float) -> np.ndarray:
            count = totals.ppf(np.minimum(share, 1 - (1 - level) / 4))
            return count - (totals.cdf(count) - share > share - totals.cdf(count - 1))

        low = nearest((1 - level) / 2) + 1
        return low, np.maximum(nearest(level + totals.cdf(low - 1)), low)

    @property
    def has_known_scale(self) -> bool:
        return self.dispersion is None

    def start(self, sample: Sample) -> np.ndarray:
        return (sample.target + sample.mean) / 2

    def supports(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        low, high = self.domain
        is_inside = (low < predicted) & (predicted < high)
        return is_inside | (predicted == sample.target)

    def reported(self, sample: Sample, predicted: np.ndarray) -> float:
        return self.log_likelihood(sample, predicted)

    def _is_counted(self, sample: Sample) -> bool:
        return is_whole(sample.target * sample.weights**2)

    def _with_dispersion(self, name: str) -> str:
        scaled = f", with {self.dispersion:.3g} times its variance" if self.dispersion else ""
        return f"{name}{scaled}."


@dataclass(frozen=True)
class Poisson(Family):
    def _variance(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return values

    def _log_density(self, target: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Any:
        counts, means = target * weights, values * weights
        return _saturated(counts) - special.kl_div(counts, means)

    def _totals(self, values: np.ndarray, weights: np.ndarray) -> Any:
        return _stats().poisson(values * weights)

    def describe(self) -> str:
        return self._with_dispersion("The noise is Poisson's")


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Counts with a mean of `m` and a variance of `m + overdispersion*m**2`."""

    overdispersion: float = 0.0
    constant_count: ClassVar[int] = 1

    def fitted(self, sample: Sample, predicted: np.ndarray, constants: int) -> Self:
        def at(logarithm: float) -> Any:
            return replace(self, overdispersion=math.exp(logarithm), weight=float(weights.mean()))

        weights = sample.weights**2
        means = predicted * weights
        excess = np.sum((sample.target * weights - means) ** 2 - means) / (means @ means)
        here = float(np.log(self.overdispersion or max(excess, 0.01 / means.mean())))
        for _ in range(_NEWTON_STEPS):
            left, middle, right = (
                at(here + nudge).log_likelihood(sample, predicted) for nudge in (-_NUDGE, 0, _NUDGE)
            )
            slope, curvature = (right - left) / 2, 2 * middle - left - right
            step = _NUDGE * slope / max(curvature, _NUDGE * abs(slope), 1e-300)
            here = float(np.clip(here + step, *_LOG_OVERDISPERSIONS))
            if abs(step) < 0.05:
                break
        return at(here)

    def _variance(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return values * (1 + self.overdispersion * values * weights)

    def _log_density(self, target: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Any:
        counts, ratios, size = target * weights, values * weights * self.overdispersion, self._size
        ways = -special.betaln(counts + 1, size) - np.log(counts + size)
        return ways + special.xlogy(counts, ratios) - (counts + size) * np.log1p(ratios)

    def _totals(self, values: np.ndarray, weights: np.ndarray) -> Any:
        return _stats().nbinom(self._size, self._size / (self._size + values * weights))

    @property
    def _size(self) -> float:
        return 1 / (self.overdispersion or math.exp(_LOG_OVERDISPERSIONS[0]))

    def describe(self) -> str:
        return (
            "The noise is negative binomial: counts with a mean of m have a variance of"
            f" m + {self.overdispersion:.3g}*m**2."
        )


@dataclass(frozen=True)
class Binomial(Family):
    domain: ClassVar[tuple[float, float]] = (0.0, 1.0)
    link: ClassVar[str] = "logit"

    def start(self, sample: Sample) -> np.ndarray:
        trials = sample.weights**2
        return (sample.target * trials + 0.5) / (trials + 1)

    def _variance(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return values * (1 - values)

    def _log_density(self, target: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Any:
        outcomes = (
            (target * weights, values * weights),
            ((1 - target) * weights, (1 - values) * weights),
        )
        each = sum(_saturated(counts) - special.kl_div(counts, means) for counts, means in outcomes)
        return each - _saturated(weights)

    def _totals(self, values: np.ndarray, weights: np.ndarray) -> Any:
        return _stats().binom(np.round(weights).clip(1), values)

    def describe(self) -> str:
        return self._with_dispersion("The noise is binomial")


@dataclass(frozen=True)
class Gamma(Family):
    """Positive amounts whose errors are a share of the value. A formula gives their mean."""

    dispersion: float | None = 1.0

    def start(self, sample: Sample) -> np.ndarray:
        return sample.target

    def _variance(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return values**2

    def _log_density(self, target: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Any:
        errors = target / values - 1
        return _saturated(weights) + weights * (np.log1p(errors) - errors) - np.log(target)

    def _totals(self, values: np.ndarray, weights: np.ndarray) -> Any:
        return _stats().gamma(weights, scale=values)

    def _ends(self, totals: Any, level: float) -> tuple[np.ndarray, np.ndarray]:
        return totals.interval(level)

    def _is_counted(self, sample: Sample) -> bool:
        return False

    def describe(self) -> str:
        share = math.sqrt((self.dispersion or 1) / self.weight)
        return f"The noise is gamma, about {100 * share:.3g}% of the value."


def is_whole(values: np.ndarray) -> bool:
    return bool(
        (np.abs(values - np.round(values)) < _WHOLE).all() and values.max() < _LARGEST_COUNT
    )


def _saturated(counts: np.ndarray) -> np.ndarray:
    """The log-probability of a Poisson count that is at its mean, without cancellation."""
    large = np.maximum(counts, 1e4)
    stirling = -np.log(math.tau * large) / 2 - 1 / (12 * large)
    exact = special.xlogy(counts, counts) - counts - special.gammaln(counts + 1)
    return np.where(counts < 1e4, exact, stirling)


def _stats() -> Any:
    return stats
