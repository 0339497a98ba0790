"""The steps that folds and recurrences add to the interpreter.

A fold arrives unrolled, with one argument for each turn, so it runs in vector lanes over rows.
"""

import math

import numpy as np

from polyfunc.kernels.jit import loop
from polyfunc.kernels.plan import values_of
from polyfunc.language.tokens import ARGMAX_OF, CHANGE_OF, MAX_OF, MIN_OF, STEPS_OF

# The last two columns of a series: how many rows of its group precede a row, and its place.
AGE, PLACE = -2, -1

_FORGOTTEN = -39.0  # the logarithm of a weight that no longer changes a float


@loop
def fold_forward(
    step: np.record, turns: np.ndarray, out: np.ndarray, state: np.ndarray, rows: int
) -> None:
    """`state` keeps the turn that was chosen. NaN in any turn gives NaN."""
    first, last = values_of(turns[0]), values_of(turns[-1])
    if step.op == CHANGE_OF:
        for i in range(rows):
            out[i] = last[i] - first[i]
    elif step.op == STEPS_OF:
        for i in range(rows):
            out[i], state[i] = 1.0, first[i]
        for turn in range(1, step.arity - 1):
            term = values_of(turns[turn])
            for i in range(rows):
                goes_on = (out[i] == turn) & (state[i] <= last[i])
                out[i] += 1.0 if goes_on else 0.0
                state[i] += term[i] if goes_on else 0.0
        for i in range(rows):
            out[i] = math.nan if math.isnan(state[i] + last[i]) else out[i]
    else:
        sign = 1.0 if step.op == MAX_OF or step.op == ARGMAX_OF else -1.0
        for i in range(rows):
            out[i], state[i] = first[i], 0.0
        for turn in range(1, step.arity):
            rival = values_of(turns[turn])
            for i in range(rows):
                wins = (sign * rival[i] > sign * out[i]) | math.isnan(rival[i])
                out[i], state[i] = rival[i] if wins else out[i], turn if wins else state[i]
        for i in range(rows if step.op != MAX_OF and step.op != MIN_OF else 0):
            out[i] = math.nan if math.isnan(out[i]) else state[i] + step.value + 1


@loop
def fold_backward(
    step: np.record, turn: int, adjoint: np.ndarray, state: np.ndarray, out: np.ndarray, rows: int
) -> None:
    """Write the adjoint of one turn. Positions and counts of steps have no slope."""
    if step.op == MAX_OF or step.op == MIN_OF:
        for i in range(rows):
            out[i] = adjoint[i] if state[i] == turn else 0.0
    else:
        slope = (turn == step.arity - 1) - (turn == 0) if step.op == CHANGE_OF else 0
        for i in range(rows):
            out[i] = slope * adjoint[i]


@loop
def recur(
    source: int,
    rate: float,
    averages: bool,
    places: np.ndarray,
    history: np.ndarray,
    out: np.ndarray,
    slopes: np.ndarray,
    rows: int,
) -> None:
    """The state at each of these places in the whole series, and its slope along the rate.

    It carries on from the previous row, or starts as far back as the state remembers, so rows
    in time order cost one pass. An unstable recurrence is undefined.
    """
    kept, gain = (1 - rate, rate) if averages else (rate, 1.0)
    memory = _FORGOTTEN / math.log(abs(kept)) + 2 if abs(kept) < 1 else math.inf
    at, state, slope = -1, math.nan, 0.0
    for i in range(rows):
        if not (abs(kept) <= 1 and 0 <= places[i] < history.shape[1]):
            out[i] = math.nan
            continue
        place = int(places[i])
        earliest = place - int(min(history[AGE, place], memory))
        if not earliest <= at <= place:
            at, state = earliest - 1, math.nan
        while at < place:
            at += 1
            fresh = history[source, at]
            if math.isnan(state):
                state, slope = fresh, 0.0
            else:
                slope = kept * slope + (fresh - state if averages else state)
                state = kept * state + gain * fresh
        out[i], slopes[i] = state, slope
