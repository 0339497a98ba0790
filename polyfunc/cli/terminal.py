"""Results on standard output, remarks on standard error, and no traceback for a user's mistake."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

INTERRUPTED = 130

# A name or a label with one of these could move the cursor, recolour text or reverse it.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def show(text: str) -> None:
    click.echo(plain(text))


def export(text: str) -> None:
    """Data or code: a file or a pipe gets it unchanged, in UTF-8 whatever the locale."""
    click.echo(plain(text) if sys.stdout.isatty() else text.encode(), nl=False)


def export_to(path: Path | None, text: str) -> None:
    if path:
        path.write_bytes(text.encode())
    else:
        export(text)


def remark(text: str) -> None:
    click.echo(plain(text), err=True)


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        remark(self.format(record))


@contextmanager
def log_as_remarks() -> Iterator[None]:
    logger, handler = logging.getLogger("polyfunc"), _Remarks()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Show each warning once as a line, and turn a refusal of input into an error message."""
    seen: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            remark(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            yield
        except BrokenPipeError:  # as after `| head`, which click ends quietly
            raise
        except (ValueError, OSError) as error:
            raise click.ClickException(plain(str(error))) from error
        except KeyboardInterrupt:
            remark("Interrupted.")
            raise click.exceptions.Exit(INTERRUPTED) from None
