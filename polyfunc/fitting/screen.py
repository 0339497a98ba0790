"""The score test: which stored program would help a fit most, known without fitting any.

Adding `c*g` at a node with adjoint `a` gives the Jacobian a column `z = a*g`. With residuals `r`
and an orthonormal basis `Q` of the present Jacobian, the loss falls by about
`(r.z)**2 / (z.z - |Q'z|**2)`. For a whole bank of programs `g`, that is two matrix products.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.kernels.screen import best_scores
from polyfunc.language.canonical import is_indicator, multiply
from polyfunc.language.program import SUMS, Program, bits
from polyfunc.language.standard import equals, greater, less

ANYTHING = -1  # as a mask of `Program.uses`

_NEGLIGIBLE = 1e-9  # smaller values would square to subnormal floats, which are slow
_CLIMBS = 5
_CLIMBERS = 12
_OVERHEAD = 25.0


def _discount(cost: Any, sunk: float = 0.0) -> Any:
    """Leads are ranked by gain for each nat, counting the nats that any child costs."""
    return 1 / (_OVERHEAD + sunk + cost)


class Lead(NamedTuple):
    """A program worth trying at a site. Its `values` are right only up to a positive scale."""

    score: float
    site: int
    program: Program
    values: np.ndarray


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row over its largest magnitude, in single precision. Undefined rows become zeros."""
    scaled = (matrix / np.abs(matrix).max(axis=1, keepdims=True, initial=0.0)).astype(np.float32)
    scaled[~(np.abs(scaled) > _NEGLIGIBLE)] = 0
    return scaled


