"""Run exports as a user would, and compare them with `predict`."""

import copy
import warnings
from dataclasses import replace

import numpy as np

from polyfunc import SymbolicRegressor
from polyfunc.language.parser import parse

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


def predicted(model, table):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.predict(table)


def assert_agrees(export, model, table):
    values, expected = export(model, table), predicted(model, table)
    if hasattr(model, "classes_"):
        assert list(values) == expected.tolist(), model.to_text()
    else:
        values = np.array(values, dtype=float)
        np.testing.assert_allclose(values, expected, 1e-7, 1e-9, err_msg=model.to_text())
