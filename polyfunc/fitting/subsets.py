"""Choose a few columns of a linear least-squares problem, by exchanging one at a time."""

import numpy as np

_RIDGE = 1e-14
_LEAST_NOVELTY = 1e-11


class Subsets:
    """Scores a subset of `columns` (rows of an array) by log(loss) plus its columns' penalties."""

    def __init__(self, columns: np.ndarray, target: np.ndarray, penalties: np.ndarray) -> None:
        units = columns / np.linalg.norm(columns, axis=1, keepdims=True)
        self._gram = units @ units.T
        self._along = units @ (target / np.linalg.norm(target))
        self._penalties = penalties

    def _solve(self, chosen: list[int]) -> tuple[np.ndarray, np.ndarray, float]:
        inverse = np.linalg.inv(self._gram[chosen][:, chosen] + _RIDGE * np.eye(len(chosen)))
        coefficients = inverse @ self._along[chosen]
        return inverse, coefficients, 1 - coefficients @ self._along[chosen]

    @staticmethod
    def _log(loss: np.ndarray | float) -> np.ndarray:
        return np.log(np.abs(loss) + 100 * _RIDGE)

    def score(self, chosen: list[int]) -> float:
        return float(self._log(self._solve(chosen)[2]) + self._penalties[chosen].sum())

    def _additions(self, chosen: list[int]) -> tuple[np.ndarray, ...]:
        """The loss with each column added, and in place of each chosen one."""
        inverse, coefficients, loss = self._solve(chosen)
        overlap = self._gram[chosen]
        regressed = inverse @ overlap
        novelty = np.maximum(1 - (overlap * regressed).sum(axis=0), 0) + _LEAST_NOVELTY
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
        subsets: list[tuple[int, ...]] = [()]
        factors = np.empty((1, 0, len(self._along)))  # rows of each subset's Cholesky factor
        along, novelty = self._along[None], np.ones((1, len(self._along)))
        losses, spent, best = np.ones(1), np.zeros(1), []
        for _ in range(min(most, len(self._along))):
            left = losses[:, None] - along**2 / (np.abs(novelty) + _LEAST_NOVELTY)
            scores = self._log(left) + self._penalties + spent[:, None]
            scores[~(novelty > 100 * _LEAST_NOVELTY) | (left < -_LEAST_NOVELTY)] = np.inf
            ranked = scores.ravel().argpartition(min(3 * width, scores.size - 1))[: 3 * width]
            grown: dict[tuple[int, ...], tuple[int, int]] = {}
            for place in ranked[scores.ravel()[ranked].argsort()].tolist():
                parent, column = divmod(place, scores.shape[1])
                if len(grown) < width and scores[parent, column] < np.inf:
                    grown.setdefault(tuple(sorted((*subsets[parent], column))), (parent, column))
            if not grown:
                break
            subsets, (parents, columns) = list(grown), np.array(list(grown.values())).T
            pivots = np.sqrt(novelty[parents, columns])[:, None]
            explained = np.einsum("bk,bkp->bp", factors[parents, :, columns], factors[parents])
            rows = (self._gram[columns] - explained) / pivots
            along = along[parents] - rows * along[parents, columns][:, None] / pivots
            novelty = novelty[parents] - rows**2
            factors = np.concatenate([factors[parents], rows[:, None]], axis=1)
            losses, spent = left[parents, columns], spent[parents] + self._penalties[columns]
            best.append(list(subsets[0]))
        return best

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
