"""`polyfunc discover`: search a table for its formula or rule."""

from pathlib import Path
from typing import Any

import click

from polyfunc.cli import options
from polyfunc.cli.command import Command, Section, flag_of
from polyfunc.cli.paths import OUTPUT_FILE
from polyfunc.cli.primitives import primitives_option
from polyfunc.cli.terminal import log_as_remarks, remark
lazy from polyfunc.cli.classes import with_classes
lazy from polyfunc.cli.problem import columns_named, read_problem
lazy from polyfunc.cli.results import add_significance, deliver, hush_repeats, select_size
lazy from polyfunc.estimators.automatic import ESTIMATORS, choose_task
lazy from polyfunc.estimators.constraints import Constraints

SEARCH = Section("settings", "Search")
CLASSES = Section("settings", "Classes")
SERIES = Section("settings", "Series and vectors")

_FOR_ONE_TARGET = {"n_permutations", "report", "size"}
_EXAMPLES = """\b
Examples:
  polyfunc discover planets.csv --target period
  polyfunc discover trial.xlsx -t outcome --ignore notes --permutations
  polyfunc discover levels.csv -t level --order-by day --group-by patient --target-lags 2"""


@click.command(cls=Command, epilog=_EXAMPLES, short_help="Search a table for its formula or rule.")
@options.table_argument
@options.column_options
@SEARCH.option(
    "--task",
    type=click.Choice(["regression", "classification"]),
    help="By default the target's values decide.",
)
@SEARCH.option(
    "--method",
    type=click.Choice(["search", "linear"]),
    help="linear has only straight terms. With either, a rule makes the fewest training errors.",
)
@options.loss_option(SEARCH)
@SEARCH.option(
    "--effort",
    type=options.POSITIVE,
    metavar="AMOUNT",
    help="How much work to spend. The default, 1, is a few seconds.",
)
@SEARCH.option(
    "--time-limit",
    type=options.POSITIVE,
    metavar="SECONDS",
    help="Search for this long instead. Ctrl-C keeps the best so far.",
)
@SEARCH.option(
    "--checkpoint", type=OUTPUT_FILE, help="Keep progress here, and resume from it if it exists."
)
@SEARCH.option("--max-size", type=click.IntRange(1, 200), metavar="N", help="The longest formula.")
@SEARCH.option("--size", type=int, metavar="N", help="Take the best formula of this size.")
@SEARCH.option("--guess", "guesses", metavar="FORMULA", multiple=True, help="Start from this too.")
@SEARCH.option(
    "--template", metavar="FORMULA", help="Search only for its free functions, as in f(x)*g(y, z)."
)
@SEARCH.option(
    "--unit",
    "units",
    metavar="COLUMN=UNIT",
    multiple=True,
    callback=options.assignments(),
    help="A unit that no formula may break, such as v=m/s.",
)
@SEARCH.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), metavar="N", help="By default, 0."
)
@SEARCH.option(
    "-j",
    "--jobs",
    "n_jobs",
    type=int,
    callback=options.jobs,
    metavar="N",
    help="Cores to use, or -1 for all of them.",
)
@SEARCH.option(
    "--increasing", metavar="COLUMNS", multiple=True, help="The answer never falls in these."
)
@SEARCH.option(
    "--decreasing", metavar="COLUMNS", multiple=True, help="The answer never rises in these."
)
@CLASSES.option(
    "--class-weight",
    metavar="CLASS=WEIGHT|balanced",
    multiple=True,
    help="How much a row of a class counts. It moves the answers, not the probabilities.",
)
@CLASSES.option(
    "--cost",
    "costs",
    metavar="TRUE,ANSWER=COST",
    multiple=True,
    callback=options.assignments(click.FloatRange(0)),
    help="What a mistake costs, such as bad,good=5. The others cost 1.",
)
@SERIES.option("--order-by", metavar="COLUMN", help="The column that orders the rows in time.")
@SERIES.option("--group-by", metavar="COLUMN", help="The column that splits them into series.")
@SERIES.option(
    "--lags", type=click.IntRange(0), metavar="N", help="Earlier rows of the inputs to offer (2)."
)
@SERIES.option(
    "--target-lags", type=click.IntRange(0), metavar="N", help="Earlier target values to offer (0)."
)
@SERIES.option(
    "--derivative",
    is_flag=True,
    help="Find differential equations for the targets, along --order-by.",
)
@SERIES.option("--acceleration", is_flag=True, help="The same, of second order.")
@SERIES.option(
    "--vector",
    "vectors",
    metavar="NAME=COLUMNS",
    multiple=True,
    callback=options.assignments(),
    help="Columns that loops may run over, such as signal=v1..v16.",
)
@options.test_options
@options.robust_option(Section("settings", options.TEST.title))
@options.output_options
@options.reading_options
@primitives_option
@click.option("-v", "--verbose", is_flag=True, help="Tell each step of a search for a formula.")
def discover(
    table: Path,
    roles: dict[str, Any],
    settings: dict[str, Any],
    test: dict[str, Any],
    output: dict[str, Any],
    reading: dict[str, Any],
    primitives: list[str | Path],
    verbose: bool,
) -> None:
    """Find the formula or rule that gives one column of TABLE from the others.

    TABLE is a CSV, TSV, Excel or Parquet file.
    """
    hush_repeats(output)
    if verbose:
        click.get_current_context().with_resource(log_as_remarks())
    if settings.pop("acceleration", False):
        settings["derivative"] = 2
    given = {*settings, *test, *output}
    if "derivative" in settings:
        settings.setdefault("task", "regression")
        roles["are_states"] = not roles.get("skip_missing_target")
        given.discard("report")
    if len(set(roles.get("target", ()))) > 1:
        _allow_several_targets(settings, given)
    vectors = settings.get("vectors", {})
    keys = [settings[name] for name in ("order_by", "group_by") if name in settings]
    problem = read_problem(table, reading, roles, needed=[*keys, *vectors.values()])
    for name, text in vectors.items():
        vectors[name] = columns_named([text], list(problem.X.columns))
    directions: dict[str, Any] = {
        name: columns_named(settings.pop(name), list(problem.X.columns))
        for name in ("increasing", "decreasing")
        if name in settings
    }
    if directions:
        settings["constraints"] = Constraints(**directions)
    if primitives:
        settings["primitives"] = primitives
    model = _estimator(problem.y, settings, roles).fit(problem.X, problem.y, **problem.noise)
    if "size" in settings:
        select_size(model, settings["size"])
    if test:
        shared = {name: settings[name] for name in ("n_jobs", "random_state") if name in settings}
        add_significance(model, problem, **test, **shared)
    deliver(model, problem, output)


def _allow_several_targets(settings: dict[str, Any], given: set[str]) -> None:
    for name in sorted(given & _FOR_ONE_TARGET):
        raise click.UsageError(f"{flag_of(name)} is for one target at a time.")
    if settings.setdefault("task", "regression") != "regression":
        raise click.UsageError("Classification is for one target at a time.")


def _estimator(target: Any, settings: dict[str, Any], roles: dict[str, Any]) -> Any:
    task = settings.pop("task", None)
    if task is None:
        task, reason = choose_task(target)
        remark(f"This is {task}, since {reason}. --task overrides it.")
    model = ESTIMATORS[task]()
    parameters = {name: value for name, value in settings.items() if name in model.get_params()}
    if task == "classification":
        for name in sorted(
            settings.keys() - parameters.keys() - {"size"} | roles.keys() & {"sigma"}
        ):
            raise click.UsageError(f"{flag_of(name)} is for regression, not classification.")
        return model.set_params(**parameters | with_classes(parameters, target))
    for name in sorted(settings.keys() & {"class_weight", "costs"}):
        raise click.UsageError(f"{flag_of(name)} is for classification, not regression.")
    return model.set_params(**parameters)
