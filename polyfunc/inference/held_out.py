"""How a procedure does on rows that it has not seen."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.inference.estimate import Estimate
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants
from polyfunc.stats.linearization import invert

_MOST_ROWS = 4096


class HeldOutError(NamedTuple):
    """A regression's, over so many rows.

    Attributes:
        refits_form: Whether the terms too were chosen without them, and not just their constants.
    """

    rows: int = 0
    rmse: float = math.nan
    r2: float = math.nan
    refits_form: bool = False

    @classmethod
    def of(cls, rows: Sample, predicted: np.ndarray, refits_form: bool) -> HeldOutError:
        loss = rows.loss(predicted)
        rmse = math.sqrt(loss) * rows.unit / float(np.hypot.reduce(rows.weights))
        return cls(
            len(rows), rmse, 1 - loss / rows.spread if rows.spread else math.nan, refits_form
        )


def folds(order: np.ndarray, in_runs: bool = False) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of training and held-out rows, until enough are held out.

    The rows are dealt in this order or, for a series, cut into runs of which the last comes first.
    """
    count = settings.growth.folds
    if len(order) < 2 * count:
        return
    parts = (
        np.array_split(order, count)[::-1] if in_runs else [order[k::count] for k in range(count)]
    )
    for held in parts[: math.ceil(settings.growth.held_out * count / len(order))]:
        yield np.setdiff1d(order, held), np.sort(held)


def leaving_one_out(found: Estimate, sample: Sample) -> HeldOutError:
    """Each row's error if the constants were fitted without it, to first order."""
    if not found.is_noisy or found.levels or found.likelihood.is_correlated:
        return HeldOutError()
    rows, constants = sample.thinned(_MOST_ROWS), Constants(found.program)
    predicted = evaluate(found.program, rows.columns)
    weights = found.likelihood.working(rows, predicted).unit_weights
    slopes = constants.slopes(found.values, rows.columns, weights)
    leverages = ((invert(slopes).root.T @ slopes) ** 2).sum(axis=0) * len(rows) / len(sample)
    errors = (rows.target - predicted) / np.maximum(1 - leverages, 1e-6)
    kept = np.flatnonzero(weights)
    return HeldOutError.of(rows.take(kept), (rows.target - errors)[kept], refits_form=False)
