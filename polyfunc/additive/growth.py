"""Choose the terms of an additive model, in rounds: screen, select on a quadratic, and refit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from heapq import nlargest
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from polyfunc.additive.families import Family
from polyfunc.additive.glm import Glm, information
from polyfunc.additive.screening import Candidates, Screen
from polyfunc.additive.subsets import Offer, Subset
from polyfunc.additive.vocabulary import Term, Vocabulary, is_straight, size_of
from polyfunc.runtime.budget import Budget
from polyfunc.settings import settings

_MOST_MARKUPS = 20
_REQUIRED = -1e3  # the price of a term that the user demands
_FIRST_MOVES = 12  # for each score
_ROUNDS_WITHOUT_PRODUCTS = 2
_COMPARED_ROWS = 2000


def markups(constants: int) -> list[float]:
    """The multiples of the prices at which a front's smaller models are chosen.

    A model with many constants is slow to refit, and gets fewer.
    """
    stride = 1 + constants // settings.growth.many_constants
    return [settings.growth.markup**step for step in range(stride, _MOST_MARKUPS, stride)]


class Model(NamedTuple):
    """A fit, with the term of each row of its design after the intercepts."""

    glm: Glm
    terms: tuple[Term, ...] = ()

    def of_score(self, score: int) -> list[Term]:
        """Its terms, in the order of the design."""
        owners = self.glm.owners[self.glm.intercepts :]
        return [term for term, owner in zip(self.terms, owners, strict=True) if owner == score]

    def only(self, is_kept: np.ndarray) -> Model:
        """With just the marked terms, not yet refitted."""
        glm, rows = self.glm, np.r_[np.ones(self.glm.intercepts, bool), is_kept]
        parts = {name: getattr(glm, name)[rows] for name in ("design", "owners", "coefficients")}
        return Model(replace(glm, **parts), tuple(compress(self.terms, is_kept)))


class Growth:
    """The best model so far, by its loss plus the prices of its terms.

    Attributes:
        is_cut_off: Whether `max_size` has kept out a term that would pay.
    """

    def __init__(
        self,
        family: Family,
        vocabulary: Vocabulary,
        max_size: float = math.inf,
        is_linear: bool = False,
    ) -> None:
        self.vocabulary, self._candidates = vocabulary, Candidates(vocabulary, is_linear)
        self.model = Model(Glm.constant(family))
        self._room = min(max_size, settings.growth.largest) - 2  # less the sum and its constant
        self._spread = self.model.glm.misfit * self.model.glm.family.dispersion
        self._traits = cache(lambda t: (vocabulary.form_price(t), size_of(t), is_straight(t)))
        self._moves, self.is_cut_off = _FIRST_MOVES, False

    def run(self, budget: Budget) -> Self:
        """Which terms deserve a limited room shows only beside the others, so it first has more."""
        constant = self.model
        if self._spread > 0:
            self._rounds(budget, settings.growth.largest + settings.prices.longest)
            sizes = (
                sum(map(size_of, self.model.of_score(k))) for k in range(self.model.glm.intercepts)
            )
            self.is_cut_off = max(sizes) > self._room
        if self.is_cut_off:
            self.model = self.pruned(1.0)
            self.model = self.model._replace(glm=self.model.glm.tuned())
            self._rounds(budget, self._room)
        if not self._is_related():
            self.model, self.is_cut_off = constant, False
        return self

    def _is_related(self) -> bool:
        """Whether there is any relation is decided apart, at the full odds against finding one."""
        glm, vocabulary = self.model.glm, self.vocabulary
        # As in AICc, a constant is luckier where few rows are to spare.
        spare = max(1 - (glm.freedom + 2) / (len(glm.family) * glm.intercepts), 0.01)
        luck = glm.freedom / spare + sum(map(vocabulary.form_price, self.model.terms))
        offered, taken = len(vocabulary.straight), sum(map(is_straight, self.model.terms))
        choices = max(math.comb(offered, min(taken // glm.intercepts, offered)), offered, 1)
        doubt = settings.prices.relation + math.log(choices)
        gain = self._spread / glm.family.dispersion - glm.misfit
        if not glm.family.has_known_scale:  # an overfit's own noise would flatter it
            left = max(glm.misfit, 1e-12 * abs(gain), 1e-300)
            gain = len(glm.family) / 2 * math.log1p(max(gain, 0) / left)
        is_required = not vocabulary.required.isdisjoint(self.model.terms)
        return is_required or luck + doubt < gain

    def _rounds(self, budget: Budget, room: float) -> None:
        """Until one gains next to nothing. Only a time limit cuts them short."""
        for done in range(settings.growth.rounds):
            with_products = done >= _ROUNDS_WITHOUT_PRODUCTS or self.is_cut_off
            gain = self._round(with_products, room)
            is_done = (
                with_products and gain < settings.growth.least_gain * self.model.glm.intercepts
            )
            if is_done or budget.is_overdue():
                break

    def prices(self, terms: Sequence[Term]) -> np.ndarray:
        """A term must beat its luck, and be worth reading: many rows make trifles significant."""
        glm, tuned = self.model.glm, settings.prices
        used = sum(map(is_straight, self.model.terms)) / glm.intercepts
        crowding = math.log((max(len(self.vocabulary.straight) - used, 0) + 1) / (used + 1))
        straight = tuned.straight + tuned.crowding * crowding
        spread = self._spread / glm.family.dispersion
        left = glm.misfit / spread if spread else 1.0
        if glm.family.has_known_scale:
            caution = min(max(tuned.of_classes * left, tuned.of_sure_classes), 1.0)
            node = least = tuned.rule_node * left
        else:
            caution = (tuned.of_structure + tuned.of_noise * left) * (
                1 + tuned.few_rows / len(glm.family)
            )
            straight *= tuned.leniency
            node = min(tuned.node * left, tuned.dearest_node)
            least = max(node, tuned.cheapest_node)
        unit = spread / max(glm.intercepts - 1, 1)

        def price(term: Term) -> float:
            if term in self.vocabulary.required:
                return _REQUIRED
            form, size, is_plain = self._traits(term)
            if is_plain:
                return max(straight + form, unit * node * size)
            return max(tuned.straight + caution * form, unit * least * size)

        return np.array(list(map(price, terms)))

    def length(self, model: Model) -> float:
        return model.glm.loss + float(self.prices(model.terms).sum())

    @property
    def link(self) -> str:
        return self.model.glm.family.link

    def smaller(self, budget: Budget) -> Iterator[Model]:
        """Ever fewer of its terms, as prices rise, for as long as there is time."""
        count = len(self.model.terms)
        for markup in markups(count):
            if not count or budget.is_overdue():
                return
            if len((model := self.pruned(markup)).terms) < count:
                count = len(model.terms)
                yield model

    def pruned(self, markup: float) -> Model:
        """The model without the terms that are not worth so many times their price."""
        choice = self._choice([], [], self.model.glm.design[:0], np.empty(0), markup)
        return choice.made(0, self._room)

    def _round(self, with_products: bool, room: float) -> float:
        """What it gained. Where the quadratic misleads, fewer moves are made."""
        before, choice = self.length(self.model), self._choice(*self._shortlist(with_products))
        moves = self._moves * self.model.glm.intercepts
        while moves:
            model = choice.made(moves, room)
            if model is self.model:
                break
            if (gain := before - self.length(model)) > 0:
                self.model, self._moves = model._replace(glm=model.glm.tuned()), 2 * self._moves
                return gain
            moves //= 4
        return 0.0

    def _choice(
        self,
        terms: list[Term],
        owners: list[int],
        values: np.ndarray,
        inflations: np.ndarray,
        markup: float = 1.0,
    ) -> _Choice:
        """That among the model's terms and these new ones."""
        glm, terms = self.model.glm, [*self.model.terms, *terms]
        blank = np.zeros(glm.intercepts)
        prices = np.r_[blank - np.inf, markup * self.prices(terms)]
        offer = Offer(
            prices,
            np.maximum(prices, prices * np.r_[np.ones(len(glm.design)), inflations]),
            np.r_[blank, [self.vocabulary.sign(term) for term in terms]],
            np.r_[blank, list(map(size_of, terms))],
            np.r_[glm.owners, owners].astype(int),
        )
        return _Choice(self.model, terms, np.vstack([glm.design, values]), offer)

    def _shortlist(
        self, with_products: bool
    ) -> tuple[list[Term], list[int], np.ndarray, np.ndarray]:
        """New terms, with their scores, their values and their inflations."""
        glm, breadth = self.model.glm, self.model.glm.intercepts**-0.5
        count = max(round(settings.growth.shortlist * breadth**1.4), 1)
        terms: list[Term] = []
        owners: list[int] = []
        values, inflations = [], []
        for score in range(glm.intercepts):
            screen, chosen = Screen(glm, score), self.model.of_score(score)
            gains = self._candidates(screen, chosen, with_products, breadth)
            for term in chosen:
                gains.pop(term, None)
            # A term that is near a chosen one may take its place, and then need only be better.
            near = {other for term in chosen for other in self.vocabulary.neighbors(term)}
            prices = self.prices(list(gains)) * [0.3 if term in near else 1 for term in gains]
            profits = dict(zip(gains, np.array([*gains.values()]) - prices, strict=True))
            best = nlargest(count, profits, key=profits.__getitem__)
            own = self.vocabulary.values(best)
            is_new = _are_new(own, glm.design[glm.owners == score])
            terms += compress(best, is_new)
            owners += [score] * int(is_new.sum())
            values.append(own[is_new])
            inflations.append(screen.inflations(values[-1]))
        return terms, owners, np.vstack(values), np.concatenate(inflations)


