"""Which expeditions to make: on which rows and columns, with how large a bank, for how long."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column
from polyfunc.search.archive import Candidate
from polyfunc.search.critic import Critic
from polyfunc.search.hall import Hall
from polyfunc.search.narrowing import Narrower
from polyfunc.search.reduction import Reduction
from polyfunc.search.relevance import MOST_CELLS, relevant_columns

_EXPLORING_ROWS, _MODELLING_ROWS, _REFINING_ROWS = 256, 1536, 1024
_GLANCE_BANK, _REDUCED_BANK, _BANK, _LARGEST_BANK = 300, 1000, 2000, 16000
_GLANCE_WORK, _WORK, _GROWTH, _LAST_GROWTH = 2e8, 4.5e8, 1.25, 9
_MODELLING_BANK = 400
_LINKS_PER_ROUND, _LINK_WORK = 3, 3e8
_MOST_MISSES = 100
_NARROW, _WIDE = 16, 40  # columns
_WORK_TO_RANK = 150  # for each cell


class Plan(NamedTuple):
    """An expedition to make.

    Attributes:
        seeds: Programs to begin with.
        is_fresh: Whether it also takes the schemes' direct starts.
        reduction: The smaller problem that `rows` belong to, if they do.
        is_strict: Whether it prunes all that breaks the user's rules. Others may pass through
            such programs, which are often the way to a good one.
        columns: The only ones that its bank may read, if not all.
        critic: If it is to build models, the one whose lesson the `rows` are from.
        preparation: The work that it took to draw up.
    """

    rows: Sample
    bank: int
    work: float
    seeds: Sequence[Candidate] = ()
    is_fresh: bool = True
    reduction: Reduction | None = None
    is_strict: bool = False
    columns: list[Column] | None = None
    critic: Critic | None = None
    seed: int = 0
    preparation: float = 0.0


class Planner:
    """Each plan is drawn up when it is asked for, from what the hall then holds."""

    def __init__(
        self,
        columns: list[Column],
        sample: Sample,
        hall: Hall,
        starts: list[Candidate],
        dimensionless: Iterator[Reduction],
        rng: np.random.Generator,
    ) -> None:
        self.columns, self.sample, self.hall = columns, sample, hall
        self.starts, self.rng = starts, rng
        self._dimensionless = dimensionless
        self._narrower = Narrower(len(columns))

    def plans(self) -> Iterator[Plan]:
        """They end only if the target varies on so few rows that samples keep missing them."""
        misses = 0
        for plan in self._rounds() if self.columns else ():
            misses = 0 if 0 < plan.rows.spread < math.inf else misses + 1
            if misses > _MOST_MISSES:
                return
            if not misses:
                cells = min(len(self.columns) * len(self.sample), MOST_CELLS)
                preparation = _WORK_TO_RANK * cells if plan.columns else 0.0
                yield plan._replace(seed=int(self.rng.integers(2**63)), preparation=preparation)

    def critic(self) -> Critic | None:
        return Critic.of(self._focus(_WIDE) or self.columns, self.sample, self.rng)

    def _rounds(self) -> Iterator[Plan]:
        """A glance, then ever longer rounds of fresh, reduced and refining expeditions."""
        rows = self._rows(_EXPLORING_ROWS)
        yield Plan(rows, _GLANCE_BANK, _GLANCE_WORK, self.starts, columns=self._focus(_WIDE))
        for stage in count():
            work, is_odd = _WORK * _GROWTH ** min(stage, _LAST_GROWTH), stage % 2 == 1
            yield from self._by_units(work, relative=False)
            yield from self._following_up(work)
            if not (is_odd and self._is_lawless):
                yield self._fresh(stage, work)
            yield from self._by_units(work, relative=True)
            yield from self._following_up(work)
            yield from self._through_links()
            if is_odd or not self._is_lawless:
                yield self._refining(work, is_strict=not is_odd)
            if self.hall.critic and self.hall.best.is_model and not self._is_lawless:
                yield self._modelling(self.hall.critic, work)

    @property
    def _is_lawless(self) -> bool:
        """Whether no law is in sight, nor is one likely: even the smooth surface fits loosely."""
        return bool(self.hall.critic and self.hall.critic.is_noisy and self.hall.best.is_model)

    def _fresh(self, stage: int, work: float) -> Plan:
        is_odd, bank = stage % 2 == 1, min(_BANK << stage, _LARGEST_BANK)
        rows, columns = self._rows(_EXPLORING_ROWS, relative=is_odd), self._focus(_NARROW)
        return Plan(rows, bank, 1.7 * work, self.starts, is_strict=is_odd, columns=columns)

    def _following_up(self, work: float) -> Iterator[Plan]:
        """Plans that build on the best formula, once there is one."""
        if self.hall.critic and self._is_lawless:
            yield self._modelling(self.hall.critic, work)
        elif self.hall.best_law.candidate.program.args:
            yield from self._by_slopes(work)
            yield from self._by_slopes(work, only_new=True)

    def _modelling(self, critic: Critic, work: float) -> Plan:
        rows = critic.lesson.rows.draw(_MODELLING_ROWS, self.rng, self.columns)
        best = [entry.candidate for entry in sorted(self.hall.front(), key=attrgetter("length"))]
        seeds = best[:3] + best[3::2]  # neighbours on the front are much alike
        plan = Plan(rows, _MODELLING_BANK, 2.5 * work, seeds, is_strict=True)
        return plan._replace(columns=self._focus(_WIDE), critic=critic)

    def _refining(self, work: float, is_strict: bool) -> Plan:
        # Where noise is large, small terms show only on many rows.
        growth = 2 if self.sample.is_loose(self.hall.best_law.candidate.loss) else 1
        return Plan(
            self._rows(growth * _REFINING_ROWS),
            _BANK,
            1.5 * work,
            self.hall.near_front(),
            is_fresh=False,
            is_strict=is_strict,
            columns=self._focus(_WIDE),
        )

    def _by_units(self, work: float, relative: bool) -> Iterator[Plan]:
        """A plan for the smaller problem that the units imply, if they do."""
        reduction = next(self._dimensionless, None)
        if reduction and reduction.variables:
            yield from self._reduced(reduction, work, relative)

    def _by_slopes(self, work: float, only_new: bool = False) -> Iterator[Plan]:
        """A plan for a smaller problem, if the best formula shows one."""
        guide, narrower = self.hall.best_law.candidate, self._narrower
        reduction = narrower.choose(guide, self._rows(_EXPLORING_ROWS), self.rng)
        if reduction and (narrower.is_new(reduction) or not only_new):
            yield from self._reduced(reduction, work, relative=narrower.visit(reduction) % 2 == 1)

    def _through_links(self) -> Iterator[Plan]:
        """A close fit may imitate a law that is simple inside an exponential, say, or a root."""
        for _ in range(_LINKS_PER_ROUND):
            guide = self.hall.best.candidate
            if self.sample.is_loose(guide.loss) or not guide.program.args:
                return
            if found := self._narrower.inside_a_link(guide, self._rows(_EXPLORING_ROWS)):
                yield from _plan_for(*found, _LINK_WORK)

    def _reduced(self, reduction: Reduction, work: float, relative: bool) -> Iterator[Plan]:
        return _plan_for(reduction, reduction.sample(self._rows(_EXPLORING_ROWS, relative)), work)

    def _focus(self, most: int) -> list[Column] | None:
        """The likeliest columns of a table that has more than `most`."""
        if len(self.columns) <= most:
            return None
        guide = self.hall.best.candidate.program
        return relevant_columns(self.columns, self.sample, guide, most // 2, self.rng)

    def _rows(self, count: int, relative: bool = False) -> Sample:
        """Random rows. Weighting for `relative` errors brings out the shape of the small values."""
        rows = self.sample.draw(count, self.rng, self.columns)
        sizes = np.abs(rows.target * rows.weights)
        if not relative or not np.median(sizes):
            return rows
        return rows.relative_to(sizes + 0.3 * np.median(sizes))


def _plan_for(reduction: Reduction, rows: Sample, work: float) -> Iterator[Plan]:
    if np.isfinite(rows.columns).all() and np.isfinite(rows.target).all():
        yield Plan(rows, _REDUCED_BANK, work, reduction=reduction)
