"""Parts to begin with, and flexible ones that stand in for those that are not yet found."""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement
from operator import attrgetter

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import add, indicator, multiply, power
from polyfunc.language.program import (
    ONE,
    Call,
    Column,
    Constant,
    Level,
    Parameter,
    Product,
    Program,
    Sum,
    population_of,
)
from polyfunc.language.template import Part, Template, values_in
from polyfunc.language.types import Type
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants
from polyfunc.stats.starts import find_start
from polyfunc.templates.joint import Filling, arguments_of, fitted


def plain_starts(template: Template, rows: Sample) -> Iterator[Template]:
    """The template with straight lines for parts, and with products of powers, roughly fitted."""
    for kind in (_line, _product_of_powers):
        start = template.with_bodies({name: kind(part) for name, part in template.parts.items()})
        constants = Constants(population_of(start.whole))
        everything = np.ones(len(constants), bool)
        values = find_start(constants, rows, everything, settings.templates.start_effort)
        yield start.with_values(values_in(constants.at(values)))


def flexible(template: Template, rows: Sample, fitter: Fitter) -> Filling:
    """Each part corrected by a polynomial, as a term or as a factor, whichever fits better."""
    own, added, scaled = settings.templates, {}, {}
    most = min(own.terms, len(rows) // (own.rows_per_term * len(template.parts)))
    for name, part in template.parts.items():
        terms = _polynomial(part, arguments_of(name, template, rows), most)
        added[name] = Sum((part.body, Parameter(0.0), *terms))
        scaled[name] = Sum((Product((part.body, Sum((Parameter(1.0), *terms)))), Parameter(0.0)))
    fits = (fitted(template.with_bodies(bodies), rows, fitter) for bodies in (added, scaled))
    return min(fits, key=attrgetter("loss"))


def _line(part: Part) -> Program:
    numbers = [formal for formal in part.formals if formal.type is Type.NUMBER]
    return add(Parameter(1.0), *[multiply(Parameter(1.0), formal) for formal in numbers])


def _product_of_powers(part: Part) -> Program:
    if not all(formal.positive for formal in part.formals):
        return _line(part)
    return multiply(Parameter(1.0), *[power(formal, Parameter(1.0)) for formal in part.formals])


def _polynomial(part: Part, table: Sample, most: int) -> list[Program]:
    """The terms of the highest degree that has at most so many, with coefficients of zero."""
    scaled = [
        _standardized(formal, table.columns[formal.index])
        for formal in part.formals
        if formal.type is Type.NUMBER
    ]
    monomials = [
        factors
        for degree in range(1, settings.templates.degree + 1)
        if degree == 1 or math.comb(len(scaled) + degree, degree) - 1 <= most
        for factors in combinations_with_replacement(scaled, degree)
    ]
    monomials += [(case,) for formal in part.formals for case in _cases(formal)[:most]]
    return [Product((Parameter(0.0), multiply(ONE, *factors))) for factors in monomials]


def _standardized(formal: Column, values: np.ndarray) -> Program:
    """The argument, or its logarithm if it has one, scaled to lie between -1 and 1."""
    node: Program = Call(standard.log, (formal,)) if formal.positive else formal
    values = np.log(values) if formal.positive else values
    half = float(np.ptp(values)) / 2 or 1.0
    return add(multiply(Constant(1 / half), node), Constant(-values.min() / half - 1))


def _cases(formal: Column) -> list[Program]:
    if formal.type is Type.BOOLEAN:
        return [indicator(formal)]
    levels = (Level(formal, index) for index in range(1, len(formal.levels)))
    return [indicator(Call(standard.equals, (formal, level))) for level in levels]
