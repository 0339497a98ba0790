"""The formulas that the data cannot rule out, and intervals that allow for all of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfunc.inference.estimate import Estimate
from polyfunc.model.likelihood import Band
from polyfunc.settings import settings

_BISECTIONS = 24


class Rival(NamedTuple):
    """A formula and its probability. `name` is that of its standard shape, or "guess"."""

    estimate: Estimate
    probability: float
    name: str = ""


def mixing_weights(rivals: Sequence[Rival]) -> np.ndarray:
    """The probabilities, tempered so that the forms stand also for like ones that a search missed.

    A form that is unlikely because it fits badly stands for no others.
    """
    weights, tuned = np.array([rival.probability for rival in rivals]), settings.rivals
    forms = np.array([bool(rival.estimate.program.args) for rival in rivals]) & (weights > 0)
    if forms.any():
        fits = np.array([rival.estimate.log_likelihood for rival in rivals])[forms]
        behind = np.log(weights[forms].max() / weights[forms])
        misfit = np.fmax(fits[behind.argmin()] - fits - tuned.as_good, 0)
        tempered = behind - (1 - 1 / tuned.temperature) * (behind - misfit).clip(0)
        weights[forms] = weights[forms].sum() * special.softmax(-tempered)
    return weights


def confidence_band(
    chosen: Estimate, rivals: Sequence[Rival], columns: np.ndarray, level: float
) -> Band:
    """The chosen formula's values, within the central interval of the mixture of all rivals.

    A rival has no say on rows where it is undefined.
    """
    own = chosen.confidence_band(columns, level)
    shares = mixing_weights(rivals) if rivals else np.empty(0)
    matters = np.flatnonzero(shares > (1 - level) / 100)
    if len(matters) < 2:
        return own
    likely = [rivals[place] for place in matters.tolist()]
    bands = Band(*np.stack([r.estimate.confidence_band(columns, level, False) for r in likely], 1))
    is_defined = np.isfinite(bands.high - bands.low)
    weights = shares[matters, None] * is_defined
    with np.errstate(all="ignore"):
        weights /= weights.sum(axis=0)
        # Each is taken for the Gaussian that has its interval.
        reach = special.ndtri((1 + level) / 2)
        centers = np.where(is_defined, bands.value - own.value, 0.0)
        spreads = np.where(is_defined, (bands.high - bands.low) / (2 * reach), 0.0) + 1e-300
        low = -_upper_quantile(-centers, spreads, weights, reach).clip(0)
        high = _upper_quantile(centers, spreads, weights, reach).clip(0)
        errors = (high - low) / (2 * chosen.quantile(level)) + 0 * own.std_error
    ends = (own.value + low + 0 * errors, own.value + high + 0 * errors)
    return Band(own.value, errors, *np.clip(ends, *chosen.likelihood.domain))


def _upper_quantile(
    centers: np.ndarray, spreads: np.ndarray, weights: np.ndarray, reach: float
) -> np.ndarray:
    """Of a mixture of Gaussians. A rival may be wild, so it bisects on a logarithmic scale."""
    unit = np.take_along_axis(spreads, np.nan_to_num(weights).argmax(axis=0)[None], axis=0)[0]
    ends = np.arcsinh((centers + reach * spreads) / unit).clip(-700, 700)
    low, high = ends.min(axis=0), ends.max(axis=0)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        share = (weights * special.ndtr((unit * np.sinh(middle) - centers) / spreads)).sum(axis=0)
        is_below = share < special.ndtr(reach)
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return unit * np.sinh((low + high) / 2)
