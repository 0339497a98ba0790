"""Worker processes that make a search's trips. Threads would not help: a trip is mostly Python."""

import pickle
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend.reduction import dumps

from polyfunc.fitting.parallel import search_arithmetic
from polyfunc.fitting.warmup import warm_up
from polyfunc.search.planner import Plan
from polyfunc.search.trip import Ground, Report, Trip

_IDLE_SECONDS = 300  # for which workers wait for another search
_POLLING_SECONDS = 0.01


class Errand:
    """A trip that a worker makes."""

    work = 0.0  # it is counted when the report comes

    def __init__(self, future: "Future[Report]") -> None:
        self._future = future

    def steps(self) -> Iterator[None]:
        while wait([self._future], _POLLING_SECONDS).not_done:
            yield

    def report(self) -> Report:
        return self._future.result()


class Crew:
    """The ground reaches each worker once, through a file. Removing it ends their trips."""

    def __init__(self, ground: Ground, size: int, path: Path) -> None:
        path.write_bytes(dumps(ground))
        self._path, self._pool = path, _pool(size)
        self._arrivals = [self._pool.submit(_arrive, path) for _ in range(size)]

    @property
    def is_ready(self) -> bool:
        """New workers take a second or so to start, and the search does not wait for them."""
        return not wait(self._arrivals, _POLLING_SECONDS).not_done

    def send(self, plan: Plan) -> Errand:
        return Errand(self._pool.submit(_travel, self._path, plan))

    def recall(self) -> None:
        self._path.unlink(missing_ok=True)


@contextmanager
def hired(ground: Ground, size: int) -> Iterator[Crew | None]:
    """A crew of this size. One process needs none."""
    if size < 2:
        yield None
        return
    with TemporaryDirectory(prefix="polyfunc-", ignore_cleanup_errors=True) as folder:
        try:
            yield Crew(ground, size, Path(folder, "ground"))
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
def _ground_at(path: Path) -> Ground:
    ground: Ground = pickle.loads(path.read_bytes())
    return ground


def _arrive(path: Path) -> None:
    _ground_at(path)


def _travel(path: Path, plan: Plan) -> Report:
    try:
        trip = Trip(_ground_at(path), plan)
    except FileNotFoundError:  # recalled before it set out
        return Report([], 0.0)
    with search_arithmetic():
        for _ in trip.steps():
            if not path.exists():
                break
        return trip.report()
