"""Turn chosen terms into the rule that is printed: scaled to save operations, and rounded."""

from dataclasses import replace

import numpy as np

from polyfunc.classify.cuts import best_cut
from polyfunc.classify.examples import Examples
from polyfunc.classify.logistic import Logit
from polyfunc.classify.rule import Branch, Rule
from polyfunc.classify.terms import standardized
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.inference.present import with_digits
from polyfunc.language import standard
from polyfunc.language.canonical import add, indicator, is_indicator, multiply, split_term
from polyfunc.language.program import ZERO, Call, Constant, Parameter, Program, Threshold
from polyfunc.language.reading import arrange

_FEWEST_DIGITS = 3
_UNNOTICED = 0.02  # how far rounding may move the log-odds, as a root mean square
_TIE = 1e-9
_SURE_ENOUGH = 0.6

Terms = list[tuple[int, Program]]


class Draft:
    """The logistic fit of given terms, in the columns' own units.

    Attributes:
        functions: For each class, the sum of its terms. One of them has the coefficient 1.
        unit: What multiplies a function to give log-odds.
        intercepts: What is then added to it.
    """

    def __init__(self, truth: np.ndarray, rows: Examples, terms: Terms) -> None:
        self._table = rows.columns
        values, means, scales = standardized([program for _, program in terms], rows.columns)
        usable = np.flatnonzero(np.isfinite(values).all(axis=1))
        terms, owners = [terms[k] for k in usable], [terms[k][0] for k in usable]
        logit = Logit.constant(truth, rows.weights).with_terms(owners, values[usable]).tuned()
        intercepts, standard_slopes = np.split(logit.coefficients, [logit.intercepts])
        slopes = standard_slopes / scales[usable]
        shifts = np.bincount(np.array(owners, int), slopes * means[usable], len(truth))
        self.intercepts = np.r_[0.0, intercepts] - shifts

        # Every other coefficient is measured against the lead's, so that one must be sure.
        gram = values[usable] @ values[usable].T / values.shape[1]
        inflation = np.linalg.inv(gram + 1e-9 * np.eye(len(gram))).diagonal()
        sureness = np.abs(standard_slopes) / np.sqrt(inflation)

        def claim(k: int) -> tuple[bool, bool, bool, float]:
            is_switched = any(map(is_indicator, split_term(terms[k][1])[1]))
            return (
                sureness[k] > _SURE_ENOUGH * sureness.max(),
                not is_switched,
                slopes[k] > 0,
                sureness[k],
            )

        lead = max((k for k in range(len(terms)) if slopes[k]), key=claim, default=None)
        self.unit = 1.0 if lead is None else float(slopes[lead])
        if len(truth) > 2:  # a negative unit would make the smallest win
            self.unit = abs(self.unit)
        sums: list[list[Program]] = [[] for _ in truth]
        for k, (owner, program) in enumerate(terms):
            number = Constant if k == lead else Parameter
            sums[owner].append(multiply(number(float(slopes[k] / self.unit)), program))
        self.functions = [add(*parts) for parts in sums]

    def branch(self, outcome: int) -> Branch | None:
        """The second class against the first, cut at even odds, unless it has no terms."""
        if self.functions[1] == ZERO:
            return None
        (score,) = rounded([arrange(self.functions[1])], self.unit, self._table)
        return thresholded(outcome, score, self.unit, float(self.intercepts[1]))

    def contest(self, outcomes: list[int]) -> Rule:
        """The shortest function goes without an intercept, which only differences need."""
        base = min(range(len(outcomes)), key=lambda k: self.functions[k].size)
        offsets = ((self.intercepts - self.intercepts[base]) / self.unit).tolist()
        scores = [
            arrange(function if k == base else add(function, Parameter(offsets[k])))
            for k, function in enumerate(self.functions)
        ]
        scores = rounded(scores, self.unit, self._table)
        branches = [Branch(k, s, self.unit) for k, s in zip(outcomes, scores, strict=True)]
        return Rule(tuple(branches), is_cascade=False)


