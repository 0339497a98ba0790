"""Fit the constants of a formula that the user wrote."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from polyfunc.explain.domain import undefined_because
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import parse
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Column, Program, columns_of
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type
from polyfunc.model.fit import Fitted, at_constants, maximize, rows_near
from polyfunc.model.problem import Problem
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.noise import with_best_noise
from polyfunc.stats.constants import Constants
from polyfunc.stats.solve import Solution, solve

MAX_CONSTANTS = 100


def fit_given(
    problem: Problem, program: Program, given: Collection[str], effort: float = 1
) -> tuple[Fitted, bool]:
    """The fit under the likeliest noise that the problem allows, and whether it converged."""
    sample, likelihood = problem.sample, problem.noise.first
    with np.errstate(all="ignore"):
        rows = likelihood.working(sample, likelihood.start(sample))
        solution = solved(program, rows, given, effort)
        if likelihood.is_least_squares and not likelihood.is_correlated:
            plain = fitted = at_constants(solution.program, sample, likelihood)
        else:
            plain, fitted = None, maximize(solution.program, sample, likelihood, Fitter())
        if fitted is None:
            raise ValueError(
                "Found no constants for which the formula's values are possible under this loss on"
                " every row: counts and amounts are above 0, and shares are between 0 and 1."
            )
        if len(problem.noise.costs) > 1:
            rng = np.random.default_rng(0)
            criterion = Criterion(problem.columns, sample, problem.rules, rng, problem.noise)
            fitted = with_best_noise(fitted, criterion)
        if fitted is plain or fitted.likelihood.is_correlated:
            return fitted, solution.converged
        names = [str(node.name) for node in Constants(program).nodes]
        rows = rows_near(fitted.program, sample, fitted.likelihood)
        return fitted, solve(fitted.program, rows, names, effort / 10).converged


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
    return program


def solved(program: Program, sample: Sample, given: Collection[str], effort: float = 1) -> Solution:
    """The least-squares fit, or an error that says why there is none."""
    if len(sample) < (count := len(Constants(program))):
        raise ValueError(
            f"The formula has {count} constants, which {len(sample)} sample rows cannot determine."
        )
    solution = solve(program, sample, given, effort)
    if solution.loss == math.inf:
        values = np.abs(evaluate(program, sample.columns))
        row = int(np.nan_to_num(values, nan=math.inf).argmax())
        raise ValueError(
            "Found no constants for which the formula is defined on every row. At the starting"
            f" values, {undefined_because(program, sample.columns, row)}."
        )
    return solution
