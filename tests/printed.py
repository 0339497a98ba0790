"""Evaluate a printed formula as a reader would: with Python's own arithmetic, not our parser."""

import json
import re

import numpy as np
import sympy

from tests.programs import NUMPY

_TOKEN = re.compile(r'`(?:[^`]|``)*`|"(?:[^"\\]|\\.)*"|[\d.]+(?:e-?\d+)?|\w+|=')
_OPERATORS = {"=": "==", "if": "choose", "and": "and", "or": "or", "not": "negation"}
_FUNCTIONS = NUMPY | {"choose": np.where, "negation": np.logical_not, "sqrt": np.sqrt, "pi": np.pi}


def text_values(text, table):
    """The text's value on each row of a DataFrame."""

    def as_python(match):
        token = match[0]
        if token[0] == "`":
            return f"row[{token[1:-1].replace('``', '`')!r}]"
        if token[0].isalpha() and token not in _FUNCTIONS and token not in _OPERATORS:
            return f"row[{token!r}]"
        return _OPERATORS.get(token, token)

    code = compile(_TOKEN.sub(as_python, text), "formula", "eval")
    rows = table.to_dict("records")
    return np.array([eval(code, {**_FUNCTIONS, "row": row}) for row in rows], float)


def sympy_values(expression, table):
    """The expression's value on each row. A symbol that names no column is a quoted label."""
    symbols = list(expression.free_symbols)
    function = sympy.lambdify(symbols, expression, "math", dummify=True)
    rows = table.to_dict("records")
    given = [
        [row[s.name] if s.name in row else json.loads(s.name) for s in symbols] for row in rows
    ]
    return np.array([function(*values) for values in given], float)
