"""A fitted program with the linearized covariance of its constants."""

import math
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import scan
from polyfunc.inference.levels import LevelErrors
from polyfunc.language.program import (
    LOOKUPS,
    Lookup,
    Path,
    Program,
    lookups_of,
    with_node,
)
from polyfunc.model.levels import MixedModel
from polyfunc.model.likelihood import Band, Likelihood
from polyfunc.model.measurement import Even, Known
from polyfunc.stats.bounds import UNBOUNDED, Bounds
from polyfunc.stats.constants import (
    Constants,
    constant_names,
    cut_paths,
    effective_count,
    name_prefix,
)
from polyfunc.stats.linearization import NEGLIGIBLE, invert, sandwich

CONFIDENCE = 0.95

_ROUNDING = 1e-20  # of the variance
_PROFILE_POINTS, _PROFILE_STEPS = 48, 3


class Interval(NamedTuple):
    low: float
    high: float


class Exponent(NamedTuple):
    """The simple exponent in the printed `power`, as it is measured when it is set free."""

    power: str
    value: float
    std_error: float
    freedom: float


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
        at_bounds: The names of the constants that lie on a bound. `spread` takes them for fixed.
        exponents: Those that the program has pinned. `spread` takes them for fixed too.
        levels: If it has constants for each level, their errors. `values` has the population's.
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
    at_bounds: tuple[str, ...] = ()
    exponents: tuple[Exponent, ...] = ()
    levels: LevelErrors | None = None

    @property
    def unrounded(self) -> Program:
        """The program with its constants as they were measured."""
        return Constants(self.program).at(self.values)

    @property
    def std_errors(self) -> np.ndarray:
        """NaN for a constant that the data cannot tell apart from others, or that is at a bound."""
        errors = np.hypot.reduce(self.spread, axis=1, initial=0.0)
        errors[[self.places[name] for name in self.at_bounds]] = math.nan
        return np.where(self.blind.any(axis=1), math.nan, errors)

    @property
    def places(self) -> dict[str, int]:
        """Where each constant is in `values`, by name. Thresholds are not among them."""
        names = [name for name, node in constant_names(self.program) if node.parameters]
        cuts = self._cuts()
        return {name: place for place, name in enumerate(dict.fromkeys(names)) if name not in cuts}

    @property
    def is_noisy(self) -> bool:
        return self.freedom > 0 and self.rmse > 0 and not 1 - self.r2 < _ROUNDING

    @property
    def undetermined(self) -> list[str]:
        """The names of the constants that other values would serve as well."""
        return [name for name, place in self.places.items() if self.blind[place].any()]

    @property
    def named_exponents(self) -> dict[str, Exponent]:
        """Their names go on from those of the constants."""
        first = len(dict(constant_names(self.program))) + 1
        prefix = name_prefix(self.program)
        return {f"{prefix}{number}": each for number, each in enumerate(self.exponents, first)}

    def table(self, with_exponents: bool = False) -> pd.DataFrame:
        """A row for each constant and threshold, under the names that `constant_names` gives.

        After them comes one for each level of each lookup, such as `A[north]`.
        """
        errors, places, cuts = self.std_errors, self.places, self._cuts()
        table = {
            name: (node.value, math.nan, math.nan, math.nan, *cuts[name])
            if name in cuts
            else _tested(self.values[places[name]], errors[places[name]], self.error_freedom)
            for name, node in constant_names(self.program)
        }
        if with_exponents:
            table |= {name: _tested(*each[1:]) for name, each in self.named_exponents.items()}
        for node in lookups_of(self.program):
            table |= self._rows_of(node)
        columns = ["value", "std_error", "t", "p", "ci_low", "ci_high"]
        return pd.DataFrame(list(table.values()), list(table), columns, dtype=float)

    def covariance(self) -> pd.DataFrame:
        """That of the constants in `places`. It is NaN for those that have no standard error."""
        names, places = list(self.places), list(self.places.values())
        spread, is_unknown = self.spread[places], np.isnan(self.std_errors[places])
        return pd.DataFrame(spread @ spread.T, names, names).mask(is_unknown | is_unknown[:, None])

    def quantile(self, level: float) -> float:
        """How many standard errors reach from the middle of an interval to its end."""
        return float(special.stdtrit(self.error_freedom, (1 + level) / 2))

    def value_errors(self, columns: np.ndarray) -> np.ndarray:
        """The standard error of the program's value on each row; NaN where it is undetermined."""
        slopes = Constants(self.program).slopes(self.values, columns, np.ones(columns.shape[1]))
        if self.levels is None:
            return self.errors_along(slopes)
        category = lookups_of(self.program)[0].column
        return self._errors_in_levels(slopes, columns[category.index].astype(np.intp))

    def errors_along(self, slopes: np.ndarray) -> np.ndarray:
        """The standard errors of quantities, each with a column of slopes on `values`."""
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
        return self.likelihood.predictive(curve, level, self.error_freedom, weights)

    @property
    def error_freedom(self) -> float:
        """Known errors make the t distribution normal."""
        return math.inf if self.likelihood.has_known_scale and not self.robust else self.freedom

    def _errors_in_levels(self, slopes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        assert self.levels
        places = [self.places[node.name] for node in lookups_of(self.program)]
        shared, own = self.levels.split(slopes, places, codes)
        return np.hypot(self.errors_along(shared), own)

    def _rows_of(self, node: Lookup) -> dict[str, tuple[float, ...]]:
        """Its population's row in the table, for which only the levels are evidence, and theirs."""
        place, count = self.places[node.name], len(node.values)
        slopes = np.zeros((len(self.values), count))
        slopes[place] = 1.0
        errors = self._errors_in_levels(slopes, np.arange(count))
        freedom = min(self.error_freedom, max(len(np.unique(node.values)) - 1, 1))
        return {node.name: _tested(self.values[place], self.std_errors[place], freedom)} | {
            f"{node.name}[{label}]": _tested(value, error, self.error_freedom)
            for (label, value), error in zip(node.table.items(), errors, strict=True)
        }

    def _cuts(self) -> dict[str, Interval]:
        names = {id(node): name for name, node in constant_names(self.program)}
        cuts = [names[id(self.program.at(path))] for path in cut_paths(self.program)]
        return dict(zip(cuts, self.thresholds, strict=True))


def estimate(
    program: Program,
    sample: Sample,
    likelihood: Likelihood | None = None,
    robust: bool = False,
    bounds: Bounds = UNBOUNDED,
) -> Estimate:
    """Linearize a program around its constants, which must be fitted under this likelihood."""
    constants, paths = Constants(program), cut_paths(program)
    predicted = evaluate(program, sample.columns)
    likelihood = (likelihood or Even()).fitted(sample, predicted, effective_count(program))
    rows = likelihood.information(sample, predicted)
    residuals = likelihood.whitened(rows, rows.residuals(predicted))
    slopes = constants.slopes(constants.values, rows.columns, rows.unit_weights)
    is_held = bounds.reached(constants)
    slopes = likelihood.whitened(rows, slopes[~is_held] if is_held.any() else slopes)
    mixed = MixedModel(program, likelihood, sample, predicted) if program.uses & LOOKUPS else None
    if mixed:
        slopes, robust = mixed.marginal_slopes, False
    root, blind = invert(slopes)
    loss, count = float(residuals @ residuals), int(np.count_nonzero(rows.weights))
    freedom = count - root.shape[1] - len(paths) - (effective_count(program) - len(constants))
    pooled = math.sqrt(loss / freedom) if freedom > 0 else math.nan
    pooled = 1 / rows.unit if likelihood.has_known_scale else pooled
    kept = (
        replace(sample, weights=sample.weights * (rows.weights > 0))
        if count < len(rows)
        else sample
    )
    plain = kept.loss(predicted)
    spread = sandwich(root, slopes, residuals, pooled) if robust else root * pooled
    likelihood = likelihood.fitted(sample, predicted, count - freedom)
    return Estimate(
        program=program,
        values=constants.values,
        spread=_with_held(spread, is_held),
        blind=_with_held(blind, is_held),
        thresholds=tuple(_profile_interval(program, path, rows, pooled) for path in paths),
        rows=count,
        freedom=freedom,
        rmse=math.sqrt(plain) * kept.unit / _length(kept.weights),
        r2=1 - plain / kept.spread if kept.spread > EXACT_LOSS else math.nan,
        likelihood=likelihood,
        log_likelihood=likelihood.log_likelihood(sample, predicted) - mixed.cost
        if mixed
        else likelihood.reported(sample, predicted),
        chi_squared=loss * rows.unit * rows.unit if isinstance(likelihood, Known) else None,
        robust=robust,
        at_bounds=tuple(str(node.name) for node in compress(constants.nodes, is_held)),
        levels=LevelErrors.of(mixed) if mixed else None,
    )


def _with_held(rows: np.ndarray, is_held: np.ndarray) -> np.ndarray:
    """A row for each free constant, among rows of zeros for those that are held."""
    full = np.zeros((len(is_held), rows.shape[1]))
    full[~is_held] = rows
    return full


def _tested(value: float, error: float, freedom: float) -> tuple[float, ...]:
    """A row of the table of constants."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.divide(value, error)
    margin = special.stdtrit(freedom, (1 + CONFIDENCE) / 2) * error
    return value, error, t, 2 * special.stdtr(freedom, -abs(t)), value - margin, value + margin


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
