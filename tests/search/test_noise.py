"""Noise, copies and outliers do not mislead the choice."""

import numpy as np
import pandas as pd
import pytest

from polyfunc import OutlierWarning, SymbolicRegressor


def fit(X, y, effort=0.15, sigma=None, **options):
    return SymbolicRegressor(effort=effort, **options).fit(X, y, sigma=sigma)


def test_a_wide_table_gives_its_one_effect_and_no_other(rng):
    X = rng.normal(size=(30, 80))
    assert fit(X, rng.normal(size=30)).program_.size == 1
    assert fit(X, 3 * X[:, 5] + rng.normal(size=30)).to_text().endswith("*x5")


@pytest.mark.parametrize("most", [4, 30])
def test_copies_are_no_evidence_and_are_mentioned(most, rng):
    X, y, copies = rng.normal(size=(30, 3)), rng.normal(size=30), rng.integers(2, most, 30)
    model = fit(X.repeat(copies, 0), y.repeat(copies))
    assert model.program_.size == 1
    assert f"{copies.sum() - 30} more rows are exact copies" in model.summary()


def test_ties_in_coarse_readings_are_rows():
    model = fit(np.repeat([[1.0], [2], [3], [4], [5]], 3, 0), np.repeat([3, 5, 8, 9, 12], 3))
    assert "15 rows" in model.summary() and "copies" not in model.summary()


def test_a_narrow_peak_is_explained_and_not_discounted(rng):
    x = np.linspace(0, 10, 150)
    y = 1 + 0.5 * x + 15 * np.exp(-(((x - 3.3) / 0.06) ** 2)) + rng.normal(0, 0.1, 150)
    model = fit(x[:, None], y)
    assert not len(model.outliers_) and model.score(x[:, None], y) > 0.99


def test_spikes_with_a_period_stay_in_the_fit(rng):
    day = np.arange(280.0)
    y = 50 + 0.3 * day + 400 * (day % 28 == 5) + rng.normal(0, 2, 280)
    model = fit(day[:, None], y)
    assert not model.outliers_left_out_
    assert model.predict(day[:, None]).mean() == pytest.approx(y.mean(), rel=0.03)


def test_discounted_rows_get_a_warning_and_the_fit_to_all_rows(rng):
    X = pd.DataFrame({"x": rng.uniform(1, 5, 80)})
    y = 2.7 * X.x + rng.normal(0, 0.1, 80) + 40 * (X.index == 33)
    with pytest.warns(OutlierWarning, match="row 33"):
        model = fit(X, y)
    assert f"all 80 rows gives {X.x @ y / (X.x @ X.x):.4g}*x" in model.summary()


def test_a_formula_that_sigma_rejects_loses_to_one_that_fits():
    x, y = np.arange(1.0, 6)[:, None], np.array([2.0, 4.3, 6.0, 7.3, 8.0])
    assert fit(x, y, sigma=1.0).estimate_.freedom == 4
    assert fit(x, y, sigma=0.04).estimate_.chi_squared < 8


def test_counts_find_their_log_link(rng):
    X = pd.DataFrame(rng.uniform(0, 2, (500, 2)), columns=["a", "b"])
    rate = np.exp(0.4 + 1.2 * X.a - 0.9 * X.b)
    model = fit(X, rng.poisson(rate), effort=0.3, loss="poisson")
    assert "exp" in model.to_text()
    assert np.mean(np.abs(model.predict(X) / rate - 1)) < 0.12


def test_outcomes_of_0_and_1_find_a_probability(rng):
    X = pd.DataFrame(rng.uniform(-2, 2, (600, 2)), columns=["a", "b"])
    share = 1 / (1 + np.exp(0.5 - 1.8 * X.a + X.b))
    predicted = fit(X, (rng.random(600) < share) * 1.0, effort=0.3, loss="binomial").predict(X)
    assert predicted.min() > 0 and predicted.max() < 1 and np.abs(predicted - share).mean() < 0.04


def test_one_random_walk_does_not_explain_another(rng):
    X = pd.DataFrame({"t": np.arange(150), "other": rng.normal(size=150).cumsum()})
    model = fit(X, rng.normal(size=150).cumsum(), order_by="t", lags=0)
    assert "other" not in model.to_text() and "autocorrelated" in model.summary()
