"""The best single change to a subset of the columns of a least-squares problem."""

import math

import numpy as np

from polyfunc.kernels.beam import LEAST_LOSS, LEAST_NOVELTY
from polyfunc.kernels.interpreter import copy, fill
from polyfunc.kernels.jit import helper, kernel, loop

_RIDGE = 1e-14


@kernel
def best_changes(
    gram: np.ndarray, along: np.ndarray, prices: np.ndarray, chosen: np.ndarray
) -> tuple[float, int, int, int, int, float]:
    """The subset's loss, the column to add, the place to drop, and a swap with the score it brings.

    The columns and the target have unit length. A swap is a place and a column, and its score is
    the loss times the change in `prices`. A place or a column is -1 where there is none.
    """
    size, count = len(chosen), len(along)
    solved = _regressions(gram, along, chosen)
    novelty, left, loss = np.empty(count), np.empty(count), 1.0
    fill(novelty, 1.0, count)
    copy(left, along, count)
    for place in range(size):
        overlap, coefficient = gram[chosen[place]], solved[place, count]
        loss -= coefficient * along[chosen[place]]
        for j in range(count):
            novelty[j] -= overlap[j] * solved[place, j]
            left[j] -= overlap[j] * coefficient
    offered = np.empty(count)
    for j in range(count):
        novelty[j], offered[j] = max(novelty[j], 0.0) + LEAST_NOVELTY, prices[j]
    for place in range(size):
        offered[chosen[place]] = math.inf

    added, _ = _best_column(loss, left, novelty, offered, left, 0.0, 0.0)
    dropped = swapped = replacement = -1
    least_dropped = least_swapped = math.inf
    for place in range(size):
        coefficient, variance = solved[place, count], solved[place, count + 1 + place]
        without, price = loss + coefficient**2 / variance, prices[chosen[place]]
        if (abs(without) + LEAST_LOSS) / price < least_dropped:
            dropped, least_dropped = place, (abs(without) + LEAST_LOSS) / price
        own = solved[place]
        column, score = _best_column(
            without, left, novelty, offered, own, coefficient, 1 / variance
        )
        if score / price < least_swapped:
            swapped, replacement, least_swapped = place, column, score / price
    return loss, added, dropped, swapped, replacement, least_swapped


@helper
def _regressions(gram: np.ndarray, along: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Of each column and the target on the chosen ones, then the inverse of their Gram matrix."""
    size, count = len(chosen), len(along)
    table = np.empty((size, count + 1 + size))
    for place in range(size):
        fill(table[place], 0.0, count + 1 + size)
        copy(table[place], gram[chosen[place]], count)
        table[place, chosen[place]] += _RIDGE
        table[place, count], table[place, count + 1 + place] = along[chosen[place]], 1.0
    for place in range(size):  # Gauss-Jordan elimination, which needs no pivoting here
        pivot, scale = table[place], 1 / table[place, chosen[place]]
        for j in range(len(pivot)):
            pivot[j] *= scale
        for other in range(size):
            row, share = table[other], table[other, chosen[place]]
            for j in range(len(pivot) * (other != place)):
                row[j] -= share * pivot[j]
    return table


@loop
def _best_column(
    loss: float,
    left: np.ndarray,
    novelty: np.ndarray,
    prices: np.ndarray,
    freed: np.ndarray,
    coefficient: float,
    precision: float,
) -> tuple[int, float]:
    """The best addition and its score, once a column with this coefficient has been taken out.

    `freed` has the others' coefficients on that one.
    """
    best, least = -1, math.inf
    for j in range(len(prices)):
        share = freed[j] * precision
        gain = (left[j] + share * coefficient) ** 2 / (novelty[j] + share * freed[j])
        score = (abs(loss - gain) + LEAST_LOSS) * prices[j]
        if score < least:
            best, least = j, score
    return best, least
