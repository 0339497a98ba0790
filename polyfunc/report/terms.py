"""A small plot for each term of a sum, all on one vertical scale."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from polyfunc.export.drivers import state_of
from polyfunc.export.subject import Score
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.inference.effects import Effect, effect_of
from polyfunc.language.program import Column, Program
from polyfunc.language.types import Type
from polyfunc.report import canvas
from polyfunc.report.canvas import BLUE, MUTED
from polyfunc.report.rows import Rows, variables

MOST_TERMS = 36

_STEPS, _RUG = 200, 150
_MOST_GROUPS = 8
_TAIL = 0.005  # of the rows, whose values would squeeze the others'


def terms(figure: FigureBase, model: Any, rows: Rows) -> None:
    subject = rows.subject
    ranked = [(score, term, effect) for score in subject.scores for term, effect in score.ranked()]
    ranked.sort(key=lambda each: -np.nan_to_num(each[2].importance))
    shown = ranked[:MOST_TERMS]
    grid = canvas.panels(figure, len(shown), height=2.8, row=2.1, sharey=True)
    sample = Sample(rows.columns, rows.target * 1.0, np.ones(len(rows.target)))
    heights = []
    for axes, (score, term, _) in zip(grid, shown, strict=True):
        axes.axhline(0, color=MUTED, linewidth=0.8)
        heights.append(_draw(axes, rows, score, term, effect_of(term, sample)))
        if len(subject.classes) > 2:
            axes.set_title(
                canvas.plain(f"for “{score.label}”", 30), fontsize=9, color=MUTED, loc="left"
            )
        if (place := axes.get_subplotspec()) and place.is_first_col():
            axes.set_ylabel(canvas.plain(_scale_of(rows, score), 24), color=MUTED, fontsize=9)
    # A product reaches heights at its corners that no row does.
    low, high = np.nanquantile(np.concatenate(heights), [0, 1])
    if high > low:
        grid[0].set_ylim(low - 0.12 * (high - low), high + 0.12 * (high - low))


def _scale_of(rows: Rows, score: Score) -> str:
    if rows.subject.classes or score.form.link == "logit":
        return "log-odds"
    return "log of " * (score.form.link == "log") + rows.target_name


def _draw(axes: Axes, rows: Rows, score: Score, term: Program, effect: Effect) -> np.ndarray:
    """Along its first column of numbers, with a line for each end of its others.

    Return the heights that must be in view.
    """

    def heights(table: np.ndarray) -> np.ndarray:
        return score.slope * (evaluate(term, table) - effect.mean)

    own = np.nanquantile(heights(rows.columns), [_TAIL, 1 - _TAIL])
    if not (columns := variables([term])):
        axes.plot(np.linspace(0, 100, len(rows.target)), np.sort(heights(rows.columns)), color=BLUE)
        axes.set_xlabel("rows, in percent", fontsize=9)
        return own
    along = max(columns, key=lambda column: len(np.unique(rows.columns[column.index])))
    others = [(place, column) for place, column in enumerate(columns) if column != along]
    ends = list(
        dict.fromkeys(tuple(end[k] for k, _ in others) for end in (effect.end, effect.start))
    )
    if others and len(ends) < 2:
        ends.append(tuple(_unlike(rows, column, effect.end[k]) for k, column in others))
    tables = [_table(rows, along, [column for _, column in others], end) for end in ends]
    x, values = tables[0][along.index], np.array([heights(table) for table in tables])
    if along.type is Type.NUMBER:
        seen = rows.columns[along.index][canvas.some_rows(len(rows.target))][:_RUG]
        axes.plot(seen, 0 * seen, "|", color=MUTED, alpha=0.3, transform=axes.get_xaxis_transform())
        axes.set_xlim(x[0], x[-1])
        axes.xaxis.set_major_locator(MaxNLocator(4))
    else:
        x, values = _by_groups(axes, along, values)
    for k, (line, end) in enumerate(zip(values, ends, strict=True)):
        states = (state_of(rows.subject, c, v) for (_, c), v in zip(others, end, strict=True))
        name = " " + "\n ".join(canvas.plain(state, 34) for state in states)
        axes.plot(
            x, line, "-" if along.type is Type.NUMBER else "o", color=canvas.colour(k), label=name
        )
    if others:
        axes.legend(
            frameon=False, fontsize=6.5, handlelength=1, handletextpad=0.2, borderaxespad=0.1
        )
    axes.set_xlabel(canvas.plain(along.name, 32), color=canvas.INK, fontsize=9)
    return own if others else np.r_[own, values[0]]


def _unlike(rows: Rows, column: Column, value: float) -> float:
    """A typical value of the column that is not this one."""
    own = np.sort(rows.columns[column.index])
    rest = own[own != value]
    return float(rest[len(rest) // 2]) if len(rest) else value


def _table(rows: Rows, along: Column, others: list[Column], held: tuple[float, ...]) -> np.ndarray:
    if along.type is Type.NUMBER:
        own = rows.columns[along.index]
        low, high = np.quantile(own, [_TAIL, 1 - _TAIL])
        x = np.linspace(*((low, high) if high > low else (own.min() - 1, own.max() + 1)), _STEPS)
    else:
        x = np.arange(len(along.levels) or 2, dtype=float)
    table = np.zeros((len(rows.columns), len(x)))
    table[along.index] = x
    table[[column.index for column in others]] = np.array(held)[:, None]
    return table


def _by_groups(axes: Axes, column: Column, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One place for each group of like levels, from the lowest to the highest."""
    names = column.levels or ("false", "true")
    distinct, firsts, counts = np.unique(values, axis=1, return_index=True, return_counts=True)
    order = np.arange(len(firsts)) if column.levels else firsts.argsort()
    kept = order[np.unique(np.linspace(0, len(order) - 1, _MOST_GROUPS).round().astype(int))]
    labels = [
        canvas.plain(names[firsts[k]], 11) + f" +{counts[k] - 1}" * bool(counts[k] > 1)
        for k in kept
    ]
    tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if len("".join(labels)) > 24 else {}
    axes.set_xticks(range(len(kept)), labels, fontsize=7.5, **tilt)
    axes.set_xlim(-0.5, len(kept) - 0.5)
    return np.arange(len(kept)), distinct[:, kept]
