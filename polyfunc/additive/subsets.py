"""Choose terms for a quadratic loss: add, drop and exchange them by the sweep operator."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from polyfunc.additive.glm import whitener_of

_NEW = 1e-4  # the least share of a term's information that the chosen ones must lack
_LEAST_PROFIT = 0.01  # nats


class Offer(NamedTuple):
    """For each of the candidates, in the order of the Hessian.

    Attributes:
        prices: What it must gain, in nats, to stay. An intercept's is minus infinity.
        tolls: What it must gain to enter.
        signs: The sign that its coefficient must have, or 0.
        sizes, owners: Its nodes, and the score whose room they take.
    """

    prices: np.ndarray
    tolls: np.ndarray
    signs: np.ndarray
    sizes: np.ndarray
    owners: np.ndarray


class Subset:
    """Minimizes `c @ hessian @ c/2 - along @ c` plus prices. The first `chosen` are in at first."""

    def __init__(
        self, hessian: np.ndarray, along: np.ndarray, offer: Offer, chosen: int, room: float
    ) -> None:
        self._offer, self._room, self._information = offer, room, hessian.diagonal().copy()
        whole = np.block([[hessian, along[:, None]], [along, 0.0]])
        whitener = whitener_of(hessian[:chosen, :chosen])
        whitened = whitener @ whole[:chosen]
        swept = whole - whitened.T @ whitened
        swept[:chosen] = whitener.T @ whitened
        swept[:, :chosen] = swept[:chosen].T.copy()
        swept[:chosen, :chosen] = -whitener.T @ whitener
        self._swept = np.asfortranarray(swept)
        self.is_in = np.arange(len(along)) < chosen
        self._is_barred = np.zeros(len(along), bool)

    @property
    def coefficients(self) -> np.ndarray:
        """Those of the chosen terms."""
        return self._swept[:-1, -1][self.is_in]

    def improve(self, moves: int) -> None:
        """Make the best move, at most so many times."""
        for _ in range(moves):
            if not (self._drop() or self._add() or self._exchange()):
                break
        while self._drop():
            pass

    def _state(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each term's entry on the diagonal and in the last column, and its worth in nats."""
        pivots, lasts = self._swept.diagonal()[:-1], self._swept[:-1, -1]
        return pivots, lasts, lasts**2 / (2 * np.abs(pivots) + 1e-300)

    def _drop(self) -> bool:
        """One with the wrong sign, the least for its size where room lacks, or one that costs."""
        offer, (_, coefficients, worths) = self._offer, self._state()
        losses = np.where(self.is_in, worths - offer.prices, np.inf)
        if (is_wrong := self.is_in & (offer.signs * coefficients < 0)).any():
            weakest = int(is_wrong.argmax())
            self._is_barred[weakest] = True
        elif (is_crowded := np.isfinite(losses) & (self._room_left() < 0)).any():
            weakest = int(np.where(is_crowded, losses / offer.sizes.clip(1), np.inf).argmin())
        elif not losses[weakest := int(losses.argmin())] < -_LEAST_PROFIT:
            return False
        self._sweep(weakest)
        return True

    def _add(self) -> bool:
        pivots, slopes, worths = self._state()
        is_open = ~self.is_in & ~self._is_barred & (self._offer.signs * slopes >= 0)
        is_open &= (pivots > _NEW * self._information) & (self._offer.sizes <= self._room_left())
        profits = np.where(is_open, worths - self._offer.tolls, -np.inf)
        if not profits[best := int(profits.argmax())] > _LEAST_PROFIT:
            return False
        self._sweep(best)
        return True

    def _exchange(self) -> bool:
        offer, (pivots, lasts, worths) = self._offer, self._state()
        leavers = np.flatnonzero(self.is_in & np.isfinite(offer.prices))
        entrants = np.flatnonzero(~self.is_in & ~self._is_barred)
        if not (len(leavers) and len(entrants)):
            return False
        cross = self._swept[np.ix_(leavers, entrants)]
        shares = cross / -pivots[leavers, None]
        slopes, novelty = (
            lasts[entrants] + shares * lasts[leavers, None],
            pivots[entrants] + shares * cross,
        )
        profits = slopes**2 / (2 * np.abs(novelty) + 1e-300) - offer.tolls[entrants]
        profits += (offer.prices - worths)[leavers, None]
        freed = offer.sizes[leavers, None] * np.equal.outer(
            *(offer.owners[k] for k in (leavers, entrants))
        )
        is_open = (offer.sizes - self._room_left())[entrants] <= freed
        is_open &= (novelty > _NEW * self._information[entrants]) & (
            offer.signs[entrants] * slopes >= 0
        )
        leaver, entrant = divmod(int(np.where(is_open, profits, -np.inf).argmax()), len(entrants))
        if not (is_open[leaver, entrant] and profits[leaver, entrant] > _LEAST_PROFIT):
            return False
        self._sweep(leavers[leaver])
        self._sweep(entrants[entrant])
        return True

    def _room_left(self) -> np.ndarray:
        """In each candidate's score."""
        owners = self._offer.owners
        return self._room - np.bincount(owners, self._offer.sizes * self.is_in)[owners]

    def _sweep(self, term: int) -> None:
        """Take a term in, or out if it is in."""
        column = self._swept[:, term].copy()
        pivot = column[term]
        self._swept = blas.dger(-1 / pivot, column, column, a=self._swept, overwrite_a=True)
        self._swept[term] = self._swept[:, term] = column / abs(pivot)
        self._swept[term, term] = -1 / pivot
        self.is_in[term] ^= True
