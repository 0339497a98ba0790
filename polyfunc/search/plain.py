"""Plain terms, of which an additive model is made. Each is a constant times a *body*.

A straight body is a column, or the indicator of a level. A bent one is a column's square or
logarithm, a kink or a step in it, or a product of two columns. Real tables often have many weak
effects of these kinds. There are few such bodies, so chance favours none of them much, and a sum
can take them on with less evidence than other terms need.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import betaln

from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Bank
from polyfunc.fitting.thresholds import cuts_at
from polyfunc.language import standard
from polyfunc.language.canonical import add, body_of, call, indicator, multiply, split_term
from polyfunc.language.program import ONE, Column, Parameter, Program, Sum, Threshold, with_leaves
from polyfunc.language.rules import Rules
from polyfunc.language.types import Type
from polyfunc.stats.stepwise import straight_terms

_ANY_BEND = 1.0  # nats
_MOST_BENT_COLUMNS = 30
_KNOTS = (0.1, 0.25, 0.5, 0.75, 0.9)


class PlainTerms:
    """Those of one table. The bent ones are many, and a linear formula never needs them listed."""

    def __init__(self, columns: list[Column], sample: Sample, rules: Rules) -> None:
        self.sample, self.rules, self._columns = sample, rules, columns

    @cached_property
    def straight(self) -> Bank:
        return self._bank(straight_terms(self._columns, self.sample))

    @cached_property
    def bent(self) -> Bank:
        numbers = [column for column in self._columns if column.type is Type.NUMBER]
        numbers = numbers if len(numbers) <= _MOST_BENT_COLUMNS else []
        products = [multiply(a, b) for a, b in combinations_with_replacement(numbers, 2)]
        bends = [bend for c in numbers for bend in _bends(c, self.sample.columns[c.index])]
        return self._bank(products + bends)

    def is_straight(self, term: Program) -> bool:
        return _form(term) in self._straight_forms

    def is_plain(self, term: Program) -> bool:
        return self.is_straight(term) or _form(term) in self._bent_forms

    def among(self, program: Program) -> list[Program]:
        """The fitted plain terms of the sum that has most of them."""
        sums = (
            [term for term in node.args if split_term(term)[0].parameters and self.is_plain(term)]
            for node in program.nodes()
            if type(node) is Sum
        )
        return max(sums, key=len, default=[])

    def length(self, straight: int, bent: int, loss: float) -> float:
        """What it takes to send so many, with their coefficients, in a formula with this loss.

        The straight ones are sent as a subset of any size, and the bent ones one by one. Their
        coefficients share what the formula explains, as under Zellner's g-prior.
        """
        if not (count := straight + bent):
            return 0.0
        which = -betaln(straight + 1, max(len(self.straight.programs) - straight, 0) + 1)
        if bent:
            which += bent * (_ANY_BEND + math.log1p(len(self.bent.programs)))
        signal = len(self.sample) * (self.sample.spread / loss - 1) / count
        return which + count / 2 * math.log1p(max(signal, 1.0))

    @cached_property
    def _straight_forms(self) -> set[bytes]:
        return set(map(_form, self.straight.programs))

    @cached_property
    def _bent_forms(self) -> set[bytes]:
        return set(map(_form, self.bent.programs))

    def _bank(self, bodies: list[Program]) -> Bank:
        admitted = list(filter(self.rules.admits_part, bodies))
        return Bank.of(admitted, self.sample.columns, centred=True)


def _bends(column: Column, values: np.ndarray) -> Iterator[Program]:
    if len(np.unique(values)) < 3:
        return
    if column.positive:
        yield call(standard.log, column)
    for knot in cuts_at(values, _KNOTS):
        yield indicator(call(standard.greater, column, Threshold(knot)))
        yield call(standard.absolute, add(column, Parameter(-knot)))


def _form(term: Program) -> bytes:
    """The code of its body, wherever a threshold in that lies."""
    return with_leaves(body_of(term), lambda n: ONE if isinstance(n, Threshold) else n).code
