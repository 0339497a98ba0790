import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicClassifier, fit_formula

X = pd.DataFrame({"x": [1.0, 2, 3, 4, 5], "v": [2.0, 1, 4, 3, 9]})


@pytest.mark.parametrize(
    ("formula", "phrases"),
    [
        ("3*x - 2*v", ["y is 3 times x minus 2 times v.", "x adds 3", "v takes away 2"]),
        ("x**3/v", ["x cubed divided by v", "x multiplies it by 8", "v divides it by 2"]),
        ("v*exp(-2*x)", ["(e to the power (minus 2 times x))", "x divides it by 7.389"]),
        ("sin(x)*v", ["(the sine of x) times v"]),
        ("fillna(x, 7)", ["Where x is missing, it counts as 7."]),
        ("x", ["So each unit of x adds 1.", "should it be missing: x as 3."]),
    ],
)
def test_formulas(formula, phrases):
    words = fit_formula(formula, X, np.arange(5.0)).to_words()
    assert [phrase for phrase in phrases if phrase not in words] == []


@pytest.mark.parametrize("formula", ["x + x*v", "x**2 + sin(v)", "x*exp(x)"])
def test_no_effect_is_claimed_that_depends_on_the_row(formula):
    assert "fixed" not in fit_formula(formula, X, np.arange(5.0)).to_words()


def test_a_rule():
    table = pd.DataFrame({"kind": ["a", "b"] * 20})
    y = pd.Series(["yes", "no"] * 20, name="sold")
    words = SymbolicClassifier(method="linear").fit(table, y).to_words()
    assert words.startswith('sold is "yes" if kind is "a".\nOtherwise it is "no".')
    assert "did not see" in words
