"""Whether the rows that a likelihood discounts can be noise.

Heavy tails suppose that large errors strike at random. Where they strike neighbors, a period or
a level, they are a part of the law that has not been found, and a fit must not ignore them.
"""

import math

import numpy as np
from scipy import special
lazy from scipy.spatial import distance

from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, columns_of
from polyfunc.model.errors import Student
from polyfunc.model.fit import Fitted
from polyfunc.model.measurement import Even
from polyfunc.selection.smoother import ranks_of
from polyfunc.settings import settings

_FAR = 4.5  # median errors, which is 3 standard deviations of Gaussian ones
_MOST_ROWS, _MOST_COLUMNS = 64, 16
_OVERSAMPLING = 4


def hides_signal(fitted: Fitted, sample: Sample, columns: list[Column]) -> bool:
    """Whether a fit that is not of the mean would mislead one who expects the mean.

    Rare large values, such as insurance claims, look just like errors. They are taken for errors
    only where the other rows follow a clear law.
    """
    program, likelihood, predicted = fitted
    if likelihood.gives_mean or not isinstance(likelihood, Even):
        return False
    scores, far = likelihood.scores(sample, predicted), likelihood.discounted(sample, predicted)
    is_centered = False
    if isinstance(likelihood.errors, Student):
        scores = scores / (np.median(np.abs(scores)) or likelihood.errors.scale)
        far = np.abs(scores) > _FAR
        is_centered = np.sign(scores[far]).sum() ** 2 <= settings.noise.pattern * far.sum()
    if not is_centered and likelihood.unexplained(sample, predicted) > settings.noise.clear_law:
        return True
    suspects = list(dict.fromkeys(columns_of(program) + columns))[:_MOST_COLUMNS]
    inputs = np.asarray(sample.columns)[[column.index for column in suspects]]
    return pattern_evidence(far, inputs) > settings.noise.pattern


def pattern_evidence(marked: np.ndarray, inputs: np.ndarray) -> float:
    """The evidence, in nats, that the marked rows do not lie at random among these inputs."""
    if marked.sum() < 2 or not len(inputs):
        return 0.0
    ranks = np.array([ranks_of(values, len(values)) for values in inputs])
    along = max(_along_one_column(marked, column) for column in ranks) - math.log(len(ranks))
    return max(along, _among_neighbors(marked, ranks))


def _along_one_column(marked: np.ndarray, ranks: np.ndarray) -> float:
    """That they keep to a range, a level or a period of one column."""
    count, rows, own = int(marked.sum()), len(marked), ranks[marked]
    share = np.mean((own.min() <= ranks) & (ranks <= own.max()))
    in_range = -(count - 1) * math.log(share) - math.log(count)
    distinct, places = np.unique(ranks, return_inverse=True)
    if len(distinct) < rows / 2:
        levels, totals = np.bincount(places, marked), np.bincount(places)
        chances = special.bdtrc(levels - 1, totals, count / rows).clip(1e-300)
        in_range = max(in_range, -math.log(chances.min() * len(distinct)))
    # At its best frequency, the likelihood ratio of a von Mises distribution of their phases.
    excess = np.bincount(places, marked - count / rows)
    spectrum = np.abs(np.fft.rfft(excess, _OVERSAMPLING * len(distinct)))
    length = min(float(spectrum.max()) / count, 1 - 1 / rows)
    kappa = length * (2 - length**2) / (1 - length**2)
    periodic = (count - 1) * (kappa * (length - 1) - math.log(special.i0e(kappa)))
    return max(in_range, periodic - math.log(len(spectrum)) - 2)


def _among_neighbors(marked: np.ndarray, ranks: np.ndarray) -> float:
    """That the row nearest to a marked one is marked too."""
    rows = np.flatnonzero(marked)[:_MOST_ROWS]
    distances = distance.cdist(ranks.T[rows], ranks.T)
    distances[np.arange(len(rows)), rows] = math.inf
    nearest = distances.argmin(axis=1)
    pairs = {frozenset(pair) for pair in zip(rows, nearest, strict=True) if marked[pair[1]]}
    chance = special.bdtrc(len(pairs) - 1, len(rows), (marked.sum() - 1) / (len(marked) - 1))
    return -math.log(max(chance, 1e-300))
