import pickle

import numpy as np
import pandas as pd
import pytest
import sympy

import polyfunc
from polyfunc import SymbolicRegressor, permutation_test


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "subject": np.repeat(["a", "b", "c"], 40),
            "time": rng.uniform(0.5, 1.5, (3, 40)).cumsum(axis=1).ravel(),
            "x": rng.uniform(1, 3, 120),
        }
    )
    by_subject = table.groupby("subject")
    return table, 1.7 * by_subject.x.diff() / by_subject.time.diff()


@pytest.fixture(scope="module")
def rate_model(panel):
    table, y = panel
    return SymbolicRegressor(order_by="time", group_by="subject").fit(table, y.fillna(0))


def test_finds_a_quotient_over_uneven_times(panel, rate_model):
    assert rate_model.to_text() == "1.7*rate(x)"
    with pytest.warns(RuntimeWarning, match="needs earlier values"):
        np.testing.assert_allclose(rate_model.predict(panel[0]), panel[1])
    assert "first 2 rows of each series" in rate_model.summary()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_rows_may_come_in_any_order(panel, rate_model, rng):
    table, y = panel
    order = rng.permutation(len(table))
    noisy = y.fillna(0) + rng.normal(0, 0.05, len(y))
    model = SymbolicRegressor(order_by="time", group_by="subject", effort=0.05)
    text = model.fit(table, noisy).to_text()
    assert model.fit(table.iloc[order], noisy.iloc[order]).to_text() == text
    np.testing.assert_allclose(rate_model.predict(table.iloc[order]), y.iloc[order])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_input_sees_the_future_or_another_group(panel):
    table, y = panel
    model = SymbolicRegressor(order_by="time", group_by="subject", target_lags=2, effort=0.01)
    structure = model.fit(table, y.fillna(0).rename("y")).structure_
    before = table.assign(y=y.fillna(0))
    after = before.copy()
    after.loc[:39, ["x", "y"]] = after.loc[61:, ["x", "y"]] = 9.0
    after.loc[60, "y"] = 9.0
    rows = [column.index for column in structure.inputs]
    seen = [np.asarray(structure.expand(frame)[0])[rows, 40:61] for frame in (before, after)]
    np.testing.assert_array_equal(*seen)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_unseen_groups_stay_apart(panel, rate_model):
    table, y = panel
    renamed = table.assign(subject=table.subject + "2")
    np.testing.assert_allclose(pickle.loads(pickle.dumps(rate_model)).predict(renamed), y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order_by": "x"}, "Duplicate time: rows 0 and 1 both have 'x' = 1.*group_by"),
        ({"order_by": "when"}, "order_by names 'when'"),
        ({"order_by": "t", "group_by": "who"}, "group_by names 'who'"),
        ({"target_lags": 1}, "target_lags needs order_by"),
        ({"order_by": "t", "target_lags": 9}, "No row has the 9 earlier rows"),
        ({"order_by": "t", "derivative": True, "lags": 1}, "at least 8 rows"),
        ({"vectors": {"v": ["x", "z"]}}, "Vector 'v' names 'z'"),
        ({"vectors": {"v": "x"}}, "needs a list"),
    ],
)
def test_bad_structure_is_named(options, message):
    table = pd.DataFrame({"t": [1.0, 2, 3, 4], "x": [1.0, 1, 2, 5]})
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor(**options).fit(table, [1.0, 3, 2, 7])


def test_smoothing_rate_has_the_standard_error_of_least_squares(rng):
    from scipy.optimize import curve_fit

    table = pd.DataFrame({"t": np.arange(300), "x": rng.normal(2, 1, 300)})

    def smoothed(_, scale, rate):
        return scale * table.x.ewm(alpha=rate, adjust=False).mean().to_numpy()[2:]

    y = np.r_[0, 0, smoothed(None, 1.37, 0.12) + rng.normal(0, 0.01, 298)]
    model = SymbolicRegressor(order_by="t", effort=0.3).fit(table, y)
    values, covariance = curve_fit(smoothed, None, y[2:], [1, 0.1])
    np.testing.assert_allclose(model.coefficients_.value, values, rtol=1e-6)
    np.testing.assert_allclose(
        model.coefficients_.std_error, covariance.diagonal() ** 0.5, rtol=1e-3
    )
    exported = sympy.lambdify(sympy.symbols("x"), model.to_sympy())(table.x.to_numpy())
    np.testing.assert_allclose(exported, model.predict(table))


