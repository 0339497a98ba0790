"""Independent searches of one table, on processes or a cluster, whose findings are merged."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import effective_n_jobs

from polyfunc.model.candidate import Candidate
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import in_parallel, searching
from polyfunc.search.bank import FullSearch
from polyfunc.search.strategy import RANKING_ROWS, Search

_MOST_ROWS_SENT = 8 * RANKING_ROWS
_SHARE_FOR_MERGING = 0.1


def search_apart(
    problem: Problem,
    budget: Budget,
    seeds: Sequence[Candidate],
    runs: int,
    count: int,
    n_jobs: int | None,
) -> list[Candidate]:
    """The best programs of so many searches, whose seeds follow from the problem's and `runs`."""
    streams = np.random.SeedSequence([problem.seed, runs]).generate_state(count).tolist()
    jobs = min(effective_n_jobs(n_jobs), count)
    seconds = budget.seconds and budget.seconds * (1 - _SHARE_FOR_MERGING)
    began, rounds = time.time() - (time.perf_counter() - budget.started), math.ceil(count / jobs)
    rows = problem.sample.draw(_MOST_ROWS_SENT, np.random.default_rng(streams[0]), problem.columns)
    searches = (
        partial(_search, replace(problem, sample=rows, seed=stream), seeds, budget.effort, deadline)
        for k, stream in enumerate(streams)
        for deadline in [seconds and began + seconds * (1 + k // jobs) / rounds]
    )
    return [candidate for candidates in in_parallel(searches, jobs) for candidate in candidates]


def _search(
    problem: Problem, seeds: Sequence[Candidate], effort: float, deadline: float | None
) -> list[Candidate]:
    """The deadline is on the wall clock, since a worker takes an unknown time to start."""
    with searching():
        search = Search(
            problem, FullSearch.of(problem.columns, problem.sample, problem.rules), seeds
        )
        for _ in search.run(Budget(effort, deadline and max(deadline - time.time(), 0.05))):
            pass
        return search.archive.worth_keeping()
