"""A fitted program with the linearized covariance of its constants."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import scan
from polyfunc.language.program import Parameter, Path, Program, with_node
from polyfunc.model.likelihood import Band, Likelihood
from polyfunc.model.measurement import Even, Known
from polyfunc.stats.constants import Constants, constant_names, cut_paths
from polyfunc.stats.linearization import NEGLIGIBLE, invert, sandwich

CONFIDENCE = 0.95

_PROFILE_POINTS, _PROFILE_STEPS = 48, 3


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A program, and what its training rows say of it. It keeps none of those rows.

    Attributes:
        values: The distinct least-squares constants, of which `program` holds the printed digits.
        spread: A factor of their covariance, which is `spread @ spread.T`.
        blind: A column for each direction in which the data cannot see them move. `spread` says
            nothing of a constant, or a prediction, that moves along one.
        thresholds: A profile interval for each of `cut_paths`.
        likelihood: How rows scatter about the formula.
        chi_squared: The sum of the squared residuals over their known errors, if they had any.
        robust: Whether `spread` allows for noise that varies from row to row in unknown ways.
    """

    program: Program
    values: np.ndarray
    spread: np.ndarray
    blind: np.ndarray
    thresholds: tuple[Interval, ...]
    rows: int
    freedom: int
    rmse: float
    r2: float
    likelihood: Likelihood
    log_likelihood: float
    chi_squared: float | None = None
    robust: bool = False

    @property
    def unrounded(self) -> Program:
        """The program with its constants as they were measured."""
        return Constants(self.program).at(self.values)

    @property
    def std_errors(self) -> np.ndarray:
        """NaN for a constant that the data cannot tell apart from others."""
        errors = np.hypot.reduce(self.spread, axis=1, initial=0.0)
        return np.where(self.blind.any(axis=1), math.nan, errors)

    @property
    def undetermined(self) -> list[str]:
        """The names of the constants that other values would serve as well."""
        blind, cuts = self._by_name(self.blind), self._cuts()
        return [name for name in blind if blind[name].any() and name not in cuts]

    def table(self) -> pd.DataFrame:
        """A row for each constant and threshold, under the names that `constant_names` gives."""
        values, errors = self.values, self.std_errors
        with np.errstate(divide="ignore", invalid="ignore"):
            t = values / errors
        p = 2 * special.stdtr(self._error_freedom, -np.abs(t))
        margins = self.quantile(CONFIDENCE) * errors
        fitted = np.column_stack([values, errors, t, p, values - margins, values + margins])
        rows, cuts = self._by_name(fitted), self._cuts()
        table = {
            name: (node.value, math.nan, math.nan, math.nan, *cuts[name])
            if name in cuts
            else tuple(rows[name])
            for name, node in constant_names(self.program)
        }
        columns = ["value", "std_error", "t", "p", "ci_low", "ci_high"]
        return pd.DataFrame(list(table.values()), list(table), columns, dtype=float)

    def quantile(self, level: float) -> float:
        """How many standard errors reach from the middle of an interval to its end."""
        return float(special.stdtrit(self._error_freedom, (1 + level) / 2))

    def value_errors(self, columns: np.ndarray) -> np.ndarray:
        """The standard error of the program's value on each row; NaN where it is undetermined."""
        slopes = Constants(self.program).slopes(self.values, columns, np.ones(columns.shape[1]))
        errors = np.hypot.reduce(self.spread.T @ slopes, axis=0, initial=0.0)
        moves = np.abs(self.blind.T @ slopes) > NEGLIGIBLE * (np.abs(self.blind.T) @ np.abs(slopes))
        return np.where(moves.any(axis=0), math.nan, errors)

    def confidence_band(self, columns: np.ndarray, level: float, in_domain: bool = True) -> Band:
        """Where the true curve lies on each row, if it has this form."""
        values = evaluate(self.program, columns)
        values[~np.isfinite(values)] = math.nan
        errors = self.value_errors(columns) + 0 * values
        margins = self.quantile(level) * errors
        low, high = self.likelihood.domain if in_domain else (-math.inf, math.inf)
        return Band(values, errors, *np.clip([values - margins, values + margins], low, high))

    def prediction_band(self, curve: Band, level: float, weights: np.ndarray | None = None) -> Band:
        """Where new rows with these sample weights will lie, given where the curve does."""
        return self.likelihood.predictive(curve, level, self._error_freedom, weights)

    @property
    def _error_freedom(self) -> float:
        """Known errors make the t distribution normal."""
        return math.inf if self.likelihood.has_known_scale and not self.robust else self.freedom

    def _by_name(self, entries: np.ndarray) -> dict[str, np.ndarray]:
        """Entries that follow `values`, under their constants' names."""
        names = [name for name, node in constant_names(self.program) if isinstance(node, Parameter)]
        return dict(zip(dict.fromkeys(names), entries, strict=True))

    def _cuts(self) -> dict[str, Interval]:
        names = {id(node): name for name, node in constant_names(self.program)}
        cuts = [names[id(self.program.at(path))] for path in cut_paths(self.program)]
        return dict(zip(cuts, self.thresholds, strict=True))


