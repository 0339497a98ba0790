"""Carry out one plan. The result depends on the plan alone, so any process can do it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.language.rules import Rules
from polyfunc.search.archive import Archive, Candidate
from polyfunc.search.bank import FullSearch
from polyfunc.search.description import Judge
from polyfunc.search.expedition import Expedition
from polyfunc.search.hall import Entry
from polyfunc.search.modelling import Modeller
from polyfunc.search.planner import Plan
from polyfunc.search.ranking import rank
from polyfunc.search.reduction import Reduction
from polyfunc.search.referee import Referee
from polyfunc.search.workshop import Workshop

_WORK_TO_SET_OUT = 3e6


@dataclass(frozen=True)
class Ground:
    """What all the trips of one search share."""

    full_search: FullSearch
    rules: Rules
    judge: Judge
    referee: Referee


class Report(NamedTuple):
    entries: list[Entry]
    work: float


class Trip:
    """An expedition, from equipping it to ranking what it found."""

    def __init__(self, ground: Ground, plan: Plan) -> None:
        self.ground, self.plan = ground, plan
        self._fitter = Fitter()
        self._expedition: Expedition | Modeller | None = None

    @property
    def work(self) -> float:
        if self._expedition is None:
            return 0.0
        return _WORK_TO_SET_OUT + self._fitter.work + self._expedition.screen.work

    def steps(self) -> Iterator[None]:
        """Pause often, until the plan's work is done or the law is found."""
        self._expedition = expedition = self._equip()
        yield
        for _ in expedition.steps(self.plan.seeds):
            if self.work >= self.plan.work:
                return
            yield

    def report(self) -> Report:
        findings = self._expedition.findings() if self._expedition else []
        if reduction := self.plan.reduction:
            findings = [_restored(candidate, reduction) for candidate in findings]
        judges = self.ground.judge, self.ground.referee, self._fitter
        entries = rank(findings, *judges, are_models=self.plan.critic is not None)
        return Report(entries, self.work)

    def _equip(self) -> Expedition | Modeller:
        plan, full_search = self.plan, self.ground.full_search
        rules = self.ground.referee.expedition_rules(plan.is_strict)
        if plan.reduction:
            rules = self.ground.rules.for_parts()
            full_search = FullSearch.of(plan.reduction.columns(), plan.rows, rules)
        elif plan.columns:
            full_search = full_search.only(plan.columns)
        inputs, screen = full_search.inputs, full_search.screen(plan.bank, plan.rows)
        rng = np.random.default_rng(plan.seed)
        if plan.critic:
            return Modeller(inputs, screen, plan.rows, self._fitter, rules, plan.critic, rng)
        workshop = Workshop(plan.rows, self._fitter, rules, Archive(plan.rows))
        return Expedition(inputs, screen, workshop, plan.is_fresh, rng)


def _restored(candidate: Candidate, reduction: Reduction) -> Candidate:
    parent = candidate.parent and _restored(candidate.parent, reduction)
    return Candidate(reduction.restore(candidate.program), candidate.loss, candidate.move, parent)
