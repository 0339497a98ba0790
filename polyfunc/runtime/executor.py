"""Run tasks in other processes, through joblib. Threads would not help: tasks are mostly Python."""

import gc
import pickle
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from multiprocessing import current_process, parent_process
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

from polyfunc.fitting.warmup import warm_up

_OBJECTS_PER_SWEEP = 50_000
# A child of multiprocessing cannot exit before its workers, which otherwise idle for five minutes.
_IDLE_SECONDS_IN_A_CHILD = 5

# A task for a pool. It gets the shared value, and a test of whether it has been recalled.
type Task[Result] = Callable[[Any, Callable[[], bool]], Result]


def in_parallel[Result](
    tasks: Iterable[Callable[[], Result]], n_jobs: int | None, **options: Any
) -> list[Result]:
    """The tasks' results in order, from processes or from the backend that the user has set.

    Each task carries its own data. Arguments would become read-only memory maps, which the kernels
    do not take; and Dask would scatter them, and lose them with a worker that dies.
    """
    warm_up()  # or each worker would compile the kernels for itself
    # A terminal sends Ctrl-C to the workers too, but only this process should act on it.
    options |= {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    parallel = Parallel(n_jobs, max_nbytes=None, **options)
    return list(parallel(delayed(task)() for task in tasks))


def local_cores(n_jobs: int | None) -> int:
    """How many processes `n_jobs` allows on this machine."""
    return min(effective_n_jobs(n_jobs), cpu_count())


class WorkerPool:
    """Runs tasks on this machine's other cores, while this process goes on with its own.

    A call of joblib blocks, so a thread waits on each. The value that the tasks share reaches each
    worker once, through a file, and removing the file recalls them.
    """

    def __init__(self, shared: object, cores: int, path: Path) -> None:
        path.write_bytes(cloudpickle.dumps(shared))
        self._path, self._threads = path, ThreadPoolExecutor(cores - 1)
        idle = _IDLE_SECONDS_IN_A_CHILD if parent_process() else None
        self._run = partial(in_parallel, n_jobs=cores, backend="loky", idle_worker_timeout=idle)
        # New workers take a second or so to load, and count as busy until then.
        loading = self._threads.submit(self._run, [partial(_load, path)] * cores)
        self._running: list[Future[Any]] = [loading] * (cores - 1)

    @property
    def idle(self) -> int:
        """How many more tasks could begin now."""
        return sum(future.done() for future in self._running)

    def submit[Result](self, task: Task[Result]) -> Future[Result | None]:
        """Begin a task on an idle worker. It gives None if it is recalled before it has begun."""
        place = [future.done() for future in self._running].index(True)
        tasks = [partial(_perform, task, self._path)]
        self._running[place] = self._threads.submit(lambda: self._run(tasks)[0])
        return self._running[place]

    def recall(self) -> None:
        """Ask the tasks to end with what they have. No more can be submitted."""
        self._path.unlink(missing_ok=True)
        self._threads.shutdown(wait=False)


@contextmanager
def worker_pool(shared: object, cores: int) -> Iterator[WorkerPool | None]:
    """A pool, if `cores` leaves any besides this process's. joblib keeps its workers for later."""
    if cores < 2 or current_process().daemon:  # a daemon may have no children
        yield None
        return
    with TemporaryDirectory(prefix="polyfunc-", ignore_cleanup_errors=True) as folder:
        yield WorkerPool(shared, cores, Path(folder, "shared"))


def _load(path: Path) -> None:
    _perform(lambda shared, is_recalled: None, path)


def _perform[Result](task: Task[Result], path: Path) -> Result | None:
    warm_up()
    try:
        shared = _shared_at(path)
    except FileNotFoundError:
        return None
    with searching():
        return task(shared, lambda: not path.exists())


@lru_cache(maxsize=1)
def _shared_at(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


@contextmanager
def searching() -> Iterator[None]:
    """Overflow is quiet, and BLAS keeps to one thread, so that any process gets the same sums."""
    with _libraries().limit(limits=1, user_api="blas"), np.errstate(all="ignore"), _few_sweeps():
        yield


@contextmanager
def _few_sweeps() -> Iterator[None]:
    """Programs have no cycles, and yet looking for some would take a tenth of a search's time."""
    usual = gc.get_threshold()[0]
    if not 0 < usual < _OBJECTS_PER_SWEEP:
        yield
        return
    gc.set_threshold(_OBJECTS_PER_SWEEP)
    try:
        yield
    finally:
        gc.set_threshold(usual)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
