"""The two forms of a rule, each made of additive models: a cascade of tests, and a contest."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfunc.additive.families import Bernoulli, Family, Multinomial
from polyfunc.additive.growth import Growth
from polyfunc.additive.scores import Assembly, Score, table_names
from polyfunc.additive.vocabulary import Vocabulary
from polyfunc.classify.decisions import with_costs
from polyfunc.classify.examples import Examples
from polyfunc.classify.logic import best_condition, negated
from polyfunc.classify.result import FittedRule, rule_constants
from polyfunc.classify.rule import Branch, Rule, last_branches
from polyfunc.explain.terms import summed
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.inference.effects import Effect, effect_of, wald_test
from polyfunc.language import standard
from polyfunc.language.canonical import indicator, is_call
from polyfunc.language.program import (
    Call,
    Column,
    Lookup,
    Number,
    Parameter,
    Product,
    Program,
    Threshold,
)
from polyfunc.language.rules import Rules
from polyfunc.runtime.budget import Budget
from polyfunc.settings import settings

_LEAST_VARIANCE, _WIDEST_ODDS = 0.03, 6.0
_CUT_SHIFT = 0.01  # of the log-odds, that rounding a lone column's threshold may cause


@dataclass(frozen=True)
class Learner:
    """What every rule for one table is learned with.

    Attributes:
        found: Terms from the search for laws.
        max_size: The most nodes in each score.
        counts_errors: Whether thresholds go where they make the fewest errors, as the paper's do.
    """

    columns: list[Column]
    rules: Rules
    max_size: float
    budget: Budget
    is_linear: bool = False
    counts_errors: bool = False
    found: Sequence[Program] = ()

    def grown(self, family: Family, rows: Examples) -> Growth:
        vocabulary = Vocabulary(self.columns, rows.columns, self.rules, self.found)
        return Growth(family, vocabulary, self.max_size, self.is_linear).run(self.budget)

    def condition(self, outcome: int, rows: Examples) -> tuple[Program, float] | None:
        """The best logical test, with its length. No constraint on values can be kept by one."""
        asked = self.rules.restrictions
        if self.is_linear or (asked and (asked.required or asked.curvatures)):
            return None
        held = [column for column, _ in asked.directions] if asked else []
        columns = [c for c in self.columns if self.rules.admits_part(c) and c not in held]
        found = best_condition(columns, rows.indicator(outcome))
        return found if found and found[0].size <= self.max_size else None


class Working(NamedTuple):
    """The least-squares problem that stands for one class's likelihood near its score.

    Attributes:
        loss: The class's, in nats. `explained` is the share of the constant's that it has removed.
    """

    rows: Sample
    loss: float
    explained: float


class _Part(NamedTuple):
    """A branch, with the errors of its fitted constants and the effects of its terms."""

    branch: Branch
    errors: dict[int, np.ndarray]
    effects: tuple[Effect, ...]


class Step:
    """One class against those that remain: a sum of terms, or a logical test if that is briefer."""

    def __init__(self, learner: Learner, outcome: int, rows: Examples) -> None:
        self.outcome, self.rows = outcome, rows
        self.growth = learner.grown(self._family(rows), rows)
        self.length, self._test = self.growth.length(self.growth.model), None
        if logical := learner.condition(outcome, rows):
            # Where a test parts the classes, so do many sums, each at a loss of next to nothing.
            is_exact = (evaluate(logical[0], rows.columns) == (rows.labels == outcome)).all()
            if is_exact or logical[1] < self.length:
                self._test, self.length = logical[0], min(logical[1], self.length)

    @property
    def is_exact(self) -> bool:
        """Whether it is a logical test that makes no error."""
        truth = self.rows.labels == self.outcome
        return self._test is not None and (evaluate(self._test, self.rows.columns) == truth).all()

    def part(self, rows: Examples, markup: float, names: Iterator[str]) -> _Part | None:
        """Fitted to these rows, with the terms that are worth so many times their price."""
        model = self.growth.pruned(markup) if markup > 1 else self.growth.model
        if self._test and (markup == 1 or model.terms):
            return _logical(self.outcome, self._test, rows)
        assembly = Assembly(model, self.growth.vocabulary, self._family(rows), rows.columns)
        (score,) = assembly.scores(names)
        return _thresholded(self.outcome, score) if score.effects else None

    def _family(self, rows: Examples) -> Family:
        return Bernoulli((rows.labels == self.outcome)[None] * 1.0, rows.weights)


class Cascade:
    """Peels the classes off in this order, up to the first that nothing tells from the rest."""

    def __init__(self, learner: Learner, order: list[int], rows: Examples) -> None:
        self.learner, self.order = learner, order
        self.steps: list[Step] = []
        for outcome in [outcome for outcome in order if outcome in rows.classes][:-1]:
            self.steps.append(Step(learner, outcome, rows))
            rows = rows.take(np.flatnonzero(rows.labels != outcome))
        self.length = sum(step.length for step in self.steps)

    def again(self, rows: Examples, found: Sequence[Program]) -> Cascade:
        return Cascade(replace(self.learner, found=found), self.order, rows)

    @property
    def constants(self) -> int:
        """The most that are fitted together."""
        return max((len(step.growth.model.glm.design) for step in self.steps), default=1)

    def working_rows(self) -> list[Working]:
        return [_working(step.growth, 0, step.rows) for step in self.steps if not step.is_exact]

    def fitted(self, rows: Examples, markup: float = 1.0) -> FittedRule:
        rule, parts = self._at_even_odds(rows, markup)
        found = _fitted(with_costs(rule, rows, self.learner.counts_errors), parts, rows)
        return replace(found, is_cut_off=any(step.growth.is_cut_off for step in self.steps))

    def answers_the_likeliest(self, rows: Examples) -> bool:
        """Whether it does on all these rows. It cannot where three classes meet."""
        rule, _ = self._at_even_odds(rows, 1.0)
        logs = rule.log_probabilities(rows.columns, len(rows.costs))
        return bool((rule.decide(rows.columns) == logs.argmax(axis=0)).all())

    def _at_even_odds(self, rows: Examples, markup: float) -> tuple[Rule, list[_Part]]:
        parts, names = [], _names(self.learner)
        for step in self.steps:
            if (part := step.part(rows, markup, names)) is None:
                break
            parts.append(part)
            rows = rows.take(np.flatnonzero(rows.labels != step.outcome))
        last = last_branches(rows.totals, rows.classes)
        return Rule((*(part.branch for part in parts), *last)), parts


class Contest:
    """Each class has a score, and the largest wins."""

    def __init__(self, learner: Learner, rows: Examples) -> None:
        self.learner, self.classes, self._rows = learner, rows.classes, rows
        self.growth = learner.grown(self._family(rows), rows)
        self.length = self.growth.length(self.growth.model)

    def again(self, rows: Examples, found: Sequence[Program]) -> Contest:
        return Contest(replace(self.learner, found=found), rows)

    @property
    def constants(self) -> int:
        return len(self.growth.model.glm.design)

    def working_rows(self) -> list[Working]:
        return [_working(self.growth, score, self._rows) for score in range(len(self.classes))]

    def fitted(self, rows: Examples, markup: float = 1.0) -> FittedRule:
        model = self.growth.pruned(markup) if markup > 1 else self.growth.model
        if not model.terms:
            return Cascade(self.learner, [], rows).fitted(rows)
        assembly = Assembly(model, self.growth.vocabulary, self._family(rows), rows.columns)
        parts = [
            _Part(Branch(outcome, score.program), _errors(score), score.effects)
            for outcome, score in zip(
                self.classes, assembly.scores(_names(self.learner)), strict=True
            )
        ]
        rule = with_costs(Rule(tuple(part.branch for part in parts), is_cascade=False), rows, False)
        return replace(_fitted(rule, parts, rows), is_cut_off=self.growth.is_cut_off)

    def easiest_first(self, rows: Examples) -> list[int]:
        """The classes, each the one that it knows best from those that remain."""
        remaining, order = list(range(len(self.classes))), []
        truth, scores = self.growth.model.glm.family.target, self.growth.model.glm.scores
        while len(remaining) > 2:
            weights = rows.weights * truth[remaining].sum(axis=0)
            misses = truth[remaining] - special.softmax(scores[remaining], axis=0)
            totals = truth[remaining] @ weights
            unexplained = misses**2 @ weights / (totals * (totals.sum() - totals))
            order.append(remaining.pop(int(unexplained.argmin())))
        return [self.classes[place] for place in (*order, *remaining[::-1])]

    def _family(self, rows: Examples) -> Family:
        return Multinomial(np.equal.outer(self.classes, rows.labels) * 1.0, rows.weights)


type Draft = Cascade | Contest


def drafted(learner: Learner, rows: Examples) -> Draft:
    """The form with the least loss plus prices. Two classes always make a cascade of one test."""
    if len(rows.classes) < 3:
        return Cascade(learner, rows.classes[::-1], rows)
    contest = Contest(learner, rows)
    if len(rows.classes) > settings.growth.cascaded or learner.budget.is_overdue():
        return contest
    cascade = Cascade(learner, contest.easiest_first(rows), rows)
    is_briefer = cascade.length < contest.length + settings.prices.contest
    return cascade if is_briefer and cascade.answers_the_likeliest(rows) else contest


def _working(growth: Growth, score: int, rows: Examples) -> Working:
    """Rows far from the boundary keep a little weight, so that a formula cannot ignore them."""
    glm = growth.model.glm
    truth, chances = glm.family.target[[score]], glm.family.means(glm.scores)[score]
    odds, alone = special.logit(chances.clip(1e-12, 1 - 1e-12)), Bernoulli(truth, rows.weights)
    loss, spread = (alone.loss(each) for each in (odds[None], alone.intercepts()[:, None]))
    variances = np.maximum(chances * (1 - chances), _LEAST_VARIANCE)
    target = odds.clip(-_WIDEST_ODDS, _WIDEST_ODDS) + (truth[0] - chances) / variances
    sample = Sample(rows.columns, target, np.sqrt(rows.weights * variances))
    return Working(sample, loss, 1 - loss / spread)


def _names(learner: Learner) -> Iterator[str]:
    return table_names([column.name for column in learner.columns])


def _errors(score: Score) -> dict[int, np.ndarray]:
    """By the `id` of each constant. A table has one for each level."""
    return {
        id(node): np.linalg.norm(addend.spread[: -1 if isinstance(node, Lookup) else 1], axis=1)
        for addend in score.addends
        for node in addend.program.nodes()
        if isinstance(node, Parameter | Lookup)
    }


def _thresholded(outcome: int, score: Score) -> _Part:
    """The test that the log-odds are above zero, as plainly as it can be put."""
    *addends, constant = (addend.program for addend in score.addends)
    assert isinstance(constant, Number)
    total, intercept, errors = summed(addends), constant.value, _errors(score)
    lift = total.args[1] if is_call(total, standard.choose) else None
    if isinstance(lift, Number) and intercept * (intercept + lift.value) < 0:
        test, drop = total.args[0] if lift.value > 0 else negated(total.args[0]), min(lift.value, 0)
        branch = Branch(
            outcome, indicator(test), abs(lift.value), round(intercept + drop, 12), test
        )
        (effect,) = score.effects
        return _Part(branch, {}, (effect._replace(mean=effect.mean - drop),))
    if isinstance(total, Product) and isinstance(slope := total.args[0], Parameter):
        body = total.args[1] if len(total.args) == 2 else Product(total.args[1:])
        near = (float(f"{-intercept / slope.value:.{digits}g}") for digits in range(1, 18))
        level = next(x for x in near if abs(x * slope.value + intercept) <= _CUT_SHIFT)
        side = standard.greater if slope.value > 0 else standard.less
        test = Call(side, (body, Threshold(level + 0.0)))
        return _Part(
            Branch(outcome, body, slope.value, -slope.value * level, test), {}, score.effects
        )
    cut = Threshold(-intercept + 0.0)
    errors[id(cut)] = errors[id(constant)]
    test = Call(standard.greater, (total, cut))
    return _Part(Branch(outcome, total, 1.0, intercept, test), errors, score.effects)


def _logical(outcome: int, test: Program, rows: Examples) -> _Part:
    """Its odds are the class's on each side, plus half a row."""
    cells = 2 * evaluate(test, rows.columns).astype(int) + (rows.labels == outcome)
    counts = np.bincount(cells, rows.weights, 4) + 0.5
    outside, inside = np.log(counts[1::2] / counts[::2]).tolist()
    lift, outside = round(inside - outside, 3), round(outside, 3)
    p = wald_test(np.array([lift]), np.array([[math.sqrt((1 / counts).sum())]]))
    effect = effect_of(Product((Parameter(lift), indicator(test))), rows.indicator(outcome))
    return _Part(Branch(outcome, indicator(test), lift, outside, test), {}, (effect._replace(p=p),))


def _fitted(rule: Rule, parts: list[_Part], rows: Examples) -> FittedRule:
    known = {key: errors for part in parts for key, errors in part.errors.items()}
    errors = [
        error or math.nan
        for _, node in rule_constants(rule)
        for error in known.get(id(node), np.zeros(1)).tolist()
    ]
    effects = tuple(part.effects for part in parts)
    return replace(FittedRule.of(rule, rows), errors=tuple(errors), effects=effects)
