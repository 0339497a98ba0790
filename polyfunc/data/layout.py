"""Where the table is among the rows of a sheet: below any title, and above any totals."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from polyfunc.data.cells import is_gap, is_value, tidy
from polyfunc.data.limits import check_width

HEAD_ROWS = 200

_FEWEST_ROWS = 3
_UNIT = re.compile(r"[(\[].*[)\]]")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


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
    if header_row is not None:
        if not 0 <= header_row <= len(head):
            raise ValueError(f"The header must be in the first {len(head)} rows.")
        header, start = header_row - 1, header_row
    else:
        header, start = _find_header(cells)
    if header < 0:
        return Layout([f"x{place}" for place in range(width)], start)
    for row in range(header + 1, start):
        if any(head[row]):
            warnings.warn(f"Row {row + 1} is read as units, not data: {_shown(head[row])}.")
    return Layout(head[header], start)


def _find_header(cells: np.ndarray) -> tuple[int, int]:
    """The row of names, or -1 if there is none, and the first row of data."""
    filled = cells != ""
    values = np.vectorize(is_value)(cells)
    words = ~values & ~np.vectorize(is_gap)(cells)
    rows = np.flatnonzero(filled.any(axis=1))
    # The lower half is data, whatever stands above it.
    lower = rows[len(rows) // 2 :]
    counts = filled.sum(axis=1)
    width = int(np.quantile(counts[lower], 0.75, method="higher"))
    numeric = values[lower].sum(axis=0) > words[lower].sum(axis=0)
    wide = rows[(2 * counts[rows] > width) | (values[rows] & numeric).any(axis=1)]
    is_heading = words[:, numeric].sum(axis=1) > values[:, numeric].sum(axis=1)

    # A few lines such as "Rows, 40" may come before a blank row and the real header.
    data = wide[~is_heading[wide]]
    for row in wide[is_heading[wide]][::-1]:
        follows_blank = row > 0 and not filled[row - 1].any()
        is_whole = counts[row] >= width - 1 and words[row, numeric].sum() >= numeric.sum() - 1
        if follows_blank and is_whole and (data < row).sum() < _FEWEST_ROWS <= (data > row).sum():
            wide, data = wide[wide >= row], data[data > row]
            break

    first = int(wide[0])
    headings = wide[wide < data[0]] if len(data) else wide[:1]
    if not len(headings):
        is_numbered = list(cells[first]) == [str(place) for place in range(cells.shape[1])]
        if values[first, filled[first]].all() and filled[first, 0] and not is_numbered:
            warnings.warn("The table has no header, so its columns are named x0, x1 and so on.")
            return -1, first
        return first, first + 1
    # A row of groups above the names, or of units below them, has blanks or repeats.
    used = filled[lower].any(axis=0)
    header = int(
        max(
            headings, key=lambda row: len({*cells[row, used]} - {""}) - filled[row, ~used].sum() / 2
        )
    )
    units = [row for row in headings if row > header][:1]
    if units and all(is_gap(cell) or _UNIT.fullmatch(cell) for cell in cells[units[0], ~numeric]):
        return header, int(units[0]) + 1
    return header, header + 1


def lay_out(body: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The rows of data, under their names, with the sheet's row numbers as their index."""
    body.index = pd.RangeIndex(layout.start + 1, layout.start + 1 + len(body), name="row")
    filled = body.notna().to_numpy()
    if not filled.any():
        raise ValueError("The table has a header but no rows.")
    if not filled.any(axis=1).all():
        body = body[filled.any(axis=1)]
    body = _without_footer(body)
    names = dict(enumerate(layout.names))
    for place in range(body.shape[1]):
        if names.get(place):
            continue
        count = body[place].count()
        if 2 * count > len(body):
            names[place] = f"Unnamed: {place}"
            continue
        if count:
            warnings.warn(f"Column {place + 1} has no name and few values, so it is left out.")
        del body[place]
    body.columns = pd.Index([names[place] for place in body.columns.tolist()])
    if body.columns.has_duplicates:
        twice = body.columns[body.columns.duplicated()][0]
        raise ValueError(f"Column {twice!r} appears more than once. Give each its own name.")
    return body


def _without_footer(body: pd.DataFrame) -> pd.DataFrame:
    while len(body) > _FEWEST_ROWS:
        last = [tidy(cell) for cell in body.iloc[-1]]
        if not (what := _footer_kind(last, body.iloc[-HEAD_ROWS:-1])):
            break
        warnings.warn(f"Row {body.index[-1]} is read as {what}, not data: {_shown(last)}.")
        body = body.iloc[:-1]
    return body


def _footer_kind(last: list[str], above: pd.DataFrame) -> str | None:
    texts = {place: text for place, text in enumerate(last) if text}
    words = {place: text for place, text in texts.items() if not (is_value(text) or is_gap(text))}
    if not words:
        return None
    place, text = next(iter(words.items()))
    others = [tidy(cell) for cell in above[place]]
    if text in others:
        return None
    if _TOTAL.fullmatch(text):
        return "totals"
    is_note = len(texts) == 1 < above.shape[1] and place == 0
    return "a note" if is_note else None


def _shown(row: list[str]) -> str:
    return ", ".join(cell for cell in row if cell)[:60]
