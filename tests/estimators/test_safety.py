"""Outliers and extrapolation."""

import numpy as np
import pandas as pd
import pytest

import polyfunc
from polyfunc import SymbolicClassifier, SymbolicRegressor


def table(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    index = [f"run {k}" for k in range(rows)]
    X = pd.DataFrame(rng.uniform(1, 5, (rows, 3)), index, list("abc"))
    return X, 2.3 * X.a * X.b / X.c + rng.normal(0, 0.1, rows), rng


@pytest.fixture(scope="module")
def spoiled():
    X, y, rng = table()
    wrong = X.index[np.sort(rng.choice(len(X), 6, replace=False))]
    y[wrong] *= 10
    return X, y, wrong


@pytest.mark.parametrize("loss", ["auto", "robust"])
def test_gross_rows_are_named_and_the_fit_is_that_of_the_others(spoiled, loss, tmp_path):
    X, y, wrong = spoiled
    model = SymbolicRegressor(effort=0.3, loss=loss).fit(X, y)
    assert list(model.outliers_) == list(wrong)
    reference = polyfunc.fit_formula("k*a*b/c", X.drop(wrong), y.drop(wrong))
    columns = ["value", "std_error"]
    np.testing.assert_allclose(model.coefficients_[columns], reference.coefficients_[columns])
    assert f"Left out as outliers: rows {', '.join(wrong)}." in model.summary()
    model.save(tmp_path / "model.json")
    assert polyfunc.load(tmp_path / "model.json").summary() == model.summary()


def test_the_squared_loss_names_outliers_but_fits_them(spoiled):
    X, y, wrong = spoiled
    model = SymbolicRegressor(effort=0.05, max_size=8, loss="squared").fit(X.values, y.values)
    assert model.estimate_.rows == len(X)
    assert list(X.index[model.outliers_]) == list(wrong)
    assert "in the fit" in model.summary()


@pytest.mark.parametrize("loss", ["auto", "robust"])
def test_no_spike_is_grown_through_an_outlier(loss):
    X, y, _ = table(60)
    y.iloc[[7, 31]] = 300, 500
    model = SymbolicRegressor(effort=0.4, loss=loss).fit(X, y)
    assert list(model.outliers_) == ["run 7", "run 31"]
    assert model.to_text().endswith("*a*b/c")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fault", ["target", "input", "gap"])
def test_one_bad_row_leaves_no_patch_on_an_exact_law(fault, seed):
    X, _, rng = table(50, seed)
    y = 1.7 * X.a * X.b / X.c
    if fault == "target":
        y.iloc[9] *= 2
    else:
        X.loc["run 9", "a"] = rng.uniform(1, 5) if fault == "input" else np.nan
    model = SymbolicRegressor(effort=0.2).fit(X, y)
    assert model.program_.size == 7, model.to_text()
    assert list(model.outliers_) == ["run 9"]


def test_a_rare_regime_is_not_left_out():
    X, y, _ = table(500)
    model = SymbolicRegressor(effort=0.2).fit(X, y + 100 * (X.a > 4.9))
    assert model.estimate_.rows == len(X)


def test_rare_events_are_not_left_out():
    X, _, rng = table(500)
    claims = np.where(rng.random(500) < 0.03, rng.exponential(1000, 500), 0.0)
    model = SymbolicRegressor(effort=0.05).fit(X, claims)
    assert model.estimate_.rows == len(X)


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, x: rng.normal(size=len(x)),
        lambda rng, x: rng.exponential(size=len(x)),
        lambda rng, x: rng.normal(0, 0.1 * x),
    ],
    ids=["gaussian", "exponential", "proportional"],
)
def test_ordinary_noise_has_next_to_no_outliers(noise):
    rng = np.random.default_rng(1)
    x = rng.lognormal(0, 2, 2000)
    model = polyfunc.fit_formula("a*x + b", x, 2 * x + noise(rng, x), loss="auto")
    assert len(model.outliers_) <= 2


def test_only_the_columns_that_the_formula_reads_count_as_extrapolated():
    X = pd.DataFrame({"a": np.linspace(1, 5, 60), "idle": np.cos(np.arange(60))})
    X["kind"] = ["p", "q", "r"] * 20
    y = 2 * X.a + 7 * (X.kind == "q")
    model = SymbolicRegressor(effort=0.1).fit(X, y, sample_weight=(X.a < 4.5) * 1.0)
    new = pd.DataFrame({"a": [1, 0.9, 4.8, 3, 3], "idle": [0, 0, 0, 99, 0], "kind": list("ppppz")})
    with pytest.warns(UserWarning, match="did not see"):
        assert model.extrapolated(new).tolist() == [False, True, True, False, True]


def test_every_kind_of_model_knows_its_ranges_after_loading(tmp_path):
    X, y, _ = table(80)
    quick, X = {"effort": 0.05}, X.assign(t=np.arange(80.0))
    models = [
        polyfunc.fit_formula("k*a*b/c", X, y),
        SymbolicClassifier(**quick).fit(X, X.a > 3),
        polyfunc.ConstrainedLeastSquaresClassifier().fit(X, X.a > 3),
        SymbolicRegressor(**quick).fit(X, np.c_[2 * X.a, X.a * X.b]),
        SymbolicRegressor(**quick, vectors={"v": list("abc")}).fit(X, X[list("abc")].max(axis=1)),
        SymbolicRegressor(**quick, order_by="t").fit(X, X.a.shift(fill_value=1) * X.a),
    ]
    for model in models:
        model.save(tmp_path / "model.json")
        loaded = polyfunc.load(tmp_path / "model.json")
        assert not loaded.extrapolated(X)[2:].any()
        assert loaded.extrapolated(X.assign(a=X.a + 10)).all()
    assert models[3].extrapolated(X.assign(b=9.0))[0].tolist() == [False, True]
