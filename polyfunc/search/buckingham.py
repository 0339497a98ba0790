"""Buckingham's theorem, as a way to a smaller problem.

A law with no dimensional constants is a monomial in the target's unit, times a function of
dimensionless monomials. There are as many of those as columns, less one for each dimension.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import count

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language.algebra import monomial
from polyfunc.language.canonical import multiply
from polyfunc.language.dimensions import Dimensions
from polyfunc.language.program import Column, Parameter, Program
from polyfunc.language.rules import Rules
from polyfunc.language.types import Type
from polyfunc.search.reduction import Reduction
from polyfunc.settings import settings

_LARGEST_DENOMINATOR = 12

Exponents = tuple[Fraction, ...]


def dimensionless_reductions(
    columns: list[Column], sample: Sample, rules: Rules, rng: np.random.Generator
) -> Iterator[Reduction]:
    """Equivalent reductions without end, the plainest first. A law is short in only some of them.

    There are none if the columns cannot make up the target's dimension, or if they have none.
    """
    numbers = [column for column in columns if column.type is Type.NUMBER]
    others = [column for column in columns if column.type is not Type.NUMBER]
    if rules.dimensions is None or not any(rules.dimensions.of(c).dimension for c in numbers):
        return
    scales, groups = _solutions(numbers, rules.dimensions, rng)

    def program(exponents: Exponents) -> Program:
        return monomial(dict(zip(numbers, map(float, exponents), strict=True)))

    def is_finite(exponents: Exponents) -> bool:
        return bool(np.isfinite(evaluate(program(exponents), sample.columns)).all())

    # A row at which the scale is zero could not be divided by it.
    usable = [program(scale) for scale in scales if is_finite(scale) and is_finite(_inverse(scale))]
    ranked = sorted(usable, key=lambda scale: _misfit(scale, sample))
    oriented = {g: program(g) for group in groups for g in (group, _inverse(group)) if is_finite(g)}
    for turn in count() if ranked else ():
        jitter = settings.reductions.jitter if turn else 0.0
        order = sorted(oriented, key=lambda g: oriented[g].cost + jitter * rng.normal())
        variables = [_as_pure(oriented[g], rules.dimensions) for g in _independent(order)]
        place = min(int(rng.geometric(0.5)) - 1 if turn else 0, len(ranked) - 1)
        yield Reduction(ranked[place], (*variables, *others))


def _solutions(
    columns: list[Column], dimensions: Dimensions, rng: np.random.Generator
) -> tuple[list[Exponents], list[Exponents]]:
    """Monomials in few columns: those with the target's dimension, and those with none."""
    units = [dict(unit.dimension) for unit in (*map(dimensions.of, columns), dimensions.target)]
    names = sorted({name for unit in units for name in unit})
    vectors = np.array([[unit.get(name, 0.0) for name in names] for unit in units])
    scales: dict[Exponents, None] = {}
    groups: dict[Exponents, None] = {}
    for _ in range(settings.reductions.bases):
        order = rng.permutation(len(columns))
        basis = order[_independent_rows(vectors[order])]
        exponents = np.zeros((len(vectors), len(columns)))
        exponents[:, basis] = np.linalg.lstsq(vectors[basis].T, vectors.T)[0].T
        if not np.allclose(exponents[-1] @ vectors[:-1], vectors[-1]):
            break
        scales[_fractions(exponents[-1])] = None
        for group in map(_fractions, np.eye(len(columns)) - exponents[:-1]):
            whole = math.lcm(*[exponent.denominator for exponent in group])
            if any(group):
                groups[tuple(whole * exponent for exponent in group)] = None
    return list(scales), list(groups)


def _fractions(exponents: np.ndarray) -> Exponents:
    return tuple(
        Fraction(value).limit_denominator(_LARGEST_DENOMINATOR) if abs(value) > 1e-9 else Fraction()
        for value in exponents.tolist()
    )


def _inverse(exponents: Exponents) -> Exponents:
    return tuple(-exponent for exponent in exponents)


def _independent(groups: list[Exponents]) -> list[Exponents]:
    return [groups[index] for index in _independent_rows(np.array(groups, float))]


def _independent_rows(vectors: np.ndarray) -> list[int]:
    """Each row that is no combination of those before it."""
    rest, chosen = vectors.copy(), []
    for index, row in enumerate(rest):
        if row @ row > 1e-12:
            chosen.append(index)
            rest -= np.outer(rest @ row, row) / (row @ row)
    return chosen


def _misfit(scale: Program, sample: Sample) -> float:
    """The share of the target that no multiple of the scale explains."""
    values = sample.unit_weights * evaluate(scale, sample.columns)
    values /= np.abs(values).max()
    return float(1 - (values @ (sample.unit_weights * sample.target)) ** 2 / (values @ values))


def _as_pure(group: Program, dimensions: Dimensions) -> Program:
    """The group as a pure number: an angle in radians, and km/m as a thousand."""
    unit = dimensions.of(group)
    return group if unit.is_pure else multiply(Parameter(math.exp(unit.log_scale)), group)
