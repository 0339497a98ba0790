"""Plots of a formula against rows: the fit, its residuals, and the effect of each input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from scipy.special import ndtri

from polyfunc.explain.text import Text
from polyfunc.fitting.evaluation import evaluate
from polyfunc.inference.estimate import CONFIDENCE, Estimate
from polyfunc.inference.present import with_digits
from polyfunc.inference.rivals import Rival, confidence_band
from polyfunc.kernels.loops import AGE, PLACE
from polyfunc.language.program import Column, lookups_of
from polyfunc.language.types import Type
from polyfunc.model.candidate import GUESS
from polyfunc.report import canvas
from polyfunc.report.canvas import BLUE, MUTED
from polyfunc.report.rows import Rows, variables

MOST_PANELS = 12

_STEPS = 300
_MOST_SERIES = 6
_MOST_LEVELS = 12
_BEYOND = 0.2  # of an input's range, on each side
_LEAST_PROBABILITY = 0.01
_RIVAL_DASHES = ("--", "-.", ":")
_HEADROOM = 0.35  # of the height of the rows, for bands and curves that run away


def fit(figure: FigureBase, model: Any, rows: Rows) -> None:
    estimate, structure = model.estimate_, rows.subject.structure
    is_outlier = _outliers(model, rows)
    inputs = variables([estimate.program])
    numbers = [column for column in inputs if column.type is Type.NUMBER]
    if len(inputs) == len(numbers) == 1:
        (axes,) = canvas.panels(figure, 1)
        x, grid = sweep(axes, rows, inputs[0], _BEYOND)
        entries = _observed(axes, rows.columns[inputs[0].index], rows.target, is_outlier)
        entries |= _curve(axes, estimate, rows.rivals, x, grid, with_noise=True)
        entries |= _rival_curves(axes, estimate, rows.rivals, x, grid)
        _keep_in_view(axes, np.r_[rows.target, _values(estimate, rows.columns)])
        if canvas.spans_decades(rows.target):
            axes.set_yscale("log")
            axes.set_ylim(rows.target.min() / 2, rows.target.max() * 2)
        canvas.label(axes, inputs[0].name, rows.target_name)
    elif (
        len(numbers) == len(inputs) - 1 == 1
        and estimate.levels
        and (lookups := lookups_of(estimate.program))
    ):
        entries = _by_level(figure, estimate, rows, is_outlier, numbers[0], lookups[0].column)
    elif structure and structure.time:
        entries = _over_time(figure, estimate, rows, is_outlier, structure.time)
    else:
        entries = _against_formula(figure, estimate, rows, is_outlier)
    canvas.legend(figure, entries)


def _by_level(
    figure: FigureBase,
    estimate: Estimate,
    rows: Rows,
    is_outlier: np.ndarray,
    variable: Column,
    category: Column,
) -> dict[str, Any]:
    """A panel for each of the first levels, with its own curve and the population's."""
    codes = rows.columns[category.index]
    shown = np.unique(codes[codes >= 0])[:MOST_PANELS].astype(int)
    grid = canvas.panels(figure, max(len(shown), 1), height=2.4, sharex=True, sharey=True)
    entries: dict[str, Any] = {}
    for axes, code in zip(grid, shown, strict=False):
        x, columns = sweep(axes, rows, variable)
        own = codes == code
        entries |= _observed(
            axes, rows.columns[variable.index][own], rows.target[own], is_outlier[own]
        )
        columns[category.index] = -1
        (entries["population"],) = axes.plot(x, _values(estimate, columns), "--", color=MUTED, lw=1)
        columns[category.index] = code
        entries |= _curve(axes, estimate, rows.rivals, x, columns, with_noise=True, width=1.4)
        place = axes.get_subplotspec()
        canvas.label(
            axes, variable.name, rows.target_name if place and place.is_first_col() else ""
        )
        title = canvas.plain(f"{category.name} {category.levels[code]}", 32)
        axes.set_title(title, fontsize=9, color=MUTED, loc="left")
    _keep_in_view(grid[0], rows.target)
    return entries


def _over_time(
    figure: FigureBase, estimate: Estimate, rows: Rows, is_outlier: np.ndarray, time: Column
) -> dict[str, Any]:
    starts = np.flatnonzero(np.diff(rows.columns[PLACE] - rows.columns[AGE])) + 1
    groups = np.split(np.arange(len(rows.target)), starts)
    shown = groups[:_MOST_SERIES]
    entries: dict[str, Any] = {}
    for k, (axes, group) in enumerate(zip(canvas.panels(figure, len(shown)), shown, strict=True)):
        last = group[-canvas.MOST_POINTS :]
        columns = rows.columns.take(last, axis=1)
        x = columns[time.index]
        entries |= _observed(axes, x, rows.target[last], is_outlier[last])
        entries |= _curve(axes, estimate, rows.rivals, x, columns, with_noise=True, width=1.2)
        canvas.label(axes, time.name, rows.target_name if k == 0 else "")
        if len(groups) > 1:
            axes.set_title(f"series {k + 1} of {len(groups)}", fontsize=9, color=MUTED, loc="left")
    return entries


