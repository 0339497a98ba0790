"""Closed forms that tend to 1 as their constant tends to 0, so that they can multiply a node.

In each, `t` is the new constant times the hint's program.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polyfunc.language import standard
from polyfunc.language.canonical import add, call, divide, multiply, negate, power
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import MINUS_ONE, ONE, Constant, Parameter, Program
from polyfunc.schemes.scheme import Derived, Hint


class EvenShape(NamedTuple):
    """`(f(t)/t)**exponent` for an odd function, or `f(t)**exponent` for an even one.

    Attributes:
        rises: Whether it grows with `t**2`.
        reach: The largest `t` at the start, short of a pole. Without one, the mean `t` is 1.
    """

    function: Primitive
    rises: bool
    exponent: float = 1.0
    reach: float | None = None
    is_odd: bool = True


EVEN_SHAPES = (
    EvenShape(standard.asin, rises=True, reach=0.9),
    EvenShape(standard.sinh, rises=True, reach=0.9),
    EvenShape(standard.tan, rises=True, reach=0.9),
    EvenShape(standard.atanh, rises=True, reach=0.9),
    EvenShape(standard.sin, rises=True, exponent=-2.0, reach=1.4),
    EvenShape(standard.cosh, rises=True, reach=0.9, is_odd=False),
    EvenShape(standard.sin, rises=False),
    EvenShape(standard.tanh, rises=False),
    EvenShape(standard.atan, rises=False),
    EvenShape(standard.asinh, rises=False),
    EvenShape(standard.sin, rises=False, exponent=2.0, reach=1.4),
    EvenShape(standard.cos, rises=False, is_odd=False),
    EvenShape(standard.cosh, rises=False, exponent=-1.0, is_odd=False),
)


def first_order_shapes(hint: Hint) -> Iterator[Derived]:
    """(exp(t) - 1)/t, its reciprocal, a logistic step, and log(1 + t)/t."""
    scale = hint.boldness / _typical(hint.values) * (1 if hint.rising else -1)
    one_signed = hint.values.min() >= 0
    for rate, exponent in ((scale, 1.0), (-scale, -1.0)):
        grown = add(call(standard.exp, multiply(Parameter(rate), hint.program)), MINUS_ONE)
        factors = (Parameter(1 / abs(rate)), power(hint.program, MINUS_ONE))
        grown = power(grown if rate > 0 else negate(grown), _exponent(exponent, one_signed))
        yield Derived(
            "exp", multiply(hint.node, power(multiply(*factors), Constant(exponent)), grown)
        )
    rate = float(2 * hint.boldness / hint.values.std()) * (-1 if hint.rising else 1)
    offset = add(hint.program, Parameter(-float(np.median(hint.values))))
    logistic = add(ONE, call(standard.exp, multiply(Parameter(rate), offset)))
    yield Derived("logistic", divide(multiply(Parameter(2.0), hint.node), logistic))
    if not hint.rising:
        logarithm = call(standard.log, add(ONE, multiply(Parameter(-scale), hint.program)))
        yield Derived(
            "log", multiply(divide(hint.node, hint.program), Parameter(-1 / scale), logarithm)
        )


def second_order_shapes(hint: Hint, argument: Program, values: np.ndarray) -> Iterator[Derived]:
    """The even shapes that bend the way the hint does, on an argument with these values."""
    largest, typical = float(np.abs(values).max()), _typical(values)
    for function, rises, exponent, reach, is_odd in EVEN_SHAPES:
        if rises == hint.rising:
            scale = hint.boldness * reach / largest if reach else hint.boldness / typical
            t = multiply(Parameter(scale), argument)
            can_vary = abs(exponent) > 1 and values.min() > 0
            shape = power(call(function, t), _exponent(exponent, can_vary))
            divisor = power(t, Constant(-exponent)) if is_odd else ONE
            yield Derived(function.name, multiply(hint.node, shape, divisor))


def _exponent(value: float, can_vary: bool) -> Program:
    return Parameter(value) if can_vary else Constant(value)


def _typical(values: np.ndarray) -> float:
    return float(np.abs(values).mean())
