import pickle

import numpy as np
import pandas as pd
import pytest

from polyfunc import Constraints, SymbolicRegressor, load
from polyfunc.language.program import columns_of

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(0.5, 3, (150, 3)), columns=["x", "y", "z"])
NOISE = rng.normal(0, 0.01, len(X))


def fitted(template, target, table=X, **options):
    options = {"effort": 0.2} | options
    return SymbolicRegressor(template=template, **options).fit(table, target.rename("w"))


@pytest.fixture(scope="module")
def model():
    return fitted("k*z + f(x)*g(y)", 0.6 * X.z + 2.5 * X.x**2 / (0.8 + X.y) + NOISE)


def test_the_skeleton_stays_and_its_constants_are_fitted(model):
    k = model.coefficients_.loc["k"]
    assert abs(k["value"] - 0.6) < 3 * k["std_error"] < 0.01
    assert model.rivals_["form"].str.startswith("k*z + ").all()
    wide = 2 * X
    law = 0.6 * wide.z + 2.5 * wide.x**2 / (0.8 + wide.y)
    np.testing.assert_allclose(model.predict(wide), law, rtol=0.01)


def test_the_parts_as_printed_make_up_the_whole(model):
    f, g = (X.eval(model.parts_[heading]) for heading in ("f(x)", "g(y)"))
    k = model.coefficients_["value"]["k"]
    np.testing.assert_allclose(k * X.z + f * g, model.predict(X), rtol=1e-4)
    assert f"f(x) = {model.parts_['f(x)']}" in model.summary()


def test_a_shared_scale_is_reported_and_leaves_the_errors_defined(model):
    assert model.unidentified_ == [["the scale of f", "the scale of g"]]
    assert "cannot tell apart the scale of f and the scale of g" in model.summary()
    assert model.coefficients_["std_error"].notna().all()


def test_it_is_saved_and_pickled(model, tmp_path):
    model.save(tmp_path / "model.json")
    for twin in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert twin.parts_ == model.parts_ and twin.summary() == model.summary()


def test_a_function_used_twice_has_one_set_of_constants():
    model = fitted("f(x) - f(y)", 3 * (np.exp(-0.7 * X.x) - np.exp(-0.7 * X.y)))
    assert model.parts_ == {"f(x)": "3*exp(-0.7*x)"} and len(model.coefficients_) == 2
    assert model.unidentified_ == [["the offset of f"]]


def test_arguments_may_be_formulas_with_constants():
    model = fitted("z*f(x + k*y)", X.z / (X.x + 0.4 * X.y))
    assert model.parts_ == {"f(u1)": "1/u1"}
    assert model.coefficients_["value"]["k"] == pytest.approx(0.4)


def test_an_argument_may_be_a_category():
    table = X.assign(kind=np.resize(["a", "b"], len(X)))
    target = np.where(table.kind == "a", 2, 5) * np.sqrt(X.x) + NOISE
    assert fitted("f(kind)*g(x)", target, table).score(table, target) > 0.999


def test_counts_have_their_likelihood():
    counts = pd.Series(np.random.default_rng(1).poisson(30 * X.z * np.exp(-0.8 * X.x)))
    model = fitted("z*exp(f(x))", counts, loss="poisson")
    np.testing.assert_allclose(model.predict(X), 30 * X.z * np.exp(-0.8 * X.x), rtol=0.15)


def test_units_and_constraints_hold():
    units = {"x": "m", "y": "s", "z": "", "w": "kg"}
    constraints = Constraints(increasing="x", values=[({"x": 0}, 0)])
    model = fitted("f(x)*g(y)", X.x / X.y + NOISE, units=units, constraints=constraints)
    assert model.coefficients_["unit"].tolist() == ["kg*s/m"]
    assert (model.predict(X.assign(x=0)) == 0).all()


def test_a_function_used_twice_cannot_take_two_units():
    units = {"x": "m", "y": "s", "z": "", "w": "kg"}
    model = fitted("f(x) + f(y)", 2 * X.x + 2 * X.y + NOISE, units=units, effort=0.1)
    assert not columns_of(model.program_)


def test_a_start_that_is_exact_is_simplified():
    assert fitted("a*f(x)*g(y)", 3 * X.x**2 * X.y).parts_ == {"f(x)": "x**2", "g(y)": "y"}


def test_workers_do_not_change_the_answer():
    target = np.sin(2 * X.x) * X.y
    one, two = (fitted("f(x)*g(y)", target, effort=1, n_jobs=n).to_text() for n in (1, 2))
    assert one == two


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        ("a*x + b", {}, "no free function"),
        ("f(t)", {}, "reads no column"),
        ("f(x) + f(x, y)", {}, "same number and kind"),
        ("f(g(x))", {}, "free function in its arguments"),
        ("x(y)", {}, "is a column"),
        ("Exp(x)*f(y)", {}, "write 'exp'"),
        ("f*f(x)", {}, "both as a function and as a constant"),
        ("(f(x) > 1)*y", {}, "in a condition"),
        ("f(x", {}, "expected '\\)'"),
        ("log(-1 - f(x)**2)", {}, "defined on every row"),
        ("f(x)", {"constraints": Constraints(required="y")}, "breaks the constraints"),
        ("f(x)", {"guesses": "a*x"}, "combined with guesses"),
        ("f(x)", {"method": "linear"}, "combined with method"),
        ("f(x)", {"n_searches": 2}, "combined with n_searches"),
        ("f(x)", {"warm_start": True}, "combined with warm_start"),
        ("f(x)", {"order_by": "z"}, "combined with order_by"),
    ],
)
def test_a_bad_template_is_refused(template, options, message):
    with pytest.raises(ValueError, match=message):
        fitted(template, X.x, **options)