def _against_formula(
    figure: FigureBase, estimate: Estimate, rows: Rows, is_outlier: np.ndarray
) -> dict[str, Any]:
    (axes,) = canvas.panels(figure, 1)
    values = _values(estimate, rows.columns)
    entries = _observed(axes, values, rows.target, is_outlier)
    order = values.argsort()[: np.isfinite(values).sum()]
    order = order[np.linspace(0, len(order) - 1, min(len(order), _STEPS)).astype(int)]
    columns = rows.columns.take(order, axis=1)
    x = values[order]
    entries |= _curve(axes, estimate, rows.rivals, x, columns, with_noise=True, with_error=False)
    if canvas.spans_decades(rows.target) and canvas.spans_decades(values):
        axes.set(xscale="log", yscale="log", ylim=(rows.target.min() / 2, rows.target.max() * 2))
    canvas.label(axes, "value of the formula", rows.target_name)
    return entries


def residuals(figure: FigureBase, model: Any, rows: Rows) -> None:
    values = _values(model.estimate_, rows.columns)
    errors = rows.target - values
    left, right = canvas.panels(figure, 2, height=3.0, sharey=True, width_ratios=(3, 2))
    left.axhline(0, color=BLUE, linewidth=1.2)
    _observed(left, values, errors, is_outlier := _outliers(model, rows))
    left.set_xscale("log" if canvas.spans_decades(values) else "linear")
    canvas.label(left, "value of the formula", "residual")
    ranked = np.sort(errors[np.isfinite(errors)])
    quantiles = ndtri((np.arange(len(ranked)) + 0.5) / len(ranked))
    canvas.dots(right, quantiles, ranked)
    if len(usual := errors[np.isfinite(errors) & ~is_outlier]):
        ends = quantiles[[0, -1]]
        right.plot(ends, usual.mean() + usual.std() * ends, color=BLUE, linewidth=1.2)
    canvas.label(right, "normal quantile")


def effects(figure: FigureBase, model: Any, rows: Rows) -> None:
    estimate = model.estimate_
    errors = rows.target - _values(estimate, rows.columns)
    entries: dict[str, Any] = {}
    heights, is_outlier = [], _outliers(model, rows)
    for axes, column in effect_panels(figure, rows, rows.target_name):
        x, grid = sweep(axes, rows, column, _BEYOND)
        own = rows.columns[column.index]
        if column.type is Type.NUMBER:
            entries |= _curve(axes, estimate, rows.rivals, x, grid)
            entries |= _rival_curves(axes, estimate, rows.rivals, x, grid)
        else:
            value, _, low, high = confidence_band(estimate, rows.rivals, grid, CONFIDENCE)
            axes.errorbar(x, value, np.abs([low, high] - value), fmt="o", color=BLUE, zorder=3)
        shown = canvas.some_rows(len(own))
        curve = _values(estimate, _varied(rows, column, own[shown]))
        entries |= _observed(axes, own[shown], curve + errors[shown], is_outlier[shown], MUTED)
        heights += [curve, curve + errors[shown]]
    _keep_in_view(axes, np.concatenate(heights))  # the panels share their vertical axis
    del entries["observed"]  # these dots are partial residuals
    if entries:
        canvas.legend(figure, entries)


def effect_panels(figure: FigureBase, rows: Rows, answer: str) -> list[tuple[Axes, Column]]:
    inputs = variables(rows.subject.programs)[:MOST_PANELS]
    grid = canvas.panels(figure, len(inputs), height=3.0, sharey=True)
    for axes, column in zip(grid, inputs, strict=True):
        place = axes.get_subplotspec()
        canvas.label(axes, column.name, answer if place and place.is_first_col() else "")
    return list(zip(grid, inputs, strict=True))


