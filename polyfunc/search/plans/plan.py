"""A plan for a local search, and what every kind of plan is drawn up with."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import cycle
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Program
from polyfunc.model.candidate import Candidate
from polyfunc.model.likelihood import Likelihood
from polyfunc.search.archive import Archive
from polyfunc.search.moves.remainder import Starts
from polyfunc.search.reduction import Reduction
from polyfunc.search.relevance import relevant_columns
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.entry import Entry
from polyfunc.selection.neighbors import Neighbors
from polyfunc.settings import settings


class Plan(NamedTuple):
    """A local search to make.

    Attributes:
        rows: A least-squares problem: the working rows of the first of the `likelihoods`.
        likelihoods: Those under which its findings are ranked.
        seeds: Programs to begin with.
        is_fresh: Whether it also takes the schemes' direct starts.
        reduction: The smaller problem that `rows` belong to, if they do.
        is_strict: Whether it prunes all that breaks the user's rules. Others may pass through
            such programs, which are often the way to a good one.
        columns: The only ones that its bank may read, if not all.
        shapes_of: If it is only to fit the standard shapes, their variable, or the formula in
            whose parts to try them.
        levels_of: A category by which to let the constants of its seeds and findings vary.
        boundary: A condition, on each side of which it is to search alone.
        starts: Its own source of starts, if it has one.
        preparation: The work that it took to draw up.
    """

    rows: Sample
    likelihoods: tuple[Likelihood, ...]
    bank: int
    work: float
    seeds: Sequence[Candidate] = ()
    is_fresh: bool = True
    reduction: Reduction | None = None
    is_strict: bool = False
    columns: list[Column] | None = None
    shapes_of: Column | Candidate | None = None
    levels_of: Column | None = None
    boundary: Program | None = None
    starts: Starts | None = None
    seed: int = 0
    preparation: float = 0.0

    def __str__(self) -> str:
        if self.levels_of:
            return f"Constants for each {self.levels_of.name}"
        if self.shapes_of:
            return "Standard shapes"
        if self.boundary:
            return "Two regimes"
        if self.starts:
            return "The remainder" if self.seeds else "Waves"
        if self.reduction:
            return f"A search of {len(self.reduction.variables)} derived columns"
        return "A fresh search" if self.is_fresh else "Refining"


class Drafter:
    """Picks a plan's rows, their weights and its columns."""

    def __init__(self, criterion: Criterion, archive: Archive, rng: np.random.Generator) -> None:
        self.criterion, self.columns, self.sample = criterion, criterion.columns, criterion.sample
        self.archive, self.rng = archive, rng
        self._is_bold = cycle([True, False])

    @property
    def is_lawless(self) -> bool:
        """Whether no law is in sight, nor is one likely: even the smooth surface fits loosely."""
        return self.archive.is_lawless

    def plan(
        self, rows: int, bank: int, work: float, guide: Entry | None = None, relative: bool = False
    ) -> Plan:
        """A fresh search of random rows, with the working weights that they have near a guide.

        Weighting even noise as if it were `relative` brings out the shape of the small values.
        """
        best, likeliest = self.archive.best_law, self.archive.likeliest
        if guide is None:
            guide = likeliest if not likeliest.is_accepted and next(self._is_bold) else best
        likelihoods = {own.kind: own for own in (guide.likelihood, self.archive.best.likelihood)}
        drawn = self.sample.draw(rows, self.rng, self.columns)
        sizes = np.abs(drawn.target * drawn.weights)
        if not guide.likelihood.is_least_squares:
            weights = guide.likelihood.working(drawn, values_near(guide, drawn)).weights
            drawn = replace(drawn, weights=weights).weighted_rows()
        elif relative and np.median(sizes):
            drawn = drawn.relative_to(sizes + settings.plans.relative_floor * np.median(sizes))
        return Plan(drawn, tuple(likelihoods.values()), bank, work)

    def reduced(self, reduction: Reduction, work: float, relative: bool) -> Iterator[Plan]:
        plan = self.plan(
            settings.rows.exploring, settings.plans.reduced_bank, work, relative=relative
        )
        return of_smaller_problem(plan, reduction, reduction.sample(plan.rows))

    def has_pattern(self, program: Program) -> bool:
        """Whether its residuals on neighboring rows agree, as noise would not."""
        return self._agreement(program) > settings.patience.pattern

    @cached_property
    def _agreement(self) -> Callable[[Program], float]:
        return lru_cache(4)(Neighbors(self.columns, self.sample).agreement)

    def terse_guide(self, prices: Iterator[float]) -> Candidate:
        """The best formula at the next of these prices. A long one's patches hide what it lacks."""
        front = [self.archive.likeliest.candidate, *self.archive.near_front()]
        return min(front, key=methodcaller("score", next(prices))).canonical()

    def focus(self, most: int) -> list[Column] | None:
        """The likeliest columns of a table that has more than `most`."""
        if len(self.columns) <= most:
            return None
        guide = self.archive.best.candidate.program
        return relevant_columns(self.columns, self.sample, guide, most // 2, self.rng)

    def narrow_columns(self) -> list[Column]:
        """As many as a fresh search can take."""
        return self.focus(settings.plans.narrow) or self.columns


def values_near(guide: Entry, rows: Sample) -> np.ndarray:
    """The guide's values. A constant knows less of them than the rows do, but for outliers."""
    likelihood, values = guide.likelihood, evaluate(guide.candidate.program, rows.columns)
    if guide.candidate.program.args or likelihood.discounted(rows, values).any():
        return np.where(likelihood.supports(rows, values), values, likelihood.start(rows))
    return likelihood.start(rows)


def of_smaller_problem(plan: Plan, reduction: Reduction, rows: Sample) -> Iterator[Plan]:
    if np.isfinite(rows.columns).all() and np.isfinite(rows.target).all():
        yield plan._replace(rows=rows, reduction=reduction)
