"""From a problem to its systems: search once, fit the best to all the rows, choose, and infer."""

import math
import warnings
from dataclasses import replace
from typing import Any

from scipy import special

from polyfunc.dynamics.criterion import Entry, temper_of
from polyfunc.dynamics.estimate import estimate_system
from polyfunc.dynamics.fit import PathFitter
from polyfunc.dynamics.problem import SystemProblem
from polyfunc.dynamics.relations import imposed
from polyfunc.dynamics.search import SystemSearch
from polyfunc.dynamics.terms import system_of
from polyfunc.inference.estimate import Estimate
from polyfunc.inference.result import Finalist, Result
from polyfunc.inference.rivals import Rival
from polyfunc.model.candidate import Candidate
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import searching
from polyfunc.settings import settings


def discover_system(problem: SystemProblem, budget: Budget) -> Result:
    """Its estimates are `SystemEstimate`s. Ctrl-C ends the search, and keeps the best so far."""
    with searching():
        search = SystemSearch(replace(problem, runs=problem.runs.thinned()), budget.until(0.85))
        try:
            search.run()
        except KeyboardInterrupt:
            warnings.warn("Interrupted: keeping the best systems found so far.", stacklevel=3)
        entries = _on_all_rows(search, problem, budget)
        return _result_of(entries, search.space.fitter)


def _on_all_rows(search: SystemSearch, problem: SystemProblem, budget: Budget) -> list[Entry]:
    """The finalists, the best first. Each has as much slack as suits it, if the leader has any."""
    fitter, runs, finalists = search.space.fitter, problem.runs, search.finalists()
    if not finalists:
        raise ValueError(
            "The search found no system that satisfies the units and constraints within max_size."
            " Check that the data agree with them, or raise max_size or the effort."
        )
    leader = finalists[0].fit
    if runs is not search.space.runs:
        leader = fitter.converged(leader.system, fitter.smoothed(runs, problem.noise)) or leader
    leader = fitter.settled(leader, thorough=True)
    temper = temper_of(leader)
    entries: list[Entry] = []
    most = max(settings.systems.final_rows // len(runs), 1)
    for entry in finalists[:most]:
        if entries and budget.is_overdue():
            break
        equations, fit = entry.equations, leader if entry is finalists[0] else None
        if fit is None:
            fit = fitter.fit(system_of(equations, runs.kinematics), leader.weights, leader.path)
            if fit and leader.weights.noise.has_slack:
                fit = fitter.settled(fit, floors=False)
        if fit:
            entries.append(search.space.entry(equations, fitter.unbiased(fit), temper, entry.move))
    return sorted((e for e in entries if e.total < math.inf), key=lambda entry: entry.total)


def _result_of(entries: list[Entry], fitter: PathFitter) -> Result:
    """Each is fitted once more as it is printed: in order, named, and with its relations exact."""
    printed = [
        (entry, estimate_system(fitter.unbiased(fit)))
        for entry in entries
        for system in [imposed(entry.fit.system, entry.relations)]
        if (fit := fitter.fit(system, entry.fit.weights, entry.fit.path, thorough=True))
    ]
    if not printed:
        raise ValueError("Found no system whose path can be fitted to these rows.")
    finalists = [
        Finalist(
            own, entry.total - printed[0][0].total, Candidate(own.program, 1 - own.r2, entry.move)
        )
        for entry, own in printed
    ]
    likely = [each for each in finalists if each.length < settings.systems.margin]
    shares = special.softmax([-each.length for each in likely]).tolist()
    rivals = [Rival(each.estimate, share) for each, share in zip(likely, shares, strict=True)]
    return _with_front(finalists, rivals)


def of_equation(systems: Result, place: int) -> Result:
    """What the systems say of one equation. Systems that share its form pool their probability."""
    chosen = systems.front[systems.chosen]
    estimates: dict[bytes, Estimate] = {}

    def part(system: Any) -> Estimate:
        own = system.of_equation(place)
        return estimates.setdefault(own.program.code, own)

    finalists = [
        replace(each, estimate=own, candidate=replace(each.candidate, program=own.program))
        for each in [chosen, *sorted(systems.front, key=lambda each: each.length)]
        for own in [part(each.estimate)]
    ]
    shares: dict[bytes, float] = {}
    for rival in systems.rivals:
        code = part(rival.estimate).program.code
        shares[code] = shares.get(code, 0.0) + rival.probability
    rivals = [Rival(estimates[code], share) for code, share in shares.items()]
    return _with_front(finalists, sorted(rivals, key=lambda rival: -rival.probability))


def _with_front(finalists: list[Finalist], rivals: list[Rival]) -> Result:
    """The finalists come best first, and the best of each size is on the front."""
    by_size = {each.estimate.program.size: each for each in reversed(finalists)}
    front = tuple(by_size[size] for size in sorted(by_size))
    return Result(front, [each is finalists[0] for each in front].index(True), tuple(rivals))
