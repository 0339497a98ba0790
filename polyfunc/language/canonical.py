"""Constructors that keep programs in canonical form: sorted sums of sorted power products.

Equal structures get equal code, so the search never fits the same formula twice. The exact
`type(x) is` tests are deliberate: these functions are the hottest Python in a search.
"""

import math
from collections.abc import Callable
from operator import itemgetter

from polyfunc.language import standard
from polyfunc.language.primitive import Parity, Primitive
from polyfunc.language.program import (
    MINUS_ONE,
    ONE,
    ZERO,
    Call,
    Constant,
    Number,
    Parameter,
    Path,
    Power,
    Product,
    Program,
    Sum,
    Threshold,
)
from polyfunc.language.symmetry import scalings
from polyfunc.language.tokens import TOKEN_BYTES
from polyfunc.language.types import Type

_LARGEST_EXPONENT = 200.0
_first = itemgetter(0)


def terms_of(program: Program) -> tuple[Program, ...]:
    return program.args if type(program) is Sum else (program,)


def split_term(term: Program) -> tuple[Number, tuple[Program, ...]]:
    """A term's coefficient and its other factors."""
    if type(term) is Product:
        head = term.args[0]
        return (head, term.args[1:]) if isinstance(head, Number) else (ONE, term.args)
    return (term, ()) if isinstance(term, Number) else (ONE, (term,))


def split_factor(factor: Program) -> tuple[Program, Number]:
    """A factor's base and its numeric exponent."""
    if type(factor) is Power and isinstance(factor.exponent, Number):
        return factor.base, factor.exponent
    return factor, ONE


def join_term(coefficient: Number, factors: tuple[Program, ...]) -> Program:
    """The inverse of `split_term`, for factors that are already canonical and in order."""
    if not factors:
        return coefficient
    if type(coefficient) is Constant and coefficient.value in (0, 1):
        if coefficient.value == 0:
            return ZERO
        return factors[0] if len(factors) == 1 else Product(factors)
    if len(factors) == 1:
        only = factors[0]
        if type(only) is Sum:
            return add(*[multiply(coefficient, term) for term in only.args])
    return Product((coefficient, *factors))


def body_of(term: Program) -> Program:
    """A term without its coefficient."""
    return join_term(ONE, split_term(term)[1])


def is_call(program: Program, primitive: Primitive) -> bool:
    return type(program) is Call and program.primitive is primitive


def _number(value: float, a: Number, b: Number) -> Number:
    """The result of arithmetic on `a` and `b`, which is fitted if either was."""
    return Parameter(value) if a.parameters or b.parameters else Constant(value)


def _times(a: Number, b: Number) -> Number:
    if a is ONE:
        return b
    if (a.value == 0 and not a.parameters) or (b.value == 0 and not b.parameters):
        return ZERO
    return _number(a.value * b.value, a, b)


def add(*programs: Program) -> Program:
    terms: dict[tuple[bytes, tuple[float, ...]], Program] = {}
    for program in programs:
        for term in program.args if type(program) is Sum else (program,):
            key = _like_terms_key(term)
            if key in terms:
                (a, factors), (b, _) = split_term(terms[key]), split_term(term)
                term = join_term(_number(a.value + b.value, a, b), factors)
            terms[key] = term
    kept = [term for _, term in sorted(terms.items(), key=_first) if term.code != ZERO.code]
    if len(kept) > 1:
        return Sum(tuple(kept))
    return kept[0] if kept else ZERO


def _like_terms_key(term: Program) -> tuple[bytes, tuple[float, ...]]:
    if type(term) is Product:
        head = term.args[0]
        if isinstance(head, Number):
            return term.code[TOKEN_BYTES:-TOKEN_BYTES], term.parameters[len(head.parameters) :]
        return term.code[:-TOKEN_BYTES], term.parameters
    return (b"", ()) if isinstance(term, Number) else (term.code, term.parameters)


