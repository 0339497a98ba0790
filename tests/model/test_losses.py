"""What must hold under every loss, and at the edges of each."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from polyfunc import SymbolicRegressor, fit_formula, load, permutation_test
from polyfunc.estimators.given import FormulaRegressor

pytestmark = pytest.mark.filterwarnings("error", "ignore::polyfunc.OutlierWarning")

X = pd.DataFrame({"x": np.linspace(0, 1, 60)})
CURVE = 2 * np.exp(3 * X.x.to_numpy())
GROWTH, LOGISTIC = "a*exp(b*x)", "1/(1 + exp(a - b*x))"


def absolute(y, predicted):
    return np.abs(y - predicted)


# The loss, a draw of the target, and a word of the summary.
CASES = {
    "even": ("squared", lambda rng: rng.normal(CURVE), "even"),
    "growing": ("auto", lambda rng: rng.normal(CURVE - 2.5, 0.03 * CURVE), "at least"),
    "relative": ("relative", lambda rng: CURVE * rng.lognormal(0, 0.2, 60), "relative"),
    "heavy": (
        "robust",
        lambda rng: CURVE + 0.2 * stats.t(1.5).ppf(rng.permutation(60) / 60 + 1 / 120),
        "heavy tails",
    ),
    "stray": ("robust", lambda rng: rng.normal(CURVE) + 80 * (X.index == 9), "but for"),
    "poisson": ("poisson", lambda rng: rng.poisson(CURVE), "Poisson"),
    "overdispersed": ("poisson", lambda rng: rng.poisson(rng.gamma(3, CURVE / 3)), "negative"),
    "binomial": ("binomial", lambda rng: rng.binomial(1, X.x**2), "binomial"),
    "gamma": ("gamma", lambda rng: rng.gamma(8, CURVE / 8), "gamma"),
    "own": (absolute, lambda rng: rng.laplace(CURVE), "your own"),
}


def formula_for(case):
    return {"binomial": LOGISTIC, "growing": f"{GROWTH} + c"}.get(case, GROWTH)


def assert_survives_saving(model, table, path):
    model.save(path)
    loaded = load(path)
    assert loaded.summary() == model.summary()
    np.testing.assert_equal(loaded.log_likelihood_, model.log_likelihood_)
    pd.testing.assert_frame_equal(*(m.prediction_interval(table) for m in (loaded, model)))


@pytest.mark.parametrize("case", CASES)
def test_the_noise_is_named_and_saved(case, rng, tmp_path):
    loss, draw, word = CASES[case]
    model = fit_formula(formula_for(case), X, draw(rng), loss=loss, start={"b": 3})
    assert word in model.summary()
    assert_survives_saving(model, X, tmp_path / "model.json")


def test_correlated_errors_are_saved(rng, tmp_path):
    covariance = linalg.toeplitz(0.9 ** np.arange(60))
    y = rng.multivariate_normal(40 * X.x, covariance)
    assert_survives_saving(fit_formula("a*x", X, y, sigma=covariance), X, tmp_path / "known.json")
    series = SymbolicRegressor(method="linear", order_by="x", lags=0).fit(X, y)
    assert "autocorrelated" in series.summary()
    assert_survives_saving(series, X, tmp_path / "series.json")


@pytest.mark.parametrize("method", ["given", "linear"])
@pytest.mark.parametrize("case", ["relative", "stray", "poisson", "binomial", "gamma", "own"])
def test_a_relation_beats_its_permutations(case, method, rng):
    loss, draw, _ = CASES[case]
    model = SymbolicRegressor(method="linear", loss=loss)
    if method == "given":
        model = FormulaRegressor(formula_for(case), start={"a": 2, "b": 3}, loss=loss)
    test = permutation_test(model, X, draw(rng), 3, n_jobs=1)
    assert test.p_value == 1 / 4 and np.isfinite(test.null_errors).all()


@pytest.mark.parametrize("scale", [1e-97, 1e97])
@pytest.mark.parametrize("case", ["even", "relative", "heavy", "stray", "gamma", "own"])
def test_the_unit_of_the_target_does_not_matter(case, scale, rng):
    loss, draw, _ = CASES[case]
    y = draw(rng)
    plain, scaled = (
        fit_formula(GROWTH, X, unit * y, loss=loss, start={"b": 3}) for unit in (1, scale)
    )
    np.testing.assert_allclose(
        scaled.prediction_interval(X) / scale, plain.prediction_interval(X), 1e-3, 1e-3
    )


@pytest.mark.parametrize("seed", range(2))
def test_counts_that_are_mostly_zero(seed):
    counts = np.random.default_rng(seed).poisson(CURVE / 60)
    model = fit_formula(GROWTH, X, counts, loss="poisson")
    band = model.prediction_interval(X)
    assert model.predict(X).sum() == pytest.approx(counts.sum())
    assert (band.low == 0).all() and (band.high % 1 == 0).all()


def test_a_mean_of_exactly_zero_where_the_count_is_zero(rng):
    counts = rng.poisson(20 * X.x)
    model = fit_formula("a*x", X, counts, loss="poisson")
    slope = counts.sum() / X.x.sum()
    assert model.coefficients_.value["a"] == pytest.approx(slope)
    assert model.coefficients_.std_error["a"] == pytest.approx(slope / np.sqrt(counts.sum()))
    assert model.prediction_interval(X).iloc[0].tolist() == [0, 0, 0, 0]


def test_intervals_allow_for_new_rows_that_stray(rng):
    y = rng.normal(CURVE) + 80 * (X.index == 9)
    robust = fit_formula(GROWTH, X, y, loss="robust").prediction_interval(X)
    others = fit_formula(GROWTH, X.drop(9), np.delete(y, 9))
    np.testing.assert_allclose(
        robust.high, others.prediction_interval(X, 0.95 * 60 / 59).high, 0.01
    )


def test_huge_counts(rng):
    model = fit_formula(GROWTH, X, rng.poisson(1e9 * CURVE), loss="poisson")
    band = model.prediction_interval(X)
    np.testing.assert_allclose(band.high - band.low, 3.92 * np.sqrt(1e9 * CURVE), 0.1)


def test_shares_of_zero_and_one_keep_intervals_in_their_domain(rng):
    shares = rng.binomial(10, 1 / (1 + np.exp(8 - 16 * X.x))) / 10
    model = fit_formula(LOGISTIC, X, shares, loss="binomial", sample_weight=np.full(60, 10))
    assert {0, 1} < set(shares)
    far = pd.DataFrame({"x": [-100, 0, 0.5, 1, 100]})
    for band in (model.confidence_interval(far), model.prediction_interval(far)):
        assert band.low.between(0, band.high).all() and (band.high <= 1).all()


def test_separated_outcomes_determine_no_constants():
    model = fit_formula(LOGISTIC, X, (X.x > 0.5) * 1.0, loss="binomial")
    assert "cannot determine a, b" in model.summary()
    assert model.log_likelihood_ == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("loss", ["auto", "robust", "relative", "poisson", "gamma", absolute])
def test_rows_without_noise(loss):
    model = fit_formula(GROWTH, X, CURVE, loss=loss)
    np.testing.assert_allclose(model.coefficients_.value, [2, 3], 1e-9)
    np.testing.assert_allclose(model.prediction_interval(X).high, CURVE, 1e-6)


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        ("poisson", CURVE - 5, "never negative"),
        ("poisson", 0 * CURVE, "not all zero"),
        ("binomial", CURVE, "between 0 and 1"),
        ("gamma", CURVE - 2, "above zero"),
        ("relative", CURVE - 5, "all above zero, or all below"),
        ("huber", CURVE, "must be a function or one of"),
        (lambda y, predicted: np.abs(y - predicted).sum(), CURVE, "for each row"),
        (lambda errors: errors**2, CURVE, "two arguments"),
        (lambda y, predicted: y - predicted, CURVE, "least where"),
        (lambda y, predicted: -np.abs(y - predicted), CURVE, "least where"),
        (lambda y, predicted: 0 * y, CURVE, "least where"),
        (lambda y, predicted: np.nan * y, CURVE, "finite"),
        (lambda y, predicted: None, CURVE, "for each row"),
        (lambda y, predicted: ["far"] * len(y), CURVE, "for each row"),
    ],
)
def test_a_loss_that_cannot_serve_is_refused(loss, y, message):
    with pytest.raises(ValueError, match=message):
        fit_formula(GROWTH, X, y, loss=loss)


def test_a_formula_that_cannot_be_a_count_is_refused(rng):
    with pytest.raises(ValueError, match="possible under this loss"):
        fit_formula("a*(x - 0.5)", X, rng.poisson(CURVE), loss="poisson")
