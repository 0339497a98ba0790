import numpy as np
import pandas as pd
import pytest
from scipy import stats

from polyfunc import SymbolicRegressor, fit_formula

_rng = np.random.default_rng(1)
X = pd.DataFrame({"x": _rng.uniform(1, 9, 30)})
y = _rng.normal(2.37 * X.x + 5.1, 0.1 * X.x)
NEW = pd.DataFrame({"x": [0.0, 5.0, 20.0]}, index=list("pqr"))

# The textbook's formulas for a straight line.
DESIGN, AT_NEW = (np.c_[table.x, np.ones(len(table))] for table in (X, NEW))
BREAD = np.linalg.inv(DESIGN.T @ DESIGN)
RESIDUALS = y - DESIGN @ BREAD @ DESIGN.T @ y
VARIANCE = RESIDUALS @ RESIDUALS / 28


@pytest.fixture(params=["given", "linear"])
def fit_line(request):
    def fit(sigma=None, scale=1.0, **options):
        if request.param == "given":
            return fit_formula("a*x + b", X, y * scale, sigma=sigma, **options)
        return SymbolicRegressor(method="linear", loss="squared", **options).fit(
            X, y * scale, sigma=sigma
        )

    return fit


def half_width(interval):
    return (interval.high - interval.low) / 2


@pytest.mark.parametrize("scale", [1, 1e-90, 1e90])
def test_intervals_are_the_textbooks(fit_line, scale):
    model, t = fit_line(scale=scale), stats.t.ppf(0.95, 28) * scale
    of_curve = VARIANCE * np.diag(AT_NEW @ BREAD @ AT_NEW.T)
    curve, single = model.confidence_interval(NEW, 0.9), model.prediction_interval(NEW, 0.9)
    assert list(curve.index) == list("pqr")
    np.testing.assert_array_equal(curve["value"], model.predict(NEW))
    np.testing.assert_allclose(half_width(curve), t * np.sqrt(of_curve))
    np.testing.assert_allclose(half_width(single), t * np.sqrt(of_curve + VARIANCE))


def test_robust_errors_are_hc3(fit_line):
    inflated = RESIDUALS / (1 - np.diag(DESIGN @ BREAD @ DESIGN.T))
    covariance = BREAD @ (DESIGN.T * inflated**2) @ DESIGN @ BREAD
    model = fit_line(robust_errors=True)
    np.testing.assert_allclose(model.coefficients_.std_error, np.sqrt(covariance.diagonal()))
    assert "HC3" in model.summary()


def test_known_errors_are_not_rescaled_and_are_checked(fit_line):
    model, z = fit_line(sigma=0.25), stats.norm.ppf(0.975)
    table = model.coefficients_
    np.testing.assert_allclose(table.ci_high - table.value, z * 0.25 * np.sqrt(BREAD.diagonal()))
    assert f"chi-squared is {28 * VARIANCE / 0.25**2:.4g} on 28" in model.summary()
    curve = model.confidence_interval(NEW).std_error
    for sigma, noise in ((None, 0.25), ([1, 2, 3], [1, 2, 3])):
        single = model.prediction_interval(NEW, sigma=sigma)
        np.testing.assert_allclose(half_width(single), z * np.hypot(curve, noise))


def test_a_prediction_that_the_data_does_not_determine_has_no_interval():
    model = fit_formula("a*x + b*twin", X.assign(twin=X.x), y)
    errors = model.confidence_interval(NEW.assign(twin=[0, 5, 1])).std_error
    assert list(errors.isna()) == [False, False, True]


def test_no_error_is_made_up_without_spare_rows():
    model = fit_formula("a*x + b", X[:2], y[:2])
    assert model.coefficients_.std_error.isna().all()
    assert model.prediction_interval(NEW).low.isna().all()


def test_a_level_in_percent_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        fit_formula("a*x", X, y).confidence_interval(NEW, 95)
