import pickle
import re

import numpy as np
import pandas as pd
import pytest
from nist import linear_scores, nonlinear_scores, read_linear, read_nonlinear
from scipy.optimize import curve_fit
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from polyfunc import FormulaRegressor, fit_formula, load

SATURATION = "b1*(1 - exp(-b2*x))"
UNIX = 1.7e9
x = np.linspace(0.5, 10, 40)


def saturation(x, b1, b2):
    return b1 * (1 - np.exp(-b2 * x))


@pytest.fixture
def y(rng):
    return rng.normal(saturation(x, 5, 0.4), 0.1)


@pytest.mark.parametrize("weighting", ["none", "sample_weight", "sigma"])
def test_agrees_with_curve_fit(y, weighting):
    sigma = np.ones_like(x) if weighting == "none" else 0.05 * x
    options = {"sample_weight": {"sample_weight": 7 / sigma**2}, "sigma": {"sigma": sigma}}
    table = fit_formula(SATURATION, x, y, **options.get(weighting, {})).coefficients_
    values, covariance = curve_fit(saturation, x, y, [5, 0.4], sigma, weighting == "sigma")
    assert list(table.index) == ["b1", "b2"]
    np.testing.assert_allclose(table["value"], values, rtol=1e-6)
    np.testing.assert_allclose(table["std_error"], np.sqrt(covariance.diagonal()), rtol=1e-4)


def test_nist_nonlinear_problems_from_both_starts(shared_data):
    paths = sorted((shared_data / "nist").glob("*.dat"))
    assert len(paths) == 27
    for path in paths:
        for what, digits in nonlinear_scores(read_nonlinear(path)).items():
            # Lanczos1's residuals are 1e-13, of which float64 data holds three digits at most.
            errors_to = 2 if path.stem == "Lanczos1" else 4
            assert digits >= (6 if what.endswith("value") else errors_to), (path.stem, what)


def test_nist_linear_problems(shared_data):
    paths = sorted((shared_data / "nist" / "linear").glob("*.dat"))
    assert len(paths) == 11
    for path in paths:
        assert min(list(linear_scores(read_linear(path)).values())[:2]) >= 7, path.stem


@pytest.mark.parametrize(
    ("formula", "truth", "inputs"),
    [
        ("a*exp(-(x - m)**2/(2*s**2))", {"a": 3e-9, "m": 656.3, "s": 1.2}, np.linspace(640, 670)),
        ("a*exp(-q/x)", {"a": 4e11, "q": 9000}, np.linspace(290, 400)),
        (
            "top/(1 + exp(-r*(x - mid)))",
            {"top": 3e8, "r": 0.03, "mid": 1950},
            np.arange(1800, 2020),
        ),
        ("a*sin(w*x)*exp(-g*x)", {"a": 2, "w": 0.9, "g": 0.03}, np.arange(60)),
        ("a*x**n/(k**n + x**n)", {"a": 80, "n": 2.5, "k": 3e-6}, np.geomspace(1e-7, 1e-4)),
        ("a + b*log(x - c)", {"a": -1, "b": 2, "c": 97}, np.linspace(100, 130)),
        ("a*exp(-q/(1.38e-23*x))", {"a": 1e9, "q": 8e-20}, np.linspace(280, 400)),
        ("1/(a + b*x)", {"a": 2e20, "b": 1e20}, x),
        ("sqrt(a + b*x**2)", {"a": 2e-40, "b": 1e-40}, x),
        ("a + b*x", {"a": 3 - UNIX / 50, "b": 0.02}, UNIX + 10 * np.arange(60)),
        ("c + a*exp((1.7e9 - x)/s)", {"c": 1, "a": 4, "s": 200}, UNIX + 10 * np.arange(60)),
        ("a/(1 + exp(b - k*x))", {"a": 4, "b": 6 + UNIX / 50, "k": 0.02}, UNIX + np.arange(600)),
        ("a*cos(w*x) + b*sin(w*x)", {"a": 4, "w": 7e-5, "b": 2}, UNIX + 3600 * np.arange(240)),
    ],
)
def test_finds_its_own_start(formula, truth, inputs):
    exact = formula
    for name in truth:
        exact = re.sub(rf"\b{name}\b", f"({truth[name]})", exact)
    y = fit_formula(exact, inputs, np.zeros(len(inputs))).predict(inputs)
    found = fit_formula(formula, inputs, y).coefficients_["value"].to_dict()
    assert found == pytest.approx(truth, rel=1e-6, abs=0)


