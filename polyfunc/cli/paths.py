"""Files to read and to write, checked before any work is done."""

import os
import tempfile
from itertools import combinations
from pathlib import Path
from typing import Any

import click


class _OutputFile(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        if path.is_dir():
            self.fail("it needs the name of a file.", param, ctx)
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            self.fail(f"cannot write in {str(path.parent)!r}: {error.strerror}.", param, ctx)
        return path


INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = _OutputFile(dir_okay=False, writable=True)


def refuse_overwriting(ctx: click.Context) -> None:
    """No output may be one of the command's inputs, or another of its outputs."""
    files = []
    for option in ctx.command.params:
        value = ctx.params.get(option.name or "")
        values = value if isinstance(value, list) else [value]
        files += [(option, path) for path in values if isinstance(path, Path)]
    for (one, path), (other, other_path) in combinations(files, 2):
        if OUTPUT_FILE in (one.type, other.type) and _are_one_file(path, other_path):
            raise click.UsageError(
                f"{one.get_error_hint(ctx)} and {other.get_error_hint(ctx)} are the same file,"
                " which would be overwritten. Choose another name for the output.",
                ctx,
            )


def _are_one_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()