def test_forecast_feeds_on_its_own_values():
    values = [0.3]
    for _ in range(64):
        values.append(3.8 * values[-1] * (1 - values[-1]))
    table, known = pd.DataFrame({"t": np.arange(65)}), np.r_[values[:60], [np.nan] * 5]
    model = SymbolicRegressor(order_by="t", target_lags=1).fit(table[:60], values[:60])
    np.testing.assert_allclose(model.forecast(table, known), values, rtol=1e-6)
    assert model.score(table, values) == pytest.approx(1)
    with pytest.raises(ValueError, match="pass y"):
        model.predict(table)


def test_finds_a_differential_equation():
    time = np.linspace(0, 10, 200)
    size = pd.Series(50 / (1 + 24 * np.exp(-0.9 * time)), name="n")
    model = SymbolicRegressor(
        order_by="t", derivative=True, effort=0.2, constraints=polyfunc.Constraints(excluded="t")
    ).fit(pd.DataFrame({"t": time}), size)
    slopes = sympy.Poly(model.to_sympy(), sympy.Symbol("n")).all_coeffs()
    np.testing.assert_allclose(np.array(slopes, float), [-0.018, 0.9, 0], atol=1e-5)
    assert model.summary().startswith("d(n)/dt = ")


def test_threshold_in_a_loop_gets_an_interval(rng):
    v = pd.DataFrame(rng.normal(size=(200, 6))).add_prefix("v")
    y = (v > 0.43).sum(axis=1) + rng.normal(0, 0.1, 200)
    model = SymbolicRegressor(vectors={"v": list(v)}, effort=0.3).fit(v, y)
    assert "count(v[i] > 0.4" in model.to_text()
    cut = model.coefficients_.iloc[-1]
    assert 0.4 < cut.ci_low <= 0.43 <= cut.ci_high < 0.46


def test_readers_become_columns(rng):
    @polyfunc.primitive
    def median(v: np.ndarray) -> float:
        return np.median(v)

    @polyfunc.primitive
    def digits(row: polyfunc.Record) -> float:
        return len(str(int(10 ** (2 + row.v0))))

    v = pd.DataFrame(rng.uniform(-1, 2, (80, 5))).add_prefix("v")
    y = v.median(axis=1) * np.floor(3 + v.v0)
    model = SymbolicRegressor(vectors={"v": list(v)}, primitives=[median, digits]).fit(v, y)
    assert sorted(model.to_text().split("*")) == ["digits", "median(v)"]
    np.testing.assert_allclose(model.predict(v[::-1]), y[::-1])


def test_permutation_test_tells_related_walks_from_unrelated_ones(rng):
    x, other = rng.normal(size=(2, 120)).cumsum(axis=1)
    table, model = pd.DataFrame({"t": np.arange(120), "x": x}), SymbolicRegressor(order_by="t")
    related, unrelated = (
        permutation_test(model, table, y, 19, effort=0.02, n_jobs=1).p_value
        for y in (2 * x + rng.normal(0, 0.3, 120), other)
    )
    assert related == 0.05 < unrelated


def test_a_condition_on_missing_history_is_undefined(rng):
    table = pd.DataFrame({"t": np.arange(60), "on": rng.random(60) < 0.5})
    y = np.where(table.on.shift(1, fill_value=False), 3.7, 1.2)
    model = SymbolicRegressor(order_by="t").fit(table, y)
    with pytest.warns(RuntimeWarning, match="needs earlier values"):
        np.testing.assert_allclose(model.predict(table), [np.nan, *y[1:]])


def test_stability_leaves_out_stretches_of_time(panel, rate_model):
    table, y = panel
    assert rate_model.stability(table, y.fillna(0), n_resamples=2).share.to_dict() == {"rate(x)": 1}


def test_nine_lags_forecast_sunspots_better_than_a_linear_model_of_two(shared_data):
    table = pd.read_csv(shared_data / "series" / "sunspots.csv")
    X, y, later = table[["year"]], table.target.rename("spots"), (table.year > 1920).to_numpy()
    model = SymbolicRegressor(order_by="year", target_lags=9).fit(X[~later], y[~later])
    design = np.column_stack([np.ones(len(y)), y.shift(1), y.shift(2)])
    linear = design @ np.linalg.lstsq(design[~later][2:], y[~later][2:])[0]
    with pytest.warns(RuntimeWarning, match="earlier values"):
        predicted = model.predict(X, y)
    assert np.mean((predicted - y)[later] ** 2) < np.mean((linear - y)[later] ** 2)
