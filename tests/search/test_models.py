"""Tables with no law, only many weak effects."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from sklearn.linear_model import RidgeCV

import polyfunc
from polyfunc import SymbolicRegressor
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.program import columns_of, with_parameters


def names(model):
    return {column.name for column in columns_of(model.program_)}


def test_many_weak_effects_predict_about_as_well_as_ridge(rng):
    shortfalls = []
    for _ in range(5):
        X = rng.normal(10, 1, (5400, 10))
        y = X @ rng.normal(0, 0.25, 10) + rng.normal(size=len(X))
        seen, new = (X[:400], y[:400]), (X[400:], y[400:])
        ours = SymbolicRegressor(effort=0.07).fit(*seen).score(*new)
        shortfalls.append(RidgeCV().fit(*seen).score(*new) - ours)
    assert np.median(shortfalls) < 0.005
    assert max(shortfalls) < 0.04


def test_few_rows_do_not_make_a_law_of_the_strongest_effect(rng):
    shortfalls = []
    for _ in range(8):
        X = rng.normal(10, 1, (2050, 6))
        y = 2.5 * X[:, 0] + (X[:, 1:] - 10) @ rng.choice([-0.3, 0.3], 5) + rng.normal(size=len(X))
        seen, new = (X[:50], y[:50]), (X[50:], y[50:])
        ours = SymbolicRegressor(effort=0.05).fit(*seen).score(*new)
        shortfalls.append(RidgeCV().fit(*seen).score(*new) - ours)
    assert np.median(shortfalls) < 0.02


def test_a_few_strong_effects_bring_no_idle_columns(rng):
    X = pd.DataFrame(rng.normal(size=(500, 8)), columns=list("abcdefgh"))
    y = 2.5 * X.a - 1.7 * X.d + rng.normal(size=500)
    assert names(SymbolicRegressor(effort=0.1).fit(X, y)) == {"a", "d"}


def test_a_weak_bend_and_a_level_join_the_line(rng):
    X = pd.DataFrame(rng.uniform(0, 4, (1600, 5)), columns=list("abcde"))
    X["site"] = rng.choice(["north", "south", "west"], len(X))
    line = X.iloc[:, :5] @ [0.5, -0.4, 0.3, 0.3, -0.2] + 0.5 * (X.site == "west")
    truth = line + 0.6 * (X.b - 2).abs()
    model = SymbolicRegressor(effort=0.1).fit(X[:800], truth[:800] + rng.normal(size=800))
    assert names(model) == set(X)
    assert np.mean((model.predict(X[800:]) - truth[800:]) ** 2) < np.var(truth - line) / 3


def test_a_steep_curve_is_not_hung_on_one_extreme_row(rng):
    X = pd.DataFrame({"a": rng.uniform(0, 4, 120), "b": rng.lognormal(0, 0.5, 120)})
    y = 2 * X.a + X.b + rng.normal(size=120)
    X.loc[0, "b"], y[0] = 6.0, y[0] + 11
    model = SymbolicRegressor(effort=0.15).fit(X, y)
    assert 0 < model.predict(pd.DataFrame({"a": [2.0], "b": [12.0]}))[0] < 3 * y.max()


def test_columns_that_nearly_agree_may_part_on_a_new_row(rng):
    cost = rng.lognormal(3, 0.6, 300)
    X = pd.DataFrame({"here": cost, "there": cost * rng.normal(1, 0.05, 300)})
    X["wish"] = rng.uniform(0, 5, 300)
    y = X.wish * (1 + 8 * (X.there / X.here - 1)) + 0.02 * X.here + rng.normal(0, 2.5, 300)
    model = SymbolicRegressor(effort=0.2).fit(X, y)
    apart = pd.DataFrame({"here": [cost.min()], "there": [np.median(cost)], "wish": [4.0]})
    assert abs(model.predict(apart)[0]) < 3 * np.ptp(y)


def test_a_noisy_law_with_a_long_tail_is_not_taken_for_a_model(rng):
    X = pd.DataFrame(rng.uniform(1, 5, (600, 4)), columns=list("abcd"))
    law = 0.08 * X.a * X.b / (X.c * X.d**2)
    model = SymbolicRegressor(effort=0.2).fit(X, law + rng.normal(0, 0.2 * law.std(), 600))
    assert model.to_text().endswith("*a*b/(c*d**2)")


@pytest.fixture(scope="module")
def tangled():
    """Bends, an interaction, weak effects and gaps: more than its model has room for."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.uniform(0, 4, (3000, 14)), columns=list("abcdefghijklmn"))
    truth = (X.a - 1).abs() + np.tanh(2 * X.b - 4) + 0.3 * X.c * (X.d - 2) + (X.e > 3) + X.f**0.5
    truth += X.iloc[:, 6:] @ rng.choice([-0.15, 0.15], 8)
    X, y = X.assign(a=X.a.mask(X.index % 200 == 0)), truth + rng.normal(0, 0.5, len(X))
    return X, y, SymbolicRegressor(effort=0.5, max_size=55).fit(X[:600], y[:600])


def test_a_model_takes_in_much_of_what_a_line_misses(tangled):
    X, y, model = tangled
    line = RidgeCV().fit(X[:600].fillna(2), y[:600]).score(X[600:].fillna(2), y[600:])
    possible = 1 - 0.25 / y.var()
    assert model.score(X[600:], y[600:]) > line + 0.5 * (possible - line)
    assert model.program_.size + 2 * model.to_text().count("fillna") <= 55


def test_the_summary_tells_a_model_from_a_law(tangled, tmp_path, rng):
    X, _, model = tangled
    model.save(tmp_path / "model.json")
    assert "No short law" in polyfunc.load(tmp_path / "model.json").summary()
    X = X[:300].fillna(2)
    law = SymbolicRegressor(effort=0.1).fit(X, X.a * X.b + rng.normal(0, 2, 300))
    assert "No short law" not in law.summary()


def test_a_models_constants_are_least_squares_slightly_shrunk(tangled):
    X, y, model = tangled
    program, columns = model.program_, model.schema_.encode(X[:600])

    def errors(values):
        return evaluate(with_parameters(program, iter(values)), columns) - y[:600]

    best = least_squares(errors, program.parameters, x_scale="jac")
    assert np.sum(errors(program.parameters) ** 2) < 2 * best.cost * 1.01
    assert np.median(np.array(program.parameters) / best.x) == pytest.approx(0.95, abs=0.05)


def test_a_warm_start_keeps_the_weak_terms_of_a_model(tangled):
    X, y, model = tangled
    again = copy.deepcopy(model).set_params(warm_start=True, effort=0.01).fit(X[:600], y[:600])
    assert again.score(X[:600], y[:600]) > model.score(X[:600], y[:600]) - 0.01
