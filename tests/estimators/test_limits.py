import numpy as np
import pandas as pd
import pytest

from polyfunc import Constraints, SymbolicRegressor, load
from polyfunc.fitting.evaluation import evaluate


def fitted(law, noise=0.03, **limits):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(1, 3, 30)})
    y = law(X.x) + rng.normal(0, noise, len(X))
    return SymbolicRegressor(effort=0.1, constraints=Constraints(**limits)).fit(X, y)


def curves(model, x):
    """The values of every formula on the front and every rival."""
    found = [*model.result_.front, *model.result_.rivals]
    return np.array([evaluate(each.estimate.program, np.array([x], float)) for each in found])


def test_a_sign_and_a_direction_hold_over_a_wider_range():
    model = fitted(lambda x: 4 - x, sign="positive", decreasing="x", ranges={"x": (0, 1000)})
    values = curves(model, np.r_[0, np.geomspace(1e-3, 1000, 500)])
    assert (values >= 0).all() and (np.diff(values) <= 1e-12).all()
    assert model.estimate_.rmse < 0.05


@pytest.mark.parametrize("values", [[(0, 0)], [(0, 1.3)], [(0, 1.3), (6, 3.7)]])
def test_every_formula_passes_through_the_points(values):
    model = fitted(
        lambda x: 3.8 - 2.5 * np.exp(-0.6 * x), values=[({"x": x}, y) for x, y in values]
    )
    x, y = np.transpose(values)
    assert np.abs(curves(model, x) - y).max() < 1e-8
    assert model.estimate_.rmse < 0.04


def test_a_value_holds_whatever_the_other_columns_are():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (100, 2)), columns=["x", "z"])
    y = (X.x + 0.1) * X.z + rng.normal(0, 0.05, 100)
    constraints = Constraints(values=[({"x": 0}, 0)])
    model = SymbolicRegressor(effort=0.2, constraints=constraints).fit(X, y)
    assert np.abs(model.predict(X.assign(x=0))).max() < 1e-8 and model.score(X, y) > 0.99


def test_a_plateau_and_a_decay():
    assert np.abs(np.diff(curves(fitted(np.log, plateau="x"), [1e13, 1e15]))).max() < 0.01
    assert np.abs(curves(fitted(lambda x: 4 - x, decay="x"), [1e13])).max() < 0.01


@pytest.mark.parametrize(("field", "sign"), [("convex", 1), ("concave", -1)])
def test_a_curvature_holds_against_the_rows(field, sign):
    model = fitted(lambda x: sign * np.tanh(1.5 - x), ranges={"x": (1, 3)}, **{field: "x"})
    assert (sign * np.diff(curves(model, np.linspace(1, 3, 200)), 2) > -1e-9).all()
    assert model.estimate_.r2 > 0.9


def test_units_go_only_with_values_of_zero():
    X, units = pd.DataFrame({"x": [1.0, 2, 3, 4]}), {"x": "s", "y": "m"}
    with pytest.raises(ValueError, match="only zeros"):
        SymbolicRegressor(units=units, constraints=Constraints(values=[({"x": 0}, 1)])).fit(X, X.x)


def test_limits_are_saved(tmp_path):
    model = fitted(np.sqrt, values=[({"x": 0}, 0)], ranges={"x": (0, 9)}, concave="x")
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").constraints == model.constraints


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"ranges": {"x": (0, np.inf)}}, "two finite numbers"),
        ({"ranges": (0, 1)}, "must be a dict"),
        ({"values": {"x": 0}}, "list of points"),
        ({"values": [({"t": 0}, 0)]}, "'t'"),
        ({"convex": "x", "concave": "x"}, "both convex and concave"),
        ({"values": [({"x": 2}, -1)], "sign": "positive"}, "found no formula"),
    ],
)
def test_bad_limits_are_refused(limits, message):
    with pytest.raises(ValueError, match=message):
        fitted(np.sqrt, **limits)
