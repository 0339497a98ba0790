"""A generalized linear model with a ridge, fitted by Newton's method."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from polyfunc.additive.families import Family, Slopes
from polyfunc.settings import settings

_MOST_STEPS, _HALVINGS = 40, 20
_NO_RIDGE = 1e-9  # of an intercept's information. It fixes the level that competing scores share


def information(design: np.ndarray, owners: np.ndarray, slopes: Slopes) -> np.ndarray:
    """The loss's Hessian in the coefficients of these rows, each of which adds to one score."""
    if slopes.coupling is None:
        weighted = design * np.sqrt(slopes.curvature[0]).astype(design.dtype)
        return weighted @ weighted.T
    coupled = design * slopes.coupling.astype(design.dtype)[owners]
    hessian = -(coupled @ coupled.T)
    for score, curvature in enumerate(slopes.curvature):
        own = np.flatnonzero(owners == score)
        weighted = design[own] * np.sqrt(curvature).astype(design.dtype)
        hessian[np.ix_(own, own)] += weighted @ weighted.T
    return hessian


def whitener_of(hessian: np.ndarray) -> np.ndarray:
    """`W` with `W.T @ W` the inverse of this matrix, which rounding may have left indefinite."""
    jitter = 0.0
    while True:
        root, failed = lapack.dpotrf(hessian + np.diag(jitter * hessian.diagonal() + 1e-300), 1)
        if not failed or jitter > 1:
            return lapack.dtrtri(root, lower=1)[0]
        jitter = 100 * jitter or 1e-12


@dataclass(frozen=True, eq=False)
class Glm:
    """Each score is an intercept plus terms of its own.

    Attributes:
        design: A row of ones for each score, and then each term's standardized values.
        owners: The score that each of those rows adds to.
        ridge: The precision of a normal prior on the terms' coefficients.
    """

    family: Family
    design: np.ndarray
    owners: np.ndarray
    coefficients: np.ndarray
    ridge: float

    @classmethod
    def constant(cls, family: Family) -> Glm:
        count = len(family.target)
        model = cls(
            family, np.ones((count, len(family))), np.arange(count), family.intercepts(), 1.0
        )
        family = family.rescaled(model.scores, 1)
        model = replace(model, family=family)
        # A priori, an effect may be as large as one row's noise.
        ridge = 1.0 if family.has_known_scale else float(model.slopes.curvature.mean())
        return replace(model, ridge=ridge)

    @property
    def intercepts(self) -> int:
        return len(self.family.target)

    @cached_property
    def scores(self) -> np.ndarray:
        owned = np.equal.outer(range(self.intercepts), self.owners)
        return (owned * self.coefficients) @ self.design

    @cached_property
    def slopes(self) -> Slopes:
        return self.family.slopes(self.scores)

    @cached_property
    def misfit(self) -> float:
        return self.family.loss(self.scores)

    @property
    def loss(self) -> float:
        """The negative log-posterior."""
        own = self.coefficients[self.intercepts :]
        return self.misfit + self.ridge * float(own @ own) / 2

    def precisions(self, hessian: np.ndarray) -> np.ndarray:
        """The prior's, for a Hessian whose first rows are those of the intercepts."""
        is_intercept = np.arange(len(hessian)) < self.intercepts
        shared = _NO_RIDGE * len(self.family) * (self.intercepts > 1)
        return np.where(is_intercept, shared, self.ridge)

    @cached_property
    def hessian(self) -> np.ndarray:
        """That of the misfit."""
        return information(self.design, self.owners, self.slopes)

    @cached_property
    def whitener(self) -> np.ndarray:
        """`W` with `W.T @ W` the coefficients' posterior covariance."""
        return whitener_of(self.hessian + np.diag(self.precisions(self.hessian)))

    @property
    def freedom(self) -> float:
        """How many of the terms' coefficients the rows determine, and not the prior."""
        variances = (self.whitener[:, self.intercepts :] ** 2).sum(axis=0)
        return float((1 - self.ridge * variances).sum())

    @property
    def leverages(self) -> np.ndarray:
        """How much of each row's value, under a single score, is owed to its own target."""
        return ((self.whitener @ self.design) ** 2).sum(axis=0) * self.slopes.curvature[0]

    def fitted(self, tolerance: float = 0.02) -> Glm:
        """Step until one would gain under `tolerance` nats, halving any that gains nothing."""
        model = self
        for _ in range(_MOST_STEPS):
            along = np.einsum("tr,tr->t", model.design, model.slopes.residuals[model.owners])
            pull = np.where(np.arange(len(along)) < self.intercepts, 0.0, model.ridge)
            whitened = model.whitener @ (along - pull * model.coefficients)
            if not whitened @ whitened / 2 > tolerance:
                break
            step = whitened @ model.whitener
            trials = (
                replace(model, coefficients=model.coefficients + step / 2**halvings)
                for halvings in range(_HALVINGS)
            )
            if (
                better := next((trial for trial in trials if trial.loss < model.loss), None)
            ) is None:
                break
            model = better
        return model

    def tuned(self) -> Glm:
        """With the dispersion and the ridge that this fit speaks for (MacKay's update)."""
        own, freedom = self.coefficients[self.intercepts :], self.freedom
        family = self.family.rescaled(self.scores, 1 + freedom)
        if not own.any():
            return replace(self, family=family)
        shrinkage = settings.growth.shrinkage if family.has_known_scale else 1.0
        ridge = shrinkage * max(freedom, 0.1) / float(own @ own)
        least = settings.growth.least_ridge * family.has_known_scale
        return replace(self, family=family, ridge=max(ridge, least)).fitted()
