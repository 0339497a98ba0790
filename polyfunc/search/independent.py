"""Independent searches of one table, on processes or a cluster, whose findings are merged."""

import math
import time
from collections.abc import Sequence
from functools import partial
from itertools import repeat

import numpy as np
from joblib import effective_n_jobs

from polyfunc.fitting.parallel import in_parallel, searching
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Program
from polyfunc.language.rules import Rules
from polyfunc.search.archive import Candidate
from polyfunc.search.bank import FullSearch
from polyfunc.search.budget import Budget
from polyfunc.search.discovery import run
from polyfunc.search.strategy import RANKING_ROWS, Search

_MOST_ROWS_SENT = 8 * RANKING_ROWS
_SHARE_FOR_MERGING = 0.1


def search_apart(
    columns: list[Column],
    sample: Sample,
    rules: Rules,
    budget: Budget,
    seeds: Sequence[Program],
    streams: Sequence[int],
    n_jobs: int | None,
) -> list[Candidate]:
    """The best programs of a search for each random stream. They depend on nothing else."""
    jobs = min(effective_n_jobs(n_jobs), len(streams))
    rounds = math.ceil(len(streams) / jobs)
    seconds = budget.seconds and budget.seconds * (1 - _SHARE_FOR_MERGING)
    began = time.time() - (time.perf_counter() - budget.started)
    rows = sample.draw(_MOST_ROWS_SENT, np.random.default_rng(streams[0]), columns)
    deadlines = (
        seconds and began + seconds * (1 + k // jobs) / rounds for k in range(len(streams))
    )
    search = partial(_search, columns, rows, rules, seeds, budget.effort)
    found = in_parallel(map(partial, repeat(search), streams, deadlines), jobs)
    return [candidate for candidates in found for candidate in candidates]


def _search(
    columns: list[Column],
    sample: Sample,
    rules: Rules,
    seeds: Sequence[Program],
    effort: float,
    stream: int,
    deadline: float | None,
) -> list[Candidate]:
    """The deadline is on the wall clock, since a worker takes an unknown time to start."""
    with searching():
        search = Search(FullSearch.of(columns, sample, rules), sample, rules, stream, seeds)
        run(search, Budget(effort, deadline and max(deadline - time.time(), 0.05)), 0)
        return search.hall.worth_keeping()
