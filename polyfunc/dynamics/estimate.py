"""A fitted system with the covariance of its constants and its starts. It keeps no rows."""

import math
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from polyfunc.dynamics.fit import PathFit
from polyfunc.dynamics.noise import Scatter
from polyfunc.dynamics.simulation import simulated
from polyfunc.inference.estimate import Estimate
from polyfunc.inference.levels import LevelErrors
from polyfunc.inference.present import with_digits
from polyfunc.kernels import paths
from polyfunc.language.program import Column, Program, lookups_of
from polyfunc.model.errors import Normal
from polyfunc.model.likelihood import Band, Likelihood
from polyfunc.model.measurement import Even, Growing, Known
from polyfunc.stats.constants import Constants
from polyfunc.stats.linearization import invert

_ROUNDING = 1e-10  # of whitened slopes
_FEWEST_DIGITS = 4
_ROUNDING_SHIFT = 0.02  # in standard errors, that rounding may move the constants together


class Starts(NamedTuple):
    """The fitted start of each run. The first axis of each array is the run.

    Attributes:
        codes: The run's level in the column of groups, or -1.
        gains: How far each state of its start follows each of the system's constants.
        covariances: That of its states, were the constants known.
    """

    codes: np.ndarray
    times: np.ndarray
    values: np.ndarray
    gains: np.ndarray
    covariances: np.ndarray


class StateFit(NamedTuple):
    """How one state's measurements lie about its path. `slack` is as in `Scatter`."""

    likelihood: Likelihood
    slack: float
    rows: int
    rmse: float
    r2: float


@dataclass(frozen=True, kw_only=True)
class SystemEstimate(Estimate):
    """Its `program` is the sum of the equations, and its values on a table are its path.

    Attributes:
        states: As in `Runs`. The last equations are those of the `fits`.
        ranges: The least and the greatest value of each state along the fitted paths.
    """

    time: Column
    states: tuple[Column, ...]
    ranges: np.ndarray
    starts: Starts
    fits: tuple[StateFit, ...]
    converged: bool

    @property
    def order(self) -> int:
        return len(self.states) // len(self.fits)

    @property
    def equations(self) -> tuple[Program, ...]:
        """The right side for each measured state."""
        return self.program.args[-len(self.fits) :]

    def of_equation(self, place: int) -> Estimate:
        """One right side, as a formula for that state's rate."""
        program, fit = self.equations[place], self.fits[place]
        kept = [self.places[str(node.name)] for node in Constants(program).nodes]
        names = [node.name for node in lookups_of(self.program)]
        own = [names.index(node.name) for node in lookups_of(program)]
        shared = {field.name: getattr(self, field.name) for field in fields(Estimate)}
        levels = None
        if self.levels and own:
            # Its levels also follow the other equations' constants, which it does not have.
            gains, covariances = (
                self.levels.gains[:, own],
                self.levels.covariances[:, own][..., own],
            )
            moves = gains @ self.spread
            gains = moves @ np.linalg.pinv(self.spread[kept])
            rest = moves - gains @ self.spread[kept]
            levels = LevelErrors(gains, covariances + rest @ rest.mT)
        return replace(
            Estimate(**shared),
            program=program,
            values=self.values[kept],
            spread=self.spread[kept],
            blind=self.blind[kept],
            rows=fit.rows,
            rmse=fit.rmse,
            r2=fit.r2,
            likelihood=fit.likelihood,
            levels=levels,
        )

    def start_errors(self) -> np.ndarray:
        """The standard error of each state at the start of each run."""
        starts, (runs, count) = self.starts, self.starts.values.shape
        slopes = starts.gains.reshape(runs * count, -1).T
        shared = self._errors(slopes, np.repeat(starts.codes, count)).reshape(runs, count)
        return np.hypot(shared, np.sqrt(starts.covariances.diagonal(axis1=1, axis2=2).clip(0)))

    def begun_at(self, start: int | np.ndarray) -> SystemEstimate:
        """With one start: that of the run in this place, or these states, known exactly."""
        first = start if isinstance(start, int) else 0
        own = Starts(*(each[first : first + 1] for each in self.starts))
        if not isinstance(start, int):
            own = own._replace(
                values=start[None], gains=0 * own.gains, covariances=0 * own.covariances
            )
        return replace(self, starts=own)

    def confidence_band(self, columns: np.ndarray, level: float, in_domain: bool = True) -> Band:
        """The path from its first start over these rows, with each row's states side by side."""
        start, gains, covariance = (each[0] for each in self.starts[2:])
        category = next((node.column for node in lookups_of(self.program)), None)
        code = int(columns[category.index, 0]) if category else -1
        path, slopes = simulated(
            self.program,
            self.states,
            self.time,
            columns,
            start,
            np.abs(self.ranges).max(axis=1),
            code,
        )
        on_start, on_constants = np.split(slopes.reshape(path.size, -1), [len(start)], axis=1)
        on_constants = on_constants + on_start @ gains
        with np.errstate(all="ignore"):
            own = np.sqrt(np.einsum("ij,jk,ik->i", on_start, covariance, on_start).clip(0))
            errors = np.hypot(self._errors(on_constants.T, np.full(path.size, code)), own)
        values, margins = path.ravel(), self.quantile(level) * errors
        return Band(values, errors, values - margins, values + margins)

    def _errors(self, slopes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return self._errors_in_levels(slopes, codes) if self.levels else self.errors_along(slopes)


def estimate_system(fit: PathFit) -> SystemEstimate:
    """Linearize the path around the fit. Every constant of its system must have a name."""
    mesh, unknowns, weights, runs = fit.mesh, fit.unknowns, fit.weights, fit.mesh.runs
    count, steps, variance = len(unknowns.constants), fit.linearized(), fit.variance
    slopes = paths.whiten(steps, mesh.steps, weights.data, fit.path)[1].T[:-1]
    prior = np.diag(np.sqrt(unknowns.precisions))[:, count:]
    root, blind = invert(np.hstack([slopes / math.sqrt(variance), prior]), _ROUNDING)
    fits = tuple(_state_fit(fit, place) for place in range(len(runs.weights)))
    log_likelihood = -fit.misfit
    if unknowns.lookups:
        inner = fit.normal[count:, count:] / variance
        scales = unknowns.precisions[count:] ** -0.5
        log_likelihood -= np.linalg.slogdet(inner * scales * scales[:, None])[1] / 2
    return SystemEstimate(
        program=_rounded(fit),
        values=fit.values[:count],
        spread=root[:count],
        blind=blind[:count],
        thresholds=(),
        rows=sum(each.rows for each in fits),
        freedom=runs.freedom - count,
        rmse=math.sqrt(np.mean([each.rmse**2 for each in fits])),
        r2=float(np.mean([each.r2 for each in fits])),
        likelihood=Known() if weights.noise.is_known else Even(),
        log_likelihood=float(log_likelihood),
        chi_squared=fit.loss if weights.noise.is_known else None,
        levels=_level_errors(fit) if unknowns.lookups else None,
        time=runs.time,
        states=runs.states,
        ranges=np.column_stack([fit.path.min(axis=1), fit.path.max(axis=1)]),
        starts=_starts(fit, slopes[:count]),
        fits=fits,
        converged=bool(fit.converged),
    )


def _state_fit(fit: PathFit, place: int) -> StateFit:
    runs, noise = fit.mesh.runs, fit.weights.noise
    is_measured = np.isfinite(runs.measured[place])
    values, weights = runs.measured[place, is_measured], runs.weights[place, is_measured]
    errors = values - fit.path[place, fit.mesh.rows[is_measured]]
    square = float(np.average(errors**2, weights=weights))
    spread = float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))
    scatter: Scatter = noise.states[place]
    scale = fit.weights.error(place) * math.sqrt(fit.variance)
    likelihood: Likelihood = Known(Normal(scale)) if noise.is_known else Even(Normal(scale))
    if math.isfinite(scatter.floor):
        size = float(runs.sizes[place])
        errors = Normal(scale / size / math.hypot(1, scatter.floor))
        likelihood = Growing(errors, floor=scatter.floor * size)
    r2 = 1 - square / spread if spread else math.nan
    return StateFit(likelihood, scatter.slack, len(values), math.sqrt(square), r2)


