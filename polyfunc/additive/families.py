"""How scores, which are sums of terms, explain a target. Losses are in nats."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import special

_WIDEST_SCORE = 300.0  # whose exponential does not overflow


class Slopes(NamedTuple):
    """A row for each score: the loss's downhill slope and its curvature on each row of the table.

    Attributes:
        coupling: For classes that compete, what the curvature between two scores is minus the
            product of. Then `curvature` is that of a score before its own square is taken off.
    """

    residuals: np.ndarray
    curvature: np.ndarray
    coupling: np.ndarray | None = None

    def own(self, score: int) -> np.ndarray:
        """The curvature along one score alone."""
        shared = 0.0 if self.coupling is None else self.coupling[score] ** 2
        return np.maximum(self.curvature[score] - shared, 0.0)


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """A generalized linear model's target.

    Attributes:
        target: A row for each score.
        weights: The sample weights, with a mean of about 1.
        dispersion: What the deviance is divided by. It is fitted unless `has_known_scale`.
    """

    target: np.ndarray
    weights: np.ndarray
    dispersion: float = 1.0
    link: ClassVar[str]
    has_known_scale: ClassVar[bool] = False

    def __len__(self) -> int:
        return len(self.weights)

    @abstractmethod
    def means(self, scores: np.ndarray) -> np.ndarray:
        """The inverse of the link."""

    @abstractmethod
    def _linked(self, means: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _variances(self, means: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _misfits(self, scores: np.ndarray) -> np.ndarray:
        """Half of each row's deviance."""

    def intercepts(self) -> np.ndarray:
        return self._linked(np.average(self.target, axis=1, weights=self.weights))

    def loss(self, scores: np.ndarray) -> float:
        return float(self._misfits(scores) @ self.weights) / self.dispersion

    def slopes(self, scores: np.ndarray) -> Slopes:
        means, weights = self.means(scores), self.weights / self.dispersion
        return Slopes(weights * (self.target - means), weights * self._variances(means))

    def rescaled(self, scores: np.ndarray, constants: float) -> Self:
        """With the dispersion that these scores leave, by Pearson's estimate."""
        if self.has_known_scale:
            return self
        means = self.means(scores)
        squares = (self.target - means) ** 2 / np.maximum(self._variances(means), 1e-300)
        least = 1e-20 * float(np.mean(self.target**2 / self._variances(self.target.mean())))
        dispersion = float(squares[0] @ self.weights) / max(len(self) - constants, 1.0)
        return replace(self, dispersion=max(dispersion, least, 1e-300))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, target=self.target[:, rows], weights=self.weights[rows])


class Gaussian(Family):
    """Effects add."""

    link = "identity"

    def means(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _linked(self, means: np.ndarray) -> np.ndarray:
        return means

    def _variances(self, means: np.ndarray) -> np.ndarray:
        return np.ones_like(means)

    def _misfits(self, scores: np.ndarray) -> np.ndarray:
        return (self.target[0] - scores[0]) ** 2 / 2


class QuasiPoisson(Family):
    """Effects multiply. Whatever the noise, the fit estimates the mean."""

    link = "log"

    def means(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores.clip(-_WIDEST_SCORE, _WIDEST_SCORE))

    def _linked(self, means: np.ndarray) -> np.ndarray:
        return np.log(means.clip(1e-300))

    def _variances(self, means: np.ndarray) -> np.ndarray:
        return means

    def _misfits(self, scores: np.ndarray) -> np.ndarray:
        return special.kl_div(self.target[0], self.means(scores[0]))


class QuasiBinomial(Family):
    """Effects multiply the odds of a share."""

    link = "logit"

    def means(self, scores: np.ndarray) -> np.ndarray:
        return special.expit(scores)

    def _linked(self, means: np.ndarray) -> np.ndarray:
        return special.logit(means.clip(1e-9, 1 - 1e-9))

    def _variances(self, means: np.ndarray) -> np.ndarray:
        return means * (1 - means)

    def _misfits(self, scores: np.ndarray) -> np.ndarray:
        share, odds = self.target[0], scores[0]
        misfits = np.log1p(np.exp(-np.abs(odds))) + np.maximum(odds, 0) - share * odds
        if self.has_known_scale:
            return misfits
        return misfits - special.entr(share) - special.entr(1 - share)


class Bernoulli(QuasiBinomial):
    """One class against another. The score is the log-odds of the target's being 1."""

    has_known_scale = True


class Multinomial(Family):
    """Classes in contest. The target holds their indicators, and each has a score."""

    link = "logit"
    has_known_scale = True

    def means(self, scores: np.ndarray) -> np.ndarray:
        return special.softmax(scores, axis=0)

    def _linked(self, means: np.ndarray) -> np.ndarray:
        return np.log(means.clip(1e-9))

    def _variances(self, means: np.ndarray) -> np.ndarray:
        return means

    def _misfits(self, scores: np.ndarray) -> np.ndarray:
        shifted = scores - scores.max(axis=0)
        return np.log(np.exp(shifted).sum(axis=0)) - (self.target * shifted).sum(axis=0)

    def slopes(self, scores: np.ndarray) -> Slopes:
        means = self.means(scores)
        residuals = self.weights * (self.target - means)
        return Slopes(residuals, self.weights * means, np.sqrt(self.weights) * means)