@pytest.mark.parametrize("origin", [0, UNIX])
@pytest.mark.parametrize(("angle", "truth"), [("k*x", 2 * np.pi / 500), ("2*pi*x/k", 500)])
def test_takes_the_lowest_frequency_that_fits(rng, origin, angle, truth):
    times = origin + 60 * np.arange(80)
    y = rng.normal(3 * np.sin(2 * np.pi * times / 500 + 1), 0.1)
    found = fit_formula(f"a*sin({angle} + p)", times, y).coefficients_["value"]
    assert found[["a", "k"]].tolist() == pytest.approx([3, truth], rel=0.02)
    assert abs(found["p"]) <= np.pi


def test_finds_a_daily_cycle_in_a_year_of_hours(rng):
    hours = np.arange(8760)
    y = rng.normal(hours / 500 + np.sin(2 * np.pi * hours / 24), 0.5)
    model = fit_formula("a*sin(2*pi*x/period + p) + b*x", hours, y)
    assert model.coefficients_.value["period"] == pytest.approx(24, rel=1e-3)


def test_uneven_rows_show_a_frequency_above_their_average_rate(rng):
    times = rng.uniform(0, 40, 40)
    model = fit_formula("a*sin(w*x + p)", times, rng.normal(np.sin(7 * times), 0.05))
    assert model.coefficients_.value["w"] == pytest.approx(7, rel=0.01)


def test_a_polynomial_far_from_zero_is_right_or_warns(rng):
    steps = np.arange(60)
    y = rng.normal(0.2 * steps - 0.003 * steps**2, 0.1)
    near, far = (fit_formula("a + b*x + c*x**2", origin + 20 * steps, y) for origin in (0, UNIX))
    np.testing.assert_allclose(far.coefficients_.iloc[2, :2], near.coefficients_.iloc[2, :2], 0.05)
    with pytest.warns(ConvergenceWarning, match="far from zero"):
        fit_formula("a + b*x + c*x**2", UNIX + steps / 10, y)


def test_redundant_constants_are_noticed_on_a_long_table(rng):
    table = pd.DataFrame({"celsius": rng.normal(15, 5, 200_000)})
    table["kelvin"] = table.celsius + 273.15
    model = fit_formula("a + b*celsius + c*kelvin", table, rng.normal(table.celsius))
    assert model.estimate_.undetermined == ["a", "b", "c"]


def test_dates_and_durations_go_by_their_headers():
    days, minutes = np.arange(9), np.arange(9) % 4
    table = pd.DataFrame(
        {"day": pd.date_range("2024-03-01", periods=9), "lap": pd.to_timedelta(minutes, "min")}
    )
    model = fit_formula("a*day + b*lap", table, 2 * days + 180 * minutes)
    np.testing.assert_allclose(model.coefficients_.value, [2, 3])
    np.testing.assert_allclose(model.predict(table[4:]), (2 * days + 180 * minutes)[4:])


def test_a_start_picks_the_minimum():
    model = fit_formula("sin(w*x)", np.arange(20), np.sin(np.arange(20)), start={"w": 7.3})
    assert model.coefficients_["value"]["w"] == pytest.approx(1 + 2 * np.pi)


def test_a_repeated_name_is_one_constant(y):
    table = fit_formula("a*x/(a + x)", x, y).coefficients_
    values, covariance = curve_fit(lambda x, a: a * x / (a + x), x, y, [5], xtol=1e-12, ftol=1e-14)
    assert list(table.index) == ["a"]
    np.testing.assert_allclose(table.iloc[0, :2], [values[0], covariance[0, 0] ** 0.5], rtol=1e-5)


