"""A rule as points, which a person can add up by hand."""

import math
from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
import pandas as pd

from polyfunc.explain.notation import decimal
from polyfunc.export.subject import Score, Subject
from polyfunc.export.terms import BASELINE, name_of
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.thresholds import shortest_between
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.loops import Loop
from polyfunc.language.program import ZERO, Call, Column, Program, Sum, Threshold, columns_of
from polyfunc.language.types import Type

type Ranges = dict[str, tuple[float, float]]

_STOPS = {1: 5, 2: 4}  # values of a number, by how many columns its term reads; else 3
_COLUMNS = ["class", "term", "when", "points"]


def scorecard(subject: Subject, ranges: Ranges, doubling: float) -> pd.DataFrame:
    """So many points double the odds, and a total of zero is even odds."""
    if not 0 < doubling < math.inf:
        raise ValueError(f"points_to_double must be a number above 0, not {doubling!r}.")
    terms = [term for score in subject.scores for term in score.form.terms]
    if any(isinstance(node, Loop) for term in terms for node in term.nodes()):
        raise ValueError("A rule with a loop has no scorecard. contributions(X) explains its rows.")
    unit = doubling / math.log(2)
    rows = [
        (score.label, term, when, round(unit * odds))
        for score in subject.scores
        for term, when, odds in _lines(score, ranges)
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table if len(subject.classes) > 2 else table.drop(columns="class")


def _lines(score: Score, ranges: Ranges) -> Iterator[tuple[str, str, float]]:
    """The baseline, and each term's log-odds above its least."""
    constant = evaluate(score.form.constant or ZERO, np.zeros((0, 1)))[0]
    baseline, lines = score.slope * constant + score.intercept, []
    for term, _ in score.ranked():
        columns = columns_of(term)
        cases = list(product(*(_cases(column, term, ranges, len(columns)) for column in columns)))
        table = np.zeros((columns[-1].index + 1, len(cases)))
        table[[c.index for c in columns]] = np.array([[v for _, v in case] for case in cases]).T
        odds = score.slope * evaluate(term, table)
        least = float(odds[np.isfinite(odds)].min(initial=math.inf))
        baseline += least
        lines += [
            (name_of(term), ", ".join(when for when, _ in case), value - least)
            for case, value in zip(cases, odds.tolist(), strict=True)
            if math.isfinite(value)
        ]
    yield from [(BASELINE, "always", baseline), *lines]


def _cases(column: Column, term: Program, ranges: Ranges, count: int) -> list[tuple[str, float]]:
    """The cases of one column that a term tells apart, each with a value that stands for it."""
    if column.type is Type.BOOLEAN:
        return [(f"{column.name} = false", 0.0), (f"{column.name} = true", 1.0)]
    if column.levels:
        return _groups(column, term)
    low, high = ranges[column.name]
    tests = [
        node
        for node in term.nodes()
        if (is_call(node, standard.greater) or is_call(node, standard.less))
        and node.args[0] == column
    ]
    cuts = sorted({evaluate(test.args[1], np.zeros((0, 1)))[0] for test in tests})
    if len(tests) == list(term.nodes()).count(column):  # it is level between its cuts
        names = [f"below {decimal(cuts[0])}"]
        names += [f"{decimal(a)} to {decimal(b)}" for a, b in pairwise(cuts)]
        values = [np.nextafter(cuts[0], -np.inf), *np.nextafter(cuts, np.inf)]
        spans = zip([*names, f"above {decimal(cuts[-1])}"], values, strict=True)
        return [(f"{column.name} {name}", value) for name, value in spans]
    reach = (high - low) / 100
    even = np.linspace(low, high, _STOPS.get(count, 3))[1:-1]
    sides = [cut + side * reach for cut in cuts for side in (-1, 1)]
    rounded = [shortest_between(x - reach, x + reach) for x in (*even.tolist(), *sides)]
    stops = sorted({float(f"{low:.4g}"), float(f"{high:.4g}"), *rounded, *_knots(column, term)})
    return [(f"{column.name} = {decimal(stop)}", stop) for stop in stops]


def _knots(column: Column, term: Program) -> Iterator[float]:
    """Where the term bends in this column."""
    for node in term.nodes():
        is_own = isinstance(node, Call | Sum) and columns_of(node) == [column]
        if is_own and node.type is Type.NUMBER and isinstance(knot := node.args[-1], Threshold):
            yield -knot.value if isinstance(node, Sum) else knot.value


def _groups(column: Column, term: Program) -> list[tuple[str, float]]:
    """The levels that every part of the term treats alike go together."""
    parts = [node for node in term.nodes() if columns_of(node) == [column] and node != column]
    table = np.zeros((column.index + 1, len(column.levels)))
    table[column.index] = range(len(column.levels))
    values = np.array([evaluate(part, table) for part in parts]).T
    groups: dict[bytes, list[int]] = {}
    for level, own in enumerate(values):
        groups.setdefault(own.tobytes(), []).append(level)
    return [
        (f"{column.name} = {' or '.join(column.levels[k] for k in levels)}", levels[0])
        for levels in groups.values()
    ]
