"""The look that all plots share. It is set on each artist, never on matplotlib's defaults."""

import io
import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

INK, MUTED, GRID = "#1f2933", "#5f6b7a", "#e7eaee"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, RED = COLOURS[:2]
WIDTH = 7.6
MOST_POINTS = 1500

_DECADES_FOR_LOG = 1.7
_LETTERS_ACROSS, _LETTERS_IN_KEY = 124, 10  # of a legend


class Picture(Figure):
    """A figure that shows in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def plain(text: object, most: int = 48) -> str:
    """Users' text on one line, in which a dollar sign starts no mathematics."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    return (line if len(line) <= most else line[: most - 1] + "…").replace("$", r"\$")


def wrapped(text: str, width: int, lines: int) -> str:
    parts = textwrap.wrap(text, width, max_lines=lines, placeholder=" …")
    return "\n".join(plain(part, width) for part in parts)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def panels(
    figure: FigureBase, count: int, height: float = 3.6, row: float = 2.5, **sharing: Any
) -> list[Axes]:
    """Styled axes, up to three in a row. A figure of our own is sized to hold them."""
    across = min(count, 2 if count == 4 else 3)
    down = math.ceil(count / across)
    if isinstance(figure, Picture):
        figure.set_size_inches(WIDTH, height if count < 3 else row * down + 0.3)
    grid = list(figure.subplots(down, across, squeeze=False, **sharing).flat)
    for axes in grid[count:]:
        axes.remove()
    for axes in grid[:count]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(MUTED)
        axes.tick_params(which="both", colors=MUTED, labelsize=9)
        axes.grid(color=GRID, linewidth=0.8)
        axes.set_axisbelow(True)
    return grid[:count]


def label(axes: Axes, x: str, y: str = "") -> None:
    axes.set_xlabel(plain(x), color=INK)
    axes.set_ylabel(plain(y, 36), color=INK)


def legend(figure: FigureBase, entries: dict[str, Any]) -> None:
    """Above the axes, where it hides nothing."""
    names = [plain(name, 44) for name in entries]
    longest = max(map(len, names))
    options = {
        "frameon": False,
        "fontsize": 9,
        "labelcolor": INK,
        "ncols": min(len(names), 6, _LETTERS_ACROSS // (longest + _LETTERS_IN_KEY)),
    }
    # matplotlib hides a label that starts with an underscore.
    figure.legend(entries.values(), [f" {n}" for n in names], loc="outside upper left", **options)


def dots(axes: Axes, x: np.ndarray, y: np.ndarray, color: str = INK) -> Any:
    shown = some_rows(len(x))
    size, alpha = (30, 0.9) if len(x) < 40 else (14, 0.5) if len(x) < 500 else (8, 0.35)
    return axes.scatter(x[shown], y[shown], size, color, alpha=alpha, linewidths=0, zorder=2.5)


def rings(axes: Axes, x: np.ndarray, y: np.ndarray) -> Any:
    shown = some_rows(len(x))
    return axes.scatter(x[shown], y[shown], 130, facecolors="none", edgecolors=RED, zorder=3)


def some_rows(count: int) -> np.ndarray:
    """As many rows as a plot can show, in order."""
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_POINTS])


def spans_decades(values: np.ndarray) -> bool:
    """Whether a logarithmic axis spreads these values better than a linear one."""
    values = values[np.isfinite(values)]
    if not len(values) or values.min() <= 0:
        return False
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    return bool(np.log10(high / low) > _DECADES_FOR_LOG and middle < high / 6)
