"""The bank's calls: functions of small programs, and conditions on columns."""

from collections.abc import Iterator
from itertools import combinations, islice, permutations

import numpy as np

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.sample import commonest_levels
from polyfunc.fitting.thresholds import cuts_at
from polyfunc.language import standard
from polyfunc.language.canonical import (
    add,
    call,
    divide,
    indicator,
    multiply,
    negate,
    power,
    split_factor,
    split_term,
    subtract,
)
from polyfunc.language.program import (
    HALF,
    MINUS_ONE,
    ONE,
    TWO,
    Column,
    Constant,
    Level,
    Parameter,
    Program,
    Threshold,
    columns_of,
)
from polyfunc.language.types import Type
from polyfunc.schemes.monomials import differences, is_polynomial, monomials, sums
from polyfunc.schemes.scheme import Inputs
from polyfunc.settings import settings

_OCTILES = [share / 8 for share in range(1, 8)]


def conditions(column: Column, inputs: Inputs) -> Iterator[Program]:
    """Boolean programs that split the rows by one column."""
    values = inputs.rows[column.index]
    if column.type is Type.BOOLEAN:
        yield from (column, call(standard.negation, column))
    elif column.type is Type.CATEGORY:
        # These rows are only some of the table's, so a rare level may be on none of them.
        for index in commonest_levels(column, values, least_rows=0)[: settings.bank.levels]:
            yield call(standard.equals, column, Level(column, index))
    else:
        for threshold in map(Threshold, cuts_at(values, _OCTILES)):
            yield from (call(test, column, threshold) for test in (standard.greater, standard.less))


def arguments(inputs: Inputs) -> Iterator[Program]:
    """What functions are applied to, the simplest first."""
    numbers, count = inputs.numbers, len(inputs.numbers)
    products = (p for p in monomials(numbers) if _has_numerator(p))
    yield from islice(products, count)
    yield from differences(numbers)
    yield from (power(column, MINUS_ONE) for column in numbers[: settings.bank.narrow])
    yield from islice(products, 2 * count * count)
    yield from sums(numbers)
    scaled = (multiply(gap, column) for gap in differences(numbers) for column in numbers)
    for gap in scaled:
        yield from (gap, *islice(products, 2))
    powers = list(islice(filter(is_polynomial, monomials(numbers)), settings.bank.powers))
    for a, b in combinations(powers, 2):
        yield from (add(a, b), subtract(a, b))
    yield from products


def _has_numerator(monomial: Program) -> bool:
    return any(isinstance(f, Column) or f.args[1].positive for f in split_term(monomial)[1])


def is_angle(values: np.ndarray) -> bool:
    return bool(np.ptp(values) < settings.bank.widest_angle)


def edges(inputs: Inputs) -> Iterator[Program]:
    """Simple programs that come close to zero on the rows, but never cross it, as their form could.

    The rows that would cross it may be missing because a root or a logarithm is undefined there.
    """
    count = min(len(inputs.numbers), settings.bank.narrow)
    simple = [p for p in islice(arguments(inputs), 3 * count * (count + 1)) if not p.positive]
    for argument, values in zip(simple, evaluate_all(simple, inputs.rows), strict=True):
        sign, sizes = np.sign(values[0]), np.abs(values)
        is_square = all(split_factor(f)[1].value % 2 == 0 for f in split_term(argument)[1])
        is_close = sizes.min() < settings.bank.edge * np.median(sizes)
        if (sign * values > 0).all() and is_close and not is_square:
            yield multiply(Constant(sign), argument)


