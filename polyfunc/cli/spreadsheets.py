"""Tables as CSV that is safe to open."""

import re
from typing import Any

import pandas as pd

# A spreadsheet runs a cell that starts with one of these, unless it is a number or a lone sign.
_FORMULA = re.compile(r"(?![-+]([\d.,]+([eE][-+]?\d+)?%?)?\Z)(\s*[-+=@]|[\t\r])")


def csv_text(table: pd.DataFrame, separator: str = ",", decimal: str = ".") -> str:
    """In which no text is a formula to a spreadsheet."""
    inert = table.apply(lambda cells: cells.map(_inert) if cells.dtype.kind == "O" else cells)
    return inert.rename(columns=_inert).to_csv(
        sep=separator, decimal=decimal, index=False, lineterminator="\n"
    )


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # A bare carriage return is not quoted, and would start a new row.
    return "'" * bool(_FORMULA.match(cell)) + cell.replace("\r\n", "\n").replace("\r", "\n")