def estimate(
    program: Program, sample: Sample, likelihood: Likelihood | None = None, robust: bool = False
) -> Estimate:
    """Linearize a program around its constants, which must be fitted under this likelihood."""
    constants, paths = Constants(program), cut_paths(program)
    predicted = evaluate(program, sample.columns)
    likelihood = (likelihood or Even()).fitted(sample, predicted, len(constants))
    rows = likelihood.information(sample, predicted)
    residuals = likelihood.whitened(rows, rows.residuals(predicted))
    slopes = constants.slopes(constants.values, rows.columns, rows.unit_weights)
    slopes = likelihood.whitened(rows, slopes)
    root, blind = invert(slopes)
    loss, count = float(residuals @ residuals), int(np.count_nonzero(rows.weights))
    freedom = count - root.shape[1] - len(paths)
    pooled = math.sqrt(loss / freedom) if freedom > 0 else math.nan
    pooled = 1 / rows.unit if likelihood.has_known_scale else pooled
    kept = (
        replace(sample, weights=sample.weights * (rows.weights > 0))
        if count < len(rows)
        else sample
    )
    plain = kept.loss(predicted)
    return Estimate(
        program=program,
        values=constants.values,
        spread=sandwich(root, slopes, residuals, pooled) if robust else root * pooled,
        blind=blind,
        thresholds=tuple(_profile_interval(program, path, rows, pooled) for path in paths),
        rows=count,
        freedom=freedom,
        rmse=math.sqrt(plain) * kept.unit / _length(kept.weights),
        r2=1 - plain / kept.spread if kept.spread > EXACT_LOSS else math.nan,
        likelihood=likelihood.fitted(sample, predicted, count - freedom),
        log_likelihood=likelihood.reported(sample, predicted),
        chi_squared=loss * rows.unit * rows.unit if isinstance(likelihood, Known) else None,
        robust=robust,
    )


def _length(vector: np.ndarray) -> float:
    """The Euclidean norm, safe from overflow and underflow."""
    return float(linalg.norm(vector, check_finite=False))


def _profile_interval(program: Program, path: Path, sample: Sample, noise: float) -> Interval:
    """The thresholds that a likelihood-ratio test keeps, with the other constants refitted.

    The ratio for a threshold is not chi-squared: its limit is P(x) = (1 - exp(-x/2))**2
    (Hansen 2000).
    """
    critical = -2 * math.log(1 - math.sqrt(CONFIDENCE))
    loss = sample.loss(evaluate(program, sample.columns))
    bound = loss + EXACT_LOSS + critical * noise**2
    held = scan(program, path, sample)
    if not len(held.losses) or math.isnan(bound):
        return Interval(math.nan, math.nan)
    kept = held.losses <= bound
    kept[held.losses.argmin()] = True
    # Refitting can only lower a loss, so only gaps outside those kept so far need it.
    inside = np.flatnonzero(kept)
    reach = np.unique(np.geomspace(1, len(kept), _PROFILE_POINTS // 2).astype(int))
    gaps = np.r_[inside[0] - reach, inside[-1] + reach]
    gaps = gaps[(gaps >= 0) & (gaps < len(kept))]
    gaps = gaps[held.losses[gaps] < bound + 20 * (bound - loss)]
    moved = [with_node(program, path, held.threshold(gap)) for gap in gaps]
    kept[gaps] = [fit.loss <= bound for fit in Fitter().fit(moved, sample, _PROFILE_STEPS, 1e-6)]
    inside = np.flatnonzero(kept)
    return Interval(float(held.edges[inside[0]]), float(held.edges[inside[-1] + 1]))
