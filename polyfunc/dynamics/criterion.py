"""The description length of a fitted system."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polyfunc.dynamics.fit import PathFit
from polyfunc.dynamics.relations import Relation, likely_relations
from polyfunc.dynamics.terms import Equations, Structure, structure_of
from polyfunc.kernels import paths
from polyfunc.selection.criterion import Length
from polyfunc.settings import settings


@dataclass(eq=False)
class Entry:
    """A system in the archive, with the `relations` that its length takes for granted."""

    equations: Equations
    fit: PathFit
    length: Length
    relations: list[Relation]
    move: str

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.equations)

    @property
    def total(self) -> float:
        return self.length.total


def measured(
    equations: Equations, fit: PathFit, temper: float, form: float, may_relate: bool
) -> tuple[Length, list[Relation]]:
    """By Laplace's approximation, where each constant may as well have been twice as large."""
    unknowns, count = fit.unknowns, len(fit.unknowns.constants)
    widths = np.abs(fit.values).clip(1e-150)
    prior = np.r_[np.ones(count), np.zeros(len(widths) - count)]
    for place, own in unknowns.lookups.items():
        widths[own] = unknowns.spreads[place]
    precision = temper / fit.variance * fit.normal * widths * widths[:, None] + np.diag(prior)
    sizes, axes = np.linalg.eigh(precision)
    sizes = sizes.clip(1.0 if not unknowns.lookups else temper)
    constants = (np.log(sizes).sum() + count) / 2
    relations: list[Relation] = []
    saved = 0.0
    if may_relate and count and not unknowns.lookups:
        scaled = widths[:, None] * axes
        covariance = (scaled / sizes) @ scaled.T
        relations, saved = likely_relations(
            equations, unknowns.constants.slots, fit.values, covariance
        )
    noise = fit.weights.noise.cost
    return Length(temper * fit.misfit, float(constants - saved), form + noise), relations


def temper_of(fit: PathFit) -> float:
    """The share of the rows that count as evidence. Residuals that run smoothly are fewer."""
    mesh, weights = fit.mesh, fit.weights
    whitened = paths.whiten(fit.linearized(), mesh.steps, weights.data, fit.path)[1]
    residuals = whitened[:, -1].reshape(-1, len(fit.path)).T
    count, share = len(weights.noise.states), 1.0
    floor = weights.floor / count
    for place, own in enumerate(mesh.measured[:count]):
        is_evidence = np.isfinite(own[1:]) & (mesh.steps > 0)
        errors = residuals[place, is_evidence]
        if len(errors) > 2:
            memory = errors[1:] @ errors[:-1] / (errors @ errors + floor + 1e-300)
            chance = 2 / math.sqrt(len(errors))
            memory = max((memory - chance) / (1 - chance), 0.0) if chance < 1 else 0.0
            share = min(share, (1 - memory) / (1 + memory))
    fewest = settings.paths.fewest_effective * count
    return max(share, min(fewest / mesh.runs.freedom, 1.0))
