"""A smooth surface through a table, with no formula: a Gaussian process on a few hundred features.

It has a straight part, a curve in each column, and a part that joins the columns. The evidence sets
how much each part may vary (MacKay 1992), so it is about as cautious as ridge regression where
there is little to find, and about as flexible as boosted trees where there is much.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Program
from polyfunc.settings import settings

_WAVES, _FEWEST_WAVES, _MOST_WAVES = 160, 3, 12  # in all, and for each column
_LANDMARKS = 256
_WIDEST_SCORE = 4.0  # standard deviations
_UPDATES = 12
_LEAST_NOISE = 1e-6  # of the variance


class Surface(NamedTuple):
    """A smoother's fit.

    Attributes:
        values: On each row of the table that was given.
        unexplained: The share of the target's variance that is noise to it.
        saving: How many nats shorter than the mean it makes the target's description.
        held_out: The share of the variance that it misses on each row, if fitted to the others.
    """

    values: np.ndarray
    unexplained: float
    saving: float
    held_out: float


def smooth(terms: list[Program], sample: Sample, table: np.ndarray) -> Surface:
    """Fit the sample in these straight terms, and predict a table that begins with its rows."""
    rows, inputs = len(sample), evaluate_all(terms, table)
    scores, ranks = standardized(inputs, rows), np.array([ranks_of(row, rows) for row in inputs])
    regression = _Regression(sample)
    regression.add(scores)
    curved = [len(np.unique(row[:rows])) > 2 for row in inputs]
    waves = _waves(ranks[curved])
    if waves.size:
        regression.add(waves.reshape(-1, inputs.shape[1]))

    slopes, additive = regression.solve()
    effects = slopes[: len(terms), None] * scores
    effects[curved] += np.einsum("ck,ckr->cr", slopes[len(terms) :].reshape(waves.shape[:2]), waves)
    importance = effects[:, :rows].std(axis=1) + 1e-30
    # Ranks suit a long-tailed column, and scores keep a steep effect at its ends.
    places = standardized(ranks, rows) + scores.clip(-_WIDEST_SCORE, _WIDEST_SCORE)
    regression.add(_joint(places * np.sqrt(importance / importance.sum() / 4)[:, None], rows))
    joint = regression.solve().surface
    saving = joint.saving - settings.reference.importance * (len(terms) - 1)
    return joint._replace(saving=max(saving, min(additive.saving, joint.saving)))


def standardized(values: np.ndarray, rows: int) -> np.ndarray:
    """Each row of `values`, by the mean and deviation of its first `rows` entries."""
    scaled = values / np.abs(values[:, :rows]).max(axis=1, keepdims=True)
    own = scaled[:, :rows]
    return (scaled - own.mean(axis=1, keepdims=True)) / own.std(axis=1, keepdims=True)


def ranks_of(values: np.ndarray, rows: int) -> np.ndarray:
    """Between 0 and 1, among the first `rows` values."""
    distinct, counts = np.unique(values[:rows], return_counts=True)
    return np.interp(values, distinct, (counts.cumsum() - counts / 2) / rows)


def _waves(ranks: np.ndarray) -> np.ndarray:
    """For each column, the cosines whose sum is a random walk along its ranks."""
    count = np.clip(_WAVES // max(len(ranks), 1), _FEWEST_WAVES, _MOST_WAVES)
    harmonics = np.arange(1, count + 1, dtype=np.float32)[:, None]
    return np.cos(np.pi * harmonics * ranks[:, None].astype(np.float32)) / harmonics


def _joint(places: np.ndarray, rows: int) -> np.ndarray:
    """Nystrom's features for a Matern kernel, with evenly spaced rows as its landmarks."""
    chosen = np.linspace(0, rows - 1, min(rows, _LANDMARKS)).astype(int)
    squares = (places**2).sum(axis=0)
    gaps = np.sqrt(np.abs(squares[chosen, None] + squares - 2 * places[:, chosen].T @ places))
    kernel = (1 + gaps) * np.exp(-gaps)
    return _inverse_root(kernel[:, chosen] + 1e-6 * np.eye(len(chosen))) @ kernel


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The inverse of its Cholesky factor."""
    return lapack.dtrtri(lapack.dpotrf(matrix, lower=1)[0], lower=1)[0]


class _Solution(NamedTuple):
    slopes: np.ndarray
    surface: Surface


class _Regression:
    """Ridge regression on groups of features, each group with a penalty of its own."""

    def __init__(self, sample: Sample) -> None:
        self._mean, self._parts = sample.mean, list[np.ndarray]()
        self._weights = sample.unit_weights / np.linalg.norm(sample.unit_weights)
        self._scale = np.linalg.norm(sample.unit_weights) / np.sqrt(sample.spread)
        self._target = self._scale * self._weights * (sample.target - sample.mean)

    def add(self, features: np.ndarray) -> None:
        centres = features[:, : len(self._weights)] @ self._weights**2
        self._parts.append(features - centres[:, None])

    def solve(self) -> _Solution:
        features, rows = np.vstack(self._parts), len(self._target)
        groups = np.repeat(range(len(self._parts)), list(map(len, self._parts)))
        design = features[:, :rows] * self._weights
        gram, along = design @ design.T, design @ self._target
        variances, noise = 0.1 / (np.bincount(groups, gram.diagonal()) + 1e-12), 0.5 / rows
        doubts = np.arange(len(variances)) > 0  # they shrink a weak group to nothing, but the first
        for _ in range(_UPDATES):
            reach = np.sqrt(variances / noise)[groups]
            root = _inverse_root(gram * reach * reach[:, None] + np.eye(len(gram)))
            slopes = reach * (root @ (reach * along) @ root)
            determined = np.bincount(groups, 1 - (root**2).sum(axis=0)).clip(1e-12)
            left = 1 - slopes @ (2 * along - gram @ slopes)
            noise = max(left / max(rows - 1 - determined.sum(), 1.0), _LEAST_NOISE / rows)
            variances = np.bincount(groups, slopes**2) / (determined + doubts)
        saving = np.log(root.diagonal()).sum() - rows / 2 * np.log(1 - slopes @ along)
        values = self._mean + slopes @ features / self._scale
        leverages = ((root @ (reach[:, None] * design)) ** 2).sum(axis=0) + 1 / rows
        errors = (self._target - slopes @ design) / np.maximum(1 - leverages, 1e-6)
        return _Solution(slopes, Surface(values, rows * noise, float(saving), errors @ errors))
