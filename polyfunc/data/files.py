"""Read a table from a CSV, TSV, Excel or Parquet file."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path

import chardet
import pandas as pd
from clevercsv import Detector
from python_calamine import CalamineError

from polyfunc.data.cells import MISSING, tidy
from polyfunc.data.layout import HEAD_ROWS, find_layout, lay_out
from polyfunc.data.limits import check_width
from polyfunc.data.spelling import read_values

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
# A table has too few letters to tell one legacy code page from another, so only the commonest
# is on offer.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|", " "]
_DIALECT_CHARACTERS = 20_000


def read_table(
    path: str | PathLike[str],
    *,
    columns: Callable[[list[str]], list[str]] | list[str] | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> pd.DataFrame:
    """Read a table from a CSV, TSV, Excel or Parquet file, as people save them.

    The index holds each row's number in the file, so that errors point to it. The options are for
    files that are ambiguous, and the error names the one to give.

    Parameters
    ----------
    columns : list of str or callable, optional
        The columns to read, or a function that picks them from a list of all.
    sheet : str, optional
        The sheet of a workbook. The default is the first that is not empty.
    header_row : int, optional
        The row that names the columns, counted from 1, or 0 if none does.
    encoding : str, optional
        Needed if it is not UTF-8, UTF-16 or Windows-1252.
    separator : str, optional
        The character between cells.
    decimal : {".", ","}, optional
        The decimal mark, for numbers such as 1,234.
    day_first : bool, optional
        Whether 01/02/2024 is in February.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        table = _read_parquet(path)
    elif suffix in _WORKBOOKS:
        table = _read_workbook(path, sheet, header_row)
    else:
        table, separator = _read_text(path, encoding, separator, decimal, header_row)
    if columns is not None:
        table = table[columns(list(table.columns)) if callable(columns) else columns]
    if suffix in _PARQUET:
        return table
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    return read_values(table, decimal=decimal, day_first=day_first, doubt_points=separator == ";")


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except ImportError as error:
        raise ValueError("Reading Parquet needs pyarrow: pip install pyarrow") from error
    except ValueError as error:
        raise ValueError(f"{path.name} cannot be read as Parquet: {error}") from error
    check_width(table.shape[1])
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=tidy)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))


def _read_workbook(path: Path, sheet: str | None, header_row: int | None) -> pd.DataFrame:
    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            names = [str(name) for name in book.sheet_names]
            if sheet is not None and sheet not in names:
                raise ValueError(f"The workbook has no sheet {sheet!r}. It has {names}.")
            for name in names if sheet is None else [sheet]:
                grid = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
                if not grid.empty:
                    break
    except CalamineError as error:
        raise ValueError(
            f"{path.name} cannot be read as a workbook ({error}). If it is text, name it .csv."
        ) from error
    if sheet is None and len(names) > 1:
        warnings.warn(f"Of the sheets {names}, {name!r} is read. --sheet picks another.")
    layout = find_layout(grid.head(HEAD_ROWS).map(tidy).to_numpy().tolist(), header_row)
    body = grid.iloc[layout.start :]
    is_blank = body.map(lambda cell: isinstance(cell, str) and not cell.strip())
    body = lay_out(body.mask(is_blank), layout)
    # A cell that is stored as a number has no spelling to doubt, so its text must prove that.
    return body.map(lambda cell: f"{cell:.17e}" if _is_fraction(cell) else cell)


def _is_fraction(cell: object) -> bool:
    return isinstance(cell, float) and cell % 1 > 0


def _read_text(
    path: Path,
    encoding: str | None,
    separator: str | None,
    decimal: str | None,
    header_row: int | None,
) -> tuple[pd.DataFrame, str]:
    """The table's cells, and the separator between them."""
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
            separator = separator or _find_separator(text.read(_DIALECT_CHARACTERS))
            return _read_cells(text, separator, decimal, header_row), separator
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} cannot be read as {encoding} ({error}). Name its encoding with"
            " --encoding, or save it as UTF-8."
        ) from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"{path.name} has a quote that is never closed ({error}).") from error


def _find_separator(sample: str) -> str:
    dialect = Detector().detect(sample, delimiters=_SEPARATORS) if sample.strip() else None
    if dialect is None and sample.strip():
        raise ValueError("It is not clear what separates the cells. Name it with --separator.")
    return (dialect and dialect.delimiter) or ","


def _read_cells(
    text: io.TextIOWrapper, separator: str, decimal: str | None, header_row: int | None
) -> pd.DataFrame:
    if len(separator) != 1:
        raise ValueError(f"The separator must be one character, not {separator!r}.")
    head = [[tidy(cell) for cell in row] for row in islice(_rows(text, separator), HEAD_ROWS)]
    layout = find_layout(head, header_row)
    width = max(map(len, [layout.names, *head[layout.start :]]))
    # pandas reads plain numbers quickly, but would take 1.234 for one beside decimal commas.
    has_commas = any(re.search(r"\d,\d", cell) for row in head[layout.start :] for cell in row)
    for _ in islice(_rows(text, separator), layout.start):
        pass
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body = pd.read_csv(
                text,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                dtype=object if has_commas or separator == ";" or decimal == "," else None,
                na_values=list(MISSING),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                float_precision="round_trip",
            )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_long(layout.start + int(line[1]), separator) from error
        raise
    beyond = body.iloc[:, len(layout.names) :].notna().any(axis=1)
    if beyond.any():
        raise _too_long(layout.start + 1 + int(beyond.argmax()), separator)
    return lay_out(body, layout)


def _rows(text: io.TextIOWrapper, separator: str) -> Iterator[list[str]]:
    """The file's rows from its start, reading no further than the last one taken."""
    text.seek(0)
    lines: Iterator[str] = iter(text.readline, "")
    if separator == " ":  # aligned columns, perhaps under "# x y" as NumPy writes them
        lines = (line.expandtabs().strip().removeprefix("# ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _too_long(row: int, separator: str) -> ValueError:
    return ValueError(
        f"Row {row} has more cells than the header has names. Put quotes around any value that"
        f" holds {separator!r}, or name every column. If the header or the separator was"
        " mistaken, give --header-row or --separator."
    )
