"""`polyfunc discover`: search a table for its formula."""

import click


@click.command()
@click.argument("table", type=click.Path(exists=True, dir_okay=False))
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The column to explain.")
def discover(table: str, target: str) -> None:
    """Find the formula that gives one column of TABLE from the others."""
    import pandas as pd

    from polyfunc import SymbolicRegressor

    try:
        frame = pd.read_csv(table)
        if target not in frame:
            raise ValueError(f"The table has no column {target!r}. It has {list(frame)}.")
        model = SymbolicRegressor().fit(frame.drop(columns=target), frame[target])
    except ValueError as error:
        raise click.ClickException(str(error)) from error
    click.echo(model.summary())