def multiply(*programs: Program) -> Program:
    coefficient: Number = ONE
    factors: dict[tuple[bytes, tuple[float, ...]], Program] = {}
    pending = list(programs)
    while pending:
        factor = pending.pop()
        if type(factor) is Product:
            pending += factor.args
        elif isinstance(factor, Number):
            coefficient = _times(coefficient, factor)
        else:
            key = _like_factors_key(factor)
            if key in factors:
                pending.append(_merge_factors(factors.pop(key), factor))
            else:
                factors[key] = factor
    return join_term(coefficient, tuple([f for _, f in sorted(factors.items(), key=_first)]))


def _like_factors_key(factor: Program) -> tuple[bytes, tuple[float, ...]]:
    if type(factor) is Power:
        if isinstance(factor.exponent, Number):
            return factor.base.code, factor.base.parameters
    elif type(factor) is Call:
        if factor.primitive is standard.exp:
            return b"exp", ()
        if is_indicator(factor):
            return b"indicator", ()
    return factor.code, factor.parameters


def _merge_factors(a: Program, b: Program) -> Program:
    if is_call(a, standard.exp):
        return call(standard.exp, add(a.args[0], b.args[0]))
    if is_indicator(a):
        return indicator(call(standard.both, a.args[0], b.args[0]))
    (base, p), (_, q) = split_factor(a), split_factor(b)
    return power(base, _number(p.value + q.value, p, q))


def indicator(condition: Program) -> Program:
    """1 where the condition holds, else 0: the way that booleans enter arithmetic."""
    return Call(standard.choose, (condition, ONE, ZERO))


def is_indicator(program: Program) -> bool:
    return is_call(program, standard.choose) and program.args[1:] == (ONE, ZERO)


def power(base: Program, exponent: Program) -> Program:
    if not isinstance(exponent, Number):
        return Power(base, exponent)
    exact = not exponent.parameters
    if exact and exponent.value in (0, 1):
        return base if exponent.value else ONE
    whole = exact and exponent.value.is_integer()
    if isinstance(base, Number):
        return _number(_raised(base.value, exponent.value), base, exponent)
    if type(base) is Product:
        if whole:
            return multiply(*[power(factor, exponent) for factor in base.args])
        # A fitted exponent is not spread over columns, which would turn one constant into many.
        outside = [f for f in base.args if f.positive and (exact or isinstance(f, Number))]
        if outside:
            inside = multiply(*[factor for factor in base.args if factor not in outside])
            return multiply(*[power(factor, exponent) for factor in (*outside, inside)])
    elif type(base) is Power:
        # Only an even power hides the negative base that a fractional one would refuse.
        inner = base.exponent
        if isinstance(inner, Number) and (whole or base.positive or inner.value % 2):
            return power(base.base, _times(inner, exponent))
        if type(inner) is Constant:
            return power(call(standard.absolute, base.base), _times(inner, exponent))
    elif is_call(base, standard.exp):
        return call(standard.exp, multiply(exponent, base.args[0]))
    elif whole and exponent.value % 2 == 0 and is_call(base, standard.absolute):
        return power(base.args[0], exponent)
    elif is_indicator(base) and exponent.positive:
        return base
    return Power(base, exponent)


def _raised(base: float, exponent: float) -> float:
    """NaN where there is no real result: such a program fails its fit, like any other."""
    try:
        return math.pow(base, exponent)
    except ValueError, OverflowError:
        return math.nan


def negate(program: Program) -> Program:
    return multiply(MINUS_ONE, program)


def subtract(a: Program, b: Program) -> Program:
    return add(a, negate(b))


def divide(a: Program, b: Program) -> Program:
    return multiply(a, power(b, MINUS_ONE))


def call(primitive: Primitive, *args: Program) -> Program:
    """Apply a primitive. Raises TypeError if an argument has the wrong type."""
    node = Call(primitive, args)
    first = args[0]
    if len(args) == 1 and isinstance(first, Number) and node.type is Type.NUMBER:
        return _number(primitive.value(first.value), first, first)
    if primitive.parity and split_term(terms_of(first)[-1])[0].value < 0:
        mirrored = Call(primitive, (negate(first),))
        return mirrored if primitive.parity is Parity.EVEN else negate(mirrored)
    if primitive.examples:
        return _without_spare_scale(node)
    if primitive is standard.exp:
        return _exponential(node)
    if primitive is standard.log:
        return _logarithm(node)
    if primitive is standard.absolute and first.positive:
        return first
    if primitive in (standard.both, standard.either):
        if first == args[1]:
            return first
        return node if first.code <= args[1].code else Call(primitive, args[::-1])
    return node


