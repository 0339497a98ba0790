"""How measurements scatter about a path, and how strictly the path obeys its equations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polyfunc.dynamics.runs import Mesh, Runs
from polyfunc.kernels import paths
from polyfunc.kernels.collocation import Steps
from polyfunc.settings import settings

_RESCALINGS = 4
_SETTLED = 0.05  # nats
_EXACT = 20**2  # times the variance of the resolution


class Scatter(NamedTuple):
    """The noise of one measured state.

    Attributes:
        size: That of the error and the slack together, at a typical value.
        floor: Both grow with `hypot(value, floor)`, in units of that value. Infinity is even.
        slack: What the path may stray from its equation in a typical interval, over the error.
            With none it is an integrated path. With much, each interval is a shot of its own.
    """

    size: float
    floor: float = math.inf
    slack: float = 0.0

    @property
    def error(self) -> float:
        return self.size / math.hypot(1, self.slack)

    def shape(self, values: np.ndarray) -> np.ndarray:
        """The variance at these values, which are in units of the typical one, over its own."""
        if math.isinf(self.floor):
            return np.ones_like(values)
        return (values**2 + self.floor**2) / (1 + self.floor**2)


@dataclass(frozen=True)
class Noise:
    """A `Scatter` for each measured state.

    Attributes:
        floors: Those that the user's loss allows.
        is_known: Whether the weights are the reciprocals of the errors' variances.
    """

    states: tuple[Scatter, ...]
    floors: tuple[float, ...] = (math.inf,)
    is_known: bool = False

    @classmethod
    def guessed(cls, runs: Runs, floors: tuple[float, ...], is_known: bool = False) -> Noise:
        """A start from which to fit it, where the path may stray as far as the measurements."""
        sizes = runs.spreads / 10 / np.sqrt(np.mean(1 / runs.weights, axis=1))
        states = [
            Scatter(math.sqrt(2) if is_known else size, floors[0], 1.0) for size in sizes.tolist()
        ]
        return cls(tuple(states), floors, is_known)

    @property
    def has_slack(self) -> bool:
        return any(each.slack for each in self.states)

    @property
    def cost(self) -> float:
        tuned = settings.paths
        return sum(
            tuned.slack * bool(each.slack) + tuned.growth * math.isfinite(each.floor)
            for each in self.states
        )

    def with_slack(self, slack: float) -> Noise:
        """With this slack for every state, and errors that are not much less than the noise."""
        states = [
            each._replace(size=each.size / math.hypot(1, min(each.slack, 1.0)), slack=slack)
            for each in self.states
        ]
        return replace(self, states=tuple(states))

    def with_state(self, place: int, scatter: Scatter) -> Noise:
        if self.is_known:
            scatter = scatter._replace(size=math.hypot(1, scatter.slack))
        return replace(self, states=(*self.states[:place], scatter, *self.states[place + 1 :]))


class Weights:
    """A noise along one path, as the kernels take it. Fits with the same weights are comparable.

    Attributes:
        totals: The variance of each measured state's noise at each node, before its weights.
        data: See `kernels.paths`.
        floor: The loss that errors as small as the resolution would leave.
        offset: The part of the log volume that comes of making unmeasured states merely vague.
    """

    def __init__(self, mesh: Mesh, noise: Noise, path: np.ndarray) -> None:
        self.mesh, self.noise, self.path = mesh, noise, path
        runs, tuned, count = mesh.runs, settings.paths, len(noise.states)
        values = path[:count] / runs.sizes[:, None]
        shapes = np.array([each.shape(row) for each, row in zip(noise.states, values, strict=True)])
        sizes, errors = np.array([(each.size, each.error) for each in noise.states]).T[:, :, None]
        least = np.maximum(tuned.resolution * runs.spreads, mesh.errors)[:, None] ** 2
        self.totals = sizes**2 * shapes + least
        self._is_exact = self.totals.mean(axis=1) < _EXACT * least[:, 0]

        typical = np.mean(1 / runs.weights, axis=1, keepdims=True)
        # An unmeasured value is vague beside its own noise, and beside that of every other state.
        loosest = (sizes**2 * typical / runs.sizes[:, None] ** 2).max() * runs.sizes[:, None] ** 2
        vague = np.maximum(tuned.vague**2 * (self.totals * typical + least), loosest)
        strays = (sizes**2 - errors**2) * typical * shapes + least  # a solver's errors add up too
        strays = (strays[:, 1:] + strays[:, :-1]) * (mesh.steps / (2 * runs.interval))
        variances, slack = np.empty_like(path), np.zeros((len(path), len(mesh.steps)))
        variances[:count] = vague
        if runs.order == 2:
            variances[count:], slack[count:] = vague / runs.interval**2, strays / runs.interval**2
        else:
            slack[:count] = strays
        is_measured = np.isfinite(runs.measured)
        own = errors**2 * shapes[:, mesh.rows] / runs.weights + least
        variances[:count, mesh.rows] = np.where(is_measured, own, vague[:, mesh.rows])
        self.data = mesh.measured, variances, slack
        whole = own + (sizes**2 - errors**2) * shapes[:, mesh.rows]
        self.floor = float((least / whole)[is_measured].sum())
        self.offset = float(np.log(variances[np.isnan(mesh.measured)]).sum()) / 2

    def error(self, place: int) -> float:
        """That of a typical measurement of a state."""
        typical = np.mean(1 / self.mesh.runs.weights[place])
        return self.noise.states[place].error * math.sqrt(typical)

    def is_exact(self, place: int) -> bool:
        """Whether a state's noise is hardly more than the resolution."""
        return bool(self._is_exact[place])

    def variance(self, loss: float, constants: int = 0) -> float:
        """What a fit with this loss multiplies all the variances by."""
        if self.noise.is_known:
            return 1.0
        return (loss + self.floor) / max(self.mesh.runs.freedom - constants, 1)

    def misfit(self, loss: float, volume: float) -> float:
        """The negative log-likelihood, with the starts integrated out."""
        count, variance = self.mesh.runs.freedom, self.variance(loss)
        squares = loss if self.noise.is_known else count
        return (count * math.log(math.tau * variance) + squares) / 2 + volume - self.offset


