"""Bounds, covariances, profiles, derived quantities, errors in the inputs, and comparisons."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from scipy import linalg, optimize, stats

from polyfunc import SymbolicRegressor, compare, fit_formula, load, permutation_test
from polyfunc.cli import main

pytestmark = pytest.mark.filterwarnings("error", "ignore::polyfunc.OutlierWarning")

x = np.linspace(0.2, 6, 14)
DECAY = "a*exp(-k*x) + c"


def decay(x, a, k, c):
    return a * np.exp(-k * x) + c


@pytest.fixture
def y(rng):
    return rng.normal(decay(x, 9, 0.6, 1), 0.25)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return load(folder / "model.json")


def test_bounds_that_are_not_reached_change_nothing(y):
    bounded = fit_formula(DECAY, x, y, bounds={"k": (0, None), "c": (-1e9, 1e9)}).coefficients_
    assert not bounded.pop("at_bound").any()
    pd.testing.assert_frame_equal(bounded, fit_formula(DECAY, x, y).coefficients_)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "gamma"},
        {"loss": "robust"},
        {"loss": lambda y, predicted: np.log(np.cosh(y - predicted))},
        {"sigma": linalg.toeplitz(0.5 ** np.arange(14)) / 16},
        {"sigma": 0.25, "input_sigma": {"x": 0.05}},
    ],
    ids=["squared", "gamma", "robust", "own", "covariance", "inputs"],
)
def test_a_constant_at_its_bound_is_as_if_written_in(y, options):
    options = options | {"start": {"k": 1}}
    model = fit_formula(DECAY, x, y, bounds={"c": (None, 0.3), "k": (0, 5)}, **options)
    table, fixed = model.coefficients_, fit_formula("a*exp(-k*x) + 0.3", x, y, **options)
    assert table.at_bound.to_dict() == {"a": False, "k": False, "c": True}
    assert table.value["c"] == 0.3 and np.isnan(table.std_error["c"])
    np.testing.assert_allclose(table.iloc[:2, :2], fixed.coefficients_.iloc[:, :2], 1e-4)
    np.testing.assert_allclose(model.confidence_interval(x), fixed.confidence_interval(x), 1e-4)


def test_a_bound_is_reported_saved_and_kept_by_permutations(y, tmp_path):
    model = reloaded(fit_formula("a + b*x", x, y, bounds={"b": (0, None)}), tmp_path)
    assert model.coefficients_.value.tolist() == pytest.approx([y.mean(), 0])
    assert "b is at its bound" in model.summary() and model.bounds == {"b": (0, None)}
    assert model.covariance_.isna().to_numpy().tolist() == [[False, True], [True, True]]
    assert np.isnan(model.derived("a + b").std_error)
    assert permutation_test(model, x, y, 4, n_jobs=1).p_value == 1


def test_bounds_lead_to_another_valley(rng):
    t = np.linspace(0, 20, 200)
    peaks = 5 * np.exp(-((t - 5) ** 2)) + 3 * np.exp(-((t - 14) ** 2)) + rng.normal(0, 0.02, 200)
    bounds = {"m": (10, 20), "w": (None, 0)}
    table = fit_formula("h*exp(-((x - m)/w)**2)", t, peaks, bounds=bounds).coefficients_
    np.testing.assert_allclose(table.value, [3, 14, -1], 0.02)


def test_bounds_on_the_command_line(y, tmp_path):
    def run(bounds):
        arguments = ["fit", str(tmp_path / "t.csv"), DECAY, "-t", "y", "--json", "--start", "k=1"]
        return CliRunner().invoke(main, [*arguments, "--bounds", bounds])

    pd.DataFrame({"x": x, "y": y}).to_csv(tmp_path / "t.csv", index=False)
    last = json.loads(run("c=2:").stdout)["coefficients"][-1]
    assert (last["value"], last["at_bound"]) == (2, True)
    assert "write a range as" in run("c=2").output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": {"q": (0, 1)}}, "no constant"),
        ({"bounds": {"k": 0}}, "two numbers"),
        ({"bounds": {"k": (1, 0)}}, "below its upper"),
        ({"bounds": {"k": (np.nan, 1)}}, "below its upper"),
        ({"bounds": {"k": (0, 1)}, "start": {"k": 2}}, "outside its bounds"),
        ({"input_sigma": {"x": 0.1}}, "as sigma"),
        ({"input_sigma": {"t": 0.1}, "sigma": 1}, "no numeric column"),
        ({"input_sigma": {"x": -0.1}, "sigma": 1}, "negative"),
        ({"input_sigma": {"x": [1, 2]}, "sigma": 1}, "lengths differ"),
    ],
)
def test_bad_options(y, options, message):
    with pytest.raises(ValueError, match=message):
        fit_formula(DECAY, x, y, **options)


def test_covariance_and_derived_quantities(y):
    model = fit_formula(DECAY, x, y)
    (a, k, _), covariance = optimize.curve_fit(decay, x, y, model.coefficients_.value)
    assert list(model.covariance_) == list(model.covariance_.index) == ["a", "k", "c"]
    np.testing.assert_allclose(model.covariance_, covariance, 1e-4)
    slopes = np.array([np.log(2) / k, -a * np.log(2) / k**2, 0])
    value, error = a * np.log(2) / k, np.sqrt(slopes @ covariance @ slopes)
    expected = [value, error, *stats.t(11, value, error).interval(0.9)]
    np.testing.assert_allclose(model.derived("log(2)/k*a", level=0.9), expected, 1e-4)
    assert model.derived("k - k").std_error == 0
    for text, message in [("2*q", "not a fitted"), ("log(-k)", "undefined"), ("k.real", "read")]:
        with pytest.raises(ValueError, match=message):
            model.derived(text)


def test_a_profile_is_the_f_test_of_each_value(y):
    model = fit_formula(DECAY, x, y)
    best, ends = model.coefficients_.value.to_numpy(), model.profile_intervals(x, y)
    least = np.sum((y - decay(x, *best)) ** 2)

    def f_statistic(place, value):
        def residuals(others):
            return y - decay(x, *np.insert(others, place, value))

        loss = 2 * optimize.least_squares(residuals, np.delete(best, place), ftol=1e-14).cost
        return (loss - least) / (least / 11)

    found = [f_statistic(k, end) for k in range(3) for end in ends.iloc[k, 1:]]
    np.testing.assert_allclose(found, stats.f.ppf(0.95, 1, 11), 1e-5)
    assert (ends.ci_low < best).all() and (best < ends.ci_high).all()


def test_a_profile_of_counts_is_the_likelihood_ratio_test():
    counts = np.array([5, 3, 4, 2, 1, 2, 0, 1, 1, 0, 0, 1, 0, 0])
    model = fit_formula("exp(a + b*x)", x, counts, loss="poisson")
    for end in model.profile_intervals(x, counts, 0.9).loc["b", ["ci_low", "ci_high"]]:
        held = sm.GLM(counts, np.ones(14), sm.families.Poisson(), offset=end * x).fit()
        assert 2 * (model.log_likelihood_ - held.llf) == pytest.approx(stats.chi2.ppf(0.9, 1), 1e-5)


def test_a_profile_may_be_endless_or_end_at_a_bound(rng):
    y = rng.normal(100 * x / (200 + x), 0.4)
    ends = fit_formula("v*x/(k + x)", x, y, bounds={"k": (0, 1e4)}).profile_intervals(x, y)
    assert 0 < ends.ci_low["k"] < ends.ci_high["k"] == 1e4
    rising = 5 * (1 - np.exp(-12 * x)) + 0.4 * np.sin(np.arange(14) * 2)
    model = fit_formula("a*(1 - exp(-k*x))", x, rising)
    assert model.profile_intervals(x, rising).ci_high["k"] == np.inf


@pytest.mark.parametrize("sigma", [None, 0.3, linalg.toeplitz(0.5 ** np.arange(14))])
def test_the_profile_of_a_line_is_its_interval(y, sigma, tmp_path):
    model = SymbolicRegressor(method="linear").fit(x[:, None], y, sigma=sigma)
    ends = reloaded(model, tmp_path).profile_intervals(x[:, None], y, sigma=sigma)
    pd.testing.assert_frame_equal(ends, model.coefficients_[list(ends)])


def test_a_profile_needs_the_training_rows(y):
    model = fit_formula(DECAY, x, y, sigma=0.25)
    for other, noise in [((x, y), {}), ((x, y[::-1]), {"sigma": 0.25})]:
        with pytest.raises(ValueError, match="was fitted to"):
            model.profile_intervals(*other, **noise)


def test_errors_in_the_inputs_against_a_fit_of_every_true_input(y, rng):
    errors = rng.uniform(0.05, 0.2, 14)
    measured, noise = rng.normal(x, errors), {"sigma": 0.25, "input_sigma": {"x": errors}}

    def residuals(unknown):
        constants, true = unknown[:3], unknown[3:]
        return np.r_[(y - decay(true, *constants)) / 0.25, (true - measured) / errors]

    joint = optimize.least_squares(residuals, np.r_[9, 0.6, 1, x], "3-point", ftol=1e-15)
    model = fit_formula(DECAY, measured, y, **noise)
    np.testing.assert_allclose(model.coefficients_.value, joint.x[:3], 1e-5)
    np.testing.assert_allclose(model.covariance_, linalg.inv(joint.jac.T @ joint.jac)[:3, :3], 1e-4)
    assert model.estimate_.chi_squared == pytest.approx(2 * joint.cost)
    end = model.profile_intervals(measured, y, **noise).ci_high["k"]
    held = optimize.least_squares(lambda u: residuals(np.insert(u, 1, end)), np.delete(joint.x, 1))
    assert 2 * (held.cost - joint.cost) == pytest.approx(stats.chi2.ppf(0.95, 1), 1e-4)


def test_compare(y):
    formulas = {"line": "a + b*x", "decay": DECAY, "parabola": "a + b*x + c*x**2"}
    table = compare(formulas, x, y, start={"k": 1}, bounds={"k": (0, None)})
    assert list(table.index) == ["decay", "parabola", "line"]
    line, reference = table.loc["line"], sm.OLS(y, sm.add_constant(x)).fit()
    aicc = sm.tools.eval_measures.aicc(reference.llf, 14, 3)
    expected = [reference.llf, aicc, reference.bic + np.log(14)]  # the noise is a constant too
    assert line[["log_likelihood", "aicc", "bic"]].tolist() == pytest.approx(expected)
    odds = np.exp(-table.aicc / 2)
    np.testing.assert_allclose(table.probability, odds / odds.sum())
    np.testing.assert_allclose(line.model.predict(x), reference.fittedvalues)


@pytest.mark.parametrize(
    ("formulas", "options", "message"),
    [
        ("a*x", {}, "a list or a dict"),
        (["a*x", "x*"], {}, r"In x\*: Cannot read"),
        (["a*x"], {"start": {"k": 1}}, "no name in the formulas"),
        (["a*x"], {"loss": np.subtract}, "no likelihood"),
    ],
)
def test_bad_comparisons(y, formulas, options, message):
    with pytest.raises(ValueError, match=message):
        compare(formulas, x, y, **options)


def test_a_pinned_exponent_is_measured(rng, tmp_path):
    X = pd.DataFrame({"distance": rng.uniform(0.4, 5, 60)})
    period = pd.Series(rng.normal(365.2 * X.distance**1.5, 5), name="period")
    units = {"distance": "au", "period": "day"}
    model = SymbolicRegressor(effort=0.05, loss="squared", units=units).fit(X, period)
    assert model.to_text().endswith("*distance**(3/2)")
    pinned, free = (fit_formula(f"a*distance**{p}", X, period).coefficients_ for p in (1.5, "b"))
    table = reloaded(model, tmp_path).coefficients_
    assert list(table.index) == ["c1", "c2"] and table.pop("unit")["c2"] == ""
    np.testing.assert_allclose(table, [pinned.loc["a"], free.loc["b"]], 1e-4)
    assert list(model.covariance_) == ["c1"]
    assert model.derived("2*c1").std_error == pytest.approx(2 * table.std_error["c1"])
    assert "c2 is the exponent in distance**(3/2)" in model.summary()
    assert "$c_{2}$" in model.to_latex("coefficients")


@pytest.mark.parametrize("exponent", [2, 3])
def test_an_exponent_of_a_negative_base_is_measured_only_under_noise(rng, exponent):
    X = rng.uniform(-2, 2, (80, 1))
    search = SymbolicRegressor(effort=0.05, loss="squared")
    assert len(search.fit(X, 1.73 * X[:, 0] ** exponent).coefficients_) == 1
    last = search.fit(X, rng.normal(1.73 * X[:, 0] ** exponent, 0.05)).coefficients_.loc["c2"]
    assert abs(last.value - exponent) < 3 * last.std_error < 0.1
