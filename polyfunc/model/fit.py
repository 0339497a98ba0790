"""Fit a program under any likelihood, by iteratively reweighted least squares."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Program, with_parameters
from polyfunc.model.likelihood import Likelihood
from polyfunc.stats.bounds import UNBOUNDED, Bounds
from polyfunc.stats.constants import Constants
from polyfunc.stats.linearization import invert

_HALVINGS, _DOUBLINGS = 12, 20
_LONG_TABLE, _SLIGHT_SHIFT = 30_000, 0.01  # rows, and standard errors
_STEPS_PER_REWEIGHTING = 4
_PULL = 10.0  # the extra weight of a row whose value must come back into the domain
_WORK_PER_REWEIGHTING, _WORK_PER_ROW = 2e5, 150


class Fitted(NamedTuple):
    """A program and a likelihood, fitted to the same rows, with the program's values on them."""

    program: Program
    likelihood: Likelihood
    predicted: np.ndarray


def maximize(
    program: Program,
    sample: Sample,
    likelihood: Likelihood,
    fitter: Fitter,
    steps: int = 200,
    tolerance: float = 1e-15,
    bounds: Bounds = UNBOUNDED,
) -> Fitted | None:
    """Fit the constants and the nuisance constants in turn. None if the program cannot fit.

    It stops after `steps`, or once a step moves the fit by under `tolerance` of the loss. The
    program must start within the `bounds`.
    """
    count = len(Constants(program))
    if likelihood.is_ordinary and not bounds:
        program = fitter.fit([program], sample, steps, tolerance)[0].program
        return at_constants(program, sample, likelihood)
    if len(sample) > _LONG_TABLE:  # the last digits would take many passes, and change nothing
        tolerance = max(tolerance, _SLIGHT_SHIFT**2 / len(sample))
    predicted = evaluate(program, sample.columns)
    for _ in range(steps):
        fitter.work += _WORK_PER_REWEIGHTING + _WORK_PER_ROW * len(sample)
        is_inside = likelihood.supports(sample, predicted).all()
        if is_inside:
            likelihood = likelihood.fitted(sample, predicted, count)
        working, before = working_rows(likelihood, sample, predicted), predicted
        moved = _least_squares(program, working, likelihood, fitter, bounds)
        for _ in range(_HALVINGS):
            predicted = evaluate(moved, sample.columns)
            if not is_inside or _is_better(likelihood, sample, before, predicted):
                break
            moved = _along(program, moved, 1 / 2)
        else:
            break
        if is_inside and likelihood.falls_short:
            step = Fitted(moved, likelihood, predicted)
            moved, predicted = _lengthened(program, step, sample, bounds)
        program, shift = moved, working.unit_weights * (predicted - before)
        if not shift @ shift > tolerance * working.loss(predicted) + EXACT_LOSS / 1e6:
            break
    return at_constants(program, sample, likelihood)


def at_constants(program: Program, sample: Sample, likelihood: Likelihood) -> Fitted | None:
    """Fit the nuisance constants alone. None if the program's values are not possible."""
    predicted = evaluate(program, sample.columns)
    if not likelihood.supports(sample, predicted).all():
        return None
    return Fitted(program, likelihood.fitted(sample, predicted, len(Constants(program))), predicted)


def rows_near(program: Program, sample: Sample, likelihood: Likelihood) -> Sample:
    """The least-squares problem that stands for the likelihood near this program."""
    if likelihood.is_least_squares:
        return sample
    if fitted := at_constants(program, sample, likelihood):
        return fitted.likelihood.working(sample, fitted.predicted).weighted_rows()
    return working_rows(likelihood, sample, evaluate(program, sample.columns)).weighted_rows()


def working_rows(likelihood: Likelihood, sample: Sample, predicted: np.ndarray) -> Sample:
    """The likelihood's working rows. Those whose values are impossible pull them back."""
    is_inside = likelihood.supports(sample, predicted)
    if is_inside.all():
        return likelihood.working(sample, predicted)
    start = likelihood.start(sample)
    working = likelihood.working(sample, np.where(is_inside, predicted, start))
    return replace(
        working,
        target=np.where(is_inside, working.target, start),
        weights=working.weights * np.where(is_inside, 1, _PULL),
    )


def _least_squares(
    program: Program, working: Sample, likelihood: Likelihood, fitter: Fitter, bounds: Bounds
) -> Program:
    """A few steps in the kernels or, with correlations or bounds, a Gauss-Newton step."""
    if not (likelihood.is_correlated or bounds):
        return fitter.fit([program], working, _STEPS_PER_REWEIGHTING, 1e-18)[0].program
    constants, weights = Constants(program), working.unit_weights
    slopes = constants.slopes(constants.values, working.columns, weights)
    residuals = working.residuals(evaluate(program, working.columns))
    if not math.isfinite(residuals @ residuals):
        return program
    whitened = likelihood.whitened(working, np.vstack([slopes, residuals]))
    if bounds:
        return constants.at(bounds.step(constants, whitened[:-1], whitened[-1]))
    root = invert(whitened[:-1]).root
    return constants.at(constants.values + root @ (whitened[:-1] @ whitened[-1] @ root))


def _is_better(
    likelihood: Likelihood, sample: Sample, before: np.ndarray, after: np.ndarray
) -> bool:
    is_possible = bool(likelihood.supports(sample, after).all())
    return is_possible and likelihood.improves(sample, before, after)


def _lengthened(
    start: Program, step: Fitted, sample: Sample, bounds: Bounds
) -> tuple[Program, np.ndarray]:
    """Double a step for as long as that raises the likelihood."""
    end, likelihood, predicted = step
    height = likelihood.log_likelihood(sample, predicted)
    for _ in range(_DOUBLINGS):
        further = bounds.clipped(_along(start, end, 2))
        values = evaluate(further, sample.columns)
        if not (reached := likelihood.log_likelihood(sample, values)) > height:
            break
        end, predicted, height = further, values, reached
    return end, predicted


def _along(start: Program, end: Program, share: float) -> Program:
    values = (1 - share) * np.array(start.parameters) + share * np.array(end.parameters)
    return with_parameters(start, iter(values.tolist()))
