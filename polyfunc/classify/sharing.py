"""Run independent parts of a classifier's fit side by side, each on its share of the budget."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from joblib import effective_n_jobs

from polyfunc.fitting.warmup import warm_up
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import in_parallel, searching

_SECONDS_WORTH_SHARING = 10  # processes take seconds to start, and a time limit counts them
# Shares of a time limit. What is left after them goes to drafting and judging the rule.
_LAST_OPTIONAL, _LAST_ESSENTIAL = 0.8, 0.9


def rule_budget(effort: float, seconds: float | None) -> Budget:
    if seconds is None:
        return Budget(effort)
    return Budget(effort, seconds, end=_LAST_OPTIONAL, cutoff=_LAST_ESSENTIAL)


def start_workers(n_jobs: int | None, most: int, budget: Budget) -> int:
    """How many jobs to run at once. Under a time limit they start now, at no one part's expense."""
    jobs = min(effective_n_jobs(n_jobs), most)
    if budget.seconds is None or jobs == 1:
        return jobs
    if budget.seconds < _SECONDS_WORTH_SHARING:
        return 1
    in_parallel([_load] * jobs, jobs)
    return jobs


def share_out[Result](
    tasks: Sequence[Callable[[Budget], Result]], budget: Budget, jobs: int
) -> Iterator[Result]:
    """The tasks' results in order. They run in rounds, each begun only when it is asked for.

    Work is divided beforehand, so that no result depends on `jobs`. Time is divided among the
    rounds as they come.
    """
    rounds = [tasks[first : first + jobs] for first in range(0, len(tasks), jobs)]
    at_first = budget.apart()
    for done, together in enumerate(rounds):
        if budget.is_timed:
            share = budget.part(1 / (len(rounds) - done))
        else:
            share = at_first.part(1 / len(tasks))
        runs = [partial(_run, task, share.apart()) for task in together]
        # A lone task is not worth sending, and Dask would send it even for one job.
        for result, work in in_parallel(runs, jobs) if len(runs) > 1 else [runs[0]()]:
            budget.spend(work)
            yield result


def _load() -> None:
    """To receive this, a worker must import the search."""
    warm_up()


def _run[Result](task: Callable[[Budget], Result], budget: Budget) -> tuple[Result, float]:
    """The task's result, and the work that it took."""
    before = budget.meter.work
    with searching():
        return task(budget), budget.meter.work - before
