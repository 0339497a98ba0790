"""Tables with no law, only many weak effects."""

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from polyfunc import SymbolicRegressor
from polyfunc.language.program import columns_of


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
