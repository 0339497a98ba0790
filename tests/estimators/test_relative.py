"""Targets whose errors are a share of the value."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import polyfunc
from polyfunc import SymbolicRegressor


def allometry(rng, rows):
    mass = np.exp(rng.normal(0, 2.5, rows))
    return pd.DataFrame({"mass": mass}), 8.5 * mass**0.63 * np.exp(rng.normal(0, 0.1, rows))


@pytest.fixture(scope="module")
def fitted():
    X, y = allometry(np.random.default_rng(0), 120)
    return SymbolicRegressor(effort=0.3).fit(X, y), X, y


def test_the_default_agrees_with_a_regression_of_logarithms(fitted):
    model, X, y = fitted
    line = stats.linregress(np.log(X.mass), np.log(y))
    table = model.coefficients_
    np.testing.assert_allclose(table.value, [np.exp(line.intercept), line.slope], rtol=1e-3)
    assert table.std_error.iloc[1] == pytest.approx(line.stderr, rel=0.01)
    assert "Errors are relative" in model.summary()
    assert model.estimate_.r2 == pytest.approx(model.score(X, y), abs=1e-4)


def test_prediction_intervals_cover_small_and_large_values_after_saving(fitted, rng, tmp_path):
    fitted[0].save(tmp_path / "model.json")
    X, y = allometry(rng, 4000)
    interval = polyfunc.load(tmp_path / "model.json").prediction_interval(X)
    is_covered = (interval.low < y) & (y < interval.high)
    for half in (X.mass < 1, X.mass > 1):
        assert is_covered[half].mean() == pytest.approx(0.95, abs=0.03)


def test_even_errors_and_the_squared_loss_stay_unweighted(fitted, rng):
    _, X, y = fitted
    even = 8.5 * X.mass**0.63 + rng.normal(0, 0.02, len(X))
    for model in (
        SymbolicRegressor(effort=0.2).fit(X, even),
        SymbolicRegressor(effort=0.05, loss="squared").fit(X, y),
    ):
        assert "relative" not in model.summary()


def test_the_relative_loss_refuses_what_it_cannot_mean(fitted):
    _, X, y = fitted
    with pytest.raises(ValueError, match="all above zero"):
        SymbolicRegressor(loss="relative").fit(X, y - 10)
    with pytest.raises(ValueError, match="not both"):
        SymbolicRegressor(loss="relative").fit(X, y, sigma=1.0)


def test_wide_scatter_is_not_fitted_at_the_cost_of_the_large_rows(rng):
    size = np.exp(rng.uniform(4, 14, 40))
    share = np.where(size > 1e5, 0.2, 0.02 * np.exp(rng.normal(0, 1, 40)))
    X = pd.DataFrame({"size": size})
    assert SymbolicRegressor(effort=0.2).fit(X, share * size).score(X, share * size) > 0.9
