"""LIN: linear regression on the inputs that F statistics select (Kiselev et al. 1997)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.fitter import EXACT_LOSS
from polyfunc.fitting.sample import Sample, commonest_levels
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, indicator, multiply
from polyfunc.language.program import Column, Level, Parameter, Program
from polyfunc.language.types import Type

_LEVEL = 0.05
_PERMUTATIONS = 199
_MOST_LEVELS = 64  # of one category, the commonest first
_COLLINEAR = 1e-11  # the share of a term's variance that must be new
_CELLS_AT_ONCE = 2**20
_MANY_ROWS, _OVERWHELMING = 5000, 1e-12


# Frees weighted vectors, along their last axis, of the correlation between rows.
Whitener = Callable[[np.ndarray], np.ndarray]


def stepwise(
    columns: list[Column], sample: Sample, seed: int, whitened: Whitener | None = None
) -> list[Program]:
    """The fitted linear programs along the path: the constant first, the selected one last.

    The term with the largest F statistic enters if, in 95% of the permutations of the residuals,
    no term's is as large. A term leaves when later ones make its own F test fail at 5%.
    """
    path: list[Program] = [Parameter(sample.mean)]
    terms = straight_terms(columns, sample)
    if not terms or sample.spread <= EXACT_LOSS:
        return path
    design, rng = _Design(terms, sample, whitened), np.random.default_rng(seed)
    model = design.fit([])
    visited: set[frozenset[int]] = set()
    while (entrant := _entrant(design, model, rng)) is not None:
        visited.add(frozenset(model.chosen))
        model = design.fit([*model.chosen, entrant])
        while (leaver := _leaver(model)) is not None:
            model = design.fit([term for term in model.chosen if term != leaver])
        if frozenset(model.chosen) in visited:
            break
        path.append(design.program(model))
    return path


def strongest_term(columns: list[Column], sample: Sample) -> Program:
    """The best linear program with one term, whether or not that term would pass the test."""
    terms = straight_terms(columns, sample)
    if not terms or sample.spread <= EXACT_LOSS:
        return Parameter(sample.mean)
    design = _Design(terms, sample)
    constant = design.fit([])
    best = int(design.explained(constant, constant.residuals[None]).argmax())
    return design.program(design.fit([best]))


def straight_terms(columns: list[Column], sample: Sample) -> list[Program]:
    """The columns that vary, and the indicators of the categories' commonest levels."""
    return [term for column in columns for term in _terms(column, sample)]


def _terms(column: Column, sample: Sample) -> list[Program]:
    values = sample.columns[column.index]
    if values.min() == values.max():
        return []
    if column.type is Type.NUMBER:
        return [column]
    if column.type is Type.BOOLEAN:
        return [indicator(column)]
    most = 1 if len(column.levels) == 2 else _MOST_LEVELS
    levels = commonest_levels(column, values, least_rows=2)[:most]
    return [indicator(call(standard.equals, column, Level(column, level))) for level in levels]


class _Model(NamedTuple):
    """A fit in the design's units. `cross` holds each chosen term's products with all terms."""

    chosen: list[int]
    cross: np.ndarray
    inverse: np.ndarray
    slopes: np.ndarray
    residuals: np.ndarray

    @property
    def loss(self) -> float:
        return float(self.residuals @ self.residuals) + EXACT_LOSS

    @property
    def freedom(self) -> int:
        return len(self.residuals) - len(self.chosen) - 1


