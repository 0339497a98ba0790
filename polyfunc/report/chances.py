"""Plots of a rule's probabilities: how well they rank, and whether they come true."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from polyfunc.classify.metrics import Curve, performance
from polyfunc.report import canvas
from polyfunc.report.rows import Rows


def roc(figure: FigureBase, model: Any, rows: Rows | None) -> None:
    canvas.legend(figure, _roc(canvas.panels(figure, 1)[0], model, _curves(model, rows)))


def calibration(figure: FigureBase, model: Any, rows: Rows | None) -> None:
    canvas.legend(figure, _calibration(canvas.panels(figure, 1)[0], model, _curves(model, rows)))


def both(figure: FigureBase, model: Any, rows: Rows | None) -> None:
    left, right = canvas.panels(figure, 2)
    _calibration(right, model, curves := _curves(model, rows))
    canvas.legend(figure, _roc(left, model, curves))


def _curves(model: Any, rows: Rows | None) -> Sequence[Curve]:
    """On these rows, or else on those that the fit held out. There is a colour for each."""
    if rows is None:
        curves = model.fitted_.held_out.curves
    else:
        known = np.flatnonzero(rows.target >= 0)
        chances = model._probabilities(rows.columns.take(known, axis=1)).T
        curves = performance(
            rows.target[known], np.ones(len(known)), chances.argmax(0), chances
        ).curves
    if not curves:
        raise ValueError(
            "This plot needs rows of two classes. None were held out, so give X and y."
        )
    return curves[: len(canvas.COLOURS)]


def _roc(axes: Axes, model: Any, curves: Sequence[Curve]) -> dict[str, Any]:
    axes.plot([0, 1], [0, 1], "--", color=canvas.MUTED, linewidth=1)
    canvas.label(
        axes, "share of the other rows that is flagged", "share of the class that is flagged"
    )
    return {
        f"{canvas.plain(model._labels[curve.outcome], 24)} (AUC {curve.auc:.3f})": axes.plot(
            curve.false_rates, curve.true_rates, color=canvas.colour(k)
        )[0]
        for k, curve in enumerate(curves)
    }


def _calibration(axes: Axes, model: Any, curves: Sequence[Curve]) -> dict[str, Any]:
    top = max(max(curve.expected.max(), curve.observed.max()) for curve in curves)
    axes.plot([0, top], [0, top], "--", color=canvas.MUTED, linewidth=1)
    canvas.label(axes, "probability", "share that was the class")
    return {
        model._labels[curve.outcome]: axes.plot(
            curve.expected, curve.observed, "o-", color=canvas.colour(k), markersize=4
        )[0]
        for k, curve in enumerate(curves)
    }
