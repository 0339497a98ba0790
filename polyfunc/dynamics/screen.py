"""The score test in the weak form: which terms would help an equation, known without fitting any.

A term's values are integrated over each step and whitened as the residuals are. That gives its
column of the Jacobian of the whole path, so no measurement is ever differentiated.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from polyfunc.dynamics.criterion import Entry
from polyfunc.dynamics.terms import Equation, Term
from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.screen import orthonormal_basis
from polyfunc.kernels import paths
from polyfunc.kernels.beam import LEAST_NOVELTY, beam_search
from polyfunc.language.program import Lookup, Parameter, Program
from polyfunc.runtime.budget import Meter
from polyfunc.settings import settings

_RIDGE = 1e-13
_FREQUENCIES = 300
_WORK_PER_CALL = 130_000


class Proposal(NamedTuple):
    """An equation, and by how many nats it should lengthen the root."""

    change: float
    equation: Equation


class Screen:
    """A root system, linearized along its path.

    Attributes:
        evidence: The nats that a fall of one in the logarithm of the loss is worth.
        places: For each term of each equation, where its constants are among the `slopes`.
    """

    def __init__(self, root: Entry, temper: float, meter: Meter) -> None:
        self.root, self.meter, fit = root, meter, root.fit
        self._steps, self._mesh = steps, mesh = fit.linearized(), fit.mesh
        self._table = np.hstack([mesh.nodes, mesh.middles])
        self._band, whitened, _ = paths.whiten(steps, mesh.steps, fit.weights.data, fit.path)
        # A step that ends on no measurement tells nothing by itself.
        self._telling = np.flatnonzero(
            np.isfinite(mesh.measured[:, 1:]).any(axis=0) & (mesh.steps > 0)
        )
        self._rows = (self._telling[:, None] * len(fit.path) + np.arange(len(fit.path))).ravel()
        self.slopes, self.residuals = whitened[self._rows, :-1].T, whitened[self._rows, -1]
        self.evidence = temper * mesh.runs.freedom / 2
        slots = iter(fit.unknowns.constants.slots.tolist())
        self.places = [
            [[next(slots) for _ in range(1 + len(term.body.parameters))] for term in equation]
            for equation in root.equations
        ]

    def offer(self, bodies: list[Program]) -> None:
        """Evaluate the terms to be screened."""
        self.bodies = bodies
        self.values = np.ascontiguousarray(evaluate_all(bodies, self._table).T)
        self.meter.work += 10 * _WORK_PER_CALL + 3000 * len(bodies) + 6 * self.values.size

    def columns(self, place: int, values: np.ndarray) -> np.ndarray:
        """A row for each term whose values are a column of these, in the equation at this place."""
        mesh = self._mesh
        row = len(mesh.runs.kinematics) + place
        self.meter.work += _WORK_PER_CALL + 3 * len(self._band) * values.shape[1]
        return paths.weak_form(self._steps[4], mesh.steps, self._band, row, values)[self._rows].T

    def best_wave(self, place: int) -> tuple[float, float]:
        """The frequency and the phase of the sine of time that would help an equation most."""
        runs = self._mesh.runs
        times = self._table[runs.time.index]
        highest = min(math.pi / 2 / runs.interval, _FREQUENCIES * math.pi / 2 / np.ptp(times))
        frequencies = np.linspace(0, highest, _FREQUENCIES // 2 + 1)[2:]
        angles = times[:, None] * frequencies
        basis = orthonormal_basis(self.slopes)
        waves = self.columns(place, np.hstack([np.sin(angles), np.cos(angles)]))
        waves = (waves - waves @ basis.T @ basis).reshape(2, len(frequencies), -1).swapaxes(0, 1)
        grams, along = waves @ waves.mT, waves @ self.residuals
        grams += _RIDGE * np.eye(2) * (grams.max(axis=(1, 2), keepdims=True) + 1e-200)
        amplitudes = np.linalg.solve(grams, along[..., None])[..., 0]
        best = int(np.nan_to_num((amplitudes * along).sum(axis=1)).argmax())
        self.meter.work += 25 * angles.size
        return float(frequencies[best]), math.atan2(amplitudes[best, 1], amplitudes[best, 0])

    def differing(self) -> list[tuple[int, int]]:
        """The few terms, by equation and place, whose coefficients seem most to differ by run."""
        mesh, gains = self._mesh, {}
        codes = np.repeat(
            mesh.runs.codes[mesh.places[self._telling].astype(int)], len(mesh.measured)
        )
        chance = len(np.unique(codes)) / 2
        for place, terms in enumerate(self.places):
            for index, (first, *_) in enumerate(terms):
                along, squares = (
                    np.bincount(codes, self.slopes[first] * each)
                    for each in (self.residuals, self.slopes[first])
                )
                share = np.sum(along**2 / squares.clip(1e-300)) / (self.residuals @ self.residuals)
                if share * self.evidence > chance:
                    gains[place, index] = share
        return sorted(gains, key=gains.__getitem__)[-2:]


class Regression:
    """One equation as a linear regression on the terms, with the other equations refitted.

    After the terms come the *bends*: the slopes of the present terms on their inner constants.
    """

    def __init__(self, screen: Screen, place: int, costs: np.ndarray) -> None:
        self.screen, fit, own = screen, screen.root.fit, screen.places[place]
        self.equation, coefficients = screen.root.equations[place], [first for first, *_ in own]
        is_elsewhere = np.ones(len(screen.slopes), bool)
        is_elsewhere[[slot for term in own for slot in term]] = False
        for terms in screen.places[:place] + screen.places[place + 1 :]:
            is_elsewhere[[slot for term in terms for slot in term]] = True
        bends = screen.slopes[[slot for _, *inner in own for slot in inner]]
        columns = np.vstack([screen.columns(place, screen.values), bends])
        whole = np.einsum("ij,ij->i", columns, columns)
        columns[~(whole < math.inf)] = 0.0
        target = screen.residuals + fit.values[coefficients] @ screen.slopes[coefficients]

        basis = orthonormal_basis(screen.slopes[is_elsewhere])
        columns -= (columns @ basis.T) @ basis
        target -= (basis @ target) @ basis
        squares = np.einsum("ij,ij->i", columns, columns)
        is_usable = squares > LEAST_NOVELTY * whole
        self.lengths = np.where(is_usable, np.sqrt(squares), math.inf)
        self.scale = float(np.linalg.norm(target)) or 1.0
        self.units, self.target = columns / self.lengths[:, None], target / self.scale
        self.gram, self.along = self.units @ self.units.T, self.units @ self.target
        screen.meter.work += 3 * _WORK_PER_CALL + columns.size * (8 + len(columns) // 40)

        places = {body: index for index, body in enumerate(screen.bodies)}
        self.present = [places[term.body] for term in self.equation]
        ends = (len(costs) + np.cumsum([0, *(len(term) - 1 for term in own)])).tolist()
        self.bends = dict(zip(self.present, (range(*pair) for pair in pairwise(ends)), strict=True))
        self.costs = np.r_[costs, np.zeros(len(bends))] + settings.systems.digits
        self.is_offered = is_usable & (np.arange(len(columns)) < len(costs))
        self.floor = fit.weights.floor / self.scale / self.scale + 1e-14
        self.start = self._length(self._loss(self.present), self.costs[self.present].sum())

    def neighbours(self, count: int) -> Iterator[Proposal]:
        """The best equations with one term more, one less, or one exchanged."""
        found = []
        for left_out in (None, *self.present):
            kept = [k for k in self.present if k != left_out]
            cost, loss, rows = self.costs[kept].sum(), self._loss(kept), self._with_bends(kept)
            overlaps = self.gram[rows]
            regressed = self._solve(rows, overlaps)
            novelty = 1 - np.einsum("ij,ij->j", overlaps, regressed)
            gains = (self.along - self.along[rows] @ regressed) ** 2 / novelty.clip(LEAST_NOVELTY)
            lengths = self._length(np.maximum(loss - gains, 0.0), cost + self.costs)
            lengths[~(self.is_offered & (novelty > 10 * LEAST_NOVELTY))] = math.inf
            lengths[self.present] = math.inf
            found += [(lengths[k], [*kept, k]) for k in lengths.argsort()[:count].tolist()]
            if left_out is not None:
                found.append((self._length(loss, cost), kept))
            self.screen.meter.work += 2 * _WORK_PER_CALL
        found.sort(key=lambda each: each[0])
        return (self._proposal(chosen, length) for length, chosen in found if length < math.inf)

    def subsets(
        self, pool: np.ndarray, handicaps: np.ndarray, needed: np.ndarray | None = None
    ) -> list[Proposal]:
        """The best equation with each number of terms from a pool, as far as a beam finds it.

        If some terms are `needed`, only equations that have one of them.
        """
        tuned, usable = settings.systems, np.flatnonzero(pool & self.is_offered[: len(pool)])
        most = min(tuned.most_terms, len(usable), len(self.present) + tuned.new_terms)
        if not most:
            return []
        best = np.empty((most, most), np.int64)
        prices = np.exp((self.costs[usable] + handicaps[usable]) / self.screen.evidence)
        gram = self.gram[np.ix_(usable, usable)]
        sizes = beam_search(gram, self.along[usable], prices, tuned.beam, best)
        found = [usable[best[size, : size + 1]].tolist() for size in range(sizes)]
        found = [each for each in found if needed is None or needed[each].any()]
        self.screen.meter.work += 4 * gram.size + most * (
            10 * tuned.beam * len(usable) + _WORK_PER_CALL // 2
        )
        return [
            self._proposal(each, self._length(self._loss(each), self.costs[each].sum()))
            for each in found
        ]

    def _with_bends(self, chosen: Sequence[int]) -> list[int]:
        return [*chosen, *(bend for k in chosen for bend in self.bends.get(k, ()))]

    def _solve(self, rows: Sequence[int], right: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.gram[rows][:, rows] + _RIDGE * np.eye(len(rows)), right)

    def _loss(self, chosen: Sequence[int]) -> float:
        """The share of the target that these terms leave."""
        rows = self._with_bends(chosen)
        left = self.target - self._solve(rows, self.along[rows]) @ self.units[rows]
        return float(left @ left)

    def _length(self, loss: np.ndarray | float, cost: np.ndarray | float) -> np.ndarray:
        return self.screen.evidence * np.log(loss + self.floor) + cost

    def _proposal(self, chosen: list[int], length: np.ndarray) -> Proposal:
        values = self._solve(chosen, self.along[chosen]) * self.scale / self.lengths[chosen]
        before = dict(zip(self.present, self.equation, strict=True))
        terms = [
            before[k]
            if k in before and isinstance(before[k].coefficient, Lookup)
            else Term(Parameter(value), self.screen.bodies[k])
            for value, k in zip(values.tolist(), chosen, strict=True)
        ]
        return Proposal(float(length - self.start), tuple(terms))
