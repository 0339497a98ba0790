"""A model's predictions for a file, written beside that file's own cells."""

import re
from typing import Any

import click
import pandas as pd

from polyfunc.cli.results import parts_of
from polyfunc.data.cells import tidy
from polyfunc.data.files import Grid

# A spreadsheet runs a cell that starts with one of these, unless it is a number or a lone sign.
_FORMULA = re.compile(r"(?![-+]([\d.,]+([eE][-+]?\d+)?%?)?\Z)(\s*[-+=@]|[\t\r])")


def inputs_for(model: Any, grid: Grid, spelling: dict[str, Any]) -> pd.DataFrame:
    """The columns that the model reads. The file need not have the others."""
    names, fields = list(grid.cells.columns), model.schema_.fields
    if not hasattr(model, "feature_names_in_") and not set(names) & set(model.schema_.headers):
        return grid.values(names, **spelling)  # it was fitted to an array, so places count
    needed = _headers_read(model)
    inputs = grid.values([tidy(name) for name in needed], **spelling).set_axis(needed, axis=1)
    for field in fields:
        # A level such as "5 mg" would by itself read as a number.
        if field.name in needed and (levels := field.column.levels):
            written = grid.cells[tidy(field.name)].map(tidy).astype(object)
            inputs[field.name] = written.where(written.isin(levels), inputs[field.name])
    if hasattr(model, "feature_names_in_"):
        return inputs
    return inputs.reindex(columns=model.schema_.headers)


def _headers_read(model: Any) -> list[str]:
    read = set()
    for part in parts_of(model):
        fields = part.schema_.fields
        if structure := getattr(part, "structure_", None):
            read |= {structure.arrangement.group_by, *(field.name for field in fields)}
        else:
            read |= {fields[column.index].name for column in part._columns_read()}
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
    return pd.DataFrame(added, inputs.index)


def _offered(model: Any, method: str, flag: str) -> Any:
    if not hasattr(model, method):
        raise click.UsageError(f"{flag} does not apply to a {type(model).__name__}.")
    return getattr(model, method)


def as_csv(grid: Grid, added: pd.DataFrame, decimal: str | None) -> str:
    """A file with semicolons or decimal commas is answered in kind."""
    decimal = decimal or ("," if not grid.is_typed and grid.decimal_marks == {","} else ".")
    while added.columns.isin(grid.cells.columns).any():
        added = added.add_prefix("new_")
    table = pd.concat([grid.cells, added], axis=1)
    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        table[name] = table[name].map(_inert)
    return table.rename(columns=_inert).to_csv(
        sep=";" if decimal == "," or grid.separator == ";" else ",",
        decimal=decimal,
        index=False,
        lineterminator="\n",
    )


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # A bare carriage return is not quoted, and would start a new row.
    return "'" * bool(_FORMULA.match(cell)) + cell.replace("\r\n", "\n").replace("\r", "\n")
