"""What a user gets from `SymbolicRegressor`, and its place in scikit-learn."""

import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from polyfunc import OutlierWarning, SymbolicRegressor
from tests.printed import sympy_values, text_values

pytestmark = pytest.mark.filterwarnings("error")


def fit(X, y, effort=0.1, **arguments):
    return SymbolicRegressor(effort=effort).fit(X, y, **arguments)


@pytest.fixture(scope="module")
def decay():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": rng.uniform(0, 5, 200), "noise": rng.normal(size=200)})
    return X, pd.Series(7.3 * np.exp(-0.83 * X.t) + rng.normal(0, 0.05, 200), name="count")


@pytest.fixture
def model(fitted):
    return pickle.loads(fitted)


@pytest.fixture(scope="module")
def fitted(decay):
    return pickle.dumps(fit(*decay))


@pytest.mark.filterwarnings("default")
@parametrize_with_checks([SymbolicRegressor(effort=0.005)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_in_a_cross_validated_pipeline(rng):
    X = rng.normal(size=(60, 2))
    pipeline = make_pipeline(StandardScaler(), SymbolicRegressor(effort=0.05))
    assert cross_val_score(pipeline, X, 3 * X[:, 0] - X[:, 1], cv=2).min() > 0.999999


def test_a_clone_finds_what_a_pickle_remembers(model, decay):
    X, y = decay
    np.testing.assert_array_equal(clone(model).fit(X, y).predict(X), model.predict(X))


def test_every_output_agrees_for_every_formula_on_the_front(model, decay):
    X, y = decay
    front = model.front_
    assert len(front) > 1
    assert front["size"].is_monotonic_increasing
    assert front.description_length[front.chosen].tolist() == [0]
    for row in front.to_dict("records"):
        predicted = model.select(row["size"]).predict(X)
        assert model.to_text() == row["formula"]
        assert f"count = {row['formula']}" in model.summary()
        assert model.front_.query("chosen")["size"].tolist() == [row["size"]]
        np.testing.assert_allclose(text_values(row["formula"], X), predicted, 1e-10)
        np.testing.assert_allclose(sympy_values(model.to_sympy(), X), predicted, 1e-10)
        assert row["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)), rel=1e-6)
        assert row["r2"] == pytest.approx(model.score(X, y), abs=1e-6)


def test_selecting_a_size_that_the_front_lacks(model):
    with pytest.raises(ValueError, match="no formula of size 199"):
        model.select(199)


def test_the_derivation_leads_from_the_table_to_each_formula(model):
    graph = model.derivation_
    assert nx.is_directed_acyclic_graph(graph)
    assert set(model.front_.formula) <= nx.descendants(graph, "table")
    assert all(move for _, _, move in graph.edges(data="move"))


@pytest.mark.parametrize("weighted", [False, True])
def test_constants_and_their_errors_match_scipy(weighted, decay, rng):
    X, y = decay
    weights = rng.uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    values, covariance = curve_fit(
        lambda t, a, b: a * np.exp(b * t), X.t, y, (7, -1), sigma=weights**-0.5
    )
    errors, freedom = np.sqrt(covariance.diagonal()), len(y) - 2
    table = fit(X, y, sample_weight=weights).coefficients_
    np.testing.assert_allclose(table.value, values, 1e-6)
    np.testing.assert_allclose(table.std_error, errors, 1e-4)
    np.testing.assert_allclose(table.t, values / errors, 1e-4)
    np.testing.assert_allclose(table.p, 2 * stats.t.sf(table.t.abs(), freedom))
    interval = stats.t.interval(0.95, freedom, values, errors)
    np.testing.assert_allclose([table.ci_low, table.ci_high], interval, 1e-5)


def test_rows_without_weight_have_no_say(rng):
    X = rng.uniform(1, 5, (60, 1))
    spoiled = np.arange(60) < 20
    y = np.where(spoiled, 100, 3 * X[:, 0] ** 2)
    assert fit(X, y, sample_weight=~spoiled).to_text() == "3*x0**2"


def test_neither_threads_nor_row_order_change_the_answer(rng):
    X = rng.uniform(1, 3, (300, 3))
    y = np.sin(X[:, 0] * X[:, 1]) / (1 + X[:, 2] ** 1.3) + rng.normal(0, 0.02, 300)
    expected, order = fit(X, y).front_, rng.permutation(300)
    for other in (SymbolicRegressor(effort=0.1, n_jobs=3).fit(X, y), fit(X[order], y[order])):
        pd.testing.assert_frame_equal(other.front_, expected, check_exact=True)


@pytest.mark.parametrize(
    ("scale", "noise", "is_recognised"),
    [(2 * np.pi, 0, True), (2 * np.pi, 1e-3, True), (2 * np.pi, 1, False), (6.281, 1e-3, False)],
)
def test_pi_is_recognised_only_where_the_data_supports_it(scale, noise, is_recognised, rng):
    X = rng.uniform(1, 5, (100, 1))
    text = fit(X, scale * X[:, 0] + rng.normal(0, noise, 100)).to_text()
    assert (text == "2*pi*x0") if is_recognised else (text[:2] == "6." and text[-3:] == "*x0")


def test_a_threshold_has_a_profile_interval(rng):
    X = rng.uniform(0, 10, (200, 1))
    model = fit(X, np.where(X[:, 0] > 6.3, 4.7, 1.2) + rng.normal(0, 0.3, 200), effort=1)
    (cut,) = model.coefficients_.query("std_error != std_error").itertuples()
    assert 6 < cut.ci_low < 6.3 < cut.ci_high < 6.6
    assert cut.ci_low < cut.value < cut.ci_high


def test_categories_and_booleans_enter_as_conditions(rng):
    X = pd.DataFrame({"x": rng.uniform(1, 5, 90), "metal": rng.choice(["tin", "lead", "zinc"], 90)})
    X["wet"] = rng.random(90) < 0.5
    y = 2.3 * X.x * (X.metal == "tin") + 1.7 * X.wet
    model = fit(X, y, effort=0.3)
    assert 'metal = "tin"' in model.to_text()
    assert "if(wet" in model.to_text()
    np.testing.assert_allclose(model.predict(X), y, atol=1e-9)
    np.testing.assert_allclose(text_values(model.to_text(), X), y, atol=1e-9)


def test_outside_the_domain_is_nan_with_one_warning(rng):
    X = pd.DataFrame({"mass": rng.uniform(0.2, 9, 50)})
    model = fit(X, 3 * np.log(X.mass))
    with pytest.warns(RuntimeWarning, match="2 of 3 rows.*mass to be positive") as caught:
        predicted = model.predict(pd.DataFrame({"mass": [-1.0, np.e, 0.0]}))
    assert len(caught) == 1
    np.testing.assert_allclose(predicted, [np.nan, 3, np.nan])


def test_max_size_limits_the_whole_front(decay):
    assert SymbolicRegressor(effort=0.05, max_size=4).fit(*decay).front_["size"].max() <= 4


def test_constant_duplicate_and_irrelevant_columns_are_left_out(rng):
    x, other = rng.uniform(1, 5, (2, 80))
    X = pd.DataFrame({"zero": 0.0, "fixed": 9.81, "x": x, "copy": x, "other": other})
    assert fit(X, 3 * x**2).to_text() == "3*x**2"
    assert fit(X[["zero", "fixed"]], x).predict(X) == pytest.approx(x.mean(), rel=1e-3)


@pytest.mark.parametrize("value", [0.0, 4.2, -1e25, 1e-25])
def test_a_constant_target(value, rng):
    X = rng.normal(size=(20, 2))
    model = fit(X, np.full(20, value))
    assert float(model.to_text()) == value
    assert (model.predict(X) == value).all()
    assert "nan" not in model.summary().lower()


def test_noise_gets_no_formula(rng):
    assert fit(rng.normal(size=(50, 3)), rng.normal(size=50)).program_.size == 1


@pytest.mark.parametrize("count", range(1, 7))
def test_very_few_rows(count):
    x = np.array([1.3, 2.9, 0.7, 4.1, 5.3, 3.7])[:count]
    model = fit(x[:, None], 2.7 * x**2)
    assert np.isfinite(model.predict(x[:, None])).all()
    assert model.to_text() in model.summary()
    assert count < 4 or model.to_text() == "2.7*x0**2"


@pytest.mark.parametrize("input_scale", [1e-25, 1, 1e25])
@pytest.mark.parametrize("target_scale", [1e-25, 1e25])
def test_extreme_magnitudes(input_scale, target_scale, rng):
    X = rng.uniform(1, 5, (100, 2))
    y = 1.7 * target_scale * X[:, 0] / (2.3 + X[:, 1])
    model = fit(X * input_scale, y, effort=0.3)
    np.testing.assert_allclose(model.predict(X * input_scale), y, 1e-9)
    assert len(model.coefficients_) == 2, model.to_text()


def test_names_that_mean_something_elsewhere(rng):
    X = pd.DataFrame(rng.uniform(1, 3, (60, 5)), columns=["N", "E", "lambda", "exec", "growth %"])
    model = fit(X, X.prod(axis=1))
    assert model.to_text() == "N*E*lambda*exec*`growth %`"
    assert model.to_latex() == r"N \, E \, \lambda \, \text{exec} \, \text{growth \%}"
    np.testing.assert_allclose(sympy_values(model.to_sympy(), X), model.predict(X))


@pytest.mark.parametrize(
    ("x", "y", "weights", "message"),
    [
        ([], [], None, "no rows"),
        ([1, 2, 3], [1, 2], None, "3 rows.*'period' has 2"),
        ([1, np.inf, 3], [1, 2, 3], None, "Row 1 of column 'mass' is infinite"),
        ([1, 2, 3], [1, 2, -np.inf], None, "Row 2 of the target 'period' is infinite"),
        ([1, 2, 3], [1, np.nan, 3], None, "Row 1 of the target 'period' is missing"),
        ([1, 2, "n/a"], [1, 2, 3], None, "'mass' must hold numbers.*'n/a'"),
        ([1, 2, 3], [1, 2, 3], [1, -1, 1], "Row 1 of sample_weight is negative"),
    ],
)
def test_bad_input_names_the_column_and_the_cause(x, y, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(pd.DataFrame({"mass": x}), pd.Series(y, name="period"), sample_weight=weights)


def test_predict_finds_columns_by_name(model, decay):
    X, _ = decay
    np.testing.assert_array_equal(model.predict(X[["noise", "t"]]), model.predict(X))
    with pytest.raises(ValueError, match=r"lacks the column 't'.*'time'"):
        model.predict(X.rename(columns={"t": "time"}))


def test_a_target_that_is_one_of_the_columns(rng):
    X = pd.DataFrame({"year": np.arange(1990.0, 2020), "other": rng.normal(size=30)})
    assert fit(X, X.year).to_text() == "year"


@pytest.mark.parametrize("seed", range(4))
def test_an_outlier_in_noise_gets_no_formula(seed):
    rng = np.random.default_rng(seed)
    with pytest.warns(OutlierWarning):
        model = fit(rng.uniform(1, 2, (100, 3)), rng.standard_cauchy(100), effort=0.05)
    assert model.program_.size == 1, model.to_text()


@pytest.mark.parametrize(
    ("input_scale", "target_scale", "name"), [(1e-160, 1, "mass"), (1, 1e-170, "period")]
)
def test_magnitudes_whose_squares_underflow_are_refused(input_scale, target_scale, name, rng):
    x = rng.uniform(1, 5, 30)
    with pytest.raises(ValueError, match=f"'{name}'"):
        fit(pd.DataFrame({"mass": input_scale * x}), pd.Series(target_scale * x**2, name="period"))


def test_a_fit_is_silent_and_leaves_the_slow_imports_alone(model):
    script = (
        "import sys, polyfunc;"
        "polyfunc.SymbolicRegressor().fit([[1], [2], [3], [5], [8]], [1, 4, 9, 25, 64]).summary();"
        "print(*{'sympy', 'networkx', 'matplotlib', 'pint'} & set(sys.modules), end='')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    # An empty stderr also shows that the kernels which `model` compiled came from the disk.
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_step_whose_imitations_overflow(rng):
    X = rng.uniform(0, 10, (200, 1))
    y = np.where(X[:, 0] > 6.3, 4.7, 1.2) + rng.normal(0, 0.3, 200)
    assert fit(X, y, effort=0.3).score(X, y) > 0.95


def test_a_rare_category_survives_sampling(rng):
    X = pd.DataFrame({"x": rng.uniform(1, 5, 100_000), "kind": "common"})
    X.loc[:19, "kind"] = "rare"
    y = 2.7 * X.x + 4.3 * (X.kind == "rare")
    np.testing.assert_allclose(SymbolicRegressor().fit(X, y).predict(X[:30]), y[:30])
