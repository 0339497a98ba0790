"""Models and rules as an analyst reads, checks and deploys them."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy
from click.testing import CliRunner
from scipy.special import expit, logit, softmax
from sklearn import metrics

import polyfunc
from polyfunc import Constraints, SymbolicClassifier, SymbolicRegressor
from polyfunc.classify.metrics import performance
from polyfunc.cli import main
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.parser import parse
from polyfunc.language.program import columns_of

QUICK = {"effort": 0.02}


def applicants(rows=1500, seed=0):
    """A table, and the sum of its effects: a curve, a kink, a product, levels and a gap."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 4, (rows, 4)), columns=["age", "debt", "term", "idle"])
    X["income"], X["town"] = rng.lognormal(3, 0.8, rows), rng.choice(list("ABCDEFG"), rows)
    effects = np.log(X.income) - 3 + X.age.clip(upper=1.5) - 0.4 * (X.debt - 2) * (X.term - 2)
    effects += 1.2 * X.town.isin(list("BDG")) - 1.5
    is_missing = rng.random(rows) < 0.12
    return X.assign(income=X.income.mask(is_missing)), effects.mask(is_missing, -2.5), rng


@pytest.fixture(scope="module")
def priced():
    X, effects, rng = applicants()
    y = np.exp(5 + 0.5 * effects + rng.normal(0, 0.25, len(X))).rename("price")
    return SymbolicRegressor(**QUICK).fit(X, y), X, y


@pytest.fixture(scope="module")
def approved():
    X, effects, rng = applicants()
    y = pd.Series(np.where(rng.random(len(X)) < expit(1.5 * effects), "yes", "no"), name="approved")
    return SymbolicClassifier(**QUICK).fit(X, y), X, y


@pytest.fixture(scope="module")
def graded():
    X, effects, rng = applicants(600)
    chances = softmax([0 * effects, effects, X.debt - 2], axis=0)
    y = pd.Series(list("abc")).iloc[(rng.random(600) > chances.cumsum(axis=0)).sum(axis=0)]
    return SymbolicClassifier(**QUICK, class_weight={"b": 3}).fit(X, y.values), X, y.values


@pytest.fixture(params=["priced", "approved", "graded"])
def each(request):
    return request.getfixturevalue(request.param)


def in_sqlite(sql, X):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("data", database)
        return pd.read_sql(f"SELECT {sql} FROM data", database).to_numpy()


def test_terms_are_short_and_have_a_value_on_any_ordinary_row(each):
    model, X, _ = each
    for term in (term for score in model._subject().scores for term in score.form.terms):
        assert term.size <= 15
        assert 1 <= len(columns_of(term)) <= 3
    numbers = X.columns.drop("town")
    for value in (0.0, -1.0, 1.3 * X[numbers].max()):
        odd = X[:20].copy()
        odd[numbers] = X[numbers][:20].fillna(0) * 0 + value
        assert np.isfinite(getattr(model, "predict_proba", model.predict)(odd)).all()


def test_a_price_multiplies_and_prints_a_term_to_a_line(priced):
    model, X, _ = priced
    text, terms = model.to_text(), model.terms_
    assert text.startswith("exp(\n")
    assert '"B" or "D" or "G"' in text or '"A" or "C" or "E" or "F"' in text
    assert terms.importance.is_monotonic_decreasing
    lines = [line.strip().lstrip("+- ") for line in text.splitlines()[1 : len(terms) + 1]]
    assert sorted(lines) == sorted(name.lstrip("-") for name in terms.index)
    read = parse(text, model.schema_.columns)
    np.testing.assert_allclose(evaluate(read, model.schema_.encode(X)), model.predict(X))


def test_the_held_out_error_is_that_on_new_rows(priced):
    model, _, _ = priced
    X, effects, rng = applicants(4000, seed=1)
    y = np.exp(5 + 0.5 * effects + rng.normal(0, 0.25, len(X)))
    assert model.held_out_r2_ == pytest.approx(model.score(X, y), abs=0.06)
    assert "Held-out RMSE" in model.summary()
    band = model.prediction_interval(X)
    assert np.mean((band.low < y) & (y < band.high)) == pytest.approx(0.95, abs=0.03)


def test_a_laws_held_out_error_leaves_one_row_out(rng):
    X = rng.uniform(1, 5, (40, 1))
    y = 3.3 * X[:, 0] + 7.7 + rng.normal(0, 0.5, 40)
    model = SymbolicRegressor(method="linear", loss="squared").fit(X, y)
    press = sm.OLS(y, sm.add_constant(X)).fit().get_influence().resid_press
    assert model.held_out_rmse_ == pytest.approx(np.sqrt(np.mean(press**2)), rel=1e-3)


def test_a_gap_is_a_signal_of_its_own(approved):
    model, X, _ = approved
    assert any("`income is missing`" in name for name in model.terms_.index)
    pair = X[:1].iloc[[0, 0]].assign(income=[np.nan, X.income.median()], town="B")
    missing, typical = model.predict_proba(pair)[:, 1]
    assert missing < typical / 2


