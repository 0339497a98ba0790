"""`polyfunc predict`: apply a saved model to a table."""

from pathlib import Path
from typing import Any

import click

from polyfunc.cli import options
from polyfunc.cli.command import Command
from polyfunc.cli.options import OUTPUT
from polyfunc.cli.primitives import primitives_option
from polyfunc.cli.terminal import export_to
lazy from polyfunc.cli.predictions import as_csv, predictions, read_inputs
lazy from polyfunc.cli.results import json_text, load_model

_EXAMPLES = """\b
Examples:
  polyfunc predict model.json comets.csv
  polyfunc predict model.json comets.xlsx --interval --output periods.csv"""


@click.command(cls=Command, epilog=_EXAMPLES, short_help="Apply a saved model to a table.")
@options.model_argument
@options.table_argument
@options.rows_options("Write only the new columns, as JSON.")
@OUTPUT.option("--interval", is_flag=True, help="Add a formula's 95% prediction interval.")
@OUTPUT.option("--probabilities", is_flag=True, help="Add the probability of each class.")
@OUTPUT.option("--contributions", is_flag=True, help="Add what each term gives to each row.")
@OUTPUT.option(
    "--extrapolated", is_flag=True, help="Add whether an input lies outside what training saw."
)
@OUTPUT.option(
    "--forecast", is_flag=True, help="Fill in a series' missing targets, each from those before."
)
@options.size_option
@options.reading_options
@primitives_option
def predict(
    model: Path,
    table: Path,
    output: dict[str, Any],
    size: int | None,
    reading: dict[str, Any],
    primitives: list[str | Path],
) -> None:
    """Write every row of TABLE as CSV, with the prediction of MODEL, a file that --save wrote."""
    fitted = load_model(model, primitives, size)
    grid, inputs = read_inputs(fitted, table, reading, with_rivals="interval" in output)
    added = predictions(fitted, inputs, output).reindex(grid.cells.index)
    if "json" in output:
        text = json_text(added.reset_index()) + "\n"
    else:
        text = as_csv(grid, added, reading.get("decimal"))
    export_to(output.get("path"), text)
