"""Measure candidates from any expedition on the one large sample that ranks them all."""

import math
from collections.abc import Sequence

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.search.archive import Candidate
from polyfunc.search.completion import Completer
from polyfunc.search.description import Judge
from polyfunc.search.hall import Entry
from polyfunc.search.referee import Referee
from polyfunc.search.specialize import specialize

_COMPLETED = 3  # the best of a batch, and as many of its smallest


def rank(
    candidates: Sequence[Candidate], judge: Judge, referee: Referee, fitter: Fitter
) -> list[Entry]:
    """Entries for those that obey the rules, at their simplest."""
    sample = judge.sample
    programs = [place_thresholds(candidate.program, sample) for candidate in candidates]
    results = specialize(programs, sample, fitter, len(sample))
    simplest = [c.refitted(*result) for c, result in zip(candidates, results, strict=True)]
    return _measured(simplest, judge, referee, fitter)


def with_plain_terms(
    entries: list[Entry], judge: Judge, referee: Referee, fitter: Fitter
) -> list[Entry]:
    """If the best entry fits loosely, some of them again with the plain terms that pay."""
    best = [entry.candidate for entry in sorted(entries, key=lambda entry: entry.length)]
    if not best or not judge.sample.is_loose(best[0].loss):
        return []
    smallest = sorted(best[_COMPLETED:], key=lambda candidate: candidate.program.cost)
    roots = best[:_COMPLETED] + smallest[:_COMPLETED]
    completer = Completer(judge.plain_terms)
    children = [
        Candidate(program, root.loss, "add plain terms", root)
        for root in roots
        for program in completer.completions(root.program)
    ]
    fitter.work += completer.work
    return _measured(children, judge, referee, fitter)


def _measured(
    candidates: list[Candidate], judge: Judge, referee: Referee, fitter: Fitter
) -> list[Entry]:
    amended = [referee.amended(candidate.program) for candidate in candidates]
    fits = fitter.fit(amended, judge.sample, steps=3, tolerance=1e-6)
    entries = [
        Entry(judge.description_length(fit), candidate.refitted(fit.program, fit.loss))
        for candidate, fit in zip(candidates, fits, strict=True)
    ]
    return [e for e in entries if e.length < math.inf and referee.admits(e.candidate.program)]
