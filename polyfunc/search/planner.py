"""Which expeditions to make: on which rows and columns, with how large a bank, for how long."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column
from polyfunc.search.archive import Candidate
from polyfunc.search.expedition import LOOSE_FIT
from polyfunc.search.hall import Hall
from polyfunc.search.reduction import Reduction, reduce
from polyfunc.search.relevance import MOST_CELLS, relevant_columns

_EXPLORING_ROWS, _REFINING_ROWS = 256, 1024
_GLANCE_BANK, _REDUCED_BANK, _BANK, _LARGEST_BANK = 300, 1000, 2000, 16000
_GLANCE_STEPS, _START_STEPS, _ROOTS, _GROWTH = 8, 12, 12, 1.3
_NARROW, _WIDE = 16, 40  # columns
_WORK_TO_RANK = 150  # for each cell


class Plan(NamedTuple):
    """An expedition to make.

    Attributes:
        seeds: Programs to refine. Without any, it starts afresh.
        reduction: The smaller problem that `rows` belong to, if they do.
        is_strict: Whether it prunes all that breaks the user's rules. Others may pass through
            such programs, which are often the way to a good one.
        columns: The only ones that its bank may read, if not all.
    """

    rows: Sample
    bank: int
    steps: int
    seeds: list[Candidate] | None = None
    reduction: Reduction | None = None
    is_strict: bool = False
    columns: list[Column] | None = None


class Planner:
    """Each plan is drawn up when it is asked for, from what the hall then holds."""

    def __init__(
        self,
        columns: list[Column],
        sample: Sample,
        hall: Hall,
        dimensionless: Iterator[Reduction],
        rng: np.random.Generator,
    ) -> None:
        self.columns, self.sample, self.hall, self.rng = columns, sample, hall, rng
        self.work = 0.0
        self._dimensionless = dimensionless
        self._reductions: Counter[Reduction] = Counter()

    def plans(self) -> Iterator[Plan]:
        """A glance, then ever longer rounds of fresh, reduced and refining expeditions."""
        rows = self._rows(_EXPLORING_ROWS)
        yield Plan(rows, _GLANCE_BANK, _GLANCE_STEPS, columns=self._focus(_WIDE))
        for stage in count():
            roots = int(_ROOTS * _GROWTH**stage)
            yield from self._by_units(roots, relative=False)
            yield self._fresh(stage, roots)
            yield from self._by_slopes(roots)
            yield from self._by_units(roots, relative=True)
            yield self._refining(stage, roots)
            yield from self._by_slopes(roots)

    def _fresh(self, stage: int, roots: int) -> Plan:
        is_odd, bank = stage % 2 == 1, min(_BANK << stage, _LARGEST_BANK)
        rows = self._rows(_EXPLORING_ROWS, relative=is_odd)
        return Plan(
            rows, bank, _START_STEPS + roots, is_strict=is_odd, columns=self._focus(_NARROW)
        )

    def _refining(self, stage: int, roots: int) -> Plan:
        # Where noise is large, small terms show only on many rows, and a model grows slowly.
        growth = 2 if self.hall.best.candidate.loss > LOOSE_FIT * self.sample.spread else 1
        return Plan(
            self._rows(growth * _REFINING_ROWS),
            _BANK,
            growth * roots,
            self.hall.near_front(),
            is_strict=stage % 2 == 0,
            columns=self._focus(_WIDE),
        )

    def _by_units(self, roots: int, relative: bool) -> Iterator[Plan]:
        """A plan for the smaller problem that the units imply, if they do."""
        reduction = next(self._dimensionless, None)
        if reduction and reduction.variables:
            yield from self._reduced(reduction, roots, relative)

    def _by_slopes(self, roots: int) -> Iterator[Plan]:
        """A plan for a smaller problem, if the best formula shows one that is not overworked."""
        guide = self.hall.best.candidate
        # How far a formula's slopes can be trusted is unknown, so try several tolerances.
        for looseness in 10 ** self.rng.uniform(-0.5, 3, size=4):
            tolerance = min(guide.loss * looseness, 0.01 * self.sample.spread)
            reduction = reduce(guide.program, self.sample, tolerance)
            is_smaller = 0 < len(reduction.variables) < len(self.columns)
            if is_smaller and self._reductions[reduction] <= self._reductions.total() // 3:
                self._reductions[reduction] += 1
                yield from self._reduced(reduction, roots, self._reductions[reduction] % 2 == 0)
                return

    def _reduced(self, reduction: Reduction, roots: int, relative: bool) -> Iterator[Plan]:
        rows = reduction.sample(self._rows(_EXPLORING_ROWS, relative))
        if np.isfinite(rows.columns).all() and np.isfinite(rows.target).all():
            yield Plan(rows, _REDUCED_BANK, _START_STEPS + roots, reduction=reduction)

    def _focus(self, most: int) -> list[Column] | None:
        """The likeliest columns of a table that has more than `most`."""
        if len(self.columns) <= most:
            return None
        self.work += _WORK_TO_RANK * min(len(self.columns) * len(self.sample), MOST_CELLS)
        guide = self.hall.best.candidate.program
        return relevant_columns(self.columns, self.sample, guide, most // 2, self.rng)

    def _rows(self, count: int, relative: bool = False) -> Sample:
        """Random rows. Weighting for `relative` errors brings out the shape of the small values."""
        rows = self.sample.draw(count, self.rng, self.columns)
        sizes = np.abs(rows.target)
        if not relative or not np.median(sizes):
            return rows
        return replace(rows, weights=rows.weights / (sizes + 0.3 * np.median(sizes)))
