"""The fit and the choice of terms, against independent references."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, softmax

from polyfunc.additive.families import Bernoulli, Gaussian, Multinomial, QuasiPoisson
from polyfunc.additive.glm import Glm
from polyfunc.additive.subsets import Offer, Subset

NO_RIDGE = 1e-9


def fitted(family, X, owners):
    count = len(family.target)
    design = np.vstack([np.ones((count, X.shape[1])), X])
    start = np.r_[family.intercepts(), np.zeros(len(X))]
    return Glm(family, design, np.r_[range(count), owners], start, NO_RIDGE).fitted(1e-14)


@pytest.mark.parametrize(
    ("family", "reference", "draw"),
    [
        (Gaussian, sm.families.Gaussian, lambda rng, s: rng.normal(s)),
        (QuasiPoisson, sm.families.Poisson, lambda rng, s: rng.poisson(np.exp(s))),
        (Bernoulli, sm.families.Binomial, lambda rng, s: rng.random(len(s)) < expit(s)),
    ],
)
def test_constants_and_errors_are_those_of_statsmodels(rng, family, reference, draw):
    X, weights = rng.normal(size=(3, 300)), rng.uniform(0.5, 1.5, 300)
    y = draw(rng, 0.3 + [0.5, -0.4, 0.1] @ X) * 1.0
    ours = fitted(family(y[None], weights), X, [0, 0, 0])
    theirs = sm.GLM(y, sm.add_constant(X.T), reference(), var_weights=weights).fit(scale=1.0)
    np.testing.assert_allclose(ours.coefficients, theirs.params, 1e-5)
    np.testing.assert_allclose(np.linalg.norm(ours.whitener, axis=0), theirs.bse, 1e-4)


def test_a_contest_is_multinomial_regression(rng):
    X = rng.normal(size=(2, 400))
    chances = softmax([0 * X[0], X[0], X[1] - X[0]], axis=0)
    y = (rng.random(400) > chances.cumsum(axis=0)).sum(axis=0)
    family = Multinomial(np.equal.outer(range(3), y) * 1.0, np.ones(400))
    ours = fitted(family, np.vstack([X, X]), [1, 1, 2, 2])
    theirs = sm.MNLogit(y, sm.add_constant(X.T)).fit(disp=0)
    np.testing.assert_allclose(ours.coefficients[3:], theirs.params[1:].T.ravel(), 1e-4)
    assert ours.misfit == pytest.approx(-theirs.llf)


def test_a_ridge_keeps_separable_classes_finite():
    x = np.linspace(-1, 1, 20)[None]
    constant = Glm.constant(Bernoulli((x > 0) * 1.0, np.ones(20)))
    model = replace(
        constant, design=np.r_[x**0, x], owners=np.zeros(2, int), coefficients=np.zeros(2)
    ).fitted()
    for _ in range(10):
        model = model.tuned()
    assert 1 < model.coefficients[1] < 100


@pytest.mark.parametrize("seed", range(5))
def test_the_sweeps_find_the_best_subset(seed):
    rng = np.random.default_rng(seed)
    X = np.vstack([np.ones(60), rng.normal(size=(7, 60)) + rng.normal(size=60)])
    y = X[1] - X[2] + 0.5 * X[3] + rng.normal(size=60)

    def length(terms):
        kept = X[[0, *terms]].T
        return np.linalg.lstsq(kept, y)[1][0] / 2 + 2 * len(terms)

    prices = np.r_[-np.inf, np.full(7, 2.0)]
    offer = Offer(prices, prices, np.zeros(8), np.r_[0, np.ones(7)], np.zeros(8, int))
    subset = Subset(X @ X.T, X @ y, offer, chosen=1, room=np.inf)
    subset.improve(50)
    best = min((terms for k in range(8) for terms in combinations(range(1, 8), k)), key=length)
    assert np.flatnonzero(subset.is_in).tolist() == [0, *best]
    np.testing.assert_allclose(subset.coefficients, np.linalg.lstsq(X[subset.is_in].T, y)[0])
