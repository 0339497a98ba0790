"""Likelihoods of a measured number, whose errors are even or grow with its value."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from polyfunc.fitting.fitter import EXACT_LOSS
from polyfunc.fitting.sample import Sample
from polyfunc.model.errors import Contaminated, Normal, Student, thinned
from polyfunc.model.likelihood import Band, Likelihood

_FLOORS = 8  # tried at a time
_NEARBY = np.geomspace(0.4, 2.5, _FLOORS - 1)  # times the last floor
_ROUNDING_DEVIATION = 1 / math.sqrt(12)  # of a step


@dataclass(frozen=True)
class Even(Likelihood):
    """Errors of one size, apart from what sample weights say. With `Normal` ones, least squares.

    Attributes:
        errors: Their distribution on a typical row.
        weight: The sample weight of that row.
    """

    errors: Normal = field(default_factory=Normal)
    weight: float = 1.0

    def fitted(self, sample: Sample, predicted: np.ndarray, constants: int) -> Self:
        # In units of the largest, so that their squares neither overflow nor vanish.
        errors = self.magnitudes(sample, predicted)
        largest = float(errors.max())
        found = self.errors.fitted((errors / largest).clip(1e-120), constants).rescaled(largest)
        return replace(self, errors=found, weight=sample.typical_error**-2)

    def log_likelihood(self, sample: Sample, predicted: np.ndarray) -> float:
        scale = self.errors.scale
        scores = self.magnitudes(sample, predicted) / scale
        stretch = self._log_stretch(sample, predicted) - len(sample) * math.log(scale)
        return self.errors.rescaled(1 / scale).log_likelihood(scores) + stretch

    def working(self, sample: Sample, predicted: np.ndarray) -> Sample:
        if self.is_least_squares:
            return sample
        sizes, weights = self._sizes(predicted), self._weights(sample, predicted)
        return replace(
            sample,
            target=self._working_target(sample, predicted),
            weights=sample.weights * np.sqrt(weights) / sizes,
        )

    def information(self, sample: Sample, predicted: np.ndarray) -> Sample:
        """Under heavy tails, Huber's pseudo-observations, since weights depend on the errors."""
        if not isinstance(self.errors, Student):
            return self.working(sample, predicted)
        weights, degrees = self._weights(sample, predicted), self.errors.degrees
        curvature = np.mean(weights * (2 * degrees / (degrees + 1) * weights - 1))
        rows = replace(self, errors=Normal()).working(sample, predicted)
        return replace(rows, target=predicted + (rows.target - predicted) * weights / curvature)

    def discounted(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        if type(self.errors) is Normal:
            return super().discounted(sample, predicted)
        return self.errors.discounted(self.magnitudes(sample, predicted))

    def predictive(
        self, curve: Band, level: float, freedom: float, weights: np.ndarray | None
    ) -> Band:
        spread = 1.0 if weights is None else np.sqrt(self.weight / weights)
        margins = self._margins(curve.value, spread * self.errors.margin(level, freedom))
        return curve.widened(spread * self.errors.deviation * self._sizes(curve.value), *margins)

    def describe(self) -> str:
        match self.errors:
            case Student(degrees=degrees):
                tails = f", with heavy tails (Student's t, {degrees:g} degrees of freedom)"
            case Contaminated(share=share) if share:
                tails = f", but for {100 * share:.2g}% of the rows"
            case _:
                tails = ""
        return f"Errors {self._growth()}{tails}."

    @property
    def kind(self) -> tuple[type, ...]:
        return type(self), type(self.errors)

    @property
    def constant_count(self) -> int:
        return super().constant_count + self.errors.shape_constants

    @property
    def is_least_squares(self) -> bool:
        return type(self.errors) is Normal

    @property
    def gives_mean(self) -> bool:
        return type(self.errors) is Normal

    def scores(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """The errors, on the scale on which they are alike."""
        errors = (self._working_target(sample, predicted) - predicted) / self._sizes(predicted)
        return self.whitened(sample, errors * sample.weights * sample.typical_error)

    def magnitudes(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        """The sizes of those, though none is known to be less than the target's rounding."""
        least = math.sqrt((EXACT_LOSS + sample.resolution) / len(sample)) * self._norm(sample)
        is_peaked = isinstance(self, Growing | Relative) or isinstance(self.errors, Student)
        if not (is_peaked and sample.step):
            return np.hypot(self.scores(sample, predicted), least)
        # Ties would otherwise give a narrow peak of the density an endless likelihood.
        step = _ROUNDING_DEVIATION * sample.step / self._sizes(predicted)
        return np.hypot(self.scores(sample, predicted), step + least)

    def _weights(self, sample: Sample, predicted: np.ndarray) -> np.ndarray | float:
        if type(self.errors) is Normal:
            return 1.0
        return self.errors.weights(self.magnitudes(sample, predicted))

    def _sizes(self, values: np.ndarray) -> np.ndarray | float:
        """What the errors at these values are in proportion to."""
        return 1.0

    def _norm(self, sample: Sample) -> float:
        """The length of the target, on the scale of `scores`."""
        return sample.unit * sample.typical_error

    def _working_target(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        return sample.target

    def _log_stretch(self, sample: Sample, predicted: np.ndarray) -> float:
        """The logarithm of the Jacobian of `scores` in the target."""
        return float(np.log(sample.weights * sample.typical_error / self._sizes(predicted)).sum())

    def _margins(
        self, values: np.ndarray, margin: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        margins = np.broadcast_to(margin * self._sizes(values), values.shape)
        return margins, margins

    def _growth(self) -> str:
        return f"are even, about {self.errors.scale:.3g}"


@dataclass(frozen=True)
class Known(Even):
    """Gaussian errors whose standard deviations are given: the sample's weights are 1/sigma."""

    def fitted(self, sample: Sample, predicted: np.ndarray, constants: int) -> Self:
        """Stray rows are those that stand apart from the others, even if sigma is too small."""
        free = Even.fitted(self, sample, predicted, constants)
        return replace(free, errors=replace(free.errors, scale=sample.typical_error))

    @property
    def has_known_scale(self) -> bool:
        return True

    def _growth(self) -> str:
        return "are those of sigma"


@dataclass(frozen=True)
class Growing(Even):
    """Errors in proportion to `hypot(value, floor)`: a share of the value, above a floor.

    A fit solves the quasi-likelihood's equations, so that it follows the mean and not the spread.
    """

    floor: float = math.inf
    is_least_squares: ClassVar[bool] = False

    def fitted(self, sample: Sample, predicted: np.ndarray, constants: int) -> Self:
        values = np.abs(thinned(predicted))
        largest = float(values.max()) or 1.0
        # A row that is exactly zero, as at time zero, must not seem to be known without error.
        lowest = max(sample.small_value / largest or 1, 1e-9) / 2
        if math.isinf(self.floor):
            floors = np.geomspace(lowest, 1, _FLOORS)
        else:
            floors = (self.floor / largest * _NEARBY).clip(lowest / 2, 4)
        errors = np.abs(thinned(sample.target - predicted) * thinned(sample.weights))
        errors = errors / errors.max() + 1e-100
        if math.isfinite(self.floor):
            errors *= thinned(~self.discounted(sample, predicted))
        variances = (values / largest) ** 2 + floors[:, None] ** 2
        lengths = len(errors) * np.log(errors**2 @ (1 / variances).T) + np.log(variances).sum(
            axis=1
        )
        moved = replace(self, floor=largest * float(floors[lengths.argmin()]))
        return Even.fitted(moved, sample, predicted, constants)

    @property
    def constant_count(self) -> int:
        return super().constant_count + 1

    def improves(self, sample: Sample, before: np.ndarray, after: np.ndarray) -> bool:
        return True

    def unexplained(self, sample: Sample, predicted: np.ndarray) -> float:
        """On both scales, since a few rows near zero can outweigh all others on its own."""
        kept = replace(sample, weights=sample.weights * ~self.discounted(sample, predicted))
        return max(super().unexplained(sample, predicted), Even().unexplained(kept, predicted))

    def _sizes(self, values: np.ndarray) -> np.ndarray | float:
        return 1.0 if math.isinf(self.floor) else np.hypot(values, self.floor)

    def _norm(self, sample: Sample) -> float:
        return math.sqrt(len(sample))

    def _growth(self) -> str:
        share = f"are relative, about {100 * self.errors.scale:.3g}% of the value"
        return share + f", and at least {self.errors.scale * self.floor:.3g}" * bool(self.floor)


@dataclass(frozen=True)
class Relative(Even):
    """Errors that are even in the target's logarithm. A formula gives the target's median."""

    is_least_squares: ClassVar[bool] = False
    gives_mean: ClassVar[bool] = False

    def supports(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        return np.isfinite(predicted) & (predicted / sample.target > 0)

    def unexplained(self, sample: Sample, predicted: np.ndarray) -> float:
        weights = sample.weights * np.sqrt(self._weights(sample, predicted))
        logarithms = Sample(sample.columns, np.log(np.abs(sample.target)), weights)
        return Even().unexplained(logarithms, np.log(np.abs(predicted)))

    def _sizes(self, values: np.ndarray) -> np.ndarray:
        return np.abs(values)

    def _norm(self, sample: Sample) -> float:
        return math.sqrt(len(sample))

    def _working_target(self, sample: Sample, predicted: np.ndarray) -> np.ndarray:
        return predicted * (1 + np.log(sample.target / predicted))

    def _log_stretch(self, sample: Sample, predicted: np.ndarray) -> float:
        return super()._log_stretch(sample, sample.target)

    def _margins(
        self, values: np.ndarray, margin: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        ends = values * np.exp(-margin), values * np.exp(margin)
        return values - np.minimum(*ends), np.maximum(*ends) - values

    def _growth(self) -> str:
        return f"are relative, about {100 * self.errors.scale:.3g}% of the value"
