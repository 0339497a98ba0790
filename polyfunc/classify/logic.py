"""Tests on single columns, joined by `and` or by `or`: `width > 1.67 and length < 5.43`."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from polyfunc.classify.cuts import running_totals
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.sample import Sample, commonest_levels
from polyfunc.fitting.thresholds import shortest_between
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Call, Column, Level, Program, Threshold
from polyfunc.language.types import Type
from polyfunc.selection.smoother import standardized
from polyfunc.settings import settings

_MOST_TESTS = 4
_MOST_NUMBERS = 20
_OPPOSITES = {standard.greater: standard.less, standard.less: standard.greater}


class _Found(NamedTuple):
    loss: float
    width: float
    test: Program


def equalities(column: Column, values: np.ndarray) -> list[Program]:
    """The conditions on a boolean, or on the commonest levels of a category."""
    if column.type is Type.BOOLEAN:
        return [column]
    levels = commonest_levels(column, values, least_rows=1)
    common = levels[: 1 if len(levels) == 2 else settings.growth.levels]
    return [Call(standard.equals, (column, Level(column, level))) for level in common]


def best_condition(columns: list[Column], sample: Sample) -> tuple[Program, float] | None:
    """The conjunction or disjunction that best tells where an indicator is 1, if any pays.

    It comes with its loss plus its price, in nats.
    """
    columns = _promising(columns, sample)
    complement = Sample(sample.columns, 1 - sample.target, sample.weights)
    (loss, tests), (dual_loss, dual) = (_conjunction(columns, s) for s in (sample, complement))
    join = standard.both
    if dual_loss < loss - 1e-9:
        join, tests = standard.either, [negated(test) for test in dual]
    if not tests:
        return None
    return reduce(lambda a, b: Call(join, (a, b)), tests), min(loss, dual_loss)


def _promising(columns: list[Column], sample: Sample) -> list[Column]:
    """Of the numbers, only those most correlated with the indicator: each scan takes a sort."""
    numbers = [column for column in columns if column.type is Type.NUMBER]
    if len(numbers) <= _MOST_NUMBERS:
        return columns
    scores = np.nan_to_num(standardized(evaluate_all(numbers, sample.columns), len(sample)))
    strengths = np.abs(scores @ (sample.weights**2 * (sample.target - sample.mean)))
    strongest = np.sort(np.argsort(-strengths, kind="stable")[:_MOST_NUMBERS])
    return [numbers[k] for k in strongest] + [c for c in columns if c.type is not Type.NUMBER]


def negated(test: Program) -> Program:
    if is_call(test, standard.negation):
        return test.args[0]
    column, level = test.args if is_call(test, standard.equals) else (None, None)
    if isinstance(column, Column) and isinstance(level, Level) and len(column.levels) == 2:
        return Call(standard.equals, (column, Level(column, 1 - int(level.value))))
    if is_call(test, standard.both):
        return Call(standard.either, tuple(map(negated, test.args)))
    if isinstance(test, Call) and test.primitive in _OPPOSITES:
        return Call(_OPPOSITES[test.primitive], test.args)
    return Call(standard.negation, (test,))


def _conjunction(columns: list[Column], sample: Sample) -> tuple[float, list[Program]]:
    """Add tests while each pays its price, placing the earlier ones afresh after each."""
    weights = sample.weights**2
    price = 1 + math.log(2 * max(len(columns), 1)) + math.log(len(sample)) / 2
    length = float(_entropy(weights @ sample.target, weights.sum()))
    tests: list[Program] = []
    while len(tests) < _MOST_TESTS and (found := _best_test(columns, sample, tests)):
        longer = [*tests, found.test]
        for _ in tests:
            found = _best_test(columns, sample, longer[1:]) or found
            longer = [*longer[1:], found.test]
        if found.loss + price * len(longer) >= length:
            break
        length, tests = found.loss + price * len(longer), longer
    # That there is a test at all is now settled, so each costs what a step in a sum does.
    tuned = settings.prices
    step = tuned.straight + tuned.knot + tuned.step + tuned.choice * math.log(len(columns) or 1)
    return length - (price - step) * len(tests), sorted(tests, key=lambda test: test.code)


def _entropy(hits: np.ndarray, total: np.ndarray) -> np.ndarray:
    misses = np.maximum(total - hits, 0)
    hits = np.maximum(hits, 0)
    return xlogy(hits + misses, hits + misses) - xlogy(hits, hits) - xlogy(misses, misses)


def _best_test(columns: list[Column], sample: Sample, others: list[Program]) -> _Found | None:
    """The test to join to the others. Of equally good ones, it is the one in the widest gap."""
    all_hits, everything = sample.weights**2 @ sample.target, sample.weights @ sample.weights
    rows = sample.take(np.flatnonzero(evaluate_all(others, sample.columns).all(axis=0)))
    weights = rows.weights**2
    hits = weights * rows.target
    found = []
    for column in columns if len(rows) else ():
        values = rows.columns[column.index]
        conditions = [] if column.type is Type.NUMBER else equalities(column, values)
        for subject in conditions or [column]:
            scores = evaluate(subject, rows.columns) if conditions else values
            lows, highs, hit, total = running_totals(scores, hits, weights)
            if not len(lows):
                continue
            hit, total = np.r_[hit, hits.sum() - hit], np.r_[total, weights.sum() - total]
            losses = _entropy(hit, total) + _entropy(all_hits - hit, everything - total)
            losses[hit * everything <= all_hits * total] = np.inf
            is_below, gap = divmod(int(losses.argmin()), len(lows))
            test = subject
            if not conditions:
                cut = Threshold(shortest_between(lows[gap], highs[gap]))
                test = Call(standard.greater, (column, cut))
            width = (highs[gap] - lows[gap]) / (highs[-1] - lows[0])
            found.append(_Found(losses.min(), width, negated(test) if is_below else test))
    best = min(found, key=lambda each: (round(each.loss, 6), -each.width), default=None)
    return best if best and best.loss < np.inf else None