def _are_new(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Marks the terms that repeat no earlier one. Under a ridge, a copy would seem to help."""
    rows = np.vstack([chosen, values])[:, :: 1 + values.shape[1] // _COMPARED_ROWS]
    units = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    return ~np.tril(np.abs(units @ units.T) > 1 - 1e-6, -1).any(axis=1)[len(chosen) :]


class _Choice:
    """The loss near a model, as a quadratic in the coefficients of its terms and of new ones."""

    def __init__(self, model: Model, terms: list[Term], design: np.ndarray, offer: Offer) -> None:
        self._model, self._terms, self._design, self._offer = model, terms, design, offer
        glm = model.glm
        hessian = information(design, offer.owners, glm.slopes)
        self._along = np.einsum("tr,tr->t", design, glm.slopes.residuals[offer.owners])
        self._along += hessian[:, : len(glm.design)] @ glm.coefficients
        self._hessian = hessian + np.diag(glm.precisions(hessian))

    def made(self, moves: int, room: float) -> Model:
        """The model after so many moves."""
        glm, offer = self._model.glm, self._offer
        subset = Subset(self._hessian, self._along, offer, len(glm.design), room)
        subset.improve(moves)
        kept = np.flatnonzero(subset.is_in)
        if kept.tolist() == list(range(len(glm.design))):
            return self._model
        chosen = replace(glm, design=self._design[kept], owners=offer.owners[kept])
        held = np.pad(glm.coefficients, (0, len(self._design) - len(glm.design)))[kept]
        starts = (replace(chosen, coefficients=start) for start in (subset.coefficients, held))
        terms = tuple(self._terms[k - glm.intercepts] for k in kept[glm.intercepts :])
        return Model(min(starts, key=lambda start: start.loss).fitted(), terms)
