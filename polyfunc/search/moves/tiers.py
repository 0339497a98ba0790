"""Tie levels that do not differ, so that they share their constants' values."""

import math

import numpy as np
from scipy import special
lazy from scipy.cluster import hierarchy

from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Lookup, Program, with_leaves
from polyfunc.model.fit import Fitted
from polyfunc.model.levels import MixedModel
from polyfunc.settings import settings

_CONCENTRATIONS = np.geomspace(0.1, 1e4, 26)


def in_tiers(fitted: Fitted, sample: Sample) -> Program | None:
    """The program with its levels in the likeliest tiers, unless they are likelier apart.

    Ward's clustering of their values, in standard errors, offers one partition of each size.
    """
    program, likelihood, predicted = fitted
    model = MixedModel(program, likelihood, sample, predicted)
    category, count = model.lookups[0].column, len(model.effects)
    is_each_seen = len(np.unique(sample.columns[category.index])) == count
    if count < settings.levels.fewest or not is_each_seen:
        return None
    shrinkage = np.einsum("gkk->gk", model.inverses).mean(axis=0)
    standardized = model.effects / np.sqrt(model.variance * shrinkage)
    if not np.isfinite(standardized).all():
        return None
    tree = hierarchy.ward(standardized)
    # Each merger worsens the fit, and saves sending one level's values.
    gains = np.cumsum(-np.log(shrinkage).sum() / 2 - tree[:, 2] ** 2 / 4)
    mergers = int(gains[:-1].argmax()) + 1
    partitions = (
        hierarchy.fcluster(tree, count - made, "maxclust") - 1
        for made in range(mergers, max(mergers - settings.levels.partitions, 0), -1)
    )
    margins = [(gains[count - t.max() - 2] - cost_of_tiers(t), t) for t in partitions]
    margin, tiers = max(margins, key=lambda pair: pair[0])
    if margin <= 0:
        return None

    def tied(leaf: Program) -> Program:
        if not isinstance(leaf, Lookup):
            return leaf
        means = np.bincount(tiers, leaf.values) / np.bincount(tiers)
        return Lookup(leaf.population, category, means[tiers], tiers=tiers)

    return with_leaves(program, tied)


def cost_of_tiers(tiers: np.ndarray) -> float:
    """The nats that a partition takes, by Ewens's formula at its likeliest concentration."""
    sizes = np.bincount(tiers)
    if len(sizes) == len(tiers):
        return 0.0
    orders = special.gammaln(_CONCENTRATIONS + len(tiers)) - special.gammaln(_CONCENTRATIONS)
    least = (orders - len(sizes) * np.log(_CONCENTRATIONS)).min()
    return settings.levels.cost_of_tiers + least - sum(map(math.lgamma, sizes))
