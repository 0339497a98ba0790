"""A progress bar for long searches, shown only in a terminal or a notebook."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from polyfunc.explain.text import to_text
from polyfunc.language.reading import arrange
from polyfunc.search.archive import Candidate
from polyfunc.search.discovery import Watcher
from polyfunc.search.present import with_digits

_QUIET_SECONDS = 1.5
_REFRESH_SECONDS = 0.25


@contextmanager
def progress_bar() -> Iterator[Watcher | None]:
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield None
        return
    formula = TextColumn(
        "{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)
    )
    progress = Progress(
        BarColumn(20),
        TimeElapsedColumn(),
        formula,
        console=console,
        transient=True,
        auto_refresh=False,
        expand=True,
    )
    task = progress.add_task("", total=1.0)
    due = time.perf_counter() + _QUIET_SECONDS

    def watch(spent: float, best: Candidate) -> bool:
        nonlocal due
        if time.perf_counter() >= due:
            due = time.perf_counter() + _REFRESH_SECONDS
            progress.start()
            text = to_text(with_digits(arrange(best.program), 4))
            progress.update(task, completed=spent, description=text, refresh=True)
        return False

    try:
        yield watch
    finally:
        if progress.live.is_started:
            progress.stop()
