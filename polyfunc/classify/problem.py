"""One regression problem: to tell groups of classes apart, by ever richer terms."""

import math
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from heapq import nlargest
from typing import Self

import numpy as np

from polyfunc.classify.complexity import operations
from polyfunc.classify.drafting import Draft, Terms, conditional, with_best_cut
from polyfunc.classify.examples import Examples
from polyfunc.classify.harvest import harvest, working_sample
from polyfunc.classify.logic import best_condition, negated
from polyfunc.classify.logistic import Logit
from polyfunc.classify.rule import Branch
from polyfunc.classify.selection import Selection
from polyfunc.classify.terms import Pool, Term, Vocabulary, bodies
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.canonical import add, is_indicator, multiply
from polyfunc.language.program import Column, Parameter, Program
from polyfunc.language.reading import arrange
from polyfunc.language.rules import Rules
from polyfunc.model.candidate import Candidate
from polyfunc.model.problem import Problem as Regression
from polyfunc.runtime.budget import Budget
from polyfunc.search.bank import FullSearch
from polyfunc.search.strategy import Search
from polyfunc.selection.stepwise import stepwise

_SMOOTHED_PRICE = 0.5  # nats; a smoothed indicator has no noise to fit
_MOST_SMOOTHING_WORK = 8e7  # rows times terms squared
_WORTH_SEARCHING = 8.0  # nats; a smaller loss could not pay for any term that a search finds
_LEAST_SEARCH = 0.02  # of a budget
_LARGEST_SEED = 40


class Stage(Enum):
    """Where a function's terms come from.

    Attributes:
        LINEAR: The columns that F statistics select.
        SMOOTHED: The columns that best reproduce a ridge regression on all of them. Where many
            are weak or alike, that has less variance than selecting on the indicator itself.
        NONLINEAR: Also products, ratios, steps and kinks, grown from the chosen terms.
        SEARCHED: Also whatever the general search finds.
    """

    CONSTANT, LINEAR, SMOOTHED, NONLINEAR, SEARCHED = range(5)


@dataclass(frozen=True)
class Setting:
    """What every problem on one table shares."""

    full_search: FullSearch
    max_size: int
    seed: int

    @property
    def columns(self) -> list[Column]:
        return self.full_search.inputs.columns


