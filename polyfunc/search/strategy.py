"""A whole search: make the planner's local searches, keep their best, and know when to stop."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.language.program import Call
from polyfunc.model.candidate import Candidate
from polyfunc.model.measurement import Even
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import WorkerPool, local_cores, worker_pool
from polyfunc.search.archive import Archive
from polyfunc.search.bank import FullSearch
from polyfunc.search.buckingham import dimensionless_reductions
from polyfunc.search.constraints import ConstraintCheck
from polyfunc.search.jobs import Job, advance
from polyfunc.search.local import SearchSpace
from polyfunc.search.planner import Planner
from polyfunc.search.plans.plan import Drafter, Plan
from polyfunc.search.ranking import Ranking
from polyfunc.search.transforming import suspicion
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.entry import Entry
from polyfunc.settings import settings

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Lane:
    """One sequence of local searches: the present one, and the work of those before it."""

    job: Job
    done: float

    @property
    def due(self) -> float:
        return self.done + self.job.search.plan.work


class Search:
    """Makes local searches on small samples, and ranks what they find on a large one.

    They run in lanes, as if side by side. They report in the order in which their counted work is
    due to end, and each plan knows just the reports before it. So the result is the same whether
    one process or several carry them out.

    Attributes:
        rows: How many the whole table has. `sample` holds those that rank.
        size: Its budget over the default. A good formula must stay unbeaten for longer in a
            larger one.
        reported_work: That of the local searches that have ended, and of the search's own part.
    """

    def __init__(
        self, problem: Problem, full_search: FullSearch, seeds: Sequence[Candidate] = ()
    ) -> None:
        rules, sample = problem.rules, problem.sample
        columns = list(filter(rules.admits_part, full_search.inputs.columns))
        if columns != full_search.inputs.columns:
            full_search = FullSearch.of([*columns, *full_search.inputs.elements], sample, rules)
        rng = np.random.default_rng(problem.seed)
        self.rows, self.sample = len(sample), sample.draw(settings.rows.ranking, rng, columns)
        self.criterion = Criterion(columns, self.sample, rules, rng, problem.noise)
        self.check = ConstraintCheck(full_search.inputs, sample, rules)
        self.ranking = Ranking(self.criterion, self.check)
        self.space = SearchSpace(full_search, rules, self.ranking)
        self.archive = Archive(Candidate.mean_of(self.sample), problem.noise.first)
        self.size = 1.0
        self.reported_work = self._improved_at = 0.0
        self._lanes: list[_Lane] = []
        self._fitter = Fitter()
        self._guesses = [seed for seed in seeds if seed.form]
        self._enter([Candidate.mean_of(sample), *seeds])

        dimensionless = dimensionless_reductions(columns, self.sample, rules, rng)
        if plainest := next(dimensionless, None):
            level = Candidate.mean_of(plainest.sample(self.sample)).program
            self._enter([Candidate(plainest.restore(level), math.inf, "dimensional analysis")])
            dimensionless = chain([plainest], dimensionless)
        starts = [seed for seed in seeds if seed.form is None]
        self._drafter = Drafter(self.criterion, self.archive, rng)
        self._planner = Planner(self._drafter, starts, dimensionless, problem.categories)

    @property
    def work(self) -> float:
        return self.reported_work + sum(lane.job.search.work for lane in self._lanes)

    def resume(self, candidates: Sequence[Candidate], runs: int) -> None:
        """Take in what earlier runs found, and explore otherwise than they did."""
        if candidates:
            self._enter(candidates)
            self._compare_a_loose_fit()
        if runs:
            self._drafter.rng = self._drafter.rng.spawn(runs)[-1]
            self._planner.starts += candidates

    def run(
        self,
        budget: Budget,
        n_jobs: int | None = 1,
        reserve: Callable[[Search], float] = lambda search: 0.0,
    ) -> Iterator[float]:
        """Search until done or out of budget, and often yield the share that is spent.

        `reserve` gives the work that a time limit must leave for what comes after.
        """
        jobs = local_cores(n_jobs)
        self.size, lanes = budget.size, budget.lanes(jobs)
        with worker_pool(self.space, min(jobs, lanes)) as pool:
            try:
                for _ in self.steps(budget.work, lanes, pool):
                    yield min(budget.share_spent(self.work, reserve(self)), 1.0)
                    if budget.share_spent(self.reported_work, reserve(self)) >= 1:
                        break
                if budget.seconds is None:  # how far the other lanes have got is a matter of chance
                    self.abandon()
            finally:
                if pool:
                    pool.recall()
                self.collect()

    def steps(
        self, work: float = math.inf, lanes: int = 1, pool: WorkerPool | None = None
    ) -> Iterator[None]:
        """Search until the law is found or the work is done, pausing often.

        Call `collect` after stopping early.
        """
        plans, least, done = self._planner.plans(), settings.plans.least_work, 0.0

        def begin(plans: Iterator[Plan], patience: float) -> None:
            left = work / lanes - done
            is_worthwhile = patience > 0 and left > min(least, work / 10)
            if is_worthwhile and (plan := next(plans, None)):
                plan = plan._replace(work=min(plan.work, left, max(patience, least)))
                self.reported_work += plan.preparation
                job = Job(self.space.local_search(plan))
                self._lanes.append(_Lane(job, done + plan.preparation))

        for _ in range(lanes):
            begin(plans, self._patience_left())
        while self._lanes:
            self._lanes.sort(key=self._turn)
            lane = self._lanes[0]
            while not lane.job.outcome.done():
                advance([lane.job for lane in self._lanes], pool)
                yield
            done = lane.done + self._hear(lane)
            if self._patience_left() > 0:
                begin(plans, self._patience_left())
            else:
                self.abandon()
                begin(self._planner.last_checks(), math.inf)
            yield

    def abandon(self) -> None:
        """Forget the local searches that are under way."""
        self._lanes.clear()

    def collect(self) -> None:
        """Hear the local searches that are under way."""
        while self._lanes:
            self._hear(self._lanes[0])

    def _turn(self, lane: _Lane) -> tuple[bool, float]:
        """A long local search that began before the law was found need not be waited for."""
        return lane.job.search.plan.work > 2 * self._patience_left(), lane.due

    def _hear(self, lane: _Lane) -> float:
        self._lanes.remove(lane)
        report, before = lane.job.report(), self.archive.best.length
        self.reported_work += report.work
        self._admit(report.entries)
        self._compare_a_loose_fit()
        if self.archive.best.length < before - 1 and not self.archive.is_lawless:
            self._improved_at = self.reported_work
        best = self.archive.best
        _log.info(
            "%s: %d formulas. The best has size %d and length %.1f. %s",
            lane.job.search.plan,
            len(report.entries),
            best.candidate.program.size,
            best.length,
            best.likelihood.describe(),
        )
        return report.work

    def _compare_a_loose_fit(self) -> None:
        """Fit the reference model, once the best formula is seen to be no close fit."""
        is_loose = self.sample.is_loose(self.archive.best.candidate.loss)
        if self.archive.reference or not is_loose or self.criterion.noise.first.kind != Even().kind:
            return
        if reference := self._planner.reference():
            self.archive.compare_with(reference)
            self.reported_work += reference.work

    def _enter(self, candidates: Sequence[Candidate]) -> None:
        entries = self.ranking.laws(candidates, self.criterion.noise.first, self._fitter)
        self._admit(entries + self.ranking.under_other_noise(entries, self._fitter))

    def _admit(self, entries: list[Entry]) -> None:
        """If another kind of noise takes the lead, the near front is measured under it too."""
        before = self.archive.best_law.likelihood
        self.archive.enter(entries)
        if (after := self.archive.best_law.likelihood).kind != before.kind:
            rivals = [*self.archive.near_front(), *self._guesses]
            self.archive.enter(self.ranking.laws(rivals, after, self._fitter))
        self.reported_work, self._fitter.work = self.reported_work + self._fitter.work, 0.0

    def _patience_left(self) -> float:
        return self._patience() - (self.reported_work - self._improved_at)

    def _patience(self) -> float:
        """How much work without a better formula it takes to believe the best one.

        It takes little for a plain formula that leaves little unexplained. One whose residuals
        show a pattern is never believed.
        """
        best = self.archive.best.candidate
        program = best.program
        if not self.archive:
            return math.inf
        if best.is_exact:  # with enough constants, an imitation can be exact too
            constants = max(len(program.parameters) / settings.patience.exact_constants, 1)
            return settings.patience.exact_work * (suspicion(program) - 3) * constants**2
        if self.archive.is_lawless:
            return max(self.size, self.size**1.5) * settings.patience.lawless_work
        calls = sum(isinstance(node, Call) for node in program.nodes())
        doubt = 1 + len(program.parameters) + 2 * calls + suspicion(program) / 2
        looseness = 1 + settings.patience.unexplained * best.loss / self.sample.spread
        supported = (
            settings.patience.fewest_rows
            + settings.patience.per_squared_row * len(self.sample) ** 2
        )
        if self._drafter.has_pattern(program):
            doubt = math.inf
        return max(self.size**0.5, self.size) * min(
            settings.patience.work * doubt * looseness, supported
        )
