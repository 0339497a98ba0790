import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicRegressor

_rng = np.random.default_rng(2)
X = pd.DataFrame(_rng.uniform(1, 5, (200, 3)), columns=list("uvw"))
X["kind"] = _rng.choice(list("pqr"), 200)
y = _rng.normal(2.7 * X.u - 1.3 * X.v + 3.3 * (X.kind == "q"), 0.5)


def test_lin_is_least_squares_on_the_real_terms_with_its_path_as_the_front():
    model = SymbolicRegressor(method="linear").fit(X, y)
    design = np.c_[np.ones(200), X.u, X.v, X.kind == "q"]
    np.testing.assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-3)
    assert list(model.front_["chosen"]) == [False, False, False, True]
    assert model.to_text() in model.derivation_
    assert "v" not in model.select(model.front_["size"][1]).to_text()


def test_lin_keeps_within_max_size():
    assert SymbolicRegressor(method="linear", max_size=5).fit(X, y).program_.size == 5


def test_lin_prints_an_exact_relation_exactly():
    assert SymbolicRegressor(method="linear").fit(X, 2 * X.u - X.w / 2).to_text() == "2*u - w/2"


def test_a_guess_gives_a_short_search_what_it_could_not_find():
    target = 1.7 * np.sin(7.3 * X.u + 0.4 * X.v**2) * np.exp(-0.37 * X.w)
    guess = "a*sin(7.3*u + b*v**2)*exp(-c*w)"
    assert SymbolicRegressor(effort=0.01).fit(X, target).score(X, target) < 0.9
    assert SymbolicRegressor(effort=0.01, guesses=guess).fit(X, target).score(X, target) > 0.999999


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guesses": "a*u + b", "max_size": 3}, "has size 5"),
        ({"guesses": "a*u", "method": "linear"}, "makes none"),
        ({"guesses": ["a*u", "a*("]}, "Cannot read"),
    ],
)
def test_refuses_guesses_that_it_could_not_use(options, message):
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor(**options).fit(X, y)


def test_stability_tells_strong_terms_from_marginal_ones():
    target = y + 0.09 * X.w
    model = SymbolicRegressor(method="linear").fit(X, target)
    table = model.stability(X, target)
    assert (table.loc[["u", "v", 'if(kind = "q", 1, 0)'], "share"] == 1).all()
    assert 0 < table.loc["w", "share"] < 1
    assert table.loc["u", "in_formula"]
