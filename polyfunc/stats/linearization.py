"""What a Jacobian determines, and how well."""

from typing import NamedTuple

import numpy as np

NEGLIGIBLE = 1e-6  # of a unit vector, what rounding may put where zero belongs

_ROUNDING = 2 * float(np.finfo(float).eps)
_FULL_LEVERAGE = 1 - 1e-8


class Inverse(NamedTuple):
    """The inverse of J'J, as far as there is one.

    Attributes:
        root: `root @ root.T` is that inverse. It has a column for each unit of J's rank.
        blind: A column for each direction in which the constants can move without any effect.
    """

    root: np.ndarray
    blind: np.ndarray


def invert(slopes: np.ndarray, rounding: float = _ROUNDING) -> Inverse:
    """`slopes` is J transposed, with a relative error of `rounding`.

    J'J is never formed: that would square its condition number.
    """
    scales = np.abs(slopes).max(axis=1, initial=0.0)[:, None]
    scales[scales < np.finfo(float).tiny / rounding] = 1.0
    # One decomposition blurs the small singular values, the more so the more rows there are.
    # A second, along the axes of the first, leaves only the rounding of the slopes themselves.
    scaled = slopes / scales
    _, axes = _decomposed(scaled)
    singular, turn = _decomposed(axes @ scaled)
    directions = turn @ axes
    determined = singular > rounding * singular.max(initial=0.0)
    blind = directions[~determined].T
    blind[np.abs(blind) < NEGLIGIBLE] = 0.0
    return Inverse(directions[determined].T / singular[determined] / scales, blind / scales)


def _decomposed(slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """J's singular values and right singular vectors, one for each constant."""
    triangle = np.zeros((len(slopes), len(slopes)))
    triangle[: slopes.shape[1]] = np.linalg.qr(slopes.T, mode="r")
    return np.linalg.svd(triangle)[1:]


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
