import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from polyfunc import SymbolicClassifier, permutation_test
from polyfunc.discovery import rules
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.parser import parse


def fit(X, y, **options):
    return SymbolicClassifier(**{"effort": 0.02, **options}).fit(X, y)


def frame(values):
    return pd.DataFrame(values, columns=list("abcdef")[: values.shape[1]])


def logistic_table(rng, rows, intercept=-1.0):
    X = frame(rng.normal(size=(rows, 3)))
    shares = expit(2 * X.a - X.b + intercept).to_numpy()
    return X, rng.random(rows) < shares, shares


def wedges(rng, rows=400):
    """Three classes that meet at a point, so that none can be cut off by a line."""
    X = frame(rng.normal(size=(rows, 2)))
    return X, np.argmax([X.a, X.b, -X.a - X.b], axis=0)


def mixed_table(rng, rows=300):
    X = frame(rng.normal(size=(rows, 2)).round(1))
    X["kind of"] = rng.choice(["p", "q", 'r"'], rows)
    odds = 3 * X.a + 2 * X.b - 4 * (X["kind of"] == 'r"') + rng.logistic(size=rows)
    X.loc[::10, "a"] = np.nan
    return X, np.where(odds > 0, "yes", "no")


def read_aloud(model, X):
    """Classify by the printed text alone."""
    columns, lines = model.schema_.encode(X), model.to_text()
    lines = re.sub(r"\n +(?=[-+<>] )", " ", lines).splitlines()

    def values(text):
        return evaluate(parse(text, model.schema_.columns), columns)

    if lines[0] == "the largest of":
        labels, scores = zip(*[line.split(": ", 1) for line in lines[1:]], strict=True)
        return np.array([json.loads(k) for k in labels])[np.argmax([*map(values, scores)], axis=0)]
    *steps, (last,) = (line.removeprefix("else ").split(" if ", 1) for line in lines)
    tests = [values(test) == 1 for _, test in steps]
    return np.select(tests, [json.loads(label) for label, _ in steps], json.loads(last))


@parametrize_with_checks([SymbolicClassifier(effort=0.001, max_size=12)])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["linear", "search", "auto"])
@pytest.mark.parametrize("table", [wedges, mixed_table])
def test_the_printed_rule_and_the_probabilities_agree_with_predict(rng, table, method):
    X, y = table(rng)
    model = fit(X, y, method=method)
    predicted = model.predict(X)
    assert np.mean(predicted == y) > 0.85
    np.testing.assert_array_equal(read_aloud(model, X), predicted.astype(str))
    if method == "auto":  # the paper's thresholds lie near even odds, but not at them
        np.testing.assert_array_equal(model.classes_[model.predict_proba(X).argmax(1)], predicted)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), predicted)
    np.testing.assert_allclose(model.confusion_, pd.crosstab(y, predicted))
    assert method in ("auto", model.method_)


def test_the_largest_function_wins_where_no_cascade_would_do(rng):
    X, y = wedges(rng)
    model = fit(X, y)
    assert not model.rule_.is_cascade
    assert model.score(*wedges(rng)) > 0.96
    assert model.to_latex().startswith(r"\operatorname{argmax}")
    indices = sympy.lambdify(["a", "b"], model.to_sympy())(X.a.to_numpy(), X.b.to_numpy())
    np.testing.assert_array_equal(indices, model.predict(X))


def test_a_middle_class_is_not_masked():
    x = np.r_[0:30, 40:70, 80:110]
    model = fit(frame(x[:, None]), np.repeat(["low", "middle", "high"], 30), method="linear")
    assert (model.training_accuracy_, model.complexity_) == (1, 4)
    assert fit(*load_iris(return_X_y=True), method="linear").training_accuracy_ > 0.95


@pytest.mark.parametrize(
    ("truth", "text"),
    [("a > 2 and b < 7", "a > 2.5 and b < 6.5"), ("a < 2 or c > 6", "a < 1.5 or c > 6.5")],
)
def test_logical_rules_come_out_as_such(rng, truth, text):
    X = frame(rng.integers(0, 10, (300, 3)))
    model = fit(X, X.eval(truth))
    assert model.to_text() == f'"True" if {text}\nelse "False"'
    assert model.complexity_ == 4


def test_a_single_category_is_a_plain_test():
    X = pd.DataFrame({"colour": ["red", "green", "blue"] * 20})
    model = fit(X, X.colour == "red", method="linear")
    assert model.to_text() == '"True" if colour = "red"\nelse "False"'


@pytest.mark.parametrize("truth", ["a*b > 0", "a**2 + b**2 < 2", "sin(3*a) > b"])
def test_the_search_finds_curved_boundaries(rng, truth):
    X, new = (frame(rng.uniform(-2, 2, (300, 3))) for _ in range(2))
    model = fit(X, X.eval(truth), effort=0.6)
    assert model.score(new, new.eval(truth)) > 0.96
    assert model.complexity_ < 12


