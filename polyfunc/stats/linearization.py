"""What a Jacobian determines, and how well."""

from typing import NamedTuple

import numpy as np

NEGLIGIBLE = 1e-6  # of a unit vector, what rounding may put where zero belongs

_SINGULAR = 1e-13
_FULL_LEVERAGE = 1 - 1e-8


class Inverse(NamedTuple):
    """The inverse of J'J, as far as there is one.

    Attributes:
        root: `root @ root.T` is that inverse. It has a column for each unit of J's rank.
        blind: A column for each direction in which the constants can move without any effect.
    """

    root: np.ndarray
    blind: np.ndarray


def invert(slopes: np.ndarray) -> Inverse:
    """`slopes` is J transposed. J'J is never formed: that would square its condition number."""
    count = len(slopes)
    scales = np.abs(slopes).max(axis=1, initial=0.0)[:, None]
    scales[scales < np.finfo(float).tiny / _SINGULAR] = 1.0
    triangle = np.zeros((count, count))
    triangle[: slopes.shape[1]] = np.linalg.qr((slopes / scales).T, mode="r")
    _, singular, directions = np.linalg.svd(triangle)
    determined = singular > _SINGULAR * singular.max(initial=0.0)
    blind = directions[~determined].T
    blind[np.abs(blind) < NEGLIGIBLE] = 0.0
    return Inverse(directions[determined].T / singular[determined] / scales, blind / scales)


def sandwich(
    root: np.ndarray, slopes: np.ndarray, residuals: np.ndarray, pooled: float
) -> np.ndarray:
    """A factor of the HC3 covariance, which holds however the noise varies from row to row.

    A row that the fit must pass through shows nothing of its noise, so it gets the `pooled` one.
    """
    basis = root.T @ slopes
    leverages = (basis**2).sum(axis=0)
    noises = np.full(len(residuals), pooled)
    np.divide(residuals, 1 - leverages, out=noises, where=leverages < _FULL_LEVERAGE)
    return root @ np.transpose(np.linalg.qr((basis * noises).T, mode="r"))
