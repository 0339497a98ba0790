"""Where the table is among the rows of a sheet: below any title, and above any notes.

Every row that is neither blank nor read as data is named in a warning.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from polyfunc.data.cells import is_gap, is_value, is_word, notify, tidy, warn_not_data
from polyfunc.data.limits import check_width
from polyfunc.data.totals import without_totals

HEAD_ROWS = 200

_UNIT = re.compile(r"[(\[].*[)\]]|[-\u2013\u2014]?")
_FENCE = "```"  # it closes a table that was pasted from Markdown


class Layout(NamedTuple):
    """The names of the columns, and how many rows come before the data."""

    names: list[str]
    start: int


def find_layout(head: list[list[str]], header_row: int | None) -> Layout:
    """Find the header among a sheet's first rows, unless `header_row`, from 1, says where it is."""
    width = max(map(len, head), default=0)
    check_width(width)
    cells = np.array([row + [""] * (width - len(row)) for row in head], object)
    if not (cells != "").any():
        raise ValueError("The file is empty.")
    if header_row is None:
        header, start = _find_header(cells)
    elif 0 <= header_row <= len(head):
        header, start = header_row - 1, header_row
    else:
        raise ValueError(f"The header must be in the first {len(head)} rows.")
    skipped = [row for row in range(start) if row != header and any(head[row])]
    if header_row is None and skipped:
        warn_not_data("a title or units", {row + 1: head[row] for row in skipped})
    return Layout([f"x{place}" for place in range(width)] if header < 0 else head[header], start)


def _find_header(cells: np.ndarray) -> tuple[int, int]:
    """The row of names, or -1 if there is none, and the first row of data."""
    filled = cells != ""
    values = np.vectorize(is_value, otypes=[bool])(cells)
    words = ~values & ~np.vectorize(is_gap, otypes=[bool])(cells)
    rows = np.flatnonzero(filled.any(axis=1))
    # The lower half is data, whatever stands above it.
    lower = rows[len(rows) // 2 :]
    counts = filled.sum(axis=1)
    width = int(np.quantile(counts[lower], 0.75, method="higher"))
    numeric = values[lower].sum(axis=0) > words[lower].sum(axis=0)
    wide = rows[(2 * counts[rows] > width) | (values[rows] & numeric).any(axis=1)]
    is_heading = words[:, numeric].sum(axis=1) > values[:, numeric].sum(axis=1)

    # Details such as "Rows, 40" may come before a blank row and the real header.
    data = wide[~is_heading[wide]]
    for row in wide[is_heading[wide]][::-1]:
        follows_blank = row > 0 and not filled[row - 1].any()
        is_whole = counts[row] >= width - 1 and not values[row].any()
        are_details = (counts[:row] <= 2).all() and not values[:row, 0].any()
        if (
            follows_blank
            and is_whole
            and are_details
            and row <= lower[0]
            and data.max(initial=0) > row
        ):
            wide, data = wide[wide >= row], data[data > row]
            break

    headings = wide[wide < data[0]] if len(data) else wide[:1]
    header = int(wide[0])
    if len(headings):
        # A row of groups above the names, or of units below them, has blanks or repeats.
        used = filled[lower].any(axis=0)
        merits = [len({*cells[r, used]} - {""}) - filled[r, ~used].sum() / 2 for r in headings]
        header = int(headings[np.argmax(merits)])
    elif numeric.any() and not words[header, numeric].any() and not _is_numbered(cells[header]):
        if words[header].any() or not filled[header, 0]:
            raise ValueError(
                f"Row {header + 1} may be the header or the first row of data. Give --header-row"
                f" {header + 1} if it names the columns, or --header-row 0 if no row does."
            )
        notify("The table has no header, so its columns are named x0, x1 and so on.")
        return -1, header
    has_units = header + 1 < rows[-1] and _are_units(cells[header + 1], numeric, words[header + 1])
    return header, header + 1 + has_units


def _is_numbered(row: np.ndarray) -> bool:
    """Whether these are the names that pandas saves for columns that have none."""
    names = list(row[1:] if row[0] == "" else row)
    return names == [str(place) for place in range(len(names))]


def _are_units(row: np.ndarray, numeric: np.ndarray, words: np.ndarray) -> bool:
    """Bracketed words or dashes throughout, or bare words over several columns of numbers."""
    marked = np.array([bool(_UNIT.fullmatch(cell)) and not is_value(cell) for cell in row])
    bare = words & numeric
    return bool((row != "").any() and (marked.all() or (bare.sum() > 1 and (marked | bare).all())))


def lay_out(body: pd.DataFrame, layout: Layout, is_blank: np.ndarray | None = None) -> pd.DataFrame:
    """The rows of data, under their names, with the sheet's row numbers as their index."""
    body.index = pd.RangeIndex(layout.start + 1, layout.start + 1 + len(body), name="row")
    if is_blank is None:
        is_blank = body.isna().all(axis=1).to_numpy()
    if is_blank.all():
        raise ValueError("The table has a header but no rows.")
    if is_blank.any():
        # In a single column, a blank row between values is a missing value.
        filled = np.flatnonzero(~is_blank)
        body = body[~is_blank] if body.shape[1] > 1 else body.iloc[: filled[-1] + 1]
    return _named(without_totals(_without_notes(body)), layout.names)


def _named(body: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    names = {}
    for place in range(body.shape[1]):
        if place < len(header) and header[place]:
            names[place] = header[place]
        elif 2 * (count := body[place].count()) > len(body):
            names[place] = f"Unnamed: {place}"
        elif count:
            notify(f"Column {place + 1} has no name and few values, so it is left out.")
    body = body[list(names)].rename(columns=names)
    if body.columns.has_duplicates:
        twice = body.columns[body.columns.duplicated()][0]
        raise ValueError(f"Column {twice!r} appears more than once. Give each its own name.")
    return body


def _without_notes(body: pd.DataFrame) -> pd.DataFrame:
    """Notes stand below a blank row, and have words in their first cell and nothing else."""
    if len(body) > 1 and tidy(body.iat[-1, 0]) == _FENCE:
        warn_not_data("a note", {body.index[-1]: [_FENCE]})
        body = body.iloc[:-1]
    for start in np.flatnonzero(np.diff(body.index) > 1)[::-1] + 1:
        first, others = body.iloc[start:, 0], body.iloc[start:, 1:]
        if others.notna().any(axis=None) or not all(map(is_word, map(tidy, first))):
            break
        warn_not_data("a note", {row: [tidy(cell)] for row, cell in first.items()})
        body = body.iloc[:start]
    return body
