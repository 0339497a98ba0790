"""Give a loose fit all the plain terms that pay. Most are too weak to be found one at a time."""

import math
from collections.abc import Iterator

import numpy as np

from polyfunc.fitting.evaluation import evaluate, jacobian
from polyfunc.fitting.screen import Screen, orthonormal_basis
from polyfunc.fitting.subsets import Subsets
from polyfunc.language.canonical import add, multiply
from polyfunc.language.program import ONE, Parameter, Program, Sum
from polyfunc.search.plain import PlainTerms

_MOST_OFFERED, _BEAM_WIDTH = 40, 4
_ROWS_PER_TERM = 5
_WORK_PER_CELL, _WORK_PER_CHOICE = 25, 1e6


class Completer:
    """Counts its work as `Fitter` does."""

    def __init__(self, plain: PlainTerms) -> None:
        self._plain, self._sample = plain, plain.sample
        self.work = 0.0

    def completions(self, root: Program) -> Iterator[Program]:
        """The root with new terms at zero: added to it, and in a factor of it."""
        sample = self._sample
        predicted = evaluate(root, sample.columns)
        slopes = jacobian(root, sample.columns, sample.unit_weights)
        problem = slopes, sample.residuals(predicted), self._plain.rules.max_size - root.size - 3
        shifted = add(Parameter(0.0), root)
        for terms in self._grown(self._plain.among(shifted), sample.unit_weights, *problem):
            yield add(shifted, *terms)
        if root.args and type(root) is not Sum:
            for terms in self._grown([], sample.unit_weights * predicted, *problem):
                yield multiply(root, add(ONE, *terms))

    def _grown(
        self,
        present: list[Program],
        site: np.ndarray,
        slopes: np.ndarray,
        residuals: np.ndarray,
        room: int,
    ) -> Iterator[list[Program]]:
        """Straight terms, and then bent ones beside them, which would otherwise crowd them out."""
        slopes, added = np.vstack([site, slopes]), list[Program]()
        for bank in (self._plain.straight, self._plain.bent):
            basis, screen = orthonormal_basis(slopes), Screen(bank, bank, bank, 0.0)
            residuals = residuals - (basis @ residuals) @ basis
            leads = screen.leads(site[None], basis, residuals, keep=_MOST_OFFERED, climbs=0)
            columns = np.reshape([site * lead.values for lead in leads], (len(leads), len(site)))
            self.work += screen.work + _WORK_PER_CHOICE + _WORK_PER_CELL * columns.size
            subsets = Subsets(
                columns - (columns @ basis.T) @ basis, residuals, np.zeros(len(leads))
            )
            offered = [multiply(Parameter(0.0), lead.program) for lead in leads]
            chosen = self._best(subsets, offered, present + added, residuals @ residuals, room)
            if chosen:
                added = added + [offered[index] for index in chosen]
                room -= sum(offered[index].size for index in chosen)
                slopes = np.vstack([slopes, columns[chosen]])
                yield added

    def _best(
        self,
        subsets: Subsets,
        offered: list[Program],
        present: list[Program],
        loss: float,
        room: int,
    ) -> list[int]:
        """The subset with the shortest description, to first order, among those with room."""
        plain, rows = self._plain, len(self._sample)
        were_straight = sum(map(plain.is_straight, present))
        are_straight = any(map(plain.is_straight, offered[:1]))

        def length(chosen: list[int]) -> float:
            left = loss * math.exp(subsets.score(chosen)) + self._sample.resolution
            straight = were_straight + are_straight * len(chosen)
            bent = len(present) + len(chosen) - straight
            return rows / 2 * math.log(left) + plain.length(straight, bent, left)

        rivals = subsets.beam(min(max(room, 0) // 3, rows // _ROWS_PER_TERM), _BEAM_WIDTH)
        fitting = [c for c in rivals if sum(offered[index].size for index in c) <= room]
        return min([[], *fitting], key=length)
