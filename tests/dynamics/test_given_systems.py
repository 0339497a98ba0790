"""Differential equations that the user wrote."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

from polyfunc import compare, fit_formula
from tests.trajectories import LOTKA_VOLTERRA, TRUTH, foxes, lorenz, predation, run_of, solved


def shot(table, sigma):
    """SciPy's fit of the starts and the constants by single shooting, and its covariance."""
    measured, times = table[["prey", "fox"]].to_numpy().T, table.t.to_numpy()

    def errors(point):
        misses = (solved(predation, point[:2], times, args=tuple(point[2:])) - measured) / sigma
        return misses[np.isfinite(misses)]

    fit = least_squares(errors, [8, 2, *TRUTH.values()], diff_step=1e-6)
    return fit.x, np.linalg.inv(fit.jac.T @ fit.jac)


def test_constants_starts_errors_and_band_are_those_of_single_shooting(rng):
    table = foxes(40).iloc[np.r_[0:12, 15:40]]
    table["fox"] = table["fox"].mask(rng.random(len(table)) < 0.3)
    sigma = {"prey": 0.15, "fox": 0.06}
    model = fit_formula(
        LOTKA_VOLTERRA, table.sample(frac=1, random_state=0), order_by="t", sigma=sigma
    )
    point, covariance = shot(table, np.array([[0.15], [0.06]]))
    errors, start = covariance.diagonal() ** 0.5, model.starts_.iloc[0]

    np.testing.assert_allclose(model.coefficients_["value"], point[2:], rtol=1e-4)
    np.testing.assert_allclose(model.covariance_, covariance[2:, 2:], rtol=0.01, atol=1e-8)
    np.testing.assert_allclose(start[["prey", "fox"]], point[:2], rtol=1e-4)
    np.testing.assert_allclose(start[["prey_std_error", "fox_std_error"]], errors[:2], rtol=0.01)

    def prey_later(point):
        return solved(predation, point[:2], [0, 20], args=tuple(point[2:]))[0, -1]

    slopes = (
        np.array([prey_later(point + h) - prey_later(point - h) for h in 1e-6 * np.eye(6)]) / 2e-6
    )
    later = model.simulate(None, [20]).iloc[0]
    assert later["prey"] == pytest.approx(prey_later(point), rel=1e-3)
    margin = 1.96 * np.sqrt(slopes @ covariance @ slopes)
    assert later["prey_high"] - later["prey"] == pytest.approx(margin, rel=0.01)


def test_intervals_cover():
    covered = []
    for seed in range(50):
        table = fit_formula(LOTKA_VOLTERRA, foxes(30, 0.1, seed), order_by="t").coefficients_
        covered += [
            table.ci_low[name] < value < table.ci_high[name] for name, value in TRUTH.items()
        ]
    assert 0.9 < np.mean(covered) < 0.99


def test_chaos_over_many_lyapunov_times():
    table = run_of(lorenz, {"x": 2, "y": 8, "z": 12}, np.linspace(0, 40, 1000), 0.05)
    text = "dx/dt = s*(y - x)\ndy/dt = x*(r - z) - y\ndz/dt = x*y - b*z"
    model = fit_formula(text, table, order_by="t")
    misses = (model.coefficients_["value"] - [10, 28, 8 / 3]) / model.coefficients_["std_error"]
    assert misses.abs().max() < 3.5 and model.score(table) > 0.99
    assert "does not quite obey" not in model.summary()


def test_a_constant_for_each_run_of_four_points(rng):
    rates, times = rng.normal(0.5, 0.1, 12), np.array([0.0, 1, 2, 4])
    table = pd.DataFrame({"run": np.repeat(np.arange(12), 4), "t": np.tile(times, 12)})
    table["x"] = np.repeat(rng.uniform(1, 5, 12), 4) * np.exp(-np.repeat(rates, 4) * table.t)
    table["x"] *= rng.normal(1, 0.02, 48)
    model = fit_formula("d(x)/dt = -k[run]*x", table, order_by="t", group_by="run")
    own = model.coefficients_.loc[[f"k[{run}]" for run in range(12)]]

    assert ((own["value"] - rates) / own["std_error"]).abs().max() < 3.5
    assert model.coefficients_["std_error"]["k"] == pytest.approx(rates.std() / 12**0.5, rel=0.25)
    known, unknown = (model.simulate([1], [0, 2], run).loc[2] for run in ({"run": 3}, None))
    assert known["x"] == pytest.approx(np.exp(-2 * own["value"]["k[3]"]), rel=1e-3)
    assert unknown["x_high"] - unknown["x_low"] > 5 * (known["x_high"] - known["x_low"])
    with pytest.raises(ValueError, match="which 'run' of training"):
        model.simulate(None, [0, 1])


