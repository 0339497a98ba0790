"""Made-up rows like a table's own, on which a formula shows how it behaves away from those."""

from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import trace
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Column, Power, Program
from polyfunc.language.types import Type
from polyfunc.selection.smoother import ranks_of
from polyfunc.settings import settings


class Probes(NamedTuple):
    """Rows, and the values that a formula may take on them."""

    columns: np.ndarray
    low: np.ndarray | float
    high: np.ndarray | float

    def admit(self, program: Program) -> bool:
        """Whether it is defined, tame and free of poles among the rows."""
        values, _ = trace(program, self.columns, np.ones(self.columns.shape[1]))
        is_tame = ((self.low <= values[-1]) & (values[-1] <= self.high)).all()
        return bool(is_tame) and not has_pole(program, values)


class ProbeSampler:
    """Makes up rows from a sample's. They keep the targets and weights of those they came from."""

    def __init__(self, columns: list[Column], sample: Sample, rng: np.random.Generator) -> None:
        self._columns, self._sample, self._rng = columns, sample, rng
        self._numbers = {
            column: sample.columns[column.index] for column in columns if column.type is Type.NUMBER
        }

    def between(self) -> Sample:
        """Rows on the lines through random pairs."""
        here, there = self._rng.integers(len(self._sample), size=(2, settings.made_up.between))
        return self._moved(here, there, self._rng.uniform(-0.25, 0.75, len(here)))

    def nearby(self) -> Sample:
        """Rows moved a little towards a neighbour, or away from it."""
        rows, rng = len(self._sample), self._rng
        here = np.resize(rng.permutation(rows), settings.made_up.nearby)
        others = rng.integers(rows, size=(len(here), settings.made_up.acquaintances))
        distances = np.zeros(others.shape)
        for ranks in (ranks_of(values, rows) for values in self._numbers.values()):
            distances += (ranks[others] - ranks[here, None]) ** 2
        nearest = np.where(distances > 0, distances, np.inf).argmin(axis=1)
        there = others[np.arange(len(here)), nearest]
        return self._moved(here, there, rng.uniform(-0.5, 0.5, len(here)))

    def mixed(self) -> Sample:
        """Rows with some cells of others. A formula may be tame only while two columns agree."""
        sample, rng = self._sample, self._rng
        mixed = sample.take(rng.integers(len(sample), size=settings.made_up.mixed))
        for index in (column.index for column in self._columns):
            swapped = rng.random(len(mixed)) < settings.made_up.share_swapped
            mixed.columns[index, swapped] = rng.choice(sample.columns[index], swapped.sum())
        return mixed

    def just_beyond(self) -> list[Sample]:
        """The few rows at each end of each column, pushed out by the distance between them."""
        pushed, extremes = [], settings.made_up.extremes
        for column, values in self._numbers.items():
            order, least = values.argsort(kind="stable"), 0.0 if values.min() >= 0 else -np.inf
            for end in (order[:extremes], order[::-1][:extremes]):
                outer, inner = values[end[0]], values[end[-1]]
                further = outer * (outer / inner) if column.positive else 2 * outer - inner
                if outer != inner:
                    pushed.append(self._with(end, column, max(further, least)))
        return pushed

    def far_beyond(self) -> list[Sample]:
        """For each measured column, a few rows with a value far above it, as if mistyped."""
        return [
            self._with(rows, column, values.max() + settings.made_up.far_widths * np.ptp(values))
            for column, values in self._numbers.items()
            if len(np.unique(values)) > settings.made_up.fewest_values
            for rows in [self._rng.integers(len(values), size=settings.made_up.far)]
        ]

    def _with(self, rows: np.ndarray, column: Column, value: float) -> Sample:
        changed = self._sample.take(rows)
        changed.columns[column.index] = value
        return changed

    def _moved(self, here: np.ndarray, there: np.ndarray, shares: np.ndarray) -> Sample:
        """The rows `here`, with their numbers moved these shares of the way to the rows `there`."""
        moved = self._sample.take(here)
        for column, values in self._numbers.items():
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
