"""Programs as sympy expressions. They are built node by node: no text is ever parsed."""

from itertools import accumulate as running

import sympy

from polyfunc.explain.functions import accumulate, fillna, lag, smooth, testable
from polyfunc.explain.notation import spelling
from polyfunc.explain.text import groups_of, to_text
from polyfunc.language import optional, standard
from polyfunc.language.gaps import Gap
from polyfunc.language.history import Change, Lag
from polyfunc.language.loops import Fold, Kind, Recurrence
from polyfunc.language.primitive import with_math
from polyfunc.language.program import (
    Call,
    Column,
    Constant,
    Level,
    Lookup,
    Number,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
)
from polyfunc.language.types import Type


def to_sympy(program: Program) -> sympy.Basic:
    if isinstance(program, Fold):
        return _fold(program)
    if isinstance(program, Column) and isinstance(program.definition, Lag):
        return lag(to_sympy(program.definition.source), program.definition.steps)
    if isinstance(program, Column) and isinstance(program.definition, Change):
        return to_sympy(program.definition.program)
    if isinstance(program, Column):
        return _column(program)
    if isinstance(program, Lookup):
        return _lookup(program)
    if isinstance(program, Level):
        return sympy.Symbol(to_text(program))  # in quotes, so that no column has its name
    if isinstance(program, Number):
        return _number(program)
    args = [to_sympy(arg) for arg in program.args]
    if isinstance(program, Recurrence):
        return (smooth if program.averages else accumulate)(*args)
    if isinstance(program, Call):
        return _call(program, args)
    return {Sum: sympy.Add, Product: sympy.Mul, Power: sympy.Pow}[type(program)](*args)


def _column(column: Column) -> sympy.Basic:
    if isinstance(column, Gap):
        source = sympy.Symbol(column.source.name)
        return fillna(source, 1) - fillna(source, 0) > 0
    symbol = sympy.Symbol(column.name)
    if not column.has_gaps or column.type is Type.CATEGORY:
        return symbol
    filled = fillna(symbol, _number(Constant(column.fill)))
    return filled > 0 if column.type is Type.BOOLEAN else filled


def _lookup(node: Lookup) -> sympy.Basic:
    def test(label: str) -> sympy.Basic:
        level = Level(node.column, node.column.levels.index(label))
        return to_sympy(Call(standard.equals, (node.column, level)))

    cases = [
        (_number(Parameter(value)), sympy.Or(*map(test, labels)))
        for value, labels in groups_of(node).items()
    ]
    return sympy.Piecewise(*cases, (_number(node.population), True), evaluate=False)


def _call(call: Call, args: list[sympy.Basic]) -> sympy.Basic:
    primitive = call.primitive
    if call.type is Type.BOOLEAN or primitive is optional.nearest or not primitive.built_in:
        args = list(map(testable, args))
    if primitive.symbolic:
        return primitive.symbolic(sympy, *args)
    return with_math(primitive.function, sympy)(*args)


def _fold(fold: Fold) -> sympy.Basic:
    """A loop written out over its vectors' own columns."""
    terms, kind = [to_sympy(term) for term in fold.unroll(fold.body)], fold.kind
    if kind is Kind.CHANGE:
        return terms[-1] - terms[0]
    if kind is Kind.COUNT:
        return sympy.Add(*[sympy.Piecewise((1, term), (0, True)) for term in terms])
    if kind in (Kind.SUM, Kind.PRODUCT):
        return (sympy.Add if kind is Kind.SUM else sympy.Mul)(*terms)
    terms = list(map(testable, terms))
    if kind is Kind.STEPS:
        bound = testable(to_sympy(fold.args[1]))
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
