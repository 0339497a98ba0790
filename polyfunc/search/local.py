"""Carry out one plan. The result depends on the plan alone, so any process can do it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.language.program import Column, Program
from polyfunc.language.reading import arrange
from polyfunc.language.rules import Rules
from polyfunc.model.candidate import UNNAMED, Candidate, Form
from polyfunc.schemes import SCHEMES
from polyfunc.schemes.shape_fits import fit_shapes
from polyfunc.search.bank import FullSearch
from polyfunc.search.evaluator import Evaluator
from polyfunc.search.grouping import LevelSearch
from polyfunc.search.moves.curves import with_shapes
from polyfunc.search.moves.regimes import by_cases, sides
from polyfunc.search.plans.plan import Plan
from polyfunc.search.population import Population
from polyfunc.search.ranking import Ranking
from polyfunc.search.reduction import Reduction
from polyfunc.search.transforming import TransformationSearch
from polyfunc.selection.entry import Entry
from polyfunc.selection.prior import form_cost
from polyfunc.settings import settings


@dataclass(frozen=True)
class SearchSpace:
    """What all the local searches of one search share."""

    full_search: FullSearch
    rules: Rules
    ranking: Ranking

    def local_search(self, plan: Plan) -> LocalSearch:
        return LocalSearch(self, plan)


class Report(NamedTuple):
    entries: list[Entry]
    work: float


class LocalSearch:
    """A stretch of search on one small sample, from building its bank to ranking its findings."""

    def __init__(self, space: SearchSpace, plan: Plan) -> None:
        self.space, self.plan = space, plan
        self._fitter = Fitter()
        self._method: TransformationSearch | None = None
        self._found: list[Candidate] = []
        self._levels: LevelSearch | None = None
        self._sides: list[LocalSearch] = []

    @property
    def work(self) -> float:
        screening = settings.work.local_search + self._method.screen.work if self._method else 0.0
        return self._fitter.work + screening + sum(side.work for side in self._sides)

    def steps(self) -> Iterator[None]:
        """Pause often, until the plan's work is done or the law is found."""
        plan = self.plan
        if plan.boundary:
            yield from self._find_regimes(plan.boundary)
            return
        if not plan.levels_of:
            yield from self._find_forms(plan.work)
            return
        criterion, likelihood = self.space.ranking.criterion, plan.likelihoods[0]
        self._levels = levels = LevelSearch(plan.levels_of, criterion, likelihood, self._fitter)
        if plan.bank or plan.shapes_of:
            yield from self._find_forms(plan.work / 2)
        variable = plan.shapes_of if isinstance(plan.shapes_of, Column) else None
        for _ in levels.steps([*self.findings(), *plan.seeds], variable):
            if self.work >= plan.work:
                return
            yield

    def _find_forms(self, work: float) -> Iterator[None]:
        plan = self.plan
        if of := plan.shapes_of:
            problem = plan.rows, self.space.rules, self._fitter
            found = (
                with_shapes(of, *problem) if isinstance(of, Candidate) else fit_shapes(of, *problem)
            )
            self._found = list(found)
            return
        self._method = method = self._prepared()
        yield
        for _ in method.steps([seed.canonical() for seed in plan.seeds]):
            if self.work >= work:
                return
            yield

    def _find_regimes(self, boundary: Program) -> Iterator[None]:
        for rows in sides(boundary, self.plan.rows):
            own = self.plan._replace(rows=rows, boundary=None, work=self.plan.work / 2)
            self._sides.append(side := LocalSearch(self.space, own))
            yield from side.steps()
        for price in settings.reductions.prices:
            best = [min(side.findings(), key=lambda c: c.score(price)) for side in self._sides]
            self._found.append(by_cases(boundary, *best))

    def findings(self) -> list[Candidate]:
        return self._method.findings() if self._method else self._found

    def report(self) -> Report:
        plan, ranking, fitter = self.plan, self.space.ranking, self._fitter
        findings = self._levels.findings() if self._levels else self.findings()
        if reduction := plan.reduction:
            findings = [self._restored(candidate, reduction) for candidate in findings]
        entries = [e for own in plan.likelihoods for e in ranking.laws(findings, own, fitter)]
        return Report(entries + ranking.under_other_noise(entries, fitter), self.work)

    def _prepared(self) -> TransformationSearch:
        plan, full_search = self.plan, self.space.full_search
        rules = self.space.ranking.check.local_rules(plan.is_strict)
        if plan.reduction:
            rules = self.space.rules.for_parts()
            full_search = FullSearch.of(plan.reduction.columns(), plan.rows, rules)
        elif plan.columns:
            full_search = full_search.only(plan.columns)
        inputs, screen = full_search.inputs, full_search.screen(plan.bank, plan.rows)
        rng, fitter = np.random.default_rng(plan.seed), self._fitter
        evaluator = Evaluator(plan.rows, fitter, rules, Population(plan.rows, not plan.starts))
        starts = [scheme.starts(inputs, plan.rows, screen) for scheme in SCHEMES if plan.is_fresh]
        if plan.starts:
            starts.append(plan.starts(inputs, plan.rows, screen, fitter))
        return TransformationSearch(inputs, screen, evaluator, starts, rng)

    def _restored(self, candidate: Candidate, reduction: Reduction) -> Candidate:
        program, form = candidate.program, None
        if reduction.is_written:
            cost = form_cost(program, self.space.rules.for_parts(), self.plan.rows)
            form = candidate.form or Form(UNNAMED, cost)
            program = program if candidate.form else arrange(program)
        parent = candidate.parent and self._restored(candidate.parent, reduction)
        return Candidate(reduction.restore(program), candidate.loss, candidate.move, parent, form)
