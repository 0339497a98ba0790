"""Learn rival rules from one set of rows: by each method, as a cascade and as a contest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from polyfunc.classify.allowance import Allowance
from polyfunc.classify.complexity import operations
from polyfunc.classify.drafting import (
    Draft,
    Terms,
    conditional,
    with_best_cut,
    with_best_cuts,
)
from polyfunc.classify.examples import Examples
from polyfunc.classify.harvest import harvest, working_sample
from polyfunc.classify.logic import best_condition
from polyfunc.classify.rule import Branch, Rule, last_branches
from polyfunc.classify.selection import Selection
from polyfunc.classify.terms import Pool, Term, Vocabulary, bodies
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.language.program import Column, Program
from polyfunc.language.reading import arrange
from polyfunc.language.rules import Rules
from polyfunc.search.bank import FullSearch
from polyfunc.search.strategy import Search
from polyfunc.stats.stepwise import stepwise
from polyfunc.tuning import T

_WORTH_SEARCHING = 10.0  # nats; a smaller loss could not pay for any term that a search finds
_LEAST_SEARCH = 0.02  # of a budget


class Stage(Enum):
    """How far a rule's terms may stray from the columns."""

    CONSTANT = "constant"
    LINEAR = "linear"
    ADDITIVE = "additive"
    NONLINEAR = "nonlinear"


class Recipe(NamedTuple):
    stage: Stage
    is_cascade: bool = True


@dataclass
class Learner:
    """What every fit of one table shares."""

    full_search: FullSearch
    stages: tuple[Stage, ...]
    rules: Rules
    fitter: Fitter
    seed: int

    @property
    def columns(self) -> list[Column]:
        return self.full_search.inputs.columns

    def learn(self, rows: Examples, allowance: Allowance) -> Iterator[tuple[Recipe, Rule]]:
        """The rule of each recipe, the simplest first, until time runs out."""
        constant = Rule(last_branches(rows.totals, rows.classes))
        yield Recipe(Stage.CONSTANT), constant
        contest = _Problem(self, rows, [[outcome] for outcome in rows.classes])
        steps: list[_Problem] = []
        for stage in self.stages:
            if allowance.is_overdue:
                return
            if len(rows.classes) < 2:
                yield Recipe(stage), constant
                continue
            if len(rows.classes) == 2:
                contest.solve(stage, allowance)
                yield Recipe(stage), _cascade([contest], rows, stage)
                continue
            if stage is Stage.NONLINEAR:
                for done, step in enumerate(steps):
                    step.solve(stage, allowance.part(1 / (len(steps) - done + 1)))
                    contest.borrowed += step.harvested
            contest.solve(stage, allowance)
            rule = Draft(contest.truth, rows, contest.terms).contest(rows.classes)
            yield Recipe(stage, is_cascade=False), with_best_cuts(rule, rows)
            if stage is not Stage.NONLINEAR:
                steps = self._steps(rule, rows)
                for step in steps:
                    step.solve(stage, allowance)
            if not allowance.is_overdue:
                yield Recipe(stage), _cascade(steps, rows, stage)

    def _steps(self, contest: Rule, rows: Examples) -> list["_Problem"]:
        """One class against those that remain, the one that the contest knows best first."""
        remaining, steps = list(rows.classes), []
        while len(remaining) > 1:
            rows = rows.take(np.flatnonzero(np.isin(rows.labels, remaining)))
            logs = contest.log_probabilities(rows.columns, len(rows.costs))[remaining]
            truth = np.equal.outer(remaining, rows.labels)
            shares = np.exp(logs - logsumexp(logs, axis=0))
            totals = rows.totals[remaining]
            unexplained = (truth - shares) ** 2 @ rows.weights / totals / (totals.sum() - totals)
            easiest = remaining.pop(int(unexplained.argmin()) if len(remaining) > 2 else 1)
            steps.append(_Problem(self, rows, [remaining.copy(), [easiest]]))
        return steps


