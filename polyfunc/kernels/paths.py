"""Fit a system's constants and its path to measurements, by multiple shooting with one step a shot.

The *data* are `(measured, variances, slack)`: the states at the nodes, NaN where there are none,
the variances of their errors, and the variance that each step's defect may have. With `G` the
defects' slopes on the path, the defects of the measurements have the banded covariance
`G*variances*G' + slack`. Whitening by it eliminates the path, starts and all, and leaves least
squares in the constants. Nothing is propagated from step to step, so chaos does no harm.

Whitened arrays have a row for each step and state, in that order.
"""

import math
from typing import NamedTuple

import numpy as np

from polyfunc.kernels.collocation import (
    Field,
    Mesh,
    Steps,
    System,
    collocate,
    eliminate,
    make_field,
)
from polyfunc.kernels.interpreter import copy, dot
from polyfunc.kernels.jit import helper, kernel, loop
from polyfunc.kernels.least_squares import RIDGE, factorize, substitute

Data = tuple[np.ndarray, np.ndarray, np.ndarray]

_LEAST_PIVOT = 1e-14  # of its diagonal entry, below which it is rounding
_FIRST_DAMPING = 1e-11
_MOST_FAILURES = 5


@loop
def _factorize(steps: Steps, data: Data, band: np.ndarray) -> None:
    """Cholesky of the covariance. `band[row, lag]` is so far left of the inverted diagonal."""
    _, before, after, _, _ = steps
    _, variances, slack = data
    count, width = len(before), band.shape[1]
    for k in range(before.shape[2]):
        for i in range(count):
            row = k * count + i
            reach = i + count if k else i
            for lag in range(width - 1, reach, -1):
                band[row, lag] = 0.0
            for lag in range(reach, -1, -1):
                entry = 0.0 if lag else slack[i, k]
                for j in range(count):
                    shared = before[i, j, k] * variances[j, k]
                    if lag > i:
                        entry += shared * after[count + i - lag, j, k - 1]
                    else:
                        entry += shared * before[i - lag, j, k]
                        entry += after[i, j, k] * variances[j, k + 1] * after[i - lag, j, k]
                left = entry
                for further in range(lag + 1, reach + 1):
                    left -= band[row, further] * band[row - lag, further - lag]
                if lag:
                    band[row, lag] = left * band[row - lag, 0]
                else:
                    band[row, 0] = 1 / math.sqrt(max(left, _LEAST_PIVOT * entry)) if entry else 1.0


@loop
def _whiten(band: np.ndarray, columns: np.ndarray) -> None:
    for row in range(len(band)):
        own = columns[row]
        for lag in range(1, min(band.shape[1], row + 1)):
            earlier, share = columns[row - lag], band[row, lag]
            for j in range(len(own)):
                own[j] -= share * earlier[j]
        scale = band[row, 0]
        for j in range(len(own)):
            own[j] *= scale


