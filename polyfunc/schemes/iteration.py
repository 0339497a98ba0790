"""The iteration scheme: loops over a vector or a window, and recurrences along a series."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Bank, Screen
from polyfunc.fitting.timeline import Timeline
from polyfunc.language import standard
from polyfunc.language.canonical import call, multiply, negate, power, rewrite, subtract
from polyfunc.language.history import Lag
from polyfunc.language.loops import Element, Fold, Index, Kind, Recurrence
from polyfunc.language.program import (
    MINUS_ONE,
    TWO,
    Column,
    Constant,
    Parameter,
    Program,
    Threshold,
)
from polyfunc.schemes.calls import bends, conditions, plain_calls
from polyfunc.schemes.monomials import monomials
from polyfunc.schemes.pursuit import pursue
from polyfunc.schemes.scheme import Derived, Inputs, Scheme
from polyfunc.settings import settings


class Iteration(Scheme):
    def ingredients(self, inputs: Inputs, quota: int) -> Iterator[Program]:
        yield from _recurrences(inputs)
        lengths = {(len(e.vector), e.vector.is_window): None for e in inputs.elements}
        for length, is_window in lengths:
            alike = [
                element
                for element in inputs.elements
                if (len(element.vector), element.vector.is_window) == (length, is_window)
            ]
            share = min(quota, settings.bank.loop_cells * quota // (1000 * length)) // len(lengths)
            yield from _plain_folds(alike, inputs)
            yield from islice(_searched_folds(alike, inputs), share // (4 if is_window else 1))

    def elaborations(self, program: Program, inputs: Inputs) -> Iterator[Program]:
        """A useful loop with one more factor in its body, or ending in another way."""
        if not isinstance(program, Fold) or program.kind not in (Kind.SUM, Kind.MAX, Kind.MIN):
            return
        vectors = program.vectors
        if not vectors:
            return
        alike = [e for e in inputs.elements if e.vector.is_window == vectors[0].is_window]
        factors: list[Program] = [e for e in alike if len(e.vector) == len(vectors[0])]
        if not vectors[0].is_window:
            factors += [Index(), *_fadings(len(vectors[0]))]
        for factor in chain(factors, (power(factor, MINUS_ONE) for factor in factors)):
            body = multiply(program.body, factor)
            if _reads_elements(body):
                yield program.with_args((body,))
        for kind in (Kind.SUM, Kind.MAX, Kind.MIN, Kind.ARGMAX, Kind.ARGMIN):
            yield Fold(kind, program.turns, program.args)

    def starts(self, inputs: Inputs, sample: Sample, screen: Screen) -> Iterator[list[Derived]]:
        """Sums of loops alone: among many columns, their imitations would come first."""
        loops = [p for p in screen.bank.programs if isinstance(p, Fold | Recurrence)]
        if loops:
            bank = Bank.of(loops, sample.columns)
            alone = Screen(bank, screen.steps, Bank.of([], sample.columns), screen.price)
            found = pursue(alone, sample.columns, sample.target, sample.unit_weights)
            screen.work += alone.work
            yield [Derived("loop", program) for program in found]


def _recurrences(inputs: Inputs) -> Iterator[Program]:
    """Over the columns that have lags, and over the target's last value."""
    if not isinstance(inputs.rows, Timeline):
        return
    lags = [c.definition for c in inputs.numbers if isinstance(c.definition, Lag)]
    # Any other lag's recurrence is a sum of these, and would only give the law more spellings.
    sources = [lag.source for lag in lags if lag.steps == 1]
    for source in sources[: settings.bank.recurring]:
        column = next(c for c in inputs.numbers if c is source or c.definition == Lag(source, 1))
        for rate in settings.bank.rates:
            yield Recurrence(column, Parameter(rate), averages=True)
            yield Recurrence(column, Parameter(1 - rate), averages=False)
        yield Recurrence(column, Parameter(-0.5), averages=False)
        yield Recurrence(column, Constant(1), averages=False)


