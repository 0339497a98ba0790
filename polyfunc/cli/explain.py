"""`polyfunc explain`: a saved model in any notation."""

from pathlib import Path
from typing import Any

import click

from polyfunc.cli import options
from polyfunc.cli.command import Command
from polyfunc.cli.options import OUTPUT
from polyfunc.cli.primitives import primitives_option
lazy from polyfunc.cli.results import load_model, print_model

_EXAMPLES = """\b
Examples:
  polyfunc explain model.json --words
  polyfunc explain model.json --python > law.py
  polyfunc explain model.json --sql --dialect postgresql"""


@click.command(cls=Command, epilog=_EXAMPLES, short_help="Print a saved model in any notation.")
@options.model_argument
@OUTPUT.option("--words", is_flag=True, help="Describe the formula in plain English.")
@OUTPUT.option("--python", is_flag=True, help="Print a function that needs only NumPy.")
@OUTPUT.option("--ode", is_flag=True, help="Print differential equations for SciPy's solve_ivp.")
@OUTPUT.option(
    "--sql",
    is_flag=False,
    flag_value="data",
    metavar="[TABLE]",
    help="Print an SQL expression or, for a series, a query of TABLE (data).",
)
@OUTPUT.option(
    "--dialect",
    type=click.Choice(["sqlite", "duckdb", "postgresql"]),
    help="The database that --sql is for (sqlite).",
)
@OUTPUT.option(
    "--probability", is_flag=True, help="Make --sql or --python give a rule's probabilities."
)
@OUTPUT.option("--scorecard", is_flag=True, help="Print a rule as points, in CSV.")
@options.format_options
@options.size_option
@primitives_option
def explain(
    model: Path, output: dict[str, Any], size: int | None, primitives: list[str | Path]
) -> None:
    """Print the summary of MODEL, a file that --save wrote, or its formula in another notation."""
    if "dialect" in output and "sql" not in output:
        raise click.UsageError("--dialect goes with --sql.")
    if "probability" in output and not output.keys() & {"sql", "python"}:
        raise click.UsageError("--probability goes with --sql or --python.")
    print_model(load_model(model, primitives, size), output)
