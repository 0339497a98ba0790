"""Frames and arrays, good and bad, as the estimators see them."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from polyfunc import SymbolicClassifier, SymbolicRegressor, discover, fit_formula, load, read_table
from polyfunc.data.kinds import Kind, kind_of
from polyfunc.data.schema import LeftOutWarning

X = pd.DataFrame({"a": np.linspace(1, 3, 12), "b": np.cos(np.arange(12))})
Y = (2 * X["a"] + 1).rename("out")
ESTIMATORS = [SymbolicRegressor, SymbolicClassifier]


def linear(X, y):
    return SymbolicRegressor(method="linear").fit(X, y)


def changed(values, row, value):
    return values.astype(type(value) if isinstance(value, float) else object).mask(
        values.index == row, value
    )


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("inputs", "target", "message"),
    [
        (X[:0], Y[:0], "no rows"),
        (np.empty((0, 2)), [], "no rows"),
        (X[[]], Y, "no input columns"),
        (X, Y[:5], "12 rows, but the target 'out' has 5"),
        (X.assign(b=changed(X["b"], 3, np.inf)), Y, "Row 3 of column 'b' is infinite"),
        (X, changed(Y, 4, -np.inf), "Row 4 of the target 'out' is infinite"),
        (X, changed(Y, 4, np.nan), "Row 4 of the target 'out' is missing"),
        (X, [*Y[:11], None], "Row 11 of the target 'y' is missing"),
        (X.assign(b=changed(X["b"], 7, "high")), Y, "'b' must hold numbers, but row 7 has 'high'"),
        (X.assign(b=["1,5", "2,5"] * 6), Y, "'b' must hold numbers, but row 0 has '1,5'"),
        (X.assign(b=["2024-01-05"] * 11 + ["soon"]), Y, "'b' must hold dates, but row 11"),
        (X.set_axis(["a", "a"], axis=1), Y, "'a' appears more than once"),
        (X.assign(b=X["b"] * 1e101), Y, "magnitude in column 'b' is 1e\\+101"),
        (X.assign(b=X["b"] * 1e-101), Y, "magnitude in column 'b' is 1e-101"),
    ],
)
def test_bad_training_input_is_named(estimator, inputs, target, message):
    if estimator is SymbolicClassifier and target is Y:  # so that only the inputs are at fault
        target = Y.gt(Y.median())
    with pytest.raises(ValueError, match=message):
        estimator().fit(inputs, target)


@pytest.mark.parametrize("scale", [1e100, 1e-102])
def test_a_target_past_the_limit_is_refused(scale):
    with pytest.raises(ValueError, match="magnitude in the target 'out'"):
        SymbolicRegressor().fit(X, Y * scale)
    with pytest.raises(ValueError, match="magnitude in the target 'out'"):
        fit_formula("k*a", X, Y * scale)


def test_the_limit_spares_zeros_and_single_tiny_values():
    inputs = X.assign(zero=0.0, b=changed(X["b"], 0, 1e-300))
    np.testing.assert_allclose(linear(inputs, Y).predict(inputs), Y)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (X.rename(columns={"a": "A"}), "lacks the column 'a'.*It has 'A' instead"),
        (np.ones((2, 3)), "3 features.*expecting 2"),
        (np.array([[np.inf, 1]]), "Row 0 of column 'a' is infinite"),
        (X.assign(a=changed(X["a"], 2, "two")), "'a' must hold numbers, but row 2 has 'two'"),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_bad_input_to_predict_is_named(inputs, message):
    with pytest.raises(ValueError, match=message):
        linear(X, Y).predict(inputs)


def test_predict_finds_columns_by_name():
    np.testing.assert_allclose(linear(X, Y).predict(X.assign(extra="x")[["extra", "b", "a"]]), Y)


def test_predict_needs_only_the_columns_that_are_read():
    model = linear(X, Y)
    for inputs in (X[["a"]], X["a"], pl.DataFrame({"a": X["a"].to_numpy()})):
        np.testing.assert_allclose(model.predict(inputs), Y)
    np.testing.assert_allclose(model.prediction_interval(X[["a"]])["value"], Y)
    np.testing.assert_allclose(linear(X, np.full(12, 3.0)).predict(X[[]]), np.full(12, 3.0))
    rule = SymbolicClassifier(method="linear").fit(X, Y > 5)
    np.testing.assert_array_equal(rule.predict(X[["a"]]), Y > 5)


LAYOUTS = {
    "by rows": np.ascontiguousarray,
    "by columns": np.asfortranarray,
    "backwards": lambda table: table[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda table: np.frombuffer(b"\0" + table.tobytes(), offset=1).reshape(-1, 3),
    "big-endian": lambda table: table.astype(">f8"),
    "single precision": np.float32,
    "integers": np.int16,
    "frame": pd.DataFrame,
    "nullable frame": lambda table: pd.DataFrame(table).convert_dtypes(),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("rows", [0, 1, 700])
def test_predict_reads_any_layout(rng, layout, rows):
    def law(table):
        return 2 * table[:, 0] * table[:, 2] + table[:, 2] ** 0.3 + 1

    training, new = (rng.integers(1, 99, (count, 3)) * 1.0 for count in (20, rows))
    model = fit_formula("k*x0*x2 + x2**0.3 + 1", training, law(training))
    np.testing.assert_allclose(model.predict(layout(new)), law(new))


@pytest.mark.parametrize("layout", [np.asarray, pd.DataFrame])
def test_predict_checks_inputs_that_the_formula_would_hide(layout):
    model = fit_formula("k*exp(-x0)", X.to_numpy(), 2 * np.exp(-X["a"]))
    new = np.full((700, 2), [1.0, np.inf])
    new[600, 0] = 1e200
    np.testing.assert_allclose(model.predict(layout(new)), 2 * np.exp(-new[:, 0]))
    new[600, 0] = np.inf
    with pytest.raises(ValueError, match="Row 600 of column 'x0' is infinite"):
        model.predict(layout(new))
    new[600, 0] = np.nan
    with pytest.warns(UserWarning, match="filled with its training median"):
        assert model.predict(layout(new))[600] == pytest.approx(2 * np.exp(-X["a"].median()))
    new[600, 0] = -1000
    with pytest.warns(RuntimeWarning, match="undefined on 1 of 700 rows.*On row 600"):
        assert np.isnan(model.predict(layout(new))).nonzero()[0].tolist() == [600]


def test_a_dict_is_a_table_or_one_row():
    model = linear(X.to_dict("list"), Y)
    np.testing.assert_allclose(model.predict({"b": [0, 0], "a": [1, 2]}), [3, 5])
    np.testing.assert_allclose(model.predict({"b": 0, "a": 2}), [5])


def test_discover_reads_a_file_and_names_an_option_of_the_other_task(tmp_path):
    X.assign(out=Y).to_csv(tmp_path / "t.csv", index=False)
    np.testing.assert_allclose(discover(tmp_path / "t.csv", method="linear").predict(X), Y)
    with pytest.raises(
        TypeError, match="This is regression, and SymbolicRegressor takes no 'costs'"
    ):
        discover(tmp_path / "t.csv", costs={})


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("PassengerId", range(10), Kind.IDENTIFIER),
        ("sample_id", [1, 2, 3, 4, 5, np.nan], Kind.IDENTIFIER),
        ("Sample code number", range(10), Kind.IDENTIFIER),
        ("Unnamed: 0", range(10), Kind.IDENTIFIER),
        ("name", list("abcdefgh"), Kind.IDENTIFIER),
        ("site_id", [1, 2] * 5, Kind.CATEGORY),
        ("Subject", [1, 2] * 5, Kind.CATEGORY),
        *((name, range(10), Kind.IDENTIFIER) for name in ("application_no", "loan_number", "PID")),
        *((name, range(10), Kind.IDENTIFIER) for name in ("Parcel Number", "InvoiceNo", "Lot #")),
        *((name, range(10), Kind.NUMBER) for name in ("n", "year", "dose", "casino", "wavenumber")),
        *((name, range(10), Kind.NUMBER) for name in ("atomic_number", "Trial No.", "num_rooms")),
        ("cylinder_number", [4, 6] * 5, Kind.NUMBER),
        ("x", ["2024-01", "2024-02"], Kind.DATE),
        ("x", ["8:15", "9:20"], Kind.DURATION),
        ("x", ["1.0D+00", "2.5D-01"], Kind.NUMBER),
        ("acid", range(10), Kind.NUMBER),
        ("id", np.arange(10.0), Kind.NUMBER),
        ("x", ["1.5", "2", None], Kind.NUMBER),
        ("x", pd.Categorical([1, 2, 3]), Kind.CATEGORY),
        ("x", [True, None, False], Kind.BOOLEAN),
        ("x", pd.to_timedelta([1, 2], "h"), Kind.DURATION),
        ("x", [None, None], Kind.EMPTY),
    ],
)
def test_kinds(name, values, kind):
    assert kind_of(pd.Series(values, name=name)) is kind


def test_an_identifier_does_not_become_a_rule():
    inputs = X.assign(id=range(12))[["id", "b"]]
    with pytest.warns(LeftOutWarning, match="identifying rows: 'id'"):
        model = SymbolicClassifier(effort=0.02).fit(inputs, ["ill"] * 6 + ["well"] * 6)
    assert "id" not in model.to_text()
    assert model.columns_["read_as"].to_dict() == {"id": "identifier", "b": "number"}


def test_dates_count_days_from_the_first():
    days = pd.DataFrame({"on": pd.date_range("2024-02-20", periods=12, freq="2D")})
    model = linear(days, 3.0 * np.arange(12))
    assert "days since 2024-02-20" in model.to_text()
    np.testing.assert_allclose(model.predict(pd.DataFrame({"on": ["2024-03-01 12:00"]})), 15.75)


def test_gaps_are_filled_as_the_formula_says():
    inputs = X.assign(a=changed(X["a"], 0, np.nan))
    model = fit_formula("k*fillna(a, 7)", inputs, 2 * inputs["a"].fillna(7))
    assert model.predict(inputs)[0] == pytest.approx(14)


def test_labels_match_however_they_were_stored():
    labels = pd.DataFrame({"lot": ["01", "A", "B"] * 4})
    model = linear(labels, np.tile([5, 1, 1], 4) + X["b"] / 100)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"lot": [1]})), 5, rtol=0.01)
    with pytest.warns(UserWarning, match="'C', which training did not see"):
        model.predict(pd.DataFrame({"lot": ["C"]}))


def test_labels_match_however_their_file_was_read(tmp_path):
    doses = pd.DataFrame({"dose": ["5 mg", "5 g", "none"] * 4})
    model = fit_formula('k*if(dose = "5 mg", 5, 1)', doses, [5, 1, 1] * 4)
    (tmp_path / "t.csv").write_text("dose\n5 mg\n")
    with pytest.warns(UserWarning, match="without their 'mg'"):
        np.testing.assert_allclose(model.predict(read_table(tmp_path / "t.csv")), 5)


@pytest.mark.filterwarnings("ignore:Column 'rate' is read as shares")
def test_a_model_of_percentages_refuses_bare_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("rate,y\n1%,2\n2%,4\n3%,6\n")
    table = read_table(tmp_path / "t.csv")
    model = fit_formula("k*rate", table[["rate"]], table["y"])
    np.testing.assert_allclose(model.predict(table), [2, 4, 6])
    np.testing.assert_allclose(model.predict({"rate": 0.03}), 6)
    np.testing.assert_allclose(model.predict({"rate": ["3%", "300%"]}), [6, 600])
    for bare in ({"rate": 3}, {"rate": "3"}, pl.DataFrame({"rate": [3]}), table.assign(rate=3)):
        with pytest.raises(ValueError, match="3 would be 300%"):
            model.predict(bare)
    with pytest.raises(ValueError, match=r"0\.5 would be 50%"):
        model.predict({"rate": 0.5})
    converted = fit_formula("k*rate", 100 * table[["rate"]], table["y"])
    np.testing.assert_allclose(converted.predict({"rate": 3}), 6)
    (tmp_path / "t.csv").write_text("rate\n300%\n")
    np.testing.assert_allclose(model.predict(read_table(tmp_path / "t.csv")), 600)
    (tmp_path / "t.csv").write_text("rate\n0.5\n")
    with pytest.raises(ValueError, match="Write it in '%'"):
        model.predict(read_table(tmp_path / "t.csv"))


@pytest.mark.filterwarnings("ignore:Column 'rate' is read as shares")
def test_a_saved_model_knows_how_large_its_percentages_were(tmp_path):
    (tmp_path / "t.csv").write_text("rate,y\n50%,1\n100%,2\n150%,3\n")
    table = read_table(tmp_path / "t.csv")
    fit_formula("k*rate", table[["rate"]], table["y"]).save(tmp_path / "m.json")
    np.testing.assert_allclose(load(tmp_path / "m.json").predict({"rate": 1.6}), 3.2)
    with pytest.raises(ValueError, match="3 would be 300%"):
        load(tmp_path / "m.json").predict({"rate": 3})


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame, pa.table])
@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_a_table_of_one_column_is_a_target(frame):
    model = fit_formula("k*a + c", frame({"a": X["a"].to_numpy()}), frame({"out": Y.to_numpy()}))
    assert model.target_name_ == "out"
    np.testing.assert_allclose(model.predict(X), Y)


@pytest.mark.filterwarnings("error")
def test_an_array_after_a_frame_gets_a_warning():
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        np.testing.assert_allclose(linear(X, Y).predict(X.to_numpy()), Y)
    np.testing.assert_allclose(linear(X.to_numpy(), Y).predict(X.to_numpy()), Y)
    np.testing.assert_allclose(fit_formula("k*x", np.arange(3.0), [0, 2, 4]).predict([5]), 10)


def test_a_polars_series_is_a_column():
    column = pl.Series("a", X["a"].to_numpy())
    np.testing.assert_allclose(fit_formula("k*a + c", column, Y).predict(column), Y)


FRAMES = {
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "pyarrow": pa.table,
    "arrow dtypes": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_other_frames_give_what_pandas_gives(frame):
    table = {
        "a": [None, *X["a"][1:]],
        "count": [3, None, 4, 9, 1, 7] * 2,
        "wait": [None, *(datetime.timedelta(minutes=k * k) for k in range(11))],
        "kind": ["p", "q", None] * 4,
        "flag": [True, False, False, None] * 3,
        "on": [day.date() for day in pd.date_range("2024-01-01", periods=12)],
    }
    target = np.cos(np.arange(12)) / 50 + np.tile([0, 5, 9], 4) + Y
    expected = linear(pd.DataFrame(table), target)
    model = linear(frame(table), pl.Series("out", target))
    assert model.summary() == expected.summary()
    pd.testing.assert_frame_equal(model.columns_, expected.columns_)
    np.testing.assert_array_equal(
        model.predict(frame(table)), expected.predict(pd.DataFrame(table))
    )
