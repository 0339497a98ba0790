"""Functions that any given formula may call, but a search only when asked.

Their names are not reserved: a column, a constant or a user's primitive may have one.
"""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from polyfunc.language.primitive import Parity, built_in

_VALUES = (-2.6, -0.7, 0.3, 1.2, 1.9, 4.4)
# The search reads a function's symmetries from its examples.
_unary = partial(built_in, examples=tuple(product(_VALUES)))
_binary = partial(built_in, examples=tuple((a, 1.1 * b) for a, b in product(_VALUES, _VALUES)))


def _common_unit(a: Any, b: Any) -> Any:
    if a != b:
        raise ValueError(f"{a} and {b} are different units.")
    return a


@_binary(
    name="min",
    slopes=lambda a, b, y: (1.0, 0.0) if a <= b else (0.0, 1.0),
    latex=r"\min\left(#1, #2\right)",
    numpy="np.minimum(#1, #2)",
    symbolic=lambda sympy, a, b: sympy.Min(a, b, evaluate=False),
    unit=_common_unit,
    words="the smaller of #1 and #2",
)
def minimum(a: float, b: float) -> float:
    return np.minimum(a, b)


@_binary(
    name="max",
    slopes=lambda a, b, y: (1.0, 0.0) if a >= b else (0.0, 1.0),
    latex=r"\max\left(#1, #2\right)",
    numpy="np.maximum(#1, #2)",
    symbolic=lambda sympy, a, b: sympy.Max(a, b, evaluate=False),
    unit=_common_unit,
    words="the larger of #1 and #2",
)
def maximum(a: float, b: float) -> float:
    return np.maximum(a, b)


@_unary(cost=4.0, jumps=True, latex=r"\left\lfloor #1\right\rfloor", words="#1 rounded down")
def floor(x: float) -> float:
    return np.floor(x)


def _symbolic_round(sympy: Any, x: Any) -> Any:
    half = sympy.S.Half
    return sympy.floor(x + half) - sympy.Piecewise((1, sympy.Eq(x % 2, half)), (0, True))


@_unary(
    name="round",
    cost=4.0,
    parity=Parity.ODD,
    jumps=True,
    symbolic=_symbolic_round,
    words="#1 rounded to a whole number",
)
def nearest(x: float) -> float:
    """A half goes to the even neighbour, as in Python."""
    return np.rint(x)


@_binary(
    slopes=lambda a, b, y: (1.0, (y - a) / b),
    cost=4.0,
    domain="other than 0",
    jumps=True,
    symbolic=lambda sympy, a, b: sympy.Mod(a, b, evaluate=False),
    unit=_common_unit,
    words="#1 modulo #2",
)
def mod(a: float, b: float) -> float:
    """It has the sign of `b`, as in Python."""
    return a % b


@_unary(parity=Parity.ODD, jumps=True, unit=lambda x: x / x, words="the sign of #1")
def sign(x: float) -> float:
    return np.sign(x)


@_unary(
    slopes=lambda x, y: (2 / math.sqrt(math.pi) * math.exp(-x * x),),
    cost=4.0,
    numpy="_erf(#1)",
    parity=Parity.ODD,
    words="the error function of #1",
)
def erf(x: float) -> float:
    return math.erf(x)


def _gamma_slopes(x: float, y: float) -> tuple[float]:
    """`math` has no digamma function, so this is a central difference of the logarithm."""
    step = 1e-6 * x
    return (y * (math.lgamma(x + step) - math.lgamma(x - step)) / (2 * step),)


@_unary(
    slopes=_gamma_slopes,
    cost=4.0,
    latex=r"\Gamma\left(#1\right)",
    numpy="_gamma(#1)",
    symbolic=lambda sympy, x: sympy.gamma(x),
    domain="below 171, and neither 0 nor a negative whole number",
    words="the gamma function of #1",
)
def gamma(x: float) -> float:
    return math.gamma(x) if x > 0 or x != np.floor(x) else math.nan


OPTIONAL = {each.name: each for each in (minimum, maximum, floor, nearest, mod, sign, erf, gamma)}
