"""Choose a few columns of a linear least-squares problem, by exchanging one at a time."""

import numpy as np

from polyfunc.kernels.beam import LEAST_LOSS, LEAST_NOVELTY, beam_search

_RIDGE = 1e-14


class Subsets:
    """Scores a subset of `columns` (rows of an array) by log(loss) plus its columns' penalties."""

    def __init__(self, columns: np.ndarray, target: np.ndarray, penalties: np.ndarray) -> None:
        self._target = target / np.linalg.norm(target)
        self._units, self._gram, self._along = columns[:0], np.empty((0, 0)), np.empty(0)
        self.update(columns, penalties)

    def update(self, columns: np.ndarray, penalties: np.ndarray) -> None:
        """Take new penalties, and any columns beyond those that it has."""
        new = columns[len(self._units) :]
        new = new / np.sqrt(np.einsum("ij,ij->i", new, new))[:, None]
        across = new @ self._units.T
        self._gram = np.block([[self._gram, across.T], [across, new @ new.T]])
        self._units = np.vstack([self._units, new])
        self._along = np.r_[self._along, new @ self._target]
        self._penalties = penalties

    def _solve(self, chosen: list[int]) -> tuple[np.ndarray, np.ndarray, float]:
        inverse = np.linalg.inv(self._gram[chosen][:, chosen] + _RIDGE * np.eye(len(chosen)))
        coefficients = inverse @ self._along[chosen]
        return inverse, coefficients, 1 - float(coefficients @ self._along[chosen])

    @staticmethod
    def _log(loss: np.ndarray | float) -> np.ndarray:
        return np.log(np.abs(loss) + LEAST_LOSS)

    def score(self, chosen: list[int]) -> float:
        return float(self._log(self._solve(chosen)[2]) + self._penalties[chosen].sum())

    def _additions(self, chosen: list[int]) -> tuple[np.ndarray, ...]:
        """The loss with each column added, and in place of each chosen one."""
        inverse, coefficients, loss = self._solve(chosen)
        overlap = self._gram[chosen]
        regressed = inverse @ overlap
        novelty = np.maximum(1 - (overlap * regressed).sum(axis=0), 0) + LEAST_NOVELTY
        along = self._along - coefficients @ overlap
        variance = inverse.diagonal()[:, None]
        freed_along = along + regressed * coefficients[:, None] / variance
        freed_novelty = novelty + regressed**2 / variance
        dropped = loss + coefficients[:, None] ** 2 / variance
        return loss - along**2 / novelty, dropped - freed_along**2 / freed_novelty, dropped[:, 0]

    def grow(self, chosen: list[int]) -> list[int]:
        scores = self._log(self._additions(chosen)[0]) + self._penalties
        scores[chosen] = np.inf
        return self.exchange([*chosen, int(scores.argmin())]) if scores.min() < np.inf else chosen

    def beam(self, most: int, width: int) -> list[list[int]]:
        """The best subset of each size that a beam search finds."""
        best = np.empty((min(most, len(self._along)), most), np.int64)
        found = beam_search(self._gram, self._along, np.exp(self._penalties), width, best)
        return [sorted(best[size, : size + 1].tolist()) for size in range(found)]

    def shrink(self, chosen: list[int]) -> list[int]:
        weakest = (self._log(self._additions(chosen)[2]) - self._penalties[chosen]).argmin()
        return self.exchange(chosen[:weakest] + chosen[weakest + 1 :])

    def exchange(self, chosen: list[int]) -> list[int]:
        """Swap single columns while that lowers the score."""
        chosen = chosen.copy()
        for _ in range(2 * len(chosen)):
            scores = self._log(self._additions(chosen)[1])
            scores += self._penalties - self._penalties[chosen][:, None]
            present = scores[0, chosen[0]]
            scores[:, chosen] = np.inf
            place, column = np.unravel_index(scores.argmin(), scores.shape)
            if not scores[place, column] < present - 1e-3:
                break
            chosen[place] = int(column)
        return chosen
