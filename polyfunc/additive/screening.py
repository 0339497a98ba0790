"""Find the few terms that a score is most in want of, by the score test."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from polyfunc.additive.factors import Axis, Shape
from polyfunc.additive.glm import Glm, whitener_of
from polyfunc.additive.vocabulary import Term, Vocabulary, product
from polyfunc.settings import settings

_NEW = 1e-4  # the least share of a term's information that single precision can tell from none
_PER_PAIR = 2  # products of the same columns


class Screen:
    """The score test for new terms of one of a fit's scores, with its own terms refitted."""

    def __init__(self, glm: Glm, score: int) -> None:
        self._ridge = glm.ridge
        own, weights = glm.design[glm.owners == score], glm.slopes.own(score)
        # In units of a row's information, so that single precision holds any scale of target.
        self._unit = float(weights.mean()) or 1.0
        weighted = own * weights
        prior = np.diag(np.r_[1e-9 * self._unit, np.full(len(own) - 1, glm.ridge)])
        whitener = whitener_of(weighted @ own.T + prior)
        self._residuals = (glm.slopes.residuals[score] / np.sqrt(self._unit)).astype(np.float32)
        self._weights = (weights / self._unit).astype(np.float32)
        self._basis = (whitener @ weighted / np.sqrt(self._unit)).astype(np.float32)
        self._own = (whitener @ own * np.sqrt(self._unit)).astype(np.float32)
        self._chosen = glm.coefficients[glm.owners == score][1:], own[1:]

    def gains(self, values: np.ndarray, squares: np.ndarray | None = None) -> np.ndarray:
        """By how much each row of values, as a term, would lower the loss."""
        shared = values @ self._basis.T
        whole = (values * values if squares is None else squares) @ self._weights
        novelty = np.maximum(whole - np.einsum("tk,tk->t", shared, shared), _NEW * whole)
        return (values @ self._residuals) ** 2 / (novelty + self._ridge / self._unit) / 2

    def inflations(self, values: np.ndarray) -> np.ndarray:
        """How much noisier than the family expects the rows are that decide each term.

        Each row's residual is that of a fit with the term but without the row. So a term that hangs
        on a few wild rows must gain many times its price.
        """
        novel = values - values @ self._basis.T @ self._own
        squares, ridge = novel * novel, self._ridge / self._unit
        information = (squares @ self._weights + ridge)[:, None]
        residuals = (
            self._residuals
            - novel * self._weights * (novel @ self._residuals)[:, None] / information
        )
        residuals /= np.maximum(1 - squares * self._weights / information, 0.01)
        return np.maximum(((squares * residuals**2).sum(axis=1) + ridge) / information[:, 0], 1)

    def product_gains(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """About the same for every product of two centred rows, which is nearly new to the fit."""
        along = (left * self._residuals) @ right.T
        whole = (left * left * self._weights) @ (right * right).T
        return along**2 / (whole + self._ridge / self._unit) / 2

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - (values @ self._weights / self._weights.sum())[:, None]

    def groupings(self, axis: Axis, is_of_axis: list[bool]) -> Iterator[Term]:
        """Ways to part a category into the levels with high effects and those with low ones."""
        codes, (coefficients, design) = axis.values.astype(int), self._chosen
        effects = coefficients[is_of_axis] @ design[is_of_axis] * np.sqrt(self._unit)
        totals = np.bincount(codes, self._residuals + self._weights * effects)
        weights = np.bincount(codes, self._weights)
        present = np.flatnonzero(axis.counts)
        # A rare level is drawn to the middle, as its own estimate would be.
        order = present[np.argsort((totals / (weights + 1))[present], kind="stable")].tolist()
        cuts = np.linspace(2, len(order) - 2, min(len(order) - 3, settings.growth.groupings))
        for cut in np.unique(cuts.round().astype(int)):
            yield (axis.factor(Shape.LEVELS, *sorted(min(order[:cut], order[cut:], key=len))),)


class Candidates:
    """Proposes terms. It keeps the values of those that every round tries."""

    def __init__(self, vocabulary: Vocabulary, is_linear: bool) -> None:
        self.vocabulary, self._is_linear = vocabulary, is_linear
        self._terms: list[Term] = []
        self._values = self._squares = np.empty((0, vocabulary.table.shape[1]), np.float32)
        self._bent: set[int] = set()
        self._keep(vocabulary.straight + vocabulary.admitted(vocabulary.found))

    def __call__(
        self, screen: Screen, chosen: Sequence[Term], with_products: bool, breadth: float
    ) -> dict[Term, float]:
        """Terms with their gains. `breadth` scales how many products are tried."""
        if self._is_linear:
            return dict(zip(self._terms, screen.gains(self._values).tolist(), strict=True))
        vocabulary = self.vocabulary
        known = screen.gains(self._values, self._squares)
        axes = self._likeliest(chosen, known)
        most = max(settings.growth.bent_cells // vocabulary.table.shape[1], 1)
        if fresh := [axis for axis in axes[:most] if axis.column.index not in self._bent]:
            self._bent |= {axis.column.index for axis in fresh}
            self._keep(vocabulary.admitted((f,) for axis in fresh for f in axis.bends()))
            known = screen.gains(self._values, self._squares)
        terms = [other for term in chosen for other in vocabulary.neighbors(term)]
        for axis in (
            axis for axis in axes if axis.column.levels and np.count_nonzero(axis.counts) > 3
        ):
            terms += screen.groupings(
                axis, [len(t) == 1 and t[0].column == axis.column for t in chosen]
            )
        if with_products:
            terms += self._products(screen, chosen, axes, breadth)
        terms = vocabulary.admitted(terms)
        gains = np.r_[known, screen.gains(vocabulary.values(terms))]
        return dict(zip(self._terms + terms, gains.tolist(), strict=True))

    def _keep(self, terms: list[Term]) -> None:
        values = self.vocabulary.values(terms)
        self._terms += terms
        self._values = np.vstack([self._values, values])
        self._squares = np.vstack([self._squares, values * values])

    def _likeliest(self, chosen: Sequence[Term], gains: np.ndarray) -> list[Axis]:
        """The columns that are in use, and then the others by their best term."""
        ranked = [*chosen, *(self._terms[k] for k in np.argsort(-gains, kind="stable"))]
        places = dict.fromkeys(factor.column.index for term in ranked for factor in term)
        return [self.vocabulary.axes[place] for place in places if place in self.vocabulary.axes]

    def _products(
        self, screen: Screen, chosen: Sequence[Term], axes: list[Axis], breadth: float
    ) -> Iterator[Term]:
        """The best products of a term or a column with one more factor, in their several forms."""
        vocabulary, tuned = self.vocabulary, settings.growth
        axes = axes[: max(round(breadth * tuned.partners), 2)]
        used = [(factor,) for term in chosen for factor in term]
        right = vocabulary.admitted(
            [*map(vocabulary.zeroed, used), *((f,) for a in axes for f in a.partners())]
        )
        short = [term for term in chosen if len(term) < settings.prices.most_columns]
        left = vocabulary.admitted(map(vocabulary.zeroed, [*short, *used]))[: tuned.parents]
        left = vocabulary.admitted([*left, *((f,) for a in axes for f in a.partners()[:1])])
        left += [term for term in right if term not in left][: max(tuned.parents - len(left), 0)]
        if not (left and right):
            return
        gains = screen.product_gains(*(screen.centred(vocabulary.values(t)) for t in (left, right)))
        gains -= np.add.outer(*([vocabulary.form_price(t) for t in side] for side in (left, right)))
        count = max(round(breadth * tuned.products), 4)
        for term in islice(self._distinct(left, right, gains), count):
            yield term
            for other in vocabulary.kin(term):
                yield other
                yield from vocabulary.kin(other) if len(term) == 2 else ()

    def _distinct(self, left: list[Term], right: list[Term], gains: np.ndarray) -> Iterator[Term]:
        """The best first, but few of the same columns."""
        taken: dict[tuple[int, ...], int] = {}
        for flat in np.argsort(-gains, axis=None, kind="stable")[
            : 20 * settings.growth.products
        ].tolist():
            term = product(*left[flat // len(right)], *right[flat % len(right)])
            columns = tuple(factor.column.index for factor in term)
            if taken.get(columns, 0) < _PER_PAIR and len({*columns}) == len(columns):
                taken[columns] = taken.get(columns, 0) + 1
                yield term