class _Design:
    """The terms, centred, weighted and of unit length, so that no scale or offset matters."""

    def __init__(
        self, terms: list[Program], sample: Sample, whitened: Whitener | None = None
    ) -> None:
        self.terms, self.sample = terms, sample
        weights = sample.weights / sample.weights.max()
        self.intercept = weights / np.linalg.norm(weights)
        self.values = values = evaluate_all(terms, sample.columns)
        largest = np.abs(values).max(axis=1)
        values /= largest[:, None]
        centres = values @ self.intercept**2
        values -= centres[:, None]
        values *= self.intercept
        self._mean, self._target = sample.mean, sample.residuals(sample.mean)
        if whitened:  # generalized least squares has centres of its own
            ones, values, target = map(whitened, (self.intercept, values, self._target))
            shifts, shift = values @ ones / (ones @ ones), target @ ones / (ones @ ones)
            self.values = values = values - np.outer(shifts, ones)
            self.intercept, self._target = ones / np.linalg.norm(ones), target - shift * ones
            self._mean += shift * sample.unit / np.linalg.norm(sample.weights)
            centres += shifts
        lengths = np.linalg.norm(values, axis=1)
        values /= lengths[:, None]
        self._centres = centres * largest
        self._units = sample.unit / np.linalg.norm(sample.weights) / lengths / largest
        self._gram_rows: dict[int, np.ndarray] = {}

    def fit(self, chosen: list[int]) -> _Model:
        for term in set(chosen) - set(self._gram_rows):
            self._gram_rows[term] = self.values @ self.values[term]
        cross = np.array([self._gram_rows[term] for term in chosen]).reshape(-1, len(self.terms))
        inverse, values = np.linalg.inv(cross[:, chosen]), self.values[chosen]
        slopes, residuals = np.zeros(len(chosen)), self._target
        for _ in range(2):  # the second pass wins back the digits that a Gram matrix loses
            slopes += inverse @ (values @ residuals)
            residuals = self._target - slopes @ values
        return _Model(chosen, cross, inverse, slopes, residuals)

    def explained(self, model: _Model, targets: np.ndarray) -> np.ndarray:
        """For each target and term, the share that the term explains of what the model leaves.

        That is the squared partial correlation, which orders terms as their F statistics do.
        """
        regressions = model.inverse @ model.cross
        novelty = 1 - (regressions * model.cross).sum(axis=0)
        novelty[model.chosen] = 0
        products = targets @ self.values.T
        known = products[:, model.chosen]
        left = (targets**2).sum(axis=1) - (targets @ self.intercept) ** 2
        left -= (known @ model.inverse * known).sum(axis=1)
        gains = (products - known @ regressions) ** 2
        gains /= np.where(novelty > _COLLINEAR, novelty, np.inf)
        return gains / np.maximum(left, EXACT_LOSS)[:, None]

    def program(self, model: _Model) -> Program:
        slopes = model.slopes * self._units[model.chosen]
        intercept = self._mean - float(slopes @ self._centres[model.chosen])
        pairs = zip(slopes.tolist(), model.chosen, strict=True)
        terms = [multiply(Parameter(slope), self.terms[k]) for slope, k in pairs]
        is_rounding = np.linalg.norm(intercept * self.sample.unit_weights) ** 2 < EXACT_LOSS
        return add(*terms) if is_rounding else add(Parameter(intercept), *terms)


def _entrant(design: _Design, model: _Model, rng: np.random.Generator) -> int | None:
    """The best term to add, if it passes the randomized test."""
    if model.freedom < 2 or model.loss < 100 * EXACT_LOSS:
        return None
    shares = design.explained(model, model.residuals[None])[0]
    best, rows = int(shares.argmax()), len(model.residuals)
    # On a long table permutations are slow, and could not overturn so small an F test's p.
    p = special.betainc((model.freedom - 1) / 2, 0.5, max(1 - shares[best], 0.0))
    if rows > _MANY_ROWS and p * len(shares) < _OVERWHELMING:
        return best
    as_good, batch = 0, max(_CELLS_AT_ONCE // rows, 1)
    for done in range(0, _PERMUTATIONS, batch):
        copies = np.tile(model.residuals, (min(batch, _PERMUTATIONS - done), 1))
        by_chance = design.explained(model, rng.permuted(copies, axis=1)).max(axis=1)
        as_good += int((by_chance >= shares[best] * (1 - 1e-9)).sum())
        if 1 + as_good > _LEVEL * (1 + _PERMUTATIONS):
            return None
    return best


def _leaver(model: _Model) -> int | None:
    """The weakest term, if it fails its F test."""
    if not model.chosen:
        return None
    statistics = model.slopes**2 / model.inverse.diagonal() / model.loss * model.freedom
    weakest = int(statistics.argmin())
    fails = special.fdtrc(1, model.freedom, statistics[weakest]) > _LEVEL
    return model.chosen[weakest] if fails else None
