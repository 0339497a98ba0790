"""Fit the constants of a formula that the user wrote."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from polyfunc.explain.domain import undefined_because
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import parse
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import (
    LOOKUPS,
    Column,
    Program,
    columns_of,
    lookups_of,
    population_of,
)
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type
from polyfunc.model.fit import Fitted, at_constants, maximize, rows_near
from polyfunc.model.levels import MixedModel
from polyfunc.model.measurement import Even
from polyfunc.model.pooling import check_lookups, largest_levels, pool, started_from
from polyfunc.model.problem import Problem
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.noise import with_best_noise
from polyfunc.settings import settings
from polyfunc.stats.bounds import Bounds
from polyfunc.stats.constants import Constants
from polyfunc.stats.solve import Solution, solve
from polyfunc.stats.starts import find_start

MAX_CONSTANTS = 100

_NEAR = 0.1  # in squared standard errors


def fit_given(
    problem: Problem, program: Program, given: Collection[str], effort: float = 1
) -> tuple[Fitted, bool]:
    """The fit under the likeliest noise that the problem allows, and whether it converged."""
    sample, likelihood, bounds = problem.sample, problem.noise.first, problem.bounds
    with np.errstate(all="ignore"):
        solutions = [
            solution
            for rows in _first_rows(problem)
            for solution in _solved_within(bounds, program, rows, given, effort)
        ]
        is_final = likelihood.is_ordinary and len(solutions) == 1
        is_final &= not (program.uses & LOOKUPS and likelihood.has_known_scale)
        fits = [
            at_constants(each.program, sample, likelihood)
            if is_final
            else maximize(each.program, sample, likelihood, Fitter(), bounds=bounds)
            for each in solutions
        ]
        if not any(fits):
            raise ValueError(
                f"Found no constants{' within the bounds' * bool(bounds)} for which the formula's"
                " values are possible under this loss on every row. They must be finite; counts"
                " and amounts are above 0, and shares are between 0 and 1."
            )
        fitted = first = max(
            filter(None, fits), key=lambda fit: fit.likelihood.log_likelihood(sample, fit.predicted)
        )
        if len(problem.noise.costs) > 1:
            rng = np.random.default_rng(0)
            criterion = Criterion(problem.columns, sample, problem.rules, rng, problem.noise)
            fitted = with_best_noise(first, criterion, bounds)
        if program.uses & LOOKUPS:
            further = pool(fitted.program, sample, fitted.likelihood, Fitter())
            return fitted, bool(further and further.converged)
        if (fitted is first and is_final) or fitted.likelihood.is_correlated:
            return fitted, any(each.converged for each in solutions)
        return fitted, _has_converged(fitted, problem, effort)


def _first_rows(problem: Problem) -> list[Sample]:
    """Least-squares problems that lead towards the likelihood's maximum.

    Zeros can pull a curve so near the edge of the domain that it never comes back. So where the
    likelihood's start differs from the target, that is fitted as well.
    """
    sample, likelihood = problem.sample, problem.noise.first
    start = likelihood.start(sample)
    rows = likelihood.working(sample, start)
    return [rows] if start is sample.target else [rows, replace(rows, target=start)]


def _solved_within(
    bounds: Bounds, program: Program, sample: Sample, given: Collection[str], effort: float
) -> list[Solution]:
    """The least-squares fit if it keeps to the bounds, and otherwise starts that do.

    The best fit may then be on the bound that is nearest to it, or in another valley altogether.
    """
    free = solved(program, sample, given, effort)
    if (nearest := bounds.clipped(free.program)) == free.program:
        return [free]
    folded = Constants(bounds.folded(program))
    unknown = np.array([node.name not in given for node in folded.nodes])
    (inside,) = Fitter().fit([folded.at(find_start(folded, sample, unknown, effort))], sample)
    return [free._replace(program=p) for p in (nearest, bounds.unfolded(inside.program, program))]


def _has_converged(fitted: Fitted, problem: Problem, effort: float) -> bool:
    """Whether a fit to its working rows would stay where it is."""
    rows, constants = (
        rows_near(fitted.program, problem.sample, fitted.likelihood),
        Constants(fitted.program),
    )
    names = [str(node.name) for node in constants.nodes]
    further = solve(constants.holding(problem.bounds.reached(constants)), rows, names, effort / 10)
    loss = rows.loss(evaluate(fitted.program, rows.columns))
    return further.converged and loss <= further.loss * (1 + _NEAR / len(rows)) + 100 * EXACT_LOSS


def numeric_formula(
    text: str,
    columns: list[Column],
    start: Mapping[str, float] | None = None,
    functions: Collection[Primitive] = STANDARD,
    aliases: Mapping[str, Column] | None = None,
) -> Program:
    """Parse a formula, and refuse one that cannot be meant as a regression on these columns."""
    program = parse(text, columns, start, functions, aliases)
    if program.type is not Type.NUMBER:
        raise ValueError(f"The formula must give a number, not a {program.type.value}.")
    names = [str(node.name) for node in Constants(program).nodes]
    if len(names) > MAX_CONSTANTS:
        raise ValueError(f"The formula has {len(names)} constants; the limit is {MAX_CONSTANTS}.")
    if len(names) > 1 and not columns_of(program):
        raise ValueError(
            f"None of the formula's names ({', '.join(names)}) is a column. The columns are"
            f" {', '.join(column.name for column in columns[:12])}{', ...' * (len(columns) > 12)}."
        )
    check_lookups(program)
    return program


def solved(program: Program, sample: Sample, given: Collection[str], effort: float = 1) -> Solution:
    """The least-squares fit, or an error that says why there is none."""
    if len(sample) < (count := len(Constants(program))):
        raise ValueError(
            f"The formula has {count} constants, which {len(sample)} sample rows cannot determine."
        )
    solution = solve(population_of(program), sample, given, effort)
    if solution.loss == math.inf:
        values = np.abs(evaluate(program, sample.columns))
        row = int(np.nan_to_num(values, nan=math.inf).argmax())
        raise ValueError(
            "Found no constants for which the formula is defined on every row. At the starting"
            f" values, {undefined_because(program, sample.columns, row)}."
        )
    return (
        _by_level(program, solution.program, sample, effort) if program.uses & LOOKUPS else solution
    )


def _by_level(program: Program, shared: Program, sample: Sample, effort: float) -> Solution:
    """From the `shared` fit to all rows or from fits to single levels, whichever ends better."""
    constants, category = Constants(shared), lookups_of(program)[0].column
    unknown = np.ones(len(constants), bool)
    alone = [
        Fitter().fit([constants.at(start)], rows)[0].program
        for rows in largest_levels(category, sample, 2 * len(constants))
        for start in [find_start(constants, rows, unknown, settings.levels.effort_alone * effort)]
    ]
    lengths: dict[float, Solution] = {}
    for fits in [[shared], [shared, *alone]][: 1 + bool(alone)]:
        pooled = pool(started_from(program, fits, sample), sample, Even(), Fitter())
        if pooled and (fit := at_constants(pooled.program, sample, Even())):
            cost = MixedModel(fit.program, fit.likelihood, sample, fit.predicted).cost
            length = cost - fit.likelihood.log_likelihood(sample, fit.predicted)
            # The second may be the same curves with signs flipped, so it must be a nat better.
            lengths[length + len(lengths)] = Solution(
                fit.program, sample.loss(fit.predicted), pooled.converged
            )
    if not lengths:
        raise ValueError("Found no finite constants for the levels. Give starting values.")
    return lengths[min(lengths)]
