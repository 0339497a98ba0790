"""A progress bar for long searches, shown only in a terminal or a notebook."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
lazy from rich.table import Column

from polyfunc.explain.text import Text
from polyfunc.inference.present import with_digits
from polyfunc.language.reading import arrange
from polyfunc.model.candidate import Candidate
lazy from polyfunc.discovery.search import Watcher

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
    progress = Progress(BarColumn(20), TimeElapsedColumn(), formula, console=console, expand=True)
    task = progress.add_task("", total=1.0)
    due = time.perf_counter() + _QUIET_SECONDS
    shown = _in_notebook if console.is_jupyter else _in_terminal
    redraw: Callable[[], None] | None = None

    def watch(spent: float, best: Candidate) -> None:
        nonlocal due, redraw
        if time.perf_counter() >= due:
            due = time.perf_counter() + _REFRESH_SECONDS
            text = Text().write(with_digits(arrange(best.program), 4))
            progress.update(task, completed=spent, description=text)
            redraw = redraw or stack.enter_context(shown(progress))
            redraw()

    with ExitStack() as stack:
        yield watch


@contextmanager
def _in_terminal(progress: Progress) -> Iterator[Callable[[], None]]:
    with Live(progress, console=progress.console, auto_refresh=False, transient=True) as live:
        yield live.refresh


@contextmanager
def _in_notebook(progress: Progress) -> Iterator[Callable[[], None]]:
    """As an output that is updated in place. rich's own live display needs ipywidgets."""
    from IPython.display import display

    blank = {"text/plain": ""}
    output = display(blank, raw=True, display_id=True)
    try:
        yield lambda: output.update(progress.make_tasks_table(progress.tasks))
    finally:
        output.update(blank, raw=True)
