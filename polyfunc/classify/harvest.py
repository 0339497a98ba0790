"""Terms from the general search, which regresses a class's indicator through the link."""

import numpy as np

from polyfunc.classify.logistic import Logit
from polyfunc.classify.terms import Term, bodies
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column
from polyfunc.runtime.budget import Budget
from polyfunc.search.strategy import Search

_LEAST_VARIANCE = 0.03
_WIDEST_ODDS = 6.0
_FORMULAS, _PLAIN_FORMULAS, _PLAIN_SIZE = 8, 2, 12
_PRICE_OF_COST = 0.9


def working_sample(logit: Logit, table: np.ndarray) -> Sample:
    """The least-squares problem of a two-class fit's next reweighting.

    Rows far from the boundary keep a little weight, so that a new formula cannot ignore them.
    """
    share = logit.probabilities[1]
    variances = np.maximum(share * (1 - share), _LEAST_VARIANCE)
    target = (
        logit.scores[1].clip(-_WIDEST_ODDS, _WIDEST_ODDS) + (logit.truth[1] - share) / variances
    )
    return Sample(table, target, np.sqrt(logit.weights * variances))


def harvest(search: Search, budget: Budget) -> list[Term]:
    """Run the search, and take its best formulas apart into terms."""
    counted = search.work
    for _ in search.steps():
        budget.spend(search.work - counted)
        counted = search.work
        if budget.is_spent:
            break
    if not budget.is_overdue():
        search.collect()
    ranked = sorted(search.archive, key=lambda entry: entry.as_law)
    # The very best are often variants of one another, and hide a plain term inside a product.
    plain = [entry for entry in ranked[_FORMULAS:] if entry.candidate.program.size <= _PLAIN_SIZE]
    best = ranked[:_FORMULAS] + plain[:_PLAIN_FORMULAS]
    return [
        Term(body, _PRICE_OF_COST * body.cost)
        for entry in best
        for body in bodies(entry.candidate.canonical().program)
        if not isinstance(body, Column)
    ]
