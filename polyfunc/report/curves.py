"""Plots of a formula against rows: the fit, its residuals, and the effect of each input."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from scipy.special import ndtri

from polyfunc.fitting.evaluation import evaluate
from polyfunc.inference.estimate import CONFIDENCE, Estimate
from polyfunc.kernels.loops import AGE, PLACE
from polyfunc.language.program import Column
from polyfunc.language.types import Type
from polyfunc.report import canvas
from polyfunc.report.canvas import BLUE, MUTED
from polyfunc.report.rows import Rows, variables

MOST_PANELS = 12

_STEPS = 300
_MOST_SERIES = 6
_MOST_LEVELS = 12


def fit(figure: FigureBase, model: Any, rows: Rows) -> None:
    estimate, structure = model.estimate_, rows.subject.structure
    inputs = variables([estimate.program])
    if len(inputs) == 1 and inputs[0].type is Type.NUMBER:
        (axes,) = canvas.panels(figure, 1)
        x, grid = sweep(axes, rows, inputs[0])
        entries = {"observed": canvas.dots(axes, rows.columns[inputs[0].index], rows.target)}
        entries |= _curve(axes, estimate, x, grid, with_noise=True)
        if canvas.spans_decades(rows.target):
            axes.set_yscale("log")
            axes.set_ylim(rows.target.min() / 2, rows.target.max() * 2)
        canvas.label(axes, inputs[0].name, rows.target_name)
    elif structure and structure.time:
        entries = _over_time(figure, estimate, rows, structure.time)
    else:
        entries = _against_formula(figure, estimate, rows)
    canvas.legend(figure, entries)


def _over_time(figure: FigureBase, estimate: Estimate, rows: Rows, time: Column) -> dict[str, Any]:
    starts = np.flatnonzero(np.diff(rows.columns[PLACE] - rows.columns[AGE])) + 1
    groups = np.split(np.arange(len(rows.target)), starts)
    shown = groups[:_MOST_SERIES]
    for k, (axes, group) in enumerate(zip(canvas.panels(figure, len(shown)), shown, strict=True)):
        columns = rows.columns.take(group[-canvas.MOST_POINTS :], axis=1)
        observed = rows.target[group[-canvas.MOST_POINTS :]]
        entries = {"observed": canvas.dots(axes, columns[time.index], observed)}
        entries |= _curve(axes, estimate, columns[time.index], columns, with_noise=True, width=1.2)
        canvas.label(axes, time.name, rows.target_name if k == 0 else "")
        if len(groups) > 1:
            axes.set_title(f"series {k + 1} of {len(groups)}", fontsize=9, color=MUTED, loc="left")
    return entries


def _against_formula(figure: FigureBase, estimate: Estimate, rows: Rows) -> dict[str, Any]:
    (axes,) = canvas.panels(figure, 1)
    values = _values(estimate, rows.columns)
    entries = {"observed": canvas.dots(axes, values, rows.target)}
    order = values.argsort()[: np.isfinite(values).sum()]
    order = order[np.linspace(0, len(order) - 1, min(len(order), _STEPS)).astype(int)]
    columns = rows.columns.take(order, axis=1)
    entries |= _curve(axes, estimate, values[order], columns, with_noise=True, with_error=False)
    if canvas.spans_decades(rows.target) and canvas.spans_decades(values):
        axes.set(xscale="log", yscale="log", ylim=(rows.target.min() / 2, rows.target.max() * 2))
    canvas.label(axes, "value of the formula", rows.target_name)
    return entries


def residuals(figure: FigureBase, model: Any, rows: Rows) -> None:
    values = _values(model.estimate_, rows.columns)
    errors = rows.target - values
    left, right = canvas.panels(figure, 2, height=3.0, sharey=True, width_ratios=(3, 2))
    left.axhline(0, color=BLUE, linewidth=1.2)
    canvas.dots(left, values, errors)
    left.set_xscale("log" if canvas.spans_decades(values) else "linear")
    canvas.label(left, "value of the formula", "residual")
    ranked = np.sort(errors[np.isfinite(errors)])
    quantiles = ndtri((np.arange(len(ranked)) + 0.5) / len(ranked))
    canvas.dots(right, quantiles, ranked)
    if len(ranked):
        ends = quantiles[[0, -1]]
        right.plot(ends, ranked.mean() + ranked.std() * ends, color=BLUE, linewidth=1.2)
    canvas.label(right, "normal quantile")


def effects(figure: FigureBase, model: Any, rows: Rows) -> None:
    estimate = model.estimate_
    errors = rows.target - _values(estimate, rows.columns)
    for axes, column in effect_panels(figure, rows, rows.target_name):
        x, grid = sweep(axes, rows, column)
        own = rows.columns[column.index]
        if column.type is Type.NUMBER:
            _curve(axes, estimate, x, grid)
        else:
            margins = estimate.quantile(CONFIDENCE) * estimate.value_errors(grid)
            axes.errorbar(x, _values(estimate, grid), margins, fmt="o", color=BLUE, zorder=3)
        shown = canvas.some_rows(len(own))
        moved = _varied(rows, column, own[shown])
        canvas.dots(axes, own[shown], _values(estimate, moved) + errors[shown], MUTED)


def effect_panels(figure: FigureBase, rows: Rows, answer: str) -> list[tuple[Axes, Column]]:
    inputs = variables(rows.subject.programs)[:MOST_PANELS]
    grid = canvas.panels(figure, len(inputs), height=3.0, sharey=True)
    for axes, column in zip(grid, inputs, strict=True):
        place = axes.get_subplotspec()
        canvas.label(axes, column.name, answer if place and place.is_first_col() else "")
    return list(zip(grid, inputs, strict=True))


def sweep(axes: Axes, rows: Rows, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Values across an input's range, and typical rows that have them. It sets up the x axis."""
    own = rows.columns[column.index]
    if column.type is not Type.NUMBER:
        names = (column.levels or ("false", "true"))[:_MOST_LEVELS]
        x = np.arange(len(names), dtype=float)
        tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if len("".join(names)) > 18 else {}
        axes.set_xticks(x, [canvas.plain(name, 16) for name in names], **tilt)
        axes.set_xlim(-0.5, len(x) - 0.5)
    elif canvas.spans_decades(own):
        axes.set_xscale("log")
        x = np.geomspace(own.min(), own.max(), _STEPS)
    else:
        x = np.linspace(own.min(), own.max(), _STEPS)
    return x, _varied(rows, column, x)


