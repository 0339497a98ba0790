"""Fit a program with constants for each level, and the spreads that pool them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample, commonest_levels
from polyfunc.language.program import Column, Lookup, Parameter, Program, lookups_of, population_of
from polyfunc.model.levels import MixedModel
from polyfunc.model.likelihood import Likelihood
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants, cut_paths, effective_count

_LEAST_DAMPING, _MOST_DAMPING, _DAMPING_FACTOR = 1e-5, 1e5, 10.0
_SETTLED = 1e-10  # of the loss; spreads converge only linearly, so further digits are slow


class Pooled(NamedTuple):
    program: Program
    converged: bool


def check_lookups(program: Program) -> None:
    """Refuse a formula whose constants for each level could not be fitted."""
    categories = {node.column.name: node.column for node in lookups_of(program)}
    if len(categories) > 1:
        raise ValueError(
            f"A formula's constants can vary by only one category, not {' and '.join(categories)}."
            " Join them into one column, with a level for each combination."
        )
    for name, category in categories.items():
        if len(category.levels) < 2:
            raise ValueError(f"Column {name!r} has only one level, so no constant can vary by it.")
    if any(isinstance(program.at(path), Lookup) for path in cut_paths(population_of(program))):
        raise ValueError("A threshold cannot have a value for each level, since it has no slope.")


def pool(
    program: Program,
    sample: Sample,
    likelihood: Likelihood,
    fitter: Fitter,
    steps: int = 200,
    tolerance: float = 0.0,
) -> Pooled | None:
    """Penalized least squares and the spreads in turn. None if the program cannot fit.

    The spreads follow Schall's (1991) iteration, whose fixed point maximizes the restricted
    likelihood of the linearized model.
    """
    predicted, damping = evaluate(program, sample.columns), 0.0
    if likelihood.is_correlated or not likelihood.supports(sample, predicted).all():
        return None
    for _ in range(steps):
        fitter.work += work_of_step(program, sample)
        if not likelihood.is_least_squares:
            likelihood = likelihood.fitted(sample, predicted, effective_count(program))
        rows, before = likelihood.working(sample, predicted), predicted
        try:
            model = MixedModel(program, likelihood, sample, predicted)
            freedoms, loss = model.freedoms(), rows.loss(predicted) + (model.effects**2).sum()
            while damping < _MOST_DAMPING:
                shift, change = model.step(damping)
                moved = _moved(model, shift, model.effects + change, freedoms)
                predicted = evaluate(moved, sample.columns)
                reached = rows.loss(predicted) + ((model.effects + change) ** 2).sum()
                is_lower = reached <= loss * (1 + _SETTLED) + EXACT_LOSS
                if is_lower and likelihood.supports(sample, predicted).all():
                    break
                fitter.work += work_of_step(program, sample) / 3
                damping = max(_DAMPING_FACTOR * damping, _LEAST_DAMPING)
            else:
                return Pooled(program, False)
        except np.linalg.LinAlgError:  # slopes that overflow
            return None
        program, motion = moved, rows.unit_weights * (predicted - before)
        if motion @ motion <= max(tolerance, _SETTLED) * loss + EXACT_LOSS:
            return Pooled(program, True)
        damping = damping / _DAMPING_FACTOR if damping > _LEAST_DAMPING else 0.0
    return Pooled(program, False)


def work_of_step(program: Program, sample: Sample) -> float:
    cells = len(sample) * (program.size + len(program.parameters) ** 2)
    return settings.work.pooling_step + settings.work.pooled_cell * cells


def _moved(
    model: MixedModel, shift: np.ndarray, effects: np.ndarray, freedoms: np.ndarray
) -> Program:
    values, departures = model.constants.values + shift, (effects * model.scales).T
    nodes: list[Program] = [
        Parameter(value, node.name, node.tie)
        for node, value in zip(model.constants.nodes, values.tolist(), strict=True)
    ]
    for node, place, own, freedom in zip(
        model.lookups, model.places.tolist(), departures, freedoms.tolist(), strict=True
    ):
        population = Parameter(float(values[place]), node.name, node.tie)
        spread = float(np.sqrt(own @ own / freedom))
        of_levels = values[place] + own[model.tiers]
        nodes[place] = Lookup(population, node.column, of_levels, spread, freedom, model.tiers)
    return model.constants.replaced(nodes)


def largest_levels(category: Column, sample: Sample, least_rows: int) -> list[Sample]:
    """The rows of each of the few levels that are best fitted alone."""
    codes = sample.columns[category.index]
    levels = commonest_levels(category, codes, least_rows)[: settings.levels.fitted_alone]
    return [sample.take(np.flatnonzero(codes == level)) for level in levels]


def started_from(program: Program, fits: Sequence[Program], sample: Sample) -> Program:
    """The program with each level at whichever of these fits of its plain form suits it best.

    Where the levels' curves have their peaks, say, in different places, a fit to all their rows
    is no start for any of them.
    """
    constants = Constants(program)
    category = next(node.column for node in constants.nodes if isinstance(node, Lookup))
    codes = sample.columns[category.index].astype(np.intp)
    squares = (sample.unit_weights * (sample.target - evaluate_all(fits, sample.columns))) ** 2
    losses = np.array([np.bincount(codes, each, len(category.levels)) for each in squares])
    best = np.nan_to_num(losses, nan=np.inf).argmin(axis=0)
    chosen = np.array([Constants(fit).values for fit in fits])[best].T
    nodes: list[Program] = []
    for node, values in zip(constants.nodes, chosen, strict=True):
        middle = Parameter(float(np.median(values)), node.name, node.tie)
        is_shared = isinstance(node, Parameter)
        nodes.append(middle if is_shared else Lookup(middle, category, values))
    return constants.replaced(nodes)
