"""Constants, standard errors and log-likelihoods, against those of other software."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, optimize

from polyfunc import SymbolicRegressor, fit_formula

ROWS = 120
LINE = "a + b*u + c*v"


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.uniform(0, 2, (ROWS, 2)), columns=["u", "v"])


@pytest.fixture(params=["given", "linear"])
def fit(request):
    """Fits a generalized linear model, as a given formula or by LIN."""

    def fit(formula, X, y, loss, **noise):
        if request.param == "given":
            return fit_formula(formula, X, y, loss=loss, **noise)
        return SymbolicRegressor(method="linear", loss=loss).fit(X, y, **noise)

    return fit


def line(X):
    return 0.9 + 1.37 * X.u - 0.71 * X.v


def glm(y, X, family, **options):
    return sm.GLM(y, sm.add_constant(X), family, **options).fit(tol=1e-13)


def assert_matches(model, reference, log_likelihood=None):
    """LIN prints its terms in an order of its own, so constants are matched by their sizes."""
    table = model.coefficients_.sort_values("value", key=abs)
    order = np.argsort(np.abs(np.asarray(reference.params)))
    np.testing.assert_allclose(abs(table.value), np.abs(np.asarray(reference.params))[order], 1e-6)
    np.testing.assert_allclose(table.std_error, np.asarray(reference.bse)[order], 1e-6)
    assert model.log_likelihood_ == pytest.approx(log_likelihood or reference.llf, rel=1e-7)


def test_poisson_rates_with_exposure(fit, X, rng):
    exposure = rng.uniform(0.5, 4, ROWS)
    counts = rng.poisson(exposure * np.exp(line(X)))
    model = fit(f"exp({LINE})", X, counts / exposure, "poisson", sample_weight=exposure)
    reference = glm(counts, X, sm.families.Poisson(), exposure=exposure)
    assert_matches(model, reference)
    np.testing.assert_allclose(model.predict(X) * exposure, reference.fittedvalues, 1e-3)


def test_overdispersed_counts_are_negative_binomial(fit, X, rng):
    counts = rng.negative_binomial(4, 4 / (4 + np.exp(1 + line(X))))
    model = fit(f"exp({LINE})", X, counts, "poisson")
    alpha = model.estimate_.likelihood.overdispersion
    assert_matches(model, glm(counts, X, sm.families.NegativeBinomial(alpha=alpha)))
    joint = sm.NegativeBinomial(counts, sm.add_constant(X)).fit(disp=0, gtol=1e-8, maxiter=200)
    assert alpha == pytest.approx(joint.params["alpha"], rel=1e-4)


def test_rates_that_are_not_whole_counts_are_quasi_poisson(X, rng):
    amounts = 0.37 * rng.poisson(np.exp(line(X)))
    table = fit_formula(f"exp({LINE})", X, amounts, loss="poisson").coefficients_
    reference = sm.GLM(amounts, sm.add_constant(X), sm.families.Poisson()).fit(
        scale="X2", tol=1e-13
    )
    np.testing.assert_allclose(
        table[["value", "std_error"]].T, [reference.params, reference.bse], 1e-6
    )


@pytest.mark.parametrize("most_trials", [1, 30])
def test_binomial_shares_with_trials(fit, rng, most_trials):
    X = pd.DataFrame(rng.uniform(0, 3, (400, 2)), columns=["u", "v"])
    trials = rng.integers(1, most_trials + 1, len(X))
    hits = rng.binomial(trials, 1 / (1 + np.exp(2 - line(X))))
    model = fit(f"1/(1 + exp(-({LINE})))", X, hits / trials, "binomial", sample_weight=trials)
    assert_matches(model, glm(np.c_[hits, trials - hits], X, sm.families.Binomial()))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_gamma(fit, X, rng, is_weighted):
    weights = rng.uniform(1, 3, ROWS) if is_weighted else np.ones(ROWS)
    y = rng.gamma(6 * weights, np.exp(line(X)) / (6 * weights))
    model = fit(f"exp({LINE})", X, y, "gamma", sample_weight=weights)
    family = sm.families.Gamma(sm.families.links.Log())
    assert_matches(model, glm(y, X, family, var_weights=weights))


def test_relative_errors_are_a_regression_of_the_logarithm(X, rng):
    y = np.exp(rng.normal(line(X), 0.4))
    reference = sm.OLS(np.log(y), sm.add_constant(X)).fit()
    for sign in ("", "-"):
        model = fit_formula(f"{sign}exp({LINE})", X, -y if sign else y, loss="relative")
        assert_matches(model, reference, reference.llf - np.log(y).sum())


def test_a_covariance_matrix(fit, X, rng):
    sizes = rng.uniform(0.1, 0.3, ROWS)
    covariance = linalg.toeplitz(0.7 ** np.arange(ROWS)) * np.outer(sizes, sizes)
    y = rng.multivariate_normal(line(X), covariance)
    model = fit(LINE, X, y, "squared", sigma=covariance)
    reference = sm.GLS(y, sm.add_constant(X), covariance).fit(cov_type="fixed scale")
    log_likelihood = -(reference.ssr + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    assert_matches(model, reference, log_likelihood)
    assert model.estimate_.chi_squared == pytest.approx(reference.ssr)


def test_autocorrelated_errors(X, rng):
    def gls(correlation):
        return sm.GLS(y, sm.add_constant(X), linalg.toeplitz(correlation ** np.arange(ROWS))).fit()

    y = rng.multivariate_normal(line(X), 0.1 * linalg.toeplitz(0.8 ** np.arange(ROWS)))
    order = rng.permutation(ROWS)
    series = X.assign(t=np.arange(ROWS)).iloc[order]
    model = SymbolicRegressor(method="linear", order_by="t", lags=0).fit(series, y[order])
    correlation = model.estimate_.likelihood.correlation
    best = optimize.minimize_scalar(lambda each: -gls(each).llf, bounds=(0, 0.99))
    assert correlation == pytest.approx(best.x, abs=1e-3)
    assert_matches(model, gls(correlation))


def pinball(share):
    return lambda y, predicted: np.maximum(share * (y - predicted), (share - 1) * (y - predicted))


@pytest.mark.parametrize(
    ("loss", "share"),
    [
        (lambda y, predicted: np.abs(y - predicted), 0.5),
        (lambda y, predicted: y - predicted if y > predicted else predicted - y, 0.5),
        (pinball(0.8), 0.8),
    ],
    ids=["absolute", "for one row", "quantile"],
)
def test_quantile_losses(rng, loss, share):
    X = pd.DataFrame(rng.uniform(0, 2, (501, 2)), columns=["u", "v"])
    y = line(X) + 0.3 * rng.normal(size=len(X))
    table = fit_formula(LINE, X, y, loss=loss).coefficients_
    reference = sm.QuantReg(y, sm.add_constant(X)).fit(share, vcov="iid", p_tol=1e-10)
    np.testing.assert_allclose(table.value, reference.params, 1e-4)
    # Both estimate the density of the errors at the quantile, with bandwidths of their own.
    np.testing.assert_allclose(table.std_error, reference.bse, 0.25)


def test_huber_loss(fit, X, rng):
    def huber(y, predicted):
        errors = np.abs(y - predicted)
        return np.where(errors < 0.3, errors**2 / 2, 0.3 * (errors - 0.15))

    y, design = line(X) + 0.2 * rng.standard_t(2, ROWS), sm.add_constant(X)
    table = fit(LINE, X, y, huber).coefficients_.sort_values("value")
    reference = sm.RLM(y, design, sm.robust.norms.HuberT(0.3)).fit(
        update_scale=False, start_scale=1.0, conv="coefs", tol=1e-12
    )
    order = reference.params.sort_values().index
    np.testing.assert_allclose(table.value, reference.params[order], 1e-6)
    np.testing.assert_allclose(table.std_error, reference.bse[order], 0.1)


def test_a_squared_loss_of_ones_own_is_least_squares(X, rng):
    y, weights = rng.normal(line(X), 0.3), rng.uniform(0.2, 3, ROWS)
    own, plain = (
        fit_formula(LINE, X, y, loss=loss, sample_weight=weights).coefficients_
        for loss in (lambda y, predicted: (y - predicted) ** 2, "squared")
    )
    np.testing.assert_allclose(own.iloc[:, :2], plain.iloc[:, :2], 1e-6)