def test_constants_that_cannot_be_told_apart_get_no_error(y):
    redundant, plain = fit_formula("a*b*x + c", x, y), fit_formula("a*x + c", x, y)
    assert redundant.coefficients_.loc[["a", "b"], "std_error":].isna().all(axis=None)
    assert "cannot determine a, b" in redundant.summary()
    np.testing.assert_allclose(redundant.coefficients_.loc["c"], plain.coefficients_.loc["c"])
    pd.testing.assert_frame_equal(redundant.confidence_interval(x), plain.confidence_interval(x))


def test_a_threshold_is_scanned_for_and_gets_a_profile_interval(rng):
    y = rng.normal(np.where(x > 6.2, 3, 1), 0.1)
    model = fit_formula("if(x > t, a, b)", x, y)
    assert x[x < 6.2].max() == model.coefficients_.ci_low["t"] < model.coefficients_.value["t"]
    assert model.coefficients_.value["a"] == pytest.approx(y[x > 6.2].mean())
    assert "cannot determine" not in model.summary()


def test_categories_and_the_formulas_own_filling():
    table = pd.DataFrame({"dose": [1, 2, np.nan, 4, 9], "sex": list("fmfmf")})
    y = 2 * table.dose.fillna(0) + 3 * (table.sex == "m")
    model = fit_formula('a*fillna(dose, 0) + b*(sex = "m")', table, y)
    np.testing.assert_allclose(model.predict(table), y, atol=1e-12)
    assert "median" not in model.summary()
    assert "it counts as 3, its median" in fit_formula("a*dose", table, y).summary()


def test_the_printed_formula_predicts_the_same(y):
    model = fit_formula(SATURATION, x, y)
    np.testing.assert_allclose(
        fit_formula(model.to_text(), x, y).predict(x), model.predict(x), 1e-15
    )
    assert f"y = {SATURATION}" in model.summary()


def test_works_with_scikit_learn_and_pickle(y):
    model = FormulaRegressor(SATURATION, start={"b2": 1})
    errors = cross_val_score(model, x[:, None], y, scoring="neg_root_mean_squared_error")
    assert -errors.mean() < 0.2
    assert pickle.loads(pickle.dumps(model.fit(x, y))).summary() == model.summary()


@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learns_checks():
    check_estimator(FormulaRegressor("a*x0 + b"))


def test_warns_of_a_minimum_at_the_edge_of_the_domain():
    with pytest.warns(ConvergenceWarning):
        model = fit_formula("sqrt(a)*x", x, -x)
    assert "stopped short" in model.summary()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("a*t + b", {}, r"None of the formula's names \(a, t, b\) is a column"),
        ("x > a", {}, "must give a number"),
        ("a*log(-x)", {}, "needs -x to be positive"),
        ("+".join(f"a{k}*x" for k in range(41)), {}, "41 constants, which 40"),
        ("+".join(f"a{k}*x" for k in range(101)), {}, "limit is 100"),
        ("a*x", {"sigma": 0}, "Row 0 of sigma is 0"),
        ("a*x", {"sigma": [1, 2]}, "sigma has 2"),
        ("a*x", {"sigma": 1, "sample_weight": x}, "not both"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refuses(y, formula, options, message):
    with pytest.raises(ValueError, match=message):
        fit_formula(formula, pd.DataFrame({"x": x}), y, **options)


def test_a_formula_may_call_a_pack(tmp_path):
    x = np.linspace(0.5, 9, 20)
    model = fit_formula("v*hill(x, k, n)", x, 3 * x**2 / (4 + x**2), primitives="kinetics")
    np.testing.assert_allclose(model.coefficients_.value, [3, 2, 2])
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(x), model.predict(x))


def test_the_target_is_not_fitted_as_a_constant():
    with pytest.raises(ValueError, match="names the column 'rate'"):
        fit_formula("a*x + rate", np.arange(5.0), pd.Series(np.arange(5.0), name="rate"))


def test_a_lazy_target_is_scored():
    polars = pytest.importorskip("polars")
    x, y = np.arange(1.0, 9.0), polars.LazyFrame({"y": 3 * np.arange(1.0, 9.0)})
    assert fit_formula("a*x", x, y).score(x, y) == pytest.approx(1)
