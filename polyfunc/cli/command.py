"""Commands whose options come in groups, each a section of `--help` and one argument."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from polyfunc.cli.paths import refuse_overwriting

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_FORMATS = ("json", "latex", "words", "python", "ode", "sql", "scorecard")


class Section(NamedTuple):
    """The command takes this section's options as one dict, under the name `argument`.

    The dict holds only those that the user gave, so that defaults stay with the Python API.
    """

    argument: str
    title: str

    def option(self, *names: str, **settings: Any) -> Decorator:
        return click.option(*names, cls=_SectionOption, section=self, default=None, **settings)


class _SectionOption(click.Option):
    def __init__(self, *args: Any, section: Section, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.section = section


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        refuse_overwriting(ctx)
        if len(asked := [name for name in _FORMATS if ctx.params.get(name)]) > 1:
            raise click.UsageError(f"Give {' or '.join(map(flag_of, asked))}, not both.", ctx)
        for option in self.params:
            if isinstance(option, _SectionOption) and option.name:
                given = ctx.params.setdefault(option.section.argument, {})
                if (value := ctx.params.pop(option.name, None)) not in (None, (), [], {}):
                    given[option.name] = value
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (entry := option.get_help_record(ctx)):
                title = option.section.title if isinstance(option, _SectionOption) else "Options"
                sections[title].append(entry)
        for title, entries in sections.items():
            with formatter.section(title):
                formatter.write_dl(entries)


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def flag_of(name: str) -> str:
    """How the running command spells the option with this name."""
    options = click.get_current_context().command.params
    return next(max(option.opts, key=len) for option in options if option.name == name)
