"""The cells of a text file whose values are separated by commas, tabs or the like."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import chardet
import pandas as pd

from polyfunc.data.cells import holds_values, is_gap, is_value, notify, tidy
from polyfunc.data.layout import HEAD_ROWS, Row, lay_out

# A table has too few letters to tell one legacy code page from another, so only the commonest
# is on offer.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# The first wins a tie, since commas also stand in numbers and names.
_SEPARATORS = ["\t", ";", "|", ","]
# Under one word, "2. Married", "5 mg" and "1,5" are single cells, but "1 5" is two.
_LONE_NAME = re.compile(r"[^\W\d][^\s,;|]*")
_LONE_CELL = re.compile(r"-?[\d.]+,\d+%?|(?!.*[\d.] +[-+]?[\d.]+( |$))[^,;|\t]*")


def read_delimited(
    path: Path, encoding: str | None, separator: str | None, header_row: int | None
) -> tuple[pd.DataFrame, str]:
    """The table's cells as text, and the separator between them."""
    if separator is not None and len(separator) != 1:
        raise ValueError(f"The separator must be one character, not {separator!r}.")
    lines = _lines(path, encoding)
    sample = list(islice((line for line in lines if line.strip()[:1] not in "#"), HEAD_ROWS))
    separator = separator or _find_separator(sample)
    head = _rows(sample, separator) or [()]
    width, has_labels = len(head[len(head) // 2]), not holds_values(r[0] for r in head if r)
    rows: list[Row] = []
    comments: dict[int, str] = {}
    remaining = iter([*lines, ""])  # a quote that is left open takes in this last line too
    for line in remaining:
        if line.lstrip().startswith("#") and _is_comment(line, separator, width, has_labels):
            comments[len(rows) + 1] = line
            if separator != " " and is_value(line.split(separator)[-1]) and any(map(any, rows)):
                notify(f"Row {len(rows) + 1} is read as a comment, not data: {line[:60]!r}.")
            line = ""
        rows.append(row := _row(line, remaining, separator))
        # A stray quote, such as a ditto mark, makes one cell of all the rows up to the next.
        breaks = (text := "".join(row) if '"' in line else "").count("\n")
        if breaks and text.count(separator) >= breaks * max(len(row) - 1, 1):
            break
    if any(rows[-1]):
        raise ValueError(
            f"A quote on row {len(rows)} is not closed on that row, which joins it to the next."
            " Close the quote or remove it."
        )
    return lay_out(rows, header_row, comments, separator), separator


def _lines(path: Path, encoding: str | None) -> list[str]:
    if encoding is None:
        data = path.read_bytes()
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        return path.read_text(encoding).removeprefix("\ufeff").split("\n")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} cannot be read as {encoding} text ({error}). Name its encoding with"
            " --encoding, or save it as CSV in UTF-8, .xlsx or .parquet."
        ) from error


def _row(line: str, later: Iterator[str], separator: str) -> Row:
    """The row that starts on this line. A cell in quotes may run on into `later` lines."""
    if separator == " ":  # aligned columns, perhaps with a comment after them
        line = line.expandtabs().partition(" # ")[0].strip()
    if '"' not in line and separator + " " not in separator + line:
        return tuple(line.split(separator))
    lines = (each + "\n" for each in chain([line], later))
    try:
        return tuple(next(csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    except csv.Error as error:
        raise ValueError(f"A quote is never closed in {line[:60]!r} ({error}).") from error


def _rows(lines: list[str], separator: str) -> list[Row]:
    remaining = iter(lines)
    return [_row(line, remaining, separator) for line in remaining]


def _find_separator(lines: list[str]) -> str:
    """The one that gives the most rows one width. A space only separates if nothing else does."""
    if lines[1:] and _LONE_NAME.fullmatch(lines[0]) and all(map(_LONE_CELL.fullmatch, lines[1:])):
        return "\t"
    for choices in (_SEPARATORS, [" "]):
        support = {s: _even_rows(lines, s) for s in choices if any(s in line for line in lines)}
        if any(support.values()):
            return max(support, key=support.__getitem__)
    return ","


def _even_rows(lines: list[str], separator: str) -> int:
    """How many rows have the commonest width. None count unless most are split."""
    widths = [len(row) for row in _rows(lines, separator)]
    return max(map(widths.count, {*widths} - {1})) if 2 * widths.count(1) < len(widths) else 0


def _is_comment(line: str, separator: str, width: int, starts_with_labels: bool) -> bool:
    """Whether a line that starts with # is no row, as "#N/A,2", "#FF0000,2" or "#,mass" may be."""
    first, *others = map(tidy, _row(line, iter(()), separator))
    is_name = separator != " " and others and re.match("#( of |$)", first)
    is_label = starts_with_labels and re.match(r"#\w", first)
    fits = len(others) + 1 == width and (any(others) or not others)
    return not (is_gap(first) or (fits and (is_label or is_name)))
