"""A model's tables, in whichever notation is wanted, and as LaTeX."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from polyfunc.explain.escaping import escape
from polyfunc.explain.notation import Notation
from polyfunc.language.program import Program


class Math(str):
    """A cell that is written in a notation. Any other cell is plain text."""


class Table(NamedTuple):
    """`alignment` has an "l" or an "r" for each column."""

    header: Sequence[str]
    alignment: str
    rows: list[list[str]]


def number(value: float, digits: int, notation: Notation) -> str:
    if math.isnan(value):
        return "-"
    if math.isinf(value):
        return str(value)
    sign = notation.negative if value < 0 else ""
    rounded = float(f"{abs(value):.{digits}g}")
    return Math(sign + notation.magnitude(rounded).text)


def coefficients_table(model: Any, notation: Notation) -> Table:
    coefficients = model.coefficients_
    has_units = "unit" in coefficients
    rows = []
    for name, row in coefficients.iterrows():
        digits = _telling_digits(row["value"], (row["ci_high"] - row["ci_low"]) / 4)
        rows.append(
            [
                Math(notation.name(str(name))),
                number(row["value"], digits, notation),
                number(row["std_error"], 2, notation),
                number(row["ci_low"], digits, notation),
                number(row["ci_high"], digits, notation),
                number(row["p"], 2, notation),
                *([row["unit"]] if has_units else []),
            ]
        )
    header = ["Constant", "Value", "Std. error", "95% low", "95% high", "p", *["Unit"] * has_units]
    return Table(header, "lrrrrr" + "l" * has_units, rows)


def front_table(model: Any, notation: Notation, write: Callable[[Program], str]) -> Table:
    front = _front_of(model)
    rows = [
        [
            str(row["size"]) + " (chosen)" * bool(row["chosen"]),
            number(row["rmse"], 3, notation),
            number(round(row["r2"], 6), 6, notation),
            Math(write(finalist.estimate.program)),
        ]
        for row, finalist in zip(front.to_dict("records"), model.result_.front, strict=True)
    ]
    return Table(["Size", "RMSE", "R2", "Formula"], "lrrl", rows)


def _front_of(model: Any) -> pd.DataFrame:
    if not hasattr(model, "rivals_"):
        raise ValueError(
            f"A {type(model).__name__} has no front of formulas; only SymbolicRegressor has."
        )
    return model.front_


def latex_table(table: Table) -> str:
    """A `tabular`, which needs only the amsmath package."""

    def line(cells: Sequence[str]) -> str:
        written = (f"${cell}$" if isinstance(cell, Math) else escape(cell) for cell in cells)
        return " & ".join(written) + r" \\"

    opening = rf"\begin{{tabular}}{{{table.alignment}}}"
    body = [r"\hline", line(table.header), r"\hline", *map(line, table.rows), r"\hline"]
    return "\n".join([opening, *body, r"\end{tabular}"])


def _telling_digits(value: float, error: float) -> int:
    """Enough to show two digits of the error."""
    if not (0 < error < math.inf and 0 < abs(value) < math.inf):
        return 6
    return min(max(math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2, 2), 10)
