"""Distributions of errors that are alike on all rows. Each takes the errors' magnitudes."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import special

_LOG_ROOT_TAU = math.log(math.tau) / 2
_DEGREES = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 20])
_MOST_ROWS = 32_768  # enough to place a constant on a grid
_SCALE_UPDATES = 3
_NO_SAY = 1 / 50  # of a typical row's weight
_MOST_STRAYS = 0.3
_LEAST_MISSES = 0.2  # of an interval's misses, the share that is left to rows that do not stray
_LEAST_REACH = 30.0  # of stray rows, in median errors: a mistake is seldom a small one


@dataclass(frozen=True)
class Normal:
    """Gaussian errors."""

    scale: float = 1.0
    shape_constants: ClassVar[int] = 0  # those that are fitted besides the scale

    def fitted(self, errors: np.ndarray, constants: int) -> Normal:
        return Normal(math.sqrt(errors @ errors / max(len(errors) - constants, 1)))

    def rescaled(self, factor: float) -> Normal:
        """The distribution of errors that are so many times as large."""
        return replace(self, scale=self.scale * factor)

    def log_likelihood(self, errors: np.ndarray) -> float:
        scores = errors / self.scale
        return -len(errors) * (math.log(self.scale) + _LOG_ROOT_TAU) - float(scores @ scores) / 2

    def weights(self, errors: np.ndarray) -> np.ndarray | float:
        """What each row's square counts for in a fit."""
        return 1.0

    def discounted(self, errors: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.weights(errors), errors.shape) < _NO_SAY

    @property
    def deviation(self) -> float:
        return self.scale

    def margin(self, level: float, freedom: float) -> float:
        """The size that this share of new errors stays under."""
        return self.scale * float(special.stdtrit(freedom, (1 + level) / 2))


@dataclass(frozen=True)
class Student(Normal):
    """Heavy tails: Student's t, with `degrees` of freedom."""

    degrees: float = 4.0
    shape_constants: ClassVar[int] = 1

    def fitted(self, errors: np.ndarray, constants: int) -> Student:
        squares, degrees = thinned(errors) ** 2, _DEGREES[:, None]
        rows = max(len(errors) - constants, 1) * len(squares) / len(errors)
        variances = np.median(squares) / special.stdtrit(degrees, 0.75) ** 2
        for _ in range(_SCALE_UPDATES):
            weights = (degrees + 1) / (degrees + squares / variances)
            variances = (weights @ squares / weights.sum(axis=1))[:, None] * len(squares) / rows
        best = _student(squares, variances, degrees).argmax()
        return Student(math.sqrt(variances[best, 0]), float(_DEGREES[best]))

    def log_likelihood(self, errors: np.ndarray) -> float:
        return float(_student(errors**2, self.scale**2, self.degrees))

    def weights(self, errors: np.ndarray) -> np.ndarray:
        return (self.degrees + 1) / (self.degrees + (errors / self.scale) ** 2)

    @property
    def deviation(self) -> float:
        if self.degrees <= 2:
            return math.inf
        return self.scale * math.sqrt(self.degrees / (self.degrees - 2))

    def margin(self, level: float, freedom: float) -> float:
        return super().margin(level, 1 / (1 / self.degrees + 1 / freedom))


def _student(
    squares: np.ndarray, variance: np.ndarray | float, degrees: np.ndarray | float
) -> np.ndarray:
    heights = -special.betaln(degrees / 2, 0.5) - np.log(degrees * variance) / 2
    return (heights - (degrees + 1) / 2 * np.log1p(squares / (degrees * variance))).sum(axis=-1)


@dataclass(frozen=True)
class Contaminated(Normal):
    """Gaussian errors, but for a `share` of stray rows that fall anywhere within a `width`.

    An error beyond the `cutoff` is likelier a stray one. So a fit is least squares on the others.
    """

    share: float = 0.0
    width: float = 1.0
    cutoff: float = math.inf
    shape_constants: ClassVar[int] = 2

    def fitted(self, errors: np.ndarray, constants: int) -> Contaminated:
        rows, squares = len(errors), np.sort(errors**2)
        strays = np.arange(int(_MOST_STRAYS * max(rows - constants - 2, 0)) + 1)
        kept, width = (
            rows - strays,
            2 * max(math.sqrt(squares[-1]), _LEAST_REACH * math.sqrt(squares[rows // 2])),
        )
        variances = squares.cumsum()[kept - 1] / np.maximum(kept - constants, 1)
        lengths = kept * (np.log(variances) / 2 + _LOG_ROOT_TAU + 0.5 - np.log(kept / rows))
        best = (lengths + strays * math.log(width) - special.xlogy(strays, strays / rows)).argmin()
        scale, share = math.sqrt(variances[best]), float(strays[best] / rows)
        if not share:
            return Contaminated(scale)
        odds = math.log((1 - share) * width / (share * scale)) - _LOG_ROOT_TAU
        return Contaminated(scale, share, width, scale * math.sqrt(2 * max(odds, 1.0)))

    def rescaled(self, factor: float) -> Contaminated:
        return Contaminated(
            self.scale * factor, self.share, self.width * factor, self.cutoff * factor
        )

    def log_likelihood(self, errors: np.ndarray) -> float:
        kept = errors[errors <= self.cutoff]
        of_strays = special.xlogy(len(errors) - len(kept), self.share / self.width)
        return super().log_likelihood(kept) + len(kept) * math.log1p(-self.share) + float(of_strays)

    def weights(self, errors: np.ndarray) -> np.ndarray:
        return (errors <= self.cutoff).astype(float)

    def margin(self, level: float, freedom: float) -> float:
        """New rows stray too, so more of the others must fit in, as far as they can make up."""
        most = 1 - _LEAST_MISSES * (1 - level)
        return super().margin(min(level / (1 - self.share), most), freedom)


def thinned(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _MOST_ROWS]
