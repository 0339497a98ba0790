"""The `polyfunc` command. Commands import the engine when they run, so `--help` is instant."""

from typing import Any

import click

from polyfunc.cli.discover import discover
from polyfunc.cli.explain import explain
from polyfunc.cli.fit import fit
from polyfunc.cli.predict import predict
from polyfunc.cli.primitives import primitives
from polyfunc.cli.simulate import simulate
from polyfunc.cli.suggest import suggest
from polyfunc.cli.terminal import plain_messages

_EXIT_CODES = """\b
Exit codes:
  0    there is a result
  1    a table, formula or model cannot be used
  2    the command line is wrong, or names a file that cannot be read or written
  130  interrupted before there was a result"""


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with plain_messages():
            return super().invoke(ctx)


@click.group(
    cls=_Program,
    commands=[discover, fit, predict, simulate, suggest, explain, primitives],
    epilog=_EXIT_CODES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="polyfunc")
def main() -> None:
    """Find the short formula or rule behind a table."""
