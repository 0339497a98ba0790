"""Follow a system from a start, with the slopes of its path on that start and on its constants.

Each step is taken whole and in two halves, which tells its error. The three are solved together,
by Newton's method on one small mesh.
"""

import math

import numpy as np

from polyfunc.kernels.collocation import Steps, System, collocate, eliminate, make_field
from polyfunc.kernels.interpreter import copy, fill
from polyfunc.kernels.jit import helper, kernel, loop

# The small mesh: each node's share of the step. The halves end at node 2, and the whole at 4.
_SHARES = (0.0, 0.5, 1.0, 0.0, 1.0)
_HALVES, _WHOLE = 2, 4
_NEWTON_STEPS = 6
_SHORTEST = 1e-15  # of the time since the start


@loop
def _carry(steps: Steps, k: int, tangents: np.ndarray, rows: np.ndarray) -> None:
    """Carry Newton's correction (column 0) and the slopes (the others) over step `k`."""
    defects, before, after, effects, _ = steps
    count, width = tangents.shape[1], tangents.shape[2]
    for i in range(count):
        right = rows[i][count:]
        fill(right, 0.0, width)
        right[0] = -defects[i, k]
        for j in range(effects.shape[1]):
            right[1 + count + j] = effects[i, j, k]
        for j in range(count):
            rows[i, j] = after[i, j, k]
            for column in range(width):
                right[column] -= before[i, j, k] * tangents[k, j, column]
    eliminate(rows)
    for i in range(count):
        copy(tangents[k + 1, i], rows[i][count:], width)


@loop
def _interpolate(
    table: np.ndarray, row: int, share: float, is_held: np.ndarray, out: np.ndarray, place: int
) -> None:
    for j in range(len(table)):
        change = 0.0 if is_held[j] else table[j, row + 1] - table[j, row]
        out[j, place] = table[j, row] + share * change


@helper
def _size(change: np.ndarray, states: np.ndarray, floors: np.ndarray) -> float:
    """The largest change, relative to its state. It is infinite if any is undefined."""
    largest = 0.0
    for i in range(len(change)):
        size = abs(change[i]) / (abs(states[i]) + floors[i])
        largest = max(largest, size) if size < math.inf else math.inf
    return largest


@kernel
def integrate(
    system: System,
    constants: np.ndarray,
    table: np.ndarray,
    is_held: np.ndarray,
    times: np.ndarray,
    floors: np.ndarray,
    tolerance: float,
    limit: int,
    path: np.ndarray,
    slopes: np.ndarray,
) -> int:
    """Fill the rows of `path` and `slopes` after the first, and return how many rows it reached.

    `table` has the inputs at the times, between which they are linear or held. A step may err by
    `tolerance` times its state plus that state's floor. It stops short where the path explodes or
    leaves the equations' domain, and after `limit` steps.
    """
    field, count, width = make_field(system), path.shape[1], 1 + slopes.shape[2]
    nodes, middles, h = np.empty((len(table), 5)), np.empty((len(table), 4)), np.empty(4)
    trial, tangents = np.empty((count, 5)), np.zeros((5, count, width))
    rows, error = np.empty((count, count + width)), np.empty(count)
    state, trend, step = path[0].copy(), np.zeros(count), math.inf
    for i in range(count):
        copy(tangents[0, i][1:], slopes[0, i], width - 1)
    for row in range(len(times) - 1):
        span, done = times[row + 1] - times[row], 0.0
        while done < 1 and span:
            share, limit = min(step / abs(span), 1 - done), limit - 1
            if limit < 0 or step <= _SHORTEST * abs(times[row] - times[0] + done * span):
                return row + 1
            for k in range(5):
                _interpolate(table, row, done + share * _SHARES[k], is_held, nodes, k)
                for i in range(count):
                    trial[i, k] = state[i] + trend[i] * share * span * _SHARES[k]
            for k in range(4):
                centre = done + share * (_SHARES[k] + _SHARES[k + 1]) / 2
                _interpolate(table, row, centre, is_held, middles, k)
                h[k] = max(_SHARES[k + 1] - _SHARES[k], 0.0) * share * span
            copy(tangents[3].ravel(), tangents[0].ravel(), count * width)

            size = math.inf
            for _ in range(_NEWTON_STEPS):
                steps, size = collocate(field, constants, (nodes, middles, h), trial), 0.0
                for k in (0, 1, 3):
                    _carry(steps, k, tangents, rows)
                    for i in range(count):
                        error[i] = tangents[k + 1, i, 0]
                        trial[i, k + 1] += error[i]
                    size = max(size, _size(error, state, floors))
                if not tolerance < size < math.inf:
                    break
            for i in range(count):
                error[i] = (trial[i, _HALVES] - trial[i, _WHOLE]) / 15
            excess = _size(error, state, floors) / tolerance if size <= tolerance else math.inf
            is_last = share == 1 - done
            if excess > 1 or not is_last:
                step = share * abs(span) * min(max(0.9 * excess**-0.2, 0.2), 4.0)
            if excess > 1:
                continue
            done = 1.0 if is_last else done + share
            for i in range(count):
                trend[i] = (trial[i, _HALVES] - state[i]) / (share * span)
                state[i] = trial[i, _HALVES]
                copy(tangents[0, i][1:], tangents[_HALVES, i][1:], width - 1)
        for i in range(count):
            path[row + 1, i] = state[i]
            copy(slopes[row + 1, i], tangents[0, i][1:], width - 1)
    return len(times)
