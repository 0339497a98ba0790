"""`predict` and `explain`, on saved models."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicClassifier, SymbolicRegressor, fit_formula
from polyfunc.storage import document

X = pd.DataFrame({"x": np.arange(1.0, 21), "unused": np.cos(np.arange(20))})
Y = (2 * np.sqrt(X["x"]) + X["unused"] / 100).rename("y")


@pytest.fixture
def model():
    fitted = fit_formula("k*sqrt(x)", X, Y)
    fitted.save("m.json")
    return fitted


@pytest.fixture
def predict(run):
    def predict(text, *options, delimiter=","):
        Path("t.csv").write_text(text, "utf-8")
        output = run("predict", "m.json", "t.csv", *options).stdout
        return list(csv.reader(io.StringIO(output), delimiter=delimiter))

    return predict


def test_extrapolated_rows_are_marked_on_request(model, predict):
    rows = predict("x\n4\n21\n", "--extrapolated")
    assert [row[-1] for row in rows] == ["predicted_y_extrapolated", "False", "True"]


def test_every_row_comes_back_as_written_with_every_digit(model, predict):
    rows = predict("lot,x\n007,4.50\nNA,-1\n007,4.50\n")
    expected = repr(float(model.predict(X.assign(x=4.5))[0]))
    assert rows == [
        ["lot", "x", "predicted_y"],
        ["007", "4.50", expected],
        ["NA", "-1", ""],
        ["007", "4.50", expected],
    ]


def test_a_row_of_gaps_is_a_row(model, predict):
    assert len(predict("x\n1\n\nNA\n4\n")) == 5
    assert len(predict("x,z\n1,2\nNA,NA\n4,5\n")) == 4


def test_every_row_is_answered(model, predict):
    rows = predict("lot,x\nA,1\nB,3\nTotal,4\nAverage,2\nTotal,9\n")
    assert [float(row[2]) for row in rows[1:]] == pytest.approx(2 * np.sqrt([1, 3, 4, 2, 9]), 0.01)
    assert predict("x,z\n1,2\n4,3\nTotal,5\n")[3] == ["Total", "5", ""]


@pytest.fixture
def train(run):
    def train(text, formula, *options):
        Path("train.csv").write_text(text)
        run("fit", "train.csv", formula, "--save", "m.json", *options)

    return train


def test_a_numbered_label_means_the_same_in_any_file(train, predict):
    train("status,y\n" + "1 Single,1\n2 Married,3\n" * 4, 'k*if(status = "2 Married", 3, 1)')
    for text in ("status\n2 Married\n", "status,n\n2 Married,1\n1 Single,2\n"):
        assert float(predict(text)[1][-1]) == pytest.approx(3)


def test_numbers_that_were_made_categories_match_as_written(train, predict):
    rows = "dose,y\n" + "5 mg,3\n10 mg,1\n" * 4
    train(rows, 'k*if(dose = "5", 3, 1)', "--category", "dose")
    assert [float(row[1]) for row in predict("dose\n5 mg\n5 g\n")[1:]] == pytest.approx([3, 1])


@pytest.mark.parametrize(("trained", "given"), [("%", ""), ("", "%"), (" mg", " g")])
def test_another_unit_than_in_training_is_refused(train, predict, run, trained, given):
    train(f"x,y\n1{trained},2\n2{trained},4\n4{trained},8\n", "k*x")
    assert float(predict(f"x\n3{trained}\n")[1][1]) == pytest.approx(6)
    Path("t.csv").write_text(f"x\n3{given}\n")
    assert "as in training" in run("predict", "m.json", "t.csv", exit_code=1).stderr


def test_a_saved_model_need_not_say_how_its_columns_were_written(train, predict):
    train("x,y\n1%,2\n2%,4\n4%,8\n", "k*x")
    content = document.read("m.json")
    del content["columns"][0]["spelling"]
    document.write("m.json", content)
    for cell in ("3%", "0.03"):
        assert float(predict(f"x\n{cell}\n")[1][1]) == pytest.approx(6)


def test_the_decimal_mark_is_that_of_training_or_a_question(train, predict, run):
    train("x\ty\n0,5\t1\n1.500\t3000\n2\t4\n", "k*x")
    assert float(predict("x\n1.200\n")[1][1]) == pytest.approx(2400)
    Path("t.csv").write_text("x\n1.200\n0.5\n")
    assert "--decimal" in run("predict", "m.json", "t.csv", exit_code=1).stderr


def test_the_order_of_day_and_month_is_that_of_training_or_a_question(run, predict):
    rows = "".join(f"{day}/01/2024,{day}\n" for day in range(11, 21))
    Path("train.csv").write_text("on,y\n" + rows)
    run("discover", "train.csv", "--method", "linear", "--save", "m.json")
    assert float(predict("on\n01/02/2024\n")[1][1]) == pytest.approx(32)
    Path("t.csv").write_text("on\n01/02/2024\n01/13/2024\n")
    assert "--day-first" in run("predict", "m.json", "t.csv", exit_code=1).stderr


def test_a_single_row(model, predict):
    assert float(predict("x\n4\n")[1][1]) == pytest.approx(4, 0.01)


def test_decimal_commas_are_answered_in_kind(model, predict):
    _, row = predict("name;x\nÅsa;2,25\n", delimiter=";")
    assert row[:2] == ["Åsa", "2,25"]
    assert float(row[2].replace(",", ".")) == pytest.approx(3, 0.01)
    assert "." not in row[2]


def test_an_earlier_prediction_is_kept(model, predict):
    header, row = predict("x,predicted_y\n4,1\n")
    assert (header[1:], row[1]) == (["predicted_y", "new_predicted_y"], "1")


def test_intervals_and_json(model, run):
    X.to_excel("t.xlsx", index=False)
    run("predict", "m.json", "t.xlsx", "--interval", "--json", "-o", "out.json")
    written = pd.DataFrame(json.loads(Path("out.json").read_text()))
    assert list(written["row"]) == list(range(2, 22))
    np.testing.assert_array_equal(written["predicted_y_low"], model.prediction_interval(X)["low"])


def test_nothing_written_is_a_spreadsheet_formula(predict):
    labels = np.where(X["x"] > 10, "=1+1", "@SUM(A1)")
    SymbolicClassifier(method="linear").fit(X[["x"]], labels).save("m.json")
    header, high, low = predict("x,=A1\n20,-2+3\n-1e1,+\n", "--probabilities")
    assert header == ["x", "'=A1", "predicted_y", "probability_=1+1", "probability_@SUM(A1)"]
    assert high[:3] == ["20", "'-2+3", "'=1+1"]
    assert low[:3] == ["-1e1", "+", "'@SUM(A1)"]
    assert float(high[3]) > 0.5 > float(low[3])


def test_rows_of_one_label_below_a_blank_row_are_answered(predict):
    sites = pd.DataFrame({"site": ["Oslo", "Rome"] * 10})
    fit_formula('k*if(site = "Oslo", 3, 1)', sites, [6.0, 2.0] * 10).save("m.json")
    rows = predict("site,y\nOslo,\n\nRome,\n# later\nOslo,\n")
    assert [float(row[2]) for row in rows[1:]] == pytest.approx([6, 2, 6])


def test_labels_that_look_like_numbers_stay_labels(predict):
    doses = pd.DataFrame({"dose": ["5 mg", "placebo"] * 10})
    fit_formula('k*if(dose = "5 mg", 3, 1)', doses, [6.0, 2.0] * 10).save("m.json")
    assert float(predict("n,dose\n1,5 mg\n")[1][2]) == pytest.approx(6)


def test_a_model_of_an_array_with_several_targets(predict, run):
    targets = np.column_stack([2 * X["x"], 3 * X["x"]])
    SymbolicRegressor(method="linear").fit(X.to_numpy(), targets).save("m.json")
    for text in ("a,b\n5,0\n", "x1,x0\n0,5\n"):
        assert list(map(float, predict(text)[1][2:])) == pytest.approx([10, 15])
    assert len(json.loads(run("explain", "m.json", "--json").stdout)) == 2


def test_a_panel_is_forecast_in_the_files_order(run, predict):
    rows = [
        (name, day, start * 0.9**day) for name, start in [("A", 5), ("B", 8)] for day in range(12)
    ]
    pd.DataFrame(rows, columns=["who", "day", "level"]).to_csv("levels.csv", index=False)
    options = ["--order-by", "day", "--group-by", "who", "--target-lags", 1, "--method", "linear"]
    run("discover", "levels.csv", *options, "--save", "m.json")
    written = predict("who,day,level\nC,2,\nC,0,100\nC,1,\n", "--forecast")
    assert [float(row[3]) for row in written[1:]] == pytest.approx([81, 100, 90])


@pytest.mark.parametrize("name", ["t.csv", "m.json", "link.csv"])
def test_no_input_is_overwritten(model, run, name):
    Path("t.csv").write_text("x\n4\n")
    Path("link.csv").hardlink_to("t.csv")
    before = Path(name).read_bytes()
    assert "same file" in run("predict", "m.json", "t.csv", "-o", name, exit_code=2).stderr
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("text", "options", "exit_code", "message"),
    [
        ("z\n4\n", [], 1, "no column 'x'. It has 'z'"),
        ("x\nfour\n5\n6\n", [], 1, "row 2 has 'four'"),
        ("x\n4\n", ["--probabilities"], 2, "does not apply"),
        ("x\n4\n", ["--size", 3], 2, "needs a model with a front"),
    ],
)
def test_a_mistake_leaves_the_last_output(model, run, text, options, exit_code, message):
    Path("t.csv").write_text(text)
    Path("out.csv").write_text("earlier")
    result = run("predict", "m.json", "t.csv", "-o", "out.csv", *options, exit_code=exit_code)
    assert message in result.stderr
    assert Path("out.csv").read_text() == "earlier"


def test_explain_prints_what_the_model_does(model, run):
    assert run("explain", "m.json").stdout.startswith(model.summary())
    assert run("explain", "m.json", "--latex").stdout.strip() == model.to_latex()
    assert json.loads(run("explain", "m.json", "--json").stdout)["formula"] == model.to_text()
