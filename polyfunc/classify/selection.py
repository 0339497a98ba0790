"""Choose each class's terms: add by the score test, drop by the Wald test."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from polyfunc.classify.logistic import Logit
from polyfunc.classify.terms import Pool, Term
from polyfunc.runtime.budget import Budget

_TRIALS = 2
_PATIENCE = 2
_OPERATION_PRICE = 0.0002  # nats a row: a long table makes trifles significant
_MOST_CELLS = 8_000_000
_BATCH = 500
_WORK_PER_STEP, _WORK_PER_TERM = 1_000_000, 60_000

Chosen = tuple[tuple[int, int], ...]


class Model(NamedTuple):
    """A fit, with the class and the place in the pool of each of its terms."""

    logit: Logit
    chosen: Chosen = ()


class Selection:
    """The best model so far of some classes' indicators, over a pool that may grow."""

    def __init__(self, truth: np.ndarray, weights: np.ndarray, pool: Pool, max_size: int) -> None:
        self.pool, self.model = pool, Model(Logit.constant(truth, weights))
        self.owners = Logit.owners_among(len(truth))
        self._room = max_size - 2  # the sum itself, and its constant
        self._operation_price = _OPERATION_PRICE * weights.sum()

    def terms(self) -> list[tuple[int, Term]]:
        return [(owner, self.pool.terms[index]) for owner, index in self.model.chosen]

    def offer(self, terms: Iterable[Term], budget: Budget) -> None:
        """Add terms to the pool, as far as there is room and time."""
        rows, waiting = self.pool.table.shape[1], iter(terms)
        while not budget.is_spent and self.pool.values.size < _MOST_CELLS:
            batch, before = list(islice(waiting, _BATCH)), len(self.pool.terms)
            if not batch:
                break
            self.pool.extend(batch)
            budget.spend((len(self.pool.terms) - before) * (_WORK_PER_TERM + 25 * rows))

    def consider(self, terms: list[Term], budget: Budget) -> None:
        """Try these terms beside the chosen ones, and also in place of all of them."""
        known = len(self.pool.terms)
        self.pool.extend(terms)
        self.improve(budget)
        kept, logit = self.model, self.model.logit
        self.model = Model(Logit.constant(logit.truth, logit.weights))
        self.improve(budget, first=known)
        self.improve(budget)
        self.model = min(kept, self.model, key=self._ridge_free_length)

    def improve(
        self,
        budget: Budget,
        children: Callable[[Term], Iterable[Term]] | None = None,
        first: int = 0,
    ) -> None:
        """Add and drop terms until a few steps in a row have brought nothing.

        Each chosen term's `children` join the pool. Terms before the place `first` are passed over.
        """
        model, failures = self.model, 0
        visited = {frozenset(model.chosen)}
        parents: set[int] = set()
        while failures < _PATIENCE and not budget.is_spent:
            for _, index in model.chosen:
                if children and index not in parents and not budget.is_spent:
                    parents.add(index)
                    self.offer(children(self.pool.terms[index]), budget)
            trials = [self._pruned(trial) for trial in self._grown(model, visited, first)]
            cells = model.logit.design.size + len(model.logit.weights)
            screened = len(self.owners) * len(self.pool.terms) * cells // 30
            budget.spend(_WORK_PER_STEP + screened + cells * (150 + 2 * len(model.chosen)))
            if not trials:
                break
            model = min(trials, key=self._length)
            if self._length(model) < self._length(self.model) - 0.01:
                self.model = model = Model(model.logit.tuned(rounds=1), model.chosen)
                failures = 0
            else:
                failures += 1

    def _prices(self, places: list[int] | slice) -> np.ndarray:
        return self.pool.prices[places] + self._operation_price * self.pool.operations[places]

    def _length(self, model: Model) -> float:
        return model.logit.loss + self._prices([index for _, index in model.chosen]).sum()

    def _ridge_free_length(self, model: Model) -> float:
        """A length by which fits with different ridges can be compared."""
        return self._length(model) - model.logit.loss + model.logit.misfit

    def _grown(self, model: Model, visited: set[frozenset], first: int) -> list[Model]:
        """The model with each of its most promising new terms."""
        pool = self.pool
        gains = np.array([model.logit.gains(k, pool.values, pool.squares) for k in self.owners])
        profits = np.where(pool.sizes <= self._room, gains - self._prices(slice(None)), -np.inf)
        profits[:, :first] = -np.inf
        places = [index for _, index in model.chosen]
        for owner, index in model.chosen:
            profits[self.owners.index(owner), index] = -np.inf
            # Only differences between classes count, so one class can do without any term.
            if places.count(index) == model.logit.intercepts:
                profits[:, index] = -np.inf
        grown: list[Model] = []
        for flat in np.argsort(-profits, axis=None, kind="stable")[: 4 * _TRIALS].tolist():
            row, index = divmod(flat, len(pool.terms))
            chosen = (*model.chosen, (self.owners[row], index))
            is_new = frozenset(chosen) not in visited and profits[row, index] > -np.inf
            if is_new and len(grown) < _TRIALS:
                visited.add(frozenset(chosen))
                logit = model.logit.with_terms([self.owners[row]], pool.values[index])
                grown.append(Model(logit, chosen))
        return grown

    def _pruned(self, model: Model) -> Model:
        """Drop older terms that no longer pay, or for which their function has no room."""
        while len(model.chosen) > 1:
            owners, places = np.array(model.chosen).T
            profits = model.logit.worths() - self._prices(places)
            sizes = self.pool.sizes[places]
            is_crowded = np.bincount(owners, sizes)[owners] > self._room
            if is_crowded.any():
                profits = np.where(is_crowded, profits / sizes, np.inf)
            weakest = int(profits[:-1].argmin())
            if profits[weakest] > 0 and not is_crowded.any():
                break
            chosen = model.chosen[:weakest] + model.chosen[weakest + 1 :]
            smaller = Model(model.logit.without_term(weakest), chosen)
            if self._length(smaller) >= self._length(model) and not is_crowded.any():
                break
            model = smaller
        return model
