"""The traits that follow from a function's definition: its slopes, LaTeX and sympy form."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
from sympy.utilities.lambdify import implemented_function

from polyfunc.explain.functions import where
from polyfunc.extend.tracing import trace
from polyfunc.extend.trial import slopes_agree
from polyfunc.kernels.callback import agrees
from polyfunc.language.primitive import Primitive
from polyfunc.language.types import Type

_MOST_OPERATIONS_SHOWN = 12
_BRACKETED = r"\{\\left\((#\d)\\right\)\}"


def derived_traits(primitive: Primitive) -> dict[str, Any]:
    """Each is checked on the examples, and left out if it cannot be had."""
    symbols = [sympy.Symbol(f"argument{k}", real=True) for k in range(len(primitive.inputs))]
    expression = trace(primitive.function, symbols, primitive.output is Type.BOOLEAN)
    domain = trace(primitive.defined, symbols, is_test=True) if primitive.defined else sympy.true
    if expression is None or domain is None or not _is_faithful(primitive, expression, symbols):
        return {"symbolic": _opaque(primitive)}
    if primitive.output is Type.BOOLEAN:
        return {"symbolic": _expanded(primitive, expression & domain, symbols)}
    whole = sympy.Piecewise((expression, domain), (sympy.nan, True))
    return {
        "symbolic": _expanded(primitive, whole, symbols),
        "slopes": _slopes(primitive, expression, symbols),
        "latex": None if Type.BOOLEAN in primitive.inputs else _latex(expression, symbols),
    }


def _is_faithful(primitive: Primitive, expression: Any, symbols: list[Any]) -> bool:
    return agrees(primitive, lambda rows: sympy.lambdify(symbols, expression)(*rows))


def _as_numbers(primitive: Primitive, args: tuple[Any, ...]) -> list[Any]:
    return [
        where(arg, 1, 0) if kind is Type.BOOLEAN else arg
        for arg, kind in zip(args, primitive.inputs, strict=True)
    ]


def _expanded(primitive: Primitive, expression: Any, symbols: list[Any]) -> Callable[..., Any]:
    def symbolic(_: Any, *args: Any) -> Any:
        given = dict(zip(symbols, _as_numbers(primitive, args), strict=True))
        for symbol, arg, kind in zip(symbols, args, primitive.inputs, strict=True):
            if kind is Type.BOOLEAN:
                given |= {sympy.Ne(symbol, 0): arg, sympy.Eq(symbol, 0): sympy.Not(arg)}
        return expression.xreplace(given)

    return symbolic


def _opaque(primitive: Primitive) -> Callable[..., Any]:
    """A function that carries its implementation, so `sympy.lambdify` needs no help with it."""
    values = np.vectorize(lambda *args: primitive.value(*map(float, args)), otypes=[float])
    function = implemented_function(primitive.name, lambda *args: values(*args)[()])

    def symbolic(_: Any, *args: Any) -> Any:
        value = function(*_as_numbers(primitive, args))
        return value > 0 if primitive.output is Type.BOOLEAN else value

    return symbolic


def _slopes(primitive: Primitive, expression: Any, symbols: list[Any]) -> Any:
    result = sympy.Symbol("result")
    partials = [expression.diff(symbol) for symbol in symbols]
    if expression.args:
        partials = [partial.xreplace({expression: result}) for partial in partials]
    # numba wants a tuple of one type, and sympy would drop a factor of 1.0.
    as_float = sympy.Function("as_float")
    try:
        slopes = sympy.lambdify(
            [*symbols, result],
            tuple(as_float(partial) for partial in partials),
            [{"as_float": float}, "math"],
            cse=not expression.has(sympy.Piecewise),  # it would run the branches not taken
        )
    except Exception:  # sympy has no derivative, or `math` lacks a function in it
        return None
    return slopes if slopes_agree(primitive, slopes) else None


def _latex(expression: Any, symbols: list[Any]) -> str | None:
    """The definition as a template, if it is short enough to read in a formula."""
    if expression.has(sympy.Piecewise) or sympy.count_ops(expression) > _MOST_OPERATIONS_SHOWN:
        return None
    names = {symbol: rf"{{\left(#{k}\right)}}" for k, symbol in enumerate(symbols, 1)}
    text = sympy.latex(expression, symbol_names=names, mul_symbol="dot", ln_notation=True)
    # An argument that fills a group or a pair of brackets needs none of its own.
    text = re.sub(rf"(?<=\{{){_BRACKETED}(?=\}})", r"\1", text)
    text = re.sub(rf"(?<=\\left\(){_BRACKETED}(?= ?\\right\))", r"\1", text)
    return rf"\left({text}\right)"
