"""A whole search: make the planner's expeditions, rank what they find, and know when to stop."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Call, Program
from polyfunc.language.rules import Rules
from polyfunc.search.archive import Archive, Candidate
from polyfunc.search.bank import FullSearch
from polyfunc.search.buckingham import dimensionless_reductions
from polyfunc.search.description import Judge
from polyfunc.search.expedition import Expedition, suspicion
from polyfunc.search.hall import Hall
from polyfunc.search.planner import Plan, Planner
from polyfunc.search.reduction import Reduction
from polyfunc.search.referee import Referee
from polyfunc.search.workshop import Workshop

RANKING_ROWS = 4096
_PATIENCE, _EXACT_PATIENCE = 2e8, 2e7  # in work


class Search:
    """Makes expeditions on small samples, and ranks what they bring back on a large one.

    Attributes:
        persistence: Scales how long a good formula must stay unbeaten to end the search.
    """

    def __init__(
        self,
        full_search: FullSearch,
        sample: Sample,
        rules: Rules,
        fitter: Fitter,
        seed: int,
        seeds: Sequence[Program] = (),
    ) -> None:
        columns = list(filter(rules.admits_part, full_search.inputs.columns))
        if columns != full_search.inputs.columns:
            full_search = FullSearch.of([*columns, *full_search.inputs.elements], sample, rules)
        self.full_search, self.rules, self.fitter = full_search, rules, fitter
        rng = np.random.default_rng(seed)
        self.sample = sample.draw(RANKING_ROWS, rng, columns)
        self.judge = Judge(columns, self.sample, rules, rng)
        self.referee = Referee(full_search.inputs, sample, rules)
        self.hall = Hall(self.judge, self.referee, fitter)
        self.persistence = 1.0
        self._under_way: tuple[Plan, Expedition] | None = None
        self._visits: Counter[bytes] = Counter()
        self._screening = self._improved_at = 0.0
        self._seeds = [Candidate(program, math.inf, "seed") for program in seeds]
        self.hall.enter([Candidate.mean_of(sample), *self._seeds])

        dimensionless = dimensionless_reductions(columns, self.sample, rules, rng)
        if plainest := next(dimensionless, None):
            level = Candidate.mean_of(plainest.sample(self.sample)).program
            self.hall.enter([Candidate(plainest.restore(level), math.inf, "dimensional analysis")])
            dimensionless = chain([plainest], dimensionless)
        self._planner = Planner(columns, self.sample, self.hall, dimensionless, rng)

    @property
    def work(self) -> float:
        under_way = self._under_way[1].screen.work if self._under_way else 0.0
        return self.fitter.work + self._planner.work + self._screening + under_way

    def resume(self, candidates: Sequence[Candidate], runs: int) -> None:
        """Take in what earlier runs found, and explore otherwise than they did."""
        self.hall.enter(candidates)
        if runs:
            self._planner.rng = self._planner.rng.spawn(runs)[-1]
            self._seeds += candidates

    def steps(self) -> Iterator[None]:
        """Search until the law is found, pausing often. Call `collect` after stopping early."""
        for plan in self._planner.plans() if self._planner.columns else ():
            if self.work - self._improved_at >= self._patience():
                return
            if 0 < plan.rows.spread < math.inf:
                yield from self._carry_out(plan)
            else:  # such rows show nothing, but passing them over must not go on for ever
                self._screening += _EXACT_PATIENCE
            yield

    def collect(self) -> None:
        """Rank the best programs of the expedition under way."""
        if self._under_way is None:
            return
        (plan, expedition), self._under_way = self._under_way, None
        self._screening += expedition.screen.work
        before, findings = self.hall.best.length, expedition.findings()
        if plan.reduction:
            findings = [_restored(candidate, plan.reduction) for candidate in findings]
        self.hall.enter(findings)
        if self.hall.best.length < before - 1:
            self._improved_at = self.work

    def _carry_out(self, plan: Plan) -> Iterator[None]:
        expedition = self._equip(plan)
        self._under_way = plan, expedition
        yield
        seeds = plan.seeds or ([] if plan.reduction else self._seeds)
        steps = expedition.steps(seeds, with_starts=plan.seeds is None)
        yield from islice(expedition.until_solved(steps), plan.steps)
        self.collect()

    def _equip(self, plan: Plan) -> Expedition:
        full_search, rules = self.full_search, self.referee.expedition_rules(plan.is_strict)
        if plan.reduction:
            rules = self.rules.for_parts()
            full_search = FullSearch.of(plan.reduction.columns(), plan.rows, rules)
        elif plan.columns:
            full_search = full_search.only(plan.columns)
        workshop = Workshop(plan.rows, self.fitter, rules, Archive(plan.rows, self._visits))
        screen = full_search.screen(plan.bank, plan.rows)
        return Expedition(full_search.inputs, screen, workshop, self._planner.rng)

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


def _restored(candidate: Candidate, reduction: Reduction) -> Candidate:
    parent = candidate.parent and _restored(candidate.parent, reduction)
    return Candidate(reduction.restore(candidate.program), candidate.loss, candidate.move, parent)
