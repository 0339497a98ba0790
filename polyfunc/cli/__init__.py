"""The `polyfunc` command. Commands import the engine when they run, so `--help` is instant."""

import click

from polyfunc.cli.discover import discover


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="polyfunc")
def main() -> None:
    """Find the short formula or rule behind a table."""


main.add_command(discover)
