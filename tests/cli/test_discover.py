"""`discover` and `fit`, and what all commands share."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import polyfunc
from polyfunc.cli import main

PLANETS = Path(__file__).resolve().parents[2] / "examples" / "planets.csv"
KEPLER = ["discover", PLANETS, "-t", "period", "--effort", 0.1]
LINEAR = ["discover", "t.csv", "--method", "linear"]


def strict_json(result):
    return json.loads(result.stdout, parse_constant=pytest.fail)


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.uniform(1, 3, (40, 3)), columns=["a", "b", "c"])
    frame["y"] = 2 * frame["a"] + 3 * frame["b"] + rng.normal(0, 0.01, 40)
    frame.to_csv("t.csv", index=False)
    return frame


def test_a_template_gives_its_parts(run, table):
    result = strict_json(
        run("discover", "t.csv", "--template", "f(a) + k*b", "--effort", 0.1, "--json")
    )
    assert list(result["parts"]) == ["f(a)"] and result["r2"] > 0.999
    assert "reads no column" in run("discover", "t.csv", "--template", "f(t)", exit_code=1).stderr


def test_help_imports_nothing_heavy():
    script = f"""
import sys
from polyfunc.cli import main
for command in [[], *([name] for name in {list(main.commands)})]:
    main([*command, "--help"], standalone_mode=False)
print(sorted({{"numpy", "pandas", "numba", "sklearn", "scipy"}} & set(sys.modules)))
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert sum(line.startswith("Usage:") for line in lines) == len(main.commands) + 1
    assert lines[-1] == "[]"


def test_it_finds_keplers_law_and_says_how_it_read_the_table(run):
    result = run(*KEPLER)
    assert "distance**(3/2)" in result.stdout.splitlines()[0]
    assert "'name': identifier (left out)" in result.stdout
    assert "'distance', 'eccentricity': number" in result.stdout
    assert "This is regression" in result.stderr
    assert "Warning" not in result.stderr


def test_json_and_latex_agree_with_the_saved_model(run):
    facts = strict_json(run(*KEPLER, "--json", "--save", "m.json", "--permutations", 2, "-j", 1))
    model = polyfunc.load("m.json")
    assert facts["formula"] == model.to_text()
    assert [row["value"] for row in facts["coefficients"]] == list(model.coefficients_["value"])
    assert facts["significance"]["p_value"] == 1 / 3
    latex = run(*KEPLER, "--latex")
    assert latex.stdout == model.to_latex() + "\n"
    assert "\nWarning: Left out as identifying rows: 'name'" in latex.stderr


def test_json_has_null_for_what_is_unknown(run, table):
    facts = strict_json(run("fit", "t.csv", "p*q*a", "--json"))
    assert [row["std_error"] for row in facts["coefficients"]] == [None, None]


def test_another_size_can_be_picked(run):
    result = run(*KEPLER, "--size", 2, "--json")
    assert strict_json(result)["size"] == 1
    assert "no formula of size 2" in result.stderr


def test_the_task_is_picked_and_can_be_overridden(run, table):
    table.assign(y=1 * (table["a"] > 2)).to_csv("t.csv", index=False)
    result = run(*LINEAR, "--json")
    assert "This is classification, since 'y' holds only 2" in result.stderr
    assert strict_json(result)["classes"] == [0, 1]
    assert strict_json(run(*LINEAR, "--json", "--task", "regression"))["task"] == "regression"
    assert "--loss is for regression" in run(*LINEAR, "--loss", "robust", exit_code=2).stderr


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        (["--use", "a,c"], ["a", "c"]),
        (["--use", "a..c", "--ignore", "b"], ["a", "c"]),
        (["--weights", "c"], ["a", "b"]),
        (["--sigma", "c"], ["a", "b"]),
        (["--sigma", "0.01"], ["a", "b", "c"]),
        (["--ignore", "y"], ["a", "b"]),
    ],
)
def test_columns_can_be_chosen(run, table, options, inputs):
    assert [c["name"] for c in strict_json(run(*LINEAR, "--json", *options))["columns"]] == inputs


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (pd.date_range("2024-01-01", periods=40), "holds dates"),
        ([f"run {number}" for number in range(40)], "holds identifiers"),
        (["?!", *[0, 2, 2] * 13], "must hold numbers, but row 2 has '?!'"),
    ],
)
def test_a_target_that_is_neither_numbers_nor_classes_is_refused(run, table, last, message):
    table.assign(last=last).to_csv("t.csv", index=False)
    assert message in run(*LINEAR, exit_code=1).stderr


