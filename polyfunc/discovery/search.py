"""From a problem to its result: search once, select once, infer."""

import math
import warnings
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from polyfunc.additive.found import found_terms
from polyfunc.discovery.finalists import result_of, with_closest, work_to_finish
from polyfunc.discovery.guesses import guessed
from polyfunc.discovery.model import Modelling, can_model, work_to_model
from polyfunc.fitting.evaluation import evaluate
from polyfunc.inference.result import Result
from polyfunc.language.program import Program
from polyfunc.model.candidate import Candidate
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import searching
from polyfunc.search.bank import FullSearch
from polyfunc.search.independent import search_apart
from polyfunc.search.strategy import Search
from polyfunc.selection.entry import Entry
from polyfunc.settings import settings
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
    model_size: float = math.inf,
) -> Result:
    """Find the law or, where there is none, a model of at most `model_size` nodes."""

    def reserve(search: Search) -> float:
        return work_to_model(problem) if search.archive.best.is_model else work_to_finish(search)

    with searching():
        search = searched(problem, budget, earlier, n_jobs, n_searches, watch, reserve)
        model = _better_model(search, problem, budget, earlier, model_size)
        return (
            with_closest(model, search, problem, budget)
            if model
            else result_of(search, problem, budget)
        )


def searched(
    problem: Problem,
    budget: Budget,
    earlier: Earlier,
    n_jobs: int | None = 1,
    n_searches: int = 1,
    watch: Watcher | None = None,
    reserve: Callable[[Search], float] = lambda search: 0.0,
) -> Search:
    """The search for laws, when it has ended. Ctrl-C ends it, and keeps the best so far."""
    seeds, known = guessed(problem), list(earlier.candidates)
    if n_searches > 1:
        known += search_apart(problem, budget, seeds + known, earlier.runs, n_searches, n_jobs)
    full_search = FullSearch.of(problem.columns, problem.sample, problem.rules)
    search = search_of(problem, full_search, seeds)
    search.resume(known, earlier.runs)
    kept = None
    try:
        for spent in search.run(budget, n_jobs, reserve) if n_searches == 1 else ():
            if search.archive.best is not kept:
                kept = search.archive.best
                earlier.keep(search.archive.worth_keeping())
            if watch:
                watch(spent, kept.candidate)
    except KeyboardInterrupt:
        warnings.warn("Interrupted: keeping the best formulas found so far.", stacklevel=4)
    search.collect()
    earlier.keep(search.archive.worth_keeping())
    return search


def terms_found_by(search: Search) -> list[Program]:
    """Those of its best formulas, and of short ones, since the very best are much alike."""
    ranked = sorted(search.archive, key=attrgetter("as_law"))
    short = [e for e in ranked if e.candidate.program.size <= settings.prices.longest]
    count = settings.growth.formulas
    formulas = (entry.candidate.canonical().program for entry in ranked[:count] + short[:count])
    return found_terms(formulas, search.sample)


def _better_model(
    search: Search, problem: Problem, budget: Budget, earlier: Earlier, max_size: float
) -> Result | None:
    """A formula that is long or loose is a law only if no model is much briefer."""
    best, sample = search.archive.best, search.sample
    is_loose = sample.is_loose(best.candidate.loss)
    is_long = _is_long(best) and not best.candidate.is_exact
    if problem.template or not (best.is_model or (can_model(problem) and (is_loose or is_long))):
        return None
    columns = search.criterion.columns
    known = found_terms((candidate.program for candidate in earlier.candidates), sample)
    modelling = Modelling(problem, columns, known + terms_found_by(search), max_size, budget)
    if _is_close_enough(search, modelling):
        return None
    if not best.is_model:
        return modelling.result() if _is_briefer(search, modelling) else None
    search.resume(modelling.as_laws(), 0)  # a few strong effects are a law
    return modelling.result() if search.archive.best.is_model else None


def _is_briefer(search: Search, modelling: Modelling) -> bool:
    """Whether the model beats the law by its fit too, and not only by the low prices of terms."""
    best, sample, favor = search.archive.best, search.sample, settings.reference.favor_to_laws
    programs = [best.candidate.program, modelling.program() or best.candidate.program]
    of_law, of_model = (sample.loss(evaluate(program, sample.columns)) for program in programs)
    is_closer = of_model < of_law * math.exp(-2 * favor / len(sample))
    return (is_closer or _is_long(best)) and modelling.length(sample) < best.as_law - favor


def _is_long(entry: Entry) -> bool:
    """A sum of standard shapes is quickly read, however many nodes it has."""
    return entry.candidate.program.size > settings.policy.short and not entry.name


def _is_close_enough(search: Search, modelling: Modelling) -> bool:
    """Whether the best formula is short and leaves little, of which more nodes would not pay."""
    formula, sample, policy = search.archive.best.candidate, search.sample, settings.policy
    if formula.program.size > policy.short or formula.loss > settings.prices.close * sample.spread:
        return False
    model = modelling.program() or formula.program
    gain = formula.loss - sample.loss(evaluate(model, sample.columns))
    return gain < policy.spread_per_node * (model.size - formula.program.size) * sample.spread
