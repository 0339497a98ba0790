"""The functions that formulas may call, but a search only when asked."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import special

import polyfunc
from polyfunc import SymbolicRegressor, fit_formula

X = pd.DataFrame({"x": np.linspace(0.1, 4, 79)})


@pytest.mark.parametrize(
    ("formula", "y"),
    [
        ("a*min(x, b, 9)", 2 * np.minimum(X.x, 1.52)),
        ("a*max(x - b, 0)", 2 * np.maximum(X.x - 1.52, 0)),
        ("a*floor(x - 2) + b*round(x)", 2 * np.floor(X.x - 2) + 1.52 * np.round(X.x)),
        ("a*mod(x - b, 9) + sign(x - 1.01)", 2 * ((X.x - 1.52) % 9) + np.sign(X.x - 1.01)),
        ("a*erf(x/b)", 2 * special.erf(X.x / 1.52)),
        ("a*gamma(x + b)", 2 * special.gamma(X.x + 1.52)),
    ],
)
def test_constants_inside_them_are_fitted(formula, y, tmp_path):
    model = fit_formula(formula, X, y, start={"b": 1.51})
    np.testing.assert_allclose(model.coefficients_["value"][["a", "b"]], [2, 1.52], rtol=1e-6)
    model.save(tmp_path / "model.json")
    for copy in (polyfunc.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize("formula", ["floor(x/49)", "if(x/49 < 1, 0, x/49)", "x/49 + mod(x/49, 1)"])
def test_a_whole_quotient_is_not_taken_for_less(formula):
    weeks = np.arange(30.0)
    model = fit_formula(f"a*({formula})", 49 * weeks, weeks)
    np.testing.assert_allclose(model.predict(49 * weeks), weeks)


def test_their_names_are_free_for_columns_and_constants():
    table = X.rename(columns={"x": "min"})
    model = fit_formula("gamma*min + sign*min(min, 2)", table, 3 * X.x + 5 * np.minimum(X.x, 2))
    assert model.coefficients_["value"].round(6).to_dict() == {"gamma": 3, "sign": 5}
    assert "`" not in model.to_text()


def test_a_users_primitive_of_the_same_name_stays_apart(tmp_path):
    @polyfunc.primitive
    def gamma(x: float) -> float:
        return x**2.2

    for primitives, y in (([gamma], X.x**2.2), (None, special.gamma(X.x))):
        fit_formula("a*gamma(x)", X, y, primitives=primitives).save(tmp_path / "model.json")
        model = polyfunc.load(tmp_path / "model.json", primitives=[gamma])
        np.testing.assert_allclose(model.predict(X), y)


@pytest.mark.parametrize(
    ("asked", "law", "name"),
    [
        ({"functions": ["max"]}, lambda a, b: 3 * np.maximum(a, b), "max("),
        ({"primitives": ["erf"]}, lambda a, b: b * special.erf(0.7 * a), "erf("),
    ],
)
def test_a_search_uses_them_when_asked(asked, law, name, rng):
    table = pd.DataFrame(rng.uniform(0.2, 4, (120, 2)), columns=["a", "b"])
    model = SymbolicRegressor(effort=0.05, **asked).fit(table, y := law(table.a, table.b))
    assert name in model.to_text()
    np.testing.assert_allclose(model.predict(table), y, rtol=1e-5)


def test_units_pass_through_those_that_keep_them(rng):
    table = pd.DataFrame(rng.uniform(0.2, 4, (80, 2)), columns=["a", "b"])
    model = SymbolicRegressor(effort=0.05, functions=["min"], units=dict.fromkeys("aby", "m"))
    assert model.fit(table, table.min(axis=1)).to_text() in ("min(a, b)", "min(b, a)")


def test_a_warning_names_the_argument_at_fault():
    model = fit_formula("a*mod(5, x)", X, 5 % X.x)
    with pytest.warns(RuntimeWarning, match="needs x to be other than 0"):
        assert math.isnan(model.predict({"x": [0.0]})[0])


def test_they_are_not_compiled_until_they_are_used():
    check = (
        "from polyfunc.language import parser, primitive, standard\n"
        "assert primitive.ENROLLED == list(standard.STANDARD)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
