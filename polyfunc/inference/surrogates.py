"""Targets in which there is nothing to find, but which wander as the real series does.

Shuffling single rows would be the wrong null: two unrelated series that both drift fit each
other far better than either fits white noise.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

_DICKEY_FULLER = -3.43  # at 1%: taking a drifting series for a steady one is the costly mistake


@dataclass(frozen=True)
class SeriesNull:
    """Draws surrogates of a target whose rows are sorted by group and then by time.

    Each group's innovations are shuffled in blocks and run through the target's own
    autoregression; for a drifting target they are its increments. Groups also trade their means.
    """

    group_starts: np.ndarray
    is_ordered: bool

    def __call__(self, outcomes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """`outcomes` has the target in its first column. The other columns stay in place."""
        target = outcomes[:, 0]
        groups = np.split(target, self.group_starts[1:])
        means = np.array([group.mean() for group in groups])
        centred = [group - mean for group, mean in zip(groups, means, strict=True)]
        persistence = _persistence(centred) if self.is_ordered else 0.0
        drawn = np.concatenate([self._wander(group, persistence, rng) for group in centred])
        spread = np.linalg.norm(drawn)
        drawn *= np.linalg.norm(np.concatenate(centred)) / spread if spread else 0.0
        levels = np.repeat(rng.permutation(means), [len(group) for group in groups])
        return np.column_stack([drawn + levels, outcomes[:, 1:]])

    def _wander(
        self, group: np.ndarray, persistence: float, rng: np.random.Generator
    ) -> np.ndarray:
        if not self.is_ordered or len(group) < 3:
            return rng.permutation(group)
        innovations = group[1:] - persistence * group[:-1]
        blocks = np.array_split(
            np.roll(innovations, rng.integers(len(innovations))),
            math.ceil(len(innovations) ** (2 / 3)),
        )
        shuffled = np.concatenate([blocks[index] for index in rng.permutation(len(blocks))])
        series = lfilter([1.0], [1.0, -persistence], np.r_[rng.choice(group), shuffled])
        return series - series.mean()


def _persistence(groups: list[np.ndarray]) -> float:
    """The autoregression's coefficient, or 1 unless the data rules a random walk out."""
    before = np.concatenate([group[:-1] for group in groups])
    after = np.concatenate([group[1:] for group in groups])
    if len(before) < 3 or not before.any():
        return 0.0
    slope = before @ after / (before @ before)
    error = np.linalg.norm(after - slope * before) / math.sqrt(
        (len(before) - 1) * (before @ before)
    )
    unbiased = slope + (1 + 3 * slope) * len(groups) / len(before)
    return 1.0 if unbiased - 1 >= _DICKEY_FULLER * error else float(max(unbiased, -1.0))
