"""Rewrites that keep a program's value and may shorten it."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from polyfunc.language.canonical import (
    add,
    divide,
    is_indicator,
    join_term,
    multiply,
    power,
    replace,
    rewrite,
    split_factor,
    split_term,
    subtract,
    terms_of,
)
from polyfunc.language.program import (
    FACTOR_COST,
    ONE,
    POWER_COST,
    TWO,
    Constant,
    Parameter,
    Product,
    Program,
    Sum,
)

_MOST_EXPANDED_TERMS = 12

Exponents = dict[Program, float]


def exponents_of(term: Program) -> Exponents:
    """A term's factors as bases with exact exponents. A fitted power counts as a base."""
    exponents = {}
    for factor in split_term(term)[1]:
        base, exponent = split_factor(factor)
        if exponent.parameters:
            exponents[factor] = 1.0
        elif not is_indicator(base):
            exponents[base] = exponent.value
    return exponents


def monomial(exponents: Exponents) -> Program:
    return multiply(*[power(base, Constant(value)) for base, value in exponents.items()])


def factor(program: Program) -> Program:
    """Move factors out of sums, or into them, wherever that shortens the program."""
    return rewrite(program, _factor_term)


@lru_cache(maxsize=256)
def _exponent_cost(value: float) -> float:
    return FACTOR_COST + (0.0 if value == 1 else POWER_COST + Constant(value).cost)


def _factor_term(term: Program) -> Program:
    if term.size < 5:
        return term
    coefficient, factors = split_term(term)
    for index, candidate in enumerate(factors):
        total, exponent = split_factor(candidate)
        if type(total) is not Sum or exponent.parameters:
            continue
        common = _best_common_factor(total, exponent.value, exponents_of(term))
        if common:
            pulled = monomial(common)
            inside = add(*[divide(part, pulled) for part in total.args])
            others = factors[:index] + factors[index + 1 :]
            return multiply(coefficient, *others, power(pulled, exponent), power(inside, exponent))
    return term


def _best_common_factor(total: Program, raised: float, outside: Exponents) -> Exponents:
    tables = [exponents_of(term) for term in total.args]
    common = {}
    for base, count in Counter([base for table in tables for base in table]).items():
        if 2 * (count + (base in outside)) <= len(tables) + 1:
            continue
        if not (base.positive or raised.is_integer()):
            continue
        inside = [table.get(base, 0.0) for table in tables]
        least = float("inf")
        for shift in (0.0, *inside):
            left = [value - shift for value in inside] + [outside.get(base, 0.0) + shift * raised]
            cost = sum([base.cost + _exponent_cost(value) for value in left if value])
            if cost < least - 0.1:
                least, common[base] = cost, shift
    return {base: shift for base, shift in common.items() if shift}


def rearrangements(program: Program) -> Iterator[Program]:
    """Equal programs that factoring alone would not reach. Some are longer until specialized."""
    for path, node in program.walk():
        if type(node) is Sum:
            for changed in (*_groupings(node), *_completed_squares(node)):
                yield replace(program, path, changed)
        for changed in _divisions(node):
            yield replace(program, path, changed)
        if path and type(program.at(path[:-1])) is Sum:
            yield replace(program, path, _distribute(node))
    yield expanded(program)


def expanded(program: Program) -> Program:
    """The program with its products of sums multiplied out."""
    return rewrite(program, _distribute)


def multiplied_out(program: Program) -> Program:
    """The program with its products of sums expanded and refactored, if that is cheaper."""
    return min(program, factor(expanded(program)), key=lambda form: form.cost)


def _groupings(total: Program) -> Iterator[Program]:
    """`a*b + a*c + d` as `a*(b + c) + d`."""
    tables = [exponents_of(term) for term in total.args]
    groups = {
        tuple([k for k, other in enumerate(tables) if other.get(base) == value]): None
        for table in tables
        for base, value in table.items()
    }
    for group in groups:
        if 1 < len(group) < len(tables):
            rest = [term for k, term in enumerate(total.args) if k not in group]
            yield add(*rest, _factor_term(add(*[total.args[k] for k in group])))


def _completed_squares(total: Program) -> Iterator[Program]:
    """`a*u**2 + b*u*v + c*v**2` as `a*(u + b/(2*a)*v)**2`, plus what is left of the last term."""
    terms = [split_term(term) for term in total.args]
    bodies = [join_term(ONE, factors) for _, factors in terms]
    for i, j in product(range(len(terms)), repeat=2):
        if i == j or not terms[i][1] or terms[i][0].value == 0:
            continue
        ratio = divide(bodies[j], bodies[i])
        last = multiply(bodies[j], ratio)
        if last not in bodies and not (last == ONE and len(terms) == 2):
            continue
        lead, shift = terms[i][0].value, terms[j][0].value / (2 * terms[i][0].value)
        square = power(add(ONE, multiply(Parameter(shift), ratio)), TWO)
        rest = [term for k, term in enumerate(total.args) if k not in (i, j)]
        completed = _factor_term(multiply(total.args[i], square))
        yield add(*rest, completed, multiply(Parameter(-lead * shift * shift), last))


def _divisions(term: Program) -> Iterator[Program]:
    """`(a*u + b)/(c*u + d)` as `a/c` plus a remainder over `c*u + d`."""
    below = [
        base for base, value in exponents_of(term).items() if value == -1 and type(base) is Sum
    ]
    for divisor in below if type(term) is Product else ():
        dividend = _distribute(multiply(term, divisor))
        coefficients = {factors: c.value for c, factors in map(split_term, terms_of(dividend))}
        last, factors = split_term(divisor.args[-1])
        if factors in coefficients and last.value:
            quotient = Parameter(coefficients[factors] / last.value)
            remainder = subtract(dividend, multiply(quotient, divisor))
            rest = [part for part in terms_of(remainder) if split_term(part)[1] != factors]
            yield add(quotient, divide(add(*rest), divisor))


def _distribute(term: Program) -> Program:
    """Multiply out a term's sums and squared sums."""
    coefficient, factors = split_term(term)
    choices: list[tuple[Program, ...]] = [(coefficient,)]
    count = 1
    for candidate in factors:
        base, exponent = split_factor(candidate)
        parts = [terms_of(base)] * 2 if exponent == TWO else [terms_of(candidate)]
        for part in parts:
            choices.append(part)
            count *= len(part)
    if not 1 < count <= _MOST_EXPANDED_TERMS or type(term) is Sum:
        return term
    return add(*[multiply(*chosen) for chosen in product(*choices)])
