import dhar
import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from polyfunc import ConstrainedLeastSquaresClassifier as CLS
from polyfunc import SymbolicClassifier, permutation_test
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.parser import parse


@pytest.fixture
def overlapping(rng):
    y = np.arange(120) % 2
    return pd.DataFrame(rng.normal(size=(120, 2)) + 1.5 * y[:, None], columns=["a", "b"]), y


@parametrize_with_checks([CLS(bound=0.3)])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", dhar.TABLES)
def test_dhars_tables(shared_data, name):
    found = dhar.measure(shared_data / "papers", name)
    assert found["least squares"] == pytest.approx(found["Dhar's least squares"], abs=5e-6)
    assert found["CLS"] <= found["Dhar's CLS"] + 5e-6


def test_a_given_bound_is_solved_as_by_another_optimizer(overlapping):
    X, y = overlapping
    design, signs = np.c_[X, np.ones(len(y))], 2 * y - 1
    reference = optimize.minimize(
        lambda w: np.mean((design @ w - signs) ** 2),
        np.zeros(3),
        method="COBYLA",
        constraints={"type": "ineq", "fun": lambda w: np.mean(signs * np.tanh(design @ w)) - 0.6},
        tol=1e-7,
    )
    model = CLS("u*a + v*b + w", bound=0.2).fit(X, y)
    assert model.feasible_
    assert model.smoothed_error_ == pytest.approx(0.2, abs=1e-5)
    np.testing.assert_allclose(model.coefficients_.loc[[*"uvw"], "value"], reference.x, rtol=2e-3)


def test_a_loose_bound_gives_least_squares(overlapping):
    X, y = overlapping
    expected = np.linalg.lstsq(np.c_[X, -np.ones(len(y))], 2 * y - 1)[0]
    np.testing.assert_allclose(CLS(bound=1).fit(X, y).coefficients_["value"], expected, rtol=1e-3)


def test_it_says_when_no_feasible_point_is_found(overlapping):
    with pytest.warns(ConvergenceWarning, match="No feasible point"):
        model = CLS(bound=0.001).fit(*overlapping)
    assert not model.feasible_
    assert "No feasible point" in model.summary()


def test_the_search_beats_least_squares_and_prints_its_rule(overlapping):
    X, y = overlapping
    X = X.assign(a=1e-9 * X.a + 1e-4, kind=np.resize(["p", "q", "r"], len(y)))
    model = CLS().fit(X, y)
    assert 1 - model.score(X, y) < model.least_squares_error_
    test = model.to_text().splitlines()[0].removeprefix('"1" if ')
    printed = evaluate(parse(test, model.schema_.columns), model.schema_.encode(X))
    np.testing.assert_array_equal(printed, model.predict(X))


def test_a_nonlinear_formula_with_a_repeated_constant(rng):
    X = pd.DataFrame(rng.uniform(-2, 2, (200, 2)), columns=["a", "b"])
    y = np.hypot(X.a - 0.5, X.b - 0.5) < 1.2
    model = CLS("k*(r - sqrt((a - m)**2 + (b - m)**2))", start={"m": 0.1}).fit(X, y)
    assert model.score(X, y) == 1
    assert model.coefficients_.loc[["r", "m"], "value"].tolist() == pytest.approx([1.2, 0.5], 0.05)


def test_it_refines_a_discovered_rule_on_reordered_columns(overlapping):
    X, y = overlapping
    found = SymbolicClassifier(method="linear").fit(X, y)
    refined = CLS(found.rule_).fit(X[["b", "a"]], y)
    assert refined.complexity_ == found.complexity_
    assert refined.score(X, y) >= found.score(X, y)
    with pytest.raises(ValueError, match="needs a number column 'b'"):
        CLS(found.rule_).fit(X[["a"]], y)


def test_cross_validation_takes_the_bound_with_the_fewest_errors(overlapping):
    model = CLS(bound="cv").fit(*overlapping)
    assert model.feasible_
    assert len(model.cv_errors_) > 2
    assert model.bound_ == model.cv_errors_.idxmin()


def test_permutation_test(overlapping):
    result = permutation_test(CLS(bound=0.3), *overlapping, n_permutations=4, n_jobs=1)
    assert result.p_value == 0.2
    assert len(set(result.null_errors)) == 4
