"""Plots of a rule against rows: its scores with their thresholds, and the effect of each input."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from polyfunc.classify.rule import Branch, Rule
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.language.program import Column, Number
from polyfunc.language.types import Type
from polyfunc.report import canvas
from polyfunc.report.curves import MOST_PANELS, effect_panels, sweep
from polyfunc.report.rows import Rows

_BINS = 30


def fit(figure: FigureBase, model: Any, rows: Rows) -> None:
    rule: Rule = model.rule_
    count = min(len(rule.programs), MOST_PANELS)
    reaching = np.ones(len(rows.target), bool)
    entries: dict[str, Any] = {}
    cut: float | None
    for k, axes in enumerate(canvas.panels(figure, count, height=3.2)):
        branch = rule.branches[k]
        name = rows.subject.labels[branch.outcome]
        if branch.test is None:
            scores = evaluate_all(rule.programs, rows.columns)
            values, cut = scores[k] - np.delete(scores, k, axis=0).max(axis=0), 0.0
            title = f"lead of “{name}”"
        else:
            values, cut, title = _tested(axes, branch, rows, name)
        entries |= _histogram(
            axes, values[reaching], rows.target[reaching], rows.subject.labels, cut
        )
        if cut is not None:
            entries["threshold "] = axes.axvline(cut, color=canvas.INK, linewidth=1.2, ls="--")
        canvas.label(axes, title, "rows" if k == 0 else "")
        if branch.test is not None:
            reaching &= evaluate(branch.test, rows.columns) != 1
    canvas.legend(figure, entries)


def _tested(
    axes: Axes, branch: Branch, rows: Rows, name: str
) -> tuple[np.ndarray, float | None, str]:
    """What a test compares, its threshold, and a title. A logical test just holds or fails."""
    assert branch.test is not None
    score, cut = branch.test.args if len(branch.test.args) == 2 else (None, None)
    if score is not None and isinstance(cut, Number) and cut.type is Type.NUMBER:
        title = score.name if isinstance(score, Column) else f"score for “{name}”"
        return evaluate(score, rows.columns), cut.value, title
    axes.set_xticks([0, 1], ["fails", "holds"])
    return evaluate(branch.test, rows.columns), None, f"test for “{name}”"


def _histogram(
    axes: Axes, values: np.ndarray, classes: np.ndarray, labels: list[str], cut: float | None
) -> dict[str, Any]:
    finite = np.isfinite(values)
    edges = np.array([-0.4, 0.4, 0.6, 1.4]) if cut is None else _edges(values[finite], cut)
    entries, below = {}, np.zeros(len(edges) - 1)
    for index, label in enumerate(labels):
        above = below + np.histogram(values[finite & (classes == index)], edges)[0]
        color = canvas.colour(index)
        entries[label] = axes.stairs(above, edges, baseline=below, fill=True, color=color, lw=0)
        below = above
    return entries


def _edges(values: np.ndarray, cut: float) -> np.ndarray:
    """The threshold is one of them, so that no bar mixes rows from its two sides."""
    low, high = values.min(initial=cut), values.max(initial=cut)
    width = (high - low) / _BINS or 1.0
    return cut + width * np.arange((low - cut) // width - 1, (high - cut) // width + 2)


def effects(figure: FigureBase, model: Any, rows: Rows) -> None:
    labels, entries = rows.subject.labels, {}
    for axes, column in effect_panels(figure, rows, "probability"):
        x, grid = sweep(axes, rows, column)
        style = "-" if column.type is Type.NUMBER else "o"
        for index, shares in enumerate(model._probabilities(grid).T):
            if index or len(labels) > 2:
                (entries[labels[index]],) = axes.plot(x, shares, style, color=canvas.colour(index))
        axes.set_ylim(-0.04, 1.04)
    canvas.legend(figure, entries)
