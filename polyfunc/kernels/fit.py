"""Fit a batch of programs and, on request, pin the parameters that the data does not need."""

import math

import numpy as np

from polyfunc.kernels.interpreter import copy, fill, make_frame
from polyfunc.kernels.jit import helper, kernel
from polyfunc.kernels.least_squares import (
    RIDGE,
    Problem,
    factorize,
    minimize,
    parameter_steps,
    substitute,
)
from polyfunc.kernels.plan import count_parameters, make_plan, slot_of
from polyfunc.language.tokens import PARAMETER

EXACT_LOSS = 1e-24  # below this, differences in loss are rounding

# What pinning a parameter saves, in nats.
NATS_TO_DROP, _UNIT, _WHOLE_POWER, _HALF_POWER = 8.0, 4.0, 6.0, 4.5
_WIDEST_UNIT_ERROR = 0.03
_REFIT_LIMIT = 12
_MOST_FAILURES = 2


@helper
def _best_pin(
    plan: np.ndarray,
    steps: np.ndarray,
    parameters: np.ndarray,
    free: np.ndarray,
    refused: np.ndarray,
    system: np.ndarray,
    evidence: float,
    rows: int,
    trial: np.ndarray,
) -> tuple[int, float]:
    """Choose a parameter to pin by Wald tests; return it (or -1) and the nats it saves.

    `trial` gets the parameters as the linearization expects them after the pin.
    """
    count = len(parameters)
    lower, unit, covariance = np.empty((count, count)), np.empty(count), np.empty(count)
    factorize(system, free, RIDGE, lower)
    loss = system[count, count] + EXACT_LOSS
    chosen, chosen_saving, best = -1, 0.0, 0.0
    for j in range(count):
        if not free[j] or refused[j]:
            continue
        fill(unit, 0.0, count)
        unit[j] = 1.0
        variance = substitute(lower, unit, covariance)
        # What the ridge alone contributes is no evidence.
        precision = max(1 / variance - 100 * RIDGE * system[j, j], 0.0) if variance else 0.0
        value = parameters[j]
        if plan[steps[j]].exponent:
            whole, half = np.rint(value), np.floor(value) + 0.5
            pins = (0.0, NATS_TO_DROP), (whole, _WHOLE_POWER), (half, _HALF_POWER)
        else:
            pins = (0.0, NATS_TO_DROP), (1.0, _UNIT), (-1.0, _UNIT)
        for pin, saving in pins:
            if pin != 0.0 and not (abs(value - pin) < 0.7 and abs(pin) < 10):
                continue
            # A coefficient that is barely measured is near 1 by accident, unless it is redundant.
            is_vague = 0.0 < precision * _WIDEST_UNIT_ERROR**2 < loss / rows
            if pin != 0.0 and is_vague and not plan[steps[j]].exponent:
                continue
            rise = (value - pin) ** 2 * precision
            margin = saving - evidence / 2 * math.log1p(rise / loss)
            # The surest pins go first, since each one sharpens the tests of the rest.
            rank = saving / (0.1 + saving - margin)
            if margin > 0 and rank > best:
                chosen, chosen_saving, best = j, saving, rank
                share = (value - pin) / variance if variance else 0.0
                for other in range(count):
                    trial[other] = parameters[other] - share * covariance[other]
                trial[j] = pin
    return chosen, chosen_saving


@kernel
def fit(
    tapes: np.ndarray,
    ends: np.ndarray,
    parameters: np.ndarray,
    problem: Problem,
    limit: int,
    tolerance: float,
    evidence: float,
    losses: np.ndarray,
    influences: np.ndarray,
    free: np.ndarray,
) -> float:
    """Fit each program's parameters in place, and return the work that it took.

    With `evidence` above zero, the number of rows that the loss speaks for, parameters are then
    pinned at simple values while that shortens the description; `free` is cleared for those.
    A parameter's influence is its magnitude times the length of its Jacobian column.
    """
    used, work = 0, 0.0
    for k in range(len(ends) - 1):
        tape = tapes[ends[k] : ends[k + 1]]
        plan, count = make_plan(tape), count_parameters(tape)
        own, own_free = parameters[used : used + count], free[used : used + count]
        steps, frame = parameter_steps(plan, count), make_frame(plan)
        system, trial_system = np.empty((count + 1, count + 1)), np.empty((count + 1, count + 1))
        trial, refused = np.empty(count), np.zeros(count, np.bool_)
        loss, evaluations = minimize(
            plan, steps, own, own_free, problem, frame, limit, tolerance, system
        )
        failures = 0
        while evidence > 0 and len(plan) > 1 and loss < math.inf and failures < _MOST_FAILURES:
            j, saving = _best_pin(
                plan, steps, own, own_free, refused, system, evidence, len(problem[1]), trial
            )
            if j < 0:
                break
            own_free[j] = False
            trial_loss, spent = minimize(
                plan, steps, trial, own_free, problem, frame, min(limit, _REFIT_LIMIT),
                1 / evidence, trial_system,
            )  # fmt: skip
            evaluations += spent
            if evidence / 2 * math.log((trial_loss + EXACT_LOSS) / (loss + EXACT_LOSS)) < saving:
                loss, system, trial_system = trial_loss, trial_system, system
                copy(own, trial, count)
            else:
                own_free[j] = refused[j] = True
                failures += 1
        losses[k] = loss
        for j in range(count):
            influences[used + j] = abs(own[j]) * math.sqrt(system[j, j])
        for position in range(len(tape)):
            if tape[position].op == PARAMETER:
                parameters[used] = own[slot_of(tape, position)]
                used += 1
        work += evaluations * (len(plan) + count * count // 12)
    return work * (len(problem[1]) + 32)
