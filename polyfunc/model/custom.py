"""A loss of the user's own, as a likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.model.measurement import Even

Loss = Callable[[Any, Any], Any]

_NUDGE, _NEAREST = 1e-4, 1e-6  # of a row's own error, and of a typical one
_TRIED_ROWS = 16
_BANDWIDTH = 1.0  # typical errors, times the fifth root of the rows


@dataclass(frozen=True)
class Custom(Even):
    """Takes `loss(target, predicted)` for a deviance: zero where they agree, and more elsewhere.

    Intervals take the residuals to be Gaussian. A saved model does not keep the function.
    """

    loss: Loss | None = field(default=None, repr=False)
    is_least_squares: ClassVar[bool] = False
    falls_short: ClassVar[bool] = True  # a row on a kink of the loss holds the fit back

    def log_likelihood(self, sample: Sample, predicted: np.ndarray) -> float:
        total = float(sample.weights**2 @ self._losses(sample, predicted))
        least = 1e-24 * float(sample.weights**2 @ self._losses(sample, predicted * 0 + sample.mean))
        return -len(sample) / 2 * (math.log(math.tau * (total + least + 1e-300) / len(sample)) + 1)

    def working(self, sample: Sample, predicted: np.ndarray) -> Sample:
        """The parabola about each target value that has the loss's slope at the prediction."""
        errors = predicted - sample.target
        nearest = (
            _NEAREST * (np.abs(errors).mean() + _NEAREST * np.abs(sample.target).mean()) or 1.0
        )
        errors = np.copysign(np.maximum(np.abs(errors), nearest), errors)
        slopes = self._slopes(sample, sample.target + errors, _NUDGE * errors)
        curvatures = np.nan_to_num(np.abs(slopes / errors), posinf=0.0)
        least = _NEAREST * (curvatures.mean() or 1.0)
        return replace(sample, weights=sample.weights * np.sqrt(curvatures + least))

    def information(self, sample: Sample, predicted: np.ndarray) -> Sample:
        """Huber's pseudo-observations. A wide difference finds the curvature of a kinked loss."""
        typical = float(np.median(np.abs(predicted - sample.target))) or _NEAREST
        nudge, reach = _NUDGE * typical, _BANDWIDTH * typical / len(sample) ** 0.2
        left, here, right = (self._slopes(sample, predicted + d, nudge) for d in (-reach, 0, reach))
        curvature = np.nanmean(right - left) / (2 * reach)
        return replace(sample, target=predicted - np.nan_to_num(here / curvature))

    def supports(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        return np.isfinite(predicted) & np.isfinite(self._losses(sample, predicted))

    def reported(self, sample: Sample, predicted: np.ndarray) -> float:
        return math.nan

    def describe(self) -> str:
        return f"The loss is your own. Residuals are about {self.errors.scale:.3g}."

    def _slopes(self, sample: Sample, values: np.ndarray, nudge: np.ndarray | float) -> np.ndarray:
        rise = self._losses(sample, values + nudge) - self._losses(sample, values - nudge)
        return rise / (2 * nudge)

    def _losses(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """Less each row's least, so that a negative log-likelihood serves as well as a deviance."""
        assert self.loss
        least = np.nan_to_num(self.loss(sample.target, sample.target), posinf=0.0, neginf=0.0)
        return np.abs(self.loss(sample.target, predicted) - least)


def checked_loss(loss: Loss, sample: Sample) -> Loss:
    """The function as one of arrays, whether it was written for arrays or for one row."""
    target = np.tile(sample.thinned(_TRIED_ROWS).target, 2)
    # Half as large again, and half as large: both stay inside the domain of most losses.
    predicted = target * np.repeat([1.5, 0.5], len(target) // 2)
    with np.errstate(all="ignore"):
        try:
            loss(target, predicted)
        except TypeError, ValueError:
            loss = np.vectorize(loss)
        try:
            wrong, right = np.asarray(loss(target, predicted)), loss(target, target)
        except TypeError as error:
            raise ValueError(
                f"loss must take two arguments, the target and the predictions: {error}"
            ) from error
        if wrong.shape != target.shape or wrong.dtype.kind not in "fiu":
            raise ValueError("loss(target, predicted) must give a number for each row.")
        rises = wrong - right
    if target.any() and not np.isfinite(rises).any():
        raise ValueError("loss(target, predicted) must be finite near the target.")
    if (rises < 0).any() or (target.any() and not (rises > 0).any()):
        raise ValueError("loss(target, predicted) must be least where the two are equal.")
    return loss
