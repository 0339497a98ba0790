"""Rows to fit, in the layout that the kernels take."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyfunc.fitting.timeline import Timeline
from polyfunc.language.program import Column
from polyfunc.language.types import Type

_ROWS_PER_LEVEL = 16
_LOOSE_FIT = 0.01


@dataclass(frozen=True, eq=False)
class Sample:
    """Inputs, a target and weights.

    Attributes:
        columns: One C-ordered row of floats for each input column.
        weights: What multiplies each row's residual: the root of a sample weight.
        resolution: Added to every loss before formulas are compared, where a computed target
            has errors that are not independent noise, so that fitting them earns little.
        places: Each row's position in the user's table, where that is known.
    """

    columns: np.ndarray
    target: np.ndarray
    weights: np.ndarray
    resolution: float = 0.0
    places: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def unit(self) -> float:
        """The length of the weighted target. Losses are in units of its square."""
        weighted = self.weights * self.target
        largest = float(np.abs(weighted).max())
        return largest * float(np.linalg.norm(weighted / largest)) if largest else 1.0

    @cached_property
    def unit_weights(self) -> np.ndarray:
        """Weights under which every table's losses lie between 0 and about 1."""
        return self.weights / self.unit

    @cached_property
    def typical_error(self) -> float:
        """The root mean square of the errors that the weights imply, which are 1/weights."""
        least = float(self.weights.min())
        return float(np.sqrt(np.mean((least / self.weights) ** 2))) / least

    @cached_property
    def step(self) -> float:
        """The least gap between target values, if they are so coarse that most are tied."""
        distinct = np.unique(self.target)
        return float(np.diff(distinct).min()) if 1 < len(distinct) <= len(self) / 2 else 0.0

    @cached_property
    def small_value(self) -> float:
        """The size that all but 2% of the target's values reach, apart from zeros."""
        sizes = np.abs(self.target[self.target != 0])
        return float(np.quantile(sizes, 0.02)) if len(sizes) else 0.0

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.target, weights=(self.weights / self.weights.max()) ** 2))

    @cached_property
    def spread(self) -> float:
        """The loss of the best constant."""
        return self.loss(np.full(len(self), self.mean))

    def is_loose(self, loss: float) -> bool:
        """Whether a fit leaves so much unexplained that it may be a mere model, not a law."""
        return loss > _LOOSE_FIT * self.spread > 0

    def residuals(self, predicted: np.ndarray | float) -> np.ndarray:
        return self.unit_weights * (self.target - predicted)

    def loss(self, predicted: np.ndarray) -> float:
        """The weighted sum of squared errors, as a share of the target's sum of squares."""
        residuals = self.residuals(predicted)
        return float(residuals @ residuals)

    def take(self, rows: np.ndarray) -> Sample:
        columns = self.columns.take(rows, axis=1)
        places = None if self.places is None else self.places[rows]
        return Sample(columns, self.target[rows], self.weights[rows], self.resolution, places)

    def weighted_rows(self) -> Sample:
        """Without the rows that have no weight."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def relative_to(self, sizes: np.ndarray) -> Sample:
        """The same rows, with each error measured as a share of its size."""
        return replace(self, weights=self.weights / np.abs(sizes))

    def thinned(self, most: int) -> Sample:
        """At most this many rows, evenly spaced."""
        stride = 1 + len(self) // most
        return self if stride == 1 else self.take(np.arange(0, len(self), stride))

    def draw(self, count: int, rng: np.random.Generator, columns: Iterable[Column] = ()) -> Sample:
        """About `count` random rows in their present order, with a few of every rare category."""
        if count >= len(self):
            return self
        rows = rng.choice(len(self), count, replace=False)
        least = min(1 + count // 64, _ROWS_PER_LEVEL)
        for column in (column for column in columns if column.type is not Type.NUMBER):
            codes = self.columns[column.index].astype(int)
            present = np.bincount(codes)
            drawn = np.bincount(codes[rows], minlength=len(present))
            for code in np.flatnonzero(drawn < np.minimum(present, least)):
                if len(rows) < 1.5 * count:
                    rows = np.union1d(rows, rng.permutation(np.flatnonzero(codes == code))[:least])
        return self.take(np.sort(rows))


def commonest_levels(column: Column, codes: np.ndarray, least_rows: int) -> list[int]:
    """The levels of a category that have this many rows, the commonest first."""
    counts = np.bincount(codes.astype(int), minlength=len(column.levels))
    return np.argsort(-counts, kind="stable")[: (counts >= least_rows).sum()].tolist()


def joined(samples: list[Sample]) -> Sample:
    """The rows of all these selections from one table."""
    first, columns = samples[0], np.hstack([sample.columns for sample in samples])
    if isinstance(first.columns, Timeline):
        columns = Timeline(columns, first.columns.history)
    target, weights = np.hstack([(sample.target, sample.weights) for sample in samples])
    return Sample(columns, target, weights, first.resolution)
