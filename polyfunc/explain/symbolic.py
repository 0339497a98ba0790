"""Programs as sympy expressions. They are built node by node: no text is ever parsed."""

from itertools import accumulate as running

import numpy as np
import sympy
from sympy.utilities.lambdify import implemented_function

from polyfunc.explain.notation import spelling
from polyfunc.explain.text import to_text
from polyfunc.language.history import Change, Lag
from polyfunc.language.loops import Fold, Kind, Recurrence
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


def _recur(values: np.ndarray, kept: float, gain: float) -> np.ndarray:
    states = np.array(values, dtype=float)
    for t in np.flatnonzero(~np.isnan(states))[1:]:
        states[t] = kept * states[t - 1] + gain * states[t]
    return states


# These carry their implementations, so `sympy.lambdify` needs no help with them. The last three
# take one whole series in time order.
fillna = implemented_function("fillna", lambda x, fill: np.where(np.isnan(x), fill, x))
lag = implemented_function("lag", lambda x, steps: np.r_[np.full(steps, np.nan), x][: len(x)])
smooth = implemented_function("smooth", lambda x, rate: _recur(x, 1 - rate, rate))
accumulate = implemented_function("accumulate", lambda x, kept: _recur(x, kept, 1.0))


def to_sympy(program: Program) -> sympy.Basic:
    if isinstance(program, Fold):
        return _fold(program)
    if isinstance(program, Column) and isinstance(program.definition, Lag):
        return lag(to_sympy(program.definition.source), program.definition.steps)
    if isinstance(program, Column) and isinstance(program.definition, Change):
        return to_sympy(program.definition.program)
    if isinstance(program, Column):
        symbol = sympy.Symbol(program.name)
        is_filled = program.has_gaps and program.type is Type.NUMBER
        return fillna(symbol, _number(Constant(program.fill))) if is_filled else symbol
    if isinstance(program, Level):
        return sympy.Symbol(to_text(program))  # in quotes, so that no column has its name
    if isinstance(program, Number):
        return _number(program)
    args = [to_sympy(arg) for arg in program.args]
    if isinstance(program, Recurrence):
        return (smooth if program.averages else accumulate)(*args)
    if isinstance(program, Call):
        primitive = program.primitive
        if not primitive.built_in:
            return _users_call(program, args)
        if primitive.symbolic:
            return primitive.symbolic(sympy, *args)
        return with_math(primitive.function, sympy)(*args)
    return {Sum: sympy.Add, Product: sympy.Mul, Power: sympy.Pow}[type(program)](*args)


def _users_call(call: Call, args: list[sympy.Basic]) -> sympy.Basic:
    """In a definition sympy takes a bare symbol to be true, so a comparison stands in for it."""
    restored: dict[sympy.Basic, sympy.Basic] = {}
    for place, node in enumerate(call.args):
        if isinstance(node, Column) and node.type is Type.BOOLEAN:
            truth, number = args[place], sympy.Dummy(real=True)
            args[place] = number > 0
            restored |= {number > 0: truth, number <= 0: sympy.Not(truth)}
    assert call.primitive.symbolic
    return call.primitive.symbolic(sympy, *args).xreplace(restored)


def _fold(fold: Fold) -> sympy.Basic:
    """A loop written out over its vectors' own columns."""
    terms, kind = [to_sympy(term) for term in fold.unroll(fold.body)], fold.kind
    if kind is Kind.CHANGE:
        return terms[-1] - terms[0]
    if kind is Kind.COUNT:
        return sympy.Add(*[sympy.Piecewise((1, term), (0, True)) for term in terms])
    if kind in (Kind.SUM, Kind.PRODUCT):
        return (sympy.Add if kind is Kind.SUM else sympy.Mul)(*terms)
    if kind is Kind.STEPS:
        bound = to_sympy(fold.args[1])
        ends = [total > bound for total in running(terms)]
        return sympy.Piecewise(*enumerate([*ends[:-1], True], 1), evaluate=False)
    extreme = (sympy.Max if kind in (Kind.MAX, Kind.ARGMAX) else sympy.Min)(*terms, evaluate=False)
    if kind in (Kind.MAX, Kind.MIN):
        return extreme
    ends = [sympy.Eq(term, extreme, evaluate=False) for term in terms]
    return sympy.Piecewise(*enumerate([*ends[:-1], True], fold.turns.start + 1), evaluate=False)


def _number(number: Number) -> sympy.Basic:
    if isinstance(number, Constant) and number.value.is_integer() and abs(number.value) < 1e15:
        return sympy.Integer(int(number.value))
    form = spelling(number)
    if form is None:
        return sympy.Float(repr(float(number.value)))
    value = sympy.Rational(form.ratio) * sympy.pi**form.pi_power
    return (sympy.sqrt(value) if form.root else value) * (1 if number.positive else -1)
