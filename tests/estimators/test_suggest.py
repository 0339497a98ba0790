import numpy as np
import pandas as pd
import pytest

import polyfunc
from polyfunc import SymbolicRegressor, fit_formula
from polyfunc.inference.rivals import Rival
from polyfunc.inference.suggestion import Design, best_rows

GRID = np.linspace(0, 10, 101)


def design(formulas, x, y):
    """Of equally likely rivals, over the grid."""
    fits = [fit_formula(formula, pd.DataFrame({"x": x}), y, sigma=0.1) for formula in formulas]
    return Design([Rival(fit.estimate_, 1 / len(fits)) for fit in fits], GRID[None])


def test_with_one_form_the_gain_is_that_about_its_constants():
    x = np.linspace(4, 6, 8)
    line = design(["a*x + b"], x, 2 * x)
    leverage = 1 / len(x) + (GRID - x.mean()) ** 2 / ((x - x.mean()) ** 2).sum()
    np.testing.assert_allclose(line.gains(), np.log1p(leverage) / 2, rtol=1e-5)
    assert sorted(GRID[best_rows([line], 2)]) == [0, 10]


def test_rivals_are_told_apart_where_they_part_and_only_once():
    x = np.linspace(0, 1, 8)
    pair = design(["x", "x + exp(-(x - 7)**2)"], x, x)
    assert GRID[pair.gains().argmax()] == 7
    assert pair.gains().max() == pytest.approx(np.log(2), abs=1e-5)
    pair.plan(70)
    assert pair.gains().max() < 1e-5


def test_noise_that_grows_moves_the_best_row():
    x = np.linspace(1, 10, 12)
    y, X = (3 * x + 5) * (1 + np.sin(x * x) / 50), pd.DataFrame({"x": x})
    best = {}
    for loss in ("squared", "relative"):
        rival = Rival(fit_formula("a*x + b", X, y, loss=loss).estimate_, 1.0)
        (best[loss],) = best_rows([Design([rival], np.array([[0.0, 15.0]]))], 1)
    assert best == {"squared": 1, "relative": 0}


def test_rows_where_the_formula_is_undefined_are_never_chosen():
    x = np.linspace(9.1, 9.9, 8)
    root = design(["a*sqrt(x - 9.05)"], x, np.sqrt(x - 9.05))
    with pytest.raises(ValueError, match="a value on only 10 of the 101"):
        best_rows([root], 11)
    assert (GRID[best_rows([root], 10)] > 9.05).all()


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "dose": rng.uniform(1, 5, 30),
            "strain": rng.choice(["A", "B", "C"], 30),
            "fed": rng.random(30) > 0.5,
            "pups": rng.integers(1, 9, 30),
            "day": pd.date_range("2024-03-01", periods=30),
        }
    )
    y = 2 * X.dose + 3 * (X.strain == "B") + X.fed + rng.normal(0, 0.1, 30)
    return SymbolicRegressor(method="linear").fit(X, y), X, y


def test_rows_are_in_the_users_columns_and_survive_saving(trial, tmp_path):
    model, X, _ = trial
    rows = model.suggest(6)
    assert list(rows) == list(X) and not rows.duplicated().any()
    for name in ("dose", "pups", "day"):
        assert rows[name].between(X[name].min(), X[name].max()).all()
    assert set(rows.fed) == {True, False} and {"B"} < set(rows.strain) <= set(X.strain)
    assert (rows.pups % 1 == 0).all() and not model.extrapolated(rows).any()
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(polyfunc.load(tmp_path / "model.json").suggest(6), rows)


def test_ranges_bound_and_hold_columns(trial):
    ranges = {"dose": (0, 20), "strain": ["A", "C"], "fed": True, "day": "2024-05-01"}
    rows = trial[0].suggest(4, ranges)
    assert rows.dose[0] == 20 and rows.dose.between(0, 20).all()
    assert rows.fed.all() and "B" not in set(rows.strain) and (rows.day == "2024-05-01").all()
    apart = trial[0].suggest(4, ranges | {"strain": "A"})
    assert np.diff(np.sort(apart.dose)).min() >= 1
    held = trial[0].suggest(3, ranges | {"dose": 2, "strain": "A"})
    assert held.dose.tolist() == [2, 2, 2]


def test_given_rows_keep_their_index_and_columns(trial):
    model, X, _ = trial
    among = X[:5].assign(dose=[3, 3, 40, 3, 3], note="x").set_axis(list("abcde"))
    pd.testing.assert_frame_equal(model.suggest(1, among=among), among.loc[["c"]])


def test_arrays_and_several_targets(rng):
    X = rng.uniform(1, 2, (20, 2))
    model = SymbolicRegressor(method="linear").fit(X, 3 * X + rng.normal(0, 0.01, X.shape))
    assert model.suggest(1, {0: (1, 9), 1: (1, 7)}).to_dict("list") == {"x0": [9], "x1": [7]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "whole number above 0"),
        ({"ranges": [0, 1]}, "must be a dict"),
        ({"ranges": {"dos": (0, 1)}}, "no input 'dos'"),
        ({"ranges": {"dose": (2, 1)}}, "low and then high"),
        ({"ranges": {"dose": (0, np.inf)}}, "infinite"),
        ({"ranges": {"dose": (0, None)}}, "missing value"),
        ({"ranges": {"strain": "D"}}, "did not see 'D'"),
        ({"ranges": {}, "among": pd.DataFrame()}, "not both"),
        ({"among": pd.DataFrame({"strain": ["A"]})}, "lacks the column"),
    ],
)
def test_refusals_say_why(trial, options, message):
    with pytest.raises(ValueError, match=message):
        trial[0].suggest(**options)


def test_a_series_is_refused(trial):
    _, X, y = trial
    with pytest.raises(ValueError, match="not a series"):
        SymbolicRegressor(method="linear", order_by="day").fit(X, y).suggest()