def test_contributions_add_up(priced, approved, graded):
    model, X, _ = priced
    np.testing.assert_allclose(model.contributions(X).sum(axis=1), model.predict(X))
    model, X, _ = approved
    parts = model.contributions(X)
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(X)[:, 1]), atol=1e-8)
    np.testing.assert_allclose(parts.drop(columns="baseline").mean(), 0, atol=1e-9)
    model, X, _ = graded
    scores = model.contributions(X).T.groupby(level="class").sum().T
    np.testing.assert_allclose(softmax(scores, axis=1), model.predict_proba(X))


def test_probabilities_add_up_to_the_classes_whatever_their_weights(approved, graded):
    for model, X, y in (approved, graded):
        counts = pd.Series(y).value_counts()[model.classes_]
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=0), counts, rtol=0.01)


def test_exports_agree_with_the_model(each):
    model, X, _ = each
    is_rule = hasattr(model, "classes_")
    options = {"output": "probability"} if is_rule else {}
    expected = model.predict_proba(X) if is_rule else model.predict(X)[:, None]
    exec(model.to_python(**options), names := {})
    np.testing.assert_allclose(names["predict"](X).reshape(expected.shape), expected)
    values = in_sqlite(model.to_sql(**options), X)
    np.testing.assert_allclose(values, expected[:, -values.shape[1] :])
    if is_rule:
        assert in_sqlite(model.to_sql(), X)[:, 0].tolist() == model.predict(X).tolist()
    else:
        symbols = list((expression := model.to_sympy()).free_symbols)
        cells = [X[s.name].to_numpy() if s.name in X else json.loads(s.name) for s in symbols]
        np.testing.assert_allclose(sympy.lambdify(symbols, expression)(*cells), expected[:, 0])


def test_a_saved_model_keeps_all_that_it_says(each, tmp_path):
    model, X, _ = each
    model.save(tmp_path / "model.json")
    loaded = polyfunc.load(tmp_path / "model.json")
    assert (loaded.summary(), loaded.to_words()) == (model.summary(), model.to_words())
    for name in ("terms_", "front_", "coefficients_"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(model, name))
    pd.testing.assert_frame_equal(loaded.contributions(X), model.contributions(X))


def test_the_report_leads_with_words_and_terms(approved, tmp_path):
    model, X, y = approved
    model.report(tmp_path / "page.html", X, y)
    page = (tmp_path / "page.html").read_text("utf-8")
    marks = ["depend mostly on", "held-out AUC", "Plot of the terms", "Odds ratio", "ROC curve"]
    places = [page.index(mark) for mark in marks]
    assert places == sorted(places)


def test_terms_have_the_tests_and_words_of_a_logistic_regression(rng):
    X = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"]).assign(
        c=rng.random(3000) < 0.3
    )
    y = rng.random(3000) < expit(0.2 * X.a - 0.6 * X.b + 0.5 * X.c)
    model = SymbolicClassifier(method="linear").fit(X, y)
    theirs = sm.Logit(y, sm.add_constant(X.astype(float))).fit(disp=0)
    terms = model.terms_.set_axis([next(c for c in "cba" if c in n) for n in model.terms_.index])
    np.testing.assert_allclose(np.log(terms.p), np.log(theirs.pvalues[terms.index]), rtol=0.1)
    assert terms.odds_ratio["c"] == pytest.approx(np.exp(theirs.params["c"]), rel=0.1)
    assert "Raising b from" in model.to_words()
    assert "divides the odds by" in model.to_words()


def test_a_scorecard_adds_up_to_the_odds(rng):
    X = pd.DataFrame({"town": rng.choice(list("ABCDE"), 2000), "owner": rng.random(2000) < 0.4})
    y = rng.random(2000) < expit(2 * X.town.isin(["A", "D"]) - X.owner - 0.5)
    model = SymbolicClassifier(**QUICK).fit(X, y)
    card = model.scorecard(points_to_double=50)
    for _, row in X.drop_duplicates().iterrows():
        cases = "always", f"owner = {str(row.owner).lower()}"
        applies = card.when.isin(cases) | card.when.str.contains(f"town = .*{row.town}")
        odds = model.decision_function(pd.DataFrame([row]))[0]
        assert card.points[applies].sum() == pytest.approx(50 * odds / np.log(2), abs=2)


def test_figures_are_those_of_scikit_learn(rng):
    labels, weights = rng.integers(0, 3, 300), rng.uniform(1, 2, 300)
    chances = softmax(rng.integers(0, 4, (3, 300)) + np.equal.outer(range(3), labels), axis=0)
    ours = performance(labels, weights, chances.argmax(axis=0), chances.round(12))
    given = {"sample_weight": weights}
    assert ours.log_loss == pytest.approx(metrics.log_loss(labels, chances.T, **given))
    areas = [metrics.roc_auc_score(labels == k, chances[k].round(12), **given) for k in range(3)]
    assert ours.auc == pytest.approx(np.mean(areas))


