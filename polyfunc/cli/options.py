"""The arguments and options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from polyfunc.cli.command import Section, together
from polyfunc.cli.paths import INPUT_FILE, OUTPUT_FILE

POSITIVE = click.FloatRange(0, min_open=True)

COLUMNS = Section("roles", "Columns")
READING = Section("reading", "Reading the file (only needed where it is ambiguous)")
OUTPUT = Section("output", "Output")
TEST = Section("test", "Significance")


def assignments(kind: click.ParamType = click.STRING) -> Callable[..., dict[str, Any]]:
    """A callback that makes a dict of an option's NAME=VALUE values."""

    def parse(ctx: click.Context, option: click.Parameter, texts: list[str]) -> dict[str, Any]:
        values = {}
        for text in texts or ():
            name, _, value = text.rpartition("=")
            if not name:
                raise click.BadParameter(f"write it as {option.metavar}, not as {text!r}.")
            values[name.strip()] = kind.convert(value.strip(), option, ctx)
        return values

    return parse


def jobs(_: Any, __: Any, count: int | None) -> int | None:
    if count == 0:
        raise click.BadParameter("give 1 or more, or -1 for every core.")
    return count


def _separator(_: Any, __: Any, text: str | None) -> str | None:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(text or "", text)


table_argument = click.argument("table", type=INPUT_FILE)
model_argument = click.argument("model", type=INPUT_FILE)

size_option = click.option(
    "--size", type=int, metavar="N", help="Take the best formula of this size from the front."
)

column_options = together(
    COLUMNS.option(
        "-t",
        "--target",
        metavar="COLUMN",
        multiple=True,
        help="The column to explain. By default, the last. discover takes several, each after -t.",
    ),
    COLUMNS.option(
        "-u",
        "--use",
        metavar="COLUMNS",
        multiple=True,
        help="Use only these inputs. COLUMNS is a name, a list a,b,c or a range a..c.",
    ),
    COLUMNS.option("-i", "--ignore", metavar="COLUMNS", multiple=True, help="Leave these out."),
    COLUMNS.option(
        "--category", metavar="COLUMNS", multiple=True, help="Read these as labels, not amounts."
    ),
    COLUMNS.option(
        "--number",
        metavar="COLUMNS",
        multiple=True,
        help="Read these as numbers, though they look like identifiers.",
    ),
    COLUMNS.option("--weights", metavar="COLUMN", help="How much each row counts."),
    COLUMNS.option(
        "--sigma",
        metavar="COLUMN|NUMBER",
        help="The known standard deviation of each target value, or of all.",
    ),
    COLUMNS.option(
        "--skip-missing-target",
        is_flag=True,
        help="Leave out rows that have no target value, which are otherwise an error.",
    ),
)

reading_options = together(
    READING.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    READING.option(
        "--header-row",
        type=click.IntRange(0),
        metavar="N",
        help="The row that names the columns, counted from 1, or 0 if none does.",
    ),
    READING.option(
        "--encoding", metavar="NAME", help="If it is not UTF-8, UTF-16 or Windows-1252."
    ),
    READING.option(
        "--separator",
        metavar="CHARACTER",
        callback=_separator,
        help="What stands between cells: a character, tab or space.",
    ),
    READING.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    READING.option("--day-first/--month-first", help="Whether 01/02/2024 is in February."),
)

test_options = TEST.option(
    "--permutations",
    "n_permutations",
    type=click.IntRange(2),
    is_flag=False,
    flag_value=99,
    metavar="[N]",
    help="Test whether the result is real: solve again for N (99) shuffled targets.",
)

format_options = together(
    OUTPUT.option("--json", is_flag=True, help="Print the whole result as JSON."),
    OUTPUT.option("--latex", is_flag=True, help="Print only the formula, as LaTeX."),
)

output_options = together(
    format_options,
    OUTPUT.option("--save", type=OUTPUT_FILE, help="Keep the model, for predict and explain."),
    OUTPUT.option("--report", type=OUTPUT_FILE, help="Write an HTML page with plots."),
)


def rows_options(json_help: str) -> Any:
    return together(
        OUTPUT.option(
            "-o", "--output", "path", type=OUTPUT_FILE, help="Write here, instead of printing."
        ),
        OUTPUT.option("--json", is_flag=True, help=json_help),
    )


def loss_option(section: Section) -> Any:
    return section.option(
        "--loss",
        type=click.Choice(
            ["auto", "squared", "robust", "relative", "poisson", "binomial", "gamma"]
        ),
        help="The model of the noise. For poisson, --weights are exposures; for binomial, trials.",
    )


def robust_option(section: Section) -> Any:
    return section.option(
        "--robust-errors", is_flag=True, help="Standard errors that hold under uneven noise."
    )
