"""Systems as the search sees them: each equation a sum of terms, each a coefficient times a body.

Equal factors are one, wherever they stand: their constants are fitted together.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, product
from typing import NamedTuple

from polyfunc.language.canonical import add, body_of, multiply, split_term, terms_of
from polyfunc.language.program import (
    ONE,
    ZERO,
    Lookup,
    Parameter,
    Product,
    Program,
    Sum,
    with_leaves,
    with_parameters,
)


class Term(NamedTuple):
    coefficient: Parameter | Lookup
    body: Program


type Equation = tuple[Term, ...]
type Equations = tuple[Equation, ...]
type Structure = tuple[tuple[bytes, ...], ...]


def factors_of(body: Program) -> tuple[Program, ...]:
    return split_term(body)[1]


def structure_of(equations: Equations) -> Structure:
    """What stays the same as the constants are fitted."""
    return tuple(
        tuple(sorted(term.coefficient.code + term.body.code for term in equation))
        for equation in equations
    )


def with_equation(equations: Equations, place: int, equation: Sequence[Term]) -> Equations:
    return (*equations[:place], tuple(equation), *equations[place + 1 :])


def system_of(equations: Equations, kinematics: Sequence[Program]) -> Program:
    """The program to fit. Its parameters are in the order of the terms."""
    bodies = [term.body for equation in equations for term in equation]
    uses = Counter(
        f for body in bodies if body.parameters for f in factors_of(body) if f.parameters
    )
    ties = count(1)

    def tied(leaf: Program) -> Program:
        return Parameter(leaf.value, tie=next(ties)) if isinstance(leaf, Parameter) else leaf

    shared = {factor: with_leaves(factor, tied) for factor, times in uses.items() if times > 1}

    def written(coefficient: Program, body: Program) -> Program:
        factors = [shared.get(factor, factor) for factor in factors_of(body)]
        return Product((coefficient, *factors)) if factors else coefficient

    sides = [Sum(tuple(written(*term) for term in each) or (ZERO,)) for each in equations]
    return Sum((*kinematics, *sides))


def refitted(equations: Equations, system: Program) -> Equations:
    """The equations, with the constants of their fitted `system_of`."""

    def read(term: Term, fitted: Program) -> Term:
        coefficient = fitted.args[0] if fitted.args else fitted
        assert isinstance(coefficient, Parameter | Lookup)
        return Term(coefficient, with_parameters(term.body, iter(fitted.parameters[1:])))

    sides = system.args[len(system.args) - len(equations) :]
    return tuple(
        tuple(map(read, equation, side.args, strict=False))
        for equation, side in zip(equations, sides, strict=True)
    )


def formula_of(equation: Equation) -> Program:
    """In canonical form, with the population's value for a coefficient that differs by run."""
    return add(*(multiply(Parameter(each.value), body) for each, body in equation))


def as_equations(formula: Program) -> Iterator[Equation]:
    """A canonical formula's own terms, and then those with its sums multiplied out."""
    yield tuple(map(_as_term, terms_of(formula)))
    parts = [
        multiply(*chosen)
        for term in terms_of(formula)
        for coefficient, factors in [split_term(term)]
        for chosen in product((coefficient,), *map(terms_of, factors))
    ]
    totals: dict[Program, float] = {}
    for coefficient, body in map(_as_term, parts):
        totals[body] = totals.get(body, 0.0) + coefficient.value
    yield tuple(Term(Parameter(value), body) for body, value in totals.items())


def _as_term(term: Program) -> Term:
    coefficient, factors = split_term(term)
    return Term(Parameter(coefficient.value), body_of(term) if factors else ONE)
