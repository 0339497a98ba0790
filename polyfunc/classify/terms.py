"""The terms that a class's function may be a sum of, and the evidence that each one needs."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations, combinations_with_replacement, islice
from typing import NamedTuple

import numpy as np

from polyfunc.classify.complexity import operations
from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.sample import commonest_levels
from polyfunc.fitting.thresholds import gaps_at, shortest_between
from polyfunc.language import standard
from polyfunc.language.canonical import (
    add,
    body_of,
    call,
    divide,
    indicator,
    is_indicator,
    multiply,
    power,
    terms_of,
)
from polyfunc.language.program import (
    HALF,
    TWO,
    Column,
    Level,
    Number,
    Parameter,
    Program,
    Threshold,
)
from polyfunc.language.reading import arrange
from polyfunc.language.types import Type

# In nats. The more terms there are of a kind, the more the best of them gains by chance.
_COLUMN_PRICE = 1.0
_CURVE_PRICE = 2.0
_BEND_PRICE = 2.5
_FACTOR_PRICE = 0.5
_FREE_CHOICE = 3.0  # up to exp(3) columns, the price of one does not depend on how many there are

_MOST_LEVELS = 40
_MOST_PAIRS = 300
_NARROW, _WIDE = 10, 50  # columns
_KNOTS = np.linspace(0, 1, 11)[1:-1].tolist()


class Term(NamedTuple):
    """A program, and the gain in log-likelihood that it must bring."""

    program: Program
    price: float


def bodies(program: Program) -> list[Program]:
    """The terms of a sum, without their coefficients and without its constant."""
    terms = [term for term in terms_of(program) if not isinstance(term, Number)]
    return [body_of(term) for term in terms]


def equalities(column: Column, values: np.ndarray) -> list[Program]:
    """The conditions on a boolean, or on the commonest levels of a category."""
    if column.type is Type.BOOLEAN:
        return [column]
    levels = commonest_levels(column, values, least_rows=1)
    common = levels[: 1 if len(levels) == 2 else _MOST_LEVELS]
    return [call(standard.equals, column, Level(column, level)) for level in common]


def _centred(column: Column, values: np.ndarray) -> Program:
    """A product of columns that are far from zero is nearly a sum of them, unless centred."""
    mean, spread = float(values.mean()), float(values.std())
    if abs(mean) <= spread:
        return column
    return add(column, Parameter(-shortest_between(mean - spread, mean + spread)))


class Vocabulary:
    """Lists terms for the rows of a table. It never sees their classes."""

    def __init__(self, columns: list[Column], table: np.ndarray) -> None:
        self._table = table
        self._numbers = [column for column in columns if column.type is Type.NUMBER]
        self._positive = [column for column in self._numbers if table[column.index].min() > 0]
        self._plain: list[Program] = list(self._numbers)
        for column in columns:
            if column.type is not Type.NUMBER:
                self._plain += map(indicator, equalities(column, table[column.index]))
        self._centred = [_centred(column, table[column.index]) for column in self._numbers]
        self._choice = math.log(max(len(self._plain), 1))

    @cached_property
    def additive(self) -> list[Term]:
        """The columns and levels, and concave functions of columns with a long upper tail."""
        crowding = max(self._choice - _FREE_CHOICE, 0.0)
        terms = [Term(program, _COLUMN_PRICE + crowding) for program in self._plain]
        for column in self._numbers:
            values = self._table[column.index]
            low, middle, high = np.quantile(values, (0, 0.5, 1))
            if low >= 0 and high > 3 * middle and len(np.unique(values)) > 2:
                curve = call(standard.log, column) if low > 0 else power(column, HALF)
                terms.append(Term(curve, _CURVE_PRICE + crowding))
        return terms

    def nonlinear(self) -> Iterator[Term]:
        """Squares, bends and products, which may matter even where their columns do not."""
        pair = _COLUMN_PRICE + _FACTOR_PRICE + self._choice / 2
        yield from (Term(power(column, TWO), pair) for column in self._numbers)
        for column in self._numbers if len(self._numbers) <= _WIDE else ():
            yield from self._bends(column)
        for a, b in islice(combinations(self._plain, 2), _MOST_PAIRS):
            yield Term(multiply(a, b), pair + 1)
        for a, b in islice(combinations_with_replacement(self._centred, 2), _MOST_PAIRS):
            yield Term(multiply(a, b), pair)

    def children(self, term: Term) -> Iterator[Term]:
        """Terms that make a chosen term's coefficient depend on another column."""
        price = term.price + _FACTOR_PRICE + self._choice / 2
        if isinstance(term.program, Column):
            yield from self._bends(term.program)
        for other in self._plain + self._centred:
            yield Term(multiply(term.program, other), price)
        yield from (Term(divide(term.program, other), price) for other in self._positive)
        if len(self._numbers) <= _NARROW:
            for column in self._numbers:
                for bend in self._bends(column, _KNOTS[::2]):
                    yield Term(multiply(term.program, bend.program), term.price + bend.price)

    def _bends(self, column: Column, shares: list[float] = _KNOTS) -> Iterator[Term]:
        """Steps and kinks at the column's quantiles."""
        values, price = self._table[column.index], _BEND_PRICE + self._choice / 2
        for gap in gaps_at(values, shares) if len(np.unique(values)) > 2 else ():
            knot = shortest_between(*gap)
            for test in (standard.greater, standard.less):
                yield Term(indicator(call(test, column, Threshold(knot))), price)
            yield Term(call(standard.absolute, add(column, Parameter(-knot))), price)


