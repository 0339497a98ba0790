"""The exact threshold on a score that makes the fewest, or the cheapest, errors."""

import numpy as np

from polyfunc.fitting.thresholds import shortest_between

_ROUNDING = 1e-12  # scores this close, for their size, might swap if summed in another order


def running_totals(scores: np.ndarray, *amounts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each gap between the scores: its two ends, and the total of each amount above it."""
    order = np.argsort(scores, kind="stable")
    ranked = scores[order]
    size = np.abs(ranked[1:]) + np.abs(ranked[len(ranked) // 2])
    gaps = np.flatnonzero(np.diff(ranked) > _ROUNDING * size)
    above = [amount[order][::-1].cumsum()[::-1][gaps + 1] for amount in amounts]
    return ranked[gaps], ranked[gaps + 1], *above


def best_cut(scores: np.ndarray, savings: np.ndarray, preferred: float) -> float:
    """The threshold above which the rows' total `savings` is greatest.

    Among equals it is the nearest to `preferred`, which may lie beyond all the scores.
    """
    lows, highs, totals = running_totals(scores, savings)
    low, high = scores.min(), scores.max()
    reach = (high - low) / len(scores) or abs(high) or 1.0
    lows = np.r_[min(2 * preferred - low, low - reach), lows, high]
    highs = np.r_[low, highs, max(2 * preferred - high, high + reach)]
    totals = np.r_[savings.sum(), totals, 0.0]
    best = np.flatnonzero(totals >= totals.max() - _ROUNDING * np.abs(savings).sum())
    gap = best[np.maximum(lows[best] - preferred, preferred - highs[best]).argmin()]
    return shortest_between(float(lows[gap]), float(highs[gap]))