def test_a_second_order_system_with_dates_and_a_driving_input():
    days = np.linspace(0, 30, 241)
    push = np.sin(days) * (days > 5)

    def rates(t, s):
        return s[1], 2 * np.interp(t, days, push) - 3 * s[0] - 0.4 * s[1]

    table = run_of(rates, {"x": 1, "v": 0}, days, 0.03, method="RK45").drop(columns="v")
    table = table.assign(t=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), push=push)
    table.loc[100, "push"] = np.nan
    model = fit_formula("d2(x)/dt2 = g*push - k*x - c*x_dot", table, order_by="t")
    np.testing.assert_allclose(model.coefficients_["value"], [2, 3, 0.4], rtol=0.03)
    path = model.simulate({"x": 1, "x_dot": 0}, table.t, {"push": push})
    np.testing.assert_allclose(path["x"], solved(rates, [1, 0], days, "RK45")[0], atol=0.03)
    with pytest.raises(ValueError, match="read 'push'"):
        model.simulate([1, 0], table.t)


def test_a_disturbed_system_is_said_to_be_so(rng):
    level = np.zeros(300)
    for k in range(299):
        level[k + 1] = np.exp(-0.1) * level[k] + rng.normal()
    model = fit_formula("d(x)/dt = -k*x", {"t": np.arange(300), "x": level}, order_by="t")
    assert model.coefficients_.ci_low["k"] < 0.1 < model.coefficients_.ci_high["k"]
    assert "does not quite obey" in model.summary()


def test_compare_ranks_systems():
    fed = LOTKA_VOLTERRA.replace("a*prey", "a")
    linear = "d(prey)/dt = a - b*fox; d(fox)/dt = c*prey - m"
    table = compare({"linear": linear, "fed": fed, "true": LOTKA_VOLTERRA}, foxes(), order_by="t")
    assert table.index[0] == "true" and table["probability"]["true"] > 0.99


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("d(prey)/dt = -k*prey", {"order_by": None}, "need order_by"),
        ("a*prey", {}, "order_by and group_by are for"),
        ("d(owl)/dt = -k*owl", {}, "lacks the state 'owl'"),
        ("d(t)/dt = k", {}, "cannot be a state"),
        ("d(prey)/dt = a; d(prey)/dt = b", {}, "two equations"),
        ("d(prey)/dt = a; d2(fox)/dt2 = b", {}, "all of second order"),
        ("d(prey)/dt = -k*prey", {"start": {"q": 1}}, "start names 'q'"),
        ("d(prey)/dt = -k*prey", {"bounds": {"k": (0, 1)}}, "cannot be fitted with bounds"),
        ("d(prey)/dt = -k*prey", {"loss": "poisson"}, "'loss' parameter"),
        ("d(prey)/dt = -k*prey", {"sigma": {"fox": 1}}, "no errors for 'prey'"),
        ("d(prey)/dt = if(fox > k, a, b)", {}, "threshold must be a number"),
        ("d(prey)/dt = k*log(-prey)", {}, "defined along the measured"),
        ("d(prey)/dt = __import__('os')", {}, "Cannot read the formula"),
    ],
)
def test_bad_equations_are_named(formula, options, message):
    with pytest.raises(ValueError, match=message):
        fit_formula(formula, foxes(), **{"order_by": "t"} | options)


@pytest.mark.parametrize(
    ("start", "times", "message"),
    [
        ({"prey": 1}, [0, 1], "start lacks 'fox'"),
        ([1, 2, 3], [0, 1], "one finite number for each"),
        ([1, np.nan], [0, 1], "one finite number for each"),
        ([1, 2], [0, 2, 1], "must rise, or fall"),
        ([1, 2], [0, np.nan], "needs one value"),
        ([1, 2], 5, "list of 1 to"),
    ],
)
def test_bad_simulations_are_named(start, times, message):
    with pytest.raises(ValueError, match=message):
        fit_formula(LOTKA_VOLTERRA, foxes(), order_by="t").simulate(start, times)


def test_an_explosion_is_nan_with_a_warning():
    table = run_of(lambda _, x: x**2, {"x": 0.1}, np.linspace(0, 8, 30), 0.01)
    with pytest.warns(RuntimeWarning, match="before t = 2"):
        path = fit_formula({"x": "k*x**2"}, table, order_by="t").simulate([1], [0, 0.5, 2])
    assert path["x"].iloc[1] == pytest.approx(2, rel=0.02) and path.iloc[2].isna().all()
