"""A user's primitive, written out in terms that NumPy and SQL both have."""

import sys
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

lazy import sympy
lazy from sympy import true
lazy from sympy.core.function import AppliedUndef

from polyfunc.language import optional, standard, tokens
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import (
    MINUS_ONE,
    ONE,
    ZERO,
    Call,
    Column,
    Constant,
    Number,
    Power,
    Product,
    Program,
    Sum,
)
from polyfunc.language.types import Type


class Extra(Program):
    """A function that is no primitive, but has this name in both NumPy and SQL."""

    __slots__ = ("name",)

    def __init__(self, name: str, *args: Program) -> None:
        self._link(args, tokens.CALL, 0, 0.0)
        self.name = name


UNDEFINED = Extra("nan")


class _Inexpressible(Exception):
    pass


def _calling(primitive: Primitive) -> Callable[..., Program]:
    return lambda *args: Call(primitive, args)


_greater, _less, _both, _either, _not, _if, _abs = map(
    _calling,
    (
        standard.greater,
        standard.less,
        standard.both,
        standard.either,
        standard.negation,
        standard.choose,
        standard.absolute,
    ),
)


def _differ(a: Program, b: Program) -> Program:
    return _either(_less(a, b), _greater(a, b))


def _ceiling(x: Program) -> Program:
    return Product((MINUS_ONE, Call(optional.floor, (Product((MINUS_ONE, x)),))))


# By the name of sympy's class.
_BUILDERS: dict[str, Callable[..., Program]] = {
    **{primitive.name: _calling(primitive) for primitive in standard.FUNCTIONS},
    "Add": lambda *terms: Sum(terms),
    "Mul": lambda *factors: Product(factors),
    "Pow": Power,
    "Abs": _abs,
    "Mod": _calling(optional.mod),
    "floor": _calling(optional.floor),
    "ceiling": _ceiling,
    "sign": _calling(optional.sign),
    "erf": _calling(optional.erf),
    "atan2": lambda y, x: Extra("atan2", y, x),
    "where": _if,
    "NaN": lambda: UNDEFINED,
    "StrictGreaterThan": _greater,
    "StrictLessThan": _less,
    "GreaterThan": lambda a, b: _not(_less(a, b)),
    "LessThan": lambda a, b: _not(_greater(a, b)),
    "Unequality": _differ,
    "Equality": lambda a, b: _not(_differ(a, b)),
    "And": lambda *tests: reduce(_both, tests),
    "Or": lambda *tests: reduce(_either, tests),
    "Not": _not,
    "ITE": lambda test, a, b: _either(_both(test, a), _both(_not(test), b)),
    "BooleanTrue": lambda: _less(ZERO, ONE),
    "BooleanFalse": lambda: _less(ONE, ZERO),
}


def expanded(call: Call) -> Program | None:
    """The call with its primitive's definition in its place, or None if that cannot be had."""
    if call.primitive.symbolic is None:
        return None
    arguments = {sympy.Symbol(f"argument{k}", real=True): arg for k, arg in enumerate(call.args)}
    try:
        body = _program(call.primitive.symbolic(sympy, *arguments), arguments)
    except _Inexpressible:
        return None
    # A primitive has no value where an argument has none, whichever branch it would take.
    for arg in call.args:
        is_plain = isinstance(arg, Number) or (isinstance(arg, Column) and not arg.definition)
        if arg.type is Type.NUMBER and not is_plain:
            test = _is_finite(arg)
            body = _both(test, body) if call.type is Type.BOOLEAN else _if(test, body, UNDEFINED)
    return body


def _is_finite(program: Program) -> Program:
    return _less(_abs(program), Constant(10.0**sys.float_info.max_10_exp))


def _program(expression: Any, arguments: Mapping[Any, Program]) -> Program:
    kind = type(expression).__name__
    if expression in arguments:
        return arguments[expression]
    if expression.is_number and expression.is_real:
        return Constant(float(expression))
    if isinstance(expression, AppliedUndef):  # opaque, whatever its name
        raise _Inexpressible
    if kind == "Piecewise":
        rest: Program = UNDEFINED
        for value, test in reversed(expression.args):
            chosen = _program(value, arguments)
            rest = chosen if test is true else _if(_program(test, arguments), chosen, rest)
        return rest
    if kind not in _BUILDERS:
        raise _Inexpressible
    return _BUILDERS[kind](*[_program(arg, arguments) for arg in expression.args])
