"""Fit systems through their paths. A *system* is the `Sum` of its equations' right sides."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyfunc.dynamics.noise import Noise, NoiseFit, Scatter, Weights
from polyfunc.dynamics.runs import Mesh, Runs
from polyfunc.dynamics.unknowns import Unknowns
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.sample import Sample
from polyfunc.kernels import collocation, paths
from polyfunc.kernels.collocation import Steps
from polyfunc.language.program import ZERO, Program, Sum
from polyfunc.runtime.budget import Meter
from polyfunc.settings import settings

_POOLINGS = 4
_CLEARLY = 3.0  # times the errors of a mesh that cannot be made finer, below which noise is theirs
_NUDGE = 1e-3  # standard errors
_SMOOTHING = 0.3  # the least slack of a smooth path, which would otherwise be flat
_SETTLINGS = 8
_WORK_PER_CALL = 400_000


@dataclass(frozen=True, eq=False)
class PathFit:
    """A system, fitted under some weights.

    Attributes:
        values: Those of the `unknowns`.
        path: Each state at each node of the mesh.
        normal: J'J of the values, with the path eliminated, and their prior's precision added.
    """

    unknowns: Unknowns
    values: np.ndarray
    path: np.ndarray
    weights: Weights
    loss: float
    volume: float
    normal: np.ndarray
    converged: bool

    @cached_property
    def system(self) -> Program:
        return self.unknowns.at(self.values)

    @property
    def mesh(self) -> Mesh:
        return self.weights.mesh

    @property
    def misfit(self) -> float:
        return self.weights.misfit(self.loss, self.volume)

    @property
    def variance(self) -> float:
        return self.weights.variance(self.loss, len(self.unknowns.constants))

    def linearized(self) -> Steps:
        """This also writes the path into the mesh's tables."""
        return _linearized(self.unknowns, self.values, self.mesh, self.path)

    def rates(self, place: int) -> Sample:
        """An equation's values in the middle of some steps, plus what the path strays from them."""
        mesh, row = self.mesh, len(self.mesh.runs.kinematics) + place
        strays, live = self.linearized()[0][row], np.flatnonzero(mesh.steps)
        strays = strays[live] / mesh.steps[live]
        # The mean over a step stands for the value in its middle.
        errors = np.diff(strays, 2, prepend=strays[0], append=strays[-1]) / 12
        kept = slice(None, None, 1 + len(live) // settings.paths.rows)
        table = mesh.middles.take(live[kept], axis=1)
        rates = evaluate(self.system.args[row], table) + strays[kept]
        sample = Sample(table, rates, np.ones(len(rates)))
        least = (10 * settings.paths.resolution) ** 2
        return replace(sample, resolution=sample.loss(rates + errors[kept]) + least)

    def path_on(self, mesh: Mesh) -> np.ndarray:
        """The path on another mesh over the same runs."""
        if mesh is self.mesh or np.array_equal(mesh.pieces, self.mesh.pieces):
            return self.path
        self.linearized()
        own = self.mesh
        rates = evaluate_all(self.system.args, own.nodes)
        steps = (
            np.minimum(np.searchsorted(own.places, mesh.places, "right"), len(own.places) - 1) - 1
        )
        share = (mesh.places - own.places[steps]) / np.diff(own.places)[steps]
        first, last, h = self.path[:, steps], self.path[:, steps + 1], own.steps[steps]
        bend = (1 - share) * (h * rates[:, steps] - last + first) - share * (
            h * rates[:, steps + 1] - last + first
        )
        return np.ascontiguousarray(first + share * (last - first + (1 - share) * bend))


class PathFitter:
    """Runs the fits, and counts their work."""

    def __init__(self, meter: Meter | None = None) -> None:
        self.meter = meter or Meter()

    def fit(
        self, system: Program, weights: Weights, path: np.ndarray, thorough: bool = False
    ) -> PathFit | None:
        """From the system's present constants and this path. None if it is undefined there."""
        unknowns = Unknowns(system, weights.mesh.runs.states)
        effort = 10 if thorough else 1
        fit = self._run(unknowns, unknowns.values, weights, path, 1.0, effort)
        for _ in range(_POOLINGS * (1 + thorough) if unknowns.lookups else 0):
            if fit is None:
                break
            pooled = fit.unknowns.pooled(fit.values, fit.normal / fit.variance)
            fit = self._run(pooled, fit.values, weights, fit.path, fit.variance, effort)
        return fit

    def measured(self, system: Program, weights: Weights, path: np.ndarray) -> PathFit | None:
        """The system as it is along this path, which need not solve it."""
        unknowns = Unknowns(system, weights.mesh.runs.states)
        return self._run(unknowns, unknowns.values, weights, path, 1.0, 0)

    def smoothed(self, runs: Runs, noise: Noise) -> PathFit:
        """The system without terms. Its path only wanders, and so smooths the measurements."""
        mesh, still = Mesh.of(runs), Sum((*runs.kinematics, *[ZERO] * len(runs.weights)))
        path = mesh.first_path()
        fit = self.fit(still, Weights(mesh, noise, path), path)
        assert fit
        return self.settled(self.settled(fit, least_slack=_SMOOTHING), least_slack=_SMOOTHING)

    def converged(self, system: Program, smooth: PathFit) -> PathFit | None:
        """From a smooth path, with ever less slack for as long as that raises the likelihood."""
        fit = self.fit(system, smooth.weights, smooth.path, thorough=True)
        for _ in range(_SETTLINGS):
            if fit is None:
                break
            last, fit = fit, self.settled(fit, settings.paths.pressure)
            if abs(fit.misfit - last.misfit) < 1:
                break
        return fit

    def unbiased(self, fit: PathFit) -> PathFit:
        """With slack, the log volume depends on the constants too. One Newton step allows for it.

        Least squares alone would take a disturbance for part of the rate, and so miss a damping.
        """
        if not (fit.weights.noise.has_slack and len(fit.values)):
            return fit

        def moved(shift: np.ndarray) -> PathFit | None:
            return self._run(
                fit.unknowns, fit.values + shift, fit.weights, fit.path, fit.variance, 0
            )

        scales = np.sqrt(fit.normal.diagonal().clip(1e-300))
        sizes, axes = np.linalg.eigh(fit.normal / scales / scales[:, None])
        errors = axes * np.sqrt(fit.variance / sizes.clip(1e-12)) / scales[:, None]
        slopes = [((moved(_NUDGE * each) or fit).volume - fit.volume) / _NUDGE for each in errors.T]
        if (better := moved(-errors @ slopes)) and better.misfit < fit.misfit:
            return replace(better, converged=fit.converged)
        return fit

    def without_slack(self, fit: PathFit) -> PathFit:
        """The integrated paths nearest to the measurements, reached by tightening the slack."""
        runs, noise = fit.mesh.runs, fit.weights.noise
        for slack in settings.paths.slacks[-3::-2]:
            states = tuple(Scatter(size, slack=slack) for size in runs.spreads.tolist())
            weights = Weights(fit.mesh, replace(noise, states=states), fit.path)
            fit = self.fit(fit.system, weights, fit.path, thorough=True) or fit
        return fit

    def settled(
        self,
        fit: PathFit,
        pressure: float = 0.0,
        least_slack: float = 0.0,
        floors: bool = True,
        thorough: bool = False,
    ) -> PathFit:
        """The fit under the noise that suits it best, on a mesh that is fine enough for that."""
        search = NoiseFit(fit.mesh, fit.linearized(), fit.path)
        noise = search.best(fit.weights.noise, pressure, least_slack, floors)
        self.meter.work += search.evaluations * (
            _WORK_PER_CALL // 3 + _work_of(fit.unknowns, fit.path)
        )
        mesh = self._mesh_for(fit, noise, settings.paths.step_error / (10 if thorough else 1))
        path = fit.path_on(mesh)
        return self.fit(fit.system, Weights(mesh, noise, path), path, thorough) or fit

    def _run(
        self,
        unknowns: Unknowns,
        values: np.ndarray,
        weights: Weights,
        path: np.ndarray,
        variance: float,
        effort: int,
    ) -> PathFit | None:
        tuned, mesh = settings.paths, weights.mesh
        values, path, normal = values.copy(), path.copy(), np.empty((len(values) + 1,) * 2)
        limit = tuned.evaluations * effort
        tolerance = 2 * tuned.tolerance / mesh.runs.freedom / max(effort, 1) ** 4
        loss, volume, evaluations, promise = paths.fit(
            unknowns.arrays,
            values,
            variance * unknowns.precisions,
            mesh.arrays,
            weights.data,
            path,
            limit,
            tolerance,
            normal,
        )
        self.meter.work += _WORK_PER_CALL + evaluations * _work_of(unknowns, path)
        if not math.isfinite(loss + volume + normal.sum()):
            return None
        converged = promise < weights.variance(loss)
        return PathFit(unknowns, values, path, weights, loss, volume, normal[:-1, :-1], converged)

    def _mesh_for(self, fit: PathFit, noise: Noise, tolerance: float) -> Mesh:
        """Each step's error is how far two half steps end from it. It falls as the fourth power."""
        mesh, runs = fit.mesh, fit.mesh.runs
        halved = mesh.finer(2)
        halves = _linearized(fit.unknowns, fit.values, halved, fit.path_on(halved))
        live, live_halves = np.flatnonzero(mesh.steps), np.flatnonzero(halved.steps)
        nothing = np.zeros((len(live), len(fit.path), 1))
        try:
            whole = _carried(fit.linearized(), live, nothing)
            ends = _carried(halves, live_halves[1::2], _carried(halves, live_halves[::2], nothing))
        except np.linalg.LinAlgError:
            return mesh
        count = len(noise.states)
        sizes = np.sqrt(Weights(mesh, noise, fit.path).totals / runs.weights.mean(1, keepdims=True))
        errors = np.zeros((count, len(mesh.steps)))
        misses = np.nan_to_num(np.abs(ends - whole)[..., 0].T)
        errors[:, live] = misses[:count] + (
            misses[count:] * runs.interval if runs.order == 2 else 0
        )
        errors = np.add.reduceat(errors, mesh.rows[:-1], axis=1)
        excess = (errors / sizes[:, mesh.rows[1:]]).max(axis=0) / tolerance
        wanted = np.ceil(mesh.pieces * (excess**0.25).clip(0.5, 4.0))
        pieces = Mesh.affordable(runs, np.maximum(wanted, Mesh.of(runs).pieces))
        left = np.sqrt(np.mean((errors * (mesh.pieces / pieces) ** 4) ** 2, axis=1))
        self.meter.work += 4 * _WORK_PER_CALL + 20 * _work_of(fit.unknowns, fit.path)
        return Mesh(runs, pieces, _CLEARLY * left if (pieces < wanted).any() else 0.0)


def _linearized(unknowns: Unknowns, values: np.ndarray, mesh: Mesh, path: np.ndarray) -> Steps:
    return collocation.linearize(unknowns.arrays, values, mesh.arrays, path)


def _carried(steps: Steps, chosen: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """How the ends of these steps must move to solve the equations, if their starts move so."""
    defects, before, after = (np.moveaxis(each[..., chosen], -1, 0) for each in steps[:3])
    return -np.linalg.solve(after, defects[..., None] + before @ shifts)


def _work_of(unknowns: Unknowns, path: np.ndarray) -> int:
    """Of one evaluation, in about nanoseconds."""
    (count, nodes), width = path.shape, len(unknowns.values)
    return nodes * (
        2 * len(unknowns.arrays[0]) + count * (50 + count * (15 + width) + width**2 // 20)
    )
