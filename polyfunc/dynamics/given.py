"""Fit the constants of a system that the user wrote."""

from collections.abc import Collection, Sequence

import numpy as np

from polyfunc.dynamics.estimate import SystemEstimate, estimate_system
from polyfunc.dynamics.fit import PathFit, PathFitter
from polyfunc.dynamics.noise import Noise
from polyfunc.dynamics.runs import Runs
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import (
    Call,
    Column,
    Constant,
    Level,
    Lookup,
    Parameter,
    Product,
    Program,
    Sum,
    lookups_of,
    population_of,
    tied_by_name,
    with_leaves,
    with_parameters,
)
from polyfunc.language.standard import equals
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants
from polyfunc.stats.solve import solve

_EFFORT = 0.3  # of the search for starting values


def fit_system(
    equations: Sequence[Program], runs: Runs, noise: Noise, given: Collection[str]
) -> SystemEstimate:
    """The constants in `given` have starting values. The others' are sought on a smooth path."""
    system = tied_by_name(Sum((*runs.kinematics, *equations)))
    count = len(Constants(system))
    total = count + sum(len(node.values) for node in lookups_of(system))
    if total > (most := settings.paths.most_constants):
        raise ValueError(
            f"With those for each level, there are {total} constants; the limit is {most}."
        )
    if runs.freedom <= count:
        raise ValueError(
            f"The system has {count} constants, and a start for each state in each run, which"
            f" {np.isfinite(runs.measured).sum()} values cannot determine."
        )
    fitter = PathFitter()
    with np.errstate(all="ignore"):
        smooth = fitter.smoothed(runs, noise)
        starts = [_matched(system, smooth, given)] + [system] * bool(given)
        fits = [fit for start in starts if (fit := fitter.converged(start, smooth))]
        if not fits:
            raise ValueError(
                "Found no constants for which the equations are defined along the measured"
                " values. Give starting values."
            )
        best = min(fits, key=lambda fit: fit.misfit + fit.weights.noise.cost)
        return estimate_system(fitter.unbiased(fitter.settled(best, thorough=True)))


def _matched(system: Program, smooth: PathFit, given: Collection[str]) -> Program:
    """With the constants that best give the smooth path's rates, all equations' rows stacked."""
    if not system.parameters:
        return system
    runs = smooth.mesh.runs
    samples = [smooth.rates(place) for place in range(len(runs.weights))]
    table = np.hstack([sample.columns for sample in samples])
    turns = np.repeat(np.eye(len(samples)), len(samples[0]), axis=1)
    sides = population_of(system).args[len(runs.kinematics) :]
    stacked = Sum(
        tuple(Product((Column(len(table) + k, "turn"), side)) for k, side in enumerate(sides))
    )
    rows = Sample(
        np.vstack([table, turns]),
        np.concatenate([sample.target for sample in samples]),
        np.concatenate([sample.unit_weights for sample in samples]),
    )
    return with_parameters(system, iter(solve(stacked, rows, given, _EFFORT).program.parameters))


def traced(system: Program, runs: Runs, is_strict: bool) -> PathFit:
    """The paths of a system whose constants are held. If strict, they obey it exactly."""
    fitter, tuned = PathFitter(), settings.paths

    def held(leaf: Program) -> Program:
        if not isinstance(leaf, Lookup):
            return Constant(leaf.value) if isinstance(leaf, Parameter) else leaf
        levels = [Level(leaf.column, code) for code in range(len(leaf.values))]
        departures = [
            Product((Constant(value - leaf.value), Call(equals, (leaf.column, level))))
            for value, level in zip(leaf.values, levels, strict=True)
        ]
        return Sum((Constant(leaf.value), *departures))

    if runs.freedom < 1:
        raise ValueError("There are too few values to fit the start of each run to.")
    with np.errstate(all="ignore"):
        smooth = fitter.smoothed(runs, Noise.guessed(runs, tuned.floors))
        fit = fitter.converged(with_leaves(system, held), smooth)
        if fit is None:
            raise ValueError("The equations are undefined along these rows.")
        fit = fitter.settled(fit, thorough=True)
        return fitter.without_slack(fit) if is_strict and fit.weights.noise.has_slack else fit