def sweep(
    axes: Axes, rows: Rows, column: Column, beyond: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Values across an input's range, and typical rows that have them. It sets up the x axis.

    They reach `beyond` the range by that share of it, but not across zero.
    """
    own = rows.columns[column.index]
    if column.type is not Type.NUMBER:
        names = (column.levels or ("false", "true"))[:_MOST_LEVELS]
        x = np.arange(len(names), dtype=float)
        tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if len("".join(names)) > 18 else {}
        axes.set_xticks(x, [canvas.plain(name, 16) for name in names], **tilt)
        axes.set_xlim(-0.5, len(x) - 0.5)
    elif canvas.spans_decades(own):
        axes.set_xscale("log")
        reach = (own.max() / own.min()) ** (beyond / 2)  # a share of decades is a long way
        x = np.geomspace(own.min() / reach, own.max() * reach, _STEPS)
    else:
        reach = beyond * np.ptp(own)
        low = max(own.min() - reach, 0 if own.min() >= 0 else -np.inf)
        high = min(own.max() + reach, 0 if own.max() <= 0 else np.inf)
        x = np.linspace(low, high, _STEPS)
    return x, _varied(rows, column, x)


def _varied(rows: Rows, column: Column, values: np.ndarray) -> np.ndarray:
    grid = np.repeat(rows.typical[:, None], len(values), axis=1)
    grid[column.index] = values
    return grid


def _values(estimate: Estimate, columns: np.ndarray) -> np.ndarray:
    values = evaluate(estimate.program, columns)
    return np.where(np.isfinite(values), values, np.nan)


def _outliers(model: Any, rows: Rows) -> np.ndarray:
    """The rows that the fit discounted. Held-out rows may share their labels, but lie near."""
    is_named = rows.labels.isin(model.outliers_) & model.outliers_left_out_
    if not is_named.any():
        return is_named
    curve = model.estimate_.confidence_band(rows.columns, CONFIDENCE)
    band = model.estimate_.prediction_band(curve, CONFIDENCE)
    return is_named & ((rows.target < band.low) | (rows.target > band.high))


def _observed(
    axes: Axes, x: np.ndarray, y: np.ndarray, is_outlier: np.ndarray, color: str = canvas.INK
) -> dict[str, Any]:
    entries = {"observed": canvas.dots(axes, x, y, color)}
    if is_outlier.any():
        entries["discounted as an outlier"] = canvas.rings(axes, x[is_outlier], y[is_outlier])
    return entries


def _keep_in_view(axes: Axes, heights: np.ndarray) -> None:
    """Cut off what runs far beyond these heights, or it would flatten them."""
    heights = heights[np.isfinite(heights)]
    if len(heights) and (room := _HEADROOM * np.ptp(heights)):
        axes.set_ylim(*np.clip(axes.get_ylim(), heights.min() - room, heights.max() + room))


def _rival_curves(
    axes: Axes, chosen: Estimate, rivals: Sequence[Rival], x: np.ndarray, columns: np.ndarray
) -> dict[str, Any]:
    """The likeliest, and before them the user's guesses. Returns their entries in a legend."""
    others = sorted(
        (rival for rival in rivals if rival.estimate is not chosen),
        key=lambda rival: rival.name != GUESS,
    )
    shown = [r for r in others if r.probability >= _LEAST_PROBABILITY or r.name == GUESS]
    entries = {}
    for k, (rival, dashes) in enumerate(zip(shown, _RIVAL_DASHES, strict=False), 1):
        values = _values(rival.estimate, columns)
        (line,) = axes.plot(x, values, dashes, color=canvas.colour(k), lw=1.4, zorder=2.4)
        entries[_label(rival, Text().write(with_digits(rival.estimate.program, 3)))] = line
    return entries


def _label(rival: Rival, without_shape: str) -> str:
    return f"{rival.probability:.0%}: {without_shape if rival.name in ('', GUESS) else rival.name}"


def _curve(
    axes: Axes,
    estimate: Estimate,
    rivals: Sequence[Rival],
    x: np.ndarray,
    columns: np.ndarray,
    with_noise: bool = False,
    with_error: bool = True,
    width: float = 1.8,
) -> dict[str, Any]:
    """The formula on these rows, with its bands. Returns their entries in a legend."""
    curve = confidence_band(estimate, rivals, columns, CONFIDENCE)
    (line,) = axes.plot(x, curve.value, color=BLUE, lw=width, zorder=2.6)
    labels = [_label(r, "formula") for r in rivals if r.estimate is estimate and len(rivals) > 1]
    entries: dict[str, Any] = {next(iter(labels), "formula"): line}
    bands = [("confidence", curve, 0.3)] * with_error
    bands += [("prediction", estimate.prediction_band(curve, CONFIDENCE), 0.13)] * with_noise
    for name, (_, _, low, high), alpha in bands:
        band = axes.fill_between(x, low, high, color=BLUE, alpha=alpha, linewidth=0)
        entries[f"{CONFIDENCE:.0%} {name} band"] = band
    return entries