def rounded(scores: list[Program], unit: float, table: np.ndarray) -> list[Program]:
    """The fewest digits that leave the log-odds as they are, and tie no two scores."""
    exact = evaluate_all(scores, table)
    for digits in range(_FEWEST_DIGITS, 17):
        shorter = [with_digits(score, digits) for score in scores]
        values = evaluate_all(shorter, table)
        lead = np.diff(np.sort(values, axis=0)[-2:], axis=0) * abs(unit)
        if np.mean((unit * (values - exact)) ** 2) < _UNNOTICED**2 and (lead > _TIE).all():
            return shorter
    return scores


def thresholded(outcome: int, score: Program, slope: float, intercept: float) -> Branch:
    """The branch that is taken where `slope*score + intercept` is positive."""
    side = standard.greater if slope > 0 else standard.less
    test = Call(side, (score, Threshold(-intercept / slope)))
    return Branch(outcome, score, slope, intercept, test)


def conditional(outcome: int, test: Program, rows: Examples) -> Branch:
    """The branch of a logical test. Its odds are the class's on each side, plus half a row."""
    cells = 2 * evaluate(test, rows.columns).astype(int) + (rows.labels == outcome)
    counts = np.log(np.bincount(cells, rows.weights, 4) + 0.5)
    outside, inside = (counts[1::2] - counts[::2]).tolist()
    return Branch(outcome, indicator(test), inside - outside, outside, test)


def with_best_cut(branch: Branch, rows: Examples, otherwise: np.ndarray) -> Branch:
    """Move a branch's threshold to where it saves most over the costs `otherwise`."""
    if branch.test is None or not branch.has_cut:
        return branch
    sign = np.sign(branch.slope)
    scores, savings = evaluate(branch.score, rows.columns), otherwise - rows.cost(branch.outcome)
    defined = np.isfinite(scores)
    even = -branch.intercept / abs(branch.slope)
    cut = sign * best_cut(sign * scores[defined], savings[defined], even) + 0.0
    return branch._replace(test=branch.test.with_args((branch.score, Threshold(cut))))


def with_best_cuts(rule: Rule, rows: Examples) -> Rule:
    """Place a cascade's thresholds, the last first, each on the rows that reach it."""
    if not rule.is_cascade:
        return _with_best_offsets(rule, rows)
    branches = list(rule.branches)
    for step in reversed(range(len(rule.programs))):
        taken = evaluate_all(rule.programs[:step], rows.columns).any(axis=0)
        if not taken.all():
            reaching = rows.take(np.flatnonzero(~taken))
            later = Rule(tuple(branches[step + 1 :])).decide(reaching.columns)
            branches[step] = with_best_cut(branches[step], reaching, reaching.cost(later))
    return Rule(tuple(branches))


def _with_best_offsets(rule: Rule, rows: Examples) -> Rule:
    """Shift a contest's scores, where costs depend on the answer and so are no class weights."""
    mistakes = rows.costs[~np.eye(len(rows.costs), dtype=bool)].reshape(len(rows.costs), -1)
    if not np.ptp(mistakes, axis=1).any():
        return rule
    for place in 2 * list(range(len(rule.branches))):
        branch, rivals = rule.branches[place], list(rule.branches)
        del rivals[place]
        others = replace(rule, branches=tuple(rivals))
        lead = evaluate(branch.score, rows.columns)
        lead -= evaluate_all(others.programs, rows.columns).max(axis=0)
        savings = rows.cost(others.decide(rows.columns)) - rows.cost(branch.outcome)
        cut = best_cut(lead[np.isfinite(lead)], savings[np.isfinite(lead)], 0.0)
        if cut:
            score = with_digits(arrange(add(branch.score, Parameter(-cut))), 12)
            branch = branch._replace(score=score, intercept=branch.intercept + branch.slope * cut)
            rule = replace(rule, branches=(*rivals[:place], branch, *rivals[place:]))
    return rule
