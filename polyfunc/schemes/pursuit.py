"""Sparse linear regression over the bank, for a sum of terms or a ratio of two sums."""

import math
from collections.abc import Sequence

import numpy as np

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.screen import ANYTHING, Screen, orthonormal_basis
from polyfunc.fitting.subsets import Subsets
from polyfunc.language.canonical import add, divide, multiply
from polyfunc.language.program import ONE, PARAMETER_COST, Parameter, Program
from polyfunc.settings import settings

_EXACT = 1e-11
_NUMERATOR, _DENOMINATOR = 0, 1


class _Pool:
    """The candidate columns of `target*Q = P`."""

    def __init__(self, columns: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
        self.table, self.weights = columns, weights
        self.target = weights * target
        self.terms: list[tuple[int, Program]] = []
        self.columns = np.empty((0, len(target)))
        self.centres: list[float] = []
        self._subsets = Subsets(self.columns, self.target, np.empty(0))
        self._seen: set[tuple[int, Program]] = set()

    def extend(self, terms: list[tuple[int, Program]]) -> None:
        new = [term for term in dict.fromkeys(terms) if term not in self._seen]
        self._seen.update(new)
        values = evaluate_all([program for _, program in new], self.table)
        below = np.array([side for side, _ in new], bool)[:, None]
        # Holding Q's weighted mean at 1 stops a fit from shrinking both P and Q to nothing.
        centres = (values @ self.target**2 / (self.target @ self.target))[:, None] * below
        columns = np.where(below, self.target * (centres - values), self.weights * values)
        lengths = np.linalg.norm(columns, axis=1)
        usable = np.flatnonzero((lengths > 0) & (lengths < math.inf))
        self.terms += [new[index] for index in usable]
        self.centres += centres[usable, 0].tolist()
        self.columns = np.vstack([self.columns, columns[usable]])

    def subsets(self, price: float) -> Subsets:
        costs = np.array([program.cost + PARAMETER_COST for _, program in self.terms])
        self._subsets.update(self.columns, price * costs)
        return self._subsets

    def program(self, chosen: list[int]) -> Program:
        lengths = np.linalg.norm(self.columns[chosen], axis=1)
        solution = np.linalg.lstsq(self.columns[chosen].T / lengths, self.target)[0] / lengths
        sides: tuple[list[Program], list[Program]] = ([], [])
        for index, coefficient in zip(chosen, solution.tolist(), strict=True):
            side, program = self.terms[index]
            sides[side].append(multiply(Parameter(coefficient), program))
        if not sides[_DENOMINATOR]:
            return add(*sides[_NUMERATOR])
        constant = Parameter(1 - float(solution @ np.array(self.centres)[chosen]))
        return divide(add(*sides[_NUMERATOR]), add(constant, *sides[_DENOMINATOR]))


def pursue(
    screen: Screen,
    columns: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    offered: Sequence[Program] = (),
    rational: bool = False,
    uses: int = ANYTHING,
    most: int | None = None,
) -> list[Program]:
    """The best program found for each number of terms. Those `offered` are the first choice."""
    pool = _Pool(columns, target, weights)
    pool.extend([(_NUMERATOR, program) for program in offered])
    chosen = list(range(len(pool.terms)))
    pool.extend([(_NUMERATOR, ONE)])
    if not pool.terms or not 0 < pool.target @ pool.target < math.inf:
        return []
    narrowed, most = screen.within(uses), min(most or settings.starts.terms, len(target) // 3)
    best, price = _grow(pool, chosen, narrowed, rational, most)
    sides = (_NUMERATOR, _DENOMINATOR) if rational else (_NUMERATOR,)
    basics = [program for program in screen.basics if program.uses | uses == uses]
    pool.extend([(side, program) for side in sides for program in basics[: settings.starts.basics]])
    _reconsider(best, pool.subsets(price), most)
    screen.work += narrowed.work + settings.work.pursued_term * len(pool.terms)
    return [pool.program(best[size]) for size in sorted(best)]


def _grow(
    pool: _Pool, chosen: list[int], screen: Screen, rational: bool, most: int
) -> tuple[dict[int, list[int]], float]:
    """Add terms while they pay. Return the subset of each size, and the last price of a nat."""
    best: dict[int, list[int]] = {}
    price, total = screen.price, pool.target @ pool.target
    for _ in range(most):
        basis = orthonormal_basis(pool.columns[chosen])
        fitted = (basis @ pool.target) @ basis
        residuals = pool.target - fitted
        if residuals @ residuals < _EXACT * total:
            break
        sites = np.array([pool.weights, fitted] if rational and chosen else [pool.weights])
        leads = screen.leads(sites, basis, residuals, keep=12)
        pool.extend([(lead.site, lead.program) for lead in leads])
        # A term must earn a share of what the earlier ones did, or odd terms win by a hair.
        gained = math.log(total / (residuals @ residuals))
        spent = 20 + sum(pool.terms[k][1].cost + 4 for k in chosen)
        price = max(screen.price, 0.4 * gained / spent)
        subsets = pool.subsets(price)
        grown = subsets.grow(chosen)
        if len(chosen) > 2 and subsets.score(grown) >= subsets.score(chosen):
            break
        chosen = best[len(grown)] = grown
    return best, price


def _reconsider(best: dict[int, list[int]], subsets: Subsets, most: int) -> None:
    """Undo greedy mistakes, by a beam search and then by removing terms one at a time."""
    for found in subsets.beam(most, settings.starts.beam):
        best[len(found)] = min(found, best.get(len(found), found), key=subsets.score)
    chosen = best[max(best)] if best else []
    while chosen:
        size = len(chosen)
        rival = subsets.exchange(best.get(size, chosen))
        chosen = best[size] = min(chosen, rival, key=subsets.score)
        chosen = subsets.shrink(chosen) if size > 1 else []
