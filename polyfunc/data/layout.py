"""Where the table is among the rows of a sheet: below any title, and above any notes.

Every row that is not blank, a comment or data is named in a warning.
"""

import re
from bisect import bisect
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.data.cells import is_gap, is_value, is_word, notify, tidy, warn_not_data
from polyfunc.data.limits import check_width

HEAD_ROWS = 200

_UNIT = re.compile(r"[(\[].*[)\]]|[-\u2013\u2014]?")
# Between the names in a comment, which need not be what stands between the values.
_BETWEEN_NAMES = [r"[\t;|]", r",", r"\s\s+", r"\s+(?![(\[])"]
_PROSE = re.compile(r"^[*(]|: |[:.]$|( .+){3}")
_FENCE = "```"  # it closes a table that was pasted from Markdown

type CellsOf = Callable[[int], list[Any]]


def lay_out(
    filled: list[int], cells_of: CellsOf, header_row: int | None, comments: dict[int, str]
) -> tuple[list[str], list[int]]:
    """The columns' names, which `comments` may hold, and the rows of data. Rows count from 1."""
    if not filled:
        raise ValueError("The file is empty.")
    top, end = filled[0] - 1, min(filled[0] + HEAD_ROWS, filled[-1] + 1)
    head = [list(map(tidy, cells_of(row))) for row in range(1, end)]
    names, start = _find_names(head, top, header_row, comments)
    if not (rows := _without_notes(filled[bisect(filled, start) :], cells_of, comments, names)):
        raise ValueError("The table has a header but no rows.")
    if len(names) == 1:  # a blank row between values is a missing value
        rows = [row for row in range(start + 1, rows[-1] + 1) if row not in comments]
    return names, rows


def _find_names(
    head: list[list[str]], top: int, header_row: int | None, comments: dict[int, str]
) -> tuple[list[str], int]:
    """The names of the columns, and how many rows come before the data."""
    check_width(width := max(map(len, head)))
    above = range(top, 0, -1) if header_row is None else [header_row]
    names = _names_among([comments[row] for row in above if row in comments], len(head[top]))
    if header_row is None:
        cells = np.array([row + [""] * (width - len(row)) for row in head], object)
        header, start = _find_header(cells, has_names=bool(names))
        if titles := {r + 1: head[r] for r in range(start) if r != header and any(head[r])}:
            warn_not_data("a title or units", titles)
    elif 0 <= header_row <= len(head):
        header, start = header_row - 1, header_row
    else:
        raise ValueError(f"The header must be in the first {len(head)} rows.")
    if header >= 0 and header + 1 not in comments:
        return head[header], start
    return names or [f"x{place}" for place in range(width)], start


def _names_among(comments: list[str], width: int) -> list[str]:
    """The first comment that has a name for each column, as "# x y" has."""
    for comment, between in product(comments, _BETWEEN_NAMES):
        text = re.sub(r"(?i)^[#\s]*((columns|fields):)?", "", comment).strip()
        names = [tidy(name).strip('"').lstrip("#") for name in re.split(between, text)]
        is_name = [is_word(name) and not _UNIT.fullmatch(name) for name in names]
        if len(set(names)) == len(names) == width and all(is_name) and not re.search("[:=]", text):
            return names
    return []


def _find_header(cells: np.ndarray, has_names: bool) -> tuple[int, int]:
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
    for row in wide[is_heading[wide] & (wide > 0) & (wide <= lower[0])][::-1]:
        is_whole = counts[row] >= width - 1 and not values[row].any()
        may_be_data = values[:row, 0] | values[:row, numeric].all(axis=1)
        are_details = (counts[:row] <= 2).all() and not may_be_data.any()
        if not counts[row - 1] and is_whole and are_details and data.max(initial=0) > row:
            wide, data = wide[wide >= row], data[data > row]
            break

    headings = wide[wide < data[0]] if len(data) else wide[:1]
    header = int(wide[0])
    if len(headings):
        # A row of groups above the names, or of units below them, has blanks or repeats.
        used = filled[lower].any(axis=0)
        merits = [len({*cells[r, used]} - {""}) - filled[r, ~used].sum() / 2 for r in headings]
        header = int(headings[np.argmax(merits)])
    elif has_names and numeric.any():
        return -1, header
    elif (has_names or numeric.any()) and not words[header, numeric].any():
        # pandas saves columns that have no names under 0, 1 and so on.
        counting = [str(place) for place in range(cells.shape[1])]
        if list(cells[header]) == ["", *counting[:-1]] and "0" in cells[header + 1 :, 0][:1]:
            return header, header + 1
        if words[header].any() or not filled[header, 0] or list(cells[header]) == counting:
            raise ValueError(
                f"Row {header + 1} may be the header or the first row of data. Give --header-row"
                f" {header + 1} if it names the columns, or --header-row 0 if no row does."
            )
        notify("The table has no header, so its columns are named x0, x1 and so on.")
        return -1, header
    has_units = header + 1 < rows[-1] and _are_units(cells[header + 1], numeric, words[header + 1])
    return header, header + 1 + has_units


def _are_units(row: np.ndarray, numeric: np.ndarray, words: np.ndarray) -> bool:
    """Bracketed words or dashes throughout, or bare words over several columns of numbers."""
    marked = np.array([bool(_UNIT.fullmatch(cell)) and not is_value(cell) for cell in row])
    bare = words & numeric
    return bool(bare.any() and (marked.all() or (bare.sum() > 1 and (marked | bare).all())))


def under_names(body: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    if (beyond := body.iloc[:, len(header) :].notna().any(axis=1)).any():
        raise ValueError(
            f"Row {beyond.idxmax()} has more cells than the header has names. Put quotes around"
            " any value that holds the separator, or name every column. If the header or the"
            " separator was mistaken, give --header-row or --separator."
        )
    names = {}
    for place, name in enumerate(header):
        if name or 2 * (count := body[place].count()) > len(body):
            names[place] = name or f"Unnamed: {place}"
        elif count:
            notify(f"Column {place + 1} has no name and few values, so it is left out.")
    body = body[list(names)].set_axis(list(names.values()), axis=1)
    if body.columns.has_duplicates:
        twice = body.columns[body.columns.duplicated()][0]
        raise ValueError(f"Column {twice!r} appears more than once. Give each its own name.")
    return body.rename_axis("row")


def _without_notes(
    filled: list[int], cells_of: CellsOf, comments: dict[int, str], names: list[str]
) -> list[int]:
    """Notes stand below a blank row at the end, and have only a first cell, which is no label."""
    end, is_prose = len(filled), False
    for place in range(end - 1, 0, -1):
        first, *others = map(tidy, cells_of(row := filled[place]))
        if any(others) or not is_word(first) or (len(names) == 1 and first != _FENCE):
            break
        is_prose = is_prose or not others or bool(_PROSE.search(first))
        is_apart = row - 1 != filled[place - 1] and row - 1 not in comments
        if first == _FENCE or (is_prose and is_apart):
            end, is_prose = place, False
    if notes := {row: [tidy(cells_of(row)[0])] for row in filled[end:]}:
        warn_not_data("a note", notes)
    return filled[:end]
