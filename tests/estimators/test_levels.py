"""Constants that have a value for each level of a category: given, found, saved and shown."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import polyfunc
from polyfunc import SymbolicRegressor, fit_formula
from polyfunc.language.program import lookups_of
from polyfunc.storage.programs import ProgramReader, ProgramWriter
from tests.export.exported import AWKWARD, having, predicted, python_of

DECAY = "a[g]*exp(-k*x)"
AMPLITUDES = np.array([3.0, 7, 4, 9, 5, 6])


def curves(law, rows=20, noise=0.05, labels="abcdef"):
    rng = np.random.default_rng(0)
    level = np.repeat(np.arange(len(labels)), rows)
    x = np.tile(np.linspace(0, 10, rows), len(labels))
    X = pd.DataFrame({"x": x, "g": pd.Categorical(np.array([*labels])[level])})
    return X, law(x, level) + rng.normal(0, noise, len(x))


def decay(x, level):
    return AMPLITUDES[level] * np.exp(-0.3 * x)


@pytest.fixture(scope="module")
def given():
    return fit_formula(DECAY, *curves(decay))


@pytest.fixture(scope="module")
def found():
    return SymbolicRegressor(effort=0.3).fit(*curves(decay))


def test_a_balanced_layout_agrees_with_the_analysis_of_variance():
    X, y = curves(lambda x, level: AMPLITUDES[level], rows=5, noise=2.0)
    model = fit_formula("m[g]", X, y)
    means, within = y.reshape(6, 5).mean(axis=1), y.reshape(6, 5).var(axis=1, ddof=1).mean()
    between = means.var(ddof=1) - within / 5
    pooled = y.mean() + between / means.var(ddof=1) * (means - y.mean())
    (node,) = lookups_of(model.program_)
    np.testing.assert_allclose(node.values, pooled, rtol=0.01)
    assert node.spread == pytest.approx(np.sqrt(between), rel=0.01)
    assert model.coefficients_.std_error["m"] == pytest.approx(stats.sem(means), rel=0.01)
    covariance = within * np.eye(5) + between
    marginal = stats.multivariate_normal(np.full(5, y.mean()), covariance).logpdf(y.reshape(6, 5))
    assert model.log_likelihood_ == pytest.approx(marginal.sum(), abs=0.05)


def test_each_level_has_a_row_and_the_summary_has_their_spread(given):
    rows = given.coefficients_.loc[[f"a[{label}]" for label in "abcdef"]]
    assert (abs(rows.value - AMPLITUDES) < 3 * rows.std_error).all()
    assert "a varies between the 6 levels of g with a standard deviation of 2.1" in given.summary()
    assert given.program_.size == fit_formula("a*exp(-k*x)", *curves(decay)).program_.size


def test_an_unseen_level_gets_the_population_with_a_wider_interval(given):
    with pytest.warns(UserWarning, match="population's value"):
        band = given.confidence_interval(pd.DataFrame({"x": [0.0, 0.0], "g": ["a", "new"]}))
    assert band.value[1] == pytest.approx(given.coefficients_.value["a"])
    assert band.std_error[0] == pytest.approx(given.coefficients_.std_error["a[a]"])
    assert band.std_error[1] == pytest.approx(AMPLITUDES.std(ddof=1) * np.sqrt(7 / 6), rel=0.02)


def test_a_thousand_levels():
    rng = np.random.default_rng(0)
    level, x = np.repeat(np.arange(1000), 10), np.tile(np.linspace(0, 5, 10), 1000)
    a, k, c = rng.normal([5, 1, 2], [1, 0.2, 0.5], (1000, 3))[level].T
    X = pd.DataFrame({"x": x, "g": pd.Categorical(level)})
    y = a * np.exp(-k * x) + c + rng.normal(0, 0.1, len(x))
    model = fit_formula("a[g]*exp(-k[g]*x) + c[g]", X, y)
    spreads = [node.spread for node in lookups_of(model.program_)]
    np.testing.assert_allclose(spreads, [1, 0.2, 0.5], rtol=0.08)
    assert model.outliers_.empty
    np.testing.assert_array_equal(having(model, model.to_text()).predict(X), model.predict(X))


def test_starts_are_found_where_the_levels_share_no_curve():
    places = np.array([2, 3, 5, 8, 6.5, 4])
    X, y = curves(lambda x, level: 2 * np.exp(-2 * (x - places[level]) ** 2), rows=40)
    (node,) = lookups_of(fit_formula("a*exp(-k*(x - m[g])**2)", X, y).program_)
    np.testing.assert_allclose(node.values, places, atol=0.05)


def test_counts():
    X, _ = curves(decay, rows=60)
    y = np.random.default_rng(0).poisson(20 * decay(X.x, X.g.cat.codes))
    (node,) = lookups_of(fit_formula(DECAY, X, y, loss="poisson").program_)
    np.testing.assert_allclose(node.values, 20 * AMPLITUDES, rtol=0.1)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("a[x]*x", {}, "does not hold categories"),
        ("a[nothing]*x", {}, "expected the name of a column of categories"),
        ("x[g]", {}, "only a constant has a value for each level"),
        ("a[g]*x + a", {}, r"the same \[category\], or none"),
        ("a[g]*x + b[h]", {}, "only one category"),
        ("a[same]*x", {}, "has only one level"),
        ("if(x > t[g], a, b)", {}, "A threshold cannot"),
        ('a[g]*x where a = {"z": 1, else: 2}', {}, "has no 'z'"),
        ("a[g]*x where b = {else: 2}", {}, "expected a constant that has"),
        (DECAY, {"bounds": {"k": (0, 1)}}, "cannot be fitted with bounds"),
        (DECAY, {"robust_errors": True}, "cannot be fitted with robust_errors"),
        (DECAY, {"sigma": np.eye(120) + 0.1}, "cannot be fitted with correlated errors"),
    ],
)
def test_what_is_not_supported_is_refused(formula, options, message):
    X, y = curves(decay)
    with pytest.raises(ValueError, match=message):
        fit_formula(formula, X.assign(h=X.g, same="z"), y, **options)


def test_a_template_has_them_and_searches_for_the_common_curve(tmp_path):
    def law(x, level):
        return AMPLITUDES[level] * x / (2 + x)

    X, y = curves(law, noise=0.02)
    model = SymbolicRegressor(template="a[g]*f(x)", effort=0.3).fit(X, y)
    beyond = X.assign(x=3 * X.x)
    np.testing.assert_allclose(model.predict(beyond), law(beyond.x, X.g.cat.codes), atol=0.05)
    assert model.program_.size <= 9 and model.coefficients_.std_error.notna().all()
    assert model.unidentified_ == [["a", "the scale of f"]]
    model.save(tmp_path / "model.json")
    assert polyfunc.load(tmp_path / "model.json").summary() == model.summary()


def test_they_carry_units():
    model = SymbolicRegressor(effort=0.3, units={"x": "s", "y": "m"}).fit(*curves(decay))
    (amplitude,) = lookups_of(model.program_)
    assert model.coefficients_.unit[f"{amplitude.name}[c]"] == "m"


@pytest.mark.parametrize(("tiers", "distinct"), [(np.arange(24) % 3, 3), (np.arange(24), 24)])
def test_levels_that_do_not_differ_share_a_value(tiers, distinct):
    amplitudes = np.random.default_rng(1).uniform(3, 9, 24)[tiers]
    labels = [f"s{number:02}" for number in range(24)]
    X, y = curves(lambda x, level: amplitudes[level] * np.exp(-0.3 * x), labels=labels)
    (amplitude,) = lookups_of(SymbolicRegressor(effort=0.3).fit(X, y).program_)
    assert len(set(amplitude.values)) == distinct
    np.testing.assert_allclose(amplitude.values, amplitudes, atol=0.1)


def test_only_the_population_has_derived_quantities(given):
    assert given.derived("2*a").std_error == pytest.approx(2 * given.coefficients_.std_error["a"])
    with pytest.raises(ValueError, match="not the values of single levels"):
        given.derived("a[b]/a[c]")


def test_labels_stay_text():
    X, y = curves(lambda x, level: level + x, rows=4, labels=AWKWARD)
    model = fit_formula("c[g] + b*x", X, y)
    np.testing.assert_allclose(python_of(model)(X), model.predict(X))
    np.testing.assert_array_equal(predicted(having(model, model.to_text()), X), model.predict(X))
    assert r"\input" not in model.to_latex() and r"\begin{array}" in model.to_latex()


def test_a_search_frees_only_the_constant_that_differs(found):
    (node,) = lookups_of(found.program_)
    assert (abs(node.values - AMPLITUDES) < 3 * found.coefficients_.std_error.iloc[-6:]).all()
    assert "Shape: exponential decay" in found.summary()


def test_a_search_frees_nothing_where_the_levels_agree():
    X, y = curves(lambda x, level: decay(x, 0))
    assert not lookups_of(SymbolicRegressor(effort=0.3).fit(X, y).program_)


def test_a_search_finds_a_form_that_fits_no_pooled_curve():
    frequencies = np.array([1, 1.7, 2.3, 2.9])
    X, y = curves(lambda x, level: 2 * np.sin(frequencies[level] * x + 0.5), 40, labels="abcd")
    (node,) = lookups_of(SymbolicRegressor().fit(X, y).program_)
    np.testing.assert_allclose(abs(node.values), frequencies, rtol=0.02)


def test_a_constant_that_follows_a_property_becomes_a_formula():
    weights = np.array([1, 2, 3.5, 5, 6, 8])
    X, y = curves(lambda x, level: AMPLITUDES[level] * np.exp(-0.1 * weights[level] * x), 40)
    model = SymbolicRegressor(effort=0.5).fit(X.assign(w=weights[X.g.cat.codes]), y)
    (node,) = lookups_of(model.program_)
    np.testing.assert_allclose(node.values, AMPLITUDES, rtol=0.05)
    assert "w*x" in model.to_text()


def test_a_group_by_column_indexes_constants():
    model = SymbolicRegressor(effort=0.3, group_by="g").fit(*curves(decay))
    assert [node.column.name for node in lookups_of(model.program_)] == ["g"]


def test_saving(found, tmp_path):
    X, path = curves(decay)[0], tmp_path / "model.json"
    found.save(path)
    loaded = polyfunc.load(path)
    assert loaded.summary() == found.summary()
    pd.testing.assert_frame_equal(loaded.prediction_interval(X), found.prediction_interval(X))


def test_a_saved_table_must_suit_its_category(given):
    columns, (node,) = given.schema_.columns, lookups_of(given.program_)
    saved = ProgramWriter(columns)(node.at_values(1.0, node.values[1:]))
    with pytest.raises(ValueError, match="one value for each level"):
        ProgramReader(columns, [], [])(saved)


def test_a_comparison_counts_a_spread_as_one_constant():
    table = polyfunc.compare([DECAY, "a[g]*exp(-k[g]*x)", "a*exp(-k*x)"], *curves(decay))
    assert table.constants.to_dict() == {0: 3, 1: 4, 2: 2} and table.index[-1] == 2


def test_the_plot_has_a_panel_for_each_level(found):
    figure = found.plot("fit", *curves(decay))
    assert [axes.get_title("left") for axes in figure.axes] == [f"g {label}" for label in "abcdef"]


def test_a_search_with_two_categories_keeps_the_tables_of_a_formula_to_one():
    rng = np.random.default_rng(2)
    plot, batch = rng.integers(8, size=160), rng.integers(5, size=160)
    X = pd.DataFrame(
        {
            "x": rng.uniform(1, 5, 160),
            "plot": [f"p{level}" for level in plot],
            "batch": [f"b{level}" for level in batch],
        }
    )
    y = rng.normal(3, 1, 8)[plot] * X.x + rng.normal(0, 1, 5)[batch] + rng.normal(0, 0.2, 160)
    model = SymbolicRegressor(effort=0.3).fit(X, y)
    assert model.score(X, y) > 0.95
    for finalist in model.result_.front:  # a model, which pools nothing, may have tables of both
        categories = {node.column for node in lookups_of(finalist.estimate.program)}
        assert len(categories) <= 1 or finalist.estimate.levels is None
