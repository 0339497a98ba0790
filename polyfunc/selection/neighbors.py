"""Whether residuals are a smooth function of the inputs, which noise is not."""

import math

import numpy as np
lazy from scipy import spatial

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Program
from polyfunc.selection.smoother import ranks_of

_ROWS, _COLUMNS = 1000, 10  # with more columns, a row has no near neighbor


class Neighbors:
    """Some rows of a table, each paired with the nearest of the others."""

    def __init__(self, columns: list[Column], sample: Sample) -> None:
        self._rows = rows = sample.thinned(_ROWS + 1)
        self._nearest = np.empty(0, np.intp)
        if 0 < len(columns) <= _COLUMNS and len(rows) > 1:
            points = np.array([ranks_of(rows.columns[c.index], len(rows)) for c in columns]).T
            first, second = spatial.KDTree(points).query(points, k=2)[1].T
            self._nearest = np.where(second == np.arange(len(rows)), first, second)

    def agreement(self, program: Program) -> float:
        """How many standard errors from zero the rank correlation of neighbors' residuals is."""
        if not len(self._nearest):
            return 0.0
        residuals = self._rows.residuals(evaluate(program, self._rows.columns))
        ranks = residuals.argsort().argsort() - (len(residuals) - 1) / 2
        # Most pairs are counted from both sides.
        return float(ranks @ ranks[self._nearest] / (ranks @ ranks)) * math.sqrt(len(ranks) / 2)
