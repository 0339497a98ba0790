"""Weighted Levenberg-Marquardt for one program, on its normal equations.

A *problem* is `(columns, target, weights, context)`; a weight multiplies its row's residual.
A *system* for `k` parameters is a square of side `k + 1`: the products of the Jacobian's columns
and, last, the residuals. So it holds J'J, J'r and the sum of squares.
"""

import math

import numpy as np

from polyfunc.kernels.blocks import BLOCK
from polyfunc.kernels.interpreter import (
    ADJOINTS,
    SCRATCH,
    Context,
    add_to,
    backward,
    copy,
    dot,
    fill,
    forward,
    zero_undefined,
)
from polyfunc.kernels.jit import helper, loop
from polyfunc.kernels.plan import values_of
from polyfunc.language.tokens import PARAMETER

Problem = tuple[np.ndarray, np.ndarray, np.ndarray, Context]

RIDGE = 1e-13  # the least damping, which keeps redundant parameters solvable
_FIRST_DAMPING = 1e-7
_MOST_DAMPING = 1e7
_ROUNDING_LOSS = 1e-31  # weights are scaled so that the target's squares sum to 1


@helper
def parameter_steps(plan: np.ndarray, count: int) -> np.ndarray:
    """The step that gathers each parameter's slope; -1 for the repeats of a tied parameter."""
    steps = np.empty(count, np.int64)
    for j in range(count):
        steps[j] = -1
    for index in range(len(plan)):
        if plan[index].op == PARAMETER:
            steps[plan[index].operand] = index
    return steps


@loop
def linearize(
    plan: np.ndarray,
    steps: np.ndarray,
    parameters: np.ndarray,
    problem: Problem,
    frame: np.ndarray,
    fresh: bool,
    system: np.ndarray,
) -> float:
    """Fill `system` at these parameters, and return the loss: infinite if it is undefined."""
    columns, target, weights, context = problem
    total, count = len(target), len(steps)
    adjoints, residuals = frame[ADJOINTS], frame[SCRATCH, len(plan)]
    for j in range(count + 1):
        fill(system[j], 0.0, count + 1)
    for start in range(0, total, BLOCK):
        rows = min(BLOCK, total - start)
        forward(plan, parameters, columns, start, rows, frame, context, fresh or total > BLOCK)
        observed, predicted, weight = target[start:], values_of(plan[0]), weights[start:]
        for i in range(rows):
            residuals[i] = weight[i] * (observed[i] - predicted[i])
        system[count, count] += dot(residuals, residuals, rows)
        if not system[count, count] < math.inf:
            return math.inf
        copy(adjoints[0], weight, rows)
        backward(plan, rows, frame, context, rows < 0)
        for index in range(len(plan)):
            if plan[index].op == PARAMETER and steps[plan[index].operand] != index:
                add_to(adjoints[steps[plan[index].operand]], adjoints[index], rows)
        for j in range(count):
            if steps[j] < 0:
                continue
            slope = adjoints[steps[j]]
            gradient = dot(slope, residuals, rows)
            if not abs(gradient) < math.inf:
                zero_undefined(slope, rows)
                gradient = dot(slope, residuals, rows)
            system[count, j] += gradient
            for other in range(j + 1):
                if steps[other] >= 0:
                    system[j, other] += dot(slope, adjoints[steps[other]], rows)
    return system[count, count]


@loop
def factorize(system: np.ndarray, free: np.ndarray, damping: float, lower: np.ndarray) -> None:
    """Cholesky of the damped J'J over the free parameters; others get rows of zeros.

    The diagonal is stored inverted.
    """
    for j in range(len(free)):
        row = lower[j]
        fill(row, 0.0, j + 1)
        if free[j] and 0.0 < system[j, j] < math.inf:
            for other in range(j):
                row[other] = (system[j, other] - dot(row, lower[other], other)) * lower[
                    other, other
                ]
            pivot = system[j, j] * (1.0 + damping) - dot(row, row, j)
            row[j] = 1.0 / math.sqrt(max(pivot, system[j, j] * RIDGE))


@loop
def substitute(lower: np.ndarray, right: np.ndarray, out: np.ndarray) -> float:
    """Solve the factorized equations for `right`, and return `right . out`."""
    count = len(out)
    for j in range(count):
        out[j] = (right[j] - dot(lower[j], out, j)) * lower[j, j] if lower[j, j] else 0.0
    gain = dot(out, out, count)
    for j in range(count - 1, -1, -1):
        out[j] *= lower[j, j]
        for other in range(j):
            out[other] -= lower[j, other] * out[j]
    return gain


@helper
def minimize(
    plan: np.ndarray,
    steps: np.ndarray,
    parameters: np.ndarray,
    free: np.ndarray,
    problem: Problem,
    frame: np.ndarray,
    limit: int,
    tolerance: float,
    system: np.ndarray,
) -> tuple[float, int]:
    """Improve the free parameters in place; return the loss and the evaluations it took.

    The loss never rises. It stops after about `limit` evaluations, or once a step promises less
    than `tolerance` of the loss.
    """
    count = len(parameters)
    loss = linearize(plan, steps, parameters, problem, frame, limit >= 0, system)
    lower, trial_system = np.empty((count, count)), np.empty((count + 1, count + 1))
    trial, shift, linear = np.empty(count), np.empty(count), np.empty(count, np.bool_)
    for j in range(count):
        linear[j] = free[j] and steps[j] >= 0 and plan[steps[j]].linear
    damping, evaluations = _FIRST_DAMPING, 1
    while evaluations <= limit and _ROUNDING_LOSS < loss < math.inf and damping < _MOST_DAMPING:
        factorize(system, free, damping, lower)
        if substitute(lower, system[count], shift) <= tolerance * loss:
            break
        copy(trial, parameters, count)
        add_to(trial, shift, count)
        trial_loss = linearize(plan, steps, trial, problem, frame, limit < 0, trial_system)
        evaluations += 1
        if loss <= trial_loss < math.inf:
            # A good step along a curved valley often fails only by its linear parameters.
            factorize(trial_system, linear, RIDGE, lower)
            if trial_loss - substitute(lower, trial_system[count], shift) < loss:
                add_to(trial, shift, count)
                trial_loss = linearize(plan, steps, trial, problem, frame, limit < 0, trial_system)
                evaluations += 1
        if trial_loss < loss:
            loss, damping = trial_loss, max(damping / 10, RIDGE)
            copy(parameters, trial, count)
            for j in range(count + 1):
                copy(system[j], trial_system[j], count + 1)
        else:
            damping = max(damping * 10, min(damping * 300, 1e-3))
    return loss, evaluations