def test_noise_gets_chance_accuracy_on_held_out_rows(rng):
    models = [fit(frame(rng.normal(size=(100, 6))), np.arange(100) % 2) for _ in range(10)]
    assert np.mean([model.held_out_accuracy_ for model in models]) < 0.54
    assert np.median([model.complexity_ for model in models]) == 0


def test_the_threshold_makes_the_fewest_errors(rng):
    X, y, _ = logistic_table(rng, 300)
    model = fit(X, y, method="linear")
    scores = evaluate(model.rule_.branches[0].score, model.schema_.encode(X))
    assert model.score(X, y) == max(np.mean((scores > cut) == y) for cut in scores)


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"costs": [[0, 1], [5, 0]]}])
def test_probabilities_are_calibrated_whatever_the_costs(rng, options):
    X, y, shares = logistic_table(rng, 3000, intercept=-2)
    model = fit(X, y, **options)
    assert np.abs(model.predict_proba(X)[:, 1] - shares).mean() < 0.02
    break_even = model.costs_[0, 1] / model.costs_.sum()
    assert np.mean(model.predict(X) == (shares > break_even)) > 0.93


def test_a_dear_mistake_among_three_classes_is_avoided(rng):
    X, y = wedges(rng)
    X += rng.normal(size=X.shape) / 2
    plain, wary = (fit(X, y, costs=costs).confusion_ for costs in (None, {(0, 1): 20}))
    assert wary[0, 1] < plain[0, 1] / 3


def test_standard_errors_match_the_spread_of_the_constants(rng):
    tables = [fit(*logistic_table(rng, 400)[:2], method="linear").coefficients_ for _ in range(25)]
    values, errors = np.array([table.iloc[0, :2] for table in tables]).T
    assert errors.mean() == pytest.approx(values.std(), rel=0.35)


@pytest.mark.parametrize(
    "labels",
    [["b", "a"], [True, False], [7, -3], [0.5, 1.5], pd.to_datetime(["2020-01-01", "2021-01-01"])],
)
def test_any_label_type(labels):
    X, y = np.arange(20.0)[:, None], pd.Series(labels).repeat(10)
    predicted = fit(X, y).predict(X)
    assert predicted.dtype == y.to_numpy().dtype
    np.testing.assert_array_equal(predicted, y)


def test_gaps_and_unseen_categories_have_a_stated_result(rng):
    X, y = mixed_table(rng)
    model = fit(X, y, method="linear")
    for phrase in ("fillna(a, ", "Where a is missing", "did not see", "Held-out accuracy: 0."):
        assert phrase in model.summary()
    assert model.confusion_.sum() == len(X)
    with pytest.warns(UserWarning, match="did not see"):
        unseen = model.predict(X.assign(**{"kind of": "new"}))
    np.testing.assert_array_equal(unseen, model.predict(X.assign(**{"kind of": "p"})))


def test_a_rule_has_an_answer_at_zero_and_past_the_range(rng):
    X = frame(np.exp(2 * rng.normal(size=(300, 2))))
    model = fit(X, X.a * X.b**2 > 5)
    new = frame(np.array([[0.0, 1.0], [-1.0, -1.0], 2 * X.max()]))
    assert model.predict(new).tolist() == [False, False, True]


def test_the_answer_depends_on_neither_jobs_nor_row_order(rng):
    X = frame(rng.uniform(-2, 2, (200, 2)))
    y = X.eval("sin(3*a) > b")
    assert fit(X, y, effort=0.3).summary() == fit(X[::-1], y[::-1], effort=0.3, n_jobs=2).summary()


def test_an_interrupt_keeps_the_best_rule_so_far(rng, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(rules, "_searched_terms", interrupted)
    with pytest.warns(UserWarning, match="Interrupted"):
        model = fit(*wedges(rng))
    assert model.training_accuracy_ > 0.95
    assert "Held-out accuracy: not measured" in model.summary()


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.arange(60) / 7, {}, "is continuous"),
        (np.arange(60), {}, "60 classes"),
        ([None, "a", "b"] * 20, {}, "Row 0 of the target"),
        (["a", "b"] * 30, {"class_weight": {"c": 2}}, "class_weight names 'c'"),
        (["a", "b"] * 30, {"costs": {("a", "b"): -1}}, "not negative"),
        (["a", "b"] * 30, {"costs": np.ones((2, 2))}, "right answer"),
        (["a", "b"] * 30, {"costs": np.zeros((3, 3))}, "a row and a column"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        fit(np.arange(60.0)[:, None], y, **options)


@pytest.mark.parametrize("method", ["linear", "auto"])
def test_permutation_test(rng, method):
    X, y, _ = logistic_table(rng, 100)
    model = fit(X, y, method=method)
    result = permutation_test(model, X, y, n_permutations=9, effort=0.01, n_jobs=1)
    assert result.p_value == 0.1
    assert len(set(result.null_errors)) == 9
    assert "Permutation test: p = 0.1" in model.summary()