def _plain_folds(elements: list[Element], inputs: Inputs) -> Iterator[Program]:
    """Every kind of loop over the elements as they are, and over their differences."""
    for element in elements:
        vector = element.vector
        if vector.is_window:
            for first in range(len(vector) - 1):
                turns = range(first, len(vector))
                yield from (Fold(k, turns, (element,)) for k in (Kind.SUM, Kind.MAX, Kind.MIN))
            continue
        turns = range(len(vector))
        size = call(standard.absolute, element)
        for body in dict.fromkeys((element, size)):
            for kind in (Kind.SUM, Kind.PRODUCT, Kind.MAX, Kind.MIN, Kind.ARGMAX, Kind.ARGMIN):
                yield Fold(kind, turns, (body,))
        yield from _while_loops(element, inputs)

        before = Element(vector, back=1)
        step, later = subtract(element, before), turns[1:]
        for body in (call(standard.absolute, step), power(step, TWO), multiply(element, before)):
            yield Fold(Kind.SUM, later, (body,))
        for body in (step, call(standard.absolute, step)):
            yield from (Fold(k, later, (body,)) for k in (Kind.MAX, Kind.MIN, Kind.ARGMAX))
        yield Fold(Kind.COUNT, later, (call(standard.greater, element, before),))


def _while_loops(element: Element, inputs: Inputs) -> Iterator[Program]:
    vector = element.vector
    turns, own = range(len(vector)), set(vector.columns)
    others = [column for column in inputs.numbers if column not in own][: settings.bank.loop_bounds]
    for body in dict.fromkeys((element, call(standard.absolute, element), power(element, TWO))):
        terms = [inputs.values(term) for term in Fold(Kind.SUM, turns, (body,)).unroll(body)]
        levels = np.quantile(np.cumsum(terms, axis=0), np.linspace(0.05, 0.95, 12))
        for bound in (*map(Threshold, np.unique(levels)), *others):
            yield Fold(Kind.STEPS, turns, (body, bound))
    yield from (Fold(Kind.COUNT, turns, (call(standard.greater, element, c),)) for c in others)


def _searched_folds(elements: list[Element], inputs: Inputs) -> Iterator[Program]:
    """Loops whose bodies come from the full search, run on a table with a row for each element."""
    vector = elements[0].vector
    turns, rows = range(len(vector)), np.asarray(inputs.rows)[:, :64]
    variables: list[Program] = list(elements)
    cells = [rows[[column.index for column in e.vector.columns]].ravel() for e in elements]
    if not vector.is_window:
        variables.append(Index())
        cells.append(np.repeat(np.arange(1.0, len(turns) + 1), rows.shape[1]))
    columns = [Column(k, "", positive=v.positive) for k, v in enumerate(variables)]
    table = Inputs(columns, np.array(cells), inputs.rules)

    def substitute(node: Program) -> Program:
        return variables[node.index] if isinstance(node, Column) else node

    for column in columns[: len(elements)]:
        for condition in conditions(column, table):
            yield Fold(Kind.COUNT, turns, (rewrite(condition, substitute),))
    for element in elements if not vector.is_window else ():
        for fading in _fadings(len(turns)):
            for body in (element, power(element, TWO)):
                yield Fold(Kind.SUM, turns, (multiply(fading, body),))
    products = monomials(columns)
    simplest = islice(products, 12 * len(columns))
    for bodies in chain(
        zip(simplest), zip(products, plain_calls(table), bends(table), strict=False)
    ):
        for body in (rewrite(body, substitute) for body in bodies):
            if _reads_elements(body):
                yield Fold(Kind.SUM, turns, (body,))


def _fadings(length: int) -> list[Program]:
    """Weights that fall or rise along a vector."""
    rates = (Parameter(rate / length) for rate in (6.0, 2.0, -2.0))
    return [call(standard.exp, negate(multiply(rate, Index()))) for rate in rates]


def _reads_elements(body: Program) -> bool:
    return any(isinstance(node, Element) for node in body.nodes())
