"""The score test's last step: from inner products to each site's best bank programs."""

import math

import numpy as np

from polyfunc.kernels.jit import kernel

# Products come in single precision, so a column this close to the basis shows only rounding.
_LEAST_NOVELTY = 1e-5


@kernel
def best_scores(
    products: np.ndarray,
    lengths: np.ndarray,
    discounts: np.ndarray,
    scores: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Rank the candidate columns `z` of each site, best first, into `scores` and `chosen`.

    `products[site]` has the unit residual times each `z` in its first row, and the basis
    vectors times each `z` in the others. `lengths[site]` has each `z.z`; it is overwritten.
    A score is the expected fall in the logarithm of the loss, times the candidate's discount.
    """
    sites, depth, candidates = products.shape
    keep = scores.shape[1]
    floor = np.empty(candidates, np.float32)
    for site in range(sites):
        novelty, along = lengths[site], products[site, 0]
        for j in range(candidates):
            floor[j] = np.float32(_LEAST_NOVELTY) * novelty[j] + np.float32(1e-30)
        for axis in range(1, depth):
            explained = products[site, axis]
            for j in range(candidates):
                novelty[j] -= explained[j] * explained[j]
        for j in range(candidates):
            novelty[j] = along[j] * along[j] / (abs(novelty[j]) + floor[j])

        best, where = scores[site], chosen[site]
        for rank in range(keep):
            best[rank], where[rank] = -math.inf, 0
        for j in range(candidates):
            share = min(novelty[j], 0.99999)
            if not share / (1.0 - share) * discounts[j] > best[keep - 1]:  # bounds the logarithm
                continue
            score, rank = -math.log1p(-share) * discounts[j], keep - 1
            if score > best[rank]:
                while rank > 0 and best[rank - 1] < score:
                    best[rank], where[rank] = best[rank - 1], where[rank - 1]
                    rank -= 1
                best[rank], where[rank] = score, j
