"""A fitted program with the linearized covariance of its constants."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from polyfunc.fitting.evaluation import evaluate, jacobian
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import scan, threshold_paths
from polyfunc.language.program import Parameter, Path, Program, Threshold, columns_of, with_node

CONFIDENCE = 0.95

_SINGULAR = 1e-13
_PROFILE_POINTS = 48


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A program, and what its training rows say of it. It keeps none of those rows.

    Attributes:
        values: The least-squares constants, of which `program` holds the printed digits.
        spread: A factor of their covariance, which is `spread @ spread.T`. A constant that the
            data cannot tell apart from others has a row of NaN.
        thresholds: A profile interval for each threshold.
    """

    program: Program
    values: np.ndarray
    spread: np.ndarray
    thresholds: tuple[Interval, ...]
    rows: int
    freedom: int
    rmse: float
    r2: float

    @property
    def std_errors(self) -> np.ndarray:
        return np.hypot.reduce(self.spread, axis=1, initial=0.0)

    def table(self) -> pd.DataFrame:
        """A row for each constant and threshold, under the names that `constant_names` gives."""
        errors = self.std_errors
        with np.errstate(divide="ignore", invalid="ignore"):
            t = self.values / errors
        margins = special.stdtrit(self.freedom, (1 + CONFIDENCE) / 2) * errors
        p = 2 * special.stdtr(self.freedom, -np.abs(t))
        fitted = zip(
            self.values, errors, t, p, self.values - margins, self.values + margins, strict=True
        )
        intervals = iter(self.thresholds)
        rows = {
            name: next(fitted)
            if isinstance(node, Parameter)
            else (node.value, math.nan, math.nan, math.nan, *next(intervals))
            for name, node in constant_names(self.program)
        }
        columns = ["value", "std_error", "t", "p", "ci_low", "ci_high"]
        return pd.DataFrame(list(rows.values()), list(rows), columns, dtype=float)


def constant_names(program: Program) -> list[tuple[str, Parameter | Threshold]]:
    """c1, c2, ... in reading order, with as many c's as keep them apart from the columns."""
    taken = [column.name for column in columns_of(program)]
    prefix = "c"
    while any(name.removeprefix(prefix).isdigit() for name in taken if name.startswith(prefix)):
        prefix += "c"
    fitted = [node for node in program.nodes() if isinstance(node, Parameter | Threshold)]
    return [(f"{prefix}{number}", node) for number, node in enumerate(fitted, 1)]


def inverse_root(slopes: np.ndarray) -> tuple[np.ndarray, int]:
    """`(A, rank)` with `A @ A.T` the inverse of J'J, where `slopes` is J transposed.

    J'J is never formed, since that would square its condition number.
    """
    count = len(slopes)
    scales = np.abs(slopes).max(axis=1, initial=0.0)[:, None]
    scales[scales == 0] = 1.0
    triangle = np.zeros((count, count))
    triangle[: slopes.shape[1]] = np.linalg.qr((slopes / scales).T, mode="r")
    _, singular, directions = np.linalg.svd(triangle)
    determined = singular > _SINGULAR * singular.max(initial=0.0)
    root = directions[determined].T / singular[determined] / scales
    root[np.abs(directions[~determined]).max(axis=0, initial=0.0) > 1e-6] = math.nan
    return root, int(determined.sum())


def estimate(program: Program, sample: Sample) -> Estimate:
    """Linearize a program around its constants, which must be fitted to this sample."""
    loss = sample.loss(evaluate(program, sample.columns))
    root, rank = inverse_root(jacobian(program, sample.columns, sample.unit_weights))
    paths = threshold_paths(program)
    freedom = len(sample) - rank - len(paths)
    return Estimate(
        program=program,
        values=np.array(program.parameters),
        spread=root * (math.sqrt(loss / freedom) if freedom > 0 else math.nan),
        thresholds=tuple(_profile_interval(program, path, sample, loss) for path in paths),
        rows=len(sample),
        freedom=freedom,
        rmse=math.sqrt(loss) * sample.unit / float(np.linalg.norm(sample.weights)),
        r2=1 - loss / sample.spread if sample.spread > EXACT_LOSS else math.nan,
    )


def _profile_interval(program: Program, path: Path, sample: Sample, loss: float) -> Interval:
    """The thresholds that a likelihood-ratio test keeps, with the other constants refitted.

    The ratio for a threshold is not chi-squared: its limit is P(x) = (1 - exp(-x/2))**2
    (Hansen 2000).
    """
    critical = -2 * math.log(1 - math.sqrt(CONFIDENCE))
    bound = (loss + EXACT_LOSS) * (1 + critical / max(len(sample) - len(program.parameters), 1))
    held = scan(program, path, sample)
    kept = held.losses <= bound
    kept[held.losses.argmin()] = True
    # Refitting can only lower a loss, so only gaps outside those kept so far need it.
    inside = np.flatnonzero(kept)
    reach = np.unique(np.geomspace(1, len(kept), _PROFILE_POINTS // 2).astype(int))
    gaps = np.r_[inside[0] - reach, inside[-1] + reach]
    gaps = gaps[(gaps >= 0) & (gaps < len(kept))]
    gaps = gaps[held.losses[gaps] < bound + 20 * (bound - loss)]
    moved = [with_node(program, path, held.threshold(gap)) for gap in gaps]
    kept[gaps] = [fit.loss <= bound for fit in Fitter().fit(moved, sample, 10, 1e-6)]
    inside = np.flatnonzero(kept)
    return Interval(float(held.edges[inside[0]]), float(held.edges[inside[-1] + 1]))
