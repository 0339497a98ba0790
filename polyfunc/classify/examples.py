"""Labelled rows, and what each mistake on them costs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.fitting.timeline import Timeline
from polyfunc.inference.held_out import folds


def importance(costs: np.ndarray) -> np.ndarray:
    """For each class, the mean cost of mistaking it. It is never quite zero."""
    return np.maximum(costs.sum(axis=1) / max(len(costs) - 1, 1), 1e-9 * (costs.max() or 1))


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows with their classes.

    Attributes:
        columns: One C-ordered row of floats for each input column.
        labels: Each row's class, as an index into `costs`.
        counts: Each row's sample weight.
        costs: `costs[i, j]` is the cost of answering `j` for a row of class `i`.
    """

    columns: np.ndarray
    labels: np.ndarray
    counts: np.ndarray
    costs: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def importance(self) -> np.ndarray:
        return importance(self.costs)

    @cached_property
    def stakes(self) -> np.ndarray:
        """For each row, the mean cost of mistaking it."""
        return self.counts * self.importance[self.labels]

    @cached_property
    def weights(self) -> np.ndarray:
        """Each row's weight in the likelihood. Costs move only the answers."""
        return self.counts / self.counts.mean()

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each class."""
        return np.bincount(self.labels, self.weights, len(self.costs))

    @cached_property
    def classes(self) -> list[int]:
        """The classes that have rows."""
        return np.unique(self.labels).tolist()

    def cost(self, answers: np.ndarray | int) -> np.ndarray:
        """What these answers cost on each row."""
        return self.counts * self.costs[self.labels, answers]

    def indicator(self, outcome: int) -> Sample:
        """The regression problem of one class: 1 on its rows, and 0 on the others."""
        return Sample(self.columns, (self.labels == outcome) * 1.0, np.sqrt(self.weights))

    @property
    def outcomes(self) -> np.ndarray:
        """What a permutation test permutes: each row's class, with its sample weight."""
        return np.column_stack([self.labels, self.counts])

    def with_outcomes(self, outcomes: np.ndarray) -> Examples:
        labels, counts = outcomes.T
        return Examples(self.columns, labels.astype(int), np.array(counts), self.costs)

    def take(self, rows: np.ndarray) -> Examples:
        return replace(
            self,
            columns=self.columns.take(rows, axis=1),
            labels=self.labels[rows],
            counts=self.counts[rows],
        )

    def folds(self, seed: int) -> list[tuple[Examples, Examples]]:
        """Pairs of training and held-out rows: stratified, or runs of a series."""
        order, is_series = np.arange(len(self)), isinstance(self.columns, Timeline)
        if not is_series:
            shuffled = np.random.default_rng(seed).permutation(order)
            order = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        return [(self.take(seen), self.take(held)) for seen, held in folds(order, is_series)]

    def at_most(self, size: int) -> Examples:
        """About `size` rows. Rare classes stay whole, and the rest are reweighted to match."""
        if len(self) <= size:
            return self
        members = [np.flatnonzero(self.labels == outcome) for outcome in self.classes]
        kept = []
        for rows in members:
            count = max(len(rows) * size // len(self), size // (4 * len(members)), 1)
            kept.append(rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)])
        order = np.argsort(chosen := np.concatenate(kept))
        taken = self.take(chosen[order])
        stands_for = [len(rows) / len(some) for rows, some in zip(members, kept, strict=True)]
        return replace(
            taken, counts=taken.counts * np.repeat(stands_for, list(map(len, kept)))[order]
        )