def _starts(fit: PathFit, slopes: np.ndarray) -> Starts:
    """A start's error is its own measurement's, less what the steps after it tell."""
    mesh, runs, count = fit.mesh, fit.mesh.runs, len(fit.path)
    defects, before, after, _, inner = fit.linearized()
    variances = fit.weights.data[1][:, mesh.firsts]
    pulls = np.zeros_like(before)
    pulls[..., mesh.firsts] = before[..., mesh.firsts] * variances
    steps = defects, before, after, pulls, inner
    whitened = paths.whiten(steps, mesh.steps, fit.weights.data, fit.path)[1][:, :-1]
    cuts = mesh.firsts[1:] * count
    pieces = list(zip(np.split(whitened, cuts), np.split(slopes.T, cuts), strict=True))
    told = np.array([own.T @ own for own, _ in pieces])
    return Starts(
        codes=runs.codes[runs.is_first],
        times=runs.times[runs.is_first],
        values=fit.path[:, mesh.firsts].T.copy(),
        gains=np.array([own.T @ effects for own, effects in pieces]),
        covariances=fit.variance * (variances.T[:, None] * np.eye(count) - told),
    )


def _level_errors(fit: PathFit) -> LevelErrors:
    count, lookups = len(fit.unknowns.constants), fit.unknowns.lookups
    by_level = np.array([np.arange(own.start, own.stop) for own in lookups.values()]).T
    inverses = np.linalg.inv(fit.normal[by_level[:, :, None], by_level[:, None]])
    gains = inverses @ fit.normal[by_level, :count]
    unseen = np.diag([spread**2 for spread in fit.unknowns.spreads.values()])
    return LevelErrors(
        np.vstack([gains, 0 * gains[:1]]), np.vstack([fit.variance * inverses, unseen[None]])
    )


def _rounded(fit: PathFit) -> Program:
    """With the fewest digits that move the constants by next to none of their standard errors."""
    for digits in range(_FEWEST_DIGITS, 17):
        rounded = with_digits(fit.system, digits)
        shift = fit.unknowns.values_of(rounded) - fit.values
        if shift @ fit.normal @ shift <= _ROUNDING_SHIFT**2 * fit.variance:
            return rounded
    return fit.system