def orthonormal_basis(vectors: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span the given rows, leaving out redundant directions."""
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=0.0)
    usable = (largest[:, 0] > 0) & (largest[:, 0] < np.inf)
    if not usable.any():
        return vectors[:0]
    packed, _, reflectors, _, _ = lapack.dgeqp3((vectors[usable] / largest[usable]).T)
    diagonal = np.abs(packed.diagonal())
    rank = int((diagonal > 1e-9 * diagonal[0]).sum())
    return lapack.dorgqr(packed[:, :rank], reflectors[:rank])[0].T


@dataclass(frozen=True)
class Bank:
    """Programs with their values on a sample's rows."""

    programs: list[Program]
    values: np.ndarray
    squares: np.ndarray
    costs: np.ndarray

    @classmethod
    def of(cls, programs: Sequence[Program], columns: np.ndarray, centred: bool = False) -> Bank:
        """Evaluate the programs, and keep those that are defined on every row."""
        values = evaluate_all(programs, columns)
        values = unit_rows(values - values.mean(axis=1, keepdims=True) if centred else values)
        usable = np.flatnonzero(values.any(axis=1)).tolist()
        kept, values = [programs[index] for index in usable], values[usable]
        return cls(kept, values, values**2, np.array([p.cost for p in kept], np.float32))

    def within(self, uses: int) -> Bank:
        if uses == ANYTHING:
            return self
        return self.where(lambda program: program.uses | uses == uses)

    def where(self, wanted: Callable[[Program], object]) -> Bank:
        kept = [index for index, program in enumerate(self.programs) if wanted(program)]
        programs = [self.programs[index] for index in kept]
        return Bank(programs, self.values[kept], self.squares[kept], self.costs[kept])

    def __add__(self, other: Bank) -> Bank:
        arrays = [
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("values", "squares", "costs")
        ]
        return Bank(self.programs + other.programs, *arrays)


@dataclass
class Screen:
    """Finds leads in a bank, and counts its work as `Fitter` does.

    Attributes:
        steps: Factors by which leads may be multiplied. This reaches products of many columns,
            which no bank could list.
        price: How much a nat of cost must lower the logarithm of the loss.
        basics: The simplest terms. A few may fit exactly together, though none is a lead alone.
    """

    bank: Bank
    steps: Bank
    shifts: Bank
    price: float
    work: float = 0.0
    basics: Sequence[Program] = ()

    def within(self, uses: int) -> Screen:
        """A screen of the programs that use nothing but this. It counts its own work."""
        return Screen(self.bank.within(uses), self.steps.within(uses), self.shifts, self.price)

    @cached_property
    def conditions(self) -> Screen:
        """A screen of the programs that compare. Off their best threshold, curves outrank them."""
        bank = self.bank.where(lambda program: program.uses & bits(greater, less, equals))
        steps = bank.where(is_indicator) + self.steps.within(SUMS)
        return Screen(bank, steps, self.shifts, self.price)

    def leads(
        self,
        sites: np.ndarray,
        basis: np.ndarray,
        residuals: np.ndarray,
        keep: int,
        extra: Bank | None = None,
        climbs: int = _CLIMBS,
    ) -> list[Lead]:
        """The best programs for each site (a row of weights), best first."""
        unexplained = residuals - (basis @ residuals) @ basis
        axes = np.vstack([unexplained / np.linalg.norm(unexplained), basis]).astype(np.float32)
        sites = unit_rows(sites)
        steps = self.steps if extra is None else self.steps + extra
        found: dict[tuple[int, bytes], Lead] = {}
        for bank in (self.bank,) if extra is None else (self.bank, extra):
            for site, index, score in self._rank(bank, sites, axes, keep, 0.0):
                program = bank.programs[index]
                found[site, program.code] = Lead(score, site, program, bank.values[index])

        climbers = _best_of_each_site(list(found.values()))
        for _ in range(climbs):
            if not climbers:
                break
            weights = unit_rows(np.array([sites[lead.site] * lead.values for lead in climbers]))
            higher = []
            for row, index, gain in self._rank(steps, weights, axes, 2, 3 * _OVERHEAD):
                lead = climbers[row]
                gain /= _discount(steps.programs[index].cost, 3 * _OVERHEAD)
                if gain * _discount(lead.program.cost - 2) <= lead.score:
                    continue
                program = multiply(lead.program, steps.programs[index])
                score = gain * _discount(program.cost)
                if (lead.site, program.code) not in found:
                    values = lead.values * steps.values[index]
                    found[lead.site, program.code] = new = Lead(score, lead.site, program, values)
                    if score > lead.score:
                        higher.append(new)
            climbers = _best_of_each_site(higher)
        return sorted(found.values(), key=lambda lead: -lead.score)

    def _rank(
        self, bank: Bank, sites: np.ndarray, axes: np.ndarray, keep: int, sunk: float
    ) -> list[tuple[int, int, float]]:
        """(site, index in the bank, score) for the best `keep` programs of each site."""
        weighted = (sites[:, None] * axes).reshape(-1, sites.shape[1])
        products = (weighted @ bank.values.T).reshape(len(sites), len(axes), len(bank.programs))
        scores, chosen = np.empty((len(sites), keep)), np.empty((len(sites), keep), np.int64)
        best_scores(
            products, sites**2 @ bank.squares.T, _discount(bank.costs, sunk), scores, chosen
        )
        self.work += (len(weighted) + len(sites) + 12) * bank.values.size // 30 + 150_000
        return [
            (site, index, score)
            for site, ranked in enumerate(zip(chosen.tolist(), scores.tolist(), strict=True))
            for index, score in zip(*ranked, strict=True)
            if score > -np.inf
        ]


def _best_of_each_site(leads: list[Lead]) -> list[Lead]:
    """The best leads, taking every site's first before any site's second."""
    return in_turns(sorted(leads, key=lambda lead: -lead.score))[:_CLIMBERS]


def in_turns(leads: list[Lead]) -> list[Lead]:
    """Reorder ranked leads so that the sites take turns."""
    taken: dict[int, int] = {}
    turns = []
    for lead in leads:
        taken[lead.site] = taken.get(lead.site, 0) + 1
        turns.append(taken[lead.site])
    return [leads[k] for k in sorted(range(len(leads)), key=turns.__getitem__)]
