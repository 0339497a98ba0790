"""From a problem to its result: search once, select once, infer."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from polyfunc.discovery.finalists import result_of, work_to_finish
from polyfunc.discovery.guesses import guessed
from polyfunc.inference.result import Result
from polyfunc.model.candidate import Candidate
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import searching
from polyfunc.search.bank import FullSearch
from polyfunc.search.independent import search_apart
from polyfunc.search.strategy import Search
from polyfunc.templates.search import TemplateSearch

# It hears the share of the budget that is spent, and the best so far.
Watcher = Callable[[float, Candidate], None]


class Earlier(NamedTuple):
    """What earlier runs on the same table found, and where this run's findings go."""

    candidates: Sequence[Candidate] = ()
    runs: int = 0
    keep: Callable[[list[Candidate]], None] = lambda candidates: None


def search_of(problem: Problem, full_search: FullSearch, seeds: Sequence[Candidate]) -> Search:
    if problem.template:
        return TemplateSearch(problem, full_search, problem.template)
    return Search(problem, full_search, seeds)


def discover(
    problem: Problem,
    budget: Budget,
    earlier: Earlier,
    n_jobs: int | None = 1,
    n_searches: int = 1,
    watch: Watcher | None = None,
) -> Result:
    """Find the formula. Ctrl-C ends the search, and the best so far is the result."""
    with searching():
        seeds, known = guessed(problem), list(earlier.candidates)
        if n_searches > 1:
            known += search_apart(problem, budget, seeds + known, earlier.runs, n_searches, n_jobs)
        full_search = FullSearch.of(problem.columns, problem.sample, problem.rules)
        search = search_of(problem, full_search, seeds)
        search.resume(known, earlier.runs)
        kept = None
        try:
            for spent in search.run(budget, n_jobs, work_to_finish) if n_searches == 1 else ():
                if search.archive.best is not kept:
                    kept = search.archive.best
                    earlier.keep(search.archive.worth_keeping())
                if watch:
                    watch(spent, kept.candidate)
        except KeyboardInterrupt:
            warnings.warn("Interrupted: keeping the best formulas found so far.", stacklevel=3)
        search.collect()
        earlier.keep(search.archive.worth_keeping())
        return result_of(search, problem, budget)
