"""A model's predictions for a file, written beside that file's own cells."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from polyfunc.cli.results import parts_of
from polyfunc.cli.spreadsheets import csv_text
from polyfunc.data.cells import is_gap, tidy
from polyfunc.data.files import Grid, read_grid
from polyfunc.data.gaps import without_gaps
from polyfunc.data.kinds import Kind
from polyfunc.data.totals import TOTAL


def read_inputs(
    model: Any, path: Path, reading: dict[str, Any], with_rivals: bool
) -> tuple[Grid, pd.DataFrame]:
    """A file's cells, and the columns that the model reads, read as in training.

    The file need not have the others, nor those that only rivals read.
    """
    spelling = {name: reading.get(name) for name in ("decimal", "day_first")}
    grid = read_grid(path, **{name: v for name, v in reading.items() if name not in spelling})
    cells = _under_headers(model, grid.cells)
    fields = {
        field.name: field for part in parts_of(model) for field in without_gaps(part.schema_).fields
    }
    # A column of groups need not be an input.
    known = {
        name: (fields[name].kind, fields[name].spelling) if name in fields else (None, None)
        for name in _headers_read(model, list(cells) if with_rivals else [])
    }
    labels = [name for name, (kind, _) in known.items() if kind is Kind.CATEGORY]
    # A row with "Total" in place of a number has no prediction.
    others = cells[cells.columns.intersection(list(known)).difference(labels)]
    texts = pd.unique(others.to_numpy(object).ravel())
    totals = [text for text in texts if isinstance(text, str) and TOTAL.fullmatch(text)]
    cells = cells[~others.isin(totals).any(axis=1)]
    inputs = grid._replace(cells=cells).values(known, **spelling)
    for name in labels if not grid.is_typed else ():
        # "NA" or "-" is a label if it was one in training.
        written = cells[name].map(tidy).astype(object)
        inputs[name] = written.mask(written.map(is_gap) & ~written.isin(fields[name].column.levels))
    if hasattr(model, "feature_names_in_"):
        return grid, inputs
    return grid, inputs.reindex(columns=model.schema_.headers)


def _under_headers(model: Any, cells: pd.DataFrame) -> pd.DataFrame:
    """The file's columns under the names that the model knows them by."""
    headers = [header for part in parts_of(model) for header in part.schema_.headers]
    if not hasattr(model, "feature_names_in_") and not cells.columns.isin(headers).any():
        # It was fitted to an array, so places count.
        return model.schema_.select(cells, False, type(model).__name__)
    # A name may have kept the # that opened its file's header.
    names = {tidy(header).lstrip("# "): header for header in headers if tidy(header) not in cells}
    return cells.rename(columns=names | {tidy(header): header for header in headers})


def _headers_read(model: Any, for_rivals: list[str]) -> list[str]:
    """Those that its formulas read, and those among `for_rivals` that its rivals do."""
    read = set()
    for part in parts_of(model):
        fields = part.schema_.fields
        if structure := getattr(part, "structure_", None):
            read |= {structure.arrangement.group_by, *(field.name for field in fields)}
        else:
            read |= {fields[column.index].name for column in part._columns_read()}
            if hasattr(part, "rivals_"):
                columns = part._columns_with(part._rivals())
                read |= {fields[column.index].name for column in columns} & {*for_rivals}
    headers = (name for part in parts_of(model) for name in part.schema_.headers)
    return [name for name in dict.fromkeys(headers) if name in read]


def predictions(model: Any, inputs: pd.DataFrame, output: dict[str, Any]) -> pd.DataFrame:
    added = {}
    for part in parts_of(model):
        name = f"predicted_{'rate_of_' * getattr(part, 'derivative', False)}{part.target_name_}"
        method = _offered(part, "forecast", "--forecast") if "forecast" in output else part.predict
        added[name] = method(inputs)
        if "interval" in output:
            interval = _offered(part, "prediction_interval", "--interval")(inputs)
            added |= {f"{name}_{end}": interval[end].to_numpy() for end in ("low", "high")}
        if "extrapolated" in output:
            added[f"{name}_extrapolated"] = part.extrapolated(inputs)
        if "probabilities" in output:
            shares = _offered(part, "predict_proba", "--probabilities")(inputs).T
            added |= {f"probability_{c}": p for c, p in zip(part.classes_, shares, strict=True)}
        if "contributions" in output:
            for key, values in part.contributions(inputs).items():
                words = [str(word) for word in (key if isinstance(key, tuple) else [key])]
                added[": ".join([part.target_name_, *words])] = values.to_numpy()
    return pd.DataFrame(added, inputs.index)


def _offered(model: Any, method: str, flag: str) -> Any:
    if not hasattr(model, method):
        raise click.UsageError(f"{flag} does not apply to a {type(model).__name__}.")
    return getattr(model, method)


def as_csv(grid: Grid, added: pd.DataFrame, decimal: str | None) -> str:
    """A file with semicolons or decimal commas is answered in kind."""
    decimal = decimal or ("," if grid.marks == {","} else ".")
    while added.columns.isin(grid.cells.columns).any():
        added = added.add_prefix("new_")
    table = pd.concat([grid.cells, added], axis=1)
    return csv_text(table, ";" if decimal == "," or grid.separator == ";" else ",", decimal)
