"""Independent searches of one table, on processes or a cluster, whose findings are merged."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import effective_n_jobs

from polyfunc.language.program import LOOKUPS
from polyfunc.model.candidate import Candidate
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import in_parallel, searching
from polyfunc.search.bank import FullSearch
from polyfunc.search.strategy import Search
from polyfunc.settings import settings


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
    rng = np.random.default_rng(streams[0])
    rows = problem.sample.draw(settings.rows.sent, rng, problem.columns)
    # Each search has the whole effort, but a time limit is divided among the rounds.
    per_round = (1 - settings.plans.merging) / math.ceil(count / jobs)
    ends = [per_round * (1 + k // jobs) if budget.is_timed else 1.0 for k in range(count)]
    searches = (
        partial(_search, replace(problem, sample=rows, seed=stream), seeds, budget.until(end))
        for stream, end in zip(streams, ends, strict=True)
    )
    return [candidate for candidates in in_parallel(searches, jobs) for candidate in candidates]


def _search(problem: Problem, seeds: Sequence[Candidate], budget: Budget) -> list[Candidate]:
    with searching():
        search = Search(
            problem, FullSearch.of(problem.columns, problem.sample, problem.rules), seeds
        )
        for _ in search.run(budget.rest()):
            pass
        front = [entry.candidate for entry in search.archive.front()]
        return search.archive.worth_keeping() + [c for c in front if c.program.uses & LOOKUPS]
