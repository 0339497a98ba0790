"""The functions of exported sympy expressions that sympy lacks.

Each carries its implementation, so `sympy.lambdify` needs no help with it.
"""

from typing import Any

import numpy as np
import pandas as pd
import sympy
from sympy.logic.boolalg import BooleanAtom
from sympy.utilities.lambdify import implemented_function


class where(sympy.Function):
    """`a` where the test holds, and otherwise `b`: a `Piecewise` that may stand in a condition."""

    is_commutative = True  # sympy would infer the opposite from the test

    @staticmethod
    def _imp_(test: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.where(test, a, b)[()]

    @classmethod
    def eval(cls, test: Any, a: Any, b: Any) -> Any:
        return (a if test else b) if isinstance(test, BooleanAtom | sympy.Number) else None

    def _eval_derivative(self, symbol: sympy.Symbol) -> Any:
        test, a, b = self.args
        return where(test, a.diff(symbol), b.diff(symbol))


def testable(expression: Any) -> Any:
    """The expression with `where` for each `Piecewise`.

    sympy multiplies out a `Piecewise` that it finds in a condition. That takes exponential time,
    and drops every case that follows a boolean symbol.
    """

    def nested(*cases: Any) -> Any:
        (value, test), *rest = cases or [(sympy.nan, True)]
        return value if test in (True, sympy.true) else where(test, value, nested(*rest))

    return expression.replace(sympy.Piecewise, nested)


class fillna(sympy.Function):
    """A number or a boolean as a number, with `fill` where it is missing."""

    @staticmethod
    def _imp_(x: np.ndarray, fill: float) -> np.ndarray:
        return np.where(pd.isna(x), fill, x).astype(float)[()]

    @classmethod
    def eval(cls, x: Any, fill: Any) -> Any:
        if isinstance(x, BooleanAtom):
            return sympy.Integer(bool(x))
        if x is sympy.nan:
            return fill
        return x if x.is_number else None


def _recur(values: np.ndarray, kept: float, gain: float) -> np.ndarray:
    states = np.array(values, dtype=float)
    for t in np.flatnonzero(~np.isnan(states))[1:]:
        states[t] = kept * states[t - 1] + gain * states[t]
    return states


# These take one whole series in time order.
lag = implemented_function("lag", lambda x, steps: np.r_[np.full(steps, np.nan), x][: len(x)])
smooth = implemented_function("smooth", lambda x, rate: _recur(x, 1 - rate, rate))
accumulate = implemented_function("accumulate", lambda x, kept: _recur(x, kept, 1.0))
