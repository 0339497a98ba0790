"""The NumPy function and the SQL, run against `predict`."""

import datetime
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import polyfunc
from polyfunc import SymbolicClassifier, fit_formula
from polyfunc.classify.rule import Branch, Rule
from polyfunc.extend import resolve_primitives
from polyfunc.language import standard
from polyfunc.language.loops import Element, Fold, Index, Kind, Recurrence
from polyfunc.language.parser import MAX_NESTING, parse
from polyfunc.language.program import Call, Level, Parameter, Product, Threshold
from polyfunc.language.types import Type
from tests.export.exported import (
    AWKWARD,
    assert_agrees,
    fitted,
    having,
    predicted,
    python_of,
    quoted,
)


def as_number(column):
    """Any input, as a number that shows its value."""
    if column.type is Type.NUMBER:
        return column
    test = Call(standard.equals, (column, Level(column, 0))) if column.levels else column
    return Call(standard.choose, (test, Parameter(2.0), Parameter(-3.0)))


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    numbers = {name: rng.uniform(0.5, 3, 30) for name in "xyz"}
    return fitted(pd.DataFrame(numbers).assign(flag=[True, False] * 15, kind=[*"abc"] * 10))


@pytest.fixture(scope="module")
def rough():
    """Integers, zeros, negatives, gaps and an unseen category."""
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "x": rng.integers(-2, 4, 60),
            "y": pd.array(rng.choice([None, 0, 1, 2, 3], 60), "Int64"),
            "z": rng.choice([np.nan, 0, -1.3, 0.4, 2.1], 60),
            "flag": pd.array(rng.choice([None, True, False], 60), "boolean"),
            "kind": rng.choice([None, "a", "b", "c", "new"], 60),
        }
    )


@pytest.mark.parametrize(
    "formula",
    [
        *("x/y", "1/2*x", "3", "2**if(flag, -1, 1)", "1/(if(flag, 1, 2) + if(x > 0, 1, 2))"),
        *("exp(-1/x)", "1/(1 + 2/x)", "tanh(log(y))", "exp(400*x)", "y**z", "atanh(x)"),
        *("if(not(sqrt(x) > 1), 1, 2)", "if(1/x > 5, 1, 2)", "fillna(z, -7)*x"),
        *(
            "exp(-400*x)*1e-200",
            "y**(300*x)",
            "1/exp(300*x)",
            "sin(1/x)",
            "x**(1/3)",
            "(-1/x)**-1.5",
            "z**0",
        ),
        *("if(1/x - 1/y > 0, 1, 2)", "asin(x) + acosh(z)", "exp(x)*exp(-700*y)/cosh(300*z)"),
        *("min(sqrt(x), y)", "max(1/x, z, -1)", "floor(z)/floor(x)", "round(x/2) + round(z)"),
        *("mod(x, y)", "mod(z, -0.3)", "mod(y, 0.1)", "sign(log(x))/(sign(y) + sign(z))"),
        *("floor(49*x/49)", "if(floor(0.3*y/0.1) < 3*y, 1, 2)", "floor(49*x*exp(0*y)/49)"),
        *("(1/x - 1/x)**-5", "(-9*y)**(301*x)"),
        *("erf(z*x)", "erf(1/x)", "gamma(x)", "gamma(z)", "1/gamma(90*x + 0.5)"),
        'if((flag or x > 1) and kind = "a", x, -y)',
    ],
)
def test_integers_infinities_and_domains(export, mixed, rough, formula):
    assert_agrees(export, having(mixed, formula), rough)


