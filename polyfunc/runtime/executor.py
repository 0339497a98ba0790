"""Run independent jobs through joblib: on processes, or on whatever backend the user has set."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from polyfunc.fitting.warmup import warm_up

_OBJECTS_PER_SWEEP = 50_000

Result = TypeVar("Result")


def in_parallel(jobs: Iterable[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
    """The jobs' results, in order.

    Each job carries its own data. Arguments would become read-only memory maps, which the kernels
    do not take; and Dask would scatter them, and lose them with a worker that dies.
    """
    warm_up()  # or each worker would compile the kernels for itself
    return list(Parallel(n_jobs, max_nbytes=None)(delayed(job)() for job in jobs))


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
