"""What every model of the noise offers. One fit, one criterion and one interval serve them all."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from polyfunc.fitting.fitter import EXACT_LOSS
from polyfunc.fitting.sample import Sample


class Band(NamedTuple):
    """A value on each row, with its standard error and the ends of its interval."""

    value: np.ndarray
    std_error: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def widened(self, deviation: np.ndarray | float, below: np.ndarray, above: np.ndarray) -> Band:
        """With independent noise that has this deviation and these margins."""
        return Band(
            self.value,
            np.hypot(self.std_error, deviation),
            self.value - np.hypot(self.value - self.low, below),
            self.value + np.hypot(self.high - self.value, above),
        )


@dataclass(frozen=True)
class Likelihood(ABC):
    """How the target scatters about a formula's values. Its fields are its nuisance constants.

    Attributes:
        domain: The least and the greatest value that a formula may take.
        link: The scale on which effects usually add: "identity", "log" or "logit".
        is_correlated: Whether `whitened` changes anything.
        falls_short: Whether a step on its working rows may go only a small part of the way.
    """

    domain: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    link: ClassVar[str] = "identity"
    is_correlated: ClassVar[bool] = False
    falls_short: ClassVar[bool] = False

    @abstractmethod
    def fitted(self, sample: Sample, predicted: np.ndarray, constants: int) -> Self:
        """With the nuisance constants that suit a formula with so many fitted constants."""

    @abstractmethod
    def log_likelihood(self, sample: Sample, predicted: np.ndarray) -> float:
        """The logarithm of the target's density, on which all likelihoods can be compared."""

    @abstractmethod
    def working(self, sample: Sample, predicted: np.ndarray) -> Sample:
        """The weighted least-squares problem that stands for it near these values."""

    @abstractmethod
    def predictive(
        self, curve: Band, level: float, freedom: float, weights: np.ndarray | None
    ) -> Band:
        """Where new rows with these sample weights will lie, given where the curve does."""

    @abstractmethod
    def describe(self) -> str:
        """Its name and its fitted size, in a sentence."""

    @property
    def kind(self) -> tuple[type, ...]:
        """What stays the same as its nuisance constants are fitted."""
        return (type(self),)

    @property
    def constant_count(self) -> int:
        """How many of its nuisance constants are fitted."""
        return int(not self.has_known_scale)

    @property
    def is_least_squares(self) -> bool:
        """Whether its working rows are the sample's own, whatever the formula."""
        return False

    @property
    def is_ordinary(self) -> bool:
        """Whether one least-squares fit of the sample, as it stands, maximizes it."""
        return self.is_least_squares and not self.is_correlated

    @property
    def has_known_scale(self) -> bool:
        """Whether its working weights are the reciprocals of standard deviations."""
        return False

    @property
    def gives_mean(self) -> bool:
        """Whether a fit estimates the target's mean, even if the noise is not as it assumes."""
        return True

    def start(self, sample: Sample) -> np.ndarray:
        """Values inside the domain, from which a first fit can take its weights."""
        return sample.target

    def supports(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """On which rows these values are possible."""
        return np.isfinite(predicted)

    def improves(self, sample: Sample, before: np.ndarray, after: np.ndarray) -> bool:
        """Whether a step of a fit may be kept."""
        gain = self.log_likelihood(sample, after) - self.log_likelihood(sample, before)
        return gain > -1e-9 * len(sample)

    def whitened(self, sample: Sample, vectors: np.ndarray) -> np.ndarray:
        """Weighted residuals or slopes, along the last axis, freed of their correlation."""
        return vectors

    def information(self, sample: Sample, predicted: np.ndarray) -> Sample:
        """The least-squares problem whose covariance is that of a fit with these values."""
        return self.working(sample, predicted)

    def discounted(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """The rows that have next to no say in a fit."""
        return np.zeros(len(sample), bool)

    def unexplained(self, sample: Sample, predicted: np.ndarray) -> float:
        """The share of the target's variation that these values leave, on its own scale."""
        working = self.working(sample, predicted)
        return working.loss(predicted) / working.spread if working.spread > EXACT_LOSS else 1.0

    def reported(self, sample: Sample, predicted: np.ndarray) -> float:
        """The log-likelihood at its maximum, as other software reports it."""
        return self.fitted(sample, predicted, 0).log_likelihood(sample, predicted)
