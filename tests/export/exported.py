"""Run exports as a user would, and compare them with `predict`."""

import sqlite3
import warnings
from contextlib import closing

import numpy as np
import pandas as pd

AWKWARD = [
    *("N", "lambda", "growth %", "a_b&c", 'x"; --', "<b>", "$x$", "Temp (°C)", "two\nlines"),
    *("np", "it's", '"""', "\\input{x}", "#1", "λ", "`q`", "_x", "$\\bad{$", "</title>"),
]


def quoted(name):
    return "`" + name.replace("`", "``") + "`"


def python_of(model):
    namespace = {}
    exec(model.to_python(), namespace)
    return namespace["predict"]


def run_sql(model, table):
    sql = model.to_sql()
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("data", database, index=False)
        if not sql.startswith("WITH"):
            return pd.read_sql(f"SELECT {sql} AS value FROM data", database)["value"].to_numpy()
        keys = [key for key in (model.group_by, model.order_by) if key]
        rows = pd.read_sql(sql, database)
    assert len(rows) == len(table)
    return rows["prediction"].to_numpy()[table.sort_values(keys).index.argsort()]


def predicted(model, table):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.predict(table)


def assert_exports_agree(model, table):
    expected = predicted(model, table)
    for values in (python_of(model)(table), run_sql(model, table)):
        if hasattr(model, "classes_"):
            assert values.tolist() == expected.tolist()
        else:
            values = np.array(values, dtype=float)
            np.testing.assert_allclose(values, expected, 1e-7, 1e-9, err_msg=model.to_text())
