"""Where a rule's answers change: at the odds that the costs ask for, or at the fewest errors."""

from dataclasses import replace

import numpy as np

from polyfunc.classify.cuts import best_cut
from polyfunc.classify.examples import Examples
from polyfunc.classify.rule import Branch, Rule
from polyfunc.explain.terms import summed
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.language import standard
from polyfunc.language.canonical import terms_of
from polyfunc.language.program import Call, Number, Parameter, Threshold


def with_costs(rule: Rule, rows: Examples, counts_errors: bool) -> Rule:
    """The same probabilities, with the answers that cost least.

    That is in expectation where a threshold can do it, and otherwise on these rows, as it always is
    if it `counts_errors`.
    """
    mistakes = rows.costs[~np.eye(len(rows.costs), dtype=bool)].reshape(len(rows.costs), -1)
    if mistakes.size and np.ptp(mistakes):
        rule = _with_class_weights(rule, rows)
    if not rule.is_cascade:
        return _with_best_offsets(rule, rows) if np.ptp(mistakes, axis=1).any() else rule
    is_uneven = len(rows.costs) > 2 and np.ptp(mistakes)
    return _with_best_cuts(rule, rows) if counts_errors or is_uneven else rule


def _with_class_weights(rule: Rule, rows: Examples) -> Rule:
    logs = np.log(rows.importance / rows.importance.min())
    if not rule.is_cascade:
        return replace(rule, branches=tuple(_raised(b, logs[b.outcome]) for b in rule.branches))
    tests, rest = rule.branches[: len(rule.programs)], rule.branches[len(rule.programs) :]
    branches = []
    for place, branch in enumerate(tests):
        later = np.mean([logs[other.outcome] for other in rule.branches[place + 1 :]])
        cut = (later - logs[branch.outcome] - branch.intercept) / branch.slope
        # A logical test scores 0 or 1, and stays unless both sides now get the same answer.
        if branch.has_cut or not 0 < cut < 1:
            digits = 3 + max(int(np.log10(abs(cut * branch.slope) + 1e-9)), 0)
            side = standard.greater if branch.slope > 0 else standard.less
            test = Call(side, (branch.score, Threshold(float(f"{cut:.{digits}g}"))))
            branch = branch._replace(test=test)
        branches.append(branch)
    ranked = sorted(rest, key=lambda branch: -branch.intercept - logs[branch.outcome])
    return Rule((*branches, *ranked))


def _raised(branch: Branch, lift: float) -> Branch:
    """A contest's branch with a higher score and the same log-odds."""
    if not lift:
        return branch
    *terms, last = terms_of(branch.score)
    terms, before = (terms, last.value) if isinstance(last, Number) else ([*terms, last], 0.0)
    after = round(before + lift, 4)
    score = summed([*terms, Parameter(after)])
    return branch._replace(score=score, intercept=round(branch.intercept + before - after, 12))


def _with_best_cut(branch: Branch, rows: Examples, otherwise: np.ndarray) -> Branch:
    """Move a branch's threshold to where it saves most over the costs `otherwise`."""
    if branch.test is None or not branch.has_cut:
        return branch
    sign = np.sign(branch.slope)
    scores, savings = evaluate(branch.score, rows.columns), otherwise - rows.cost(branch.outcome)
    defined = np.isfinite(scores)
    even = -branch.intercept / abs(branch.slope)
    cut = sign * best_cut(sign * scores[defined], savings[defined], even) + 0.0
    return branch._replace(test=branch.test.with_args((branch.score, Threshold(cut))))


def _with_best_cuts(rule: Rule, rows: Examples) -> Rule:
    """Place a cascade's thresholds, the last first, each on the rows that reach it."""
    branches = list(rule.branches)
    for step in reversed(range(len(rule.programs))):
        taken = evaluate_all(rule.programs[:step], rows.columns).any(axis=0)
        if not taken.all():
            reaching = rows.take(np.flatnonzero(~taken))
            later = Rule(tuple(branches[step + 1 :])).decide(reaching.columns)
            branches[step] = _with_best_cut(branches[step], reaching, reaching.cost(later))
    return Rule(tuple(branches))


def _with_best_offsets(rule: Rule, rows: Examples) -> Rule:
    """Shift a contest's scores, where costs depend on the answer and so are no class weights."""
    for place in 2 * list(range(len(rule.branches))):
        branch, rivals = rule.branches[place], list(rule.branches)
        del rivals[place]
        others = replace(rule, branches=tuple(rivals))
        lead = evaluate(branch.score, rows.columns)
        lead -= evaluate_all(others.programs, rows.columns).max(axis=0)
        savings = rows.cost(others.decide(rows.columns)) - rows.cost(branch.outcome)
        cut = best_cut(lead[np.isfinite(lead)], savings[np.isfinite(lead)], 0.0)
        rule = replace(rule, branches=(*rivals[:place], _raised(branch, -cut), *rivals[place:]))
    return rule