@pytest.mark.parametrize(
    "layer",
    [
        *("1 + 0.5*sin({})", "1/(2 + {})", "log(2 + exp(-z*abs({})))", "max(z, 1 - 0.5*{})"),
        *("if(flag or x > 0 and 1 - 2*{} < z, x, y)", "erf({})", "mod(z, 2 + {})", "1.1**{}"),
    ],
)
def test_the_deepest_formulas(export, mixed, rough, layer):
    formula = "x"
    for _ in range(MAX_NESTING // max(layer.count("("), 1)):
        formula = layer.format(formula)
    assert_agrees(export, having(mixed, formula), rough)


def test_the_longest_formula(export, mixed, rough):
    assert_agrees(export, having(mixed, "+".join(["x", *"1" * 1200])), rough)


@pytest.mark.parametrize("labels", [[1, 0], [2020, 2021], [0.5, "x"]])
def test_columns_whose_labels_are_not_text(export, labels, rng):
    table = pd.DataFrame(rng.uniform(1, 2, (9, 2)), columns=labels)
    assert_agrees(export, having(fitted(table), "`{}`/`{}`".format(*labels)), table)


def test_awkward_names_and_labels(export, rng):
    table = pd.DataFrame(rng.normal(size=(57, len(AWKWARD))), columns=AWKWARD)
    table["true"] = AWKWARD * 3
    model = fitted(table)
    total = " + ".join(f"{k + 2}*{quoted(name)}" for k, name in enumerate(AWKWARD))
    assert_agrees(export, having(model, total), table)
    kind = model.schema_.columns[-1]
    for index in range(len(AWKWARD)):
        test = Call(standard.equals, (kind, Level(kind, index)))
        choice = Call(standard.choose, (test, Parameter(1.0), Parameter(0.0)))
        assert_agrees(export, having(model, choice), table)


def test_dates_durations_and_coded_categories(export):
    table = pd.DataFrame(
        {
            "day": pd.date_range("2021-03-01 06:30", periods=12, freq="37h"),
            "zoned": [f"2020-01-{day:02}T10:00:00+02:00" for day in range(1, 13)],
            "clock": [datetime.time(hour, 5, 30) for hour in range(12)],
            "local": pd.date_range("2021-03-27", periods=12, freq="9h", tz="Europe/Oslo"),
            "date": [datetime.date(1960 + 7 * k, 2, 28) for k in range(12)],
            "span": pd.to_timedelta(np.arange(-3, 9) * 40000.5, "s"),
            "code": pd.Categorical([1, 2, 3] * 4),
            "padded": pd.Categorical(["01", "A", "B"] * 4),
            "answer": pd.Categorical([True, False] * 6),
            "gappy": ["u", None, "v"] * 4,
        }
    )
    model = fitted(table)
    later = table.assign(code=[1.0, 2.0, 7.0] * 4, padded=[1, 2, 3] * 4).mask(np.eye(12, 10) > 0)
    for column in model.schema_.columns:
        for rows in (table, later):
            assert_agrees(export, having(model, as_number(column)), rows)


def test_every_input_of_a_panel(export, rng):
    table = pd.DataFrame(
        {
            'g"': np.repeat(["a", "b", "c"], 10),
            "place": rng.uniform(0, 50, 30),
            "series": np.where(rng.random(30) < 0.2, np.nan, rng.normal(size=30)),
            "on": rng.random(30) < 0.5,
            "kind": rng.choice(["u", "v"], 30),
            "n": rng.normal(size=30),
        }
    ).sample(frac=1, random_state=0, ignore_index=True)
    model = fitted(table.drop(columns="n"), table.n, order_by="place", group_by='g"', target_lags=2)
    table.loc[3, "n"] = np.nan
    inputs = {column.name: column for column in model.structure_.inputs[:-1]}
    window = model.structure_.inputs[-1]
    smooth = Recurrence(inputs["series"], Parameter(0.3), True)
    for program in [
        *map(as_number, inputs.values()),
        smooth,
        Product((smooth, Recurrence(inputs["lag(n, 1)"], Parameter(-0.8), False))),
        Fold(Kind.MAX, range(3), (window,)),
        Fold(Kind.CHANGE, range(1, 3), (Product((window, window)),)),
    ]:
        assert_agrees(export, having(model, program), table)


def test_a_series_of_dates(export, rng):
    table = pd.DataFrame({"day": pd.date_range("2024-02-20", periods=40), "x": rng.normal(size=40)})
    model = fitted(table, table.x.shift(2, fill_value=0) * 3, order_by="day")
    assert "lag(x, 2)" in model.to_text()
    assert_agrees(export, model, table[::-1].reset_index(drop=True))


@pytest.mark.parametrize("kind", Kind)
def test_loops(export, kind, rng):
    table = pd.DataFrame(rng.integers(-1, 9, (40, 5))).add_prefix("v")
    model = fitted(table, vectors={"v": list(table)})
    element = model.structure_.inputs[-1]
    root = parse("sqrt(v0)", model.schema_.columns).with_args((element, Parameter(0.5)))
    for body in (root, Product((Element(element.vector, 1), Index()))):
        body = Call(standard.greater, (body, Threshold(2.0))) if kind is Kind.COUNT else body
        bound = (Threshold(4.0),) * (kind is Kind.STEPS)
        turns = range(3, 5) if kind is Kind.CHANGE else range(1, 5)
        assert_agrees(export, having(model, Fold(kind, turns, (body, *bound))), table)


def test_a_very_long_vector(export, rng):
    """SQLite allows a chain of 1,000, and PostgreSQL few more doubles in a row."""
    table = pd.DataFrame(rng.normal(size=(6, 1010))).add_prefix("v")
    model = fitted(table, vectors={"v": list(table)})
    for kind in (Kind.SUM, Kind.ARGMAX):
        fold = Fold(kind, range(1010), (model.structure_.inputs[-1],))
        assert_agrees(export, having(model, fold), table)


@pytest.fixture(scope="module")
def traced_and_opaque(mixed):
    @polyfunc.primitive
    def saw(x: float, doubled: bool) -> float:
        if x >= 1 and doubled:
            return 2 * (x % 0.75)
        return math.floor(x) + 0.5

    @polyfunc.primitive
    def halvings(x: float) -> float:
        count = 0.0
        while x > 0.3:
            x, count = x / 2, count + 1
        return count

    functions = resolve_primitives([saw, halvings], None)[0]
    return [
        having(mixed, parse(text, mixed.schema_.columns, functions=functions))
        for text in ("3*saw(sqrt(x), flag)", "z + halvings(sqrt(x))")
    ]


def test_primitives_are_written_out_or_taken_as_arguments(export, traced_and_opaque, rough):
    traced, opaque = traced_and_opaque
    assert_agrees(export, traced, rough)
    assert traced.to_sympy().subs({"x": 4, "flag": 0}) == 7.5
    assert traced.to_sympy().subs({"x": 4, "flag": True}) == 3.0
    values = python_of(opaque)(rough, halvings=opaque.program_.args[1].primitive.function)
    np.testing.assert_allclose(values, predicted(opaque, rough))
    with pytest.raises(ValueError, match="'halvings', which cannot be written in SQL"):
        opaque.to_sql()


def test_readers_are_taken_as_arguments(rng):
    @polyfunc.primitive
    def median(v: np.ndarray) -> float:
        return np.median(v)

    @polyfunc.primitive
    def spread(row: polyfunc.Record) -> float:
        return abs(row.v0 - row["v1"])

    table = pd.DataFrame(rng.normal(size=(20, 3))).add_prefix("v")
    model = fitted(table, vectors={"v": list(table)}, primitives=[median, spread])
    model = having(model, Product(tuple(model.structure_.inputs[3:5])))
    values = python_of(model)(table, median=median, spread=spread)
    np.testing.assert_allclose(values, table.median(axis=1) * abs(table.v0 - table.v1))
    with pytest.raises(ValueError, match="cannot be written in SQL"):
        model.to_sql()


@pytest.mark.parametrize("labels", [["it's", '<"b">', "two\nlines"], [3, -1, 7], [True, False]])
def test_rules(export, labels, rough):
    table = rough.assign(kind=rough.kind.replace("new", "a"))
    y = np.array(labels)[(table.x > 0) * 1 + (table.x > 2) * (len(labels) - 2)]
    model = SymbolicClassifier(method="linear").fit(table, y)
    assert model.rule_.programs
    assert_agrees(export, model, rough)
    scores = [parse(text, model.schema_.columns) for text in ("sqrt(x)", "y/z", "1")]
    branches = [Branch(k, score) for k, score in enumerate(scores[: len(labels)])]
    tests = [b._replace(test=Call(standard.greater, (b.score, Threshold(1.2)))) for b in branches]
    cascade = (*tests[:-1], Branch(len(labels) - 1))
    for model.rule_ in (Rule(tuple(branches), False), Rule(cascade), Rule(cascade[-1:])):
        assert_agrees(export, model, rough)


def test_the_function_stands_alone_and_takes_arrays():
    X = np.arange(1.0, 13).reshape(6, 2)
    source = fit_formula("a*x1/x0", X, 3 * X[:, 1] / X[:, 0]).to_python()
    check = (
        "import sys; assert not {'polyfunc', 'pandas'} & set(sys.modules)\n"
        "assert np.allclose(predict([[2, 5], [0, 1]]), [7.5, np.nan], equal_nan=True)"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", source + check], check=True)


TEXT = pd.DataFrame(
    {
        "x": ["2", "", "1e-3", " 4.5", "-7", None, "3%", "two", "1", "1", "1"],
        "flag": ["True", "false", "", "TRUE", "0", "1.0", "1", "0", "perhaps", "1", "0"],
        "day": [*["2024-01-31", "", "2024-03-01T10:00:00+02:00"] * 3, "45000", "2024-02-01 08:15"],
        "kind": ["a", "", "NA", " b", None, *"aaaab", "new"],
    }
)
UNREADABLE = [6, 7, 8, 9]


@pytest.mark.parametrize(
    "formula",
    [
        "x + 10*flag + {} + 99*(kind = '(missing)') - (kind = 'b')",
        "if(x > 1 or flag or {} > 9, 1, 2)",
    ],
)
def test_a_table_of_text_gives_the_right_value_or_null(database, formula):
    typed = TEXT.drop(UNREADABLE).replace({"": None, "NA": None, " b": "b"})
    typed["x"] = typed.x.astype(float)
    typed["flag"] = pd.array([True, False, None, True, False, True, False])
    model = fitted(typed)
    model = having(model, formula.format(quoted(model.schema_.names[2])))
    values = pd.Series(database.predict(model, TEXT), dtype=float)
    assert values[UNREADABLE].isna().all()
    np.testing.assert_allclose(values.drop(UNREADABLE), predicted(model, typed))


def test_a_series_with_a_cell_that_cannot_be_read_is_null(database, rng):
    table = pd.DataFrame({"g": [*"ab"] * 6, "t": np.arange(12.0), "x": rng.normal(size=12)})
    model = fitted(table, table.x, order_by="t", group_by="g")
    model = having(model, Recurrence(model.schema_.columns[-1], Parameter(0.3), True))
    text = table.assign(x=[*map(str, table.x[:-1]), "high"])
    expected = np.where(table.g == "a", predicted(model, table), np.nan)
    np.testing.assert_allclose(np.array(database.predict(model, text), float), expected)


def test_a_column_that_the_table_lacks_is_an_error(database, rng):
    table = pd.DataFrame(rng.normal(size=(9, 2)))  # its labels are no names, so these are x0 and x1
    with pytest.raises(Exception, match="x0"):
        database.predict(having(fitted(table), "2*x0"), table)


def test_an_unknown_dialect_is_refused(mixed):
    with pytest.raises(ValueError, match="'postgresql'], not 'oracle'"):
        mixed.to_sql(dialect="oracle")