def test_a_reading_can_be_overruled(run, table):
    table.assign(id=range(40), lot=[1, 2] * 20).to_csv("t.csv", index=False)
    facts = strict_json(run(*LINEAR, "-t", "y", "--number", "id", "--category", "lot", "--json"))
    assert [column["read_as"] for column in facts["columns"][-2:]] == ["number", "category"]


def test_fit_uses_known_errors(run, table):
    facts = strict_json(run("fit", "t.csv", "k*a", "--sigma", "c", "--start", "k=2", "--json"))
    x, y = (table[name] / table["c"] for name in "ay")
    assert facts["coefficients"][0]["value"] == pytest.approx(x @ y / (x @ x))
    assert facts["coefficients"][0]["std_error"] == pytest.approx((x @ x) ** -0.5)


def test_fit_reads_only_the_columns_that_it_names(run, table):
    days = pd.date_range("2024-01-01", periods=40)
    table.assign(b=["oops", *table["b"][1:]], on=days).to_csv("t.csv", index=False)
    result = run("fit", "t.csv", "k*a + m*`on (days since 2024-01-01)`", "-t", "y", "--json")
    assert [column["name"] for column in strict_json(result)["columns"]] == ["a", "on"]
    by_header = run("fit", "t.csv", "k*a + m*on", "-t", "y", "--json")
    assert strict_json(by_header)["formula"] == strict_json(result)["formula"]


def test_fit_points_out_a_constant_that_nearly_spells_a_column(run, table):
    table.rename(columns={"b": "pressure"}).to_csv("t.csv", index=False)
    assert "Did you mean the column 'pressure'?" in run("fit", "t.csv", "k*a + presure").stderr
    assert "Did you mean" not in run("fit", "t.csv", "k*a + C").stderr


def test_each_of_several_targets_gets_a_formula(run, table):
    table.assign(z=5 * table["c"]).to_csv("t.csv", index=False)
    y, z = strict_json(run(*LINEAR, "-t", "y", "-t", "z", "--json", "--save", "m.json"))
    assert (y["target"], z["target"], z["formula"]) == ("y", "z", "5*c")
    assert [column["name"] for column in z["columns"]] == ["a", "b", "c"]
    assert "predicted_y,predicted_z" in run("predict", "m.json", "t.csv").stdout


def test_rows_without_a_target_are_left_out_only_on_request(run, table):
    table.assign(y=table["y"].mask(table.index == 3)).to_csv("t.csv", index=False)
    assert "first on row 5" in run(*LINEAR, exit_code=1).stderr
    result = run(*LINEAR, "--skip-missing-target", "--json")
    assert "missing in 1 of 40 rows" in result.stderr
    assert strict_json(result)["rows"] == 39


def test_vectors_units_and_the_seed_reach_the_model(run, table):
    run(*LINEAR, "--vector", "v=a..b", "--unit", "c=m/s", "--seed", 3, "--save", "m.json")
    model = polyfunc.load("m.json")
    assert (model.vectors, model.units, model.random_state) == ({"v": ["a", "b"]}, {"c": "m/s"}, 3)


def test_a_file_of_primitives_is_needed_again_to_load(run, table):
    Path("own.py").write_text(
        "import polyfunc\n\n@polyfunc.primitive\ndef bend(x: float) -> float:\n"
        "    return x / (1 + x * x)\n"
    )
    table.assign(y=3 * table["a"] / (1 + table["a"] ** 2)).to_csv("t.csv", index=False)
    run("discover", "t.csv", "--effort", 0.02, "-p", "own.py", "--save", "m.json")
    assert run("explain", "m.json", "-p", "own.py").stdout.startswith("y = 3*bend(a)")
    assert "calls 'bend'" in run("explain", "m.json", exit_code=1).stderr


