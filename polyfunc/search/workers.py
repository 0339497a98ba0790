"""Share local searches with worker processes. Threads would not help: each is mostly Python."""

import pickle
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import contextmanager
from functools import lru_cache
from multiprocessing import current_process
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend.reduction import dumps

from polyfunc.fitting.warmup import warm_up
from polyfunc.runtime.executor import searching
from polyfunc.search.local import LocalSearch, Report, SearchSpace
from polyfunc.search.planner import Plan

_IDLE_SECONDS = 300  # for which workers wait for another search
_POLLING_SECONDS = 0.01


class Job:
    """A local search that this process makes a step at a time, unless a worker takes it first."""

    def __init__(self, search: LocalSearch) -> None:
        self.search, self._steps = search, search.steps()
        self.is_begun = self.is_sent = False
        self.outcome: Future[Report] = Future()

    def step(self) -> None:
        self.is_begun = True
        if next(self._steps, self) is self:
            self.outcome.set_result(self.search.report())

    def report(self) -> Report:
        """All that it found or, if it has not ended, what it has so far."""
        return (
            self.outcome.result() if self.is_sent or self.outcome.done() else self.search.report()
        )


class WorkerPool:
    """The space reaches each worker once, through a file. Removing it ends their local searches."""

    def __init__(self, space: SearchSpace, size: int, path: Path) -> None:
        path.write_bytes(dumps(space))
        self._path, self._pool = path, _pool(size)
        # New workers take a second or so to start, and the search does not wait for them.
        self._duties: list[Future[Any]] = [self._pool.submit(_arrive, path) for _ in range(size)]

    def offer(self, jobs: list[Job]) -> None:
        """Give the first jobs to idle workers."""
        idle = [worker for worker, duty in enumerate(self._duties) if duty.done()]
        for worker, job in zip(idle, jobs, strict=False):
            job.outcome = self._pool.submit(_carry_out, self._path, job.search.plan)
            self._duties[worker], job.is_sent = job.outcome, True

    def recall(self) -> None:
        self._path.unlink(missing_ok=True)


def advance(jobs: list[Job], pool: WorkerPool | None) -> None:
    """Get on a little with jobs that are in order of urgency."""
    here = [job for job in jobs if not job.is_sent and not job.outcome.done()]
    here.sort(key=lambda job: not job.is_begun)
    if pool:
        pool.offer(here[1:])
    if here:
        here[0].step()
    else:
        wait([jobs[0].outcome], _POLLING_SECONDS)


@contextmanager
def worker_pool(space: SearchSpace, size: int) -> Iterator[WorkerPool | None]:
    """This many workers, if any. They stay for later searches."""
    if size < 1 or current_process().daemon:  # a daemon may have no children
        yield None
        return
    with TemporaryDirectory(prefix="polyfunc-", ignore_cleanup_errors=True) as folder:
        try:
            yield WorkerPool(space, size, Path(folder, "space"))
        except BrokenExecutor:
            _pool.cache_clear()  # so that the next search gets new workers
            raise


@lru_cache(maxsize=1)
def _pool(size: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(size, timeout=_IDLE_SECONDS, initializer=_start_worker)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the search recalls it, and keeps its findings
    warm_up()


@lru_cache(maxsize=1)
def _space_at(path: Path) -> SearchSpace:
    space: SearchSpace = pickle.loads(path.read_bytes())
    return space


def _arrive(path: Path) -> None:
    _space_at(path)


def _carry_out(path: Path, plan: Plan) -> Report:
    try:
        search = LocalSearch(_space_at(path), plan)
    except FileNotFoundError:  # recalled before it set out
        return Report([], 0.0)
    with searching():
        for _ in search.steps():
            if not path.exists():
                break
        return search.report()
