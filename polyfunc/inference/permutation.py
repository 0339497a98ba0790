"""The randomized test of Kiselev et al. (1997): a real error against those of permuted targets."""

import math
from dataclasses import dataclass, field

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.model.fit import Fitted
from polyfunc.stats.constants import Constants

_TIE = 1e-9  # errors this close differ by rounding


@dataclass(frozen=True)
class Significance:
    """The outcome of a permutation test.

    Attributes:
        error: The error reached on the real target.
        null_errors: The error reached on each permuted one.
    """

    error: float
    null_errors: np.ndarray = field(repr=False)

    @property
    def p_value(self) -> float:
        """The share of all the targets, the real one included, that were fitted as well."""
        as_good = int((self.null_errors <= self.error * (1 + _TIE)).sum())
        return (1 + as_good) / (1 + len(self.null_errors))

    @property
    def significance_index(self) -> float:
        """How far the real error lies below the permuted ones, in their standard deviations."""
        unit = max(self.error, float(self.null_errors.max())) or 1.0
        relative = self.null_errors / unit
        gap, deviation = float(relative.mean()) - self.error / unit, float(relative.std(ddof=1))
        if deviation > _TIE:
            return gap / deviation
        return math.copysign(math.inf, gap) if abs(gap) > _TIE else 0.0

    def __repr__(self) -> str:
        index = self.significance_index
        return f"Significance(p_value={self.p_value:.3g}, significance_index={index:.3g})"


def shuffle_rows(outcomes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Outcomes as likely as the real ones, if the rows are independent and inputs say nothing."""
    return outcomes[rng.permutation(len(outcomes))]


def outcomes(sample: Sample) -> np.ndarray:
    """What a regression permutes: each target value, with its weight.

    Were the weights left behind, noisy values would land on precise rows, and any real target
    would fit better than its permutations.
    """
    return np.column_stack([sample.target, sample.weights])


def with_outcomes(sample: Sample, shuffled: np.ndarray) -> Sample:
    # Copies, since a worker may be handed read-only arrays, which the kernels do not take.
    target, weights = np.array(shuffled.T, order="C")
    return Sample(sample.columns.copy(), target, weights, sample.resolution)


def equivalent_error(fitted: Fitted | None, sample: Sample) -> float:
    """The standard error of Gaussian noise that is as likely. Under least squares, its own."""
    if fitted is None:
        return math.inf
    program, likelihood, predicted = fitted
    rows, constants = len(sample), len(Constants(program))
    entropy = (constants / 2 - likelihood.log_likelihood(sample, predicted)) / rows
    return math.exp(entropy - 0.5) / math.sqrt(math.tau) if math.isfinite(entropy) else math.inf
