"""A fitted classifier as plain data. Predictions, probabilities and print all derive from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, log_softmax

from polyfunc.classify.complexity import operations
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.language.program import ZERO, Column, Program, Sum, columns_of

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


@dataclass(frozen=True)
class Rule:
    """A cascade of tests, or a contest in which the largest score wins (the first, in a tie).

    A cascade answers with the first branch whose test holds, or else with the first that has no
    test. Branches after that one are never chosen: they only share its probability.
    """

    branches: tuple[Branch, ...]
    is_cascade: bool = True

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

    def sharpened(self, factor: float) -> Rule:
        """The same answers, with the log-odds multiplied."""
        branches = (
            b._replace(slope=factor * b.slope, intercept=factor * b.intercept)
            for b in self.branches
        )
        return Rule(tuple(branches), self.is_cascade)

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
        """A row for each class, under the class weights that the rule was fitted with."""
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
