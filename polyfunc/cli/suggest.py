"""`polyfunc suggest`: where to measure next."""

from pathlib import Path
from typing import Any

import click

from polyfunc.cli import options
from polyfunc.cli.command import Command
from polyfunc.cli.paths import INPUT_FILE
from polyfunc.cli.primitives import primitives_option
from polyfunc.cli.terminal import export_to
lazy from polyfunc.cli.predictions import as_csv, csv_text, read_inputs
lazy from polyfunc.cli.results import json_text, load_model
lazy from polyfunc.data.kinds import Kind

_EXAMPLES = """\b
Examples:
  polyfunc suggest model.json
  polyfunc suggest model.json -n 5 --range dose=0..200 --range strain=A,B
  polyfunc suggest model.json --among samples.csv"""


@click.command(cls=Command, epilog=_EXAMPLES, short_help="Say where to measure next.")
@options.model_argument
@click.option("-n", "count", type=click.IntRange(1), default=3, metavar="N", help="Rows (3).")
@click.option(
    "--range",
    "ranges",
    metavar="COLUMN=VALUES",
    multiple=True,
    callback=options.assignments(),
    help="LOW..HIGH, one value, or labels a,b,c. By default, what training saw.",
)
@click.option("--among", type=INPUT_FILE, help="Choose from the rows of this table instead.")
@options.rows_options("Write the rows as JSON.")
@options.size_option
@options.reading_options
@primitives_option
def suggest(
    model: Path,
    count: int,
    ranges: dict[str, str],
    among: Path | None,
    output: dict[str, Any],
    size: int | None,
    reading: dict[str, Any],
    primitives: list[str | Path],
) -> None:
    """Write, as CSV, the measurements that would best tell the rivals of MODEL apart.

    MODEL is a file that discover --save wrote. The most telling row comes first.
    """
    if ranges and among:
        raise click.UsageError("Give --range or --among, not both.")
    fitted = load_model(model, primitives, size)
    if not hasattr(fitted, "suggest"):
        raise ValueError(f"{model} holds no discovered formula, so it has no rivals.")
    if among:
        grid, inputs = read_inputs(fitted, among, reading, with_rivals=True)
        rows = fitted.suggest(count, among=inputs)
        chosen = grid._replace(cells=grid.cells.loc[rows.index])
        text, rows = as_csv(chosen, rows[[]], reading.get("decimal")), rows.reset_index()
    else:
        fields = {field.name: field for field in fitted.schema_.fields}
        asked = {name: _values(text, fields.get(name)) for name, text in ranges.items()}
        rows = fitted.suggest(count, ranges=asked)
        text = csv_text(rows.apply(lambda values: _as_written(values, fields.get(values.name))))
    export_to(output.get("path"), json_text(rows) + "\n" if "json" in output else text)


def _values(text: str, field: Any) -> list[str]:
    if field is None or text in field.column.levels:
        return [text]
    separator = "," if field.kind in (Kind.CATEGORY, Kind.BOOLEAN) else ".."
    return [part.strip() for part in text.split(separator)]


def _as_written(values: Any, field: Any) -> Any:
    """A column that training had in percent must be so in every table."""
    if field and field.spelling and field.spelling.unit == "%" and values.dtype.kind == "f":
        return values.map(lambda share: f"{100 * share:.12g}%")
    return values