@helper
def _whitened(steps: Steps, data: Data, path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The covariance's factor; and a column for each constant, with the residuals last."""
    defects, before, after, effects, _ = steps
    count, constants, total = effects.shape
    band, columns = np.empty((total * count, 2 * count)), np.empty((total * count, constants + 1))
    _factorize(steps, data, band)
    measured = data[0]
    for k in range(total):
        for i in range(count):
            residual = defects[i, k]
            for j in range(count):
                if not math.isnan(measured[j, k]):
                    residual += before[i, j, k] * (measured[j, k] - path[j, k])
                if not math.isnan(measured[j, k + 1]):
                    residual += after[i, j, k] * (measured[j, k + 1] - path[j, k + 1])
            for j in range(constants):
                columns[k * count + i, j] = effects[i, j, k]
            columns[k * count + i, constants] = residual
    _whiten(band, columns)
    return band, columns


@helper
def _normal_equations(
    columns: np.ndarray, constants: np.ndarray, precisions: np.ndarray
) -> np.ndarray:
    """As in `least_squares`. `precisions` are those of a prior that draws constants to zero."""
    count, normal = len(constants), np.dot(columns.T, columns)
    for j in range(count):
        normal[j, j] += precisions[j]
        normal[count, j] -= precisions[j] * constants[j]
        normal[count, count] += precisions[j] * constants[j] ** 2
    return normal


@helper
def _log_volume(steps: Steps, h: np.ndarray, band: np.ndarray) -> float:
    """What the negative log-likelihood has besides half the sum of squares and a constant."""
    after, total = steps[2], 0.0
    count = len(after)
    square = np.empty((count, count))
    for k in range(len(h)):
        if h[k]:
            for i in range(count):
                for j in range(count):
                    square[i, j] = after[i, j, k] * band[k * count + i, 0]
            total -= math.log(eliminate(square))
    return total


@helper
def _corrections(
    steps: Steps, data: Data, band: np.ndarray, residuals: np.ndarray, path: np.ndarray
) -> tuple[np.ndarray, float]:
    """The change of path that leaves these whitened residuals, and its own sum of squares.

    The residuals are overwritten by the Lagrange multipliers of the steps.
    """
    _, before, after, _, _ = steps
    measured, variances, _ = data
    count, total = len(path), before.shape[2]
    for row in range(len(band) - 1, -1, -1):
        residuals[row] *= band[row, 0]
        for lag in range(1, min(band.shape[1], row + 1)):
            residuals[row - lag] -= band[row, lag] * residuals[row]
    change, size = np.empty((count, total + 1)), 0.0
    for j in range(count):
        for k in range(total + 1):
            pull = 0.0
            for i in range(count):
                if k < total:
                    pull += before[i, j, k] * residuals[k * count + i]
                if k:
                    pull += after[i, j, k - 1] * residuals[(k - 1) * count + i]
            gap = 0.0 if math.isnan(measured[j, k]) else measured[j, k] - path[j, k]
            change[j, k] = gap - variances[j, k] * pull
            size += change[j, k] ** 2 / variances[j, k]
    return change, size


@helper
def _left_by(columns: np.ndarray, shift: np.ndarray, share: float) -> np.ndarray:
    """The residuals, after this share of a shift of the constants."""
    residuals = np.empty(len(columns))
    for row in range(len(columns)):
        residuals[row] = columns[row, len(shift)] - share * dot(columns[row], shift, len(shift))
    return residuals


class _Point(NamedTuple):
    """Constants and a path, linearized. `pending` is the part of the loss that the path owes."""

    constants: np.ndarray
    path: np.ndarray
    steps: Steps
    band: np.ndarray
    columns: np.ndarray
    normal: np.ndarray
    pending: float
    loss: float


@helper
def _point(
    field: Field,
    constants: np.ndarray,
    precisions: np.ndarray,
    mesh: Mesh,
    data: Data,
    path: np.ndarray,
) -> _Point:
    steps = collocate(field, constants, mesh, path)
    band, columns = _whitened(steps, data, path)
    normal = _normal_equations(columns, constants, precisions)
    pending = _corrections(steps, data, band, _left_by(columns, constants, 0.0), path)[1]
    return _Point(constants, path, steps, band, columns, normal, pending, normal[-1, -1] + pending)


@helper
def _stepped(
    field: Field,
    point: _Point,
    shift: np.ndarray,
    reach: float,
    precisions: np.ndarray,
    mesh: Mesh,
    data: Data,
) -> _Point:
    """This share of the way to the shifted constants, and to the path that goes with them."""
    left, constants = _left_by(point.columns, shift, 1.0), np.empty(len(shift))
    path = _corrections(point.steps, data, point.band, left, point.path)[0]
    for j in range(len(shift)):
        constants[j] = point.constants[j] + reach * shift[j]
    for i in range(len(path)):
        for k in range(path.shape[1]):
            path[i, k] = point.path[i, k] + reach * path[i, k]
    return _point(field, constants, precisions, mesh, data, path)


@kernel
def fit(
    system: System,
    constants: np.ndarray,
    precisions: np.ndarray,
    mesh: Mesh,
    data: Data,
    path: np.ndarray,
    limit: int,
    tolerance: float,
    normal: np.ndarray,
) -> tuple[float, float, int, float]:
    """Improve the constants and the path in place, by Levenberg-Marquardt, and fill `normal`.

    Return the loss, the log volume, the number of evaluations, and what another step promises.
    The loss is the whitened sum of squares plus that of the correction which the path still needs,
    so a path that does not solve the equations earns nothing. It is not finite if they are
    undefined on the first path.
    """
    field, count = make_field(system), len(constants)
    plan, variables = field[0], field[3]
    free, linear = np.ones(count, np.bool_), np.zeros(count, np.bool_)
    for index in range(len(plan)):
        if variables[index] >= len(path):
            linear[variables[index] - len(path)] = plan[index].linear
    lower, shift, is_curved = np.empty((count, count)), np.zeros(count), not linear.all()
    best = _point(field, constants.copy(), precisions, mesh, data, path.copy())
    damping, reach, evaluations, failures = _FIRST_DAMPING, 1.0, 1, 0
    while evaluations <= limit and failures < _MOST_FAILURES and best.loss < math.inf:
        factorize(best.normal, free, damping, lower)
        if substitute(lower, best.normal[count], shift) + best.pending <= tolerance * best.loss:
            break
        trial = _stepped(field, best, shift, reach, precisions, mesh, data)
        evaluations += 1
        if is_curved and best.loss <= trial.loss < math.inf:
            # A good step along a curved valley often fails only by its linear constants.
            factorize(trial.normal, linear, RIDGE, lower)
            gain = substitute(lower, trial.normal[count], shift)
            if trial.normal[count, count] - gain < best.loss:
                trial = _stepped(field, trial, shift, 1.0, precisions, mesh, data)
                evaluations += 1
        if trial.loss < best.loss:
            best, damping, reach, failures = trial, max(damping / 10, RIDGE), min(2 * reach, 1.0), 0
        else:
            damping, reach, failures = max(damping * 10, _FIRST_DAMPING), reach / 2, failures + 1
    copy(constants, best.constants, count)
    copy(path.ravel(), best.path.ravel(), path.size)
    copy(normal.ravel(), best.normal.ravel(), normal.size)
    factorize(normal, free, _FIRST_DAMPING, lower)
    promise = substitute(lower, normal[count], shift) + best.pending
    return best.loss, _log_volume(best.steps, mesh[2], best.band), evaluations, promise


@kernel
def whiten(
    steps: Steps, h: np.ndarray, data: Data, path: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The covariance's factor, the whitened columns and residuals, and the log volume."""
    band, columns = _whitened(steps, data, path)
    return band, columns, _log_volume(steps, h, band)


@kernel
def weak_form(
    inner: np.ndarray, h: np.ndarray, band: np.ndarray, equation: int, terms: np.ndarray
) -> np.ndarray:
    """The whitened column that each term would have in one equation.

    `terms` has a column for each, with its values at the nodes and then at the middles.
    """
    count, total = len(inner), len(h)
    columns = np.empty((total * count, terms.shape[1]))
    for k in range(total):
        first, last, middle = terms[k], terms[k + 1], terms[total + 1 + k]
        for i in range(count):
            out = columns[k * count + i]
            own, via = h[k] / 6 * (i == equation), h[k] * h[k] / 12 * inner[i, equation, k]
            for j in range(len(out)):
                out[j] = own * (first[j] + 4 * middle[j] + last[j]) + via * (first[j] - last[j])
    _whiten(band, columns)
    return columns


@kernel
def profile(steps: Steps, h: np.ndarray, data: Data, path: np.ndarray) -> tuple[np.ndarray, float]:
    """Each state's part of the least loss, and the log volume with constants integrated out."""
    band, columns = _whitened(steps, data, path)
    count, normal = columns.shape[1] - 1, np.dot(columns.T, columns)
    lower, shift = np.empty((count, count)), np.empty(count)
    factorize(normal, np.ones(count, np.bool_), RIDGE, lower)
    substitute(lower, normal[count], shift)
    volume = _log_volume(steps, h, band)
    for j in range(count):
        volume -= math.log(lower[j, j]) if lower[j, j] else 0.0

    multipliers, (measured, variances, slack) = _left_by(columns, shift, 1.0), data
    change = _corrections(steps, data, band, multipliers, path)[0]
    losses = np.zeros(len(path))
    for j in range(len(path)):
        for k in range(path.shape[1]):
            gap = 0.0 if math.isnan(measured[j, k]) else measured[j, k] - path[j, k]
            losses[j] += (gap - change[j, k]) ** 2 / variances[j, k]
        for k in range(len(h)):
            losses[j] += slack[j, k] * multipliers[k * len(path) + j] ** 2
    return losses, volume