def test_a_rule_that_never_fires_says_so_and_ranks(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (3000, 3)), columns=list("abc"))
    model = SymbolicClassifier(**QUICK).fit(X, rng.random(3000) < expit(1.5 * X.a - 3.2))
    assert not model.predict(X).any()
    assert "never fires" in model.summary()
    assert model.held_out_auc_ > 0.65


def test_a_row_with_no_value_gets_no_class_in_any_export(rng):
    X = pd.DataFrame({"a": rng.uniform(1, 9, 80)})
    model = polyfunc.ConstrainedLeastSquaresClassifier("k*log(a) + b").fit(X, (X.a > 4) * 1)
    new = pd.DataFrame({"a": [0.0, 8.0]})
    with pytest.warns(RuntimeWarning, match="get no class"):
        assert model.predict(new).tolist() == [None, 1]
    with pytest.warns(RuntimeWarning, match="get no class"):
        assert np.isnan(model.predict_proba(new)[0]).all()
    exec(model.to_python(), names := {})
    assert names["predict"](new).tolist() == [None, 1]
    for output in ("prediction", "probability"):
        assert pd.isna(in_sqlite(model.to_sql(output=output), new)[:, 0]).tolist() == [True, False]


def test_a_limit_that_cuts_off_terms_is_stated(priced):
    model, X, y = priced
    short = SymbolicRegressor(**QUICK, max_size=20).fit(X, y)
    assert short.program_.size <= 20
    assert "max_size=20 cut off" in short.summary()
    assert "cut off" not in model.summary()


@pytest.mark.parametrize("estimator", [SymbolicClassifier, SymbolicRegressor])
def test_directions_hold_against_the_data(estimator):
    X, effects, rng = applicants(800)
    y = effects + np.sin(3 * X.idle) + rng.logistic(size=800)
    asked = Constraints(increasing=["idle", "debt"], excluded="income")
    model = estimator(**QUICK, constraints=asked)
    model.fit(X, y > 0 if estimator is SymbolicClassifier else y)
    assert "income" not in model.to_text()
    assert "age" in model.to_text()
    for name in asked.increasing:
        grids = (X[:40].assign(**{name: value}) for value in np.linspace(-1, 5, 25))
        values = [getattr(model, "decision_function", model.predict)(grid) for grid in grids]
        assert (np.diff(values, axis=0) > -1e-12).all()


def test_a_rule_can_be_shortened_and_resampled(approved):
    model, X, y = approved
    front = model.front_
    assert front["size"].is_monotonic_increasing
    assert front.log_loss.is_monotonic_decreasing
    short = polyfunc.SymbolicClassifier(**QUICK).fit(X[:400], y[:400])
    shares = short.stability(X[:400], y[:400], n_resamples=2)
    assert shares.share["town"] == 1
    assert short.select(0).complexity_ == 0


def test_a_rule_reads_a_series(rng):
    X = pd.DataFrame({"day": np.arange(300.0), "rain": rng.uniform(0, 1, 300)})
    y = (X.rain.shift(fill_value=0) > 0.6).rename("flood")
    model = SymbolicClassifier(**QUICK, order_by="day").fit(X, y)
    assert "lag(rain, 1)" in model.to_text()
    with pytest.warns(RuntimeWarning, match="earlier values"):
        assert model.predict(X).tolist() == [None, *y[1:]]
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("data", database)
        answers = pd.read_sql(model.to_sql(), database).prediction
    np.testing.assert_array_equal(answers, [np.nan, *y[1:]])


def test_a_rule_loops_over_a_vector_and_resumes(rng, tmp_path):
    X = pd.DataFrame(rng.uniform(0, 1, (300, 8))).add_prefix("v")
    y = X.max(axis=1) > 0.92
    options = {"vectors": {"v": list(X)}, "checkpoint": tmp_path / "run.json"}
    assert SymbolicClassifier(effort=0.3, **options).fit(X, y).training_accuracy_ > 0.99
    resumed = SymbolicClassifier(effort=1e-6, **options).fit(X, y)
    assert "v[i]" in resumed.to_text()
    assert resumed.runs_ == 2


def test_the_command_line_takes_costs_and_gives_probabilities(approved, tmp_path):
    _, X, y = approved
    table, saved = str(tmp_path / "loans.csv"), str(tmp_path / "rule.json")
    X.assign(approved=y)[:400].to_csv(table, index=False)

    def run(*words):
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    weights = "--cost", "no,yes=4", "--class-weight", "yes=2", "--increasing", "age"
    facts = json.loads(
        run("discover", table, "--effort", "0.02", *weights, "--save", saved, "--json")
    )
    assert facts["held_out_log_loss"] < facts["majority_log_loss"]
    model = polyfunc.load(saved)
    np.testing.assert_array_equal(model.costs_, [[0, 4], [2, 0]])
    chances = in_sqlite(run("explain", saved, "--sql", "--probability"), X)[:, 0]
    np.testing.assert_allclose(chances, model.predict_proba(X)[:, 1])
    assert run("explain", saved, "--scorecard").startswith("term,when,points\nbaseline,always,")
    assert "approved: baseline" in run("predict", saved, table, "--contributions")
