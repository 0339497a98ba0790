"""A beam search for the few columns that explain a target best."""

import math

import numpy as np

from polyfunc.kernels.interpreter import copy, fill
from polyfunc.kernels.jit import kernel, loop

LEAST_NOVELTY = 1e-11  # of a unit column's square, outside the span of the chosen ones
LEAST_LOSS = 1e-12  # a Gram matrix shows none smaller

# A subset's state has these rows, and then those of its Cholesky factor.
_ALONG, _NOVELTY, _FACTOR = range(3)
# A place in the beam holds these. Its key is the same for the same columns in any order.
_SCORE, _KEY, _LOSS, _PRICE, _PARENT, _COLUMN = range(6)


@kernel
def beam_search(
    gram: np.ndarray, along: np.ndarray, prices: np.ndarray, width: int, best: np.ndarray
) -> int:
    """Write the best subset of each size to a row of `best`, and return how many there are.

    The columns and the target have unit length. A subset scores its loss times its `prices`.
    """
    most, count = len(best), len(along)
    states, grown = (
        np.empty((width, _FACTOR + most, count)),
        np.empty((width, _FACTOR + most, count)),
    )
    places, scores = np.empty((most + 1, width, _COLUMN + 1)), np.empty(count)
    copy(states[0, _ALONG], along, count)
    fill(states[0, _NOVELTY], 1.0, count)
    fill(places[0, 0], 1.0, _COLUMN + 1)
    filled = 1
    for size in range(most):
        parents, filled = filled, 0
        for parent in range(parents):
            filled = _offer(
                states[parent],
                places[size, parent],
                parent,
                prices,
                scores,
                places[size + 1],
                filled,
            )
        if not filled:
            return size
        for place in range(filled):
            parent, column = (
                int(places[size + 1, place, _PARENT]),
                int(places[size + 1, place, _COLUMN]),
            )
            _extend(states[parent], size, column, gram[column], grown[place])
        states, grown, place = grown, states, 0
        for step in range(size, -1, -1):
            best[size, step] = int(places[step + 1, place, _COLUMN])
            place = int(places[step + 1, place, _PARENT])
    return most


@loop
def _offer(
    state: np.ndarray,
    own: np.ndarray,
    parent: int,
    prices: np.ndarray,
    scores: np.ndarray,
    beam: np.ndarray,
    filled: int,
) -> int:
    """Enter a subset's extensions in the beam, which is kept in order. Return its length."""
    along, novelty, loss, price = state[_ALONG], state[_NOVELTY], own[_LOSS], own[_PRICE]
    for j in range(len(prices)):
        left = loss - along[j] ** 2 / (novelty[j] + LEAST_NOVELTY)
        is_new = (novelty[j] > 100 * LEAST_NOVELTY) & (left > -LEAST_NOVELTY)
        scores[j] = (abs(left) + LEAST_LOSS) * price * prices[j] if is_new else math.inf
    for j in range(len(prices)):
        if not scores[j] < (beam[-1, _SCORE] if filled == len(beam) else math.inf):
            continue
        key, place = own[_KEY] + (j + 1) ** 3 * 2654435761 % 2**40, filled
        while place and beam[place - 1, _SCORE] > scores[j]:
            place -= 1
        # The same columns score the same but for rounding, so a twin would be a neighbour.
        if (place and beam[place - 1, _KEY] == key) or (
            place < filled and beam[place, _KEY] == key
        ):
            continue
        filled = min(filled + 1, len(beam))
        for later in range(filled - 1, place, -1):
            for field in range(_COLUMN + 1):
                beam[later, field] = beam[later - 1, field]
        new = beam[place]
        new[_SCORE], new[_KEY], new[_PARENT], new[_COLUMN] = scores[j], key, parent, j
        new[_LOSS] = loss - along[j] ** 2 / (novelty[j] + LEAST_NOVELTY)
        new[_PRICE] = price * prices[j]
    return filled


@loop
def _extend(
    state: np.ndarray, size: int, column: int, products: np.ndarray, out: np.ndarray
) -> None:
    """The state of a subset of this size with one more column."""
    count, row = len(products), out[_FACTOR + size]
    copy(row, products, count)
    for earlier in range(_FACTOR, _FACTOR + size):
        factor, weight = state[earlier], state[earlier, column]
        copy(out[earlier], factor, count)
        for j in range(count):
            row[j] -= weight * factor[j]
    scale = 1 / math.sqrt(state[_NOVELTY, column])
    gain = state[_ALONG, column] * scale
    for j in range(count):
        row[j] *= scale
    for j in range(count):
        out[_ALONG, j] = state[_ALONG, j] - gain * row[j]
    for j in range(count):
        out[_NOVELTY, j] = state[_NOVELTY, j] - row[j] ** 2