class NoiseFit:
    """Finds the likeliest noise for a linearized system, whose constants are integrated out."""

    def __init__(self, mesh: Mesh, steps: Steps, path: np.ndarray) -> None:
        self.mesh, self.steps, self.path = mesh, steps, path
        runs = mesh.runs
        self._counts = np.isfinite(runs.measured).sum(axis=1).astype(float)
        self._counts *= max(runs.freedom - steps[3].shape[1], 1) / self._counts.sum()
        self.evaluations = 0

    def best(self, noise: Noise, pressure: float, least_slack: float, floors: bool) -> Noise:
        """Try each state's slacks and floors in turn. Under `pressure`, less slack is preferred."""
        slacks = [slack for slack in settings.paths.slacks if slack >= least_slack]
        for place, own in enumerate(noise.states):
            noise = noise.with_state(place, own._replace(slack=max(own.slack, slacks[0])))
        for place, own in enumerate(noise.states):
            noise = self._best_of(noise, place, "slack", slacks, pressure)
            if floors and len(noise.floors) > 1:
                noise = self._best_of(noise, place, "floor", noise.floors, 0.0)
                if noise.states[place].floor != own.floor and noise.states[place].slack:
                    noise = self._best_of(noise, place, "slack", slacks, pressure)
        return noise

    def _best_of(
        self, noise: Noise, place: int, name: str, options: Sequence[float], pressure: float
    ) -> Noise:
        """Walk both ways from the present option, for as long as that might pay."""
        here = options.index(getattr(noise.states[place], name))
        tried = {here: self._rescaled(noise, place)}
        for direction in (-1, 1):
            for index in range(here + direction, len(options) if direction > 0 else -1, direction):
                last = tried[index - direction][1]
                changed = last.states[place]._replace(**{name: options[index]})
                tried[index] = self._rescaled(last.with_state(place, changed), place)
                leeway = pressure + settings.paths.slack if direction < 0 else settings.paths.slack
                if tried[index][0] > min(length for length, _ in tried.values()) + leeway:
                    break
        least = min(length for length, _ in tried.values())
        return next(
            each for _, (length, each) in sorted(tried.items()) if length <= least + pressure
        )

    def _rescaled(self, noise: Noise, place: int) -> tuple[float, Noise]:
        """With the size for this state at which its loss equals its share of the values (MacKay).

        That share is how fast the log volume grows with the size, which two sizes show.
        """
        runs, rows = self.mesh.runs, slice(place, None, len(noise.states))
        least = settings.paths.resolution * runs.spreads[place] / 10
        least *= math.sqrt(runs.weights[place].min())
        best, count, last = (math.inf, noise), self._counts[place], None
        for _ in range(_RESCALINGS):
            weights, self.evaluations = Weights(self.mesh, noise, self.path), self.evaluations + 1
            losses, volume = paths.profile(self.steps, self.mesh.steps, weights.data, self.path)
            volume, own = volume - weights.offset, noise.states[place]
            length = losses.sum() / 2 + volume + noise.cost
            if not length < best[0]:
                break
            best = length, noise
            if last:
                count = max((volume - last[0]) / math.log(own.size / last[1]), 1e-3)
            share = max(float(losses[rows].sum()) / count, (least / own.size) ** 2)
            if noise.is_known or count * (share - 1 - math.log(share)) < 2 * _SETTLED:
                break
            noise = noise.with_state(place, own._replace(size=own.size * math.sqrt(share)))
            last = volume, own.size
        return best
