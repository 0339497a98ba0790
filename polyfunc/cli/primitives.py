"""`polyfunc primitives`, and the `--primitives` option of other commands."""

import inspect
from pathlib import Path
from typing import Any

import click

lazy from polyfunc.extend.packs import available_packs
lazy from polyfunc.extend.resolution import STANDARD_FUNCTIONS, added_primitives
lazy from polyfunc.language.optional import OPTIONAL


def _sources(_: Any, __: Any, values: tuple[str, ...]) -> list[str | Path]:
    """A value that ends in .py is a file, and any other is a pack's name."""
    file = click.Path(exists=True, dir_okay=False, path_type=Path)
    return [file(value) if value.endswith(".py") else value for value in values]


primitives_option = click.option(
    "-p",
    "--primitives",
    multiple=True,
    metavar="PACK|FILE.py",
    callback=_sources,
    help="Add an optional function, a pack, or a Python file, which is run. May be repeated.",
)


@click.command(short_help="List the functions that a search may use.")
@click.argument("sources", nargs=-1, metavar="[PACK|FILE.py]...", callback=_sources)
def primitives(sources: list[str | Path]) -> None:
    """List the standard functions and the packs, or check and list those given."""
    if not sources:
        click.echo(f"standard\n  {' '.join(STANDARD_FUNCTIONS)}")
        click.echo(f"optional\n  {' '.join(OPTIONAL)}")
    for source in sources or available_packs():
        try:
            members = list(added_primitives(source))
        except ValueError as error:
            raise click.ClickException(str(error)) from error
        listing = click.HelpFormatter(max_width=100)
        with listing.indentation():
            listing.write_dl([_entry(member) for member in members], col_max=40)
        click.echo(f"{source}\n{listing.getvalue()}", nl=False)


def _entry(member: Any) -> tuple[str, str]:
    arguments = ", ".join(inspect.signature(member.function).parameters)
    return f"{member.name}({arguments})", (inspect.getdoc(member.function) or "").partition("\n")[0]
