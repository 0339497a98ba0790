"""The cells of a text file whose values are separated by commas, tabs or the like."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import chardet
import numpy as np
import pandas as pd

from polyfunc.data.cells import MISSING, notify, tidy
from polyfunc.data.layout import HEAD_ROWS, Layout, find_layout, lay_out

# A table has too few letters to tell one legacy code page from another, so only the commonest
# is on offer.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
# The first wins a tie, since commas also stand in numbers and names.
_SEPARATORS = ["\t", ";", "|", ","]
# Later versions keep every digit unasked, and deprecate the option.
_EXACT: dict[str, Any] = (
    {"float_precision": "round_trip"}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    else {}
)


def read_delimited(
    path: Path,
    encoding: str | None,
    separator: str | None,
    header_row: int | None,
    as_written: bool,
) -> tuple[pd.DataFrame, str]:
    """The table's cells, and the separator between them."""
    if separator is not None and len(separator) != 1:
        raise ValueError(f"The separator must be one character, not {separator!r}.")
    data = path.read_bytes()
    encoding = (
        encoding
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise ValueError(
            f"{path.name} does not look like text. Save it as CSV, .xlsx or .parquet, or if it is"
            " text, name its encoding with --encoding."
        )
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding) as text:
            separator = separator or _find_separator(text)
            return _read_cells(text, separator, header_row, as_written), separator
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} cannot be read as {encoding} ({error}). Name its encoding with"
            " --encoding, or save it as UTF-8."
        ) from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"{path.name} has a quote that is never closed ({error}).") from error


def _find_separator(text: TextIO) -> str:
    """The one that gives the most rows one width. A space only separates if nothing else does."""
    support = {separator: _even_rows(text, separator) for separator in _SEPARATORS}
    if any(support.values()):
        return max(support, key=support.__getitem__)
    return " " if _even_rows(text, " ") else ","


def _even_rows(text: TextIO, separator: str) -> int:
    """How many of the first rows have the commonest width. None count unless most are split."""
    rows = islice(_rows(text, separator), HEAD_ROWS)
    try:
        widths = [len(row) for row in rows if "".join(row).strip()]
    except csv.Error:  # a wide row that is not split is too long for one cell
        return 0
    split = Counter(width for width in widths if width > 1)
    return max(split.values()) if 2 * split.total() > len(widths) else 0


def _read_cells(
    text: TextIO, separator: str, header_row: int | None, as_written: bool
) -> pd.DataFrame:
    head = [[tidy(cell) for cell in row] for row in islice(_rows(text, separator), HEAD_ROWS)]
    layout = find_layout(head, header_row)
    # pandas would take 1.234 for a fraction beside decimal commas.
    has_commas = any(re.search(r"\d,\d", cell) for row in head[layout.start :] for cell in row)
    width = max(map(len, [layout.names, *head[layout.start :]]))
    body = _parse(
        text, separator, layout.start, width, as_written or has_commas or separator == ";"
    )
    _refuse_joined_rows(body, separator, layout)
    if (beyond := body.iloc[:, len(layout.names) :].notna().any(axis=1)).any():
        raise _too_long(layout.start + 1 + int(beyond.argmax()), separator)
    if width == 1 or body.iloc[:, -1].notna().all():
        return lay_out(body, layout)
    # pandas does not tell a blank row from one of NAs, nor a short row from one that ends in a gap.
    rows = islice(_rows(text, separator), layout.start, None)
    lengths = np.array([len(row) if "".join(row).strip() else 0 for row in rows])
    table = lay_out(body, layout, is_blank=lengths == 0)
    named = len(np.trim_zeros(np.array([bool(name) for name in layout.names]), "b"))
    if len(short := table.index[lengths[table.index - layout.start - 1] < named]):
        problem = f"Row {short[0]} has fewer cells than the header has names"
        if separator == " ":
            raise ValueError(
                f"{problem}, and spaces do not show which are missing. Write NA there."
            )
        notify(f"{problem}, so its last values count as missing.")
    return table


def _parse(text: TextIO, separator: str, start: int, width: int, as_text: bool) -> pd.DataFrame:
    for _ in islice(_rows(text, separator), start):
        pass
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                text,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                dtype=object if as_text else None,
                na_values=[""] if as_text else list(MISSING),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **_EXACT,
            )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_long(start + int(line[1]), separator) from error
        raise


def _rows(text: TextIO, separator: str) -> Iterator[list[str]]:
    """The file's rows from its start, reading no further than the last one taken."""
    text.seek(0)
    lines: Iterator[str] = iter(text.readline, "")
    if separator == " ":  # aligned columns, perhaps under "# x y" as NumPy writes them
        lines = (line.expandtabs().strip().removeprefix("# ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _refuse_joined_rows(body: pd.DataFrame, separator: str, layout: Layout) -> None:
    """A stray quote, such as a ditto mark, makes one cell of all the rows up to the next."""
    for _, column in body.items():
        for place, cell in enumerate(column.tolist() if column.dtype.kind == "O" else ()):
            breaks = cell.count("\n") if isinstance(cell, str) else 0
            if breaks and cell.count(separator) >= breaks * max(len(layout.names) - 1, 1):
                raise ValueError(
                    f"A quote on row {layout.start + 1 + place} is not closed on that row, which"
                    " joins it to the next. Close the quote or remove it."
                )


def _too_long(row: int, separator: str) -> ValueError:
    return ValueError(
        f"Row {row} has more cells than the header has names. Put quotes around any value that"
        f" holds {separator!r}, or name every column. If the header or the separator was"
        " mistaken, give --header-row or --separator."
    )
