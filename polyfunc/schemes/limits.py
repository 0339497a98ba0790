"""Closed forms that tend to 1 as their constant tends to 0, so that they can multiply a node."""

from collections.abc import Iterator

import numpy as np

from polyfunc.language import standard
from polyfunc.language.canonical import (
    add,
    call,
    divide,
    multiply,
    negate,
    power,
)
from polyfunc.language.program import (
    MINUS_ONE,
    ONE,
    Constant,
    Parameter,
    Program,
)
from polyfunc.schemes.scheme import Derived, Hint

_STEEPENING = [standard.asin, standard.sinh, standard.tan, standard.atanh]
_FLATTENING = [standard.sin, standard.tanh, standard.atan, standard.asinh]


def first_order_shapes(hint: Hint) -> Iterator[Derived]:
    """With t = c*g: (exp(t) - 1)/t, its reciprocal, a logistic step, and log(1 + t)/t."""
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
    """With t = c*h: f(t)/t for an odd function f, and f(t) for an even one."""
    if hint.rising:
        scale = hint.boldness * 0.9 / float(np.abs(values).max())
        odd, even = _STEEPENING, [(standard.cosh, ONE)]
    else:
        scale = hint.boldness / _typical(values)
        odd, even = _FLATTENING, [(standard.cos, ONE), (standard.cosh, MINUS_ONE)]
    scaled = multiply(Parameter(scale), argument)
    rest = divide(hint.node, argument)
    for function in odd:
        yield Derived(function.name, multiply(rest, Parameter(1 / scale), call(function, scaled)))
    narrow = hint.boldness * 1.4 / float(np.abs(values).max())
    exponent = -2.0 if hint.rising else 2.0
    sine = call(standard.sin, multiply(Parameter(narrow), argument))
    sine = power(sine, _exponent(exponent, values.min() > 0))
    angle = power(multiply(Parameter(narrow), argument), Constant(-exponent))
    yield Derived("sin", multiply(hint.node, sine, angle))
    for function, raised in even:
        yield Derived(function.name, multiply(hint.node, power(call(function, scaled), raised)))


def _exponent(value: float, can_vary: bool) -> Program:
    return Parameter(value) if can_vary else Constant(value)


def _typical(values: np.ndarray) -> float:
    return float(np.abs(values).mean())