def _varied(rows: Rows, column: Column, values: np.ndarray) -> np.ndarray:
    grid = np.repeat(rows.typical[:, None], len(values), axis=1)
    grid[column.index] = values
    return grid


def _values(estimate: Estimate, columns: np.ndarray) -> np.ndarray:
    values = evaluate(estimate.program, columns)
    return np.where(np.isfinite(values), values, np.nan)


def _curve(
    axes: Axes,
    estimate: Estimate,
    x: np.ndarray,
    columns: np.ndarray,
    with_noise: bool = False,
    with_error: bool = True,
    width: float = 1.8,
) -> dict[str, Any]:
    """The formula on these rows, with its bands. Returns their entries in a legend."""
    curve = estimate.confidence_band(columns, CONFIDENCE)
    (line,) = axes.plot(x, curve.value, color=BLUE, lw=width, zorder=2.6)
    entries: dict[str, Any] = {"formula": line}
    bands = [("confidence", curve, 0.3)] * with_error
    bands += [("prediction", estimate.prediction_band(curve, CONFIDENCE), 0.13)] * with_noise
    for name, (_, _, low, high), alpha in bands:
        band = axes.fill_between(x, low, high, color=BLUE, alpha=alpha, linewidth=0)
        entries[f"{CONFIDENCE:.0%} {name} band"] = band
    return entries
