"""Read a table from a CSV, TSV, Excel or Parquet file."""

import warnings
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from polyfunc.data.cells import notify, tidy
from polyfunc.data.delimited import read_delimited
from polyfunc.data.kinds import Kind
from polyfunc.data.layout import HEAD_ROWS, lay_out, under_names
from polyfunc.data.limits import check_width
from polyfunc.data.schema import listed
from polyfunc.data.spelling import Clues, Spelling, Spellings, decimal_marks, read_column
from polyfunc.data.totals import without_totals

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
# Semicolons are what spreadsheets write where the comma is the decimal mark.
_USUAL_MARKS = {";": {","}, ",": {"."}}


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

    The index holds each row's number in the file, and `attrs` how each column was written. The
    options are for files that are ambiguous, and the error names the one to give.

    Parameters
    ----------
    columns : list of str or callable, optional
        The columns to read, or a function that picks them from a list of all.
    sheet : str, optional
        The sheet of a workbook. The default is the first visible one that has more than one column.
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
    grid = read_grid(path, sheet, header_row, encoding, separator, as_text=decimal == ",")
    if not grid.is_typed:
        mark = decimal or max(grid.marks or _USUAL_MARKS.get(grid.separator, {"."}))
        grid = grid._replace(cells=without_totals(grid.cells, mark))
    names = list(grid.cells.columns)
    names = columns(names) if callable(columns) else names if columns is None else columns
    return grid.values(dict.fromkeys(names, (None, None)), decimal, day_first)


class Grid(NamedTuple):
    """A file's rows under their names, and the decimal `marks` that they show."""

    cells: pd.DataFrame
    marks: set[str]
    separator: str = ""
    is_typed: bool = False

    def values(
        self,
        columns: Mapping[str, tuple[Kind | None, Spelling | None]],
        decimal: str | None = None,
        day_first: bool | None = None,
    ) -> pd.DataFrame:
        """These columns, each of the kind and the spelling that a model knows it by, if any."""
        if decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        if absent := [name for name in columns if name not in self.cells]:
            present = listed(list(self.cells.columns))
            raise ValueError(f"The table has no column {listed(absent)}. It has {present}.")
        if self.is_typed:
            return self.cells[list(columns)]
        usual = _USUAL_MARKS.get(self.separator, set()) if self.cells.shape[1] > 1 else set()
        values, spellings = {}, Spellings()
        for name, (kind, trained) in columns.items():
            clues = Clues(decimal, day_first, self.marks, usual, trained)
            values[name], spellings[name] = read_column(self.cells[name], clues, kind)
            if unit := spellings[name].unit:
                how = "shares, so 50% is 0.5" if unit == "%" else f"numbers, without their {unit!r}"
                notify(f"Column {name!r} is read as {how}.")
        table = pd.DataFrame(values, self.cells.index, copy=False)
        table.attrs["spellings"] = spellings
        return table


def read_grid(
    path: str | PathLike[str],
    sheet: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    as_text: bool = True,
) -> Grid:
    """Unless `as_text`, columns of plain numbers are converted at once, which is quicker."""
    path = Path(path).expanduser()
    if path.suffix.lower() in _PARQUET:
        return Grid(_read_parquet(path), set(), is_typed=True)
    if path.suffix.lower() in _WORKBOOKS:
        return _read_workbook(path, sheet, header_row)
    return Grid(*read_delimited(path, encoding, separator, header_row, as_text))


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


def _read_workbook(path: Path, sheet: str | None, header_row: int | None) -> Grid:
    try:
        # calamine announces changes to its defaults, which users can do nothing about.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = CalamineWorkbook.from_filelike(file)
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise ValueError(f"The workbook has no sheet {sheet!r}. It has {listed(names)}.")
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = list(map(book.get_sheet_by_name, [sheet] if sheet else shown or names))
    except CalamineError as error:
        raise ValueError(
            f"{path.name} cannot be read as a workbook ({error}). If it is text, name it .csv."
        ) from error
    # A sheet of notes has one column.
    chosen = next((s for s in sheets if s.width > 1), max(sheets, key=lambda s: s.height))
    if sheet is None and len(names) > 1:
        notify(f"Sheet {chosen.name!r} is read. --sheet picks another of {listed(names)}.")
    rows = chosen.to_python(skip_empty_area=False)
    grid = np.array([[c.strip() if isinstance(c, str) else c for c in row] for row in rows], object)
    filled = [number for number, row in enumerate(grid, 1) if any(map(tidy, row))]
    header, data = lay_out(filled, lambda row: grid[row - 1].tolist(), header_row, {})
    body = grid[np.subtract(data, 1)]
    cells = under_names(pd.DataFrame(body, data, dtype=object).mask(body == ""), header)
    return Grid(cells.infer_objects(), decimal_marks(body[:HEAD_ROWS].tolist()))
