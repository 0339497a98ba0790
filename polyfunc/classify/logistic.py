"""Regress class indicators on terms through the logistic link, by reweighted least squares.

Plain least squares spends terms on flattening rows that are far on the right side, and masks a
class that lies between two others. The link does neither, and a thresholded rule never shows it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

_MOST_STEPS = 40
_CONVERGED = 1e-3  # nats
_NO_RIDGE = 1e-7
_RIDGES = 0.003, 10.0


@dataclass(frozen=True, eq=False)
class Logit:
    """A multinomial logistic model in which each class has terms of its own.

    Attributes:
        truth: For each class, its indicator on each row.
        design: The standardized values of each term. The intercepts of all classes but the
            first come first.
        owners: The class of each term.
        ridge: The precision of a normal prior on the coefficients. It keeps them finite where
            classes separate.
    """

    truth: np.ndarray
    weights: np.ndarray
    design: np.ndarray
    owners: np.ndarray
    coefficients: np.ndarray
    ridge: float = 1.0

    @classmethod
    def constant(cls, truth: np.ndarray, weights: np.ndarray) -> Logit:
        totals = truth @ weights
        design, owners = np.ones((len(truth) - 1, len(weights))), np.arange(1, len(truth))
        return cls(truth, weights, design, owners, np.log(totals[1:] / totals[0]))

    @staticmethod
    def owners_among(classes: int) -> range:
        """The classes that have terms. Of two, the first needs none."""
        return range(classes == 2, classes)

    @property
    def intercepts(self) -> int:
        return len(self.truth) - 1

    @cached_property
    def scores(self) -> np.ndarray:
        return (
            np.equal.outer(range(len(self.truth)), self.owners) * self.coefficients
        ) @ self.design

    @cached_property
    def log_probabilities(self) -> np.ndarray:
        shifted = self.scores - self.scores.max(axis=0)
        return shifted - np.log(np.exp(shifted).sum(axis=0))

    @cached_property
    def probabilities(self) -> np.ndarray:
        return np.exp(self.log_probabilities)

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.weights * (self.truth - self.probabilities)

    @cached_property
    def misfit(self) -> float:
        """The negative log-likelihood, in nats."""
        return float(-(self.truth * self.log_probabilities).sum(axis=0) @ self.weights)

    @cached_property
    def loss(self) -> float:
        """The negative log-posterior."""
        return self.misfit + float(self._precisions @ self.coefficients**2 / 2)

    @cached_property
    def _precisions(self) -> np.ndarray:
        return np.where(np.arange(len(self.owners)) < self.intercepts, _NO_RIDGE, self.ridge)

    @cached_property
    def _whitener(self) -> np.ndarray:
        """`W` with `W.T @ W` the inverse of the loss's Hessian."""
        shares = self.design * self.probabilities[self.owners]
        weighted = shares * self.weights
        own = np.equal.outer(self.owners, self.owners) * (weighted @ self.design.T)
        hessian = own - weighted @ shares.T + np.diag(self._precisions)
        return lapack.dtrtri(np.linalg.cholesky(hessian), lower=True)[0]

    @cached_property
    def variances(self) -> np.ndarray:
        return (self._whitener**2).sum(axis=0)

    def fitted(self) -> Logit:
        """Newton's method, halving any step that does not lower the loss."""
        model = self
        for _ in range(_MOST_STEPS):
            gradient = (model.design * model.residuals[model.owners]).sum(axis=1)
            whitened = model._whitener @ (gradient - model._precisions * model.coefficients)
            if whitened @ whitened < _CONVERGED:
                break
            step = whitened @ model._whitener
            trials = (
                replace(model, coefficients=model.coefficients + step / 2**halvings)
                for halvings in range(20)
            )
            better = next((trial for trial in trials if trial.loss < model.loss), None)
            if better is None:
                break
            model = better
        return model

    def tuned(self, rounds: int = 6) -> Logit:
        """Move the ridge toward the one under which the data are most likely (MacKay's update)."""
        model, own = self, slice(self.intercepts, None)
        for _ in range(rounds if len(self.owners) > self.intercepts else 0):
            determined = (1 - model.ridge * model.variances[own]).sum()
            ridge = determined / ((model.coefficients[own] ** 2).sum() + 1e-12)
            model = replace(model, ridge=float(np.clip(ridge, *_RIDGES))).fitted()
        return model

    def gains(self, owner: int, values: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """The score test: by how much each row of `values`, as a term, would lower the loss."""
        weighted = self.weights * self.probabilities[owner]
        coupling = weighted * ((self.owners == owner)[:, None] - self.probabilities[self.owners])
        axes = np.vstack([self.residuals[owner], self._whitener @ (self.design * coupling)])
        products = values @ axes.T.astype(values.dtype)
        information = squares @ (weighted * (1 - self.probabilities[owner])).astype(values.dtype)
        novelty = np.maximum(information - (products[:, 1:] ** 2).sum(axis=1), 1e-5 * information)
        return products[:, 0] ** 2 / (novelty + self.ridge) / 2

    def worths(self) -> np.ndarray:
        """The Wald test: by how much dropping each term would raise the loss."""
        return (self.coefficients**2 / self.variances / 2)[self.intercepts :]

    def with_terms(self, owners: list[int], values: np.ndarray) -> Logit:
        return replace(
            self,
            design=np.vstack([self.design, values]),
            owners=np.append(self.owners, owners).astype(int),
            coefficients=np.append(self.coefficients, np.zeros(len(owners))),
        ).fitted()

    def without_term(self, term: int) -> Logit:
        index = self.intercepts + term
        kept = np.arange(len(self.owners)) != index
        covariances = self._whitener[:, index] @ self._whitener
        moved = self.coefficients - covariances * self.coefficients[index] / covariances[index]
        smaller = replace(self, design=self.design[kept], owners=self.owners[kept])
        starts = (
            replace(smaller, coefficients=start[kept]) for start in (moved, self.coefficients)
        )
        return min(starts, key=lambda start: start.loss).fitted()
