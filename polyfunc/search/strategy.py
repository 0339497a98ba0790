"""A whole search: make the planner's trips, keep the best that they find, and know when to stop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Call, Program
from polyfunc.language.rules import Rules
from polyfunc.search.archive import Candidate
from polyfunc.search.bank import FullSearch
from polyfunc.search.buckingham import dimensionless_reductions
from polyfunc.search.crew import Crew, Job, advance
from polyfunc.search.description import Judge
from polyfunc.search.expedition import suspicion
from polyfunc.search.hall import Hall
from polyfunc.search.modelling import linear_models
from polyfunc.search.planner import Planner
from polyfunc.search.ranking import rank
from polyfunc.search.referee import Referee
from polyfunc.search.trip import Ground, Trip

RANKING_ROWS = 4096
_PATIENCE, _EXACT_PATIENCE = 2e8, 2e7  # in work
_SHORTEST_TRIP = 1e8


@dataclass(eq=False)
class _Lane:
    """One sequence of trips: the present one, and the work of those before it."""

    job: Job
    done: float

    @property
    def due(self) -> float:
        return self.done + self.job.trip.plan.work


class Search:
    """Makes trips on small samples, and ranks what they bring back on a large one.

    Trips run in lanes, as if side by side. They report in the order in which their counted work is
    due to end, and each plan knows just the reports before it. So the result is the same whether
    one process or several make the trips.

    Attributes:
        persistence: Scales how long a good formula must stay unbeaten to end the search.
        reported_work: That of the trips that have ended, and of the search's own part.
    """

    def __init__(
        self,
        full_search: FullSearch,
        sample: Sample,
        rules: Rules,
        seed: int,
        seeds: Sequence[Program] = (),
    ) -> None:
        columns = list(filter(rules.admits_part, full_search.inputs.columns))
        if columns != full_search.inputs.columns:
            full_search = FullSearch.of([*columns, *full_search.inputs.elements], sample, rules)
        rng = np.random.default_rng(seed)
        self.sample = sample.draw(RANKING_ROWS, rng, columns)
        self.judge = Judge(columns, self.sample, rules, rng)
        self.referee = Referee(full_search.inputs, sample, rules)
        self.ground = Ground(full_search, rules, self.judge, self.referee)
        self.hall = Hall(Candidate.mean_of(self.sample))
        self.persistence = 1.0
        self.reported_work = self._improved_at = 0.0
        self._lanes: list[_Lane] = []
        starts = [Candidate(program, math.inf, "seed") for program in seeds]
        self._enter([Candidate.mean_of(sample), *starts])

        dimensionless = dimensionless_reductions(columns, self.sample, rules, rng)
        if plainest := next(dimensionless, None):
            level = Candidate.mean_of(plainest.sample(self.sample)).program
            self._enter([Candidate(plainest.restore(level), math.inf, "dimensional analysis")])
            dimensionless = chain([plainest], dimensionless)
        self._planner = Planner(columns, self.sample, self.hall, starts, dimensionless, rng)

    @property
    def work(self) -> float:
        return self.reported_work + sum(lane.job.trip.work for lane in self._lanes)

    @property
    def work_at_next_report(self) -> float:
        lane = min(self._lanes, key=self._turn, default=None)
        return self.reported_work + (lane.job.trip.plan.work if lane else 0.0)

    def resume(self, candidates: Sequence[Candidate], runs: int) -> None:
        """Take in what earlier runs found, and explore otherwise than they did."""
        self._enter(candidates)
        if candidates:
            self._doubt_a_loose_fit()
        if self.hall.critic:
            self._enter(candidates, are_models=True)
        if runs:
            self._planner.rng = self._planner.rng.spawn(runs)[-1]
            self._planner.starts += candidates

    def steps(
        self, work: float = math.inf, lanes: int = 1, crew: Crew | None = None
    ) -> Iterator[None]:
        """Search until the law is found or the work is done, pausing often.

        Call `collect` after stopping early.
        """
        plans = self._planner.plans()

        def set_out(done: float) -> None:
            left, patience = work / lanes - done, self._patience_left()
            is_worthwhile = patience > 0 and left > min(_SHORTEST_TRIP, work / 10)
            if is_worthwhile and (plan := next(plans, None)):
                plan = plan._replace(work=min(plan.work, left, max(patience, _SHORTEST_TRIP)))
                self.reported_work += plan.preparation
                self._lanes.append(_Lane(Job(Trip(self.ground, plan)), done + plan.preparation))

        for _ in range(lanes):
            set_out(0.0)
        while self._lanes and self._patience_left() > 0:
            self._lanes.sort(key=self._turn)
            lane = self._lanes[0]
            while not lane.job.outcome.done():
                advance([lane.job for lane in self._lanes], crew)
                yield
            set_out(lane.done + self._hear(lane))
            yield
        self.abandon()

    def abandon(self) -> None:
        """Forget the trips that are under way."""
        self._lanes.clear()

    def collect(self) -> None:
        """Hear the trips that are under way."""
        while self._lanes:
            self._hear(self._lanes[0])

    def _turn(self, lane: _Lane) -> tuple[bool, float]:
        """A long trip that set out before the law was found need not be waited for."""
        return lane.job.trip.plan.work > 2 * self._patience_left(), lane.due

    def _hear(self, lane: _Lane) -> float:
        self._lanes.remove(lane)
        report, before = lane.job.report(), self.hall.best.length
        self.hall.enter(report.entries)
        self.reported_work += report.work
        self._doubt_a_loose_fit()
        if self.hall.best.length < before - 1:
            self._improved_at = self.reported_work
        return report.work

    def _doubt_a_loose_fit(self) -> None:
        """Bring in the critic, which would be wasted on a close one."""
        if self.hall.critic or not self.sample.is_loose(self.hall.best.candidate.loss):
            return
        if critic := self._planner.critic():
            self.hall.appoint(critic)
            self.reported_work += critic.work
            self._enter(linear_models(critic, self.ground.rules), are_models=True)

    def _enter(self, candidates: Sequence[Candidate], are_models: bool = False) -> None:
        fitter = Fitter()
        self.hall.enter(rank(candidates, self.judge, self.referee, fitter, are_models))
        self.reported_work += fitter.work

    def _patience_left(self) -> float:
        return self._patience() - (self.reported_work - self._improved_at)

    def _patience(self) -> float:
        """How much work without a better formula it takes to believe the best one.

        It takes little for a plain formula that leaves little unexplained.
        """
        best = self.hall.best.candidate
        program = best.program
        if not self.hall:
            return math.inf
        if best.is_exact:
            return _EXACT_PATIENCE * (suspicion(program) - 3)
        calls = sum(isinstance(node, Call) for node in program.nodes())
        doubt = 1 + len(program.parameters) + 2 * calls + suspicion(program) / 2
        doubt *= min(0.5 + len(self.sample) / 40, 1)  # a few rows cannot support a subtler formula
        return _PATIENCE * self.persistence * doubt * (1 + 30 * best.loss / self.sample.spread)
