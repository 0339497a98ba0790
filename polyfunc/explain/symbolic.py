"""Programs as sympy expressions. They are built node by node: no text is ever parsed."""

import numpy as np
import sympy
from sympy.utilities.lambdify import implemented_function

from polyfunc.explain.notation import spelling
from polyfunc.language.primitive import with_math
from polyfunc.language.program import (
    Call,
    Column,
    Constant,
    Level,
    Number,
    Power,
    Product,
    Program,
    Sum,
)
from polyfunc.language.types import Type

# It carries its implementation, so `sympy.lambdify` needs no help with it.
fillna = implemented_function("fillna", lambda x, fill: np.where(np.isnan(x), fill, x))


def to_sympy(program: Program) -> sympy.Basic:
    if isinstance(program, Column):
        symbol = sympy.Symbol(program.name)
        is_filled = program.has_gaps and program.type is Type.NUMBER
        return fillna(symbol, _number(Constant(program.fill))) if is_filled else symbol
    if isinstance(program, Level):
        return sympy.Symbol(program.label)
    if isinstance(program, Number):
        return _number(program)
    args = [to_sympy(arg) for arg in program.args]
    if isinstance(program, Call):
        primitive = program.primitive
        if primitive.symbolic:
            return primitive.symbolic(sympy, *args)
        return with_math(primitive.function, sympy)(*args)
    return {Sum: sympy.Add, Product: sympy.Mul, Power: sympy.Pow}[type(program)](*args)


def _number(number: Number) -> sympy.Basic:
    if isinstance(number, Constant) and number.value.is_integer() and abs(number.value) < 1e15:
        return sympy.Integer(int(number.value))
    form = spelling(number)
    if form is None:
        return sympy.Float(repr(float(number.value)))
    value = sympy.Rational(form.ratio) * sympy.pi**form.pi_power
    return (sympy.sqrt(value) if form.root else value) * (1 if number.positive else -1)
