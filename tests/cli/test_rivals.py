"""What the command line shows of rivals, and where it says to measure."""

import io
import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import polyfunc


@pytest.fixture(scope="module")
def saved(run, tmp_path_factory):
    """A table whose two inputs nearly agree, its model, and the run that found it."""
    folder, k = tmp_path_factory.mktemp("rivals"), np.arange(10.0)
    table = pd.DataFrame({"u": 1 + k / 2, "v": 1 + k / 2 + np.cos(k * k) / 100})
    table.assign(y=2.3 * table.u + np.sin(k * k) / 5).to_csv(folder / "t.csv", index=False)
    options = "--effort 0.03 --guess a*u --guess a*v --loss squared --verbose --json --save"
    found = run("discover", folder / "t.csv", *options.split(), folder / "m.json")
    return folder / "m.json", polyfunc.load(folder / "m.json"), found


def read(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_json_and_text_carry_the_rivals_and_the_noise(run, saved):
    path, model, found = saved
    facts = json.loads(found.stdout)
    assert facts["rivals"] == model.rivals_.to_dict("records")
    assert facts["noise"]["kind"] == "even"
    assert (facts["outliers"], facts["outliers_left_out"]) == ([], False)
    text = run("explain", path).stdout
    assert text.count("[guess]") == 2 and facts["noise"]["description"] in text


def test_verbose_tells_the_steps_of_that_run_alone(saved):
    assert "formulas. The best has size" in saved[2].stderr
    assert not logging.getLogger("polyfunc").handlers


def test_an_interval_allows_for_rivals_that_read_other_columns(run, saved):
    path, model, _ = saved
    rows = pd.DataFrame({"u": [1.0, 5.0], "v": [5.0, 1.0]})
    rows.to_csv("new.csv", index=False)
    written = read(run("predict", path, "new.csv", "--interval"))
    np.testing.assert_allclose(written.iloc[:, -2:], model.prediction_interval(rows).iloc[:, -2:])


def test_suggest_within_ranges(run, saved):
    path, model, _ = saved
    rows = read(run("suggest", path, "-n", 2, "--range", "u=0..9", "--range", "v=2"))
    pd.testing.assert_frame_equal(rows, model.suggest(2, {"u": (0, 9), "v": 2}))
    assert json.loads(run("suggest", path, "--json").stdout) == model.suggest().to_dict("records")
    assert "no input 'w'" in run("suggest", path, "--range", "w=1", exit_code=1).stderr


def test_suggest_among_rows_writes_them_as_they_were(run, saved):
    Path("stock.csv").write_text("label;u;v\na;3,0;3,0\n=b;1,5;4,50\nc;2,0;2,0\n")
    chosen = run("suggest", saved[0], "-n", 1, "--among", "stock.csv").stdout
    assert chosen == "label;u;v\n'=b;1,5;4,50\n"


def test_suggested_rows_can_be_predicted(run):
    lines = [
        f"{k + 1}%,{'ab'[k % 2]},{k % 3 == 0},2024-01-{k + 1:02},{2 * k + k % 2 + k * k % 7 / 50}"
        for k in range(20)
    ]
    Path("t.csv").write_text("\n".join(["salt,strain,fed,day,y", *lines]))
    run("discover", "t.csv", "--method", "linear", "--save", "m.json")
    ranges = ["salt=2%..40%", "strain=a,b", "fed=false", "day=2024-02-01..2024-02-09"]
    run("suggest", "m.json", *(f"--range={text}" for text in ranges), "-o", "next.csv")
    rows = read(run("predict", "m.json", "next.csv"))
    assert rows.salt.str.removesuffix("%").astype(float).between(2, 40).all()
    assert rows.predicted_y.notna().all() and not rows.fed.any()


@pytest.mark.parametrize(
    "command", [["fit", "t.csv", "a*x"], ["discover", "t.csv", "--effort=.02"]]
)
def test_the_loss_is_used_and_outliers_are_named_by_their_rows(run, command):
    x = np.arange(1.0, 25)
    pd.DataFrame({"x": x, "y": 2 * x + np.sin(x * x) / 9 + 40 * (x == 7)}).to_csv(
        "t.csv", index=False
    )
    facts = json.loads(run(*command, "--loss", "robust", "--json", "--save", "m.json").stdout)
    assert (facts["outliers"], facts["outliers_left_out"]) == ([8], True)
    assert "as outliers: row 8." in run("explain", "m.json").stdout


def test_only_a_search_has_rivals(run, saved):
    run("fit", saved[0].with_name("t.csv"), "a*u", "--save", "given.json")
    assert "no rivals" in run("suggest", "given.json", exit_code=1).stderr
