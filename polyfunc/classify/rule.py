"""A fitted classifier as plain data. Predictions, probabilities and print all derive from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_softmax

from polyfunc.classify.complexity import operations
from polyfunc.explain.terms import linked
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.language import standard
from polyfunc.language.canonical import terms_of
from polyfunc.language.program import (
    MINUS_ONE,
    ONE,
    ZERO,
    Call,
    Column,
    Number,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
    columns_of,
)

UNDEFINED = -1


class Branch(NamedTuple):
    """One class of a rule.

    Attributes:
        outcome: The index of the class.
        score: The function that was fitted to its indicator.
        slope: With `intercept`, what turns the score into log-odds.
        test: In a cascade, the condition under which the class is chosen.
    """

    outcome: int
    score: Program = ZERO
    slope: float = 1.0
    intercept: float = 0.0
    test: Program | None = None

    @property
    def has_cut(self) -> bool:
        """Whether the test compares the score with a threshold."""
        return self.test is not None and self.test.args[:1] == (self.score,)

    @property
    def least_chance(self) -> float:
        """The probability at its threshold."""
        cut = self.test and self.test.args[1]
        assert isinstance(cut, Number)
        return float(expit(self.slope * cut.value + self.intercept))

    @property
    def log_odds(self) -> Program:
        if self.score == ZERO:
            return Parameter(self.intercept)
        scaled = self.score if self.slope == 1 else Product((Parameter(self.slope), self.score))
        return Sum((*terms_of(scaled), Parameter(self.intercept))) if self.intercept else scaled


@dataclass(frozen=True)
class Rule:
    """A cascade of tests, or a contest in which the largest score wins (the first, in a tie).

    A cascade answers with the first branch whose test holds, or else with the first that has no
    test. Branches after that one are never chosen: they only share its probability.

    Attributes:
        is_version_1: Whether it comes from a file of that format, and so has log-odds under its
            class weights, which are adjusted to agree with its answers.
    """

    branches: tuple[Branch, ...]
    is_cascade: bool = True
    is_version_1: bool = False

    @property
    def programs(self) -> list[Program]:
        """What is printed, and decides: a cascade's tests, or a contest's scores."""
        if self.is_cascade:
            return [branch.test for branch in self.branches if branch.test is not None]
        return [branch.score for branch in self.branches]

    @property
    def outcomes(self) -> list[int]:
        """The class of each of `programs`; in a cascade, then the class of all other rows."""
        return [branch.outcome for branch in self.branches[: len(self.programs) + 1]]

    @property
    def columns(self) -> list[Column]:
        return columns_of(Sum(tuple(self.programs)))

    @property
    def complexity(self) -> int:
        """Elementary operations. Each rival in a contest takes a comparison and a selection."""
        choices = len(self.outcomes) - 1
        return sum(map(operations, self.programs)) + choices * (1 if self.is_cascade else 2)

    def probabilities(self, classes: int) -> list[Program]:
        """The formula of each class's."""
        odds, tests = [b.log_odds for b in self.branches], len(self.programs) * self.is_cascade
        against = [Product((MINUS_ONE, each)) for each in odds]
        shares: list[Program] = [ZERO] * classes
        for place, branch in enumerate(self.branches):
            factors = [linked(each, "logit") for each in against[: min(place, tests)]]
            if place < tests:
                factors.append(linked(odds[place], "logit"))
            elif rivals := [*odds[tests:place], *odds[place + 1 :]]:
                # Written so, it cannot be one overflow divided by another.
                ratios = (Call(standard.exp, (Sum((each, against[place])),)) for each in rivals)
                factors.append(Power(Sum((ONE, *ratios)), MINUS_ONE))
            shares[branch.outcome] = factors[0] if len(factors) == 1 else Product((ONE, *factors))
        return shares

    def decide(self, columns: np.ndarray) -> np.ndarray:
        """Each row's class, or `UNDEFINED` where a formula that it needs has no value."""
        if not self.is_cascade:
            scores = evaluate_all(self.programs, columns)
            winners = np.array(self.outcomes)[scores.argmax(axis=0)]
            return np.where(np.isfinite(scores).all(axis=0), winners, UNDEFINED)
        answers = np.full(columns.shape[1], self.outcomes[-1])
        for branch in reversed(self.branches):
            if branch.test is not None:
                answers[evaluate(branch.test, columns) == 1] = branch.outcome
                answers[~np.isfinite(evaluate(branch.score, columns))] = UNDEFINED
        return answers

    def log_odds(self, columns: np.ndarray) -> np.ndarray:
        """A row for each branch. In a cascade, those of a test are against the later branches."""
        scores = evaluate_all([branch.score for branch in self.branches], columns)
        slopes, intercepts = np.array([(b.slope, b.intercept) for b in self.branches]).T
        return slopes[:, None] * np.nan_to_num(scores, posinf=0, neginf=0) + intercepts[:, None]

    def log_probabilities(self, columns: np.ndarray, classes: int) -> np.ndarray:
        """A row for each class."""
        odds = self.log_odds(columns)
        tests = len(self.programs) if self.is_cascade else 0
        logs = np.vstack([log_expit(odds[:tests]), log_softmax(odds[tests:], axis=0)])
        passed = np.vstack([np.zeros(odds.shape[1]), log_expit(-odds[:tests]).cumsum(axis=0)])
        result = np.full((classes, odds.shape[1]), -np.inf)
        reached = passed[np.arange(len(odds)).clip(max=tests)]
        result[[branch.outcome for branch in self.branches]] = logs + reached
        return result


def last_branches(totals: np.ndarray, outcomes: list[int]) -> tuple[Branch, ...]:
    """Branches for classes that nothing tells apart, the heaviest first."""
    ranked = sorted(outcomes, key=lambda outcome: -totals[outcome])
    return tuple(Branch(outcome, intercept=float(np.log(totals[outcome]))) for outcome in ranked)
