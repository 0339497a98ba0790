"""Share local searches between this process and the workers of a pool."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from polyfunc.runtime.executor import WorkerPool
from polyfunc.search.local import LocalSearch, Report, SearchSpace
from polyfunc.search.plans.plan import Plan

_POLLING_SECONDS = 0.01


class Job:
    """A local search that this process makes a step at a time, unless a worker takes it first."""

    def __init__(self, search: LocalSearch) -> None:
        self.search, self._steps = search, search.steps()
        self.is_begun = self.is_sent = False
        self.outcome: Future[Report | None] = Future()

    def step(self) -> None:
        self.is_begun = True
        if next(self._steps, self) is self:
            self.outcome.set_result(self.search.report())

    def send(self, pool: WorkerPool) -> None:
        self.outcome, self.is_sent = pool.submit(partial(_carry_out, self.search.plan)), True

    def report(self) -> Report:
        """All that it found or, if it has not ended, what it has so far."""
        if self.is_sent or self.outcome.done():
            return self.outcome.result() or Report([], 0.0)
        return self.search.report()


def advance(jobs: list[Job], pool: WorkerPool | None) -> None:
    """Take one step of the most urgent job, and give the next ones to idle workers."""
    here = [job for job in jobs if not job.is_sent and not job.outcome.done()]
    here.sort(key=lambda job: not job.is_begun)
    if pool:
        for job in here[1 : 1 + pool.idle]:
            job.send(pool)
    if here:
        here[0].step()
    else:
        wait([jobs[0].outcome], _POLLING_SECONDS)


def _carry_out(plan: Plan, space: SearchSpace, is_recalled: Callable[[], bool]) -> Report:
    search = space.local_search(plan)
    for _ in search.steps():
        if is_recalled():
            break
    return search.report()
