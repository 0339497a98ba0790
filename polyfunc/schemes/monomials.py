"""Products of powers of columns, in order of size. Both schemes build on them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from polyfunc.language.canonical import add, join_term, power, split_factor, split_term, subtract
from polyfunc.language.program import ONE, Column, Constant, Program
from polyfunc.settings import settings

# The exponents that add 1, 2, 3, ... to a monomial's degree.
_EXPONENTS = ((1, -1), (2, -2), (3, -3, 0.5, -0.5), (4, -4), (5, -5, 1.5, -1.5))


def monomials(columns: Sequence[Column]) -> Iterator[Program]:
    ordered = sorted(columns, key=lambda column: column.code)
    powers = [
        [[power(column, Constant(value)) for value in values] for values in _EXPONENTS]
        for column in ordered
    ]

    def of_degree(degree: int, first: int) -> Iterator[tuple[Program, ...]]:
        if degree == 0:
            yield ()
            return
        for spent in range(min(degree, len(_EXPONENTS)), 0, -1):
            for index in range(first, len(ordered)):
                for rest in of_degree(degree - spent, index + 1):
                    for factor in powers[index][spent - 1]:
                        yield (factor, *rest)

    for degree in range(1, settings.bank.degree + 1):
        for factors in of_degree(degree, 0):
            yield join_term(ONE, factors)


def is_polynomial(monomial: Program) -> bool:
    return all(split_factor(factor)[1].positive for factor in split_term(monomial)[1])


def differences(columns: Sequence[Column]) -> Iterator[Program]:
    return (subtract(a, b) for a, b in combinations(columns, 2))


def sums(columns: Sequence[Column]) -> Iterator[Program]:
    return (add(a, b) for a, b in combinations(columns, 2))
