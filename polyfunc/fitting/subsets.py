"""Choose a few columns of a linear least-squares problem, by exchanging one at a time."""

import math
from typing import NamedTuple

import numpy as np

from polyfunc.kernels.beam import LEAST_LOSS, beam_search
from polyfunc.kernels.exchange import best_changes

_LEAST_GAIN = 0.999  # of a swap's score


class _Changes(NamedTuple):
    loss: float
    added: int
    dropped: int
    swapped: int
    replacement: int
    score_of_swap: float


class Subsets:
    """Scores a subset of `columns` (rows of an array) by log(loss) plus its columns' penalties."""

    def __init__(self, columns: np.ndarray, target: np.ndarray, penalties: np.ndarray) -> None:
        self._target = target / np.linalg.norm(target)
        self._units, self._gram, self._along = columns[:0], np.empty((0, 0)), np.empty(0)
        self.update(columns, penalties)

    def update(self, columns: np.ndarray, penalties: np.ndarray) -> None:
        """Take new penalties, and any columns beyond those that it has."""
        old, new = len(self._units), columns[len(self._units) :]
        new = new / np.sqrt(np.einsum("ij,ij->i", new, new))[:, None]
        self._units, gram = np.vstack([self._units, new]), np.empty((len(columns), len(columns)))
        gram[:old, :old], gram[old:] = self._gram, new @ self._units.T
        gram[:old, old:] = gram[old:, :old].T
        self._gram, self._along = gram, np.concatenate([self._along, new @ self._target])
        self._penalties, self._prices = penalties, np.exp(penalties)

    def score(self, chosen: list[int]) -> float:
        loss = abs(self._changes(chosen).loss) + LEAST_LOSS
        return math.log(loss) + float(self._penalties[chosen].sum())

    def grow(self, chosen: list[int]) -> list[int]:
        added = self._changes(chosen).added
        return chosen if added < 0 else self.exchange([*chosen, added])

    def beam(self, most: int, width: int) -> list[list[int]]:
        """The best subset of each size that a beam search finds."""
        best = np.empty((min(most, len(self._along)), most), np.int64)
        found = beam_search(self._gram, self._along, self._prices, width, best)
        return [sorted(best[size, : size + 1].tolist()) for size in range(found)]

    def shrink(self, chosen: list[int]) -> list[int]:
        weakest = max(self._changes(chosen).dropped, 0)
        return self.exchange(chosen[:weakest] + chosen[weakest + 1 :])

    def exchange(self, chosen: list[int]) -> list[int]:
        """Swap single columns while that lowers the score."""
        chosen = chosen.copy()
        for _ in range(2 * len(chosen)):
            best = self._changes(chosen)
            if not best.score_of_swap < _LEAST_GAIN * (abs(best.loss) + LEAST_LOSS):
                break
            chosen[best.swapped] = best.replacement
        return chosen

    def _changes(self, chosen: list[int]) -> _Changes:
        places = np.array(chosen, np.int64)
        return _Changes(*best_changes(self._gram, self._along, self._prices, places))