def _without_spare_scale(node: Call) -> Program:
    """Where the constants can absorb a coefficient, they do: f(c*x, k) may be f(x, k/c)."""
    for powers, degree in scalings(node.primitive) if node.type is Type.NUMBER else ():
        moved = [k for k, arg in enumerate(node.args) if powers[k] and not isinstance(arg, Number)]
        if {powers[place] for place in moved} != {1}:
            continue
        sums = {place: [split_term(term) for term in terms_of(node.args[place])] for place in moved}
        pivot, factors = sums[moved[0]][-1]
        scale = abs(pivot.value)
        are_fitted = all(c.parameters for terms in sums.values() for c, _ in terms)
        if not are_fitted or not 1e-99 < scale < 1e99:
            continue
        args = list(node.args)
        for place, arg in enumerate(args):
            if powers[place] and isinstance(arg, Number):
                kind = Threshold if isinstance(arg, Threshold) else Parameter
                args[place] = kind(arg.value / scale ** powers[place])
        for place, terms in sums.items():
            scaled = [join_term(Parameter(c.value / scale), rest) for c, rest in terms]
            if place == moved[0]:
                scaled[-1] = join_term(Constant(pivot.value / scale), factors)
            args[place] = add(*scaled)
        plain = call(node.primitive, *args)
        return multiply(Parameter(_raised(scale, degree)), plain) if degree else plain
    return node


def _exponential(node: Call) -> Program:
    """Move constants and logarithms out of an exponent: exp(a + b*log(x)) is exp(a)*x**b."""
    inside, outside = [], []
    for term in terms_of(node.args[0]):
        coefficient, factors = split_term(term)
        if not factors and abs(coefficient.value) < _LARGEST_EXPONENT:
            outside.append(call(standard.exp, coefficient))
        elif len(factors) == 1 and is_call(factors[0], standard.log):
            outside.append(power(factors[0].args[0], coefficient))
        elif len(factors) == 1 and is_indicator(factors[0]) and coefficient.parameters:
            rise = Parameter(standard.exp.value(coefficient.value) - 1)
            outside.append(add(ONE, multiply(rise, factors[0])))
        else:
            inside.append(term)
    return multiply(*outside, call(standard.exp, add(*inside))) if outside else node


def _logarithm(node: Call) -> Program:
    """Move a scale and a power out of a logarithm: log(a*x**b) is log(a) + b*log(x)."""
    coefficient, factors = split_term(node.args[0])
    if coefficient is not ONE and coefficient.positive:
        return add(call(standard.log, coefficient), call(standard.log, join_term(ONE, factors)))
    base, exponent = split_factor(node.args[0])
    if exponent is not ONE and (base.positive or exponent.value % 2):
        return multiply(exponent, call(standard.log, base))
    return base.args[0] if is_call(base, standard.exp) else node


def rebuild(node: Program, args: list[Program]) -> Program:
    """The node over other arguments, in canonical form."""
    if type(node) is Product:
        return multiply(*args)
    if type(node) is Sum:
        return add(*args)
    if type(node) is Power:
        return power(*args)
    return call(node.primitive, *args) if type(node) is Call else node.with_args(tuple(args))


def replace(program: Program, path: Path, node: Program) -> Program:
    """The program with `node` at `path`, in canonical form."""
    if not path:
        return node
    args = list(program.args)
    args[path[0]] = replace(args[path[0]], path[1:], node)
    return rebuild(program, args)


def rewrite(program: Program, rule: Callable[[Program], Program]) -> Program:
    """Apply a rule to every node, from the leaves up, keeping the canonical form."""
    if program.args:
        args = [rewrite(arg, rule) for arg in program.args]
        for new, old in zip(args, program.args, strict=True):
            if new is not old:
                return rule(rebuild(program, args))
    return rule(program)
