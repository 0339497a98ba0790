"""Likelihoods of errors that are correlated between rows, and the maps that whiten them."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from scipy import linalg
lazy from scipy import optimize

from polyfunc.fitting.sample import Sample
from polyfunc.kernels.loops import AGE, PLACE
from polyfunc.model.measurement import Even, Known

_STRONGEST = 0.999


@dataclass(frozen=True)
class Autocorrelated(Even):
    """Gaussian errors of a series, each of which keeps a share of the one before: AR(1)."""

    correlation: float = 0.0
    is_correlated: ClassVar[bool] = True

    def fitted(self, sample: Sample, predicted: np.ndarray, constants: int) -> Self:
        errors = Even().scores(sample, predicted)
        errors = errors / (np.abs(errors).max() or 1.0)
        lags = _lags(sample)

        def length(correlation: float) -> float:
            innovations, stretch = _innovations(errors, lags, correlation)
            return len(errors) / 2 * np.log(innovations @ innovations + 1e-300) - stretch

        best = optimize.minimize_scalar(
            length, bounds=(-_STRONGEST, _STRONGEST), options={"xatol": 1e-4}
        )
        return Even.fitted(replace(self, correlation=float(best.x)), sample, predicted, constants)

    @property
    def constant_count(self) -> int:
        return super().constant_count + 1

    def whitened(self, sample: Sample, vectors: np.ndarray) -> np.ndarray:
        return _innovations(vectors, _lags(sample), self.correlation)[0]

    def _log_stretch(self, sample: Sample, predicted: np.ndarray) -> float:
        own = _innovations(predicted, _lags(sample), self.correlation)[1]
        return super()._log_stretch(sample, predicted) + own

    def _growth(self) -> str:
        return f"{super()._growth()}, and autocorrelated ({self.correlation:.2f} from row to row)"


def _lags(sample: Sample) -> np.ndarray:
    """How many steps each row is after the one before it; 0 where a series begins."""
    places, ages = sample.columns[PLACE], sample.columns[AGE]
    return np.r_[0, np.diff(places) * (np.diff(places - ages) == 0)].astype(int)


def _innovations(
    vectors: np.ndarray, lags: np.ndarray, correlation: float
) -> tuple[np.ndarray, float]:
    """What each row adds to the one before, and the logarithm of that map's determinant."""
    kept = np.r_[0.0, correlation ** np.arange(1, lags.max() + 1)][lags]
    stretch = 1 / np.sqrt(1 - kept**2)
    return (vectors - kept * np.roll(vectors, 1, axis=-1)) * stretch, float(np.log(stretch).sum())


class Correlations:
    """A correlation matrix of the rows of the user's table."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix

    @lru_cache(maxsize=2)  # noqa: B019 - a fit has one matrix
    def root(self, places: bytes) -> np.ndarray:
        """The Cholesky factor for the rows at these places."""
        rows = np.frombuffer(places, np.intp)
        return linalg.cholesky(self.matrix[np.ix_(rows, rows)], lower=True)


@dataclass(frozen=True)
class Correlated(Known):
    """Gaussian errors with a known covariance matrix, which only a fit needs to keep."""

    correlations: Correlations | None = field(default=None, repr=False)
    is_correlated: ClassVar[bool] = True

    def whitened(self, sample: Sample, vectors: np.ndarray) -> np.ndarray:
        return linalg.solve_triangular(
            self._root(sample), vectors.T, lower=True, check_finite=False
        ).T

    def _log_stretch(self, sample: Sample, predicted: np.ndarray) -> float:
        own = -float(np.log(self._root(sample).diagonal()).sum())
        return super()._log_stretch(sample, predicted) + own

    def _root(self, sample: Sample) -> np.ndarray:
        assert self.correlations and sample.places is not None
        return self.correlations.root(sample.places.tobytes())

    def _growth(self) -> str:
        return "have the covariance matrix sigma"


@dataclass(frozen=True)
class Understated(Correlated):
    """Errors that are correlated as `sigma` says, but of an unknown size."""

    fitted = Even.fitted
    has_known_scale: ClassVar[bool] = False
