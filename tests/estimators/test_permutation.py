import numpy as np
import pandas as pd
import pytest

from polyfunc import FormulaRegressor, SymbolicRegressor, permutation_test
from polyfunc.inference.permutation import Significance

MODELS = {
    "search": SymbolicRegressor(),
    "linear": SymbolicRegressor(method="linear"),
    "given": FormulaRegressor("a*x0**b + c"),
}
QUICK = {"effort": 0.01, "n_jobs": 1}


@pytest.fixture
def X(rng):
    return rng.uniform(1, 5, (60, 3))


def test_the_p_value_counts_the_real_target_and_ties():
    result = Significance(2.0, np.array([2.0, 3.0, 4.0]))
    assert (result.p_value, result.significance_index) == pytest.approx((0.5, 1.0))
    assert Significance(0.0, np.zeros(9)).p_value == 1


@pytest.mark.parametrize("name", MODELS)
def test_tells_a_law_from_noise_without_ties(rng, X, name):
    real = permutation_test(MODELS[name], X, rng.normal(X[:, 0] ** 2), 9, **QUICK)
    assert real.p_value == 0.1
    assert real.significance_index > 5
    noise = permutation_test(MODELS[name], X, rng.normal(size=60), 9, **QUICK)
    assert len({noise.error, *noise.null_errors}) == 10
    assert noise.significance_index < 3
    assert not hasattr(MODELS[name], "significance_")


def test_neither_processes_nor_the_estimators_budget_change_the_result(rng):
    table = pd.DataFrame({"u": rng.uniform(1, 5, 60), "k": rng.choice(list("abc"), 60)})
    y = rng.normal(size=60)
    here = permutation_test(SymbolicRegressor(), table, y, 6, effort=0.05, n_jobs=1)
    there = permutation_test(SymbolicRegressor(time_limit=1e-3), table, y, 6, effort=0.05, n_jobs=2)
    assert here.error == there.error
    np.testing.assert_array_equal(here.null_errors, there.null_errors)


def test_p_values_of_noise_are_uniform_even_with_uneven_weights(rng, X):
    sigma = X[:, 0] ** 2
    p_values = [
        permutation_test(
            MODELS["linear"], X, rng.normal(0, sigma), 4, sample_weight=sigma**-2, **QUICK
        ).p_value
        for _ in range(100)
    ]
    counts = np.unique(p_values, return_counts=True)[1]
    assert len(counts) == 5
    assert counts.min() >= 10


def test_the_summary_shows_a_test_of_the_models_own_table_until_it_is_refitted(rng, X):
    y = rng.normal(X[:, 0])
    model = SymbolicRegressor(method="linear").fit(X, y)
    permutation_test(model, X + 1, y, 19, **QUICK)
    assert "Permutation" not in model.summary()
    assert permutation_test(model, X, y, 19, **QUICK) is model.significance_
    assert "Permutation test: p = 0.05," in model.summary()
    assert "Permutation" not in model.fit(X, -y).summary()


def test_a_constant_target_is_not_significant(X):
    assert permutation_test(SymbolicRegressor(), X, np.ones(60), 3, **QUICK).p_value == 1
