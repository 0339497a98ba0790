"""Choose among rival rules by how their recipes do on held-out rows."""

import math
import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from polyfunc.classify.drafting import with_best_cuts
from polyfunc.classify.examples import FOLDS, Examples
from polyfunc.classify.learning import Recipe, learn
from polyfunc.classify.problem import Setting, Stage
from polyfunc.classify.rule import UNDEFINED, Rule
from polyfunc.classify.sharing import share_out
from polyfunc.fitting.evaluation import evaluate
from polyfunc.runtime.budget import WORK_PER_EFFORT, Budget
from polyfunc.selection.stepwise import strongest_term

LEARNING_ROWS = 5000
_OVERDRAFT = 3.0  # times the budget, or the default one: the most that essential work may take
_FINAL_SHARE = 2.0  # of the budget, next to a fold's
_PRICE_OF_DOUBLING = 0.001  # the error rate that a rule twice as long must save
_SHARPNESSES = [1.1**step for step in range(-9, 7)]
_SHARPNESS_SPREAD = 0.3  # of a prior on its logarithm
_WORST_SURPRISE = 12.0  # nats; one wild row must not blunt all the others

Rivals = dict[Recipe, Rule]


class Trial(NamedTuple):
    """Rows, and the rules that were learned without them."""

    rows: Examples
    rivals: Rivals


class Choice(NamedTuple):
    recipe: Recipe
    rule: Rule
    held_out_accuracy: float = math.nan
    held_out_rows: int = 0


def choose_rule(
    setting: Setting, stages: Sequence[Stage], examples: Examples, budget: Budget, jobs: int
) -> Choice:
    """Learn the rivals on all the rows, then cross-validate them. Ctrl-C keeps the best so far."""
    rows = examples.at_most(LEARNING_ROWS)
    folds = rows.folds(setting.seed)
    rivals: Rivals = {}
    trials: list[Trial] = []
    try:
        first = budget.part(_FINAL_SHARE / (_FINAL_SHARE + len(folds)))
        for recipe, rule in learn(setting, stages, rows, first, jobs):
            rivals[recipe] = rule
        stages = [stage for stage in stages if any(recipe.stage is stage for recipe in rivals)]
        tasks = [partial(_trial, setting, stages, *fold) for fold in folds]
        for trial in share_out(tasks, budget, jobs):
            if budget.is_overdue():
                break
            trials.append(trial)
            if budget.meter.work > _OVERDRAFT * max(budget.size, 1) * WORK_PER_EFFORT:
                break
    except KeyboardInterrupt:
        if not rivals:
            raise
        warnings.warn("Interrupted: keeping the best rule found so far.", stacklevel=3)
    choice = _validated(rivals, trials) if trials else _unvalidated(rivals, rows)
    if rows is examples:
        return choice
    return choice._replace(rule=with_best_cuts(choice.rule, examples))


def regression_error(
    setting: Setting, stages: Sequence[Stage], examples: Examples, budget: Budget
) -> float:
    """The least root mean square error of the indicators, before any rule is chosen.

    The strongest single term always competes, so that targets with no rule do not tie.
    """
    rows = examples.at_most(LEARNING_ROWS)
    errors = [_brier(rule, rows) for _, rule in learn(setting, stages, rows, budget)]
    misses = [
        sample.target - evaluate(strongest_term(setting.columns, sample), rows.columns)
        for sample in map(rows.indicator, rows.classes)
    ]
    errors.append((np.array(misses) ** 2).sum(axis=0))
    return math.sqrt(np.average(errors, axis=1, weights=rows.weights).min())


def _trial(
    setting: Setting,
    stages: Sequence[Stage],
    training: Examples,
    held_out: Examples,
    budget: Budget,
) -> Trial:
    return Trial(held_out, dict(learn(setting, stages, training, budget)))


def _judged(rule: Rule, rows: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Whether each answer is right, and its loss.

    Counts of errors are noisy, so half of the loss is the Brier score, which is smooth.
    """
    answers = rule.decide(rows.columns)
    costs = np.where(answers == UNDEFINED, rows.stakes, rows.cost(answers))
    return answers == rows.labels, (costs + rows.stakes * _brier(rule, rows)) / 2


def _brier(rule: Rule, rows: Examples) -> np.ndarray:
    """Each row's squared error, summed over the classes' indicators."""
    misses = np.exp(rule.log_probabilities(rows.columns, len(rows.costs)))
    misses[rows.labels, np.arange(len(rows))] -= 1
    return (misses**2).sum(axis=0)


def _validated(rivals: Rivals, trials: list[Trial]) -> Choice:
    recipes = list(rivals)
    prices = _PRICE_OF_DOUBLING * np.log2([4 + rule.complexity for rule in rivals.values()])
    counts, stakes = np.hstack([(trial.rows.counts, trial.rows.stakes) for trial in trials])
    results = [[_judged(_stand_in(t.rivals, r), t.rows) for r in recipes] for t in trials]
    right, losses = np.concatenate(results, axis=2).swapaxes(0, 1)

    def winner(voters: np.ndarray) -> int:
        return int((losses[:, voters].sum(axis=1) / stakes[voters].sum() + prices).argmin())

    # No row counts toward the accuracy under a recipe that its own result helped to choose.
    groups = np.arange(len(counts)) % FOLDS
    impartial = np.array([winner(groups != group) for group in range(FOLDS)])[groups]
    accuracy = np.average(right[impartial, np.arange(len(counts))], weights=counts)
    recipe = recipes[winner(groups >= 0)]
    rule = rivals[recipe].sharpened(_sharpness(recipe, trials))
    return Choice(recipe, rule, float(accuracy), len(counts))


def _sharpness(recipe: Recipe, trials: list[Trial]) -> float:
    """The factor on a recipe's log-odds that held-out rows bear out. Selection inflates them."""

    def surprise(factor: float) -> float:
        total = (math.log(factor) / _SHARPNESS_SPREAD) ** 2 / 2
        for rows, rivals in trials:
            rule = _stand_in(rivals, recipe).sharpened(factor)
            logs = rule.log_probabilities(rows.columns, len(rows.costs))
            total -= rows.weights @ logs[rows.labels, np.arange(len(rows))].clip(-_WORST_SURPRISE)
        return total

    return min(_SHARPNESSES, key=surprise) if recipe.stage is not Stage.CONSTANT else 1.0


def _stand_in(learned: Rivals, recipe: Recipe) -> Rule:
    """A fold's nearest rule: its search may have added nothing, or it may lack a class."""
    earlier = [other for other in learned if other.stage.value <= recipe.stage.value]
    return learned[max(earlier, key=lambda r: (r.stage.value, r.is_cascade == recipe.is_cascade))]


def _unvalidated(rivals: Rivals, rows: Examples) -> Choice:
    """With no rows held out, each operation must save a quarter of a training error."""

    def length(recipe: Recipe) -> float:
        errors = _judged(rivals[recipe], rows)[1].sum() / rows.stakes.mean()
        return errors + rivals[recipe].complexity / 4

    recipe = min(rivals, key=length)
    return Choice(recipe, rivals[recipe])
