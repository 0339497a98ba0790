"""Learn rival rules from one set of rows: at each stage, as a contest and as a cascade."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from polyfunc.classify.drafting import with_best_cuts
from polyfunc.classify.examples import Examples
from polyfunc.classify.problem import Problem, Setting, Stage, worth_searching
from polyfunc.classify.rule import Branch, Rule, last_branches
from polyfunc.classify.sharing import share_out
from polyfunc.runtime.budget import Budget


class Recipe(NamedTuple):
    """A way to learn a rule, which held-out rows can judge."""

    stage: Stage
    is_cascade: bool = True


def learn(
    setting: Setting, stages: Sequence[Stage], rows: Examples, budget: Budget, jobs: int = 1
) -> Iterator[tuple[Recipe, Rule]]:
    """The rule of each recipe, the simplest first. A search that adds no term gives none."""
    yield Recipe(Stage.CONSTANT), Rule(last_branches(rows.totals, rows.classes))
    whole = Problem(setting, rows, [[outcome] for outcome in rows.classes])
    has_contest = len(rows.classes) > 2
    steps = [] if has_contest else [whole]
    for stage in stages if len(rows.classes) > 1 else ():
        if budget.is_overdue():
            return
        if has_contest and stage is not Stage.SEARCHED:
            whole.solve(stage, budget.part(0.6))
            contest = whole.draft().contest(rows.classes)
            yield Recipe(stage, is_cascade=False), with_best_cuts(contest, rows)
            steps = _steps(setting, contest, rows)
        steps = _solved(steps, stage, budget, jobs)
        if has_contest and budget.is_overdue():
            return
        if stage is not Stage.SEARCHED or any(step.has_searched_terms for step in steps):
            yield Recipe(stage), _cascade(steps, rows, stage, budget)
        if has_contest and stage is Stage.SEARCHED:
            whole.found = [term for step in steps for term in step.found]
            whole.solve(stage, budget)
            if whole.has_searched_terms:
                contest = whole.draft().contest(rows.classes)
                yield Recipe(stage, is_cascade=False), with_best_cuts(contest, rows)


def _steps(setting: Setting, contest: Rule, rows: Examples) -> list[Problem]:
    """Each class against those that remain, first the one that the contest knows best."""
    remaining, steps = list(rows.classes), []
    logs = contest.log_probabilities(rows.columns, len(rows.costs))
    while len(remaining) > 1:
        kept = np.flatnonzero(np.isin(rows.labels, remaining))
        rows, logs = rows.take(kept), logs[:, kept]
        misses = np.equal.outer(remaining, rows.labels) - softmax(logs[remaining], axis=0)
        totals = rows.totals[remaining]
        unexplained = misses**2 @ rows.weights / (totals * (totals.sum() - totals))
        easiest = remaining.pop(int(unexplained.argmin()) if len(remaining) > 2 else 1)
        steps.append(Problem(setting, rows, [remaining.copy(), [easiest]]))
    return steps


def _solved(steps: list[Problem], stage: Stage, budget: Budget, jobs: int) -> list[Problem]:
    places = worth_searching(steps, budget) if stage is Stage.SEARCHED else range(len(steps))
    tasks = [partial(steps[place].solve, stage) for place in places]
    solved = dict(zip(places, share_out(tasks, budget, jobs), strict=True))
    return [solved.get(place, step) for place, step in enumerate(steps)]


def _cascade(steps: list[Problem], rows: Examples, stage: Stage, budget: Budget) -> Rule:
    """The steps' branches, up to the first that finds nothing."""
    branches: list[Branch] = []
    for step in steps:
        with_logic = stage is not Stage.LINEAR and not budget.is_overdue()
        if (branch := step.branch(with_logic)) is None:
            break
        branches.append(branch)
    others = [k for k in rows.classes if k not in [branch.outcome for branch in branches]]
    return with_best_cuts(Rule((*branches, *last_branches(rows.totals, others))), rows)
