"""Plots of a system: its paths over the measurements, and its phase plane."""

from itertools import combinations, islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from polyfunc.dynamics.fit import PathFit
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.language.program import columns_of
from polyfunc.report.canvas import INK, MUTED, Picture, colour, dots, label, legend, panels

_MOST_RUNS, _MOST_IN_KEY, _MOST_PLANES = 40, 7, 6
_POINTS = 600  # on a path, if its mesh has fewer
_GRID = 30


def draw(fit: PathFit, kind: str, figure: FigureBase | None = None) -> Figure:
    """`fit` holds the system's paths through the rows to show."""
    figure = figure or Picture(layout="constrained")
    {"paths": _paths, "phase": _phase, "residuals": _residuals}[kind](figure, fit)
    return figure.figure  # type: ignore[return-value]


def _paths(figure: FigureBase, fit: PathFit) -> None:
    runs, (times, path) = fit.mesh.runs, _smooth(fit)
    for place, axes in enumerate(panels(figure, len(runs.weights), sharex=True)):
        for run, rows in enumerate(_rows_of_runs(fit)):
            dots(axes, runs.times[rows], runs.measured[place, rows], _dot_colour(fit, run))
            axes.plot(times[run], path[run][place], color=colour(run), linewidth=1.6)
        label(axes, runs.time.name, runs.states[place].name)
    _key(figure, fit, axes)


def _residuals(figure: FigureBase, fit: PathFit) -> None:
    runs = fit.mesh.runs
    errors = runs.measured - fit.path[: len(runs.weights), fit.mesh.rows]
    for place, axes in enumerate(panels(figure, len(errors), sharex=True)):
        for run, rows in enumerate(_rows_of_runs(fit)):
            dots(axes, runs.times[rows], errors[place, rows], _dot_colour(fit, run))
        axes.axhline(0, color=MUTED, linewidth=1)
        label(axes, runs.time.name, f"{runs.states[place].name} less its path")


def _phase(figure: FigureBase, fit: PathFit) -> None:
    """Each pair of states. A single state is drawn against its rate."""
    runs, (_, path) = fit.mesh.runs, _smooth(fit)
    if len(runs.states) == 1:
        _phase_line(panels(figure, 1)[0], fit)
        return
    # A velocity is not measured, so a dot takes the path's.
    points = fit.path[:, fit.mesh.rows]
    points[: len(runs.weights)] = runs.measured
    pairs = list(islice(combinations(range(len(runs.states)), 2), _MOST_PLANES))
    for (a, b), axes in zip(pairs, panels(figure, len(pairs), height=5.0), strict=True):
        for run, rows in enumerate(_rows_of_runs(fit)):
            dots(axes, points[a, rows], points[b, rows], _dot_colour(fit, run))
            axes.plot(path[run][a], path[run][b], color=colour(run), linewidth=1.4)
        label(axes, runs.states[a].name, runs.states[b].name)
    if len(runs.states) == 2 and set(columns_of(fit.system)) <= set(runs.states):
        _flow(axes, fit)
    _key(figure, fit, axes)


def _phase_line(axes: Axes, fit: PathFit) -> None:
    fit.linearized()
    (state,), nodes = fit.mesh.runs.states, fit.mesh.nodes
    rates = evaluate(fit.system, nodes)
    for run, own in enumerate(np.split(np.arange(len(rates)), fit.mesh.firsts[1:])[:_MOST_RUNS]):
        axes.plot(nodes[state.index, own], rates[own], color=colour(run), linewidth=1.6)
    axes.axhline(0, color=MUTED, linewidth=1)
    label(axes, state.name, f"rate of {state.name}")


def _flow(axes: Axes, fit: PathFit) -> None:
    limits = axes.get_xlim(), axes.get_ylim()
    x, y = np.meshgrid(*(np.linspace(*ends, _GRID) for ends in limits))
    table = np.zeros((len(fit.mesh.nodes), x.size))
    table[[state.index for state in fit.mesh.runs.states]] = x.ravel(), y.ravel()
    u, v = np.ma.masked_invalid(evaluate_all(fit.system.args, table)).reshape(2, *x.shape)
    axes.streamplot(x, y, u, v, color="#b8c0cb", density=0.8, linewidth=0.7, zorder=1)
    axes.set(xlim=limits[0], ylim=limits[1])


def _smooth(fit: PathFit) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each run's times and states, finely enough to draw."""
    mesh = fit.mesh.finer(-(-_POINTS // len(fit.mesh.steps)))
    times, cuts = mesh.nodes[mesh.runs.time.index], mesh.firsts[1:]
    return np.split(times, cuts), np.split(fit.path_on(mesh), cuts, axis=1)


def _rows_of_runs(fit: PathFit) -> list[np.ndarray]:
    runs = fit.mesh.runs
    return np.split(np.arange(len(runs)), np.flatnonzero(runs.is_first)[1:])[:_MOST_RUNS]


def _dot_colour(fit: PathFit, run: int) -> str:
    return colour(run) if len(fit.mesh.firsts) > 1 else INK


def _key(figure: FigureBase, fit: PathFit, axes: Axes) -> None:
    runs = fit.mesh.runs
    codes = runs.codes[runs.is_first].tolist()
    if len(codes) == 1:
        legend(figure, {"measured": axes.collections[0], "fitted path": axes.lines[0]})
    elif runs.groups and len(codes) <= _MOST_IN_KEY and min(codes) >= 0:
        names = [f"{runs.groups.name} {runs.groups.levels[code]}" for code in codes]
        legend(figure, dict(zip(names, axes.lines, strict=False)))