class Pool:
    """Terms with their standardized values on a table's rows.

    Attributes:
        sizes: The nodes that each term adds to a printed function.
        operations: Likewise, its elementary operations.
    """

    def __init__(self, table: np.ndarray, terms: Iterable[Term] = ()) -> None:
        self.table = table
        self.terms: list[Term] = []
        self.values = self.squares = np.empty((0, table.shape[1]), np.float32)
        self.prices, self.sizes, self.operations = np.empty((3, 0))
        self._known: set[Program] = set()
        self.extend(terms)

    def extend(self, terms: Iterable[Term]) -> None:
        """Add those of the terms that are new, vary, and are defined on every row."""
        new = []
        for term in terms:
            if term.program not in self._known:
                self._known.add(term.program)
                new.append(term)
        values = standardized([term.program for term in new], self.table)[0].astype(np.float32)
        usable = np.flatnonzero(np.isfinite(values).all(axis=1))
        new, values = [new[index] for index in usable], values[usable]
        printed = [arrange(multiply(Parameter(1.0), term.program)) for term in new]
        self.terms += new
        self.values = np.vstack([self.values, values])
        self.squares = np.vstack([self.squares, values**2])
        self.prices = np.append(self.prices, [term.price for term in new])
        self.sizes = np.append(self.sizes, [program.size for program in printed])
        self.operations = np.append(self.operations, [operations(p) + 1 for p in printed])


def standardized(programs: list[Program], table: np.ndarray) -> tuple[np.ndarray, ...]:
    """The programs' standard scores, means and scales. A constant's scores are NaN.

    Every indicator gets the scale of an even split, so that a rare level is shrunk the most.
    """
    values = evaluate_all(programs, table)
    largest = np.abs(values).max(axis=1, keepdims=True)
    values /= largest
    means = values.mean(axis=1, keepdims=True)
    values -= means
    scales = np.sqrt(np.einsum("ij,ij->i", values, values) / table.shape[1])
    is_constant = scales < 1e-13
    scales[[is_indicator(program) for program in programs]] = 0.5
    scales[is_constant] = np.nan
    values /= scales[:, None]
    return values, (means * largest)[:, 0], scales * largest[:, 0]