def test_a_checkpoint_resumes_on_the_same_table_only(run, table):
    command = ["discover", "t.csv", "--effort", 0.02, "--checkpoint", "c.json"]
    run(*command)
    run(*command, "--save", "m.json")
    assert polyfunc.load("m.json").runs_ == 2
    run(*command, "--ignore", "c", exit_code=1)


def test_users_text_is_not_terminal_markup(run):
    labels = ["[bold]up[/]", "\x1b]0;title\x07down"] * 10
    pd.DataFrame({"[red]x": np.tile([1.0, 2.0], 10), "y": labels}).to_parquet("t.parquet")
    output = run("discover", "t.parquet", "--method", "linear").output
    assert "[red]x" in output
    assert "[bold]up[/]" in output
    assert not {"\x1b", "\x07"} & set(output)


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["discover", "none.csv"], 2, "does not exist"),
        ([*LINEAR, "-t", "Y"], 1, "no column 'Y'. Did you mean 'y'?"),
        ([*LINEAR, "--ignore", "a..c"], 1, "No input column is left"),
        ([*LINEAR, "--weights", "a", "--sigma", "b"], 1, "not both"),
        ([*LINEAR, "--loss", "relative", "--sigma", "b"], 1, "sigma sets the errors"),
        ([*LINEAR, "--sigma", "-1"], 1, "must be positive"),
        ([*LINEAR, "--json", "--latex"], 2, "not both"),
        ([*LINEAR, "--unit", "a"], 2, "COLUMN=UNIT"),
        ([*LINEAR, "--unit", "a=blorp"], 1, "blorp"),
        ([*LINEAR, "--target-lags", "1"], 1, "needs order_by"),
        ([*LINEAR, "--time-limit", "0"], 2, "--time-limit"),
        (["discover", "t.csv", "--jobs", "0"], 2, "'--jobs': give 1 or more"),
        ([*LINEAR, "-t", "y", "-t", "c", "--report", "r.html"], 2, "--report is for one target"),
        ([*LINEAR, "-t", "y", "-t", "c", "--task", "classification"], 2, "one target"),
        (["fit", "t.csv", "k*a", "-t", "y", "-t", "c"], 2, "one target"),
        ([*LINEAR, "-p", "nothing"], 1, "no pack"),
        ([*LINEAR, "--encoding", "blorp"], 1, "cannot be read as blorp"),
        ([*LINEAR, "--separator", "ab"], 1, "one character"),
        (["fit", "t.csv", "k*(a"], 1, "Cannot read the formula"),
        (["fit", "t.csv", "k*a + y"], 1, "names the column 'y'"),
        (["fit", "t.csv", "k*a", "--start", "k=big"], 2, "'big'"),
        (["explain", "t.csv"], 1, "t.csv"),
    ],
)
def test_a_mistake_gets_a_message(run, table, arguments, exit_code, message):
    result = run(*arguments, exit_code=exit_code)
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("flag", ["--save", "--report", "--checkpoint"])
@pytest.mark.parametrize("path", ["nowhere/out", ".", "t.csv", "./t.csv", ""])
def test_a_bad_output_path_fails_before_the_search(run, table, flag, path):
    before = Path("t.csv").read_bytes()
    assert "This is regression" not in run(*LINEAR, flag, path, exit_code=2).stderr
    assert Path("t.csv").read_bytes() == before


def test_two_outputs_cannot_share_a_file(run, table):
    assert "same file" in run(*LINEAR, "--save", "m", "--report", "m", exit_code=2).stderr


def test_an_interruption_has_its_own_exit_code(run, table, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("polyfunc.cli.results.permutation_test", interrupt)
    assert run(*LINEAR, "--permutations").stdout.startswith("y = ")
    monkeypatch.setattr("polyfunc.cli.problem.read_table", interrupt)
    assert "Interrupted" in run(*LINEAR, exit_code=130).stderr
