"""`polyfunc fit`: the constants of a formula that the user wrote."""

from pathlib import Path
from typing import Any

import click

from polyfunc.cli import options
from polyfunc.cli.command import Command, Section
from polyfunc.cli.primitives import primitives_option
from polyfunc.cli.terminal import remark
lazy from polyfunc import fit_formula
lazy from polyfunc.cli.problem import closest, read_problem
lazy from polyfunc.cli.results import add_significance, deliver
lazy from polyfunc.dynamics.text import equations_in, is_system
lazy from polyfunc.language.lexer import words_of

FITTING = Section("settings", "Fitting")

_LIKE_A_TYPO = 0.85  # the least likeness of two names
_EXAMPLES = """\b
Examples:
  polyfunc fit planets.csv "a*distance**b" --target period
  polyfunc fit decay.csv "n0*exp(-t/tau)" -t counts --sigma error --start tau=30
  polyfunc fit levels.csv "d(level)/dt = -k*level" --order-by hour"""


class _Range(click.ParamType):
    name = "range"

    def convert(self, value: str, param: Any, ctx: Any) -> tuple[float | None, ...]:
        if value.count(":") != 1:
            self.fail(f"write a range as 0:1, 0: or :1, not as {value!r}.", param, ctx)
        ends: list[Any] = [end.strip() for end in value.split(":")]
        return tuple(click.FLOAT.convert(end, param, ctx) if end else None for end in ends)


@click.command(cls=Command, epilog=_EXAMPLES, short_help="Fit the constants of your own formula.")
@options.table_argument
@click.argument("formula")
@options.column_options
@FITTING.option(
    "--start",
    metavar="NAME=VALUE",
    multiple=True,
    callback=options.assignments(click.FLOAT),
    help="A constant's starting value. Those not given are searched for.",
)
@FITTING.option(
    "--bounds",
    metavar="NAME=LOW:HIGH",
    multiple=True,
    callback=options.assignments(_Range()),
    help="The range that a constant must keep to. Either end may be left out, as in k=0:",
)
@FITTING.option("--order-by", metavar="COLUMN", help="The times of differential equations.")
@FITTING.option("--group-by", metavar="COLUMN", help="The column that splits their rows into runs.")
@options.loss_option(FITTING)
@options.robust_option(FITTING)
@options.test_options
@options.output_options
@options.reading_options
@primitives_option
def fit(
    table: Path,
    formula: str,
    roles: dict[str, Any],
    settings: dict[str, Any],
    test: dict[str, Any],
    output: dict[str, Any],
    reading: dict[str, Any],
    primitives: list[str | Path],
) -> None:
    """Fit the constants of FORMULA to TABLE, with standard errors.

    Every name in FORMULA that is not a column is a constant to fit. Put `backticks` around a
    column's name if it has spaces or signs. Differential equations go between semicolons.
    """
    sides = [formula]
    if is_system(formula):
        if "target" in roles or test:
            raise click.UsageError(
                "Differential equations take neither --target nor --permutations."
            )
        states, _ = equations_in(formula)
        roles |= {"target": list(states), "are_states": True}
        sides = list(states.values())
    elif len(roles.get("target", ())) > 1:
        raise click.UsageError("A formula has one target.")
    roles["mentioned"] = [word.name for side in sides for word in words_of(side)]
    keys = [settings[name] for name in ("order_by", "group_by") if name in settings]
    problem = read_problem(table, reading, roles, needed=keys)
    model = fit_formula(
        formula, problem.X, problem.y, primitives=primitives, **problem.noise, **settings
    )
    for name in model.coefficients_.index.difference([*settings.get("start", ())]):
        if len(name) > 1 and (column := closest(name, problem.unread, _LIKE_A_TYPO)):
            remark(
                f"Warning: {name!r} is fitted as a constant. Did you mean the column {column!r}?"
            )
    if test:
        add_significance(model, problem, **test)
    deliver(model, problem, output)
