"""What ridge regression would find in a formula's residuals, under its likeliest penalty."""

import numpy as np
from scipy import special

from polyfunc.settings import settings

_PRIOR_RATIOS = np.geomspace(1e-3, 10, 13)[:, None]  # of all the effects' variance to the noise's


class Ridge:
    """Takes its features apart once, since it is asked about many residuals."""

    def __init__(self, features: np.ndarray, weights: np.ndarray) -> None:
        weights = weights / weights.max()
        centred = (features - np.average(features, 1, weights**2)[:, None]) * weights
        design = np.vstack([centred, weights])
        design /= np.linalg.norm(design, axis=1, keepdims=True)
        strengths, axes = np.linalg.eigh(design @ design.T)
        strengths = strengths.clip(1e-12)
        self._axes = (axes / np.sqrt(strengths)).T @ design
        signals = _PRIOR_RATIOS * strengths * len(weights) / len(design)
        self._kept = signals / (1 + signals)

    def gain(self, residuals: np.ndarray) -> float:
        """By how much it expects to lower the squares of these weighted residuals, if at all."""
        along, kept = (self._axes @ residuals) ** 2, self._kept
        left = np.log(residuals @ residuals - kept @ along)
        lengths = len(residuals) * left - np.log1p(-kept).sum(axis=1)
        evidence = (len(residuals) * np.log(residuals @ residuals) - lengths.min()) / 2
        chance = special.expit(evidence - settings.reference.against_effects)
        return float(chance * kept[lengths.argmin()] ** 2 @ along)
