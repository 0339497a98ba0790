"""What the training rows say of each term of a sum: its size, its direction and its test."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfunc.explain.terms import additive_form
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.inference.estimate import Estimate
from polyfunc.language.canonical import terms_of
from polyfunc.language.loops import Element
from polyfunc.language.program import Column, Product, Program, columns_of
from polyfunc.language.types import Type
from polyfunc.stats.constants import Constants

_MOST_ROWS = 20_000
_TAIL = 0.05  # of the rows at each end, which are not typical


class Effect(NamedTuple):
    """One term, on the scale of its link.

    Attributes:
        mean, importance: The mean and the standard deviation of its values.
        change: How much higher it is at `end` than at `start`.
        start, end: The values of its columns on two typical rows, where it is at its extremes. One
            number rises from `start` to `end`, and one category starts where the term is nearest
            to zero. A term of several columns is lowest at `start`.
        p: That of the test that it is zero.
    """

    mean: float = 0.0
    importance: float = math.nan
    change: float = math.nan
    start: tuple[float, ...] = ()
    end: tuple[float, ...] = ()
    p: float = math.nan


def effect_of(term: Program, sample: Sample) -> Effect:
    """All but its test."""
    rows = sample.thinned(_MOST_ROWS)
    values, weights = evaluate(term, rows.columns), (rows.weights / rows.weights.max()) ** 2
    mean, largest = float(np.average(values, weights=weights)), np.abs(values).max() or 1.0
    spread = largest * math.sqrt(np.average(((values - mean) / largest) ** 2, weights=weights))
    columns = columns_of(term)
    inputs = np.asarray(rows.columns)[[column.index for column in columns]]
    typical = np.flatnonzero(_is_typical(columns, inputs, values))
    if not (len(typical) and np.ptp(values[typical])):  # it acts only on rare rows
        typical = np.arange(len(values))
    low, high = (
        _nearest_middle(typical[values[typical] == end(values[typical])], inputs)
        for end in (min, max)
    )
    order = np.abs(values) if columns[0].levels else inputs[0]
    if len(columns) == 1 and order[low] > order[high]:
        low, high = high, low
    start, end = (tuple(inputs[:, row].tolist()) for row in (low, high))
    return Effect(mean, float(spread), float(values[high] - values[low]), start, end)


def _is_typical(columns: Sequence[Column], inputs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Whether a row lies within the usual range of a lone column, or else of the term."""
    if all(column.type is not Type.NUMBER for column in columns):
        return np.ones(len(values), bool)
    measure = inputs[0] if len(columns) == 1 and not isinstance(columns[0], Element) else values
    low, high = np.quantile(measure, [_TAIL, 1 - _TAIL], method="nearest")
    return (low <= measure) & (measure <= high)


def _nearest_middle(rows: np.ndarray, inputs: np.ndarray) -> int:
    """Of rows on which a term is level, that which is nearest to where it starts to move."""
    middle = np.median(inputs, axis=1, keepdims=True)
    if len(inputs) == 1 and len(rows) < inputs.shape[1]:
        middle = np.median(np.delete(inputs, rows, axis=1), axis=1, keepdims=True)
    return int(rows[np.abs(inputs[:, rows] - middle).sum(axis=0).argmin()])


def wald_test(values: np.ndarray, spread: np.ndarray, freedom: float = math.inf) -> float:
    """The p-value of all these being zero, if their covariance is `spread @ spread.T`."""
    lengths = np.linalg.norm(spread, axis=1)
    if not (is_free := lengths > 0).any() or not np.isfinite(spread).all() or not freedom > 0:
        return math.nan
    scaled = spread[is_free] / lengths[is_free, None]
    solution, _, rank, _ = np.linalg.lstsq(scaled, values[is_free] / lengths[is_free], rcond=1e-7)
    squares = float(solution @ solution)
    if math.isinf(freedom):
        return float(special.chdtrc(rank, squares))
    return float(special.fdtrc(rank, freedom, squares / rank))


def law_effects(found: Estimate, sample: Sample) -> tuple[Effect, ...]:
    """A term's test is of the constants that multiply it. One that has none is not tested."""
    constants = Constants(found.program)
    occurrences = [node for node in found.program.nodes() if node.parameters and not node.args]
    places = {id(node): slot for node, slot in zip(occurrences, constants.slots, strict=True)}

    def test(term: Program) -> float:
        addends = terms_of(term)
        heads = [addend.args[0] for addend in addends if isinstance(addend, Product)]
        own = [places[id(head)] for head in heads if id(head) in places]
        if len(own) < len(addends) or found.blind[own].any():
            return math.nan
        return wald_test(found.values[own], found.spread[own], found.error_freedom)

    with np.errstate(all="ignore"):
        terms = additive_form(found.program).terms
        return tuple(effect_of(term, sample)._replace(p=test(term)) for term in terms)
