"""The NumPy function and the SQL, run against `predict`."""

import copy
import datetime
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import polyfunc
from polyfunc import SymbolicClassifier, SymbolicRegressor, fit_formula
from polyfunc.classify.rule import Branch, Rule
from polyfunc.extend import resolve_primitives
from polyfunc.language import standard
from polyfunc.language.loops import Element, Fold, Index, Kind, Recurrence
from polyfunc.language.parser import parse
from polyfunc.language.program import Call, Level, Parameter, Product, Threshold, with_leaves
from polyfunc.language.types import Type
from tests.export.exported import AWKWARD, assert_exports_agree, predicted, python_of, quoted


def fitted(table, y=None, **options):
    """A model that has read the table, whatever formula it found."""
    y = np.ones(len(table)) if y is None else y
    return SymbolicRegressor(method="linear", **options).fit(table, y)


def having(model, program):
    if isinstance(program, str):
        program = parse(program, model.schema_.columns)
    model = copy.copy(model)
    model.estimate_ = replace(model.estimate_, program=program)
    return model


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


def test_random_programs(mixed, rough, programs):
    own = {column: column for column in mixed.schema_.columns}  # these know their medians
    for program in programs[:150]:
        program = with_leaves(program, lambda leaf: own.get(leaf, leaf))
        assert_exports_agree(having(mixed, program), rough)


@pytest.mark.parametrize(
    "formula",
    [
        *("x/y", "1/2*x", "3", "2**if(flag, -1, 1)", "1/(if(flag, 1, 2) + if(x > 0, 1, 2))"),
        *("exp(-1/x)", "1/(1 + 2/x)", "tanh(log(y))", "exp(400*x)", "y**z", "atanh(x)"),
        *("if(not(sqrt(x) > 1), 1, 2)", "if(1/x > 5, 1, 2)", "fillna(z, -7)*x"),
        'if((flag or x > 1) and kind = "a", x, -y)',
    ],
)
def test_integers_infinities_and_domains(mixed, rough, formula):
    assert_exports_agree(having(mixed, formula), rough)


def test_awkward_names_and_labels(rng):
    table = pd.DataFrame(rng.normal(size=(57, len(AWKWARD))), columns=AWKWARD)
    table["true"] = AWKWARD * 3
    model = fitted(table)
    total = " + ".join(f"{k + 2}*{quoted(name)}" for k, name in enumerate(AWKWARD))
    assert_exports_agree(having(model, total), table)
    kind = model.schema_.columns[-1]
    for index in range(len(AWKWARD)):
        test = Call(standard.equals, (kind, Level(kind, index)))
        choice = Call(standard.choose, (test, Parameter(1.0), Parameter(0.0)))
        assert_exports_agree(having(model, choice), table)


def test_dates_durations_and_coded_categories():
    table = pd.DataFrame(
        {
            "day": pd.date_range("2021-03-01 06:30", periods=12, freq="37h"),
            "zoned": [f"2020-01-{day:02}T10:00:00+02:00" for day in range(1, 13)],
            "clock": [datetime.time(hour, 5, 30) for hour in range(12)],
            "code": pd.Categorical([1, 2, 3] * 4),
            "padded": pd.Categorical(["01", "A", "B"] * 4),
            "answer": pd.Categorical([True, False] * 6),
            "gappy": ["u", None, "v"] * 4,
        }
    )
    model = fitted(table)
    later = table.assign(code=[1.0, 2.0, 7.0] * 4, padded=[1, 2, 3] * 4).mask(np.eye(12, 7) > 0)
    for column in model.schema_.columns:
        for rows in (table, later):
            assert_exports_agree(having(model, as_number(column)), rows)


def test_every_input_of_a_panel(rng):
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
        assert_exports_agree(having(model, program), table)


def test_a_series_of_dates(rng):
    table = pd.DataFrame({"day": pd.date_range("2024-02-20", periods=40), "x": rng.normal(size=40)})
    model = fitted(table, table.x.shift(2, fill_value=0) * 3, order_by="day")
    assert "lag(x, 2)" in model.to_text()
    assert_exports_agree(model, table[::-1].reset_index(drop=True))


@pytest.mark.parametrize("kind", Kind)
def test_loops(kind, rng):
    table = pd.DataFrame(rng.integers(-1, 9, (40, 5))).add_prefix("v")
    model = fitted(table, vectors={"v": list(table)})
    element = model.structure_.inputs[-1]
    root = parse("sqrt(v0)", model.schema_.columns).with_args((element, Parameter(0.5)))
    for body in (root, Product((Element(element.vector, 1), Index()))):
        body = Call(standard.greater, (body, Threshold(2.0))) if kind is Kind.COUNT else body
        bound = (Threshold(4.0),) * (kind is Kind.STEPS)
        turns = range(3, 5) if kind is Kind.CHANGE else range(1, 5)
        assert_exports_agree(having(model, Fold(kind, turns, (body, *bound))), table)


def test_the_longest_vector(rng):
    table = pd.DataFrame(rng.normal(size=(6, 1024))).add_prefix("v")
    model = fitted(table, vectors={"v": list(table)})
    for kind in (Kind.SUM, Kind.ARGMAX):
        fold = Fold(kind, range(1024), (model.structure_.inputs[-1],))
        assert_exports_agree(having(model, fold), table)


def test_primitives_are_written_out_or_taken_as_arguments(mixed, rough):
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
    traced, opaque = (
        having(mixed, parse(text, mixed.schema_.columns, functions=functions))
        for text in ("3*saw(sqrt(x), flag)", "z + halvings(sqrt(x))")
    )
    assert_exports_agree(traced, rough)
    assert traced.to_sympy().subs({"x": 4, "flag": 0}) == 7.5
    values = python_of(opaque)(rough, halvings=halvings.function)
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
def test_rules(labels, rough):
    table = rough.assign(kind=rough.kind.replace("new", "a"))
    y = np.array(labels)[(table.x > 0) * 1 + (table.x > 2) * (len(labels) - 2)]
    model = SymbolicClassifier(method="linear").fit(table, y)
    assert model.rule_.programs
    assert_exports_agree(model, rough)
    scores = [parse(text, model.schema_.columns) for text in ("sqrt(x)", "y/z", "1")]
    branches = [Branch(k, score) for k, score in enumerate(scores[: len(labels)])]
    tests = [b._replace(test=Call(standard.greater, (b.score, Threshold(1.2)))) for b in branches]
    cascade = (*tests[:-1], Branch(len(labels) - 1))
    for model.rule_ in (Rule(tuple(branches), False), Rule(cascade), Rule(cascade[-1:])):
        assert_exports_agree(model, rough)


def test_the_function_stands_alone_and_takes_arrays():
    X = np.arange(1.0, 13).reshape(6, 2)
    source = fit_formula("a*x1/x0", X, 3 * X[:, 1] / X[:, 0]).to_python()
    check = (
        "import sys; assert not {'polyfunc', 'pandas'} & set(sys.modules)\n"
        "assert np.allclose(predict([[2, 5], [0, 1]]), [7.5, np.nan], equal_nan=True)"
    )
    subprocess.run([sys.executable, "-W", "error", "-c", source + check], check=True)
