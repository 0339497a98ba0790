"""What users know of their noise: relative weights, or the measurement errors themselves."""

from typing import Any

import numpy as np

from polyfunc.data.training import checked_weights, complete_column
from polyfunc.data.values import numbers_of


def checked_sigma(sigma: Any, rows: int) -> np.ndarray:
    """A standard deviation for each row, from one for each or one for all."""
    values = np.full(rows, sigma) if np.ndim(sigma) == 0 else sigma
    errors = numbers_of(complete_column(values, rows, "sigma"), "sigma")
    if (errors <= 0).any():
        row = (errors <= 0).argmax()
        raise ValueError(f"Row {row} of sigma is {errors[row]:g}, but errors must be positive.")
    return errors


def precisions(sample_weight: Any, sigma: Any, rows: int) -> np.ndarray:
    """The weight of each row's squared residual."""
    if sigma is None:
        return checked_weights(sample_weight, rows)
    if sample_weight is not None:
        raise ValueError("Give sigma or sample_weight, not both: sigma sets the weights.")
    with np.errstate(over="ignore"):
        weights = checked_sigma(sigma, rows) ** -2.0
    if not np.isfinite(weights).all() or not weights.all():
        raise ValueError("sigma must lie between 1e-150 and 1e150. Change the target's unit.")
    return weights
