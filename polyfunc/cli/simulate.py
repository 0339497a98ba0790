"""`polyfunc simulate`: follow a saved system of differential equations from a start."""

from pathlib import Path
from typing import Any

import click
lazy import numpy as np
lazy import pandas as pd

from polyfunc.cli import options
from polyfunc.cli.command import Command
from polyfunc.cli.paths import INPUT_FILE
from polyfunc.cli.primitives import primitives_option
from polyfunc.cli.terminal import export_to
lazy from polyfunc.cli.predictions import csv_text
lazy from polyfunc.cli.results import json_text, load_model
lazy from polyfunc.data.files import read_table
lazy from polyfunc.data.kinds import Kind

_EXAMPLES = """\b
Examples:
  polyfunc simulate model.json --start hare=30 --start lynx=4 --times 0..20
  polyfunc simulate model.json --times 1900..1940 --points 41
  polyfunc simulate model.json --start level=0 --table doses.csv"""


@click.command(cls=Command, epilog=_EXAMPLES, short_help="Integrate saved differential equations.")
@options.model_argument
@click.option(
    "--start",
    metavar="STATE=VALUE",
    multiple=True,
    callback=options.assignments(click.FLOAT),
    help="A state at the first time. By default, the fitted start of a run.",
)
@click.option("--times", metavar="FIRST..LAST", help="The span of time to follow.")
@click.option(
    "--points", type=click.IntRange(2, 10**6), default=101, metavar="N", help="Even times (101)."
)
@click.option(
    "--input",
    "inputs",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=options.assignments(),
    help="A driving input that stays the same, or the run to follow.",
)
@click.option("--table", type=INPUT_FILE, help="Take the times, and inputs that vary, from here.")
@options.rows_options("Write the rows as JSON.")
@options.reading_options
@primitives_option
def simulate(
    model: Path,
    start: dict[str, float],
    times: str | None,
    points: int,
    inputs: dict[str, str],
    table: Path | None,
    output: dict[str, Any],
    reading: dict[str, Any],
    primitives: list[str | Path],
) -> None:
    """Write, as CSV, the path of MODEL with its 95% band.

    MODEL is a file that --save wrote, of differential equations that were found or fitted.
    """
    if (times is None) == (table is None):
        raise click.UsageError("Give either --times or --table.")
    fitted = load_model(model, primitives, None)
    if not hasattr(fitted, "system_"):
        raise ValueError(f"{model} holds no system of differential equations.")
    fields = {field.name: field for field in fitted.schema_.fields}
    time = fitted.schema_.fields[fitted.system_.time.index]
    for name in inputs.keys() - fields.keys():
        raise ValueError(f"The model has no column {name!r}.")
    given: dict[str, Any] = {name: _value(text, fields[name]) for name, text in inputs.items()}
    if table:
        given = dict(read_table(table, **reading)) | given
        if time.name not in given:
            raise ValueError(f"{table} lacks the column of times, {time.name!r}.")
    moments = given[time.name] if table else _span(str(times), points, time)
    rows = fitted.simulate(start or None, moments, given).reset_index()
    export_to(output.get("path"), json_text(rows) + "\n" if "json" in output else csv_text(rows))


def _span(text: str, points: int, time: Any) -> Any:
    ends = [_value(end.strip(), time) for end in text.split("..")]
    if len(ends) != 2:
        raise click.UsageError(f"Write --times as FIRST..LAST, not as {text!r}.")
    first, last = time.encode(pd.Series(ends), time.column)
    return time.decode(np.linspace(first, last, points))


def _value(text: str, field: Any) -> Any:
    kinds: dict[Kind, Any] = {Kind.BOOLEAN: click.BOOL, Kind.NUMBER: click.FLOAT}
    return kinds.get(field.kind, click.STRING).convert(text, None, None)
