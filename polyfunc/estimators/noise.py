"""What users know of their noise: relative weights, or the measurement errors themselves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.data.training import checked_weights, complete_column
from polyfunc.data.values import numbers_of
from polyfunc.estimators.units import check_names
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column
from polyfunc.language.types import Type
from polyfunc.model.custom import Loss
from polyfunc.model.losses import NoisePrior, known_noise, noise_prior

MAX_CORRELATED_ROWS = 4096


def checked_sigma(sigma: Any, rows: int) -> np.ndarray:
    """A standard deviation for each row: from one for each, one for all, or their covariance."""
    if is_covariance(sigma):
        return np.sqrt(_covariance(sigma, rows).diagonal())
    errors = _for_each_row(sigma, rows, "sigma")
    if (errors <= 0).any():
        row = (errors <= 0).argmax()
        raise ValueError(f"Row {row} of sigma is {errors[row]:g}, but errors must be positive.")
    return errors


def input_errors(input_sigma: Any, inputs: list[Column], rows: int) -> dict[int, np.ndarray]:
    """The standard deviation of each uncertain input on each row, by the column's index."""
    if not isinstance(input_sigma, Mapping | pd.DataFrame):
        raise TypeError('input_sigma must give the errors by column, as in {"x": 0.1}.')
    numeric = {column.name: column for column in inputs if column.type is Type.NUMBER}
    check_names("input_sigma", list(input_sigma), numeric, "numeric column of the formula")
    errors = {}
    for name in input_sigma:
        values = _for_each_row(input_sigma[name], rows, f"input_sigma[{name!r}]")
        if (values < 0).any():
            raise ValueError(f"Row {values.argmin()} of input_sigma[{name!r}] is negative.")
        errors[numeric[name].index] = values
    return errors


def _for_each_row(values: Any, rows: int, what: str) -> np.ndarray:
    column = np.full(rows, values) if np.ndim(values) == 0 else values
    return numbers_of(complete_column(column, rows, what), what)


def is_covariance(sigma: Any) -> bool:
    return np.ndim(sigma) == 2 and np.shape(sigma)[1] > 1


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


def noise_of(loss: str | Loss, sigma: Any, sample: Sample, is_series: bool = False) -> NoisePrior:
    """The likelihoods that these arguments of a fit allow."""
    if sigma is None:
        return noise_prior(loss, sample, is_series)
    if loss not in ("auto", "squared") + ("robust",) * (not is_covariance(sigma)):
        raise ValueError(f"Give sigma or loss={loss!r}, not both: sigma sets the errors.")
    return known_noise(str(loss), _correlations(sigma) if is_covariance(sigma) else None)


def _covariance(sigma: Any, rows: int) -> np.ndarray:
    if np.shape(sigma) != (rows, rows):
        raise ValueError(
            f"As a covariance matrix, sigma must be {rows} by {rows}, not {np.shape(sigma)}."
        )
    if rows > MAX_CORRELATED_ROWS:
        raise ValueError(f"A covariance matrix may have {MAX_CORRELATED_ROWS:,} rows at most.")
    matrix = np.asarray(sigma, float)
    if not (np.isfinite(matrix).all() and (matrix.diagonal() > 0).all()):
        raise ValueError("As a covariance matrix, sigma must be finite, with a positive diagonal.")
    return matrix


def _correlations(sigma: Any) -> np.ndarray:
    errors = checked_sigma(sigma, len(sigma))
    matrix = np.asarray(sigma, float) / errors / errors[:, None]
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise ValueError("As a covariance matrix, sigma must be positive definite.") from None
    if not np.allclose(matrix, matrix.T, 0, 1e-6):
        raise ValueError("As a covariance matrix, sigma must be symmetric.")
    return matrix
