"""Free a program's constants before a fit, and remove their redundancy after it."""

import math
from collections.abc import Callable
from itertools import accumulate

from polyfunc.language import standard
from polyfunc.language.canonical import (
    add,
    call,
    is_call,
    is_indicator,
    join_term,
    multiply,
    negate,
    power,
    rebuild,
    split_factor,
    split_term,
    terms_of,
)
from polyfunc.language.loops import Fold, Kind
from polyfunc.language.program import (
    ONE,
    Call,
    Column,
    Constant,
    Number,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
    Threshold,
)
from polyfunc.language.types import Type

_WAVES = (standard.sin, standard.cos)


def loosen(program: Program) -> Program:
    """The same function with a fitted coefficient on every term, and a phase in every wave.

    This is redundant on purpose: in `a*x*(b + c*y)` a fit can reach `b = 0`, while in
    `a*x*(1 + c*y)` it would have to chase `c` to infinity.
    """
    terms = []
    for term in terms_of(program):
        coefficient, factors = split_term(term)
        loose = tuple([_loosen_factor(factor) for factor in factors])
        fitted = Parameter(coefficient.value)
        terms.append(Product((fitted, *loose)) if loose else fitted)
    return Sum(tuple(terms)) if len(terms) > 1 else terms[0]


def _loosen_factor(factor: Program) -> Program:
    if type(factor) is Sum:
        return loosen(factor)
    if type(factor) is Power:
        exponent = factor.exponent
        loose = exponent if isinstance(exponent, Number) else loosen(exponent)
        return Power(_loosen_factor(factor.base), loose)
    if type(factor) is Fold and factor.kind in (Kind.SUM, Kind.MAX, Kind.MIN, Kind.CHANGE):
        # The body's own scale would be redundant.
        coefficient, inner = split_term(factor.body)
        return factor.with_args((join_term(coefficient, tuple(map(_loosen_factor, inner))),))
    if type(factor) is not Call or set(factor.primitive.inputs) != {Type.NUMBER}:
        return factor
    if len(factor.args) > 1:
        return factor.with_args(
            tuple([a if isinstance(a, Parameter | Threshold) else loosen(a) for a in factor.args])
        )
    (argument,) = factor.args
    if factor.primitive is standard.log:  # a scale here only adds a constant
        return Call(standard.log, (_loosen_factor(argument),))
    loose = loosen(argument)
    if factor.primitive in _WAVES and argument.parameters:
        loose = add(loose, Parameter(0.0))
    return Call(factor.primitive, (loose,))


def free_exponents(
    program: Program, columns: list[Column], is_never_negative: Callable[[Program], bool]
) -> Program:
    """The same function with fitted exponents, and with `columns` to the power 0 in its terms.

    Constant terms, and one term of each inner sum, get no new factors: they would be redundant.
    """

    def free_sum(node: Program, inner: bool) -> Program:
        terms = terms_of(node)
        anchored = not inner or isinstance(terms[0], Number)
        return add(*[free_term(term, anchored or k > 0) for k, term in enumerate(terms)])

    def free_term(term: Program, widen: bool) -> Program:
        coefficient, factors = split_term(term)
        if not factors or any(is_indicator(factor) for factor in factors):
            return term
        absent = [power(column, Parameter(0.0)) for column in columns if widen]
        return multiply(coefficient, *[free_factor(factor) for factor in factors], *absent)

    def free_factor(factor: Program) -> Program:
        base, exponent = split_factor(factor)
        can_vary = not is_call(base, standard.exp) and (base.positive or is_never_negative(base))
        if type(base) is Sum:
            base = free_sum(base, inner=True)
        elif type(base) is Fold and base.kind is Kind.SUM:
            base = base.with_args((free_term(base.body, widen=False),))
        elif type(base) is Call and base.primitive.inputs == (Type.NUMBER,):
            (argument,) = base.args
            if argument.parameters:
                base = Call(base.primitive, (free_sum(argument, inner=False),))
        if can_vary or not exponent.value.is_integer():
            return Power(base, Parameter(exponent.value))
        return base if exponent is ONE else Power(base, exponent)

    return free_sum(program, inner=False)


def settle(
    program: Program, values: list[float], influences: list[float], free: list[bool]
) -> Program:
    """The canonical program that a fit arrived at.

    Pinned parameters become constants. A sum whose scale is redundant is divided by the
    coefficient of its most influential term, without which standard errors would be void.
    """
    values, free = values.copy(), free.copy()

    def visit(node: Program, first: int, parent: Program | None) -> Program:
        if not node.parameters:
            return node
        if isinstance(node, Parameter):
            return Parameter(values[first]) if free[first] else Constant(values[first])
        starts = list(accumulate([len(arg.parameters) for arg in node.args[:-1]], initial=first))
        scale = normalize(node, starts, parent) if parent and type(node) is Sum else None
        args = [visit(arg, start, node) for arg, start in zip(node.args, starts, strict=True)]
        if is_call(node, standard.absolute):
            coefficient, factors = split_term(args[0])
            outside = coefficient if coefficient.positive else negate(coefficient)
            return multiply(outside, call(standard.absolute, join_term(ONE, factors)))
        if type(node) is Call and node.primitive in _WAVES:
            return _with_least_phase(node, args[0])
        if type(node) is Fold and node.kind in (Kind.SUM, Kind.CHANGE):
            coefficient, factors = split_term(args[0])
            if factors:
                return multiply(coefficient, node.with_args((join_term(ONE, factors),)))
        settled = rebuild(node, args)
        if scale is None:
            return settled
        return Product((scale, settled)) if type(settled) is Sum else multiply(scale, settled)

    def normalize(node: Program, starts: list[int], parent: Program) -> Parameter | None:
        if type(parent) not in (Product, Power, Fold) and not is_call(parent, standard.absolute):
            return None
        if type(parent) is Power and parent.base is not node:
            return None
        if not all(split_term(term)[0].parameters for term in node.args):
            return None
        live = [start for start in starts if values[start] != 0]
        if not live or not all(free[start] for start in live):
            return None
        pivot = max(live, key=influences.__getitem__)
        exponent = split_factor(parent)[1]
        is_rooted = bool(exponent.parameters) or not exponent.value.is_integer()
        scale = abs(values[pivot]) if is_rooted else values[pivot]
        for start in live:
            values[start] /= scale
        free[pivot] = False
        return Parameter(scale)

    return visit(program, 0, None)


def count_units(program: Program) -> int:
    """How many more constants a program would need if its columns were in other units."""
    loose = loosen(program)
    count = len(loose.parameters)
    general = settle(loose, list(loose.parameters), [1.0] * count, [True] * count)
    return max(len(general.parameters) - len(program.parameters), 0)


def _with_least_phase(wave: Call, angle: Program) -> Program:
    """Trade quarter turns of phase for a sign and a swap of sine and cosine."""
    phase = terms_of(angle)[0]
    if type(phase) is not Parameter or not math.pi / 4 < abs(phase.value) < math.inf:
        return call(wave.primitive, angle)
    quarters = round(phase.value / (math.pi / 2))
    angle = add(angle, Constant(-quarters * math.pi / 2))
    quarters += _WAVES.index(wave.primitive)
    shifted = call(_WAVES[quarters % 2], angle)
    return negate(shifted) if quarters % 4 >= 2 else shifted