@dataclass
class Problem:
    """Keeps the terms of the latest stage, and the target that they were chosen for.

    Attributes:
        found: Terms from the general search, for this problem or for a related one.
    """

    setting: Setting
    rows: Examples
    groups: list[list[int]]
    found: list[Term] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._truth = np.array([np.isin(self.rows.labels, group) for group in self.groups], float)
        self._target = self._truth
        self._terms: Terms = []

    def solve(self, stage: Stage, budget: Budget) -> Self:
        """Choose this stage's terms. It returns itself, since a worker solves a copy."""
        if budget.is_overdue():
            return self
        if stage is Stage.LINEAR:
            self._terms = self._by_f_statistics(budget)
            return self
        if stage is Stage.SMOOTHED:
            selection = self._smoothed(budget)
        else:
            selection = self._selection
            (self._grow if stage is Stage.NONLINEAR else self._search)(budget)
        self._target = selection.model.logit.truth
        self._terms = [(owner, term.program) for owner, term in selection.terms()]
        return self

    @property
    def has_searched_terms(self) -> bool:
        return bool(self.found) and any(term in self.found for _, term in self._selection.terms())

    @property
    def loss(self) -> float:
        """That of the nonlinear stages, in nats."""
        return self._selection.model.logit.loss

    def draft(self) -> Draft:
        return Draft(self._target, self.rows, self._terms)

    def branch(self, with_logic: bool) -> Branch | None:
        """The thresholded formula, or a logical test that is as good and shorter, or far better."""
        rows, (outcome,) = self.rows, self.groups[1]
        formula = self.draft().branch(outcome)
        condition = self._condition if with_logic else formula and _lone_condition(formula)
        if condition is None or condition.size > self.setting.max_size:
            return formula
        passed = rows.stakes * (rows.labels == outcome)

        def cost(test: Program) -> float:
            return np.where(evaluate(test, rows.columns), rows.cost(outcome), passed).sum()

        test = formula and with_best_cut(formula, rows, passed).test
        if test is None:
            is_better = cost(condition) < min(passed.sum(), rows.cost(outcome).sum())
        elif operations(condition) < operations(test):
            is_better = cost(condition) <= cost(test) * (1 + 1e-9)
        else:
            is_better = cost(condition) < cost(test) / 2
        return conditional(outcome, condition, rows) if is_better else formula

    @cached_property
    def _condition(self) -> Program | None:
        return best_condition(self.setting.columns, self.rows.indicator(self.groups[1][0]))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.setting.columns, self.rows.columns)

    @cached_property
    def _selection(self) -> Selection:
        pool = Pool(self.rows.columns, self._vocabulary.additive)
        return Selection(self._truth, self.rows.weights, pool, self.setting.max_size)

    def _by_f_statistics(self, budget: Budget) -> Terms:
        setting, terms = self.setting, []
        for owner in Logit.owners_among(len(self.groups)):
            if not budget.is_overdue():
                indicator = self.rows.indicator(self.groups[owner][0])
                path = stepwise(setting.columns, indicator, setting.seed)
                fitting = [program for program in path if arrange(program).size <= setting.max_size]
                terms += [(owner, term) for term in bodies(fitting[-1])]
        return terms

    def _smoothed(self, budget: Budget) -> Selection:
        terms, owners = self._vocabulary.additive, Logit.owners_among(len(self.groups))
        target, weights = self._truth, self.rows.weights
        if 0 < (len(terms) * len(owners)) ** 2 * len(weights) <= _MOST_SMOOTHING_WORK:
            pool = Pool(self.rows.columns, [Term(term.program, _SMOOTHED_PRICE) for term in terms])
            design = np.tile(pool.values, (len(owners), 1))
            full = Logit.constant(target, weights)
            full = full.with_terms(np.repeat(owners, len(pool.terms)).tolist(), design)
            target = full.tuned().probabilities
        else:
            pool = Pool(self.rows.columns, terms)
        selection = Selection(target, weights, pool, self.setting.max_size)
        selection.improve(budget.essential())
        return selection

    def _grow(self, budget: Budget) -> None:
        self._selection.improve(budget.essential())
        if not budget.is_spent:
            self._selection.offer(self._vocabulary.nonlinear(), budget)
            self._selection.improve(budget, self._vocabulary.children)

    def _search(self, budget: Budget) -> None:
        """A contest has no search of its own: it borrows what its cascade's steps found."""
        setting, selection = self.setting, self._selection
        if len(self.groups) == 2:
            sample = working_sample(selection.model.logit, self.rows.columns)
            terms = [multiply(Parameter(0.0), program) for _, program in self._terms]
            seeds = [s for s in [add(Parameter(0.0), *terms)] if s.size <= _LARGEST_SEED]
            rules = Rules(min(setting.max_size, Rules.max_size))
            regression = Regression(
                setting.full_search.inputs.columns, sample, rules, seed=setting.seed
            )
            search = Search(
                regression, setting.full_search, [Candidate(s, math.inf, "seed") for s in seeds]
            )
            self.found = harvest(search, budget.part(0.9))
        if self.found and not budget.is_overdue():
            selection.consider(self.found, budget.essential())


def worth_searching(problems: list[Problem], budget: Budget) -> list[int]:
    """The places of the problems with most to gain, as many as can each afford a search."""
    hard = [place for place, problem in enumerate(problems) if problem.loss > _WORTH_SEARCHING]
    affordable = int(budget.left / _LEAST_SEARCH)
    return nlargest(affordable, hard, key=lambda place: problems[place].loss)


def _lone_condition(formula: Branch) -> Program | None:
    """`if(condition, 1, 0) > 0.5` as the condition itself."""
    if not is_indicator(formula.score):
        return None
    return formula.score.args[0] if formula.slope > 0 else negated(formula.score.args[0])
