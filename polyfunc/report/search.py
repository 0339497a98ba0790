"""Plots of how a model was found, which need no rows."""

from itertools import pairwise
from typing import Any

import networkx as nx
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from polyfunc.explain.text import to_text
from polyfunc.inference.derivation import TABLE
from polyfunc.report import canvas
from polyfunc.report.canvas import BLUE, INK, MUTED, RED


def front(figure: FigureBase, model: Any) -> None:
    (axes,) = canvas.panels(figure, 1, height=3.0)
    table = model.front_
    # An exact fit has no place on a logarithmic axis, so it goes at the level of rounding.
    errors = table["rmse" if "rmse" in table else "log_loss"]
    errors = errors.clip(lower=1e-16 * errors.max())
    (line,) = axes.step(table["size"], errors, "o-", where="post", color=BLUE, markersize=5)
    chosen = table["size"][table["chosen"]], errors[table["chosen"]]
    ring = axes.scatter(*chosen, 170, facecolors="none", edgecolors=RED, linewidths=1.8, zorder=3)
    axes.set_yscale("log" if errors.max() > 10 * errors.min() else "linear")
    axes.margins(y=0.1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.label(
        axes, "size of the formula", "root mean square error" if "rmse" in table else "log loss"
    )
    canvas.legend(figure, {"best formula of each size": line, "chosen": ring})


def null(figure: FigureBase, model: Any) -> None:
    (axes,) = canvas.panels(figure, 1, height=2.8)
    test = model.significance_
    span = min(test.error, test.null_errors.min()), max(test.error, test.null_errors.max())
    bars = axes.hist(test.null_errors, 50, range=span, color=MUTED)[2]
    line = axes.axvline(test.error, color=RED, linewidth=2)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.label(axes, "error", "permutations")
    canvas.legend(figure, {"permuted targets": bars, f"real target (p = {test.p_value:.2g})": line})


def derivation(figure: FigureBase, model: Any) -> None:
    graph = model.derivation_
    steps = list(pairwise(nx.shortest_path(graph, TABLE, to_text(model.program_))))
    (axes,) = canvas.panels(figure, 1, height=0.3 + 0.5 * len(steps))
    axes.set(xlim=(0, 1), ylim=(len(steps) - 0.5, -0.5))
    axes.set_axis_off()
    axes.plot([0.23] * len(steps), range(len(steps)), "o-", color=BLUE, markersize=6)
    axes.plot(0.23, len(steps) - 1, "o", color=RED, markersize=9)
    for k, (parent, formula) in enumerate(steps):
        move = canvas.wrapped(graph.edges[parent, formula]["move"], 22, 2)
        axes.text(0.205, k, move, ha="right", va="center", color=MUTED, size=9)
        text = canvas.wrapped(formula, 76, 2)
        axes.text(0.255, k, text, va="center", color=INK, size=8.5, family="monospace")
