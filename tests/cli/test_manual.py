"""The commands that the manual shows are run, and what they write is checked."""

import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import polyfunc
from polyfunc.cli import main

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "command-line.md").read_text("utf-8")


def test_the_commands_on_the_page(run):
    shutil.copytree(ROOT / "examples", "examples")
    commands = re.findall(r"^polyfunc (.*)", PAGE, re.MULTILINE)
    *_, words, python, sql = (run(*shlex.split(command)).stdout for command in commands)
    planets, model = pd.read_csv("examples/planets.csv"), polyfunc.load("kepler.json")
    expected = model.predict(planets)

    np.testing.assert_allclose(pd.read_csv("periods.csv")["predicted_period"], expected)
    pd.testing.assert_frame_equal(
        pd.read_csv("next.csv"), model.suggest(2, {"distance": (1, 50)}), check_dtype=False
    )
    assert words.strip() == model.to_words().strip()
    assert python.strip() == model.to_python().strip()
    with closing(sqlite3.connect(":memory:")) as database:
        planets.to_sql("planets", database)
        rows = database.execute(f"SELECT {sql} FROM planets").fetchall()
    np.testing.assert_allclose(np.ravel(rows), expected)


def test_the_page_names_only_options_that_exist():
    flags = {flag for c in main.commands.values() for option in c.params for flag in option.opts}
    assert set(re.findall(r"--[a-z][-a-z]*", PAGE)) <= {*flags, "--help"}


def test_a_report_is_written(run):
    planets = ROOT / "examples" / "planets.csv"
    run("fit", planets, "a*distance**b", "--report", "page.html")
    assert "distance" in Path("page.html").read_text("utf-8")


def test_sql_is_written_in_the_dialect_asked_for(run):
    run("fit", ROOT / "examples" / "planets.csv", "a*distance**b", "--save", "m.json")
    printed = run("explain", "m.json", "--sql", "--dialect", "postgresql").stdout
    assert printed.strip() == polyfunc.load("m.json").to_sql(dialect="postgresql")
    assert "with --sql" in run("explain", "m.json", "--dialect", "duckdb", exit_code=2).stderr
