"""How good a rule's answers and probabilities are on some rows."""

import math
from typing import NamedTuple

import numpy as np

from polyfunc.classify.cuts import running_totals

_CURVE_POINTS, _BINS = 60, 10
_LEAST_PROBABILITY = 1e-15


class Curve(NamedTuple):
    """One class against the rest.

    Attributes:
        false_rates, true_rates: Points of its ROC curve.
        expected, observed: Its mean probability and its share, in bins of as many rows each.
    """

    outcome: int
    auc: float
    false_rates: np.ndarray
    true_rates: np.ndarray
    expected: np.ndarray
    observed: np.ndarray


class Performance(NamedTuple):
    """It keeps no rows.

    Attributes:
        majority, majority_log_loss: The accuracy of the commonest class, and the log loss of the
            classes' shares.
    """

    rows: int = 0
    accuracy: float = math.nan
    log_loss: float = math.nan
    majority: float = math.nan
    majority_log_loss: float = math.nan
    curves: tuple[Curve, ...] = ()

    @property
    def auc(self) -> float:
        """The mean over the classes."""
        return float(np.mean([curve.auc for curve in self.curves])) if self.curves else math.nan


def performance(
    labels: np.ndarray, weights: np.ndarray, answers: np.ndarray, probabilities: np.ndarray
) -> Performance:
    """`probabilities` has a row for each class."""
    weights = weights / weights.sum()
    shares = np.bincount(labels, weights, len(probabilities))
    own = np.nan_to_num(probabilities[labels, np.arange(len(labels))])
    present = [outcome for outcome, share in enumerate(shares) if 0 < share < 1 - 1e-12]
    return Performance(
        len(labels),
        float(weights @ (answers == labels)),
        -float(weights @ np.log(own.clip(_LEAST_PROBABILITY))),
        float(shares.max()),
        -float(weights @ np.log(shares[labels])),
        tuple(
            _curve(outcome, labels == outcome, weights, np.nan_to_num(probabilities[outcome]))
            for outcome in (present[1:] if len(shares) == 2 else present)
        ),
    )


def _curve(outcome: int, truth: np.ndarray, weights: np.ndarray, chances: np.ndarray) -> Curve:
    amounts = weights * ~truth, weights * truth
    above = running_totals(chances, *amounts)[2:]
    false, true = (
        np.r_[0, a[::-1] / whole.sum(), 1] for a, whole in zip(above, amounts, strict=True)
    )
    shown = np.unique(
        (false + true).searchsorted(np.linspace(0, 2, _CURVE_POINTS)).clip(max=len(true) - 1)
    )
    edges = np.unique(np.quantile(chances, np.arange(1, _BINS) / _BINS))
    bins = np.unique(edges.searchsorted(chances), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    expected, observed = (np.bincount(bins, weights * each) / totals for each in (chances, truth))
    auc = float(np.trapezoid(true, false))
    return Curve(outcome, auc, false[shown], true[shown], expected, observed)
