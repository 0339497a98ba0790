"""Read a table from a CSV, TSV, Excel or Parquet file."""

import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from python_calamine import CalamineError

from polyfunc.data.cells import notify, tidy
from polyfunc.data.delimited import read_delimited
from polyfunc.data.layout import HEAD_ROWS, find_layout, lay_out
from polyfunc.data.limits import check_width
from polyfunc.data.schema import listed
from polyfunc.data.spelling import decimal_marks, read_values

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")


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
        The sheet of a workbook. The default is the first that has more than one column.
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
    grid = read_grid(path, sheet, header_row, encoding, separator, as_written=decimal == ",")
    names = list(grid.cells.columns)
    if columns is not None:
        names = columns(names) if callable(columns) else columns
    return grid.values(names, decimal, day_first)


class Grid(NamedTuple):
    """A file's rows under their names, before their text is given a meaning."""

    cells: pd.DataFrame
    separator: str = ","
    is_typed: bool = False

    @property
    def decimal_marks(self) -> set[str]:
        return decimal_marks(self.cells.head(HEAD_ROWS))

    def values(
        self, names: list[str], decimal: str | None = None, day_first: bool | None = None
    ) -> pd.DataFrame:
        if decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        if absent := [name for name in names if name not in self.cells]:
            present = listed(list(self.cells.columns))
            raise ValueError(f"The table has no column {listed(absent)}. It has {present}.")
        if self.is_typed:
            return self.cells[names]
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        likely = self.decimal_marks or ({".", ","} if self.separator == ";" else set())
        return read_values(self.cells[names], likely, decimal, day_first)


def read_grid(
    path: str | PathLike[str],
    sheet: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    *,
    as_written: bool = False,
) -> Grid:
    """Plain numbers in a text file become floats at once, which is quick, unless `as_written`."""
    path = Path(path).expanduser()
    if path.suffix.lower() in _PARQUET:
        return Grid(_read_parquet(path), is_typed=True)
    if path.suffix.lower() in _WORKBOOKS:
        return Grid(_read_workbook(path, sheet, header_row))
    return Grid(*read_delimited(path, encoding, separator, header_row, as_written))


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
        # pandas calls calamine in ways that it deprecates, which users can do nothing about.
        with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, "calamine") as book:
            names = [str(name) for name in book.sheet_names]
            if sheet is not None and sheet not in names:
                raise ValueError(f"The workbook has no sheet {sheet!r}. It has {listed(names)}.")
            name, grid = _first_table(book, names if sheet is None else [sheet])
    except CalamineError as error:
        raise ValueError(
            f"{path.name} cannot be read as a workbook ({error}). If it is text, name it .csv."
        ) from error
    if sheet is None and len(names) > 1:
        notify(f"Sheet {name!r} is read. --sheet picks another of {listed(names)}.")
    layout = find_layout(grid.head(HEAD_ROWS).map(tidy).to_numpy().tolist(), header_row)
    body = grid.iloc[layout.start :]
    body = body.mask(body.map(lambda cell: isinstance(cell, str) and not cell.strip()))
    return lay_out(body, layout).infer_objects()


def _first_table(book: pd.ExcelFile, names: list[str]) -> tuple[str, pd.DataFrame]:
    """The first sheet with several columns, since notes have one; or else the longest."""
    sheets = {}
    for name in names:
        sheets[name] = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
        if sheets[name].shape[1] > 1:
            return name, sheets[name]
    return max(sheets.items(), key=lambda sheet: len(sheet[1]))