@dataclass
class _Problem:
    """To tell groups of classes apart on some rows. `terms` are those of the latest stage."""

    learner: Learner
    rows: Examples
    groups: list[list[int]]
    terms: Terms = field(default_factory=list)
    harvested: list[Term] = field(default_factory=list)
    borrowed: list[Term] = field(default_factory=list)

    @cached_property
    def truth(self) -> np.ndarray:
        return np.array([np.isin(self.rows.labels, group) for group in self.groups], float)

    @cached_property
    def condition(self) -> Program | None:
        return best_condition(self.learner.columns, self.rows.indicator(self.groups[1][0]))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.learner.columns, self.rows.columns)

    @cached_property
    def _selection(self) -> Selection:
        pool = Pool(self.rows.columns, self._vocabulary.linear())
        return Selection(self.truth, self.rows.weights, pool, self.learner.rules.max_size)

    def solve(self, stage: Stage, allowance: Allowance) -> None:
        if stage is Stage.LINEAR:
            owners = range(len(self.groups) == 2, len(self.groups))
            self.terms = [
                (owner, term)
                for owner in owners
                if not allowance.is_overdue
                for term in self._stepwise(self.groups[owner][0])
            ]
            return
        if allowance.is_overdue:
            return
        selection, vocabulary = self._selection, self._vocabulary
        if stage is Stage.ADDITIVE:
            selection.offer(vocabulary.curves(), allowance)
            selection.improve(allowance.essential())
        elif not allowance.is_spent:
            selection.offer([*self.borrowed, *vocabulary.nonlinear()], allowance)
            selection.improve(allowance, vocabulary.children)
            if len(self.groups) == 2 and T("engine", 1):
                self._search(allowance)
        self.terms = [(owner, term.program) for owner, term in selection.terms()]

    def _stepwise(self, outcome: int) -> list[Program]:
        learner = self.learner
        path = stepwise(learner.columns, self.rows.indicator(outcome), learner.seed)
        return bodies([p for p in path if learner.rules.admits(arrange(p))][-1])

    def _search(self, allowance: Allowance) -> None:
        learner, logit = self.learner, self._selection.model.logit
        if logit.loss < _WORTH_SEARCHING or allowance.end - allowance.spent < _LEAST_SEARCH:
            return
        sample = working_sample(logit, self.rows.columns)
        fitter = Fitter(learner.fitter.executor, learner.fitter.threads)
        search = Search(learner.full_search, sample, learner.rules, fitter, learner.seed)
        self.harvested = harvest(search, allowance.part(0.8))
        self._selection.pool.extend(self.harvested)
        self._selection.improve(allowance.essential())

    def branch(self, stage: Stage) -> Branch | None:
        """The thresholded formula, or a logical test where that is as accurate and shorter."""
        rows, (outcome,) = self.rows, self.groups[1]
        formula = Draft(self.truth, rows, self.terms).branch(outcome)
        condition = None if stage is Stage.LINEAR else self.condition
        if condition is None or condition.size > self.learner.rules.max_size:
            return formula
        passed = rows.counts * rows.importance[rows.labels] * (rows.labels == outcome)

        def cost(test: Program) -> float:
            return np.where(evaluate(test, rows.columns), rows.cost(outcome), passed).sum()

        if formula and (test := with_best_cut(formula, rows, passed).test):
            if cost(test) < cost(condition) * (1 - 1e-9) or operations(test) <= operations(
                condition
            ):
                return formula
        return conditional(outcome, condition, rows)


def _cascade(steps: list[_Problem], rows: Examples, stage: Stage) -> Rule:
    branches: list[Branch] = []
    for step in steps:
        branch = step.branch(stage)
        if branch is None:
            break
        branches.append(branch)
    others = [k for k in rows.classes if k not in [branch.outcome for branch in branches]]
    return with_best_cuts(Rule((*branches, *last_branches(rows.totals, others))), rows)
