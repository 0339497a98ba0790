"""From a table to its front of formulas: run the search within a budget, then choose."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from joblib import cpu_count

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.parallel import searching
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.language.program import Column, Program
from polyfunc.language.reading import arrange, conventional
from polyfunc.language.rules import Rules
from polyfunc.search.archive import Candidate
from polyfunc.search.bank import FullSearch
from polyfunc.search.budget import Budget
from polyfunc.search.crew import hired
from polyfunc.search.hall import Entry
from polyfunc.search.present import present
from polyfunc.search.specialize import specialize
from polyfunc.search.strategy import Search
from polyfunc.search.uneven import second_thoughts, sizes_of_errors
from polyfunc.stats.estimate import Estimate

_WORK_PER_CELL = 25  # to present one node of one program on one row
_WORK_FOR_FRONT = 3e4  # times the square of the winner's size
_LARGER_RIVALS = 3

# It hears the share of the budget that is spent, and the best so far. True stops the search.
Watcher = Callable[[float, Candidate], bool]


@dataclass(frozen=True)
class Finalist:
    """A formula on the front.

    Attributes:
        length: Its description length, in nats above the shortest.
        is_model: Whether a smooth surface describes the table much better.
    """

    estimate: Estimate
    length: float
    candidate: Candidate
    is_model: bool = False


class Earlier(NamedTuple):
    """What other runs on the same table found. If they are complete, it only remains to choose."""

    candidates: Sequence[Candidate] = ()
    runs: int = 0
    is_complete: bool = False


def discover(
    columns: list[Column],
    sample: Sample,
    rules: Rules,
    budget: Budget,
    *,
    jobs: int = 1,
    seed: int = 0,
    seeds: Sequence[Program] = (),
    watch: Watcher | None = None,
    earlier: Earlier | None = None,
    keep: Callable[[list[Candidate]], None] = lambda candidates: None,
) -> list[Finalist]:
    """The best formula of each size, smallest first. Ctrl-C ends the search and keeps them.

    `keep` is told the best programs at the start, whenever they improve, and at the end.
    """
    earlier = earlier or Earlier()
    with searching():
        search = Search(FullSearch.of(columns, sample, rules), sample, rules, seed, seeds)
        search.resume(earlier.candidates, earlier.runs)
        kept = None

        def report(spent: float, best: Candidate) -> bool:
            nonlocal kept
            if best is not kept:
                kept = best
                keep(search.hall.worth_keeping())
            return bool(watch and watch(spent, best))

        try:
            if not earlier.is_complete:
                run(search, budget, len(sample), report, jobs)
        except KeyboardInterrupt:
            warnings.warn("Interrupted: keeping the best formulas found so far.", stacklevel=3)
        search.hall.enter(second_thoughts(search.hall, search.judge, search.referee))
        keep(search.hall.worth_keeping())
        return finalists(search, sample, budget)


def run(
    search: Search, budget: Budget, rows: int, watch: Watcher | None = None, jobs: int = 1
) -> None:
    """Search until done or out of budget, leaving time to present the winner on `rows` rows."""
    jobs = min(jobs, cpu_count())
    search.persistence, lanes = math.sqrt(budget.size), budget.lanes(jobs)
    with hired(search.ground, min(jobs, lanes) - 1) as crew:
        try:
            for _ in search.steps(budget.work, lanes, crew):
                best, reserve = search.hall.best.candidate, _work_to_finish(search, rows)
                # A watcher hears of work before it is done, so that it can still prevent it.
                due = min(budget.share_spent(search.work_at_next_report, reserve), 1.0)
                is_stopped = watch and watch(due, best)
                if is_stopped or budget.share_spent(search.reported_work, reserve) >= 1:
                    break
            if budget.seconds is None:  # how far the other trips have got is a matter of chance
                search.abandon()
        finally:
            if crew:
                crew.recall()
            search.collect()


def _work_to_finish(search: Search, rows: int) -> float:
    size = search.hall.best.candidate.program.size
    return size * (_WORK_PER_CELL * (rows + 10 * len(search.sample)) + _WORK_FOR_FRONT * size)


def finalists(search: Search, sample: Sample, budget: Budget) -> list[Finalist]:
    """Present the front on all the rows, the best first, in case time runs out."""
    front: dict[int, tuple[Estimate, Entry]] = {}
    is_uneven = sizes_of_errors(search.hall.best.candidate, search.sample) is not None
    for entry in sorted(_rivals(search), key=lambda entry: entry.length):
        if front and budget.is_overdue():
            break
        program = _conventional(entry.candidate, search)
        late = front and budget.is_overdue(_WORK_PER_CELL * program.size * len(sample))
        found = present(program, search.sample if late else sample, Fitter(), robust=is_uneven)
        if found and (certified := search.referee.certified(found.program)):
            front.setdefault(certified.size, (replace(found, program=certified), entry))
    if not front:
        raise ValueError(search.referee.why_nothing_fits())
    least = min(entry.length for _, entry in front.values())
    kept: list[Finalist] = []
    for _, (found, entry) in sorted(front.items()):
        if entry.length == least or not kept or found.rmse < kept[-1].estimate.rmse:
            kept.append(Finalist(found, entry.length - least, entry.candidate, entry.is_model))
    return kept


def _rivals(search: Search) -> list[Entry]:
    """The front, with few beyond the winner."""
    front, winner = search.hall.front(lambda program: arrange(program).size), search.hall.best
    beyond = 0 if winner.candidate.is_exact else _LARGER_RIVALS
    return front and front[: front.index(winner) + 1 + beyond]


def _conventional(candidate: Candidate, search: Search) -> Program:
    """The candidate in its conventional form, if that fits as well with no more constants."""
    sample, original = search.sample, place_thresholds(candidate.program, search.sample)
    ((program, loss),) = specialize([conventional(original)], sample, Fitter(), len(sample), False)
    as_good = loss <= candidate.loss * (1 + 1 / len(sample)) + 1e-24
    program = search.referee.amended(program)
    as_short = len(program.parameters) <= len(original.parameters)
    return program if as_good and as_short and search.referee.admits(program) else original
