"""Choose among rival rules by how their recipes do on held-out rows."""

import warnings
from typing import NamedTuple

import numpy as np

from polyfunc.classify.allowance import Allowance
from polyfunc.classify.drafting import with_best_cuts
from polyfunc.classify.examples import Examples
from polyfunc.classify.learning import Learner, Recipe
from polyfunc.classify.rule import UNDEFINED, Rule
from polyfunc.tuning import T

FOLDS = 5
LEARNING_ROWS = 5000
_ENOUGH_HELD_OUT = 800
_FIRST_SHARE = 0.35
_PRICE_OF_DOUBLING = T("pd", 0.004)


class HeldOut(NamedTuple):
    accuracy: float
    rows: int


class Choice(NamedTuple):
    recipe: Recipe
    rule: Rule
    held_out: HeldOut | None


def choose_rule(learner: Learner, examples: Examples, allowance: Allowance) -> Choice:
    """Learn the rivals on all the rows, then cross-validate them. Ctrl-C keeps the best so far."""
    rows = examples.at_most(LEARNING_ROWS)
    folds = _folds(rows, learner.seed)
    rivals: dict[Recipe, Rule] = {}
    trials: list[tuple[Examples, dict[Recipe, Rule]]] = []
    try:
        for recipe, rule in learner.learn(
            rows, allowance.part(max(_FIRST_SHARE, 1.2 / (len(folds) + 1.2)))
        ):
            rivals[recipe] = rule
        for done, held in enumerate(folds):
            training = rows.take(np.setdiff1d(np.arange(len(rows)), held))
            learned = dict(learner.learn(training, allowance.part(1 / (len(folds) - done))))
            if allowance.is_overdue:
                break
            trials.append((rows.take(held), learned))
    except KeyboardInterrupt:
        if not rivals:
            raise
        warnings.warn("Interrupted: keeping the best rule found so far.", stacklevel=3)
    recipe, held_out = _best_recipe(rivals, trials, rows)
    rule = rivals[recipe]
    return Choice(recipe, rule if rows is examples else with_best_cuts(rule, examples), held_out)


def _folds(rows: Examples, seed: int) -> list[np.ndarray]:
    """Stratified folds, and only as many as it takes to hold out enough rows."""
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    order = shuffled[np.argsort(rows.labels[shuffled], kind="stable")]
    count = min(-(-_ENOUGH_HELD_OUT * FOLDS // len(rows)), FOLDS) if len(rows) >= FOLDS else 0
    return [order[fold::FOLDS] for fold in range(count)]


def _losses(rule: Rule, rows: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Whether each answer is right, and its loss.

    Counts of errors are noisy, so half of the loss is the Brier score, which is smooth.
    """
    answers = rule.decide(rows.columns)
    importance = rows.counts * rows.importance[rows.labels]
    costs = np.where(answers == UNDEFINED, importance, rows.cost(answers))
    misses = np.exp(rule.log_probabilities(rows.columns, len(rows.costs)))
    misses[rows.labels, np.arange(len(rows))] -= 1
    return answers == rows.labels, (costs + importance * (misses**2).sum(axis=0)) / 2


def _best_recipe(
    rivals: dict[Recipe, Rule], trials: list[tuple[Examples, dict[Recipe, Rule]]], rows: Examples
) -> tuple[Recipe, HeldOut | None]:
    recipes = list(rivals)
    scale = np.average(rows.importance[rows.labels], weights=rows.counts)
    sizes = np.array([rule.complexity for rule in rivals.values()])
    prices = scale * _PRICE_OF_DOUBLING * np.log2(sizes + 4)
    if not trials:
        fitted = [_losses(rule, rows)[1].sum() for rule in rivals.values()]
        return recipes[
            (prices + (fitted / rows.counts.sum()) + scale * sizes / len(rows) / 2).argmin()
        ], None
    counts = np.concatenate([held.counts for held, _ in trials])
    right, losses = np.concatenate(
        [
            [_losses(_stand_in(learned, recipe), held) for recipe in recipes]
            for held, learned in trials
        ],
        axis=2,
    ).swapaxes(0, 1)

    def winner(voters: np.ndarray) -> int:
        return int((losses[:, voters].sum(axis=1) / (counts[voters].sum() or 1) + prices).argmin())

    # No row is judged under a recipe that its own result helped to choose.
    groups = np.arange(len(counts)) % FOLDS
    judged = np.array([winner(groups != group) for group in range(FOLDS)])[groups]
    accuracy = np.average(right[judged, np.arange(len(counts))], weights=counts)
    return recipes[winner(groups >= 0)], HeldOut(float(accuracy), len(counts))


def _stand_in(learned: dict[Recipe, Rule], recipe: Recipe) -> Rule:
    """A fold that is left with two classes has no contest."""
    return learned.get(recipe) or learned[recipe._replace(is_cascade=True)]
