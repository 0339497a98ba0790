"""The linear mixed model that stands for a program with constants for each level, near its fit.

Each such constant is Gaussian across the levels, independently of the others (Lindstrom and Bates
1990). A level's rows tell only of its own values and of the population's, so the normal equations
are one small block for each level and a border. All the work is linear in the levels.
"""

from functools import cached_property

import numpy as np

from polyfunc.fitting.fitter import EXACT_LOSS
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Lookup, Program
from polyfunc.model.likelihood import Likelihood
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants, effective_count

_ROUNDING = 1e-13  # of the normal equations
_WIDEST = 1e13  # a prior's variance over that of a level's estimate; more would be rounded away
_RATIOS = np.geomspace(0.1, 1e9, 21)  # the same, as the score test tries them


def noise_variance(
    likelihood: Likelihood, rows: Sample, predicted: np.ndarray, constants: int
) -> float:
    """That of the residuals of these working rows."""
    if likelihood.has_known_scale:
        return np.float64(rows.unit) ** -2
    residuals = likelihood.whitened(rows, rows.residuals(predicted))
    freedom = int(np.count_nonzero(rows.weights)) - constants
    return np.float64(residuals @ residuals + rows.resolution + EXACT_LOSS) / max(freedom, 1)


class MixedModel:
    """Arrays run over the levels, then over the lookups, then over all the constants.

    A level's *effects* are its departures from the population, in units that give them the
    variance of the noise. Levels of one tier count as one level.

    Attributes:
        places: Where the lookups are among the `constants`.
        scales: What turns each lookup's effects into departures: its spread over the noise.
        slopes: The weighted Jacobian of the constants, transposed, with the effects held.
        inverses: The covariance of a level's effects, given the population, over `variance`.
        gains: How far they fall when each of the population's constants rises.
    """

    def __init__(
        self,
        program: Program,
        likelihood: Likelihood,
        sample: Sample,
        predicted: np.ndarray,
        category: Column | None = None,
    ) -> None:
        """A program without lookups needs the `category` whose levels are in question."""
        rows = likelihood.working(sample, predicted)
        self.constants = constants = Constants(program)
        self.lookups = [node for node in constants.nodes if isinstance(node, Lookup)]
        self.places = np.flatnonzero([isinstance(node, Lookup) for node in constants.nodes])
        category = category or self.lookups[0].column
        self.tiers = self.lookups[0].tiers if self.lookups else np.arange(len(category.levels))
        _, firsts = np.unique(self.tiers, return_index=True)
        self._codes, levels = self.tiers[rows.columns[category.index].astype(np.intp)], len(firsts)
        self.variance = noise_variance(likelihood, rows, predicted, effective_count(program))
        self._residuals = rows.residuals(predicted)
        self.slopes = constants.slopes(constants.values, rows.columns, rows.unit_weights)

        # Each level's J'J, and its J'r.
        products = self.slopes[:, None] * np.vstack([self.slopes, self._residuals])
        sums = [np.bincount(self._codes, each, levels) for each in products.reshape(-1, len(rows))]
        totals = np.transpose(sums).reshape(levels, len(constants), len(constants) + 1)
        self._grams, self._scores = totals[..., :-1], totals[..., -1]

        information = np.einsum("gkk->k", self._grams)[self.places] / levels + np.finfo(float).tiny
        ratios = np.array([node.spread for node in self.lookups]) ** 2 * information / self.variance
        ratios = np.where(ratios > 0, ratios, settings.levels.first_ratio)
        self.scales = np.sqrt(ratios.clip(1 / _WIDEST, _WIDEST)) / np.sqrt(information)
        departures = np.array([node.values[firsts] - node.value for node in self.lookups])
        self.effects = departures.reshape(-1, levels).T / self.scales
        self._borders = self.scales[:, None] * self._grams[:, self.places]
        self._blocks = self._borders[:, :, self.places] * self.scales + np.eye(len(self.places))
        self.inverses = np.linalg.inv(self._blocks)
        self.gains = self.inverses @ self._borders

    @property
    def cost(self) -> float:
        """The nats that the levels' values take: what makes a likelihood the marginal one."""
        narrowing = np.linalg.slogdet(self._blocks)[1].sum()
        return float(narrowing + sum(node.freedom for node in self.lookups)) / 2

    @cached_property
    def marginal_slopes(self) -> np.ndarray:
        """The Jacobian of the population's constants, transposed, as the effects follow them.

        After the rows come the priors of the effects.
        """
        own = self.slopes[self.places] * self.scales[:, None]
        slopes = self.slopes - np.einsum("ki,ikp->pi", own, self.gains[self._codes])
        return np.hstack([slopes, self.gains.reshape(-1, len(slopes)).T])

    def step(self, damping: float) -> tuple[np.ndarray, np.ndarray]:
        """The Levenberg-Marquardt step of the population's constants, and that of the effects."""
        pulls = self.scales * self._scores[:, self.places] - self.effects
        blocks = self._blocks * (1 + damping * np.eye(len(self.places)))
        gains = np.linalg.solve(blocks, np.dstack([self._borders, pulls]))
        gains, alone = gains[..., :-1], gains[..., -1]
        gradient = self._scores.sum(axis=0) - np.einsum("gkp,gk->p", self._borders, alone)
        # The Schur complement of the blocks.
        total = self._grams.sum(axis=0)
        reduced = total - np.einsum("gkp,gkq->pq", self._borders, gains)
        shift = _inverse(reduced + damping * np.diag(total.diagonal())) @ gradient
        return shift, alone - gains @ shift

    def freedoms(self) -> np.ndarray:
        """For each lookup, how many of its values the rows determine, apart from their mean."""
        covariance = _inverse(self.marginal_slopes @ self.marginal_slopes.T)
        shared = ((self.gains @ covariance) * self.gains).sum(axis=2)
        return (1 - np.einsum("gkk->gk", self.inverses) - shared).sum(axis=0).clip(_ROUNDING)

    def score_tests(self) -> np.ndarray:
        """For each constant, about how many nats a value for each level would gain."""
        information = np.einsum("gkk->gk", self._grams) - (self._borders * self.gains).sum(axis=1)
        information = information.clip(0)
        priors = _RATIOS[:, None, None] / (information.mean(axis=0) + 1e-290)
        widening = 1 + priors * information
        explained = (priors * self._scores**2 / widening).sum(axis=1)
        total = self._residuals @ self._residuals + (self.effects**2).sum() + EXACT_LOSS
        left = (1 - explained / total).clip(_ROUNDING)
        return -(len(self._codes) * np.log(left) + np.log(widening).sum(axis=1)).min(axis=0) / 2


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Of normal equations, in the directions that they determine."""
    sizes = np.sqrt(np.abs(matrix.diagonal())) + 1e-150
    scales = np.outer(sizes, sizes)
    values, axes = np.linalg.eigh(matrix / scales)
    kept = values > _ROUNDING
    return axes[:, kept] / values[kept] @ axes[:, kept].T / scales
