"""The smooth surface, against scikit-learn's regressors."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV

from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column
from polyfunc.selection.smoother import smooth

ROWS = 400


def surface(X, y, weights=1.0):
    """Fitted to the first rows, and given on all."""
    columns = np.ascontiguousarray(X.T)
    sample = Sample(columns[:, :ROWS].copy(), y[:ROWS], weights * np.ones(ROWS))
    return smooth([Column(k, f"x{k}") for k in range(X.shape[1])], sample, columns)


def error(predicted, truth):
    return np.mean((predicted - truth)[ROWS:] ** 2)


@pytest.fixture
def X(rng):
    return rng.uniform(0, 1, (3000, 6))


def test_it_is_nearly_as_good_as_ridge_on_a_line(X, rng):
    shortfalls = []
    for slopes in rng.normal(size=(9, 6)):
        y = X @ slopes + rng.normal(size=len(X))
        found, ridge = surface(X, y), RidgeCV().fit(X[:ROWS], y[:ROWS])
        shortfalls.append(error(found.values, X @ slopes) - error(ridge.predict(X), X @ slopes))
        assert found.unexplained * y[:ROWS].var() == pytest.approx(1, rel=0.25)
    assert np.median(shortfalls) < 0.002
    assert max(shortfalls) < 0.02


def test_it_beats_boosting_on_curves_and_interactions(X, rng):
    truth = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    y = truth + rng.normal(size=len(X))
    boosting = HistGradientBoostingRegressor().fit(X[:ROWS], y[:ROWS])
    assert error(surface(X, y).values, truth) < error(boosting.predict(X), truth) / 2


def test_it_saves_next_to_nothing_on_noise(X, rng):
    assert np.median([surface(X, rng.normal(size=len(X))).saving for _ in range(5)]) < 1.5


def test_units_and_offsets_do_not_matter(X, rng):
    y = X[:, 0] * X[:, 1] + rng.normal(0, 0.1, len(X))
    plain, scaled = surface(X, y), surface(1e90 * (X + 3), 1e-90 * (y + 5), weights=7.0)
    np.testing.assert_allclose(1e90 * scaled.values - 5, plain.values, atol=1e-4)
    assert scaled.saving == pytest.approx(plain.saving, abs=0.01)


def test_light_rows_hardly_count(X, rng):
    y, weights = X[:, 0] + rng.normal(0, 0.1, len(X)), np.ones(ROWS)
    y[:40], weights[:40] = 30, 1e-3
    assert error(surface(X, y, weights).values, X[:, 0]) < 0.002
