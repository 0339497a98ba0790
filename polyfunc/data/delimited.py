"""The cells of a text file whose values are separated by commas, tabs or the like."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pandas as pd

from polyfunc.data.cells import MISSING, holds_values, is_gap, is_value, notify, tidy
from polyfunc.data.layout import HEAD_ROWS, lay_out, under_names
from polyfunc.data.spelling import decimal_marks

# A table has too few letters to tell one legacy code page from another, so only the commonest
# is on offer.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# The first wins a tie, since commas also stand in numbers and names.
_SEPARATORS = ["\t", ";", "|", ","]
# Under one word, "2. Married", "5 mg" and "1,5" are single cells, but "1 5" is two.
_LONE_NAME = re.compile(r"[^\W\d][^\s,;|]*")
_LONE_CELL = re.compile(r"-?[\d.]+,\d+%?|(?!.*[\d.] +[-+]?[\d.]+( |$))[^,;|\t]*")
_C_OPTIONS: dict[str, Any] = {"low_memory": False}  # a column has one type throughout
if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # later ones keep every digit unasked
    _C_OPTIONS["float_precision"] = "round_trip"


def read_delimited(
    path: Path, encoding: str | None, separator: str | None, header_row: int | None, as_text: bool
) -> tuple[pd.DataFrame, set[str], str]:
    """The table's cells, the decimal marks that they show, and the separator between them."""
    if separator is not None and len(separator) != 1:
        raise ValueError(f"The separator must be one character, not {separator!r}.")
    lines = _lines(path, encoding)
    sample = list(islice((line for line in lines if line.strip()[:1] not in "#"), HEAD_ROWS))
    separator = separator or _find_separator(sample)
    rows, lengths, comments = _rows(lines, separator, _split(sample, separator))

    def cells_of(row: int) -> list[str]:
        return _row(rows[row - 1], iter(()), separator)[1]

    names, data = lay_out((np.flatnonzero(lengths) + 1).tolist(), cells_of, header_row, comments)
    marks = decimal_marks(list(map(cells_of, data[:HEAD_ROWS])))
    # pandas would take 1.234 for a fraction where the comma may be the decimal mark.
    as_text = as_text or "," in marks or (separator == ";" and not marks)
    index = pd.Index(np.array(data))
    lengths = lengths[index - 1]
    places = range(lengths.max(initial=len(names)))
    cells = pd.read_csv(
        io.BytesIO("\n".join([rows[row - 1] for row in data]).encode()),
        sep=separator,
        names=places,
        dtype=object if as_text else None,
        na_values={p: [""] if as_text or p >= len(names) else list(MISSING) for p in places},
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        **(_C_OPTIONS if separator.isascii() else {"engine": "python"}),
    )
    cells = under_names(cells.set_axis(index), names)
    named = max((place + 1 for place, name in enumerate(names) if name), default=0)
    if named > 1 and len(short := index[lengths < named]):
        problem = f"Row {short[0]} has fewer cells than the header has names"
        if separator == " ":
            raise ValueError(f"{problem}, and spaces do not show which. Write NA there.")
        notify(f"{problem}, so its last values count as missing.")
    return cells, marks, separator


def _lines(path: Path, encoding: str | None) -> list[str]:
    data = path.read_bytes()
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
        return text.removeprefix("\ufeff").replace("\0", "").split("\n")  # pandas stops at a NUL
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} cannot be read as {encoding} text ({error}). Name its encoding with"
            " --encoding, or save it as CSV in UTF-8, .xlsx or .parquet."
        ) from error


def _rows(
    lines: list[str], separator: str, sample: list[list[str]]
) -> tuple[list[str], np.ndarray, dict[int, str]]:
    """Each row's text and its number of cells, 0 if it is blank, and the comments by row."""
    width = len(sample[len(sample) // 2]) if sample else 0
    has_labels = not holds_values(pd.Series([row[0] for row in sample if row]))
    rows, lengths, comments, blank = list[str](), list[int](), {}, separator + " \t\x1a"
    remaining = chain(lines, [""])  # a quote that is left open takes in this last line too
    for line in remaining:
        if "#" in line and _is_comment(line, separator, width, has_labels):
            comments[len(rows) + 1] = line
            if separator != " " and is_value(line.split(separator)[-1]) and any(lengths):
                notify(f"Row {len(rows) + 1} is read as a comment, not data: {line[:60]!r}.")
            line = ""
        if '"' not in line and separator != " ":
            rows.append(line)
            lengths.append(line.count(separator) + 1 if line.strip(blank) else 0)
            continue
        line, cells = _row(line, remaining, separator)
        rows.append(line)
        lengths.append(len(cells) if any(cells) else 0)
        # A stray quote, such as a ditto mark, makes one cell of all the rows up to the next.
        if "\n" in line and "".join(cells).count(separator) >= line.count("\n") * max(width - 1, 1):
            break
    if rows[-1]:
        raise ValueError(
            f"A quote on row {len(rows)} is not closed on that row, which joins it to the next."
            " Close the quote or remove it."
        )
    return rows, np.array(lengths), comments


def _row(line: str, later: Iterator[str], separator: str) -> tuple[str, list[str]]:
    """The text and the cells of the row that starts here. Quotes may run on into `later` lines."""
    if separator == " ":  # aligned columns, perhaps with a comment after them
        line = line.expandtabs().partition(" # ")[0].strip()
    if '"' not in line and separator + " " not in separator + line:
        return line, line.split(separator)
    lines, taken = tee(chain([line], later))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error as error:
        raise ValueError(f"A quote is never closed in {line[:60]!r} ({error}).") from error
    return "\n".join(islice(taken, reader.line_num)), cells


def _split(lines: list[str], separator: str) -> list[list[str]]:
    remaining = iter(lines)
    return [_row(line, remaining, separator)[1] for line in remaining]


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
    widths = [len(row) for row in _split(lines, separator)]
    return max(map(widths.count, {*widths} - {1})) if 2 * widths.count(1) < len(widths) else 0


def _is_comment(line: str, separator: str, width: int, starts_with_labels: bool) -> bool:
    """Whether the line starts with # and is no row, as "#N/A,2", "#FF0000,2" or "#,mass" may be."""
    if not line.lstrip().startswith("#"):
        return False
    first, *others = map(tidy, _split([line], separator)[0])
    is_name = separator != " " and others and re.match("#( of |$)", first)
    is_label = starts_with_labels and re.match(r"#\w", first)
    fits = len(others) + 1 == width and (any(others) or not others)
    return not (is_gap(first) or (fits and (is_label or is_name)))
