"""Elementary operations, as Kiselev, Ananyan and Arseniev count them."""

from polyfunc.explain.text import groups_of
from polyfunc.language.canonical import split_factor, split_term, terms_of
from polyfunc.language.program import Constant, Lookup, Number, Power, Product, Program, Sum


def operations(program: Program) -> int:
    """One for each arithmetic operation, function, comparison, `and`, `or` and `if` as printed."""
    return _unsigned(program) + _needs_negation(program)


def _needs_negation(program: Program) -> bool:
    """Whether it opens with a minus sign that is no part of a number."""
    coefficient, factors = split_term(terms_of(program)[0])
    has_numerator = any(split_factor(factor)[1].value > 0 for factor in factors)
    return has_numerator and _is_unit(coefficient) and coefficient.value < 0


def _is_unit(factor: Program) -> bool:
    return isinstance(factor, Constant) and abs(factor.value) == 1


def _unsigned(program: Program) -> int:
    if isinstance(program, Lookup):  # a comparison for each level named, and a choice of value
        return sum(len(labels) + 1 for labels in groups_of(program).values())
    if isinstance(program, Number) or not program.args:
        return 0
    if isinstance(program, Sum):
        return len(program.args) - 1 + sum(map(_unsigned, program.args))
    if not isinstance(program, Product | Power):
        return 1 + sum(map(operations, program.args))
    factors = program.args if isinstance(program, Product) else (program,)
    powers = [split_factor(factor) for factor in factors if not _is_unit(factor)]
    is_reciprocal = all(exponent.value < 0 for _, exponent in powers)
    inside = sum(_raised(base) + (not _is_unit(exponent)) for base, exponent in powers)
    return len(powers) - 1 + is_reciprocal + inside


def _raised(base: Program) -> int:
    if isinstance(base, Power):
        return 1 + operations(base.base) + operations(base.exponent)
    return operations(base)