def plain_calls(inputs: Inputs) -> Iterator[Program]:
    """Calls with no constant to fit."""
    for edge in islice(edges(inputs), settings.bank.edges):
        yield from (power(edge, HALF), power(edge, Constant(-0.5)), call(standard.log, edge))
    for column in inputs.numbers:
        if column.positive or inputs.rows[column.index].min() < 0:
            yield call(standard.log if column.positive else standard.absolute, column)
        if is_angle(inputs.rows[column.index]):
            sine = call(standard.sin, column)
            yield from (power(sine, TWO), multiply(sine, call(standard.cos, column)))
            yield from (call(standard.tan, column), call(standard.exp, column))
            yield from (power(call(standard.tan, column), MINUS_ONE), call(standard.tanh, column))
    gaps = set(islice(differences(inputs.numbers), settings.bank.compared))
    pairs = ((a, b) for a, b in permutations(inputs.numbers, 2) if a.positive)
    for argument in arguments(inputs):
        values = inputs.values(argument)
        if is_angle(values):
            yield from (call(standard.sin, argument), call(standard.cos, argument))
            yield call(standard.exp, negate(argument))
        if values.min() < 0 < values.max():
            yield call(standard.absolute, argument)
        if values.min() < 0 < values.max() and argument in gaps:
            yield indicator(call(standard.greater, *columns_of(argument)))
        for a, b in islice(pairs, 1):
            yield power(a, b)
            if b.positive and a.index < b.index:
                yield call(standard.log, divide(a, b))


def bends(inputs: Inputs) -> Iterator[Program]:
    """Rates, peaks and kinks on grids scaled to the data: the score test cannot see their place."""
    for column in inputs.numbers:
        yield from rates(column, inputs)
    for shares in (
        (0.25, 0.5, 0.75),
        (0.1, 0.375, 0.625, 0.9),
        (0.04, 0.18, 0.32, 0.44, 0.56, 0.68, 0.82, 0.96),
    ):
        for column in inputs.numbers:
            values = inputs.rows[column.index]
            spread = float(values.std())
            for centre in np.unique(np.quantile(values, shares)).tolist() if spread else ():
                offset = add(column, Parameter(-centre))
                yield call(standard.absolute, offset)
                for width in (spread / 2, spread / 6):
                    square = multiply(Parameter(width**-2), power(offset, TWO))
                    yield call(standard.exp, negate(square))
                    yield power(add(ONE, square), MINUS_ONE)
                    step = call(standard.exp, multiply(Parameter(-1 / width), offset))
                    yield power(add(ONE, step), MINUS_ONE)
    for argument in islice(arguments(inputs), len(inputs.numbers), None):
        yield from rates(argument, inputs)


def rates(argument: Program, inputs: Inputs) -> Iterator[Program]:
    values = inputs.values(argument)
    spread, typical = float(values.std()), float(np.median(np.abs(values)))
    if not (0 < spread < np.inf and typical):
        return
    for rate in (-0.5, -1.5, -5.0, 1.0):
        yield call(standard.exp, multiply(Parameter(rate / spread), argument))
    for shift in (0.2, 1.0) if values.min() >= 0 else ():
        yield power(add(argument, Parameter(shift * typical)), MINUS_ONE)
    scaled = multiply(Parameter(1 / typical), argument)
    yield call(standard.tanh, scaled)
    yield power(add(ONE, power(scaled, TWO)), HALF)
    if values.min() >= 0:
        yield call(standard.log, add(ONE, scaled))


def all_waves(inputs: Inputs, quota: int) -> Iterator[Program]:
    count = len(inputs.numbers)
    for rank, argument in enumerate(arguments(inputs)):
        yield from waves(argument, inputs, max(quota // (20 * count), 6) if rank < count else 12)


def waves(argument: Program, inputs: Inputs, frequencies: int) -> Iterator[Program]:
    """A periodogram: sines and cosines on a grid of frequencies."""
    values = inputs.values(argument)
    # Near a pole the values are huge, and a wave in them is lost anyway.
    spread = min(float(values.std()), float(np.ptp(np.quantile(values, (0.1, 0.9)))))
    for harmonic in range(2, min(frequencies, len(np.unique(values)) // 2) + 2) if spread else ():
        angle = multiply(Parameter(0.5 * harmonic / spread), argument)
        yield from (call(standard.sin, angle), call(standard.cos, angle))
