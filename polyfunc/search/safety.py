"""Made-up rows like a table's own, on which a formula shows how it behaves away from those."""

import math
from dataclasses import replace

import numpy as np

from polyfunc.fitting.evaluation import trace
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Column, Power, Program
from polyfunc.language.types import Type
from polyfunc.stats.smoother import ranks_of

NEW_ROWS = 1280

_PROBES = 512
_STRANGERS = 3  # of the new rows, those that are unlike any of the old
_ACQUAINTANCES = 30  # random rows, of which the nearest is a row's neighbour
_SHARE_SWAPPED = 0.3
_EXTREMES = 3  # rows at each end of a column


class Probes:
    """Rows on the lines through random pairs of real rows."""

    def __init__(self, columns: list[Column], sample: Sample, rng: np.random.Generator) -> None:
        here, there = rng.integers(len(sample), size=(2, _PROBES))
        shares = rng.uniform(-0.25, 0.75, _PROBES)
        self._rows = _moved(_numbers(columns), sample, here, there, shares).columns
        low, high = sample.target.min(), sample.target.max()
        self._range = 2 * low - high, 2 * high - low

    def is_safe(self, program: Program) -> bool:
        """Whether it is defined, tame and free of poles between and around the rows."""
        values, _ = trace(program, self._rows, np.ones(_PROBES))
        is_tame = self._range[0] <= values[-1].min() <= values[-1].max() <= self._range[1]
        return bool(is_tame) and not has_pole(program, values)


def new_rows(columns: list[Column], sample: Sample, rng: np.random.Generator) -> list[Sample]:
    """Rows that stand for as many again as the sample has. They weigh as `NEW_ROWS` real ones."""

    def standing_for(count: float, rows: Sample) -> Sample:
        share = count / len(sample) * NEW_ROWS / len(rows)
        return replace(rows, weights=math.sqrt(share) * rows.weights)

    return [
        _nearby(columns, sample, NEW_ROWS, rng),
        standing_for(_STRANGERS, _mixed(columns, sample, NEW_ROWS // 5, rng)),
        *(standing_for(1, rows) for rows in _beyond(columns, sample)),
    ]


def _nearby(columns: list[Column], sample: Sample, count: int, rng: np.random.Generator) -> Sample:
    """Real rows, each moved a little towards a neighbour or away from it."""
    numbers, here = _numbers(columns), np.resize(rng.permutation(len(sample)), count)
    others = rng.integers(len(sample), size=(count, _ACQUAINTANCES))
    distances = np.zeros(others.shape)
    for column in numbers:
        ranks = ranks_of(sample.columns[column.index], len(sample))
        distances += (ranks[others] - ranks[here, None]) ** 2
    there = others[np.arange(count), np.where(distances > 0, distances, np.inf).argmin(axis=1)]
    return _moved(numbers, sample, here, there, rng.uniform(-0.5, 0.5, count))


def _mixed(columns: list[Column], sample: Sample, count: int, rng: np.random.Generator) -> Sample:
    """Real rows with some cells of others. A formula may be tame only while two columns agree."""
    mixed = sample.take(rng.integers(len(sample), size=count))
    for column in columns:
        swapped = rng.random(count) < _SHARE_SWAPPED
        mixed.columns[column.index, swapped] = rng.choice(
            sample.columns[column.index], swapped.sum()
        )
    return mixed


def _beyond(columns: list[Column], sample: Sample) -> list[Sample]:
    """The rows at each column's ends, pushed out by the distance between them.

    About one new row in as many again lies beyond each end, where a curve may run wild.
    """
    pushed = []
    for column in _numbers(columns):
        values = sample.columns[column.index]
        order = values.argsort(kind="stable")
        for end in (order[:_EXTREMES], order[::-1][:_EXTREMES]):
            outer, inner = values[end[0]], values[end[-1]]
            if outer != inner:
                further = outer * (outer / inner) if column.positive else 2 * outer - inner
                pushed.append(sample.take(end))
                pushed[-1].columns[column.index] = max(further, 0) if values.min() >= 0 else further
    return pushed


def _numbers(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.type is Type.NUMBER]


def _moved(
    numbers: list[Column], sample: Sample, here: np.ndarray, there: np.ndarray, shares: np.ndarray
) -> Sample:
    """The rows `here`, with their numbers moved these shares of the way to the rows `there`."""
    moved = sample.take(here)
    for column in numbers:
        values = sample.columns[column.index]
        between = values[here] + shares * (values[there] - values[here])
        moved.columns[column.index] = between.clip(values.min(), values.max())
    return moved


def has_pole(program: Program, values: np.ndarray) -> bool:
    """Whether a divisor changes its sign among the points at which the program was traced."""
    for position, node in enumerate(program.nodes()):
        if isinstance(node, Power) and values[position - 1].min() < 0:
            base = values[position - 1 - node.exponent.size]
        elif is_call(node, standard.tan):
            base = np.cos(values[position - 1])
        else:
            continue
        if base.min() < 0 < base.max():
            return True
    return False
